"""The simulation state of one browser tab. Any change of settings starts a new session."""

import gc
import tomllib
from collections import deque
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from threading import RLock
from typing import Any

import pandas as pd

from firstwords.agents.core.arrays import Flags
from firstwords.agents.core.errors import InputError
from firstwords.agents.learner import Learner
from firstwords.agents.speech.block import DEFAULT_BLOCK_SIZE
from firstwords.agents.strategies.fallback import FallbackStrategy
from firstwords.analysis.results.tables import RunTables
from firstwords.analysis.scoring.timeline import Timeline
from firstwords.analysis.statistics.result_warnings import collect_result_warnings
from firstwords.scenarios.condition import Condition
from firstwords.scenarios.loader import load_scenario
from firstwords.simulation.household_model import Household
from firstwords.simulation.learner_context import resolve_time
from firstwords.simulation.plan import build_plan, validate_condition
from firstwords.simulation.runs.development import iter_condition_schedules, list_changes
from firstwords.simulation.runs.labels import build_condition_labels
from firstwords.simulation.runs.manifest import build_condition_rows, build_manifest
from firstwords.watch.queries import OutputWord, annotate_utterance
from firstwords.watch.settings import PluginSelection, WatchSettings

MAX_RECENT_UTTERANCES = 10


class WatchSession:
    """The households and learners that one `WatchSettings` specifies.

    They are built from the TOML that `WatchSettings.save_scenario` writes, so a run of that file
    gives the same results. Learners share one household, unless they hear different stress or the
    caregiver uses feedback. Rendering and playback run in different threads, so hold `lock` while
    reading a learner.
    """

    def __init__(self, settings: WatchSettings) -> None:
        gc.collect()  # earlier households are large, and form reference cycles with their agents
        self.settings, self.lock = settings, RLock()
        self.households: list[Household] = []
        self.learners: dict[str, Learner] = {}
        self.is_running, self.error_message = True, ""
        scenario = tomllib.loads(settings.to_toml())
        self._plan = build_plan(load_scenario(scenario))
        self._condition_indices = {
            condition.cohort: index
            for index, condition in enumerate(self._plan.conditions)
            if not condition.is_reference
        }
        labels = build_condition_labels(self._plan)
        learners_by_label: dict[str, Learner] = {}
        for name, index in self._condition_indices.items():
            if (label := labels[index]) not in learners_by_label:
                self.households.append(household := Household(scenario=scenario, condition=label))
                while household.pending_pre_exposure_count:
                    household.step_pre_exposure(DEFAULT_BLOCK_SIZE)
                learners_by_label |= household.learners
            self.learners[name] = learners_by_label[label]
        # Each learner's last (utterance_id, cuts) pairs.
        self._recent_utterances = {
            name: deque[tuple[int, Flags]](maxlen=MAX_RECENT_UTTERANCES) for name in self.learners
        }

    @property
    def utterance_count(self) -> int:
        """The number of utterances processed so far."""
        return self.households[0].spoken

    @property
    def timeline(self) -> Timeline:
        """The scoring windows, which are the same in every household."""
        return self.households[0].environment.scoring.timeline

    def process_utterances(self, utterance_count: int) -> None:
        """Advance by up to `utterance_count` utterances.

        If a user's plugin fails, stop the session and set `error_message`.
        """
        with self.lock:
            try:
                while self.is_running and utterance_count > 0:
                    utterance_count -= self._step_households(utterance_count)
            except InputError as error:
                self.error_message, self.is_running = str(error), False

    def close(self) -> None:
        """Stop the session and release its learners, since Solara retains a rendered session."""
        with self.lock:
            self.is_running, self.households, self.learners = False, [], {}

    def compute_curves(self) -> dict[str, pd.DataFrame]:
        """Return the rows of the "curves" table so far, by learner name."""
        return {
            name: pd.DataFrame(learner.model.get_recorder(learner).accumulator.compute_curves())
            for name, learner in self.learners.items()
        }

    def collect_cautions(self) -> list[str]:
        """Return the warnings that a run of the settings would give if it ended now."""
        tables = RunTables((self._manifest, {}))
        conditions = pd.DataFrame(self._condition_rows)
        scores = pd.DataFrame(
            learner.model.get_recorder(learner).accumulator.compute_overall_scores()
            for learner in self.learners.values()
        )
        summary = conditions[["cohort", "condition", "strategy", "batch"]].join(scores)
        vars(tables).update(conditions=conditions, summary=summary.assign(replicate=0))
        return collect_result_warnings(tables)

    def get_stress(self, learner_name: str) -> str:
        """Return the stress mode in which the first caregiver speaks to `learner_name`."""
        return self._get_condition(learner_name).caregiver_settings.stress

    def list_scheduled_changes(self, learner_name: str) -> list[dict[str, Any]]:
        """Return the points of the schedules of `learner_name`, as a run's manifest has them."""
        environment = self._plan.get_environment(self._condition_indices[learner_name])
        return list_changes(self._get_condition(learner_name), environment)

    def compute_scheduled_values(self, learner_name: str) -> list[tuple[str, Any]]:
        """Return each scheduled key of `learner_name`, and its value for the latest utterance."""
        resolver = partial(resolve_time, self.timeline.ages, True)
        return [
            (key, schedule.build_steps(resolver).get_value(max(self.utterance_count - 1, 0)))
            for key, schedule in iter_condition_schedules(self._get_condition(learner_name))
        ]

    def annotate_recent_utterances(self, learner_name: str) -> list[list[OutputWord]]:
        """Return the last utterances as the learner `learner_name` segmented them, oldest first."""
        learner = self.learners[learner_name]
        gold_standard = learner.model.get_recorder(learner).gold_standard
        return [
            annotate_utterance(learner.model.utterance_store, gold_standard, utterance_id, cuts)
            for utterance_id, cuts in self._recent_utterances[learner_name]
        ]

    def find_strategy_options(self, learner_name: str) -> dict[str, PluginSelection]:
        """Return the strategies that a run would accept for `learner_name`, by name."""
        return {
            name: selection
            for name, selection in self.settings.strategies.items()
            if self._is_accepted(learner_name, selection)
        }

    def find_fallback_options(self, learner_name: str) -> dict[str, Any]:
        """Return the accepted values of `fallback` by label; none if the strategy takes none."""
        selection = self.settings.learners[learner_name]
        if not isinstance(selection.plugin, FallbackStrategy):
            return {}
        tables = [item.to_table() for item in self.settings.strategies.values()]
        options = {}
        for value in "none", selection.plugin.fallback, *tables:
            with suppress(InputError):
                candidate = selection.replace_parameter("fallback", value)
                if self._is_accepted(learner_name, candidate):
                    options[str(dict(candidate.plugin)["fallback"] or "none")] = value
        return options

    @cached_property
    def behaviour_options(self) -> dict[str, PluginSelection]:
        """The behaviours that a run would accept for the first caregiver, by name."""
        options = {}
        for name, selection in self.settings.behaviours.items():
            with suppress(InputError):
                if name != self.settings.caregivers[0].behaviour.plugin_spec.name:
                    scenario_text = self.settings.replace_behaviour(selection).to_toml()
                    build_plan(load_scenario(tomllib.loads(scenario_text)))
                options[name] = selection
        return options

    @cached_property
    def _manifest(self) -> dict[str, Any]:
        return build_manifest(self._plan) | {"complete": True}

    @cached_property
    def _condition_rows(self) -> list[dict[str, Any]]:
        rows = build_condition_rows(self._plan)
        return [rows[index] for index in self._condition_indices.values()]

    def _get_condition(self, learner_name: str) -> Condition:
        return self._plan.conditions[self._condition_indices[learner_name]]

    def _is_accepted(self, learner_name: str, strategy: PluginSelection) -> bool:
        condition = replace(
            self._get_condition(learner_name),
            strategy_spec=strategy.plugin_spec,
            parameters=strategy.plugin.get_explicit_parameters(),
        )
        environment = self._plan.get_environment(self._condition_indices[learner_name])
        try:
            validate_condition(condition, environment)
        except InputError:
            return False
        return True

    def _step_households(self, max_block_size: int) -> int:
        """Process one block, and return its size, which is smaller if a scoring window ends."""
        for household in self.households:
            household.block_size = max_block_size
            household.step()
        for name, learner in self.learners.items():
            utterance_ids = learner.model.last_block.utterance_ids
            offsets = learner.model.heard.offsets
            self._recent_utterances[name].extend(
                (int(utterance_ids[index]), learner.cuts[offsets[index] : offsets[index + 1]])
                for index in range(len(utterance_ids))[-MAX_RECENT_UTTERANCES:]
            )
        self.is_running = self.households[0].running
        return len(self.households[0].last_block.utterance_ids)
