"""A learner that combines several boundary cues. The model is ours: see docs/strategies.md.

Each gap between two units is assigned the log-odds of a boundary, from successor and predecessor
variety, utterance edges, pointwise mutual information and stress. The utterance is then segmented
to maximize the total score of its cuts and words. The gap cues are estimated from the input, never
from the learner's final cuts, so an early error does not reinforce itself.
"""

import math
from typing import ClassVar, NamedTuple, Self

from pydantic import Field

from firstwords.agents.core.arrays import Flags, Floats
from firstwords.agents.core.jit import Records, compile_inline
from firstwords.agents.core.trie import NO_NODE
from firstwords.agents.memory.learner_state import LearnerState
from firstwords.agents.memory.lexicon import Lexicon, get_word_score, reward_word
from firstwords.agents.memory.trace import is_tracing, record_final_cuts
from firstwords.agents.speech.utterance_batch import UtteranceBatch
from firstwords.agents.strategies.base import LexicalStrategy
from firstwords.agents.strategies.common import cues
from firstwords.agents.strategies.common.cue_search import (
    MAX_WORD_LENGTH,
    WordWeights,
    apply_utterance_decay,
    compute_known_word_score,
    compute_spelling_score,
    describe_search_scores,
    run_viterbi_search,
)
from firstwords.agents.strategies.common.cues import CueCounts, compute_smoothed_ratio
from firstwords.agents.strategies.kernel import apply_to_each_utterance

# Fitted to English and Spanish, and used for every language. The weight of variety is 1.
_STRESS_WEIGHT = 0.75
_EDGE_WEIGHT = 0.2
_MUTUAL_INFORMATION_WEIGHT = 0.2
_CLOSING_WEIGHT = 0.5
_EVEN_ODDS_BITS = 7.0
_KNOWN_BONUS = 2.3
_FREQUENCY_WEIGHT = 0.5
_SPELLING_WEIGHT = 0.3


class Integrated(LexicalStrategy):
    """The learner chooses the segmentation best supported by a weighted combination of successor
    and predecessor variety, utterance edges, mutual information, stress and known words.

    It also takes the parameters of a lexicon, and `mishearing`.

    Args:
        variety: Use successor and predecessor variety.
        edges: Use the units that end and begin utterances.
        closing: Disfavour a cut inside a pair that often ends utterances.
        cohesion: Disfavour a cut inside a pair with high pointwise mutual information.
        stress_pattern: Learn which stress patterns predict a cut.
        entropy: Expect shorter words if unit entropy is higher.
        familiarity: Prefer known words.
        longest_mean: The upper bound on the expected mean word length, in units.

    Example:
        >>> Integrated(entropy=False).unused_parameters
        {'longest_mean'}
    """

    fitted_to: ClassVar[tuple[str, ...]] = ("Brown", "English", "Spanish")

    variety: bool = Field(
        True,
        description="Favour a boundary after a unit with high successor variety, and before one "
        "with high predecessor variety.",
    )
    edges: bool = Field(
        True,
        description="Favour a boundary after a unit that ends utterances, and before one that "
        "begins them.",
    )
    closing: bool = Field(
        True, description="Disfavour a boundary inside a pair that often ends utterances."
    )
    cohesion: bool = Field(
        True,
        description="Disfavour a boundary inside a pair with high pointwise mutual information.",
    )
    stress_pattern: bool = Field(
        True, description="Learn from the other cues which stress patterns predict a boundary."
    )
    entropy: bool = Field(
        True, description="Expect shorter words in a language with higher unit entropy."
    )
    familiarity: bool = Field(True, description="Prefer known words, especially frequent ones.")
    longest_mean: float | None = Field(
        None,
        gt=1,
        description="The upper bound on the expected mean word length, however low the unit "
        "entropy; by default, 4 syllables or 12 phones.",
    )

    @property
    def unused_parameters(self) -> set[str]:
        unused = {"memory_noise": not self.familiarity, "longest_mean": not self.entropy}
        return {name for name, is_unused in unused.items() if is_unused}

    def resolve_unit_defaults(self, unit: str) -> Self:
        return self.model_copy(update={"longest_mean": self._get_longest_mean(unit)})

    def _get_longest_mean(self, unit: str = "syllable") -> float:
        return self.longest_mean or (12.0 if unit == "phone" else 4.0)

    def segment_batch(self, state: LearnerState, batch: UtteranceBatch, cuts: Flags) -> None:
        _segment_utterance(batch, cuts, *self._build_kernel_arguments(state, batch))
        describe_search_scores(state.trace)

    def compute_item_familiarity(self, state: LearnerState, item: UtteranceBatch) -> float:
        """Return exp(word score of `item`) × the probability that none of its gaps is cut."""
        return _compute_familiarity(*self._build_kernel_arguments(state, item), item)

    def add_words(self, state: LearnerState, words: UtteranceBatch, scores: Floats) -> None:
        super().add_words(state, words, scores)
        cues.prepare_cue_counts(state, words).totals["words"] += scores.sum()

    def _build_kernel_arguments(
        self, state: LearnerState, batch: UtteranceBatch
    ) -> tuple[KernelParameters, CueCounts, Lexicon, Records]:
        parameters = KernelParameters(
            self.variety,
            self.edges,
            self.closing,
            self.cohesion,
            self.stress_pattern,
            self.entropy,
            WordWeights(self.familiarity, _KNOWN_BONUS, _FREQUENCY_WEIGHT, _SPELLING_WEIGHT),
            min_log_odds=-math.log(self._get_longest_mean() - 1),
            is_learning=state.is_learning,
        )
        counts, lattice = cues.prepare_cue_counts(state, batch), cues.prepare_lattice(state, batch)
        return parameters, counts, state.reserve_lexicon(batch), lattice


