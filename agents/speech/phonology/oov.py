"""Pronunciation of out-of-vocabulary (OOV) English words, by morphology or else by letters."""

import re
import unicodedata

from firstwords.agents.speech.phonology import cmu, english, letter_to_sound, vowelless
from firstwords.agents.speech.phonology.phones import Phones, is_stressed, is_vowel

_DIMINUTIVE_SUFFIXES = ("y", "ey", "ie")
# Suffixes that can change their stem's spelling, as in "stripy" and "hopper".
_VOWEL_SUFFIXES = {
    **dict.fromkeys(_DIMINUTIVE_SUFFIXES, "IY0"),
    "er": "ER0",
    "est": "AH0 S T",
    "ish": "IH0 SH",
    "able": "AH0 B AH0 L",
}
# The last six are cliticized forms of "you" and "to": wouldja, getcha, liketa.
_CONSONANT_SUFFIXES = {
    "ly": "L IY0",
    "ful": "F AH0 L",
    "less": "L AH0 S",
    "ness": "N AH0 S",
    "dja": "JH AH0",
    "dya": "D Y AH0",
    "ja": "JH AH0",
    "cha": "CH AH0",
    "ya": "Y AH0",
    "ta": "T AH0",
}
# A word or syllable that is reduced to its consonant: d'you, y'know, b'fore, g'night.
_CLIPPED_PREFIX_PHONES = {letter: letter.upper() for letter in "bdfgmpstvy"} | {"c": "K"}
# (last phone of a stem, first phone of a suffix) pairs in which the stem's phone is deleted.
_ASSIMILATING_PAIRS = {("T", "CH"), ("D", "JH"), ("D", "T")}
_MAX_CONSTITUENT_LENGTH = 14  # letters in one word of a compound


