"""The public Mesa model, which adds keyword construction and reporters to SegmentationModel."""

import math
from collections.abc import Iterator
from functools import partial
from operator import attrgetter
from types import SimpleNamespace
from typing import Any

import mesa
import numpy as np

from firstwords.agents.caregivers.caregiver import Caregiver
from firstwords.agents.core.errors import InputError
from firstwords.agents.learner import Learner
from firstwords.agents.speech.block import DEFAULT_BLOCK_SIZE, Block
from firstwords.agents.speech.utterance_store import UtteranceStore
from firstwords.analysis.categories import ERROR_CATEGORIES, ERROR_KINDS
from firstwords.analysis.scoring.recorder import Columns, LearnerRecorder
from firstwords.scenarios.loader import build_household_scenario
from firstwords.scenarios.overrides import Overrides
from firstwords.simulation.inspection.plan_lookup import (
    RunSource,
    find_condition_index,
    open_source,
)
from firstwords.simulation.model import SegmentationModel
from firstwords.simulation.observers import ScoringObserver
from firstwords.simulation.plan import Plan, build_plan
from firstwords.simulation.runs.labels import build_condition_labels
lazy from firstwords.simulation.execution.tasks import HouseholdSpec

_SCORE_NAMES = ("token_f", "boundary_f", "type_f", "lexicon_size")
_COUNT_NAME_BY_RATE = {
    f"{group}_rate": f"{group}_boundaries" for group in (*ERROR_KINDS, *ERROR_CATEGORIES)
}
MEASURES = (*_SCORE_NAMES, *_COUNT_NAME_BY_RATE)


