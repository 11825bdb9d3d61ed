"""Detection of the separators and the stress mark of a phonetic transcription."""

import re
from functools import lru_cache
from typing import NamedTuple

from firstwords.agents.core.errors import InputError
from firstwords.agents.speech.phonology import notation
from firstwords.agents.speech.phonology.phones import (
    ARPABET_VOWELS,
    PRIMARY_STRESS,
    Phones,
    Syllables,
    has_vowel_and_consonant,
    is_arpabet,
    is_arpabet_inventory,
    is_vowel,
    split_spaced_phones,
    split_unspaced_phones,
    strip_stress,
)
from firstwords.agents.speech.readers.files import Document
from firstwords.agents.speech.settings import SpeechSettings

WORD_BOUNDARY = "WORD_BOUNDARY"  # the word separator of IPA-CHILDES
_WORD_SEPARATOR = re.compile(r"(?i:word_boundary)|</?\w+>|[|#_/‖;,+]+|\t| {2,}")
_IPA_SYMBOL = re.compile("[ɐ-ʯː]")


class Separators(NamedTuple):
    """The syllable and phone separators within a word."""

    syllable: str  # "" if syllables are not marked
    phone: str  # "" if each letter is a phone

    def parse_word(self, word: str) -> Syllables:
        """Split `word` into syllables of phones, omitting empty syllables."""
        segments = word.split(self.syllable) if self.syllable else [word]
        if self.syllable and not self.phone:
            segments = [fragment for segment in segments for fragment in _split_at_stress(segment)]
        return tuple(filter(None, (_split_phones(segment, self.phone) for segment in segments)))


NATIVE_SEPARATORS = Separators(notation.SYLLABLE_SEPARATOR, notation.PHONE_SEPARATOR)


@lru_cache(maxsize=1 << 15)
def _split_phones(syllable: str, separator: str) -> Phones:
    if not separator:
        return tuple(map(notation.unescape_phone, split_unspaced_phones("".join(syllable.split()))))
    return tuple(
        map(notation.unescape_phone, split_spaced_phones(syllable.replace(separator, " ")))
    )


def _split_at_stress(segment: str) -> list[str]:
    """Split `segment` at IPA stress marks, which can replace a separator, as in baˈna.na."""
    syllables = [""]
    for fragment in re.split("(?=[ˈˌ])", segment):
        if is_vowel(syllables[-1]) and is_vowel(fragment):
            syllables.append(fragment)
        else:
            syllables[-1] += fragment
    return syllables


def split_words(line: str, word_separator: str) -> list[str]:
    """Return the non-empty words of `line`. A `word_separator` of " " matches any whitespace."""
    if word_separator == " ":
        return line.split()
    return [word for word in map(str.strip, line.split(word_separator)) if word]


def find_word_separator_candidates(text_prefix: str) -> list[str] | None:
    """Return the possible word separators if `text_prefix` has spaced phones; otherwise None."""
    lines = [line.strip() for line in text_prefix.split("\n")]
    candidates = list(
        dict.fromkeys(mark for line in lines for mark in _WORD_SEPARATOR.findall(line))
    )
    if explicit_markers := [mark for mark in candidates if mark.upper() == WORD_BOUNDARY]:
        return explicit_markers
    segments = _WORD_SEPARATOR.sub(" ", text_prefix).split()
    phone_count = sum(map(_is_possible_phone, segments))
    # With few spaces, these are one-phone words, or phones separated by the candidates.
    has_spaced_phones = len(text_prefix.split()) > max(len(segments) / 2, 2 * sum(map(bool, lines)))
    if candidates:
        return candidates if has_spaced_phones and phone_count >= 0.8 * len(segments) > 0 else None
    return [] if has_spaced_phones and phone_count >= max(0.95 * len(segments), 8) else None


def _is_possible_phone(segment: str) -> bool:
    if is_arpabet(segment.upper()):
        return True
    is_short = len(split_unspaced_phones(segment.strip("'"))) <= 2 + (not segment.isascii())
    return (
        is_short
        and not has_vowel_and_consonant(segment.strip("'ˈˌ.-"))
        and not re.search(r"\S\.\S", segment)
    )


def detect_word_separator(document: Document, text_prefix: str, settings: SpeechSettings) -> str:
    """Return `settings.word_separator` if set; otherwise detect it from `text_prefix`.

    It is a space unless spaces separate phones. Raise InputError, citing `document`, if ambiguous.
    """
    if settings.word_separator:
        return settings.word_separator
    candidates = (
        find_word_separator_candidates(text_prefix)
        if settings.phone_separator in (None, " ")
        else None
    )
    if candidates is None:
        return " "
    candidates = [mark for mark in candidates if mark != settings.syllable_separator]
    non_whitespace = [mark for mark in candidates if mark.strip()]
    if len(non_whitespace) == 1 and _is_line_terminator(text_prefix, *non_whitespace):
        return non_whitespace[0]
    if len(candidates) == 1:
        return candidates[0]
    hint = f" This file has {' and '.join(map(repr, candidates[:4]))}." if candidates else ""
    raise InputError(
        f"{document.name} seems to have spaces between its phones. Set word_separator to the mark "
        f"between its words.{hint} If each phone is a word, set word_separator = ' '."
    )


def _is_line_terminator(text_prefix: str, mark: str) -> bool:
    """Return whether `mark` ends the first line; then it ends words, and spaces are padding."""
    return text_prefix.strip().partition("\n")[0].rstrip().endswith(mark)


