"""The live chart of error rates and accuracy, in the style of the report's figures."""

import io
import warnings
from collections import defaultdict
from threading import Lock
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from firstwords.analysis.figures.error_groups import CATEGORY_STYLES, KIND_STYLES
from firstwords.analysis.figures.rc_params import RC_PARAMS
from firstwords.analysis.figures.style import (
    SeriesStyle,
    assign_series_styles,
    format_column_label,
    format_count_axis,
    plot_mean_with_band,
)
from firstwords.analysis.statistics.error_counts import convert_to_rates, get_error_column

type ChangesByLearner = dict[str, list[dict[str, Any]]]  # the rows of `list_changes`

_MAX_LABELLED_CHANGES = 6  # per panel
_MAX_SHARED_RATIO = 5  # a panel shares the highest y limit, unless that would flatten it by more
_CHANGE_LABEL_STYLE = {"size": 8, "rotation": 90, "ha": "right", "va": "top", "parse_math": False}
_LINESTYLES = ("-", "--", "-.", ":")
_RENDER_LOCK = Lock()  # rcParams are global, and each browser tab has a thread
_PAGE_RC_PARAMS: dict[Any, Any] = {
    "svg.fonttype": "none",
    "lines.linewidth": 1.8,
    "axes.titlesize": 10,
    "font.size": 9.2,
}


def get_error_styles(is_classified: bool) -> dict[str, SeriesStyle]:
    """Return the style of each error category if `is_classified`, or else of each error kind."""
    return _assign_linestyles(CATEGORY_STYLES["boundaries"] if is_classified else KIND_STYLES)


def get_learner_styles(learner_names: list[str]) -> dict[str, SeriesStyle]:
    """Return the style of each of `learner_names`."""
    return _assign_linestyles(assign_series_styles(learner_names))


def plot_curves(
    curves: dict[str, pd.DataFrame], is_classified: bool, x_limit: int, changes: ChangesByLearner
) -> Figure:
    """Plot a panel of error rates for each learner, and one panel of every learner's token F.

    Args:
        curves: The rows of the "curves" table, by learner name.
        is_classified: Whether errors are grouped by category, or else by kind.
        x_limit: The end of the x axis, in utterances.
        changes: The points of each learner's schedules, to mark in its panel.
    """
    figure = Figure((11.5, 2.2))
    *error_axes, accuracy_ax = figure.subplots(1, len(curves) + 1)
    figure.subplots_adjust(0.066, 0.2, 0.975, 0.89, wspace=0.25)
    learner_styles = get_learner_styles(list(curves))
    column_styles = {
        get_error_column(group, "boundaries"): style
        for group, style in get_error_styles(is_classified).items()
    }
    max_rates: list[float] = []
    for ax, (name, counts) in zip(error_axes, curves.items(), strict=True):
        rates = convert_to_rates(counts, column_styles)
        for column, style in column_styles.items():
            plot_mean_with_band(ax, rates["heard"], _build_mean_table(rates[column]), style)
        plot_mean_with_band(
            accuracy_ax, rates["heard"], _build_mean_table(rates["token_f"]), learner_styles[name]
        )
        max_rates.append(rates[list(column_styles)].to_numpy().max(initial=10))
        ax.set_title(f"errors of {name:.30}")
        _mark_changes(ax, [row for row in changes[name] if 0 < row["heard"] <= x_limit])
    for ax, max_rate in zip(error_axes, max_rates, strict=True):
        is_shared = _MAX_SHARED_RATIO * max_rate >= max(max_rates)
        ax.set_ylim(0, 1.05 * (max(max_rates) if is_shared else max_rate))
    error_axes[0].set_ylabel("wrong boundaries\nper 1,000 true words")
    accuracy_ax.set(title=f"accuracy ({format_column_label('token_f')})", ylim=(0, 1))
    for ax in figure.axes:
        ax.set(xlim=(0, x_limit))
        ax.set_xlabel("utterances heard", labelpad=2)
        ax.locator_params("y", nbins=4)
        format_count_axis(ax)
    return figure


def render_svg(
    curves: dict[str, pd.DataFrame], is_classified: bool, x_limit: int, changes: ChangesByLearner
) -> str:
    """Return the figure of `plot_curves`, which takes the same arguments, as an <svg> element."""
    buffer = io.StringIO()
    with _RENDER_LOCK, mpl.rc_context(RC_PARAMS | _PAGE_RC_PARAMS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser renders the text
        plot_curves(curves, is_classified, x_limit, changes).savefig(buffer, format="svg")
    return "<svg" + buffer.getvalue().partition("<svg")[2]


def _mark_changes(ax: Axes, changes: list[dict[str, Any]]) -> None:
    """Draw a vertical line at the time of each of `changes`, with its values if they fit."""
    labels_by_time = defaultdict(list)
    for change in changes:
        labels_by_time[change["heard"]].append(f"{change['key']} {change['label']:.20}")
    transform = ax.get_xaxis_transform()
    if labels_by_time:
        ax.vlines(list(labels_by_time), 0, 1, transform=transform, lw=0.8, ls=":", color="0.35")
    for time, labels in labels_by_time.items() if len(changes) <= _MAX_LABELLED_CHANGES else ():
        text = "\n".join(labels).replace("_", " ")
        ax.text(time, 0.98, text, _CHANGE_LABEL_STYLE, transform=transform, clip_on=True)


def _assign_linestyles(styles: dict[str, SeriesStyle]) -> dict[str, SeriesStyle]:
    pairs = zip(styles.items(), _LINESTYLES, strict=False)
    return {name: style._replace(linestyle=linestyle) for (name, style), linestyle in pairs}


def _build_mean_table(values: pd.Series) -> pd.DataFrame:
    """Return one learner's `values` as means with no confidence interval."""
    return pd.DataFrame({"mean": values, "low": np.nan, "high": np.nan})
