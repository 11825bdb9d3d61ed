"""Selection and labelling of the conditions, baselines and time axis that a figure shows."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from firstwords.agents.core.errors import InputError
from firstwords.analysis.children.pooling import has_several_children, pool_children
from firstwords.analysis.figures.labels import Labels
from firstwords.analysis.figures.style import (
    GREY,
    SeriesStyle,
    assign_series_styles,
    format_column_label,
)
from firstwords.analysis.results.arguments import parse_names
from firstwords.analysis.results.tables import RunTables
from firstwords.analysis.statistics.error_counts import is_error_column
from firstwords.analysis.statistics.labels import (
    build_cohort_labels,
    build_condition_labels,
    list_distinct_baselines,
)

MAX_PLOTTED_SERIES = 16
_CONDITION_SAMPLE_SIZE = 8  # target number of conditions when a run exceeds MAX_PLOTTED_SERIES
TIME_LABELS = {"age_months": "age in the transcripts (months)", "heard": "utterances heard"}

type NameSelection = str | Sequence[str] | None  # one name stands for a list of one


def list_measures(results: RunTables, table_name: str) -> list[str]:
    """Return the numeric columns of `table_name`, other than those that identify a row."""
    table = next(results.read_batches(table_name, condition=[]))
    labels = ["replicate", "window", "heard", "age_months", *results.manifest["swept"]]
    return [column for column in table.select_dtypes("number") if column not in labels]


def require_corpus_run(results: RunTables) -> None:
    """Raise InputError if `results` is an experiment, which has no scores of segmentation."""
    if results.is_experiment:
        raise InputError(
            "this figure requires a run that scores the segmentation of a corpus; got the "
            f"experiment '{results.manifest['name']}'. Use choices, against_people or sweep."
        )


def pool_children_if_needed(results: RunTables) -> RunTables:
    """Return `results` as the report shows it.

    Children are pooled if there are several, the run has more than MAX_PLOTTED_SERIES conditions,
    and it is not an experiment.
    """
    if results.manifest.get("pooled"):
        return results
    should_pool = len(results.conditions) > MAX_PLOTTED_SERIES and has_several_children(results)
    return pool_children(results) if should_pool and not results.is_experiment else results


def select_conditions(
    results: RunTables, conditions: NameSelection = None, labels: Labels | None = None
) -> pd.DataFrame:
    """Return the rows of the `conditions` table to plot, with a `label` column.

    `conditions` names conditions or cohorts; an unknown name raises InputError. The default is
    all conditions, or an evenly spaced sample of each cohort's if there are more than
    MAX_PLOTTED_SERIES. `labels` holds the user's own labels.
    """
    table = results.conditions
    defaults = table["condition"].map(build_condition_labels(results))
    table = table.assign(label=defaults + np.where(table["batch"], ", batch", ""))
    return _apply_labels(_filter_conditions(table, conditions), labels)


def _apply_labels(table: pd.DataFrame, labels: Labels | None) -> pd.DataFrame:
    if labels is None:
        return table
    rows = table[["condition", "cohort", "label"]].to_numpy()
    return table.assign(label=[labels.format_condition(*row) for row in rows])


def _filter_conditions(table: pd.DataFrame, conditions: NameSelection) -> pd.DataFrame:
    if conditions is not None:
        names = parse_names(
            "conditions",
            conditions,
            [*table["condition"], *table["cohort"]],
            "conditions or cohorts of this run",
        )
        return table[table["condition"].isin(names) | table["cohort"].isin(names)]
    if len(table) <= MAX_PLOTTED_SERIES:
        return table
    indices_by_cohort = table.groupby("cohort", sort=False).indices
    count_per_cohort = max(1, _CONDITION_SAMPLE_SIZE // len(indices_by_cohort))
    row_indices = {
        indices[round(position)]
        for indices in indices_by_cohort.values()
        for position in np.linspace(0, len(indices) - 1, count_per_cohort)
    }
    return table.iloc[sorted(row_indices)[:MAX_PLOTTED_SERIES]]


def assign_condition_styles(conditions: pd.DataFrame) -> dict[str, SeriesStyle]:
    """Return a style for each row of `conditions`, a result of `select_conditions`, by name."""
    styles = assign_series_styles(conditions["condition"])
    return {
        name: styles[name]._replace(label=label)
        for name, label in conditions[["condition", "label"]].to_numpy()
    }


def build_cohort_texts(results: RunTables, labels: Labels) -> dict[str, str]:
    """Return each cohort's label: the user's own, or else the standard one."""
    return {
        name: labels.get_text(name, default)
        for name, default in build_cohort_labels(results).items()
    }


def format_measure_label(labels: Labels, measure: str) -> str:
    """Return the axis label of `measure`, with the unit of an error rate."""
    unit = "\nper 1,000 true words" * is_error_column(measure)
    return labels.format_column(measure, format_column_label(measure) + unit)


def describe_omitted_conditions(
    conditions: NameSelection, shown_count: int, total_count: int
) -> str:
    """Return a note if the default selection (`conditions` is None) omits some, or else ""."""
    if conditions is not None or shown_count >= total_count:
        return ""
    return (
        f"{shown_count:,} of {total_count:,} conditions are shown; to plot others, pass conditions "
        "to the figure's function."
    )


def partition_measures(
    rows: pd.DataFrame, measures: list[str], table_name: str
) -> tuple[list[str], list[str]]:
    """Return the `measures` that have a value in `rows`, and the rest. Raise InputError if none."""
    undefined = [measure for measure in measures if rows[measure].isna().all()]
    if undefined == measures:
        raise InputError(
            f"measures must be defined for a selected condition; got {measures}, which have no "
            f"value in the {table_name} table."
            + " The selected strategies have no lexicon."
            * ("lexicon_size" in measures)
        )
    return [measure for measure in measures if measure not in undefined], undefined


def describe_undefined_measures(measures: Sequence[str]) -> str:
    """Return a note that `measures` have no panel, or "" if there are none."""
    labels = ", ".join(map(format_column_label, measures))
    return labels and f"Undefined for these learners, and so not plotted: {labels}."


def select_baselines(
    results: RunTables, conditions: pd.DataFrame, labels: Labels | None = None
) -> pd.DataFrame:
    """Return the distinct baselines of `conditions`, with a `label` column."""
    table, labels = list_distinct_baselines(results, conditions), labels or Labels()
    if len(table) == 1:
        return table.assign(label=get_baseline_style(results, labels).label)
    return table.assign(
        label=[f"baseline: {labels.replace_names(name)}" for name in table["condition"]]
    )


def get_time_axis(results: RunTables, labels: Labels) -> tuple[str, str]:
    """Return the time column of `curves` and its axis label."""
    is_in_months = all(
        environment["timeline"]["in_months"] for environment in results.manifest["settings"]
    )
    column = "age_months" if is_in_months and not results.manifest.get("pooled") else "heard"
    return column, labels.get_text(column, TIME_LABELS[column])


def get_baseline_style(results: RunTables, labels: Labels) -> SeriesStyle:
    """Return the series style of the run's baseline learner."""
    name = results.baseline.conditions["cohort"].iloc[0]
    label = f"{name} baseline"
    if name not in set(results.conditions["cohort"]):
        label = labels.get_text(name, label)
    return SeriesStyle(labels.get_text(f"{name} baseline", label), GREY, "*", (0, (7, 3)))
