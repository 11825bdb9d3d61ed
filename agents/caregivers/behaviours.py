"""The base classes of caregiver behaviours, and the built-in behaviours that use a corpus."""

from abc import abstractmethod
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from pydantic import Field

from firstwords.agents.caregivers.context import CaregiverContext
from firstwords.agents.caregivers.settings import CaregiverSettings
from firstwords.agents.core.arrays import Flags, Ids, Offsets
from firstwords.agents.plugins.base import Plugin
from firstwords.agents.speech.block import Block
from firstwords.agents.speech.speech import Speech


class TurnFeedback(NamedTuple):
    """The block of one caregiver turn, with the learner's cuts (one flag per unit)."""

    block: Block
    cuts: Flags

    @property
    def word_ids(self) -> Ids:
        """The word id of each token in the turn."""
        block = self.block.gold_block
        return block.word_ids[block.boundaries]

    @property
    def is_missed(self) -> Flags:
        """For each token, whether the learner failed to segment it exactly."""
        return ~self.block.find_correct_words(self.cuts)


class Behaviour(Plugin):
    """The base class of behaviours.

    Fields are immutable parameters. Mutable state belongs in the `CaregiverContext`.
    """

    @property
    def is_random(self) -> bool:
        """Whether the output can differ between households that use the same corpus order."""
        return False

    def resolve_paths(self, base_directory: Path) -> Self:
        """Return a copy with its files loaded, resolving relative paths from `base_directory`."""
        return self

    def validate_speech(self, speech: Speech, settings: CaregiverSettings) -> None:
        """Raise InputError if the behaviour cannot use `speech`, loaded with `settings`."""

    def plan_utterances(self, context: CaregiverContext, utterance_count: int) -> Offsets:
        """Return the planned utterance ids for a household of `utterance_count` utterances."""
        return context.order_utterances(utterance_count)


class RespondingBehaviour(Behaviour):
    """The base class of behaviours that speak in turns and receive the learner's segmentation."""

    turn: int = Field(
        100,
        ge=1,
        le=1_000_000,
        description="The number of corpus utterances per turn. The caregiver observes the "
        "learner's segmentation between turns.",
    )

    @abstractmethod
    def speak(self, context: CaregiverContext, planned: Offsets, last: TurnFeedback) -> Offsets:
        """Return the utterance ids of the next turn.

        Args:
            context: The caregiver's corpus, random generators and state.
            planned: The next planned utterance ids, which the result replaces.
            last: Feedback on the previous turn. It is empty on the first call.
        """


class Corpus(Behaviour):
    """The caregiver produces the corpus utterances regardless of the learner's segmentation.

    This is the default behaviour.
    """


class Noncontingent(RespondingBehaviour):
    """The caregiver occasionally repeats in isolation a word from its previous turn, chosen
    independently of the learner's segmentation.

    This is the control for `Responsive`. Given the same seed and parameters, both insert the same
    number of isolated words at the same positions.

    >>> Noncontingent(probability=0.2).turn
    100
    """

    probability: float = Field(
        0.1,
        ge=0,
        le=1,
        description="The probability that an isolated word precedes each corpus utterance.",
    )

    @property
    def is_random(self) -> bool:
        return self.probability > 0

    def speak(self, context: CaregiverContext, planned: Offsets, last: TurnFeedback) -> Offsets:
        if not len(last.cuts):
            # One call for the whole vocabulary is much faster than a small call in every turn.
            context.pronounce_sentences([(word,) for word in context.speech.vocabulary])
            return planned
        is_preceded = context.get_rng("moments").random(len(planned)) < self.probability
        (insertion_indices,) = is_preceded.nonzero()
        candidate_ids = self.get_candidate_word_ids(context, last)
        draws = context.get_rng("words").integers(len(candidate_ids), size=len(insertion_indices))
        # On arrays as short as a turn, this is several times as fast as np.insert.
        utterance_ids = planned.repeat(1 + is_preceded)
        utterance_ids[insertion_indices + np.arange(len(draws))] = context.pronounce_words(
            candidate_ids[draws].tolist()
        )
        return utterance_ids

    def get_candidate_word_ids(self, context: CaregiverContext, last: TurnFeedback) -> Ids:
        """Return the word ids, one per token, from which isolated words are sampled."""
        return last.word_ids


class Responsive(Noncontingent):
    """The caregiver occasionally repeats in isolation a word from its previous turn that the
    learner failed to segment.

    After a turn with no missed word, it samples from the most recent turn that had one, so it
    inserts as many words as its control, `Noncontingent`. Before the first miss, it samples from
    all words of the previous turn.

    >>> Responsive(probability=0.2, turn=20).probability
    0.2
    """

    def get_candidate_word_ids(self, context: CaregiverContext, last: TurnFeedback) -> Ids:
        latest_misses: list[Ids] = context.get_or_create("latest misses", list)
        if len(missed_word_ids := last.word_ids[last.is_missed]):
            latest_misses[:] = [missed_word_ids]
        return latest_misses[0] if latest_misses else last.word_ids
