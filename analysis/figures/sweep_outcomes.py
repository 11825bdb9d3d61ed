"""The keys that vary in a run, and the outcomes that figures plot against them."""

from collections.abc import Sequence

import pandas as pd

from firstwords.agents.core.errors import InputError
from firstwords.agents.core.files import abbreviate_paths
from firstwords.analysis.figures.labels import Labels
from firstwords.analysis.figures.selection import (
    list_measures,
)
from firstwords.analysis.figures.style import (
    format_parameter_value,
)
from firstwords.analysis.results.arguments import check_name
from firstwords.analysis.results.tables import RunTables
from firstwords.analysis.statistics.error_counts import (
    convert_to_rates,
)
from firstwords.analysis.statistics.formatting import format_list
from firstwords.analysis.statistics.sensitivity import get_design


def find_varying_keys(results: RunTables) -> list[str]:
    """Return the swept keys and drawn parameters that take more than one value."""
    keys = [
        *results.manifest["swept"],
        *(column for column in results.summary if column.startswith("drawn.")),
    ]
    return [key for key in keys if results.summary[key].nunique() > 1]


def is_sampled_design(results: RunTables) -> bool:
    """Return whether the sweep's `design` is anything other than "grid"."""
    return get_design(results) != "grid"


def build_level_labels(values: pd.Series) -> dict[object, str]:
    """Return a label for each level in `values`. Paths are shortened to a unique suffix."""
    levels = get_levels(values.dropna())
    short_paths = abbreviate_paths(levels)
    return {level: short_paths.get(str(level)) or format_parameter_value(level) for level in levels}


def resolve_varying_key(
    results: RunTables, parameter_name: str, key: str | None, other_key: str | None = None
) -> str:
    """Return `key`, which defaults to the first varying key that is not `other_key`.

    Raise InputError, naming the argument `parameter_name`, if there is no such varying key.
    """
    keys = find_varying_keys(results)
    if key is None:
        key = next((name for name in keys if name != other_key), None)
    if key is None or not keys:
        raise InputError(
            f"the number of keys that vary must be >= {1 if parameter_name == 'key' else 2}; got "
            f"{len(keys)}. Add a key to the scenario's [sweep]."
        )
    check_name(parameter_name, key, keys, "a key that varies in this run")
    return key


def list_outcomes(results: RunTables, keys: list[str]) -> list[str]:
    """Return the measures of `summary` that can be plotted against `keys`."""
    return [name for name in list_measures(results, "summary") if name not in keys]


def build_outcome_table(results: RunTables, measures: list[str], keys: list[str]) -> pd.DataFrame:
    """Return the rows of `summary` that have `keys`, with errors as rates.

    Raise InputError if none of `measures` has a value in those rows.
    """
    summary = convert_to_rates(results.summary, measures).dropna(subset=keys)
    if summary[measures].isna().all(axis=None):
        raise InputError(
            f"a measure must be defined for a learner that has {' and '.join(keys)}; got "
            f"{measures}, which have no value in the summary table."
        )
    return summary


def has_numeric_values(values: pd.Series) -> bool:
    """Return whether the levels in `values` are numbers, and not categories."""
    return bool(values.dtype.kind in "if")


def get_levels(values: pd.Series) -> list[object]:
    """Return the distinct `values`: sorted if numeric, or else in order of first appearance."""
    return sorted(values.unique()) if has_numeric_values(values) else list(values.unique())


def list_other_keys(results: RunTables, learners: pd.DataFrame, keys: Sequence[str]) -> list[str]:
    """Return the swept keys, other than `keys`, that vary among `learners`."""
    swept_keys = results.manifest["swept"]
    return [name for name in swept_keys if name not in keys and learners[name].nunique() > 1]


def describe_averaging(labels: Labels, keys: Sequence[str]) -> str:
    """Return a note that each plotted value is a mean over `keys`, or "" if there are none."""
    return f"Means over {format_list(map(labels.format_column, keys))}." if keys else ""


def convert_to_positions(values: pd.Series) -> pd.Series:
    """Return numeric `values` as they are, and categories as the indices of their levels."""
    if has_numeric_values(values):
        return values
    return values.map({level: index for index, level in enumerate(get_levels(values))})


def average_over_cells(learners: pd.DataFrame, key: str, measures: list[str]) -> pd.DataFrame:
    """Return each replicate's mean over the sweep cells at each (`line`, `key`) point.

    Cells have equal weight. A cell that lacks a replicate, as a deterministic cell does,
    contributes its mean instead. The `line` column is returned as `condition`.
    """
    point_keys = ["line", key]
    cells = learners.groupby([*point_keys, "condition"], sort=False)[measures]
    by_point = cells.mean().groupby(level=point_keys, sort=False)
    residuals = learners[[*point_keys, "replicate"]].join(
        learners[measures] - cells.transform("mean")
    )
    residuals = residuals.groupby([*point_keys, "replicate"], sort=False).sum(min_count=1)
    averages = residuals.div(by_point.size(), axis=0).add(by_point.mean())
    return averages.reindex(residuals.index).reset_index().rename(columns={"line": "condition"})
