"""Pooling of a run's per-child conditions, so that the child is the unit of analysis."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from firstwords.agents.core.errors import InputError
from firstwords.analysis.results.arguments import list_values
from firstwords.analysis.results.tables import RunTables, check_results, parse_columns

# For each table that can be pooled, the columns that identify a row within one learner.
_ROW_KEYS = {
    "summary": [],
    "curves": ["window"],
    "stages": ["stage"],
    "errors": ["stage", "kind", "category"],
    "attested": ["stage", "target", "kind"],
    "tracked": ["form", "window"],
    "held_out": ["heard"],
    "by_caregiver_stages": ["caregiver", "stage"],
    "by_caregiver_summary": ["caregiver"],
}
_CROSSOVER_COLUMNS = ["crossover", "crossover_months", "crossover_by_words"]
_MIN_CHILDREN_PER_WINDOW = 3  # a point on a curve also requires a third of the children


def list_children(results: RunTables) -> list[str]:
    """Return the names of the children that have their own households in `results`."""
    names = (environment["child"] for environment in results.manifest["settings"])
    return list(dict.fromkeys(filter(None, names)))


def has_several_children(results: RunTables) -> bool:
    """Return whether two or more children have their own households in `results`."""
    return len(list_children(results)) > 1


def strip_child_from_conditions(table: pd.DataFrame) -> pd.Series:
    """Return the `condition` column of `table` without the child's name: "tp" for "tp (Adam)"."""
    if "child" not in table:
        return table["condition"]
    names = {
        name: name.replace(f" ({child})", "").replace(f", {child})", ")")
        for name, child in table[["condition", "child"]].drop_duplicates().to_numpy()
    }
    return table["condition"].map(names)


def pool_children(results: RunTables) -> RunTables:
    """Return a view of a run with `household = "child"` in which the child is the unit of analysis.

    Each condition covers all the children, and each `replicate` is one child: the mean of its
    learners. Figures and statistics computed from the view have intervals over children.

    Args:
        results: A finished run in which at least two children have their own households.

    Example:
        figures.error_types(pool_children(results))
    """
    check_results(results)
    if isinstance(results, PooledResults):
        return results
    if (child_count := len(list_children(results))) < 2:
        raise InputError(
            f'pooling requires a run with household = "child" and >= 2 children; got {child_count}.'
        )
    return PooledResults(results)


