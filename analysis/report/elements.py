"""The elements of a report, and the formatting of its numbers."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from itertools import chain, count, pairwise
from typing import Any

import pandas as pd
lazy from matplotlib.figure import Figure

from firstwords.analysis.statistics.formatting import MISSING_VALUE_TEXT, format_list

# A dataclass evaluates its annotations, but not a type alias, so this keeps Matplotlib unloaded.
type FigureFactory = Callable[..., Figure]  # takes the keyword `width`

MAX_SENTENCE_VARIANTS = 8
# A larger effect size shows only how little the learners vary, so it is not printed.
MAX_EFFECT_SIZE = 5
_NUMERIC_CELL_PATTERN = re.compile(r"[<>−+–\d][\d\s.,%\[\]−+<>–e]*")


@dataclass(frozen=True)
class DataFile:
    """The long-format rows behind a figure or table, which are read only when they are saved."""

    name: str  # tables whose data have the same name share one file
    read_batches: Callable[[], Iterable[pd.DataFrame]]


@dataclass(frozen=True)
class FigureSpec:
    """A figure that is not yet plotted, with its caption."""

    name: str  # the stem of its files
    caption: str
    create_figure: FigureFactory
    is_main: bool = False  # shown under its section's findings, at the top of the report


@dataclass(frozen=True)
class Table:
    """A table of formatted cells. The report omits a table with no rows."""

    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]
    is_collapsed: bool = False  # shown only when its caption is clicked
    _: KW_ONLY
    name: str = ""  # the stem of its files; the default is derived from `caption`
    data: DataFile | None = None
    max_row_count: int = 32  # the page shows an excerpt of a longer table

    @property
    def file_stem(self) -> str:
        """The ASCII name of the table's files, without an extension."""
        return "-".join(re.findall("[a-z0-9]+", (self.name or self.caption).lower()))[:80]

    @property
    def numeric_flags(self) -> list[bool]:
        """For each column, whether all its cells are numeric or empty."""
        return [
            all(_NUMERIC_CELL_PATTERN.fullmatch(str(cell) or "–") for cell in column)
            for column in zip(*self.rows, strict=True)
        ]

    @property
    def has_row_groups(self) -> bool:
        """Whether the first column is `condition`, and consecutive rows share one."""
        return self.header[0] == "condition" and any(
            first[0] == second[0] for first, second in pairwise(self.rows)
        )


@dataclass(frozen=True)
class Heading:
    """The title of a subsection."""

    text: str


type Element = str | Heading | FigureSpec | Table  # a string is a paragraph


@dataclass(frozen=True)
class Section:
    """A titled part of a report."""

    title: str
    elements: list[Element]
    findings: list[str] = field(default_factory=list)  # listed at the top of the report


def assign_unique_table_names(sections: Iterable[Section]) -> Iterator[Section]:
    """Yield `sections` without empty tables, and with a suffix on each repeated table name."""
    used_names: set[str] = set()

    def rename_table(table: Table) -> Table:
        names = chain([table.file_stem], (f"{table.file_stem[:72]}-{index}" for index in count(2)))
        used_names.add(name := next(name for name in names if name not in used_names))
        return replace(table, name=name)

    for section in sections:
        elements = [
            rename_table(element) if isinstance(element, Table) else element
            for element in section.elements
            if not isinstance(element, Table) or element.rows
        ]
        yield replace(section, elements=elements)


def format_number(value: float, decimals: int = 3, sign: str = "") -> str:
    """Format `value` with thousands separators, or return MISSING_VALUE_TEXT for None and NaN.

    `sign` is the sign option of a format specification: "+" also marks positive values.
    """
    if value is None or math.isnan(value):
        return MISSING_VALUE_TEXT
    return f"{round(value, decimals) + 0.0:{sign},.{decimals}f}".replace("-", "−")


def format_estimate(mean: float, low: float, high: float, decimals: int = 3, sign: str = "") -> str:
    """Format `mean` and its interval from `low` to `high`, as in "0.906 [0.904, 0.908]".

    An undefined or zero-width interval is omitted. `sign` applies only to `mean`.
    """
    text = format_number(mean, decimals, sign)
    if math.isnan(low) or high - low < 1e-12:
        return text
    return f"{text} [{format_number(low, decimals)}, {format_number(high, decimals)}]"


def format_range(values: pd.Series, decimals: int = 3) -> str:
    """Format the range of `values` as "MIN to MAX", or as one number if both round alike."""
    limits = format_number(values.min(), decimals), format_number(values.max(), decimals)
    return " to ".join(dict.fromkeys(limits))


def format_full_list(names: Iterable[str]) -> str:
    """Join all of `names`, for a list whose items no table of the report gives."""
    items = list(names)
    return format_list(items, len(items))


def format_alternative_counts(counts: Iterable[int]) -> str:
    """Format the distinct `counts` as "1, 2 or 3", or as their range if there are many."""
    texts = [f"{count:,}" for count in sorted(set(counts))]
    return format_list(texts, 4, "or") if len(texts) <= 4 else f"{texts[0]} to {texts[-1]}"


def limit_sentences(sentences: Iterable[str | None]) -> list[str]:
    """Return the first few distinct `sentences`, of which a sweep can have hundreds."""
    distinct = list(dict.fromkeys(filter(None, sentences)))
    omitted_count = len(distinct) - MAX_SENTENCE_VARIANTS
    note = f"The run's manifest and its conditions table give {omitted_count:,} more of these."
    return distinct[:MAX_SENTENCE_VARIANTS] + [note] * (omitted_count > 0)


def format_p_value(p_value: float) -> str:
    """Format `p_value` with three decimals, or as "< 0.001"."""
    return "< 0.001" if p_value < 0.001 else format_number(p_value)


def format_difference_cells(row: pd.Series, decimals: int = 3) -> list[str]:
    """Format the difference, effect size and Holm-adjusted p value of a comparison's `row`."""
    difference = format_estimate(row.difference, row.low, row.high, decimals, "+")
    effect_size = format_number(row.effect_size, 1)
    if abs(row.effect_size) > MAX_EFFECT_SIZE:
        effect_size = f"> {MAX_EFFECT_SIZE}" if row.effect_size > 0 else f"< −{MAX_EFFECT_SIZE}"
    return [difference, effect_size, format_p_value(row.p_holm)]


def format_estimates_by_condition(means: pd.DataFrame, decimals: int = 3) -> dict[str, list[str]]:
    """Map each condition of `means`, a `summarise` table, to a formatted estimate per measure."""
    cells: dict[str, list[str]] = {}
    for row in means.itertuples():
        cells.setdefault(row.condition, []).append(
            format_estimate(row.mean, row.low, row.high, decimals)
        )
    return cells


def concatenate_columns(*tables: list[list[str]]) -> list[list[str]]:
    """Join `tables`, each a list of rows, horizontally. Pad shorter tables with empty cells."""
    width = max((len(rows[0]) for rows in tables if rows), default=0)
    return [
        [cell for rows in tables for cell in (rows[index] if index < len(rows) else [""] * width)]
        for index in range(max(map(len, tables)))
    ]
