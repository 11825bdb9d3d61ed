"""Readable spelling of speech, including corpora that have pronunciations but no orthography."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from itertools import accumulate, islice, pairwise

import numpy as np

from firstwords.agents.core.arrays import Flags
from firstwords.agents.core.limits import MAX_SPELLING_LENGTH
from firstwords.agents.speech.phonology.function_words import ENGLISH_FUNCTION_WORDS_FILE
from firstwords.agents.speech.phonology.languages import ENGLISH, is_same_language
from firstwords.agents.speech.phonology.notation import parse_phones
from firstwords.agents.speech.phonology.phones import Phones, get_unstressed_phones
from firstwords.agents.speech.readers.list_files import load_bundled_words
from firstwords.agents.speech.speech import Speech
from firstwords.agents.speech.spelling import respelling
from firstwords.agents.speech.spelling.respelling import align_phones_to_letters, respell_phones

MAX_WORD_UNITS = 30  # the longest word that `spell_units` searches for
_MAX_VOTING_WORDS = 20  # the most frequent words that contain a fragment vote on its spelling
_CONTRACTION_WEIGHT = 0.25  # an apostrophe stands for letters that other words have


class Speller:
    """Spells the words, spans and utterances of `speech`. Lookup tables are built on first use."""

    def __init__(self, speech: Speech) -> None:
        self.speech = speech
        self._word_spellings: dict[int, str] = {}
        self._fragment_spellings: dict[tuple[int, ...], str | None] = {}
        self._words_by_unit: dict[str, list[tuple[str, int, int]]] = {}
        self._is_utterance_initial = np.zeros(len(speech.words) + 1, np.bool_)  # per token
        self._is_utterance_initial[speech.word_offsets] = True

    def spell_word(self, word_id: int) -> str:
        """Return the spelling of `speech.vocabulary[word_id]`, inferring it if there is none."""
        if word_id not in self._word_spellings:
            self._word_spellings[word_id] = self._compute_word_spelling(word_id)
        return self._word_spellings[word_id]

    def spell_span(self, start: int, end: int) -> str:
        """Spell the units at positions `start:end` as an error form: "that's-a", "-tar-is", "-ny".

        The spelling of a fragment of one word depends only on its units, so that its errors are
        counted under one form. It is a homophonous function word if there is one, and is otherwise
        the fragment's most frequent spelling in the corpus.
        """
        word_starts = self.speech.word_starts
        first_token, last_token = np.searchsorted(word_starts, [start, end - 1], side="right") - 1
        if (
            first_token == last_token
            and end - start < word_starts[first_token + 1] - word_starts[first_token]
        ):
            unit_ids = tuple(self.speech.units[start:end].tolist())
            if spelling := self._spell_function_word(unit_ids) or self._spell_fragment(unit_ids):
                return spelling
        return self._spell_token_range(first_token, last_token, start, end)

    def spell_utterance(self, utterance_id: int, cuts: Flags | None = None) -> str:
        """Spell the utterance `utterance_id`.

        With `cuts`, one flag per unit, "-" marks a missed boundary and "|" a cut inside a word.
        """
        speech = self.speech
        offset = speech.offsets[utterance_id]
        cuts = (
            speech.ends[offset : speech.offsets[utterance_id + 1]]
            if cuts is None
            else np.asarray(cuts)
        )
        first_token, end_token = speech.word_offsets[utterance_id : utterance_id + 2].tolist()
        word_starts = (speech.word_starts[first_token : end_token + 1] - offset).tolist()
        is_cut, chunks = cuts.tolist(), []
        for token_index, (start, end) in enumerate(pairwise(word_starts), first_token):
            inner_cuts = [index for index in range(1, end - start) if is_cut[start + index - 1]]
            fragments = (
                self._split_spelling(token_index, [0, *inner_cuts, end - start])
                if inner_cuts
                else [self._spell_token(token_index)]
            )
            chunks += ["|".join(fragments), " " if is_cut[end - 1] else "-"]
        return "".join(chunks[:-1])

    def spell_units(self, unit_ids: Iterable[int]) -> str:
        """Spell `unit_ids`, a sequence that has no position in the corpus.

        The result is the matching word or word fragment, or else the fewest homophonous words.
        """
        ids = tuple(unit_ids)
        units = [parse_phones(self.speech.symbols[unit_id]) for unit_id in ids]
        is_word = get_unstressed_phones(units) in self.speech.word_ids_by_phones
        if not is_word and (
            spelling := self._spell_function_word(ids) or self._spell_fragment(ids)
        ):
            return spelling
        # The best parse of each prefix: (units outside any word, segment count, segments).
        best_parses: list[tuple[int, int, tuple[tuple[Phones, int, int], ...]]] = [(0, 0, ())]
        for end in range(1, len(units) + 1):
            candidates = []
            for start in range(max(0, end - MAX_WORD_UNITS), end):
                unmatched_count, segment_count, segments = best_parses[start]
                phones = get_unstressed_phones(units[start:end])
                match = phones in self.speech.word_ids_by_phones or self._find_common_word(phones)
                unmatched_count += 0 if match else end - start
                candidates.append(
                    (unmatched_count, segment_count + 1, (*segments, (phones, start, end)))
                )
            best_parses.append(min(candidates))
        spellings = (
            self._find_homophone(phones)
            or self._spell_fragment(ids[start:end])
            or self._spell_phonetically(phones)
            for phones, start, end in best_parses[-1][2]
        )
        return re.sub("-+", "-", "-".join(spellings))

    def _compute_word_spelling(self, word_id: int) -> str:
        word = self.speech.vocabulary[word_id]
        if word.spelling:
            return word.spelling
        phones = get_unstressed_phones(word.syllables)
        return (
            respelling.find_spelling(phones) if self.speech.uses_arpabet else None
        ) or self._spell_phonetically(phones)

    def _spell_token(self, token_index: int) -> str:
        """Spell one word token, using the previous word to disambiguate an inferred spelling."""
        speech = self.speech
        spelling = self.spell_word(speech.words[token_index])
        if speech.vocabulary[speech.words[token_index]].spelling or not speech.uses_arpabet:
            return spelling
        is_initial = self._is_utterance_initial[token_index]
        return respelling.disambiguate_homophone(
            spelling, "" if is_initial else self.spell_word(speech.words[token_index - 1])
        )

    def _spell_token_range(self, first_token: int, last_token: int, start: int, end: int) -> str:
        """Spell the units `start:end`, which lie in `first_token` to `last_token` inclusive.

        A hyphen joins words, and marks an end at which a word is truncated.
        """
        word_starts = self.speech.word_starts[first_token : last_token + 2].tolist()
        fragments = [
            self._split_spelling(
                token_index, [max(start, word_start) - word_start, min(end, word_end) - word_start]
            )[0].strip("-")
            for token_index, (word_start, word_end) in enumerate(pairwise(word_starts), first_token)
        ]
        return "-".join(
            [""] * (start > word_starts[0]) + fragments + [""] * (end < word_starts[-1])
        )

    def _spell_function_word(self, unit_ids: tuple[int, ...]) -> str | None:
        """Return the function word that is homophonous with `unit_ids`, or None."""
        phones = get_unstressed_phones(
            [parse_phones(self.speech.symbols[unit_id]) for unit_id in unit_ids]
        )
        if unit_ids not in self.speech.function_sounds:
            # "Every" has one pronunciation in isolation and another in "everything".
            word = self._find_common_word(phones)
            is_listed = word and word in load_bundled_words(ENGLISH_FUNCTION_WORDS_FILE)
            return (
                word
                if is_listed and word == (self._spell_fragment(unit_ids) or "").strip("-")
                else None
            )
        word = (
            self._find_common_word(phones)
            or self._find_homophone(phones)
            or self._spell_phonetically(phones)
        )
        return respelling.disambiguate_homophone(word, "") if self.speech.uses_arpabet else word

    def _spell_fragment(self, unit_ids: tuple[int, ...]) -> str | None:
        if unit_ids not in self._fragment_spellings:
            self._fragment_spellings[unit_ids] = self._compute_fragment_spelling(
                "".join(map(chr, unit_ids))
            )
        return self._fragment_spellings[unit_ids]

    def _compute_fragment_spelling(self, fragment: str) -> str | None:
        """Spell `fragment`, encoded as one character per unit. Return None if no word contains it.

        The tokens of all longer words that contain it vote, so that one frequent but irregular
        word, such as "what're", does not decide. Spellings that differ only in a doubled first
        letter or in their hyphens pool their votes.
        """
        rows = (
            row
            for row in self._find_words_with_unit(fragment[:1])
            if fragment in row[0] and fragment != row[0]
        )
        votes: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
        for word, token_index, count in islice(rows, _MAX_VOTING_WORDS):
            start = int(self.speech.word_starts[token_index]) + word.index(fragment)
            spelling = self._spell_token_range(
                token_index, token_index, start, start + len(fragment)
            )
            letters = re.sub(r"^(.)\1", r"\1", spelling.strip("-"))
            votes[letters][spelling] += count * (_CONTRACTION_WEIGHT if "'" in letters else 1)
        if not votes:
            return None
        spellings = max(votes.values(), key=lambda group: sum(group.values()))
        return max(spellings, key=spellings.__getitem__)

    def _find_words_with_unit(self, unit: str) -> list[tuple[str, int, int]]:
        """Return the rows of `_multi_unit_words` that contain `unit`, encoded as a character."""
        if unit not in self._words_by_unit:
            self._words_by_unit[unit] = [row for row in self._multi_unit_words if unit in row[0]]
        return self._words_by_unit[unit]

    @cached_property
    def _multi_unit_words(self) -> list[tuple[str, int, int]]:
        """(one character per unit, first token index, token count), most frequent word first."""
        _, tokens, counts = np.unique(self.speech.words, return_index=True, return_counts=True)
        word_starts = self.speech.word_starts
        rows = np.column_stack([word_starts[tokens], word_starts[tokens + 1], tokens, counts])
        return [
            ("".join(map(chr, self.speech.units[start:end].tolist())), token_index, count)
            for start, end, token_index, count in rows[np.lexsort((tokens, -counts))].tolist()
            if end - start > 1
        ]

    def _split_spelling(self, token_index: int, unit_offsets: list[int]) -> list[str]:
        """Return the letters of a word token between each consecutive pair of `unit_offsets`."""
        word = self.speech.vocabulary[self.speech.words[token_index]]
        spelling = self._spell_token(token_index)
        units = word.split_into_units(self.speech.unit)
        if unit_offsets == [0, len(units)]:
            return [spelling]
        if (word.spelling or self.speech.uses_arpabet) and len(spelling) <= MAX_SPELLING_LENGTH:
            alignment = align_phones_to_letters(spelling, get_unstressed_phones(units))
            letter_offsets = [alignment[index] for index in accumulate(map(len, units), initial=0)]
        else:
            letter_offsets = [0] * (len(units) + 1)
        # A phone may be aligned with no letter, such as the second phone of "x".
        return [
            spelling[letter_offsets[start] : letter_offsets[end]]
            or self._spell_phonetically(get_unstressed_phones(units[start:end]))
            for start, end in pairwise(unit_offsets)
        ]

    def _find_homophone(self, phones: Phones) -> str | None:
        """Return the corpus word, or else the common English word, pronounced as `phones`."""
        if phones in self.speech.word_ids_by_phones:
            return self.spell_word(self.speech.word_ids_by_phones[phones])
        return self._find_common_word(phones)

    def _find_common_word(self, phones: Phones) -> str | None:
        return respelling.load_common_spellings().get(phones) if self._has_english_words else None

    @cached_property
    def _has_english_words(self) -> bool:
        """Whether any word is English. A household's other languages are also in ARPAbet."""
        speech = self.speech
        return speech.uses_arpabet and (
            is_same_language(speech.language or ENGLISH, ENGLISH)
            or not all(word.spelling for word in speech.vocabulary)
        )

    def _spell_phonetically(self, phones: Phones) -> str:
        return respell_phones(phones) if self.speech.uses_arpabet else "".join(phones)
