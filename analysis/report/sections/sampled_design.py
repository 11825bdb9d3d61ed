"""The report section that summarises the cells of a sampled design, cohort by cohort."""

from collections.abc import Iterator

import pandas as pd

from firstwords.analysis.children.attested_errors import MIN_TARGETS, by_target
from firstwords.analysis.children.catalogue import USER_CATALOGUE
from firstwords.analysis.children.null_learners import find_null_conditions
from firstwords.analysis.figures.style import format_column_label
from firstwords.analysis.report.elements import (
    DataFile,
    Element,
    Section,
    Table,
    format_full_list,
    format_number,
    format_range,
)
from firstwords.analysis.report.sections.accuracy import build_score_data
from firstwords.analysis.report.table_data import build_category_data, build_learner_data
from firstwords.analysis.results.tables import RunTables
from firstwords.analysis.statistics.category_changes import (
    build_category_labels,
    compute_category_means,
)
from firstwords.analysis.statistics.error_counts import resolve_count_mode
from firstwords.analysis.statistics.formatting import format_count, format_percent
from firstwords.analysis.statistics.labels import build_cohort_labels

_SCORES = ["token_f", "boundary_f", "a_prime", "type_f"]
_QUANTILES = {
    "minimum": 0,
    "lower quartile": 0.25,
    "median": 0.5,
    "upper quartile": 0.75,
    "maximum": 1,
}
_MAX_DESCRIBED_COHORTS = 3
_NULL_LABEL = "the highest null learner"
_TOLERANCE = 1e-9
_INTRODUCTION = (
    "Each condition is one sampled combination of parameter values, so these tables summarise the "
    "conditions' means. They depend on the sampled ranges. No condition is tested, and so none is "
    "called child-like; to test one, run a grid at its values."
)


def build_cell_summary_section(results: RunTables) -> Section:
    """Build the section on how scores, error categories and child-likeness spread over cells."""
    labels = build_cohort_labels(results)
    cohorts = results.conditions.set_index("condition")["cohort"].map(labels)
    scores, likeness = _compute_scores(results), _compute_child_likeness(results)
    categories = compute_category_means(results)
    for table in scores, likeness, categories:
        table["cohort"] = table["condition"].map(cohorts)
    baseline_label = f"the {results.baseline.conditions['cohort'].iloc[0]} baseline"
    elements: list[Element] = [
        _INTRODUCTION,
        _build_spread_table(
            "Scores over the whole input", scores, baseline_label, build_score_data(results)
        ),
        _build_category_table(results, categories),
        _build_spread_table(
            "Child-likeness, where 0.5 is chance,",
            likeness,
            _NULL_LABEL,
            build_learner_data(
                results,
                "child-likeness",
                "attested",
                ["percentile"],
                ["target", "kind"],
                stage="all",
            ),
        ),
    ]
    findings = []
    for cohort in cohorts.unique()[:_MAX_DESCRIBED_COHORTS]:
        token_f = scores[(scores["cohort"] == cohort) & (scores["measure"] == "token F")]
        findings += [
            f"Over {format_count(len(token_f), 'sampled condition')} of {cohort}, token F "
            f"{_describe_spread(token_f, baseline_label)}.",
            *_describe_categories(results, categories[categories["cohort"] == cohort]),
            *(
                f"For {cohort}, child-likeness on {measure} {_describe_spread(rows, _NULL_LABEL)}. "
                "These differences were not tested."
                for measure, rows in likeness[likeness["cohort"] == cohort].groupby(
                    "measure", sort=False
                )
            ),
        ]
    if (omitted_count := len(labels) - _MAX_DESCRIBED_COHORTS) > 0:
        findings.append(f"The tables give {format_count(omitted_count, 'further cohort')}.")
    return Section("The sampled conditions", elements, findings)


def _compute_scores(results: RunTables) -> pd.DataFrame:
    """Return each condition's mean `value` of each `measure`, and its baseline's as `control`."""

    def compute_means(source: RunTables) -> pd.DataFrame:
        means = source.summary.groupby("condition", sort=False)[_SCORES].mean()
        rows = (
            means.rename(columns=format_column_label)
            .reset_index()
            .melt("condition", var_name="measure")
        )
        return rows.merge(source.conditions[["condition", "setting"]])

    controls = compute_means(results.baseline).groupby(["setting", "measure"])["value"].first()
    return compute_means(results).join(controls.rename("control"), on=["setting", "measure"])


