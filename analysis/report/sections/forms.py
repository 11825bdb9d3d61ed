"""Report sections on tracked forms and user-defined error categories."""

from functools import partial

import pandas as pd

from firstwords.analysis import figures
from firstwords.analysis.children.pooling import PooledResults
from firstwords.analysis.report.elements import (
    Element,
    FigureSpec,
    Section,
    Table,
    format_estimate,
    format_estimates_by_condition,
    format_full_list,
)
from firstwords.analysis.report.table_data import build_learner_data
from firstwords.analysis.results.tables import RunTables
from firstwords.analysis.statistics.error_counts import (
    convert_to_rates,
    get_custom_categories,
    get_error_column,
)
from firstwords.analysis.statistics.formatting import format_percent
from firstwords.analysis.statistics.intervals import summarise
from firstwords.analysis.statistics.labels import apply_condition_labels, format_mean_count


def build_tracked_forms_section(results: RunTables) -> Section | None:
    """Build the section on the rates of tracked forms, or return None if the run tracks none."""
    if "tracked" not in results.tables:
        return None
    unpooled = results.unpooled_results if isinstance(results, PooledResults) else results
    keys, count_columns = ["condition", "replicate", "form"], ["opportunities", "made"]
    # Pooled windows omit the ages at which few children were recorded, which totals must include.
    learners = pd.concat(
        batch.groupby(keys, sort=False)[count_columns].sum()
        for batch in unpooled.read_batches("tracked", [*keys, *count_columns])
    ).reset_index()
    if isinstance(results, PooledResults):
        learners = results.average_by_child(learners, ["form"])
    learners["rate"] = learners["made"] / learners["opportunities"]
    means = apply_condition_labels(
        results, summarise(learners, ["opportunities", "rate"], ["form"])
    )
    opportunities, rates = (means[means["measure"] == name] for name in ("opportunities", "rate"))
    rows = [
        [
            row.form,
            row.condition,
            format_mean_count(opportunity_count),
            format_estimate(row.mean, row.low, row.high),
        ]
        for row, opportunity_count in zip(rates.itertuples(), opportunities["mean"], strict=True)
    ]
    forms = rates["form"].unique().tolist()
    elements: list[Element] = [
        "An opportunity is an occurrence of a form's words in a caregiver's speech. The learner "
        "makes the form if it segments those words exactly as specified, with a boundary at "
        "each end.",
        FigureSpec(
            "tracked-forms",
            "The rate of each form, by window.",
            partial(figures.tracked_forms, results),
        ),
        Table(
            "The rate of each form over the whole input.",
            ["form", "condition", "opportunities", "rate"],
            sorted(rows, key=lambda row: forms.index(row[0])),
            is_collapsed=len(rows) > 24,
            name="tracked-forms",
            data=build_learner_data(
                results, "tracked-forms", "tracked", ["rate"], ["form", "window", "heard"]
            ),
        ),
    ]
    findings = [_describe_form_rate(form, rates[rates["form"] == form]) for form in forms]
    if absent := [form for form in forms if rates.loc[rates["form"] == form, "mean"].isna().all()]:
        findings.append(
            f"There was no opportunity for {format_full_list(absent)}: the words never occurred in "
            "the input, or only with one of the form's cuts inside a syllable."
        )
    return Section("Tracked forms", elements, list(filter(None, findings)))


def _describe_form_rate(form: str, rates: pd.DataFrame) -> str:
    """Return the finding on the range of `rates`, or "" if `form` had no opportunities."""
    rates = rates.dropna(subset="mean").sort_values("mean")
    if rates.empty:
        return ""
    lowest, highest = (
        f"{format_percent(row.mean)} in {row.condition}" for row in rates.iloc[[0, -1]].itertuples()
    )
    predicate = f"is {lowest}" if len(rates) == 1 else f"ranges from {lowest} to {highest}"
    return f"The proportion of opportunities on which learners make {form} {predicate}."


def build_custom_categories_section(results: RunTables) -> Section | None:
    """Build the section on user-defined error categories, or return None if there are none."""
    if not (categories := get_custom_categories(results)):
        return None
    column_labels = {
        get_error_column(key, count_mode): f"{name}: wrong {count_mode}"
        for key, name in categories.items()
        for count_mode in ("boundaries", "words")
    }
    means = apply_condition_labels(
        results, summarise(convert_to_rates(results.summary, column_labels), list(column_labels))
    )
    patterns = results.manifest["analysis"]["categories"]
    definitions = "; ".join(
        f"{name} is {', '.join(patterns[name])}" for name in categories.values()
    )
    # With one decimal, the rate of a rare category would round to zero.
    nonzero_rates = means.loc[means["mean"] > 0, "mean"]
    decimals = 3 if (nonzero_rates < 0.1).any() else 1
    elements: list[Element] = [
        "An error is assigned to the first of these categories that matches it, and otherwise to a "
        f"built-in category: {definitions}.",
        FigureSpec(
            "own-categories",
            "The user-defined categories, by window.",
            partial(figures.error_types, results, by="own"),
        ),
        Table(
            "Errors per 1,000 true words, over the whole input.",
            ["condition", *column_labels.values()],
            [
                [condition, *cells]
                for condition, cells in format_estimates_by_condition(means, decimals).items()
            ],
            name="own-categories",
            data=build_learner_data(results, "own-categories", "summary", list(column_labels)),
        ),
    ]
    findings = []
    for key, name in categories.items():
        column = get_error_column(key, "boundaries")
        highest = means[means["measure"] == column].sort_values("mean").iloc[-1]
        if highest["mean"] == 0:
            findings.append(f"No wrong boundary falls in the category {name}.")
            continue
        predicate = "are most frequent in" if means["condition"].nunique() > 1 else "occur in"
        findings.append(
            f"Errors of the category {name} {predicate} {highest.condition}, at "
            f"{format_estimate(highest['mean'], highest.low, highest.high, decimals)} wrong "
            "boundaries per 1,000 words over the whole input."
        )
    return Section("User-defined categories", elements, findings)
