"""A report's table as a booktabs table, laid out to fit the text width of an article."""

import math
import re
from dataclasses import replace
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from firstwords.agents.core.arrays import Floats
from firstwords.analysis.report.elements import Table
from firstwords.analysis.report.latex_text import (
    escape_latex,
    find_unsupported_characters,
    split_at_line_breaks,
)

PACKAGES = r"\usepackage{array,booktabs,graphicx,longtable}"
_GROUP_LABEL_TEMPLATE = (
    r"\leavevmode\rlap{\parbox[t]{\columnwidth}{\raggedright\itshape\rule{0pt}{3ex}%s\strut}}"
)
_MAX_LABEL_LENGTH = 45
_TEXT_WIDTH = 345  # points, in the article class at 10 pt
_COLUMN_PADDING = 3  # points, on each side
_MAX_FLOAT_LINE_COUNT = 36  # a taller table is a longtable, which continues over pages
# Each font size, with the width of a digit in points.
_DIGIT_WIDTHS = {"small": 4.63, "footnotesize": 4.25, "scriptsize": 3.99, "tiny": 3.41}
# Upper bounds on the widths of Computer Modern's characters, in digits. The default is 1.12.
_CHARACTER_WIDTHS = {
    **dict.fromkeys("0123456789–acegoz$/*?", 1.0),
    **dict.fromkeys(" -fijl.,:;'’![]|′", 0.67),
    **dict.fromkeys("()rstI_", 0.8),
    **dict.fromkeys("ABCDEFGHJKLNOPQRSTUVXYZw+−=<>&@×÷±≤≥", 1.57),
    **dict.fromkeys("m%#", 1.67),
    **dict.fromkeys("MWÆŒ—→…", 2.1),
}
_CODE_POINT_WIDTH = 10.5  # "[U+0259]"
_INTERVAL_PATTERN = re.compile(r"\[[−\d.,]+, [−\d.,]+\]")


class _Layout(NamedTuple):
    font_size: str
    column_widths: Floats  # in digits
    is_wrapped: bool  # whether any cell or heading takes more than one line
    is_rotated: bool = False  # whether the headings of numeric columns are vertical


def format_latex_table(table: Table) -> str:
    """Return the LaTeX source of `table`, which needs PACKAGES."""
    table, group_labels = _split_off_conditions(table)
    cell_widths = np.array([list(map(_measure_text, row)) for row in [table.header, *table.rows]])
    layout, numeric_flags = _choose_layout(table, cell_widths), table.numeric_flags
    line_count = np.ceil(cell_widths / layout.column_widths).max(axis=1).sum()
    is_float = line_count + 2 * len(group_labels) <= _MAX_FLOAT_LINE_COUNT

    @cache
    def format_cell(text: str) -> str:
        source = escape_latex(text, allow_word_breaks=layout.is_wrapped)
        # A number may break before its interval, but not inside it or after "<".
        return re.sub(r"(\[(?:\$-\$)?[\d.,]+,|^\$<\$) ", r"\1~", source)

    def format_heading(index: int) -> str:
        if layout.is_rotated and numeric_flags[index]:
            return f"\\rotatebox{{90}}{{{escape_latex(table.header[index])}}}"
        return format_cell(table.header[index])

    rows = []
    for index, row in enumerate(table.rows):
        if index in group_labels:  # the first cell of an extra row, which extends over the others
            label = escape_latex(group_labels[index], allow_word_breaks=True)
            rows.append([_GROUP_LABEL_TEMPLATE % label, *[""] * (len(row) - 1)])
        rows.append(list(map(format_cell, row)))
    has_intervals = "95%" not in table.caption and any(
        _INTERVAL_PATTERN.search(cell) for row in table.rows for cell in row
    )
    caption = table.caption + " Brackets give 95% intervals." * has_intervals
    styler = pd.DataFrame(rows, dtype=object).style.hide(axis="index")
    source = styler.format_index(format_heading, axis=1).to_latex(
        column_format=_format_columns(layout, numeric_flags),
        hrules=True,
        caption=escape_latex(caption),
        label=f"tab:{table.file_stem}",
        **(
            {"position": "htbp", "position_float": "centering"}
            if is_float
            else {"environment": "longtable"}
        ),
    )
    settings = f"\\{layout.font_size}\\setlength{{\\tabcolsep}}{{{_COLUMN_PADDING}pt}}"
    # Space between rows shows which lines belong to one row.
    settings += "\\setlength{\\extrarowheight}{3pt}" * layout.is_wrapped + "\n"
    if is_float:  # a float resets the font size
        return str(source).replace("\\begin{tabular}", f"\\medskip{settings}\\begin{{tabular}}", 1)
    return f"\\begingroup{settings}\\setlength{{\\LTcapwidth}}{{\\linewidth}}\n{source}\\endgroup\n"


