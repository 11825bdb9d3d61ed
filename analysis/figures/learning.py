"""Figures of segmentation accuracy and of learning over time."""

from collections.abc import Iterator, Sequence
from functools import partial

import pandas as pd

from firstwords.agents.core.errors import InputError
from firstwords.analysis.figures.changes import mark_changes
from firstwords.analysis.figures.data import iter_table_data
from firstwords.analysis.figures.decorator import define_figure
from firstwords.analysis.figures.layout import Layout
from firstwords.analysis.figures.scales import (
    separate_rate_curves,
)
from firstwords.analysis.figures.selection import (
    MAX_PLOTTED_SERIES,
    NameSelection,
    assign_condition_styles,
    build_cohort_texts,
    describe_omitted_conditions,
    describe_undefined_measures,
    format_measure_label,
    get_baseline_style,
    get_time_axis,
    list_measures,
    partition_measures,
    require_corpus_run,
    select_baselines,
    select_conditions,
)
from firstwords.analysis.figures.style import (
    GREY,
    LIGHT_GREY,
    SeriesStyle,
    assign_series_styles,
    plot_mean_with_band,
    scale_line_width,
    scale_marker_area,
)
from firstwords.analysis.figures.windows import (
    describe_merged_windows,
    iter_curve_data,
    read_merged_windows,
)
from firstwords.analysis.results.arguments import parse_names
from firstwords.analysis.results.tables import RunTables
from firstwords.analysis.statistics.error_counts import convert_to_rates, is_error_column
from firstwords.analysis.statistics.intervals import summarise


@define_figure
def learning_curves(
    layout: Layout,
    results: RunTables,
    conditions: NameSelection = None,
    measures: str | Sequence[str] = ("token_f", "a_prime"),
) -> None:
    """Plot scores over time. Each point scores a single window, and is not cumulative.

    If there are more than 250 windows, each point merges several consecutive ones.

    Args:
        results: A finished run.
        conditions: Names of conditions or cohorts. The default is up to 16 conditions.
        measures: Columns of `curves`, one per panel. Errors are per 1,000 true words.
    """
    require_corpus_run(results)
    _plot_time_series(layout, results, "curves", conditions, measures)


@define_figure
def held_out_curves(
    layout: Layout,
    results: RunTables,
    conditions: NameSelection = None,
    measures: str | Sequence[str] = ("token_f", "type_f"),
) -> None:
    """Plot the frozen learners' scores at each test on the held-out set.

    Args:
        results: A finished run that has a held-out test set.
        conditions: Names of conditions or cohorts. The default is up to 16 conditions.
        measures: Columns of `held_out`, one per panel.

    Example:
        held_out_curves(results, measures=["token_f", "new_token_f"])
    """
    require_corpus_run(results)
    if "held_out" not in results.tables:
        raise InputError(
            "held_out_curves requires a held-out test set, but this run has none. "
            "Set [analysis] held_out in the scenario."
        )
    _plot_time_series(layout, results, "held_out", conditions, measures)


def _plot_time_series(
    layout: Layout,
    results: RunTables,
    table_name: str,
    conditions: NameSelection,
    measures: str | Sequence[str],
) -> None:
    """Plot `measures` from table `table_name` over time, for `conditions` and their baselines."""
    selected = select_conditions(results, conditions, layout.labels)
    measures = parse_names(
        "measures", measures, list_measures(results, table_name), f"measures of {table_name}"
    )
    time_column, time_label = get_time_axis(results, layout.labels)
    columns = [time_column, *measures]
    curves = read_merged_windows(results, table_name, selected["condition"], columns)
    measures, undefined = partition_measures(curves, measures, table_name)
    baseline_names = select_baselines(results, selected)["condition"]
    baseline_curves = read_merged_windows(results.baseline, table_name, baseline_names, columns)
    condition_styles = assign_condition_styles(selected)
    sources = [(results, selected["condition"]), (results.baseline, baseline_names)]
    layout.data_source = partial(iter_curve_data, sources, table_name, measures)
    axes = layout.create_panels(len(measures), 2.1, 0.58, sharex=True)
    baseline_style = get_baseline_style(results, layout.labels)
    plotted_styles: dict[SeriesStyle, None] = {}  # an ordered set
    for table, styles in (
        (curves, condition_styles),
        (baseline_curves, dict.fromkeys(baseline_names, baseline_style)),
    ):
        rates = convert_to_rates(table, measures)
        means = summarise(rates, measures, [time_column]).dropna(subset="mean")
        for (name, measure), rows in means.groupby(["condition", "measure"], sort=False):
            ax = axes[measures.index(measure)]
            plot_mean_with_band(ax, rows[time_column], rows, styles[name])
            plotted_styles[styles[name]] = None
    for ax, measure in zip(axes, measures, strict=True):
        ax.set(xlabel=time_label, ylabel=format_measure_label(layout.labels, measure))
        if is_error_column(measure):
            separate_rate_curves([ax])
    layout.add_legend(style.create_legend_handle() for style in plotted_styles)
    layout.add_notes(
        describe_omitted_conditions(conditions, len(selected), len(results.conditions)),
        describe_merged_windows(curves, table_name),
        describe_undefined_measures(undefined),
    )
    mark_changes(layout, results, [(ax, condition_styles) for ax in axes], time_column)


