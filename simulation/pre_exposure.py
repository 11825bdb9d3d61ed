"""Pre-exposure: the speech that learners hear, unscored, before a corpus or an experiment."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from firstwords.agents.caregivers.order import iter_passes
from firstwords.agents.core.arrays import Offsets
from firstwords.agents.core.errors import InputError
from firstwords.agents.speech.alphabets import convert_speech
from firstwords.agents.speech.block import Block
from firstwords.agents.speech.connected.store import create_corpus_store
from firstwords.agents.speech.settings import SpeechSettings
from firstwords.agents.speech.speech import Speech
from firstwords.agents.speech.utterance_store import UtteranceStore
from firstwords.scenarios.condition import Condition
from firstwords.scenarios.schema import OTHER_CHILDREN
from firstwords.simulation.corpus_overlap import flag_overlap
from firstwords.simulation.corpus_split import build_held_out_settings


@dataclass(frozen=True)
class PreExposure:
    """`utterance_count` utterances of `speech`, which is in the household's alphabet."""

    speech: Speech
    utterance_count: int
    order: str
    stream_names: tuple[str, ...]  # of the random stream that orders it
    overlap_share: float = 0.0  # of the scored speech, that is also in `speech`

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "_shared_store"}

    def create_utterance_store(self, condition: Condition, replicate: int) -> UtteranceStore:
        """Return a store of `speech` alone, so that scoring never indexes it."""
        if not self.speech.has_variants:
            return self._shared_store
        return create_corpus_store(
            self.speech, partial(condition.create_seed_sequence, replicate, *self.stream_names)
        )

    @cached_property
    def _shared_store(self) -> UtteranceStore:
        return create_corpus_store(self.speech, lambda name: np.random.SeedSequence(0))


class PreExposureQueue:
    """The part of `pre_exposure` that one household has yet to hear.

    Its unit types are added to `household_store`, whose unit ids its blocks have.
    """

    def __init__(
        self,
        pre_exposure: PreExposure,
        condition: Condition,
        replicate: int,
        household_store: UtteranceStore,
    ) -> None:
        self.remaining_count = pre_exposure.utterance_count
        self.utterance_store = pre_exposure.create_utterance_store(condition, replicate)
        previous_type_count = household_store.unit_type_count
        self.unit_ids = household_store.add_unit_types(self.utterance_store.symbols)
        """The household's id of each unit type of `utterance_store`."""
        self.added_type_count = household_store.unit_type_count - previous_type_count
        self._iter_passes = partial(
            iter_passes,
            len(pre_exposure.speech),
            pre_exposure.utterance_count,
            pre_exposure.order,
            condition.create_seed_sequence(replicate, *pre_exposure.stream_names),
        )
        self._passes, self._pending_ids = self._iter_passes(), np.zeros(0, np.int64)

    def pop_block(self, max_utterance_count: int) -> Block:
        """Remove and return between 1 and `max_utterance_count` of the remaining utterances."""
        if not len(self._pending_ids):
            self._pending_ids = next(self._passes)
        utterance_ids, self._pending_ids = np.split(self._pending_ids, [max_utterance_count])
        self.remaining_count -= len(utterance_ids)
        return self._build_block(utterance_ids)

    def build_remaining_block(self) -> Block:
        """Return all the remaining utterances, without removing them."""
        utterance_ids = np.concatenate([*self._iter_passes()])
        return self._build_block(utterance_ids[len(utterance_ids) - self.remaining_count :])

    def _build_block(self, utterance_ids: Offsets) -> Block:
        block = self.utterance_store.build_block(utterance_ids)
        return block._replace(batch=block.batch._replace(units=self.unit_ids[block.batch.units]))


def build_laboratory_pre_exposure(condition: Condition, speech: Speech) -> PreExposure | None:
    """Return the `raised_on` utterances of the caregiver's `speech` that precede an experiment."""
    settings, laboratory = condition.caregiver_settings, condition.laboratory
    if laboratory is None or not laboratory.raised_on:
        return None
    stream_names = ("caregiver", settings.name) if settings.name else ("caregiver",)
    return PreExposure(speech, laboratory.raised_on, settings.order, stream_names)


def resolve_speech_settings(condition: Condition) -> tuple[SpeechSettings, bool]:
    """Return the settings of `[pre_exposure]`, and whether the household's children are excluded.

    Keys that it does not set are inherited from the first caregiver, as for a held-out corpus.
    """
    assert condition.pre_exposure is not None
    keys = condition.pre_exposure.get_speech_keys()
    children = tuple(name.lower() for name in keys.get("children") or ())
    excludes_household_children = children == (OTHER_CHILDREN,) or (
        condition.child is not None and not children
    )
    if excludes_household_children:
        keys["children"] = None
    return build_held_out_settings(
        keys, condition.caregiver_settings.speech_settings
    ), excludes_household_children


def select_speech(
    speech: Speech,
    household_speeches: Sequence[Speech],
    excludes_household_children: bool,
    test_speeches: Sequence[Speech],
) -> Speech:
    """Return the part of `speech` that is neither excluded nor in `test_speeches`.

    It is in the alphabet of `household_speeches`. Raise InputError if nothing remains.
    """
    if speech.unit != household_speeches[0].unit:
        raise InputError(
            f"the unit of {speech.label} is '{speech.unit}', but the caregiver's is "
            f"'{household_speeches[0].unit}'. Set caregiver.unit = \"phone\"."
        )
    is_kept = np.ones(len(speech), np.bool_)
    if excludes_household_children:
        household_names = {
            heard.children[index]
            for heard in household_speeches
            for index in np.unique(heard.child)
        }
        is_kept = ~np.isin(speech.children, list(household_names - {""}))[speech.child]
        if not is_kept.any() or "" in household_names:
            raise InputError(
                f"the speech selected from {speech.label} has none to other children than the "
                "household's. Set corpus to another corpus, or widen the min_age, max_age or roles "
                "that it inherits from the caregiver."
            )
    speech = convert_speech(speech, household_speeches[0])
    for test_speech in test_speeches:
        is_kept &= ~flag_overlap(speech, test_speech)
    if not is_kept.any():
        raise InputError(
            f"all of {speech.label} overlaps with the speech from which analysis.held_out is "
            "taken. Set corpus to another corpus."
        )
    return (
        speech
        if is_kept.all()
        else speech.select_utterances(np.flatnonzero(is_kept)).drop_unused_types()
    )


def build_pre_exposure(condition: Condition, speech: Speech, overlap_share: float) -> PreExposure:
    """Return the `[pre_exposure]` of `condition`. Raise InputError if `speech` is too short."""
    settings, caregiver = condition.pre_exposure, condition.caregiver_settings
    assert settings is not None
    utterance_count = len(speech) if settings.utterances is None else settings.utterances
    order = settings.order or caregiver.order
    can_repeat = order == "sampled" or (
        caregiver.repeat if settings.repeat is None else settings.repeat
    )
    if utterance_count > len(speech) and not can_repeat:
        raise InputError(
            f"utterances = {utterance_count:,} is more than the {len(speech):,} utterances of "
            f"{speech.label} that are available. Lower utterances, or set repeat = true."
        )
    return PreExposure(speech, utterance_count, order, ("pre-exposure",), overlap_share)
