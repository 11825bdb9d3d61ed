"""The appearance of series, and the standard labels that all figures share."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from firstwords.analysis.categories import CUSTOM_CATEGORY_PREFIX
from firstwords.analysis.figures.fonts import find_fonts
from firstwords.analysis.figures.ticks import create_number_formatter
from firstwords.analysis.results.keys import abbreviate_key
from firstwords.analysis.results.tables import RunTables
from firstwords.analysis.statistics.error_counts import ERROR_LABELS
from firstwords.analysis.statistics.input_metadata import list_caregiver_names

GREY = "#666666"
LIGHT_GREY = "#CCCCCC"  # reference lines, such as chance level

# Paul Tol's muted palette, for conditions. The numbers of colours, markers and line styles are
# coprime, so their combinations repeat late.
_COLOURS = "#332288 #CC6677 #117733 #DDAA33 #882255 #44AA99 #AA4499 #88CCEE #999933".split()  # noqa: SIM905
_MARKERS = (*"osD^vPX<>dp", (4, 1, 0), (6, 1, 0), (3, 1, 0), (4, 1, 45), (3, 1, 180), "h")
_LINE_STYLES = ("-", "--", "-.", ":")
_HATCHES = ("", "////", "....", "xxxx", "\\\\\\\\", "----", "||||", "oo", "++++", "**", "OO")
_MARKERS_PER_CURVE = 5
_MAX_BAND_RATIO = 1.5  # a band extends the y axis to at most this multiple of its highest mean
_BAND_ALPHA, _MAX_TOTAL_BAND_ALPHA = 0.2, 0.8  # many overlapping bands would hide their lines

_COLUMN_LABELS = {
    **ERROR_LABELS,
    "a_prime": "A′",
    "accuracy_non_words": "accuracy against non-words",
    "false_alarm_rate": "false-alarm rate",
    "stress_initial_rate": "stress-initial rate",
    "lexicon_size": "words in the lexicon",
}


class SeriesStyle(NamedTuple):
    """The legend label and appearance of one plotted series."""

    label: str
    colour: Any
    marker: Any = "o"
    linestyle: Any = "-"
    hatch: str = ""
    # If set, a curve has a few markers, shifted by this share of the distance between them.
    marker_phase: float | None = None
    band_alpha: float = _BAND_ALPHA

    def create_legend_handle(self, show_marker: bool = False) -> Line2D:
        """Return an empty line that represents this series in a legend."""
        marker = self.marker if show_marker or self.marker_phase is not None else ""
        return Line2D([], [], color=self.colour, ls=self.linestyle, marker=marker, label=self.label)

    def get_area_options(self) -> dict[str, Any]:
        """Return the properties of a bar, an area or a legend patch of this series."""
        return {
            "facecolor": self.colour,
            "hatch": self.hatch,
            "hatchcolor": choose_contrasting_colour(self.colour),
            "edgecolor": "0.15",
            "linewidth": scale_line_width(0.3),
        }


def find_font_families(results: RunTables) -> list[str]:
    """Return the font families needed to render the run's names."""
    return find_fonts("".join(_collect_displayed_names(results)))[0]


def find_unrenderable_names(results: RunTables) -> list[str]:
    """Return the run's names with a character that no installed font covers."""
    names = _collect_displayed_names(results)
    _, missing = find_fonts("".join(names))
    return [name for name in names if missing.intersection(name)]


def _collect_displayed_names(results: RunTables) -> list[str]:
    """Return the distinct user-supplied strings that figures display."""
    names = [*results.conditions["condition"], *results.manifest["swept"]]
    names += [finding["source"] for finding in results.manifest["published"]]
    names += [
        name for key in ("track", "categories") for name in results.manifest["analysis"][key] or ()
    ]
    names += list_caregiver_names(results)
    if "catalogue" in results.tables:
        names += results.catalogue["child_units"].tolist()
    return list(dict.fromkeys(names))


def assign_series_styles(
    names: Iterable[str], default_colours: Iterable[Any] = _COLOURS
) -> dict[str, SeriesStyle]:
    """Return a style for each of `names`, all of which differ in more than colour.

    The user's `axes.prop_cycle` replaces `default_colours`, and the line styles and markers if it
    has them. Curves have markers if there are more of them than line styles.
    """
    names, cycler = list(names), mpl.rcParams["axes.prop_cycle"]
    own: Mapping[str, list[Any]] = (
        {} if cycler == mpl.rcParamsDefault["axes.prop_cycle"] else cycler.by_key()
    )
    colours = own.get("color", list(default_colours))
    markers, line_styles = own.get("marker", _MARKERS), own.get("linestyle", _LINE_STYLES)
    has_markers = "marker" in own or len(names) > len(line_styles)
    return {
        name: SeriesStyle(
            name,
            colours[index % len(colours)],
            markers[index % len(markers)],
            line_styles[index % len(line_styles)],
            _HATCHES[index % len(_HATCHES)],
            marker_phase=(index + 0.5) / len(names) if has_markers else None,
            band_alpha=min(_BAND_ALPHA, _MAX_TOTAL_BAND_ALPHA / len(names)),
        )
        for index, name in enumerate(names)
    }


