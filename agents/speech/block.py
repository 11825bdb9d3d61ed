"""Blocks: batches of utterances with their gold annotations, and their fast assembly."""

from typing import NamedTuple

import numpy as np

from firstwords.agents.core.arrays import Flags, Ids, Offsets, append_rows
from firstwords.agents.core.jit import compile_inline, get_item
from firstwords.agents.core.jit.prefetch import prefetch_row
from firstwords.agents.speech.speech import Speech
from firstwords.agents.speech.utterance_batch import UtteranceBatch

DEFAULT_BLOCK_SIZE = 5000  # utterances per call; a larger block only uses more memory
MAX_PHONE_TYPES = 1023  # of connected speech
NO_WORD_END = -1  # the entry of `Block.word_ids` at a unit that is not word-final
_PREFETCH_DISTANCE = 128  # units


class UnitPhones(NamedTuple):
    """The phone ids of unit `u` are `phones[offsets[u]:offsets[u + 1]]`."""

    offsets: Offsets
    phones: Ids


class PhoneAlignment(NamedTuple):
    """The phones of a block of connected speech, whose gold boundaries can lie inside a unit.

    Both blocks have one unit per phone. The `stress` of `spoken_block` marks the `unit_ends`.
    """

    spoken_block: Block
    unit_ends: Offsets  # per heard unit: the index of its last phone in `spoken_block`
    gold_block: Block  # the dictionary forms; `spoken_block` itself if there are no variants
    # As `unit_ends`, in `gold_block`. One past its end for a unit that ends inside a word whose
    # dictionary form is a single phone.
    gold_unit_ends: Offsets
    possible_cuts: Flags  # per phone of `gold_block`: whether a heard unit ends with it
    # The numbers of gold boundaries inside a unit, of words with neither edge inside a unit, and
    # of maximal runs of the other words.
    limit_counts: Offsets
    unit_phones: UnitPhones  # of every unit type so far

    @property
    def has_variants(self) -> bool:
        return self.gold_block is not self.spoken_block


class Block(NamedTuple):
    """The utterances of one step. Learners receive only `batch`; the rest is used for scoring."""

    batch: UtteranceBatch
    word_ids: Ids  # per unit: the gold word that ends there, or NO_WORD_END
    speaker_ids: Ids  # per utterance: the caregiver's id
    utterance_ids: Offsets  # per utterance: its id in the utterance store, to repeat or spell it
    unit_positions: Ids  # per unit: its position in the utterance store, to quote an error
    phones: PhoneAlignment | None = None  # None unless the speech is connected

    @property
    def boundaries(self) -> Flags:
        """The gold boundaries: for each unit, whether a word ends after it."""
        return np.not_equal(self.word_ids, NO_WORD_END)

    @property
    def spoken_block(self) -> Block:
        """The block in units that no gold boundary lies inside: phones, if it is connected."""
        return self.phones.spoken_block if self.phones else self

    @property
    def gold_block(self) -> Block:
        """The block in the units of `Speech.gold_view`, in which words have no variants."""
        return self.phones.gold_block if self.phones else self

    def align_cuts(self, cuts: Flags) -> tuple[Block, Flags]:
        """Return `spoken_block`, and `cuts` with one flag per unit of it."""
        if not self.phones:
            return self, cuts
        return self.spoken_block, _scatter_cuts(cuts, self.phones.unit_ends, self.spoken_block)

    def project_cuts(self, cuts: Flags) -> tuple[Block, Flags]:
        """Return `gold_block`, and `cuts` moved to the corresponding gaps of it."""
        if not self.phones:
            return self, cuts
        return self.gold_block, _scatter_cuts(cuts, self.phones.gold_unit_ends, self.gold_block)

    def find_correct_words(self, cuts: Flags) -> Flags:
        """Return, for each gold word token, whether `cuts` output exactly that word."""
        block, cuts = self.align_cuts(cuts)
        is_correct = np.empty(len(cuts), np.bool_)
        return is_correct[: _flag_correct_words(block.word_ids, cuts, is_correct)]


