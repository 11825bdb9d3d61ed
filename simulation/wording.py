"""Identifiers of words and utterances that do not depend on how a corpus is pronounced."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from firstwords.agents.core.arrays import compute_offsets
from firstwords.agents.speech.phonology.phones import get_unstressed_phones
from firstwords.agents.speech.speech import Speech
from firstwords.agents.speech.spelling.respelling import find_spelling

type Wordings = NDArray[np.uint64]  # per utterance or word token: a hash of its letters

# Odd bases of polynomial hashes modulo 2**64, over letters and over utterances.
_LETTER_BASE, _UTTERANCE_BASE = 0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F


def compute_canonical_words(speeches: Sequence[Speech]) -> list[list[str]]:
    """Return a canonical form for each entry of each vocabulary, or "" for an unused entry.

    Words have the same form if equal spellings or equal unstressed phones connect them. ARPAbet
    with no spelling is spelled from the dictionary. The form is that of the most frequent word.
    """
    parents: dict[str, str] = {}  # a disjoint-set forest of spellings and phone strings

    def find_root(form: str) -> str:
        while (parent := parents.setdefault(form, form)) != form:
            form = parent
        return form

    token_counts: Counter[str] = Counter()
    forms_by_speech = []
    for speech in speeches:
        forms = [""] * len(speech.vocabulary)
        word_ids, counts = np.unique(speech.words, return_counts=True)
        for word_id, count in zip(word_ids.tolist(), counts.tolist(), strict=True):
            word = speech.vocabulary[word_id]
            phones = get_unstressed_phones(word.syllables)
            phone_string = " ".join(phones) + " "  # no spelling ends in a space
            inferred_spelling = speech.uses_arpabet and not word.spelling and find_spelling(phones)
            forms[word_id] = word.spelling or inferred_spelling or phone_string
            parents[find_root(phone_string)] = find_root(forms[word_id])
            token_counts[forms[word_id]] += count
        forms_by_speech.append(forms)
    canonical_forms = {find_root(form): form for form, _ in reversed(token_counts.most_common())}
    return [
        [form and canonical_forms[find_root(form)] for form in forms] for forms in forms_by_speech
    ]


def hash_wordings(speeches: Sequence[Speech]) -> list[Wordings]:
    """Return a hash of each utterance's canonical letters, for comparison among `speeches`.

    The hash ignores word boundaries, so "any more" equals "anymore".
    """
    wordings = []
    for speech, forms in zip(speeches, compute_canonical_words(speeches), strict=True):
        words = [form.replace("-", "").encode() for form in forms]
        word_hashes = np.array(list(map(_hash_bytes, words)), np.uint64)
        offsets = compute_offsets(np.array(list(map(len, words)))[speech.words])
        first_tokens, word_counts = speech.word_offsets[:-1], np.diff(speech.word_offsets)
        exponents = offsets[:-1] - np.repeat(offsets[first_tokens], word_counts)
        powers = np.cumprod(np.full(exponents.max() + 1, _LETTER_BASE, np.uint64))
        wordings.append(
            np.add.reduceat(word_hashes[speech.words] * powers[exponents], first_tokens)
        )
    return wordings


def hash_words(speeches: Sequence[Speech]) -> list[Wordings]:
    """Return a hash of each word token's canonical form, for comparison among `speeches`."""
    return [
        np.array([_hash_bytes(form.encode()) for form in forms], np.uint64)[speech.words]
        for speech, forms in zip(speeches, compute_canonical_words(speeches), strict=True)
    ]


def hash_passages(wordings: Wordings, length: int) -> Wordings:
    """Return a hash of each sequence of `length` consecutive utterances or word tokens."""
    passages = np.zeros(max(len(wordings) - length + 1, 0), np.uint64)
    for offset in range(length):
        passages = passages * np.uint64(_UTTERANCE_BASE) + wordings[offset:][: len(passages)]
    return passages


def _hash_bytes(data: bytes) -> int:
    value = 0
    for byte in reversed(data):
        value = (value * _LETTER_BASE + byte) % 2**64
    return value
