"""The page's settings, their controls, and the scenario that they save."""

from dataclasses import replace

import pandas as pd
import pytest

import firstwords
from firstwords.agents.core.errors import InputError
from firstwords.watch.parameters import list_editable_parameters, parse_word_list
from firstwords.watch.queries import probe_sentence
from firstwords.watch.session import WatchSession
from firstwords.watch.settings import load_watch_settings
from tests.helpers import build_small_scenario


def assert_run_matches_session(settings, directory):
    session = WatchSession(settings)
    while session.is_running:
        session.process_utterances(333)
        for learner in session.learners.values():
            probe_sentence(learner, "a zucchini and a xylophone")
    assert not session.error_message
    curves = firstwords.simulate(settings.save_scenario(directory)).curves
    expected_curves = [rows for _, rows in curves.groupby("condition", sort=False)]
    assert len(expected_curves) == len(settings.learners)
    for actual, expected in zip(session.compute_curves().values(), expected_curves, strict=True):
        pd.testing.assert_frame_equal(
            actual,
            expected[actual.columns].reset_index(drop=True),
            check_dtype=False,
            check_exact=True,
        )


def get_editable_parameters(selection):
    return {
        parameter.key: parameter for parameter in list_editable_parameters(type(selection.plugin))
    }


def test_demo_has_one_learner_per_memory_noise():
    learners = load_watch_settings("demo").learners
    assert {name: selection.plugin.memory_noise for name, selection in learners.items()} == {
        "subtractive": 0,
        "subtractive 2": 20,
        "subtractive 3": 100,
    }


def test_selected_condition_determines_caregiver():
    scenario = build_small_scenario(sweep={"caregiver.utterance_length": [3, 5]})
    settings = load_watch_settings(scenario, "subtractive (utterance_length=5)")
    assert settings.caregivers[0].settings.utterance_length == 5
    assert len(settings.learners) == 1


@pytest.mark.parametrize("behaviour", ["corpus", "responsive"])
def test_run_of_saved_scenario_matches_session(behaviour, tmp_path):
    settings = load_watch_settings(
        build_small_scenario(analysis={"window": 400})
    ).duplicate_learner("subtractive")
    settings = settings.duplicate_learner("subtractive").replace_behaviour(
        settings.behaviours[behaviour]
    )
    tp = settings.strategies["tp"].replace_parameter("mishearing", 0.1)
    settings = replace(settings.replace_learner("subtractive 2", tp), seed=7)
    assert list(settings.learners) == ["subtractive", "tp", "subtractive 3"]
    assert_run_matches_session(settings, tmp_path)


def test_learner_equals_replicate_0_of_source_scenario(tmp_path):
    noise = {"distribution": "uniform", "low": 5, "high": 50}
    cohort = {"strategy": "subtractive", "size": 2, "memory_noise": noise}
    scenario = build_small_scenario(cohort)
    scenario["caregiver"] = [{"name": "mother", "corpus_size": 600}, {"corpus_size": 300}]
    session = WatchSession(load_watch_settings(scenario))
    session.process_utterances(900)
    expected = firstwords.simulate(scenario).curves.query("replicate == 0")
    assert (
        session.compute_curves()["subtractive"]["token_f"].tolist() == expected["token_f"].tolist()
    )


def test_size_matched_corpus_matches_run(tmp_path):
    corpora = {f"of {size}": {"corpus": "synthetic", "corpus_size": size} for size in (300, 900)}
    scenario = {"caregiver": {"match": "words"}, "corpora": corpora, "cohort": [{"strategy": "tp"}]}
    expected = firstwords.simulate(scenario).summary.iloc[-1]
    settings = load_watch_settings(scenario, expected["condition"])
    session = WatchSession(settings)
    session.process_utterances(900)
    assert session.utterance_count == expected["utterances"] < 900
    assert session.households[0].token_f == expected["token_f"]
    assert_run_matches_session(settings, tmp_path)


def test_single_child_household_matches_run(data, tmp_path):
    caregiver = {"corpus": str(data / "chat/Brown.zip"), "household": "child", "utterances": 500}
    scenario = {"caregiver": caregiver, "cohort": [{"strategy": "subtractive", "memory_noise": 5}]}
    settings = load_watch_settings(scenario, "subtractive (Eve)").duplicate_learner("subtractive")
    assert WatchSession(settings).households[0].condition.child == "Eve"
    assert_run_matches_session(settings, tmp_path)


