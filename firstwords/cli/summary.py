"""The terminal summary of a finished run."""

from typing import Any

import pandas as pd

from firstwords.analysis.children.pooling import has_several_children, pool_children
from firstwords.analysis.results.tables import RunTables
from firstwords.analysis.statistics.input_metadata import (
    find_stress_differences,
    get_stress_by_condition,
)
from firstwords.analysis.statistics.labels import list_distinct_baselines
from firstwords.analysis.statistics.result_warnings import collect_result_warnings
from firstwords.cli.terminal import print_status, print_table, print_warnings
lazy from firstwords.analysis.children.binding import binding
lazy from firstwords.analysis.statistics.published import fit_to_people
lazy from firstwords.analysis.statistics.sensitivity import (
    analyse_sensitivity,
    list_default_measures,
)

_MAX_ROW_COUNT = 24


def print_summary(results: RunTables) -> None:
    """Print the mean scores and warnings of `results`.

    For a Saltelli or Morris design, the ranking of the parameters replaces the means.
    """
    if "sample" in results.manifest and len(indices := _compute_indices(results)):
        _print_parameter_ranking(indices)
    else:
        _print_means(results)
    if "binding" in results.tables:
        _print_binding(results)
    if results.is_experiment:
        _print_best_fit(results)
    else:
        labels = dict.fromkeys(environment["label"] for environment in results.manifest["settings"])
        print_status(f"Speech: {'; '.join(labels)}")
    if (results.conditions["varies"] == "").any():
        print_status(
            "A deterministic learner on a fixed order is run once, regardless of cohort size."
        )
    print_warnings(collect_result_warnings(results))


def _print_means(results: RunTables) -> None:
    """Print each condition's means. Children are pooled if there would be too many rows."""
    is_pooled = len(results.conditions) > _MAX_ROW_COUNT and has_several_children(results)
    is_pooled &= not results.is_experiment
    header, *rows = _build_mean_table(pool_children(results) if is_pooled else results)
    header[header.index("learners")] = "children" if is_pooled else "learners"
    _print_truncated_table(header, rows)


def _compute_indices(results: RunTables) -> pd.DataFrame:
    return analyse_sensitivity(results, list_default_measures(results)[0], allow_empty=True)


def _print_parameter_ranking(indices: pd.DataFrame) -> None:
    """Print each cohort's parameters in order of their effect, then the effect of chance alone."""
    is_morris = (indices["effect"] == "mu_star").any()
    effects = ["mu_star", "sigma"] if is_morris else ["total", "first_order"]
    chance_effect, rows = "mu_star_chance" if is_morris else "chance", []
    for cohort, group in indices.groupby("cohort", sort=False):
        estimates = group[group["effect"].isin(effects)].pivot(
            index="parameter", columns="effect", values="estimate"
        )
        ranking = estimates.reindex(columns=effects).sort_values(effects[0], ascending=False)
        rows += [[cohort, *row] for row in ranking.itertuples()]
        if len(chance := group.loc[group["effect"] == chance_effect, "estimate"].dropna()):
            rows.append([cohort, "(chance)", chance.max(), None])
    _print_truncated_table(["cohort", f"effect on {indices['measure'].iloc[0]}", *effects], rows)


def _print_truncated_table(header: list[Any], rows: list[list[Any]]) -> None:
    """Print the first _MAX_ROW_COUNT of `rows`, and where to find any others."""
    print_table([header, *rows[:_MAX_ROW_COUNT]])
    if len(rows) > _MAX_ROW_COUNT:
        print(
            f"... and {len(rows) - _MAX_ROW_COUNT:,} more rows. `firstwords export` writes all "
            "learners' scores as CSV."
        )


def _build_mean_table(results: RunTables) -> list[list[Any]]:
    """Return a header, then a row of mean scores for each condition and baseline.

    The columns "stress" and "choice" are included only if they differ between conditions.
    """
    measures = ["accuracy"] if results.is_experiment else ["token_f", "boundary_f", "type_f"]
    summary = results.summary.assign(
        stress=results.summary["condition"].map(get_stress_by_condition(results))
    )
    varying_columns = ["stress"] * bool(find_stress_differences(results))
    varying_columns += ["choice"] * ("choice" in summary and summary["choice"].nunique() > 1)
    rows: list[list[Any]] = [["condition", *varying_columns, "learners", *measures]]
    for name, group in summary.groupby("condition", sort=False):
        label = name + ", batch" * bool(group["batch"].iloc[0])
        means = group[measures].mean().tolist()
        rows.append([label, *group[varying_columns].iloc[0], len(group), *means])
    if not results.is_experiment:
        groups = results.baseline.summary.groupby("condition", sort=False)
        names = list_distinct_baselines(results, results.conditions)["condition"]
        for name, *means in groups[measures].mean().loc[names].itertuples():
            learner_count = len(groups.get_group(name))
            rows.append(
                [f"baseline: {name}", *[None] * len(varying_columns), learner_count, *means]
            )
    return rows


def _print_binding(results: RunTables) -> None:
    """Print binding and word learning, and whether each beats chance and every null learner."""
    pairs, words = binding(results), binding(results, "word_learning")

    def format_verdicts(table: pd.DataFrame) -> pd.Series:
        verdicts = table["beats_null"].map({True: "yes", False: "no"})
        is_tested = table["prospective"] & table["margin_low"].notna()
        return verdicts.where(is_tested, "not tested").mask(table["reference"], "null learner")

    columns = [pairs[name] for name in ("condition", "children", "binding")]
    columns += [format_verdicts(pairs), words["word_learning"], format_verdicts(words)]
    header = ["condition", "children", "binding", "beats null", "word_learning", "beats null"]
    print()
    _print_truncated_table(header, list(map(list, zip(*columns, strict=True))))


def _print_best_fit(results: RunTables) -> None:
    """Print each cohort's RMSE against the published human means, in its best sweep cell."""
    if len(fit := fit_to_people(results, allow_empty=True)):
        print()
        rows = fit.loc[fit["best"], ["cohort", "rmse", "left_out_rmse"]].to_numpy().tolist()
        print_table([["best fit to human data", "rmse", "left_out_rmse"], *rows])
