"""Report sections on an experiment: learners' choices, and their fit to human data."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from firstwords.analysis.figures import laboratory as figures
from firstwords.analysis.report.elements import (
    DataFile,
    Element,
    FigureSpec,
    Section,
    Table,
    format_estimate,
    format_full_list,
    format_number,
)
from firstwords.analysis.report.excerpts import MAX_EXCERPT_ROW_COUNT
from firstwords.analysis.report.table_data import build_learner_data
from firstwords.analysis.results.files import sanitize_filename
from firstwords.analysis.results.tables import RunTables
from firstwords.analysis.statistics.choices import compute_choice_means, compute_item_means
from firstwords.analysis.statistics.formatting import MISSING_VALUE_TEXT, format_count, format_list
from firstwords.analysis.statistics.labels import apply_condition_labels, build_cohort_labels
from firstwords.analysis.statistics.published import (
    DEFAULT_PARTICIPANT_COUNT,
    MIN_PREFERENCE_MARGIN,
    beside_published,
    compare_with_chance,
    compute_chance_range,
    compute_fits,
    compute_share_reproduced,
    find_unconstrained_keys,
    select_published_means,
)

_CHOICE_RULE_LABELS = {"luce": "Luce", "cuts": "segmentation"}
_PREFERENCE_LABELS = {
    "word": "prefer the first",
    "foil": "prefer the second",
    "neither": "no preference",
}
_FINDING_KIND_CLAUSES = {
    "success": "in which participants show a preference (of any size)",
    "failure": "in which participants show no preference",
    "sign": "on whether two conditions show the same direction of preference",
}
_PREFERENCE_CRITERION_TEMPLATE = (
    "Learners are classified as showing a preference if their mean accuracy differs from 0.5 by at "
    f"least {MIN_PREFERENCE_MARGIN}, and by enough to be significant in a two-sided t test at 0.05 "
    "with {} participants of the same variance as the learners. Simulating more learners does not "
    "make this criterion easier to meet."
)
_CHANCE_RANGE_TEXT = (
    "The share reproduced is the mean of two shares, where both exist: that of the findings in "
    "which participants show no preference, and that of the others. It is compared with the "
    "central 95% range of a coin, which in each condition and contrast has no preference half of "
    "the time, and otherwise prefers either item type equally often."
)


def build_choices_section(results: RunTables) -> Section:
    """Build the section on learners' forced-choice accuracy in each contrast."""
    means = apply_condition_labels(results, compute_choice_means(results))
    elements: list[Element] = [
        FigureSpec(
            "choices",
            "Choices of the first item type over the second. Chance is 0.5.",
            partial(figures.choices, results),
            is_main=True,
        ),
        _PREFERENCE_CRITERION_TEMPLATE.format(DEFAULT_PARTICIPANT_COUNT),
        Table(
            "The proportion of choices of the first item type in each contrast.",
            ["condition", "contrast", "choice rule", "accuracy", "learners"],
            [
                [
                    row.condition,
                    row.contrast,
                    _CHOICE_RULE_LABELS[row.choice],
                    format_estimate(row.mean, row.low, row.high),
                    _PREFERENCE_LABELS[row.prefers],
                ]
                for row in means.itertuples()
            ],
            is_collapsed=len(means) > 24,
            name="choices",
            data=_build_choice_data(results),
            max_row_count=MAX_EXCERPT_ROW_COUNT,
        ),
    ]
    if "items" in results.tables:
        elements.append(_build_item_table(results))
    findings = [
        f"In “{contrast}”, the first item type is preferred in {(preferences == 'word').sum()} of "
        f"{format_count(len(preferences), 'condition')}, the second in "
        f"{(preferences == 'foil').sum()}, and neither in {(preferences == 'neither').sum()}."
        for contrast, preferences in means.groupby("contrast", sort=False)["prefers"]
    ]
    if means["choice"].nunique() > 1:
        findings.append(
            "Some conditions use the Luce choice rule and others the segmentation rule, so a "
            "difference between them may reflect the choice rule rather than learning."
        )
    return Section("Choices", elements, findings)


