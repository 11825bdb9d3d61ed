"""The report section on the learners' scores and errors on each caregiver's speech."""

from functools import partial

import pandas as pd

from firstwords.analysis import figures
from firstwords.analysis.figures.selection import (
    pool_children_if_needed,
    select_baselines,
    select_conditions,
)
from firstwords.analysis.figures.style import format_column_label
from firstwords.analysis.report.elements import (
    DataFile,
    Element,
    FigureSpec,
    Section,
    Table,
    format_estimate,
    format_number,
    format_range,
)
from firstwords.analysis.report.table_data import build_learner_data
from firstwords.analysis.results.tables import RunTables
from firstwords.analysis.statistics.error_counts import convert_to_rates, is_error_column
from firstwords.analysis.statistics.formatting import format_list
from firstwords.analysis.statistics.input_metadata import list_caregiver_names
from firstwords.analysis.statistics.intervals import summarise

_MEASURES = ["token_f", "boundary_f", "missed_boundaries", "false_boundaries"]
_MAX_EXPANDED_ROWS = 24
_INTRODUCTION = (
    "Each utterance is counted for the caregiver who said it. Errors are per 1,000 of that "
    "caregiver's true words, and a window or stage in which a caregiver is silent has no score. "
    "Speech differs in difficulty, so compare each score with the baseline's on the same caregiver."
)


def build_caregiver_section(results: RunTables) -> Section | None:
    """Build the section on each caregiver's speech, or return None if there is only one."""
    if "by_caregiver" not in results.tables:
        return None
    displayed_results = pool_children_if_needed(results)
    overall_means = _summarise_by_caregiver(displayed_results, "by_caregiver_summary")
    late_means = _summarise_by_caregiver(displayed_results, "by_caregiver_stages", stage="late")
    overall_data = build_learner_data(
        results, "by-caregiver", "by_caregiver_summary", _MEASURES, ["caregiver"]
    )
    stage_data = build_learner_data(
        results, "by-caregiver-stages", "by_caregiver_stages", _MEASURES, ["caregiver", "stage"]
    )
    elements: list[Element] = [
        _INTRODUCTION,
        FigureSpec(
            "by-caregiver",
            "Accuracy and errors on each caregiver's speech, by window.",
            partial(figures.by_caregiver, results),
            is_main=True,
        ),
        _build_score_table(
            "Scores by caregiver, over the whole input.", overall_means, overall_data
        ),
        _build_score_table("Scores by caregiver, in the late stage.", late_means, stage_data),
    ]
    finding = _describe_accuracy(overall_means, list_caregiver_names(results))
    return Section("Caregivers", elements, [finding])


def _summarise_by_caregiver(results: RunTables, table_name: str, **filters: str) -> pd.DataFrame:
    """Return the means by condition and caregiver, with the columns `label` and `is_baseline`."""
    conditions = select_conditions(results, results.conditions["condition"].tolist())
    means = []
    for tables, included in (
        (results, conditions),
        (results.baseline, select_baselines(results, conditions)),
    ):
        rates = convert_to_rates(
            pd.concat(tables.read_batches(table_name, None, **filters)), _MEASURES
        )
        table = summarise(rates, ["utterances", *_MEASURES], "caregiver")
        labels = included[["condition", "label"]].assign(is_baseline=tables is not results)
        means.append(labels.merge(table.astype({"condition": str})))
    return pd.concat(means)


def _build_score_table(caption: str, means: pd.DataFrame, data: DataFile) -> Table:
    rows = []
    for (label, name), group in means.groupby(["label", "caregiver"], sort=False):
        utterances, *scores = group.itertuples()
        cells = (
            format_estimate(row.mean, row.low, row.high, 1 if is_error_column(row.measure) else 3)
            for row in scores
        )
        rows.append([label, name, format_number(utterances.mean, 0), *cells])
    header = ["condition", "caregiver", "utterances", *map(format_column_label, _MEASURES)]
    return Table(caption, header, rows, len(rows) > _MAX_EXPANDED_ROWS, name=data.name, data=data)


def _describe_accuracy(means: pd.DataFrame, caregiver_names: list[str]) -> str:
    """Return the finding that gives token F, and the baseline's, on each caregiver's speech."""
    clauses = []
    for name in caregiver_names:
        rows = means[(means["measure"] == "token_f") & (means["caregiver"] == name)]
        if len(rows):
            scores, baseline_scores = (
                format_range(rows.loc[rows["is_baseline"] == is_baseline, "mean"])
                for is_baseline in (False, True)
            )
            clauses.append(f"{scores} for “{name}” (baseline {baseline_scores})")
    return f"By caregiver, the conditions' mean token F is {format_list(clauses)}."
