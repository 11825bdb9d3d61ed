"""The unit types that can be the nucleus of a syllable, for strategies that are told them."""

from collections.abc import Collection, Sequence
from functools import lru_cache

import numpy as np

from firstwords.agents.core.arrays import Flags
from firstwords.agents.core.errors import InputError
from firstwords.agents.speech.alphabets import detect_alphabet
from firstwords.agents.speech.phonology.notation import unescape_phone
from firstwords.agents.speech.phonology.phones import is_vowel, strip_stress
from firstwords.agents.speech.speech import Speech

MIN_VOWEL_SHARE = 0.8  # of word tokens; fewer have a vowel only if some vowels are not known


def flag_syllabic_units(speech: Speech, symbols: Sequence[str], vowels: Collection[str]) -> Flags:
    """Return for each of `symbols`, unit types in the alphabet of `speech`, whether it is syllabic.

    Every syllable is. A phone is if it is one of `vowels` or, if that is empty, a vowel of ARPAbet
    or IPA. Raise InputError if the alphabet is custom and `vowels` is empty, or if too few
    words have one.
    """
    if speech.unit == "syllable":
        return np.ones(len(symbols), np.bool_)
    phones = list(map(unescape_phone, symbols))
    inventory = " ".join(sorted(phones))
    if not vowels:
        if detect_alphabet(speech) == "custom":
            raise InputError(
                f"caregiver.vowels must list the syllabic phones of {speech.label}, whose alphabet "
                "is neither ARPAbet nor IPA. Set it to a list, or to a string with one character "
                f"per phone. The phones are: {inventory}"
            )
        return np.array(list(map(is_vowel, phones)), np.bool_)
    unstressed_vowels = frozenset(map(strip_stress, vowels))
    if phones and (share := compute_vowel_share(speech, unstressed_vowels)) < MIN_VOWEL_SHARE:
        raise InputError(
            f"caregiver.vowels must include every syllabic phone of {speech.label}; got "
            f"{' '.join(vowels)}, which only {share:.0%} of its words have. "
            f"The phones are: {inventory}"
        )
    return np.array([phone in unstressed_vowels for phone in phones], np.bool_)


@lru_cache(maxsize=2)  # every learner of a corpus asks
def compute_vowel_share(speech: Speech, vowels: frozenset[str] = frozenset()) -> float:
    """Return the share of the word tokens of `speech` that have one of the unstressed `vowels`.

    If `vowels` is empty, those of ARPAbet and IPA count.
    """
    has_vowel = [
        not vowels.isdisjoint(map(strip_stress, word.phones))
        if vowels
        else any(map(is_vowel, word.phones))
        for word in speech.vocabulary
    ]
    return float(np.array(has_vowel)[speech.words].mean())
