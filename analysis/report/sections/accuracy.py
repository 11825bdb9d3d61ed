"""Report sections on segmentation accuracy, during learning and on the held-out test set."""

from functools import partial

lazy import pandas as pd

from firstwords.analysis import figures
from firstwords.analysis.figures.selection import select_baselines, select_conditions
from firstwords.analysis.figures.style import format_column_label
from firstwords.analysis.figures.sweep_outcomes import is_sampled_design
from firstwords.analysis.report.elements import (
    DataFile,
    Element,
    FigureSpec,
    Section,
    Table,
    format_difference_cells,
    format_estimate,
    format_estimates_by_condition,
    format_full_list,
    format_number,
    format_range,
)
from firstwords.analysis.report.table_data import build_learner_data
from firstwords.analysis.results.tables import RunTables
from firstwords.analysis.scoring.scores import LIMIT_MEASURES
from firstwords.analysis.statistics.comparisons import between_conditions
from firstwords.analysis.statistics.intervals import summarise
from firstwords.analysis.statistics.labels import (
    apply_condition_labels,
    build_condition_labels,
    get_sampling_unit_label,
)

_PRIMARY_MEASURES = ["token_f", "boundary_f", "a_prime", "type_f"]
_SECONDARY_MEASURES = [
    "token_precision",
    "token_recall",
    "hit_rate",
    "false_alarm_rate",
    "lexicon_precision",
]
_HELD_OUT_COLUMN_LABELS = {
    "held_out_token_f": "token F",
    "held_out_boundary_f": "boundary F",
    "held_out_type_f": "type F",
    "held_out_new_token_f": "token F, novel utterances",
    "token_f": "token F during learning",
}


def build_accuracy_section(results: RunTables) -> Section:
    """Build the section with each condition's learning curves and scores."""
    data = build_score_data(results)
    elements: list[Element] = [
        FigureSpec(
            "learning-curves",
            "Learning curves. Each point scores one window, as it was first segmented.",
            partial(figures.learning_curves, results),
            is_main=True,
        ),
        Table(
            "Scores over the whole scored input, including its start.",
            *_tabulate_scores(results, _PRIMARY_MEASURES),
            name="scores",
            data=data,
        ),
        Table(
            "Additional scores.",
            *_tabulate_scores(results, _SECONDARY_MEASURES),
            is_collapsed=True,
            name="additional-scores",
            data=data,
        ),
        _build_difference_table(results, "token_f", "Token F", data),
        FigureSpec(
            "hits-and-false-alarms",
            "Hits (cuts at true boundaries) against false alarms (cuts inside words). The diagonal "
            "is chance.",
            partial(figures.hits_and_false_alarms, results),
        ),
    ]
    is_plotted = results.summary["condition"].isin(select_conditions(results)["condition"])
    if results.summary.loc[is_plotted, "lexicon_size"].notna().any():
        caption = (
            "The lexicon. Its precision is the proportion of entries that are words of the input "
            "so far."
        )
        elements.append(FigureSpec("lexicon", caption, partial(figures.lexicon, results)))
    findings = [_describe_accuracy(results)]
    if not (limits := _summarise_limits(results)).empty:
        shares, best_scores = (limits[name] for name in LIMIT_MEASURES)
        rows = [
            [name, f"{share:.1%}", format_number(best_score, 3)]
            for name, share, best_score in limits.itertuples()
        ]
        header = ["condition", "boundaries inside a syllable", "best possible token F"]
        caption = "Limits of connected speech. No learner can cut inside a syllable."
        elements.append(Table(caption, header, rows, len(rows) > 16, name="limits", data=data))
        findings.append(
            f"In connected speech, {format_range(100 * shares, 1)}% of the word boundaries lie "
            "inside a syllable, where no learner can cut, so token F is at most "
            f"{format_range(best_scores)}."
        )
    return Section("Accuracy", elements, findings)


def build_score_data(results: RunTables) -> DataFile:
    """Return each learner's scores over the whole input."""
    measures = [*_PRIMARY_MEASURES, *_SECONDARY_MEASURES, *LIMIT_MEASURES]
    return build_learner_data(results, "scores", "summary", measures)


def _summarise_limits(results: RunTables) -> pd.DataFrame:
    """Return the mean `LIMIT_MEASURES` of each condition that has boundaries inside syllables."""
    limits = results.summary.reindex(columns=["condition", *LIMIT_MEASURES])
    limits = apply_condition_labels(results, limits[limits["hidden_boundary_share"] > 0])
    return limits.groupby("condition", sort=False).mean()


