"""Counting how often a learner segments selected corpus spans with a specified cut pattern."""

from typing import NamedTuple

import numpy as np

from firstwords.agents.core.arrays import Flags, Ids, Offsets
from firstwords.agents.core.jit import compile_inline, get_item
from firstwords.agents.core.jit.prefetch import prefetch_row
from firstwords.agents.speech.block import Block

MAX_PATTERN_UNITS = 61  # a span's cuts and the preceding cut must fit in an int64 when shifted
_PREFETCH_DISTANCE = 16  # utterances


class Occurrences(NamedTuple):
    """The tracked spans. Those of utterance `u` are `rows[offsets[u]:offsets[u + 1]]`."""

    offsets: Ids
    rows: Ids  # columns: item id, index of the last unit within the utterance, pattern index
    patterns: Offsets  # columns: bit mask over the cut history, expected value of those bits


def encode_cut_pattern(cuts: tuple[bool, ...]) -> tuple[int, int]:
    """Return the bit mask and value for a span with a cut before it and `cuts` after its units.

    Empty `cuts` match no segmentation.
    """
    if not cuts:
        return 0, 1
    bits = "".join("01"[cut] for cut in (True, *cuts))
    return 2 ** len(bits) - 1, int(bits, 2)


def count_occurrences(
    occurrences: Occurrences,
    block: Block,
    cuts: Flags,
    opportunity_counts: Offsets,
    produced_counts: Offsets,
) -> None:
    """Count the `occurrences` in `block`, updating both count arrays in place by item id.

    `opportunity_counts` counts every occurrence that has none of its pattern's cuts inside a heard
    unit, and `produced_counts` those whose `cuts` match their pattern.
    """
    if not len(occurrences.rows):
        return
    possible_cuts = block.phones.possible_cuts if block.phones else cuts[:0]
    block, cuts = block.project_cuts(cuts)
    _count_pattern_matches(
        *occurrences,
        block.utterance_ids,
        block.batch.offsets,
        _build_history(cuts),
        _build_history(possible_cuts),
        np.empty((len(block.utterance_ids), 3), np.int32),
        opportunity_counts,
        produced_counts,
    )


def _build_history(flags: Flags) -> Offsets:
    """Return, per unit, the most recent `flags`, with the latest in bit 0."""
    history = np.empty(len(flags), np.int64)
    _fill_history(flags, history)
    return history


@compile_inline
def _fill_history(flags: Flags, history: Offsets) -> None:
    bits = 1
    for index in range(len(flags)):
        bits = (2 * bits + int(flags[index])) & (2 ** (MAX_PATTERN_UNITS + 1) - 1)
        history[index] = bits


@compile_inline
def _count_pattern_matches(
    row_offsets: Ids,
    rows: Ids,
    patterns: Offsets,
    utterance_ids: Offsets,
    unit_offsets: Offsets,
    cut_history: Offsets,
    possible_history: Offsets,  # empty if a cut is possible after every unit
    spans: Ids,  # scratch: the first row, end row and unit offset of each utterance that has rows
    opportunity_counts: Offsets,
    produced_counts: Offsets,
) -> None:
    # Most utterances have no row. Dropping them without a branch lets their cache misses overlap.
    span_count = 0
    for index in range(len(utterance_ids)):
        first_row = get_item(row_offsets, utterance_ids[index])
        end_row = get_item(row_offsets, utterance_ids[index] + 1)
        spans[span_count, 0], spans[span_count, 1] = first_row, end_row
        spans[span_count, 2] = unit_offsets[index]
        span_count += int(end_row > first_row)
    for index in range(span_count):
        prefetch_row(rows, spans[min(index + _PREFETCH_DISTANCE, span_count - 1), 0])
        for row in range(spans[index, 0], spans[index, 1]):
            item_id, last_index, pattern_index = rows[row, 0], rows[row, 1], rows[row, 2]
            mask, expected_bits = patterns[pattern_index, 0], patterns[pattern_index, 1]
            position, cut_bits = spans[index, 2] + last_index, expected_bits & mask
            opportunity_counts[item_id] += (
                len(possible_history) == 0
                or get_item(possible_history, position) & cut_bits == cut_bits
            )
            produced_counts[item_id] += get_item(cut_history, position) & mask == expected_bits
