"""Detection of the table columns for the text, the speaker, the child and the child's age."""

import re
from collections.abc import Callable, Sequence

from firstwords.agents.core.errors import format_suggestion
from firstwords.agents.speech.readers.ages import (
    find_age_unit,
    has_child_ages,
    is_child_age_name,
    select_age_units,
)
from firstwords.agents.speech.readers.detection.delimited import (
    DelimitedTable,
    find_table,
    iter_header_candidates,
    iter_headerless_rows,
    normalize_column_name,
    normalize_missing_cell,
    require_table,
)
from firstwords.agents.speech.readers.detection.elan import find_elan_table
from firstwords.agents.speech.readers.detection.speaker_labels import is_formal_label
from firstwords.agents.speech.readers.files import Document
from firstwords.agents.speech.readers.participants import find_known_role
from firstwords.agents.speech.readers.token_table import WORD_COLUMN_NAMES, find_word_column
from firstwords.agents.speech.settings import AgeUnit, SpeechSettings

PHONETIC_COLUMN_NAMES = ("ipa_transcription", "phonemized_utterance")
# The default column names for each setting, in order of precedence.
DEFAULT_COLUMN_NAMES = {
    "text_column": (
        *("gloss", *PHONETIC_COLUMN_NAMES, "processed_gloss"),
        *("utterance", "utterances", "text", "sentence", "transcription", "speech", "annotation"),
    ),
    "role_column": (
        *("speaker_role", "role", "speaker", "who", "speaker_code", "talker"),
        *("participant", "speaker_name", "is_child", "tier"),
        *("sprecher", "spreker", "locuteur", "hablante", "falante", "parlante"),
    ),
    "child_column": ("target_child_name", "child_name"),
    "age_column": (
        *("target_child_age", "child_age_months"),
        *("age_months", "age_(months)", "age_in_months"),
    ),
}
SAMPLE_ROW_COUNT = 200  # rows used to detect a column's content
# Columns of roles that are not the speaker's.
_OTHER_ROLE_COLUMN_NAME = re.compile(
    r"add?ress|listener|hearer|recipient|receiver|audience|interlocutor|directed|target_child"
    r"|(?:^|_)(?:to|next|prev|previous)(?:_|$)|^target$"
)

type CellRows = Sequence[Sequence[str]]


def matches_table_format(text_prefix: str) -> bool:
    """Return whether `text_prefix` starts a table.

    A header needs "gloss", default names for two settings, or one above rows at least as wide.
    """
    document = Document("", text_prefix)
    header_candidates = list(iter_header_candidates(document))
    for index, (_, delimiter, cells) in enumerate(header_candidates):
        keys = set(map(normalize_column_name, cells))
        matched_setting_count = sum(
            not keys.isdisjoint(names) for names in DEFAULT_COLUMN_NAMES.values()
        )
        following_widths = [
            len(row)
            for _, row_delimiter, row in header_candidates[index + 1 :]
            if row_delimiter == delimiter
        ]
        has_consistent_width = (
            len(following_widths) > 0
            and min(following_widths) >= len(cells)
            and f"{delimiter} " not in text_prefix[:40]
        )
        if len(cells) > 1 and (
            "gloss" in keys
            or find_word_column(list(keys)) is not None
            or matched_setting_count > 1
            or (matched_setting_count and has_consistent_width)
        ):
            return True
    if find_elan_table(Document("", text_prefix.rpartition("\n")[0] or text_prefix)):
        return True
    # A speaker followed by speech is a labelled line, whose speech may contain the delimiter.
    table = _find_headerless_table(document)
    return table is not None and table.header != ["speaker", "gloss"]


def find_utterance_table(document: Document, settings: SpeechSettings) -> DelimitedTable:
    """Return the table with `settings.text_column` or a default one, or raise InputError."""
    names = [settings.text_column] if settings.text_column else DEFAULT_COLUMN_NAMES["text_column"]
    table = find_table(document, names)
    if not table and not settings.text_column:
        table = (
            _find_word_table(document)
            or find_elan_table(document)
            or _find_headerless_table(document)
        )
    fix = (
        "Set text_column to the header of the utterance column, adding a header if necessary. "
        "If each row is one word, name the columns word and utterance_id instead."
    )
    return table or require_table(document, names, fix)


def _find_word_table(document: Document) -> DelimitedTable | None:
    """Return a table with a column of words and one that groups them into utterances, or None."""
    table = find_table(document, WORD_COLUMN_NAMES)
    return table if table and find_word_column(table.header) is not None else None


def _find_headerless_table(document: Document) -> DelimitedTable | None:
    """Detect a table with a speaker column, a text column, and otherwise only numbers."""
    candidates = list(iter_header_candidates(document))
    for delimiter in dict.fromkeys(delimiter for _, delimiter, _ in candidates):
        rows = [cells for _, row_delimiter, cells in candidates if row_delimiter == delimiter]
        if len(rows) < 2 or len(set(map(len, rows))) > 1:
            continue
        role_indices = _find_matching_columns(rows, find_known_role)
        text_indices = [
            index
            for index in _find_matching_columns(rows, re.compile(r"[^\W\d]").search)
            if index not in role_indices
        ]
        # "Look, Mommy" is not a table row.
        if (
            role_indices
            and len(text_indices) == 1
            and any(is_formal_label(row[role_indices[0]]) for row in rows)
        ):
            names = {role_indices[0]: "speaker", text_indices[0]: "gloss"}
            header = [names.get(index, "") for index in range(len(rows[0]))]
            if find_known_role(rows[0][role_indices[0]]):  # otherwise the first row may be a header
                return DelimitedTable(1, header, iter_headerless_rows(document, delimiter, header))
    return None


