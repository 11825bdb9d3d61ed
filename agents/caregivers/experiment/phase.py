"""One exposure phase of an experiment: an artificial language, an exact stream, or passages."""

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from firstwords.agents.caregivers.context import CaregiverContext
from firstwords.agents.caregivers.experiment.language import (
    ArtificialLanguage,
    compute_token_counts,
)
from firstwords.agents.caregivers.experiment.notation_checks import validate_division
from firstwords.agents.caregivers.experiment.passages import (
    SLOT,
    fill_slots,
    find_braced_words,
    pronounce_passages,
)
from firstwords.agents.caregivers.experiment.pseudowords import (
    MAX_WORD_SYLLABLES,
    Pseudoword,
    Syllabary,
    build_speech_from_lines,
    generate_pseudowords,
    parse_pseudoword,
    split_words,
)
from firstwords.agents.core.arrays import Offsets
from firstwords.agents.core.errors import InputError
from firstwords.agents.core.limits import MAX_UTTERANCE_UNITS
from firstwords.agents.plugins.base import Plugin
from firstwords.agents.speech.readers.list_files import read_list_file
from firstwords.agents.speech.settings import SpeechSettings
from firstwords.agents.speech.speech import Speech

MAX_STREAM_CHARACTERS = 2_000_000  # including repeats

# The stimulus types, as error messages name them.
PASSAGES, STREAM, LANGUAGE = "passages", "an exact stream", "a language"

_KEYS_BY_STIMULUS_TYPE = {
    PASSAGES: {"passages", "repeats", "familiar_name", "unfamiliar_name"},
    STREAM: {"stream", "stream_file", "repeats", "stress"},
    LANGUAGE: {"words", "vocabulary_size", "word_lengths", "frequencies", "stress", "tokens"}
    | {"sentence_length", "order", "apart"},
}


def _normalize_lines(value: Any) -> Any:
    """Convert a multiline string to a list of lines, and drop the lines that have no words."""
    lines = value.splitlines() if isinstance(value, str) else value
    if not isinstance(lines, list | tuple):
        return lines
    return [line for line in lines if not isinstance(line, str) or split_words(line)]


Count = Annotated[int, Field(ge=1, le=10**9)]
Lengths = Annotated[
    tuple[Annotated[int, Field(ge=1, le=20)], ...],
    Field(min_length=1),
    BeforeValidator(lambda value: [value] if isinstance(value, int) else value),
]
WordNotation = Annotated[str, Field(pattern=r"^[^|\s]+(\|[^|\s]+)*\|?$")]
Passage = Annotated[str, Field(pattern=r"^[^{}]*(\{[^{}]*\}[^{}]*)*$")]
Lines = Annotated[tuple[str, ...], BeforeValidator(_normalize_lines), Field(min_length=1)]


class PhaseStimuli(NamedTuple):
    """The utterances generated for one phase, as ids in the utterance store."""

    utterance_ids: Offsets  # in presentation order
    distinct_utterance_ids: Offsets  # without repeats
    language: ArtificialLanguage | None = None


