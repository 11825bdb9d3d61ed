"""Excerpts of long tables, so that the page's length does not grow with the number of cells."""

from dataclasses import replace

import numpy as np

from firstwords.analysis.children.null_learners import find_null_conditions
from firstwords.analysis.figures.selection import (
    pool_children_if_needed,
    select_baselines,
    select_conditions,
)
from firstwords.analysis.report.elements import Table
from firstwords.analysis.results.tables import RunTables
from firstwords.analysis.statistics.labels import build_condition_labels

MAX_EXCERPT_ROW_COUNT = 128
_LEADING_ROW_COUNT = 12  # the excerpt of a table that is not by condition
_MAX_CONTROL_COUNT = 8
_MAX_COMPLETE_CONDITION_COUNT = 4
# By the number of cohorts, the quantiles at which each cohort's cells are selected.
_QUANTILES: dict[int, dict[str, float]] = {
    1: {"lowest": 0, "median": 0.5, "highest": 1},
    2: {"lowest": 0, "highest": 1},
}
_DEFAULT_QUANTILES = {"median": 0.5}


class ExcerptSelector:
    """Selects the rows that the page shows: those of a few cells per cohort, and their controls."""

    def __init__(self, results: RunTables) -> None:
        results = pool_children_if_needed(results)
        conditions = select_conditions(results, results.conditions["condition"].tolist())
        measure, measure_label = (
            ("accuracy", "accuracy") if results.is_experiment else ("token_f", "token F")
        )
        scores = results.summary.groupby("condition")[measure].mean()
        ranked = conditions.assign(score=conditions["condition"].map(scores))
        cohorts = ranked.sort_values("score", kind="stable").groupby("cohort")
        quantiles = _QUANTILES.get(cohorts.ngroups, _DEFAULT_QUANTILES)
        is_selected = np.full(len(conditions), len(conditions) <= _MAX_COMPLETE_CONDITION_COUNT)
        for _, cells in cohorts:
            indices = [round(quantile * (len(cells) - 1)) for quantile in quantiles.values()]
            is_selected |= conditions.index.isin(cells.index[indices])
        selected = conditions[is_selected]

        # A table names a condition by its name, by its label, or by its label in a figure.
        labels = conditions["condition"].map(build_condition_labels(results))
        names = np.column_stack([conditions["condition"], labels, conditions["label"]])
        self._cell_labels, self._selected_labels = set(names.flat), set(names[is_selected].flat)
        self._control_labels: set[str] = set()
        if not results.is_experiment:
            null_conditions = find_null_conditions(results)
            baselines = select_baselines(results, conditions)
            self._control_labels.update(
                baselines.loc[baselines["setting"].isin(selected["setting"]), "label"],
                *(null_conditions[name] for name in selected["condition"]),
            )
        self._description = (
            f"those of each cohort's {'cell' if len(quantiles) == 1 else 'cells'} with the "
            f"{', '.join(quantiles)} {measure_label}".replace(", highest", " and highest")
        )

    def build_excerpt(self, table: Table) -> tuple[Table, str]:
        """Return the part of `table` that the page shows, and a note if any row is omitted."""
        if len(table.rows) <= table.max_row_count:
            return table, ""
        rows, description = table.rows[:_LEADING_ROW_COUNT], "the first"
        labels = (
            [row[table.header.index("condition")] for row in table.rows]
            if "condition" in table.header
            else []
        )
        if not self._selected_labels.isdisjoint(labels):
            shown_labels = self._select_labels(labels)
            rows = [
                row for row, label in zip(table.rows, labels, strict=True) if label in shown_labels
            ]
            description = self._description if len(rows) < len(labels) else description
        if len(rows) > MAX_EXCERPT_ROW_COUNT:
            rows = rows[:MAX_EXCERPT_ROW_COUNT]
            description = description.replace("those", "the first of those", 1)
        note = f"{len(rows):,} of {len(table.rows):,} rows are shown: {description}."
        return replace(table, rows=rows), note * (len(rows) < len(table.rows))

    def _select_labels(self, labels: list[str]) -> set[str]:
        """Return the selected cells, and those of `labels` that are their controls."""
        controls = [label for label in dict.fromkeys(labels) if label not in self._cell_labels]
        if len(controls) > _MAX_CONTROL_COUNT:
            matching = [label for label in controls if label in self._control_labels]
            controls = matching or controls[:_MAX_CONTROL_COUNT]
        return self._selected_labels.union(controls)
