"""Parser for delimited text from spreadsheets, with any common delimiter and optional title."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from firstwords.agents.core.errors import InputError, format_suggestion
from firstwords.agents.core.limits import MAX_LINE_CHARACTERS
from firstwords.agents.speech.readers.files import Document

type NumberedRow = tuple[int, list[str]]  # the number of its first line, and its cells

_DELIMITERS = ",;\t|"
# How R, pandas and spreadsheets write a cell with no value.
_MISSING_VALUES = frozenset(
    {"NA", "<NA>", "N/A", "n/a", "NULL", "NaN", "#N/A", "#NAME?", "#REF!", "#VALUE!"}
)
_MAX_HEADER_LINES = 20  # non-blank lines searched for the header


class DelimitedTable(NamedTuple):
    """A table's header and a single-pass iterator over its data rows."""

    header_line_number: int
    header: list[str]  # normalized by `normalize_column_name`
    rows: Iterator[NumberedRow]


def normalize_column_name(name: str) -> str:
    """Return `name` in lower case, with each run of word separators replaced by "_"."""
    return re.sub(r"[ ._-]+", "_", name.strip().lower())


def iter_header_candidates(document: Document) -> Iterator[tuple[int, str, list[str]]]:
    """Yield (line_number, delimiter, cells) for each delimiter and each first line of `document`.

    A delimiter that produces an expected column name is correct. `csv.Sniffer` only counts
    characters, and fails on a title, a single column, or quotation marks in the speech.
    """
    for line_number, line in islice(document.iter_numbered_lines(), _MAX_HEADER_LINES):
        for delimiter in _DELIMITERS:
            yield line_number, delimiter, [cell.strip(' "') for cell in line.split(delimiter)]
        if line[0] == line[-1] == '"' and '" "' in line:  # the default output of R's write.table
            yield line_number, " ", line.strip('"').split('" "')


def find_table(document: Document, columns: Sequence[str]) -> DelimitedTable | None:
    """Return the first table in `document` whose header has any of `columns`, or None."""
    column_keys = set(map(normalize_column_name, columns))
    header_candidates = [
        (sum(map(bool, cells)), line_number, delimiter)
        for line_number, delimiter, cells in iter_header_candidates(document)
        if not column_keys.isdisjoint(map(normalize_column_name, cells))
    ]
    for width, line_number, delimiter in header_candidates:
        # A title above the table may equal a column name, but its line has few cells.
        if 2 * width > max(header_candidates)[0]:
            rows = iter_rows(document, delimiter, line_number)
            header = list(map(normalize_column_name, next(rows, (line_number, []))[1]))
            if not column_keys.isdisjoint(header):
                rows = _strip_row_names(len(header), rows)
                return DelimitedTable(line_number, header, _validate_rows(document, header, rows))
    return None


def iter_headerless_rows(
    document: Document, delimiter: str, header: list[str]
) -> Iterator[NumberedRow]:
    """Yield the rows of `document`, split at `delimiter` and validated against `header`."""
    return _validate_rows(document, header, iter_rows(document, delimiter, 1))


def require_table(document: Document, columns: Sequence[str], fix: str) -> DelimitedTable:
    """Return `find_table(document, columns)`, or raise InputError with the advice `fix`."""
    if table := find_table(document, columns):
        return table
    column = columns[0]
    widest_row = max((cells for _, _, cells in iter_header_candidates(document)), key=len)
    hint = format_suggestion(column, [cell[:40] for cell in widest_row])
    raise InputError(f"{document.name} has no column '{column}'. {fix} {hint}")


def normalize_missing_cell(cell: str) -> str:
    """Return "" if `cell` is a missing-value marker such as NA; otherwise return `cell`."""
    return "" if cell in _MISSING_VALUES else cell


def _strip_row_names(width: int, rows: Iterator[NumberedRow]) -> Iterator[NumberedRow]:
    """Remove the first column if it is the unnamed row numbers that R's write.table adds."""
    sample_rows = list(islice(rows, _MAX_HEADER_LINES))
    row_names = {cells[0] for _, cells in sample_rows if len(cells) == width + 1 and cells[-1]}
    has_row_names = len(row_names) == len(sample_rows) and all(map(str.isdecimal, row_names))
    rows = chain(sample_rows, rows)
    return ((line_number, cells[1:]) for line_number, cells in rows) if has_row_names else rows


def iter_rows(document: Document, delimiter: str, first_line_number: int) -> Iterator[NumberedRow]:
    """Yield the non-empty rows of `document` from `first_line_number`, split at `delimiter`."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))
    lines = (
        line.rstrip(" ") + "\n"
        for line in islice(document.iter_raw_lines(), first_line_number - 1, None)
    )
    # Without strict=True, an unclosed quotation mark would consume all following rows.
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    row_line_number = first_line_number
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield row_line_number, cells
            row_line_number = first_line_number + reader.line_num
    except csv.Error as error:
        raise document.create_error(
            row_line_number, f"{error}. Check its quotation marks."
        ) from None


def _validate_rows(
    document: Document, header: list[str], rows: Iterator[NumberedRow]
) -> Iterator[NumberedRow]:
    """Yield `rows` except repeats of `header`. Raise InputError for a row of the wrong width."""
    width = max((index for index, name in enumerate(header) if name), default=0) + 1
    for line_number, cells in rows:
        if len(cells) < width or any(cells[len(header) :]):
            raise document.create_error(
                line_number,
                f"expected {len(header)} cells, as in the header; got {len(cells)}. Complete or "
                "remove the row, and put quotation marks around cells that contain the delimiter.",
            )
        # The header repeats where exports were concatenated.
        if (
            cells[0][:1].lower() != header[0][:1]
            or list(map(normalize_column_name, cells)) != header
        ):
            yield line_number, cells[: len(header)]
