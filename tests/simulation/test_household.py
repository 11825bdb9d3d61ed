"""Household as a Mesa model: keywords, reporters, and added agents."""

import gc
import pickle
import weakref

import mesa
import numpy as np
import pandas as pd
import pytest

import firstwords
from firstwords import Caregiver, Household, InputError, Learner
from firstwords.scenarios.loader import load_scenario
from firstwords.simulation.execution.tasks import HouseholdSpec, Worker
from firstwords.simulation.plan import build_plan
from tests.helpers import build_small_scenario

SMALL_HOUSEHOLD = {"corpus_size": 600, "seed": 1}


def run_to_completion(model):
    while model.running:
        model.step()
    return model


def get_curves(model):
    return model.datacollector.get_table_dataframe("curves")


def test_reporters_match_run_summary():
    keys = {"corpus_size": 1500, "order": "shuffled", "seed": 1, "replicate": 2}
    model = run_to_completion(Household(strategy="subtractive", memory_noise=5, **keys))
    row = firstwords.simulate(build_small_scenario()).summary.iloc[2]
    last_row = model.datacollector.get_model_vars_dataframe().iloc[-1]
    assert (last_row.heard, last_row.token_f, last_row.lexicon_size) == (
        1500,
        row.token_f,
        row.lexicon_size,
    )
    assert last_row.under_rate == 1000 * row.under_boundaries / row.true_words
    agents = model.datacollector.get_agent_vars_dataframe()
    assert set(agents["learner"]) == {"subtractive"}
    assert agents["token_f"].iloc[-1] == row.token_f


def test_batch_run_reports_final_measures():
    rows = mesa.batch_run(
        Household, SMALL_HOUSEHOLD | {"memory_noise": [0, 20]}, display_progress=False
    )
    expected = [
        run_to_completion(Household(memory_noise=noise, **SMALL_HOUSEHOLD)).token_f
        for noise in (0, 20)
    ]
    assert [(row["heard"], row["token_f"]) for row in rows] == [(600, f) for f in expected]


def test_drawn_seed_is_unique_and_reproducible():
    first, second = (Household("random", corpus_size=600) for _ in range(2))
    repeated = Household("random", corpus_size=600, rng=first.seed)
    assert (
        run_to_completion(first).token_f
        == run_to_completion(repeated).token_f
        != run_to_completion(second).token_f
    )


def test_added_learners_and_subclasses_are_scored_separately():
    class CountingLearner(Learner):
        block_count = 0

        def step(self):
            self.block_count += 1
            super().step()

    class InactiveLearner(Learner):
        def step(self):
            pass

    model = Household(window=200, **SMALL_HOUSEHOLD)
    counting_learner = CountingLearner(model, "tp", measure="backward")
    InactiveLearner(model, name="inactive")
    Learner(model, "utterance")
    Learner(model, firstwords.Subtractive())
    rows = get_curves(run_to_completion(model)).pivot(
        index="heard", columns="learner", values="token_f"
    )
    expected = get_curves(
        run_to_completion(Household("tp", measure="backward", window=200, **SMALL_HOUSEHOLD))
    )
    assert counting_learner.block_count == 5  # three windows, and two stages that end inside one
    assert rows["tp"].tolist() == expected["token_f"].tolist()
    assert rows["inactive"].equals(rows["utterance"])
    assert rows["subtractive"].equals(rows["subtractive 2"])


def test_learners_can_be_added_and_removed_between_steps():
    model = Household(window=100, **SMALL_HOUSEHOLD)
    while model.spoken < 300:
        model.step()
    model.learners["subtractive"].remove()
    Learner(model, "syllable")
    window_ends = (
        get_curves(run_to_completion(model)).groupby("learner")["heard"].agg(list).to_dict()
    )
    assert window_ends == {"subtractive": [100, 200, 300], "syllable": [400, 500, 600]}


def test_added_caregiver_speaks_its_share_from_its_corpus(tmp_path):
    (tmp_path / "zoo.txt").write_text("zebras gallop\n")
    model = Household("syllable", **SMALL_HOUSEHOLD)
    added_caregiver = Caregiver(model, corpus=tmp_path / "zoo.txt", repeat=True, share=0.25)
    model.step()
    assert (model.last_block.speaker_ids == added_caregiver.unique_id).mean() == 0.25
    (tables,) = run_to_completion(model).iter_learner_tables()
    assert (added_caregiver.spoken, model.caregiver.spoken) == (150, 450)
    forms = pd.DataFrame(tables["error_forms"]).query("example == 'zebras ga|llop'")
    assert forms["count"].sum() == 2 * 150


def test_added_caregiver_defaults_to_half_of_the_same_corpus():
    model = Household(**SMALL_HOUSEHOLD)
    second = Caregiver(model)
    assert second.speech is model.caregiver.speech
    assert [caregiver.spoken for caregiver in run_to_completion(model).caregivers] == [300, 300]


