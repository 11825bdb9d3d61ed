"""A run's blocks span many windows and turns, and give the rows of one Mesa step at a time."""

import subprocess
import sys

import numpy as np
import pytest

import firstwords
from firstwords.analysis.scoring.timeline import Timeline
from firstwords.scenarios.loader import load_scenario
from firstwords.simulation.execution.tasks import HouseholdSpec, Worker
from firstwords.simulation.plan import build_plan
from tests.helpers import build_small_scenario

NOISY_COHORT = {"strategy": "subtractive", "memory_noise": 5}
SCENARIOS = {
    "plain": build_small_scenario(NOISY_COHORT),
    "stress keys": build_small_scenario({"strategy": "stress_bias"}),
    "no lexicon": build_small_scenario({"strategy": "tp"}),
    "pre-exposure": build_small_scenario(NOISY_COHORT, pre_exposure={"utterances": 200}),
    "resyllabified": build_small_scenario(NOISY_COHORT, caregiver={"resyllabify": True}),
    "responsive": build_small_scenario(
        NOISY_COHORT, caregiver={"behaviour": "responsive", "turn": 9}
    ),
    # Errors outnumber the spare nodes of the form trie, so that it grows in the middle of a block.
    "many errors": build_small_scenario(
        {"strategy": "random"}, caregiver={"corpus_size": 6000, "unit": "phone"}
    ),
}


class BlockSizeObserver:
    def __init__(self):
        self.block_sizes = []

    def get_next_checkpoint(self, model):
        return model.total_utterance_count

    def observe_block(self, model, block):
        self.block_sizes.append(len(block.utterance_ids))


def run_household(scenario, *observers):
    worker = Worker(build_plan(load_scenario(scenario)))
    return worker.run_household(0, HouseholdSpec(0, (0,)), observers)


@pytest.mark.parametrize("name", SCENARIOS)
def test_run_gives_the_rows_of_mesa_steps(name):
    scenario = SCENARIOS[name] | {"analysis": {"window": 70, "held_out": 0.1, "held_out_tests": 2}}
    household = firstwords.household(scenario, block=33)
    household.run_model()
    np.testing.assert_equal(run_household(scenario), list(household.iter_learner_tables()))


@pytest.mark.parametrize(
    ("name", "expected"), [("plain", [300, 900, 300]), ("responsive", [300, 200, 500, 200, 300])]
)
def test_blocks_end_only_at_checkpoints(name, expected):
    observer = BlockSizeObserver()
    run_household(SCENARIOS[name] | {"analysis": {"window": 500}}, observer)
    assert observer.block_sizes == expected


def test_strategy_error_names_its_utterance_in_a_later_window():
    class FailingStrategy:
        def __init__(self):
            self.utterance_count = 0

        def segment(self, utterance):
            return [1 // (self.utterance_count - 234)] * 0

        def learn(self, utterance, cuts):
            self.utterance_count += 1

    scenario = build_small_scenario(
        {"strategy": FailingStrategy}, caregiver={"order": "transcript"}, analysis={"window": 50}
    )
    with pytest.raises(firstwords.InputError, match="failed on utterance 235 of"):
        run_household(scenario)


def test_span_is_split_at_window_ends_inside_it():
    timeline = Timeline([10, 20, 35], [0, 35, 35])
    assert timeline.split_span(0, 35) == [0, 10, 20, 35]
    assert timeline.split_span(10, 10) == [0, 10]
    assert timeline.split_span(9, 12) == [0, 1, 11, 12]
    assert list(filter(timeline.is_window_end, range(36))) == [10, 20, 35]


def test_deferred_mesa_imports_load_on_use_and_restore_the_import_mode():
    code = """
import sys
from firstwords.simulation.execution.process import import_mesa_core
import_mesa_core()
import mesa
assert (sys.get_lazy_imports(), sys.get_lazy_imports_filter()) == ("normal", None)
mesa.Agent(mesa.Model(rng=0))
assert not {"scipy", "networkx"} & set(sys.modules)
assert mesa.DataCollector().model_vars == {}
"""
    subprocess.run([sys.executable, "-c", code], check=True)


class FailingStrategy:
    """Raises an exception on its 35th utterance."""

    def __init__(self):
        self.utterance_count = 0

    def segment(self, utterance):
        self.utterance_count += 1
        return [1 // (self.utterance_count != 35)]


@pytest.mark.parametrize("mishearing", [0, {"at": [0, 32], "values": [0, 0.1]}])
def test_strategy_error_names_its_utterance_after_windows_and_changes(mishearing):
    cohort = {"strategy": FailingStrategy, "mishearing": mishearing}
    scenario = {"caregiver": {"corpus_size": 60}, "cohort": [cohort], "analysis": {"window": 10}}
    with pytest.raises(firstwords.InputError, match="failed on utterance 35 of"):
        firstwords.simulate(scenario, jobs=1)
