"""Viterbi search for the segmentation that maximizes boundary log-odds plus word scores."""

import math
from typing import NamedTuple

from firstwords.agents.core.jit import Records, compile_inline
from firstwords.agents.memory.lexicon import Lexicon, advance_clock, recall_words
from firstwords.agents.memory.trace import (
    BOUNDARY_EVIDENCE,
    HYPOTHESIS_SCORED,
    Trace,
    record_event,
    record_hypothesis_word,
)
from firstwords.agents.speech.utterance_batch import UtteranceBatch
from firstwords.agents.strategies.common.cues import CueCounts

MAX_WORD_LENGTH = 24  # in units; longer words are not stored, which also bounds lookup time


class WordWeights(NamedTuple):
    """The weights of word scores, on the scale of the boundary log-odds."""

    uses_lexicon: bool  # if False, every word is scored as novel
    known_word_bonus: float
    frequency_weight: float
    spelling_weight: float


@compile_inline
def run_viterbi_search(
    weights: WordWeights,
    counts: CueCounts,
    lexicon: Lexicon,
    total_word_score: float,
    lattice: Records,
    batch: UtteranceBatch,
    start: int,
    end: int,
) -> None:
    """Fill in `score` and `word_start` of the best path to each position of `lattice`.

    A path's score is the sum of its cuts' `log_odds` and its words' scores. `total_word_score`
    normalizes lexicon scores to relative frequencies.
    """
    for index in range(end - start + 1):
        lattice[index].score = -math.inf
    log_unit_count = math.log(max(counts.totals[0].units, 1.0))
    # A novel word's score is a sum over its units, so one running maximum covers every start.
    novel_score, novel_start = -math.inf, start
    for position in range(start, end):
        node, prefix_score = lattice[position - start], 0.0
        if position > start:
            record_event(lexicon.trace, BOUNDARY_EVIDENCE, position - 1, position, node.log_odds)
            prefix_score = node.score + node.log_odds
        if prefix_score > novel_score:
            novel_score, novel_start = prefix_score, position
        novel_score += compute_spelling_score(
            weights, counts, batch.units[position], log_unit_count
        )
        _update_best_path(lattice, position + 1 - start, novel_start, novel_score)
        recalled_count = recall_words(lexicon, batch, position, end) if weights.uses_lexicon else 0
        for word_index in range(recalled_count):
            word = lexicon.recalled_words[word_index]
            path_score = prefix_score + compute_known_word_score(
                weights, word.score / total_word_score
            )
            _update_best_path(lattice, word.end - start, position, path_score)


@compile_inline
def compute_spelling_score(
    weights: WordWeights, counts: CueCounts, unit: int, log_unit_count: float
) -> float:
    """Return the contribution of `unit` to the score of a novel word."""
    return float(weights.spelling_weight * (counts.ngrams.nodes[unit].log_count - log_unit_count))


@compile_inline
def compute_known_word_score(weights: WordWeights, relative_frequency: float) -> float:
    """Return the score of a known word from its fraction of the total lexicon score."""
    return weights.known_word_bonus + weights.frequency_weight * math.log(relative_frequency)


@compile_inline
def _update_best_path(lattice: Records, index: int, word_start: int, score: float) -> None:
    if score > lattice[index].score:
        lattice[index].score, lattice[index].word_start = score, word_start


def describe_search_scores(trace: Trace) -> None:
    """Record in `trace` what the scores of `run_viterbi_search` are."""
    trace.describe_scores(
        evidence="the log-odds of a boundary from the cues; above 0 favours a cut",
        hypotheses="the sum of its cuts' log-odds and its words' scores; no other is higher",
    )


@compile_inline
def trace_best_path(trace: Trace, lattice: Records, start: int, end: int) -> None:
    """Record the words of the best path in `trace`, last word first, as one hypothesis."""
    word_end = end
    while word_end > start:
        word_start = lattice[word_end - start].word_start
        record_hypothesis_word(trace, word_start, word_end)
        word_end = word_start
    record_event(trace, HYPOTHESIS_SCORED, 0, 0, lattice[end - start].score)


@compile_inline
def apply_utterance_decay(counts: CueCounts, lexicon: Lexicon) -> None:
    """Advance the lexicon's clock by one utterance, and decay the total word score to match."""
    advance_clock(lexicon)
    if lexicon.half_life > 0:
        counts.totals[0].words *= 2.0 ** (-1 / lexicon.half_life)
