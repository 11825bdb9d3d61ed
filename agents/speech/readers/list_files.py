"""Reader for dictionaries and word lists, in plain text or exported from a spreadsheet."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from firstwords.agents.core.errors import InputError
from firstwords.agents.speech.readers.detection.delimited import find_table
from firstwords.agents.speech.readers.files import Document, NumberedLine, read_source_file

_COMMENT = re.compile(r'^;;;.*|(^"?|[\s,;])#.*')
_SPACED_COMMENT = re.compile(r"^#\s.*")
_HEADER = re.compile(r"(\W*(function|words?|spelling|pronunciations?|phones|onsets?)_?)+\W*", re.I)


class ListFile(NamedTuple):
    """The entries of a list, and their document for use in error messages."""

    document: Document
    entries: list[NumberedLine]


def read_list_file(
    path: str, columns: Sequence[str] = (), *, is_hash_sign_phone: bool = False
) -> ListFile:
    """Read one entry per line from `path`. Raise InputError if there is none.

    If the file is a table with all of `columns`, each entry is one row's cells in those columns,
    joined by spaces. If `is_hash_sign_phone`, only a line that starts with "# " is a comment.
    """
    # The `encoding` setting applies only to the corpus.
    document = read_source_file(path).decode_document(None, "Save it with the encoding UTF-8.")
    entries = _parse_table_entries(document, columns) if columns else None
    if entries is None:
        entries = _parse_line_entries(document, _SPACED_COMMENT if is_hash_sign_phone else _COMMENT)
    if not entries:
        raise InputError(f"{document.name} has no entries. Add some, or remove the setting.")
    return ListFile(document, entries)


def load_bundled_list(name: str) -> ListFile:
    """Load the list file `name` from the package's data directory."""
    path = Path(__file__).parents[1] / "data" / name
    document = Document(name, path.read_text(encoding="utf-8"))
    return ListFile(document, _parse_line_entries(document, _COMMENT))


@cache
def load_bundled_words(name: str) -> list[str]:
    """Return the whitespace-separated words of the bundled list file `name`."""
    return [word for _, line in load_bundled_list(name).entries for word in line.split()]


def _parse_line_entries(document: Document, comment_pattern: re.Pattern[str]) -> list[NumberedLine]:
    entries = [
        (line_number, comment_pattern.sub("", line).strip(",; \t"))
        for line_number, line in document.iter_numbered_lines()
    ]
    entries = [entry for entry in entries if entry[1].strip('",; \t')]
    return entries[1:] if entries and _HEADER.fullmatch(entries[0][1]) else entries


def _parse_table_entries(document: Document, columns: Sequence[str]) -> list[NumberedLine] | None:
    """Return one entry per row, or None if `document` is not a table with all of `columns`."""
    table = find_table(document, columns[:1])
    # In a single column, "word" could be either an entry or a header.
    if not table or len(set(table.header) - {""}) < 2 or not set(columns) <= set(table.header):
        return None
    column_indices = [table.header.index(column) for column in columns]
    return [
        (line_number, " ".join(cells[index] for index in column_indices).strip())
        for line_number, cells in table.rows
    ]
