"""Reader for phonetic text, one utterance per line, in the native notation or other separators."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice, starmap
from typing import Any

from firstwords.agents.speech.phonology import notation
from firstwords.agents.speech.phonology.phones import (
    LANGUAGE_FLAG_PATTERN,
    Syllables,
    is_arpabet,
    is_arpabet_inventory,
    is_vowel,
)
from firstwords.agents.speech.readers.detection.separators import (
    NATIVE_SEPARATORS,
    Separators,
    detect_separators,
    detect_word_separator,
    find_word_separator_candidates,
    normalize_stress_marks,
    split_words,
)
from firstwords.agents.speech.readers.detection.speaker_labels import (
    has_speaker_labels,
    parse_speaker_labels,
)
from firstwords.agents.speech.readers.files import PREFIX_LENGTH, Document
from firstwords.agents.speech.readers.transcript import Reader, Transcript, Utterance
from firstwords.agents.speech.settings import SpeechSettings

SETTING_NAMES = ("word_separator", "syllable_separator", "phone_separator", "stress_mark")

# Each call returns a new iterator over the unparsed utterances: a file's lines or a table's cells.
type CellIteratorFactory = Callable[[], Iterator[Utterance]]

_INTERNAL_SEPARATOR = re.compile(r"[^\s.|/][.|/][^\s.|/]")
_PHONETIC_SYMBOL = re.compile(
    r"[a-z][A-Z]|[A-Z]{2}[a-z]|[A-Za-z][\d&@^#%~]|[\d&@^#%~][A-Za-z]|[ɐ-ʯˈˌː]"
)
# A time, a date, a decimal, or a pause such as (0.5).
_NUMBER = re.compile(r"\d+:\d\d\S*|(?<!\S)\d+(?:[./]\d+)+(?!\S)|\(\d*\.\d*\)")


def matches_format(text_prefix: str) -> bool:
    """Return whether `text_prefix` looks phonetic, or has the native format's signature."""
    words = _NUMBER.sub(" ", text_prefix).split()
    separated_count = sum(bool(_INTERNAL_SEPARATOR.search(word)) for word in words)
    phonetic_count = sum(bool(_PHONETIC_SYMBOL.search(word)) for word in words)
    has_word_separator = any(
        candidate.strip(" \t,;") for candidate in find_word_separator_candidates(text_prefix) or ()
    )
    return (
        separated_count > 0.15 * len(words)
        or phonetic_count > len(words) / 3
        or has_word_separator
        or _has_signature(text_prefix)
    )


def _has_signature(text: str) -> bool:
    return text.lstrip().partition("\n")[0].rstrip().endswith(notation.FORMAT_SIGNATURE)


def has_notation_settings(settings: SpeechSettings) -> bool:
    """Return whether `settings` specifies a separator or a stress mark."""
    return any(getattr(settings, name) is not None for name in SETTING_NAMES)


def make_cell_iterator_factory(document: Document) -> CellIteratorFactory:
    """Return a factory of iterators over `document`'s lines, with any speaker labels parsed."""

    def iter_cells() -> Iterator[Utterance]:
        return starmap(Utterance, document.iter_numbered_lines())

    has_labels = has_speaker_labels([cell.text for cell in islice(iter_cells(), 100)])
    return (lambda: parse_speaker_labels(iter_cells())) if has_labels else iter_cells


def read_transcript(document: Document, settings: SpeechSettings) -> Transcript:
    """Parse `document` as phonetic text. A format signature overrides the separator `settings`."""
    if _has_signature(document.text):
        stripped_document = Document(
            document.name, document.text.replace(notation.FORMAT_SIGNATURE, "", 1)
        )
        native_settings = settings.model_copy(update={"stress_mark": settings.stress_mark or ""})
        return parse_phonetic_cells(
            stripped_document,
            make_cell_iterator_factory(stripped_document),
            " ",
            lambda words: NATIVE_SEPARATORS,
            native_settings,
        )
    return read_cells(document, make_cell_iterator_factory(document), settings)