def build_held_out_section(results: RunTables) -> Section | None:
    """Build the section on the held-out test set, or return None if the run has none."""
    if "held_out" not in results.tables:
        return None
    means = apply_condition_labels(
        results, summarise(results.summary, list(_HELD_OUT_COLUMN_LABELS))
    )
    baseline_means = results.baseline.summary.groupby("condition")["held_out_token_f"].mean()
    elements: list[Element] = [_describe_held_out_design(results)]
    if results.manifest["analysis"]["held_out_tests"] > 1:
        caption = "Scores on the held-out test set, at each test."
        elements.append(FigureSpec("held-out", caption, partial(figures.held_out_curves, results)))
    rows = [[name, *cells] for name, cells in format_estimates_by_condition(means).items()]
    header = ["condition", *_HELD_OUT_COLUMN_LABELS.values()]
    measures = ["token_f", "boundary_f", "type_f", "new_token_f"]
    data = build_learner_data(results, "held-out", "held_out", measures, ["heard"])
    elements.append(Table("Scores at the final test.", header, rows, name="held-out", data=data))
    if not is_sampled_design(results):
        label = "Token F at the final test"
        elements.append(_build_difference_table(results, "held_out_token_f", label, data))
    ranked = means[means["measure"] == "held_out_token_f"].sort_values("mean")
    extremes = dict.fromkeys(
        f"{format_estimate(row.mean, row.low, row.high)} in {row.condition}"
        for row in ranked.iloc[[0, -1]].itertuples()
    )
    finding = (
        "On held-out speech, with learning disabled, token F "
        f"{'ranges from' if len(extremes) > 1 else 'is'} {' to '.join(extremes)}, compared with "
        f"{format_range(baseline_means)} for the {results.baseline.conditions['cohort'].iloc[0]} "
        "baseline."
    )
    return Section("Held-out test set", elements, [finding])


def _tabulate_scores(results: RunTables, measures: list[str]) -> tuple[list[str], list[list[str]]]:
    """Return the header and rows of `measures` for every condition, then for the baselines."""
    rows, all_conditions = [], select_conditions(results, results.conditions["condition"].tolist())
    for tables, conditions in (
        (results, all_conditions),
        (results.baseline, select_baselines(results, all_conditions)),
    ):
        learners = tables.summary[tables.summary["condition"].isin(conditions["condition"])]
        cells = format_estimates_by_condition(summarise(learners, measures))
        rows += [
            [row.label, f"{row.learners:,}", *cells[row.condition]]
            for row in conditions.itertuples()
        ]
    return [
        "condition",
        get_sampling_unit_label(results),
        *map(format_column_label, measures),
    ], rows


def _build_difference_table(
    results: RunTables, measure: str, measure_label: str, data: DataFile
) -> Table:
    """Tabulate each condition's difference in `measure` from the first condition."""
    differences = apply_condition_labels(
        results, between_conditions(results, [measure], allow_empty=True)
    )
    rows = [
        [row.condition, "yes" if row.paired else "no", *format_difference_cells(row)]
        for row in differences.itertuples()
    ]
    return Table(
        f"{measure_label}, minus that of {next(iter(build_condition_labels(results).values()))}.",
        ["condition", "paired", "difference", "effect size", "p (Holm)"],
        rows,
        is_collapsed=len(rows) > 16,
        name=f"{measure}-differences",
        data=data,
    )


def _describe_accuracy(results: RunTables) -> str:
    """Return the finding that compares token F with the baseline on the same input."""
    means = summarise(results.summary, ["token_f"]).merge(results.conditions).sort_values("mean")
    means = apply_condition_labels(results, means)
    baseline = results.baseline
    baseline_means = baseline.summary.groupby("condition")["token_f"].mean()
    by_environment = baseline.conditions.set_index("setting")["condition"].map(baseline_means)
    baseline_scores = means["setting"].map(by_environment).to_numpy()
    baseline_name = baseline.conditions["cohort"].iloc[0]
    baseline_range = format_range(baseline_scores)
    lowest, highest = (
        f"{format_estimate(row['mean'], row.low, row.high)} in {row.condition}"
        for row in (means.iloc[0], means.iloc[-1])
    )
    if len(means) == 1:
        return (
            f"Token F is {highest}, compared with {baseline_range} for the {baseline_name} "
            "baseline."
        )
    above_baseline_count = (means["mean"] > baseline_scores + 1e-9).sum()
    return (
        f"Token F ranges from {lowest} to {highest}. Its mean exceeds that of the {baseline_name} "
        f"baseline ({baseline_range}) in {above_baseline_count} of the {len(means)} conditions."
    )


def _describe_held_out_design(results: RunTables) -> str:
    """Return a paragraph on the source and size of the held-out test set."""
    held_out = results.manifest["analysis"]["held_out"]  # a proportion, or another corpus
    test_sets = [environment["held_out"] for environment in results.manifest["settings"]]
    if isinstance(held_out, float):
        text = (
            f"A random {100 * held_out:g}% of the utterances was held out as a test set. The seed "
            "determines this split, so intervals over learners do not reflect variation in it."
        )
    else:
        labels = dict.fromkeys(test_set["label"] for test_set in test_sets)
        text = f"The test set is speech from {format_full_list(labels)}."
    if removed_count := max(test_set["removed"] for test_set in test_sets):
        text += (
            f" Up to {removed_count:,} utterances that also occur in the caregivers' speech were "
            "removed from it."
        )
    sizes = results.read("held_out", ["utterances", "new_utterances"])
    total_range, novel_range = (format_range(counts, 0) for _, counts in sizes.items())
    return (
        f"{text} Learners segment the {total_range} test utterances with learning disabled. "
        f"Because utterances recur in natural speech, the {novel_range} novel utterances, whose "
        "wording never occurs in the caregivers' speech, are also scored separately."
    )
