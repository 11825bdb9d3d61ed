"""The per-caregiver corpus, random generators and state that are passed to a behaviour."""

from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np

from firstwords.agents.caregivers.order import iter_passes
from firstwords.agents.caregivers.settings import CaregiverSettings
from firstwords.agents.core.arrays import Offsets
from firstwords.agents.core.errors import InputError
from firstwords.agents.core.single_entry_cache import get_or_compute
from firstwords.agents.speech.speech import Speech
from firstwords.agents.speech.text_input import Sentence, transcribe_sentences
from firstwords.agents.speech.utterance_store import UtteranceStore


class CaregiverContext:
    """One caregiver's corpus, random generators and mutable state.

    Args:
        utterance_store: The household's store, to which all utterance ids refer.
        speech: The caregiver's corpus.
        first_utterance_id: The id in `utterance_store` of the first utterance of `speech`.
        settings: The caregiver's settings.
        seed_factory: Maps the name of a random stream to its seed.
    """

    def __init__(
        self,
        utterance_store: UtteranceStore,
        speech: Speech,
        first_utterance_id: int,
        settings: CaregiverSettings,
        seed_factory: Callable[[str], np.random.SeedSequence],
    ) -> None:
        self.utterance_store, self.speech, self.settings = utterance_store, speech, settings
        self._first_utterance_id, self._seed_factory = first_utterance_id, seed_factory
        self._ids_by_sentence: dict[Sentence, int] = {}
        self._ids_by_word_id: dict[int, int] = {}
        self._state: dict[str, Any] = {}

    def get_rng(self, name: str) -> np.random.Generator:
        """Return the generator of the random stream `name`, creating it on first use."""
        return self.get_or_create(
            f"rng {name}", lambda: np.random.default_rng(self._seed_factory(name))
        )

    def get_or_create[Value](self, name: str, factory: Callable[[], Value]) -> Value:
        """Return the state stored under `name`, calling `factory` to create it on first use."""
        if name not in self._state:
            self._state[name] = factory()
        return cast(Value, self._state[name])

    def order_utterances(self, utterance_count: int) -> Offsets:
        """Return `utterance_count` ids of corpus utterances, ordered by `settings.order`.

        If `settings.is_single_pass`, the result is at most as long as the corpus.
        """
        corpus_size, order = len(self.speech), self.settings.order
        if self.settings.is_single_pass:
            utterance_count = min(utterance_count, corpus_size)
        passes = iter_passes(corpus_size, utterance_count, order, self._seed_factory("caregiver"))
        indices: Offsets = np.concatenate([np.zeros(0, np.int64), *passes])
        return self._first_utterance_id + indices

    def pronounce_sentences(self, sentences: Sequence[Sentence]) -> Offsets:
        """Return the utterance ids of `sentences`, each of which must be hashable.

        New sentences are transcribed with the corpus's pronunciation and added to the store.
        """
        ids = self._ids_by_sentence
        if new_sentences := [text for text in dict.fromkeys(sentences) if text not in ids]:
            if not all(new_sentences):
                raise InputError("an utterance must contain at least one word; got an empty one.")
            # Households in turn often begin with the same sentences, such as a whole vocabulary.
            arguments = self.speech, new_sentences, self.settings.speech_settings
            speech = get_or_compute(
                "sentences", arguments, lambda: transcribe_sentences(*arguments)
            )
            new_ids = self.utterance_store.add_speech(speech)
            ids.update(zip(new_sentences, new_ids.tolist(), strict=True))
        return np.array([ids[sentence] for sentence in sentences], np.int64)

    def pronounce_words(self, word_ids: Sequence[int]) -> list[int]:
        """Return the utterance id of each of the store's `word_ids`, said in isolation."""
        ids = self._ids_by_word_id
        if new_word_ids := [word_id for word_id in word_ids if word_id not in ids]:
            sentences = [(self.utterance_store.get_word(word_id),) for word_id in new_word_ids]
            ids.update(zip(new_word_ids, self.pronounce_sentences(sentences).tolist(), strict=True))
        return [ids[word_id] for word_id in word_ids]
