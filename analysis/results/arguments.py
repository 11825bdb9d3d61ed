"""Validation of the arguments and results of the functions that read a run."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

import pandas as pd

from firstwords.agents.core.errors import InputError, format_suggestion


def describe_value(value: object) -> str:
    """Return `value` for an error message: its repr if that is short, or else its type."""
    text = repr(value)
    return text if len(text) <= 80 and "\n" not in text else f"a {type(value).__name__}"


def list_values(value: object) -> list[Any]:
    """Return the items of `value` if it is a collection of values, or else `[value]`."""
    if isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping | pd.DataFrame):
        return list(value)
    return [value]


def check_name(parameter: str, value: object, choices: Collection[str], description: str) -> None:
    """Raise InputError unless `value` is in `choices`, the noun phrase `description`."""
    if not (isinstance(value, str) and value in choices):
        raise InputError(
            f"{parameter} must name {description}; got {describe_value(value)}. "
            f"{format_suggestion(value if isinstance(value, str) else '', map(str, choices))}"
        )


def parse_names(
    parameter: str,
    value: object,
    choices: Collection[str],
    description: str,
    allow_empty: bool = False,
) -> list[str]:
    """Return the distinct names in `value`, which is one name or an iterable of names.

    Raise InputError unless each is in `choices`, which the noun phrase `description` describes.

    >>> parse_names("by", "stage", ["stage", "kind"], "columns")
    ['stage']
    """
    names = list_values(value)
    if not names and not allow_empty:
        raise InputError(f"{parameter} must name one or more {description}; got none.")
    for name in names:
        check_name(parameter, name, choices, description)
    return list(dict.fromkeys(map(str, names)))


def require_rows(table: pd.DataFrame, allow_empty: bool, reason: str) -> pd.DataFrame:
    """Return `table`. If it has no rows, raise InputError with `reason` unless `allow_empty`."""
    if len(table) == 0 and not allow_empty:
        raise InputError(reason)
    return table
