"""The model that runs every simulation, and the protocol of its observers."""

from dataclasses import replace
from functools import partial
from itertools import accumulate, count, pairwise
from pathlib import Path
from typing import Protocol

import mesa
import numpy as np

from firstwords.agents.caregivers.caregiver import Caregiver
from firstwords.agents.caregivers.context import CaregiverContext
from firstwords.agents.caregivers.experiment.pseudowords import StimulusUtteranceStore
from firstwords.agents.caregivers.settings import CaregiverSettings
from firstwords.agents.caregivers.turn_scheduler import TurnScheduler
from firstwords.agents.core.arrays import Flags, concatenate_arrays
from firstwords.agents.core.errors import InputError, StrategyError
from firstwords.agents.learner import Learner
from firstwords.agents.segmenter import Segmenter
from firstwords.agents.speech.alphabets import convert_speech
from firstwords.agents.speech.block import DEFAULT_BLOCK_SIZE, Block
from firstwords.agents.speech.connected.store import VARIANT_STREAM
from firstwords.agents.speech.corpora.load import load_speech, load_speech_by_child
from firstwords.agents.speech.settings import SpeechSettings
from firstwords.agents.speech.speech import Speech
from firstwords.agents.speech.utterance_batch import UtteranceBatch
from firstwords.agents.speech.utterance_store import UtteranceStore
from firstwords.agents.strategies.base import Strategy
from firstwords.agents.strategies.kernel import concatenate_batches, slice_batch
from firstwords.scenarios.compatibility import (
    resolve_syllabic_units,
    validate_strategy_compatibility,
)
from firstwords.scenarios.condition import Condition
from firstwords.simulation.environment import Environment
from firstwords.simulation.learner_context import build_input_context
from firstwords.simulation.pre_exposure import PreExposureQueue
from firstwords.simulation.strategy_errors import annotate_strategy_errors


class Observer(Protocol):
    """A measurement that is appended to `SegmentationModel.observers`. It changes no learner."""

    def get_next_checkpoint(self, model: SegmentationModel) -> int:
        """Return the utterance count, above `model.spoken`, that the next block must not pass."""

    def observe_block(self, model: SegmentationModel, block: Block) -> None:
        """Measure the learners' cuts of `block`. `model.spoken` does not yet include `block`."""


