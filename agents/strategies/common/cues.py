"""N-gram statistics of the input, and the boundary cues of `integrated` and `developmental`.

Each cue is a ratio, where 1 means no evidence. Counts are clamped to at least 1, because a learner
that is not learning may receive units that it has never counted.
"""

import math
from typing import NamedTuple

import numpy as np

from firstwords.agents.core.jit import Fields, Records, compile_inline, create_records
from firstwords.agents.core.trie import NO_NODE, Trie, add_child, find_child
from firstwords.agents.memory.learner_state import LearnerState
from firstwords.agents.speech.utterance_batch import UtteranceBatch
from firstwords.agents.strategies.kernel import compute_max_utterance_length

# Stored for units and, where applicable, for pairs. `initial` and `final` count occurrences at
# utterance edges. `successors` and `predecessors` count types, not tokens.
NGRAM_FIELDS: Fields = [
    *((name, np.int32) for name in ("count", "initial", "final", "successors", "predecessors")),
    ("log_count", float),
]
_TOTAL_FIELDS: Fields = [
    (name, float) for name in ("utterances", "units", "count_log_sum", "words")
]
_STRESS_CONTEXT_FIELDS: Fields = [("cuts", float), ("joins", float)]
UNSTRESSED_CONTEXT = 8  # the context with no stress within two units of the gap
_ALL_CONTEXTS = 9  # the row that sums the nine stress contexts
# Row i describes the gap before unit i of the utterance: its pair node, its boundary evidence, and
# the score and last word of the best segmentation that ends there.
_LATTICE_FIELDS: Fields = [
    ("pair", np.int32),
    ("cut_without_stress", np.bool_),
    ("log_odds", float),
    ("score", float),
    ("word_start", np.int32),
]


class CueCounts(NamedTuple):
    """The statistics that the cues are computed from."""

    ngrams: Trie
    totals: Records  # one row
    stress_contexts: Records


def prepare_cue_counts(
    state: LearnerState, batch: UtteranceBatch, ngram_fields: Fields = NGRAM_FIELDS
) -> CueCounts:
    """Return the counts in `state`, with capacity for the pairs of `batch`."""
    return CueCounts(
        state.reserve_trie("ngrams", ngram_fields, len(batch.units)),
        state.get_or_create("totals", lambda: create_records(1, _TOTAL_FIELDS)),
        state.get_or_create(
            "stress_contexts", lambda: create_records(_ALL_CONTEXTS + 1, _STRESS_CONTEXT_FIELDS)
        ),
    )


def prepare_lattice(state: LearnerState, batch: UtteranceBatch) -> Records:
    """Return a scratch table with a row for each position in the longest utterance of `batch`."""
    return state.reserve_scratch(
        "lattice", _LATTICE_FIELDS, compute_max_utterance_length(batch) + 1
    )


# Counting.


@compile_inline
def count_ngrams(
    counts: CueCounts, lattice: Records, batch: UtteranceBatch, start: int, end: int
) -> None:
    """Count the units, pairs and edges of an utterance, and store its pair nodes in `lattice`."""
    nodes = counts.ngrams.nodes
    counts.totals[0].utterances += 1
    nodes[batch.units[start]].initial += 1
    nodes[batch.units[end - 1]].final += 1
    _count_unit(counts, batch.units[start])
    for gap in range(start + 1, end):
        left, right = batch.units[gap - 1], batch.units[gap]
        _count_unit(counts, right)
        lattice[gap - start].pair = pair = add_child(counts.ngrams, left, right)
        if nodes[pair].count == 0:
            nodes[left].successors += 1
            nodes[right].predecessors += 1
        nodes[pair].count += 1
        nodes[pair].final += gap == end - 1


@compile_inline
def _count_unit(counts: CueCounts, unit: int) -> None:
    """Count `unit`, and update the sum of count × log(count) that gives the entropy."""
    node, totals = counts.ngrams.nodes[unit], counts.totals[0]
    previous_term = node.count * node.log_count
    node.count += 1
    node.log_count = math.log(node.count)
    totals.units += 1
    totals.count_log_sum += node.count * node.log_count - previous_term


