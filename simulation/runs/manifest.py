"""The metadata of a run: its manifest, and the rows of its `conditions` table."""

import json
import platform
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from firstwords.agents.caregivers.shares import ShareSchedule
from firstwords.agents.core.single_entry_cache import get_or_compute
from firstwords.agents.plugins.registry import PluginSpec
from firstwords.agents.speech.corpora.describe import compute_corpus_statistics
from firstwords.analysis.results.files import FORMAT_VERSION
from firstwords.analysis.scoring.timeline import Timeline
from firstwords.scenarios.condition import Condition, format_table_value
from firstwords.scenarios.sweep import parse_sweep
from firstwords.simulation.environment import Environment
from firstwords.simulation.plan import Plan
from firstwords.simulation.runs.development import (
    describe_learner,
    describe_pre_exposure,
    list_development_warnings,
)
from firstwords.simulation.runs.fingerprint import compute_fingerprint
from firstwords.simulation.runs.labels import build_condition_labels, list_swept_columns

_RECORDED_PACKAGES = ("firstwords", "mesa", "numba", "numpy", "pandas", "pyarrow", "scipy")


def build_manifest(plan: Plan) -> dict[str, Any]:
    """Return the manifest of an unfinished run of `plan`, containing only JSON types."""
    settings = plan.scenario.settings
    speech_by_id = {id(environment.speech): environment.speech for environment in plan.environments}
    statistics_by_id = {
        speech_id: get_or_compute("description", speech, partial(compute_corpus_statistics, speech))
        for speech_id, speech in speech_by_id.items()
    }
    manifest = {
        "program": "firstwords",
        "format_version": FORMAT_VERSION,
        "complete": False,
        "name": settings.name,
        "description": settings.description,
        "scenario": plan.scenario.raw_config,
        "from_python": _contains_python_objects(plan.scenario.raw_config),
        "scenario_folder": str(plan.scenario.base_directory),
        "analysis": plan.analysis.model_dump(mode="json"),
        "published": [finding.model_dump() for finding in settings.published],
        "swept": list_swept_columns(plan),
        **_describe_sample(plan),
        "settings": [
            _describe_environment(
                environment,
                plan.conditions[plan.environment_indices.index(index)],
                statistics_by_id[id(environment.speech)],
            )
            | {"null_setting": plan.null_environment_indices[index]}
            for index, environment in enumerate(plan.environments)
        ],
        "conditions": [
            describe_learner(condition, plan.get_environment(index))
            for index, condition in enumerate(plan.conditions)
        ],
        "sizes": [condition.size for condition in plan.conditions],
        "identity": compute_fingerprint(plan),
        "versions": {"python": platform.python_version()}
        | {package: version(package) for package in _RECORDED_PACKAGES},
    }
    return dict(json.loads(json.dumps(manifest, default=_convert_to_json_value)))


def build_condition_rows(plan: Plan) -> list[dict[str, Any]]:
    """Return a row of the `conditions` table for every condition of `plan`."""
    rows = []
    for condition, label, environment_index in zip(
        plan.conditions, build_condition_labels(plan), plan.environment_indices, strict=True
    ):
        strategy_class = condition.strategy_spec.load_class()
        strategies = condition.list_rules()
        stress = condition.caregiver_settings.stress
        distributions = {
            key: distribution.model_dump() for key, distribution in condition.distributions.items()
        }
        # A strategy's warning concerns the corpus, so it does not apply without corpus exposure.
        warnings = [
            strategy.get_warning(stress) for strategy in strategies if condition.has_corpus_exposure
        ]
        warnings += list_development_warnings(
            condition, strategies, plan.environments[environment_index]
        )
        parameters = _resolve_unit_defaults(
            condition, plan.environments[environment_index].speech.unit
        )
        references = dict.fromkeys(strategy.reference for strategy in strategies)
        rows.append(
            {
                "cohort": condition.cohort,
                "condition": label,
                "batch": any(strategy.is_batch for strategy in strategies),
                "strategy": condition.strategy_spec.name,
                "learners": condition.size,
                "varies": ", ".join(condition.list_variation_sources()),
                "setting": environment_index,
                "source": strategy_class.source,
                "parameters": json.dumps(parameters | distributions, default=str),
                "stress": stress,
                "description": strategy_class.get_summary(),
                "reference": "\n".join(filter(None, references)),
                "definitions": json.dumps(_get_parameter_descriptions(condition.strategy_spec)),
                "caution": " ".join(filter(None, dict.fromkeys(warnings))),
            }
            | ({"cells": json.dumps(condition.cell_indices)} if condition.cell_indices else {})
        )
    return rows


