"""Reader for wordseg's tagged text: `hh ax ;esyll l ow ;esyll ;eword`."""

import re
from collections.abc import Iterator

from firstwords.agents.speech.readers.detection.separators import Separators
from firstwords.agents.speech.readers.files import Document
from firstwords.agents.speech.readers.syllabified import (
    CellIteratorFactory,
    make_cell_iterator_factory,
    parse_phonetic_cells,
)
from firstwords.agents.speech.readers.transcript import Reader, Transcript, Utterance
from firstwords.agents.speech.settings import SpeechSettings

WORD_TAG, SYLLABLE_TAG = ";eword", ";esyll"

_UNKNOWN_TAG = re.compile(r";(?!eword\b|esyll\b)\w+")


def matches_format(text_prefix: str) -> bool:
    """Return whether `text_prefix` contains a word or syllable tag, in any letter case."""
    return WORD_TAG in text_prefix.lower() or SYLLABLE_TAG in text_prefix.lower()


def read_transcript(document: Document, settings: SpeechSettings) -> Transcript:
    """Parse `document` as tagged text, one utterance per line, using `settings.stress_mark`."""
    return read_cells(document, make_cell_iterator_factory(document), settings)


def read_cells(
    document: Document, iter_cells: CellIteratorFactory, settings: SpeechSettings
) -> Transcript:
    """Parse the lines or table cells from `iter_cells` as tagged text. Errors cite `document`."""

    def normalize_tag_case(tag: re.Match[str]) -> str:
        return tag[0].lower() if tag[0].lower() in (WORD_TAG, SYLLABLE_TAG) else tag[0]

    def iter_validated_cells() -> Iterator[Utterance]:
        for cell in iter_cells():
            line = _UNKNOWN_TAG.sub(normalize_tag_case, cell.text)
            if line and not line.endswith(WORD_TAG):
                raise document.create_error(
                    cell.line_number,
                    f"an utterance must end in {WORD_TAG}; got {line[-30:]!r}. "
                    "Complete it, or remove it.",
                )
            if unknown_tag := _UNKNOWN_TAG.search(line):
                raise document.create_error(
                    cell.line_number,
                    f"a tag must be {WORD_TAG} or {SYLLABLE_TAG}; got '{unknown_tag[0][:30]}'.",
                )
            yield cell._replace(text=line)

    return parse_phonetic_cells(
        document,
        iter_validated_cells,
        WORD_TAG,
        lambda words: Separators(SYLLABLE_TAG, " "),
        settings,
    )


READER = Reader(read_transcript, (".txt",), matches_format, ("stress_mark",))