class PooledResults(RunTables):
    """The tables of `unpooled_results`, each pooled over children on first use."""

    def __init__(self, unpooled_results: RunTables) -> None:
        self.unpooled_results = unpooled_results
        self.folder = unpooled_results.folder
        self._table_cache: dict[str, pd.DataFrame] = {}
        swept_keys = [key for key in unpooled_results.manifest["swept"] if key != "child"]
        self.manifest = unpooled_results.manifest | {"swept": swept_keys, "pooled": True}

    @property
    def tables(self) -> list[str]:
        """The names of the run's tables that can be pooled."""
        supported_names = ("conditions", "catalogue", "error_forms", *_ROW_KEYS)
        return [name for name in self.unpooled_results.tables if name in supported_names]

    @cached_property
    def baseline(self) -> Self:
        """The pooled tables of the baseline learner."""
        return type(self)(self.unpooled_results.baseline)

    @cached_property
    def null_learners(self) -> Self:
        """The pooled tables of the null learners."""
        return type(self)(self.unpooled_results.null_learners)

    def read_batches(
        self, name: str, columns: list[str] | None = None, **filters: Any
    ) -> Iterator[pd.DataFrame]:
        """Yield the pooled table `name` as one batch. The arguments are those of `read`."""
        if name not in self.unpooled_results.tables:
            raise InputError(self._describe_missing_table(name))
        if name not in self.tables:
            raise InputError(
                f"pooled results have no table '{name}'. They have: {', '.join(self.tables)}. "
                "Pass the results without pool_children."
            )
        if name not in self._table_cache:
            self._table_cache[name] = self._pool_table(name)
        rows = self._table_cache[name]
        columns = parse_columns(name, rows.columns, columns, filters)
        for key, value in filters.items():
            allowed = list_values(value)
            rows = rows[rows[key].isin(allowed) | (rows[key].isna() & pd.isna(allowed).any())]
        yield rows[columns]

    def average_by_child(self, learner_rows: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
        """Return the means by child and `keys` of `learner_rows`, a table of the unpooled run."""
        children = self.unpooled_results.conditions[["condition", "child"]]
        means = learner_rows.groupby(["condition", *keys], sort=False).mean().reset_index()
        return _label_children_as_replicates(children.merge(means))

    def _pool_table(self, name: str) -> pd.DataFrame:
        conditions = self.unpooled_results.conditions
        if name == "catalogue":
            return self.unpooled_results.catalogue
        if name == "conditions":
            table = conditions.assign(
                condition=strip_child_from_conditions(conditions), varies="children"
            )
            table["learners"] = table.groupby("condition")["child"].transform("size")
            return table.drop_duplicates("condition").drop(columns="child").reset_index(drop=True)
        if name == "error_forms":
            return self._pool_error_forms()
        return pool_rows(name, self.unpooled_results.read_batches(name))

    def _pool_error_forms(self) -> pd.DataFrame:
        """Return the sum over children of each error form's mean count per learner."""
        learner_counts = self.unpooled_results.conditions.set_index("condition")["learners"]
        keys = ["condition", "stage", "form", "kind", "category"]
        batches = [
            rows.assign(count=rows["count"] / rows["condition"].map(learner_counts))
            .assign(condition=strip_child_from_conditions(rows))
            .groupby(keys, sort=False)
            .agg({"count": "sum", "example": "first"})
            for rows in self.unpooled_results.read_batches("error_forms")
        ]
        return pd.concat(batches).reset_index()


def pool_rows(name: str, batches: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """Return the per-child means of `batches`, which hold the learners' rows of table `name`.

    A child has a crossover only if more than half of its learners do.
    """
    keys, sums, counts, labels = ["condition", *_ROW_KEYS[name]], [], [], []
    for rows in batches:
        batch_labels = rows.loc[:, :"replicate"].drop(columns="replicate")
        value_columns = [
            column
            for column in rows.select_dtypes("number")
            if column not in (*batch_labels, *keys)
        ]
        groups = rows.groupby(keys, sort=False)[value_columns]
        sums.append(groups.sum())
        counts.append(groups.count())
        labels.append(batch_labels.drop_duplicates("condition"))
    total, count = (pd.concat(tables).groupby(keys, sort=False).sum() for tables in (sums, counts))
    means = total / count
    for column in means.columns.intersection(_CROSSOVER_COLUMNS):
        means[column] = means[column].where(2 * count[column] > count["replicate"])
    conditions = pd.concat(labels).drop_duplicates("condition")
    table = _label_children_as_replicates(
        conditions[["condition", "child"]].merge(means.reset_index())
    )
    if "window" in keys:
        table = _resample_windows(table, [key for key in keys if key != "window"])
    if name == "held_out":  # align the children's tests by their order, counting from the last
        test_indices = table.groupby(["condition", "replicate"]).cumcount(ascending=False)
        table["heard"] = table.groupby(["condition", test_indices])["heard"].transform("mean")
    pooled_conditions = conditions.assign(condition=strip_child_from_conditions(conditions))
    return pooled_conditions.drop(columns="child").drop_duplicates("condition").merge(table)


def _label_children_as_replicates(table: pd.DataFrame) -> pd.DataFrame:
    # A sweep of `household` has conditions with no child, each of which is a single replicate.
    replicates, _ = table["child"].factorize(use_na_sentinel=False)
    return table.assign(condition=strip_child_from_conditions(table), replicate=replicates)


def _resample_windows(table: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Resample each child's windows onto a common, evenly spaced grid of utterance counts.

    Each grid point takes the row of the window that covers it. Age is unsuitable as the common
    axis, because each child's learners start at that child's first transcript.
    """
    ends = table["heard"]
    sizes = ends - table.groupby([*keys, "replicate"])["heard"].shift(fill_value=0)
    step = float(f"{sizes.median():.1g}")
    start_indices, end_indices = ((counts / step + 0.5) // 1 for counts in (ends - sizes, ends))
    rows = table.loc[table.index.repeat((end_indices - start_indices).astype(int))]
    window_indices = (start_indices[rows.index] + rows.groupby(level=0).cumcount()).astype(int)
    rows = rows.assign(window=window_indices, heard=(window_indices + 1) * step)
    rows = rows.reset_index(drop=True)
    child_counts = rows.groupby([*keys, "window"])["child"].transform("size")
    max_counts = child_counts.groupby(rows["condition"]).transform("max")
    min_counts = np.minimum(max_counts, np.maximum(_MIN_CHILDREN_PER_WINDOW, max_counts / 3))
    return rows[child_counts >= min_counts]
