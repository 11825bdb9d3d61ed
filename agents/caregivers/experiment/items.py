"""The test phase of an experiment: items, their occurrences in continuous speech, and trials."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np

from firstwords.agents.caregivers.experiment.pseudowords import Pseudoword
from firstwords.agents.core.arrays import Flags, Floats, Ids, Offsets, compute_offsets
from firstwords.agents.core.jit import compile_inline
from firstwords.agents.speech.speech import Speech
from firstwords.agents.speech.utterance_batch import UtteranceBatch

WORD, PART_WORD, NON_WORD = "word", "part-word", "non-word"

_MAX_FOIL_COUNT = 24  # generated foils per item kind and length
_INSERTION_COUNT = 10  # insertions of each item that the carrier speech lacks
_FILLER_LENGTH = 4  # random syllables on each side of an inserted item


class ItemSpans(NamedTuple):
    """Occurrences of items: `batch.units[starts[k]:ends[k]]` is the item `item_ids[k]`."""

    batch: UtteranceBatch
    item_ids: Offsets
    starts: Offsets
    ends: Offsets


class Trials(NamedTuple):
    """The target-foil pairs of one contrast. The `weights` sum to 1."""

    target_ids: Offsets
    foil_ids: Offsets
    weights: Floats


class ShuffledStream(NamedTuple):
    """A newly generated stream of a language, and a random permutation of its syllables."""

    stream: Speech
    shuffled_batch: UtteranceBatch

    @property
    def tokens(self) -> list[tuple[int, ...]]:
        """The unit ids of each word token of `stream`."""
        units = self.stream.units.tolist()
        return [tuple(units[start:end]) for start, end in pairwise(self.stream.word_starts)]


class ItemTest(NamedTuple):
    """The materials of a forced-choice test. The first four fields are indexed by item id."""

    kinds: list[str]
    names: list[str]
    isolated_items: UtteranceBatch  # one utterance per item
    exposure_counts: Offsets  # occurrences in the exposure
    item_spans: list[ItemSpans]
    contrasts: dict[tuple[str, str], Trials]
    shuffled_stream: ShuffledStream | None  # set if all its part-words and non-words are foils


def find_item_spans(items: UtteranceBatch, batch: UtteranceBatch) -> ItemSpans:
    """Return every occurrence of `items` within an utterance of `batch`, ignoring stress."""
    sorted_item_ids = np.argsort(items.units[items.offsets[:-1]], kind="stable")
    first_units = items.units[items.offsets[sorted_item_ids]]
    bucket_offsets = first_units.searchsorted(np.arange(int(batch.units.max()) + 2))
    empty = np.zeros(0, np.int64)
    match_count = _match_items(items, batch, sorted_item_ids, bucket_offsets, empty, empty)
    item_ids, starts = np.zeros((2, match_count), np.int64)
    _match_items(items, batch, sorted_item_ids, bucket_offsets, item_ids, starts)
    return ItemSpans(batch, item_ids, starts, starts + np.diff(items.offsets)[item_ids])


@compile_inline
def _match_items(
    items: UtteranceBatch,
    batch: UtteranceBatch,
    sorted_item_ids: Offsets,
    bucket_offsets: Offsets,
    item_ids: Offsets,
    starts: Offsets,
) -> int:
    """Return the number of matches, and write as many as fit into `item_ids` and `starts`.

    The items that start with unit `u` are
    `sorted_item_ids[bucket_offsets[u]:bucket_offsets[u + 1]]`.
    """
    match_count = 0
    for utterance_index in range(len(batch.offsets) - 1):
        end = batch.offsets[utterance_index + 1]
        for start in range(batch.offsets[utterance_index], end):
            unit_id = batch.units[start]
            for index in range(bucket_offsets[unit_id], bucket_offsets[unit_id + 1]):
                item_id = sorted_item_ids[index]
                item_position, item_end = items.offsets[item_id], items.offsets[item_id + 1]
                position = start
                while (
                    item_position < item_end
                    and position < end
                    and items.units[item_position] == batch.units[position]
                ):
                    item_position, position = item_position + 1, position + 1
                if item_position == item_end:
                    if match_count < len(item_ids):
                        item_ids[match_count], starts[match_count] = item_id, start
                    match_count += 1
    return match_count


def embed_items(
    items: UtteranceBatch,
    carrier: UtteranceBatch,
    rng: np.random.Generator,
    uses_substitution: bool,
) -> list[ItemSpans]:
    """Return spans that present every item in continuous speech.

    Args:
        items: One utterance per item.
        carrier: The continuous speech. Items that occur in it are located there. The others are
            inserted into a random sequence of its syllables.
        rng: The generator for that random sequence.
        uses_substitution: If true, an absent item instead replaces the occurrences of the first
            present item of equal length. A memoryless learner then cannot distinguish the two by
            their contexts.
    """
    matches, lengths = find_item_spans(items, carrier), np.diff(items.offsets)
    is_present = np.bincount(matches.item_ids, minlength=len(lengths)) > 0
    spans, absent_ids = [matches], []
    for item_id in np.flatnonzero(~is_present).tolist():
        if uses_substitution and len(
            same_length_ids := np.flatnonzero(is_present & (lengths == lengths[item_id]))
        ):
            starts = matches.starts[matches.item_ids == same_length_ids[0]]
            spans.append(_substitute_item(items, item_id, carrier, starts))
        else:
            absent_ids.append(item_id)
    if absent_ids:
        spans.append(_insert_into_random_stream(items, absent_ids, carrier, rng))
    return spans


def _substitute_item(
    items: UtteranceBatch, item_id: int, carrier: UtteranceBatch, starts: Offsets
) -> ItemSpans:
    """Overwrite a copy of `carrier` with the item `item_id` at each position in `starts`."""
    sources = np.arange(items.offsets[item_id], items.offsets[item_id + 1])
    units, stress = carrier.units.copy(), carrier.stress.copy()
    destinations = starts[:, None] + np.arange(len(sources))
    units[destinations], stress[destinations] = items.units[sources], items.stress[sources]
    batch = UtteranceBatch(units, stress, carrier.offsets)
    return ItemSpans(batch, np.full(len(starts), item_id), starts, starts + len(sources))


def _insert_into_random_stream(
    items: UtteranceBatch, absent_ids: list[int], carrier: UtteranceBatch, rng: np.random.Generator
) -> ItemSpans:
    """Build one utterance of the items `absent_ids` between syllables sampled from `carrier`."""
    item_ids = rng.permutation(np.tile(absent_ids, _INSERTION_COUNT))
    lengths = np.diff(items.offsets)[item_ids]
    ends = np.cumsum(lengths + _FILLER_LENGTH)
    sampled_positions = rng.integers(len(carrier.units), size=ends[-1] + _FILLER_LENGTH)
    units: Ids = carrier.units[sampled_positions]
    stress: Flags = carrier.stress[sampled_positions]
    inner_offsets = np.arange(lengths.sum()) - np.repeat(compute_offsets(lengths)[:-1], lengths)
    destinations, sources = (
        np.repeat(starts, lengths) + inner_offsets
        for starts in (ends - lengths, items.offsets[item_ids])
    )
    units[destinations], stress[destinations] = items.units[sources], items.stress[sources]
    batch = UtteranceBatch(units, stress, np.array([0, len(units)], np.int64))
    return ItemSpans(batch, item_ids, ends - lengths, ends)


def build_trials(
    kinds: Sequence[str], lengths: Offsets, target_kind: str, foil_kind: str
) -> Trials:
    """Pair each item of `target_kind` with every item of `foil_kind` of equal length.

    A target with no such foil is paired with all foils. `kinds` and `lengths` are per item.
    """
    target_ids, foil_ids = (
        np.flatnonzero([item_kind == kind for item_kind in kinds])
        for kind in (target_kind, foil_kind)
    )
    is_paired = lengths[target_ids, None] == lengths[foil_ids]
    is_paired[~is_paired.any(axis=1)] = True
    rows, columns = np.nonzero(is_paired)
    return Trials(
        target_ids[rows], foil_ids[columns], 1 / (len(target_ids) * is_paired.sum(axis=1)[rows])
    )


def build_ring_foils(words: Sequence[Pseudoword]) -> list[Pseudoword]:
    """Arrange `words` in a ring and shift every boundary one syllable back (Frank et al. 2010)."""
    return [
        Pseudoword(
            previous.syllables[-1:] + word.syllables[:-1], previous.stress[-1:] + word.stress[:-1]
        )
        for previous, word in zip([words[-1], *words], words, strict=False)
    ]


def extract_foils(
    words: Sequence[Pseudoword], shuffled_stream: ShuffledStream
) -> Mapping[str, list[Pseudoword]]:
    """Return foils by item kind: the first `_MAX_FOIL_COUNT` for each length in `words`.

    Part-words come from the intact stream of `shuffled_stream`, and non-words from its permutation.
    """
    stream, word_syllables = shuffled_stream.stream, {word.syllables for word in words}
    boundaries, stream_bigrams = stream.ends.tolist(), set(pairwise(stream.units.tolist()))
    shuffled_units = shuffled_stream.shuffled_batch.units.tolist()

    def iter_part_word_starts(length: int) -> Iterator[int]:
        for start in range(1, len(boundaries) - length + 1):
            is_two_words = boundaries[start - 1] and boundaries[start + length - 1]
            if sum(boundaries[start : start + length - 1]) == 1 and not is_two_words:
                yield start

    def find_non_word_starts(length: int) -> list[int]:
        """Return the starts of the spans with the fewest bigrams of the stream (usually 0)."""
        totals = np.append(
            0, np.cumsum([bigram in stream_bigrams for bigram in pairwise(shuffled_units)])
        )
        shared_counts = totals[length - 1 :] - totals[: len(totals) - length + 1]
        return list(np.flatnonzero(shared_counts == shared_counts.min()).tolist())

    def collect_foils(
        batch: UtteranceBatch, starts: Iterable[int], length: int
    ) -> list[Pseudoword]:
        syllables = [stream.symbols[unit_id] for unit_id in batch.units.tolist()]
        stress = batch.stress.tolist()
        starts_by_form = {tuple(syllables[start : start + length]): start for start in starts}
        foils = (
            Pseudoword(form, tuple(stress[start : start + length]))
            for form, start in starts_by_form.items()
            if form not in word_syllables
        )
        return list(islice(foils, _MAX_FOIL_COUNT))

    lengths = sorted(set(map(len, word_syllables)))
    return {
        PART_WORD: [
            foil
            for length in lengths
            for foil in collect_foils(stream.batch, iter_part_word_starts(length), length)
        ],
        NON_WORD: [
            foil
            for length in lengths
            for foil in collect_foils(
                shuffled_stream.shuffled_batch, find_non_word_starts(length), length
            )
        ],
    }
