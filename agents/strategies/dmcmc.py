"""The decayed Markov chain Monte Carlo learner of Pearl, Goldwater & Steyvers (2011).

An utterance is scored as it is segmented when its own samples end. Later samples can revise it,
which changes only the counts and the lexicon.
"""

from typing import ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from firstwords.agents.core.arrays import Flags, Floats, Offsets, append_rows
from firstwords.agents.core.jit import compile_inline, get_item
from firstwords.agents.core.rng import Rng, draw_uniform
from firstwords.agents.core.task_context import TASK_CONTEXT
from firstwords.agents.memory.learner_state import LearnerState
from firstwords.agents.memory.lexicon import Lexicon, penalize_word, reward_word
from firstwords.agents.speech.utterance_batch import UtteranceBatch
from firstwords.agents.strategies.base import WordStoringStrategy
from firstwords.agents.strategies.dirichlet_process.decoding import (
    compute_word_probability,
    decode_batch,
)
from firstwords.agents.strategies.dirichlet_process.inference import (
    add_randomly_cut_utterance,
    add_word_counts,
    resample_gaps,
)
from firstwords.agents.strategies.dirichlet_process.model import (
    NO_CUT,
    Temperature,
    WordModel,
    allow_overflow,
    create_model,
    create_temperature,
    extend_prefix_hashes,
    find_next_mark,
    find_previous_mark,
    has_capacity,
    reserve_capacity,
    tabulate_lengths,
)
from firstwords.agents.strategies.dirichlet_process.parameters import WordModelStrategy
from firstwords.agents.strategies.kernel import compute_max_utterance_length

_MAX_STEPS_PER_CALL = 2**20  # so that Python handles Ctrl-C several times a second


class Dmcmc(WordModelStrategy, WordStoringStrategy):
    """The learner infers a Dirichlet-process model of words or of word bigrams incrementally. After
    each utterance it resamples a fixed number of possible boundaries, choosing recent ones far more
    often than earlier ones.

    It also takes `known_words`, `known_words_score` and `mishearing`.

    Args:
        ngram: 1 for the unigram model, or 2 for the bigram model.
        alpha: The weight of novel words.
        bigram_alpha: The weight of novel bigrams.
        stop_probability: The probability that a novel word ends after each unit.
        samples: The number of gaps that are resampled after each utterance.
        decay: The exponent of the preference for recent gaps.

    Example:
        >>> Dmcmc(samples=1000).is_batch
        False
    """

    source = "Pearl, Goldwater & Steyvers (2011)"
    reference = (
        "Pearl, L., Goldwater, S., & Steyvers, M. (2011). Online learning mechanisms for Bayesian "
        "models of word segmentation. Research on Language and Computation."
    )
    effort_parameter = "samples"
    fixed_parameters: ClassVar[frozenset[str]] = WordStoringStrategy.fixed_parameters | {
        "ngram",
        "stop_probability",
        "decay",
    }

    samples: int = Field(
        20_000,
        ge=1,
        le=10**8,
        description="The number of gaps that are resampled after each utterance.",
    )
    decay: float = Field(
        1.5,
        ge=0,
        le=20,
        description="The k-th most recent gap is chosen with probability proportional to k^−decay.",
    )

    @property
    def uses_rng(self) -> bool:
        return True

    def add_words(self, state: LearnerState, words: UtteranceBatch, scores: Floats) -> None:
        """Add `scores` permanent customers for each of `words` to the unigram restaurant."""
        history, counts = self._get_history(state), np.ceil(scores)
        history.model = add_word_counts(history.model, words, counts)
        state.add_word_scores(words, counts)

    def segment_batch(self, state: LearnerState, batch: UtteranceBatch, cuts: Flags) -> None:
        history = self._get_history(state)
        if not state.is_learning:
            decode_batch(history.model, batch, cuts, state.trace)
            state.trace.describe_scores(hypotheses="its probability; no other is higher")
            return
        sample_count = min(self.samples, TASK_CONTEXT.get().trial_effort or self.samples)
        with allow_overflow():
            history.append_batch(batch, self.decay)
            cursor, temperature = np.zeros(2, np.int64), create_temperature(1)
            while cursor[0] < len(batch.offsets) - 1:
                history.model = reserve_capacity(history.model)
                # One step adds words from one utterance, which may be the longest so far.
                lexicon = state.reserve_lexicon(history.get_longest_prefix(), words_per_unit=64)
                _run_steps(
                    history.model, history.arrays, lexicon, sample_count, temperature, cursor, cuts
                )

    def compute_item_familiarity(self, state: LearnerState, item: UtteranceBatch) -> float:
        """Return the probability of `item` as a word."""
        return compute_word_probability(self._get_history(state).model, item)

    def _get_history(self, state: LearnerState) -> _History:
        prior = self.build_prior(state.unit_type_count)
        history = state.get_or_create("history", lambda: _History(create_model(prior, state.rng)))
        history.model = history.model._replace(prior=prior)
        return history


class _HistoryArrays(NamedTuple):
    """All the input so far, in arrays with spare capacity."""

    batch: UtteranceBatch  # its `offsets` are those of the latest utterances only
    gap_positions: Offsets  # of the gaps inside utterances
    cumulative_weights: Floats  # item k: the total weight of the k + 1 most recent gaps


