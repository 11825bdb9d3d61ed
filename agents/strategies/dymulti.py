"""DYMULTI-23, of Goriely, Caines & Buttery (2023): weighted votes of cues, and a best-path search.

A cue is a statistic of each gap. Each cue has two voters: one votes for a cut where the cue rises,
and the other where it is about to fall. A voter's weight is its rate of agreement with the
learner's own past decisions.
"""

import math
from typing import NamedTuple

import numpy as np
from pydantic import Field

from firstwords.agents.core.arrays import Flags, Floats, Ids
from firstwords.agents.core.jit import Fields, Records, compile_inline, get_item
from firstwords.agents.core.trie import NO_NODE, Trie, add_child, find_child
from firstwords.agents.memory.learner_state import LearnerState
from firstwords.agents.memory.lexicon import Lexicon, advance_clock, recall_words, reward_word
from firstwords.agents.memory.trace import (
    BOUNDARY_EVIDENCE,
    is_tracing,
    record_event,
    record_final_cuts,
)
from firstwords.agents.speech.utterance_batch import UtteranceBatch
from firstwords.agents.strategies.base import LexicalStrategy
from firstwords.agents.strategies.kernel import (
    apply_to_each_utterance,
    compute_max_utterance_length,
    iter_batch_slices,
)

_MAX_CONTEXT = 4  # in units; a string is padded with this many edge marks on each side
_EDGE = 0  # the symbol of an edge mark; that of a unit is its id + 1
_NON_SYLLABIC_SCORE = -100.0
_SLICE_UNIT_COUNT = 4096
_MAX_NGRAMS_PER_UNIT = 15  # those of a padded string of one unit

# The first column of each kind of cue. A context of n units on the left is at offset n − 1, and one
# on the right at offset _MAX_CONTEXT + n − 1. The lexicon has one cue for each side.
_VARIETY, _UTTERANCE_EDGE, _WORD_EDGE, _LEXICON = 0, 8, 16, 24
_CUE_COUNT = 26

_NGRAM_FIELDS: Fields = [
    (name, np.int32)
    for name in ("token_count", "before_edge", "after_edge", "successors", "predecessors")
]
# By gap: its combined vote, and the best path that ends there.
_LATTICE_FIELDS: Fields = [("vote", float), ("score", float), ("word_start", np.int64)]


class Dymulti(LexicalStrategy):
    """The learner combines the weighted votes of 26 cues, drawn from the variety of neighbouring
    units, the edges of utterances and of words, and its lexicon, and chooses the segmentation with
    the highest total vote in which every word has a syllabic unit.

    It also takes the parameters of a lexicon, and `mishearing`.

    Args:
        alpha: The bonus for a word that is in the lexicon.
        require_syllabic: Whether every word must have a syllabic unit.

    Example:
        >>> Dymulti(alpha=0.5).needs_vowels
        True
    """

    source = "Goriely, Caines & Buttery (2023)"
    reference = (
        "Goriely, Z., Caines, A., & Buttery, P. (2023). Word segmentation from transcriptions of "
        "child-directed speech using lexical and sub-lexical cues. Journal of Child Language."
    )

    alpha: float = Field(
        0, ge=0, le=100, description="The bonus α for a word that is in the lexicon."
    )
    require_syllabic: bool = Field(
        True,
        description="Whether every word must have a syllabic unit. By phone, this needs ARPAbet, "
        "IPA or caregiver.vowels.",
    )

    @property
    def needs_vowels(self) -> bool:
        return self.require_syllabic

    def segment_batch(self, state: LearnerState, batch: UtteranceBatch, cuts: Flags) -> None:
        for unit_slice, part in iter_batch_slices(batch, _SLICE_UNIT_COUNT):
            model, lexicon = self._prepare_model(state, part), state.reserve_lexicon(part)
            _segment_utterance(part, cuts[unit_slice], model, lexicon, state.is_learning)
        state.trace.describe_scores(
            evidence="the cues' vote, from −1 (all against a cut) to 1 (all in favour)",
            hypotheses="the sum of its words' votes and known-word bonuses; no other is higher",
        )

    def _prepare_model(self, state: LearnerState, batch: UtteranceBatch) -> CueModel:
        gap_count = compute_max_utterance_length(batch) + 1
        node_count = _MAX_NGRAMS_PER_UNIT * len(batch.units) + _MAX_CONTEXT
        utterance_ngrams, word_ngrams = (
            state.reserve_trie(name, _NGRAM_FIELDS, node_count, state.unit_capacity + 1)
            for name in ("utterance_ngrams", "word_ngrams")
        )
        return CueModel(
            float(self.alpha),
            state.is_syllabic if self.require_syllabic else np.ones_like(state.is_syllabic),
            utterance_ngrams,
            word_ngrams,
            state.get_or_create("disagreement_counts", lambda: np.zeros((2, _CUE_COUNT))),
            state.get_or_create("gap_count", lambda: np.zeros(1)),
            np.empty((2, _CUE_COUNT)),
            np.empty((gap_count, _CUE_COUNT)),
            state.reserve_scratch("lattice", _LATTICE_FIELDS, gap_count),
            np.empty(_MAX_CONTEXT + 1, np.int32),
        )


