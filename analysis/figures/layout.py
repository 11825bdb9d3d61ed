"""The layout of a figure's panels, labels, legend and notes for a width. Lengths are in inches."""

import math
from collections.abc import Iterable, Sequence
from itertools import batched
from typing import Any, cast

import matplotlib as mpl
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.text import Text
from matplotlib.ticker import AutoLocator
from matplotlib.transforms import blended_transform_factory

from firstwords.agents.core.errors import InputError
from firstwords.analysis.figures import ticks
from firstwords.analysis.figures.data import DataSource
from firstwords.analysis.figures.export import StyledFigure
from firstwords.analysis.figures.labels import Labels
from firstwords.analysis.figures.legend import add_axes_legend, add_cell_legend, add_figure_legend
from firstwords.analysis.figures.style import GREY
from firstwords.analysis.figures.text import (
    POINTS_PER_INCH,
    measure_height,
    measure_width,
    set_literal_text,
    wrap_text,
)

_REFERENCE_FONT_SIZE = 8  # points; the lengths that figures request apply to this size
_NARROW_WIDTH = 5
_MIN_PANEL_HEIGHT, _MAX_STACKED_PANEL_HEIGHT, _MAX_PANEL_HEIGHT = 0.95, 1.35, 2.4
_MAX_ROW_LABEL_SHARE = 0.42  # of the figure's width
_PANEL_PADDING = 0.09  # around each panel, in each direction
_TICK_OVERHANG = 0.1  # an allowance for the last x tick label, which can extend beyond its panel
_COLOURBAR_DEPTH = 0.7