@compile_inline
def find_pair_nodes(
    counts: CueCounts, lattice: Records, batch: UtteranceBatch, start: int, end: int
) -> None:
    """Store the node of each pair in `lattice`, or NO_NODE if it is unseen. Count nothing."""
    for gap in range(start + 1, end):
        lattice[gap - start].pair = find_child(
            counts.ngrams, batch.units[gap - 1], batch.units[gap]
        )


@compile_inline
def count_stress_contexts(
    counts: CueCounts, lattice: Records, batch: UtteranceBatch, start: int, end: int
) -> None:
    """Count cuts and joins by stress context, as decided by the gap cues other than stress.

    The final cuts depend on stress, so counting them would make the cue reinforce itself.
    """
    for gap in range(start + 1, end):
        cut = bool(lattice[gap - start].cut_without_stress)
        for row in (get_stress_context(batch, gap, start, end), _ALL_CONTEXTS):
            counts.stress_contexts[row].cuts += cut
            counts.stress_contexts[row].joins += not cut


# The cues.


@compile_inline
def compute_variety_ratio(counts: CueCounts, left: int, right: int) -> float:
    """Return the successor and predecessor variety cue for the gap between `left` and `right`.

    A word-final unit has many successor types and few predecessor types; a word-initial unit has
    the reverse.
    """
    left_node, right_node = counts.ngrams.nodes[left], counts.ngrams.nodes[right]
    left_successors = _count_neighbour_types(left_node.successors, left_node.final)
    left_predecessors = _count_neighbour_types(left_node.predecessors, left_node.initial)
    right_successors = _count_neighbour_types(right_node.successors, right_node.final)
    right_predecessors = _count_neighbour_types(right_node.predecessors, right_node.initial)
    return (left_successors / left_predecessors) * (right_predecessors / right_successors)


@compile_inline
def _count_neighbour_types(type_count: int, edge_count: int) -> float:
    """Return `type_count`, plus 1 for silence if the unit has occurred at an utterance edge."""
    return float(max(type_count + (edge_count > 0), 1))


@compile_inline
def compute_association_ratio(counts: CueCounts, left: int, right: int, pair: int) -> float:
    """Return the count of `pair` divided by its expected count if the units were independent.

    The logarithm of this ratio is their pointwise mutual information.
    """
    nodes = counts.ngrams.nodes
    pair_count = 1 if pair == NO_NODE else nodes[pair].count
    unit_count_product = float(max(nodes[left].count, 1)) * float(max(nodes[right].count, 1))
    return float(pair_count * max(counts.totals[0].units, 1.0) / unit_count_product)


@compile_inline
def compute_entropy_bits(counts: CueCounts) -> float:
    """Return the entropy of the unit distribution, in bits."""
    totals = counts.totals[0]
    unit_count = max(totals.units, 1.0)
    return float((math.log(unit_count) - totals.count_log_sum / unit_count) / math.log(2))


@compile_inline
def compute_stress_ratio(counts: CueCounts, stress_context: int) -> float:
    """Return the likelihood ratio of `stress_context` at a cut versus within a word."""
    context, total = counts.stress_contexts[stress_context], counts.stress_contexts[_ALL_CONTEXTS]
    fraction = (context.cuts + context.joins) / max(total.cuts + total.joins, 1.0)
    cut_ratio = compute_smoothed_ratio(context.cuts, fraction * total.cuts)
    join_ratio = compute_smoothed_ratio(context.joins, fraction * total.joins)
    return cut_ratio / join_ratio


@compile_inline
def get_stress_context(batch: UtteranceBatch, gap: int, start: int, end: int) -> int:
    """Return the index (0 to 8) of the stress pattern around the gap before unit `gap`."""
    left_distance = _get_stress_distance(batch, gap - 1, max(gap - 2, start))
    return 3 * left_distance + _get_stress_distance(batch, gap, min(gap + 1, end - 1))


@compile_inline
def _get_stress_distance(batch: UtteranceBatch, near: int, far: int) -> int:
    """Return 0 if unit `near` is stressed, 1 if only unit `far` is, and 2 if neither is."""
    return int(not batch.stress[near]) * (2 - int(batch.stress[far]))


@compile_inline
def compute_smoothed_ratio(observed: float, expected: float) -> float:
    """Return `observed / expected` with 0.5 added to each, which shrinks small counts towards 1."""
    return (observed + 0.5) / (expected + 0.5)
