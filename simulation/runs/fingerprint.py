"""A run's fingerprint: hashes of everything that determines its results.

Each hash is computed from canonical JSON of scenario keys and plain values, so renaming a class,
field or module does not change it. Keys at their defaults are omitted, so adding a key does not
change it either. Only a run with an equal fingerprint can be resumed or enlarged.
"""

import json
from collections.abc import Mapping, Set
from typing import Any

import numpy as np
from pydantic import BaseModel

from firstwords.agents.core.hashing import compute_hash
from firstwords.agents.plugins.registry import PluginSpec
from firstwords.agents.strategies.base import Strategy
from firstwords.agents.strategies.sequence import SequenceSpec
from firstwords.analysis.children.catalogue import USER_CATALOGUE
from firstwords.analysis.scoring.settings import ScoringSettings
from firstwords.scenarios.condition import Condition
from firstwords.simulation.plan import Plan

RESULTS_VERSION = 3
"""Increment when equal settings and speech give different results. `make baselines` enforces it."""

# Identifies how the hashes are computed. Those of releases 0.1.0 and 0.2.0 have no prefix.
_SCHEME_PREFIX = "v2:"

# These keys can name files, which are hashed by what was loaded from them and not by path.
_CAREGIVER_FILE_KEYS = {"corpus", "dictionary", "onsets", "function_words", "variants", "behaviour"}
_ANALYSIS_FILE_KEYS = {"attested", "norms", "word_lists", "held_out"}

type Fingerprint = dict[str, str]  # the manifest's "identity"; its keys are shown to users


def compute_fingerprint(plan: Plan) -> Fingerprint:
    """Return the fingerprint of `plan`. It does not depend on the sizes of cohorts."""
    plugin_specs = [condition.strategy_spec for condition in plan.conditions] + [
        caregiver.behaviour_spec
        for condition in plan.conditions
        for caregiver in condition.caregiver_specs
    ]
    # Environments that differ only in order or seed share their scoring settings.
    scorings = {id(environment.scoring): environment.scoring for environment in plan.environments}
    scoring_hashes = {
        key: _hash_json(_describe_scoring_inputs(scoring)) for key, scoring in scorings.items()
    }
    scoring_inputs = [scoring_hashes[id(environment.scoring)] for environment in plan.environments]
    checksums = [
        [speech.checksum for speech in environment.speeches]
        + ([environment.pre_exposure.speech.checksum] if environment.pre_exposure else [])
        for environment in plan.environments
    ]
    return {
        "cohorts or their settings": _hash_json(list(map(_describe_condition, plan.conditions))),
        "analysis settings": _hash_json(
            [_describe_model(plan.analysis, _ANALYSIS_FILE_KEYS), scoring_inputs]
        ),
        "speech": _hash_json(checksums),
        "strategy code": _hash_json(
            sorted({spec.code_hash for spec in plugin_specs if not spec.is_built_in})
        ),
        "the rules of firstwords or NumPy": compute_simulation_hash(),
    }


def compute_simulation_hash() -> str:
    """Return a hash of RESULTS_VERSION and of the values that NumPy draws from a fixed seed."""
    rng = np.random.default_rng(np.random.SeedSequence(1, spawn_key=(2,)))
    draws = rng.permutation(9), rng.integers(99, size=3), rng.choice(9, 3), rng.normal(size=3)
    return _hash_json([RESULTS_VERSION, _normalize_value(draws)])


def is_comparable_fingerprint(stored: Fingerprint) -> bool:
    """Return whether `stored` was computed as this release computes a fingerprint."""
    return all(value.startswith(_SCHEME_PREFIX) for value in stored.values())


def describe_fingerprint_changes(current: Fingerprint, stored: Fingerprint) -> str:
    """Return the keys whose hashes differ, as a list for a message, or "" if there are none."""
    return "; ".join(key for key in current if stored.get(key) != current[key])