def read_cells(
    document: Document, iter_cells: CellIteratorFactory, settings: SpeechSettings
) -> Transcript:
    """Parse the cells from `iter_cells`, detecting the separators that `settings` leaves unset."""
    text_prefix = "\n".join(cell.text for cell in islice(iter_cells(), 500))[:PREFIX_LENGTH]
    phone_text = LANGUAGE_FLAG_PATTERN.sub("", text_prefix).replace(
        settings.stress_mark or "\0", ""
    )
    word_separator = detect_word_separator(document, phone_text, settings)

    def select_separators(words: list[str]) -> Separators:
        return detect_separators(document, words, word_separator, settings)

    return parse_phonetic_cells(document, iter_cells, word_separator, select_separators, settings)


def parse_phonetic_cells(
    document: Document,
    iter_cells: CellIteratorFactory,
    word_separator: str,
    select_separators: Callable[[list[str]], Separators],
    settings: SpeechSettings,
) -> Transcript:
    """Convert the cells from `iter_cells` to the native notation, parsing each word type once.

    Cells are split at `word_separator`. `select_separators` receives the word types, with
    `settings.stress_mark` normalized, and returns their separators. Errors cite `document`.
    """
    word_types = dict.fromkeys(
        chain.from_iterable(split_words(cell.text, word_separator) for cell in iter_cells())
    )
    unflagged_words = [LANGUAGE_FLAG_PATTERN.sub("", word).strip() for word in word_types]
    normalized_words = normalize_stress_marks(document, unflagged_words, settings.stress_mark)
    separators = select_separators(normalized_words)
    syllables_by_word = dict(
        zip(word_types, map(separators.parse_word, normalized_words), strict=True)
    )
    if uses_arpabet := _is_mostly_arpabet(syllables_by_word.values()):
        for word, syllables in syllables_by_word.items():
            if problem := _find_arpabet_error(word, syllables, separators):
                raise document.create_error(
                    next(
                        cell.line_number
                        for cell in iter_cells()
                        if word in split_words(cell.text, word_separator)
                    ),
                    f"in '{word[:60]}', {problem}. Correct or remove it; words look like "
                    "CH.EH1|K.ER0.Z.",
                )
    native_forms = {
        word: notation.format_word(syllables) for word, syllables in syllables_by_word.items()
    }
    if uses_arpabet:
        native_forms = {word: form.upper() for word, form in native_forms.items()}

    def convert_cell(line_number: int, text: str, *other_fields: Any) -> Utterance:
        words = map(native_forms.__getitem__, split_words(text, word_separator))
        return Utterance(line_number, " ".join(filter(None, words)), *other_fields)

    has_syllable_separator = bool(separators.syllable) and any(
        separators.syllable in word for word in word_types
    )
    return Transcript(
        document.name,
        starmap(convert_cell, iter_cells()),
        is_orthographic=False,
        is_syllabified=has_syllable_separator
        or (uses_arpabet and all(map(_is_monosyllable, syllables_by_word.values()))),
        uses_arpabet=uses_arpabet,
    )


def _is_monosyllable(word: Syllables) -> bool:
    """Return whether `word` has at most one run of vowels.

    Adjacent vowels may share a syllable, as in the Brown corpus's B.IY1.IH0.NG.
    """
    shape = "".join("V" if is_vowel(phone.upper()) else "C" for phone in chain.from_iterable(word))
    return "C" not in shape.strip("C")


def _is_mostly_arpabet(words: Iterable[Syllables]) -> bool:
    flags = [is_arpabet_inventory(map(str.upper, chain.from_iterable(word))) for word in words]
    return sum(flags) >= max(1, len(flags) / 2)


def _find_arpabet_error(word: str, syllables: Syllables, separators: Separators) -> str:
    """Describe the first typo in `word`, or return "". ARPAbet is a closed set, so typos show."""
    for phone in chain.from_iterable(syllables):
        if not is_arpabet(phone.upper()):
            return f"'{phone[:30]}' is not an ARPAbet phone"
    if separators == NATIVE_SEPARATORS and "" in re.split("[.|]", word):
        return "a phone is missing beside a separator"
    return ""


READER = Reader(read_transcript, (".txt",), matches_format, SETTING_NAMES)
