"""Artificial languages, and the generation of streams under word-order constraints."""

from dataclasses import dataclass

import numpy as np

from firstwords.agents.caregivers.experiment.pseudowords import Pseudoword, build_speech_from_words
from firstwords.agents.core.arrays import Floats, Ids, Offsets, compute_offsets
from firstwords.agents.core.jit import compile_inline
from firstwords.agents.speech.speech import Speech

_NO_SET = -1


def compute_token_counts(frequencies: tuple[int, ...], token_count: int) -> Offsets:
    """Return each word's share of `token_count` tokens, in proportion to `frequencies`."""
    return np.diff(token_count * compute_offsets(frequencies) // sum(frequencies))


@dataclass(frozen=True)
class ArtificialLanguage:
    """Pseudowords with relative frequencies and ordering constraints.

    Unless `order` is "free", adjacent tokens never belong to the same exclusion set. Most sets
    contain a single word.
    """

    words: list[Pseudoword]
    frequencies: tuple[int, ...]
    exclusion_set_ids: tuple[int, ...]  # per word
    order: str

    def generate_speech(
        self, template: Speech, token_count: int, sentence_length: int, rng: np.random.Generator
    ) -> Speech:
        """Return a random stream of `token_count` words, with the metadata of `template`.

        Each utterance has `sentence_length` words. If that is 0, the stream is one utterance.
        """
        word_offsets = np.append(
            np.arange(0, token_count, sentence_length or token_count), token_count
        )
        word_ids = self._generate_word_ids(token_count, sentence_length, rng)
        return build_speech_from_words(template, self.words, word_ids, word_offsets)

    def _generate_word_ids(
        self, token_count: int, sentence_length: int, rng: np.random.Generator
    ) -> Ids:
        """Return `token_count` word ids, with counts exactly proportional to `frequencies`."""
        type_count = len(self.words)
        counts = compute_token_counts(self.frequencies, token_count)
        if self.order == "free":
            return rng.permutation(np.repeat(np.arange(type_count, dtype=np.int32), counts))
        window_size = sentence_length if self.order == "spread" else 0
        max_per_window = -(-window_size // type_count) if window_size else token_count
        set_ids = np.array(self.exclusion_set_ids, np.int64)
        word_ids = np.zeros(token_count, np.int32)
        set_counts = np.bincount(set_ids, counts, type_count).astype(np.int64)
        quotas, cumulative_weights = np.zeros((2, type_count), np.int64)
        _sample_tokens(
            counts,
            set_ids,
            set_counts,
            window_size or token_count,
            max_per_window,
            quotas,
            cumulative_weights,
            rng.random(token_count),
            word_ids,
        )
        return word_ids


@compile_inline
def _sample_tokens(
    remaining_counts: Offsets,
    set_ids: Offsets,
    remaining_set_counts: Offsets,
    window_size: int,
    max_per_window: int,
    quotas: Offsets,
    cumulative_weights: Offsets,
    uniform_samples: Floats,
    word_ids: Ids,
) -> None:
    """Fill `word_ids` by sampling words in proportion to their `remaining_counts`.

    Two constraints apply: adjacent tokens have different `set_ids`, and a word occurs at most
    `max_per_window` times per `window_size` tokens. If the final tokens cannot satisfy both, the
    second is relaxed first. `quotas` and `cumulative_weights` are per-word scratch arrays.
    """
    previous_set_id = _NO_SET
    for index in range(len(word_ids)):
        slot_count, total_quota = min(window_size - index % window_size, len(word_ids) - index), 0
        for word_id in range(len(remaining_counts)):
            quotas[word_id] = (
                quotas[word_id]
                if index % window_size
                else min(max_per_window, remaining_counts[word_id])
            )
            total_quota += quotas[word_id]
        forced_set_id = _NO_SET
        for word_id in range(len(remaining_counts)):
            # A set that must fill over half of the remaining stream or window has to come next.
            dominates_stream = 2 * remaining_set_counts[set_ids[word_id]] > len(word_ids) - index
            dominates_window = (
                quotas[word_id] > 0 and 2 * (total_quota - quotas[word_id]) < slot_count
            )
            if set_ids[word_id] != previous_set_id and (
                dominates_stream or (dominates_window and forced_set_id == _NO_SET)
            ):
                forced_set_id = set_ids[word_id]
        total_weight = 0
        for constraint_count in (2, 1, 0):
            for word_id in range(len(remaining_counts)):
                may_follow = (
                    set_ids[word_id] != previous_set_id
                    if forced_set_id == _NO_SET
                    else set_ids[word_id] == forced_set_id
                )
                total_weight += remaining_counts[word_id] * (
                    (constraint_count < 1 or may_follow)
                    and (constraint_count < 2 or quotas[word_id] > 0)
                )
                cumulative_weights[word_id] = total_weight
            if total_weight:
                break
        word_id = 0
        while cumulative_weights[word_id] <= uniform_samples[index] * total_weight:
            word_id += 1
        word_ids[index], previous_set_id = word_id, set_ids[word_id]
        remaining_counts[word_id] -= 1
        quotas[word_id] -= 1
        remaining_set_counts[previous_set_id] -= 1