def _split_off_conditions(table: Table) -> tuple[Table, dict[int, str]]:
    """Return `table` with text cells, and the labels to print above its rows, by row index.

    Conditions leave their column if they repeat, or if they are too long for one.
    """
    rows = [list(map(str, row)) for row in table.rows]
    is_long = (
        table.header[0] == "condition" and max(len(row[0]) for row in rows) > _MAX_LABEL_LENGTH
    )
    if not (table.has_row_groups or is_long):
        return replace(table, rows=rows), {}
    labels = {
        index: row[0] for index, row in enumerate(rows) if not index or row[0] != rows[index - 1][0]
    }
    return replace(table, header=table.header[1:], rows=[row[1:] for row in rows]), labels


@lru_cache(maxsize=4096)
def _measure_text(text: str) -> float:
    """Return an upper bound on the printed width of `text`, in digits."""
    unsupported = () if text.isascii() else find_unsupported_characters(text)
    return sum(
        _CODE_POINT_WIDTH if character in unsupported else _CHARACTER_WIDTHS.get(character, 1.12)
        for character in text
    )


def _measure_longest_word(text: str) -> float:
    """Return the width of the longest part of `text` that cannot be broken."""
    words = re.findall(rf"{_INTERVAL_PATTERN.pattern}|^< \S+|\S+", text)
    parts = (part for word in words for part in split_at_line_breaks(word))
    return max(map(_measure_text, [*parts, *_INTERVAL_PATTERN.findall(text)]), default=0)


def _choose_layout(table: Table, cell_widths: Floats) -> _Layout:
    """Return the most legible layout at which the table fits `_TEXT_WIDTH`.

    Headings and text wrap first, and numbers next. Then headings are rotated.
    """
    natural, body = cell_widths.max(axis=0).clip(min=1), cell_widths[1:].max(axis=0)
    columns, is_numeric = zip(*table.rows, strict=True), np.array(table.numeric_flags)
    body_minimum = np.array([max(3, *map(_measure_longest_word, set(cells))) for cells in columns])
    minimum = np.maximum(body_minimum, list(map(_measure_longest_word, table.header)))
    typical = np.quantile(cell_widths[1:], 0.75, axis=0)
    preferred = np.maximum(minimum, np.where(is_numeric, body, np.minimum(typical, 20)))
    text_width = _TEXT_WIDTH - 2 * _COLUMN_PADDING * (len(natural) - 1)
    available = {size: text_width / digit_width for size, digit_width in _DIGIT_WIDTHS.items()}
    if natural.sum() <= available["small"]:
        return _Layout("small", natural, is_wrapped=False)
    rotated = np.where(is_numeric, body_minimum, minimum)
    candidates = [
        *((size, preferred) for size in ("small", "footnotesize")),
        *((size, minimum) for size in ("footnotesize", "scriptsize")),
        *((size, rotated) for size in ("scriptsize", "tiny")),
    ]
    size, widths = next(
        ((size, widths) for size, widths in candidates if widths.sum() <= available[size]),
        candidates[-1],
    )
    if is_rotated := widths is rotated:
        preferred, natural = (np.where(is_numeric, rotated, item) for item in (preferred, natural))
    # Spare width goes first to the columns that are below their preferred width, then to the rest.
    for target in preferred, typical.clip(max=60), natural.clip(max=60):
        if (shortfall := (target - widths).clip(min=0)).sum() > 0:
            spare_width = max(available[size] - widths.sum(), 0)
            widths = widths + shortfall * min(spare_width / shortfall.sum(), 1)
    return _Layout(size, widths, is_wrapped=True, is_rotated=is_rotated)


def _format_columns(layout: _Layout, numeric_flags: list[bool]) -> str:
    """Return the column specification. Numeric columns are aligned to the right."""
    if not layout.is_wrapped:
        return f"@{{}}{''.join('r' if flag else 'l' for flag in numeric_flags)}@{{}}"
    shares = layout.column_widths * _DIGIT_WIDTHS[layout.font_size] / _TEXT_WIDTH
    columns = (
        rf">{{\ragged{'left' if is_numeric else 'right'}\arraybackslash}}"
        rf"p{{{math.floor(1000 * share) / 1000}\linewidth}}"
        for share, is_numeric in zip(shares, numeric_flags, strict=True)
    )
    return f"@{{}}{''.join(columns)}@{{}}"
