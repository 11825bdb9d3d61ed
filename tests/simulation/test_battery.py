"""The bundled experiments, and the comparison of learners with human participants."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize_scalar

import firstwords
from firstwords import analysis
from firstwords.agents.core.errors import InputError
from firstwords.analysis.statistics.published import classify_preference, compute_fits
from firstwords.scenarios.loader import load_scenario
from firstwords.simulation.evaluation.battery import DEFAULT_EXPERIMENTS, battery


def simulate_with_cohort(name, cohort, **sweep):
    """Simulate the bundled scenario `name` with `cohort` in place of its own cohorts."""
    raw_config = load_scenario(name).raw_config
    design_sweep = {
        key: values for key, values in raw_config["sweep"].items() if not key.startswith("cohort.")
    }
    return firstwords.simulate(
        raw_config | {"cohort": [cohort], "sweep": design_sweep | sweep}, jobs=1
    )


def test_tp_matches_published_tp_model_of_frank_2010(data):
    published = pd.read_csv(data / "children/frank-2010-published-models.csv")
    result = battery({"strategy": "tp", "size": 20}, experiments=["frank-2010"], jobs=1)
    assert result.means["value"].tolist() == published["adults"].tolist()
    assert result.means["mean"].tolist() == pytest.approx(published["tp"].tolist(), abs=0.035)
    assert result.rmse() == pytest.approx(0.158, abs=0.005)


def test_dirichlet_with_memory_limit_fits_adults_of_frank_2010():
    cohort = {"strategy": "dirichlet", "size": 40, "segmentation": "sampled", "temperature": 5}
    fit = analysis.fit_to_people(simulate_with_cohort("frank-2010", cohort, memory_limit=[20, 50]))
    (best,) = fit[fit["best"]].to_dict("records")
    assert (best["memory_limit"], best["means"]) == (50, 19)
    assert best["rmse"] <= 0.06
    assert best["left_out_rmse"] >= best["rmse"] - 1e-12


@pytest.mark.parametrize(
    "name", ["aslin-1998", "johnson-tyler-2010", "mersad-nazzi-2012", "perruchet-desaulty-2008"]
)
def test_frequency_matched_items_occur_about_equally_often(name):
    items = simulate_with_cohort(name, {"strategy": "tp", "size": 10}).items
    if name.startswith("perruchet"):
        items = items[items["condition"].str.contains("matched")]
    mean_counts = items.pivot_table("times_heard", "condition", "kind")
    assert mean_counts["part-word"].tolist() == pytest.approx(
        mean_counts["word"].tolist(), rel=0.12
    )


def test_only_backward_tp_distinguishes_words_of_french_2011():
    forward, backward = (
        simulate_with_cohort(
            "french-2011", {"strategy": "tp", "size": 5, "measure": measure}
        ).contrasts
        for measure in ("forward", "backward")
    )
    score_columns = ["target_score", "foil_score"]
    assert forward[score_columns].mean().tolist() == pytest.approx([0.5, 0.5], abs=0.02)
    assert backward[score_columns].mean().tolist() == pytest.approx([1, 0.25], abs=0.02)


def test_phantom_words_and_non_word_transitions_never_occur():
    items = simulate_with_cohort("phantom-words", {"strategy": "tp"}).items.groupby("kind")
    assert items["times_heard"].max()["phantom"] == 0
    assert items["familiarity"].mean()[["word", "phantom"]].tolist() == pytest.approx([0.25, 0.25])
    items = simulate_with_cohort("saffran-newport-aslin-1996", {"strategy": "tp"}).items
    assert not items.query("kind == 'non-word'")["familiarity"].any()


def test_preference_classification_is_independent_of_learner_count():
    for mean, spread, expected in (
        (0.52, 0.01, "neither"),
        (0.6, 0.4, "neither"),
        (0.4, 0.1, "foil"),
    ):
        for pair_count in 15, 5000:
            accuracies = pd.Series([mean - spread, mean + spread] * pair_count)
            assert classify_preference(accuracies) == expected
    assert classify_preference(pd.Series([0.2, 1] * 15), participant_count=200) == "word"


def test_sign_and_failure_findings_are_evaluated():
    """Cutting before stress extracts trochaic words, but the part-words of iambic ones."""
    trochees, iambs = ({"laboratory.stress": stress} for stress in ("initial", "final"))
    findings = [
        {"where": iambs, "tells_apart": True},
        {"where": iambs, "tells_apart": False},
        {"where": iambs, "prefers": "foil"},
        {"where": iambs, "versus": trochees, "flips": True},
        {"where": iambs, "versus": trochees, "flips": False},
        {"where": {"laboratory.stress": ["initial", "final"]}, "tells_apart": False},
    ]
    scenario = {
        "laboratory": {"word_lengths": 2, "choice": "cuts"},
        "cohort": [{"strategy": "metrical", "size": 3}, {"strategy": "syllable"}],
        "sweep": {"laboratory.stress": ["initial", "final"]},
        "published": [{"source": "a test"} | finding for finding in findings],
    }
    comparison = analysis.beside_published(firstwords.simulate(scenario))
    reproduced = comparison.groupby("cohort")["reproduced"]
    assert reproduced.get_group("metrical").tolist() == [True, False, True, True, False, True]
    assert reproduced.get_group("syllable").tolist() == [False, True, False, False, False, True]


def test_left_out_error_uses_best_cell_on_other_experiments():
    errors = {1: [0, 0.3], 2: [0.2, 0.1], 3: [0.4, 0]}  # by cell, for experiments a and b
    rows = pd.DataFrame(
        {"cohort": "c", "key": cell, "experiment": name, "value": 0.5, "mean": 0.5 + error}
        for cell, cell_errors in errors.items()
        for name, error in zip("ab", cell_errors, strict=True)
    )
    best = compute_fits(rows, ["key"]).query("best").iloc[0]
    actual = best[["key", "left_out.a", "left_out.b", "left_out_rmse"]].tolist()
    assert actual == pytest.approx([2, 0.4, 0.3, np.sqrt(0.125)])


def test_fit_recovers_parameter_from_simulated_participants():
    def simulate_experiment(seed, mishearing, published=()):
        cohort = {"strategy": "tp", "mishearing": mishearing, "size": 15}
        scenario = {"seed": seed, "laboratory": {"foils": "ring"}, "cohort": [cohort]}
        sweep = {"laboratory.sentence_length": [1, 4]}
        return firstwords.simulate(scenario | {"sweep": sweep, "published": published}, jobs=1)

    summary = simulate_experiment(1, 0.3).summary
    target_means = summary.groupby("laboratory.sentence_length")["accuracy"].mean()
    published = [
        {"source": "simulated", "where": {target_means.index.name: length}, "value": mean}
        for length, mean in target_means.items()
    ]

    def compute_rmse(mishearing):
        results = simulate_experiment(2, float(mishearing), published)
        return analysis.fit_to_people(results)["rmse"][0]

    optimum = minimize_scalar(compute_rmse, bounds=(0, 0.8), options={"xatol": 0.03})
    assert optimum.x == pytest.approx(0.3, abs=0.06)


def test_full_battery_has_one_row_per_published_finding(named_brown):
    result = battery({"strategy": "subtractive", "size": 1, "stress": "dictionary"}, jobs=1)
    expected_counts = {
        name: len(load_scenario(name).settings.published) for name in DEFAULT_EXPERIMENTS
    }
    rows = pd.concat([result.means, result.findings])
    assert rows["experiment"].value_counts().to_dict() == expected_counts
    assert result.skipped.empty
    assert set(result.findings["people"]) == {"adults", "infants"}
    assert 0 < result.infant_score < 1


def test_unrunnable_experiment_is_skipped_and_invalid_cohort_raises(tmp_path):
    names = ["aslin-1998", "bortfeld-2005"]
    result = battery("usc", corpus=tmp_path / "absent.txt", experiments=names)
    stress_reason, corpus_reason = result.skipped["reason"]
    assert stress_reason.startswith("the strategy 'usc' needs stress")
    assert "absent.txt" in corpus_reason
    assert result.means.empty and np.isnan([result.rmse(), result.infant_score]).all()
    with pytest.raises(InputError, match="no parameter 'bean'"):
        battery({"strategy": "subtractive", "bean": 1})