class CueModel(NamedTuple):
    alpha: float
    is_syllabic: Flags
    utterance_ngrams: Trie
    word_ngrams: Trie  # over the tokens of the words that were found
    disagreement_counts: Floats  # by voter (rise or fall) and cue
    gap_count: Floats  # shape (1,): the gaps inside all utterances so far
    # The rest is scratch space.
    weights: Floats  # by voter and cue
    cues: Floats  # by gap and cue
    lattice: Records
    previous_nodes: Ids


@apply_to_each_utterance
def _segment_utterance(
    batch: UtteranceBatch,
    start: int,
    end: int,
    cuts: Flags,
    model: CueModel,
    lexicon: Lexicon,
    is_learning: bool,
) -> None:
    _compute_cues(model, lexicon, batch, start, end)
    _combine_votes(model, end - start)
    _search_paths(model, lexicon, batch, start, end)
    gap = end - start
    while gap > 0:
        cuts[start + gap - 1] = True
        gap = model.lattice[gap].word_start
    if is_tracing(lexicon.trace):
        for position in range(start + 1, end):
            vote = model.lattice[position - start].vote
            record_event(lexicon.trace, BOUNDARY_EVIDENCE, start, position, vote)
        record_final_cuts(lexicon.trace, start, end, cuts, model.lattice[end - start].score)
    if is_learning:
        _count_disagreements(model, start, end, cuts)
        _count_ngrams(model.utterance_ngrams, batch, start, end, model.previous_nodes)
        for word_end in range(start + 1, end + 1):
            if cuts[word_end - 1]:
                reward_word(lexicon, batch, start, word_end)
                _count_ngrams(model.word_ngrams, batch, start, word_end, model.previous_nodes)
                start = word_end
        advance_clock(lexicon)


@compile_inline
def _get_symbol(batch: UtteranceBatch, start: int, end: int, position: int) -> int:
    return int(get_item(batch.units, position)) + 1 if start <= position < end else _EDGE


@compile_inline
def _compute_cues(
    model: CueModel, lexicon: Lexicon, batch: UtteranceBatch, start: int, end: int
) -> None:
    cues = model.cues
    for gap in range(end - start + 1):
        for cue in range(_CUE_COUNT):
            cues[gap, cue] = 0
    _compute_ngram_cues(cues, model.utterance_ngrams, _UTTERANCE_EDGE, batch, start, end)
    _compute_ngram_cues(cues, model.word_ngrams, _WORD_EDGE, batch, start, end)
    for position in range(start, end):
        for word_index in range(recall_words(lexicon, batch, position, end)):
            cues[get_item(lexicon.recalled_words, word_index).end - start, _LEXICON] += 1
            cues[position - start, _LEXICON + 1] += 1


@compile_inline
def _compute_ngram_cues(
    cues: Floats, ngrams: Trie, edge_column: int, batch: UtteranceBatch, start: int, end: int
) -> None:
    """Fill the edge cues at `edge_column` and, if those are of utterances, the variety cues."""
    # An n-gram is the right context of the gap before it, and the left context of the one after it.
    for first in range(start - _MAX_CONTEXT, end + 1):
        node = _get_symbol(batch, start, end, first)
        for index in range(_MAX_CONTEXT):
            after = first + index + 1
            if index:
                node = find_child(ngrams, node, _get_symbol(batch, start, end, after - 1))
                if node == NO_NODE:
                    break
            ngram = get_item(ngrams.nodes, node)
            total, right_index = max(ngram.token_count, 1), _MAX_CONTEXT + index
            if start <= after <= end:
                cues[after - start, edge_column + index] = ngram.before_edge / total
                if edge_column == _UTTERANCE_EDGE:
                    cues[after - start, _VARIETY + index] = ngram.successors
            if first >= start:
                cues[first - start, edge_column + right_index] = ngram.after_edge / total
                if edge_column == _UTTERANCE_EDGE:
                    cues[first - start, _VARIETY + right_index] = ngram.predecessors