def test_household_is_picklable_and_garbage_collected():
    model = Household(memory_noise=5, **SMALL_HOUSEHOLD)
    model.step()
    copy, reference = pickle.loads(pickle.dumps(model)), weakref.ref(model)
    assert run_to_completion(copy).token_f == run_to_completion(model).token_f
    del model
    gc.collect()
    assert reference() is None


def test_exhausted_corpus_raises_input_error(tmp_path):
    (tmp_path / "zoo.txt").write_text("zebras gallop\n")
    model = Household(**SMALL_HOUSEHOLD)
    Caregiver(model, corpus=tmp_path / "zoo.txt", share=0.5, name="keeper")
    with pytest.raises(InputError, match=r"keeper has come to the end of zoo\.txt.*repeat = true"):
        run_to_completion(model)


def test_sentence_outside_the_corpus_is_scored():
    model = Household("utterance", block=1, **SMALL_HOUSEHOLD)
    model.caregiver.say("giraffes yodel")
    model.step()
    assert model.last_block.boundaries.tolist() == [False, True, False, True]
    assert model.compute_measures(model.learners["utterance"])["content_collocation_rate"] == 500


def test_other_agents_are_stepped():
    class Clock(mesa.Agent):
        def step(self):
            self.utterance_count = self.model.spoken

    model = Household(**SMALL_HOUSEHOLD)
    clock = Clock(model)
    assert run_to_completion(model).spoken == clock.utterance_count == 600


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda model: Household(memory_nois=3), "Did you mean 'memory_noise'"),
        (lambda model: Household(size=3), "Add others"),
        (lambda model: Learner(model, "tp", mesure="mi"), "Did you mean 'measure'"),
        (lambda model: Learner(model, name="subtractive"), "already"),
        (lambda model: Learner(model, "usc"), "needs stress"),
        (lambda model: Caregiver(model, "responsive", probability=2), "probability"),
    ],
)
def test_invalid_arguments_raise_input_error_and_add_no_agent(action, message):
    model = Household(stress="none", **SMALL_HOUSEHOLD)
    with pytest.raises(InputError, match=message):
        action(model)
    assert len(model.agents) == 2
    assert not np.isnan(run_to_completion(model).token_f)


def test_appended_observer_sets_checkpoints_and_changes_no_score():
    class BlockEndObserver:
        def __init__(self):
            self.block_ends = []

        def get_next_checkpoint(self, model):
            return (model.spoken // 70 + 1) * 70

        def observe_block(self, model, block):
            assert len(model.learners["subtractive"].cuts) == len(block.word_ids)
            self.block_ends.append(model.spoken + len(block.utterance_ids))

    model, observer = Household(window=200, **SMALL_HOUSEHOLD), BlockEndObserver()
    model.observers.append(observer)
    expected = run_to_completion(Household(window=200, **SMALL_HOUSEHOLD))
    assert get_curves(run_to_completion(model)).equals(get_curves(expected))
    window_and_stage_ends = {120, 200, 400, 480, 600}
    assert observer.block_ends == sorted({*range(70, 600, 70), *window_and_stage_ends})


def test_batch_run_reports_each_step_once():
    (last_row,) = mesa.batch_run(Household, SMALL_HOUSEHOLD, display_progress=False)
    rows = mesa.batch_run(
        Household, SMALL_HOUSEHOLD, data_collection_period=1, display_progress=False
    )
    assert [row["heard"] for row in rows] == list(range(0, 601, 20))
    assert rows[-1] == last_row


def test_cuts_of_wrong_shape_raise_input_error():
    class TruncatingLearner(Learner):
        def step(self):
            self.cuts = [True]

    model = Household(**SMALL_HOUSEHOLD)
    TruncatingLearner(model, name="short")
    with pytest.raises(InputError, match=r"cuts of learner 'short' must have shape .*; got \(1,\)"):
        model.step()


@pytest.mark.parametrize("tables", [{}, {"laboratory": {}, "caregiver": {}}])
def test_worker_frees_learners_without_garbage_collection(tables):
    references = []

    class ReferenceObserver:
        def get_next_checkpoint(self, model):
            return model.total_utterance_count

        def observe_block(self, model, block):
            references.extend(map(weakref.ref, model.learners.values()))

    worker = Worker(build_plan(load_scenario(build_small_scenario() | tables)))
    worker.run_household(0, HouseholdSpec(0, (0,)))  # Numba's compiler retains its callers' frames
    gc.disable()
    try:
        worker.run_household(0, HouseholdSpec(0, (0,)), [ReferenceObserver()])
        assert {reference() for reference in references} == {None}
    finally:
        gc.enable()
