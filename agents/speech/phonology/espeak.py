"""Conversion of non-English spellings to IPA with eSpeak, through the `phonemizer` extra."""

import os
import re
import unicodedata
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import filterfalse
from typing import Any, NamedTuple

lazy from phonemizer.separator import Separator

from firstwords.agents.core.errors import InputError, format_suggestion
from firstwords.agents.speech.phonology import vowelless
from firstwords.agents.speech.phonology.languages import is_same_language
from firstwords.agents.speech.phonology.phones import (
    LANGUAGE_FLAG_PATTERN,
    PRIMARY_STRESS,
    Phones,
    get_unstressed_phones,
    is_stressed,
    is_vowel,
    split_spaced_phones,
    strip_stress,
)
from firstwords.agents.speech.phonology.voices import (
    EspeakVoice,
    find_voice,
    get_carrier_letters,
    is_ipa,
    is_vowelless,
    load_voices,
)

_UNRELIABLE_LANGUAGES_BY_REASON = {
    "it merges tones, or writes them as vowels": ("cmn", "hak", "my", "shn", "th", "vi", "yue"),
    "it omits the vowels that the spelling omits": ("ar", "fa", "he", "sd", "ur"),
    "it adds syllables to common words": ("lt",),
}
_DICTIONARY_HINT = (
    "Set dictionary to a file that lists each word of the corpus and its phones, one word per "
    "line, such as 'casa k ˈa s a' or, with tones, '你好 n i3 h ao3'."
)


class EspeakPronunciation(NamedTuple):
    """The phones of one word, after its voice's corrections."""

    phones: Phones
    is_guessed: bool = False  # a loanword such as German "baby", or a word that eSpeak spells out


class _EspeakOutput(NamedTuple):
    phones: Phones  # after the voice's corrections
    word_count: int
    is_loanword: bool  # pronounced by another language's rules


def is_language_supported(language: str) -> bool:
    """Return whether eSpeak has a checked voice for the code `language`."""
    return find_voice(language) is not None and language in _list_supported_dialects()


def pronounce_words(words: Sequence[str], language: str) -> dict[str, EspeakPronunciation]:
    """Return the pronunciation in `language` of each of `words` that has a plausible one.

    Words are phonemized one at a time, because eSpeak merges the words of an utterance and would
    move gold boundaries. Raise InputError if `language` is not supported.
    """
    if (voice := find_voice(language)) is None or not is_language_supported(language):
        raise _create_unsupported_language_error(language)
    spellings = {word: voice.normalize_spelling(word) for word in words}
    pronunciations = {
        spelling: _pronounce_spelling(spelling, voice, language)
        for spelling in dict.fromkeys(spellings.values())
    }
    return {
        word: pronunciation
        for word, spelling in spellings.items()
        if (pronunciation := pronunciations[spelling])
    }


def _pronounce_spelling(
    spelling: str, voice: EspeakVoice, language: str
) -> EspeakPronunciation | None:
    """Try the overrides of `voice`, then eSpeak, then eSpeak on parts or in a carrier word."""
    if phones := voice.look_up_override(spelling):
        return EspeakPronunciation(phones)
    letters = vowelless.remove_punctuation(spelling)
    if len(letters) > 1 and is_vowelless(letters):
        return _pronounce_vowelless(letters, voice, language)
    if not letters or not voice.is_script_supported(spelling):
        return None
    return (
        _phonemize_spelling(spelling, voice, language)
        or _pronounce_parts(spelling, voice, language)
        or _pronounce_in_carrier(spelling, voice, language)
    )


def _phonemize_spelling(
    spelling: str, voice: EspeakVoice, language: str
) -> EspeakPronunciation | None:
    """Return eSpeak's corrected output for `spelling`, or None if it is implausible."""
    phones, word_count, is_loanword = _run_espeak(spelling, voice, language)
    if (
        word_count > 1 + spelling.count("-") + spelling.count("'")
        or (is_loanword and ("LATIN" not in voice.scripts or "'" in spelling))
        or not voice.is_plausible_pronunciation(spelling, phones)
        or _starts_with_letter_name(spelling, phones, voice, language)
    ):
        return None
    return EspeakPronunciation(phones, is_loanword)


def _starts_with_letter_name(
    spelling: str, phones: Phones, voice: EspeakVoice, language: str
) -> bool:
    """Return whether eSpeak spelled out the start of a cluster, as the c of French "chplouf"."""
    if len(spelling) < 3 or not spelling[:2].isalpha() or not is_vowelless(spelling[:2]):
        return False
    if not set(unicodedata.normalize("NFD", spelling[:3])).isdisjoint(voice.syllabic):
        return False
    name = get_unstressed_phones([_run_espeak(spelling[0], voice, language).phones])
    if not any(map(is_vowel, name)) or get_unstressed_phones([phones])[: len(name)] != name:
        return False
    # German "thema" also starts like the name of t, but a carrier vowel adds a syllable to it.
    carrier = _run_espeak(get_carrier_letters(spelling)[1] + spelling, voice, language)
    return sum(map(is_vowel, carrier.phones)) <= sum(map(is_vowel, phones))