@define_figure
def lexicon(layout: Layout, results: RunTables, conditions: NameSelection = None) -> None:
    """Plot the lexicon's size and precision over time.

    If the units are syllables and a corpus marks stress, also plot the share of polysyllabic
    entries that have initial stress.

    Args:
        results: A finished run.
        conditions: Names of conditions or cohorts. The default is up to 16 conditions.
    """
    require_corpus_run(results)
    environments = results.manifest["settings"]
    has_stress = any(environment["corpus"]["has_stress"] for environment in environments)
    uses_syllables = all(environment["unit"] == "syllable" for environment in environments)
    measures = ["lexicon_size", "lexicon_precision"]
    if has_stress and uses_syllables:
        measures.append("stress_initial_rate")
    _plot_time_series(layout, results, "curves", conditions, measures)


@define_figure
def hits_and_false_alarms(layout: Layout, results: RunTables) -> None:
    """Plot each condition's mean hit rate against its false-alarm rate. The diagonal is chance.

    Args:
        results: A finished run. With more than 16 conditions, points are coloured by cohort.
    """
    require_corpus_run(results)
    columns = ["false_alarm_rate", "hit_rate"]
    if results.summary[columns].dropna().empty:
        raise InputError(
            "hits_and_false_alarms requires speech with gaps both between and inside words, but "
            "hit_rate or false_alarm_rate is undefined for every learner of this run."
        )
    if len(results.conditions) <= MAX_PLOTTED_SERIES:
        hue, styles = (
            "condition",
            assign_condition_styles(select_conditions(results, None, layout.labels)),
        )
    else:
        hue, texts = "cohort", build_cohort_texts(results, layout.labels)
        styles = {
            name: style._replace(label=texts[name])
            for name, style in assign_series_styles(texts).items()
        }
    sources = [(source, source.conditions["condition"]) for source in (results, results.baseline)]
    layout.data_source = partial(iter_table_data, sources, "summary", columns)
    (ax,) = layout.create_panels(height=min(layout.width - 0.75, 3.2))
    ax.plot([0, 1], [0, 1], "-", color=LIGHT_GREY, lw=scale_line_width(0.7), zorder=0)
    baseline_style = get_baseline_style(results, layout.labels)
    baseline = results.baseline.summary.groupby("condition")[columns].mean()
    x, y = baseline.to_numpy().T
    ax.scatter(x, y, scale_marker_area(2), GREY, marker="*", clip_on=False)
    groups = results.summary.groupby(list(dict.fromkeys([hue, "condition"])), sort=False)
    for name, rows in groups[columns].mean().groupby(level=0, sort=False):
        ax.scatter(
            rows[columns[0]],
            rows[columns[1]],
            s=scale_marker_area(1.6 if len(rows) < 50 else 1),
            color=styles[name].colour,
            marker=styles[name].marker,
            edgecolors="white",
            linewidths=0.4,
            clip_on=False,
        )
    x_label, y_label = map(layout.labels.format_column, columns)
    ax.set(xlabel=x_label, ylabel=y_label, xlim=(0, 1), ylim=(0, 1), aspect="equal")
    layout.add_legend(
        style._replace(linestyle="").create_legend_handle(True)
        for style in (*styles.values(), baseline_style)
    )


@define_figure
def tp_settling(layout: Layout, results: RunTables) -> None:
    """Plot the change in transitional probabilities per 1,000 syllables (Gambell & Yang, Figure 1).

    Args:
        results: A finished run that has the `tp_settling` table.
    """
    if "tp_settling" not in results.tables or results.tp_settling.empty:
        raise InputError(
            "tp_settling requires an unpooled run with [analysis] replication = "
            f"'gambell-yang-2005' and >= 1,000 syllables; got the run '{results.manifest['name']}'."
        )
    labels = {"change": "all pairs", "change_of_known_pairs": "pairs heard before"}
    layout.data_source = partial(_iter_settling_data, results, list(labels))
    (ax,) = layout.create_panels(aspect=0.5)
    for column, style in assign_series_styles(labels).items():
        x, y = results.tp_settling[["units", column]].to_numpy().T
        label = layout.labels.get_text(column, labels[column])
        marker = style.marker * (len(x) == 1)
        layout.add_legend(
            ax.plot(x, y, color=style.colour, ls=style.linestyle, marker=marker, label=label)
        )
    band_label = "published, after 100,000 syllables"
    layout.add_legend([ax.axhspan(10, 30, color=GREY, alpha=0.2, lw=0, label=band_label)])
    ax.set(xlabel="syllables heard", ylabel="Σ |ΔTP| over 1,000 syllables", ylim=(0, None))


def _iter_settling_data(results: RunTables, measures: list[str]) -> Iterator[pd.DataFrame]:
    """Yield the `tp_settling` table in long format. It describes the corpus, not a learner."""
    yield results.tp_settling.melt("units", measures, "measure")
