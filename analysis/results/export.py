"""CSV export of result tables, for R and spreadsheets."""

import os
from collections.abc import Iterable
from gzip import GzipFile
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from firstwords.agents.core.errors import InputError
from firstwords.agents.core.files import write_atomically
from firstwords.analysis.results.tables import RunTables

NULL_LEARNER_TABLES = ("attested", "binding", "liaison", "vocabulary")
_MAX_ROWS_PER_WRITE = 50_000


def export_tables(results: RunTables, output_directory: Path) -> Path:
    """Write each table of `results` to `output_directory` as CSV, and return that directory.

    The null learners' rows of each comparison with children go to `null_NAME.csv`.
    Files in the run's `csv/` subdirectory are overwritten. In any other directory, raise
    InputError before writing anything if one of the files exists.
    """
    sources = {
        output_directory / f"{prefix}{name}.csv": (source, name)
        for prefix, source in (("", results), ("null_", results.null_learners))
        for name in source.tables
        if not prefix or name in NULL_LEARNER_TABLES
    }
    default_directory = results.folder and (results.folder / "csv").resolve()
    if output_directory.resolve() != default_directory:
        reject_existing_paths(sources)
    for path, (source, name) in sources.items():
        with write_atomically(path) as file:
            file.write(serialize_csv(source.read(name)))
    return output_directory


def reject_existing_paths(paths: Iterable[Path]) -> None:
    """Raise InputError if any of `paths` exists."""
    if existing_path := next(filter(os.path.lexists, paths), None):
        raise InputError(f"{existing_path} exists already. Choose another output directory.")


def serialize_csv(table: pd.DataFrame, include_header: bool = True) -> bytes:
    """Return `table` as UTF-8 CSV.

    Text that a spreadsheet would evaluate as a formula is prefixed with an apostrophe.
    """
    arrow_table = pa.Table.from_pandas(table, preserve_index=False)
    columns = [_convert_column(column.combine_chunks()) for column in arrow_table.columns]
    stream = pa.BufferOutputStream()
    pyarrow.csv.write_csv(
        pa.table(columns, _escape_formulas(pa.array(arrow_table.column_names)).to_pylist()),
        stream,
        pyarrow.csv.WriteOptions(include_header=include_header),
    )
    return bytes(stream.getvalue())


def _convert_column(values: pa.Array) -> pa.Array:
    """Return `values` with formulas escaped, and with booleans in a spelling that R parses."""
    if pa.types.is_dictionary(values.type):
        return _convert_column(values.dictionary).take(values.indices)
    if pa.types.is_boolean(values.type):
        return pc.if_else(values, "TRUE", "FALSE")
    is_text = pa.types.is_string(values.type) or pa.types.is_large_string(values.type)
    return _escape_formulas(values) if is_text else values


def _escape_formulas(texts: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(texts, r"^([=+\-@\t\r])", r"'\1")


def write_compressed_csv(batches: Iterable[pd.DataFrame], path: Path) -> None:
    """Write `batches` to `path` as one gzip-compressed CSV, holding one batch at a time.

    The first batch determines the columns.
    """
    columns = None
    with write_atomically(path) as file, GzipFile("", "wb", 1, file, mtime=0) as stream:
        for batch in batches:
            if is_first := columns is None:
                columns = batch.columns
            for start in range(0, max(len(batch), is_first), _MAX_ROWS_PER_WRITE):
                rows = batch[start : start + _MAX_ROWS_PER_WRITE].reindex(columns=columns)
                stream.write(serialize_csv(rows, include_header=is_first and start == 0))
