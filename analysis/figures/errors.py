"""Figures of segmentation errors over time: by kind, by category and by tracked form."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import batched
from typing import Literal

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from firstwords.agents.core.errors import InputError
from firstwords.analysis.figures.changes import mark_changes
from firstwords.analysis.figures.decorator import define_figure
from firstwords.analysis.figures.error_groups import (
    ErrorGrouping,
    Source,
    add_baseline_source,
    format_error_label,
    list_error_columns,
    melt_error_counts,
    normalize_error_counts,
    select_error_styles,
)
from firstwords.analysis.figures.layout import Layout
from firstwords.analysis.figures.scales import (
    is_flattened,
    set_linear_rate_scales,
    set_log_rate_scale,
)
from firstwords.analysis.figures.selection import (
    TIME_LABELS,
    NameSelection,
    describe_omitted_conditions,
    get_time_axis,
    require_corpus_run,
    select_conditions,
)
from firstwords.analysis.figures.style import (
    GREY,
    SeriesStyle,
    assign_series_styles,
    plot_mean_with_band,
)
from firstwords.analysis.figures.tracked_rates import iter_tracked_data, select_tracked_rates
from firstwords.analysis.figures.windows import (
    WINDOW_COUNT_COLUMN,
    describe_merged_windows,
    iter_merged_windows,
    read_merged_windows,
    sum_merged_counts,
)
from firstwords.analysis.results.tables import RunTables
from firstwords.analysis.statistics.error_counts import ErrorCountMode, resolve_count_mode
from firstwords.analysis.statistics.intervals import summarise

_MAX_SUMMARISED_CURVES = 5  # per call; bounds the memory of the bootstrap
_MAX_INTERVAL_BANDS = 4  # more bands would obscure the lines


@define_figure
def error_types(
    layout: Layout,
    results: RunTables,
    conditions: NameSelection = None,
    measure: Literal["rate", "share"] = "rate",
    by: ErrorGrouping = "category",
    count: ErrorCountMode | None = None,
    scale: Literal["auto", "linear", "log"] = "auto",
) -> None:
    """Plot errors over time, with one panel per condition.

    If there are more than 250 windows, each point merges several consecutive ones.

    Args:
        results: A finished run.
        conditions: Names of conditions or cohorts. The default is up to 16 conditions.
        measure: The "rate" per 1,000 true words, or the "share" of all errors.
        by: One line per "category", per "kind", or per user-defined category only ("own").
        count: Whether to count wrong "boundaries" (the default, if the run has them) or wrong
            "words".
        scale: The y axis of rates. "log" is common to all panels, and is linear between 0 and 1.
            "linear" is common to panels of similar height. "auto" is "log" if one linear axis
            would flatten a curve.

    Example:
        error_types(results, by="kind", count="words", width="column").savefig("errors.pdf")
    """
    if measure not in ("rate", "share"):
        raise InputError(f"measure must be 'rate' or 'share'; got '{measure}'.")
    if scale not in ("auto", "linear", "log"):
        raise InputError(f"scale must be 'linear' or 'log'; got '{scale}'. The default is 'auto'.")
    if scale == "log" and measure != "rate":
        raise InputError(f"scale='log' requires measure='rate'; got '{measure}'.")
    styles = _plot_error_panels(layout, results, conditions, measure, by, count, _plot_lines)
    layout.add_legend(style.create_legend_handle() for style in styles.values())
    if measure == "share":
        for ax in layout.axes:
            ax.set_ylim(-0.03, 1.03)
    elif scale == "log" or (scale == "auto" and is_flattened(layout.axes)):
        set_log_rate_scale(layout.axes)
    elif set_linear_rate_scales(layout.axes) > 1:
        layout.add_notes("The panels have different y scales.")


@define_figure
def error_shares(
    layout: Layout,
    results: RunTables,
    conditions: NameSelection = None,
    by: ErrorGrouping = "category",
    count: ErrorCountMode | None = None,
) -> None:
    """Plot each error type's share of all errors over time, stacked, with one panel per condition.

    A share is the mean over the learners that make an error in the window.

    Args:
        results: A finished run.
        conditions: Names of conditions or cohorts. The default is up to 16 conditions.
        by: One area per "category", per "kind", or per user-defined category only ("own").
        count: Whether to count wrong "boundaries" (the default, if the run has them) or wrong
            "words".

    Example:
        error_shares(results, by="kind", width="column").savefig("shares.pdf")
    """
    styles = _plot_error_panels(layout, results, conditions, "share", by, count, _plot_stack)
    layout.add_legend(
        Patch(label=style.label, **style.get_area_options()) for style in styles.values()
    )


def _plot_error_panels(
    layout: Layout,
    results: RunTables,
    conditions: NameSelection,
    measure: str,
    by: str,
    count: ErrorCountMode | None,
    plot_panel: Callable[[Axes, pd.DataFrame, str, dict[str, SeriesStyle]], None],
) -> dict[str, SeriesStyle]:
    """Call `plot_panel(ax, means, time_column, styles)` for each condition. Return the styles."""
    require_corpus_run(results)
    count = resolve_count_mode(results, count)
    styles = select_error_styles(results, by, count, layout.labels)
    time_column, time_label = get_time_axis(results, layout.labels)
    selected = select_conditions(results, conditions, layout.labels)
    layout.add_notes(
        describe_omitted_conditions(conditions, len(selected), len(results.conditions))
    )
    if len(layout.user_axes) == len(selected):  # they leave no panel for a baseline
        sources: list[Source] = [(results, selected)]
    else:
        sources = add_baseline_source(layout, results, selected)
    layout.data_source = partial(_iter_error_data, sources, list(styles), measure, count)
    axes = layout.create_panels(sum(len(included) for _, included in sources))
    remaining_axes, columns = iter(axes), [time_column, *list_error_columns(results, count)]
    for source, included in sources:
        curves = read_merged_windows(source, "curves", included["condition"], columns)
        rates = normalize_error_counts(curves, list(styles), measure, count)
        if source is results:
            if rates[list(styles)].isna().all(axis=None):
                raise InputError(
                    "a share of errors requires >= 1 error, but the selected conditions make "
                    "none. Use error_types with measure='rate'."
                )
            layout.add_notes(describe_merged_windows(curves, "curves"))
        bounds = (0, 1) if measure == "share" else None
        means = pd.concat(
            summarise(rates, names, [time_column], bounds=bounds)
            for names in batched(styles, _MAX_SUMMARISED_CURVES, strict=False)
        )
        for row, ax in zip(included.itertuples(), remaining_axes, strict=False):
            plot_panel(ax, means[means["condition"] == row.condition], time_column, styles)
            ax.set(title=row.label, xlabel=time_label, ylabel=format_error_label(measure, count))
            if source is not results:
                ax.title.set_color(GREY)
    panels = [
        (ax, {name: SeriesStyle(name, GREY)})
        for ax, name in zip(axes, selected["condition"], strict=False)  # baselines come last
    ]
    mark_changes(layout, results, panels, time_column)
    return styles


def _plot_lines(
    ax: Axes, means: pd.DataFrame, time_column: str, styles: dict[str, SeriesStyle]
) -> None:
    for error_type, rows in means.groupby("measure"):
        plot_mean_with_band(ax, rows[time_column], rows, styles[error_type])


def _plot_stack(
    ax: Axes, means: pd.DataFrame, time_column: str, styles: dict[str, SeriesStyle]
) -> None:
    """Stack the error types from the bottom. An isolated point, which has no area, is a bar."""
    shares = means.pivot(index=time_column, columns="measure", values="mean")
    x, bottom = shares.index.to_numpy(float), np.zeros(len(shares))
    is_defined = np.pad(shares.notna().all(axis=1), 1)
    is_isolated = is_defined[1:-1] & ~is_defined[:-2] & ~is_defined[2:]
    bar_width = np.ptp(x) / len(x) or 1
    for error_type, style in styles.items():
        heights, options = shares[error_type].to_numpy(), style.get_area_options()
        ax.fill_between(x, bottom, bottom + heights, **options)
        if is_isolated.any():
            ax.bar(x[is_isolated], heights[is_isolated], bar_width, bottom[is_isolated], **options)
        bottom = bottom + heights
    margin = bar_width / 2 * is_isolated.any()
    ax.set(
        xlim=(x[0] - margin, x[-1] + margin) if len(x) > 1 else (x[0] - 1, x[0] + 1), ylim=(0, 1)
    )


def _iter_error_data(
    sources: Sequence[Source], error_types: list[str], measure: str, count: ErrorCountMode
) -> Iterator[pd.DataFrame]:
    keys = ["heard", "age_months", WINDOW_COUNT_COLUMN]
    for index, (source, included) in enumerate(sources):
        columns = ["age_months", *list_error_columns(source, count)]
        for rows in iter_merged_windows(source, "curves", included["condition"], columns):
            totals = sum_merged_counts(rows)
            yield melt_error_counts(source, totals, error_types, measure, count, keys, index > 0)


@define_figure
def tracked_forms(
    layout: Layout,
    rates: RunTables | pd.DataFrame,
    conditions: NameSelection = None,
    forms: NameSelection = None,
) -> None:
    """Plot each form's rate per opportunity over time: one panel per form, one line per condition.

    Intervals are drawn only if there are at most four conditions. If there are more than 250
    windows, each point merges several consecutive ones. Scheduled changes are marked only if
    `rates` is a run, because a table does not record them.

    Args:
        rates: A finished run, its `tracked` table, the table that `trace` returns, or a subset of
            their rows.
        conditions: Names of conditions or cohorts. The default is up to 16 conditions, with their
            children pooled if there are more.
        forms: The tracked forms to plot. The default is all.

    Example:
        tracked_forms(trace(results, ["that's-a", "a|way"]))
    """
    selection = select_tracked_rates(rates, conditions, forms)
    layout.data_source = partial(
        iter_tracked_data, rates, conditions, selection.rows["form"].unique()
    )
    rates, time_column, labels = selection.rows, selection.time_column, layout.labels
    forms, names = (rates[key].unique().tolist() for key in ("form", "condition"))
    if rates["rate"].isna().all():
        raise InputError(
            f"tracked_forms requires a form with >= 1 opportunity; got {forms}, whose words never "
            "occurred in the input."
        )
    means = pd.concat(
        summarise(rates[rates["form"].isin(batch)], "rate", ["form", "heard", time_column])
        for batch in batched(forms, _MAX_SUMMARISED_CURVES, strict=False)
    ).dropna(subset="mean")
    if len(names) > _MAX_INTERVAL_BANDS:
        means[["low", "high"]] = float("nan")
    cohorts = dict(selection.design[["condition", "cohort"]].to_numpy())
    styles = {
        name: style._replace(label=labels.format_condition(name, cohorts[name]))
        for name, style in assign_series_styles(names).items()
    }
    axes, observed_forms = layout.create_panels(len(forms), sharex=True), set(means["form"])
    for (form, name), rows in means.groupby(["form", "condition"], sort=False):
        plot_mean_with_band(axes[forms.index(form)], rows[time_column], rows, styles[name])
    for ax, form in zip(axes, forms, strict=True):
        ax.set(
            title=labels.get_text(form) + " (never said)" * (form not in observed_forms),
            xlabel=labels.get_text(time_column, TIME_LABELS[time_column]),
            ylabel=labels.get_text("rate", "share of opportunities"),
            ylim=(-0.02, 1.02),
        )
    layout.add_legend(style.create_legend_handle() for style in styles.values())
    layout.add_notes(*selection.notes)
    if selection.results is not None:
        mark_changes(layout, selection.results, [(ax, styles) for ax in axes], time_column)
