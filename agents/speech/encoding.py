"""Encoding of word tokens as arrays of units, stress and boundaries."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from firstwords.agents.core.arrays import Flags, Ids, Offsets, compute_offsets, gather_row_indices
from firstwords.agents.speech.phonology.notation import format_phones
from firstwords.agents.speech.phonology.phones import (
    Phones,
    get_unstressed_phones,
    is_stressed,
    is_vowel,
)
from firstwords.agents.speech.settings import StressMode, Unit
from firstwords.agents.speech.speech import Word


class EncodedSpeech(NamedTuple):
    """The result of `encode_words`. Each field is passed by name to the same field of `Speech`."""

    units: Ids
    stress: Flags
    ends: Flags
    offsets: Offsets
    symbols: tuple[str, ...]


class EncodingOptions(NamedTuple):
    """The unit and stress mode of the encoding, and whether the corpus marks syllables."""

    unit: Unit
    stress: StressMode
    is_syllabified: bool


def encode_words(
    vocabulary: Sequence[Word],
    function_words: Flags | None,
    word_ids: Ids,
    word_offsets: Offsets,
    options: EncodingOptions,
    symbols: Sequence[str] = (),
) -> EncodedSpeech:
    """Encode each word type once, and copy the encoding to its tokens.

    Args:
        vocabulary: The word types.
        function_words: One flag per word type, or None if the language has no list.
        word_ids: For each token, an index into `vocabulary`.
        word_offsets: Utterance `u` has the tokens `word_offsets[u]:word_offsets[u + 1]`.
        options: The unit and the stress mode.
        symbols: Existing unit symbols, which keep their ids. New symbols are appended.
    """
    units_by_word = [word.split_into_units(options.unit) for word in vocabulary]
    ids_by_symbol = {symbol: unit_id for unit_id, symbol in enumerate(symbols)}
    ids_by_phones = {
        phones: ids_by_symbol.setdefault(
            format_phones(get_unstressed_phones([phones])), len(ids_by_symbol)
        )
        for phones in dict.fromkeys(chain.from_iterable(units_by_word))
    }
    units = np.fromiter(
        map(ids_by_phones.__getitem__, chain.from_iterable(units_by_word)), np.int32
    )
    stress_values = [value for word in vocabulary for value in _iter_unit_stress(word, options)]

    positions, word_starts = gather_row_indices(compute_offsets(map(len, units_by_word)), word_ids)
    boundaries = np.zeros(len(positions), np.bool_)
    boundaries[word_starts[1:] - 1] = True
    offsets = word_starts[word_offsets]

    stress = np.array([value is True for value in stress_values], np.bool_)[positions]
    if options.stress == "none":
        stress[:] = False
    elif options.stress == "content" and function_words is not None:
        stress &= ~np.repeat(function_words[word_ids], np.diff(word_starts))
    elif options.stress == "reduced":
        is_nucleus = np.array([value is not None for value in stress_values], np.bool_)[positions]
        _reduce_stress(stress, np.flatnonzero(is_nucleus), offsets)
    return EncodedSpeech(units[positions], stress, boundaries, offsets, tuple(ids_by_symbol))


def _iter_unit_stress(word: Word, options: EncodingOptions) -> Iterator[bool | None]:
    """Yield whether each unit of `word` is stressed, or None for a phone that is no nucleus."""
    for syllable in word.syllables:
        if options.unit == "syllable":
            yield any(map(is_stressed, syllable))
        else:
            yield from _compute_phone_stress(syllable, options.is_syllabified)


def _compute_phone_stress(phones: Phones, is_single_syllable: bool) -> list[bool | None]:
    stress_values: list[bool | None] = [None] * len(phones)
    vowel_indices = [index for index, phone in enumerate(phones) if is_vowel(phone)] or [0]
    # IPA may put the stress mark before the onset, so assign it to the next vowel.
    stressed_indices = [
        next((vowel for vowel in vowel_indices if vowel >= index), vowel_indices[-1])
        for index, phone in enumerate(phones)
        if is_stressed(phone)
    ]
    for index in (stressed_indices or vowel_indices)[:1] if is_single_syllable else vowel_indices:
        stress_values[index] = index in stressed_indices
    return stress_values


def _reduce_stress(stress: Flags, nucleus_positions: Offsets, offsets: Offsets) -> None:
    """Clear `stress` on each syllable whose successor in the same utterance is stressed."""
    utterance_ids = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))[nucleus_positions]
    is_clash = stress[nucleus_positions[1:]] & (utterance_ids[1:] == utterance_ids[:-1])
    stress[nucleus_positions[:-1][is_clash]] = False
