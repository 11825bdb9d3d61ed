"""The figure of segmentation errors in the early and late stages."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.patches import Patch

from firstwords.agents.core.errors import InputError
from firstwords.analysis.figures.decorator import define_figure
from firstwords.analysis.figures.error_groups import (
    ErrorGrouping,
    Source,
    add_baseline_source,
    format_error_label,
    melt_error_counts,
    normalize_error_counts,
    select_error_styles,
)
from firstwords.analysis.figures.layout import Layout
from firstwords.analysis.figures.selection import (
    NameSelection,
    describe_omitted_conditions,
    require_corpus_run,
    select_conditions,
)
from firstwords.analysis.figures.style import (
    GREY,
    scale_line_width,
)
from firstwords.analysis.figures.text import set_literal_text
from firstwords.analysis.results.tables import RunTables
from firstwords.analysis.statistics.error_counts import ErrorCountMode, resolve_count_mode
from firstwords.analysis.statistics.formatting import format_count
from firstwords.analysis.statistics.intervals import summarise

_BAR_HEIGHT, _BAR_OFFSET = 0.38, 0.21  # of the distance between two conditions' rows


@define_figure
def early_and_late(
    layout: Layout,
    results: RunTables,
    conditions: NameSelection = None,
    by: ErrorGrouping = "category",
    count: ErrorCountMode | None = None,
) -> None:
    """Plot errors per 1,000 true words in the early and late stages, excluding batch learners.

    Args:
        results: A finished run.
        conditions: Names of conditions or cohorts. The default is up to 16 conditions.
        by: One bar segment per "category", per "kind", or per user-defined category only ("own").
        count: Whether to count wrong "boundaries" (the default, if the run has them) or wrong
            "words".

    Example:
        early_and_late(results, by="kind")
    """
    require_corpus_run(results)
    count = resolve_count_mode(results, count)
    styles = select_error_styles(results, by, count, layout.labels)
    selected = select_conditions(results, conditions, layout.labels)
    stage_counts = results.stages.query("stage != 'middle'").groupby("condition")["stage"].nunique()
    staged = selected[~selected["batch"] & selected["condition"].map(stage_counts).eq(2)]
    if staged.empty:
        raise InputError(
            "early_and_late requires a condition with an early and a late stage, but the selected "
            "ones are batch learners or hear too few utterances. Use error_types instead."
        )
    unstaged_count = len(selected) - len(staged)
    layout.add_notes(
        describe_omitted_conditions(conditions, len(selected), len(results.conditions)),
        f"Batch or without stages, so omitted: {format_count(unstaged_count, 'condition')}."
        * bool(unstaged_count),
    )
    sources = add_baseline_source(layout, results, staged)
    layout.data_source = partial(_iter_stage_data, sources, list(styles), count)
    summaries, row_labels = [], list[str]()
    for source, included in sources:
        stages = _select_stages(source.stages, included)
        rates = normalize_error_counts(stages, list(styles), "rate", count)
        rates["all"] = rates[list(styles)].sum(axis=1)
        rows = included[included["condition"].isin(rates["condition"])]
        rows = rows.assign(y=len(row_labels) + np.arange(len(rows)))
        row_labels += rows["label"].tolist()
        if len(rows):
            summaries.append(
                summarise(rates, [*styles, "all"], ["stage"]).merge(rows[["condition", "y"]])
            )
    means = pd.concat(summaries)
    means["y"] += np.where(means["stage"] == "early", -_BAR_OFFSET, _BAR_OFFSET)

    (ax,) = layout.create_row_panels(1, row_labels, 0.36)
    totals = means[means["measure"] == "all"]
    y_positions, bar_ends = totals["y"].to_numpy(), np.zeros(len(totals))
    for error_type, style in styles.items():
        widths = means.loc[means["measure"] == error_type, "mean"].to_numpy()
        ax.barh(y_positions, widths, _BAR_HEIGHT, bar_ends, **style.get_area_options())
        bar_ends = bar_ends + widths
    ax.hlines(y_positions, totals["low"], totals["high"], "black", lw=scale_line_width(0.7))
    x_positions = np.fmax(bar_ends, totals["high"])
    for stage, x, y in zip(totals["stage"], x_positions, y_positions, strict=True):
        text = ax.annotate(
            "", (x, y), (3, 0), textcoords="offset points", va="center", size="small", c=GREY
        )
        set_literal_text(text, layout.labels.get_text(stage))
    ax.set(xlabel=format_error_label("rate", count), xlim=(0, 1.08 * max(x_positions.max(), 1)))
    layout.add_legend(
        Patch(label=style.label, **style.get_area_options()) for style in styles.values()
    )


def _select_stages(stages: pd.DataFrame, conditions: pd.DataFrame) -> pd.DataFrame:
    return stages[stages["condition"].isin(conditions["condition"]) & (stages["stage"] != "middle")]


def _iter_stage_data(
    sources: Sequence[Source], error_types: list[str], count: ErrorCountMode
) -> Iterator[pd.DataFrame]:
    for index, (source, included) in enumerate(sources):
        for batch in source.read_batches("stages"):
            rows = _select_stages(batch, included)
            yield melt_error_counts(source, rows, error_types, "rate", count, ["stage"], index > 0)
