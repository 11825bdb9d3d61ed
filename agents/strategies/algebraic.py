"""Algebraic learning under the Unique Stress Constraint: Gambell & Yang (2005, §5.3.2).

Adjacent stresses are separated by a cut. Where weak syllables lie between two stresses, known words
determine the cut. With `memory_noise` and `store_unsure`, this is the probabilistic learner of
their §6.1.
"""

from typing import Literal, NamedTuple

import numpy as np
from pydantic import Field

from firstwords.agents.core.arrays import Flags, Floats, Offsets
from firstwords.agents.core.jit import Fields, Records, compile_inline
from firstwords.agents.core.rng import draw_uniform
from firstwords.agents.core.trie import NO_NODE, Trie, add_node, find_node
from firstwords.agents.memory.learner_state import LearnerState
from firstwords.agents.memory.lexicon import (
    Lexicon,
    advance_clock,
    apply_imposed_cuts,
    recall_words,
    reward_word,
    try_retrieve_entry,
)
from firstwords.agents.memory.trace import record_cut, record_joins, register_text
from firstwords.agents.speech.utterance_batch import UtteranceBatch
from firstwords.agents.strategies.fallback import FALLBACK_DECISION, FallbackStrategy
from firstwords.agents.strategies.kernel import apply_to_each_utterance
from firstwords.agents.strategies.usc import (
    GAMBELL_YANG_CITATION,
    cut_between_stresses,
    find_next_stress,
    get_adjacent_stress_warning,
    record_adjacent_stresses,
)

# A word's head is its prefix up to and including its stress, and its tail is its suffix from the
# stress. Each field holds the lexicon entry of the latest word with that head or tail.
_WORD_PART_FIELDS: Fields = [("head_of", np.int32), ("tail_of", np.int32)]
_NOT_FOUND = -1

_NO_RULE = register_text("neither stress nor known words mark a boundary")
_UNRESOLVED = register_text("known words do not locate the boundary between these stresses")
_KNOWN_EDGE = register_text("the weak syllables at the utterance's edge are a known word")
_KNOWN_LEFT = register_text("a known word, or its part from the stress onward, ends here")
_KNOWN_RIGHT = register_text("a known word, or its part up to the stress, begins here")
_GUESSED = register_text("a guess: known words do not locate the boundary between these stresses")


class Algebraic(FallbackStrategy):
    """The learner places a boundary between adjacent stressed syllables. Where unstressed syllables
    separate two stresses, it uses known words to locate the boundary.

    It also takes `fallback`, the parameters of a lexicon, and `mishearing`.

    Args:
        ambiguous: If no known word locates the boundary, stay "agnostic" or cut at "random".
        known_sides: Whether a known word is required on "either" side or on "both".
        store_unsure: Also store words whose boundaries were unresolved or guessed.

    Example:
        >>> Algebraic(ambiguous="random").is_random
        True
    """

    source, reference = GAMBELL_YANG_CITATION
    default_stress = "dictionary"
    uses_stress_keys = True
    can_defer_learning = True

    ambiguous: Literal["agnostic", "random"] = Field(
        "agnostic",
        description="If no known word locates the boundary, leave the sequence unsegmented "
        "(agnostic) or guess (random).",
    )
    known_sides: Literal["either", "both"] = Field(
        "either", description="Whether a boundary requires a known word on either side or on both."
    )
    store_unsure: bool = Field(
        False, description="Also store words whose boundaries were unresolved or guessed."
    )

    @property
    def needs_stress(self) -> bool:
        return True

    @property
    def uses_rng(self) -> bool:
        return self.ambiguous == "random"

    def get_warning(self, stress: str) -> str:
        return get_adjacent_stress_warning(stress)

    def segment_batch(self, state: LearnerState, batch: UtteranceBatch, cuts: Flags) -> None:
        cut_between_stresses(batch, cuts)
        fallback_cuts = self.run_fallback(state, batch)
        batch = state.encode_keys(batch)
        parameters = KernelParameters(
            self.uses_rng,
            self.known_sides == "both",
            self.store_unsure,
            state.is_learning,
            fallback_cuts,
        )
        syllables = state.reserve_scratch("syllables", [("unsure", np.bool_)], len(batch.units))
        syllables["unsure"] = False
        _segment_utterance(batch, cuts, parameters, _prepare_known_words(state, batch), syllables)
        record_adjacent_stresses(state.trace, batch)

    def add_words(self, state: LearnerState, words: UtteranceBatch, scores: Floats) -> None:
        entries, _ = state.add_word_scores(words, scores)
        parts = _prepare_known_words(state, words).word_parts
        _store_all_word_parts(parts, state.encode_keys(words), entries)