@compile_inline
def _combine_votes(model: CueModel, length: int) -> None:
    """Set the `vote` of each gap in the lattice, from −1 (unanimously no cut) to 1."""
    cues, weights, total_weight = model.cues, model.weights, 0.0
    for cue in range(_CUE_COUNT):
        for voter in range(2):
            error_rate = model.disagreement_counts[voter, cue] / max(model.gap_count[0], 1.0)
            weights[voter, cue] = 1 - error_rate
            total_weight += weights[voter, cue]
    model.lattice[0].vote = 1.0
    for gap in range(1, length):
        support = 0.0
        for cue in range(_CUE_COUNT):
            support += weights[0, cue] * (cues[gap, cue] > cues[gap - 1, cue])
            support += weights[1, cue] * (cues[gap, cue] > cues[gap + 1, cue])
        model.lattice[gap].vote = 2 * (support / total_weight - 0.5) if total_weight else -1.0


@compile_inline
def _search_paths(
    model: CueModel, lexicon: Lexicon, batch: UtteranceBatch, start: int, end: int
) -> None:
    """Find the best path to each gap. Of equal paths, the one whose last word is longest wins."""
    lattice = model.lattice
    for gap in range(end - start + 1):
        lattice[gap].score = -math.inf if gap else 0.0
    for word_start in range(start, end):
        origin, has_syllabic = get_item(lattice, word_start - start), False
        known_count = recall_words(lexicon, batch, word_start, end) if model.alpha else 0
        known_index = 0
        for word_end in range(word_start + 1, end + 1):
            is_known = (
                known_index < known_count and lexicon.recalled_words[known_index].end == word_end
            )
            known_index += is_known
            has_syllabic |= get_item(model.is_syllabic, get_item(batch.units, word_end - 1))
            score = origin.score + (
                origin.vote + model.alpha * is_known if has_syllabic else _NON_SYLLABIC_SCORE
            )
            target = get_item(lattice, word_end - start)
            if score > target.score:
                target.score, target.word_start = score, word_start - start


@compile_inline
def _count_disagreements(model: CueModel, start: int, end: int, cuts: Flags) -> None:
    cues, counts = model.cues, model.disagreement_counts
    for gap in range(1, end - start):
        is_cut = cuts[start + gap - 1]
        for cue in range(_CUE_COUNT):
            counts[0, cue] += (cues[gap, cue] > cues[gap - 1, cue]) != is_cut
            counts[1, cue] += (cues[gap, cue] > cues[gap + 1, cue]) != is_cut
    model.gap_count[0] += end - start - 1


@compile_inline
def _count_ngrams(
    ngrams: Trie, batch: UtteranceBatch, start: int, end: int, previous_nodes: Ids
) -> None:
    """Count the n-grams of the padded `units[start:end]`, up to one unit longer than a context.

    They are visited from right to left, so `previous_nodes` has each n-gram's suffix.
    """
    padded_start, padded_end = start - _MAX_CONTEXT, end + _MAX_CONTEXT
    for first in range(padded_end - 1, padded_start - 1, -1):
        first_symbol = _get_symbol(batch, start, end, first)
        node, prefix_node = first_symbol, NO_NODE
        ngram_count = min(_MAX_CONTEXT + 1, padded_end - first)
        for index in range(ngram_count):
            if index:
                symbol = _get_symbol(batch, start, end, first + index)
                prefix_node, node = node, add_child(ngrams, node, symbol)
                prefix = get_item(ngrams.nodes, prefix_node)
                suffix = get_item(ngrams.nodes, previous_nodes[index - 1])
                is_new = get_item(ngrams.nodes, node).token_count == 0
                prefix.successors += is_new
                suffix.predecessors += is_new
                prefix.before_edge += symbol == _EDGE
                suffix.after_edge += first_symbol == _EDGE
                previous_nodes[index - 1] = prefix_node
            get_item(ngrams.nodes, node).token_count += 1
        previous_nodes[ngram_count - 1] = node