class PackedUtterances(NamedTuple):
    """Utterances packed for block assembly: utterance `u` is `rows[offsets[u]:offsets[u + 1]]`."""

    # One row per unit: (unit id, 2 * entry of `Block.word_ids` + stress). The values are adjacent
    # for cache locality, because shuffled utterances are read from all over the corpus.
    rows: Ids
    offsets: Offsets

    def build_block(self, utterance_ids: Offsets, speaker_ids: Ids | int = 0) -> Block:
        """Return the block of `utterance_ids`. `speaker_ids` is one id, or one per utterance."""
        offsets = np.empty(len(utterance_ids) + 1, np.int64)
        starts = np.empty(len(utterance_ids), np.int64)
        unit_count = _compute_layout(self.offsets, utterance_ids, offsets, starts)
        batch = UtteranceBatch(
            np.empty(unit_count, np.int32), np.empty(unit_count, np.bool_), offsets
        )
        word_ids, positions = np.empty(unit_count, np.int32), np.empty(unit_count, np.int32)
        _gather_units(self.rows, starts, positions, word_ids, *batch)
        return Block(
            batch,
            word_ids,
            np.full(len(utterance_ids), speaker_ids, np.int32),
            utterance_ids,
            positions,
        )

    def append_utterances(self, count: int, other: PackedUtterances) -> PackedUtterances:
        """Return the first `count` of these utterances, all of `other`, and spare capacity."""
        row_count = int(self.offsets[count])
        return PackedUtterances(
            append_rows(self.rows, row_count, other.rows),
            append_rows(self.offsets, count + 1, row_count + other.offsets[1:]),
        )

    def drop_spare_capacity(self, count: int) -> PackedUtterances:
        """Return views of the first `count` utterances, which appending does not modify."""
        return PackedUtterances(self.rows[: self.offsets[count]], self.offsets[: count + 1])


def pack_utterances(speech: Speech) -> PackedUtterances:
    """Return the utterances of `speech` in packed form."""
    word_ids = np.full(len(speech.units), NO_WORD_END, np.int32)
    word_ids[speech.word_starts[1:] - 1] = speech.words
    return PackedUtterances(
        np.column_stack([speech.units, 2 * word_ids + speech.stress]), speech.offsets
    )


def _scatter_cuts(cuts: Flags, unit_ends: Offsets, block: Block) -> Flags:
    """Return one flag per unit of `block`, which is true at the `unit_ends` that have `cuts`."""
    scattered_cuts = np.zeros(len(block.word_ids) + 1, np.bool_)
    _merge_flags(cuts, unit_ends, scattered_cuts)
    return scattered_cuts[:-1]


@compile_inline
def track_word(is_aligned: int, is_boundary: int, is_cut: int) -> tuple[int, int]:
    """Return whether a correct word ends at a unit, and `is_aligned` for the next unit.

    `is_aligned` is 1 if the output word began at a boundary and contains no boundary so far. Word
    ends defeat branch prediction, so these flags are integers, and no branch depends on them.
    """
    is_shared_end = is_boundary & is_cut
    return is_shared_end & is_aligned, is_shared_end | (is_aligned & (is_boundary ^ is_cut ^ 1))


@compile_inline
def _flag_correct_words(word_ids: Ids, cuts: Flags, is_correct: Flags) -> int:
    """Fill one element of `is_correct` per gold word, and return the number of gold words."""
    word_count, is_aligned = 0, 1
    for index in range(len(cuts)):
        is_boundary = int(word_ids[index] != NO_WORD_END)
        is_correct[word_count], is_aligned = track_word(is_aligned, is_boundary, int(cuts[index]))
        word_count += is_boundary
    return word_count


@compile_inline
def _merge_flags(flags: Flags, indices: Offsets, output: Flags) -> None:
    for index in range(len(flags)):
        output[np.uint32(indices[index])] |= flags[index]


@compile_inline
def _compute_layout(
    source_offsets: Offsets, utterance_ids: Offsets, offsets: Offsets, starts: Offsets
) -> int:
    """Return the block's unit count, and write where each of `utterance_ids` begins.

    `starts` receives its position in the source, and `offsets` its position in the block.
    """
    offsets[0] = unit_count = 0
    for index in range(len(utterance_ids)):
        starts[index] = start = get_item(source_offsets, utterance_ids[index])
        unit_count += get_item(source_offsets, utterance_ids[index] + 1) - start
        offsets[index + 1] = unit_count
    return unit_count


@compile_inline
def _gather_units(
    rows: Ids,
    starts: Offsets,
    positions: Ids,
    word_ids: Ids,
    units: Ids,
    stress: Flags,
    offsets: Offsets,
) -> None:
    """Unpack the utterances at `starts` into `positions`, `word_ids`, `units` and `stress`."""
    # Utterance lengths are too irregular for a fast nested loop. The positions are instead a
    # cumulative sum of deltas: a jump at each utterance's start, and 1 everywhere else.
    for index in range(len(positions)):
        positions[index] = 1
    last_position = -1
    for utterance_index in range(len(starts)):
        start, first = starts[utterance_index], offsets[utterance_index]
        positions[np.uint32(first)] = start - last_position
        last_position = start + offsets[utterance_index + 1] - first - 1
    position = -1
    for index in range(len(positions)):
        position += positions[index]
        positions[index] = position
    last_index = len(positions) - 1
    for index in range(len(positions)):
        prefetch_row(rows, get_item(positions, min(index + _PREFETCH_DISTANCE, last_index)))
        row_index = np.uint32(positions[index])
        units[index], packed = rows[row_index, 0], rows[row_index, 1]
        word_ids[index], stress[index] = packed >> 1, packed & 1
