"""Reader for utterance tables: childes-db exports, IPA-CHILDES, and user-defined CSV."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from operator import itemgetter
from unicodedata import normalize

from firstwords.agents.speech.phonology.languages import normalize_language_code
from firstwords.agents.speech.readers import syllabified, wordseg
from firstwords.agents.speech.readers.ages import find_age_unit, parse_age, sum_ages
from firstwords.agents.speech.readers.detection.columns import (
    DEFAULT_COLUMN_NAMES,
    PHONETIC_COLUMN_NAMES,
    SAMPLE_ROW_COUNT,
    find_age_columns,
    find_column_indices,
    find_utterance_table,
    matches_table_format,
)
from firstwords.agents.speech.readers.detection.delimited import (
    DelimitedTable,
    normalize_missing_cell,
)
from firstwords.agents.speech.readers.detection.speaker_labels import parse_speaker_labels
from firstwords.agents.speech.readers.files import Document
from firstwords.agents.speech.readers.participants import (
    TARGET_CHILD,
    compute_name_key,
    resolve_role,
    sanitize_name,
)
from firstwords.agents.speech.readers.text import strip_utterance_markup
from firstwords.agents.speech.readers.token_table import (
    TokenLayout,
    TokenRow,
    find_token_layout,
    group_token_rows,
)
from firstwords.agents.speech.readers.transcript import (
    Reader,
    Transcript,
    Utterance,
    UtteranceMetadata,
)
from firstwords.agents.speech.settings import SpeechSettings

_METADATA_COLUMN_NAMES = ("corpus_name", "target_child_id", "transcript_id", "language")


def read_transcript(document: Document, settings: SpeechSettings) -> Transcript:
    """Parse `document` as a table, detecting the columns that `settings` leaves unset.

    Each row is an utterance or a word token. The text may be orthographic, phonetic or tagged.
    """
    table = find_utterance_table(document, settings)
    sample_rows = [cells for _, cells in islice(table.rows, SAMPLE_ROW_COUNT)]
    *column_indices, age_index = find_column_indices(document, table, sample_rows, settings)
    age_indices = find_age_columns(document, settings, sample_rows, age_index)
    text_index = column_indices[0] or 0
    token_layout = find_token_layout(table.header, sample_rows, text_index)

    def iter_cells() -> Iterator[Utterance]:
        rows = _parse_rows(
            document, find_utterance_table(document, settings), column_indices, age_indices
        )
        if token_layout:
            token_rows = (_parse_token_row(*row, token_layout) for row in rows)
            return group_token_rows(document, token_rows, token_layout)
        return (utterance for utterance, _ in rows)

    sample_text = "\n".join(row[text_index] for row in sample_rows)
    if wordseg.matches_format(sample_text):
        return wordseg.read_cells(document, iter_cells, settings)
    if (
        table.header[text_index] in PHONETIC_COLUMN_NAMES
        or syllabified.has_notation_settings(settings)
        or syllabified.matches_format(sample_text)
    ):
        return syllabified.read_cells(document, iter_cells, settings)
    warnings = [
        f"The column '{table.header[text_index]}' was pronounced from its spelling. To use the "
        f"table's phonetic transcription, set text_column = '{name}'."
        for name in PHONETIC_COLUMN_NAMES
        if name in table.header and not settings.text_column
    ]
    lines = parse_speaker_labels(iter_cells()) if column_indices[1] is None else iter_cells()
    return Transcript(document.name, strip_utterance_markup(document, lines), warnings=warnings)


def _parse_rows(
    document: Document,
    table: DelimitedTable,
    column_indices: list[int | None],
    age_indices: list[int],
) -> Iterator[tuple[Utterance, list[str]]]:
    """Yield each row of `table` as an utterance with unparsed text, and as cells.

    `column_indices` locates the text, role and child, and `age_indices` the parts of the age.
    """
    header = table.header
    *metadata_indices, order_index = (
        header.index(name) if name in header else None
        for name in (*_METADATA_COLUMN_NAMES, "utterance_order")
    )
    column_indices = [*column_indices, *metadata_indices, *age_indices, order_index]
    # A missing column reads the empty cell that is appended to each row.
    select_cells = itemgetter(*(-1 if index is None else index for index in column_indices))
    role_column = "" if column_indices[1] is None else header[column_indices[1]] or "role"
    age_units = [find_age_unit(header[index]) for index in age_indices]
    # Among CHAT roles, Child is a child other than the target child.
    uses_chat_roles = "target_child_id" in header or TARGET_CHILD in document.text

    def parse_role(label: str) -> str:
        if role_column == "is_child":
            return TARGET_CHILD if label.lower() in ("true", "t", "1", "yes") else "Caregiver"
        if uses_chat_roles and compute_name_key(label) == "child":
            return "Child"
        return resolve_role(label) if role_column else ""

    @lru_cache(maxsize=1 << 12)
    def parse_metadata(*cells: str) -> tuple[UtteranceMetadata, str]:
        label, child_name, study_name, child_id, recording_id, languages, *age_cells = map(
            normalize_missing_cell, cells
        )
        age_parts = [
            parse_age(cell, document, line_number, unit)
            for cell, unit in zip(age_cells, age_units, strict=True)
        ]
        metadata = UtteranceMetadata(
            role=parse_role(label),
            child_name=sanitize_name(child_name),
            age=sum_ages(age_parts),
            study_name=sanitize_name(study_name),
            child_id=sanitize_name(child_id),
            recording_id=recording_id,
        )
        return metadata, _parse_language(languages)

    for line_number, cells in table.rows:
        text, *metadata_cells, utterance_order = select_cells([*cells, ""])
        metadata, language = parse_metadata(*metadata_cells)
        sequence_number = _parse_integer(utterance_order) if metadata.recording_id else None
        utterance = Utterance(
            line_number, normalize_missing_cell(text), metadata, language, sequence_number or 0
        )
        yield utterance, cells


def _parse_token_row(utterance: Utterance, cells: list[str], layout: TokenLayout) -> TokenRow:
    word, utterance_id, token_order = (
        "" if index is None else normalize_missing_cell(cells[index])
        for index in (layout.word_index, layout.id_index, layout.order_index)
    )
    scope = tuple(normalize_missing_cell(cells[index]) for index in layout.scope_indices)
    return TokenRow(
        utterance, word, normalize("NFKC", utterance_id), _parse_integer(token_order), scope
    )


def _parse_language(cell: str) -> str:
    """Return the code for "eng", "American English", or childes-db's "eng spa" (main one first)."""
    words = re.findall(r"[\w-]+", cell.lower())
    candidates = (word for word in words if len(word) <= 3 or normalize_language_code(word) != word)
    return normalize_language_code(next(candidates, cell))


def _parse_integer(cell: str) -> int | None:
    """Return the integer in `cell`, which may be written 1,200 or 12.0; None if it is invalid."""
    digits = re.sub(r"[,.'\s](?=\d{3}\b)|[.,]0*$", "", cell) if not cell.isdecimal() else cell
    return int(digits) if digits.isdecimal() and len(digits) < 10 else None


READER = Reader(
    read_transcript,
    (".csv", ".tsv"),
    matches_table_format,
    (*DEFAULT_COLUMN_NAMES, *syllabified.SETTING_NAMES),
)
