"""Statistical learning under the Unique Stress Constraint: Gambell & Yang (2005, §5.3.1)."""

from firstwords.agents.core.arrays import Flags
from firstwords.agents.memory.learner_state import LearnerState
from firstwords.agents.memory.trace import record_decisions, record_joins, register_text
from firstwords.agents.speech.utterance_batch import UtteranceBatch
from firstwords.agents.strategies.common.transitions import (
    LOCAL_MINIMUM,
    MEASURE_DESCRIPTIONS,
    NO_LOCAL_MINIMUM,
    TransitionStrategy,
    TransitionTable,
    compute_gap_strengths,
    count_transitions,
    is_local_minimum,
    prepare_transition_table,
)
from firstwords.agents.strategies.kernel import apply_to_each_utterance
from firstwords.agents.strategies.usc import (
    GAMBELL_YANG_CITATION,
    cut_between_stresses,
    find_next_stress,
    get_adjacent_stress_warning,
    has_adjacent_stresses,
    record_adjacent_stresses,
)

_OUTSIDE_STRESSES = register_text("the gap is not between two stresses")


class TransitionsUnderStress(TransitionStrategy):
    """The learner places a boundary between adjacent stressed syllables, and at each local minimum
    of transitional probability between two stressed syllables.

    It also takes `mishearing`.

    Args:
        measure: "forward", "backward" or "mi" (pointwise mutual information).
        batch: Estimate the statistics from the whole corpus in advance.

    Example:
        >>> TransitionsUnderStress(batch=True).needs_stress
        True
    """

    source, reference = GAMBELL_YANG_CITATION
    default_stress = "dictionary"

    @property
    def needs_stress(self) -> bool:
        return True

    def get_warning(self, stress: str) -> str:
        return get_adjacent_stress_warning(stress)

    def segment_batch(self, state: LearnerState, batch: UtteranceBatch, cuts: Flags) -> None:
        cut_between_stresses(batch, cuts)
        table = prepare_transition_table(state, batch, self.measure)
        _cut_at_minima(batch, cuts, table, state.is_learning and not self.batch)
        record_adjacent_stresses(state.trace, batch)
        state.trace.describe_scores(evidence=MEASURE_DESCRIPTIONS[self.measure])

    def compute_item_familiarity(self, state: LearnerState, item: UtteranceBatch) -> float:
        """Return the `tp` score, or 0 if `item` has adjacent stresses (our interpretation)."""
        return 0.0 if has_adjacent_stresses(item) else super().compute_item_familiarity(state, item)


@apply_to_each_utterance
def _cut_at_minima(
    batch: UtteranceBatch,
    start: int,
    end: int,
    cuts: Flags,
    table: TransitionTable,
    is_counting: bool,
) -> None:
    """Apply rule (5b): cut at each local minimum between two successive stresses."""
    compute_gap_strengths(table, batch, start, end)
    first_stress = left_stress = find_next_stress(batch, start, end)
    for right_stress in range(left_stress + 1, end):
        if batch.stress[right_stress]:
            for gap in range(left_stress + 1, right_stress + 1):
                cuts[gap - 1] |= is_local_minimum(table, gap)
            left_stress = right_stress
    record_joins(table.trace, start, end, _OUTSIDE_STRESSES)
    record_decisions(
        table.trace, first_stress, left_stress + 1, cuts, LOCAL_MINIMUM, NO_LOCAL_MINIMUM, 0.0
    )
    if is_counting:
        count_transitions(table, batch, start, end)
