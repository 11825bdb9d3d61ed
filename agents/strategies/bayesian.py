"""An incremental Viterbi learner: Venkataraman (2001), after Brent (1999).

Each utterance is segmented into its most probable words, given the words found so far. With N word
types and S tokens, a known word has probability count / (N + S). The escape probability, N / (N +
S), goes to novel words, which are generated unit by unit. A cost is a negative log probability.
"""

import math
from typing import Literal, NamedTuple

import numpy as np
from pydantic import Field

from firstwords.agents.core.arrays import Flags, Floats
from firstwords.agents.core.jit import Fields, Records, compile_inline, create_records
from firstwords.agents.core.trie import NO_NODE, Trie, add_child, find_child
from firstwords.agents.memory.learner_state import LearnerState
from firstwords.agents.memory.lexicon import (
    Lexicon,
    advance_clock,
    apply_imposed_cuts,
    get_entry_score,
    recall_words,
    reward_word,
)
from firstwords.agents.memory.trace import is_tracing, record_final_cuts
from firstwords.agents.speech.utterance_batch import UtteranceBatch
from firstwords.agents.strategies.base import LexicalStrategy
from firstwords.agents.strategies.kernel import (
    apply_to_each_utterance,
    compute_max_utterance_length,
)

# The search keeps the best path to each position for each distinct last word, up to this number.
# More known words rarely end at one position; if they do, the highest-cost paths are dropped.
_BEAM_WIDTH = 8
_PATH_FIELDS: Fields = [
    ("cost", float),
    ("start", np.int32),
    ("entry", np.int32),
    ("previous", np.int32),
]
_TOTAL_FIELDS: Fields = [
    (name, float) for name in ("types", "tokens", "pair_types", "pairs", "units")
]


class Bayesian(LexicalStrategy):
    """The learner finds the most probable segmentation of each utterance under a unigram or bigram
    model of the words found so far.

    It also takes the parameters of a lexicon, and `mishearing`.

    Args:
        ngram: The order of the word model: 1 (unigram) or 2 (bigram).

    Example:
        >>> Bayesian(ngram=2).has_familiarity
        True
    """

    source = "Venkataraman (2001)"
    reference = (
        "Venkataraman, A. (2001). A statistical model for word discovery in transcribed speech. "
        "Computational Linguistics, 27, 351–372."
    )

    can_defer_learning = True
    fixed_parameters = LexicalStrategy.fixed_parameters | {"ngram"}

    ngram: Literal[1, 2] = Field(
        1,
        description="The order of the word model. With 2, a word's probability depends on the "
        "preceding word.",
    )

    def segment_batch(self, state: LearnerState, batch: UtteranceBatch, cuts: Flags) -> None:
        lexicon, max_length = state.reserve_lexicon(batch), compute_max_utterance_length(batch)
        paths = state.reserve_scratch("paths", _PATH_FIELDS, _BEAM_WIDTH * (max_length + 1))
        _segment_utterance(
            batch, cuts, self._prepare_model(state, batch), lexicon, paths, state.is_learning
        )
        state.trace.describe_scores(hypotheses="its probability under the model; the highest found")

    def compute_item_familiarity(self, state: LearnerState, item: UtteranceBatch) -> float:
        """Return the higher of the unigram probabilities of `item` as a known and a novel word.

        Frank et al. (2010) score their unigram learners this way; applying it to this model is our
        interpretation.
        """
        model = self._prepare_model(state, item)
        novel_cost = _compute_novel_word_cost(model) + sum(
            _compute_unit_cost(model, unit) for unit in item.units.tolist()
        )
        known_probability = super().compute_item_familiarity(state, item) * math.exp(
            -_compute_known_word_cost(model)
        )
        return max(known_probability, math.exp(-novel_cost))

    def add_words(self, state: LearnerState, words: UtteranceBatch, scores: Floats) -> None:
        _, is_new = state.add_word_scores(words, scores)
        model = self._prepare_model(state, words)
        model.totals["tokens"] += scores.sum()
        _count_new_word_types(model, words, is_new)

    def _prepare_model(self, state: LearnerState, batch: UtteranceBatch) -> NgramModel:
        return NgramModel(
            self.ngram == 2,
            state.unit_type_count,
            state.get_or_create("totals", lambda: create_records(1, _TOTAL_FIELDS)),
            state.get_or_create("unit counts", lambda: np.zeros(state.unit_capacity)),
            state.reserve_trie("pairs", [("count", float)], 2 * len(batch.units), 1),
        )


