"""The settings that the page edits. They serialize to a scenario that reproduces its results."""

from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple, Self, cast

import tomli_w
from pydantic_core import to_jsonable_python

from firstwords.agents.caregivers.registry import BEHAVIOURS
from firstwords.agents.caregivers.settings import CaregiverSettings
from firstwords.agents.core.errors import InputError
from firstwords.agents.core.validation import KeyPath, validate_model
from firstwords.agents.plugins.base import Plugin
from firstwords.agents.plugins.registry import PluginSpec, Registry, to_scenario_value
from firstwords.agents.strategies.base import Strategy
from firstwords.agents.strategies.registry import STRATEGIES
from firstwords.scenarios.condition import Condition
from firstwords.scenarios.keys import get_cohort_name
from firstwords.scenarios.overrides import Overrides
from firstwords.simulation.inspection.plan_lookup import RunSource, load_learner

MAX_DISPLAYED_LEARNERS = 3  # more would not be legible on one screen


class PluginSelection(NamedTuple):
    """A strategy or a behaviour, with its parameter values."""

    plugin_spec: PluginSpec
    plugin: Plugin

    def get_non_default_parameters(self) -> dict[str, Any]:
        """Return the parameters that differ from their defaults and have an effect."""
        fields, unused_names = type(self.plugin).model_fields, self.plugin.find_unused_parameters()
        return {
            name: value
            for name, value in self.plugin.get_parameters().items()
            if name not in unused_names
            and value != fields[name].get_default(call_default_factory=True)
        }

    def to_table(self) -> dict[str, Any]:
        """Return the scenario keys that select this plugin and set its parameters."""
        spec, parameters = self.plugin_spec, self.get_non_default_parameters()
        table = {name: to_scenario_value(value) for name, value in parameters.items()}
        return {spec.registry.plugin_kind: spec.to_scenario_value(), **table}

    def replace_parameter(self, key: str, value: Any) -> PluginSelection:
        """Return a copy with the parameter `key` set to `value`. Raise InputError if invalid."""
        values = self.plugin.get_parameters() | {key: value}
        plugin = validate_model(type(self.plugin), values, _create_parameter_error)
        return PluginSelection(self.plugin_spec, plugin)


class CaregiverSelection(NamedTuple):
    """One caregiver's settings and behaviour."""

    settings: CaregiverSettings
    behaviour: PluginSelection
    stress: str | None  # replaces `settings.stress`; None gives each strategy its default


