"""DiBS: Daland & Pierrehumbert (2011), "Learning diphone-based segmentation", in its phrasal form.

Utterance edges approximate word edges. By Bayes' rule, the probability of a boundary between x and
y is then P(x ends an utterance) × P(boundary) × P(y begins an utterance) / P(xy).

P(boundary) is a parameter, and is never estimated from the gold standard. Its defaults, and
incremental counting, are our choices.
"""

import math
from typing import Self

from pydantic import Field

from firstwords.agents.core.arrays import Flags
from firstwords.agents.core.jit import compile_inline
from firstwords.agents.memory.learner_state import LearnerState
from firstwords.agents.memory.trace import BOUNDARY_EVIDENCE, record_event
from firstwords.agents.speech.utterance_batch import UtteranceBatch
from firstwords.agents.strategies.common.transitions import (
    PairStrategy,
    TransitionTable,
    count_transitions,
    get_pair_count,
    prepare_transition_table,
)
from firstwords.agents.strategies.kernel import apply_to_each_utterance


class Dibs(PairStrategy):
    """The learner places a boundary between two units if its probability, estimated from how often
    they end and begin utterances, exceeds one half.

    It also takes `mishearing`.

    Args:
        boundary_probability: The prior probability that a gap is a word boundary.
        batch: Estimate the statistics from the whole corpus in advance.

    Example:
        >>> Dibs().resolve_unit_defaults("phone").boundary_probability
        0.25
    """

    source = "Daland & Pierrehumbert (2011)"
    reference = (
        "Daland, R., & Pierrehumbert, J. B. (2011). Learning diphone-based segmentation. "
        "Cognitive Science, 35, 119–155."
    )

    boundary_probability: float | None = Field(
        None,
        gt=0,
        le=1,
        description="The prior probability that a gap is a word boundary; by default, 0.5 for "
        "syllables and 0.25 for phones.",
    )

    def resolve_unit_defaults(self, unit: str) -> Self:
        return self.model_copy(update={"boundary_probability": self._get_prior(unit)})

    def _get_prior(self, unit: str = "syllable") -> float:
        return float(self.boundary_probability or (0.25 if unit == "phone" else 0.5))

    def segment_batch(self, state: LearnerState, batch: UtteranceBatch, cuts: Flags) -> None:
        is_counting = state.is_learning and not self.batch
        _segment_utterance(
            batch, cuts, prepare_transition_table(state, batch), self._get_prior(), is_counting
        )
        state.trace.describe_scores(evidence="the probability of a boundary; 1 for a new pair")
        state.trace.record_criterion(cuts, "the score is above 0.5", "the score is at most 0.5")

    def compute_item_familiarity(self, state: LearnerState, item: UtteranceBatch) -> float:
        """Return the probability that no gap of `item` is a boundary (our interpretation)."""
        table, prior = prepare_transition_table(state, item), self._get_prior()
        gaps = range(1, len(item.units))
        return math.prod(1 - _compute_boundary_probability(table, prior, item, gap) for gap in gaps)


@apply_to_each_utterance
def _segment_utterance(
    batch: UtteranceBatch,
    start: int,
    end: int,
    cuts: Flags,
    table: TransitionTable,
    prior: float,
    is_counting: bool,
) -> None:
    for gap in range(start + 1, end):
        probability = _compute_boundary_probability(table, prior, batch, gap)
        record_event(table.trace, BOUNDARY_EVIDENCE, gap - 1, gap, probability)
        cuts[gap - 1] = probability > 0.5
    if is_counting:
        count_transitions(table, batch, start, end)


@compile_inline
def _compute_boundary_probability(
    table: TransitionTable, prior: float, batch: UtteranceBatch, gap: int
) -> float:
    """Return the probability of a boundary before unit `gap`; 1 for an unseen pair."""
    left, right = batch.units[gap - 1], batch.units[gap]
    pair_count = get_pair_count(table, left, right)
    if pair_count == 0:
        return 1.0
    utterance_count = table.counts.nodes[table.edge_unit_id].count
    gap_count = table.totals[0].tokens - 2 * utterance_count  # excludes the pairs with an edge
    final_rate = get_pair_count(table, left, table.edge_unit_id) / utterance_count
    initial_rate = get_pair_count(table, table.edge_unit_id, right) / utterance_count
    return float(min(final_rate * prior * initial_rate / (pair_count / gap_count), 1.0))
