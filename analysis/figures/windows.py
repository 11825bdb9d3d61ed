"""The merging of consecutive windows, for curves that have more points than a figure can show."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd

from firstwords.analysis.figures.data import melt_learner_rows
from firstwords.analysis.results.tables import RunTables
from firstwords.analysis.scoring.scores import compute_a_prime
from firstwords.analysis.statistics.error_counts import is_error_column
from firstwords.analysis.statistics.long_format import COUNT_SOURCE_COLUMNS

MAX_CURVE_POINTS = 250
WINDOW_COUNT_COLUMN = "window_count"  # the number of windows that a merged row covers

_WEIGHT_COLUMNS = ["utterances", "true_words", "output_words"]
_COUNT_COLUMNS = (*_WEIGHT_COLUMNS, "opportunities", "made")
# The denominator of each ratio, as coefficients of _WEIGHT_COLUMNS. A mean with these weights is
# the ratio over the merged windows.
_DENOMINATORS = {
    "token_precision": (0, 0, 1),
    "token_recall": (0, 1, 0),
    "token_f": (0, 1, 1),
    "boundary_precision": (-1, 0, 1),
    "boundary_recall": (-1, 1, 0),
    "boundary_f": (-2, 1, 1),
    "hit_rate": (-1, 1, 0),
    # An approximation: the true denominator, the number of gaps inside words, is not stored.
    "false_alarm_rate": (0, 1, 0),
}
_A_PRIME_INPUTS = ["hit_rate", "false_alarm_rate"]
# These describe the end of a window, so a merged row has the value of its last window.
_END_COLUMN_PREFIXES = ("window", "heard", "lexicon_", "stress_initial_rate")


def read_merged_windows(
    results: RunTables,
    table_name: str,
    conditions: Iterable[str],
    columns: Sequence[str],
    keys: Sequence[str] = (),
) -> pd.DataFrame:
    """Return `columns` of a table over time for `conditions`, merged by `merge_windows`."""
    batches = iter_merged_windows(results, table_name, conditions, columns, keys)
    return pd.concat(batches, ignore_index=True)


def iter_merged_windows(
    results: RunTables,
    table_name: str,
    conditions: Iterable[str],
    columns: Sequence[str],
    keys: Sequence[str] = (),
) -> Iterator[pd.DataFrame]:
    """Yield the rows of `read_merged_windows` in batches, with those of `columns` that exist."""
    keys = [*keys, *["child"] * bool(results.manifest.get("pooled"))]
    names = ["condition", "replicate", *keys, "heard", *columns, *_WEIGHT_COLUMNS]
    names += _A_PRIME_INPUTS * ("a_prime" in columns)
    stored_names = next(results.read_batches(table_name, condition=[])).columns
    names = [name for name in dict.fromkeys(names) if name in stored_names]
    for rows in results.read_batches(table_name, names, condition=list(conditions)):
        yield merge_windows(rows, keys, is_snapshot=table_name == "held_out")


def iter_curve_data(
    sources: Iterable[tuple[RunTables, Iterable[str]]],
    table_name: str,
    measures: Sequence[str],
    keys: Sequence[str] = (),
) -> Iterator[pd.DataFrame]:
    """Yield the long-format rows of the plotted points of `measures`, a table's columns over time.

    `sources` pairs a run with the names of its conditions to read. All but the first are baselines.
    """
    columns = ["age_months", *measures, *COUNT_SOURCE_COLUMNS]
    for index, (source, names) in enumerate(sources):
        for rows in iter_merged_windows(source, table_name, names, columns, keys):
            totals = rows if table_name == "held_out" else sum_merged_counts(rows)
            point_keys = [*keys, "heard", "age_months", WINDOW_COUNT_COLUMN]
            table = melt_learner_rows(source, totals, measures, point_keys, index > 0)
            if table_name != "held_out":  # a count is plotted as its mean per window
                is_count = table["measure"].isin(_WEIGHT_COLUMNS)
                table.loc[is_count, "value"] /= table.loc[is_count, WINDOW_COUNT_COLUMN]
            yield table


def sum_merged_counts(rows: pd.DataFrame) -> pd.DataFrame:
    """Return `rows` of `merge_windows` with each count as its total over the merged windows."""
    names = [name for name in rows if name in _COUNT_COLUMNS or is_error_column(name)]
    return rows.assign(
        **{name: (rows[name] * rows[WINDOW_COUNT_COLUMN]).round(9) for name in names}
    )


def merge_windows(
    rows: pd.DataFrame, keys: Sequence[str] = (), is_snapshot: bool = False
) -> pd.DataFrame:
    """Return `rows` with at most MAX_CURVE_POINTS rows per curve, and a WINDOW_COUNT_COLUMN.

    A count becomes its mean per window, so a ratio of two counts is that of the merged windows.

    Args:
        rows: Complete curves, with `condition`, `replicate` and `heard` columns.
        keys: The non-numeric columns of `rows`, other than `condition`.
        is_snapshot: Whether each row is a test at one time, of which the last in a span is kept.
    """
    positions = rows.groupby("condition")["heard"].rank("dense").astype(int)
    window_counts = positions.groupby(rows["condition"]).transform("max")
    span_lengths = -(-window_counts // MAX_CURVE_POINTS)
    if not (span_lengths > 1).any():
        return rows.assign(**{WINDOW_COUNT_COLUMN: 1})
    # A remainder joins the last span, so that no point is based on less input than the others.
    spans = np.minimum((positions - 1) // span_lengths, window_counts // span_lengths - 1)
    curve_keys = ["condition", "replicate", *keys]
    groups = rows.groupby([*curve_keys, spans.rename("span")], sort=False, dropna=False)
    merged = groups.last(skipna=False)
    group_ids = groups.ngroup().to_numpy()
    for column in () if is_snapshot else merged.columns:
        if not column.startswith(_END_COLUMN_PREFIXES):
            merged[column] = _compute_weighted_means(rows, column, group_ids)
    if "a_prime" in merged and not is_snapshot:
        merged["a_prime"] = compute_a_prime(*merged[_A_PRIME_INPUTS].to_numpy().T)
    # A pooled child's input may end within a span.
    merged["heard"] = merged.groupby(["condition", "span"])["heard"].transform("max")
    merged[WINDOW_COUNT_COLUMN] = groups.size()
    return merged.reset_index().drop(columns="span")


def _compute_weighted_means(rows: pd.DataFrame, column: str, group_ids: np.ndarray) -> np.ndarray:
    """Return the mean of `column` in each group, ignoring NaNs. A ratio is weighted."""
    values = rows[column].to_numpy(float)
    weights = (~np.isnan(values)).astype(float)
    if column in _DENOMINATORS:
        weights *= (rows[_WEIGHT_COLUMNS].to_numpy() * _DENOMINATORS[column]).sum(axis=1)
    totals = np.bincount(group_ids, weights)
    sums = np.bincount(group_ids, np.nan_to_num(values) * weights)
    return np.asarray(sums / np.where(totals > 0, totals, np.nan))


def describe_merged_windows(rows: pd.DataFrame, table_name: str) -> str:
    """Return a note on how `rows` of `table_name` were merged, or "" if they were not."""
    lengths = rows.groupby("condition")[WINDOW_COUNT_COLUMN].median().round()
    if not (lengths > 1).any():
        return ""
    length_range = " to ".join(dict.fromkeys(f"{n:,.0f}" for n in (lengths.min(), lengths.max())))
    if table_name == "held_out":
        return f"One test in every {length_range} is shown; the held_out table has all of them."
    return f"Each point merges {length_range} windows; the {table_name} table has every window."
