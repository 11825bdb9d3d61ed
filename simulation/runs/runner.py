"""The entry points that run a scenario, on disk or in memory, or estimate its duration."""

import io
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from firstwords.agents.core.errors import InputError
from firstwords.scenarios.loader import ScenarioSource, load_scenario
from firstwords.scenarios.overrides import Overrides
from firstwords.simulation.execution.dispatch import POOL_STARTUP_SECONDS, execute_tasks
from firstwords.simulation.execution.process import count_usable_cores
from firstwords.simulation.execution.progress import ProgressOption, report_progress
from firstwords.simulation.execution.shards import LearnerKey, Shard
from firstwords.simulation.execution.tasks import build_tasks, get_effort
from firstwords.simulation.execution.timing import estimate_chain_seconds
from firstwords.simulation.plan import Plan, build_plan
from firstwords.simulation.runs.labels import build_condition_labels
from firstwords.simulation.runs.manifest import build_manifest
from firstwords.simulation.runs.merge import ShardByLearner, merge_shards
from firstwords.simulation.runs.output_directory import (
    find_default_output_directory,
    lock_output_directory,
)
from firstwords.simulation.runs.reference_cache import ReferenceCache
from firstwords.simulation.runs.results import ExportFormat, Results

_ASSUMED_CLUSTER_WORKERS = 64  # sets the task size when a scheduler is used


def run(
    scenario: ScenarioSource,
    out: str | Path | None = None,
    *,
    set: Overrides = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    report: bool = True,
    progress: ProgressOption = None,
) -> Results:
    """Run a scenario into a directory. If it holds the same run, simulate only missing learners.

    Args:
        scenario: A file, a bundled scenario's name, or a dict with the structure of a file.
        out: The output directory (default: `runs/NAME`).
        set: Overrides of the scenario's keys, as `--set` takes them.
        jobs: The maximum number of cores to use (default: all).
        scheduler: The address of a Dask scheduler, to run on a cluster.
        report: Whether to write the figures and `report.html`.
        progress: True for a progress bar, or a function to call with the number of completed
            learners and the total.

    >>> results = run("demo", "runs/small", set={"size": 2}, report=False)
    >>> len(results.summary)
    6
    """
    _validate_jobs(jobs, scheduler)
    plan = build_plan(load_scenario(scenario, set))
    manifest = build_manifest(plan)
    path = find_default_output_directory(manifest) if out is None else Path(out).expanduser()
    with lock_output_directory(path, manifest) as directory:
        stored_shards = directory.find_completed_shards()
        shards = _simulate_missing_learners(
            plan, stored_shards, directory.write_shard, jobs, scheduler, progress
        )
        with directory.finalize_tables() as open_file:
            merge_shards(plan, shards, open_file)
        results = Results(path, raw_config=plan.scenario.raw_config)
        # An existing export or report is stale once the tables have more learners.
        for export_format in get_args(ExportFormat):
            if (path / export_format).is_dir() and directory.has_new_learners:
                results.export(format=export_format)
        if report or ((path / "report.html").exists() and directory.has_new_learners):
            results.report(jobs=jobs)
    return results


def simulate(
    scenario: ScenarioSource,
    *,
    set: Overrides = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: ProgressOption = None,
) -> Results:
    """Run a scenario in memory, without writing a directory.

    Args:
        scenario: A file, a bundled scenario's name, or a dict with the structure of a file.
        set: Overrides of the scenario's keys, as `--set` takes them.
        jobs: The maximum number of cores to use (default: all).
        scheduler: The address of a Dask scheduler, to run on a cluster.
        progress: True for a progress bar, or a function to call with the number of completed
            learners and the total.

    >>> import firstwords
    >>> cohort = {"strategy": firstwords.Subtractive(usc=True), "memory_noise": 20, "size": 3}
    >>> len(simulate({"caregiver": {"corpus_size": 1000}, "cohort": [cohort]}).summary)
    3
    """
    _validate_jobs(jobs, scheduler)
    plan = build_plan(load_scenario(scenario, set))
    shards = _simulate_missing_learners(
        plan, {}, lambda name, shard: shard, jobs, scheduler, progress
    )
    buffers: dict[str, io.BytesIO] = {}
    merge_shards(plan, shards, lambda name: buffers.setdefault(name, io.BytesIO()))
    files = {name: buffer.getvalue() for name, buffer in buffers.items()}
    manifest = build_manifest(plan) | {"complete": True}
    return Results((manifest, files), raw_config=plan.scenario.raw_config)


