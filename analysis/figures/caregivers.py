"""The figure of scores and errors on each caregiver's speech."""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import batched

import pandas as pd

from firstwords.agents.core.errors import InputError
from firstwords.analysis.figures.changes import mark_changes
from firstwords.analysis.figures.decorator import define_figure
from firstwords.analysis.figures.layout import Layout
from firstwords.analysis.figures.scales import (
    separate_rate_curves,
)
from firstwords.analysis.figures.selection import (
    NameSelection,
    assign_condition_styles,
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
    SeriesStyle,
    plot_mean_with_band,
)
from firstwords.analysis.figures.windows import (
    describe_merged_windows,
    iter_curve_data,
    read_merged_windows,
)
from firstwords.analysis.results.arguments import parse_names
from firstwords.analysis.results.tables import RunTables
from firstwords.analysis.statistics.error_counts import convert_to_rates, is_error_column
from firstwords.analysis.statistics.input_metadata import list_caregiver_names
from firstwords.analysis.statistics.intervals import summarise

_TABLE_NAME = "by_caregiver"


@define_figure
def by_caregiver(
    layout: Layout,
    results: RunTables,
    conditions: NameSelection = None,
    measures: str | Sequence[str] = ("token_f", "missed_boundaries", "false_boundaries"),
) -> None:
    """Plot scores and errors over time, with a panel for each caregiver's speech and measure.

    Errors are per 1,000 true words of that caregiver. A line has a gap while it is silent.

    Args:
        results: A finished run with several caregivers.
        conditions: Names of conditions or cohorts. The default is up to 16 conditions.
        measures: Columns of `by_caregiver`, one per row of panels.

    Example:
        by_caregiver(results, measures=["type_f", "function_word_boundaries"])
    """
    require_corpus_run(results)
    if _TABLE_NAME not in results.tables:
        raise InputError(
            "by_caregiver requires an unpooled run with the table by_caregiver, which needs "
            f"several caregivers; got the run '{results.manifest['name']}'."
        )
    selected = select_conditions(results, conditions, layout.labels)
    measures = parse_names(
        "measures", measures, list_measures(results, _TABLE_NAME), f"measures of {_TABLE_NAME}"
    )
    time_column, time_label = get_time_axis(results, layout.labels)
    rates = _read_rates(results, selected["condition"], time_column, measures)
    measures, undefined = partition_measures(rates, measures, _TABLE_NAME)
    names = [name for name in list_caregiver_names(results) if rates["caregiver"].eq(name).any()]
    baseline_names = select_baselines(results, selected)["condition"]
    baseline_rates = _read_rates(results.baseline, baseline_names, time_column, measures)
    styles = assign_condition_styles(selected)
    sources = [(results, selected["condition"]), (results.baseline, baseline_names)]
    layout.data_source = partial(iter_curve_data, sources, _TABLE_NAME, measures, ["caregiver"])
    # A divisor, so that no row has panels of two measures.
    column_count = max(
        count for count in range(1, layout.count_columns(1.2, 0.8) + 1) if len(names) % count == 0
    )
    axes = layout.create_panels(len(names) * len(measures), column_count=column_count, sharex=True)
    axes_by_measure = dict(zip(measures, batched(axes, len(names), strict=True), strict=True))
    plotted_styles: dict[SeriesStyle, None] = {}  # an ordered set
    for table, table_styles in (
        (rates, styles),
        (baseline_rates, dict.fromkeys(baseline_names, get_baseline_style(results, layout.labels))),
    ):
        means = summarise(table, measures, ["caregiver", time_column])
        for condition, condition_means in means.groupby("condition", sort=False):
            times = condition_means[time_column].drop_duplicates().sort_values()
            for (name, measure), rows in condition_means.groupby(["caregiver", "measure"]):
                ax = axes_by_measure[measure][names.index(name)]
                series = rows.set_index(time_column).reindex(times)
                plot_mean_with_band(ax, times, series, table_styles[condition])
            plotted_styles[table_styles[condition]] = None
    for measure, measure_axes in axes_by_measure.items():
        y_label = format_measure_label(layout.labels, measure)
        bottoms, tops = zip(*(ax.get_ylim() for ax in measure_axes if ax.lines), strict=True)
        for ax, name in zip(measure_axes, names, strict=True):
            ax.set(title=layout.labels.get_text(name), xlabel=time_label, ylabel=y_label)
            ax.set_ylim(min(bottoms), max(tops))
        if is_error_column(measure):
            separate_rate_curves(measure_axes)
    layout.add_legend(style.create_legend_handle() for style in plotted_styles)
    layout.add_notes(
        describe_omitted_conditions(conditions, len(selected), len(results.conditions)),
        describe_merged_windows(rates, _TABLE_NAME),
        describe_undefined_measures(undefined),
    )
    mark_changes(layout, results, [(ax, styles) for ax in axes], time_column)


def _read_rates(
    results: RunTables, conditions: Iterable[str], time_column: str, measures: list[str]
) -> pd.DataFrame:
    columns = [time_column, *measures]
    rows = read_merged_windows(results, _TABLE_NAME, conditions, columns, ["caregiver"])
    return convert_to_rates(rows, measures)
