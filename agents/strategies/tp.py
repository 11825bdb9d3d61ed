"""Statistical learning: Saffran et al. (1996), as modelled by Gambell & Yang (2005, §4.1).

The forward transitional probability is TP(A → B) = count(AB) / count(A). A boundary is placed where
it is low.
"""

import math
from typing import Literal

from pydantic import Field

from firstwords.agents.core.arrays import Flags
from firstwords.agents.memory.learner_state import LearnerState
from firstwords.agents.memory.trace import record_decisions, register_text
from firstwords.agents.speech.utterance_batch import UtteranceBatch
from firstwords.agents.strategies.common.transitions import (
    LOCAL_MINIMUM,
    MEASURE_DESCRIPTIONS,
    NO_LOCAL_MINIMUM,
    TransitionStrategy,
    TransitionTable,
    compute_gap_strengths,
    compute_mean_strength,
    count_transitions,
    is_local_minimum,
    prepare_transition_table,
)
from firstwords.agents.strategies.kernel import apply_to_each_utterance
from firstwords.agents.strategies.usc import GAMBELL_YANG_CITATION

_AT_MOST_MEAN = register_text("the score is at most the mean of all pairs, {value}")
_ABOVE_MEAN = register_text("the score is above the mean of all pairs, {value}")
_NO_MEAN = register_text("no pair has been counted, so there is no mean score")


class TransitionalProbabilities(TransitionStrategy):
    """The learner places a boundary where the transitional probability between adjacent units is
    low: by default, at each local minimum.

    It also takes `mishearing`.

    Args:
        measure: "forward", "backward" or "mi" (pointwise mutual information).
        threshold: Cut at each local "minimum", or at or below the "mean".
        batch: Estimate the statistics from the whole corpus in advance.

    Example:
        >>> TransitionalProbabilities(measure="backward", batch=True).is_batch
        True
    """

    source, reference = GAMBELL_YANG_CITATION

    threshold: Literal["minimum", "mean"] = Field(
        "minimum",
        description="Place boundaries at strict local minima (minimum), or at or below the mean "
        "over pair types (mean).",
    )

    def segment_batch(self, state: LearnerState, batch: UtteranceBatch, cuts: Flags) -> None:
        table = prepare_transition_table(state, batch, self.measure)
        _segment_utterance(
            batch, cuts, table, self.threshold == "mean", state.is_learning and not self.batch
        )
        state.trace.describe_scores(evidence=MEASURE_DESCRIPTIONS[self.measure])


@apply_to_each_utterance
def _segment_utterance(
    batch: UtteranceBatch,
    start: int,
    end: int,
    cuts: Flags,
    table: TransitionTable,
    uses_mean: bool,
    is_counting: bool,
) -> None:
    compute_gap_strengths(table, batch, start, end)
    mean = compute_mean_strength(table)
    for gap in range(start + 1, end):
        cuts[gap - 1] = (
            table.gap_strengths[gap] <= mean if uses_mean else is_local_minimum(table, gap)
        )
    if uses_mean:
        join_id = _NO_MEAN if math.isnan(mean) else _ABOVE_MEAN
        record_decisions(table.trace, start, end, cuts, _AT_MOST_MEAN, join_id, mean)
    else:
        record_decisions(table.trace, start, end, cuts, LOCAL_MINIMUM, NO_LOCAL_MINIMUM, 0.0)
    if is_counting:
        count_transitions(table, batch, start, end)