def _describe_condition(condition: Condition) -> dict[str, Any]:
    caregivers = [
        {
            "keys": _describe_model(spec.settings, _CAREGIVER_FILE_KEYS),
            "behaviour": _describe_plugin(spec.behaviour_spec, spec.parameters),
        }
        for spec in condition.caregiver_specs
    ]
    pre_exposure = condition.pre_exposure and _describe_model(
        condition.pre_exposure, _CAREGIVER_FILE_KEYS
    )
    optional_items = {"pre_exposure": pre_exposure, "cell_indices": condition.cell_indices or None}
    return {
        "name": condition.cohort,
        "strategy": _describe_plugin(
            condition.strategy_spec, condition.parameters | condition.distributions
        ),
        "caregiver": caregivers,
        "seed": condition.seed,
        "sweep": {key: _normalize_value(value) for key, value in condition.cell.items()},
        "child": condition.child,
        "group": condition.group,
    } | {key: value for key, value in optional_items.items() if value is not None}


def _describe_plugin(spec: PluginSpec, parameters: Mapping[str, Any]) -> list[Any]:
    """Return the name of a plugin and its parameters.

    A user's plugin keeps its defaults, which may be inherited from code that is not hashed.
    """
    if isinstance(spec, SequenceSpec):
        return [
            spec.name,
            _normalize_value(spec.schedule),
            _normalize_value(dict(sorted(parameters.items()))),
        ]
    if spec.is_built_in:
        return [spec.name, _omit_defaults(spec.load_class(), parameters)]
    return [spec.name, {key: _normalize_value(value) for key, value in parameters.items()}]


def _describe_scoring_inputs(scoring: ScoringSettings) -> Any:
    """Return what was loaded from the catalogue, norms, word lists and held-out corpus."""
    targets = [
        (
            target.name,
            target.variants,
            target.probe_start,
            # Rewording a source in the built-in catalogue changes no result.
            [error for error in target.attested_errors if error.catalogue == USER_CATALOGUE],
        )
        for target in scoring.targets.targets
    ]
    return {
        "attested": _normalize_value(targets),
        "norms": _normalize_value(scoring.normed_words),
        "track": _normalize_value(scoring.tracked_patterns),
        "categories": _normalize_value(scoring.category_patterns),
        "held_out": scoring.held_out and scoring.held_out.speech.checksum,
    }


def _describe_model(model: BaseModel, excluded_keys: Set[str] = frozenset()) -> dict[str, Any]:
    return _omit_defaults(
        type(model), {key: value for key, value in model if key not in excluded_keys}
    )


def _omit_defaults(model_class: type[BaseModel], values: Mapping[str, Any]) -> dict[str, Any]:
    """Return the normalized `values` that differ from the field defaults of `model_class`."""
    non_defaults = {}
    for key, value in values.items():
        field, normalized = model_class.model_fields[key], _normalize_value(value)
        if field.is_required() or normalized != _normalize_value(field.default):
            non_defaults[key] = normalized
    return non_defaults


def _normalize_value(value: Any) -> Any:
    """Convert `value` to JSON types, so that equal values have equal text.

    A mapping becomes a list of pairs, because its order can matter: the first matching category
    takes an error, and the first kind of test item is the target.
    """
    match value:
        case str() | int() | None:
            return value
        case float():
            return int(value) if value.is_integer() else float(value)
        case list() | tuple() | range():
            return list(map(_normalize_value, value))
        case Mapping():
            return {"pairs": _normalize_value(list(value.items()))}
        case Set():
            return {"set": sorted(_serialize_json(_normalize_value(item)) for item in value)}
        case np.ndarray() | np.generic():
            return _normalize_value(value.tolist())
        case Strategy() if spec := value.component_spec:
            return {"strategy": [spec.code_hash, *_describe_plugin(spec, value.get_parameters())]}
        case BaseModel() if _is_scenario_table(value):
            return {"table": _describe_model(value)}
        case _:  # a parameter of a user's plugin can be any object
            return {"repr": repr(value)}


def _is_scenario_table(model: BaseModel) -> bool:
    """Return whether `model` is a validated table, such as a phase, whose class is internal."""
    return type(model).__module__.startswith("firstwords.") and not isinstance(model, Strategy)


def _serialize_json(value: Any) -> str:
    return json.dumps(value, sort_keys=True, separators=(",", ":"))


def _hash_json(value: Any) -> str:
    return _SCHEME_PREFIX + compute_hash(_serialize_json(value))[:16]