def test_user_strategy_has_controls_except_for_text(custom_scenario_path, tmp_path):
    settings = load_watch_settings(custom_scenario_path)
    ((name, selection),) = settings.learners.items()
    assert settings.strategies["custom.py:FixedStep"] == selection
    assert get_editable_parameters(selection).keys() == {"step", "from_end", "mishearing"}
    assert_run_matches_session(
        settings.replace_learner(name, selection.replace_parameter("step", 3)), tmp_path
    )


def test_user_behaviour_has_controls_and_can_add_words(tmp_path):
    (tmp_path / "parent.py").write_text(
        "class Parent:\n"
        "    def __init__(self, times: int = 1):\n"
        "        self.times = times\n"
        "    def speak(self, planned, last):\n"
        "        return ['see the xylophone'] * self.times + list(planned)\n"
    )
    settings = load_watch_settings(
        build_small_scenario(caregiver={"behaviour": f"{tmp_path}/parent.py:Parent"})
    )
    selection = settings.behaviours["parent.py:Parent"]
    assert get_editable_parameters(selection).keys() == {"times", "turn"}
    assert_run_matches_session(
        settings.replace_behaviour(selection.replace_parameter("times", 3)), tmp_path
    )


def test_every_built_in_parameter_has_a_control():
    settings = load_watch_settings(build_small_scenario())
    for selection in [*settings.strategies.values(), *settings.behaviours.values()]:
        expected = type(selection.plugin).model_fields.keys() - {"known_words", "fallback"}
        assert get_editable_parameters(selection).keys() == expected


def test_parse_value_accepts_only_numbers_and_choices():
    puddle = load_watch_settings(build_small_scenario()).strategies["puddle"]
    parse_window = get_editable_parameters(puddle)["window"].parse_value
    assert [parse_window(" 3"), parse_window("")] == [3, None]
    assert get_editable_parameters(puddle)["by_frequency"].parse_value("FALSE") is False
    for text in "custom.py:FixedStep", "{low = 0, high = 1}", "0,5":
        with pytest.raises(InputError, match="window must be a number"):
            parse_window(text)
    with pytest.raises(InputError, match="mishearing: "):
        puddle.replace_parameter("mishearing", 2)


def test_save_scenario_does_not_overwrite(tmp_path):
    (tmp_path / "watched-1.toml").write_text("existing")
    settings = load_watch_settings(build_small_scenario())
    assert [settings.save_scenario(tmp_path).name for _ in range(2)] == [
        "watched-2.toml",
        "watched-3.toml",
    ]
    assert (tmp_path / "watched-1.toml").read_text() == "existing"


def test_laboratory_scenario_raises_input_error():
    with pytest.raises(InputError, match="For an experiment, use run"):
        load_watch_settings("saffran-1996")


def test_typed_known_words_never_name_a_file(tmp_path):
    (path := tmp_path / "words.txt").write_text("mommy")
    strategy = load_watch_settings(build_small_scenario()).strategies["puddle"]
    for text, expected in {
        str(path): (str(path),),
        "Function words": "function_words",
        " mommy, daddy": ("mommy", "daddy"),
        "": (),
    }.items():
        selection = strategy.replace_parameter("known_words", parse_word_list(text))
        assert selection.plugin.known_words == expected


def test_run_matches_session_with_fallback_known_words_and_resyllabification(tmp_path):
    settings = load_watch_settings(build_small_scenario()).replace_speech(resyllabify=True)
    fallback = WatchSession(settings).find_fallback_options("subtractive")["usc"]
    strategy = settings.learners["subtractive"].replace_parameter("fallback", fallback)
    strategy = strategy.replace_parameter("known_words", parse_word_list("mommy ball"))
    assert_run_matches_session(settings.replace_learner("subtractive", strategy), tmp_path)


def test_learners_with_different_default_stress_are_shown_together(tmp_path):
    scenario = build_small_scenario({"strategy": "subtractive"}, {"strategy": "usc"})
    settings = load_watch_settings(scenario)
    assert list(settings.learners) == ["subtractive", "usc"]
    assert list(load_watch_settings(settings.save_scenario(tmp_path)).learners) == list(
        settings.learners
    )
    assert_run_matches_session(settings, tmp_path)
    swept = load_watch_settings(
        scenario, overrides={"sweep.caregiver.stress": ["reduced", "dictionary"]}
    )
    assert (len(swept.learners), swept.caregivers[0].stress) == (2, "reduced")
