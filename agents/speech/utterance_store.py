"""The append-only store of a household's utterances: a corpus, and what caregivers add to it."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from firstwords.agents.core.arrays import Flags, Ids, Offsets
from firstwords.agents.core.errors import InputError
from firstwords.agents.speech.block import Block, PackedUtterances, pack_utterances
from firstwords.agents.speech.concatenation import (
    concatenate_speech,
    extend_symbols,
    renumber_units,
)
from firstwords.agents.speech.speech import Speech, Word
from firstwords.agents.speech.spelling.speller import Speller

SPARE_UNIT_CAPACITY = 10_000  # unit types that learners allocate beyond those of the corpus

type BlockBuilder = Callable[[Offsets], Block]  # from utterance ids


class AddedWord(NamedTuple):
    """A word type of speech that was added to the store, with its gold unit ids."""

    word: Word
    units: tuple[int, ...]
    is_function_word: bool


class UtteranceStore:
    """Assigns ids to utterances, words and unit types: those of the corpus first, then new ones.

    Gold data and spelling use the units of `Speech.gold_view`, whose types are `gold_symbols`.
    Except in `ConnectedUtteranceStore`, those are also the units that learners hear.

    Args:
        corpus: The initial speech, which keeps its ids.
        reserved_symbols: Additional unit types, used only to test learners.
        spare_capacity: The number of unit types that can be added after `capacity` is fixed.
        packed_utterances: The result of `pack_utterances(corpus)`, if already computed.
    """

    def __init__(
        self,
        corpus: Speech,
        reserved_symbols: Sequence[str] = (),
        spare_capacity: int = 0,
        packed_utterances: PackedUtterances | None = None,
    ) -> None:
        self.corpus, self.gold_symbols = corpus, (*corpus.symbols, *reserved_symbols)
        self.added_words: list[AddedWord] = []
        self._reserved_count, self._spare_capacity = len(reserved_symbols), spare_capacity
        self._packed = packed_utterances or pack_utterances(corpus)
        self._speeches, self._speech_offsets = [corpus], [0, len(corpus)]
        self._added_word_ids: dict[AddedWord, int] = {}
        self._spellers: dict[int, Speller] = {}
        self._unit_speller: Speller | None = None

    def __len__(self) -> int:
        return self._speech_offsets[-1]

    @property
    def symbols(self) -> tuple[str, ...]:
        """The symbol of each unit type that learners can hear."""
        return self.gold_symbols

    @property
    def speeches(self) -> Sequence[Speech]:
        """The gold views of the corpus and of each added speech, in order of utterance id."""
        return self._speeches

    @property
    def unit_type_count(self) -> int:
        """The number of unit types in the caregivers' speech, excluding reserved symbols."""
        return self._count_symbols() - self._reserved_count

    @cached_property
    def capacity(self) -> int:
        """The number of unit types that learners allocate. Creating the first learner fixes it."""
        return self._count_symbols() + self._spare_capacity

    def copy(self) -> Self:
        """Return a store to which speech can be added without changing this one."""
        store = copy(self)
        store._packed = self._packed.drop_spare_capacity(len(self))
        for name in "added_words", "_speeches", "_speech_offsets", "_added_word_ids", "_spellers":
            setattr(store, name, copy(getattr(self, name)))
        return store

    def build_block(self, utterance_ids: Offsets, speaker_ids: Ids | int = 0) -> Block:
        """Return the block of `utterance_ids`. `speaker_ids` is one id, or one per utterance."""
        return self._packed.build_block(utterance_ids, speaker_ids)

    def concatenate_blocks(self, blocks: Sequence[Block]) -> Block:
        """Return one block with the utterances of all `blocks`, of which there is at least one."""
        if len(blocks) == 1:
            return blocks[0]
        return self.build_block(
            np.concatenate([block.utterance_ids for block in blocks]),
            np.concatenate([block.speaker_ids for block in blocks]),
        )

    def build_gold_block(self, utterance_ids: Offsets) -> Block:
        """Return the `gold_block` of `utterance_ids`."""
        return self._packed.build_block(utterance_ids)

    def get_test_block_builder(self, speech: Speech) -> BlockBuilder:
        """Return a builder of the blocks of `speech`, a gold view whose symbols are reserved."""
        return pack_utterances(speech).build_block

    def build_heard_speech(self, utterance_ids: Offsets) -> Speech:
        """Return speech that has the units of `build_block(utterance_ids)`, to format as text."""
        return concatenate_speech(self._speeches).select_utterances(utterance_ids)

    def add_speech(self, speech: Speech) -> Offsets:
        """Append the utterances of `speech`, and return their ids.

        Raise InputError if its `unit` differs from the corpus's, or if it exceeds `capacity`.
        """
        self._validate_unit(speech)
        if speech.realizations:
            raise InputError(
                f"{speech.label} is connected speech, and cannot be added to a household that has "
                "none. Set resyllabify, liaison or variants for a caregiver of the scenario too."
            )
        speech = renumber_units(speech, self.gold_symbols)
        self._validate_capacity(len(speech.symbols))
        return self._append_speech(speech, self._register_words(speech))

    def add_unit_types(self, symbols: Sequence[str]) -> Ids:
        """Return the unit id of each of `symbols`, for input that is not scored. Add new ones."""
        gold_symbols, unit_ids = extend_symbols(self.gold_symbols, symbols)
        self._validate_capacity(len(gold_symbols))
        self.gold_symbols, self._unit_speller = gold_symbols, None
        return unit_ids

    def _count_symbols(self) -> int:
        return len(self.gold_symbols)

    def _validate_unit(self, speech: Speech) -> None:
        if speech.unit != self.corpus.unit:
            raise InputError(
                f"unit of {speech.label} must be '{self.corpus.unit}', as in the household's "
                f"other speech; got '{speech.unit}'."
            )

    def _validate_capacity(self, symbol_count: int) -> None:
        if symbol_count > vars(self).get("capacity", symbol_count):
            raise InputError(
                f"learners support at most {self.capacity:,} {self.corpus.unit} types, of which "
                f"{self._spare_capacity:,} are for speech outside the corpus; got "
                f"{symbol_count:,}. Name this speech in the scenario, so that capacity is "
                "allocated for it."
            )

    def _append_speech(self, speech: Speech, word_ids: Ids) -> Offsets:
        """Append the gold view `speech`, whose tokens get `word_ids`. Return its utterance ids."""
        first_id, added = len(self), pack_utterances(replace(speech, words=word_ids))
        self._packed = self._packed.append_utterances(first_id, added)
        self.gold_symbols, self._unit_speller = speech.symbols, None
        self._speeches.append(speech)
        self._speech_offsets.append(first_id + len(speech))
        return np.arange(first_id, len(self), dtype=np.int64)

    def _register_words(self, speech: Speech) -> Ids:
        """Add the new word types of `speech`, and return the store's word id for each token."""
        local_ids, first_tokens, inverse = np.unique(
            speech.words, return_index=True, return_inverse=True
        )
        units, starts, mask = speech.units.tolist(), speech.word_starts, speech.function_words
        word_ids = []
        for local_id, start, end in np.stack(
            [local_ids, starts[first_tokens], starts[first_tokens + 1]], 1
        ).tolist():
            is_function_word = mask is not None and bool(mask[local_id])
            word = AddedWord(speech.vocabulary[local_id], tuple(units[start:end]), is_function_word)
            if word not in self._added_word_ids:
                self._added_word_ids[word] = len(self.corpus.vocabulary) + len(self.added_words)
                self.added_words.append(word)
            word_ids.append(self._added_word_ids[word])
        return np.array(word_ids, np.int32)[inverse]

    def get_word(self, word_id: int) -> Word:
        """Return the word type `word_id`, from the corpus or from added speech."""
        vocabulary = self.corpus.vocabulary
        return (
            vocabulary[word_id]
            if word_id < len(vocabulary)
            else self.added_words[word_id - len(vocabulary)].word
        )

    def spell_word(self, word_id: int) -> str:
        """Return the spelling of `word_id`, inferring it if the corpus has no orthography."""
        word = self.get_word(word_id)
        if word_id < len(self.corpus.vocabulary):
            return word.spelling or self.locate_utterance(0)[0].spell_word(word_id)
        return word.spelling or word.pronunciation

    def spell_utterance(self, utterance_id: int, cuts: Flags | None = None) -> str:
        """Spell `utterance_id`. With `cuts`, "-" marks a missed boundary and "|" a false one."""
        speller, local_id = self.locate_utterance(utterance_id)
        return speller.spell_utterance(local_id, cuts)

    def spell_block_span(self, block: Block, start: int, end: int) -> str:
        """Spell the units `start:end` of `block`, which lie in one utterance, as an error form."""
        if block.phones:
            unit_ends = block.phones.unit_ends
            start, end = unit_ends[start - 1] + 1 if start else 0, unit_ends[end - 1] + 1
        position = int(block.spoken_block.unit_positions[start])
        start, end = self.project_span(position, position + int(end - start))
        speller, offset = self.locate_unit(start)
        return speller.spell_span(offset, offset + end - start)

    def spell_units(self, unit_ids: Iterable[int]) -> str:
        """Spell `unit_ids`, a sequence of heard units that has no position in the store."""
        if self._unit_speller is None:
            speech = concatenate_speech(self._speeches)
            self._unit_speller = Speller(replace(speech, symbols=self.gold_symbols))
        return self._unit_speller.spell_units(self.convert_to_gold_units(unit_ids))

    def convert_to_gold_units(self, unit_ids: Iterable[int]) -> tuple[int, ...]:
        """Return the heard `unit_ids` as indices into `gold_symbols`."""
        return tuple(unit_ids)

    def project_span(self, start: int, end: int) -> tuple[int, int]:
        """Return the gold positions of `start:end`, which are `spoken_block.unit_positions`."""
        return start, end

    def locate_utterance(self, utterance_id: int) -> tuple[Speller, int]:
        """Return the speller of the speech that contains `utterance_id`, and the id within it."""
        index = bisect_right(self._speech_offsets, utterance_id) - 1
        if index not in self._spellers:
            self._spellers[index] = Speller(self._speeches[index])
        return self._spellers[index], utterance_id - self._speech_offsets[index]

    def locate_unit(self, position: int) -> tuple[Speller, int]:
        """Return the speller of the speech that contains `position`, and the position within it."""
        offsets = self._packed.offsets[: len(self) + 1]
        utterance_id = int(offsets.searchsorted(position, "right")) - 1
        speller, local_id = self.locate_utterance(utterance_id)
        return speller, position - int(offsets[utterance_id - local_id])
