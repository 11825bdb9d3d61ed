"""The batch Gibbs sampler of Goldwater, Griffiths & Johnson (2009).

It follows the paper's model, whose base distribution has equiprobable units, and updates the counts
between the words of a hypothesis, so its stationary distribution is the exact posterior. The
paper takes the last sample of one long chain. By default, several shorter chains vote instead.
"""

from collections.abc import Callable
from typing import cast

import numpy as np
from pydantic import Field

from firstwords.agents.core.arrays import Flags, Offsets
from firstwords.agents.core.jit import compile_without_gil
from firstwords.agents.core.rng import Rng
from firstwords.agents.memory.learner_state import LearnerState
from firstwords.agents.speech.utterance_batch import UtteranceBatch
from firstwords.agents.strategies.dirichlet_process.decoding import (
    compute_word_probability,
    decode_batch,
)
from firstwords.agents.strategies.dirichlet_process.inference import (
    add_randomly_cut_utterance,
    compute_log_probability,
    resample_gaps,
)
from firstwords.agents.strategies.dirichlet_process.model import (
    NO_CUT,
    UTTERANCE_EDGE,
    Temperature,
    WordModel,
    allow_overflow,
    create_model,
    create_temperature,
    extend_prefix_hashes,
    has_capacity,
    reserve_capacity,
    tabulate_lengths,
)
from firstwords.agents.strategies.dirichlet_process.parameters import WordModelStrategy
from firstwords.agents.strategies.kernel import compute_max_utterance_length
from firstwords.agents.strategies.sampling.batch_sampler import (
    CHAINS_DESCRIPTION,
    ITERATIONS_DESCRIPTION,
    BatchSampler,
)
from firstwords.agents.strategies.sampling.chains import Chain

_ANNEALING_STEP_COUNT = 10


class Gibbs(BatchSampler, WordModelStrategy):
    """The learner holds its whole input in memory, and samples a segmentation of it from the
    posterior of a Dirichlet-process model of words or of word bigrams, by annealed Gibbs sampling
    of each possible boundary in turn.

    It also takes `mishearing`.

    Args:
        ngram: 1 for the unigram model, or 2 for the bigram model.
        alpha: The weight of novel words.
        bigram_alpha: The weight of novel bigrams.
        stop_probability: The probability that a novel word ends after each unit.
        iterations: The number of sweeps through the input.
        chains: The number of independent chains.
        annealing: The initial temperature; 1 disables annealing.

    Example:
        >>> Gibbs(ngram=1).resolve_unit_defaults("phone").alpha
        20
    """

    source = "Goldwater, Griffiths & Johnson (2009)"
    reference = (
        "Goldwater, S., Griffiths, T. L., & Johnson, M. (2009). A Bayesian framework for word "
        "segmentation: Exploring the effects of context. Cognition, 112, 21–54."
    )

    iterations: int = Field(2000, ge=1, le=10**8, description=ITERATIONS_DESCRIPTION)
    chains: int = Field(5, ge=1, le=1000, description=CHAINS_DESCRIPTION)
    annealing: float = Field(
        10,
        ge=1,
        le=100,
        description="The initial temperature. Its inverse rises to 1 in ten equal stages; 1 "
        "disables annealing.",
    )

    def compute_temperature(self, iteration: int) -> float:
        """Return the temperature of `iteration`, counted from 0. That of the last is 1."""
        later_count = _ANNEALING_STEP_COUNT * (self.iterations - 1 - iteration) // self.iterations
        return 1 / (1 - (1 - 1 / self.annealing) * later_count / (_ANNEALING_STEP_COUNT - 1))

    def prepare_chains(self, state: LearnerState, batch: UtteranceBatch) -> Callable[[Rng], Chain]:
        prior = self.build_prior(state.unit_type_count)
        by_length = tabulate_lengths(prior, compute_max_utterance_length(batch))
        prefix_hashes = np.zeros(len(batch.units) + 1, np.uint64)
        with allow_overflow():
            extend_prefix_hashes(prefix_hashes, 0, batch.units)

        def create_chain(rng: Rng) -> Chain:
            marks = np.full(len(prefix_hashes), UTTERANCE_EDGE, np.int8)
            model = create_model(prior, rng)._replace(
                prefix_hashes=prefix_hashes, marks=marks, by_length=by_length
            )
            return _GibbsChain(model, batch.offsets, self.compute_temperature)

        return create_chain

    def compute_item_familiarity(self, state: LearnerState, item: UtteranceBatch) -> float:
        """Return the probability of `item` as a word."""
        chain = cast(_GibbsChain, self.get_sampling_result(state).first_chain)
        return compute_word_probability(chain.model, item)


class _GibbsChain:
    """A chain that starts from random cuts, and visits the gaps in corpus order."""

    def __init__(
        self, model: WordModel, offsets: Offsets, compute_temperature: Callable[[int], float]
    ) -> None:
        self.model, self._offsets, self._compute_temperature = model, offsets, compute_temperature
        self._visit_utterances(1.0)

    def run_sweep(self, iteration: int) -> None:
        self._visit_utterances(self._compute_temperature(iteration))

    def compute_log_posterior(self) -> float:
        return compute_log_probability(self.model)

    def get_cuts(self) -> Flags:
        return cast(Flags, self.model.marks[1:] != NO_CUT)

    def decode_batch(self, state: LearnerState, batch: UtteranceBatch, cuts: Flags) -> None:
        decode_batch(self.model, batch, cuts, state.trace)
        state.trace.describe_scores(hypotheses="its probability; no other is higher")

    def _visit_utterances(self, temperature: float) -> None:
        utterance = 0
        with allow_overflow():
            while utterance < len(self._offsets) - 1:
                self.model = reserve_capacity(self.model)
                utterance = _visit_utterances(
                    self.model, self._offsets, utterance, create_temperature(temperature)
                )


@compile_without_gil
def _visit_utterances(
    model: WordModel, offsets: Offsets, utterance: int, temperature: Temperature
) -> int:
    """Resample each utterance from `utterance` on, or add it if it is new, while there is capacity.

    Return the first utterance that was not visited.
    """
    while utterance < len(offsets) - 1 and has_capacity(model):
        start, end = offsets[utterance], offsets[utterance + 1]
        if utterance == model.totals[0].utterance_count:
            add_randomly_cut_utterance(model, start, end)
        else:
            resample_gaps(model, start + 1, end, temperature)
        utterance += 1
    return utterance