class Layout:
    """The panels of one figure. A figure function plots in them, and `finish` fits the text.

    Attributes:
        width: The figure's width.
        labels: The user's labels, through which every displayed name should pass.
        data_source: Returns the batches of the figure's long-format data. It must not refer to
            this object or to the figure.
        title_padding: The distance between the panels and their titles, in points.
    """

    def __init__(self, width: float, labels: Labels, user_axes: Sequence[Axes] = ()) -> None:
        self.width, self.labels, self.user_axes = width, labels, list(user_axes)
        self.axes: list[Axes] = []
        self.data_source: DataSource | None = None
        self.title_padding = float(mpl.rcParams["axes.titlepad"])
        self._font_scale = float(mpl.rcParams["font.size"]) / _REFERENCE_FONT_SIZE
        self._column_count, self._panel_height = 1, 0.0
        self._right_margin = self._colourbar_height = self._colourbar_width = 0.0
        self._handles: list[Artist] = []
        self._notes: list[str] = []
        self._x_categories: dict[Axes, list[str]] = {}

    @property
    def figure(self) -> Figure:
        """The figure that holds the panels."""
        return cast(Figure, self.axes[0].get_figure(root=True))

    def count_columns(self, min_width: float, margin: float = 0) -> int:
        """Return how many panels of `min_width` fit in a row, beside `margin`. At least 1."""
        return max(1, int((self.width - margin) / (min_width * self._font_scale)))

    def create_panels(
        self,
        count: int = 1,
        min_width: float = 1.6,
        aspect: float = 0.68,
        *,
        height: float | None = None,
        column_count: int | None = None,
        **subplot_options: Any,
    ) -> list[Axes]:
        """Return `count` panels, which wrap into rows. If the user passed axes, return those.

        Panels that end up with equal limits and axis labels show them only on the outer edges.

        Args:
            count: The number of panels.
            min_width: The least width of a panel with its tick labels and axis label.
            aspect: The height of a panel's plotting area, as a share of that whole width.
            height: The height of the plotting area, in place of `aspect`.
            column_count: The number of columns, in place of `min_width`.
            **subplot_options: Passed to `Figure.subplots`, such as `sharey`.
        """
        if self.user_axes:
            if len(self.user_axes) != count:
                raise InputError(
                    f"ax must have one Axes for each of this figure's {count} panels; got "
                    f"{len(self.user_axes)}. Pass a list, or select fewer conditions or measures."
                )
            self.axes = self.user_axes
            return self.axes
        row_count = math.ceil(count / (column_count or self.count_columns(min_width)))
        self._column_count = column_count or math.ceil(count / row_count)
        max_height = _MAX_PANEL_HEIGHT if row_count == 1 else _MAX_STACKED_PANEL_HEIGHT
        low, high = _MIN_PANEL_HEIGHT * self._font_scale, max_height * self._font_scale
        self._panel_height = height or min(max(aspect * self.width / self._column_count, low), high)
        figure = StyledFigure((self.width, self.width), layout="constrained")
        axes = figure.subplots(row_count, self._column_count, squeeze=False, **subplot_options)
        for ax in axes.flat[count:]:
            ax.remove()
        self.axes = list(axes.flat[:count])
        return self.axes

    def create_row_panels(
        self,
        count: int,
        row_labels: Sequence[str],
        row_height: float = 0.17,
        min_width: float = 1.25,
        right_margin: float = 0,
        **subplot_options: Any,
    ) -> list[Axes]:
        """Return `count` panels with a row for each of `row_labels`, at y = 0, 1, ... from the top.

        `row_height` is a minimum, and `right_margin` is reserved for text beside each panel.
        """
        font = FontProperties(size=mpl.rcParams["ytick.labelsize"])
        width = _measure_axes(self.user_axes[0])[0] if self.user_axes else self.width
        labels = [
            wrap_text(self.labels.replace_text(label), _MAX_ROW_LABEL_SHARE * width, font)
            for label in row_labels
        ]
        label_width = max(measure_width(label, font) for label in labels)
        label_height = max(measure_height(label, font) for label in labels)
        row_height = max(row_height * self._font_scale, 1.08 * label_height + 0.02)
        row_count = math.ceil(count / self.count_columns(min_width + right_margin, label_width))
        self._right_margin = right_margin * self._font_scale
        axes = self.create_panels(
            count,
            height=max(row_height * len(labels), 0.6 * self._font_scale),
            column_count=math.ceil(count / row_count),
            **subplot_options,
        )
        for ax in axes:
            ticks.set_tick_labels(ax.yaxis, range(len(labels)), labels)
            ax.set_ylim(len(labels) - 0.5, -0.5)
        return axes

    def set_x_categories(self, ax: Axes, labels: Iterable[str]) -> None:
        """Label the positions x = 0, 1, ... of `ax`. The labels are wrapped or rotated to fit."""
        self._x_categories[ax] = [self.labels.replace_text(label) for label in labels]
        ax.set_xlim(-0.5, len(self._x_categories[ax]) - 0.5)

    def add_legend(self, handles: Iterable[Artist]) -> None:
        """Add `handles`, each with its label, to the legend."""
        self._handles += handles

    def add_notes(self, *notes: str) -> None:
        """Add the non-empty `notes`, on what the figure omits or merges, to its title."""
        self._notes += filter(None, notes)

    def add_colourbar(self, mappable: ScalarMappable, label: str) -> None:
        """Add a colour bar for all panels: below them in a narrow figure, or else at the right."""
        is_below = self.width < _NARROW_WIDTH * self._font_scale and not self.user_axes
        height = math.ceil(len(self.axes) / self._column_count) * self._panel_height
        thickness, length = 0.1, self.width / 2 if is_below else min(height or 2, 2.4)
        colourbar = self.axes[0].figure.colorbar(
            mappable,
            ax=self.axes,
            location="bottom" if is_below else "right",
            aspect=length / thickness,
            fraction=0.3 if height else 0.1,
            pad=0.06 / height if is_below else 0.02,
            shrink=1 if is_below or not height else length / height,
        )
        if colourbar.solids:  # rasterizing it takes longer than drawing the rest of a PDF
            colourbar.solids.set(rasterized=False, edgecolor="face", linewidth=0.3)
        axis = colourbar.long_axis
        axis.set_major_locator(AutoLocator())
        ticks.fit_ticks(axis, 0.7 * length)
        set_literal_text(axis.label, self.labels.replace_text(label), max(length, 0.8))
        depth = _COLOURBAR_DEPTH * self._font_scale
        if is_below:
            self._colourbar_height = 0.8 * depth
        else:
            self._colourbar_width = depth + measure_height(
                axis.label.get_text(), axis.label.get_fontproperties()
            )

    def estimate_panel_size(self) -> tuple[float, float]:
        """Return the width and height of a panel's plotting area, given its present y labels."""
        if self.user_axes:
            return _measure_axes(self.axes[0])
        margins = (
            max(_measure_axis_depth(ax.yaxis) for ax in self.axes[index :: self._column_count])
            for index in range(min(self._column_count, len(self.axes)))
        )
        available = self.width - sum(margins) - self._colourbar_width
        if label := self.figure.get_supylabel():
            available -= measure_height(label, FontProperties()) + _PANEL_PADDING
        overhang = max(self._right_margin, _TICK_OVERHANG * self._font_scale)
        width = available / self._column_count - _PANEL_PADDING - overhang
        return max(width, 0.3), self._panel_height

    def finish(self) -> Figure:
        """Apply the user's labels, fit all text, add the legend and notes, and set the height."""
        for ax in self.axes:
            for text in ax.title, ax.xaxis.label, ax.yaxis.label:
                text.set_text(self.labels.replace_text(text.get_text()))
        legend_labels = [self.labels.replace_text(str(item.get_label())) for item in self._handles]
        notes = " ".join(self._notes)
        if self.user_axes:
            for ax in self.axes:
                width, height = _measure_axes(ax)
                _fit_y_axis(ax, height)
                self._fit_x_axis(ax, width)
            if self._handles or notes:
                depth = _measure_axis_depth(ax.xaxis)
                add_axes_legend(ax, self._handles, legend_labels, notes, width, depth)
            return self.figure
        shared_y_label = self._hide_inner_labels()
        for ax in self.axes:
            _fit_y_axis(ax, self._panel_height)
        rows = list(batched(self.axes, self._column_count, strict=False))
        if shared_y_label:
            y_label = self.figure.supylabel("", multialignment="center")
            set_literal_text(y_label, shared_y_label, len(rows) * self._panel_height)
        width, _ = self.estimate_panel_size()
        for ax in self.axes:
            self._fit_x_axis(ax, width)
        panels_height = sum(map(self._measure_row_height, rows))
        bottom = self._colourbar_height
        if self._handles and not self._add_legend_in_empty_cell(legend_labels, width):
            bottom += add_figure_legend(self.figure, self._handles, legend_labels)
        height = bottom + panels_height + self._write_notes(notes)
        self.figure.set_figheight(round(height, 2))
        if shared_y_label:
            y_label.set_y((bottom + panels_height / 2) / height)
        return self.figure

    def _add_legend_in_empty_cell(self, labels: Sequence[str], width: float) -> bool:
        """Put the legend where the last row lacks a panel, if it fits. Return whether it did."""
        if len(self.axes) < self._column_count or not len(self.axes) % self._column_count:
            return False
        above, beside = self.axes[-self._column_count], self.axes[-1]
        transform = blended_transform_factory(above.transAxes, beside.transAxes)
        size = width + _TICK_OVERHANG, self._panel_height + _measure_axis_depth(beside.xaxis)
        return add_cell_legend(self.figure, self._handles, labels, transform, size)

    def _hide_inner_labels(self) -> str:
        """Keep the labels that all panels share only on the outer ones.

        Return the y label if it is shared by several rows, which then have none of their own.
        """
        first, column_count = self.axes[0], self._column_count
        x_states = {
            (ax.get_xlim(), ax.get_xscale(), ax.get_xlabel(), *self._x_categories.get(ax, ()))
            for ax in self.axes
        }
        y_states = [
            (ax.get_ylim(), ax.get_yscale(), ax.get_ylabel(), *ticks.list_tick_labels(ax.yaxis)[1])
            for ax in self.axes
        ]
        shares_y_in_rows = all(
            len(set(row)) == 1 for row in batched(y_states, column_count, strict=False)
        )
        has_one_x_label = len({ax.get_xlabel() for ax in self.axes}) == 1
        y_label = first.get_ylabel() if len({ax.get_ylabel() for ax in self.axes}) == 1 else ""
        has_several_rows = len(self.axes) > column_count
        for index, ax in enumerate(self.axes):
            is_bottom, is_left = index + column_count >= len(self.axes), index % column_count == 0
            ax.xaxis.set_tick_params(labelbottom=is_bottom or len(x_states) > 1)
            ax.yaxis.set_tick_params(labelleft=is_left or not shares_y_in_rows)
            if has_one_x_label and not is_bottom:
                ax.xaxis.label.set_text("")
            if (y_label and has_several_rows) or ((y_label or shares_y_in_rows) and not is_left):
                ax.yaxis.label.set_text("")
        return y_label * has_several_rows

    def _fit_x_axis(self, ax: Axes, width: float) -> None:
        if ax in self._x_categories:
            ticks.fit_category_labels(ax.xaxis, self._x_categories[ax], width)
        ticks.fit_ticks(ax.xaxis, width)
        for text in ax.title, ax.xaxis.label:
            set_literal_text(text, text.get_text(), width + _PANEL_PADDING)

    def _measure_row_height(self, row: Sequence[Axes]) -> float:
        title_height = max(_measure_text_height(ax.title) for ax in row)
        if title_height or self.title_padding > mpl.rcParams["axes.titlepad"]:
            title_height += self.title_padding / POINTS_PER_INCH
        axis_depth = max(_measure_axis_depth(ax.xaxis) for ax in row)
        return self._panel_height + max(title_height, 0.05) + axis_depth + _PANEL_PADDING

    def _write_notes(self, notes: str) -> float:
        """Write `notes` as the figure's title, and return its height."""
        if not notes:
            return 0
        title = self.figure.suptitle(
            "", x=0.04 / self.width, ha="left", size="small", weight="normal", color=GREY
        )
        set_literal_text(title, notes, self.width - 0.12)
        return _measure_text_height(title) + _PANEL_PADDING


def _fit_y_axis(ax: Axes, height: float) -> None:
    ticks.fit_ticks(ax.yaxis, height)
    set_literal_text(ax.yaxis.label, ax.get_ylabel(), height + _PANEL_PADDING)


def _measure_axes(ax: Axes) -> tuple[float, float]:
    return ax.bbox.width / ax.figure.dpi, ax.bbox.height / ax.figure.dpi


def _measure_text_height(text: Text) -> float:
    return measure_height(text.get_text(), text.get_fontproperties())


def _measure_axis_depth(axis: Axis) -> float:
    """Return how far the ticks, tick labels and label of `axis` extend from the panel."""
    label_height = _measure_text_height(axis.label)
    padding = axis.labelpad / POINTS_PER_INCH if label_height else 0
    return ticks.measure_tick_depth(axis) + label_height + padding
