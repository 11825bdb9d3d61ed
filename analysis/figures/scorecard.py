"""The scorecard figure: one panel per measure and data set, with one row per strategy."""

import math
from functools import partial

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from firstwords.agents.core.errors import InputError
from firstwords.analysis.figures.decorator import define_figure
from firstwords.analysis.figures.fonts import find_fonts
from firstwords.analysis.figures.layout import Layout
from firstwords.analysis.figures.style import GREY
from firstwords.analysis.figures.text import set_literal_text
from firstwords.analysis.statistics.scorecard import (
    BINDING,
    LIKENESS_MEASURES,
    OVERALL_STAGE,
    RMSE,
    SHARE_REPRODUCED,
    SOURCE_LABELLED_LIKENESS,
    TOKEN_F,
    WORD_LEARNING,
    format_strategy_labels,
    get_stress_by_strategy,
)

_UNFITTED_STYLE, _FITTED_STYLE = ("#332288", "o"), ("#CC6677", "D")  # (colour, marker)
_NULL_STYLE = (GREY, "s")
_CHANCE_RANGE_COLOUR = "#EEDDAA"
_CHANCE_LEVELS = {BINDING: 0, WORD_LEARNING: 0} | dict.fromkeys(LIKENESS_MEASURES, 0.5)
_AXIS_LABELS = {
    SOURCE_LABELLED_LIKENESS: "child-likeness, source-labelled",
    RMSE: "RMSE (lower is better)",
    SHARE_REPRODUCED: "share reproduced",
}


@define_figure
def plot_scorecard(layout: Layout, scores: pd.DataFrame) -> None:
    """Plot a scorecard's `scores` table. Raise InputError if every `value` is missing."""
    if scores["value"].isna().all():
        raise InputError("the scorecard cannot be plotted: every value in scores is missing.")
    stress_by_strategy = get_stress_by_strategy(scores)
    strategies, groups = list(stress_by_strategy), scores.groupby(["measure", "data"], sort=False)
    panels = [(key, rows) for key, rows in groups if rows["value"].notna().any()]
    row_labels = [
        layout.labels.get_text(
            name, label if stress in ("", "none") else f"{label} (stress: {stress})"
        )
        for (name, stress), label in zip(
            stress_by_strategy.items(), format_strategy_labels(scores).values(), strict=True
        )
    ]
    layout.data_source = partial(iter, [scores])
    axes = layout.create_row_panels(len(panels), row_labels, 0.15, 0.9)
    for ax, ((measure, data), rows) in zip(axes, panels, strict=True):
        _plot_panel(ax, measure, rows.assign(y=rows["strategy"].map(strategies.index)))
        ax.set_title(layout.labels.get_text(data))
        ax.set_xlabel(layout.labels.get_text(measure, _AXIS_LABELS.get(measure, measure)))
    layout.add_legend(_create_legend_handles(scores.dropna(subset="value")))


def find_unrenderable_names(scores: pd.DataFrame) -> list[str]:
    """Return the strategy and corpus names with a character that no installed font covers."""
    _, missing = find_fonts("".join(_collect_displayed_names(scores)))
    return [name for name in _collect_displayed_names(scores) if missing.intersection(name)]


def _collect_displayed_names(scores: pd.DataFrame) -> list[str]:
    return [*scores["strategy"].unique(), *scores["data"].unique()]


