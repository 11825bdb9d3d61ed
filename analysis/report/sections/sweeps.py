"""The report section on the effects of swept and drawn parameters."""

from collections.abc import Iterator
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd

from firstwords.agents.core.errors import InputError
from firstwords.analysis import figures
from firstwords.analysis.children.pooling import has_several_children
from firstwords.analysis.figures.style import format_column_label
from firstwords.analysis.figures.sweep_outcomes import (
    average_over_cells,
    build_level_labels,
    find_varying_keys,
    has_numeric_values,
    is_sampled_design,
)
from firstwords.analysis.report import sensitivity_findings
from firstwords.analysis.report.elements import (
    Element,
    FigureSpec,
    Section,
    Table,
    format_estimate,
    format_full_list,
    format_range,
)
from firstwords.analysis.report.table_data import build_learner_data
from firstwords.analysis.results.files import sanitize_filename
from firstwords.analysis.results.tables import RunTables
from firstwords.analysis.statistics.formatting import format_list
from firstwords.analysis.statistics.intervals import compute_correlation_interval, summarise
from firstwords.analysis.statistics.labels import build_cohort_labels
from firstwords.analysis.statistics.sensitivity import (
    analyse_sensitivity,
    get_design,
    has_sensitivity_design,
    list_default_measures,
    rank_parameters,
)

_MAX_DESCRIBED_COHORTS = 3
_MAX_DESCRIBED_RANKED_KEYS = 3
_MAX_LISTED_LEVELS = 6


def build_parameter_effects_section(results: RunTables) -> Section | None:
    """Build the section on parameter effects, or return None if no parameter varies."""
    keys = [key for key in find_varying_keys(results) if key != "child"]
    if not keys:
        return None
    elements: list[Element] = []
    findings: list[str] = []
    described_keys, pairs = keys, list(combinations(keys, 2))
    if (effects := _analyse_if_ranked(results)) is not None:
        elements, findings = _build_ranking(results, effects)
        if get_design(results) == "morris":  # its few, unbalanced cells confound marginal means
            return Section("Parameters", elements, findings)
        ranking = rank_parameters(effects)
        described_keys = ranking[:_MAX_DESCRIBED_RANKED_KEYS]
        described_keys += [key for key in keys if key.startswith("drawn.")]
        interactions = sensitivity_findings.find_interactions(_select_first_measure(effects))
        pairs = [
            *zip(interactions["parameter"], interactions["second_parameter"], strict=True),
            *combinations(ranking, 2),
        ]
    findings += [_describe_effect(results, key) for key in described_keys]
    elements += [
        FigureSpec(
            f"sweep-{sanitize_filename(key)}",
            f"Scores against {_format_key(results, key)}. {_describe_points(results, key)}",
            partial(figures.sweep, results, key),
            is_main=len(keys) == 1,
        )
        for key in described_keys
    ]
    shared_pairs = (pair for pair in pairs if results.summary[list(pair)].notna().all(axis=1).any())
    if pair := next(shared_pairs, None):
        caption = (
            f"Mean {format_column_label(list_default_measures(results)[0])} as a function of "
            f"{_format_key(results, pair[0])} and {_format_key(results, pair[1])}."
        )
        elements.append(FigureSpec("heat-map", caption, partial(figures.heat_map, results, *pair)))
    elements.append(_build_level_table(results, [key for key in keys if _has_levels(results, key)]))
    return Section("Parameters", elements, findings)


def build_experiment_ranking_section(results: RunTables) -> Section | None:
    """Build the ranking of an experiment's parameters, or return None if it has none."""
    effects = _analyse_if_ranked(results)
    return None if effects is None else Section("Parameters", *_build_ranking(results, effects))


def describe_sensitivity_method(results: RunTables) -> Iterator[str]:
    """Yield the Methods sentences on the ranking of parameters, if the report has one."""
    if _analyse_if_ranked(results) is not None:
        yield sensitivity_findings.describe_method(results)


