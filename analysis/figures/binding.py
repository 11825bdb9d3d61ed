"""The figure of binding and word learning, with one point per child."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from firstwords.agents.core.errors import InputError
from firstwords.analysis.children.binding import (
    BINDING_MEASURES,
    binding,
    binding_by_child,
    find_pooled_null_conditions,
    is_binding_superseded,
)
from firstwords.analysis.children.null_learners import include_null_learners
from firstwords.analysis.children.pooling import PooledResults, strip_child_from_conditions
from firstwords.analysis.figures.data import iter_table_data
from firstwords.analysis.figures.decorator import define_figure
from firstwords.analysis.figures.layout import Layout
from firstwords.analysis.figures.selection import (
    MAX_PLOTTED_SERIES,
    NameSelection,
    describe_omitted_conditions,
)
from firstwords.analysis.figures.style import (
    GREY,
    SeriesStyle,
    assign_series_styles,
    plot_reference_line,
    scale_marker_area,
)
from firstwords.analysis.results.arguments import parse_names
from firstwords.analysis.results.tables import RunTables
from firstwords.analysis.statistics.labels import mark_null_label

_NULL_STYLE = SeriesStyle("one child, null learner", GREY, "s", linestyle="")
_MEAN_STYLE = SeriesStyle("mean and 95% interval over children", "black", "D")
_AXIS_LABELS = {"binding": "binding (word pairs)", "word_learning": "word learning (single words)"}


@define_figure
def binding_points(layout: Layout, results: RunTables, conditions: NameSelection = None) -> None:
    """Plot each child's binding and word learning, with means and 95% intervals over children.

    The null learners of the selected conditions are drawn below them.

    Args:
        results: A finished run that measured binding.
        conditions: Names of cohorts, or of conditions as `analysis.binding` returns them. The
            default is up to 16 conditions.

    Example:
        binding_points(results, ["tp", "subtractive"])
    """
    if isinstance(results, PooledResults):  # binding is pooled over children in any case
        results = results.unpooled_results
    points = binding_by_child(results)
    names = _select_names(results, conditions)
    points = points[points["condition"].isin(names)]
    measures = [measure for measure in BINDING_MEASURES if points[measure].notna().any()]
    if not measures:
        raise InputError("no child in this run has enough speech to measure binding.")
    layout.data_source = partial(_iter_binding_data, results, names, measures)
    table = include_null_learners(results).conditions
    cohorts = dict(zip(strip_child_from_conditions(table), table["cohort"], strict=True))
    null_names = set(points.loc[points["reference"], "condition"])
    row_labels = [
        layout.labels.format_condition(
            name, cohorts[name], mark_null_label(name) if name in null_names else name
        )
        for name in names
    ]
    child_style = assign_series_styles(["one child"], ["#0072B2"])["one child"]._replace(
        linestyle=""
    )
    axes = layout.create_row_panels(len(measures), row_labels, 0.26, 0.95, sharex=True)
    for ax, measure in zip(axes, measures, strict=True):
        means = binding(results, measure).set_index("condition")
        plot_reference_line(ax, x=0)
        for y, name in enumerate(names):
            values, mean = points.loc[points["condition"] == name, measure], means.loc[name]
            style = _NULL_STYLE if mean["reference"] else child_style
            y_offsets = np.linspace(-0.3, 0.3, len(values) + 2)[1:-1]
            ax.scatter(
                values,
                y + y_offsets,
                scale_marker_area(0.8),
                color=style.colour,
                marker=style.marker,
                alpha=0.5,
                lw=0,
            )
            ax.plot([mean["low"], mean["high"]], [y, y], color="black")
            ax.plot(mean[measure], y, "D", color="black")
        label = "binding (superseded)" if is_binding_superseded(results) else _AXIS_LABELS[measure]
        ax.set_xlabel(layout.labels.get_text(measure, label))
    styles = [child_style, *[_NULL_STYLE] * points["reference"].any().item(), _MEAN_STYLE]
    layout.add_legend(style.create_legend_handle(True) for style in styles)
    is_cohort = ~means["reference"]
    layout.add_notes(
        describe_omitted_conditions(conditions, is_cohort[names].sum(), is_cohort.sum())
    )


def _iter_binding_data(
    results: RunTables, names: list[str], measures: list[str]
) -> Iterator[pd.DataFrame]:
    """Yield each learner's `measures`. Its `condition` is one of `names`, which omit the child."""
    sources = [
        (
            source,
            source.conditions["condition"][
                strip_child_from_conditions(source.conditions).isin(names)
            ],
        )
        for source in (results, results.null_learners)
        if source.tables
    ]
    for rows in iter_table_data(sources, "binding", measures, ["pairs", "words"]):
        yield rows.assign(condition=strip_child_from_conditions(rows))


def _select_names(results: RunTables, conditions: NameSelection) -> list[str]:
    """Return the names in `conditions`, followed by those of their null learners."""
    null_conditions = find_pooled_null_conditions(results)
    all_names = binding_by_child(results)["condition"].unique().tolist()
    if conditions is None:
        selected = list(null_conditions)[:MAX_PLOTTED_SERIES]
    else:
        table = results.conditions
        is_measured = (pooled_names := strip_child_from_conditions(table)).isin(all_names)
        cohorts = table.loc[is_measured, "cohort"]
        selected = parse_names(
            "conditions", conditions, [*all_names, *cohorts], "conditions that have a binding value"
        )
        selected += pooled_names[table["cohort"].isin(selected)].tolist()
    null_names = [null_name for name in selected for null_name in null_conditions.get(name, ())]
    return [name for name in all_names if name in {*selected, *null_names}]
