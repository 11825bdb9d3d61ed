"""Counts of adjacent units, and the transitional probabilities computed from them.

The utterance edge is counted as a unit, so the first and last gaps of an utterance have a
neighbouring gap on both sides, and no result depends on the next utterance.
"""

import math
from typing import Any, Literal, NamedTuple

import numpy as np
from pydantic import Field

from firstwords.agents.core.arrays import Floats
from firstwords.agents.core.jit import Fields, Records, compile_inline, create_records
from firstwords.agents.core.trie import NO_NODE, Trie, add_child, find_child
from firstwords.agents.memory.learner_state import LearnerState
from firstwords.agents.memory.trace import BOUNDARY_EVIDENCE, Trace, record_event, register_text
from firstwords.agents.speech.utterance_batch import UtteranceBatch
from firstwords.agents.strategies.base import Strategy
from firstwords.agents.strategies.kernel import apply_to_each_utterance

FORWARD, BACKWARD, MUTUAL_INFORMATION = range(3)
MEASURE_IDS = {"forward": FORWARD, "backward": BACKWARD, "mi": MUTUAL_INFORMATION}
MEASURE_DESCRIPTIONS = {
    "forward": "the probability that the right unit follows the left one",
    "backward": "the probability that the left unit precedes the right one",
    "mi": "the pointwise mutual information of the two units, in bits",
}
LOCAL_MINIMUM = register_text("the score is lower than on both sides (an edge has a score too)")
NO_LOCAL_MINIMUM = register_text("the score is not lower than on both sides (a tie does not count)")

_MAX_FAMILIARITY = 1e300  # caps a product of MI values, so that a sum of two stays finite
# `successors` and `predecessors` count the distinct unit types adjacent to a unit.
_COUNT_FIELDS: Fields = [("count", np.int64), ("successors", np.int32), ("predecessors", np.int32)]
_TOTAL_FIELDS: Fields = [
    ("units", np.int64),
    ("pairs", np.int64),
    ("tokens", np.int64),
    ("log_ratio_sum", float),
]


class PairStrategy(Strategy):
    """A strategy that counts pairs of adjacent units."""

    can_defer_learning = True
    fixed_parameters = frozenset({"batch"})

    batch: bool = Field(
        False,
        description="Estimate the statistics from the whole corpus in advance, not incrementally.",
    )

    @property
    def is_batch(self) -> bool:
        return self.batch

    @property
    def has_familiarity(self) -> bool:
        return True

    def run_first_pass(self, state: LearnerState, batch: UtteranceBatch) -> None:
        _count_utterance(batch, prepare_transition_table(state, batch))


class TransitionStrategy(PairStrategy):
    """A strategy based on transitional probabilities."""

    measure: Literal["forward", "backward", "mi"] = Field(
        "forward",
        description="The pair statistic: a pair's count divided by the count of its left unit "
        "(forward), of its right unit (backward), or of both (mi: pointwise mutual "
        "information, in bits).",
    )

    def find_change_obstacle(self, name: str, values: tuple[Any, ...]) -> str:
        if name == "measure" and "mi" in values:
            return '"mi" needs running totals that the other measures do not keep'
        return super().find_change_obstacle(name, values)

    def compute_item_familiarity(self, state: LearnerState, item: UtteranceBatch) -> float:
        """Return the product of `measure` over the gaps of `item`, as in Frank et al. (2010).

        The edge cases are our interpretation. Negative mutual information counts as 0. An item of
        one unit has no gap, and scores 1 if that unit has occurred.
        """
        table = prepare_transition_table(state, item, self.measure)
        if table.counts.nodes["count"][item.units[0]] == 0:
            return 0.0
        compute_gap_strengths(table, item, 0, len(item.units))
        strengths = table.gap_strengths[1 : len(item.units)].tolist()
        return (
            0.0 if min(strengths, default=1) <= 0 else min(math.prod(strengths), _MAX_FAMILIARITY)
        )

    def run_first_pass(self, state: LearnerState, batch: UtteranceBatch) -> None:
        _count_utterance(batch, prepare_transition_table(state, batch, self.measure))


class TransitionTable(NamedTuple):
    """Unit and pair counts, and the measure computed from them."""

    counts: Trie
    totals: Records  # one row: unit types, pair types, tokens, and a sum for the pairs' mean MI
    edge_unit_id: int  # the pseudo-unit that represents an utterance edge
    measure_id: int
    gap_strengths: Floats  # for the last utterance scored; [i] is the gap before unit i
    trace: Trace


