"""Contract tests that every built-in and example behaviour must pass."""

import numpy as np
import pytest

import firstwords
from firstwords.agents.caregivers.registry import BEHAVIOURS
from firstwords.agents.speech.concatenation import concatenate_speech
from firstwords.scenarios.loader import load_scenario
from firstwords.simulation.inspection.replay import Replay
from firstwords.simulation.plan import build_plan
from tests.helpers import REPOSITORY_ROOT, assert_same_tables, build_score_accumulator

EXAMPLE_BEHAVIOURS = [
    f"{REPOSITORY_ROOT}/tests/agents/caregivers/example_behaviours.py:{class_name}"
    for class_name in ("Repeater", "NovelWordSpeaker")
]
pytestmark = pytest.mark.parametrize(
    "behaviour",
    [*BEHAVIOURS.list_names(), *EXAMPLE_BEHAVIOURS],
    ids=lambda name: name.rpartition(":")[2],
)


def build_scenario(behaviour, seed=1, strategy="subtractive"):
    corpus_keys = {} if behaviour == "laboratory" else {"corpus_size": 500}
    cohort = {"strategy": strategy, "size": 3} | (
        {"memory_noise": 2} if strategy == "subtractive" else {}
    )
    return {"seed": seed, "caregiver": {"behaviour": behaviour, **corpus_keys}, "cohort": [cohort]}


def run_replay(*arguments, step_size=5000, **options):
    replay = Replay(build_plan(load_scenario(build_scenario(*arguments, **options))), 0)
    for until in range(step_size, replay.model.total_utterance_count, step_size):
        replay.listen(until)
    replay.listen()
    return replay


def get_transcript(replay):
    return [line.replace("-", " ").replace("|", "") for line in replay.segmentation(spelled=True)]


def test_output_is_reproducible_and_depends_on_seed_only_if_random(behaviour):
    first, repeated, reseeded = (run_replay(behaviour, seed, "utterance") for seed in (1, 1, 2))
    assert get_transcript(first) == get_transcript(repeated)
    assert (
        get_transcript(first) != get_transcript(reseeded)
    ) == first.model.caregiver.behaviour.is_random


def test_segmentation_is_independent_of_block_size(behaviour):
    assert run_replay(behaviour, step_size=7).segmentation() == run_replay(behaviour).segmentation()


def test_output_depends_on_learner_only_with_feedback(behaviour):
    first, second = (run_replay(behaviour, strategy=name) for name in ("syllable", "utterance"))
    assert first.utterance_count == second.utterance_count == first.model.total_utterance_count
    assert first.model.caregiver.uses_feedback or get_transcript(first) == get_transcript(second)


def test_tables_are_independent_of_worker_count(behaviour):
    assert_same_tables(
        *(firstwords.simulate(build_scenario(behaviour), jobs=jobs) for jobs in (1, 2))
    )


def test_scores_match_those_of_equivalent_corpus(behaviour):
    if behaviour == "laboratory":
        pytest.skip("an experiment is scored by its test")
    model, utterance_ids, cuts = firstwords.household(build_scenario(behaviour)), [], []
    while model.running:
        model.step()
        utterance_ids.append(model.last_block.utterance_ids)
        cuts.append(model.learners["subtractive"].cuts)
    transcript = concatenate_speech(model.utterance_store.speeches).select_utterances(
        np.concatenate(utterance_ids)
    )
    expected = build_score_accumulator(transcript, np.concatenate(cuts)).compute_overall_scores()
    row = firstwords.simulate(build_scenario(behaviour)).summary.iloc[0]
    for name in expected.keys() - {key for key in expected if key.startswith(("lex", "stress"))}:
        assert row[name] == pytest.approx(expected[name], nan_ok=True), name
