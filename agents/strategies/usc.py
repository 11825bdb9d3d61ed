"""The Unique Stress Constraint: Gambell & Yang (2005, §5.1).

A word bears at most one primary stress, so two adjacent stresses belong to different words.
"""

import numpy as np

from firstwords.agents.core.arrays import Flags
from firstwords.agents.core.jit import compile_inline
from firstwords.agents.memory.learner_state import LearnerState
from firstwords.agents.memory.trace import Trace
from firstwords.agents.speech.utterance_batch import UtteranceBatch
from firstwords.agents.strategies.base import Strategy

GAMBELL_YANG_CITATION = (
    "Gambell & Yang (2005)",
    "Gambell, T., & Yang, C. (2005). Word segmentation: Quick but not dirty. Manuscript, Yale "
    "University.",
)

_ADJACENT_STRESSES = "both syllables are stressed"


class UniqueStress(Strategy):
    """The learner places a boundary between adjacent stressed syllables and nowhere else, following
    the Unique Stress Constraint.

    Example:
        >>> UniqueStress().default_stress
        'dictionary'
    """

    source, reference = GAMBELL_YANG_CITATION
    default_stress = "dictionary"
    can_defer_learning = True

    @property
    def needs_stress(self) -> bool:
        return True

    @property
    def uses_unit_identity(self) -> bool:
        return False

    def get_warning(self, stress: str) -> str:
        return get_adjacent_stress_warning(stress)

    def segment_batch(self, state: LearnerState, batch: UtteranceBatch, cuts: Flags) -> None:
        cut_between_stresses(batch, cuts)
        state.trace.record_criterion(
            cuts, _ADJACENT_STRESSES, "at least one of the syllables is unstressed"
        )


def get_adjacent_stress_warning(stress: str) -> str:
    """Return the warning for a rule that needs adjacent stresses, if `stress` is "reduced"."""
    if stress != "reduced":
        return ""
    return (
        "The strategy depends on adjacent stressed syllables, which reduced stress removes. The "
        'original study assumes stress = "dictionary".'
    )


def has_adjacent_stresses(item: UtteranceBatch) -> bool:
    """Return whether `item` has two adjacent stresses, and so cannot be one word."""
    return bool((item.stress[:-1] & item.stress[1:]).any())


def record_adjacent_stresses(trace: Trace, batch: UtteranceBatch) -> None:
    """Record the cuts of `cut_between_stresses`. Call it last, since no rule removes them."""
    if trace.is_enabled:
        cuts = np.zeros(len(batch.units), np.bool_)
        cut_between_stresses(batch, cuts)
        trace.record_criterion(cuts, _ADJACENT_STRESSES)


@compile_inline
def cut_between_stresses(batch: UtteranceBatch, cuts: Flags) -> None:
    """Apply rule (5a): cut between every two adjacent stressed syllables of `batch`."""
    for position in range(len(cuts) - 1):
        cuts[position] |= batch.stress[position] & batch.stress[position + 1]


@compile_inline
def find_next_stress(batch: UtteranceBatch, position: int, end: int) -> int:
    """Return the index of the first stressed syllable in `[position, end)`, or `end` if none."""
    while position < end and not batch.stress[position]:
        position += 1
    return position