def _build_choice_data(results: RunTables) -> DataFile:
    return build_learner_data(results, "choices", "contrasts", ["accuracy"], ["contrast", "choice"])


def _build_item_table(results: RunTables) -> Table:
    items = apply_condition_labels(results, compute_item_means(results))
    caption = "Means over learners for each item. Familiarity is on each strategy's own scale."
    rows = [
        [
            *(row.condition, row.kind, row.item, format_number(row.times_heard, 1)),
            MISSING_VALUE_TEXT if math.isnan(row.familiarity) else f"{row.familiarity:.3g}",
            *(format_number(row.recognition, 2), format_number(row.chosen, 2)),
        ]
        for row in items.itertuples()
    ]
    header = ["condition", "kind", "item", "times heard", "familiarity", "recognition", "chosen"]
    measures = ["times_heard", "familiarity", "recognition", "chosen"]
    data = build_learner_data(results, "items", "items", measures, ["kind", "item"])
    return Table(caption, header, rows, is_collapsed=len(rows) > 24, name="items", data=data)


def build_human_comparison_section(results: RunTables) -> Section | None:
    """Build the section on the scenario's published findings, or return None if it has none."""
    comparisons = beside_published(results, allow_empty=True)
    elements: list[Element] = []
    findings = []
    if len(qualitative := comparisons.dropna(subset="reproduced")):
        shares = _compute_shares(results, qualitative)
        elements += [
            "The published findings are as stated in the scenario, and effect sizes are not "
            "compared. To prefer an item type is to find it the more familiar. Infants may look "
            "longer at either the familiar or the novel item, so a preference that is stated for "
            "them is an inference from the study's design, and learners must match its direction. "
            "A finding that states only that participants tell the item types apart is reproduced "
            "by either direction. A null result is weak evidence that no preference exists.",
            _PREFERENCE_CRITERION_TEMPLATE.format(
                f"the published number (or {DEFAULT_PARTICIPANT_COUNT}) of"
            ),
            _build_preference_table(results, qualitative),
            _CHANCE_RANGE_TEXT,
            _build_share_table(shares, _build_choice_data(results)),
        ]
        findings += _describe_chance_comparisons(shares)
        findings += _describe_reproduced_counts(results, qualitative)
    if len(means := select_published_means(results, comparisons)):
        keys = find_unconstrained_keys(results, means)
        fits = compute_fits(means, keys)
        fits["name"] = figures.build_cell_labels(results, fits, keys)
        elements += [*_build_fit_figures(results, fits), *_build_fit_tables(results, fits)]
        findings.append(_describe_best_fit(fits, means.drop_duplicates("finding")["value"]))
    finding_indices = set(range(len(results.manifest["published"])))
    if unmatched := sorted(finding_indices - set(comparisons["finding"])):
        positions = format_full_list(str(index + 1) for index in unmatched)
        findings.append(
            f"No condition of this run matches {format_count(len(unmatched), 'published finding')} "
            f"of the scenario (in its order, {positions}). Check their where, cohort and contrast "
            "keys against the sweep."
        )
    if not elements and not findings:
        return None
    return Section("Comparison with human data", elements, findings)


def _build_preference_table(results: RunTables, comparisons: pd.DataFrame) -> Table:
    return Table(
        "The preferences of participants and of learners.",
        ["finding", "participants", "condition", "learners", "accuracy", "reproduced"],
        [
            [
                f"{row.source}: {row.note}" if row.note else row.source,
                _PREFERENCE_LABELS.get(row.expected, row.expected),
                row.condition,
                _PREFERENCE_LABELS.get(row.ours, row.ours),
                format_estimate(row.mean, row.low, row.high, 2),
                "yes" if row.reproduced else "no",
            ]
            for row in apply_condition_labels(results, comparisons).itertuples()
        ],
        name="preferences",
        data=_build_choice_data(results),
        max_row_count=MAX_EXCERPT_ROW_COUNT,
    )