class NgramModel(NamedTuple):
    """The counts that the model needs in addition to the lexicon."""

    uses_bigrams: bool
    unit_type_count: int
    totals: Records  # one row
    unit_counts: Floats  # counted over word types
    bigram_counts: Trie  # keyed by (0, previous entry, entry)


@apply_to_each_utterance
def _segment_utterance(
    batch: UtteranceBatch,
    start: int,
    end: int,
    cuts: Flags,
    model: NgramModel,
    lexicon: Lexicon,
    paths: Records,
    is_learning: bool,
) -> None:
    best_row = row = _run_viterbi_search(model, lexicon, batch, start, end, paths)
    while paths[row].start > start:
        cuts[paths[row].start - 1] = True
        row = paths[row].previous
    if is_tracing(lexicon.trace):
        record_final_cuts(lexicon.trace, start, end, cuts, math.exp(-paths[best_row].cost))
    if is_learning:
        apply_imposed_cuts(lexicon, start, end, cuts)
        _update_counts(model, lexicon, batch, start, end, cuts)


@compile_inline
def _run_viterbi_search(
    model: NgramModel, lexicon: Lexicon, batch: UtteranceBatch, start: int, end: int, paths: Records
) -> int:
    """Fill `paths`, and return the row of the lowest-cost path through the utterance.

    The paths that end at position `start + i` begin at row `i * _BEAM_WIDTH`.
    """
    totals, width = model.totals[0], _BEAM_WIDTH if model.uses_bigrams else 1
    for index in range(end - start + 1):
        for row in range(index * _BEAM_WIDTH, index * _BEAM_WIDTH + width):
            paths[row].cost = math.inf
    paths[0].cost, paths[0].entry = 0.0, NO_NODE

    known_cost, novel_cost = _compute_known_word_cost(model), _compute_novel_word_cost(model)
    backoff_cost = _compute_escape_cost(totals.pair_types, totals.pairs)

    # A novel word's cost is a sum over its units, so one running minimum covers every start.
    novel_path_cost, novel_start, novel_previous = math.inf, start, 0
    for position in range(start, end):
        first_row = (position - start) * _BEAM_WIDTH
        best_row = _find_best_row(paths, first_row, width)
        prefix_cost = paths[best_row].cost + (backoff_cost if position > start else 0.0)
        for word_index in range(recall_words(lexicon, batch, position, end)):
            word = lexicon.recalled_words[word_index]
            cost, previous = prefix_cost + known_cost - math.log(word.score), best_row
            if model.uses_bigrams:
                cost, previous = _apply_bigram_cost(
                    model, lexicon, paths, first_row, word.entry, cost, best_row
                )
            _insert_path(
                paths, (word.end - start) * _BEAM_WIDTH, width, cost, position, word.entry, previous
            )
        if prefix_cost + novel_cost < novel_path_cost:
            novel_path_cost = prefix_cost + novel_cost
            novel_start, novel_previous = position, best_row
        novel_path_cost += _compute_unit_cost(model, batch.units[position])
        next_row = first_row + _BEAM_WIDTH
        _insert_path(paths, next_row, width, novel_path_cost, novel_start, NO_NODE, novel_previous)
    return _find_best_row(paths, (end - start) * _BEAM_WIDTH, width)


@compile_inline
def _compute_known_word_cost(model: NgramModel) -> float:
    """Return log(N + S), the cost of a known word with count 1."""
    return math.log(max(model.totals[0].types + model.totals[0].tokens, 1))


@compile_inline
def _compute_novel_word_cost(model: NgramModel) -> float:
    """Return the escape and word-end cost of a novel word, excluding the cost of its units."""
    totals = model.totals[0]
    end_probability = (totals.types + 1) / _count_symbols(model)
    return _compute_escape_cost(totals.types, totals.tokens) - math.log(
        end_probability / (1 - end_probability)
    )


@compile_inline
def _compute_unit_cost(model: NgramModel, unit: int) -> float:
    """Return the cost of `unit` within a novel word, with add-one smoothing."""
    return -math.log((model.unit_counts[unit] + 1) / _count_symbols(model))


