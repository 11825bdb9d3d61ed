"""A stress bias learned from the lexicon: Lignos (2011), closing slides.

The slides give the idea but no algorithm, so this interpretation is ours. Once most multisyllabic
words in the lexicon are stressed at one edge, a stressed syllable marks that edge of a word. Known
words take precedence: the bias applies only to the sequences that subtraction leaves.
"""

import numpy as np

from firstwords.agents.core.arrays import Flags, Offsets
from firstwords.agents.memory.learner_state import LearnerState
from firstwords.agents.memory.lexicon import Lexicon, advance_clock, get_word_score, reward_word
from firstwords.agents.speech.utterance_batch import UtteranceBatch
from firstwords.agents.strategies.common.stress_pattern import (
    PATTERN_UNDECIDED,
    cut_by_stress_pattern,
    update_stress_pattern,
)
from firstwords.agents.strategies.kernel import apply_to_each_utterance
from firstwords.agents.strategies.subtractive import (
    Beam,
    KernelParameters,
    Subtractive,
    select_hypothesis,
    should_store_word,
)


class StressBias(Subtractive):
    """The learner subtracts known words from each utterance, and segments the remainder by the
    dominant stress pattern of its lexicon.

    It takes the same arguments as `Subtractive`.

    Example:
        >>> StressBias(usc=True).needs_stress
        True
    """

    @property
    def needs_stress(self) -> bool:
        return True

    def get_warning(self, stress: str) -> str:
        if self.usc or stress != "reduced":
            return ""
        return (
            "Reduced stress keeps only the last of a run of stresses, so early chunks tend to end "
            "in a stress (big DRUM). Without usc, the learner may acquire that pattern instead of "
            "the stress pattern of words."
        )

    def segment_batch(self, state: LearnerState, batch: UtteranceBatch, cuts: Flags) -> None:
        pattern = state.get_or_create("pattern", lambda: np.array([PATTERN_UNDECIDED], np.int64))
        _segment_utterance(batch, cuts, *self.build_kernel_arguments(state, batch), pattern)
        self.describe_hypotheses(state)


@apply_to_each_utterance
def _segment_utterance(
    batch: UtteranceBatch,
    start: int,
    end: int,
    cuts: Flags,
    parameters: KernelParameters,
    lexicon: Lexicon,
    beam: Beam,
    pattern: Offsets,
) -> None:
    for word in select_hypothesis(parameters, lexicon, beam, batch, start, end).words:
        is_imposed = len(lexicon.imposed_cuts) > 0
        if not is_imposed and get_word_score(lexicon, batch, word.start, word.end) == 0:
            cut_by_stress_pattern(pattern[0], batch, word.start, word.end, cuts, lexicon.trace)
        for position in range(word.start, word.end):
            if cuts[position] or position == word.end - 1:
                cuts[position] = True
                if should_store_word(parameters, word.trusted):
                    reward_word(lexicon, batch, start, position + 1)
                start = position + 1
    if parameters.is_learning:
        advance_clock(lexicon)
        update_stress_pattern(lexicon, pattern)