def _plot_panel(ax: Axes, measure: str, scores: pd.DataFrame) -> None:
    """Plot the `scores` of one measure and data set. Column `y` is each strategy's row index."""
    overall, early, late = (
        scores[scores["stage"] == stage] for stage in (OVERALL_STAGE, "early", "late")
    )
    has_stages = late["value"].notna().any()
    main_scores = late if has_stages else overall
    for y in main_scores["y"][main_scores["y"] % 2 == 0]:
        ax.axhspan(y - 0.5, y + 0.5, color="#F3F3F3", lw=0, zorder=0)
    if measure in _CHANCE_LEVELS:
        ax.axvline(_CHANCE_LEVELS[measure], color="#BBBBBB", lw=1, zorder=1)
    if len(rows := overall.dropna(subset="chance_low")):
        widths = rows["chance_high"] - rows["chance_low"]
        ax.barh(rows["y"], widths, 1, rows["chance_low"], color=_CHANCE_RANGE_COLOUR, lw=0)
    if has_stages:
        ax.hlines(late["y"], early["value"], late["value"], "#BBBBBB", lw=2.5)
        _plot_points(ax, early, is_hollow=True)
    _plot_points(ax, main_scores)
    for row in main_scores.itertuples():
        if math.isnan(row.value):
            transform = ax.get_yaxis_transform()
            ax.text(0.04, row.y, "n/a", transform=transform, color=GREY, va="center", size="small")
        elif markers := "†" * bool(row.note) + "▲" * bool(row.beats_null):
            position = (row.value if math.isnan(row.high) else row.high, row.y)
            set_literal_text(
                ax.annotate("", position, (3, -2), textcoords="offset points", size="small"),
                markers,
            )
    if measure in (TOKEN_F, *LIKENESS_MEASURES, SHARE_REPRODUCED):
        ax.set(xlim=(0, 1), xticks=(0, 0.5, 1))
    else:
        ax.margins(x=0.12)
        ax.set_xlim(left=0 if measure == RMSE else None)
    ax.tick_params(axis="y", length=0)


def _plot_points(ax: Axes, scores: pd.DataFrame, is_hollow: bool = False) -> None:
    groups = scores.dropna(subset="value").groupby(["reference", "fitted"])
    for (is_null, is_fitted), rows in groups:
        colour, marker = _NULL_STYLE if is_null else _FITTED_STYLE if is_fitted else _UNFITTED_STYLE
        ax.hlines(rows["y"], rows["low"], rows["high"], colour, zorder=2)
        face_colour = "white" if is_hollow else colour
        ax.plot(rows["value"], rows["y"], marker, color=colour, mfc=face_colour, clip_on=False)


def _create_legend_handles(scores: pd.DataFrame) -> list[Artist]:
    """Return legend handles for the symbols that `scores` uses."""

    def create_point_handle(
        label: str, style: tuple[str, str], face_colour: str | None = None
    ) -> Line2D:
        return Line2D([], [], color=style[0], marker=style[1], mfc=face_colour, ls="", label=label)

    has_stages = (scores["stage"] != OVERALL_STAGE).any()
    handles: list[Artist] = []
    if has_stages:
        handles.append(create_point_handle("early", _UNFITTED_STYLE, "white"))
    handles.append(
        create_point_handle("late, or overall" if has_stages else "overall", _UNFITTED_STYLE)
    )
    if scores["fitted"].any():
        handles.append(create_point_handle("fitted to these data", _FITTED_STYLE))
    if scores["fitted_to_superseded"].any():
        handles.append(Line2D([], [], ls="", label="(CHILDES: superseded binding)"))
    if scores["reference"].any():
        handles.append(create_point_handle("null learner", _NULL_STYLE))
    if (scores["high"] > scores["low"]).any():
        handles.append(Line2D([], [], color=_UNFITTED_STYLE[0], label="95% interval"))
    if scores["measure"].isin(list(_CHANCE_LEVELS)).any():
        handles.append(Line2D([], [], color="#BBBBBB", marker="|", ms=10, ls="", label="chance"))
    if scores["chance_low"].notna().any():
        handles.append(Patch(color=_CHANCE_RANGE_COLOUR, label="95% of a coin's scores"))
    if scores["beats_null"].any():
        handles.append(Line2D([], [], ls="", label="▲ beats chance and all nulls"))
    if (scores["note"] != "").any():
        handles.append(Line2D([], [], ls="", label="† not comparable; see the notes"))
    if (scores["stress"] == "none").any():
        handles.append(Line2D([], [], ls="", label="corpora: no stress unless named"))
    return handles
