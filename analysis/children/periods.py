"""One child's transcripts in order of age, divided into the periods of the prospective test."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from firstwords.agents.core.arrays import Floats, Ids, Offsets, compute_offsets, gather_row_indices
from firstwords.agents.speech.speech import Speech
from firstwords.analysis.children.thresholds import PERIOD_COUNT

# The age in months (inf if unknown), the child's utterances, and a number that distinguishes equal
# transcripts: a counter, or the transcript id if the child says nothing.
type _TranscriptKey = tuple[float, tuple[tuple[str, ...], ...], int]


class Tokens(NamedTuple):
    """One side's utterances: utterance `u` is `word_ids[offsets[u]:offsets[u + 1]]`."""

    word_ids: Offsets  # per token: an index into `ChildRecord.spellings`
    offsets: Offsets
    transcript_indices: Offsets  # per utterance: an index into `ChildRecord.periods`


class ChildRecord(NamedTuple):
    """What a child and its caregivers said, with words identified by spelling."""

    spellings: list[str]
    caregiver_tokens: Tokens  # in the order of the concatenated speech
    child_tokens: Tokens
    ages: Floats  # per transcript, ascending: in months, or NaN
    periods: Offsets  # per transcript: from 0, or PERIOD_COUNT if it belongs to no period


def build_child_record(child: str, speeches: Sequence[Speech]) -> ChildRecord:
    """Return the record of `child`, given the speech of each of its caregivers.

    A transcript that several caregivers share counts once. Transcripts with no age belong to no
    period, unless none has an age, in which case they keep the order of the corpus.
    """
    keys_by_speech = [_identify_transcripts(child, speech) for speech in speeches]
    ids_by_key = {key: id_ for keys in keys_by_speech for id_, key in keys.items()}
    ordered_keys = sorted(ids_by_key, key=lambda key: (key[0], ids_by_key[key]))
    indices = {key: index for index, key in enumerate(ordered_keys)}
    word_ids: dict[str, int] = {}

    def encode_words(spellings: Sequence[str]) -> Offsets:
        return np.array([word_ids.setdefault(word, len(word_ids)) for word in spellings], np.int64)

    caregiver_tokens = Tokens(
        np.concatenate(
            [
                encode_words([word.spelling for word in speech.vocabulary])[speech.words]
                for speech in speeches
            ]
        ),
        compute_offsets(np.concatenate([np.diff(speech.word_offsets) for speech in speeches])),
        np.concatenate(
            [
                _map_ids(speech.transcript, {id_: indices[key] for id_, key in keys.items()})
                for speech, keys in zip(speeches, keys_by_speech, strict=True)
            ]
        ),
    )
    utterance_counts = np.array([len(key[1]) for key in ordered_keys], np.int64)
    utterances = [utterance for key in ordered_keys for utterance in key[1]]
    child_tokens = Tokens(
        encode_words([word for utterance in utterances for word in utterance]),
        compute_offsets(map(len, utterances)),
        np.repeat(np.arange(len(ordered_keys)), utterance_counts),
    )
    ages = np.array([math.nan if math.isinf(key[0]) else key[0] for key in ordered_keys])
    return ChildRecord(list(word_ids), caregiver_tokens, child_tokens, ages, _assign_periods(ages))


def _identify_transcripts(child: str, speech: Speech) -> dict[int, _TranscriptKey]:
    """Return a key for each transcript id of `child` that is the same in any caregiver's speech."""
    transcript_ids, first_indices = np.unique(speech.transcript, return_index=True)
    ages = dict(zip(transcript_ids.tolist(), speech.age[first_indices].tolist(), strict=True))
    utterances: dict[int, list[tuple[str, ...]]] = {}
    if (child_speech := speech.child_speech) and child in child_speech.children:
        utterance_ids = np.flatnonzero(child_speech.child == child_speech.children.index(child))
        token_indices, offsets = gather_row_indices(child_speech.offsets, utterance_ids)
        words = np.array(child_speech.spellings, object)[child_speech.words[token_indices]].tolist()
        for transcript_id, age, start, end in zip(
            child_speech.transcript[utterance_ids].tolist(),
            child_speech.age[utterance_ids].tolist(),
            offsets[:-1].tolist(),
            offsets[1:].tolist(),
            strict=True,
        ):
            ages.setdefault(transcript_id, age)
            utterances.setdefault(transcript_id, []).append(tuple(words[start:end]))
    keys, content_counts = {}, Counter[object]()
    for transcript_id, age in sorted(ages.items()):
        content = math.inf if math.isnan(age) else age, tuple(utterances.get(transcript_id, ()))
        keys[transcript_id] = *content, content_counts[content] if content[1] else transcript_id
        content_counts[content] += 1
    return keys


def _map_ids(ids: Ids, mapping: dict[int, int]) -> Offsets:
    """Return `mapping[id]` for each of `ids`. The keys of `mapping` must be ascending."""
    return np.array(list(mapping.values()), np.int64)[np.searchsorted(list(mapping), ids)]


def _assign_periods(ages: Floats) -> Offsets:
    """Divide the transcripts into equal periods. Earlier periods take the remainder."""
    transcript_count = np.count_nonzero(~np.isnan(ages)) or len(ages)
    periods = np.full(len(ages), PERIOD_COUNT)
    if transcript_count >= PERIOD_COUNT:
        for period, indices in enumerate(np.array_split(np.arange(transcript_count), PERIOD_COUNT)):
            periods[indices] = period
    return periods
