"""A multiple-cue learner that under-segments at first (our model: docs/developmental.md).

The learner places boundaries where the variety of a syllable's neighbours rises, where syllable
pairs begin or end utterances, and around known words. A cut also requires practice: a previously
heard pair stays joined until its first syllable has occurred often enough, and the threshold is
higher in short utterances and near the utterance end. Thus "sit down" and "fix it" begin as chunks,
and each is split once its first word is familiar. A chunk adds no word to the lexicon. The learner
has no initial stress pattern. It learns one from its other cues, and weights it above the
statistics of syllables that it has known for a much shorter time.

The defaults were fitted to the superseded binding measure and to small corpora. On the prospective
test, the learner does not beat the null learners.
"""

import math
from typing import ClassVar, NamedTuple

from pydantic import Field

from firstwords.agents.core.arrays import Flags, Floats
from firstwords.agents.core.jit import Records, compile_inline
from firstwords.agents.core.trie import NO_NODE
from firstwords.agents.memory.learner_state import LearnerState
from firstwords.agents.memory.lexicon import (
    Lexicon,
    add_word_score,
    draw_storage,
)
from firstwords.agents.memory.trace import is_tracing, record_joins, register_text
from firstwords.agents.speech.utterance_batch import UtteranceBatch
from firstwords.agents.strategies.base import LexicalStrategy
from firstwords.agents.strategies.common.cue_search import (
    MAX_WORD_LENGTH,
    WordWeights,
    apply_utterance_decay,
    describe_search_scores,
    run_viterbi_search,
    trace_best_path,
)
from firstwords.agents.strategies.common.cues import (
    CueCounts,
    count_stress_contexts,
    find_pair_nodes,
    prepare_cue_counts,
    prepare_lattice,
)
from firstwords.agents.strategies.common.developmental_cues import (
    DEVELOPMENTAL_NGRAM_FIELDS,
    CueWeights,
    compute_gap_log_odds,
    count_ngram_positions,
)
from firstwords.agents.strategies.kernel import apply_to_each_utterance

_UNPRACTISED = register_text("the pair has occurred before, and its left unit lacks practice")


def _create_weight_field(default: float, description: str) -> float:
    return Field(float(default), ge=0, le=1000, description=description)


class Developmental(LexicalStrategy):
    """The learner combines several boundary cues, but keeps a previously heard pair of units joined
    until the first unit has occurred often enough. It therefore extracts multiword chunks early in
    its input. Its defaults were fitted to small corpora and to a superseded measure of binding.

    It also takes the parameters of a lexicon, and `mishearing`.

    Args:
        practice: The number of occurrences after which a unit is never joined to the next.
        span: The number of utterance-final words stored at full strength (default: all).
        store_chunks: Store chunks in the lexicon, as words are.
        variety: The weight of successor and predecessor variety.
        edges: The weight of pairs that begin and end utterances.
        cohesion: The weight of pointwise mutual information.
        stress_pattern: The weight of the learned stress pattern.
        seniority: Weight stress more between units that are new to an experienced learner.
        entropy: The increase in a cut's log-odds per bit of unit entropy.
        even_bits: The unit entropy, in bits, at which the initial odds of a cut are even.
        restraint: The decrease in a cut's log-odds per unit of log(utterance count).
        mature_at: The utterance count at which restraint stops increasing.
        familiarity: Prefer known words.
        known: The constant term in a known word's score.
        frequency: The weight of a known word's log frequency.
        spelling: The weight of the log frequencies of a novel word's units.
        base_score: The constant added to the lexicon score of every test item.

    Example:
        >>> "store_chunks" in Developmental(practice=0).unused_parameters
        True
    """

    fitted_to: ClassVar[tuple[str, ...]] = (
        *("Brown", "English", "German", "Japanese", "Spanish", "binding", "frank-2010"),
        *("saffran-1996", "aslin-1998", "thiessen-saffran-2003"),
    )

    unlimited_at_zero = LexicalStrategy.unlimited_at_zero | {"span"}

    practice: float = Field(
        150,
        ge=0,
        description="The number of occurrences after which a unit is never joined to the next; 0 "
        "disables chunking.",
    )
    span: float = Field(
        0,
        ge=0,
        description="The number of utterance-final words stored at full strength; earlier words "
        "are stored more weakly. 0 sets no limit.",
    )
    store_chunks: bool = Field(False, description="Store chunks in the lexicon, as words are.")

    variety: float = _create_weight_field(1, "The weight of successor and predecessor variety.")
    edges: float = _create_weight_field(0.37, "The weight of pairs that begin and end utterances.")
    cohesion: float = _create_weight_field(
        0.17, "The weight of a pair's pointwise mutual information."
    )
    stress_pattern: float = _create_weight_field(1, "The weight of the learned stress pattern.")
    seniority: bool = Field(
        True, description="Weight stress more between units that are new to an experienced learner."
    )

    entropy: float = _create_weight_field(
        1.2, "The increase in a cut's log-odds per bit of unit entropy."
    )
    even_bits: float = _create_weight_field(
        5.52, "The unit entropy, in bits, at which the initial odds of a cut are even."
    )
    restraint: float = _create_weight_field(
        0.31,
        "A cut's log-odds decrease by this weight times the log of the number of utterances heard.",
    )
    mature_at: int = Field(
        20_000,
        ge=1,
        le=10**12,
        description="The number of utterances after which restraint stops increasing.",
    )

    familiarity: bool = Field(True, description="Prefer known words, especially frequent ones.")
    known: float = _create_weight_field(2.63, "The constant term in a known word's score.")
    frequency: float = _create_weight_field(0.61, "The weight of a known word's log frequency.")
    spelling: float = _create_weight_field(
        0.42, "The weight of the log frequencies of a novel word's units."
    )
    base_score: float = Field(
        11,
        ge=0,
        description="A test item's familiarity is the square root of its score plus this constant.",
    )

    @property
    def unused_parameters(self) -> set[str]:
        unused = {
            "store_chunks": not self.practice,
            "seniority": not self.stress_pattern,
            "even_bits": not self.entropy,
            "mature_at": not self.restraint,
        } | dict.fromkeys(("memory_noise", "known", "frequency"), not self.familiarity)
        return super().unused_parameters | {name for name, is_unused in unused.items() if is_unused}

    def add_words(self, state: LearnerState, words: UtteranceBatch, scores: Floats) -> None:
        super().add_words(state, words, scores)
        prepare_cue_counts(state, words, DEVELOPMENTAL_NGRAM_FIELDS).totals["words"] += scores.sum()

    def segment_batch(self, state: LearnerState, batch: UtteranceBatch, cuts: Flags) -> None:
        parameters = KernelParameters(
            CueWeights(*(getattr(self, name) for name in CueWeights._fields)),
            WordWeights(self.familiarity, self.known, self.frequency, self.spelling),
            float(self.practice),
            float(self.span or math.inf),
            self.store_chunks,
            state.is_learning,
        )
        counts = prepare_cue_counts(state, batch, DEVELOPMENTAL_NGRAM_FIELDS)
        lattice = prepare_lattice(state, batch)
        _segment_utterance(batch, cuts, parameters, counts, state.reserve_lexicon(batch), lattice)
        describe_search_scores(state.trace)

    def compute_item_familiarity(self, state: LearnerState, item: UtteranceBatch) -> float:
        """Return sqrt(`base_score` + the lexicon score of `item`)."""
        return math.sqrt(self.base_score + super().compute_item_familiarity(state, item))


