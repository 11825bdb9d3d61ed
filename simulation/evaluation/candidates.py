"""The strategies that a scorecard compares, validated before any simulation starts."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

from firstwords.agents.core.errors import InputError
from firstwords.agents.strategies import BUILT_IN_STRATEGIES
from firstwords.agents.strategies.base import Strategy
from firstwords.scenarios.expansion import expand_scenario
from firstwords.scenarios.keys import get_cohort_name
from firstwords.scenarios.loader import load_scenario
from firstwords.scenarios.overrides import Overrides
from firstwords.scenarios.source_map import strip_error_location
from firstwords.simulation.plan import NULL_STRATEGIES
from firstwords.simulation.runs.labels import format_parameter_value

ALL_STRATEGIES_KEYWORD = "all"


@dataclass(frozen=True)
class Candidate:
    """A strategy with its parameters, under a name that is unique in the scorecard."""

    name: str
    cohort_config: dict[str, Any]  # its `[[cohort]]` table, without the speech's `stress`
    strategy: Strategy
    stress_override: str | None
    is_null: bool = False
    is_requested: bool = True  # false for a null learner that the user did not name

    @property
    def is_slow(self) -> bool:
        """Whether the strategy is or calls a sampler."""
        return any(rule.effort_parameter for rule in self.strategy.iter_all_variants())

    def build_cohort_config(self, default_size: int) -> dict[str, Any]:
        """Return the `[[cohort]]` table, with `default_size` unless the user set a size."""
        return {"size": default_size, **self.cohort_config, "name": self.name}

    def resolve_stress(self, corpus_stress: str | None) -> str:
        """Return the override, else `corpus_stress`, else "none" unless stress is required."""
        needs_stress = any(rule.needs_stress for rule in self.strategy.iter_all_variants())
        default_stress = self.strategy.get_default_stress() if needs_stress else "none"
        return self.stress_override or corpus_stress or default_stress

    def is_fitted_to(self, *data_names: str) -> bool:
        """Return whether the strategy's `fitted_to` lists any of `data_names`, ignoring case."""
        fitted_names = {name.lower() for name in self.strategy.fitted_to}
        return any(name.lower() in fitted_names for name in data_names)


def parse_candidates(
    strategies: Sequence[Any], overrides: Overrides, include_null: bool
) -> list[Candidate]:
    """Validate `strategies`, and return a uniquely named candidate for each.

    Args:
        strategies: Each is a value of a cohort's `strategy` key, a `[[cohort]]` table, or a list.
        overrides: Cohort keys and their values. Each applies to every strategy that accepts it.
        include_null: Whether the list ends with each null learner, once, named or not.
    """
    cohort_configs = list(_iter_cohort_configs(strategies))
    if not cohort_configs:
        raise InputError(
            "a scorecard requires at least one strategy; got none. Name one, or use "
            f"'{ALL_STRATEGIES_KEYWORD}' for the built-in strategies."
        )
    for key, value in (overrides or {}).items():
        if isinstance(value, list) or ("." in key and not key.lower().startswith("cohort.")):
            raise InputError(
                f"--set {key}: a scorecard accepts only one value of a strategy parameter, size, "
                "stress or corpora.NAME.KEY. To sweep values or set other keys, write a scenario."
            )
    scenario = load_scenario({"cohort": cohort_configs}, overrides, name="the scorecard")
    candidates: dict[str, Candidate] = {}
    null_candidates = {
        name: replace(_build_candidate(name, {"strategy": name}), is_null=True, is_requested=False)
        for name in (NULL_STRATEGIES if include_null else ())
    }
    for input_config, config in zip(cohort_configs, scenario.raw_config["cohort"], strict=True):
        has_name = "name" in map(str.lower, input_config)
        name = str(config["name"]) if has_name else _format_label(config)
        candidate = _build_candidate(name, config)
        if name in null_candidates and candidate.strategy == null_candidates[name].strategy:
            null_candidates[name] = replace(candidate, is_null=True)
            continue
        name += ", batch" * (candidate.strategy.is_batch and "batch" not in name)
        numbered_names = (f"{name} {suffix}" if suffix > 1 else name for suffix in count(1))
        used_names = {*candidates, *null_candidates}
        name = next(numbered for numbered in numbered_names if numbered not in used_names)
        candidates[name] = replace(candidate, name=name)
    return [*candidates.values(), *null_candidates.values()]


def list_omitted_strategies(strategies: Sequence[Any]) -> list[str]:
    """Return the samplers that "all" omits and `strategies` does not name, if it has "all"."""
    names = [_get_strategy_name(config) for config in _iter_entries(strategies)]
    if ALL_STRATEGIES_KEYWORD not in names:
        return []
    return [
        name
        for name, load_class in BUILT_IN_STRATEGIES.items()
        if load_class().effort_parameter and name not in names
    ]


def _iter_cohort_configs(strategies: Sequence[Any]) -> Iterator[dict[str, Any]]:
    """Yield a `[[cohort]]` table for each strategy, expanding "all"."""
    for config in _iter_entries(strategies):
        if _get_strategy_name(config) == ALL_STRATEGIES_KEYWORD:
            yield from (
                config | {"strategy": name}
                for name, load_class in BUILT_IN_STRATEGIES.items()
                if not load_class().effort_parameter
            )
        else:
            yield config


def _iter_entries(strategies: Sequence[Any]) -> Iterator[dict[str, Any]]:
    """Yield each entry of `strategies` as a `[[cohort]]` table, flattening lists."""
    for entry in strategies:
        if isinstance(entry, list | tuple):
            yield from _iter_entries(entry)
        else:
            yield dict(entry) if isinstance(entry, Mapping) else {"strategy": entry}


def _get_strategy_name(config: Mapping[str, Any]) -> str:
    return str(config.get("strategy")).strip().lower()


def _format_label(config: Mapping[str, Any]) -> str:
    """Return the cohort's name and parameters, such as "subtractive, usc=true"."""
    parameters = (
        f"{key}={format_parameter_value(value, 6)}"
        for key, value in config.items()
        if key not in ("name", "strategy", "size", "stress")
    )
    return ", ".join([get_cohort_name(config), *parameters])


def _build_candidate(name: str, config: dict[str, Any]) -> Candidate:
    """Validate the cohort table `config`. An InputError is prefixed with `name`."""
    try:
        (condition,) = expand_scenario(load_scenario({"cohort": [config]}))
    except InputError as error:
        raise InputError(f"{name}: {strip_error_location(error)}") from error.__cause__
    strategy, config = condition.representative_strategies[0], dict(config)
    # A user's strategy may have a parameter named "stress", which takes precedence.
    has_override = "stress" not in type(strategy).model_fields and config.pop("stress", None)
    stress_override = condition.caregiver_settings.stress if has_override else None
    return Candidate(name, config, strategy, stress_override)