def prepare_transition_table(
    state: LearnerState, batch: UtteranceBatch, measure: str = "forward"
) -> TransitionTable:
    """Return the transition table in `state`, with capacity for the pairs of `batch`."""
    capacity = len(batch.units) + len(batch.offsets)
    return TransitionTable(
        state.reserve_trie("transitions", _COUNT_FIELDS, capacity, state.unit_capacity + 1),
        state.get_or_create("transition totals", lambda: create_records(1, _TOTAL_FIELDS)),
        state.unit_capacity,
        MEASURE_IDS[measure],
        state.reserve_scratch("gap_strengths", [("value", float)], capacity)["value"],
        state.trace,
    )


@compile_inline
def count_transitions(table: TransitionTable, batch: UtteranceBatch, start: int, end: int) -> None:
    """Count the pairs of `units[start:end]`, including the two with an utterance edge."""
    left = table.edge_unit_id
    for position in range(start, end + 1):
        right = int(batch.units[position]) if position < end else table.edge_unit_id
        _count_pair(table, left, right)
        left = right


@compile_inline
def _count_pair(table: TransitionTable, left: int, right: int) -> None:
    nodes, totals = table.counts.nodes, table.totals[0]
    left_node, right_node, pair = (
        nodes[left],
        nodes[right],
        nodes[add_child(table.counts, left, right)],
    )
    if table.measure_id == MUTUAL_INFORMATION:
        # Maintain the sum of log2(pair / (left × right)) over pair types, for their mean.
        totals.log_ratio_sum -= (
            left_node.successors + left_node.predecessors
        ) * _compute_log_increment(left_node.count)
        totals.log_ratio_sum += _compute_log_increment(pair.count)
    totals.tokens += 1
    totals.units += left_node.count == 0
    left_node.count += 1
    pair.count += 1
    if pair.count == 1:
        totals.pairs += 1
        left_node.successors += 1
        right_node.predecessors += 1
        if table.measure_id == MUTUAL_INFORMATION:
            totals.log_ratio_sum -= math.log2(left_node.count * max(right_node.count, 1))


@compile_inline
def _compute_log_increment(count: int) -> float:
    """Return log2(count + 1) − log2(count), or 0 if `count` is 0."""
    return math.log2(1 + 1 / count) if count > 0 else 0.0


@apply_to_each_utterance
def _count_utterance(batch: UtteranceBatch, start: int, end: int, table: TransitionTable) -> None:
    count_transitions(table, batch, start, end)


@compile_inline
def compute_gap_strengths(
    table: TransitionTable, batch: UtteranceBatch, start: int, end: int
) -> None:
    """Fill `table.gap_strengths[start:end + 1]`, including the two utterance edges."""
    left = table.edge_unit_id
    for position in range(start, end + 1):
        right = int(batch.units[position]) if position < end else table.edge_unit_id
        table.gap_strengths[position] = _compute_pair_strength(table, left, right)
        if start < position < end:
            record_event(
                table.trace,
                BOUNDARY_EVIDENCE,
                position - 1,
                position,
                table.gap_strengths[position],
            )
        left = right


@compile_inline
def _compute_pair_strength(table: TransitionTable, left: int, right: int) -> float:
    """Return the table's measure for the pair; an unseen pair gets the lowest possible value."""
    nodes, pair = table.counts.nodes, find_child(table.counts, left, right)
    if pair == NO_NODE:
        return -math.inf if table.measure_id == MUTUAL_INFORMATION else 0.0
    if table.measure_id == MUTUAL_INFORMATION:
        expected = nodes[left].count * nodes[right].count
        return math.log2(nodes[pair].count * table.totals[0].tokens / expected)
    return float(nodes[pair].count / nodes[left if table.measure_id == FORWARD else right].count)


@compile_inline
def get_pair_count(table: TransitionTable, left: int, right: int) -> int:
    """Return the number of times that unit `right` has followed unit `left`."""
    pair = find_child(table.counts, left, right)
    return 0 if pair == NO_NODE else int(table.counts.nodes[pair].count)


@compile_inline
def is_local_minimum(table: TransitionTable, gap: int) -> bool:
    """Return whether the strength at `gap` is strictly below those of both adjacent gaps."""
    strengths = table.gap_strengths
    return bool((strengths[gap - 1] > strengths[gap]) & (strengths[gap] < strengths[gap + 1]))


@compile_inline
def compute_mean_strength(table: TransitionTable) -> float:
    """Return the mean strength over pair types, or NaN if no pair has been counted."""
    totals = table.totals[0]
    if totals.pairs == 0:
        return math.nan
    if table.measure_id == MUTUAL_INFORMATION:
        return float(totals.log_ratio_sum / totals.pairs + math.log2(totals.tokens))
    return float(totals.units / totals.pairs)  # each unit's probabilities sum to 1
