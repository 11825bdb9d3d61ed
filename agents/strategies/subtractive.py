"""Subtractive segmentation: Lignos (2011), "The journey to word segmentation", BUCLD 36.

Known words are subtracted from the utterance from left to right, and each remainder is a new word.
"""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from pydantic import Field

from firstwords.agents.core.arrays import Flags, Floats
from firstwords.agents.core.jit import Records, compile_inline, create_records, get_item
from firstwords.agents.core.trie import NO_NODE
from firstwords.agents.memory.learner_state import LearnerState
from firstwords.agents.memory.lexicon import (
    Lexicon,
    advance_clock,
    find_best_recalled_word,
    get_word_score,
    penalize_word,
    recall_words,
    reward_word,
)
from firstwords.agents.memory.trace import (
    HYPOTHESIS_SCORED,
    WORD_PROPOSED,
    Trace,
    is_tracing,
    record_cut,
    record_event,
    record_joins,
    register_text,
)
from firstwords.agents.speech.utterance_batch import UtteranceBatch
from firstwords.agents.strategies.common.hypothesis import (
    Hypothesis,
    copy_hypothesis,
    create_empty_hypothesis,
    extend_hypothesis,
)
from firstwords.agents.strategies.fallback import FALLBACK_DECISION, FallbackStrategy
from firstwords.agents.strategies.kernel import apply_to_each_utterance
from firstwords.agents.strategies.usc import has_adjacent_stresses

_TIE_TOLERANCE = 1e-9
_GEOMETRIC, _ARITHMETIC, _HARMONIC, _MINIMUM = range(4)
_METHOD_IDS = {
    "geometric": _GEOMETRIC,
    "arithmetic": _ARITHMETIC,
    "harmonic": _HARMONIC,
    "minimum": _MINIMUM,
}

_INSIDE_KNOWN_WORD = register_text("inside a subtracted known word")
_INSIDE_REMAINDER = register_text("inside a remainder, from which no known word was subtracted")
_AFTER_KNOWN_WORD = register_text("a subtracted known word ends here")
_BEFORE_KNOWN_WORD = register_text("a subtracted known word begins here")
_BEFORE_SECOND_STRESS = register_text("the right syllable would be a word's second stress")


class Subtractive(FallbackStrategy):
    """The learner subtracts known words from each utterance, from left to right, and treats the
    remaining sequences as new words.

    It also takes `fallback`, the parameters of a lexicon, and `mishearing`.

    Args:
        trust: Do not store a sequence whose end is marked only by a following known word.
        beam: With 2, compare two hypotheses and penalize the word that began the losing one.
        usc: Apply the Unique Stress Constraint before subtraction.
        hypothesis_score: How the scores of a hypothesis's words are combined.

    Example:
        >>> Subtractive(usc=True, memory_noise=20).is_random
        True
    """

    source = "Lignos (2011)"
    reference = (
        "Lignos, C. (2011). The journey to word segmentation. Talk at the 36th Boston University "
        "Conference on Language Development."
    )

    can_defer_learning = True

    trust: bool = Field(
        True,
        description="Do not store a sequence whose end is marked only by a following known word.",
    )
    beam: Literal[1, 2] = Field(
        2,
        description="The beam width. With 2, the learner compares two hypotheses and penalizes "
        "the word that began the losing one.",
    )
    usc: bool = Field(False, description="Apply the Unique Stress Constraint before subtraction.")
    hypothesis_score: Literal["geometric", "arithmetic", "harmonic", "minimum"] = Field(
        "geometric",
        description="A hypothesis scores the geometric, arithmetic or harmonic mean of the scores "
        "of its words, or their minimum.",
    )

    @property
    def unused_parameters(self) -> set[str]:
        return super().unused_parameters | (set() if self.beam == 2 else {"hypothesis_score"})

    @property
    def needs_stress(self) -> bool:
        return self.usc

    def segment_batch(self, state: LearnerState, batch: UtteranceBatch, cuts: Flags) -> None:
        _process_utterance(batch, cuts, *self.build_kernel_arguments(state, batch))
        self.describe_hypotheses(state)

    def describe_hypotheses(self, state: LearnerState) -> None:
        """Record in the trace of `state` what the score of a hypothesis is."""
        if state.trace.is_enabled:
            is_given = not math.isnan(get_given_scores(state)[0])
            method = self.hypothesis_score + " mean" * (self.hypothesis_score != "minimum")
            description = f"the {method} of its words' scores, with 1 for a new word"
            state.trace.describe_scores(
                hypotheses="the result of score_hypothesis" if is_given else description
            )

    def score_hypothesis(self, scores: Sequence[float]) -> float:
        """Return the score of a hypothesis whose words have `scores`. The higher score wins.

        A subclass may override this. A word that is not in the lexicon has a score of 1.
        """
        words = create_records(len(scores), [("score", np.float64)])
        words["score"] = scores
        return math.exp(_combine_scores(_METHOD_IDS[self.hypothesis_score], words))

    def compute_item_familiarity(self, state: LearnerState, item: UtteranceBatch) -> float:
        """Return the lexicon score, or 0 if `usc` would split `item` (our interpretation)."""
        if self.usc and has_adjacent_stresses(item):
            return 0.0
        return super().compute_item_familiarity(state, item)

    def build_kernel_arguments(
        self, state: LearnerState, batch: UtteranceBatch
    ) -> tuple[KernelParameters, Lexicon, Beam]:
        """Return the parameters, lexicon and empty beam that `segment_utterance` takes."""
        parameters = KernelParameters(
            self.trust,
            self.beam == 2,
            self.usc,
            _METHOD_IDS[self.hypothesis_score],
            state.is_learning,
        )
        fallback_cuts = self.run_fallback(state, batch)
        first, second, revised = (
            create_empty_hypothesis(state, batch, name) for name in ("first", "second", "revised")
        )
        beam = Beam(first, second, revised, get_given_scores(state), fallback_cuts)
        return parameters, state.reserve_lexicon(batch), beam


