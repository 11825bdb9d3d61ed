"""A learner's strategies, state and input noise over time, independent of Mesa."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise

import numpy as np

from firstwords.agents.core.arrays import Flags, Floats, Ids, concatenate_arrays
from firstwords.agents.core.errors import StrategyError
from firstwords.agents.core.hashing import compute_hash
from firstwords.agents.core.jit import compile_inline
from firstwords.agents.core.rng import Rng, create_rng, draw_uniform
from firstwords.agents.memory.input_context import InputContext
from firstwords.agents.memory.learner_state import LearnerState
from firstwords.agents.memory.trace import create_trace
from firstwords.agents.memory.word_log import WordLog
from firstwords.agents.plugins.schedule import Steps, resolve_count
from firstwords.agents.speech.utterance_batch import UtteranceBatch
from firstwords.agents.strategies.base import Strategy
from firstwords.agents.strategies.kernel import slice_batch

_NO_TRACE = create_trace()


class Segmenter:
    """Applies a strategy to batches of utterances, and holds the state that it learns.

    A scheduled change is applied just before the first utterance that it affects. Until then,
    `strategy` and `memory` are those that segmented the previous utterance.

    Args:
        strategy: The strategy, with its parameters and schedules.
        unit_type_count: The number of unit types in the caregiver's speech. A strategy may depend
            on it, and mishearing substitutes among these types.
        seed_sequence: The seed of the strategy's generator and of the input noise.
        extra_unit_count: Spare capacity for unit types that a probe or a caregiver introduces
            later. It affects no result.
        is_syllabic: For the first unit types, whether each is syllabic. All the others are.
        context: What else is known about the input.
    """

    def __init__(
        self,
        strategy: Strategy,
        unit_type_count: int,
        seed_sequence: np.random.SeedSequence,
        extra_unit_count: int = 0,
        is_syllabic: Flags | None = None,
        context: InputContext = InputContext(),  # noqa: B008  # it is immutable
    ) -> None:
        self.heard_count = -context.pre_exposure_count
        """The time of the schedules: utterances learned from, counted from after pre-exposure."""
        self._unit_type_count, self._extra_unit_count = unit_type_count, extra_unit_count
        self._seed_sequence, self._is_syllabic, self._context = seed_sequence, is_syllabic, context
        self._noise_rng = create_rng(seed_sequence, 1)
        stages = strategy.build_stages(context.resolve_time or resolve_count)
        # Each step has a constant strategy, and the number of the state that it learns in.
        self._steps = _flatten_stages(stages.changes, list(map(self._build_steps, stages.values)))
        self._step_index = self._steps.get_index(self.heard_count)
        self._word_log: WordLog | None = None  # kept only while a later strategy will need it
        self._start_state(create_rng(seed_sequence))

    def run_first_pass(self, batch: UtteranceBatch) -> None:
        """Run a batch strategy's first pass, with the same input noise as the second pass."""
        self.strategy.run_first_pass(
            self.memory, self.apply_input_noise(batch, self._noise_rng.copy())
        )

    def segment_batch(self, batch: UtteranceBatch) -> Flags:
        """Segment `batch` and learn from it. Return one flag per unit: True if a cut follows."""
        cuts, start_count = [], self.heard_count
        for part in self._split_at_changes(batch) if self._steps.changes else (batch,):
            self.apply_schedules()
            try:
                cuts.append(self.apply_strategy(self.apply_input_noise(part)))
            except StrategyError as error:
                error.utterance_index += self.heard_count - start_count
                raise
        return concatenate_arrays(cuts)

    def segment_without_learning(self, batch: UtteranceBatch) -> Flags:
        """Return the cuts for `batch`, without input noise and without changing any state."""
        with self.memory.suspend_learning():
            return self.apply_strategy(batch)

    def compute_familiarities(self, batch: UtteranceBatch) -> Floats | None:
        """Return each utterance's familiarity in isolation, or None if the strategy has none.

        Scores are non-negative and on a ratio scale, as Luce's choice rule requires. As with a
        probe, no input noise is applied and no state changes.
        """
        if not self.strategy.has_familiarity:
            return None
        with self.memory.suspend_learning():
            return self.strategy.compute_familiarities(self.memory, batch)

    def apply_schedules(self) -> None:
        """Make `strategy` and `memory` those for the next utterance."""
        if (step_index := self._steps.get_index(self.heard_count)) == self._step_index:
            return
        self._step_index, previous_state, word_log = step_index, self.memory, self._word_log
        strategy, generation = self._steps.values[step_index]
        if generation == previous_state.generation:
            self.strategy = strategy
            strategy.configure_state(self.memory)
            return
        self._start_state(previous_state.rng)
        if word_log:
            strategy.add_words(self.memory, *word_log.build_word_batch())

    def apply_strategy(self, batch: UtteranceBatch) -> Flags:
        """Return the present strategy's cuts for `batch`, with no further input noise."""
        cuts = np.zeros(len(batch.units), np.bool_)
        cuts[batch.offsets[1:] - 1] = True
        self.memory.components.heard_count = self.heard_count
        self.strategy.segment_batch(self.memory, batch, cuts)
        if self.memory.is_learning:
            self.heard_count += len(batch.offsets) - 1
            if self._word_log:
                self._word_log.add_batch(batch, cuts)
        return cuts

    def apply_input_noise(
        self, batch: UtteranceBatch, noise_rng: Rng | None = None
    ) -> UtteranceBatch:
        """Return `batch` as misheard, drawing from `noise_rng` or else the segmenter's own."""
        if self.strategy.mishearing == 0 or self._unit_type_count < 2:
            return batch
        units, noise_rng = batch.units.copy(), self._noise_rng if noise_rng is None else noise_rng
        _apply_substitution_noise(
            units, self._unit_type_count, float(self.strategy.mishearing), noise_rng
        )
        return batch._replace(units=units)

    def _build_steps(self, stage: Strategy) -> Steps[Strategy]:
        steps = stage.build_steps(self._context.resolve_time or resolve_count)
        if unit := self._context.unit:
            return steps._replace(
                values=[step.resolve_unit_defaults(unit) for step in steps.values]
            )
        return steps

    def _start_state(self, rng: Rng) -> None:
        """Create `memory` for the present step, with the strategy's known words."""
        self.strategy, generation = self._steps.values[self._step_index]
        state = self.strategy.create_state(self._unit_type_count, rng, self._extra_unit_count)
        state.generation, state.context = generation, self._context
        if self._is_syllabic is not None:
            state.is_syllabic[: len(self._is_syllabic)] = self._is_syllabic
        create_segmenter = partial(
            Segmenter,
            unit_type_count=self._unit_type_count,
            extra_unit_count=self._extra_unit_count,
            is_syllabic=self._is_syllabic,
            context=self._context,
        )
        state.components = _ComponentPool(create_segmenter, self._seed_sequence, self.heard_count)
        self.memory: LearnerState = state
        self.strategy.configure_state(state)
        self.strategy.add_known_words(state)
        successors = (step for step, number in self._steps.values if number == generation + 1)
        successor = next(successors, None)
        self._word_log = (
            WordLog(state.unit_capacity) if successor and successor.has_lexicon else None
        )

    def _split_at_changes(self, batch: UtteranceBatch) -> Iterator[UtteranceBatch]:
        first, count = self.heard_count, len(batch.offsets) - 1
        indices = slice(self._steps.get_index(first), self._steps.get_index(first + count - 1))
        if not (changes := self._steps.changes[indices]):
            return iter([batch])
        ends = [0, *(change - first for change in changes), count]
        return (slice_batch(batch, start, end) for start, end in pairwise(ends))


