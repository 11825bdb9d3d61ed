"""The figure of outcome measures against a swept key or a randomly drawn parameter."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
lazy import seaborn as sns  # slow to import, and only scatter plots use it

from firstwords.analysis.figures.data import iter_table_data
from firstwords.analysis.figures.decorator import define_figure
from firstwords.analysis.figures.layout import Layout
from firstwords.analysis.figures.scales import (
    separate_rate_curves,
    set_parameter_scale,
)
from firstwords.analysis.figures.selection import (
    build_cohort_texts,
    describe_undefined_measures,
    format_measure_label,
    get_baseline_style,
)
from firstwords.analysis.figures.style import (
    GREY,
    SeriesStyle,
    assign_series_styles,
    plot_mean_with_band,
    scale_line_width,
    scale_marker_area,
)
from firstwords.analysis.figures.sweep_outcomes import (
    average_over_cells,
    build_level_labels,
    build_outcome_table,
    convert_to_positions,
    describe_averaging,
    get_levels,
    has_numeric_values,
    list_other_keys,
    list_outcomes,
    resolve_varying_key,
)
from firstwords.analysis.figures.sweep_outcomes import is_sampled_design as is_sampled_design
from firstwords.analysis.results.arguments import parse_names
from firstwords.analysis.results.tables import RunTables
from firstwords.analysis.statistics.error_counts import (
    is_error_column,
)
from firstwords.analysis.statistics.formatting import format_list
from firstwords.analysis.statistics.intervals import summarise
from firstwords.analysis.statistics.sensitivity import list_default_measures

_MAX_PLOTTED_LINES = 9
_MAX_MARKED_LEVELS = 20  # more markers would merge into a band
_MIN_TREND_POINTS, _TREND_BIN_COUNT = 60, 8
_MAX_VECTOR_POINTS = 2000


@define_figure
def sweep(
    layout: Layout,
    results: RunTables,
    key: str | None = None,
    measures: str | Sequence[str] | None = None,
) -> None:
    """Plot outcome measures against one swept key or drawn parameter.

    Errors are rates per 1,000 true words. If the other keys of a grid would produce more than
    nine lines, each learner's value is averaged over those keys. Numeric values are spaced to
    scale, on a logarithmic axis if that spreads them more evenly.

    Args:
        results: A finished run.
        key: A swept key, or "drawn.KEY". The default is the first that varies.
        measures: Columns of `summary`, one per panel. The default is token F, missed boundaries
            and false boundaries, or accuracy in an experiment.

    Example:
        sweep(results, "memory_noise", ["token_f", "under", "over"])
    """
    key = resolve_varying_key(results, "key", key)
    if measures is None:
        measures = list_default_measures(results)
    measures = parse_names(
        "measures", measures, list_outcomes(results, [key]), "measures of summary"
    )
    learners = build_outcome_table(results, measures, [key])
    undefined = [measure for measure in measures if learners[measure].isna().all()]
    measures = [measure for measure in measures if measure not in undefined]
    axes, labels = layout.create_panels(len(measures), 2.1, 0.58), layout.labels
    is_sampled = key.startswith("drawn.") or is_sampled_design(results)
    plot_series = _plot_sweep_points if is_sampled else _plot_sweep_lines
    styles = plot_series(layout, results, learners, key, measures)
    layout.add_legend(style.create_legend_handle(True) for style in styles)
    for ax, measure in zip(axes, measures, strict=True):
        ax.set(xlabel=labels.format_column(key), ylabel=format_measure_label(labels, measure))
        if is_error_column(measure) and not is_sampled:
            separate_rate_curves([ax])
        if has_numeric_values(learners[key]):
            set_parameter_scale(ax, "x", learners[key])
        else:
            layout.set_x_categories(ax, build_level_labels(learners[key]).values())
            for x in range(1, learners[key].nunique(), 2):
                ax.axvspan(x - 0.5, x + 0.5, color="0.96", lw=0, zorder=0)
    has_baseline = "token_f" in measures and _plot_baseline(
        layout, results, learners, key, axes[measures.index("token_f")]
    )
    names = learners["condition"].unique()
    layout.data_source = partial(_iter_sweep_data, results, names, key, measures, has_baseline)
    cohorts = results.conditions["cohort"]
    omitted = format_list(map(labels.get_text, cohorts[~cohorts.isin(learners["cohort"])].unique()))
    layout.add_notes(
        omitted and f"Not shown, as {labels.format_column(key)} does not apply: {omitted}.",
        describe_undefined_measures(undefined),
    )


def _iter_sweep_data(
    results: RunTables, names: Sequence[str], key: str, measures: list[str], has_baseline: bool
) -> Iterator[pd.DataFrame]:
    sources = [(results, names)]
    if has_baseline:
        sources.append((results.baseline, results.baseline.conditions["condition"]))
    for rows in iter_table_data(sources, "summary", measures, [key]):
        yield rows[~rows["reference"] | (rows["measure"] == "token_f")]


def _plot_sweep_points(
    layout: Layout, results: RunTables, learners: pd.DataFrame, key: str, measures: list[str]
) -> list[SeriesStyle]:
    """Plot a point per learner if `key` is drawn, or else per condition. Return the styles used.

    A cohort with many points also has a line through their means in bins of `key`.
    """
    point_keys = ["condition", "replicate"] if key.startswith("drawn.") else ["condition"]
    groups = learners.groupby([*point_keys, "cohort", key], sort=False)
    points = groups[measures].mean().reset_index()
    points["x"] = convert_to_positions(points[key])
    styles = assign_series_styles(points["cohort"].unique())
    texts, has_trend = build_cohort_texts(results, layout.labels), False
    for cohort, rows in points.groupby("cohort", sort=False):
        style, trend = styles[cohort], None
        if len(rows) >= _MIN_TREND_POINTS and has_numeric_values(points[key]):
            bins = (rows["x"].rank(pct=True) * _TREND_BIN_COUNT).map(np.ceil)
            trend, has_trend = rows.groupby(bins)[["x", *measures]].mean(), True
        for ax, measure in zip(layout.axes, measures, strict=True):
            sns.scatterplot(
                rows,
                x="x",
                y=measure,
                ax=ax,
                s=scale_marker_area(0.9 if len(points) < 300 else 0.55),
                color=style.colour,
                marker=style.marker,
                lw=0,
                alpha=0.75 if trend is None else 0.3,
                rasterized=len(points) > _MAX_VECTOR_POINTS,
            )
            if trend is not None:
                ax.plot(trend["x"], trend[measure], color=style.colour, ls=style.linestyle)
        styles[cohort] = style._replace(
            label=texts[cohort], linestyle="" if trend is None else style.linestyle
        )
    layout.add_notes(f"Lines join the means of up to {_TREND_BIN_COUNT} bins." * has_trend)
    return list(styles.values())


def _plot_sweep_lines(
    layout: Layout, results: RunTables, learners: pd.DataFrame, key: str, measures: list[str]
) -> list[SeriesStyle]:
    """Plot a series per cohort and combination of the other swept keys. Return the styles used."""
    labels, other_keys = layout.labels, list_other_keys(results, learners, [key])
    if len(learners.drop_duplicates(["cohort", *other_keys])) > _MAX_PLOTTED_LINES:
        layout.add_notes(describe_averaging(labels, other_keys))
        other_keys = []
    line_ids = learners.groupby(["cohort", *other_keys], sort=False, dropna=False).ngroup()
    line_labels = learners["cohort"].map(build_cohort_texts(results, labels))
    for other_key in other_keys:
        suffixes = {
            level: f", {labels.format_column(other_key)} {labels.get_text(label)}"
            for level, label in build_level_labels(learners[other_key]).items()
        }
        line_labels = line_labels + learners[other_key].map(suffixes).fillna("")
    lines = learners.assign(line=line_ids.astype(str), x=convert_to_positions(learners[key]))
    means = summarise(average_over_cells(lines, "x", measures), measures, ["x"])
    texts, is_numeric = (
        dict(zip(lines["line"], line_labels, strict=True)),
        has_numeric_values(learners[key]),
    )
    styles = {
        # A line would imply values between categorical levels.
        line: style._replace(label=texts[line], linestyle=style.linestyle if is_numeric else "")
        for line, style in assign_series_styles(texts).items()
    }
    x_offsets = dict(zip(styles, np.linspace(-0.36, 0.36, len(styles) + 2)[1:-1], strict=True))
    for (line, measure), rows in means.groupby(["condition", "measure"], sort=False):
        ax, style, rows = layout.axes[measures.index(measure)], styles[line], rows.sort_values("x")
        if is_numeric:
            style = style._replace(marker_phase=0.5 + x_offsets[line])
            plot_mean_with_band(ax, rows["x"], rows, style, len(rows) <= _MAX_MARKED_LEVELS)
        else:
            x = rows["x"] + x_offsets[line]
            ax.vlines(x, rows["low"], rows["high"], [style.colour], lw=scale_line_width(0.8))
            ax.plot(x, rows["mean"], ls="", marker=style.marker, color=style.colour)
    return list(styles.values())


def _plot_baseline(
    layout: Layout, results: RunTables, learners: pd.DataFrame, key: str, ax: Axes
) -> bool:
    """Plot the baseline's token F, and return whether anything was drawn.

    Draw one line if the value is the same in every environment, or else one segment per level if
    `key` is a categorical caregiver key of a grid.
    """
    baselines, style = results.baseline.summary, get_baseline_style(results, layout.labels)
    if np.ptp(baselines["token_f"]) < 1e-9:
        ax.axhline(baselines["token_f"].iloc[0], color=GREY, ls=style.linestyle)
    elif (
        key.startswith(("caregiver.", "pre_exposure."))
        and not has_numeric_values(learners[key])
        and not is_sampled_design(results)
    ):
        means = baselines.groupby(key)["token_f"].mean().reindex(get_levels(learners[key]))
        x_positions = np.arange(len(means))
        ax.hlines(means, x_positions - 0.42, x_positions + 0.42, GREY, style.linestyle)
    else:
        return False
    layout.add_legend([style.create_legend_handle()])
    return True
