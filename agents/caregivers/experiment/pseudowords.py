"""Pseudowords: parsing their notation (`go|la|'tu`), building speech from them, and spelling it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import chain, groupby, islice, pairwise, product
from typing import NamedTuple

import numpy as np

from firstwords.agents.core.arrays import Ids, Offsets, compute_offsets, gather_row_indices
from firstwords.agents.core.errors import InputError
from firstwords.agents.speech.encoding import EncodedSpeech
from firstwords.agents.speech.phonology.notation import parse_phones
from firstwords.agents.speech.phonology.phones import PRIMARY_STRESS, get_unstressed_phones
from firstwords.agents.speech.speech import Speech, Word
from firstwords.agents.speech.spelling.speller import Speller
from firstwords.agents.speech.text_input import build_artificial_speech
from firstwords.agents.speech.utterance_store import UtteranceStore

type Syllables = tuple[str, ...]

STRESS_MARKS = "'‘’`´′" + PRIMARY_STRESS
_SECONDARY_STRESS = "ˌ"
MAX_WORD_SYLLABLES = 100
_WORD_SEPARATOR = re.compile(r'[\s,;"]+')
_SYLLABLE_SEPARATOR = re.compile(r"[|-]")
_STRESS_DIGIT = re.compile(r"(?<=[A-Z]{2})[012]")


class Pseudoword(NamedTuple):
    """A word of an artificial language, with one stress flag per syllable."""

    syllables: Syllables
    stress: tuple[bool, ...]

    def __str__(self) -> str:
        return "|".join(
            "'" * is_stressed + syllable for syllable, is_stressed in zip(*self, strict=True)
        )

    @property
    def vocabulary_entry(self) -> Word:
        """The equivalent entry of `Speech.vocabulary`."""
        marked_syllables = (
            PRIMARY_STRESS * is_stressed + syllable
            for syllable, is_stressed in zip(*self, strict=True)
        )
        return Word(spell_syllables(self.syllables), tuple(map(parse_phones, marked_syllables)))


def spell_syllables(syllables: Iterable[str]) -> str:
    """Join `syllables` in lower case, without phone separators."""
    return "".join(syllables).replace(".", "").lower()


@lru_cache(maxsize=1 << 12)
def parse_pseudoword(text: str) -> Pseudoword:
    """Parse `text`, in which `|` or `-` separates syllables and `'` precedes a stressed one.

    ARPAbet stress digits and secondary stress marks are dropped. Raise InputError if a syllable is
    malformed.
    """
    notation = _STRESS_DIGIT.sub("", text).replace(_SECONDARY_STRESS, "")
    marked_syllables = [marked for marked in _SYLLABLE_SEPARATOR.split(notation) if marked]
    syllables = tuple(marked.lstrip(STRESS_MARKS) for marked in marked_syllables)
    if not marked_syllables or not all(syllable.strip(".") for syllable in syllables):
        raise InputError(f"{text!r:.60} has a syllable with no letters.")
    if any(mark in syllable for syllable in syllables for mark in STRESS_MARKS):
        raise InputError(f"a stress mark must be at the start of its syllable; got {text!r:.60}.")
    return Pseudoword(syllables, tuple(marked[0] in STRESS_MARKS for marked in marked_syllables))


def is_divided(text: str) -> bool:
    """Return whether the pseudoword `text` has a syllable separator."""
    return bool(_SYLLABLE_SEPARATOR.search(text))


def split_words(line: str) -> list[str]:
    """Split `line` at whitespace, commas, semicolons and double quotes."""
    return [word for word in _WORD_SEPARATOR.split(line) if word]


class Syllabary:
    """An experiment's syllable inventory, which syllabifies input: "Tudaro" becomes `tu|da|ro`."""

    def __init__(self, syllables: Iterable[str]) -> None:
        self.syllables = dict.fromkeys(syllables)
        self._syllables_by_spelling = {
            spell_syllables([syllable]): syllable for syllable in reversed(self.syllables)
        }
        self._max_length = max(map(len, self._syllables_by_spelling), default=0)

    def parse_line(self, line: str) -> list[Pseudoword]:
        """Parse the words of `line`. Raise InputError if a syllabification is ambiguous."""
        return list(map(self._parse_word, split_words(line)))

    def validate_syllabification(self, line: str) -> None:
        """Raise InputError if a word of `line` is probably a typo.

        Such a word is long, has no syllable separator, and is not a sequence of known syllables.
        """
        for text, word in zip(split_words(line), self.parse_line(line), strict=True):
            is_new = word.syllables[0] not in self.syllables and not is_divided(text)
            if is_new and len(spell_syllables(word.syllables)) > self._max_length + 1:
                raise InputError(
                    f"the item {text!r:.60} is not a sequence of the exposure's syllables. Put | "
                    "between its syllables, or after it if it is one new syllable."
                )

    def _parse_word(self, text: str) -> Pseudoword:
        word = parse_pseudoword(text)
        if len(word.syllables) == 1 and (syllables := self._syllabify_text(word.syllables[0])):
            return Pseudoword(syllables, word.stress + (False,) * (len(syllables) - 1))
        return word._replace(
            syllables=tuple(
                self._find_syllable(syllable) or syllable for syllable in word.syllables
            )
        )

    def _find_syllable(self, text: str) -> str | None:
        return text if text in self.syllables else self._syllables_by_spelling.get(text.lower())

    def _syllabify_text(self, text: str) -> Syllables | None:
        """Return the sequence of known syllables that spells `text`, or None if there is none."""
        if syllable := self._find_syllable(text):
            return (syllable,)
        prefix_parses: list[list[Syllables]] = [[()]]  # at most two parses per prefix length
        for end in range(1, min(len(text), self._max_length * MAX_WORD_SYLLABLES) + 1):
            starts = range(max(0, end - self._max_length), end)
            suffixes = ((start, self._find_syllable(text[start:end])) for start in starts)
            extended_parses = [
                (*parse, suffix)
                for start, suffix in suffixes
                if suffix
                for parse in prefix_parses[start]
            ]
            prefix_parses.append(extended_parses[:2])
        parses = prefix_parses[len(text)] if len(text) < len(prefix_parses) else []
        if len(parses) > 1:
            first, second = map("|".join, parses)
            raise InputError(
                f"'{text}' is ambiguous: it could be {first} or {second}. "
                "Put | between its syllables."
            )
        return parses[0] if parses else None