def _describe_sample(plan: Plan) -> dict[str, Any]:
    """Return the manifest's "sample", which only a sensitivity design has."""
    sweep = parse_sweep(plan.scenario.raw_config["sweep"], plan.scenario.source_map)
    if not sweep.is_sensitivity_design:
        return {}
    sample: dict[str, Any] = {"keys": list(sweep.axes), "points": sweep.options.points}
    if sweep.options.design == "morris":
        sample["levels"] = sweep.level_count
    sample["fractions"] = sweep.sample_fractions(plan.scenario.settings.seed).round(6)
    return {"sample": sample}


def _resolve_unit_defaults(condition: Condition, unit: str) -> dict[str, Any]:
    """Return the shared parameters, with each default that depends on `unit` filled in."""
    strategies = [item.resolve_unit_defaults(unit) for item in condition.representative_strategies]
    parameters = dict(condition.parameters)
    for key in (key for key, value in condition.parameters.items() if value is None):
        values = [getattr(strategy, key) for strategy in strategies]
        parameters[key] = values[0] if values.count(values[0]) == len(values) else None
    return parameters


def _describe_environment(
    environment: Environment, condition: Condition, corpus_statistics: dict[str, Any]
) -> dict[str, Any]:
    """Return an entry of the manifest's "settings". `condition` is any that uses `environment`."""
    laboratory, held_out = condition.laboratory, environment.scoring.held_out
    return {
        "caregiver": condition.caregiver_settings.model_dump(mode="json"),
        "caregivers": _describe_caregivers(condition, environment),
        "laboratory": laboratory and laboratory.model_dump(mode="json"),
        "pre_exposure": describe_pre_exposure(condition, environment),
        "seed": condition.seed,
        "child": condition.child,
        "norms": environment.norms_metadata,
        "label": environment.speech.label,
        "checksum": environment.speech.checksum,
        "unit": environment.speech.unit,
        "classified": environment.scoring.is_classified,
        "unclassified": [
            speech.label for speech in environment.speeches if speech.function_words is None
        ],
        "corpus": corpus_statistics,
        "timeline": _describe_timeline(environment.scoring.timeline),
        "held_out": held_out
        and {"label": held_out.speech.label, "removed": held_out.removed_utterance_count},
    }


def _describe_caregivers(condition: Condition, environment: Environment) -> list[dict[str, Any]]:
    specs, speeches = condition.caregiver_specs, environment.speeches
    schedule = ShareSchedule([spec.settings.share for spec in specs], list(map(len, speeches)))
    shares = schedule.compute_mean_shares(environment.scoring.timeline.utterance_count)
    return [
        {
            "name": spec.settings.name or "caregiver",
            "share": share,
            "label": speech.label,
            "order": spec.settings.order,
            "settings": spec.settings.model_dump(mode="json"),
            "behaviour": spec.behaviour_spec.name,
            "description": spec.behaviour_spec.load_class().get_summary(),
            "parameters": {
                key: format_table_value(value)
                for key, value in spec.build_behaviour().get_parameters().items()
            },
            "definitions": _get_parameter_descriptions(spec.behaviour_spec),
        }
        for spec, speech, share in zip(specs, speeches, shares.tolist(), strict=True)
    ]


def _describe_timeline(timeline: Timeline) -> dict[str, Any]:
    early_end, late_start, end = timeline.stage_ends
    stage_months = None
    if timeline.ages is not None and early_end > 0 and late_start < end:
        # The ages at the first and last utterances of the early stage, then of the late stage.
        indices = 0, early_end - 1, late_start, end - 1
        stage_months = [timeline.compute_mean_age(index, index + 1) for index in indices]
    return {
        "stage_ends": timeline.stage_ends,
        "stage_months": stage_months,
        "windows": len(timeline.window_ends),
        "in_months": timeline.uses_months,
    }


def _get_parameter_descriptions(spec: PluginSpec) -> dict[str, str]:
    return {key: field.description or "" for key, field in spec.load_class().model_fields.items()}


def _convert_to_json_value(value: object) -> object:
    """Convert a path, range, NumPy value or object of a scenario that was built in Python."""
    if isinstance(value, range | np.ndarray | np.generic):
        return np.asarray(value).tolist()
    return str(value)


def _contains_python_objects(value: object) -> bool:
    """Return whether `value` contains anything that a scenario file cannot, such as a class."""
    if isinstance(value, dict | list | tuple):
        items = value.values() if isinstance(value, dict) else value
        return any(map(_contains_python_objects, items))
    return not isinstance(value, str | int | float | Path | range | np.ndarray | np.generic | None)
