"""Figures of experiments: forced-choice accuracy, and fits to published means."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from firstwords.agents.core.errors import InputError
from firstwords.analysis.figures.data import iter_table_data, melt_learner_rows
from firstwords.analysis.figures.decorator import define_figure
from firstwords.analysis.figures.labels import Labels
from firstwords.analysis.figures.layout import Layout
from firstwords.analysis.figures.scales import set_parameter_scale
from firstwords.analysis.figures.selection import (
    NameSelection,
    build_cohort_texts,
    describe_omitted_conditions,
    select_conditions,
)
from firstwords.analysis.figures.style import (
    SeriesStyle,
    assign_series_styles,
    format_parameter_value,
    plot_mean_with_band,
    plot_point_intervals,
    plot_reference_line,
    scale_line_width,
)
from firstwords.analysis.results.arguments import check_name, list_values
from firstwords.analysis.results.tables import RunTables
from firstwords.analysis.statistics.intervals import summarise
from firstwords.analysis.statistics.published import (
    compute_fits,
    find_unconstrained_keys,
    select_published_means,
)

_MAX_PLOTTED_CHOICE_CONDITIONS = 80
_MAX_PLOTTED_CELLS = 6


@define_figure
def choices(layout: Layout, results: RunTables, conditions: NameSelection = None) -> None:
    """Plot how often each condition chooses the target over the foil, in each contrast.

    Args:
        results: A finished run of an experiment.
        conditions: Names of conditions or cohorts. The default is all conditions if there are at
            most 80, or else a sample of them.
    """
    _require_experiment(results, "choices")
    should_plot_all = (
        conditions is None and len(results.conditions) <= _MAX_PLOTTED_CHOICE_CONDITIONS
    )
    selected = select_conditions(
        results,
        results.conditions["condition"].tolist() if should_plot_all else conditions,
        layout.labels,
    )
    selected = selected.assign(y=range(len(selected)))
    learners = results.read("contrasts", condition=selected["condition"])
    means = summarise(learners, "accuracy", "contrast").merge(
        selected[["condition", "y", "cohort"]]
    )
    layout.data_source = partial(
        iter_table_data, [(results, selected["condition"])], "contrasts", ["accuracy"], ["contrast"]
    )
    contrasts = means["contrast"].unique()
    styles = assign_series_styles(selected["cohort"].unique())
    axes = layout.create_row_panels(len(contrasts), selected["label"].tolist(), min_width=1.1)
    x_label = layout.labels.get_text("accuracy", "share choosing the first")
    for ax, contrast in zip(axes, contrasts, strict=True):
        rows = means[means["contrast"] == contrast]
        plot_point_intervals(ax, rows, [styles[cohort].colour for cohort in rows["cohort"]])
        ax.set(title=layout.labels.get_text(contrast), xlabel=x_label)
    layout.add_notes(
        describe_omitted_conditions(conditions, len(selected), len(results.conditions))
    )


@define_figure
def against_people(layout: Layout, results: RunTables, cohort: str | None = None) -> None:
    """Plot the published means with one cohort's six best-fitting cells of the sweep.

    Args:
        results: A finished run whose scenario has `[[published]]` values.
        cohort: The cohort's name. The default is the first cohort.
    """
    _require_experiment(results, "against_people")
    rows = _select_means_with_fits(results, layout.labels)
    cohorts, notes = rows["cohort"].unique().tolist(), []
    if cohort is None and len(cohorts) > 1:
        notes.append(f"1 of {len(cohorts)} cohorts is shown; to plot another, pass cohort.")
    cohort = cohorts[0] if cohort is None else cohort
    check_name("cohort", cohort, cohorts, "a cohort to which a published mean applies")
    rows = rows[rows["cohort"] == cohort]
    rmse_by_cell = rows.groupby("cell", sort=False)["rmse"].first()
    rows = rows[rows["cell"].isin(rmse_by_cell.nsmallest(_MAX_PLOTTED_CELLS).index)]
    if (shown_count := rows["cell"].nunique()) < len(rmse_by_cell):
        notes.append(
            f"The best-fitting {shown_count} of {len(rmse_by_cell):,} cells are shown; "
            "fit_to_people returns the fit of every cell."
        )
    _plot_published_comparison(layout, results, rows)
    layout.add_notes(*notes)


@define_figure
def plot_best_fits(layout: Layout, results: RunTables) -> None:
    """Plot the published means with each cohort's best-fitting cell of the sweep."""
    rows = _select_means_with_fits(results, layout.labels).query("best")
    _plot_published_comparison(layout, results, rows)


def build_cell_labels(
    results: RunTables, table: pd.DataFrame, keys: list[str], labels: Labels | None = None
) -> list[str]:
    """Return a label for each row of `table`: its cohort and its values of the swept `keys`."""
    texts = labels or Labels()
    cohort_labels = build_cohort_texts(results, texts)

    def format_cell_label(cohort: str, values: pd.Series) -> str:
        parameter_labels = (
            f"{texts.format_column(key)} {texts.get_text(format_parameter_value(value))}"
            for key, value in values.dropna().items()
        )
        return ", ".join([cohort_labels[cohort], *parameter_labels])

    return [format_cell_label(row["cohort"], row[keys]) for _, row in table.iterrows()]


def _require_experiment(results: RunTables, function_name: str) -> None:
    if not results.is_experiment:
        raise InputError(
            f"{function_name} requires an experiment, whose scenario has a [laboratory] table; got "
            f"the run '{results.manifest['name']}'."
        )