class OovPronouncer:
    """A predictor of the phones of English words that are in no dictionary.

    Rules that preserve a known stem's phones are tried first, so "mousie" starts like "mouse".
    `user_entries` are the user's dictionary entries, which also serve as stems.
    """

    def __init__(self, user_entries: english.DictionaryEntries) -> None:
        self.user_entries = user_entries
        self._word_cache: dict[str, Phones | None] = {}
        self._stem_cache: dict[str, Phones | None] = {}

    def predict_phones(self, word: str) -> Phones | None:
        """Return the predicted phones of the lowercase `word`.

        Return None if it cannot be English: it has digits, another script or an illegal cluster.
        """
        decomposed = unicodedata.normalize("NFD", word)
        unaccented = "".join(letter for letter in decomposed if not unicodedata.combining(letter))
        if not re.fullmatch("[a-z'-]+", unaccented):
            return None
        return english.concatenate_phones(
            [self._pronounce_word(part) for part in unaccented.split("-")]
        )

    def _pronounce_word(self, word: str) -> Phones | None:
        if word not in self._word_cache:
            self._word_cache[word] = self._pronounce_known(word) or self._pronounce_unknown(word)
        return self._word_cache[word]

    def _pronounce_known(self, word: str) -> Phones | None:
        return english.pronounce_word(word, self.user_entries)

    def _look_up_word(self, word: str) -> Phones | None:
        return english.look_up_word(word, self.user_entries)

    def _look_up_stem(self, word: str) -> Phones | None:
        """Look up `word` if it is a user entry, is common or has inflected forms.

        This excludes names, which are most of CMUdict and seldom inflect.
        """
        if word not in self._stem_cache:
            is_stem = (
                word in self.user_entries
                or word in english.load_common_words()
                or _has_inflected_forms(word)
            )
            self._stem_cache[word] = self._look_up_word(word) if is_stem else None
        return self._stem_cache[word]

    def _pronounce_unknown(self, word: str) -> Phones | None:
        if not english.has_vowel_letter(word):
            return (
                english.pronounce_clitic_form(word, self._pronounce_word)
                or self._pronounce_reduplicated(word)
                or vowelless.pronounce_english_word(word)
            )
        if "'" in word:
            return (
                english.pronounce_clitic_form(word, self._pronounce_word)
                or self._pronounce_derived(word)
                or self._pronounce_word(word.replace("'", ""))
            )
        return (
            self._pronounce_elongated(word)
            or self._pronounce_reduplicated(word)
            or self._pronounce_derived(word)
            or english.pronounce_s_suffix(word, self._pronounce_derived)
            or self._pronounce_compound(word)
            or self._pronounce_inflected(word)
            or _predict_from_letters(word)
        )

    def _pronounce_reduplicated(self, word: str) -> Phones | None:
        """Return the phones of a form such as beepbeep, quackquackquack or hmmhmm."""
        match = re.fullmatch(r"(..+?)\1+", word)
        if not match or not (
            match[1] in english.load_supplement() or re.search("[aeiou]", match[1])
        ):
            return None
        return _join_compound([self._pronounce_word(match[1])] * (len(word) // len(match[1])))

    def _pronounce_elongated(self, word: str) -> Phones | None:
        """Pronounce `word` if it triples a letter, or doubles the last letter of a common word."""
        if word[-2:] == word[-1] * 2 and word[:-1] in english.load_common_words():
            return self._pronounce_known(word[:-1])
        shortened = re.sub(r"(.)\1\1+", r"\1\1", word)
        return self._pronounce_word(shortened) if shortened != word else None

    def _pronounce_derived(self, word: str) -> Phones | None:
        return (
            self._pronounce_diminutive_variant(word)
            or self._pronounce_suffixed(word)
            or self._pronounce_prefixed(word)
        )

    def _pronounce_diminutive_variant(self, word: str) -> Phones | None:
        """Look up the other spellings of a diminutive: telly for tellie, auntie for aunty."""
        match = re.fullmatch("(.*[aeiou].*[^aeiou])(?:ie|ey|y)", word)
        candidates = (
            [self._look_up_word(match[1] + suffix) for suffix in _DIMINUTIVE_SUFFIXES]
            if match
            else []
        )
        return next((phones for phones in candidates if phones and phones[-1] == "IY0"), None)

    def _pronounce_suffixed(self, word: str) -> Phones | None:
        for suffix, phones in _VOWEL_SUFFIXES.items():
            if stem := english.pronounce_stem_before_vowel_suffix(word, suffix, self._look_up_stem):
                return (*stem, *phones.split())
        for suffix, phones in _CONSONANT_SUFFIXES.items():
            stem_spelling = re.sub("(?<=..[^aeiou])i$", "y", word.removesuffix(suffix))
            if word.endswith(suffix) and (stem := self._look_up_stem(stem_spelling)):
                return _attach_suffix(stem, tuple(phones.split()))
        # A reduced word written as -a: shoulda, that'sa.
        if word.endswith("a") and len(word) > 4 and word[:-1] in english.load_common_words():
            return english.concatenate_phones([self._look_up_word(word[:-1]), ("AH0",)])
        return None

    def _pronounce_prefixed(self, word: str) -> Phones | None:
        if word.startswith("un") and (stem := self._look_up_stem(word[2:])):
            return ("AH0", "N", *stem)
        if (
            word[1:2] == "'"
            and word[0] in _CLIPPED_PREFIX_PHONES
            and (stem := self._pronounce_word(word[2:]))
        ):
            joins_onset = is_vowel(stem[0]) or stem[0] == "Y" or word[0] == "s"
            return (_CLIPPED_PREFIX_PHONES[word[0]], *(() if joins_onset else ("AH0",)), *stem)
        return None

    def _pronounce_compound(self, word: str) -> Phones | None:
        """Pronounce `word` as its lowest-cost split into two or more stems."""
        best_splits: dict[int, list[str]] = {0: []}  # by the length of the prefix that is split
        for start in range(len(word) - 1):
            for end in range(start + 2, min(start + _MAX_CONSTITUENT_LENGTH, len(word)) + 1):
                if (
                    start in best_splits
                    and end - start < len(word)
                    and self._look_up_stem(word[start:end])
                ):
                    stems = [*best_splits[start], word[start:end]]
                    best_splits[end] = min(
                        best_splits.get(end, stems), stems, key=_compute_split_cost
                    )
        stems = best_splits.get(len(word), [])
        # Almost any name splits into very short words, and a final -ie is seldom "pie" or "tie".
        is_unreliable = len(word) < 3.5 * len(stems) or word.endswith("ie")
        is_unreliable |= any(len(stem) == 2 and stem != "up" for stem in stems)
        if is_unreliable and not english.load_common_words().issuperset(stems):
            return None
        return _join_compound([self._look_up_stem(stem) for stem in stems]) or None

    def _pronounce_inflected(self, word: str) -> Phones | None:
        """Pronounce a plural or participle from its predicted stem, so that they share phones.

        A final -es, -is or -us is often not a plural.
        """
        if re.search("[^eisu]s$|[aeiou].*[ie]es$", word) and len(word) > 3:
            return english.pronounce_s_suffix(word, self._pronounce_word)
        return english.pronounce_participle(word, self._pronounce_derived)


def _has_inflected_forms(word: str) -> bool:
    """Return whether CMUdict has both `word` and a suffixed form of it."""
    phones = cmu.look_up_word(word) if len(word) > 2 else None
    if not phones or sum(map(is_vowel, phones)) > len(re.findall("[aeiouy]", word)):
        return False  # unlisted, or an initialism
    stem = word.removesuffix("e")
    forms = [word + "s", word + "es", stem + "ed", stem + "ing", word[:-1] + "ies", word + "ly"]
    return any(map(cmu.look_up_word, [*forms, word + word[-1] + "ing"]))


def _compute_split_cost(stems: list[str]) -> tuple[int, int]:
    """Return a sort key that prefers fewer stems, and then a longer shortest stem."""
    return len(stems), -min(map(len, stems))


def _attach_suffix(stem: Phones, suffix: Phones) -> Phones:
    """Concatenate `stem` and `suffix`, deleting a stem-final consonant that assimilates."""
    assimilates = stem[-1] == suffix[0] or (stem[-1], suffix[0]) in _ASSIMILATING_PAIRS
    return (stem[:-1] if assimilates and not is_vowel(stem[-1]) else stem) + suffix


def _join_compound(constituents: list[Phones | None]) -> Phones | None:
    """Concatenate `constituents`, demoting every primary stress after the first to secondary."""
    if (phones := english.concatenate_phones(constituents)) is None:
        return None
    primary_index = next(
        (index for index, phone in enumerate(phones) if is_stressed(phone)), len(phones)
    )
    return phones[: primary_index + 1] + tuple(
        phone.replace("1", "2") for phone in phones[primary_index + 1 :]
    )


def _predict_from_letters(word: str) -> Phones | None:
    """Return the letter-to-sound prediction, or None if `word` is not pronounceable in English."""
    onset = re.split("[aeiouy]", word, maxsplit=1)[0]
    is_attested_onset = any(cmu.has_word_with_prefix(onset + vowel) for vowel in "aeiouy")
    if not is_attested_onset or re.search(
        "[^aeiouy]{5}", re.sub("[cpst]h|ck|(?<=[iu])gh", "k", word)
    ):
        return None
    phones = letter_to_sound.predict_phones(word)
    return phones if any(map(is_vowel, phones)) else None