@dataclass(frozen=True)
class Estimate:
    """The size and expected duration of a run."""

    conditions: dict[str, int]  # the learner count of each condition, by label
    seconds: float  # simulation time, excluding compilation
    jobs: int

    @property
    def learners(self) -> int:
        return sum(self.conditions.values())


def estimate(
    scenario: ScenarioSource, *, set: Overrides = None, jobs: int | None = None
) -> Estimate:
    """Validate a scenario, count its learners and time one per cohort. Nothing is written.

    A sampler is timed on a few iterations, and that time is extrapolated.

    Args:
        scenario: A file, a bundled scenario's name, or a dict with the structure of a file.
        set: Overrides of the scenario's keys, as `--set` takes them.
        jobs: The maximum number of cores that the run would use (default: all).
    """
    plan = build_plan(load_scenario(scenario, set))
    chain_seconds, core_count = estimate_chain_seconds(plan), count_usable_cores(jobs)
    sizes, serial_seconds = {}, 0.0
    labels = build_condition_labels(plan)
    for index, condition in enumerate(plan.conditions):
        serial_seconds += chain_seconds[index] * get_effort(condition)[1] * condition.size
        if not condition.is_reference:
            sizes[labels[index]] = condition.size
    parallel_seconds = max(serial_seconds / core_count, *chain_seconds) + POOL_STARTUP_SECONDS
    return Estimate(sizes, min(serial_seconds, parallel_seconds), core_count)


def _validate_jobs(jobs: int | None, scheduler: str | None) -> None:
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs must be >= 1; got {jobs}.")
    if jobs is not None and scheduler:
        raise InputError(f"jobs cannot be combined with a scheduler; got jobs = {jobs}. Remove it.")


def _simulate_missing_learners(
    plan: Plan,
    stored_shards: ShardByLearner,
    store_shard: Callable[[str, bytes], Shard],
    jobs: int | None,
    scheduler: str | None,
    progress: ProgressOption,
) -> ShardByLearner:
    """Simulate the learners that `stored_shards` lacks, and return the shard of every learner.

    `store_shard` is called with the name and content of each new shard as its task finishes.
    """
    shards = {
        (condition_index, replicate): shard
        for (condition_index, replicate), shard in stored_shards.items()
        if replicate < plan.conditions[condition_index].size
    }
    reference_cache = ReferenceCache(plan, shards)
    for condition_indices, content in reference_cache.read_entries():
        shard = store_shard(f"{condition_indices[0]}-0", content)
        shards |= {(index, 0): shard for index in condition_indices}
    worker_count = _ASSUMED_CLUSTER_WORKERS if scheduler else count_usable_cores(jobs)
    tasks = build_tasks(plan, shards, worker_count)
    with (
        report_progress(progress) as update_progress,
        closing(execute_tasks(plan, tasks, jobs, scheduler)) as task_results,
    ):
        completed_count = _count_cohort_learners(plan, shards)
        update_progress(completed_count, plan.learner_count)
        for task, content in task_results:
            shards |= dict.fromkeys(task.learner_keys, store_shard(task.shard_name, content))
            completed_count += _count_cohort_learners(plan, task.learner_keys)
            update_progress(completed_count, plan.learner_count)
    reference_cache.write_entries(shards)
    return shards


def _count_cohort_learners(plan: Plan, keys: Iterable[LearnerKey]) -> int:
    return sum(not plan.conditions[condition_index].is_reference for condition_index, _ in keys)