def _prepare_known_words(state: LearnerState, batch: UtteranceBatch) -> KnownWords:
    word_parts = state.reserve_trie(
        "word_parts", _WORD_PART_FIELDS, len(batch.units), 2 * state.unit_capacity
    )
    return KnownWords(state.reserve_lexicon(batch), word_parts)


class KernelParameters(NamedTuple):
    uses_random_cuts: bool
    requires_both_sides: bool
    stores_unsure_words: bool
    is_learning: bool
    fallback_cuts: Flags  # empty if there is no fallback


class KnownWords(NamedTuple):
    lexicon: Lexicon
    word_parts: Trie


@apply_to_each_utterance
def _segment_utterance(
    batch: UtteranceBatch,
    start: int,
    end: int,
    cuts: Flags,
    parameters: KernelParameters,
    known_words: KnownWords,
    syllables: Records,
) -> None:
    _cut_between_known_words(parameters, known_words, batch, start, end, syllables, cuts)
    if parameters.is_learning:
        apply_imposed_cuts(known_words.lexicon, start, end, cuts)
        _store_words(parameters, known_words, batch, start, end, syllables, cuts)
        advance_clock(known_words.lexicon)


@compile_inline
def _cut_between_known_words(
    parameters: KernelParameters,
    known_words: KnownWords,
    batch: UtteranceBatch,
    start: int,
    end: int,
    syllables: Records,
    cuts: Flags,
) -> None:
    """Apply rules (6a) and (7b) between each two successive stresses, and mark unsure words."""
    trace = known_words.lexicon.trace
    record_joins(trace, start, end, _NO_RULE)
    left_stress = find_next_stress(batch, start, end)
    if left_stress == end:
        return
    right_stress = find_next_stress(batch, left_stress + 1, end)
    word_start, word_end = _find_longest_word(
        known_words.lexicon, batch, start, left_stress, right_stress
    )
    # Weak syllables at an utterance edge are cut off only if they form a known word.
    if word_start > start and _is_known_word(known_words.lexicon, batch, start, word_start):
        cuts[word_start - 1] = True
        record_cut(trace, word_start, _KNOWN_EDGE)
    while right_stress < end:
        next_stress = find_next_stress(batch, right_stress + 1, end)
        word_start, next_word_end = _find_longest_word(
            known_words.lexicon, batch, left_stress + 1, right_stress, next_stress
        )
        if right_stress > left_stress + 1 and not _try_cut_known_words(
            parameters, known_words, batch, left_stress, right_stress, word_end, word_start, cuts
        ):
            syllables[left_stress].unsure = syllables[right_stress].unsure = True
            record_joins(trace, left_stress, right_stress + 1, _UNRESOLVED)
            is_cut = False
            for position in range(left_stress, min(right_stress, len(parameters.fallback_cuts))):
                cuts[position] = parameters.fallback_cuts[position]
                if cuts[position]:
                    is_cut = True
                    record_cut(trace, position + 1, FALLBACK_DECISION)
            # Rule (7b): the left word takes between one and all of the weak syllables.
            if parameters.uses_random_cuts and not is_cut:
                weak_count = right_stress - left_stress - 1
                offset = int(draw_uniform(known_words.lexicon.rng) * weak_count)
                cuts[left_stress + 1 + offset] = True
                record_cut(trace, left_stress + 2 + offset, _GUESSED)
        left_stress, right_stress, word_end = right_stress, next_stress, next_word_end
    if _NOT_FOUND < word_end < end and _is_known_word(known_words.lexicon, batch, word_end, end):
        cuts[word_end - 1] = True
        record_cut(trace, word_end, _KNOWN_EDGE)


