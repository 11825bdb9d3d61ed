"""The choice between linear and logarithmic axes."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FixedLocator, NullLocator
from numpy.typing import ArrayLike

from firstwords.analysis.figures.ticks import create_number_formatter

LOG_SCALE_SUFFIX = " (log scale)"

_MAX_LINEAR_RATIO = 5  # of the highest value on a shared axis to a typical one that it must show
_MAX_SHARED_RATIO = 2.5  # of the maxima of two panels on the same linear scale
_MAX_LABELLED_LEVELS = 12
_ZERO_SEGMENT_LENGTH = 0.4  # of the linear part of a symlog axis, in decades


def is_flattened(axes: Sequence[Axes]) -> bool:
    """Return whether one linear y axis would keep a curve of `axes` mostly in its lowest fifth."""
    arrays = [curve for ax in axes for curve in _list_curves(ax)]
    arrays = [values[np.isfinite(values)] for values in arrays if np.any(values > 0)]
    return bool(arrays) and max(map(np.max, arrays)) > _MAX_LINEAR_RATIO * max(
        1, min(map(np.median, arrays))
    )


def _list_curves(ax: Axes) -> list[np.ndarray]:
    """Return the y values of each line of `ax`, other than reference lines and marks."""
    lines = (line for line in ax.lines if line.get_transform() == ax.transData)
    return [np.asarray(line.get_ydata(), float) for line in lines]


def separate_rate_curves(axes: Sequence[Axes]) -> None:
    """Give `axes` a logarithmic y axis if a linear one would flatten some of their curves."""
    if is_flattened(axes):
        set_log_rate_scale(axes)
    elif max(ax.dataLim.ymax for ax in axes) <= 0:  # autoscaling would show negative rates
        set_linear_rate_scales(axes)


def set_log_rate_scale(axes: Sequence[Axes]) -> None:
    """Give `axes` a common y axis that is logarithmic above 1, and linear below it to include 0."""
    values = np.concatenate([curve for ax in axes for curve in _list_curves(ax)])
    lowest, top = np.nanmin(values), 1.3 * max(1, _compute_y_max(axes))
    bottom = lowest / 1.5 if lowest > 2 else -0.15
    for ax in axes:
        ax.set_yscale("symlog", linthresh=1, linscale=_ZERO_SEGMENT_LENGTH)
        ax.set_ylim(bottom, top)
        _set_number_ticks(ax.yaxis, [0, *_list_log_ticks(max(bottom, 1), top)])
        ax.set_ylabel(ax.get_ylabel() + LOG_SCALE_SUFFIX)


def set_linear_rate_scales(axes: Sequence[Axes]) -> int:
    """Give panels with similar maxima common y limits from 0, and return the number of scales."""
    tops: list[float] = []
    for ax in sorted(axes, key=lambda ax: -_compute_y_max([ax])):
        if not tops or tops[-1] > _MAX_SHARED_RATIO * _compute_y_max([ax]):
            tops.append(_compute_y_max([ax]))
        # The margin below 0 keeps the x axis from hiding the line of a category with no errors.
        ax.set_ylim(-0.03 * tops[-1], 1.05 * tops[-1])
    return len(tops)


def _compute_y_max(axes: Sequence[Axes]) -> float:
    """Return the highest y value to show, which is at least 1."""
    return float(max(1, *(ax.dataLim.ymax for ax in axes)))


def set_parameter_scale(ax: Axes, axis_name: str, values: ArrayLike) -> None:
    """Scale the axis `axis_name` ("x" or "y") of `ax`, which has its label, for numeric `values`.

    It is logarithmic if that spreads the distinct values much more evenly, and then has a linear
    segment if one of them is 0. A few distinct values each have a tick.
    """
    levels = np.unique(np.asarray(values, float))
    levels = levels[np.isfinite(levels)]
    axis = ax.xaxis if axis_name == "x" else ax.yaxis
    if _is_logarithmic(levels):
        least = levels[levels > 0][0]
        set_scale = ax.set_xscale if axis_name == "x" else ax.set_yscale
        if levels[0] == 0:
            set_scale("symlog", linthresh=least, linscale=_ZERO_SEGMENT_LENGTH)
        else:
            set_scale("log")
        _set_number_ticks(
            axis, [*levels[levels == 0], *_list_log_ticks(0.9 * least, 1.1 * levels[-1])]
        )
        axis.label.set_text(axis.label.get_text() + LOG_SCALE_SUFFIX)
        ax.autoscale(axis="x" if axis_name == "x" else "y")
    if len(levels) <= _MAX_LABELLED_LEVELS and all(float(f"{x:.4g}") == x for x in levels):
        _set_number_ticks(axis, levels.tolist())


def _is_logarithmic(levels: np.ndarray) -> bool:
    """Return whether the ascending `levels` span a decade, and are more even on a log scale."""
    positive = levels[levels > 0]
    if len(positive) < 2 or len(levels) < 3 or levels[0] < 0 or positive[-1] < 10 * positive[0]:
        return False
    logarithms = np.log10(np.maximum(levels, positive[0] / 10**_ZERO_SEGMENT_LENGTH))

    def measure_unevenness(positions: np.ndarray) -> float:
        fractions = (positions - positions[0]) / np.ptp(positions)
        return float(np.abs(fractions - np.linspace(0, 1, len(positions))).max())

    return 1.5 * measure_unevenness(logarithms) < measure_unevenness(levels)


def _list_log_ticks(low: float, high: float) -> list[float]:
    """Return round numbers from `low` to `high`: powers of 10, and multiples in a short range."""
    exponents = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    for multiples in (1,), (1, 3), (1, 2, 5):
        candidates = (float(f"{factor}e{power}") for power in exponents for factor in multiples)
        if len(positions := [value for value in candidates if low <= value <= high]) >= 3:
            break
    return positions


def _set_number_ticks(axis: Axis, positions: Sequence[float]) -> None:
    axis.set_major_locator(FixedLocator(positions))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(create_number_formatter())