def _select_means_with_fits(results: RunTables, labels: Labels) -> pd.DataFrame:
    """Return `select_published_means` with each `cell`, its `cell_label`, `rmse` and `best`."""
    rows = select_published_means(results)
    if rows.empty:
        raise InputError(
            "this figure requires a [[published]] value that applies to the run, but its scenario "
            "has none."
        )
    keys = find_unconstrained_keys(results, rows)
    fits = compute_fits(rows, keys)
    fits["cell_label"] = build_cell_labels(results, fits, keys, labels)
    fits["cell"] = build_cell_labels(results, fits, keys)
    key_dtypes = dict.fromkeys(keys, object)
    cells = fits[["cohort", *keys, "cell", "cell_label", "rmse", "best"]].astype(key_dtypes)
    return rows.astype(key_dtypes).merge(cells)


def _iter_finding_data(results: RunTables, findings: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """Yield the learners' values behind each row of `findings`, with its published value."""
    table, keys = results.conditions, ["finding", "source", "contrast", "published"]
    for row in findings.itertuples():
        cell = table[table["condition"] == row.condition]
        cell_keys = ["cohort", *(key for key in results.manifest["swept"] if key not in row.where)]
        matches = table.merge(cell[cell_keys])
        for key, allowed in row.where.items():
            matches = matches[matches[key].isin(list_values(allowed))]
        contrast = row.contrast if isinstance(row.contrast, str) else ""
        rows = results.contrasts.query("contrast == @contrast") if contrast else results.summary
        rows = rows[rows["condition"].isin(matches["condition"])].assign(
            finding=row.finding, source=row.source, contrast=contrast, published=row.value
        )
        yield melt_learner_rows(results, rows, [row.measure], keys)


def _plot_published_comparison(layout: Layout, results: RunTables, rows: pd.DataFrame) -> None:
    """Plot simulated and published means, with one series per `cell` in `rows`.

    Draw curves if each finding specifies one numeric value of one swept key and there are more
    than two such points. Otherwise draw one row per finding.
    """
    layout.data_source = partial(_iter_finding_data, results, rows)
    cell_labels = dict(rows[["cell", "cell_label"]].to_numpy())
    styles = {
        cell: style._replace(label=cell_labels[cell])
        for cell, style in assign_series_styles(cell_labels).items()
    }
    sources = rows["source"].unique()
    human_label = layout.labels.get_text(sources[0] if len(sources) == 1 else "people")
    human_style = SeriesStyle(human_label, "black", "*", (0, (7, 3)))
    points = [(key, value) for where in rows["where"] for key, value in where.items()]
    has_single_keys = all(len(where) == 1 for where in rows["where"])
    is_numeric = all(type(value) in (int, float) for _, value in points)
    if has_single_keys and is_numeric and len(set(points)) > 2:
        keys, x_values = zip(*points, strict=True)
        rows = rows.assign(key=keys, x=x_values).sort_values("x", kind="stable")
        _plot_finding_curves(layout, rows, styles, human_style)
    else:
        _plot_finding_rows(layout, rows, styles, human_style)
        styles = {label: style._replace(linestyle="") for label, style in styles.items()}
        human_style = human_style._replace(linestyle="", marker="|")
    layout.add_legend(style.create_legend_handle(True) for style in (*styles.values(), human_style))


def _plot_finding_curves(
    layout: Layout, rows: pd.DataFrame, styles: dict[str, SeriesStyle], human_style: SeriesStyle
) -> None:
    """Plot accuracy against column `x`, with one panel per swept key in column `key`."""
    keys = list(rows.sort_index()["key"].unique())
    min_accuracy = rows[["mean", "value"]].min(axis=None)
    y_limits = min(0.45, min_accuracy - 0.03), 1.02
    for ax, key in zip(layout.create_panels(len(keys), 2.1, 0.58), keys, strict=True):
        key_rows = rows[rows["key"] == key]
        for cell, cell_rows in key_rows.groupby("cell", sort=False):
            plot_mean_with_band(ax, cell_rows["x"], cell_rows, styles[cell], show_markers=True)
        ax.plot(
            *key_rows.drop_duplicates("finding")[["x", "value"]].to_numpy(float).T,
            color=human_style.colour,
            marker=human_style.marker,
            ls=human_style.linestyle,
        )
        plot_reference_line(ax, y=0.5)
        x_label, y_label = map(layout.labels.format_column, (key, "accuracy"))
        ax.set(xlabel=x_label, ylabel=y_label, ylim=y_limits)
        set_parameter_scale(ax, "x", key_rows["x"])


def _plot_finding_rows(
    layout: Layout, rows: pd.DataFrame, styles: dict[str, SeriesStyle], human_style: SeriesStyle
) -> None:
    """Plot one row per finding, with a point and interval per cell and a tick for its `value`."""
    findings = rows.drop_duplicates("finding").set_index("finding").sort_index()
    labels = layout.labels
    row_labels = [
        row.note
        or ", ".join(f"{labels.format_column(key)} {value}" for key, value in row.where.items())
        or row.source
        for row in findings.itertuples()
    ]
    (ax,) = layout.create_row_panels(1, row_labels, 0.15 + 0.07 * len(styles))
    for index, (cell, style) in enumerate(styles.items()):
        cell_rows = rows[rows["cell"] == cell]
        y_offset = 0.7 * ((index + 0.5) / len(styles) - 0.5)
        y = findings.index.get_indexer(cell_rows["finding"]) + y_offset
        ax.hlines(y, cell_rows["low"], cell_rows["high"], [style.colour])
        ax.scatter(
            cell_rows["mean"], y, color=style.colour, marker=style.marker, zorder=3, clip_on=False
        )
    y = np.arange(len(findings))
    ax.vlines(findings["value"], y - 0.42, y + 0.42, human_style.colour, lw=scale_line_width(1.3))
    plot_reference_line(ax, x=0.5)
    ax.set(xlim=(0, 1), xlabel=labels.format_column("accuracy"))