def normalize_stress_marks(document: Document, words: list[str], mark: str | None) -> list[str]:
    """Return `words` with `mark`, which may follow its vowel, replaced by the IPA stress mark.

    Raise InputError, citing `document`, if `mark` is None and an apostrophe may mark stress.
    """
    if mark is None:
        text = " ".join(words)
        if "'" in text and PRIMARY_STRESS not in text and _IPA_SYMBOL.search(text):
            raise InputError(
                f"{document.name} has ' among its phones. Set stress_mark = \"'\" if it marks "
                'stress, or stress_mark = "" if it is a phone.'
            )
    if not mark:
        return words
    escaped_mark = re.escape(mark)
    text = f" {' '.join(words)} "
    if re.search(rf"[\s.|/]{escaped_mark}", text) or not re.search(rf"{escaped_mark}[\s.|/]", text):
        return [word.replace(mark, PRIMARY_STRESS) for word in words]
    phone_pattern = r"[^\s.|/]+?" if any(" " in word for word in words) else r"[^\s.|/ː]ː?"
    return [
        re.sub(f"({phone_pattern}){escaped_mark}", rf"{PRIMARY_STRESS}\1", word) for word in words
    ]


def detect_separators(
    document: Document, words: list[str], word_separator: str, settings: SpeechSettings
) -> Separators:
    """Return the separators in `settings`, detecting any that is unset from `words`.

    Raise InputError if one is ambiguous in `document`, or equals another or `word_separator`.
    """
    syllable_separator, phone_separator = settings.syllable_separator, settings.phone_separator
    reserved_separators = [
        mark for mark in (word_separator, syllable_separator, phone_separator) if mark
    ]
    if len(set(reserved_separators)) < len(reserved_separators):
        raise InputError(
            "word_separator (a space by default), syllable_separator and phone_separator must "
            f"all differ; got {', '.join(map(repr, reserved_separators))}."
        )
    text = " ".join(words)
    if syllable_separator is None:
        syllable_separator = _detect_syllable_separator(document, text, reserved_separators)
    if phone_separator is None:
        phone_separator = _detect_phone_separator(
            document, words, syllable_separator, reserved_separators
        )
    return Separators(syllable_separator, phone_separator)


def _detect_syllable_separator(
    document: Document, text: str, reserved_separators: list[str]
) -> str:
    if " " not in reserved_separators:  # among spaced phones, a standalone . or - is not a phone
        standalone_marks = {
            mark for mark in ".-" if f" {mark} " in text and mark not in reserved_separators
        }
        if len(standalone_marks) == 1:
            return standalone_marks.pop()
    counts = {mark: 0 if mark in reserved_separators else text.count(mark) for mark in "/|"}
    rare_mark, common_mark = sorted(counts, key=counts.__getitem__)
    # A much rarer mark is a phone, as in some Spanish corpora.
    if counts[rare_mark] * 10 > counts[common_mark]:
        raise InputError(
            f"{document.name} could have its syllables separated by '|' or by '/'. "
            "Set syllable_separator."
        )
    if (
        not counts[common_mark]
        and "." in text
        and "." not in reserved_separators
        and reserved_separators[1:]
    ):
        return "."  # the settings specify a different phone separator
    return "" if common_mark in reserved_separators else common_mark


def _detect_phone_joiner(
    document: Document, syllables: list[str], reserved_separators: list[str]
) -> str:
    """Return "-" or "_" if it separates phones, or else "". Outside IPA, either may be a phone."""
    text = " ".join(syllables)
    for mark in "-_":
        if mark in reserved_separators or not re.search(rf"\S{mark}\S", text):
            continue
        segments = text.replace(mark, " ").split()
        is_ipa = _IPA_SYMBOL.search(text) is not None
        if is_arpabet_inventory(segments) or (is_ipa and all(map(_is_possible_phone, segments))):
            return mark
        if is_ipa:
            raise InputError(
                f"{document.name} has '{mark}' inside its words. Set syllable_separator or "
                f"phone_separator to '{mark}'; or set phone_separator = '' if it is a phone."
            )
    return ""


def _detect_phone_separator(
    document: Document, words: list[str], syllable_separator: str, reserved_separators: list[str]
) -> str:
    if any(" " in word for word in words) and " " not in reserved_separators:
        return " "
    syllables = [
        segment
        for word in words
        for segment in (word.split(syllable_separator) if syllable_separator else [word])
    ]
    segments = {segment for text in syllables for segment in text.split(".") if segment}
    if "." in reserved_separators or not any("." in text for text in syllables):
        if joiner := _detect_phone_joiner(document, syllables, reserved_separators):
            return joiner
        return (
            notation.PHONE_SEPARATOR
            if "." not in reserved_separators and is_arpabet_inventory(segments)
            else ""
        )
    if len(syllables) > len(words) or syllable_separator in reserved_separators:
        return "."
    if any(
        strip_stress(segment.upper()) in ARPABET_VOWELS and segment[-1].isdigit()
        for segment in segments
    ):
        return "."
    if is_arpabet_inventory(map(str.upper, segments)) or not any(
        map(has_vowel_and_consonant, segments)
    ):
        return "."
    raise InputError(
        f"{document.name} could have '.' between phones or between syllables. "
        "Set phone_separator = '.' or syllable_separator = '.'."
    )