class Household(SegmentationModel):
    """Caregivers and the learners who hear them, as a `mesa.Model`.

    Args:
        strategy: The first learner's, as a name, a class or an object (default: "subtractive").
        seed: Determines every result, as a scenario's seed does. By default one is drawn, and
            stored as `household.seed`.
        rng: Mesa's name for `seed`.
        replicate: The index of this household in a run, from 0.
        block: The maximum number of utterances in a step. No result depends on it.
        scenario: In place of keywords, a scenario, a run's directory or its `Results`.
        condition: With `scenario`, the name of a condition or a cohort (default: the first). The
            household has its caregivers, and a learner of each condition that shares them.
        set: Overrides of the scenario's keys.
        **keys: The strategy's parameters, the keys of `[caregiver]` and `[analysis]`, and the
            parameters of the caregiver's `behaviour`. `pre_exposure` takes a dict of that table's
            keys, and is heard at the start of the first step.

    `datacollector` has reporters for each of `MEASURES`, cumulative over the utterances so far: an
    agent reporter for each learner, and a model reporter for their mean. A rate is the number of
    wrong boundaries per 1,000 true words. The table "curves" has each learner's scores by window.
    The model reporter "seed" has the seed that reproduces the household.

    >>> household = Household(strategy="subtractive", memory_noise=20, corpus_size=1000, seed=1)
    >>> while household.running:
    ...     household.step()
    >>> household.spoken, household.token_f > 0.2
    (1000, True)
    """

    def __init__(
        self,
        strategy: Any = None,
        *,
        rng: Any = None,
        replicate: int = 0,
        block: int = DEFAULT_BLOCK_SIZE,
        scenario: RunSource | None = None,
        condition: str | None = None,
        set: Overrides = None,
        **keys: Any,
    ) -> None:
        for name, value, minimum in ("block", block, 1), ("replicate", replicate, 0):
            if not isinstance(value, int | np.integer):
                raise InputError(f"{name} must be an integer; got {value!r:.60}.")
            if value < minimum:
                raise InputError(f"{name} must be >= {minimum}; got {value}.")
        # If `seed` were in the signature, Mesa's `batch_run` would overwrite the user's with None.
        seed = keys.pop("seed", None)
        if seed is None and (rng is not None or scenario is None):
            seed = _derive_seed(rng)
        elif rng is not None and seed != _derive_seed(rng):
            raise InputError(f"seed and rng are synonyms, so give one; got {seed!r} and {rng!r}.")
        verifier = None
        if scenario is None:
            plan = build_plan(build_household_scenario(strategy or "subtractive", seed, keys, set))
        else:
            arguments = {"strategy": strategy, "seed": seed}
            overrides = {key: value for key, value in arguments.items() if value is not None}
            plan, verifier = open_source(scenario, {**(set or {}), **keys, **overrides})
        if verifier:
            condition = verifier.translate_label(condition)
        main_index = find_condition_index(plan, condition, 0 if scenario is None else replicate)
        main_condition = plan.conditions[main_index]
        if main_condition.laboratory is not None:
            raise InputError(
                "Household needs a corpus; got a scenario with [laboratory]. Use replay to follow "
                "an experiment."
            )
        member_indices = _list_member_conditions(plan, main_index)
        if verifier:  # a smaller cohort has no stored learner of this replicate
            indices = (index for index in member_indices if replicate < plan.conditions[index].size)
            verifier.verify_household(HouseholdSpec(replicate, tuple(indices)))

        environment = plan.get_environment(main_index).copy_with_spare_units()
        super().__init__(environment, main_condition, replicate, block)
        self.seed = main_condition.seed
        labels = build_condition_labels(plan)
        for index in member_indices:
            self.add_learner(labels[index], plan.conditions[index])
        self._scoring = ScoringObserver(self)
        self._reporting = _ReportingObserver(self._scoring)
        self.observers += [self._scoring, self._reporting]
        curve_columns = self._scoring.gold_standard.create_accumulator(0).compute_curves()
        self.datacollector = _LearnerDataCollector(
            {"seed": "seed", "heard": "spoken"}
            | {name: partial(_compute_mean, name) for name in MEASURES},
            {"learner": attrgetter("name")}
            | {name: partial(_get_measure, name) for name in MEASURES},
            tables={"curves": ["learner", *curve_columns]},
        )
        self.datacollector.collect(self)

    def step(self) -> None:
        """Simulate and score one block, step any other agents, and collect the reporters."""
        if not self.running:
            return
        super().step()
        self.agents.select(lambda agent: not isinstance(agent, Caregiver | Learner)).do("step")
        self.datacollector.collect(self)

    def process_block(self, block: Block, store: UtteranceStore | None = None) -> None:
        """Step every learner, and validate the `cuts` that a user's subclass may have set.

        A learner that sets no cuts is treated as cutting only at the ends of utterances.
        """
        for learner in self.learners.values():
            learner.cuts = np.zeros(len(block.word_ids), np.bool_)
        super().process_block(block, store)
        for learner in self.learners.values():
            learner.cuts = np.array(learner.cuts, np.bool_)
            if learner.cuts.shape != block.word_ids.shape:
                raise InputError(
                    f"cuts of learner '{learner.name}' must have shape {block.word_ids.shape}, "
                    f"one flag per unit of the block; got {learner.cuts.shape}."
                )
            learner.cuts[block.batch.offsets[1:] - 1] = True

    def step_pre_exposure(self, max_utterance_count: int) -> None:
        """Have the learners hear one block of the pre-exposure, which changes their lexicons."""
        super().step_pre_exposure(max_utterance_count)
        self._reporting.clear_cache()

    def get_recorder(self, learner: Learner) -> LearnerRecorder:
        """Return the scores of `learner`, which start at the first block that it heard."""
        return self._scoring.get_recorder(learner)

    def iter_learner_tables(self) -> Iterator[dict[str, Columns]]:
        """Yield each learner's rows of the result tables, by table name."""
        return self._scoring.iter_learner_tables(self)

    def compute_measures(self, learner: Learner) -> dict[str, float]:
        """Return the current value of each of `MEASURES` for `learner`."""
        return self._reporting.compute_measures(learner)

    @property
    def token_f(self) -> float:
        """The learners' mean token F-score so far."""
        return _compute_mean("token_f", self)