def _is_ranked(results: RunTables) -> bool:
    """Return whether the report ranks parameters. A grid needs a corpus and two keys."""
    keys = {*find_varying_keys(results)} & {*results.manifest["swept"]} - {"child"}
    is_rankable = len(keys) > 1 and not results.is_experiment
    return has_sensitivity_design(results) and (is_rankable or is_sampled_design(results))


def _analyse_if_ranked(results: RunTables) -> pd.DataFrame | None:
    """Return `analyse_sensitivity` of `results`, or None if the report ranks no parameters."""
    try:
        return analyse_sensitivity(results) if _is_ranked(results) else None
    except InputError:  # such as a grid with missing cells, whose keys are still plotted
        return None


def _select_first_measure(effects: pd.DataFrame) -> pd.DataFrame:
    return effects[effects["measure"] == effects["measure"].iloc[0]]


def _build_ranking(results: RunTables, effects: pd.DataFrame) -> tuple[list[Element], list[str]]:
    """Return the figure, the table and the findings of `effects`, from `analyse_sensitivity`."""
    format_key, labels = partial(_format_key, results), build_cohort_labels(results)
    cohorts = sorted(
        _select_first_measure(effects).groupby("cohort", sort=False),
        key=lambda cohort: -cohort[1]["measure_sd"].iloc[0],
    )
    findings = [
        sensitivity_findings.describe_ranking(results, rows, labels[cohort], format_key)
        for cohort, rows in cohorts[:_MAX_DESCRIBED_COHORTS]
    ]
    units = "children" if has_several_children(results) else "learners"
    caption = (
        "The swept parameters, ranked by their effect, with 95% intervals over "
        f"{'the sampled points' if is_sampled_design(results) else units}. The ranking holds only "
        "for the swept ranges. firstwords.figures.sweep plots scores against any parameter."
    )
    figure = FigureSpec("sensitivity", caption, partial(figures.sensitivity, results), is_main=True)
    return [
        figure,
        sensitivity_findings.build_effects_table(results, effects, format_key),
    ], findings


def _describe_points(results: RunTables, key: str) -> str:
    """Return the sentence that defines a point in the figure for `key`."""
    if key.startswith("drawn."):
        return "Each point is a learner."
    if is_sampled_design(results):
        return "Each point is a sampled cell, in which the other parameters also vary."
    return (
        "Each point is a mean over learners, and over any swept parameters that the legend does "
        "not name."
    )


def _has_levels(results: RunTables, key: str) -> bool:
    """Return whether `key` has discrete levels, as opposed to randomly sampled numbers."""
    is_sampled = key.startswith("drawn.") or is_sampled_design(results)
    return not (is_sampled and has_numeric_values(results.summary[key]))


def _format_key(results: RunTables, key: str) -> str:
    """Return the display label of `key`, or `key` itself if another key has the same label."""
    labels = [format_column_label(name) for name in find_varying_keys(results)]
    return label if labels.count(label := format_column_label(key)) == 1 else key


def _select_learners(results: RunTables, key: str) -> pd.DataFrame:
    """Return the rows of `summary` that have `key`, with the label of their cohort as `line`."""
    learners = results.summary.dropna(subset=key)
    return learners.assign(line=learners["cohort"].map(build_cohort_labels(results)))


def _compute_level_means(results: RunTables, key: str) -> pd.DataFrame:
    """Return the main measure's `mean` and its `text` for each cohort (`condition`) and `level`.

    Sweep cells have equal weight. A sampled design has no interval: one over its learners would
    ignore the sampling of cells.
    """
    learners, measure = _select_learners(results, key), list_default_measures(results)[0]
    means = summarise(average_over_cells(learners, key, [measure]), [measure], [key])
    if is_sampled_design(results) or key.startswith("drawn."):
        means["low"] = np.nan
    labels = build_level_labels(learners[key])
    means = means.sort_values(key, key=lambda levels: levels.map(list(labels).index), kind="stable")
    return means.assign(
        level=means[key].map(labels),
        text=[format_estimate(*row) for row in means[["mean", "low", "high"]].to_numpy()],
    )