def _find_matching_columns(rows: CellRows, predicate: Callable[[str], object]) -> list[int]:
    """Return the indices of the columns in which most cells satisfy `predicate`."""
    columns = enumerate(zip(*rows, strict=False))
    return [
        index for index, cells in columns if 2 * sum(map(bool, map(predicate, cells))) > len(cells)
    ]


def find_column_indices(
    document: Document, table: DelimitedTable, sample_rows: CellRows, settings: SpeechSettings
) -> list[int | None]:
    """Return the indices of the text, role, child and age columns of `table`; None if absent.

    Use the name in `settings`, then `DEFAULT_COLUMN_NAMES`, then the content of `sample_rows`.
    """
    # A column called "utterance" may contain only utterance numbers.
    numeric_column_names = {
        table.header[index] for index in _find_matching_columns(sample_rows, str.isdecimal)
    }
    numeric_column_names -= set(DEFAULT_COLUMN_NAMES["age_column"])
    text_index, role_index, child_index, age_index = (
        _find_column_index(document, table, name, getattr(settings, name), numeric_column_names)
        for name in DEFAULT_COLUMN_NAMES
    )
    if not settings.text_column and (
        text_index is None or table.header[text_index] in numeric_column_names
    ):
        word_index = find_word_column(table.header)
        text_index = text_index if word_index is None else word_index
    # Detect the role column by content; without it, the input would include the child's speech.
    if not settings.role_column and (
        role_index is None or not any(find_known_role(row[role_index]) for row in sample_rows)
    ):
        detected_index = _detect_role_column(document, table, sample_rows, text_index)
        role_index = role_index if detected_index is None else detected_index
    if age_index is None:
        age_index = _detect_age_column(table.header, sample_rows)
    return [text_index, role_index, child_index, age_index]


def _detect_role_column(
    document: Document, table: DelimitedTable, sample_rows: CellRows, text_index: int | None
) -> int | None:
    """Return the index of the column of speakers' roles. Raise InputError if several disagree."""
    indices = [
        index
        for index in _find_matching_columns(sample_rows, find_known_role)
        if index != text_index and not _OTHER_ROLE_COLUMN_NAME.search(table.header[index])
    ]
    conflict_count = sum(
        len({find_known_role(row[index]) for index in indices} - {""}) > 1 for row in sample_rows
    )
    if 2 * conflict_count > len(sample_rows):
        names = " and ".join(f"'{table.header[index]}'" for index in indices)
        raise document.create_error(
            table.header_line_number,
            f"the columns {names} have different roles. Set role_column to the speaker's.",
        )
    return next(iter(indices), None)


def find_age_columns(
    document: Document, settings: SpeechSettings, sample_rows: CellRows, age_index: int | None
) -> list[int]:
    """Return the indices of the columns that sum to the age, such as age_years and age_months.

    `age_index` is the only one if `settings.age_column` is set, or if its name has no unit.
    """
    if age_index is None:
        return []
    table = find_utterance_table(document, settings)
    indices_by_unit: dict[AgeUnit, int] = {}
    for index, name in [(age_index, table.header[age_index]), *enumerate(table.header)]:
        unit = find_age_unit(name)
        if (
            unit
            and is_child_age_name(name)
            and has_child_ages((row[index] for row in sample_rows), unit)
        ):
            indices_by_unit.setdefault(unit, index)
    if settings.age_column or len(indices_by_unit) < 2 or age_index not in indices_by_unit.values():
        return [age_index]
    distinct_rows = {
        tuple(cells[index].strip() for index in indices_by_unit.values()) for _, cells in table.rows
    }
    # A column with no values is neither a part of the age nor an alternative to the others.
    records = (
        {
            unit: cell
            for unit, cell in zip(indices_by_unit, cells, strict=True)
            if normalize_missing_cell(cell)
        }
        for cells in distinct_rows
    )
    return [indices_by_unit[unit] for unit in select_age_units(records)] or [age_index]


def _detect_age_column(header: list[str], sample_rows: CellRows) -> int | None:
    """Return the index of a column of the child's ages whose name or cells state the unit."""
    for index in _find_matching_columns(sample_rows, re.compile(r"\d;\d").match):
        if "speaker" not in header[index]:
            return index
    for index, name in enumerate(header):
        if not is_child_age_name(name):
            continue
        unit = find_age_unit(name) or find_age_unit(" ".join(row[index] for row in sample_rows))
        if unit and has_child_ages((row[index] for row in sample_rows), unit):
            return index
    return None


def _find_column_index(
    document: Document,
    table: DelimitedTable,
    setting_name: str,
    requested_name: str | None,
    numeric_column_names: set[str],
) -> int | None:
    default_names = sorted(
        DEFAULT_COLUMN_NAMES[setting_name], key=numeric_column_names.__contains__
    )
    for key in [normalize_column_name(requested_name)] if requested_name else default_names:
        if table.header.count(key) > 1:
            raise document.create_error(
                table.header_line_number,
                f"duplicate column name '{key}'. Rename one of the columns.",
            )
        if key in table.header:
            return table.header.index(key)
    if requested_name:
        hint = format_suggestion(normalize_column_name(requested_name), table.header)
        raise document.create_error(
            table.header_line_number,
            f"{setting_name} must name a column; got '{requested_name}'. {hint}",
        )
    return None
