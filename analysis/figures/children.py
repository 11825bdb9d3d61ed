"""Figures that compare learners with children's attested errors."""

from collections.abc import Iterator
from functools import partial
from itertools import cycle

import pandas as pd
from matplotlib.axes import Axes

from firstwords.agents.core.errors import InputError
from firstwords.analysis.children import attested_errors
from firstwords.analysis.children.attested_errors import ALL_REPORTS, SOURCE_LABELLED_REPORTS
from firstwords.analysis.children.catalogue import MODEL_LABELLED
from firstwords.analysis.children.null_learners import find_null_conditions, include_null_learners
from firstwords.analysis.children.thresholds import MIN_OPPORTUNITIES
from firstwords.analysis.figures.cells import annotate_cells, plot_cells
from firstwords.analysis.figures.data import iter_table_data
from firstwords.analysis.figures.decorator import define_figure
from firstwords.analysis.figures.error_groups import KIND_STYLES
from firstwords.analysis.figures.labels import Labels
from firstwords.analysis.figures.layout import Layout
from firstwords.analysis.figures.rc_params import get_user_rc_params
from firstwords.analysis.figures.selection import (
    NameSelection,
    describe_omitted_conditions,
    require_corpus_run,
    select_conditions,
)
from firstwords.analysis.figures.style import (
    GREY,
    SeriesStyle,
    assign_series_styles,
    plot_point_intervals,
    scale_marker_area,
)
from firstwords.analysis.results.tables import RunTables
from firstwords.analysis.statistics.labels import (
    format_mean_count,
    format_null_label,
    mark_null_label,
)

_NULL_MARKERS = "sv^D<>"
_NULL_ROW_OFFSET = 0.3  # of the distance between two conditions' rows

type _Sources = list[tuple[RunTables, pd.Series]]  # the run and its null learners, with names


@define_figure
def child_likeness(
    layout: Layout,
    results: RunTables,
    conditions: NameSelection = None,
    catalogue: str | None = None,
) -> None:
    """Plot child-likeness by error kind, with intervals over families of targets. Chance is 0.5.

    Source-labelled targets have a panel of their own. Below each condition, in grey, are the null
    learners that heard its speech. At the right is the number of targets that it never makes.
    A kind with fewer than five targets is omitted, unless every kind has fewer than five.

    Args:
        results: A finished run.
        conditions: Names of conditions or cohorts. The default is up to 16 conditions.
        catalogue: "built-in" or "own". The default is both.
    """
    _require_catalogue(results, catalogue)
    selected = select_conditions(results, conditions, layout.labels)
    likeness = attested_errors.compute_child_likeness_by_source(results, catalogue)
    likeness = likeness.rename(columns={"child_likeness": "mean"})
    selected = selected.assign(y=range(len(selected)))
    rows = likeness.merge(selected[["condition", "y"]])
    if rows["mean"].isna().all():
        raise InputError(
            f"child_likeness requires an attested error with >= {MIN_OPPORTUNITIES} opportunities "
            "and matched controls, but the selected conditions have none. Use more speech."
        )
    null_learners = _select_null_learners(results, selected)
    null_rows = likeness.merge(null_learners)
    kinds = set(rows.loc[rows["targets"] >= attested_errors.MIN_TARGETS, "kind"])
    panels = [
        (kind, subset)
        for kind in KIND_STYLES
        for subset in (ALL_REPORTS, SOURCE_LABELLED_REPORTS)
        if (kind in kinds or not kinds)
        and ((rows["kind"] == kind) & (rows["reports"] == subset)).any()
    ]
    null_styles = {
        cohort: SeriesStyle(_format_null_cohort(results, cohort, layout.labels), GREY, marker, "")
        for cohort, marker in zip(null_rows["cohort"].unique(), cycle(_NULL_MARKERS))
    }
    sources = [
        (results, selected["condition"]),
        (results.null_learners, null_learners["condition"]),
    ]
    layout.data_source = partial(_iter_likeness_data, sources, catalogue, panels)
    colours = assign_series_styles(KIND_STYLES, [style.colour for style in KIND_STYLES.values()])
    axes = layout.create_row_panels(len(panels), selected["label"].tolist(), 0.28, 1.0, 0.4)
    for ax, (kind, subset) in zip(axes, panels, strict=True):
        means, null_means = (
            table[(table["kind"] == kind) & (table["reports"] == subset)]
            for table in (rows, null_rows)
        )
        plot_point_intervals(ax, means, colours[kind].colour)
        for cohort, points in null_means.groupby("cohort"):
            y = points["y"] + _NULL_ROW_OFFSET
            marker = null_styles[cohort].marker
            ax.scatter(
                points["mean"],
                y,
                scale_marker_area(0.8),
                GREY,
                marker=marker,
                alpha=0.7,
                lw=0,
                clip_on=False,
            )
        _annotate_never_made(ax, means)
        ax.set(
            title=f"{layout.labels.get_text(kind, f'{kind} errors')},\n{subset} targets",
            xlabel=layout.labels.get_text("child_likeness", "child-likeness (0.5 is chance)"),
        )
    layout.add_legend(style.create_legend_handle(True) for style in null_styles.values())
    omitted_kinds = sorted(set(rows["kind"]) - {kind for kind, _ in panels})
    layout.add_notes(
        describe_omitted_conditions(conditions, len(selected), len(results.conditions)),
        f"With fewer than {attested_errors.MIN_TARGETS} targets, {' and '.join(omitted_kinds)} "
        "errors are not shown; analysis.child_likeness returns them." * bool(omitted_kinds),
        "At the right: the targets that are never made, of all that are ranked.",
    )


