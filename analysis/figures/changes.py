"""The marking of scheduled changes on figures over time."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import cycle
from typing import Any

from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from matplotlib.transforms import offset_copy

from firstwords.analysis.figures.labels import Labels
from firstwords.analysis.figures.layout import Layout
from firstwords.analysis.figures.schedules import Schedule, format_schedule, get_schedules
from firstwords.analysis.figures.style import GREY, LIGHT_GREY, SeriesStyle, scale_line_width
from firstwords.analysis.results.tables import RunTables
from firstwords.analysis.statistics.labels import group_conditions_by_text

# Matplotlib markers, and the characters that stand for them in the key.
_MARKER_CHARACTERS = {"v": "▼", "D": "◆", "s": "■", "o": "●", "^": "▲", ">": "▶", "<": "◀"}
_MARKER_SIZE, _ROW_HEIGHT = 4, 6  # points
_MAX_GUIDE_LINES = 12  # per panel; more would obscure the curves
_MAX_LISTED_SCHEDULES = 3  # per scheduled key
_MAX_LISTED_CONDITIONS = 2  # per schedule

type Panel = tuple[Axes, Mapping[str, SeriesStyle]]  # with the style of each of its conditions
type _Marks = dict[str, dict[float, Any]]  # by scheduled key and time, the colour


def mark_changes(
    layout: Layout, results: RunTables, panels: Iterable[Panel], time_column: str
) -> None:
    """Mark the points of the conditions' schedules, and add the key to the markers as a note.

    Each scheduled key has a marker shape, and a row above each panel. Call this after
    plotting `panels`. A point outside the learners' input has no marker.
    """
    panels, all_schedules = list(panels), get_schedules(results)
    schedules = {name: all_schedules[name] for _, styles in panels for name in styles}
    keys = dict.fromkeys(schedule.key for group in schedules.values() for schedule in group)
    markers = dict(zip(keys, cycle(_MARKER_CHARACTERS)))
    if not markers:
        return
    panel_marks = [_collect_marks(styles, schedules, time_column) for _, styles in panels]
    for (ax, _), marks in zip(panels, panel_marks, strict=True):
        _draw_marks(ax, marks, markers)
    layout.title_padding += _ROW_HEIGHT * max(map(len, panel_marks))
    for ax in layout.axes:
        ax.set_title(ax.get_title(), color=ax.title.get_color(), pad=layout.title_padding)
    colours = {colour for marks in panel_marks for row in marks.values() for colour in row.values()}
    entries = (
        f"{_MARKER_CHARACTERS[marker]} {layout.labels.get_text(key)}: "
        f"{_describe_key(results, layout.labels, schedules, key, time_column)}."
        for key, marker in markers.items()
    )
    colour_note = " A coloured marker applies only to the line of that colour."
    layout.add_notes(
        f"Scheduled changes: {' '.join(entries)}" + colour_note * bool(colours - {GREY})
    )


def _collect_marks(
    styles: Mapping[str, SeriesStyle], schedules: Mapping[str, list[Schedule]], time_column: str
) -> _Marks:
    """Return the marks of the conditions in `styles`. One that several of them share is grey."""
    names_by_point: dict[tuple[str, float], set[str]] = defaultdict(set)
    for name in styles:
        for key, points, *_ in schedules[name]:
            for point in points:
                if point.is_during_input and (time := getattr(point, time_column)) is not None:
                    names_by_point[key, time].add(name)
    marks: _Marks = defaultdict(dict)
    for (key, time), names in names_by_point.items():
        marks[key][time] = styles[names.pop()].colour if len(names) == 1 < len(styles) else GREY
    return marks


def _draw_marks(ax: Axes, marks: _Marks, markers: Mapping[str, str]) -> None:
    """Draw a row of markers above `ax` for each key, and guide lines for those with few points."""
    guide_times: set[float] = set()
    for row_index, key in enumerate(sorted(marks, key=list(markers).index)):
        times, y_offset = list(marks[key]), _ROW_HEIGHT * (row_index + 0.5)
        transform = offset_copy(
            ax.get_xaxis_transform(), ax.get_figure(root=True), 0, y_offset, "points"
        )
        for colour in dict.fromkeys(marks[key].values()):
            x = [time for time in times if marks[key][time] == colour]
            line = Line2D(x, [1] * len(x), color=colour, marker=markers[key], linestyle="")
            line.set(markersize=_MARKER_SIZE, markeredgewidth=0, transform=transform, clip_on=False)
            ax.add_artist(line)
        if len(guide_times.union(times)) <= _MAX_GUIDE_LINES:
            guide_times.update(times)
        # A curve has one point per window, so a change can lie beyond either of its ends.
        left, right = ax.get_xlim()
        ax.set_xlim(min(left, *times), max(right, *times))
    if guide_times:
        segments = [[(time, 0), (time, 1)] for time in sorted(guide_times)]
        lines = LineCollection(
            segments, colors=LIGHT_GREY, linewidths=scale_line_width(0.6), zorder=0.5
        )
        lines.set_transform(ax.get_xaxis_transform())
        ax.add_collection(lines, autolim=False)


def _describe_key(
    results: RunTables,
    labels: Labels,
    schedules: Mapping[str, list[Schedule]],
    key: str,
    time_column: str,
) -> str:
    """Return the schedules of `key`, each with its conditions unless all have the same one."""
    texts = [
        (name, format_schedule(schedule, time_column))
        for name, group in schedules.items()
        for schedule in group
        if schedule.key == key
    ]
    groups = list(group_conditions_by_text(results, texts, _MAX_LISTED_CONDITIONS))
    if len(groups) == 1 and len(dict(texts)) == len(schedules):
        return groups[0][0]
    if len(groups) > _MAX_LISTED_SCHEDULES:
        return f"{len(groups):,} different schedules, such as {groups[0][0]}"
    if any(swept_key.endswith(key.split()[-1]) for swept_key in results.manifest["swept"]):
        return "; or ".join(text for text, _ in groups)  # the conditions' names give them
    return "; ".join(f"{text} (for {labels.replace_names(names)})" for text, names in groups)
