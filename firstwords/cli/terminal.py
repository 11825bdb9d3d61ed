"""Options and output functions that the commands share."""

import json
import math
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, redirect_stdout
from typing import Annotated, Any

from typer import Option

from firstwords.agents.core.errors import InputError
lazy from firstwords.scenarios.overrides import parse_assignments

SetOption = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Override a scenario key. May be repeated."),
]
JsonOption = Annotated[bool, Option("--json", help="Print JSON.")]


def _validate_jobs(jobs: int | None) -> int | None:
    if jobs is not None and jobs < 1:
        raise InputError(f"--jobs must be >= 1; got {jobs}.")
    return jobs


JobsOption = Annotated[
    int | None, Option(callback=_validate_jobs, help="The number of cores.  [default: all]")
]

_LINES_PER_WRITE = 10_000
# C0 and C1 controls except tab and newline, and the bidirectional text controls.
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def parse_overrides(assignments: list[str] | None) -> dict[str, Any]:
    """Return the values of the KEY=VALUE `assignments` of `--set`, by key."""
    return parse_assignments(assignments or [])


def redirect_plugin_output() -> AbstractContextManager[object]:
    """Return a context in which a user's plugin prints to stderr, so that stdout has only data."""
    return redirect_stdout(sys.stderr)


def print_status(message: str) -> None:
    """Print `message` to stderr."""
    print(escape_control_characters(message), file=sys.stderr)


def print_warnings(warnings: Iterable[str]) -> None:
    """Print each of `warnings` to stderr."""
    for warning in warnings:
        print_status(f"Warning: {warning}")


def escape_control_characters(text: str) -> str:
    """Return `text` with control characters escaped, so that file content cannot inject them."""
    return _CONTROL_CHARACTER.sub(lambda match: ascii(match[0])[1:-1], text)


def print_lines(lines: Sequence[str]) -> None:
    """Print `lines` to stdout, with control characters escaped."""
    for start in range(0, len(lines), _LINES_PER_WRITE):
        text = "\n".join(lines[start : start + _LINES_PER_WRITE])
        sys.stdout.write(escape_control_characters(text) + "\n")


def print_json(values: Mapping[str, Any]) -> None:
    """Print `values` as JSON. A top-level NaN, which JSON cannot represent, becomes null."""
    json_values = {
        key: None if isinstance(value, float) and math.isnan(value) else value
        for key, value in values.items()
    }
    text = json.dumps(json_values, indent=2, ensure_ascii=False)
    print(_CONTROL_CHARACTER.sub(lambda match: f"\\u{ord(match[0]):04x}", text))


def print_table(rows: Sequence[Sequence[Any]]) -> None:
    """Print `rows` with the first column left-aligned and the others right-aligned."""
    cells = [[format_cell(value) for value in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for label, *values in cells:
        padded_values = map(str.rjust, values, widths[1:], strict=True)
        print("  ".join([label.ljust(widths[0]), *padded_values]).rstrip())


def format_cell(value: Any) -> str:
    """Return `value` as the text of a table cell, which is "-" for None and NaN."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.4f}"
    return f"{value:,}" if isinstance(value, int) else escape_control_characters(str(value))