def _compute_shares(results: RunTables, comparisons: pd.DataFrame) -> pd.DataFrame:
    """Return the share reproduced and its chance range, by participants, cohort and sweep cell."""
    keys = find_unconstrained_keys(results, comparisons)
    rows = comparisons.merge(results.conditions[["condition", *keys]], on="condition")
    rows["people"] = rows["people"].fillna("participants")
    shares, ranges_by_findings = [], {}
    for cell, group in _iter_sweep_cells(rows, keys):
        if (finding_indices := tuple(group["finding"])) not in ranges_by_findings:
            ranges_by_findings[finding_indices] = compute_chance_range(group)
        share, (low, high) = compute_share_reproduced(group), ranges_by_findings[finding_indices]
        shares.append(
            {
                "name": figures.build_cell_labels(results, cell, keys)[0],
                "people": group["people"].iloc[0],
                "finding_count": len(group),
                "share": share,
                "chance_range": f"{format_number(low, 2)} to {format_number(high, 2)}",
                "comparison": compare_with_chance(share, (low, high)),
            }
        )
    return pd.DataFrame(shares)


def _iter_sweep_cells(
    rows: pd.DataFrame, keys: list[str]
) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """Yield a row that defines each cell of the swept `keys`, and the rows that apply to the cell.

    A key is missing in a condition on which it has no effect, so that row applies to every value.
    """
    for _, group in rows.groupby(["people", "cohort"], sort=False):
        values = group[keys].to_numpy(object, na_value=None)
        is_missing = group[keys].isna().to_numpy(bool)
        for index in np.flatnonzero(~group.duplicated(["cohort", *keys])):
            is_equal = values == values[index]
            is_subsumed = (is_equal | is_missing[index]).all(axis=1) & (
                is_missing.sum(axis=1) < is_missing[index].sum()
            )
            if not is_subsumed.any():
                yield group.iloc[[index]], group[(is_equal | is_missing).all(axis=1)]


def _build_share_table(shares: pd.DataFrame, data: DataFile) -> Table:
    rows = [
        [
            *(row.name, row.people, row.finding_count, format_number(row.share, 2)),
            *(row.chance_range, f"{row.comparison} the range"),
        ]
        for row in shares.itertuples()
    ]
    return Table(
        "The share of findings reproduced. Shares within a coin's range should not be ranked.",
        ["condition", "participants", "findings", "share", "a coin's range", "comparison"],
        rows,
        is_collapsed=len(rows) > 24,
        name="share-reproduced",
        data=data,
        max_row_count=MAX_EXCERPT_ROW_COUNT,
    )


def _describe_chance_comparisons(shares: pd.DataFrame) -> list[str]:
    """Return a finding for each chance range in `shares`, with the learners outside and in it."""
    findings = []
    for (people, finding_count, chance_range), group in shares.groupby(
        ["people", "finding_count", "chance_range"], sort=False
    ):
        sentences = [
            f"On {format_count(finding_count, 'finding')} with {people}, a coin would reproduce a "
            f"share of {chance_range} (central 95% range)."
        ]
        for comparison in "above", "below":
            labels = [
                f"{row.name} ({format_number(row.share, 2)})"
                for row in group[group["comparison"] == comparison].itertuples()
            ]
            if labels:
                sentences.append(f"The share is {comparison} it for {format_list(labels, 8)}.")
        if within_count := (group["comparison"] == "within").sum():
            subject = "Every learner" if within_count == len(group) else "Every other learner"
            sentences.append(
                f"{subject} is within that range, where these findings neither distinguish a "
                "learner from chance nor rank it."
            )
        findings.append(" ".join(sentences))
    return findings


def _describe_reproduced_counts(results: RunTables, comparisons: pd.DataFrame) -> list[str]:
    """Return a sentence per kind of finding, with the number that each cohort reproduces."""
    labels, sentences = build_cohort_labels(results), []
    for kind, group in comparisons.groupby("kind", sort=False):
        counts = [
            f"{sum(is_reproduced)} of {len(is_reproduced)} for {labels[cohort]}"
            for cohort, is_reproduced in group.groupby("cohort", sort=False)["reproduced"]
        ]
        sentences.append(
            f"Of the findings {_FINDING_KIND_CLAUSES[kind]}, learners reproduce "
            f"{format_full_list(counts)}."
        )
    return sentences


