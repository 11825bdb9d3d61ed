"""The division of a run into tasks, and the worker that executes them on any backend."""

from collections import defaultdict
from collections.abc import Container, Generator, Iterator, Sequence
from dataclasses import replace
from itertools import batched
from typing import NamedTuple

from firstwords.agents.core.errors import InputError, StrategyError
from firstwords.agents.core.task_context import TASK_CONTEXT
from firstwords.agents.speech.block import Block
from firstwords.analysis.scoring.recorder import Columns
from firstwords.analysis.scoring.settings import ScoringSettings
from firstwords.scenarios.condition import Condition
from firstwords.simulation.environment import Environment
from firstwords.simulation.execution.shards import LearnerKey, serialize_shard
from firstwords.simulation.plan import Plan
lazy from firstwords.simulation.experiment import ExperimentObserver
lazy from firstwords.simulation.model import Observer, SegmentationModel
lazy from firstwords.simulation.observers import ScoringObserver

_MAX_HOUSEHOLD_SIZE = 16  # learners in memory at once; more are split into several households
_BLOCK_SIZE = 20_000  # utterances, so that each learner and its scoring run long with a warm cache
_PROGRESS_BLOCK_SIZE = 250  # utterances between a slow learner's progress reports

# Costs are in utterances, summed over learners.
_MAX_TASK_COST = 3_000_000  # about one second, and the most work that a killed process loses
_MIN_TASK_COST = 400_000  # below this, shard I/O costs more than load balancing saves
_FIXED_LEARNER_COST = 2000
_WINDOW_COST = 40  # bounds a task's rows of `curves`, and so a worker's memory


class HouseholdSpec(NamedTuple):
    """One household: its replicate, and the conditions that each contribute a learner."""

    replicate: int
    condition_indices: tuple[int, ...]


class Task(NamedTuple):
    """Households of one environment, whose results form one shard."""

    environment_index: int
    household_specs: list[HouseholdSpec]
    is_slow: bool = False  # if so, it has one learner, which may take minutes
    thread_count: int = 1  # the cores that its learners' chains may use

    @property
    def learner_keys(self) -> list[LearnerKey]:
        return [
            (condition_index, spec.replicate)
            for spec in self.household_specs
            for condition_index in spec.condition_indices
        ]

    @property
    def shard_name(self) -> str:
        """The key of the first learner, which no other shard holds, even after a resumption."""
        spec = self.household_specs[0]
        return f"{spec.condition_indices[0]}-{spec.replicate}"


type TaskResults = Generator[tuple[Task, bytes]]  # tasks with their shards, in completion order


def get_effort(condition: Condition) -> tuple[int, int]:
    """Return the highest effort and number of chains of a condition's samplers, or 1 for each."""
    efforts = (
        (getattr(rule, rule.effort_parameter), getattr(rule, "chains", 1))
        for rule in condition.list_rules()
        if rule.effort_parameter
    )
    return max(efforts, default=(1, 1))


def estimate_learner_cost(plan: Plan, condition_index: int) -> int:
    """Return the approximate cost of one learner of a condition, in utterances."""
    effort, chain_count = get_effort(plan.conditions[condition_index])
    return estimate_pass_cost(plan, condition_index) * effort * chain_count


def estimate_pass_cost(plan: Plan, condition_index: int) -> int:
    """Return the cost of one learner of a condition with one chain and an effort of 1."""
    environment = plan.get_environment(condition_index)
    cost = environment.pre_exposure_count + _FIXED_LEARNER_COST
    if plan.conditions[condition_index].laboratory is not None:
        return cost
    timeline = environment.scoring.timeline
    return cost + timeline.utterance_count + _WINDOW_COST * len(timeline.window_ends)


def build_tasks(plan: Plan, excluded: Container[LearnerKey], worker_count: int) -> list[Task]:
    """Return tasks, sized for `worker_count` workers, for every learner not in `excluded`.

    A learner whose sampling exceeds the cost of a task gets a slow task, and those come last.
    """
    learner_costs = [estimate_learner_cost(plan, index) for index in range(len(plan.conditions))]
    is_slow = [
        cost > max(_MAX_TASK_COST, estimate_pass_cost(plan, index))
        for index, cost in enumerate(learner_costs)
    ]
    households, slow_tasks = [], []
    for environment_index, (replicate, member_indices) in iter_households(plan, excluded):
        slow_tasks += [
            Task(environment_index, [HouseholdSpec(replicate, (index,))], is_slow=True)
            for index in member_indices
            if is_slow[index]
        ]
        if quick_indices := tuple(index for index in member_indices if not is_slow[index]):
            households.append((environment_index, HouseholdSpec(replicate, quick_indices)))
    costs = [
        sum(learner_costs[index] for index in spec.condition_indices) for _, spec in households
    ]
    remaining_cost, task_budget = sum(costs), 0.0
    min_cost = min(_MIN_TASK_COST, remaining_cost / (4 * worker_count))
    tasks: list[Task] = []
    for (environment_index, spec), cost in zip(households, costs, strict=True):
        if task_budget <= 0 or tasks[-1].environment_index != environment_index:
            # The first task has one household, so that other workers start early. The last tasks
            # shrink, so that all workers finish at about the same time.
            target_cost = max(min_cost, remaining_cost / (3 * worker_count))
            task_budget = min(_MAX_TASK_COST, target_cost) if tasks else 0
            tasks.append(Task(environment_index, []))
        tasks[-1].household_specs.append(spec)
        remaining_cost, task_budget = remaining_cost - cost, task_budget - cost
    return tasks + slow_tasks