@dataclass(frozen=True)
class WatchSettings:
    """The scenario of one session, with one learner per cohort.

    `strategies` and `behaviours` are the only plugins that the page can select. They are fixed at
    start-up, so that no input from the page can name a file.
    """

    title: str
    seed: int
    caregivers: tuple[CaregiverSelection, ...]
    learners: Mapping[str, PluginSelection]
    analysis: Mapping[str, Any]
    strategies: Mapping[str, PluginSelection]
    behaviours: Mapping[str, PluginSelection]
    pre_exposure: Mapping[str, Any] | None = None

    def replace_learner(self, name: str, strategy: PluginSelection) -> Self:
        """Return a copy in which the learner `name` uses `strategy`.

        If more than its parameters change, the learner is renamed after the new strategy.
        """
        new_name = name
        if strategy.plugin_spec != self.learners[name].plugin_spec:
            other_names = self.learners.keys() - {name}
            new_name = _make_unique_name(get_cohort_name(strategy.to_table()), other_names)
        items = (
            (new_name, strategy) if item[0] == name else item for item in self.learners.items()
        )
        return replace(self, learners=dict(items))

    def duplicate_learner(self, name: str) -> Self:
        """Return a copy with a duplicate of the learner `name` appended."""
        strategy = self.learners[name]
        new_name = _make_unique_name(get_cohort_name(strategy.to_table()), self.learners)
        return replace(self, learners={**self.learners, new_name: strategy})

    def remove_learner(self, name: str) -> Self:
        """Return a copy without the learner `name`."""
        learners = {key: strategy for key, strategy in self.learners.items() if key != name}
        return replace(self, learners=learners)

    def replace_behaviour(self, behaviour: PluginSelection) -> Self:
        """Return a copy in which the first caregiver uses `behaviour`."""
        first_caregiver, *other_caregivers = self.caregivers
        caregivers = (first_caregiver._replace(behaviour=behaviour), *other_caregivers)
        return replace(self, caregivers=caregivers)

    def replace_speech(self, **values: Any) -> Self:
        """Return a copy in which the first caregiver has `values`, which a session validates."""
        (settings, behaviour, stress), *other_caregivers = self.caregivers
        first_caregiver = CaregiverSelection(
            settings.model_copy(update=values), behaviour, values.get("stress", stress)
        )
        return replace(self, caregivers=(first_caregiver, *other_caregivers))

    def to_toml(self) -> str:
        """Return the scenario as TOML. Its paths are absolute, so it runs from any directory."""
        caregiver_tables = [
            settings.model_dump(include={"corpus"})
            | ({"stress": stress} if stress else {})
            | settings.model_dump(exclude_defaults=True, exclude={"behaviour", "stress"})
            | behaviour.to_table()
            for settings, behaviour, stress in self.caregivers
        ]
        sections = [f"seed = {self.seed}\n"]
        sections += (
            _format_toml_table("caregiver", table, is_array_item=len(caregiver_tables) > 1)
            for table in caregiver_tables
        )
        sections += (
            _format_toml_table("cohort", {"name": name} | strategy.to_table(), is_array_item=True)
            for name, strategy in self.learners.items()
        )
        if self.pre_exposure is not None:
            sections.append(
                _format_toml_table("pre_exposure", self.pre_exposure, is_array_item=False)
            )
        if self.analysis:
            sections.append(_format_toml_table("analysis", self.analysis, is_array_item=False))
        return "\n".join(sections)

    def save_scenario(self, directory: Path = Path()) -> Path:
        """Write the scenario to the first unused watched-N.toml in `directory`; return its path."""
        text, suffixes = self.to_toml(), count(1)
        while True:
            path = directory / f"watched-{next(suffixes)}.toml"
            try:
                with path.open("x", encoding="utf-8") as file:
                    file.write(text)
            except FileExistsError:
                continue
            return path


def load_watch_settings(
    source: RunSource, condition: str | None = None, overrides: Overrides = None
) -> WatchSettings:
    """Return settings with replicate 0 of `condition` and of conditions that hear its speech.

    Args:
        source: A scenario, a run directory or its `Results`.
        condition: The name of a condition or a cohort (default: the first).
        overrides: Overrides of the scenario's keys.
    """
    plan, main_index = load_learner(source, overrides, condition, 0)
    main_condition = plan.conditions[main_index]
    if main_condition.laboratory is not None:
        raise InputError(
            "watch requires a corpus; got a scenario with [laboratory]. For an experiment, use run."
        )
    conditions = [item for item in plan.conditions if not item.is_reference]
    strategies = [
        PluginSelection(item.strategy_spec, item.build_strategy(0)) for item in conditions
    ]
    environment_index = plan.environment_indices[main_index]
    stress_modes = [
        _list_explicit_stress(plan.scenario.raw_config, item, strategy)
        for item, strategy in zip(conditions, strategies, strict=True)
    ]
    inputs = list(map(_describe_input, conditions, stress_modes, strict=True))
    member_indices = (index for index, item in enumerate(inputs) if item == inputs[main_index])
    learners: dict[str, PluginSelection] = {}
    for index in list(dict.fromkeys([main_index, *member_indices]))[:MAX_DISPLAYED_LEARNERS]:
        learners[_make_unique_name(conditions[index].cohort, learners)] = strategies[index]

    # A single-household scenario has no other children, and no other corpus to match in size.
    caregiver_updates: dict[str, Any] = {}
    if main_condition.child:
        caregiver_updates["children"] = (main_condition.child,)
    if main_condition.caregiver_settings.match:
        utterance_count = plan.environments[environment_index].scoring.timeline.utterance_count
        caregiver_updates |= {"match": None, "utterances": utterance_count}
    caregivers = tuple(
        CaregiverSelection(
            spec.settings.model_copy(update=caregiver_updates),
            PluginSelection(spec.behaviour_spec, spec.build_behaviour()),
            stress_modes[main_index][index],
        )
        for index, spec in enumerate(main_condition.caregiver_specs)
    )

    pre_exposure = main_condition.pre_exposure
    norms_settings = main_condition.caregiver_specs[0].resolve_norms(plan.analysis)
    analysis = plan.analysis.model_copy(update={"replication": None, **norms_settings})
    scenario_behaviours = (
        PluginSelection(spec.behaviour_spec, spec.build_behaviour())
        for item in conditions
        if item.laboratory is None
        for spec in item.caregiver_specs
    )
    behaviour_options = _collect_plugin_options(BEHAVIOURS, scenario_behaviours)
    del behaviour_options["laboratory"]
    return WatchSettings(
        title=plan.scenario.settings.name,
        seed=main_condition.seed,
        caregivers=caregivers,
        learners=learners,
        analysis=analysis.model_dump(exclude_defaults=True),
        strategies=_collect_plugin_options(STRATEGIES, strategies),
        behaviours=behaviour_options,
        pre_exposure=pre_exposure.model_dump(exclude_unset=True, exclude_none=True)
        if pre_exposure
        else None,
    )