def scale_line_width(factor: float) -> float:
    """Return `factor` times the rcParams' line width."""
    return factor * float(mpl.rcParams["lines.linewidth"])


def scale_marker_area(factor: float) -> float:
    """Return the `scatter` size of a marker that is `factor` times as wide as the rcParams'."""
    return (factor * float(mpl.rcParams["lines.markersize"])) ** 2


def choose_contrasting_colour(background: Any) -> str:
    """Return "white" or "black", whichever is legible on `background` when printed in grey."""
    return "white" if np.dot(to_rgb(background), (0.299, 0.587, 0.114)) < 0.5 else "black"


def plot_mean_with_band(
    ax: Axes, x: Any, rows: pd.DataFrame, style: SeriesStyle, show_markers: bool = False
) -> None:
    """Plot the `mean` of `rows` against `x`, with a band from `low` to `high` where defined."""
    x, mean, low, high = map(np.asarray, (x, rows["mean"], rows["low"], rows["high"]))
    # If every learner is at a bound, the interval reflects only their number. Drawn as a band, it
    # would hide the points at which they differ.
    is_at_bound = (mean == low) | (mean == high)
    low, high = np.where(is_at_bound, mean, low), np.where(is_at_bound, mean, high)
    is_defined = np.pad(~np.isnan(mean), 1)
    # A line would not show an isolated point.
    is_marked = show_markers | (is_defined[1:-1] & ~is_defined[:-2] & ~is_defined[2:])
    if style.marker_phase is not None and len(x):
        fractions = (np.arange(_MARKERS_PER_CURVE) + style.marker_phase) / _MARKERS_PER_CURVE
        is_marked[(fractions * len(x)).astype(int)] = True
    ax.plot(
        x,
        mean,
        color=style.colour,
        ls=style.linestyle,
        marker=style.marker if is_marked.any() else "",
        markevery=is_marked.tolist(),
        markeredgewidth=0,
    )
    data_limits = ax.dataLim.frozen()
    if len(x) == 1:
        ax.vlines(x, low, high, [style.colour], alpha=0.4, lw=scale_line_width(2))
    elif not np.isnan(low).all():
        ax.fill_between(x, low, high, color=style.colour, alpha=style.band_alpha, lw=0)
    if np.nanmax(high, initial=0) > (limit := _MAX_BAND_RATIO * np.nanmax(mean, initial=0)) > 0:
        # The band of two or three learners can be so high that it would flatten every curve.
        ax.dataLim.y1 = max(data_limits.y1, limit)


def plot_reference_line(ax: Axes, **position: float) -> None:
    """Draw a light line behind the data, such as chance level, at `x=` or `y=`."""
    plot_line = ax.axvline if "x" in position else ax.axhline
    plot_line(*position.values(), color=LIGHT_GREY, ls="-", lw=scale_line_width(0.7), zorder=0.6)


def plot_point_intervals(ax: Axes, rows: pd.DataFrame, colour: Any) -> None:
    """Plot the `mean`, `low` and `high` of `rows` at their `y`, from 0 to 1 with 0.5 marked.

    `colour` is a single colour, or one per row.
    """
    plot_reference_line(ax, x=0.5)
    ax.hlines(rows["y"], rows["low"].clip(0, 1), rows["high"].clip(0, 1), colour)
    ax.scatter(rows["mean"], rows["y"], color=colour, zorder=3, clip_on=False)
    ax.set_xlim(0, 1)


def format_count_axis(ax: Axes) -> None:
    """Give the x axis a few round-numbered ticks with thousands separators."""
    ax.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))
    ax.xaxis.set_major_formatter(create_number_formatter())


def format_column_label(column: str) -> str:
    """Return the display label of `column`, a table column or a dotted scenario key."""
    if column.startswith(CUSTOM_CATEGORY_PREFIX):
        category = column.removeprefix(CUSTOM_CATEGORY_PREFIX).removesuffix("_boundaries")
        return (
            f"{category} errors"
            if column == CUSTOM_CATEGORY_PREFIX + category
            else f"wrong boundaries ({category})"
        )
    column = abbreviate_key(column).replace("pre_exposure.", "pre-exposure ")
    column = re.sub(r"^(.+)\.values\.(\d+)$", r"\1 at schedule point \2", column)
    column = re.sub(r"^(.+)\.at\.(\d+)$", r"time of schedule point \2 of \1", column)
    return _COLUMN_LABELS.get(column) or re.sub("_f$", " F", column).replace("_", " ")


def format_parameter_value(value: object) -> str:
    """Format a parameter `value`: floats to four significant figures, booleans in lowercase."""
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    return f"{float(f'{value:.4g}'):,.10g}" if isinstance(value, float) else str(value)
