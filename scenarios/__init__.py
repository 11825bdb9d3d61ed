"""Conversion of a scenario file or dict to validated conditions, in one pass.

1. `loader` parses the source, normalizes its keys and checks its table structure.
2. `overrides` applies `--set`. The run-wide settings are then validated (`schema`).
3. `sweep` expands the `[sweep]` table to cells.
4. `condition_builder` validates each cohort in each cell into a frozen `Condition`.

`loader.load_scenario` runs stages 1 and 2, and `expansion.expand_scenario` stages 3 and 4. No
stage modifies its input. `keys` resolves dotted keys, and `source_map` locates errors.
"""
