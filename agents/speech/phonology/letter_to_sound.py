"""English grapheme-to-phoneme prediction by a small neural network fitted to CMUdict.

The network decodes a word from its last letter to its first, since English stress is assigned from
the right edge. It predicts each letter's phones (usually one, and sometimes none or two) from the
surrounding letters and the phones already predicted. `benchmarks/fit_letter_to_sound.py` fits the
weights. They are integers, so every sum is exact and predictions are identical on every machine.
"""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firstwords.agents.speech.phonology.phones import (
    ARPABET_CONSONANTS,
    ARPABET_VOWELS,
    Phones,
    is_stressed,
    is_vowel,
)

WEIGHTS_PATH = Path(__file__).parents[1] / "data" / "letter-to-sound.npz"

_LETTER_WINDOW_RADIUS = 6
_PHONE_WINDOW_SIZE = 4
_MAX_SYLLABLE_COUNT = 4
_PHONE_VALUES = [
    "",
    *sorted(ARPABET_CONSONANTS),
    *(vowel + stress for vowel in sorted(ARPABET_VOWELS) for stress in "012"),
]
_SYLLABLE_COUNTS = range(_MAX_SYLLABLE_COUNT + 1)
_VOWEL_RUN_PATTERN = re.compile("[aeiouy]+")

# The possible values of each categorical feature. The network has a one-hot input per value.
_FEATURE_VALUES: list[Sequence[object]] = [
    *[" abcdefghijklmnopqrstuvwxyz"] * (2 * _LETTER_WINDOW_RADIUS + 1),
    *[_PHONE_VALUES] * _PHONE_WINDOW_SIZE,
    _SYLLABLE_COUNTS,  # the number of preceding runs of vowel letters
    # The number of following syllables, and whether one of them has primary stress.
    [(count, has_stress) for count in _SYLLABLE_COUNTS for has_stress in (False, True)],
]
_INPUT_INDICES = [
    {
        value: input_index
        for input_index, value in enumerate(values, sum(map(len, _FEATURE_VALUES[:feature_index])))
    }
    for feature_index, values in enumerate(_FEATURE_VALUES)
]
INPUT_COUNT = sum(map(len, _FEATURE_VALUES))


class _Network(NamedTuple):
    layers: list[NDArray[np.float64]]  # weight matrices, from input to output
    output_phones: list[Phones]  # the phones that each output unit represents


@cache
def _load_network() -> _Network:
    with np.load(WEIGHTS_PATH) as archive:
        layers = [archive[name].astype(np.float64) for name in ("first", "second", "third")]
        return _Network(layers, [tuple(phones.split()) for phones in archive["outputs"].tolist()])


def compute_feature_indices(word: str, letter_index: int, following_phones: Phones) -> list[int]:
    """Return the indices of the active inputs for `word[letter_index]`.

    `following_phones` are the phones of the letters after it.
    """
    padding = " " * _LETTER_WINDOW_RADIUS
    features = [
        *(padding + word + padding)[letter_index : letter_index + 2 * _LETTER_WINDOW_RADIUS + 1],
        *(following_phones + ("",) * _PHONE_WINDOW_SIZE)[:_PHONE_WINDOW_SIZE],
        min(len(_VOWEL_RUN_PATTERN.findall(word, 0, letter_index)), _MAX_SYLLABLE_COUNT),
        (
            min(sum(map(is_vowel, following_phones)), _MAX_SYLLABLE_COUNT),
            any(map(is_stressed, following_phones)),
        ),
    ]
    return list(map(dict.__getitem__, _INPUT_INDICES, features, strict=True))


@cache
def predict_phones(word: str) -> Phones:
    """Return the most probable phones of `word` (letters a to z only), with one primary stress."""
    (input_weights, hidden_weights, output_weights), output_phones = _load_network()
    phones: Phones = ()
    for letter_index in reversed(range(len(word))):
        feature_indices = compute_feature_indices(word, letter_index, phones)
        activations = input_weights.take(feature_indices, axis=0).sum(axis=0).clip(0)
        logits = (activations @ hidden_weights).clip(0) @ output_weights
        phones = output_phones[logits.argmax()] + phones
    return _assign_primary_stress(phones)


def _assign_primary_stress(phones: Phones) -> Phones:
    """Give primary stress to the first of the most stressed vowels, and demote any other."""
    vowel_indices = [index for index, phone in enumerate(phones) if is_vowel(phone)]
    primary_index = min(
        vowel_indices, key=lambda index: "120".index(phones[index][-1]), default=None
    )
    return tuple(
        phone[:-1] + "1" if index == primary_index else phone.replace("1", "2")
        for index, phone in enumerate(phones)
    )
