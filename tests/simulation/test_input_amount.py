"""The amount of speech is the same across a sweep whose keys do not choose it."""

import pandas as pd
import pytest

import firstwords

CAREGIVERS = [
    {"name": "mother", "corpus_size": 600},
    {"name": "father", "corpus_size": 200, "corpus_seed": 2},
]


def build_scenario(sweep, caregiver=CAREGIVERS):
    cohort = {"strategy": "bayesian", "mishearing": 0.1}
    return {"caregiver": caregiver, "cohort": [cohort], "sweep": sweep}


def count_utterances(results):
    return results.curves.groupby("condition", sort=False, observed=True)["heard"].max().tolist()


@pytest.mark.parametrize(
    ("sweep", "expected"),
    [
        ({"caregiver.father.share": [0.25, 0.5]}, [400, 400]),
        ({"caregiver.father.share": [0.25, 0.5], "seed": [1, 2]}, [400] * 4),
        ({"caregiver.father.share": [0.25, 0.5], "caregiver.father.repeat": [True]}, [400, 400]),
        ({"caregiver.father.share": [0.25, 0.5], "caregiver.utterances": [99, 300]}, [99, 300] * 2),
        ({"caregiver.father.corpus_size": [100, 200]}, [700, 800]),
    ],
)
def test_amounts_across_a_sweep(sweep, expected):
    assert count_utterances(firstwords.simulate(build_scenario(sweep), jobs=1)) == expected


def test_sampled_design_has_one_amount():
    sweep = {
        "design": "sobol",
        "points": 4,
        "caregiver.father.share": {"from": 0.2, "to": 0.8},
        "caregiver.utterance_length": {"from": 3, "to": 5},
    }
    assert len(set(count_utterances(firstwords.simulate(build_scenario(sweep), jobs=1)))) == 1


def test_dictionary_does_not_change_the_amount(tmp_path):
    (tmp_path / "talk.txt").write_text("look at the ball\n" * 30 + "look at the b4ll\n" * 2)
    (tmp_path / "a.dict").write_text("ball B AO1 L\n")
    (tmp_path / "b.dict").write_text("b4ll B AO1 L\n")
    sweep = {"caregiver.dictionary": [str(tmp_path / name) for name in ("a.dict", "b.dict")]}
    scenario = build_scenario(sweep, {"corpus": str(tmp_path / "talk.txt")})
    results = firstwords.simulate(scenario, jobs=1)
    assert [entry["corpus"]["utterances"] for entry in results.manifest["settings"]] == [30, 32]
    assert count_utterances(results) == [30, 30]


def test_recorded_amount_reproduces_a_cell(tmp_path):
    scenario = build_scenario({"caregiver.father.share": [0.25, 0.5]})
    results = firstwords.run(scenario, tmp_path / "run", jobs=1, report=False)
    (amount,) = {entry["caregiver"]["utterances"] for entry in results.manifest["settings"]}
    overrides = {"caregiver.father.share": 0.25, "caregiver.utterances": amount}
    alone = firstwords.simulate(scenario, set=overrides, jobs=1).summary
    columns = alone.select_dtypes("number").columns
    pd.testing.assert_frame_equal(results.summary[columns].head(1), alone[columns])
    assert firstwords.replay(tmp_path / "run").utterance_count == amount
    household = firstwords.household(tmp_path / "run")
    household.run_model()
    assert household.token_f == alone["token_f"].item()