def _flatten_stages(
    changes: list[int], stages: list[Steps[Strategy]]
) -> Steps[tuple[Strategy, int]]:
    """Join the parameter steps of `stages`, which alternate at `changes`, and number the states."""
    steps: Steps[tuple[Strategy, int]] = Steps([], [])
    generation = 0
    for start, end, stage in zip([None, *changes], [*changes, None], stages, strict=True):
        first_index = 0 if start is None else stage.get_index(start)
        last_index = len(stage.changes) if end is None else stage.get_index(end - 1)
        if start is not None:
            steps.changes.append(start)
            generation += not stage.values[first_index].can_continue(steps.values[-1][0])
        steps.changes.extend(stage.changes[first_index:last_index])
        steps.values.extend(
            (step, generation) for step in stage.values[first_index : last_index + 1]
        )
    return steps


class _ComponentPool:
    """The segmenters of the strategies that one strategy calls. They share its clock."""

    def __init__(
        self,
        create_segmenter: Callable[..., Segmenter],
        seed_sequence: np.random.SeedSequence,
        heard_count: int,
    ) -> None:
        self.heard_count = heard_count
        self._create_segmenter, self._seed_sequence = create_segmenter, seed_sequence
        self._segmenters: dict[str, tuple[Strategy, Segmenter]] = {}

    def prepare_component(
        self, owner: LearnerState, name: str, strategy: Strategy
    ) -> tuple[Strategy, LearnerState]:
        segmenter = self._get_segmenter(owner, name, strategy)
        return segmenter.strategy, segmenter.memory

    def run_component(
        self, owner: LearnerState, name: str, strategy: Strategy, batch: UtteranceBatch
    ) -> Flags:
        segmenter = self._get_segmenter(owner, name, strategy)
        # The look-ups in a second lexicon would be mistaken for those in the learner's.
        segmenter.memory.trace = _NO_TRACE if segmenter.strategy.has_lexicon else owner.trace
        if not owner.is_learning:
            return segmenter.apply_strategy(batch)
        cuts = segmenter.segment_batch(batch)
        owner.component_states[name] = segmenter.memory
        return cuts

    def _get_segmenter(self, owner: LearnerState, name: str, strategy: Strategy) -> Segmenter:
        known_strategy, segmenter = self._segmenters.get(name, (None, None))
        if segmenter is None or (known_strategy is not strategy and known_strategy != strategy):
            seed = self._seed_sequence
            spawn_key = (*seed.spawn_key, owner.generation, int(compute_hash(name)[:32], 16))
            segmenter = self._create_segmenter(
                strategy, seed_sequence=np.random.SeedSequence(seed.entropy, spawn_key=spawn_key)
            )
            self._segmenters[name] = strategy, segmenter
        segmenter.heard_count = self.heard_count
        segmenter.apply_schedules()
        segmenter.memory.components.heard_count = self.heard_count
        owner.component_states[name] = segmenter.memory
        segmenter.memory.set_learning(owner.is_learning)
        return segmenter


@compile_inline
def _apply_substitution_noise(
    units: Ids, unit_type_count: int, probability: float, noise_rng: Rng
) -> None:
    """With `probability`, replace each unit by a uniformly chosen other one. Stress is kept."""
    for index in range(len(units)):
        if draw_uniform(noise_rng) < probability:
            uniform = draw_uniform(noise_rng)
            if units[index] < unit_type_count:
                units[index] = (
                    units[index] + 1 + int(uniform * (unit_type_count - 1))
                ) % unit_type_count
            else:  # the id of a type from outside the corpus depends on what tests have reserved
                units[index] = int(uniform * unit_type_count)