class SegmentationModel(mesa.Model):  # type: ignore[misc]
    """The caregivers of `condition`, with any learners and observers that are added.

    A step processes at most `block_size` utterances, and no result depends on that size. Mesa's
    random generator is left to users. Agents draw from streams that are keyed by name, so adding
    an agent does not change the draws of another.
    """

    def __init__(
        self,
        environment: Environment,
        condition: Condition,
        replicate: int = 0,
        block_size: int = DEFAULT_BLOCK_SIZE,
    ) -> None:
        super().__init__(rng=condition.seed)
        self.environment, self.condition, self.replicate = environment, condition, replicate
        self.block_size = block_size
        self.utterance_store = _create_utterance_store(environment, condition, replicate)
        self.total_utterance_count = environment.scoring.timeline.utterance_count
        self.spoken = 0
        """The number of utterances that all caregivers have said."""
        self.last_block: Block = self.utterance_store.build_block(np.zeros(0, np.int64))
        """The most recent block, with its gold boundaries."""
        self.heard: UtteranceBatch = self.last_block.batch
        """The input of the learners' most recent step, without gold boundaries."""
        self.saves_lexicons = False
        """Whether to fill each learner's `window_snapshots`, as scoring requires."""
        self.caregivers: list[Caregiver] = []
        self.learners: dict[str, Learner] = {}
        """The learners by name. Caregivers get feedback from the first."""
        self.observers: list[Observer] = []
        """The measurements, which observe each block in this order."""
        self._turn_scheduler = TurnScheduler()
        self._corpus_type_count = self.utterance_store.unit_type_count
        self._pre_exposure_queue = (
            PreExposureQueue(environment.pre_exposure, condition, replicate, self.utterance_store)
            if environment.pre_exposure
            else None
        )
        for spec in condition.caregiver_specs:
            Caregiver(self, spec.build_behaviour(), spec.settings)
        if condition.laboratory is not None:
            # The length and the test items depend on the stimuli, which each replicate generates.
            self.total_utterance_count = len(self.caregiver.planned_utterance_ids)
            items = condition.laboratory.get_item_test(self.caregiver.context).isolated_items
            new_unit_type_count = int(items.units.max()) + 1 - len(self.utterance_store.symbols)
            self.utterance_store.capacity += max(new_unit_type_count, 0)

    def step(self) -> None:
        """Simulate one block of utterances, after whatever remains of the pre-exposure.

        The block ends early if a caregiver needs feedback.
        """
        if self.running:
            self._simulate_block(merges_turns=False)

    def simulate_remaining_input(self) -> None:
        """Simulate to the end without Mesa's steps, in blocks that may span many turns."""
        while self.running:
            self._simulate_block(merges_turns=True)

    def _simulate_block(self, *, merges_turns: bool) -> None:
        while self.pending_pre_exposure_count:
            self.step_pre_exposure(DEFAULT_BLOCK_SIZE)
        for learner in self.learners.values():
            learner.window_snapshots = []

        # 1. The block ends at the earliest checkpoint of any observer.
        start, end = self.spoken, min(self.spoken + self.block_size, self.total_utterance_count)
        for observer in self.observers:
            end = min(end, observer.get_next_checkpoint(self))

        # 2. The caregivers speak, and the learners segment and learn, a turn at a time.
        turns = [self._simulate_turn(end)]
        while merges_turns and self.spoken < end:
            turns.append(self._simulate_turn(end))
        blocks, cuts_by_turn = zip(*turns, strict=True)
        self.last_block = block = self.utterance_store.concatenate_blocks(blocks)
        for learner, *cuts in zip(self.learners.values(), *cuts_by_turn, strict=False):
            learner.cuts = concatenate_arrays(cuts)

        # 3. The observers measure the cuts.
        end, self.spoken = self.spoken, start
        for observer in self.observers:
            observer.observe_block(self, block)
        self.spoken = end
        self.running: bool = end < self.total_utterance_count

    def _simulate_turn(self, end: int) -> tuple[Block, list[Flags]]:
        """Simulate until `spoken` is `end`, or a caregiver needs feedback.

        Return the block, and each learner's cuts. The first learner's are the feedback.
        """
        caregivers, scheduler = self.caregivers, self._turn_scheduler
        scheduler.allocate_utterances(caregivers, end - self.spoken)
        for caregiver in caregivers:
            caregiver.step()
        block = scheduler.build_block(caregivers, self.utterance_store)
        self.process_block(block)
        cuts = [learner.cuts for learner in self.learners.values()]
        for caregiver in caregivers if cuts else ():
            caregiver.record_feedback(block, cuts[0])
        self.spoken += len(block.utterance_ids)
        return block, cuts

    @property
    def pending_pre_exposure_count(self) -> int:
        """The number of unscored utterances that the learners have yet to hear."""
        return self._pre_exposure_queue.remaining_count if self._pre_exposure_queue else 0

    def step_pre_exposure(self, max_utterance_count: int) -> None:
        """Have the learners hear one block of the pre-exposure. No observer measures it."""
        assert self._pre_exposure_queue is not None
        block = self._pre_exposure_queue.pop_block(max_utterance_count)
        self.process_block(block, self._pre_exposure_queue.utterance_store)

    def process_block(self, block: Block, store: UtteranceStore | None = None) -> None:
        """Make `block` the last block, and step every learner. Observers are not notified.

        `store` is the source of `block`, if that is not `utterance_store`.
        """
        self.last_block = block
        parts = [(block.batch, 0, False)] if store else self._split_at_windows(block.batch)
        # Each learner hears the whole block before the next starts, so its tables stay in cache.
        for learner in self.learners.values():
            cuts = []
            for self.heard, first_index, ends_window in parts:
                try:
                    learner.step()
                except StrategyError as error:
                    error.utterance_index += first_index
                    source = store or self.utterance_store
                    with annotate_strategy_errors(learner.strategy_name, block, source):
                        raise
                cuts.append(learner.cuts)
                if ends_window:
                    learner.window_snapshots.append(learner.get_lexicon_snapshot())
            learner.cuts = concatenate_arrays(cuts)
        self.heard = block.batch

    def _split_at_windows(self, batch: UtteranceBatch) -> list[tuple[UtteranceBatch, int, bool]]:
        """Return each part of `batch`, its first index, and whether to save lexicons after it."""
        if not self.saves_lexicons:
            return [(batch, 0, False)]
        timeline, start = self.environment.scoring.timeline, self.spoken
        offsets = timeline.split_span(start, len(batch.offsets) - 1)
        return [
            (
                slice_batch(batch, first, end) if len(offsets) > 2 else batch,
                first,
                timeline.is_window_end(start + end),
            )
            for first, end in pairwise(offsets)
        ]

    @property
    def caregiver(self) -> Caregiver:
        """The first caregiver."""
        return self.caregivers[0]

    def add_learner(
        self, name: str, condition: Condition, learner_class: type[Learner] = Learner
    ) -> Learner:
        """Add and return the learner of `condition` for this model's replicate."""
        learner = learner_class(
            self, condition.build_strategy(self.replicate), name, cohort=condition.cohort
        )
        learner.strategy_name = condition.strategy_spec.name
        return learner

    def register_agent(self, agent: mesa.Agent) -> None:
        """Add `agent` to the model. Mesa calls this from the agent's constructor."""
        super().register_agent(agent)
        self._index_agents()

    def deregister_agent(self, agent: mesa.Agent) -> None:
        """Remove `agent` from the model. Mesa calls this from `agent.remove`."""
        super().deregister_agent(agent)
        self._index_agents()

    def create_caregiver_context(self, settings: CaregiverSettings) -> CaregiverContext:
        """Return the context of a new caregiver.

        A caregiver that is not one of the condition's inherits the first caregiver's speech keys,
        or only its `stress` and `unit` if `settings` names a corpus.
        """
        index, specs = len(self.caregivers), self.condition.caregiver_specs
        speeches = self.environment.speeches
        if index < len(specs) and settings is specs[index].settings:
            offsets = list(accumulate(map(len, speeches), initial=0))
            speech, first_utterance_id = speeches[index], offsets[index]
        else:
            explicit = settings.model_dump(exclude_unset=True)
            speech_keys = set(SpeechSettings.model_fields)
            inherited_keys = {"stress", "unit"} if "corpus" in explicit else speech_keys
            settings = CaregiverSettings.model_validate(
                specs[0].settings.model_dump(include=inherited_keys)
                | {"name": f"caregiver {index + 1}"}
                | explicit
            ).resolve_paths(Path.cwd())
            speech, first_utterance_id = speeches[0], 0
            if explicit.keys() & speech_keys:
                child = None if explicit.keys() & {"corpus", "children"} else self.condition.child
                speech = _load_added_speech(settings.speech_settings, child)
                speech = convert_speech(speech, speeches[0])
                first_utterance_id = int(self.utterance_store.add_speech(speech)[0])
        create_seed_sequence = partial(self._create_caregiver_seed_sequence, settings.name)
        return CaregiverContext(
            self.utterance_store, speech, first_utterance_id, settings, create_seed_sequence
        )

    def create_segmenter(self, name: str, strategy: Strategy, cohort: str) -> Segmenter:
        """Return the segmenter of a new learner.

        `name` is the strategy's name in messages, and `cohort` keys the random stream. A batch
        strategy makes its first pass over all the remaining utterances here.
        """
        store, caregivers = self.utterance_store, self.caregivers
        has_stress = self.condition.laboratory is not None or store.corpus.has_stress
        missing_stress_reason = "" if has_stress else f"{store.corpus.label} has none"
        uses_feedback = any(caregiver.uses_feedback for caregiver in caregivers)
        for rule in (rules := list(strategy.iter_all_variants())):
            validate_strategy_compatibility(
                name, rule, store.corpus, missing_stress_reason, uses_feedback
            )
        has_known_words = any(getattr(rule, "known_words", None) for rule in rules)
        context = build_input_context(
            self.condition,
            self.environment.speeches,
            self._index_audible_units() if has_known_words else {},
            self.environment.scoring.timeline.ages,
            self.pending_pre_exposure_count,
            self.spoken,
        )
        # Pre-exposure does not change the inventory that mishearing and smoothing are based on.
        queue = self._pre_exposure_queue
        unit_type_count = store.unit_type_count - (queue.added_type_count if queue else 0)
        segmenter = Segmenter(
            strategy,
            unit_type_count,
            self.condition.create_seed_sequence(self.replicate, "learner", cohort),
            store.capacity - unit_type_count,
            resolve_syllabic_units(strategy, self.condition, store.corpus, store.symbols),
            context,
        )
        if strategy.is_batch:
            remaining_utterance_ids = self._turn_scheduler.get_scheduled_utterances(
                caregivers, self.total_utterance_count - self.spoken
            )
            batches = [store.build_block(remaining_utterance_ids).batch]
            if queue:
                batches.insert(0, queue.build_remaining_block().batch)
            segmenter.run_first_pass(concatenate_batches(batches))
        return segmenter

    def allocate_learner_name(self, name: str | None, default: str) -> str:
        """Return `name`, or else `default` with any numeric suffix that makes it unique.

        Raise InputError if `name` is in use.
        """
        if name in self.learners:
            raise InputError(f"name must be unique; the household already has a learner '{name}'.")
        candidates = (f"{default} {suffix}" if suffix > 1 else default for suffix in count(1))
        return name or next(candidate for candidate in candidates if candidate not in self.learners)

    def _index_audible_units(self) -> dict[str, int]:
        """Return the id of each unit type of the input, without those that only tests have."""
        symbols, queue = self.utterance_store.symbols, self._pre_exposure_queue
        count = len(symbols) if self.condition.laboratory else self._corpus_type_count
        unit_ids = [*range(count), *(queue.unit_ids.tolist() if queue else ())]
        return {symbols[unit_id]: unit_id for unit_id in unit_ids}

    def _index_agents(self) -> None:
        self.caregivers = [agent for agent in self.agents if isinstance(agent, Caregiver)]
        self.learners = {agent.name: agent for agent in self.agents if isinstance(agent, Learner)}

    def _create_caregiver_seed_sequence(
        self, caregiver_name: str | None, stream_name: str
    ) -> np.random.SeedSequence:
        names = (stream_name, caregiver_name) if caregiver_name else (stream_name,)
        return self.condition.create_seed_sequence(self.replicate, *names)


def _load_added_speech(settings: SpeechSettings, child: str | None) -> Speech:
    """Return the speech of `settings` to `child`, or all of it if `child` is None."""
    if child is None:
        return load_speech(settings)
    if (speech := load_speech_by_child(settings).get(child)) is None:
        raise InputError(
            f"the caregiver's keys select no speech to {child}. Change them, or set children."
        )
    return speech


def _create_utterance_store(
    environment: Environment, condition: Condition, replicate: int
) -> UtteranceStore:
    if condition.laboratory is None:
        seed_sequence = condition.create_seed_sequence(replicate, VARIANT_STREAM)
        return environment.scoring.create_utterance_store(seed_sequence)
    speech = environment.speech
    if not condition.laboratory.uses_corpus:  # the unit inventory is then that of the stimuli
        speech = replace(speech.select_utterances([]), symbols=(), vocabulary=())
    return StimulusUtteranceStore(speech, spare_capacity=environment.scoring.spare_unit_capacity)
