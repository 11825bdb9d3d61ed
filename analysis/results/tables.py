"""Read access to the tables of a finished run."""

import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from firstwords.agents.core.errors import InputError, format_suggestion
from firstwords.analysis.categories import STAGES
from firstwords.analysis.results.arguments import (
    check_name,
    describe_value,
    list_values,
    parse_names,
)
from firstwords.analysis.results.files import LEARNER_TABLES, read_manifest
from firstwords.analysis.results.migration import Migration, RowConverter

TABLE_NAMES = ("conditions", *LEARNER_TABLES, "catalogue", "tp_settling")
_NAME_COLUMNS = (
    *("condition", "cohort", "strategy", "child", "stage", "kind", "category", "form"),
    *("target", "catalogue", "word", "pair", "consonant", "contrast", "item", "caregiver"),
)
_MAX_LISTED_VALUES = 12
_TABLE_REQUIREMENTS = {
    "error_forms": "analysis.forms > 0 and a learner that makes errors on a corpus",
    "attested": "a catalogue of attested errors",
    "liaison": "caregiver.liaison = true and analysis.built_in_catalogue = true",
    "vocabulary": "analysis.norms",
    "tracked": "analysis.track",
    "held_out": "analysis.held_out",
    "by_caregiver": "several caregivers",
    "by_caregiver_stages": "several caregivers",
    "by_caregiver_summary": "several caregivers",
    "log_posterior": "a batch sampler, such as gibbs",
    "by_word": "analysis.by_word = true",
}
_NO_TABLES_REASON = (
    "An experiment has no baseline, and a run has null learners only if it is compared with "
    "children and stored in format 3 or later."
)

# A manifest, and the contents of each Parquet file by relative path.
type InMemoryRun = tuple[dict[str, Any], dict[str, bytes]]


class RunTables:
    """The tables of a run, on disk or in memory. Each is an attribute, read on first access.

    A run that is stored in an earlier format is presented in the current one.
    """

    def __init__(self, source: str | Path | InMemoryRun, _path_prefix: str = "") -> None:
        """Open `source`, a run directory or an in-memory run. Raise InputError if unfinished."""
        self._source, self._path_prefix = source, _path_prefix
        self.folder = None if isinstance(source, tuple) else Path(source).expanduser()
        stored_manifest, self._files = (
            source if isinstance(source, tuple) else (read_manifest(Path(source).expanduser()), {})
        )
        if not stored_manifest["complete"]:
            raise InputError(
                f"the run in {self.folder} is not finished. Repeat its `run` command to resume it."
            )
        self._migration = Migration(stored_manifest)
        self.manifest = self._migration.manifest

    def __repr__(self) -> str:
        location = self.folder or "memory"
        return f"<Results of {self.manifest['name']} in {location}: {', '.join(self.tables)}>"

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.tables]

    def __getattr__(self, name: str) -> pd.DataFrame:
        if name not in TABLE_NAMES:
            raise AttributeError(
                f"a run has no table '{name}'. {format_suggestion(name, TABLE_NAMES)}"
            )
        vars(self)[name] = self.read(name)
        return vars(self)[name]

    @property
    def tables(self) -> list[str]:
        """The names of the tables that this run has."""
        return [name for name in TABLE_NAMES if self._find_table_file(name) is not None]

    @property
    def is_experiment(self) -> bool:
        """Whether the run simulates a laboratory experiment."""
        return self.manifest["settings"][0]["laboratory"] is not None

    @cached_property
    def baseline(self) -> Self:
        """The tables of the baseline learners that figures show, one per caregiver."""
        return type(self)(self._source, "baseline/")

    @cached_property
    def null_learners(self) -> Self:
        """The tables of the null learners, which a run has if it is compared with children."""
        return type(self)(self._source, f"{self._path_prefix}null/")

    def read(
        self, name: str, columns: str | Sequence[str] | None = None, **equal: Any
    ) -> pd.DataFrame:
        """Read selected rows and columns of a table.

        Args:
            name: The table's name, one of `tables`.
            columns: The column or columns to return. The default is all.
            **equal: Row filters. Each maps a column to a required value, or to a list of allowed
                values.

        Raises:
            InputError: If a table, column, condition, cohort or stage is unknown, or if a filter
                by name, such as `form` or `kind`, matches no row of the table.
        """
        if not isinstance(name, str):
            raise InputError(f"name must be the name of a table; got {describe_value(name)}.")
        filters = {key: list_values(value) for key, value in equal.items()}
        for key, values in filters.items():
            if not all(map(pd.api.types.is_scalar, values)):
                raise InputError(
                    f"{key} must be a value or a list of values; got {describe_value(equal[key])}."
                )
        selected = None if columns is None else list_values(columns)
        rows = pd.concat(self.read_batches(name, selected, **filters), ignore_index=True)
        for key in filters.keys() & {"condition", "cohort"}:
            known_names = self.conditions[key].tolist()
            parse_names(key, filters[key], known_names, f"{key}s of this run", allow_empty=True)
        parse_names("stage", filters.get("stage", ()), (*STAGES, "all"), "stages", allow_empty=True)
        if len(rows) == 0:
            for key in filter(filters.get, _NAME_COLUMNS):
                self._check_any_name_occurs(name, key, filters[key])
        return rows

    def _check_any_name_occurs(self, table_name: str, key: str, names: list[Any]) -> None:
        """Raise InputError unless the column `key` of `table_name` holds one of `names`."""
        batches = self.read_batches(table_name, [key])
        stored = pd.concat(batch[key].drop_duplicates() for batch in batches).drop_duplicates()
        if not stored.isin(names).any():
            examples = ", ".join(map(repr, stored.head(_MAX_LISTED_VALUES)))
            raise InputError(
                f"no row of the table '{table_name}' has {key} in {names}. Its values are "
                f"{examples}{', ...' * (len(stored) > _MAX_LISTED_VALUES)}."
            )

    def read_batches(
        self, name: str, columns: list[str] | None = None, **equal: Any
    ) -> Iterator[pd.DataFrame]:
        """Yield the rows that `read` returns, one row group (a few hundred learners) at a time."""
        if name not in TABLE_NAMES or (path := self._find_table_file(name)) is None:
            raise InputError(self._describe_missing_table(name))
        try:
            converters = [
                (step.convert_rows, list(map(self._read_stored_table, step.joined_names)))
                for step in self._migration.resolve_table(name)[1]
            ]
            with pq.ParquetFile(path) as file:
                empty_rows = _apply_converters(converters, file.schema_arrow.empty_table())
                columns = parse_columns(name, empty_rows.column_names, columns, equal)
                filters = {
                    key: _build_filter_values(key, value, empty_rows[key].type)
                    for key, value in equal.items()
                }
                # A converter may need any stored column.
                stored_columns = None if converters else list(dict.fromkeys([*columns, *equal]))
                for group_index in range(file.num_row_groups):
                    rows = file.read_row_group(group_index, stored_columns, use_threads=False)
                    rows = _apply_converters(converters, rows)
                    for key, allowed in filters.items():
                        rows = rows.filter(pc.is_in(rows[key], allowed))
                    yield rows.select(columns).to_pandas()
        except (OSError, pa.ArrowInvalid) as error:
            raise InputError(f"{path} cannot be read ({error}). Rerun the scenario.") from None

    def _read_stored_table(self, name: str) -> pa.Table:
        """Return the whole table `name` without migration."""
        if (path := self._find_table_file(name)) is None:
            raise InputError(self._describe_missing_table(name))
        with pq.ParquetFile(path) as file:
            return file.read(use_threads=False)

    def _describe_missing_table(self, name: str) -> str:
        """Return the error message for a table `name` that is not in `tables`."""
        if not self.tables:
            return f"this run has no table '{name}'. {_NO_TABLES_REASON}"
        reason = (
            f", which requires {_TABLE_REQUIREMENTS[name]}" if name in _TABLE_REQUIREMENTS else ""
        )
        return (
            f"this run has no table '{name}'{reason}. Available tables: {', '.join(self.tables)}."
        )

    def _find_table_file(self, table_name: str) -> Path | pa.BufferReader | None:
        """Return the Parquet file that supplies `table_name`, or None if the run has none."""
        stored_name, _ = self._migration.resolve_table(table_name)
        filename = f"{self._path_prefix}{stored_name}.parquet"
        if self.folder is None:
            return pa.BufferReader(self._files[filename]) if filename in self._files else None
        return self.folder / filename if (self.folder / filename).exists() else None