class KernelParameters(NamedTuple):
    uses_variety: bool
    uses_edges: bool
    uses_closing: bool
    uses_cohesion: bool
    uses_stress: bool
    uses_entropy: bool
    word_weights: WordWeights
    min_log_odds: float
    is_learning: bool


@apply_to_each_utterance
def _segment_utterance(
    batch: UtteranceBatch,
    start: int,
    end: int,
    cuts: Flags,
    parameters: KernelParameters,
    counts: CueCounts,
    lexicon: Lexicon,
    lattice: Records,
) -> None:
    # Count first, so that a single continuous stream can be segmented by its own statistics.
    if parameters.is_learning:
        cues.count_ngrams(counts, lattice, batch, start, end)
    else:
        cues.find_pair_nodes(counts, lattice, batch, start, end)
    _compute_gap_log_odds(parameters, counts, lattice, batch, start, end)
    run_viterbi_search(
        parameters.word_weights,
        counts,
        lexicon,
        _get_total_word_score(counts),
        lattice,
        batch,
        start,
        end,
    )
    _cut_best_path(lexicon, lattice, start, end, cuts)
    if parameters.is_learning:
        cues.count_stress_contexts(counts, lattice, batch, start, end)
        _store_words(counts, lexicon, batch, start, end, cuts)


@compile_inline
def _compute_familiarity(
    parameters: KernelParameters,
    counts: CueCounts,
    lexicon: Lexicon,
    lattice: Records,
    item: UtteranceBatch,
) -> float:
    end, score = len(item.units), 0.0
    for unit in item.units:
        score += compute_spelling_score(
            parameters.word_weights, counts, unit, math.log(max(counts.totals[0].units, 1.0))
        )
    lexicon_score = get_word_score(lexicon, item, 0, end)
    if parameters.word_weights.uses_lexicon and lexicon_score > 0:
        score = max(
            score,
            compute_known_word_score(
                parameters.word_weights, lexicon_score / _get_total_word_score(counts)
            ),
        )
    cues.find_pair_nodes(counts, lattice, item, 0, end)
    _compute_gap_log_odds(parameters, counts, lattice, item, 0, end)
    for gap in range(1, end):
        score -= math.log1p(math.exp(lattice[gap].log_odds))
    return math.exp(score)


# Cues specific to this strategy. Each is a ratio, where 1 means no evidence.