class KernelParameters(NamedTuple):
    cue_weights: CueWeights
    word_weights: WordWeights
    practice_threshold: float
    memory_span: float
    stores_chunks: bool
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
        count_ngram_positions(counts, lattice, batch, start, end)
    else:
        find_pair_nodes(counts, lattice, batch, start, end)
    compute_gap_log_odds(parameters.cue_weights, counts, lattice, batch, start, end)
    total_word_score = counts.totals[0].words + 1
    run_viterbi_search(
        parameters.word_weights, counts, lexicon, total_word_score, lattice, batch, start, end
    )
    if is_tracing(lexicon.trace):  # `explain` shows the hypothesis before chunking
        trace_best_path(lexicon.trace, lattice, start, end)
    _cut_and_store_words(parameters, counts, lexicon, lattice, batch, start, end, cuts)
    if parameters.is_learning:
        count_stress_contexts(counts, lattice, batch, start, end)
        apply_utterance_decay(counts, lexicon)


@compile_inline
def _cut_and_store_words(
    parameters: KernelParameters,
    counts: CueCounts,
    lexicon: Lexicon,
    lattice: Records,
    batch: UtteranceBatch,
    start: int,
    end: int,
    cuts: Flags,
) -> None:
    """Backtrack along the best path, joining words into chunks where a cut lacks practice."""
    word_end, rank_from_end = end, 0
    while word_end > start:
        cuts[word_end - 1] = True
        rank_from_end += 1
        word_start, is_chunk = lattice[word_end - start].word_start, False
        while word_start > start and _should_join(
            parameters, counts, lattice, batch, word_start, start, end
        ):
            record_joins(lexicon.trace, word_start - 1, word_start + 1, _UNPRACTISED)
            word_start, is_chunk = lattice[word_start - start].word_start, True
        if parameters.is_learning and (parameters.stores_chunks or not is_chunk):
            gain = min(1.0, parameters.memory_span / rank_from_end)
            _store_word(counts, lexicon, batch, word_start, word_end, gain)
        word_end = word_start


@compile_inline
def _should_join(
    parameters: KernelParameters,
    counts: CueCounts,
    lattice: Records,
    batch: UtteranceBatch,
    gap: int,
    start: int,
    end: int,
) -> bool:
    """Return whether the pair across `gap` has occurred before and its left unit lacks practice.

    A cut requires more practice in a shorter utterance and nearer to the utterance end.
    """
    nodes, pair = counts.ngrams.nodes, lattice[gap - start].pair
    current_count = int(parameters.is_learning)  # this occurrence is counted only if learning
    if pair == NO_NODE or nodes[pair].count == current_count:
        return False
    occurrence_count = nodes[batch.units[gap - 1]].count - current_count + 1
    position_factor = float(end - start - 1) * float(end - gap) ** 2
    return bool(occurrence_count * position_factor < parameters.practice_threshold)


@compile_inline
def _store_word(
    counts: CueCounts, lexicon: Lexicon, batch: UtteranceBatch, start: int, end: int, gain: float
) -> None:
    """Add `gain` to the score of `units[start:end]`, unless it exceeds MAX_WORD_LENGTH."""
    if end - start <= MAX_WORD_LENGTH and draw_storage(lexicon, batch, start, end):
        add_word_score(lexicon, batch, start, end, gain)
        counts.totals[0].words += gain
