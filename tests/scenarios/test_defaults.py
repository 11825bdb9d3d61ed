"""Tests of default stress, corpus length limits and the rejection of unused keys."""

from math import prod

import pytest
from hypothesis import given
from hypothesis import strategies as st

import firstwords
from firstwords import InputError
from firstwords.scenarios.expansion import expand_scenario
from firstwords.scenarios.loader import load_scenario
from tests.helpers import build_small_scenario, run_cli

COHORTS = [{"strategy": name} for name in ("tp", "usc", "algebraic", "subtractive")]


def test_stress_defaults_to_that_of_each_strategys_paper(data):
    scenario = {"caregiver": {"corpus": str(data / "brown-2011.txt")}, "cohort": COHORTS}
    results = firstwords.simulate(scenario)
    assert results.conditions["stress"].tolist() == ["reduced", *["dictionary"] * 2, "reduced"]
    assert results.summary["token_f"][1:3].round(3).tolist() == [0.707, 0.928]


def test_cohort_stress_takes_precedence_over_swept_caregiver_stress():
    cohorts = [{"strategy": "usc"}, {"strategy": "metrical", "stress": "Content"}]
    scenario = build_small_scenario(*cohorts, sweep={"caregiver.stress": ["reduced", "dictionary"]})
    assert [
        (condition.cohort, condition.caregiver_settings.stress)
        for condition in expand_scenario(load_scenario(scenario))
    ] == [
        ("usc", "reduced"),
        ("usc", "dictionary"),
        ("metrical", "content"),
    ]


def test_user_strategy_may_have_parameter_named_stress():
    class UserStrategy:
        def __init__(self, stress: bool = False): ...
        def segment(self, utterance): ...

    (condition,) = expand_scenario(
        load_scenario(build_small_scenario({"strategy": UserStrategy, "stress": True}))
    )
    assert (condition.parameters["stress"], condition.caregiver_settings.stress) == (
        True,
        "reduced",
    )


def test_cli_prints_stress_column_and_warnings(tmp_path):
    cohorts = "".join(f'[[cohort]]\nstrategy = "{name}"\n' for name in ("usc", "tp"))
    (tmp_path / "s.toml").write_text(f"[caregiver]\ncorpus_size = 200\n{cohorts}")
    process = run_cli("run", "s.toml", "--no-report", cwd=tmp_path)
    rows = [line.split()[:2] for line in process.stdout.splitlines()]
    assert rows[1:] == [["usc", "dictionary"], ["tp", "reduced"], ["baseline:", "syllable"]]
    assert "dictionary stress for usc" in process.stderr
    options = "--set=caregiver.corpus_size=200", "--set=stress=reduced"
    assert "never cuts" in run_cli("segment", "synthetic", "--strategy=usc", *options).stderr


def test_utterances_above_corpus_size_require_repeat_or_sampling():
    def count_utterances(**keys):
        return firstwords.replay(
            build_small_scenario(caregiver={"corpus_size": 20, "utterances": 50} | keys)
        ).utterance_count

    with pytest.raises(InputError, match=r"more than the 20 utterances.*repeat = true"):
        count_utterances()
    with pytest.raises(InputError, match="raised_on = 1,501"):
        firstwords.estimate(build_small_scenario(laboratory={"raised_on": 1501}))
    assert count_utterances(repeat=True) == count_utterances(order="sampled") == 50


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"laboratory": {}, "analysis": {"window": 5}}, r"analysis\.window: .*does not apply"),
        ({"laboratory": {}, "caregiver": {"utterances": 5}}, "raised_on instead"),
        ({"laboratory": {}, "caregiver": {"order": "shuffled"}}, "hear none of the caregiver's"),
        ({"laboratory": {}, "sweep": {"caregiver.stress": ["none"]}}, "hear none"),
        ({"sweep": {"memory_noise": [0, 20]}}, "'memory_noise' has no effect on 'metrical'"),
        (
            {"cohort": [{"strategy": "metrical", "forgetting": 9}]},
            "'forgetting' has no effect on 'metrical'",
        ),
        ({"analysis": {"acquired_after": 2}}, "only with norms"),
        ({"caregiver": {"share": 0.5}}, "among several"),
    ],
)
def test_key_without_effect_raises_input_error(tables, message):
    with pytest.raises(InputError, match=message):
        expand_scenario(load_scenario({"cohort": [{"strategy": "metrical"}]} | tables))


def test_key_is_ignored_in_one_condition_if_it_affects_another():
    sweep = {"pattern": ["initial", "learned"], "memory_noise": [0, 20]}
    cells = [
        condition.cell
        for condition in expand_scenario(
            load_scenario(build_small_scenario({"strategy": "metrical"}, sweep=sweep))
        )
    ]
    assert [list(cell.values()) for cell in cells] == [["initial"], ["learned", 0], ["learned", 20]]
    scenario = build_small_scenario({"strategy": "metrical"}, {"strategy": "subtractive"})
    noise_levels = [
        condition.build_strategy(0).memory_noise
        for condition in expand_scenario(load_scenario(scenario, {"memory_noise": 3}))
    ]
    assert noise_levels == [0, 3]


def generate_unique_lists(*values):
    return st.lists(st.sampled_from(values), min_size=1, unique=True)


@given(
    generate_unique_lists("tp", "puddle", "random"),
    st.fixed_dictionaries(
        {},
        optional={
            "memory_noise": generate_unique_lists(0, 5, 20),
            "caregiver.order": generate_unique_lists("transcript", "shuffled"),
            "seed": generate_unique_lists(1, 2),
        },
    ),
    st.integers(1, 9),
)
def test_each_cohort_has_one_condition_per_applicable_cell(names, sweep, size):
    cohorts = [{"strategy": name, "size": size} for name in ("subtractive", *names)]
    conditions = expand_scenario(load_scenario({"cohort": cohorts, "sweep": sweep}))
    for name in ("subtractive", *names):
        keys = [key for key in sweep if key != "memory_noise" or name in ("subtractive", "puddle")]
        cells = [repr(condition.cell) for condition in conditions if condition.cohort == name]
        assert len(set(cells)) == len(cells) == prod(len(sweep[key]) for key in keys)
    for condition in conditions:
        is_random = condition.cell.get("memory_noise") or condition.cohort == "random"
        assert condition.size == (
            size if is_random or condition.caregiver_settings.order == "shuffled" else 1
        )
        assert condition.seed == condition.cell.get("seed", 0)
