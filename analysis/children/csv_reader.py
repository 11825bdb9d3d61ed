"""Access by column name to a CSV file of norms or attested errors."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from unicodedata import normalize

from firstwords.agents.core.errors import format_suggestion
from firstwords.agents.speech.readers.detection.delimited import (
    normalize_missing_cell,
    require_table,
)
from firstwords.agents.speech.readers.files import read_source_file


class CsvTable:
    """The header and rows of the file at `path`.

    Raise InputError if it lacks one of `required_columns`, lacks all columns of a non-empty
    `any_of`, or has a duplicate column name.
    """

    def __init__(self, path: Path, *required_columns: str, any_of: Sequence[str] = ()) -> None:
        document = read_source_file(path).decode_document(None, "Save it as CSV UTF-8.")
        self.create_error = document.create_error
        self.header_line_number, self.header, self._rows = require_table(
            document, any_of or required_columns[:1], "Add one."
        )
        for name in required_columns:
            if name not in self.header:
                raise self.create_error(
                    self.header_line_number,
                    f"the column '{name}' is missing. {format_suggestion(name, self.header)}",
                )
        for name in filter(None, self.header):
            if self.header.count(name) > 1:
                raise self.create_error(
                    self.header_line_number, f"two columns are called '{name}'. Rename one."
                )

    def iterate_records(self) -> Iterator[tuple[int, dict[str, str]]]:
        """Yield each row's line number, and its normalized cells by column name."""
        for line_number, cells in self._rows:
            values = (normalize_missing_cell(normalize("NFKC", cell)) for cell in cells)
            yield line_number, dict(zip(self.header, values, strict=False))