@compile_inline
def _count_symbols(model: NgramModel) -> float:
    """Return the total of the unit and word-end counts, each of which starts at 1."""
    return float(model.totals[0].units + model.totals[0].types + model.unit_type_count + 1)


@compile_inline
def _compute_escape_cost(type_count: float, token_count: float) -> float:
    """Return the cost of an unseen event: −log(types / (types + tokens))."""
    return -math.log(type_count / (type_count + token_count)) if type_count > 0 else 0.0


@compile_inline
def _apply_bigram_cost(
    model: NgramModel,
    lexicon: Lexicon,
    paths: Records,
    first_row: int,
    entry: int,
    cost: float,
    best_row: int,
) -> tuple[float, int]:
    """Return the cost and previous row of the best path that continues with `entry`.

    `cost` and `best_row` describe the back-off path. A path in the beam at `first_row` replaces it
    if `entry` has followed that path's last word and the bigram cost is lower.
    """
    totals = model.totals[0]
    for row in range(first_row, first_row + _BEAM_WIDTH):
        previous_entry = paths[row].entry
        if paths[row].cost == math.inf or previous_entry == NO_NODE:
            continue
        context = find_child(model.bigram_counts, 0, previous_entry)
        pair = NO_NODE if context == NO_NODE else find_child(model.bigram_counts, context, entry)
        if pair != NO_NODE:
            pair_count = model.bigram_counts.nodes[pair].count
            pair_probability = min(pair_count / get_entry_score(lexicon, previous_entry), 1.0)
            seen_probability = totals.pairs / (totals.pair_types + totals.pairs)
            bigram_cost = paths[row].cost - math.log(seen_probability * pair_probability)
            if bigram_cost < cost:
                cost, best_row = bigram_cost, row
    return cost, best_row


@compile_inline
def _find_best_row(paths: Records, first_row: int, width: int) -> int:
    best_row = first_row
    for row in range(first_row + 1, first_row + width):
        if paths[row].cost < paths[best_row].cost:
            best_row = row
    return best_row


@compile_inline
def _insert_path(
    paths: Records, first_row: int, width: int, cost: float, start: int, entry: int, previous: int
) -> None:
    """Replace the highest-cost path in the beam at `first_row`, if `cost` is lower."""
    worst = paths[first_row]
    for row in range(first_row + 1, first_row + width):
        if paths[row].cost > worst.cost:
            worst = paths[row]
    if cost < worst.cost:
        worst.cost, worst.start, worst.entry, worst.previous = cost, start, entry, previous


@compile_inline
def _update_counts(
    model: NgramModel, lexicon: Lexicon, batch: UtteranceBatch, start: int, end: int, cuts: Flags
) -> None:
    """Add the utterance's words and bigrams to the lexicon and `model`."""
    totals, previous_entry = model.totals[0], NO_NODE
    if lexicon.half_life > 0:  # decay the total at the same rate as the word scores
        totals.tokens *= 2.0 ** (-1 / lexicon.half_life)
    for word_end in range(start + 1, end + 1):
        if not cuts[word_end - 1]:
            continue
        entry = reward_word(lexicon, batch, start, word_end)
        if entry == NO_NODE:
            start, previous_entry = word_end, NO_NODE
            continue
        totals.tokens += 1
        if get_entry_score(lexicon, entry) == 1:
            _count_word_type(model, batch, start, word_end)
        if model.uses_bigrams and previous_entry != NO_NODE:
            context = add_child(model.bigram_counts, 0, previous_entry)
            pair = model.bigram_counts.nodes[add_child(model.bigram_counts, context, entry)]
            totals.pairs += 1
            totals.pair_types += pair.count == 0
            pair.count += 1
        start, previous_entry = word_end, entry
    advance_clock(lexicon)


@compile_inline
def _count_word_type(model: NgramModel, batch: UtteranceBatch, start: int, end: int) -> None:
    """Count `units[start:end]` as a new word type, and count its units."""
    totals = model.totals[0]
    totals.types += 1
    totals.units += end - start
    for position in range(start, end):
        model.unit_counts[batch.units[position]] += 1


@compile_inline
def _count_new_word_types(model: NgramModel, words: UtteranceBatch, is_new: Flags) -> None:
    for index in range(len(is_new)):
        if is_new[index]:
            _count_word_type(model, words, words.offsets[index], words.offsets[index + 1])
