"""Score fields for the comparisons with children, which also compare with the null learners."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from firstwords.analysis.children.attested_errors import MIN_TARGETS, child_likeness
from firstwords.analysis.children.binding import binding, find_pooled_null_conditions
from firstwords.analysis.children.null_learners import MARGIN_COLUMNS, find_null_conditions
from firstwords.analysis.results.tables import RunTables
from firstwords.analysis.statistics import scorecard as measures
from firstwords.analysis.statistics.published import (
    compare_with_chance,
    compute_chance_range,
    compute_share_reproduced,
)
from firstwords.simulation.plan import NULL_STRATEGIES

type ScoreFields = dict[str, Any]

_BINDING_COLUMNS = {measures.BINDING: "binding", measures.WORD_LEARNING: "word_learning"}
BINDING_TEST_MEASURES = tuple(_BINDING_COLUMNS)


def compute_binding_fields(results: RunTables, measure: str) -> dict[str, ScoreFields]:
    """Return the fields of `measure`, one of BINDING_TEST_MEASURES, by candidate name."""
    if "binding" not in results.tables:
        return _build_default_fields(results, "the transcripts contain no speech by the child.")
    column = _BINDING_COLUMNS[measure]
    fields = _build_default_fields(results, f"no child has enough speech to measure {measure}.")
    table = binding(results, column).query("children > 0")
    for name, row in _iter_candidate_rows(table, find_pooled_null_conditions(results)):
        fields[name] = _extract_estimate(row, column, "children")
        if row["prospective"]:
            fields[name] |= _extract_margin(row)
        else:
            fields[name]["note"] = (
                "the score is not compared with the null learners, because the strategy hears "
                "later speech before a checkpoint, and so does not predict it."
            )
    return fields


def compute_likeness_fields(results: RunTables, measure: str) -> dict[str, ScoreFields]:
    """Return the fields of `measure`, one of LIKENESS_MEASURES, by candidate name."""
    note = f"{measure} needs {MIN_TARGETS} under-segmentations that can be ranked, and has fewer."
    fields = _build_default_fields(results, note)
    table = child_likeness(
        results, model_labelled=measure == measures.CHILD_LIKENESS, allow_empty=True
    )
    table = table[(table["kind"] == "under") & (table["targets"] >= MIN_TARGETS)]
    for name, row in _iter_candidate_rows(table, find_null_conditions(results)):
        estimate = _extract_estimate(row, "child_likeness", "targets")
        fields[name] = estimate | _extract_margin(row) | {"never_made": row["never_made"]}
    return fields


def compare_infant_findings(
    findings: pd.DataFrame, null_findings: Sequence[pd.DataFrame]
) -> ScoreFields:
    """Return a coin's range on `findings`, and whether their score beats it and the null learners.

    Each of `null_findings` is scored only on the experiments in `findings`.
    """
    if findings.empty:
        return {}
    low, high = compute_chance_range(findings)
    null_scores = [
        compute_share_reproduced(rows[rows["experiment"].isin(findings["experiment"])])
        for rows in null_findings
    ]
    score = compute_share_reproduced(findings)
    beats_null = (
        compare_with_chance(score, (low, high)) == "above"
        and len(null_scores) == len(NULL_STRATEGIES)
        and all(round(score - null_score, 9) > 0 for null_score in null_scores)
    )
    return {"chance_low": low, "chance_high": high, "beats_null": beats_null}


def _build_default_fields(results: RunTables, note: str) -> dict[str, ScoreFields]:
    return {name: {"note": note} for name in (*results.conditions["cohort"], *NULL_STRATEGIES)}


def _iter_candidate_rows(
    table: pd.DataFrame, null_conditions: Mapping[str, Sequence[str]]
) -> Iterator[tuple[str, pd.Series]]:
    """Yield (candidate name, row) for the conditions in `table`.

    A null learner has the row of the run's own null learner, even if it is also a cohort.
    """
    null_names = {
        condition: name
        for conditions in null_conditions.values()
        for condition, name in zip(conditions, NULL_STRATEGIES, strict=False)
    }
    for _, row in table.iterrows():
        if row["reference"]:
            yield null_names[row["condition"]], row
        elif row["condition"] not in NULL_STRATEGIES:
            yield row["condition"], row


def _extract_estimate(row: pd.Series, value_column: str, count_column: str) -> ScoreFields:
    estimate = {"value": row[value_column], "low": row["low"], "high": row["high"]}
    return estimate | {"n": int(row[count_column]), "over": count_column}


def _extract_margin(row: pd.Series) -> ScoreFields:
    return {} if pd.isna(row["margin"]) else row[MARGIN_COLUMNS].to_dict()
