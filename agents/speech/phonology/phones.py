"""Phone symbols: ARPAbet with stress digits, or any other symbols with IPA stress marks."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache
from itertools import chain

type Phones = tuple[str, ...]
type Syllables = tuple[Phones, ...]

# CMUdict's phones, and the additional phones of Festival and TIMIT.
ARPABET_VOWELS = frozenset(
    re.findall(r"\w+", "AA AE AH AO AW AX AXR AY EH EL EM EN ER EY IH IX IY OW OY UH UW UX")
)
ARPABET_CONSONANTS = frozenset(
    re.findall(r"\w+", "B CH D DH DX F G HH HV JH K L M N NG NX P Q R S SH T TH V W WH Y Z ZH")
)
IPA_VOWELS = frozenset("aeiouyæøœɐɑɒɔɘəɚɛɜɝɞɤɨɪɯɵɶʉʊʌʏᵻᵿε")
PRIMARY_STRESS, SECONDARY_STRESS, SYLLABIC_MARK = "ˈ", "ˌ", "\u0329"
NON_SYLLABIC_MARK = "\u032f"
# eSpeak marks a language switch in its output, and some corpora keep the marks: (en) f ʊ t (fr).
LANGUAGE_FLAG_PATTERN = re.compile(r"\([a-z]{2,3}(?:-[a-z0-9]+)*\)")

# A letter with its stress mark, diacritics and tone, and any letter joined to it by a tie bar.
_UNSPACED_PHONE_PATTERN = re.compile(r"[ˈˌ]?[^ˈˌ](?:[\u035c\u0361].|[\u0300-\u036fʰ-ʸːˑ˞ˠ-˩ᵝ])*")


@cache
def strip_stress(phone: str) -> str:
    """Return `phone` without its stress mark. A digit marks stress only on an ARPAbet vowel."""
    if phone[:-1] in ARPABET_VOWELS and phone[-1] in "012":
        return phone[:-1]
    return phone.lstrip(PRIMARY_STRESS + SECONDARY_STRESS)


@cache
def is_stressed(phone: str) -> bool:
    """Return whether `phone` has primary stress."""
    return phone.startswith(PRIMARY_STRESS) or (
        phone.endswith("1") and phone[:-1] in ARPABET_VOWELS
    )


@cache
def is_vowel(phone: str) -> bool:
    """Return whether `phone` can be a syllable nucleus, as n̩ can and ɐ̯ cannot."""
    if strip_stress(phone) in ARPABET_VOWELS:
        return True
    # On a letter with a descender, the syllabic and non-syllabic marks are written above.
    decomposed = unicodedata.normalize("NFD", phone).translate(
        {0x30D: SYLLABIC_MARK, 0x311: NON_SYLLABIC_MARK}
    )
    return SYLLABIC_MARK in decomposed or any(
        letter[0] in IPA_VOWELS and NON_SYLLABIC_MARK not in letter
        for letter in re.findall(".[\u0300-\u036f]*", decomposed)
    )


@cache
def is_arpabet(phone: str) -> bool:
    """Return whether `phone` is an ARPAbet phone, with or without a stress digit."""
    return phone in ARPABET_CONSONANTS or (
        strip_stress(phone) in ARPABET_VOWELS and phone[0].isascii()
    )


def is_arpabet_inventory(phones: Iterable[str]) -> bool:
    """Return whether `phones` are all ARPAbet and include a vowel.

    The vowel is required because many other encodings use single capital letters.
    """
    inventory = set(phones)
    return all(map(is_arpabet, inventory)) and any(map(is_vowel, inventory))


def get_unstressed_phones(syllables: Iterable[Phones]) -> Phones:
    """Return the phones of `syllables`, without stress marks or syllable boundaries."""
    return tuple(map(strip_stress, chain.from_iterable(syllables)))


def split_unspaced_phones(text: str) -> Phones:
    """Split `text`, which has one letter per phone, into phones."""
    return tuple(_UNSPACED_PHONE_PATTERN.findall(text))


def split_spaced_phones(text: str) -> Phones:
    """Split `text` into phones at whitespace. A detached stress mark joins the next phone."""
    return tuple(mark + phone for mark, phone in re.findall(r"([ˈˌ]?)\s*([^\sˈˌ]+)", text))


def has_vowel_and_consonant(text: str) -> bool:
    """Return whether `text` has both a vowel and a consonant, and so is not a single phone."""
    letters = split_unspaced_phones(text.replace(NON_SYLLABIC_MARK, ""))
    return len({is_vowel(letter.lower()) for letter in letters}) > 1
