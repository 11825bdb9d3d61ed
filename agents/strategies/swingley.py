"""Swingley's (2005) percentile criteria, as stated by Gambell & Yang (2005, §4.3).

The criteria select a lexicon from a whole corpus, and define no segmentation procedure. This
implementation matches the longest word from left to right, and leaves a sequence that contains no
word unsegmented.
"""

import numpy as np
from pydantic import Field

from firstwords.agents.core.arrays import Flags, Floats, Ids
from firstwords.agents.core.jit import Fields, compile_inline
from firstwords.agents.core.trie import NO_NODE, Trie, add_child, create_trie, reserve_nodes
from firstwords.agents.memory.learner_state import LearnerState
from firstwords.agents.memory.lexicon import Lexicon, advance_clock, recall_words, reward_word
from firstwords.agents.memory.trace import record_joins, record_match, register_text
from firstwords.agents.speech.utterance_batch import UtteranceBatch
from firstwords.agents.strategies.base import LexicalStrategy
from firstwords.agents.strategies.kernel import apply_to_each_utterance

_NGRAM_FIELDS: Fields = [("count", np.int32), ("tail", np.int32)]  # the tail of ABC is BC
_NO_MATCH = register_text("no known word is matched on either side")


class Swingley(LexicalStrategy):
    """The learner treats sequences of up to three syllables as words if they rank high in frequency
    and mutual information over the whole corpus.

    It also takes the parameters of a lexicon, and `mishearing`.

    Args:
        percentile: The percentile θ that frequency and mutual information must exceed.

    Example:
        >>> Swingley(percentile=70).is_batch
        True
    """

    source = "Swingley (2005)"
    reference = (
        "Swingley, D. (2005). Statistical clustering and the contents of the infant vocabulary. "
        "Cognitive Psychology, 50, 86–132."
    )

    percentile: float = Field(
        80,
        ge=0,
        le=100,
        description="The percentile θ that frequency and mutual information must exceed.",
    )

    @property
    def is_batch(self) -> bool:
        return True

    @property
    def needs_syllables(self) -> bool:
        return True

    def run_first_pass(self, state: LearnerState, batch: UtteranceBatch) -> None:
        ngrams = reserve_nodes(
            create_trie(state.unit_capacity, _NGRAM_FIELDS), 2 * len(batch.units)
        )
        ngram_nodes = np.full((len(batch.units), 3), NO_NODE, np.int32)
        _count_ngrams(batch, ngrams, ngram_nodes)
        # Up to two multisyllabic words start at each position, so reserve two entries per unit.
        lexicon = state.reserve_lexicon(batch, words_per_unit=2)
        _store_words(lexicon, batch, ngram_nodes, self._apply_criteria(ngrams, state.unit_capacity))

    def _apply_criteria(self, ngrams: Trie, unit_capacity: int) -> Flags:
        """Return, for each node of `ngrams`, whether criteria (3a) to (3c) accept it as a word."""
        nodes = ngrams.nodes[: ngrams.node_count[0]]
        count, parent, unit, tail = (
            nodes[field].copy() for field in ("count", "parent", "unit", "tail")
        )
        unigrams = np.flatnonzero(count[:unit_capacity])
        bigrams = np.flatnonzero((parent != NO_NODE) & (parent < unit_capacity))
        trigrams = np.flatnonzero(parent >= unit_capacity)

        is_frequent = np.zeros(len(nodes), np.bool_)
        for group in unigrams, bigrams, trigrams:
            is_frequent[group] = self._is_above_percentile(count[group])
        is_word = is_frequent.copy()  # (3a)
        association = count[bigrams] / (count[parent[bigrams]].astype(float) * count[unit[bigrams]])
        is_word[bigrams] &= self._is_above_percentile(association)  # (3b): same ranking as MI
        is_word[trigrams] &= is_frequent[parent[trigrams]] & is_frequent[tail[trigrams]]  # (3c)
        return is_word

    def _is_above_percentile(self, values: Ids | Floats) -> Flags:
        """Return whether each value is >= more than `percentile` percent of `values`."""
        rank = int(self.percentile * len(values) / 100)
        if rank >= len(values):
            return np.zeros(len(values), np.bool_)
        return np.asarray(values >= np.partition(values, rank)[rank])

    def segment_batch(self, state: LearnerState, batch: UtteranceBatch, cuts: Flags) -> None:
        _segment_utterance(batch, cuts, state.reserve_lexicon(batch), state.is_learning)


@apply_to_each_utterance
def _count_ngrams(
    batch: UtteranceBatch, start: int, end: int, ngrams: Trie, ngram_nodes: Ids
) -> None:
    """Count n-grams of 1 to 3 syllables. Store their nodes in `ngram_nodes[position, n - 1]`."""
    for position in range(end - 1, start - 1, -1):
        node = int(batch.units[position])
        for offset in range(min(3, end - position)):
            if offset:
                node = add_child(ngrams, node, batch.units[position + offset])
                ngrams.nodes[node].tail = ngram_nodes[position + 1, offset - 1]
            ngrams.nodes[node].count += 1
            ngram_nodes[position, offset] = node


@compile_inline
def _store_words(lexicon: Lexicon, batch: UtteranceBatch, ngram_nodes: Ids, is_word: Flags) -> None:
    """Reward each occurrence of an accepted n-gram, so that its score equals its frequency."""
    for position in range(len(ngram_nodes)):
        for offset in range(3):
            if ngram_nodes[position, offset] != NO_NODE and is_word[ngram_nodes[position, offset]]:
                reward_word(lexicon, batch, position, position + offset + 1)


@apply_to_each_utterance
def _segment_utterance(
    batch: UtteranceBatch, start: int, end: int, cuts: Flags, lexicon: Lexicon, is_learning: bool
) -> None:
    record_joins(lexicon.trace, start, end, _NO_MATCH)
    position = start
    while position < end:
        recalled_count = recall_words(lexicon, batch, position, end)
        if recalled_count == 0:
            position += 1
            continue
        word_end = lexicon.recalled_words[recalled_count - 1].end
        cuts[max(position - 1, 0)] |= position > 0
        cuts[word_end - 1] = True
        record_match(lexicon.trace, position, word_end)
        if is_learning:
            reward_word(lexicon, batch, position, word_end)
        position = word_end
    if is_learning:
        advance_clock(lexicon)
