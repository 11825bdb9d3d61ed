"""English pronunciation of dictionary words and their regular forms."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from itertools import chain, islice, product

from firstwords.agents.speech.phonology import cmu
from firstwords.agents.speech.phonology.dictionary import parse_dictionary
from firstwords.agents.speech.phonology.phones import Phones, Syllables, is_vowel
from firstwords.agents.speech.phonology.vowelless import collapse_repeated_letters
from firstwords.agents.speech.readers.list_files import load_bundled_list, load_bundled_words

ENGLISH_FUNCTION_WORDS_FILE = "function-words.txt"

type DictionaryEntries = Mapping[str, Syllables]
type PhoneLookup = Callable[[str], Phones | None]

_SIBILANTS = frozenset({"S", "Z", "SH", "ZH", "CH", "JH"})
_VOICELESS_PHONES = frozenset({"P", "T", "K", "F", "TH", "S", "SH", "CH"})
# Each clitic's phones after a vowel, and after a consonant.
_CLITIC_PHONES: dict[str, tuple[Phones, Phones]] = {
    "'ll": (("L",), ("AH0", "L")),
    "'d": (("D",), ("AH0", "D")),
    "'ve": (("V",), ("AH0", "V")),
    "'re": (("ER0",), ("ER0",)),
    "'m": (("M",), ("AH0", "M")),
    "n't": (("N", "T"), ("AH0", "N", "T")),
}
# Substitutions from British spellings to the American spellings of CMUdict.
_BRITISH_SPELLING_RULES = [
    (re.compile(british), american)
    for british, american in [
        (r"(?<=..[^aeiou])our", "or"),
        (r"(?<=...[iy])s(?=e$|e[dr]$|ing$|ation$)", "z"),
        (r"(?<=..[bt])re$", "er"),
        (r"(?<=..)ence$", "ense"),
        (r"(?<=[aeiou][^aeiou][ae])ll(?=ed$|er$|ing$|ous$)", "l"),
        (r"^aero(?=pl)", "air"),
        (r"(?<![aeiou])[ao]e(?=[^aeiou]+[aeiou].)", "e"),
    ]
]
_ELONGATION_PATTERN = re.compile(r"(([a-z])\2\2+)")


@cache
def load_supplement() -> dict[str, Syllables]:
    """Return entries for child-directed words that CMUdict lacks or lists in another sense."""
    return parse_dictionary(load_bundled_list("supplement.dict"), uses_arpabet=True)


@cache
def load_homographs() -> dict[str, Syllables]:
    """Return the usual pronunciation of each word whose first CMUdict entry is an unusual one."""
    return parse_dictionary(load_bundled_list("homographs.dict"), uses_arpabet=True)


@cache
def load_first_entries() -> dict[str, Syllables]:
    """Return CMUdict's first entry for each homograph, as phonetic corpora like `brown` have it."""
    return {word: (phones,) for word in load_homographs() if (phones := cmu.look_up_word(word))}


@cache
def load_common_words() -> frozenset[str]:
    """Return the words that take priority over the names and abbreviations of CMUdict."""
    return frozenset([*load_supplement(), *load_bundled_words(ENGLISH_FUNCTION_WORDS_FILE)])


@cache
def load_vowelless_interjections() -> dict[str, Phones | None]:
    """Return the supplement's words with no vowel letter, keyed with repeated letters collapsed.

    A key therefore matches every elongation of its word: mmmm, ssshh, mhmm.
    """
    return {
        collapse_repeated_letters(word): look_up_word(word, {})
        for word in load_supplement()
        if not has_vowel_letter(word)
    }


@cache
def _load_contractions() -> dict[str, str]:
    """Return the contractions, keyed by their spelling without an apostrophe: dont, isnt."""
    return {
        word.replace("'", ""): word
        for word in load_bundled_words(ENGLISH_FUNCTION_WORDS_FILE)
        if "'" in word
    }


def look_up_word(word: str, user_entries: DictionaryEntries) -> Phones | None:
    """Return the phones of `word` from `user_entries`, the bundled lists or else CMUdict."""
    entry = user_entries.get(word) or load_supplement().get(word) or load_homographs().get(word)
    return tuple(chain.from_iterable(entry)) if entry else cmu.look_up_word(word)


def pronounce_word(word: str, user_entries: DictionaryEntries) -> Phones | None:
    """Return the phones of `word` if it is a dictionary word or a regular form of one.

    `user_entries` take priority over the bundled dictionaries.
    """
    return (
        _pronounce_uninflected(word, user_entries)
        or pronounce_s_suffix(word, lambda stem: _pronounce_uninflected(stem, user_entries))
        or pronounce_clitic_form(word, lambda host: pronounce_word(host, user_entries))
        or pronounce_participle(word, lambda stem: _pronounce_uninflected(stem, user_entries))
        or _pronounce_dropped_g(word, user_entries)
        or _pronounce_hyphenated(word, user_entries)
    )


def _pronounce_uninflected(word: str, user_entries: DictionaryEntries) -> Phones | None:
    """Look up `word` as it is spelled, and then as a variant spelling of a dictionary word."""
    if not has_vowel_letter(word):
        return look_up_word(word, user_entries) or load_vowelless_interjections().get(
            collapse_repeated_letters(word)
        )
    return (
        look_up_word(word, user_entries)
        or _pronounce_elongated(word, user_entries)
        or _pronounce_british_spelling(word, user_entries)
        or look_up_word(_load_contractions().get(word, word), user_entries)
    )


def _pronounce_british_spelling(word: str, user_entries: DictionaryEntries) -> Phones | None:
    spellings = (british.sub(american, word) for british, american in _BRITISH_SPELLING_RULES)
    return next(
        filter(
            None,
            (look_up_word(spelling, user_entries) for spelling in spellings if spelling != word),
        ),
        None,
    )


