"""The Metrical Segmentation Strategy: Cutler & Norris (1988), in Gambell & Yang (2005, §2.3, §6.1).

Gambell & Yang suggest learning the stress pattern from seed words found by the Unique Stress
Constraint. Here a seed word is a sequence with one stress that the constraint bounds on both sides.
"""

from typing import Literal

import numpy as np
from pydantic import Field

from firstwords.agents.core.arrays import Flags, Offsets
from firstwords.agents.core.jit import compile_inline
from firstwords.agents.memory.learner_state import LearnerState
from firstwords.agents.memory.lexicon import Lexicon, advance_clock, reward_word
from firstwords.agents.speech.utterance_batch import UtteranceBatch
from firstwords.agents.strategies.base import LexicalStrategy
from firstwords.agents.strategies.common.stress_pattern import (
    PATTERN_INITIAL,
    PATTERN_UNDECIDED,
    cut_by_stress_pattern,
    update_stress_pattern,
)
from firstwords.agents.strategies.kernel import apply_to_each_utterance
from firstwords.agents.strategies.usc import cut_between_stresses, record_adjacent_stresses


class Metrical(LexicalStrategy):
    """The learner treats each stressed syllable as the edge of a word: by default, its beginning.

    With a learned pattern, it also takes the parameters of a lexicon, and `mishearing`.

    Args:
        pattern: Stress is word-"initial", or its position is "learned" from seed words.

    Example:
        >>> Metrical(pattern="learned").has_lexicon
        True
    """

    source = "Cutler & Norris (1988)"
    reference = (
        "Cutler, A., & Norris, D. (1988). The role of strong syllables in segmentation for "
        "lexical access. Journal of Experimental Psychology: Human Perception and Performance, "
        "14, 113–121."
    )
    default_stress = "dictionary"
    can_defer_learning = True
    fixed_parameters = LexicalStrategy.fixed_parameters | {"pattern"}

    pattern: Literal["initial", "learned"] = Field(
        "initial",
        description="A stressed syllable begins a word (initial), or it begins or ends one, "
        "following the majority of the learner's seed words (learned). Only the "
        "learned pattern uses a lexicon.",
    )

    @property
    def needs_stress(self) -> bool:
        return True

    @property
    def has_lexicon(self) -> bool:
        return self.pattern == "learned"

    @property
    def has_familiarity(self) -> bool:
        """False: the lexicon holds only seed words, not the words that the pattern segments."""
        return False

    @property
    def uses_unit_identity(self) -> bool:
        return self.has_lexicon

    def get_warning(self, stress: str) -> str:
        if not self.has_lexicon or stress != "reduced":
            return ""
        return (
            "Seed words are delimited by adjacent stressed syllables, which reduced stress "
            "removes, so the pattern is learned from whole utterances only."
        )

    def segment_batch(self, state: LearnerState, batch: UtteranceBatch, cuts: Flags) -> None:
        initial_pattern = PATTERN_UNDECIDED if self.has_lexicon else PATTERN_INITIAL
        pattern = state.get_or_create("pattern", lambda: np.array([initial_pattern], np.int64))
        cut_between_stresses(batch, cuts)
        _segment_utterance(
            batch,
            cuts,
            state.reserve_lexicon(batch),
            pattern,
            state.is_learning and self.has_lexicon,
        )
        record_adjacent_stresses(state.trace, batch)


@apply_to_each_utterance
def _segment_utterance(
    batch: UtteranceBatch,
    start: int,
    end: int,
    cuts: Flags,
    lexicon: Lexicon,
    pattern: Offsets,
    is_learning: bool,
) -> None:
    if is_learning:
        _store_seed_words(lexicon, batch, start, end, cuts)
    cut_by_stress_pattern(pattern[0], batch, start, end, cuts, lexicon.trace)
    if is_learning:
        advance_clock(lexicon)
        update_stress_pattern(lexicon, pattern)


@compile_inline
def _store_seed_words(
    lexicon: Lexicon, batch: UtteranceBatch, start: int, end: int, cuts: Flags
) -> None:
    """Reward each sequence between two cuts that contains exactly one stress."""
    stress_count = 0
    for position in range(start, end):
        stress_count += int(batch.stress[position])
        if cuts[position]:
            if stress_count == 1:
                reward_word(lexicon, batch, start, position + 1)
            start, stress_count = position + 1, 0