def parse_columns(
    table_name: str, available: Collection[str], columns: object, filter_keys: Iterable[str]
) -> list[str]:
    """Return `columns`, which defaults to all of the `available` columns of `table_name`.

    Raise InputError unless `columns` and `filter_keys` are among them.
    """
    for key in filter_keys:
        check_name("a filter", key, available, f"a column of the table '{table_name}'")
    if columns is None:
        return list(available)
    return parse_names("columns", columns, available, f"columns of the table '{table_name}'")


def _apply_converters(
    converters: list[tuple[RowConverter, list[pa.Table]]], rows: pa.Table
) -> pa.Table:
    for convert_rows, joined_tables in converters:
        rows = convert_rows(rows, *joined_tables)
    return rows


def _build_filter_values(key: str, value: object, column_type: pa.DataType) -> pa.Array:
    """Return the values that the filter `key=value` allows. NaN and None match a missing value."""
    values = [None if pd.isna(item) else item for item in list_values(value)]
    try:
        allowed = pa.array(values, column_type)
    except pa.ArrowException, TypeError, OverflowError:
        allowed = None
    # Arrow converts some values with loss, such as 1.5 to the integer 1.
    if allowed is None or (pa.types.is_integer(column_type) and allowed.to_pylist() != values):
        expected = "text" if "string" in str(column_type) else f"of type {column_type}"
        raise InputError(
            f"{key} must be {expected}, as its column is; got {describe_value(values)}."
        )
    if None in values and pa.types.is_floating(column_type):
        return pa.array([*values, math.nan], column_type)
    return allowed


def check_results(results: object) -> None:
    """Raise InputError unless `results` is a run that has learners."""
    if not isinstance(results, RunTables):
        raise InputError(
            "results must be the Results of run, simulate or Results(directory); got "
            f"{describe_value(results)}."
        )
    if not results.tables:
        raise InputError(f"results must have learners; got none. {_NO_TABLES_REASON}")
