"""Formatting of percentages, counts and lists for use in sentences."""

import math
import re
from collections.abc import Iterable

MISSING_VALUE_TEXT = "–"


def format_percent(share: float) -> str:
    """Format `share` (0 to 1) as a whole percentage, without rounding to 0% or 100%."""
    if math.isnan(share):
        return MISSING_VALUE_TEXT
    return "<1%" if 0 < share < 0.005 else ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def format_list(names: Iterable[str], max_items: int = 5, conjunction: str = "and") -> str:
    """Join `names` as "a, b and c", ending in "N more" if there are more than `max_items`.

    The separator is a semicolon if any name contains a comma outside brackets.
    """
    items = list(names)
    if len(items) > max_items:
        items = [*items[: max_items - 1], f"{len(items) - max_items + 1:,} more"]
    has_commas = any(", " in re.sub(r"\(.*?\)|\[.*?\]", "", item) for item in items)
    separator, last_separator = (
        ("; ", f"; {conjunction} ") if has_commas else (", ", f" {conjunction} ")
    )
    return last_separator.join(filter(None, [separator.join(items[:-1]), *items[-1:]]))


def format_count(count: int, noun: str) -> str:
    """Return `count` followed by `noun`, with a plural "s" unless `count` is 1."""
    return f"{count:,} {noun}{'s' * (count != 1)}"
