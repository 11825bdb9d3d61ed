"""The check that simulated learners reproduce the `summary` rows of a stored run."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from firstwords.agents.core.errors import InputError
from firstwords.analysis.results.tables import RunTables
from firstwords.analysis.scoring.recorder import Columns
from firstwords.simulation.execution.shards import read_learner_keys, read_shards
from firstwords.simulation.execution.tasks import HouseholdSpec, Worker
from firstwords.simulation.plan import Plan
from firstwords.simulation.runs.labels import build_condition_labels
from firstwords.simulation.runs.output_directory import list_shard_paths

_RELATIVE_TOLERANCE = 1e-9  # allows for rounding that differs between platforms

_SUGGESTION = "To inspect the learner as it would be now, give the scenario in place of the run."


class RunVerifier:
    """A comparison of the learners of `plan` with a stored run whose fingerprint differs.

    Args:
        plan: The run's scenario as this release builds it, with any overrides.
        run: The tables of a finished run, or the directory of an unfinished one.
        run_name: The run's name in messages.
        cause: Why the results could differ, for messages.
    """

    def __init__(self, plan: Plan, run: RunTables | Path, run_name: str, cause: str) -> None:
        self._plan, self._run_name, self._cause = plan, run_name, cause
        self._labels = build_condition_labels(plan)
        # For each condition of the plan, the values of `summary.condition` that may stand for it.
        self._stored_conditions: list[list[str]] | list[list[int]]
        if isinstance(run, Path):  # a shard identifies a condition by its index
            self._summary = _read_shard_summaries(run)
            self._stored_conditions = [[index] for index in range(len(plan.conditions))]
        else:
            superseded_columns = run.manifest["facts"]["superseded_measures"]
            self._summary = run.read("summary").drop(columns=superseded_columns, errors="ignore")
            self._stored_conditions = _match_conditions(plan, self._labels, run.read("conditions"))
        learner_keys = zip(self._summary["condition"], self._summary["replicate"], strict=True)
        self._row_indices = {key: row_index for row_index, key in enumerate(learner_keys)}

    def translate_label(self, name: str | None) -> str | None:
        """Return the current label of the condition that the run stores as `name`, or `name`."""
        if name in self._labels:
            return name
        pairs = zip(self._labels, self._stored_conditions, strict=True)
        return next((label for label, stored in pairs if stored == [name]), name)

    def verify_household(self, spec: HouseholdSpec) -> None:
        """Simulate the learners of `spec`. Raise InputError unless they reproduce their rows."""
        for condition_index in spec.condition_indices:  # fail before simulating, if possible
            self._find_rows(condition_index, spec.replicate)
        environment_index = self._plan.environment_indices[spec.condition_indices[0]]
        self.verify_tables(spec, Worker(self._plan).run_household(environment_index, spec))

    def verify_tables(self, spec: HouseholdSpec, tables: list[dict[str, Columns]]) -> None:
        """Raise InputError unless `tables`, simulated for `spec`, reproduce the stored rows."""
        for condition_index, learner_tables in zip(spec.condition_indices, tables, strict=True):
            simulated = {name: values[0] for name, values in learner_tables["summary"].items()}
            differences = [
                _describe_difference(stored, simulated)
                for stored in self._find_rows(condition_index, spec.replicate)
            ]
            if all(differences):
                raise InputError(
                    f"{self._run_name} cannot be reproduced ({self._cause}): for replicate "
                    f"{spec.replicate} of '{self._labels[condition_index]}', {differences[0]}. "
                    f"{_SUGGESTION}"
                )

    def _find_rows(self, condition_index: int, replicate: int) -> list[dict[str, Any]]:
        """Return the stored rows that may be a learner's. Raise InputError if there is none."""
        keys = [(stored, replicate) for stored in self._stored_conditions[condition_index]]
        if row_indices := [self._row_indices[key] for key in keys if key in self._row_indices]:
            return [self._summary.iloc[row_index].to_dict() for row_index in row_indices]
        raise InputError(
            f"{self._run_name} cannot be verified ({self._cause}): it has no stored results for "
            f"replicate {replicate} of '{self._labels[condition_index]}'. {_SUGGESTION}"
        )


def _read_shard_summaries(directory: Path) -> pd.DataFrame:
    """Return the `summary` rows in the intact shards of an unfinished run."""
    paths = [path for path in list_shard_paths(directory) if read_learner_keys(path)]
    tables = [reader.read_pandas() for reader in read_shards(paths, "summary")]
    return pd.concat(tables) if tables else pd.DataFrame(columns=["condition", "replicate"])


def _match_conditions(plan: Plan, labels: list[str], stored: pd.DataFrame) -> list[list[str]]:
    """Return for each condition of `plan` the labels in the table `stored` that may stand for it.

    A label changes when a swept path moves, or between releases, and the condition is then matched
    by position. If an override has changed the sweep's size, any condition of its cohort may match.
    """
    cohort_by_label: dict[str, str] = dict(zip(stored["condition"], stored["cohort"], strict=True))
    stored_labels = list(cohort_by_label)
    cohorts = [condition.cohort for condition in plan.conditions if not condition.is_reference]
    has_same_layout = cohorts == list(cohort_by_label.values())

    def find_matches(index: int, cohort: str) -> list[str]:
        if labels[index] in cohort_by_label:
            return [labels[index]]
        if has_same_layout:
            return [stored_labels[index]]
        return [label for label in stored_labels if cohort_by_label[label] == cohort]

    return [
        [] if condition.is_reference else find_matches(index, condition.cohort)
        for index, condition in enumerate(plan.conditions)
    ]


def _describe_difference(stored: Mapping[str, Any], simulated: Mapping[str, Any]) -> str | None:
    """Describe the first shared column in which two rows differ, or return None if they agree."""
    shared_columns = [name for name in simulated if name in stored]
    if not shared_columns:
        return "the stored and simulated summaries have no column in common"
    for name in shared_columns:
        if not _is_close(stored[name], simulated[name]):
            return (
                f"summary column '{name}' is {_format_value(stored[name])} in the stored run and "
                f"{_format_value(simulated[name])} when simulated now"
            )
    return None


def _is_close(stored: Any, simulated: Any) -> bool:
    if pd.isna(stored) or pd.isna(simulated):
        return bool(pd.isna(stored) and pd.isna(simulated))
    if isinstance(stored, str) or isinstance(simulated, str):
        return bool(stored == simulated)
    return math.isclose(stored, simulated, rel_tol=_RELATIVE_TOLERANCE)


def _format_value(value: Any) -> str:
    return f"{value:.12g}" if isinstance(value, float) else str(value)