def generate_pseudowords(
    lengths: Sequence[int], reserved_syllables: Iterable[str]
) -> list[Pseudoword]:
    """Return one unstressed word per entry of `lengths`, which are in syllables.

    No syllable is used twice, and none is in `reserved_syllables`.
    """
    reserved = set(reserved_syllables)
    syllables = (syllable for syllable in _iter_nonsense_syllables() if syllable not in reserved)
    return [Pseudoword(tuple(islice(syllables, length)), (False,) * length) for length in lengths]


def _iter_nonsense_syllables() -> Iterator[str]:
    """Yield "ba", "de", "gi" and so on, and then the same syllables with numeric suffixes."""
    consonants, vowels = "bdgkptlmnrsvz", "aeiou"
    for suffix, index in product(range(10_000), range(len(consonants) * len(vowels))):
        yield f"{consonants[index % len(consonants)]}{vowels[index % len(vowels)]}{suffix or ''}"


def build_speech_from_words(
    template: Speech, words: Sequence[Pseudoword], word_ids: Ids, word_offsets: Offsets
) -> Speech:
    """Return speech that consists of pseudowords.

    Args:
        template: The speech whose remaining metadata is copied.
        words: The word types.
        word_ids: For each token, an index into `words`.
        word_offsets: Utterance `u` has the tokens `word_offsets[u]:word_offsets[u + 1]`.
    """
    unit_ids: dict[str, int] = {}
    units = [
        unit_ids.setdefault(syllable, len(unit_ids))
        for word in words
        for syllable in word.syllables
    ]
    stress = np.array([is_stressed for word in words for is_stressed in word.stress], np.bool_)
    positions, word_starts = gather_row_indices(
        compute_offsets(len(word.syllables) for word in words), word_ids
    )
    boundaries = np.zeros(len(positions), np.bool_)
    boundaries[word_starts[1:] - 1] = True
    units_and_stress = np.array(units, np.int32)[positions], stress[positions]
    encoded = EncodedSpeech(
        *units_and_stress, boundaries, word_starts[word_offsets], tuple(unit_ids)
    )
    vocabulary = tuple(word.vocabulary_entry for word in words)
    return build_artificial_speech(
        template, encoded, word_ids, vocabulary, None, "the artificial language"
    )


def build_speech_from_lines(template: Speech, lines: Sequence[Sequence[Pseudoword]]) -> Speech:
    """Return speech with one utterance per entry of `lines`, and the metadata of `template`."""
    ids: dict[Pseudoword, int] = {}
    word_ids = np.array([ids.setdefault(word, len(ids)) for word in chain(*lines)], np.int32)
    return build_speech_from_words(template, list(ids), word_ids, compute_offsets(map(len, lines)))


class StimulusSpeller(Speller):
    """A speller that spells pseudowords by their syllables, without letter-to-phone alignment."""

    def _split_spelling(self, token_index: int, unit_offsets: list[int]) -> list[str]:
        word = self.speech.vocabulary[self.speech.words[token_index]]
        if word.spelling != spell_syllables(get_unstressed_phones(word.syllables)):
            return super()._split_spelling(token_index, unit_offsets)
        return [
            spell_syllables(get_unstressed_phones(word.syllables[start:end]))
            for start, end in pairwise(unit_offsets)
        ]


class StimulusUtteranceStore(UtteranceStore):
    """The utterance store of an experiment, which spells both pseudowords and corpus words."""

    def locate_utterance(self, utterance_id: int) -> tuple[Speller, int]:
        speller, local_id = super().locate_utterance(utterance_id)
        return (
            speller if speller.speech is self.corpus else StimulusSpeller(speller.speech)
        ), local_id

    def spell_units(self, unit_ids: Iterable[int]) -> str:
        """Spell `unit_ids`. Adjacent pseudoword syllables are joined, as in "mommy's-dax"."""
        groups = groupby(
            unit_ids,
            lambda unit_id: unit_id >= len(self.corpus.symbols) and self._is_artificial(unit_id),
        )
        return "-".join(
            spell_syllables(self.symbols[unit_id] for unit_id in group)
            if is_artificial
            else self._speller.spell_units(group)
            for is_artificial, group in groups
        )

    def _is_artificial(self, unit_id: int) -> bool:
        """Return whether a unit that the corpus lacks belongs to a pseudoword.

        A passage can also add natural syllables, whose symbols are in upper case.
        """
        return not (self.symbols[unit_id].isupper() and self.corpus.vocabulary)

    @cached_property
    def _speller(self) -> Speller:
        return Speller(replace(self.corpus, symbols=self.symbols))