class Phase(Plugin):
    """The stimuli of one exposure phase. A scenario's `[laboratory]` table is the final phase."""

    words: tuple[WordNotation, ...] | None = Field(
        default=None,
        min_length=2,
        max_length=1000,
        description="The words, with | between syllables and ' before a stressed one (default: "
        "generated from novel syllables)",
    )
    vocabulary_size: int = Field(
        default=4, ge=2, le=1000, description="The number of words to generate"
    )
    word_lengths: Lengths = Field(
        default=(3,),
        description="The lengths of the generated words in syllables, assigned cyclically",
    )
    frequencies: tuple[Count, ...] | None = Field(
        default=None, description="Each word's relative frequency (default: equal)"
    )
    stress: Literal["none", "initial", "final"] = Field(
        default="none",
        description="Which syllable of every word is stressed, in addition to marked syllables",
    )
    tokens: int = Field(
        default=180, ge=2, le=100_000, description="The number of word tokens in the exposure"
    )
    sentence_length: int = Field(
        default=0,
        ge=0,
        le=10**9,
        description="The number of words between pauses; 0 gives one continuous stream",
    )
    order: Literal["no_repeats", "spread", "free"] = Field(
        default="no_repeats",
        description="'no_repeats': no word follows itself; 'spread': in addition, no word occurs "
        "in a sentence more often than necessary; 'free': unconstrained",
    )
    apart: tuple[tuple[WordNotation, ...], ...] = Field(
        default=(), description="Sets of words that never follow one another"
    )
    stream: Lines | None = Field(
        default=None,
        description="Instead of a language: the exact word sequence, with a pause after each line",
    )
    stream_file: str | None = Field(
        default=None, description="A text file that contains the stream"
    )
    passages: tuple[Passage, ...] | None = Field(
        default=None,
        min_length=1,
        description="Instead of a language: sentences in ordinary spelling, with pseudowords in "
        "braces; {} stands for a name followed by a novel word",
    )
    familiar_name: str = Field(default="mommy's", description="The name before the test word")
    unfamiliar_name: str = Field(default="lola's", description="The name before the foil")
    repeats: int | None = Field(
        default=None,
        ge=1,
        le=1000,
        description="The number of presentations (default: 1 for a stream, 2 for passages)",
    )

    @model_validator(mode="before")
    @classmethod
    def _normalize_keys(cls, values: Any) -> Any:
        return lowercase_keys(values) if isinstance(values, Mapping) else values

    @model_validator(mode="after")
    def _validate_stimuli(self) -> Self:
        explicit_keys = self.model_fields_set & Phase.model_fields.keys()
        if inapplicable_keys := explicit_keys - _KEYS_BY_STIMULUS_TYPE[self.stimulus_type]:
            key = min(inapplicable_keys)
            valid_types = " or ".join(
                name for name, keys in _KEYS_BY_STIMULUS_TYPE.items() if key in keys
            )
            raise ValueError(
                f"{key} does not apply to {self.stimulus_type}, but only to {valid_types}"
            )
        if not self.has_slot and (
            name_keys := explicit_keys & {"familiar_name", "unfamiliar_name"}
        ):
            raise ValueError(f"{min(name_keys)} applies only to passages that contain {SLOT}")
        if self.stream and self.stream_file:
            raise ValueError("set either stream or stream_file, not both")
        character_count = sum(map(len, self.stream or ())) * self.repeat_count
        if character_count > MAX_STREAM_CHARACTERS:
            raise ValueError(
                f"stream must have at most {MAX_STREAM_CHARACTERS:,} characters, including "
                f"repeats; got {character_count:,}"
            )
        try:
            for text in self.pseudoword_texts:
                validate_division(text, allows_silent_e=bool(self.passages))
            self.parse_pseudowords()
            if self.stimulus_type == LANGUAGE:
                self._validate_language()
        except InputError as error:
            raise ValueError(str(error).removesuffix(".")) from None
        return self

    def _validate_language(self) -> None:
        if self.words and self.model_fields_set & {"vocabulary_size", "word_lengths"}:
            raise InputError("set either words, or vocabulary_size and word_lengths")
        forms = [word.syllables for word in self.parse_pseudowords()]
        if duplicates := [form for form, count in Counter(forms).items() if count > 1]:
            raise InputError(
                f"words must be distinct, ignoring stress; got {'|'.join(duplicates[0])!r:.60} "
                "more than once"
            )
        if (max_length := max(map(len, forms), default=0)) > MAX_WORD_SYLLABLES:
            raise InputError(
                f"each entry of words must have at most {MAX_WORD_SYLLABLES} syllables; "
                f"got {max_length:,}"
            )
        frequencies = self._word_frequencies
        if len(frequencies) != self.word_type_count:
            raise InputError(
                f"frequencies must have one value for each of the {self.word_type_count} words; "
                f"got {len(frequencies)}"
            )
        if self.order == "free":
            if self.apart:
                raise InputError('apart does not apply when order is "free"')
            return
        max_frequency = max(np.bincount(self._exclusion_set_ids, frequencies))
        if 2 * max_frequency > sum(frequencies):
            subject = "set in apart" if self.apart else "word"
            raise InputError(
                f'with order = "{self.order}", no {subject} may follow itself, so none may '
                f"account for over half of all tokens; got {max_frequency:,.0f} of every "
                f"{sum(frequencies):,}"
            )

    @property
    def stimulus_type(self) -> str:
        """`PASSAGES`, `STREAM` or `LANGUAGE`."""
        stream = self.stream or self.stream_file
        return PASSAGES if self.passages else STREAM if stream else LANGUAGE

    @property
    def word_type_count(self) -> int:
        return len(self.words) if self.words else self.vocabulary_size

    @property
    def repeat_count(self) -> int:
        return self.repeats or (2 if self.passages else 1)

    @property
    def has_slot(self) -> bool:
        return any(SLOT in passage for passage in self.passages or ())

    @property
    def is_stressed(self) -> bool:
        return self.stress != "none" or any(any(word.stress) for word in self.parse_pseudowords())

    @property
    def sentences(self) -> tuple[str, ...]:
        """The passages, with each {} replaced by a name and a pseudoword."""
        return fill_slots(self.passages or (), self.familiar_name, self.unfamiliar_name)

    @property
    def stream_lines(self) -> list[list[Pseudoword]]:
        return _parse_stream(self.stream or ())

    def parse_pseudowords(self) -> list[Pseudoword]:
        """Return the pseudowords that are written out in `words`, `stream` or `passages`."""
        stream_words = dict.fromkeys(word for line in self.stream_lines for word in line)
        return list(stream_words or map(parse_pseudoword, self.pseudoword_texts))

    @property
    def pseudoword_texts(self) -> list[str]:
        """The notation of the pseudowords in `words`, `stream` or `passages`."""
        token_lists = *map(split_words, self.stream or ()), *map(find_braced_words, self.sentences)
        return list(self.words or dict.fromkeys(chain(*token_lists)))

    @property
    def word_token_counts(self) -> Offsets:
        """The number of tokens of each word of a language."""
        return compute_token_counts(self._word_frequencies, self.tokens)

    @property
    def min_token_count(self) -> int:
        """A value of `tokens` from which every word of a language occurs."""
        return -(-sum(self._word_frequencies) // min(self._word_frequencies))

    @property
    def _word_frequencies(self) -> tuple[int, ...]:
        return self.frequencies or (1,) * self.word_type_count

    @property
    def _exclusion_set_ids(self) -> tuple[int, ...]:
        """For each word, the id of the first word of its set in `apart`, or else its word id."""
        forms = [word.syllables for word in self.parse_pseudowords()]
        syllabary = Syllabary(syllable for form in forms for syllable in form)
        set_ids: dict[int, int] = {}
        for members in self.apart:
            word_ids = []
            for text in members:
                (member, *_) = syllabary.parse_line(text) or [parse_pseudoword(text)]
                if member.syllables not in forms or forms.index(member.syllables) in set_ids:
                    raise InputError(
                        f"in apart, '{text}' must be one of words, and must occur only once"
                    )
                word_ids.append(forms.index(member.syllables))
                set_ids[word_ids[-1]] = word_ids[0]
        return tuple(set_ids.get(word_id, word_id) for word_id in range(self.word_type_count))

    def inline_stream_file(self, base_directory: Path) -> dict[str, Any]:
        """Return the explicitly set fields, with `stream_file` replaced by its lines as `stream`.

        A relative `stream_file` is resolved from `base_directory`.
        """
        values = {key: value for key, value in self if key in self.model_fields_set}
        if file_name := values.pop("stream_file", None):
            path = base_directory / Path(file_name).expanduser()
            if path.is_file() and path.stat().st_size > 4 * MAX_STREAM_CHARACTERS:
                raise InputError(
                    f"{path}: stream_file must have at most {MAX_STREAM_CHARACTERS:,} characters; "
                    f"got {path.stat().st_size:,} bytes."
                )
            values["stream"] = []
            for line_number, line in read_list_file(str(path)).entries:
                try:
                    for text in dict.fromkeys(split_words(line)):
                        validate_division(text)
                    _parse_stream((line,))
                except InputError as error:
                    raise InputError(f"{path}, line {line_number}: {error}") from None
                values["stream"].append(line)
        return values

    def generate_stimuli(
        self, context: CaregiverContext, rng: np.random.Generator, reserved_syllables: Iterable[str]
    ) -> PhaseStimuli:
        """Generate the phase's speech with `rng`, and add it to `context.utterance_store`.

        Generated words use neither the store's syllables nor `reserved_syllables`.
        """
        add_speech = context.utterance_store.add_speech
        if self.passages:
            utterance_ids = add_speech(
                self.pronounce_sentences(context.speech, context.settings.speech_settings)
            )
            order = rng.permutation(len(utterance_ids) * self.repeat_count) % len(utterance_ids)
            return PhaseStimuli(utterance_ids[order], utterance_ids)
        if self.stream:
            lines = [self._apply_stress(line) for line in self.stream_lines]
            utterance_ids = add_speech(build_speech_from_lines(context.speech, lines))
            return PhaseStimuli(np.tile(utterance_ids, self.repeat_count), utterance_ids)
        words = self.parse_pseudowords()
        if not words:
            rotated_lengths = np.roll(self.word_lengths, rng.integers(len(self.word_lengths)))
            lengths = np.resize(rotated_lengths, self.word_type_count).tolist()
            words = generate_pseudowords(
                lengths, (*context.utterance_store.symbols, *reserved_syllables)
            )
        language = ArtificialLanguage(
            self._apply_stress(words), self._word_frequencies, self._exclusion_set_ids, self.order
        )
        utterance_ids = add_speech(
            language.generate_speech(context.speech, self.tokens, self.sentence_length, rng)
        )
        return PhaseStimuli(utterance_ids, utterance_ids, language)

    def pronounce_sentences(self, speech: Speech, settings: SpeechSettings) -> Speech:
        """Transcribe `sentences` with the pronunciation of `speech`, loaded with `settings`."""
        return pronounce_passages(speech, settings, self.sentences)

    def _apply_stress(self, words: list[Pseudoword]) -> list[Pseudoword]:
        def add_stress(flags: tuple[bool, ...]) -> tuple[bool, ...]:
            return (True, *flags[1:]) if self.stress == "initial" else (*flags[:-1], True)

        if self.stress == "none":
            return words
        return [word._replace(stress=add_stress(word.stress)) for word in words]


def lowercase_keys(table: Mapping[str, Any]) -> dict[str, Any]:
    """Return `table` with lower-case keys. Raise ValueError if two keys differ only in case."""
    lowercased = {str(key).lower(): value for key, value in table.items()}
    if len(lowercased) < len(table):
        [(duplicate, _)] = Counter(str(key).lower() for key in table).most_common(1)
        raise ValueError(f"the key {duplicate!r:.60} is set twice; keys are case-insensitive")
    return lowercased


@lru_cache(maxsize=8)
def _parse_stream(lines: tuple[str, ...]) -> list[list[Pseudoword]]:
    """Parse the words of `lines`. Syllables are case-insensitive, and keep their first spelling."""
    token_lines = [split_words(line) for line in lines]
    words = {text: parse_pseudoword(text) for text in dict.fromkeys(chain(*token_lines))}
    first_spellings: dict[str, str] = {}
    for text, word in words.items():
        syllables = (
            first_spellings.setdefault(syllable.lower(), syllable) for syllable in word.syllables
        )
        words[text] = word._replace(syllables=tuple(syllables))
    parsed_lines = [[words[text] for text in line] for line in token_lines]
    for line in parsed_lines:
        if (syllable_count := sum(len(word.syllables) for word in line)) > MAX_UTTERANCE_UNITS:
            raise InputError(
                f"each line of stream must have at most {MAX_UTTERANCE_UNITS:,} syllables; "
                f"got {syllable_count:,}."
            )
    return parsed_lines
