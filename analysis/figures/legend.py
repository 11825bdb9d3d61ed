"""Legends that fit a given width. Lengths are in inches."""

import math
from collections.abc import Sequence
from typing import Any, cast

import matplotlib as mpl
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.transforms import ScaledTranslation, Transform

from firstwords.analysis.figures.text import (
    POINTS_PER_INCH,
    measure_height,
    measure_width,
    set_literal_text,
    wrap_text,
)

_MARGIN = 0.08


def add_figure_legend(figure: Figure, handles: Sequence[Artist], labels: Sequence[str]) -> float:
    """Add a legend below the panels, in as many columns as fit, and return its height."""
    font, handle_width, border = _get_metrics()
    font_size = font.get_size_in_points() / POINTS_PER_INCH
    max_width = figure.get_figwidth() - border - _MARGIN
    labels = [wrap_text(label, max_width - handle_width, font) for label in labels]
    widths = np.array([measure_width(label, font) + handle_width for label in labels])
    heights = np.array([measure_height(label, font) for label in labels])
    spacing = mpl.rcParams["legend.columnspacing"] * font_size
    for row_count in range(1, len(labels) + 1):
        column_count = math.ceil(len(labels) / row_count)
        columns = np.array_split(widths, column_count)  # as Matplotlib divides them
        if sum(map(max, columns)) + (column_count - 1) * spacing <= max_width:
            break
    legend = figure.legend(handles, labels, loc="outside lower center", ncols=column_count)
    for text in legend.get_texts():
        set_literal_text(text, text.get_text())
    heights += mpl.rcParams["legend.labelspacing"] * font_size
    return float(max(map(sum, np.array_split(heights, column_count))) + border + _MARGIN)


def add_cell_legend(
    figure: Figure,
    handles: Sequence[Artist],
    labels: Sequence[str],
    transform: Transform,
    size: tuple[float, float],
) -> bool:
    """Add a legend below (0, 1) of `transform`, and return True, if it fits in `size`."""
    font, handle_width, _ = _get_metrics()
    max_width = size[0] - handle_width
    spacing = mpl.rcParams["legend.labelspacing"] * font.get_size_in_points() / POINTS_PER_INCH
    wrapped = [wrap_text(label, max_width, font) for label in labels]
    if sum(measure_height(label, font) + spacing for label in wrapped) > size[1] or any(
        measure_width(word, font) > max_width for label in labels for word in label.split()
    ):
        return False
    options = {"borderpad": 0, "borderaxespad": 0, "bbox_transform": transform}
    legend = figure.legend(handles, wrapped, loc="upper left", bbox_to_anchor=(0, 1), **options)
    legend.set_in_layout(False)
    for text in legend.get_texts():
        set_literal_text(text, text.get_text())
    return True


def add_axes_legend(
    ax: Axes,
    handles: Sequence[Artist],
    labels: Sequence[str],
    title: str,
    width: float,
    depth: float,
) -> None:
    """Add a legend with `title` to the user's `ax`, which is `width` wide.

    If a layout engine can make room, it goes below the x axis, whose labels are `depth` deep.
    Otherwise it goes inside `ax`, on a background.
    """
    _, handle_width, border = _get_metrics()
    figure = cast(Figure, ax.get_figure(root=True))
    options: dict[str, Any] = {"frameon": True, "framealpha": 0.92}
    if figure.get_layout_engine():
        transform = ax.transAxes + ScaledTranslation(0, -depth, figure.dpi_scale_trans)
        options = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "bbox_transform": transform}
    legend = ax.legend(handles, labels, alignment="left", title_fontsize="small", **options)
    legend.set_title(title)
    set_literal_text(legend.get_title(), title, width - border)
    for text in legend.get_texts():
        set_literal_text(text, text.get_text(), width - border - handle_width)


def _get_metrics() -> tuple[FontProperties, float, float]:
    """Return the font, the width before each label, and the total padding of two edges."""
    params = mpl.rcParams
    font = FontProperties(size=params["legend.fontsize"])
    font_size = font.get_size_in_points() / POINTS_PER_INCH
    return (
        font,
        (params["legend.handlelength"] + params["legend.handletextpad"]) * font_size,
        2 * (params["legend.borderpad"] + params["legend.borderaxespad"]) * font_size,
    )
