"""Baseline strategies, which learn no words."""

import numpy as np
from pydantic import Field

from firstwords.agents.core.arrays import Flags, Ids
from firstwords.agents.core.jit import Records, compile_inline
from firstwords.agents.core.rng import Rng, draw_uniform
from firstwords.agents.memory.learner_state import LearnerState
from firstwords.agents.speech.utterance_batch import UtteranceBatch
from firstwords.agents.strategies.base import Strategy


class _Baseline(Strategy):
    can_defer_learning = True

    @property
    def uses_unit_identity(self) -> bool:
        return False


class EverySyllable(_Baseline):
    """This baseline treats every syllable as a word.

    Example:
        >>> EverySyllable().is_random
        False
    """

    @property
    def needs_syllables(self) -> bool:
        return True

    def segment_batch(self, state: LearnerState, batch: UtteranceBatch, cuts: Flags) -> None:
        cuts[:] = True
        state.trace.record_criterion(cuts, "every syllable is a word")


class WholeUtterance(_Baseline):
    """This baseline treats every utterance as a single word.

    Example:
        >>> WholeUtterance().has_lexicon
        False
    """

    def segment_batch(self, state: LearnerState, batch: UtteranceBatch, cuts: Flags) -> None:
        """Add no cut: `cuts` already marks the utterance ends."""
        state.trace.record_criterion(cuts, join_reason="every utterance is one word")


class RandomCuts(_Baseline):
    """This baseline places a boundary between each two adjacent units independently, with a fixed
    probability.

    Args:
        probability: The probability of a boundary at each gap.

    Example:
        >>> RandomCuts(probability=0.3).is_random
        True
    """

    probability: float = Field(
        0.5, ge=0, le=1, description="The probability of a boundary at each gap."
    )

    @property
    def uses_rng(self) -> bool:
        return True

    def segment_batch(self, state: LearnerState, batch: UtteranceBatch, cuts: Flags) -> None:
        _cut_at_random(state.rng, float(self.probability), cuts)
        state.trace.record_criterion(
            cuts,
            "a random draw was below {value}",
            "a random draw was not below {value}",
            self.probability,
        )


class ShortUtterance(_Baseline):
    """This baseline treats a short utterance as a single word, and every unit of a longer
    utterance as a word.

    Args:
        max_units: The length, in units, of the longest utterance that is left whole.

    Example:
        >>> ShortUtterance(max_units=2).is_random
        False
    """

    max_units: int = Field(
        3, ge=1, description="The length, in units, of the longest utterance that is left whole."
    )

    def segment_batch(self, state: LearnerState, batch: UtteranceBatch, cuts: Flags) -> None:
        lengths = np.diff(batch.offsets)
        cuts |= np.repeat(lengths > self.max_units, lengths)
        state.trace.record_criterion(
            cuts,
            "the utterance has more than {value} units",
            "the utterance has at most {value} units",
            self.max_units,
        )


class FinalSyllable(_Baseline):
    """This baseline places a boundary at every gap except the last gap of an utterance.

    Example:
        >>> FinalSyllable().has_lexicon
        False
    """

    def segment_batch(self, state: LearnerState, batch: UtteranceBatch, cuts: Flags) -> None:
        cuts[:] = True
        cuts[batch.offsets[1:][np.diff(batch.offsets) > 1] - 2] = False
        state.trace.record_criterion(cuts, "this is not the last gap", "this is the last gap")


class FrequentUnit(Strategy):
    """This baseline places a boundary after each unit that it has already heard often.

    Args:
        min_count: The number of earlier occurrences after which a unit ends a word.

    Example:
        >>> FrequentUnit().has_lexicon
        False
    """

    can_defer_learning = True

    min_count: int = Field(
        50,
        ge=1,
        le=10**9,
        description="The number of earlier occurrences after which a unit ends a word.",
    )

    def segment_batch(self, state: LearnerState, batch: UtteranceBatch, cuts: Flags) -> None:
        units = state.reserve_table("units", [("occurrence_count", np.int64)], state.unit_capacity)
        _cut_after_frequent_units(units, self.min_count, state.is_learning, batch.units, cuts)
        state.trace.record_criterion(
            cuts,
            "the left unit has occurred at least {value} times",
            "the left unit has occurred fewer than {value} times",
            self.min_count,
        )


@compile_inline
def _cut_after_frequent_units(
    units: Records, min_count: int, is_learning: bool, unit_ids: Ids, cuts: Flags
) -> None:
    for index in range(len(cuts)):
        unit = units[unit_ids[index]]
        cuts[index] |= unit.occurrence_count >= min_count
        unit.occurrence_count += is_learning


@compile_inline
def _cut_at_random(rng: Rng, probability: float, cuts: Flags) -> None:
    for gap in range(len(cuts)):
        cuts[gap] |= draw_uniform(rng) < probability