class KernelParameters(NamedTuple):
    uses_trust: bool
    uses_beam: bool
    uses_usc: bool
    score_method_id: int
    is_learning: bool


class Beam(NamedTuple):
    first: Hypothesis
    second: Hypothesis
    revised: Hypothesis
    given_scores: Floats  # of the first and second hypotheses, or NaN if they are to be computed
    fallback_cuts: Flags  # empty if there is no fallback


def get_given_scores(state: LearnerState) -> Floats:
    """Return the array through which an overridden `score_hypothesis` passes its two scores."""
    return state.get_or_create("given scores", lambda: np.full(2, np.nan))


@apply_to_each_utterance
def _process_utterance(
    batch: UtteranceBatch,
    start: int,
    end: int,
    cuts: Flags,
    parameters: KernelParameters,
    lexicon: Lexicon,
    beam: Beam,
) -> None:
    segment_utterance(parameters, lexicon, beam, batch, start, end, cuts)
    if parameters.is_learning:
        advance_clock(lexicon)


@compile_inline
def segment_utterance(
    parameters: KernelParameters,
    lexicon: Lexicon,
    beam: Beam,
    batch: UtteranceBatch,
    start: int,
    end: int,
    cuts: Flags,
) -> None:
    """Set the cuts of the best hypothesis for `units[start:end]`, and reward its words."""
    for word in select_hypothesis(parameters, lexicon, beam, batch, start, end).words:
        cuts[word.end - 1] = True
        if should_store_word(parameters, word.trusted):
            reward_word(lexicon, batch, word.start, word.end, word.entry)


@compile_inline
def should_store_word(parameters: KernelParameters, is_trusted: bool) -> bool:
    return parameters.is_learning and (is_trusted or not parameters.uses_trust)


@compile_inline
def select_hypothesis(
    parameters: KernelParameters,
    lexicon: Lexicon,
    beam: Beam,
    batch: UtteranceBatch,
    start: int,
    end: int,
) -> Hypothesis:
    """Return the best hypothesis for `units[start:end]`, with any fallback or imposed cuts."""
    best = _search_hypotheses(parameters, lexicon, beam, batch, start, end)
    if is_tracing(lexicon.trace):
        _record_words(lexicon.trace, best)
    if len(beam.fallback_cuts) == 0 and len(lexicon.imposed_cuts) == 0:
        return best
    revised = beam.revised
    for word in best.words:
        for position in range(word.start, word.end):
            is_final = position == word.end - 1
            if len(lexicon.imposed_cuts) > 0:
                is_cut = lexicon.imposed_cuts[position]
            else:
                is_cut = is_final or (word.entry == NO_NODE and beam.fallback_cuts[position])
                if is_cut and not is_final:
                    record_cut(lexicon.trace, position + 1, FALLBACK_DECISION)
            if is_cut:
                entry = word.entry if is_final and start == word.start else NO_NODE
                is_trusted = word.trusted or not is_final
                revised = extend_hypothesis(revised, start, position + 1, entry, is_trusted)
                start = position + 1
    return revised


@compile_inline
def _record_words(trace: Trace, hypothesis: Hypothesis) -> None:
    """Record the decision at each gap of `hypothesis`, by the case of `_subtract_words`."""
    for word in hypothesis.words:
        if word.entry != NO_NODE:
            join_id, cut_id = _INSIDE_KNOWN_WORD, _AFTER_KNOWN_WORD
        else:
            join_id = _INSIDE_REMAINDER
            cut_id = _BEFORE_SECOND_STRESS if word.trusted else _BEFORE_KNOWN_WORD
        record_joins(trace, word.start, word.end, join_id)
        record_cut(trace, word.end, cut_id)