def _build_level_table(results: RunTables, keys: list[str]) -> Table:
    measure = list_default_measures(results)[0]
    key_labels = {key: _format_key(results, key) for key in keys}
    rows = [
        [cohort, key_labels[key], row.level, row.text]
        for key in keys
        for cohort, means in _compute_level_means(results, key).groupby("condition", sort=False)
        for row in means.itertuples()
    ]
    return Table(
        f"Mean {format_column_label(measure)} at each value of a parameter, over any others.",
        ["cohort", "parameter", "value", format_column_label(measure)],
        rows,
        is_collapsed=True,
        name="parameter-levels",
        data=build_learner_data(results, "parameter-levels", "summary", [measure], keys),
    )


def _describe_effect(results: RunTables, key: str) -> str:
    """Return the finding on how the main measure depends on `key`, beside its control."""
    measure, key_label = list_default_measures(results)[0], _format_key(results, key)
    measure_label = format_column_label(measure)
    if not _has_levels(results, key):
        clauses = [
            f"{_format_rank_correlation(results, learners, key, measure)} for {name}"
            for name, learners in _select_learners(results, key).groupby("line", sort=False)
        ]
        sampling_unit = "learners" if key.startswith("drawn.") else "the sampled cells"
        return (
            f"Over {sampling_unit}, the rank correlation of {key_label} with {measure_label} is "
            f"{format_full_list(clauses)}."
        )
    qualifier = ", averaged over the other parameters," * (len(find_varying_keys(results)) > 1)
    cohorts = sorted(
        _compute_level_means(results, key).groupby("condition", sort=False),
        key=lambda cohort: -np.ptp(cohort[1]["mean"]),
    )
    sentences = [
        f"The mean {measure_label} of {name}{qualifier} {_format_level_means(means, key_label)}."
        for name, means in cohorts[:_MAX_DESCRIBED_COHORTS]
    ]
    if len(cohorts) > _MAX_DESCRIBED_COHORTS:
        sentences.append(f"No other of the {len(cohorts)} cohorts has a wider range.")
    if not results.is_experiment:
        baselines = results.baseline.summary
        sentences.append(
            f"The {baselines['cohort'].iloc[0]} baseline, which learns nothing, scores "
            f"{format_range(baselines[measure])}."
        )
    return " ".join(sentences)


def _format_rank_correlation(
    results: RunTables, learners: pd.DataFrame, key: str, measure: str
) -> str:
    """Format the rank correlation of `key` with `measure`, and its interval.

    The learners of a cell share its value of a swept key, so they are averaged into one point. The
    cells of a sensitivity design are not independent, so they give no interval.
    """
    points = learners[[key, measure]]
    if not key.startswith("drawn."):
        points = points.groupby(learners["condition"]).mean()
    rho = np.array([points.corr("spearman").iloc[0, 1]])
    low, high = compute_correlation_interval(rho, len(points))
    return format_estimate(rho[0], np.nan if "sample" in results.manifest else low[0], high[0], 2)


def _format_level_means(means: pd.DataFrame, key_label: str) -> str:
    """Format one cohort's rows of `_compute_level_means`, as the predicate of a sentence.

    Of many levels, give only the best and the worst, and say so.
    """
    texts = [f"{row.text} at {key_label} = {row.level}" for row in means.itertuples()]
    if len(texts) <= _MAX_LISTED_LEVELS:
        return f"is {format_list(texts, _MAX_LISTED_LEVELS)}"
    best, worst = texts[means["mean"].argmax()], texts[means["mean"].argmin()]
    return f"ranges over {len(texts):,} values from {worst} up to {best}"
