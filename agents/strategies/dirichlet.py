"""The online Dirichlet-process learner of Frank, Goldwater, Griffiths & Tenenbaum (2010).

A word with n tokens among the N in memory has probability (n + α × P0) / (N + α). The base
distribution P0 generates a word from equiprobable units, with a fixed probability of stopping after
each. This is the unigram model of Goldwater, Griffiths & Johnson (2009). Two choices are ours: the
counts are fixed while an utterance is segmented, and the utterance end has no cost.
"""

import math
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from firstwords.agents.core.arrays import Flags, Floats
from firstwords.agents.core.jit import Fields, Records, compile_inline, get_item
from firstwords.agents.core.rng import Rng, draw_uniform
from firstwords.agents.core.trie import NO_NODE
from firstwords.agents.memory.capacity import (
    LexiconCapacity,
    evict_excess_items,
    register_entries,
    register_entry,
    reserve_lexicon_capacity,
)
from firstwords.agents.memory.learner_state import LearnerState
from firstwords.agents.memory.lexicon import (
    Lexicon,
    advance_clock,
    apply_imposed_cuts,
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

# One row per position: the log weight of the paths that end there, and the last word's start.
_LATTICE_FIELDS: Fields = [("log_weight", float), ("word_start", np.int64)]
_MIN_LOG_RATIO = -36.0  # a term with a lower log ratio does not change a float64 sum
_SCORE_DESCRIPTIONS = {
    "best": "its probability under the model; no other is higher",
    "sampled": "the total weight of all segmentations, from which this one was drawn",
}


class Dirichlet(LexicalStrategy):
    """The learner segments each utterance under a Dirichlet-process unigram model of the words in
    its memory, either by maximizing probability or by sampling.

    It also takes the parameters of a lexicon, and `mishearing`.

    Args:
        alpha: The concentration parameter: the weight of novel words relative to stored ones.
        stop_probability: The probability that a novel word ends after each unit.
        segmentation: "best" or "sampled".
        temperature: The sampling temperature. Higher values approach uniform sampling.
        memory_limit: The maximum number of tokens or types stored; 0 sets no limit.
        forgets: What the limit counts and evicts: "tokens", "types" or "rare_types".

    Example:
        >>> Dirichlet(segmentation="sampled", temperature=5, memory_limit=30).is_random
        True
    """

    source = "Frank et al. (2010)"
    reference = (
        "Frank, M. C., Goldwater, S., Griffiths, T. L., & Tenenbaum, J. B. (2010). Modeling human "
        "performance in statistical word segmentation. Cognition, 117, 107–125."
    )

    can_defer_learning = True
    fixed_parameters = LexicalStrategy.fixed_parameters | {"forgets"}

    alpha: float = Field(
        20,
        ge=1e-9,
        le=1e9,
        description="The concentration parameter α: the weight of novel words relative to stored "
        "ones.",
    )
    stop_probability: float = Field(
        0.5,
        gt=0,
        lt=1,
        description="The probability that a novel word ends after each of its units.",
    )
    segmentation: Literal["best", "sampled"] = Field(
        "best",
        description="Choose the most probable segmentation (best), or sample one in proportion to"
        " its probability (sampled).",
    )
    temperature: float = Field(
        1,
        ge=0.001,
        le=1000,
        description="Sampling raises each probability to the power 1 / temperature, so higher "
        "values approach uniform sampling.",
    )
    memory_limit: int = Field(
        0,
        ge=0,
        le=10**9,
        description="The maximum number of tokens or types stored; 0 sets no limit.",
    )
    forgets: Literal["tokens", "types", "rare_types"] = Field(
        "tokens",
        description="What is forgotten while memory_limit is exceeded: a random token (tokens), a"
        " random type (types), or a type chosen with probability proportional to 1 / "
        "its count (rare_types).",
    )

    @model_validator(mode="after")
    def _validate_forgetting(self) -> Self:
        if self.memory_limit and self.forgetting:
            raise ValueError(
                "memory_limit and forgetting are mutually exclusive, so set only one; got "
                f"memory_limit = {self.memory_limit} and forgetting = {self.forgetting:g}"
            )
        return self

    @property
    def uses_rng(self) -> bool:
        return self.segmentation == "sampled" or self.memory_limit > 0

    @property
    def unused_parameters(self) -> set[str]:
        unused = {"temperature": self.segmentation == "best", "forgets": self.memory_limit == 0}
        return super().unused_parameters | {name for name, is_unused in unused.items() if is_unused}

    def find_change_obstacle(self, name: str, values: tuple[Any, ...]) -> str:
        if name == "memory_limit" and 0 in values:
            return "0 sets no limit, and so counts nothing against one. Use a large limit instead"
        return super().find_change_obstacle(name, values)

    def add_words(self, state: LearnerState, words: UtteranceBatch, scores: Floats) -> None:
        entries, is_new = state.add_word_scores(words, scores)
        self._prepare_model(state).token_count[0] += scores.sum()
        if self.memory_limit:
            item_counts = scores if self.forgets == "tokens" else is_new
            register_entries(state, np.repeat(entries, item_counts.astype(np.int64)))

    def segment_batch(self, state: LearnerState, batch: UtteranceBatch, cuts: Flags) -> None:
        lattice = state.reserve_scratch(
            "lattice", _LATTICE_FIELDS, compute_max_utterance_length(batch) + 1
        )
        capacity = reserve_lexicon_capacity(state, batch, self.memory_limit, self.forgets)
        model, lexicon = self._prepare_model(state), state.reserve_lexicon(batch)
        _segment_utterance(batch, cuts, model, lexicon, capacity, lattice, state.is_learning)
        state.trace.describe_scores(hypotheses=_SCORE_DESCRIPTIONS[self.segmentation])

    def compute_item_familiarity(self, state: LearnerState, item: UtteranceBatch) -> float:
        """Return the probability of `item` as a word, as in Frank et al. (2010)."""
        model = self._prepare_model(state)
        novel_weight = math.exp(
            model.first_unit_log_weight + (len(item.units) - 1) * model.additional_unit_log_weight
        )
        count = super().compute_item_familiarity(state, item)
        return float((count + novel_weight) / (model.token_count[0] + self.alpha))

    def _prepare_model(self, state: LearnerState) -> UnigramModel:
        uses_sampling = self.segmentation == "sampled"
        unit_type_count = max(state.unit_type_count, 1)
        return UnigramModel(
            float(self.alpha),
            math.log(self.alpha) + math.log(self.stop_probability) - math.log(unit_type_count),
            math.log((1 - self.stop_probability) / unit_type_count),
            uses_sampling,
            1 / self.temperature if uses_sampling else 1.0,
            state.get_or_create("tokens", lambda: np.zeros(1)),
        )


class UnigramModel(NamedTuple):
    alpha: float
    first_unit_log_weight: float  # log(α × P0) for a word of one unit
    additional_unit_log_weight: float  # added for each further unit
    uses_sampling: bool
    inverse_temperature: float
    token_count: Floats  # shape (1,): N


@apply_to_each_utterance
def _segment_utterance(
    batch: UtteranceBatch,
    start: int,
    end: int,
    cuts: Flags,
    model: UnigramModel,
    lexicon: Lexicon,
    capacity: LexiconCapacity,
    lattice: Records,
    is_learning: bool,
) -> None:
    _run_forward_pass(model, lexicon, batch, start, end, lattice)
    position = end
    while position > start:
        cuts[position - 1] = True
        position = get_item(lattice, position - start).word_start
    if is_tracing(lexicon.trace):
        record_final_cuts(
            lexicon.trace, start, end, cuts, math.exp(lattice[end - start].log_weight)
        )
    if is_learning:
        apply_imposed_cuts(lexicon, start, end, cuts)
        _update_counts(model, lexicon, capacity, batch, start, end, cuts)


@compile_inline
def _run_forward_pass(
    model: UnigramModel,
    lexicon: Lexicon,
    batch: UtteranceBatch,
    start: int,
    end: int,
    lattice: Records,
) -> None:
    """Fill `lattice` with each position's log weight and the chosen word that ends there."""
    for index in range(end - start + 1):
        get_item(lattice, index).log_weight = -math.inf if index else 0.0
    log_total = math.log(model.token_count[0] + model.alpha)
    # Every span is a candidate novel word. Its weight is a product over its units, so one running
    # choice covers every start, and the cost per unit is independent of utterance length.
    novel_weight, novel_start = -math.inf, start
    for position in range(start, end):
        prefix_weight = get_item(lattice, position - start).log_weight
        continued_weight = (
            novel_weight + model.inverse_temperature * model.additional_unit_log_weight
        )
        started_weight = prefix_weight + model.inverse_temperature * (
            model.first_unit_log_weight - log_total
        )
        novel_weight, starts_here = _combine_weights(
            model, lexicon.rng, continued_weight, started_weight
        )
        novel_start = position if starts_here else novel_start
        _update_lattice(
            model, lexicon.rng, lattice, position + 1 - start, novel_start, novel_weight
        )
        for word_index in range(recall_words(lexicon, batch, position, end)):
            word = get_item(lexicon.recalled_words, word_index)
            weight = (
                _compute_known_word_weight(model, word.score, word.end - position)
                - model.inverse_temperature * log_total
            )
            _update_lattice(
                model, lexicon.rng, lattice, word.end - start, position, prefix_weight + weight
            )


@compile_inline
def _compute_known_word_weight(model: UnigramModel, count: float, length: int) -> float:
    """Return log((n + α × P0) ** inverse_temperature) for a word with n = `count`.

    Sampling sums the weights of alternatives, so it excludes the part already counted for the same
    span as a novel word.
    """
    log_novel = model.first_unit_log_weight + (length - 1) * model.additional_unit_log_weight
    log_known = math.log(count + math.exp(log_novel))
    if not model.uses_sampling:
        return log_known
    novel_fraction = math.exp(model.inverse_temperature * (log_novel - log_known))
    return model.inverse_temperature * log_known + math.log(max(1 - novel_fraction, 1e-300))


@compile_inline
def _update_lattice(
    model: UnigramModel, rng: Rng, lattice: Records, index: int, start: int, log_weight: float
) -> None:
    node = get_item(lattice, index)
    node.log_weight, is_chosen = _combine_weights(model, rng, node.log_weight, log_weight)
    if is_chosen:
        node.word_start = start


@compile_inline
def _combine_weights(
    model: UnigramModel, rng: Rng, first: float, second: float
) -> tuple[float, bool]:
    """Return the combined log weight of two alternatives, and whether `second` is chosen.

    Maximization takes the larger weight. Sampling sums the weights, and draws an alternative in
    proportion to its weight.
    """
    is_second_larger, log_ratio = second > first, -abs(second - first)
    larger = second if is_second_larger else first
    if not model.uses_sampling or log_ratio < _MIN_LOG_RATIO:
        return larger, is_second_larger
    total = 1 + math.exp(log_ratio)
    return larger + math.log(total), (draw_uniform(rng) * total < 1) == is_second_larger


@compile_inline
def _update_counts(
    model: UnigramModel,
    lexicon: Lexicon,
    capacity: LexiconCapacity,
    batch: UtteranceBatch,
    start: int,
    end: int,
    cuts: Flags,
) -> None:
    """Store the utterance's words, then apply the memory limit or decay."""
    for word_end in range(start + 1, end + 1):
        if cuts[word_end - 1]:
            entry = reward_word(lexicon, batch, start, word_end)
            if entry != NO_NODE:
                register_entry(capacity, lexicon, entry)
                model.token_count[0] += 1
            start = word_end
    model.token_count[0] -= evict_excess_items(capacity, lexicon)
    advance_clock(lexicon)
    if lexicon.half_life > 0:  # decay the total at the same rate as the word scores
        model.token_count[0] *= 2.0 ** (-1 / lexicon.half_life)
