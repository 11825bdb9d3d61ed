"""A disk cache of the results of the baseline and null learners.

They depend only on the speech and the scoring, so runs on the same corpus can share them. An entry
is a shard that holds one environment's reference learners, numbered from 0.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from firstwords.agents.core.files import (
    evict_oldest_files,
    get_cache_directory,
    write_atomically,
)
from firstwords.agents.core.hashing import compute_hash
from firstwords.agents.core.jit.source_hash import compute_source_hash
from firstwords.simulation.execution.shards import extract_shard, read_learner_keys
from firstwords.simulation.plan import Plan
from firstwords.simulation.runs.fingerprint import compute_fingerprint
from firstwords.simulation.runs.merge import ShardByLearner

_MAX_CACHE_BYTES = 256 * 1024**2


class ReferenceCache:
    """The entries for the reference learners of `plan` that are not among the stored `shards`."""

    def __init__(self, plan: Plan, shards: ShardByLearner) -> None:
        indices_by_environment: dict[int, list[int]] = defaultdict(list)
        for index, condition in enumerate(plan.conditions):
            # A user's behaviour may depend on files or state that no fingerprint covers.
            specs = (caregiver.behaviour_spec for caregiver in condition.caregiver_specs)
            if condition.is_reference and all(spec.is_built_in for spec in specs):
                indices_by_environment[plan.environment_indices[index]].append(index)
        self._missing_entries = {
            tuple(indices): _compute_entry_path(plan, indices)
            for indices in indices_by_environment.values()
            if not any((index, 0) in shards for index in indices)
        }

    def read_entries(self) -> Iterator[tuple[tuple[int, ...], bytes]]:
        """Yield the condition indices and the shard of each entry that is cached and intact."""
        for indices, path in list(self._missing_entries.items()):
            with suppress(OSError):
                if len(keys := read_learner_keys(path)) == len(indices):
                    content = extract_shard(dict.fromkeys(keys, path), indices)
                    del self._missing_entries[indices]
                    yield indices, content

    def write_entries(self, shards: ShardByLearner) -> None:
        """Cache each missing entry from `shards`. Ignore OSError, since the cache is optional."""
        with suppress(OSError):
            for indices, path in self._missing_entries.items():
                sources = {(index, 0): shards[index, 0] for index in indices}
                with write_atomically(path) as file:
                    file.write(extract_shard(sources, range(len(indices))))
            if self._missing_entries:
                evict_oldest_files(_get_directory(), "*.zip", _MAX_CACHE_BYTES)


def _compute_entry_path(plan: Plan, condition_indices: list[int]) -> Path:
    reference_plan = replace(
        plan,
        conditions=[plan.conditions[index] for index in condition_indices],
        environments=[plan.get_environment(condition_indices[0])],
        environment_indices=[0] * len(condition_indices),
    )
    source_hash = compute_source_hash("firstwords.simulation.execution.tasks")
    key = compute_hash(*compute_fingerprint(reference_plan).values(), source_hash)
    return _get_directory() / f"{key}.zip"


def _get_directory() -> Path:
    return get_cache_directory() / "reference"