def iter_households(
    plan: Plan, excluded: Container[LearnerKey]
) -> Iterator[tuple[int, HouseholdSpec]]:
    """Yield (environment index, household), in that order, for the learners not in `excluded`."""
    groups: dict[tuple[int, int], list[int]] = defaultdict(list)
    for condition_index, condition in enumerate(plan.conditions):
        for replicate in range(condition.size):
            if (condition_index, replicate) not in excluded:
                groups[plan.environment_indices[condition_index], replicate].append(condition_index)
    for (environment_index, replicate), condition_indices in sorted(groups.items()):
        size = 1 if plan.conditions[condition_indices[0]].uses_feedback else _MAX_HOUSEHOLD_SIZE
        for member_indices in batched(condition_indices, size, strict=False):
            yield environment_index, HouseholdSpec(replicate, member_indices)


class _ProgressObserver:
    """Reports the share of its input that a slow incremental learner has processed."""

    def get_next_checkpoint(self, model: SegmentationModel) -> int:
        return model.spoken + _PROGRESS_BLOCK_SIZE

    def observe_block(self, model: SegmentationModel, block: Block) -> None:
        heard_count = model.spoken + len(block.utterance_ids)
        TASK_CONTEXT.get().report_progress(heard_count / model.total_utterance_count)


class Worker:
    """An executor of the tasks of `plan`. It caches the derived tables of its last environment."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._scoring_cache: dict[int, ScoringSettings] = {}  # one entry, by the original's id

    def execute_task(self, task: Task) -> bytes:
        """Simulate the learners of `task`, and return their serialized shard."""
        tables = (
            learner_tables
            for spec in task.household_specs
            for learner_tables in self.run_household(
                task.environment_index, spec, shows_progress=task.is_slow
            )
        )
        with TASK_CONTEXT.set(TASK_CONTEXT.get()._replace(thread_count=task.thread_count)):
            return serialize_shard(list(zip(task.learner_keys, tables, strict=True)))

    def run_household(
        self,
        environment_index: int,
        spec: HouseholdSpec,
        extra_observers: Sequence[Observer] = (),
        *,
        is_scored: bool = True,
        shows_progress: bool = False,
    ) -> list[dict[str, Columns]]:
        """Run one household to completion, and return each learner's rows by table.

        `extra_observers` see each learner under the name `str(condition_index)`. If `is_scored` is
        false, they are the only observers, and the result is empty. If `shows_progress`, the
        share of the input that has been processed is reported to the task's context.
        """
        conditions = [self.plan.conditions[index] for index in spec.condition_indices]
        environment = self._get_environment(environment_index)
        model = SegmentationModel(environment, conditions[0], spec.replicate, _BLOCK_SIZE)
        try:
            for index, condition in zip(spec.condition_indices, conditions, strict=True):
                model.add_learner(str(index), condition)
            model.observers += extra_observers
            # A batch sampler has already reported the progress of its first pass.
            if shows_progress and any(item.is_incremental for item in model.learners.values()):
                model.observers.append(_ProgressObserver())
            if not is_scored:
                model.simulate_remaining_input()
                return []
            detailed_learners = [
                str(index)
                for index in spec.condition_indices
                if spec.replicate == 0 and not self.plan.conditions[index].is_reference
            ]
            scorer = (
                ExperimentObserver(model)
                if conditions[0].laboratory
                else ScoringObserver(model, detailed_learners)
            )
            model.observers.append(scorer)
            model.simulate_remaining_input()
            segmenters = (learner.listener for learner in model.learners.values())
            return [
                tables | segmenter.strategy.build_tables(segmenter.memory)
                for tables, segmenter in zip(
                    scorer.iter_learner_tables(model), segmenters, strict=True
                )
            ]
        except StrategyError as error:
            strategy_specs = (condition.strategy_spec for condition in conditions)
            names = sorted({plugin.name for plugin in strategy_specs if not plugin.is_built_in})
            raise InputError(
                f"{' or '.join(names)} failed on a probe or in an experiment, whose input can have "
                f"units that are not in the corpus: {error}."
            ) from error.__cause__
        except SystemExit as error:  # from a subclass of a built-in plugin, which has no adapter
            raise InputError(f"a strategy or a behaviour raised {error!r}.") from error
        finally:
            # Break the cycle between the model and its agents, so that they are freed now and not
            # at the next garbage collection.
            model.__dict__.clear()

    def _get_environment(self, index: int) -> Environment:
        """Return a copy of an environment, so that the plan does not retain its derived tables."""
        environment = self.plan.environments[index]
        key = id(environment.scoring)
        scoring = self._scoring_cache.get(key) or replace(environment.scoring)
        self._scoring_cache = {key: scoring}
        return replace(environment, scoring=scoring)
