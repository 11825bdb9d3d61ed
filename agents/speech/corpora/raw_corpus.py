"""Array representation of a corpus's utterances, before filtering and pronunciation."""

from array import array
from collections.abc import Hashable, Iterable
from itertools import islice, repeat
from typing import NamedTuple

import numpy as np

from firstwords.agents.core.arrays import Ids, compute_offsets
from firstwords.agents.speech.readers.transcript import Transcript, UtteranceMetadata
from firstwords.agents.speech.tokens import Tokens

PHONETIC_PREFIX = "/"  # distinguishes a pronunciation from a spelling with the same letters

_CHUNK_SIZE = 500  # utterances


class IdMap[Key: Hashable](dict[Key, int]):
    """A dict that assigns consecutive IDs from 0 to missing keys."""

    def __missing__(self, key: Key) -> int:
        self[key] = len(self)
        return self[key]


class UtteranceGroup(NamedTuple):
    """The attributes that many utterances share, so that filters run once per group."""

    file_index: int  # index into `RawCorpus.files`
    metadata: UtteranceMetadata
    language: str


class RawCorpus(NamedTuple):
    """All utterances of a corpus's files, in file order."""

    files: list[Transcript]  # without their utterances
    groups: list[UtteranceGroup]
    word_types: list[str]  # a pronunciation starts with PHONETIC_PREFIX

    tokens: Tokens  # indices into `word_types`
    group_ids: Ids  # per utterance: index into `groups`
    line_numbers: Ids
    sequence_numbers: Ids


def build_raw_corpus(transcripts: Iterable[Transcript]) -> RawCorpus:
    """Consume the utterances of `transcripts` and encode their words as IDs."""
    files: list[Transcript] = []
    groups: IdMap[tuple[int, UtteranceMetadata, str]] = IdMap()
    word_ids_by_form: IdMap[str] = IdMap()
    word_ids, lengths, group_ids, line_numbers, sequence_numbers = columns = [
        array("i") for _ in range(5)
    ]
    for transcript in transcripts:
        utterances = iter(transcript.utterances)
        prefix = "" if transcript.is_orthographic else PHONETIC_PREFIX
        while chunk := list(islice(utterances, _CHUNK_SIZE)):
            chunk_line_numbers, texts, metadata, languages, chunk_sequence_numbers = zip(
                *chunk, strict=True
            )
            words = " ".join(texts).split()
            word_counts = [text.count(" ") + 1 if text else 0 for text in texts]
            forms = map(prefix.__add__, words) if prefix else words
            word_ids.fromlist(list(map(word_ids_by_form.__getitem__, forms)))
            lengths.fromlist(word_counts)
            keys = zip(repeat(len(files)), metadata, languages)
            group_ids.fromlist(list(map(groups.__getitem__, keys)))
            line_numbers.fromlist(list(chunk_line_numbers))
            sequence_numbers.fromlist(list(chunk_sequence_numbers))
        files.append(transcript._replace(utterances=()))
    token_ids, token_counts, *utterance_columns = (
        np.frombuffer(column, np.int32) for column in columns
    )
    tokens = Tokens(token_ids, compute_offsets(token_counts.astype(np.int64)))
    return RawCorpus(
        files,
        list(map(UtteranceGroup._make, groups)),
        list(word_ids_by_form),
        tokens,
        *utterance_columns,
    )
