"""English phone-to-letter conversion: respelling, alignment, and reverse dictionary lookup."""

import re
import unicodedata
from functools import cache

from firstwords.agents.speech.corpora.synthetic import list_grammar_words
from firstwords.agents.speech.phonology import cmu, english
from firstwords.agents.speech.phonology.function_words import ENGLISH_FUNCTION_WORDS_FILE
from firstwords.agents.speech.phonology.phones import Phones, get_unstressed_phones, is_vowel
from firstwords.agents.speech.readers.list_files import load_bundled_words

# The graphemes of each ARPAbet phone. The first is the most readable, and is used for respelling.
_GRAPHEME_TABLE = """
    AA o a ah al | AE a au | AH u a e o i ou io | AO aw o a au al ou oo augh ough | AW ow ou |
    AY y i igh ie eye uy | EH e ea a ai | ER er ir ur or ar ear our ure r re | EY ay a ai ey eigh |
    IH i e y ea ee a | IY ee y e ea ie i ey | OW o ow oa oh oe ough | OY oy oi | UH oo u oul |
    UW oo u o ew ue ou ui | B b bb | CH ch tch t | D d dd ed | DH th | F f ff ph gh | G g gg gh x |
    HH h wh | JH j g dg dge ge d | K k c ck ch cc q x | L l ll le | M m mm mb | N n nn kn gn |
    NG ng n | P p pp | R r rr wr | S s ss c sc st | SH sh ti ci ss ch s | T t tt ed | TH th |
    V v f | W w wh u | Y y i | Z z s zz es | ZH zh s si g
"""
_GRAPHEMES = {row.split()[0]: row.split()[1:] for row in _GRAPHEME_TABLE.split("|")}
_MAX_GRAPHEME_LENGTH = 4
_STEM_RULES = (("'?s$|ing$|ed$", ""), ("ing$|ed$", "e"), ("ies$|ied$", "y"))
_WORDS_BEFORE_KNOW = frozenset(
    {"i", "you", "we", "they", "to", "not", "don't", "didn't", "doesn't"}
)


def respell_phones(phones: Phones) -> str:
    """Return a phonetic respelling of the unstressed ARPAbet `phones`."""
    text = "".join(_GRAPHEMES.get(phone, [phone.lower()])[0] for phone in phones)
    return text + "h" if phones[-1] == "AH" else text


@cache
def align_phones_to_letters(spelling: str, phones: Phones) -> tuple[int, ...]:
    """Return the offset in `spelling` of each of `phones`, followed by `len(spelling)`.

    The offsets are those of the minimum-cost alignment.
    """
    # Letters consumed -> (cost, offsets) of the best alignment of the phones so far.
    alignments: dict[int, tuple[float, tuple[int, ...]]] = {0: (0, (0,))}
    for phone in phones:
        extended: dict[int, tuple[float, tuple[int, ...]]] = {}
        for start, (cost, offsets) in alignments.items():
            for end in range(start, min(start + _MAX_GRAPHEME_LENGTH, len(spelling)) + 1):
                candidate = (cost + _compute_cost(phone, spelling[start:end]), (*offsets, end))
                extended[end] = min(candidate, extended.get(end, candidate))
        alignments = extended
    return (*alignments[max(alignments)][1][:-1], len(spelling))


@cache
def _compute_cost(phone: str, letters: str) -> float:
    """Return the cost of aligning `phone` with `letters`."""
    graphemes = _GRAPHEMES.get(phone) or [unicodedata.normalize("NFD", phone)[0]]
    if letters in graphemes:
        return 0
    if not letters:
        return 1.5
    if letters.rstrip("e-") in graphemes or letters.lstrip("'") in graphemes:
        return 0.4  # a silent e attaches to the previous phone, an apostrophe to the next
    is_same_class = all(is_vowel(letter) == is_vowel(phone) for letter in letters)
    return len(letters) * (0.7 if is_same_class else 2)


@cache
def load_common_spellings() -> dict[Phones, str]:
    """Return common English words by unstressed phones. The first listed homophone is kept."""
    words = [
        *load_bundled_words("homophones.txt"),
        *load_bundled_words(ENGLISH_FUNCTION_WORDS_FILE),
        *list_grammar_words(),
    ]
    spellings: dict[Phones, str] = {}
    for word in dict.fromkeys(words):
        phones = english.pronounce_word(word, english.load_first_entries())
        spellings.setdefault(get_unstressed_phones([phones or ()]), word)
    for word in dict.fromkeys(words):
        for variant in cmu.find_variants(word):
            spellings.setdefault(get_unstressed_phones([variant]), word)
    return spellings


@cache
def find_spelling(phones: Phones) -> str | None:
    """Return the likeliest caregiver word for the unstressed ARPAbet `phones`, or None."""
    if phones in load_common_spellings():
        return load_common_spellings()[phones]
    if entries := cmu.find_words_by_phones(phones):
        return min(entries, key=_estimate_rarity).partition("(")[0]
    return next(
        (
            word
            for word, entry in english.load_supplement().items()
            if get_unstressed_phones(entry) == phones
        ),
        None,
    )


def is_plausible_spelling(word: str) -> bool:
    """Return whether `word` or its stem is the likeliest word for its sound, or a common homophone.

    The other dictionary entries are mostly surnames, such as "schuh" for the sound of "shoe".
    """
    stems = {word, *(re.sub(pattern, ending, word) for pattern, ending in _STEM_RULES)}
    return not stems.isdisjoint(_load_common_homophones()) or any(
        find_spelling(get_unstressed_phones([phones])) == stem
        for stem in stems
        if (phones := english.pronounce_word(stem, english.load_first_entries()))
    )


def disambiguate_homophone(word: str, previous_word: str) -> str:
    """Return `word`, or "no" for a "know" that is unlikely after `previous_word`.

    These are the only homophones that are both frequent enough to need disambiguation.
    """
    return "no" if word == "know" and previous_word not in _WORDS_BEFORE_KNOW else word


def _estimate_rarity(entry: str) -> tuple[bool, bool, int, int]:
    """Return a sort key for the CMUdict `entry` that orders probably common words first.

    CMUdict has no frequencies and many surnames. Ordinary words inflect, whereas names do not.
    """
    word = entry.partition("(")[0]
    stems = {
        word,
        *(word.removesuffix(suffix) for suffix in ("s", "'s", "es", "d", "ed", "er", "ing")),
    }
    inflection_count = sum(
        cmu.look_up_word(word + suffix) is not None for suffix in ("s", "es", "ly", "'s")
    ) + sum(
        any(
            cmu.look_up_word(base + suffix)
            for base in (word, word.removesuffix("e"), word + word[-1])
        )
        for suffix in ("ed", "ing")
    )
    return stems.isdisjoint(_load_common_words()), entry != word, -inflection_count, len(word)


@cache
def _load_common_homophones() -> frozenset[str]:
    names = "homophones.txt", "common-homophones.txt", ENGLISH_FUNCTION_WORDS_FILE
    words = [word for name in names for word in load_bundled_words(name)]
    return frozenset([*words, *list_grammar_words(), *english.load_supplement()])


@cache
def _load_common_words() -> frozenset[str]:
    return frozenset(load_common_spellings().values())
