"""Expansion of a scenario to its conditions, all validated before any simulation starts."""

from collections import defaultdict
from dataclasses import replace

from firstwords.agents.core.validation import KeyPath
from firstwords.scenarios.condition import Condition
from firstwords.scenarios.condition_builder import ConditionBuilder
from firstwords.scenarios.keys import (
    TABLE_SCHEMAS,
    find_parameter_name,
    get_cohort_name,
    normalize_plugin_tables,
)
from firstwords.scenarios.loader import Scenario
from firstwords.scenarios.schema import MAX_LEARNER_COUNT, Cohort, is_integer_field
from firstwords.scenarios.sweep import Cell, Sweep, SweepRange, parse_sweep


def expand_scenario(scenario: Scenario) -> list[Condition]:
    """Return a condition for each cohort of `scenario` in each cell, ordered by cohort.

    Cells that differ only in keys that do not apply to a cohort give it one condition. Raise
    InputError if a value is invalid, or if a key has no effect in any condition.
    """
    create_error = scenario.source_map.create_error
    # A cohort has the same name in every cell, even if its strategy is swept.
    cohorts = [table | {"name": get_cohort_name(table)} for table in scenario.raw_config["cohort"]]
    sweep = parse_sweep(scenario.raw_config["sweep"], scenario.source_map)
    if sweep.is_sensitivity_design:  # one learner per cell would confound effects with chance
        cohorts = [{"size": 2} | table for table in cohorts]
    scenario = replace(scenario, raw_config=scenario.raw_config | {"cohort": cohorts})
    names = [cohort["name"] for cohort in cohorts]
    for index, name in enumerate(names):
        if name in names[:index]:
            message = f"two cohorts are named '{name}'. Give each a unique name."
            raise create_error(("cohort", index, "name"), message)

    integer_keys = {key for key in sweep.axes if _is_integer_range(scenario, sweep, key)}
    cells = sweep.build_cells(scenario.settings.seed, integer_keys)
    cell_scenarios = [_apply_cell(scenario, cell) for cell in cells]

    conditions: dict[tuple[int, str], Condition] = {}
    cell_indices: dict[tuple[int, str], list[int]] = defaultdict(list)
    used_origins: set[KeyPath] = set()
    unused_origins: dict[KeyPath, str] = {}
    for index in range(len(names)):
        for cell_index, cell in enumerate(cells):
            result = ConditionBuilder(cell_scenarios[cell_index], index).build_condition(cell)
            identity = index, repr(result.condition.cell)
            conditions.setdefault(identity, result.condition)
            if sweep.is_sensitivity_design:
                cell_indices[identity].append(cell_index)
            used_origins |= result.used_origins
            for origin, message in result.unused_origins:
                unused_origins.setdefault(origin, message)

    for origin, message in unused_origins.items():
        if origin not in used_origins:
            raise create_error(origin, message)
    for key in sweep.axes:
        if ("sweep", key) not in used_origins:
            raise create_error(("sweep", key), scenario.describe_unknown_key(key))
    learner_count = sum(condition.size for condition in conditions.values())
    if learner_count > MAX_LEARNER_COUNT:
        message = f"a run must have at most {MAX_LEARNER_COUNT:,} learners; got {learner_count:,}."
        raise create_error((), message)
    for identity, indices in cell_indices.items():
        conditions[identity] = replace(conditions[identity], cell_indices=tuple(indices))
    return list(conditions.values())


def _is_integer_range(scenario: Scenario, sweep: Sweep, key: str) -> bool:
    """Return whether `key` is swept over a range and has a target that requires an integer."""
    if not isinstance(sweep.axes[key], SweepRange):
        return False
    variants = [scenario]
    for plugin_key, plugins in sweep.axes.items():
        if plugin_key.split(".")[-1] in ("strategy", "behaviour") and isinstance(plugins, list):
            variants += [_assign_swept_values(scenario, {plugin_key: plugin}) for plugin in plugins]
    for variant in variants:
        for target in variant.resolve_key(key):
            if target[-2:-1] == ("at",):
                return True
            table_name, table_path, field = str(target[0]), target[:2], str(target[:3][-1])
            models = [TABLE_SCHEMAS.get(table_name, Cohort)]
            if table_name in ("cohort", "caregiver"):
                models.append(variant.load_plugin_spec(table_path).load_class())
            if any(is_integer_field(model, find_parameter_name(model, field)) for model in models):
                return True
    return key == "seed"


def _apply_cell(scenario: Scenario, cell: Cell) -> Scenario:
    """Return `scenario` with the values of `cell` assigned to their targets."""
    # Strategies are assigned first, because they determine which keys a cohort accepts.
    strategies = {key: value for key, value in cell.items() if key.split(".")[-1] == "strategy"}
    other_values = {key: value for key, value in cell.items() if key not in strategies}
    scenario = _assign_swept_values(_assign_swept_values(scenario, strategies), other_values)
    return replace(scenario, raw_config=normalize_plugin_tables(scenario.raw_config))


def _assign_swept_values(scenario: Scenario, values: Cell) -> Scenario:
    """Assign `values`. A key with a cohort's or caregiver's name overrides a key without one."""
    source_map, result = scenario.source_map, scenario
    for key in sorted(values, key=lambda key: key.count(".")):
        for target in result.resolve_key(key):
            if target[0] not in ("cohort", "caregiver", "laboratory", "pre_exposure", "seed"):
                message = f"'{key}' must be the same for every cell. It can be set, but not swept."
                raise source_map.create_error(("sweep", key), message)
            origin = source_map.get_origin(target)
            # A named caregiver's sweep may refine an override that applies to every caregiver.
            is_refinement = target[0] == "caregiver" and str(origin[-1]).count(".") < key.count(".")
            if origin[0] == "--set" and not is_refinement:
                message = f"this key is swept as '{key}'. Set that key instead."
                raise source_map.create_error(target, message)
            result = result.assign_value(target, values[key], ("sweep", key))
    return result
