"""The choice of ticks whose labels fit along an axis. Lengths are in inches."""

from collections.abc import Sequence
from typing import cast

import numpy as np
from matplotlib.axis import Axis
from matplotlib.font_manager import FontProperties
from matplotlib.ticker import AutoLocator, FixedLocator, MaxNLocator, StrMethodFormatter

from firstwords.analysis.figures.text import (
    POINTS_PER_INCH,
    get_literal_text_options,
    measure_height,
    measure_width,
    wrap_text,
)

_LABEL_GAPS = {"x": 0.6, "y": 0.05}  # the least distance between tick labels, in font sizes
_TICK_SPACINGS = {"x": 5.0, "y": 2.6}  # the preferred distance between ticks, in font sizes
_MAX_BIN_COUNT = 6
_MAX_HORIZONTAL_LINES = 3  # of a category's label, beyond which it is rotated
_ROTATED_LABEL_LENGTH = 1.1  # the preferred maximum
_MIN_FONT_SIZE = 5  # points


class _DecimalFormatter(StrMethodFormatter):
    """A formatter with thousands separators, which gives all ticks the same number of decimals."""

    def set_locs(self, locs: list[float]) -> None:
        super().set_locs(locs)
        decimal_counts = (len(f"{x:.9f}".rstrip("0").partition(".")[2]) for x in locs)
        self.fmt = f"{{x:z,.{max(decimal_counts, default=0)}f}}"


def create_number_formatter() -> StrMethodFormatter:
    """Return a tick formatter that uses thousands separators."""
    return StrMethodFormatter("{x:z,.10g}")


def get_tick_font(axis: Axis) -> FontProperties:
    """Return the font of the tick labels of `axis`."""
    return axis.majorTicks[0].label1.get_fontproperties()


def set_tick_labels(axis: Axis, positions: Sequence[float], labels: Sequence[str]) -> None:
    """Give `axis` a tick with a literal label at each of `positions`."""
    options = get_literal_text_options("".join(labels), get_tick_font(axis))
    axis.set_ticks(positions, labels, **options)


def list_tick_labels(axis: Axis) -> tuple[np.ndarray, list[str]]:
    """Return the positions and labels of the major ticks within the limits of `axis`."""
    positions = np.asarray(axis.get_majorticklocs(), float)
    labels = axis.get_major_formatter().format_ticks(positions.tolist())
    is_visible = np.abs(_compute_fractions(axis, positions) - 0.5) <= 0.5 + 1e-9
    return positions[is_visible], [labels[index] for index in np.flatnonzero(is_visible)]


def measure_tick_depth(axis: Axis) -> float:
    """Return how far the ticks of `axis` and their labels extend from the panel."""
    tick, font = axis.majorTicks[0], get_tick_font(axis)
    depth = tick.get_tick_padding() / POINTS_PER_INCH
    if not tick.label1.get_visible():
        return depth
    is_parallel = (_get_name(axis) == "x") == (tick.label1.get_rotation() == 0)
    measure = measure_height if is_parallel else measure_width
    sizes = [measure(label, font) for label in list_tick_labels(axis)[1]]
    return depth + cast(float, tick.get_pad()) / POINTS_PER_INCH + max(sizes, default=0)


def fit_ticks(axis: Axis, length: float) -> None:
    """Reduce the ticks of `axis`, which is `length` long, until their labels do not overlap."""
    if isinstance(axis.get_major_locator(), AutoLocator):
        font_size = get_tick_font(axis).get_size_in_points() / POINTS_PER_INCH
        preferred_count = round(length / (_TICK_SPACINGS[_get_name(axis)] * font_size))
        axis.set_major_formatter(_DecimalFormatter("{x}"))
        for bin_count in range(min(max(preferred_count, 4), _MAX_BIN_COUNT), 0, -1):
            axis.set_major_locator(MaxNLocator(bin_count, steps=[1, 2, 5, 10]))
            if _select_separate_ticks(axis, length).all():
                return
    if not (is_kept := _select_separate_ticks(axis, length)).all():
        positions, labels = list_tick_labels(axis)
        if isinstance(axis.get_major_formatter(), StrMethodFormatter):
            axis.set_major_locator(FixedLocator(positions[is_kept].tolist()))
        else:
            set_tick_labels(axis, positions[is_kept].tolist(), np.array(labels)[is_kept].tolist())


def fit_category_labels(axis: Axis, labels: Sequence[str], length: float) -> None:
    """Label the positions 0, 1, ... of the x axis `axis`, which is `length` long.

    The labels are wrapped between words if they then fit, or else rotated, and then reduced in
    size. `fit_ticks` omits some if they still overlap.
    """
    font, pitch = get_tick_font(axis), length / np.ptp(axis.get_view_interval())
    font_size = font.get_size_in_points()
    max_width = pitch - _LABEL_GAPS["x"] * font_size / POINTS_PER_INCH
    if all(measure_width(word, font) <= max_width for label in labels for word in label.split()):
        wrapped = [wrap_text(label, max_width, font) for label in labels]
        if all(label.count("\n") < _MAX_HORIZONTAL_LINES for label in wrapped):
            set_tick_labels(axis, range(len(labels)), wrapped)
            return
    wrapped = list(labels)
    for factor in 1, 1.5, 2, 3:
        candidates = [wrap_text(label, factor * _ROTATED_LABEL_LENGTH, font) for label in labels]
        if max(measure_height(label, font) for label in candidates) < 0.92 * pitch:
            wrapped = candidates
            break
    fitting_size = font_size * 0.92 * pitch / measure_height("x", font)
    if _MIN_FONT_SIZE <= fitting_size < font_size:
        axis.set_tick_params(labelsize=fitting_size)
    axis.set_tick_params(labelrotation=90)
    set_tick_labels(axis, range(len(labels)), wrapped)


def _get_name(axis: Axis) -> str:
    return "x" if axis is axis.axes.xaxis else "y"


def _compute_fractions(axis: Axis, positions: np.ndarray) -> np.ndarray:
    """Return `positions` as fractions of the length of `axis`."""
    transform = axis.get_transform()
    start, end = transform.transform(np.array(axis.get_view_interval()))
    return np.asarray((transform.transform(positions) - start) / (end - start))


def _select_separate_ticks(axis: Axis, length: float) -> np.ndarray:
    """Return a mask of the visible ticks of `axis` that keeps no two overlapping labels."""
    (positions, labels), font = list_tick_labels(axis), get_tick_font(axis)
    is_horizontal = _get_name(axis) == "x" and axis.majorTicks[0].label1.get_rotation() == 0
    measure = measure_width if is_horizontal else measure_height
    gap = _LABEL_GAPS["x" if is_horizontal else "y"] * font.get_size_in_points() / POINTS_PER_INCH
    centres = length * _compute_fractions(axis, positions)
    is_kept, previous_end = np.zeros(len(labels), bool), -np.inf
    for index in np.argsort(centres):
        half_size = measure(labels[index], font) / 2
        if centres[index] - half_size >= previous_end + gap:
            is_kept[index], previous_end = True, centres[index] + half_size
    return is_kept