def _pronounce_elongated(word: str, user_entries: DictionaryEntries) -> Phones | None:
    """Look up `word` with each run of three or more letters reduced to two or one: goood, nooo."""
    if not (runs := _ELONGATION_PATTERN.findall(word)):
        return None
    template = _ELONGATION_PATTERN.sub("%s", word.replace("%", "%%"))
    reductions = islice(product(*((letter * 2, letter) for _, letter in runs)), 16)
    spellings = [template % reduction for reduction in reductions]
    spellings.sort(key=lambda spelling: spelling not in load_common_words())
    return next(
        filter(None, (look_up_word(spelling, user_entries) for spelling in spellings)), None
    )


def _pronounce_dropped_g(word: str, user_entries: DictionaryEntries) -> Phones | None:
    """Return the phones of a form such as jumpin', with or without its apostrophe."""
    full_form = look_up_word(word + "g", user_entries) if word.endswith("in") else None
    return (*full_form[:-1], "N") if full_form and full_form[-2:] == ("IH0", "NG") else None


def _pronounce_hyphenated(word: str, user_entries: DictionaryEntries) -> Phones | None:
    if "-" not in word:
        return None
    closed_form = _pronounce_uninflected(word.replace("-", ""), user_entries)
    return closed_form or concatenate_phones(
        [pronounce_word(part, user_entries) for part in word.split("-")]
    )


def pronounce_s_suffix(word: str, look_up_stem: PhoneLookup) -> Phones | None:
    """Return the phones of `word` as a plural or third person, if `look_up_stem` has its stem."""
    if word.endswith("ss"):  # an elongated s, not a suffix
        return None
    for suffix, stem_ending in (("s", ""), ("es", ""), ("ies", "y")):
        stem = (
            look_up_stem(word.removesuffix(suffix) + stem_ending) if word.endswith(suffix) else None
        )
        # -es follows only a sibilant or an o.
        if stem and (suffix != "es" or stem[-1] in _SIBILANTS or word.endswith("oes")):
            return stem + _select_s_allomorph(stem[-1])
    return None


def _select_s_allomorph(previous_phone: str) -> Phones:
    if previous_phone in _SIBILANTS:
        return ("IH0", "Z")
    return ("S",) if previous_phone in _VOICELESS_PHONES else ("Z",)


def pronounce_clitic_form(word: str, look_up_host: PhoneLookup) -> Phones | None:
    """Return the phones of `word` as a possessive or contraction, if `look_up_host` has its host.

    Examples are giraffe's, giraffe'll and shouldn't've.
    """
    if word.endswith("'s") and (host := look_up_host(word[:-2])):
        return host + _select_s_allomorph(host[-1])
    for clitic, (after_vowel, after_consonant) in _CLITIC_PHONES.items():
        if word.endswith(clitic) and (host := look_up_host(word.removesuffix(clitic))):
            is_postvocalic = is_vowel(host[-1]) or (host[-1], clitic) == ("R", "n't")
            return host + (after_vowel if is_postvocalic else after_consonant)
    return None


def pronounce_participle(word: str, look_up_stem: PhoneLookup) -> Phones | None:
    """Return the phones of `word` as a form in -ing or -ed, if `look_up_stem` has its stem."""
    if stem := pronounce_stem_before_vowel_suffix(word, "ing", look_up_stem):
        return (*stem, "IH0", "NG")
    if not word.endswith("ed") or not (stem := _find_stem_phones(word[:-2], "ed", look_up_stem)):
        return None
    if stem[-1] in ("T", "D"):
        return (*stem, "IH0", "D")
    return (*stem, "T" if stem[-1] in _VOICELESS_PHONES else "D")


def pronounce_stem_before_vowel_suffix(
    word: str, suffix: str, look_up_stem: PhoneLookup
) -> Phones | None:
    """Return the phones of the stem of `word`, if it ends in `suffix` and `look_up_stem` has it.

    Before a vowel, the -le of "wriggle" is not a syllable: wrigg-ly.
    """
    base = word.removesuffix(suffix)
    stem = _find_stem_phones(base, suffix, look_up_stem) if base != word else None
    if stem and stem[-2:] == ("AH0", "L") and re.search("[^aeioul]l$", base):
        return (*stem[:-2], "L")
    return stem


def _find_stem_phones(base: str, suffix: str, look_up_stem: PhoneLookup) -> Phones | None:
    if len(base) < 3 or not has_vowel_letter(base):
        return None
    return next(filter(None, map(look_up_stem, _iter_stem_spellings(base, suffix))), None)


def _iter_stem_spellings(base: str, suffix: str) -> Iterator[str]:
    """Yield the stems that could be spelled `base` before `suffix`: tidi-ed, hop-ing, hopp-ing."""
    if base.endswith("i") and suffix.startswith("e"):
        yield base[:-1] + "y"
    if re.search("(?<![aeiou])[aeiouy][^aeiouwxy]$", base):
        yield base + "e"
        if re.fullmatch("[^aeiouy]*..", base):
            return  # a monosyllabic stem would have doubled its final consonant
    if re.search(r"([^aeiouflsz])\1$", base):
        yield base[:-1]
    yield from (base, base + "e")
    if base[-1] == base[-2]:
        yield base[:-1]


def has_vowel_letter(word: str) -> bool:
    """Return whether `word` has one of a, e, i, o and u, or a y after a different character."""
    return bool(re.search("[aeiou]|[^y]y", word))


def concatenate_phones(parts: list[Phones | None]) -> Phones | None:
    """Return the concatenation of `parts`, or None if any of them is None or empty."""
    return tuple(chain.from_iterable(filter(None, parts))) if all(parts) else None
