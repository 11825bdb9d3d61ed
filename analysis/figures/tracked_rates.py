"""The selection of the rows that the figure of tracked forms shows."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from firstwords.agents.core.errors import InputError
from firstwords.analysis.children.pooling import (
    PooledResults,
    pool_rows,
    strip_child_from_conditions,
)
from firstwords.analysis.figures.data import melt_with_design
from firstwords.analysis.figures.selection import (
    MAX_PLOTTED_SERIES,
    NameSelection,
    describe_omitted_conditions,
    pool_children_if_needed,
    select_conditions,
)
from firstwords.analysis.figures.windows import (
    WINDOW_COUNT_COLUMN,
    describe_merged_windows,
    merge_windows,
    sum_merged_counts,
)
from firstwords.analysis.results.arguments import parse_names
from firstwords.analysis.results.tables import RunTables

_COLUMNS = [
    *("condition", "replicate", "form", "window", "heard", "age_months"),
    *("opportunities", "made"),
]
_BATCH_ROW_COUNT = 100_000
_POOLING_NOTE = "The children are pooled."


class TrackedRates(NamedTuple):
    """The rows to plot, with a `rate` column, and notes on what they omit."""

    rows: pd.DataFrame
    time_column: str
    notes: list[str]
    results: RunTables | None  # the run, pooled if the rows are; None if the source is a table
    design: pd.DataFrame  # each condition's `cohort`, `condition` and swept keys


def select_tracked_rates(
    source: RunTables | pd.DataFrame, conditions: NameSelection, forms: NameSelection
) -> TrackedRates:
    """Return the rows of `conditions` and `forms` in `source`, a run or a `tracked` table."""
    if isinstance(source, RunTables) and conditions is None:
        source = pool_children_if_needed(source)
    select_rows = _select_run_rows if isinstance(source, RunTables) else _select_table_rows
    rows, is_pooled, omission_note = select_rows(source, conditions)
    if forms is not None:
        forms = parse_names("forms", forms, rows["form"].unique().tolist(), "tracked forms")
        rows = rows[rows["form"].isin(forms)]
    notes = [omission_note, describe_merged_windows(rows, "tracked"), _POOLING_NOTE * is_pooled]
    has_ages = "child" in rows and not is_pooled and rows["age_months"].notna().all()
    if is_pooled:
        rows = pool_rows("tracked", [rows])
    # Windows can share an age, and learners can differ in it, so `heard` identifies a window.
    ages = rows.groupby(["condition", "heard"])["age_months"].transform("mean")
    rows = rows.assign(age_months=ages, rate=rows["made"] / rows["opportunities"])
    results = source if isinstance(source, RunTables) else None
    time_column = "age_months" if has_ages else "heard"
    return TrackedRates(rows, time_column, notes, results, _read_design(source, is_pooled))


def iter_tracked_data(
    source: RunTables | pd.DataFrame, conditions: NameSelection, forms: NameSelection
) -> Iterator[pd.DataFrame]:
    """Yield the rows of `select_tracked_rates` in long format."""
    selection = select_tracked_rates(source, conditions, forms)
    keys = ["child", "form", "heard", "age_months", WINDOW_COUNT_COLUMN]
    for start in range(0, len(selection.rows), _BATCH_ROW_COUNT):
        rows = sum_merged_counts(selection.rows[start : start + _BATCH_ROW_COUNT])
        yield melt_with_design(selection.design, rows, ["rate"], keys)


def _read_design(source: RunTables | pd.DataFrame, is_pooled: bool) -> pd.DataFrame:
    """Return the `cohort`, `condition` and swept keys of each condition in `source`."""
    if isinstance(source, RunTables):
        return source.conditions.reindex(columns=["cohort", "condition", *source.manifest["swept"]])
    table = source.drop_duplicates("condition")
    # The swept keys of a result table lie between these two columns.
    keys = table.loc[:, "batch":"replicate"].columns[1:-1] if "batch" in table else []
    table = table.assign(cohort=table.get("cohort", table["condition"]))
    if is_pooled:
        table = table.assign(condition=strip_child_from_conditions(table))
    names = ["cohort", "condition", *(key for key in keys if key != "child" or not is_pooled)]
    return table[list(dict.fromkeys(names))].drop_duplicates("condition")


def _select_run_rows(
    results: RunTables, conditions: NameSelection
) -> tuple[pd.DataFrame, bool, str]:
    """Return the merged rows, whether to pool their children, and a note on omitted conditions."""
    if "tracked" not in results.tables:
        raise InputError(
            "tracked_forms requires a run with [analysis] track, or the table that trace returns; "
            f"got the run '{results.manifest['name']}', which tracks no form."
        )
    selected = select_conditions(results, conditions)
    source = results.unpooled_results if isinstance(results, PooledResults) else results
    table, is_pooled = source.conditions, source is not results
    names = strip_child_from_conditions(table) if is_pooled else table["condition"]
    batches = source.read_batches(
        "tracked",
        _list_columns(table),
        condition=table.loc[names.isin(selected["condition"]), "condition"].tolist(),
    )
    rows = pd.concat(map(_merge_tracked_windows, batches), ignore_index=True)
    note = describe_omitted_conditions(conditions, len(selected), len(results.conditions))
    return rows, is_pooled, note


def _select_table_rows(
    table: pd.DataFrame, conditions: NameSelection
) -> tuple[pd.DataFrame, bool, str]:
    """Return the same as `_select_run_rows`, for a `table` with the columns of `tracked`."""
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"rates must be Results or a DataFrame; got {type(table).__name__}.")
    if missing := [column for column in _COLUMNS if column not in table]:
        raise InputError(f"rates must have the columns of the tracked table; missing {missing}.")
    if table.empty:
        raise InputError("rates must have >= 1 row; got 0.")
    table = table.reset_index(drop=True)
    names = table["condition"]
    is_pooled = conditions is None and "child" in table and names.nunique() > MAX_PLOTTED_SERIES
    names = strip_child_from_conditions(table) if is_pooled else names
    if conditions is None:
        is_selected = names.isin(names.unique()[:MAX_PLOTTED_SERIES])
    else:
        cohorts = table.get("cohort", names)
        selected = parse_names(
            "conditions",
            conditions,
            [*names.unique(), *cohorts.unique()],
            "conditions or cohorts of rates",
        )
        is_selected = names.isin(selected) | cohorts.isin(selected)
    note = describe_omitted_conditions(conditions, names[is_selected].nunique(), names.nunique())
    if table.duplicated(["condition", "replicate", "form", "heard"]).any():
        raise InputError("rates must have one row per condition, replicate, form and window.")
    return _merge_tracked_windows(table.loc[is_selected, _list_columns(table)]), is_pooled, note


def _list_columns(table: pd.DataFrame) -> list[str]:
    return ["child"] * ("child" in table) + _COLUMNS


def _merge_tracked_windows(rows: pd.DataFrame) -> pd.DataFrame:
    merged = merge_windows(rows, ["form", *["child"] * ("child" in rows)])
    return merged[list(dict.fromkeys([*rows.columns, *merged.columns]))]
