"""Parser for pronouncing dictionaries, in which each line is a word followed by its phones."""

import re
from itertools import chain

from firstwords.agents.speech.phonology.notation import SYLLABLE_SEPARATOR
from firstwords.agents.speech.phonology.phones import (
    ARPABET_VOWELS,
    PRIMARY_STRESS,
    Phones,
    Syllables,
    has_vowel_and_consonant,
    is_arpabet,
    is_vowel,
    split_spaced_phones,
    split_unspaced_phones,
)
from firstwords.agents.speech.readers.list_files import ListFile
from firstwords.agents.speech.spelling.orthography import tokenize_text

DICTIONARY_COLUMNS = ("word", "pronunciation")

_ENTRY_PATTERN = re.compile(r'"?([^\s,;"]+?)(?:\(\d+\))?"?(?:[\s,;"]+(.*))?')
_TONE_PATTERN = re.compile("[0-9˥-˩¹²³⁴⁵⁶]")
_EXAMPLE_ENTRIES = {True: "horsie HH AO1 R S IY0", False: "casa k ˈa s a"}  # by `uses_arpabet`


def parse_dictionary(list_file: ListFile, *, uses_arpabet: bool) -> dict[str, Syllables]:
    """Return the first pronunciation of each word of `list_file`.

    Phones are ARPAbet if `uses_arpabet`, and otherwise IPA. An entry with no syllable separator is
    returned as one syllable, to be syllabified later. Raise InputError if an entry is malformed.
    """
    entries: dict[str, Syllables] = {}
    example = f"Example entry: {_EXAMPLE_ENTRIES[uses_arpabet]}"
    for line_number, line in list_file.entries:
        match = _ENTRY_PATTERN.fullmatch(line)
        words = tokenize_text(match[1]) if match else []
        syllables = _parse_syllables(match[2] or "") if match else ()
        if len(words) != 1 or not syllables:
            raise list_file.document.create_error(
                line_number, f"expected a word and its phones; got '{line[:40]}'. {example}"
            )
        if uses_arpabet:
            syllables = tuple(tuple(map(str.upper, phones)) for phones in syllables)
        else:
            syllables = _normalize_ipa(syllables)
        for phones in syllables:
            if message := _find_phone_error(phones, uses_arpabet):
                raise list_file.document.create_error(line_number, f"{message}. {example}")
        entries.setdefault(words[0], syllables)
    return entries


def _parse_syllables(pronunciation: str) -> Syllables:
    text = re.sub(r'[,;"/=\[\]]', " ", pronunciation).replace("'", PRIMARY_STRESS).strip()
    # Standard IPA has no spaces between phones, and a dot or a hyphen between syllables.
    segments = re.split("[.-]", text)
    if not re.search(r"[\s|A-Z]", text) and any(map(_has_multiple_phones, segments)):
        text = SYLLABLE_SEPARATOR.join(segments)
    syllable_texts = re.sub("[.-]", " ", text).split(SYLLABLE_SEPARATOR)
    return tuple(filter(None, map(split_spaced_phones, syllable_texts)))


def _normalize_ipa(syllables: Syllables) -> Syllables:
    """Split unspaced syllables into one phone per letter, and attach tones to their vowels."""
    tokens = list(chain.from_iterable(syllables))
    if len(tokens) == 1 or (
        len(tokens) == len(syllables) and any(map(_has_multiple_phones, tokens))
    ):
        syllables = tuple(map(split_unspaced_phones, tokens))
    return (
        tuple(map(_attach_tones, syllables)) if _TONE_PATTERN.search("".join(tokens)) else syllables
    )


def _attach_tones(phones: Phones) -> Phones:
    """Merge each tone with the preceding vowels into one nucleus: `h a o 3` becomes `h ao3`."""
    merged: list[str] = []
    for phone in phones:
        segment, tone = _TONE_PATTERN.sub("", phone), "".join(_TONE_PATTERN.findall(phone))
        if (
            is_vowel(segment)
            and merged
            and is_vowel(merged[-1])
            and not _TONE_PATTERN.search(merged[-1])
        ):
            merged[-1] += segment
        elif segment or not merged:
            merged.append(segment)
        vowel_indices = (index for index, symbol in enumerate(merged) if is_vowel(symbol))
        merged[max(vowel_indices, default=-1)] += tone
    return tuple(merged)


def _has_multiple_phones(token: str) -> bool:
    return has_vowel_and_consonant(_TONE_PATTERN.sub("", token))


def _find_phone_error(phones: Phones, uses_arpabet: bool) -> str:
    """Return an error message for the first invalid phone, or "" if all are valid."""
    for phone in phones:
        if uses_arpabet and not is_arpabet(phone):
            return f"'{phone[:30]}' is not an ARPAbet phone; English entries must use ARPAbet"
        if uses_arpabet and phone in ARPABET_VOWELS:
            return f"the vowel {phone} needs a stress digit: 1 (primary), 2 (secondary) or 0 (none)"
        if not uses_arpabet and _has_multiple_phones(phone):
            return f"'{phone[:30]}' contains more than one phone; separate phones with spaces"
    return ""
