"""Confidence intervals, significance tests, and comparisons between conditions and stages."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from firstwords import analysis, simulation
from firstwords.analysis.statistics.intervals import (
    apply_holm_correction,
    compute_independent_difference,
    compute_mean_interval,
    compute_paired_difference,
)
from tests.helpers import build_small_scenario


@pytest.mark.parametrize("sample_size", [3, 10, 40])
def test_mean_interval_has_95_percent_coverage(sample_size):
    samples = np.random.default_rng(sample_size).normal(size=(sample_size, 4000))
    _, low, high = compute_mean_interval(samples)
    assert np.mean((low < 0) & (high > 0)) == pytest.approx(0.95, abs=0.015)


def test_mean_interval_ignores_nan_and_is_undefined_for_a_single_value():
    mean, low, _ = compute_mean_interval([[1, 1, np.nan], [np.nan, 3, np.nan]])
    assert mean[:2].tolist() == [1, 2]
    assert np.isnan([low[0], mean[2]]).all()


def test_differences_match_scipy():
    first, second = np.random.default_rng(0).normal([[0.5], [0]], size=(2, 12))

    paired, expected = compute_paired_difference(first - second), stats.ttest_rel(first, second)
    assert paired.p == pytest.approx(expected.pvalue)
    assert paired.effect_size == pytest.approx(expected.statistic / math.sqrt(12))

    independent = compute_independent_difference(first, second[:7])
    expected = stats.ttest_ind(first, second[:7], equal_var=False)
    assert independent.p == pytest.approx(expected.pvalue)
    assert independent.low == pytest.approx(expected.confidence_interval().low)


def test_holm_correction_is_monotonic_and_ignores_nan():
    adjusted = apply_holm_correction(pd.Series([0.04, np.nan, 0.01, 0.03]))
    assert adjusted.dropna().tolist() == pytest.approx([0.06, 0.03, 0.06])


def test_false_positive_rate_between_identical_conditions_is_5_percent(tmp_path):
    cohort = {"strategy": "subtractive", "size": 3000, "memory_noise": 5}
    scenario = build_small_scenario(
        cohort | {"name": "one"},
        cohort | {"name": "other"},
        caregiver={"corpus_size": 300},
        analysis={"window": 300, "forms": 0},
    )
    summary = simulation.run(scenario, tmp_path, report=False).summary
    first, second = summary["token_f"].to_numpy().reshape(2, 500, 6)
    paired_p_values = [compute_paired_difference(sample).p for sample in first - second]
    independent_p_values = [
        compute_independent_difference(*samples).p
        for samples in zip(first, second[::-1], strict=True)
    ]
    rejection_rates = np.mean(np.less([paired_p_values, independent_p_values], 0.05), axis=1)
    assert rejection_rates == pytest.approx([0.05, 0.05], abs=0.025)


@pytest.mark.parametrize(("order", "is_paired"), [("shuffled", True), ("transcript", False)])
def test_learners_are_paired_only_if_they_share_a_random_order(tmp_path, order, is_paired):
    noisy_cohort = {"strategy": "subtractive", "size": 5, "memory_noise": 5}
    scenario = build_small_scenario(
        noisy_cohort, {"strategy": "random", "size": 5}, caregiver={"order": order}
    )
    results = simulation.run(scenario, tmp_path, report=False)
    (row,) = analysis.between_conditions(results).itertuples()
    first, second = results.summary["token_f"].to_numpy().reshape(2, 5)
    expected = (
        stats.ttest_rel(second, first)
        if is_paired
        else stats.ttest_ind(second, first, equal_var=False)
    )
    assert row.paired == is_paired
    assert (row.difference, row.p) == pytest.approx(((second - first).mean(), expected.pvalue))


def test_deterministic_learner_runs_once_and_batch_learner_has_no_stage_comparison(tmp_path):
    cohorts = {"strategy": "subtractive", "size": 50}, {"strategy": "tp", "batch": True}
    results = simulation.run(
        build_small_scenario(*cohorts, caregiver={"order": "transcript"}), tmp_path, report=False
    )
    differences = analysis.between_stages(results)
    assert len(results.summary) == 2
    assert (
        set(differences["condition"])
        == set(analysis.crossovers(results)["condition"])
        == {"subtractive"}
    )
    assert differences[["low", "p"]].isna().all(axis=None)
    early, _, late = results.stages["token_f"][:3]
    assert differences["difference"][0] == pytest.approx(late - early)
    for table_name in set(results.tables) - {"catalogue"}:
        assert results.read(table_name).query("cohort == 'tp'")["batch"].all()


def test_pairing_depends_on_manifest_settings_not_on_varies_text(tmp_path):
    cohorts = {"strategy": "subtractive", "size": 3}, {"strategy": "random", "size": 3}
    results = simulation.run(build_small_scenario(*cohorts), tmp_path, report=False)
    results.conditions["varies"] = "chance"
    assert analysis.between_conditions(results)["paired"].tolist() == [True]
    results.conditions["varies"] = "order of speech"
    for environment in results.manifest["settings"]:
        for caregiver in environment["caregiver"], *environment.get("caregivers", ()):
            caregiver["order"] = "transcript"
    assert analysis.between_conditions(results)["paired"].tolist() == [False]
