"""The Mesa agent that produces utterances."""

from typing import Any

import mesa
import numpy as np

from firstwords.agents.caregivers.behaviours import Behaviour, RespondingBehaviour, TurnFeedback
from firstwords.agents.caregivers.context import CaregiverContext
from firstwords.agents.caregivers.registry import BEHAVIOURS
from firstwords.agents.caregivers.settings import CaregiverSettings
from firstwords.agents.core.arrays import Flags, Offsets, concatenate_arrays
from firstwords.agents.core.errors import InputError
from firstwords.agents.core.validation import KeyPath, validate_model
from firstwords.agents.plugins.schedule import resolve_count
from firstwords.agents.speech.block import Block
from firstwords.agents.speech.speech import Speech

_EMPTY_IDS: Offsets = np.zeros(0, np.int64)
_MAX_EMPTY_TURNS = 1000


class Caregiver(mesa.Agent):  # type: ignore[misc]
    """An agent that speaks to the learners of a household.

    Args:
        model: The household. The constructor registers the caregiver with it.
        behaviour: A behaviour's name, class or instance.
        settings: Validated settings, used instead of the `[caregiver]` keys in `keys`.
        **keys: Keys of a scenario's `[caregiver]` table, such as `corpus`, `order`, `name` or
            `share`, and parameters of the behaviour. If no key describes a corpus, the caregiver
            uses the household's corpus.

    >>> import firstwords
    >>> household = firstwords.Household(corpus_size=1000, seed=1)
    >>> father = Caregiver(household, name="father", order="shuffled", share=0.25)
    >>> household.step()
    >>> father.spoken, household.spoken
    (5, 20)
    """

    def __init__(
        self,
        model: mesa.Model,
        behaviour: Any = "corpus",
        settings: CaregiverSettings | None = None,
        **keys: Any,
    ) -> None:
        if settings is None:
            values = {key: keys.pop(key) for key in keys.keys() & CaregiverSettings.model_fields}
            settings = validate_model(CaregiverSettings, values, _create_error)
        self.behaviour: Behaviour = BEHAVIOURS.build_plugin(behaviour, keys)[1]
        self._behaviour_steps = self.behaviour.build_steps(resolve_count)
        self.context: CaregiverContext = model.create_caregiver_context(settings)
        self.name, self.share = self.context.settings.name or "caregiver", settings.share
        self.planned_utterance_ids = self.behaviour.plan_utterances(
            self.context, model.total_utterance_count
        )
        super().__init__(model)
        self.spoken = 0
        """The number of utterances produced so far."""
        self.requested_utterance_count = 0
        """The number of utterances that the model requests in the current step."""
        self.step_utterance_ids = _EMPTY_IDS
        """The utterances produced in the current step."""
        self.pending_utterance_ids = (
            _EMPTY_IDS if self.uses_feedback else self.planned_utterance_ids
        )
        """The queue of utterances that can be produced without further feedback."""
        self._plan_offset = len(self.pending_utterance_ids)
        self._feedback: list[TurnFeedback] = []  # one per step since the last turn began

    @property
    def speech(self) -> Speech:
        return self.context.speech

    @property
    def uses_feedback(self) -> bool:
        return isinstance(self.behaviour, RespondingBehaviour)

    def step(self) -> None:
        """Dequeue `requested_utterance_count` utterances into `step_utterance_ids`."""
        self.step_utterance_ids, self.pending_utterance_ids = (
            self.pending_utterance_ids[: self.requested_utterance_count],
            self.pending_utterance_ids[self.requested_utterance_count :],
        )
        self.spoken += len(self.step_utterance_ids)

    def say(self, *sentences: str) -> None:
        """Insert `sentences`, in ordinary spelling, at the front of the utterance queue."""
        self.pending_utterance_ids = np.concatenate(
            [self.context.pronounce_sentences(sentences), self.pending_utterance_ids]
        )

    def record_feedback(self, block: Block, cuts: Flags) -> None:
        """Store the learner's `cuts` (one per unit of `block`) for this caregiver's utterances."""
        if not (self.uses_feedback and len(self.step_utterance_ids)):
            return
        if len(self.step_utterance_ids) < len(block.utterance_ids):
            is_speaker = block.speaker_ids == self.unique_id
            cuts = cuts[np.repeat(is_speaker, np.diff(block.batch.offsets))]
            block = self.context.utterance_store.build_block(self.step_utterance_ids)
        self._feedback.append(TurnFeedback(block, cuts.copy()))

    def prepare_turn(self) -> None:
        """Refill the utterance queue if it is empty. Raise InputError if that is impossible."""
        for _ in range(_MAX_EMPTY_TURNS):
            if len(self.pending_utterance_ids):
                return
            self.pending_utterance_ids = self._generate_turn()
        raise InputError(
            f"the {self.name} produced no utterances in {_MAX_EMPTY_TURNS:,} consecutive turns."
        )

    def _generate_turn(self) -> Offsets:
        if self._behaviour_steps.changes:  # a change applies from the next turn that begins
            self.behaviour = self._behaviour_steps.get_value(self.model.spoken)
        # The plan can end before the run does if the behaviour has dropped planned utterances.
        if self._plan_offset == len(self.planned_utterance_ids):
            self.planned_utterance_ids = self.behaviour.plan_utterances(
                self.context, 2 * len(self.planned_utterance_ids)
            )
        remaining_ids: Offsets = self.planned_utterance_ids[self._plan_offset :]
        if not len(remaining_ids):
            raise InputError(
                f"the {self.name} has come to the end of {self.speech.label} after "
                f"{self.spoken:,} utterances. Set `utterances` lower, or repeat = true."
            )
        if not isinstance(self.behaviour, RespondingBehaviour):
            self._plan_offset += len(remaining_ids)
            return remaining_ids
        planned_ids = remaining_ids[: self.behaviour.turn]
        self._plan_offset += len(planned_ids)
        return self.behaviour.speak(self.context, planned_ids, self._pop_feedback())

    def _pop_feedback(self) -> TurnFeedback:
        """Return all the feedback since the last call, which is empty before the first step."""
        store, steps, self._feedback = self.context.utterance_store, self._feedback, []
        if not steps:
            return TurnFeedback(store.build_block(_EMPTY_IDS), np.zeros(0, np.bool_))
        blocks, cuts = zip(*steps, strict=True)
        return TurnFeedback(store.concatenate_blocks(blocks), concatenate_arrays(cuts))


def _create_error(key_path: KeyPath, message: str) -> InputError:
    return InputError(f"{', '.join(map(str, ['Caregiver', *key_path]))}: {message}")