def _iter_likeness_data(
    sources: _Sources, catalogue: str | None, panels: list[tuple[str, str]]
) -> Iterator[pd.DataFrame]:
    """Yield each learner's percentile of each ranked target. `source_labelled` marks a subset."""
    results, kinds = sources[0][0], {kind for kind, _ in panels}
    reports = attested_errors.select_catalogue(results, catalogue)
    source_labelled = reports.loc[reports["labelled_by"] != MODEL_LABELLED, "target"]
    targets = attested_errors.by_target(results, catalogue=catalogue)
    targets = targets[(targets["status"] == "ranked") & targets["kind"].isin(kinds)]
    targets = targets.assign(source_labelled=targets["target"].isin(source_labelled))
    yield from _iter_target_data(sources, targets, "percentile", ["family", "source_labelled"])


def _iter_target_data(
    sources: _Sources, targets: pd.DataFrame, measure: str, keys: list[str]
) -> Iterator[pd.DataFrame]:
    """Yield each learner's `measure` of `targets`, rows of `by_target`, with their `keys`."""

    def select_rows(rows: pd.DataFrame) -> pd.DataFrame:
        return rows[rows["stage"] == "all"].merge(targets[["condition", "target", *keys]])

    return iter_table_data(sources, "attested", [measure], ["kind", "target", *keys], select_rows)


def _require_catalogue(results: RunTables, name: str | None) -> None:
    require_corpus_run(results)
    if "attested" not in results.tables:
        raise InputError(
            "this figure requires a catalogue of attested errors that applies to the corpus, but "
            "this run has none. Set [analysis] attested in the scenario."
        )
    attested_errors.select_catalogue(results, name)  # raises InputError for an invalid name


def _format_null_cohort(results: RunTables, strategy_name: str, labels: Labels) -> str:
    name = format_null_label(results, strategy_name)
    return labels.get_text(name, mark_null_label(name))


def _select_null_learners(results: RunTables, selected: pd.DataFrame) -> pd.DataFrame:
    """Return the `condition` and `cohort` of the null learners of each row `y` of `selected`."""
    null_conditions = find_null_conditions(results)
    pairs = [
        (null_name, y)
        for y, name in enumerate(selected["condition"])
        for null_name in null_conditions[name]
    ]
    cohorts = include_null_learners(results).conditions[["condition", "cohort"]]
    table = pd.DataFrame(pairs, columns=["condition", "y"])
    return table.astype({"condition": str, "y": int}).merge(cohorts)


def _annotate_never_made(ax: Axes, rows: pd.DataFrame) -> None:
    """Write each row's `never_made` and `targets` in a column at the right of `ax`."""
    for row in rows.itertuples():
        ax.annotate(
            f"{row.never_made}/{row.targets}",
            (1, row.y),
            (4, 0),
            xycoords=("axes fraction", "data"),
            textcoords="offset points",
            va="center",
            size="small",
        )


@define_figure
def attested_targets(
    layout: Layout,
    results: RunTables,
    conditions: NameSelection = None,
    catalogue: str | None = None,
) -> None:
    """Plot each condition's rate of each attested error that it had an opportunity to make.

    The last columns are the null learners, averaged over the selected conditions' environments.

    Args:
        results: A finished run.
        conditions: Names of conditions or cohorts. The default is up to 16 conditions.
        catalogue: "built-in" or "own". The default is both.
    """
    _require_catalogue(results, catalogue)
    selected = select_conditions(results, conditions, layout.labels)
    all_rows = attested_errors.by_target(results, catalogue=catalogue).dropna(subset="rate")
    rows = all_rows[all_rows["condition"].isin(selected["condition"])]
    if rows.empty:
        raise InputError(
            "attested_targets requires an attested error with >= 1 opportunity, but the selected "
            "conditions have none. Use more speech."
        )
    null_learners = _select_null_learners(results, selected).drop_duplicates("condition")
    null_rates = all_rows.merge(null_learners).groupby(["cohort", "target"], sort=False)["rate"]
    targets = rows.groupby(["kind", "target", "child_units"])["opportunities"].mean().reset_index()
    targets = targets.sort_values(["kind", "opportunities"], ascending=False)
    grid = rows.pivot(index="target", columns="condition", values="rate")
    grid = grid.reindex(index=targets["target"], columns=selected["condition"])
    column_labels = selected["label"].tolist()
    if len(null_learners):
        null_grid = null_rates.mean().unstack("cohort")
        column_labels += [_format_null_cohort(results, name, layout.labels) for name in null_grid]
        grid = pd.concat([grid, null_grid.reindex(grid.index)], axis=1)
    sources = [
        (results, selected["condition"]),
        (results.null_learners, null_learners["condition"]),
    ]
    shown_rows = all_rows[all_rows["target"].isin(targets["target"])]
    layout.data_source = partial(_iter_target_data, sources, shown_rows, "rate", ["child_units"])
    row_labels = [
        f"{layout.labels.get_text(row.child_units)} ({format_mean_count(row.opportunities)})"
        for row in targets.itertuples()
    ]
    (ax,) = layout.create_row_panels(1, row_labels, 0.13)
    ax.set_ylabel("the child's units (mean times heard)")
    mesh = plot_cells(
        ax, grid.to_numpy(float), get_user_rc_params().get("image.cmap", "GnBu"), (0, 1)
    )
    layout.set_x_categories(ax, column_labels)
    layout.add_colourbar(mesh, layout.labels.get_text("rate", "share of opportunities"))
    annotate_cells(ax, mesh, "{:.2f}", layout.estimate_panel_size())
    if len(null_learners):
        ax.axvline(len(selected) - 0.5, color="white", ls="-", lw=3)
    layout.add_notes(
        describe_omitted_conditions(conditions, len(selected), len(results.conditions))
    )