def _pronounce_parts(
    spelling: str, voice: EspeakVoice, language: str
) -> EspeakPronunciation | None:
    """Pronounce separately the parts that hyphens or apostrophes join, as in "l'igloo"."""
    spellings = re.findall("[^-']+", spelling)
    if len(spellings) < 2:
        return None
    parts = [_pronounce_spelling(part, voice, language) for part in spellings]
    if not all(parts):
        return None
    phones = tuple(phone for part in filter(None, parts) for phone in part.phones)
    return EspeakPronunciation(phones, is_guessed=True)


def _pronounce_in_carrier(
    spelling: str, voice: EspeakVoice, language: str
) -> EspeakPronunciation | None:
    """Pronounce `spelling` after a letter, so that eSpeak neither spells it out nor expands it.

    That letter is a p before a vowel, and an a before a consonant.
    """
    if not (carrier_letters := get_carrier_letters(spelling)):
        return None
    carrier_word = carrier_letters[is_vowelless(spelling[0])] + spelling
    output = _run_espeak(carrier_word, voice, language)
    phones = output.phones[1:]
    if output.is_loanword or not voice.is_plausible_pronunciation(spelling, phones):
        return None
    if is_stressed(output.phones[0]):  # the stress moves from the carrier to the next vowel
        index = next((index for index, phone in enumerate(phones) if is_vowel(phone)), 0)
        phones = (
            *phones[:index],
            PRIMARY_STRESS + strip_stress(phones[index]),
            *phones[index + 1 :],
        )
    return EspeakPronunciation(phones, is_guessed=len(spelling) > 1)


def _pronounce_vowelless(
    letters: str, voice: EspeakVoice, language: str
) -> EspeakPronunciation | None:
    """Pronounce a word with a syllabic consonant (vlk), an initialism (wc) or a noise (tss)."""
    if voice.is_script_supported(letters) and (
        pronunciation := _phonemize_spelling(letters, voice, language)
    ):
        return pronunciation
    if not vowelless.is_pronounceable(letters):
        return None
    if vowelless.is_initialism(letters):
        phones = _run_espeak(letters, voice, language).phones
    else:
        # Between vowels, eSpeak gives each letter the sound that it has in the language.
        vowel = get_carrier_letters(letters)[1]
        carrier_word = vowel + vowelless.collapse_repeated_letters(letters) + vowel
        consonants = filterfalse(is_vowel, _run_espeak(carrier_word, voice, language).phones)
        phones = get_unstressed_phones([tuple(consonants)])
    return EspeakPronunciation(phones, is_guessed=True) if is_ipa(phones) else None


@lru_cache(maxsize=1 << 10)
def _run_espeak(spelling: str, voice: EspeakVoice, language: str) -> _EspeakOutput:
    (text,) = _get_backend(language).phonemize(
        [spelling], Separator(phone=" ", word="\t"), strip=True
    )
    is_loanword = bool(LANGUAGE_FLAG_PATTERN.search(text))
    text = LANGUAGE_FLAG_PATTERN.sub(" ", text)
    phones = (load_voices()["en"] if is_loanword else voice).repair_phones(
        spelling, split_spaced_phones(text)
    )
    return _EspeakOutput(phones, 1 + text.strip().count("\t"), is_loanword)


@cache
def _load_backend_class() -> Any:
    """Return phonemizer's `EspeakBackend`. Raise InputError if the extra is not installed."""
    try:
        import espeakng_loader
        from phonemizer.backend import EspeakBackend
    except ImportError:
        raise InputError(
            "Pronouncing a language other than English requires the phonemizer extra. "
            "In a clone, run: pip install '.[phonemizer]'"
        ) from None
    EspeakBackend.set_library(espeakng_loader.get_library_path())
    # eSpeak exits the process if it cannot find its data. This variable works with every version
    # of phonemizer.
    os.environ["ESPEAK_DATA_PATH"] = espeakng_loader.get_data_path()
    return EspeakBackend


@cache
def _get_backend(language: str) -> Any:
    return _load_backend_class()(language, with_stress=True, language_switch="keep-flags")


@cache
def _list_supported_dialects() -> list[str]:
    return sorted(filter(find_voice, _load_backend_class().supported_languages()))


def _create_unsupported_language_error(language: str) -> InputError:
    for reason, languages in _UNRELIABLE_LANGUAGES_BY_REASON.items():
        if language.partition("-")[0] in languages:
            return InputError(
                f"eSpeak is unreliable for language = '{language}': {reason}. {_DICTIONARY_HINT}"
            )
    # A similar code is seldom a related language, so only the language's dialects are suggested.
    suggestion = (
        format_suggestion(
            language,
            [
                dialect
                for dialect in _list_supported_dialects()
                if is_same_language(dialect, language)
            ],
        )
        if find_voice(language)
        else f"The checked languages are {', '.join(load_voices())}."
    )
    return InputError(
        f"eSpeak has no voice for language = '{language}' whose syllables have been checked. "
        f"{suggestion} {_DICTIONARY_HINT}"
    )
