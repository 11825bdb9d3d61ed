"""Sessions, and the queries, panels and chart that read them."""

import gc
import tomllib
import weakref
from collections import Counter

import numpy as np
import pytest

from firstwords import Household, simulate
from firstwords.agents.core.errors import InputError
from firstwords.agents.strategies import BUILT_IN_STRATEGIES
from firstwords.analysis.categories import ERROR_CATEGORIES, ERROR_KINDS
from firstwords.analysis.statistics.result_warnings import collect_result_warnings
from firstwords.scenarios.loader import load_scenario
from firstwords.simulation.plan import build_plan
from firstwords.watch import chart, panels, queries
from firstwords.watch.queries import OutputWord, annotate_utterance
from firstwords.watch.session import WatchSession
from firstwords.watch.settings import load_watch_settings
from firstwords.watch.tab import StateStore, Tab
from tests.helpers import build_small_scenario, get_low_effort_parameters


def create_session():
    return WatchSession(load_watch_settings(build_small_scenario()))


def test_annotation_assigns_expected_categories():
    household = Household(corpus_size=100, seed=1)
    household.caregiver.say("is that a big banana to another")
    household.block_size = 1
    household.step()
    #                is that a big ba na na to a no ther
    cuts = np.array([0, 1, 0, 1, 1, 1, 0, 1, 1, 0, 1], np.bool_)
    gold_standard = household.get_recorder(household.learners["subtractive"]).gold_standard
    utterance_id = household.last_block.utterance_ids[0]
    assert annotate_utterance(household.utterance_store, gold_standard, utterance_id, cuts) == [
        OutputWord(["is", "that"], "function_collocation", ""),
        OutputWord(["a", "big"], "content_collocation", ""),
        OutputWord(["ba"], "", ""),
        OutputWord(["na"], "", "other"),
        OutputWord(["na", "to"], "other", "other"),
        OutputWord(["a"], "", ""),
        OutputWord(["nother"], "", "function_word"),
    ]


@pytest.mark.parametrize("case", ["syllable", "phone", "no function words"])
def test_annotation_counts_equal_scoring_counts(case, tmp_path):
    caregiver, groups = {"unit": case, "utterances": 300}, ERROR_CATEGORIES
    if case == "no function words":
        (tmp_path / "corpus.txt").write_text("t.u|p.i|r.o g.o|l.a b.i\nb.i d.a|k.u\n" * 150)
        caregiver, groups = {"corpus": str(tmp_path / "corpus.txt")}, ERROR_KINDS
    session = WatchSession(
        load_watch_settings({"caregiver": caregiver, "cohort": [{"strategy": "random"}]})
    )
    annotation_counts = Counter()
    while session.is_running:
        session.process_utterances(10)
        for words in session.annotate_recent_utterances("random"):
            for word in words:
                annotation_counts[word.false_cut_category] += 1
                annotation_counts[word.missed_boundary_category] += len(word.parts) - 1
    scoring_counts = session.compute_curves()["random"].sum()
    for group in groups:
        assert annotation_counts[group] == scoring_counts[f"{group}_boundaries"] > 0
    html = panels.render_learners(session)
    assert all(f"boundary-error {group}" in html for group in groups[-2:])


@pytest.mark.parametrize("strategy_name", BUILT_IN_STRATEGIES)
def test_queries_do_not_change_results(strategy_name):
    caregiver = {"corpus_size": 300, "unit": "phone" if strategy_name == "tracx" else "syllable"}
    settings = load_watch_settings(
        build_small_scenario(
            {"strategy": strategy_name} | get_low_effort_parameters(strategy_name),
            caregiver=caregiver,
        )
    )
    strategy = settings.learners[strategy_name].replace_parameter("mishearing", 0.05)
    if "memory_noise" in dict(strategy.plugin):
        strategy = strategy.replace_parameter("memory_noise", 3).replace_parameter(
            "forgetting", 100
        )
    settings = settings.replace_learner(strategy_name, strategy)
    queried_session, control_session = WatchSession(settings), WatchSession(settings)
    control_session.process_utterances(300)
    while queried_session.is_running:
        assert "heard as" in panels.render_probe_result(
            queried_session, strategy_name, "look at the xylophone, you rascal"
        )
        panels.render_attested_errors(queried_session, strategy_name)
        panels.render_lexicon(queried_session, strategy_name)
        queried_session.process_utterances(70)
    expected = control_session.compute_curves()[strategy_name]
    assert queried_session.compute_curves()[strategy_name].equals(expected)


def test_top_entries_and_probe_match_expected_values():
    household = Household("subtractive", corpus_size=100, seed=1, stress="none", block=1)
    learner = household.learners["subtractive"]
    for sentence in "a", "a", "a", "look at", "look at", "another":
        household.caregiver.say(sentence)
        household.step()
    entries = queries.find_top_entries(learner, 8)
    assert [(entry.score, entry.kind) for entry in entries[:2]] == [(4, "word"), (2, "chunk")]
    assert [entry.kind for entry in entries[2:]] == ["fragment"]
    result = queries.probe_sentence(learner, "Look at Mommy!")
    assert result.explanation.winner == "look-at mommy"
    assert result.explanation.recalled == [("look-at", 2)]
    assert queries.probe_sentence(learner, "the blorptz").unknown_words == ["blorptz"]


@pytest.mark.parametrize(
    ("sentence", "message"),
    [("the 犬", "no pronunciation"), ("?!", "no words"), ("a " * 101, "200 characters; got 202")],
)
def test_invalid_sentence_raises_input_error(sentence, message):
    with pytest.raises(InputError, match=message):
        queries.probe_sentence(create_session().learners["subtractive"], sentence)


