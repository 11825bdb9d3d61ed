"""Detection of pseudowords whose notation would silently give the wrong syllables."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from firstwords.agents.caregivers.experiment.pseudowords import (
    is_divided,
    parse_pseudoword,
    spell_syllables,
)
from firstwords.agents.core.errors import InputError

_VOWEL = "[aeiouæøœɐɑɒɔəɘɚɛɜɝɤɨɪɯɵʉʊʌʏıаеиоуыэюяієαεηιουω]"
# A glide after a vowel belongs to its nucleus, and y is a vowel unless a vowel follows it.
_NUCLEUS_PATTERN = re.compile(rf"(?:{_VOWEL}|y(?!{_VOWEL}))(?:{_VOWEL}|[ːˑ:])*y?")
_SILENT_E_PATTERN = re.compile(r"(?<=[^aeiou])e[sd]?\d*$")
_NON_DISTINCTIVE_PATTERN = re.compile(r"[\N{COMBINING ACUTE ACCENT}*!?()]")


def _count_nuclei(syllable: str, allows_silent_e: bool) -> int:
    characters = unicodedata.normalize("NFD", spell_syllables([syllable]))
    letters = "".join(character for character in characters if not unicodedata.combining(character))
    if allows_silent_e:
        letters = _SILENT_E_PATTERN.sub("", letters)
    return len(_NUCLEUS_PATTERN.findall(letters))


def _create_division_error(text: str, reason: str) -> InputError:
    return InputError(
        f"{text!r:.60} {reason}. Put | between its syllables, as in pa|bi|ku. If it is already "
        f"divided as intended, end it with |, as in {text:.60}|."
    )


def validate_division(text: str, allows_silent_e: bool = False) -> None:
    """Raise InputError if a syllable of the pseudoword `text` has several vowel nuclei.

    A final `|` disables the check. A final e is not a nucleus if `text` is divided or if
    `allows_silent_e` is true.
    """
    for syllable in () if text.endswith("|") else parse_pseudoword(text).syllables:
        if (count := _count_nuclei(syllable, allows_silent_e or is_divided(text))) > 1:
            raise _create_division_error(
                text, f"has {count} separate vowels in the one syllable {syllable!r:.60}"
            )


def validate_single_character_notation(texts: Sequence[str]) -> None:
    """Raise InputError if `texts` mix `A|B|C` with `DEF`, whose division no vowel indicates."""
    divided_words = [word for word in map(parse_pseudoword, texts) if len(word.syllables) > 1]
    if {len(syllable) for word in divided_words for syllable in word.syllables} != {1}:
        return
    for text in texts:
        if not is_divided(text) and len(parse_pseudoword(text).syllables[0]) > 1:
            raise _create_division_error(
                text, f"is one syllable, but {str(divided_words[0])!r:.60} has one per character"
            )


def validate_syllable_spellings(syllables: Iterable[str]) -> None:
    """Raise InputError if two `syllables` differ only in case, punctuation or an acute accent."""
    first_spellings: dict[str, str] = {}
    for syllable in syllables:
        characters = unicodedata.normalize("NFD", spell_syllables([syllable]))
        key = _NON_DISTINCTIVE_PATTERN.sub("", characters) or syllable
        if (first := first_spellings.setdefault(key, syllable)) != syllable:
            raise InputError(
                f"the syllables {first!r:.60} and {syllable!r:.60} differ only in letter case, "
                "punctuation or an accent. If they are one syllable, use one spelling, with ' "
                "before it for stress. Otherwise use different letters."
            )