@compile_inline
def _compute_edge_ratio(counts: CueCounts, left: int, right: int) -> float:
    """Return the observed / expected rate of `left` ending and `right` beginning utterances."""
    left_node, right_node = counts.ngrams.nodes[left], counts.ngrams.nodes[right]
    edge_rate = _compute_edge_rate(counts)
    return compute_smoothed_ratio(
        left_node.final, left_node.count * edge_rate
    ) * compute_smoothed_ratio(right_node.initial, right_node.count * edge_rate)


@compile_inline
def _compute_closing_ratio(counts: CueCounts, pair: int) -> float:
    """Return the observed / expected utterance-final count of `pair`.

    A pair that often ends utterances tends to be the end of a single word.
    """
    if pair == NO_NODE:
        return 1.0
    pair_node = counts.ngrams.nodes[pair]
    return compute_smoothed_ratio(pair_node.final, pair_node.count * _compute_edge_rate(counts))


@compile_inline
def _compute_prior_log_odds(parameters: KernelParameters, counts: CueCounts) -> float:
    """Return the log-odds of a cut before any cue. Higher unit entropy implies shorter words."""
    if not parameters.uses_entropy:
        return 0.0
    return float(max(cues.compute_entropy_bits(counts) - _EVEN_ODDS_BITS, parameters.min_log_odds))


@compile_inline
def _compute_edge_rate(counts: CueCounts) -> float:
    """Return the fraction of unit tokens that end (equally, begin) an utterance."""
    return float(counts.totals[0].utterances / max(counts.totals[0].units, 1.0))


# Segmentation.


@compile_inline
def _get_total_word_score(counts: CueCounts) -> float:
    return float(max(counts.totals[0].words, 1.0))


@compile_inline
def _compute_gap_log_odds(
    parameters: KernelParameters,
    counts: CueCounts,
    lattice: Records,
    batch: UtteranceBatch,
    start: int,
    end: int,
) -> None:
    """Store the log-odds of a cut at each gap of `units[start:end]` in `lattice`."""
    prior = _compute_prior_log_odds(parameters, counts)
    for gap in range(start + 1, end):
        left, right, node = batch.units[gap - 1], batch.units[gap], lattice[gap - start]
        log_odds = prior
        if parameters.uses_variety:
            log_odds += math.log(cues.compute_variety_ratio(counts, left, right))
        if parameters.uses_edges:
            log_odds += _EDGE_WEIGHT * math.log(_compute_edge_ratio(counts, left, right))
        if parameters.uses_closing:
            log_odds -= _CLOSING_WEIGHT * math.log(_compute_closing_ratio(counts, node.pair))
        if parameters.uses_cohesion:
            log_odds -= _MUTUAL_INFORMATION_WEIGHT * math.log(
                cues.compute_association_ratio(counts, left, right, node.pair)
            )
        node.cut_without_stress = log_odds > 0
        if parameters.uses_stress:
            log_odds += _STRESS_WEIGHT * math.log(
                cues.compute_stress_ratio(counts, cues.get_stress_context(batch, gap, start, end))
            )
        node.log_odds = log_odds


@compile_inline
def _cut_best_path(lexicon: Lexicon, lattice: Records, start: int, end: int, cuts: Flags) -> None:
    """Backtrack along the best path from the utterance end, and set its cuts."""
    position = end
    while position > start:
        cuts[position - 1] = True
        position = lattice[position - start].word_start
    if is_tracing(lexicon.trace):
        record_final_cuts(lexicon.trace, start, end, cuts, lattice[end - start].score)


# Learning.


@compile_inline
def _store_words(
    counts: CueCounts, lexicon: Lexicon, batch: UtteranceBatch, start: int, end: int, cuts: Flags
) -> None:
    """Reward each word of up to MAX_WORD_LENGTH units, then apply one utterance of decay."""
    for word_end in range(start + 1, end + 1):
        if cuts[word_end - 1]:
            if word_end - start <= MAX_WORD_LENGTH:
                counts.totals[0].words += reward_word(lexicon, batch, start, word_end) != NO_NODE
            start = word_end
    apply_utterance_decay(counts, lexicon)
