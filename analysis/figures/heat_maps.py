"""The figure of an outcome measure over two swept keys."""

from functools import partial

import numpy as np

from firstwords.agents.core.errors import InputError
from firstwords.analysis.figures.cells import annotate_cells, plot_cells
from firstwords.analysis.figures.data import iter_table_data
from firstwords.analysis.figures.decorator import define_figure
from firstwords.analysis.figures.layout import Layout
from firstwords.analysis.figures.scales import set_parameter_scale
from firstwords.analysis.figures.selection import build_cohort_texts, format_measure_label
from firstwords.analysis.figures.style import (
    scale_marker_area,
)
from firstwords.analysis.figures.sweep_outcomes import (
    build_level_labels,
    build_outcome_table,
    convert_to_positions,
    describe_averaging,
    get_levels,
    has_numeric_values,
    is_sampled_design,
    list_other_keys,
    list_outcomes,
    resolve_varying_key,
)
from firstwords.analysis.results.arguments import check_name
from firstwords.analysis.results.tables import RunTables
from firstwords.analysis.statistics.sensitivity import list_default_measures

_MAX_LABELLED_LEVELS = 40  # of an axis; with more, numeric levels are points on a scale


@define_figure
def heat_map(
    layout: Layout,
    results: RunTables,
    x: str | None = None,
    y: str | None = None,
    measure: str | None = None,
) -> None:
    """Plot the mean of a measure over two swept keys, with one panel per cohort that has both.

    Args:
        results: A finished run.
        x: The key on the horizontal axis. The default is the first key that varies, other than `y`.
        y: The key on the vertical axis. The default is the first key that varies, other than `x`.
        measure: A column of `summary`. The default is token F, or accuracy in an experiment.
    """
    x = resolve_varying_key(results, "x", x, y)
    y = resolve_varying_key(results, "y", y, x)
    if x == y:
        raise InputError(f"x and y must be different keys; got '{x}' for both.")
    if results.summary.dropna(subset=[x, y]).empty:
        raise InputError(f"x and y must both vary in at least one cohort; got x='{x}', y='{y}'.")
    if measure is None:
        measure = list_default_measures(results)[0]
    check_name("measure", measure, list_outcomes(results, [x, y]), "a measure of summary")
    learners = build_outcome_table(results, [measure], [x, y])
    learners = learners[learners.groupby("cohort")[measure].transform("count") > 0]
    layout.data_source = partial(
        iter_table_data, [(results, learners["condition"].unique())], "summary", [measure], [x, y]
    )
    cells = learners.groupby(["cohort", x, y, "condition"], sort=False)[measure].mean()
    cells = cells.groupby(level=[0, 1, 2], sort=False).mean().reset_index()
    labels, titles = layout.labels, build_cohort_texts(results, layout.labels)
    limits = cells[measure].min(), cells[measure].max()
    is_sampled = is_sampled_design(results) or "drawn." in x + y
    is_grid = not is_sampled and cells[[x, y]].nunique().max() <= _MAX_LABELLED_LEVELS
    cohorts, y_levels = cells["cohort"].unique(), build_level_labels(cells[y])
    if is_grid or not has_numeric_values(cells[y]):
        row_height = np.clip((2 if len(cohorts) == 1 else 1.2) / len(y_levels), 0.13, 0.5)
        axes = layout.create_row_panels(len(cohorts), list(y_levels.values()), row_height, 1.9)
        for ax in axes:
            ax.invert_yaxis()
    else:
        axes = layout.create_panels(len(cohorts), 2.4, sharex=True, sharey=True)
    points = cells.assign(_x=convert_to_positions(cells[x]), _y=convert_to_positions(cells[y]))
    meshes = []
    for ax, cohort in zip(axes, cohorts, strict=True):
        rows = points[points["cohort"] == cohort]
        ax.set(title=titles[cohort], xlabel=labels.format_column(x), ylabel=labels.format_column(y))
        if is_grid:
            grid = rows.pivot(index=y, columns=x, values=measure)
            grid = grid.reindex(index=get_levels(cells[y]), columns=get_levels(cells[x]))
            meshes.append(plot_cells(ax, grid.to_numpy(float), None, limits))
        else:
            size = scale_marker_area(np.clip(20 / np.sqrt(len(rows)), 0.6, 1.7))
            options = {"vmin": limits[0], "vmax": limits[1], "rasterized": len(rows) > 2000}
            ax.scatter(rows["_x"], rows["_y"], size, rows[measure], lw=0, **options)
        if is_grid or not has_numeric_values(cells[x]):
            layout.set_x_categories(ax, build_level_labels(cells[x]).values())
    for ax in () if is_grid else axes:
        for axis_name, key in ("x", x), ("y", y):
            if has_numeric_values(cells[key]):
                set_parameter_scale(ax, axis_name, cells[key])
    layout.add_colourbar(axes[0].collections[0], format_measure_label(labels, measure))
    number_format = "{:,.0f}" if limits[1] >= 100 else "{:.1f}" if limits[1] >= 10 else "{:.3f}"
    for ax, mesh in zip(axes, meshes, strict=False):
        annotate_cells(ax, mesh, number_format, layout.estimate_panel_size())
    if not is_sampled:
        layout.add_notes(describe_averaging(labels, list_other_keys(results, learners, [x, y])))
