"""The report section on the prospective test, which compares learners with their children."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from firstwords.analysis import figures
from firstwords.analysis.children.binding import (
    binding,
    binding_by_child,
    binding_differences,
    is_binding_superseded,
)
from firstwords.analysis.children.thresholds import MIN_ITEM_COUNT, MIN_ITEM_FREQUENCY, PERIOD_COUNT
from firstwords.analysis.figures.selection import MAX_PLOTTED_SERIES
from firstwords.analysis.report.elements import (
    DataFile,
    Element,
    FigureSpec,
    Section,
    Table,
    format_difference_cells,
    format_estimate,
    format_full_list,
    format_number,
)
from firstwords.analysis.report.excerpts import MAX_EXCERPT_ROW_COUNT
from firstwords.analysis.report.null_comparison import (
    MARGIN_HEADER,
    NULL_LEARNERS_TEXT,
    describe_null_comparison,
    format_margin_cells,
)
from firstwords.analysis.report.table_data import build_learner_data
from firstwords.analysis.results.tables import RunTables
from firstwords.analysis.statistics.formatting import format_list

_TITLE = "The children's own speech"

# For each measure: its name, the column that counts its items, and what it predicts.
_MEASURES = {
    "binding": ("binding", "pairs", "which word pairs the child says next"),
    "word_learning": ("word learning", "words", "which words the child says next"),
}

_DEFINITION = (
    "This test asks whether a learner's segmentation so far predicts what its child says next, "
    "beyond what the input's statistics predict. Each child's transcripts are divided by age into "
    f"{PERIOD_COUNT} periods. At the end of each period but the last, the items are the pairs of "
    f"adjacent words that the learner has heard at least {MIN_ITEM_FREQUENCY} times and the child "
    "has not yet said. Binding is the partial Spearman correlation between the share of hearings "
    "in which the learner left a pair uncut and whether the child says it in the next period. It "
    "holds constant the pair's frequency, dispersion, recency, length and utterance position, the "
    "length of its utterances, its words' frequencies and association, and its frequency in the "
    "caregivers' speech of the next period. Word learning is the same for single words and the "
    "share of hearings segmented exactly. No learner hears the child."
)
_LIMITATIONS = (
    "The covariates are held constant only as far as their effects are linear in rank, so a "
    "learner that tracks the association between words can score above the null learners on that "
    "alone. A pair that a child says need not be an error, or a chunk, and its first recorded use "
    "need not be its first use. The measure is this project's own. It was chosen among about six "
    "variants with 30 children in view, including the 15 of the Brown and Manchester corpora, so "
    "those are not an independent test of it."
)
_SUPERSEDED = (
    "This run's binding has the superseded definition of firstwords 0.2.0, on which rules that "
    "learn nothing score as high as any learner, because it mostly measures utterance length. No "
    "conclusion is drawn from it. Run the scenario again to get the prospective test."
)


def build_binding_section(results: RunTables) -> Section | None:
    """Return the section on binding and word learning, or None if the run did not measure them."""
    if "binding" not in results.tables:
        return None
    data = build_learner_data(
        results, "binding", "binding", list(_MEASURES), ["child", "pairs", "words"]
    )
    if is_binding_superseded(results):
        rows = [
            [row.condition, row.children, format_number(row.binding)]
            for row in binding(results).itertuples()
        ]
        header = ["condition", "children", "binding (superseded)"]
        caption = "The stored values, as means over children."
        table = Table(caption, header, rows, is_collapsed=True, name="binding", data=data)
        return Section(_TITLE, [_SUPERSEDED, table], [_SUPERSEDED])

    by_child = binding_by_child(results)
    elements: list[Element] = [_DEFINITION, NULL_LEARNERS_TEXT, _LIMITATIONS]
    if len(excluded := by_child.loc[by_child["binding"].isna(), "child"].unique()):
        elements.append(
            "Left out of binding in some or all conditions, with no speech, fewer than "
            f"{PERIOD_COUNT} transcripts, or no checkpoint with {MIN_ITEM_COUNT} items of which "
            f"the child says some but not all: {format_full_list(excluded)}."
        )
    measures = [measure for measure in _MEASURES if by_child[measure].notna().any()]
    if not measures:
        return Section(_TITLE, elements, ["No child has enough speech of its own for binding."])
    caption = "Binding and word learning, child by child. A score of 0 means no prediction."
    elements.append(FigureSpec("binding", caption, partial(figures.binding_points, results)))
    findings = []
    for measure in measures:
        means = binding(results, measure)
        elements += [
            _build_mean_table(means, measure, data),
            _build_difference_table(results, means, measure, data),
        ]
        findings += _describe_measure(means, measure)
    if names := means.loc[~means["prospective"] & ~means["reference"], "condition"].tolist():
        findings.append(
            f"Binding and word learning are not prospective for {format_list(names)}, whose "
            "learners may have heard later speech before a checkpoint, so no conclusion is drawn "
            "for them."
        )
    return Section(_TITLE, elements, findings)


def _build_mean_table(means: pd.DataFrame, measure: str, data: DataFile) -> Table:
    name, count_column, _ = _MEASURES[measure]
    rows = [
        [
            row["condition"],
            *(format_number(row[column], 0) for column in ("children", count_column)),
            format_estimate(row[measure], row["low"], row["high"]),
            *format_margin_cells(row),
        ]
        for _, row in means.iterrows()
    ]
    caption = f"{name.capitalize()}: means, with intervals over children."
    header = ["condition", "children", count_column, name, *MARGIN_HEADER]
    return Table(caption, header, rows, name=measure, data=data)


def _build_difference_table(
    results: RunTables, means: pd.DataFrame, measure: str, data: DataFile
) -> Table:
    against = means["condition"].iloc[0] if len(means) > MAX_PLOTTED_SERIES else None
    rows = [
        [row.condition, row.against, row.children, *format_difference_cells(row)]
        for row in binding_differences(results, against, measure, allow_empty=True).itertuples()
    ]
    header = ["condition", "minus", "children", "difference", "effect size", "p (Holm)"]
    caption = f"Differences in {_MEASURES[measure][0]}, paired by child."
    if against:
        caption += " firstwords.binding_differences compares other pairs of conditions."
    return Table(
        caption,
        header,
        rows,
        is_collapsed=True,
        name=f"{measure}-differences",
        data=data,
        max_row_count=MAX_EXCERPT_ROW_COUNT,
    )


def _describe_measure(means: pd.DataFrame, measure: str) -> list[str]:
    rows = means[means["prospective"] & ~means["reference"]].dropna(subset=measure)
    if rows.empty:
        return []
    name, _, prediction = _MEASURES[measure]
    child_count = rows["children"].max()
    sample = "1 child" if child_count == 1 else f"{child_count} children"
    if left_out_count := rows["left_out"].min():
        sample += f", with {left_out_count} more left out for too little speech"
    best = rows.loc[rows[measure].idxmax()]
    return [
        f"{describe_null_comparison(rows, f'{name} ({prediction})', sample)} The highest partial "
        f"correlation is {format_number(best[measure])}, for {best['condition']}."
    ]


def describe_binding_method(results: RunTables) -> Iterator[str]:
    """Yield the Methods sentences on binding, if the run has that table."""
    if "binding" not in results.tables:
        return
    if is_binding_superseded(results):
        yield "Binding was computed by a definition that is now superseded, and was not analysed."
        return
    yield (
        f"Each child's transcripts were divided by age into {PERIOD_COUNT} periods. At the end of "
        "each period but the last, binding was the partial Spearman correlation, over the "
        f"adjacent word pairs heard at least {MIN_ITEM_FREQUENCY} times that the child had not yet "
        "produced, between the proportion of a pair's occurrences left unsegmented and its "
        "production by the child in the next period. The covariates were the pair's frequency, "
        "dispersion, recency, length and utterance position, the length of its utterances, the "
        "frequencies and association of its words, and its frequency in the caregivers' speech of "
        "the next period. Word learning was the same correlation for single words and the "
        f"proportion segmented exactly. Checkpoints with at least {MIN_ITEM_COUNT} items were "
        "averaged, weighted by items, and the unit of analysis was the child."
    )