def household(
    source: RunSource,
    condition: str | None = None,
    replicate: int = 0,
    *,
    block: int = DEFAULT_BLOCK_SIZE,
    set: Overrides = None,
) -> Household:
    """Return one `Household` of a scenario or a run, before its first step.

    Args:
        source: A scenario, a run's directory or its `Results`. A run is rejected if a learner of
            the household does not reproduce its stored results.
        condition: The name of a condition or a cohort in the household (default: the first).
        replicate: The index of the household, from 0.
        block: The maximum number of utterances in a step.
        set: Overrides of the scenario's keys.

    >>> household("demo", block=500).caregiver.spoken
    0
    """
    return Household(
        scenario=source, condition=condition, replicate=replicate, block=block, set=set
    )


class _ReportingObserver:
    """Caches `MEASURES` between blocks, and adds a row to the table "curves" after each window.

    It must follow `scoring` in the model's observers.
    """

    def __init__(self, scoring: ScoringObserver) -> None:
        self._scoring = scoring
        self._measures: dict[int, dict[str, float]] = {}  # by the learner's unique_id

    def get_next_checkpoint(self, model: SegmentationModel) -> int:
        return model.environment.scoring.timeline.get_next_checkpoint(model.spoken)

    def observe_block(self, model: SegmentationModel, block: Block) -> None:
        self.clear_cache()
        timeline = model.environment.scoring.timeline
        window_index = timeline.get_window_index(model.spoken)
        if model.spoken + len(block.utterance_ids) == timeline.window_ends[window_index]:
            for name, learner in model.learners.items():
                curves = self._scoring.get_recorder(learner).accumulator.compute_curves(
                    window_index
                )
                row = {column: values.item() for column, values in curves.items()}
                model.datacollector.add_table_row("curves", {"learner": name, **row})

    def clear_cache(self) -> None:
        self._measures.clear()

    def compute_measures(self, learner: Learner) -> dict[str, float]:
        if learner.unique_id not in self._measures:
            accumulator = self._scoring.get_recorder(learner).accumulator
            scores = accumulator.compute_overall_scores(learner.get_lexicon_snapshot())
            word_count = scores["true_words"] or math.nan
            self._measures[learner.unique_id] = {name: scores[name] for name in _SCORE_NAMES} | {
                rate_name: 1000 * scores[count_name] / word_count
                for rate_name, count_name in _COUNT_NAME_BY_RATE.items()
            }
        return self._measures[learner.unique_id]


class _LearnerDataCollector(mesa.DataCollector):  # type: ignore[misc]
    """Applies agent reporters only to learners, so that `batch_run` gives one row per learner."""

    def _record_agents(self, model: Household) -> Any:
        return super()._record_agents(SimpleNamespace(agents=model.learners.values()))


def _derive_seed(rng: Any) -> int:
    """Return `rng` if it is an integer, or else a seed drawn from it, or from the OS if None."""
    try:
        return int(
            rng if isinstance(rng, int | np.integer) else np.random.default_rng(rng).integers(2**31)
        )
    except TypeError, ValueError:
        raise InputError(
            f"rng must be an integer, a SeedSequence or a Generator; got {rng!r:.60}."
        ) from None


def _list_member_conditions(plan: Plan, main_index: int) -> list[int]:
    """Return the indices of the conditions whose learners share a household with `main_index`."""
    if plan.conditions[main_index].uses_feedback:
        return [main_index]
    return [
        index
        for index, condition in enumerate(plan.conditions)
        if plan.environment_indices[index] == plan.environment_indices[main_index]
        and not condition.is_reference
    ]


def _get_measure(name: str, learner: Learner) -> float:
    return float(learner.model.compute_measures(learner)[name])


def _compute_mean(name: str, model: Household) -> float:
    """Return the mean of the measure `name` over the learners for which it is defined."""
    measures = (_get_measure(name, learner) for learner in model.learners.values())
    values = [value for value in measures if not math.isnan(value)]
    return sum(values) / len(values) if values else math.nan