def _build_fit_figures(results: RunTables, fits: pd.DataFrame) -> list[FigureSpec]:
    """Build a figure of all cohorts' best fits, then one per cohort that has several cells."""
    cell_counts = fits.groupby("cohort", sort=False).size()
    caption = "The mean accuracy of learners and of participants."
    if cell_counts.max() > 1:
        caption += " For a cohort with several cells, the best-fitting cell is shown."
    specs = [FigureSpec("people", caption, partial(figures.plot_best_fits, results), is_main=True)]
    for cohort in cell_counts[cell_counts > 1].index:
        name = f"people-{len(specs)}-{sanitize_filename(cohort)}"
        create_figure = partial(figures.against_people, results, cohort)
        specs.append(FigureSpec(name, f"{cohort} compared with participants.", create_figure))
    return specs


def _build_fit_tables(results: RunTables, fits: pd.DataFrame) -> list[Table]:
    """Build a table of each cohort's best fit and, if there are other cells, a table of all."""
    caption = (
        "Fit to the human means. Interpret r together with the learners' range, because nearly "
        "constant predictions can correlate highly."
    )
    error_labels, data = {"rmse": "RMSE"}, _build_choice_data(results)
    if fits["best"].all():
        return [_build_fit_table(caption, fits, error_labels, data)]
    all_cells_table = _build_fit_table(
        "The fit of every cell, in order of RMSE.",
        fits.sort_values("rmse"),
        error_labels,
        data,
    )
    all_cells_table = replace(all_cells_table, is_collapsed=True, name="fit-of-cells")
    if fits["left_out_rmse"].notna().any():
        caption += " A left-out RMSE is that of the cell that best fits the other experiments."
        error_labels |= {"left_out_rmse": "left out"}
        error_labels |= {
            column: column.replace("left_out.", "left out: ")
            for column in fits
            if "left_out." in column
        }
    return [_build_fit_table(caption, fits[fits["best"]], error_labels, data), all_cells_table]


def _build_fit_table(
    caption: str, fits: pd.DataFrame, error_labels: dict[str, str], data: DataFile
) -> Table:
    """Tabulate `fits`. `error_labels` maps each RMSE column to include to its heading."""
    rows = [
        [
            *(row["name"], row["means"]),
            *(format_number(row[column], 2) for column in ("lowest", "highest", "r")),
            *(format_number(row[column]) for column in error_labels),
        ]
        for _, row in fits.iterrows()
    ]
    header = ["condition", "means", "model minimum", "model maximum", "r", *error_labels.values()]
    return Table(caption, header, rows, name="fit", data=data)


def _describe_best_fit(fits: pd.DataFrame, human_means: pd.Series) -> str:
    """Return the finding on the cell of `fits` with the lowest RMSE."""
    best = fits[fits["best"]].sort_values("rmse").iloc[0]
    mean_count = format_count(int(best.means), "published mean")
    finding = f"Against {mean_count}, {best['name']} has an RMSE of {format_number(best.rmse)}"
    finding += f" and r = {format_number(best.r, 2)}." if pd.notna(best.r) else "."
    if len(human_means) > 2:
        finding += (
            " Predicting their grand mean throughout would give an RMSE of "
            f"{format_number(human_means.std(ddof=0))}."
        )
    if len(fits) > 1:
        finding += (
            f" This is the best of {len(fits)} fits, and was selected on these same means, so the "
            "fit to new data may be worse."
        )
    if pd.notna(best.left_out_rmse):
        finding += (
            " When that cohort's cell is selected by leave-one-experiment-out cross-validation, "
            f"its RMSE on the left-out experiments is {format_number(best.left_out_rmse)}."
        )
    return finding
