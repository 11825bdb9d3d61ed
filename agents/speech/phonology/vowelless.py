"""Words with no written vowel: hums (mhmh), noises (tss) and initialisms (dvd)."""

import re
import unicodedata

from firstwords.agents.speech.phonology import cmu
from firstwords.agents.speech.phonology.phones import Phones, split_spaced_phones

# Interjections with the same IPA in every language. Any letter may be repeated.
_INTERJECTION_PHONES = {
    re.compile(pattern): split_spaced_phones(phones)
    for pattern, phones in {
        "mm+|m+h+|мм+|μμ+": "m",
        "h+m+|х+м+|χ+μ+": "h m",
        "(m+h+|h+m+h+)m+": "m h m",
        "s+c?h+|шш+": "ʃ",
        "ss+": "s",
        "zz+": "z",
        "b+r+": "b r",
        "g+r+": "ɡ r",
        "p+f+": "p f",
        "p+s+t+": "p s t",
    }.items()
}
# The letters of a hum are their own IPA. Without an h or a repetition, km is an abbreviation.
_HUM_PATTERN = re.compile(r"(?=.*(?:h|([mn]).*\1))[hkmn]{2,}")
# A short string that has no h and no doubled letter, and whose letters seldom spell a noise.
_INITIALISM_PATTERN = re.compile(r"(?!.*(?:h|(.)\1))(?=.*[cdjvw]|[bgkpt]+$|sms$)[a-z]{2,4}")
_SILENT_PUNCTUATION = str.maketrans("", "", "-'")
_ENGLISH_CONSONANTS = {letter: letter.upper() for letter in "bdfgklmnprstvwz"} | {
    "c": "K",
    "ch": "CH",
    "ck": "K",
    "h": "HH",
    "j": "JH",
    "ng": "NG",
    "ph": "F",
    "sch": "SH",
    "sh": "SH",
    "tch": "CH",
    "th": "TH",
}
_ENGLISH_GRAPHEME_PATTERN = re.compile("[st]ch|[cpst]h|ck|ng|.")


def remove_punctuation(spelling: str) -> str:
    """Return `spelling` without its hyphens and apostrophes."""
    return spelling.translate(_SILENT_PUNCTUATION)


def collapse_repeated_letters(spelling: str) -> str:
    """Return `spelling` with each run of one letter reduced to that letter."""
    return re.sub(r"(.)\1+", r"\1", spelling)


def look_up_interjection(spelling: str) -> Phones | None:
    """Return the IPA of `spelling` if it is a hum, or an interjection that all languages share."""
    letters = remove_punctuation(spelling)
    for pattern, phones in _INTERJECTION_PHONES.items():
        if pattern.fullmatch(letters):
            return phones
    return tuple(collapse_repeated_letters(letters)) if _HUM_PATTERN.fullmatch(letters) else None


def is_pronounceable(letters: str) -> bool:
    """Return whether `letters` are all lowercase letters that spell a sound of their own.

    A q does not, and transcribers write x for what they could not hear.
    """
    return all(unicodedata.category(letter) == "Ll" and letter not in "qx" for letter in letters)


def is_initialism(letters: str) -> bool:
    """Return whether the vowelless `letters` are said by their names (wc) and not their sounds."""
    return bool(_INITIALISM_PATTERN.fullmatch(letters))


def pronounce_english_word(word: str) -> Phones | None:
    """Return the ARPAbet of the vowelless `word`, or None if one of its letters has no sound."""
    letters = remove_punctuation(word)
    graphemes = _ENGLISH_GRAPHEME_PATTERN.findall(collapse_repeated_letters(letters))
    if not set(graphemes) <= _ENGLISH_CONSONANTS.keys():
        return None
    if is_initialism(letters):
        return tuple(phone for letter in letters for phone in cmu.look_up_word(f"{letter}.") or ())
    return tuple(_ENGLISH_CONSONANTS[grapheme] for grapheme in graphemes)
