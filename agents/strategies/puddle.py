"""PUDDLE: Monaghan & Christiansen (2010), "Words in puddles of sound".

A known word is accepted within an utterance only if the preceding units have ended a word and the
following units have begun one.
"""

from typing import NamedTuple, Self

import numpy as np
from pydantic import Field

from firstwords.agents.core.arrays import Flags, Floats
from firstwords.agents.core.jit import Fields, compile_inline
from firstwords.agents.core.trie import NO_NODE, Trie, add_node, find_node
from firstwords.agents.memory.learner_state import LearnerState
from firstwords.agents.memory.lexicon import (
    Lexicon,
    advance_clock,
    apply_imposed_cuts,
    recall_words,
    reward_word,
)
from firstwords.agents.memory.trace import record_joins, record_match, register_text
from firstwords.agents.speech.utterance_batch import UtteranceBatch
from firstwords.agents.strategies.base import LexicalStrategy
from firstwords.agents.strategies.kernel import apply_to_each_utterance

_EDGE_FIELDS: Fields = [("is_beginning", np.bool_), ("is_ending", np.bool_)]
_NO_MATCH = register_text("no word is matched here between a known ending and beginning")


class Puddle(LexicalStrategy):
    """The learner extracts a known word from an utterance if the preceding units form a known word
    ending and the following units form a known word beginning.

    It also takes the parameters of a lexicon, and `mishearing`.

    Args:
        window: The length of a word beginning or ending, in units.
        by_frequency: Prefer the most frequent matching word; otherwise the shortest.

    Example:
        >>> Puddle().resolve_unit_defaults("phone").window
        2
    """

    source = "Monaghan & Christiansen (2010)"
    reference = (
        "Monaghan, P., & Christiansen, M. H. (2010). Words in puddles of sound: Modelling "
        "psycholinguistic effects in speech segmentation. Journal of Child Language, 37, 545–564."
    )

    fixed_parameters = LexicalStrategy.fixed_parameters | {"window"}
    can_defer_learning = True

    window: int | None = Field(
        None,
        ge=1,
        le=10,
        description="The length of a word beginning or ending, in units; by default, 1 syllable "
        "or 2 phones.",
    )
    by_frequency: bool = Field(
        True, description="Prefer the most frequent matching word; otherwise the shortest."
    )

    def resolve_unit_defaults(self, unit: str) -> Self:
        return self.model_copy(update={"window": self.window or (2 if unit == "phone" else 1)})

    def segment_batch(self, state: LearnerState, batch: UtteranceBatch, cuts: Flags) -> None:
        edges = self._prepare_edges(state, batch)
        _segment_utterance(
            batch, cuts, state.reserve_lexicon(batch), edges, self.by_frequency, state.is_learning
        )

    def add_words(self, state: LearnerState, words: UtteranceBatch, scores: Floats) -> None:
        super().add_words(state, words, scores)
        _store_utterance_edges(words, self._prepare_edges(state, words))

    def _prepare_edges(self, state: LearnerState, batch: UtteranceBatch) -> WordEdges:
        trie = state.reserve_trie("edges", _EDGE_FIELDS, 2 * len(batch.units))
        return WordEdges(trie, self.window or 1)


class WordEdges(NamedTuple):
    """The sequences of `window_size` units that have begun or ended a word."""

    trie: Trie
    window_size: int


@apply_to_each_utterance
def _segment_utterance(
    batch: UtteranceBatch,
    start: int,
    end: int,
    cuts: Flags,
    lexicon: Lexicon,
    edges: WordEdges,
    by_frequency: bool,
    is_learning: bool,
) -> None:
    record_joins(lexicon.trace, start, end, _NO_MATCH)
    last_cut = position = start
    while position < end:
        word_end = position
        if position == last_cut or _is_ending(edges, batch, last_cut, position):
            word_end = _find_word_end(lexicon, edges, batch, position, end, by_frequency)
        if word_end > position:
            cuts[max(position - 1, start)] |= position > start
            cuts[word_end - 1] = True
            record_match(lexicon.trace, position, word_end)
            last_cut = word_end
        position = max(word_end, position + 1)
    if is_learning:
        apply_imposed_cuts(lexicon, start, end, cuts)
        _store_words(lexicon, edges, batch, start, end, cuts)
        advance_clock(lexicon)


@compile_inline
def _find_word_end(
    lexicon: Lexicon,
    edges: WordEdges,
    batch: UtteranceBatch,
    position: int,
    end: int,
    by_frequency: bool,
) -> int:
    """Return the end of the known word accepted at `position`, or `position` if there is none."""
    word_end, best_score = position, 0.0
    for word_index in range(recall_words(lexicon, batch, position, end)):
        word = lexicon.recalled_words[word_index]
        if word.score > best_score and (
            word.end == end or _is_beginning(edges, batch, word.end, end)
        ):
            word_end, best_score = int(word.end), word.score
            if not by_frequency:
                break
    return word_end


@compile_inline
def _is_ending(edges: WordEdges, batch: UtteranceBatch, start: int, end: int) -> bool:
    """Return whether `units[start:end]` ends with a known word ending."""
    if end - start < edges.window_size:
        return False
    node = find_node(edges.trie, batch.units, end - edges.window_size, end)
    return node != NO_NODE and bool(edges.trie.nodes[node].is_ending)


@compile_inline
def _is_beginning(edges: WordEdges, batch: UtteranceBatch, start: int, end: int) -> bool:
    """Return whether `units[start:end]` starts with a known word beginning."""
    if end - start < edges.window_size:
        return False
    node = find_node(edges.trie, batch.units, start, start + edges.window_size)
    return node != NO_NODE and bool(edges.trie.nodes[node].is_beginning)


@compile_inline
def _store_words(
    lexicon: Lexicon, edges: WordEdges, batch: UtteranceBatch, start: int, end: int, cuts: Flags
) -> None:
    """Store every word of the utterance, with its beginning and its ending."""
    for word_end in range(start + 1, end + 1):
        if cuts[word_end - 1]:
            if reward_word(lexicon, batch, start, word_end) != NO_NODE:
                _store_edges(batch, start, word_end, edges)
            start = word_end


@compile_inline
def _store_edges(batch: UtteranceBatch, start: int, end: int, edges: WordEdges) -> None:
    trie, window = edges
    if end - start >= window:
        trie.nodes[add_node(trie, batch.units, start, start + window)].is_beginning = True
        trie.nodes[add_node(trie, batch.units, end - window, end)].is_ending = True


@apply_to_each_utterance
def _store_utterance_edges(batch: UtteranceBatch, start: int, end: int, edges: WordEdges) -> None:
    _store_edges(batch, start, end, edges)