def _compute_child_likeness(results: RunTables) -> pd.DataFrame:
    """Return `_compute_scores` for the built-in catalogue, with the highest null as `control`."""
    names = set(results.catalogue["catalogue"]) if "attested" in results.tables else set()
    empty_table = pd.DataFrame(columns=["condition", "measure", "value", "control"])
    if not (names := names - {USER_CATALOGUE}):
        return empty_table
    targets = by_target(results, catalogue=names.pop(), allow_empty=True)
    groups = targets.groupby(["condition", "kind", "reference"], sort=False)["percentile"]
    means = groups.mean()[groups.count() >= MIN_TARGETS].rename("value").reset_index()
    if means["reference"].all():  # no cohort has enough ranked targets
        return empty_table
    means["measure"] = "attested " + means["kind"] + "-segmentations"
    null_names = pd.Series(find_null_conditions(results), dtype=object, name="null").explode()
    null_values = means.set_index(["condition", "measure"])["value"].rename("control")
    rows = means[~means["reference"]].join(null_names.astype(str), on="condition")
    rows = rows.join(null_values, on=["null", "measure"])
    return (
        rows.groupby(["condition", "measure"], sort=False)[["value", "control"]].max().reset_index()
    )


def _format_share_above_control(rows: pd.DataFrame) -> str:
    leads = (rows["value"] - rows["control"]).dropna()
    return format_percent((leads > _TOLERANCE).mean())


def _build_spread_table(
    subject: str, values: pd.DataFrame, control_label: str, data: DataFile
) -> Table:
    rows = [
        [
            *key,
            *map(format_number, group["value"].quantile(list(_QUANTILES.values()))),
            format_range(group["control"]),
            _format_share_above_control(group),
        ]
        for key, group in values.groupby(["cohort", "measure"], sort=False)
    ]
    return Table(
        f"{subject} across the sampled conditions.",
        [
            "cohort",
            "measure",
            *_QUANTILES,
            control_label.removeprefix("the "),
            "conditions above it",
        ],
        rows,
        name=f"sampled-{data.name}",
        data=data,
    )


def _describe_spread(rows: pd.DataFrame, control_label: str) -> str:
    """Return a sentence's predicate on the median and range of `rows`, and on their control."""
    values = rows["value"]
    text = f"has a median of {format_number(values.median())} (range {format_range(values)})"
    if rows["control"].isna().all():
        return text
    return (
        f"{text}, and is above {control_label} ({format_range(rows['control'])}) in "
        f"{_format_share_above_control(rows)} of the conditions"
    )


def _build_category_table(results: RunTables, categories: pd.DataFrame) -> Table:
    labels = build_category_labels(results)
    columns = ["overall", "early", "late", "early_baseline", "late_baseline"]
    rows = [
        [
            *(cohort, labels[category]),
            *(format_number(median, 1) for median in group[columns].median()),
            format_percent(((group["late"] - group["early"]).dropna() < 0).mean()),
        ]
        for (cohort, category), group in categories.groupby(["cohort", "category"], sort=False)
    ]
    return Table(
        f"Wrong {resolve_count_mode(results)} per 1,000 words: medians over the conditions.",
        [
            *("cohort", "category", "whole input", "early", "late", "baseline, early"),
            *("baseline, late", "conditions with fewer late"),
        ],
        rows,
        name="sampled-error-categories",
        data=build_category_data(results),
    )


def _describe_categories(results: RunTables, categories: pd.DataFrame) -> Iterator[str]:
    """Yield a sentence on each category's median rate in both stages, if `categories` has them."""
    labels = build_category_labels(results)
    medians = categories.groupby("category", sort=False)[["early", "late"]].median().dropna()
    if clauses := [
        f"from {format_number(early, 1)} to {format_number(late, 1)} for {labels[category]}"
        for category, early, late in medians.itertuples()
    ]:
        yield (
            f"Between the early and late stages in {categories['cohort'].iloc[0]}, the median "
            "number of wrong "
            f"{resolve_count_mode(results)} per 1,000 words goes "
            f"{format_full_list(clauses)}."
        )