class _History:
    """The model, and the input that it can resample."""

    def __init__(self, model: WordModel) -> None:
        self.model, self._gap_count = model, 0
        batch = UtteranceBatch(np.zeros(0, np.int32), np.zeros(0, np.bool_), np.zeros(1, np.int64))
        self.arrays = _HistoryArrays(batch, np.zeros(0, np.int64), np.zeros(0))

    def append_batch(self, batch: UtteranceBatch, decay: float) -> None:
        """Store the units of `batch`, without counting its words."""
        model, (heard, gap_positions, weights) = self.model, self.arrays
        start, padding = int(heard.offsets[-1]), np.zeros(len(batch.units), np.int8)
        is_gap = np.ones(len(batch.units), np.bool_)
        is_gap[batch.offsets[:-1]] = False
        gap_positions = append_rows(gap_positions, self._gap_count, start + np.flatnonzero(is_gap))
        self._gap_count += int(is_gap.sum())
        if len(weights) < len(gap_positions):
            weights = np.cumsum(np.arange(1.0, len(gap_positions) + 1) ** -float(decay))
        heard = UtteranceBatch(
            append_rows(heard.units, start, batch.units),
            append_rows(heard.stress, start, batch.stress),
            start + batch.offsets,
        )
        self.arrays = _HistoryArrays(heard, gap_positions, weights)
        if (max_length := compute_max_utterance_length(batch)) >= len(model.by_length):
            model = model._replace(by_length=tabulate_lengths(model.prior, max_length))
        self.model = model._replace(
            prefix_hashes=append_rows(model.prefix_hashes, start + 1, padding),
            marks=append_rows(model.marks, start + 1, padding),
        )
        extend_prefix_hashes(self.model.prefix_hashes, start, np.ascontiguousarray(batch.units))

    def get_longest_prefix(self) -> UtteranceBatch:
        """Return the first units of the input, as many as its longest utterance has."""
        batch, length = self.arrays.batch, len(self.model.by_length) - 1
        return UtteranceBatch(batch.units[:length], batch.stress[:length], np.array([0, length]))


@compile_inline
def _run_steps(
    model: WordModel,
    history: _HistoryArrays,
    lexicon: Lexicon,
    sample_count: int,
    temperature: Temperature,
    cursor: Offsets,
    cuts: Flags,
) -> None:
    """Learn from the latest utterances, until they end or Python must reserve more capacity.

    `cursor` holds the index of the current utterance, and its step: step 0 adds the utterance, and
    each later step resamples one gap.
    """
    batch, entries = history.batch, lexicon.entries
    for _ in range(_MAX_STEPS_PER_CALL):
        free_node_count = len(entries.nodes) - entries.node_count[0]
        if not has_capacity(model) or free_node_count < len(model.by_length):
            return
        start, end = batch.offsets[cursor[0]], batch.offsets[cursor[0] + 1]
        gap_count = end - model.totals[0].utterance_count
        if cursor[1] == 0:
            add_randomly_cut_utterance(model, start, end)
            _change_word_scores(model, lexicon, batch, start, end, True)
        elif gap_count > 0:
            rank = _draw_rank(model.rng, history.cumulative_weights, gap_count)
            gap = get_item(history.gap_positions, gap_count - 1 - rank)
            old_mark = get_item(model.marks, gap)
            resample_gaps(model, gap, gap + 1, temperature)
            if get_item(model.marks, gap) != old_mark:
                _update_lexicon(model, lexicon, batch, gap, old_mark)
        cursor[1] += 1
        if cursor[1] > sample_count:
            first = batch.offsets[0]
            for position in range(start, end):
                cuts[position - first] = model.marks[position + 1] != NO_CUT
            cursor[0], cursor[1] = cursor[0] + 1, 0
            if cursor[0] == len(batch.offsets) - 1:
                return


@compile_inline
def _draw_rank(rng: Rng, cumulative_weights: Floats, gap_count: int) -> int:
    """Return the number of gaps that are more recent than a randomly chosen one."""
    target = draw_uniform(rng) * get_item(cumulative_weights, gap_count - 1)
    low, high = 0, 0
    while high < gap_count - 1 and get_item(cumulative_weights, high) <= target:
        low, high = high + 1, min(8 * high + 7, gap_count - 1)
    while low < high:
        middle = (low + high) >> 1
        is_later = get_item(cumulative_weights, middle) <= target
        low, high = (middle + 1 if is_later else low), (high if is_later else middle)
    return low


@compile_inline
def _update_lexicon(
    model: WordModel, lexicon: Lexicon, batch: UtteranceBatch, gap: int, old_mark: int
) -> None:
    """Replace the words around `gap`, whose mark has just changed from `old_mark`."""
    start, end = find_previous_mark(model, gap), find_next_mark(model, gap)
    new_mark, model.marks[gap] = model.marks[gap], old_mark
    _change_word_scores(model, lexicon, batch, start, end, False)
    model.marks[gap] = new_mark
    _change_word_scores(model, lexicon, batch, start, end, True)


@compile_inline
def _change_word_scores(
    model: WordModel, lexicon: Lexicon, batch: UtteranceBatch, start: int, end: int, is_reward: bool
) -> None:
    while start < end:
        word_end = find_next_mark(model, start)
        if is_reward:
            reward_word(lexicon, batch, start, word_end)
        else:
            penalize_word(lexicon, batch, start, word_end)
        start = word_end