def _list_explicit_stress(
    config: Mapping[str, Any], condition: Condition, strategy: PluginSelection
) -> list[str | None]:
    """Return each caregiver's stress mode, or None if `config` leaves it to `strategy`."""
    tables = config.get("caregiver", {})
    modes: list[str | None] = []
    default = cast(Strategy, strategy.plugin).get_default_stress()
    for index, spec in enumerate(condition.caregiver_specs):
        keys = [
            *(tables if isinstance(tables, Mapping) else tables[index]),
            *config.get("corpora", {}).get(spec.corpus_name, ()),
            *condition.cell,
        ]
        is_set = any(key.rpartition(".")[2] == "stress" for key in keys)
        modes.append(spec.settings.stress if is_set or spec.settings.stress != default else None)
    return modes


def _describe_input(condition: Condition, stress_modes: list[str | None]) -> str:
    """Return a key that is equal for conditions whose input differs at most in default stress."""
    caregivers = [
        replace(spec, settings=spec.settings.model_copy(update={"stress": stress}))
        for spec, stress in zip(condition.caregiver_specs, stress_modes, strict=True)
    ]
    return repr((caregivers, condition.seed, condition.child, condition.pre_exposure))


def _collect_plugin_options(
    registry: Registry, scenario_selections: Iterable[PluginSelection]
) -> dict[str, PluginSelection]:
    """Return the selectable plugins by name.

    A plugin has the parameters of its first occurrence in `scenario_selections`, or else its
    defaults. Other plugins of `registry` are omitted if they have a required parameter, or if
    they are samplers, which would block the page for minutes.
    """
    options: dict[str, PluginSelection] = {}
    for selection in scenario_selections:
        options.setdefault(selection.plugin_spec.name, selection)
    for name in registry.list_names():
        try:
            plugin = registry.build_plugin(name, {})[1]
        except InputError:
            continue
        if not getattr(plugin, "effort_parameter", None):
            options.setdefault(name, PluginSelection(registry.find_spec(name), plugin))
    return options


def _format_toml_table(name: str, table: Mapping[str, Any], *, is_array_item: bool) -> str:
    """Return `table` under the header [name], or [[name]] if `is_array_item`.

    tomli_w would write an array of short tables inline.
    """
    text: str = tomli_w.dumps({name: to_jsonable_python(table)})
    return text.replace(f"[{name}]", f"[[{name}]]", 1) if is_array_item else text


def _make_unique_name(name: str, used_names: Container[str]) -> str:
    """Return the first of "name", "name 2", "name 3" and so on that is not in `used_names`."""
    candidates = (f"{name} {suffix}" if suffix > 1 else name for suffix in count(1))
    return next(candidate for candidate in candidates if candidate not in used_names)


def _create_parameter_error(key_path: KeyPath, message: str) -> InputError:
    return InputError(f"{key_path[0]}: {message}" if key_path else message)