@compile_inline
def _search_hypotheses(
    parameters: KernelParameters,
    lexicon: Lexicon,
    beam: Beam,
    batch: UtteranceBatch,
    start: int,
    end: int,
) -> Hypothesis:
    """Return the best hypothesis for `units[start:end]`, and penalize the losing word.

    The search forks at the first position where several words are recalled: each of the two
    shortest starts a hypothesis. A tie goes to the shorter word.
    """
    prefix, fork = _subtract_words(
        parameters, lexicon, batch, start, end, beam.first, parameters.uses_beam
    )
    if fork == end:
        return prefix
    short_end, short_entry, long_end, long_entry = _get_two_shortest_words(lexicon)
    short = extend_hypothesis(prefix, fork, short_end, short_entry, True)
    long = extend_hypothesis(copy_hypothesis(prefix, beam.second), fork, long_end, long_entry, True)
    short, _ = _subtract_words(parameters, lexicon, batch, short_end, end, short, False)
    long, _ = _subtract_words(parameters, lexicon, batch, long_end, end, long, False)

    short_wins = (
        _score_hypothesis(parameters, lexicon, batch, short, beam.given_scores[0])
        >= _score_hypothesis(parameters, lexicon, batch, long, beam.given_scores[1])
        - _TIE_TOLERANCE
    )
    if parameters.is_learning:
        penalize_word(lexicon, batch, fork, long_end if short_wins else short_end)
    return short if short_wins else long


@compile_inline
def _get_two_shortest_words(lexicon: Lexicon) -> tuple[int, int, int, int]:
    """Return the end and entry of each word, copied before the next lookup overwrites them."""
    short, long = lexicon.recalled_words[0], lexicon.recalled_words[1]
    return short.end, short.entry, long.end, long.entry


@compile_inline
def _subtract_words(
    parameters: KernelParameters,
    lexicon: Lexicon,
    batch: UtteranceBatch,
    last_cut: int,
    end: int,
    hypothesis: Hypothesis,
    may_fork: bool,
) -> tuple[Hypothesis, int]:
    """Extend `hypothesis` from `last_cut` to `end`, or to a fork if `may_fork`.

    Return the extended hypothesis and the position reached.
    """
    position, has_stress = last_cut, False
    while position < end:
        has_stress |= get_item(batch.stress, position)
        if parameters.uses_usc and has_stress & _is_next_stressed(batch, position, end):
            position, entry = position + 1, NO_NODE
        else:
            recalled_count = recall_words(lexicon, batch, position, end)
            if recalled_count == 0:
                position += 1
                continue
            if position > last_cut:  # untrusted: only the following word marks its end
                hypothesis = extend_hypothesis(hypothesis, last_cut, position, NO_NODE, False)
                last_cut = position
            if may_fork and recalled_count > 1:
                return hypothesis, position
            word = find_best_recalled_word(lexicon, recalled_count)
            position, entry = word.end, word.entry
        hypothesis = extend_hypothesis(hypothesis, last_cut, position, entry, True)
        last_cut, has_stress = position, False
    if last_cut < end:
        hypothesis = extend_hypothesis(hypothesis, last_cut, end, NO_NODE, True)
    return hypothesis, end


@compile_inline
def _is_next_stressed(batch: UtteranceBatch, position: int, end: int) -> bool:
    """Return whether unit `position + 1` is stressed. `&` avoids an unpredictable branch."""
    has_next = position + 1 < end
    return bool(has_next & get_item(batch.stress, position + has_next))


@compile_inline
def _score_hypothesis(
    parameters: KernelParameters,
    lexicon: Lexicon,
    batch: UtteranceBatch,
    hypothesis: Hypothesis,
    given_score: float,
) -> float:
    """Return `given_score`, or if that is NaN, the log of the combined scores of the words."""
    for word in hypothesis.words:
        word.score = max(get_word_score(lexicon, batch, word.start, word.end, word.entry), 1.0)
        record_event(lexicon.trace, WORD_PROPOSED, word.start, word.end, word.score)
    is_given = not math.isnan(given_score)
    score = (
        given_score if is_given else _combine_scores(parameters.score_method_id, hypothesis.words)
    )
    if is_tracing(lexicon.trace):
        record_event(lexicon.trace, HYPOTHESIS_SCORED, 0, 0, score if is_given else math.exp(score))
    return score


@compile_inline
def _combine_scores(method_id: int, words: Records) -> float:
    """Return the log of the mean or the minimum of the scores of `words`."""
    if method_id == _GEOMETRIC:
        log_sum, product = 0.0, 1.0
        for word in words:
            product *= word.score
            if product > 1e200:
                log_sum, product = log_sum + math.log(product), 1.0
        return (log_sum + math.log(product)) / len(words)
    total, reciprocal_total, minimum = 0.0, 0.0, math.inf
    for word in words:
        total += word.score
        reciprocal_total += 1 / word.score
        minimum = min(minimum, word.score)
    if method_id == _ARITHMETIC:
        return math.log(total / len(words))
    return math.log(len(words) / reciprocal_total if method_id == _HARMONIC else minimum)