@compile_inline
def _try_cut_known_words(
    parameters: KernelParameters,
    known_words: KnownWords,
    batch: UtteranceBatch,
    left_stress: int,
    right_stress: int,
    left_end: int,
    right_start: int,
    cuts: Flags,
) -> bool:
    """Apply rule (6a) between two stresses, and return whether it applied.

    Cut after the word of `left_stress` and before the word of `right_stress`, where those "are, or
    are part of, known words". Any syllables between them form a new word. `left_end` and
    `right_start` are the edges of whole known words, or _NOT_FOUND.
    """
    if left_end == _NOT_FOUND:
        left_end = _find_longest_tail(known_words, batch, left_stress, right_stress)
    if right_start == _NOT_FOUND:
        right_start = _find_longest_head(known_words, batch, left_stress, right_stress)
    known_side_count = int(left_end != _NOT_FOUND) + int(right_start != _NOT_FOUND)
    if known_side_count < (2 if parameters.requires_both_sides else 1):
        return False
    if left_end != _NOT_FOUND:
        cuts[left_end - 1] = True
        record_cut(known_words.lexicon.trace, left_end, _KNOWN_LEFT)
    # If the two words overlap, the shared syllables go to the left word.
    if right_start != _NOT_FOUND and right_start >= left_end:
        cuts[right_start - 1] = True
        record_cut(known_words.lexicon.trace, right_start, _KNOWN_RIGHT)
    return True


@compile_inline
def _find_longest_word(
    lexicon: Lexicon, batch: UtteranceBatch, min_start: int, stress_index: int, max_end: int
) -> tuple[int, int]:
    """Return the start and end of the longest known word that contains `stress_index`."""
    word_start = word_end = _NOT_FOUND
    for start in range(min_start, stress_index + 1):
        recalled_count = recall_words(lexicon, batch, start, max_end)
        end = int(lexicon.recalled_words[recalled_count - 1].end) if recalled_count else start
        if end > stress_index and end - start > word_end - word_start:
            word_start, word_end = start, end
    return word_start, word_end


@compile_inline
def _find_longest_tail(
    known_words: KnownWords, batch: UtteranceBatch, left_stress: int, right_stress: int
) -> int:
    """Return the end of the longest known tail that starts at `left_stress`, or _NOT_FOUND."""
    for end in range(right_stress, left_stress, -1):
        node = find_node(known_words.word_parts, batch.units, left_stress, end)
        if node != NO_NODE and _try_retrieve_word(
            known_words, known_words.word_parts.nodes[node].tail_of
        ):
            return end
    return _NOT_FOUND


@compile_inline
def _find_longest_head(
    known_words: KnownWords, batch: UtteranceBatch, left_stress: int, right_stress: int
) -> int:
    """Return the start of the longest known head that ends at `right_stress`, or _NOT_FOUND."""
    for start in range(left_stress + 1, right_stress + 1):
        node = find_node(known_words.word_parts, batch.units, start, right_stress + 1)
        if node != NO_NODE and _try_retrieve_word(
            known_words, known_words.word_parts.nodes[node].head_of
        ):
            return start
    return _NOT_FOUND


@compile_inline
def _try_retrieve_word(known_words: KnownWords, entry: int) -> bool:
    """Return whether `entry` is retrieved. Entry 0, a weak syllable with no parts, means none."""
    return entry != 0 and try_retrieve_entry(known_words.lexicon, entry)


@compile_inline
def _is_known_word(lexicon: Lexicon, batch: UtteranceBatch, start: int, end: int) -> bool:
    recalled_count = recall_words(lexicon, batch, start, end)
    return recalled_count > 0 and bool(lexicon.recalled_words[recalled_count - 1].end == end)


@compile_inline
def _store_words(
    parameters: KernelParameters,
    known_words: KnownWords,
    batch: UtteranceBatch,
    start: int,
    end: int,
    syllables: Records,
    cuts: Flags,
) -> None:
    """Store each word with its head and tail; by default, only if both its edges are certain."""
    for word_end in range(start + 1, end + 1):
        if not cuts[word_end - 1]:
            continue
        stress_index = find_next_stress(batch, start, word_end)
        if (
            parameters.stores_unsure_words
            or stress_index == word_end
            or not syllables[stress_index].unsure
        ):
            entry = reward_word(known_words.lexicon, batch, start, word_end)
            _store_word_parts(known_words.word_parts, batch, start, word_end, entry)
        start = word_end


@compile_inline
def _store_word_parts(parts: Trie, batch: UtteranceBatch, start: int, end: int, entry: int) -> None:
    """Make `entry`, unless it is NO_NODE, the latest word with the head and tail of this span."""
    stress_index = find_next_stress(batch, start, end)
    if stress_index < end and entry != NO_NODE:
        parts.nodes[add_node(parts, batch.units, start, stress_index + 1)].head_of = entry
        parts.nodes[add_node(parts, batch.units, stress_index, end)].tail_of = entry


@compile_inline
def _store_all_word_parts(parts: Trie, words: UtteranceBatch, entries: Offsets) -> None:
    for index in range(len(entries)):
        _store_word_parts(
            parts, words, words.offsets[index], words.offsets[index + 1], entries[index]
        )
