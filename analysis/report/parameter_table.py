"""The Methods' table of parameter values."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from firstwords.analysis.figures.style import format_parameter_value
from firstwords.analysis.report.elements import Table
from firstwords.analysis.report.excerpts import MAX_EXCERPT_ROW_COUNT
from firstwords.analysis.report.learner_design import MAX_LISTED_WORDS
from firstwords.analysis.report.sections.speech import iter_speech_parameters
from firstwords.analysis.results.tables import RunTables
from firstwords.analysis.statistics.formatting import format_list

_MAX_LISTED_VALUES = 12  # a numeric parameter with more values is reported as a range


def build_parameter_table(results: RunTables) -> Table:
    """Tabulate all parameters. Cohorts with equal values and definitions share a row."""
    values_by_parameter: dict[tuple[str, str, str], list[Any]] = defaultdict(list)
    for owner, key, value, definition in (
        *_iter_strategy_parameters(results),
        *iter_speech_parameters(results),
    ):
        values_by_parameter[owner, key, definition].append(value)
    owners_by_row = defaultdict(list)
    for (owner, key, definition), values in values_by_parameter.items():
        owners_by_row[key, format_parameter_values(values), definition].append(owner)
    caption = "Parameter values."
    if not all(definition for _, _, definition in owners_by_row):
        caption += " For definitions that this run did not store, see: firstwords strategies NAME"
    return Table(
        caption,
        ["applies to", "parameter", "value", "definition"],
        [[format_list(owners, len(owners)), *row] for row, owners in owners_by_row.items()],
        name="parameters",
        max_row_count=MAX_EXCERPT_ROW_COUNT,
    )


def _iter_strategy_parameters(results: RunTables) -> Iterator[tuple[str, str, Any, str]]:
    """Yield (cohort, parameter name, value, definition) for each condition's parameters."""
    for row in results.conditions.itertuples():
        definitions = json.loads(row.definitions)
        for key, value in json.loads(row.parameters).items():
            if key == "known_words" and isinstance(value, list):
                value = format_list(value, MAX_LISTED_WORDS) or None
            yield row.cohort, key, value, definitions.get(key) or ""


def format_parameter_values(values: list[Any]) -> str:
    """Format the distinct `values` as a list, or as a range if they are many numbers."""
    texts = dict.fromkeys(map(_format_value, values))
    if len(texts) > _MAX_LISTED_VALUES and all(isinstance(value, int | float) for value in values):
        low, high = map(_format_value, (min(values), max(values)))
        return f"{len(texts):,} values from {low} to {high}"
    return format_list(texts, _MAX_LISTED_VALUES)


def _format_value(value: Any) -> str:
    """Format a parameter's `value`. A dict specifies a distribution."""
    if isinstance(value, dict):
        arguments = (
            f"{key} {_format_value(argument)}"
            for key, argument in value.items()
            if argument is not None
        )
        return f"drawn for each learner ({', '.join(arguments)})"
    if isinstance(value, list):
        return f"[{', '.join(map(_format_value, value))}]"
    if isinstance(value, float) and float(f"{value:.6g}") == value:
        return f"{value:.10g}"
    return "not set" if value is None else format_parameter_value(value)
