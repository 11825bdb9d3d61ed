"""Binding and word learning by condition, with the child as the unit of analysis."""

from itertools import combinations

import pandas as pd

from firstwords.agents.core.errors import InputError
from firstwords.analysis.children.null_learners import (
    compute_null_margins,
    find_null_conditions,
    include_null_learners,
)
from firstwords.analysis.children.pooling import strip_child_from_conditions
from firstwords.analysis.results.arguments import check_name, describe_value, require_rows
from firstwords.analysis.results.tables import RunTables, check_results
from firstwords.analysis.statistics.intervals import (
    Difference,
    apply_holm_correction,
    compute_mean_interval,
    compute_paired_difference,
)

BINDING_MEASURES = ("binding", "word_learning")
_VALUE_COLUMNS = ["pairs", "binding", "words", "word_learning"]


def is_binding_superseded(results: RunTables) -> bool:
    """Return whether the run's `binding` has release 0.2.0's definition."""
    return not results.manifest["facts"]["has_prospective_binding"]


def binding_by_child(results: RunTables) -> pd.DataFrame:
    """Return each condition's `binding` and `word_learning` for each child, averaged over learners.

    `pairs` and `words` count the items behind the two measures, which are missing for a child with
    too little speech. `reference` marks the null learners.

    Args:
        results: A finished run with `household = "child"`, on transcripts with the child's speech.

    Example:
        binding_by_child(results).pivot(index="child", columns="condition", values="binding")
    """
    check_results(results)
    if results.manifest.get("pooled"):
        raise InputError("binding is already by child. Pass the results without pool_children.")
    if "binding" not in results.tables:
        raise InputError(
            'this run has no binding. That requires household = "child", and transcripts that '
            "contain the child's own speech, which the learners must not hear."
        )
    combined = include_null_learners(results)
    # A child who says nothing has no rows, but counts as left out.
    rows = combined.conditions[["condition", "reference", "child"]].dropna(subset="child")
    rows = rows.merge(combined.binding[["condition", *_VALUE_COLUMNS]], how="left")
    rows = rows.fillna({"pairs": 0, "words": 0})
    rows["condition"] = strip_child_from_conditions(rows)
    groups = rows.groupby(["condition", "reference", "child"], sort=False)
    table = groups[_VALUE_COLUMNS].mean().reset_index()
    return table.assign(superseded=True) if is_binding_superseded(results) else table


def binding(results: RunTables, measure: str = "binding") -> pd.DataFrame:
    """Return how well each condition's cuts so far predict what its child says next.

    Args:
        results: A finished run with `household = "child"`, on transcripts with the child's speech.
        measure: "binding" (word pairs) or "word_learning" (single words). It selects the measure
            that the interval and the comparison with the null learners are for.

    Returns:
        A row for each condition, and for each null learner, which is marked `reference`. `binding`
        and `word_learning` are means over children, and `pairs` and `words` count their items.
        `standard_error`, `low` and `high` are over the `children` that have `measure`, and
        `left_out` counts the others. `beats_null` says whether the condition beats 0 and every
        null learner, child by child; `margin`, `margin_low` and `margin_high` give its lead over
        the `closest_null`. `prospective` is false if its learners heard later speech before a
        checkpoint.

    Example:
        binding(results)[["condition", "binding", "low", "high", "beats_null"]]
    """
    by_child, scores = _pivot_scores(results, measure)
    rows = []
    for (name, is_null), child_rows in by_child.groupby(["condition", "reference"], sort=False):
        values = child_rows[measure].dropna()
        _, low, high = (statistic.item() for statistic in compute_mean_interval(values, measure))
        rows.append(
            {"condition": name, "children": len(values), "left_out": len(child_rows) - len(values)}
            | {count: round(child_rows[count].sum()) for count in ("pairs", "words")}
            | {column: child_rows[column].mean() for column in BINDING_MEASURES}
            | {"standard_error": values.sem(), "low": low, "high": high, "reference": is_null}
        )
    margins = compute_null_margins(
        find_pooled_null_conditions(results),
        lambda name, null: compute_paired_difference(
            scores[name] - (scores[null] if null else 0), measure
        ),
    )
    table = pd.DataFrame(rows).merge(margins, how="left")
    table["beats_null"] = table["beats_null"].eq(True)
    table["prospective"] = ~table["condition"].isin(_find_non_prospective_conditions(results))
    return table.assign(superseded=True) if is_binding_superseded(results) else table


def binding_differences(
    results: RunTables,
    against: str | None = None,
    measure: str = "binding",
    *,
    allow_empty: bool = False,
) -> pd.DataFrame:
    """Return differences between conditions, paired by child, with intervals over `children`.

    `p` is from a paired t test, and `p_holm` is corrected for the number of rows.

    Args:
        results: A finished run with `household = "child"`, on transcripts with the child's speech.
        against: A condition or null learner, as `binding` names it, to subtract from each of the
            others. By default, every two are compared.
        measure: "binding" or "word_learning".
        allow_empty: Return an empty table instead of raising if there is one condition.

    Example:
        binding_differences(results, against="random")
    """
    by_child, scores = _pivot_scores(results, measure)
    names = by_child["condition"].unique().tolist()
    if against is not None:
        check_name("against", against, names, "a condition")
    name_pairs = combinations(names, 2) if against is None else ((against, name) for name in names)
    rows = []
    for other, name in name_pairs:
        if name != other:
            differences = (scores[name] - scores[other]).dropna()
            difference = compute_paired_difference(differences, measure)
            rows.append((name, other, len(differences), *difference))
    table = pd.DataFrame(rows, columns=["condition", "against", "children", *Difference._fields])
    require_rows(table, allow_empty, f"binding_differences requires >= 2 conditions; got {names}.")
    return table.assign(p_holm=apply_holm_correction(table["p"].astype(float)))


def find_pooled_null_conditions(results: RunTables) -> dict[str, list[str]]:
    """Return `find_null_conditions` for the conditions that have binding, without child names."""
    conditions = include_null_learners(results).conditions
    names = dict(zip(conditions["condition"], strip_child_from_conditions(conditions), strict=True))
    measured = set(results.binding["condition"])
    return {
        names[name]: [names[null_name] for null_name in null_names]
        for name, null_names in find_null_conditions(results).items()
        if name in measured
    }


def _pivot_scores(results: RunTables, measure: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return `binding_by_child`, and its `measure` by child (rows) and condition (columns)."""
    if not isinstance(measure, str) or measure not in BINDING_MEASURES:
        raise InputError(
            f"measure must be 'binding' or 'word_learning'; got {describe_value(measure)}."
        )
    by_child = binding_by_child(results)
    return by_child, by_child.pivot(index="child", columns="condition", values=measure)


def _find_non_prospective_conditions(results: RunTables) -> list[str]:
    """Return the conditions that are batch, or do not hear the transcripts once and in order."""
    # Several caregivers are interleaved by share and not by age.
    is_in_order = [
        len(environment["caregivers"]) == 1
        and all(
            caregiver["order"] == "transcript" and not caregiver["settings"]["repeat"]
            for caregiver in environment["caregivers"]
        )
        for environment in results.manifest["settings"]
    ]
    conditions = include_null_learners(results).conditions
    return [
        row.condition
        for row in conditions.assign(condition=strip_child_from_conditions(conditions)).itertuples()
        if row.batch or not is_in_order[row.setting]
    ]
