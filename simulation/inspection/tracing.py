"""The rates of arbitrary error forms over time, computed by replaying a run's learners."""

from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter

lazy import pandas as pd

from firstwords.agents.core.errors import InputError, format_suggestion
from firstwords.analysis.forms.matches import find_matches
from firstwords.scenarios.condition import Condition
from firstwords.scenarios.overrides import Overrides
from firstwords.simulation.execution.tasks import Worker, iter_households
from firstwords.simulation.inspection.plan_lookup import RunSource, open_source
from firstwords.simulation.observers import FormObserver
from firstwords.simulation.plan import Plan
from firstwords.simulation.runs.labels import (
    build_condition_labels,
    format_parameter_value,
    get_swept_values,
)
from firstwords.simulation.scoring_factory import create_form_parser


def trace(
    source: RunSource,
    forms: str | Sequence[str],
    condition: str | None = None,
    *,
    set: Overrides = None,
) -> pd.DataFrame:
    """Return each learner's rate of `forms` by window, as `[analysis] track` would record it.

    Args:
        source: A scenario, a run's directory or its `Results`. A run is rejected if a traced
            learner does not reproduce its stored results.
        forms: One or several error forms, such as "that's-a", "a|way" or "*-it".
        condition: The name of a condition or a cohort (default: all).
        set: Overrides of the scenario's keys.

    >>> rates = trace("demo", "that's-a", set={"size": 1, "caregiver.corpus_size": 2000})
    >>> list(rates.columns[-3:])
    ['opportunities', 'made', 'rate']
    """
    requested_forms = [forms] if isinstance(forms, str) else list(forms)
    plan, verifier = open_source(source, set)
    if not requested_forms:
        raise InputError("forms must have at least one form, such as that's-a; got none.")
    if any(candidate.laboratory for candidate in plan.conditions):
        raise InputError("trace needs learners that hear a corpus; got an experiment.")
    labels = build_condition_labels(plan)
    if verifier:
        condition = verifier.translate_label(condition)
    selected_indices = _select_conditions(plan, labels, condition)
    excluded = {
        (index, replicate)
        for index, candidate in enumerate(plan.conditions)
        if index not in selected_indices
        for replicate in range(candidate.size)
    }
    worker, tables = Worker(plan), {}
    for environment_index, households in groupby(iter_households(plan, excluded), itemgetter(0)):
        specs = [spec for _, spec in households]
        scoring = plan.environments[environment_index].scoring
        first_condition = plan.conditions[specs[0].condition_indices[0]]
        settings = (spec.settings.speech_settings for spec in first_condition.caregiver_specs)
        parser = create_form_parser(
            plan.analysis,
            tuple(zip(scoring.speeches, settings, strict=True)),
            is_one_child=first_condition.child is not None,
            can_add_speech=first_condition.uses_feedback,
        )
        patterns = parser.parse_definitions(requested_forms, {}).tracked_patterns
        matches = find_matches(patterns, scoring.speech, scoring.token_caregiver_indices)
        for spec in specs:
            observer = FormObserver(patterns, matches)
            scores = worker.run_household(
                environment_index, spec, [observer], is_scored=verifier is not None
            )
            if verifier:
                verifier.verify_tables(spec, scores)
            for index in spec.condition_indices:
                tables[index, spec.replicate] = pd.DataFrame(
                    _build_label_columns(plan.conditions[index], labels[index], spec.replicate)
                    | observer.trackers[str(index)].build_table()
                )
    return pd.concat([tables[key] for key in sorted(tables)], ignore_index=True)


def _select_conditions(plan: Plan, labels: list[str], name: str | None) -> set[int]:
    """Return the indices of the conditions whose label or cohort is `name`, or all if None."""
    names_by_index = {
        index: (labels[index], condition.cohort)
        for index, condition in enumerate(plan.conditions)
        if not condition.is_reference
    }
    if indices := {index for index, names in names_by_index.items() if name in (None, *names)}:
        return indices
    valid_names = dict.fromkeys(valid for names in names_by_index.values() for valid in names)
    raise InputError(f"there is no condition '{name}'. {format_suggestion(str(name), valid_names)}")


def _build_label_columns(condition: Condition, label: str, replicate: int) -> dict[str, object]:
    swept_values = {
        key: format_parameter_value(value) if isinstance(value, list | dict) else value
        for key, value in get_swept_values(condition).items()
    }
    return {"cohort": condition.cohort, "condition": label, **swept_values, "replicate": replicate}