def test_strategy_error_stops_session_with_message(custom_scenario_path):
    session = WatchSession(load_watch_settings(custom_scenario_path, overrides={"step": 0}))
    session.process_utterances(5)
    assert "custom.py" in session.error_message
    assert not session.is_running
    assert "custom.py" in panels.render_attested_errors(session, *session.learners)


def test_close_releases_household():
    session = create_session()
    household_reference = weakref.ref(session.households[0])
    session.close()
    session.process_utterances(1)
    gc.collect()
    assert household_reference() is None


def test_chart_lines_equal_curves():
    session = create_session()
    session.process_utterances(700)
    curves = session.compute_curves()["subtractive"]
    error_ax, accuracy_ax = chart.plot_curves(
        session.compute_curves(), True, 1000, {"subtractive": []}
    ).axes
    expected_points = curves[["heard", "token_f"]].values.tolist()
    assert accuracy_ax.lines[0].get_xydata().tolist() == expected_points
    for line, category in zip(error_ax.lines, chart.get_error_styles(True), strict=True):
        expected_rates = 1000 * curves[f"{category}_boundaries"] / curves["true_words"]
        assert line.get_ydata() == pytest.approx(expected_rates.to_numpy())


def test_a_developing_learner_has_the_scores_of_its_run(tmp_path):
    cohort = {
        "strategy": {"at": [0, 100], "values": ["tp", {"strategy": "subtractive", "beam": 1}]},
        "memory_noise": {"at": [100, 300], "values": [9, 1]},
        "fallback": {"strategy": "tp", "measure": "backward"},
        "known_words": ["ball"],
    }
    share = {"at": [0, 200], "values": [1, 0.2]}
    scenario = {
        "caregiver": [{"corpus_size": 300, "share": share}, {"corpus_size": 300, "corpus_seed": 2}],
        "pre_exposure": {"corpus_seed": 1, "utterances": 50},
        "cohort": [cohort],
    }
    session = WatchSession(load_watch_settings(scenario))
    session.process_utterances(10_000)
    (learner,) = session.learners.values()
    expected = simulate(scenario).summary["token_f"].item()
    assert learner.model.compute_measures(learner)["token_f"] == expected


@pytest.mark.parametrize("stress", [None, "reduced"])
def test_stress_and_cautions_equal_those_of_a_run(stress):
    caregiver = {"corpus_size": 300} | ({"stress": stress} if stress else {})
    cohort = {"strategy": "subtractive", "known_words": ["xylophone"]}
    settings = load_watch_settings({"caregiver": caregiver, "cohort": [cohort]})
    settings = settings.duplicate_learner("subtractive")
    session = WatchSession(settings.replace_learner("subtractive 2", settings.strategies["usc"]))
    session.process_utterances(300)
    results = simulate({"caregiver": caregiver, "cohort": [cohort, {"strategy": "usc"}]})
    assert session.get_stress("usc") == (stress or "dictionary")
    assert session.collect_cautions() == collect_result_warnings(results)
    assert len(session.collect_cautions()) == 4
    scores = [item.model.compute_measures(item)["token_f"] for item in session.learners.values()]
    assert scores == results.summary["token_f"].tolist()


@pytest.mark.parametrize(
    ("caregiver", "omitted_names"),
    [
        ({}, {"tracx"}),
        ({"stress": "none"}, {"tracx", "usc", "tp_usc", "algebraic", "metrical", "stress_bias"}),
        ({"behaviour": "responsive"}, {"tracx", "swingley"}),
    ],
)
def test_menu_has_exactly_the_strategies_that_start(caregiver, omitted_names):
    settings = load_watch_settings(build_small_scenario(caregiver=caregiver | {"corpus_size": 100}))
    session = WatchSession(settings)
    options = session.find_strategy_options("subtractive")
    assert settings.strategies.keys() - options.keys() == omitted_names
    fallback_names = session.find_fallback_options("subtractive").keys()
    assert {"none", "tp"} <= fallback_names and not fallback_names & {"swingley", *omitted_names}
    for name in omitted_names:
        with pytest.raises(InputError):
            WatchSession(settings.replace_learner("subtractive", settings.strategies[name]))
    for selection in options.values():
        build_plan(
            load_scenario(
                tomllib.loads(settings.replace_learner("subtractive", selection).to_toml())
            )
        )


def test_menu_omits_responsive_caregivers_for_a_batch_learner():
    session = WatchSession(load_watch_settings(build_small_scenario({"strategy": "swingley"})))
    assert list(session.behaviour_options) == ["corpus"]


def test_schedule_has_its_present_value_and_marks():
    noise = {"at": [0, 1000], "values": [100, 0]}
    cohort = {"strategy": "subtractive", "memory_noise": noise}
    session = WatchSession(load_watch_settings(build_small_scenario(cohort)))
    for utterance_count, expected in (0, 100), (505, 50), (600, 0):
        session.process_utterances(utterance_count)
        assert session.learners["subtractive"].listener.strategy.memory_noise == expected
        assert f"memory noise <b>{expected}</b>" in panels.render_learners(session)
    changes = {"subtractive": session.list_scheduled_changes("subtractive")}
    ax, _ = chart.plot_curves(session.compute_curves(), True, 1500, changes).axes
    assert [(text.get_position()[0], text.get_text()) for text in ax.texts] == [
        (1000, "memory noise 0")
    ]


def test_play_restarts_a_finished_session():
    tab = Tab(StateStore(load_watch_settings(build_small_scenario())), "unknown", lambda: None)
    tab.update_view(speed=5000)
    tab.toggle_playback()
    tab.run_playback_step()
    assert (tab.session.utterance_count, tab.is_playing) == (1500, False)
    tab.toggle_playback()
    assert (tab.session.utterance_count, tab.is_playing) == (0, True)
