"""Detection of `[[published]]` findings whose names can match no condition.

A finding about a value that the run does not sweep is valid, because an override may narrow a
sweep.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, get_args, get_origin

from firstwords.agents.caregivers.experiment.items import NON_WORD, PART_WORD, WORD
from firstwords.agents.caregivers.experiment.laboratory import Laboratory
from firstwords.agents.core.errors import format_suggestion
from firstwords.scenarios.condition import Condition
from firstwords.scenarios.loader import Scenario
from firstwords.scenarios.schema import PublishedResult

_GENERATED_CONTRASTS = ((WORD, PART_WORD), (WORD, NON_WORD))


def validate_published_findings(scenario: Scenario, conditions: Sequence[Condition]) -> None:
    """Raise InputError if a finding names an unknown cohort, contrast, swept key or group."""
    for index, finding in enumerate(scenario.settings.published):
        for key, message in _iter_errors(scenario, conditions, finding):
            raise scenario.source_map.create_error(("published", index, key), message)


def _iter_errors(
    scenario: Scenario, conditions: Sequence[Condition], finding: PublishedResult
) -> Iterator[tuple[str, str]]:
    """Yield (key of `finding`, message) for each invalid name."""
    cohorts = [condition.cohort for condition in conditions]
    if finding.cohort and finding.cohort not in cohorts:
        hint = format_suggestion(finding.cohort, cohorts)
        yield "cohort", f"there is no cohort '{finding.cohort}'. {hint}"
    for table_name, filters in ("where", finding.where), ("versus", finding.versus or {}):
        for key, value in filters.items():
            if message := _describe_invalid_filter(scenario, key, _list_values(value)):
                yield table_name, message
        if finding.contrast and (table_name == "where" or filters):
            for message in _iter_contrast_errors(conditions, finding.contrast, filters):
                yield "contrast", message


def _list_values(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _describe_invalid_filter(scenario: Scenario, key: str, values: list[Any]) -> str | None:
    """Return why no condition can have one of `values` for `key`, or None if one can."""
    swept_keys = list(scenario.raw_config["sweep"])
    table_name, _, field_name = key.partition(".")
    targets = set(scenario.resolve_key(key))
    is_unknown = not targets or (
        table_name == "laboratory" and field_name not in Laboratory.model_fields
    )
    is_alias = any(targets.intersection(scenario.resolve_key(swept)) for swept in swept_keys)
    if key not in (*swept_keys, "child") and (is_unknown or is_alias):
        hint = format_suggestion(key, swept_keys) if swept_keys else "Add it under [sweep]."
        return f"'{key}' is not a swept key. Write each key whole and in quotes. {hint}"
    if table_name != "laboratory" or field_name not in Laboratory.model_fields:
        return None
    annotation = Laboratory.model_fields[field_name].annotation
    if field_name == "group":
        choices = list((scenario.raw_config.get("laboratory") or {}).get("groups", ()))
    else:
        choices = list(get_args(annotation)) if get_origin(annotation) is Literal else []
    for value in values:
        if choices and value not in choices:
            return f"{key} has no value {value!r:.60}. {format_suggestion(str(value), choices)}"
    return None


def _iter_contrast_errors(
    conditions: Sequence[Condition], contrast: str, filters: Mapping[str, Any]
) -> Iterator[str]:
    """Yield a message if `filters` select conditions and none of them has `contrast`."""
    laboratories = [
        condition.laboratory
        for condition in conditions
        if all(condition.cell.get(key) in _list_values(value) for key, value in filters.items())
    ]
    names = [
        " vs ".join(pair)
        for laboratory in filter(None, laboratories)
        for pair in laboratory.contrast_pairs or _GENERATED_CONTRASTS
    ]
    if laboratories and contrast not in names:
        hint = format_suggestion(contrast, names) if names else "A contrast requires [laboratory]."
        yield f"the finding's conditions have no contrast '{contrast}'. {hint}"
