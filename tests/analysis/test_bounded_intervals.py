"""Intervals of bounded measures: they stay within the bounds, and keep their coverage."""

import math

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats

from firstwords import analysis, simulation
from firstwords.agents.core.errors import InputError
from firstwords.analysis.children.families import compute_family_interval
from firstwords.analysis.figures.style import SeriesStyle, plot_mean_with_band
from firstwords.analysis.results.tables import RunTables
from firstwords.analysis.statistics.bounds import Bounds, get_bounds
from firstwords.analysis.statistics.intervals import (
    compute_independent_difference,
    compute_mean_interval,
    compute_one_sample_difference,
    compute_paired_difference,
)
from tests.helpers import REPOSITORY_ROOT, build_small_scenario

# Each case: a measure, the distribution of its learners' values, their divisor, and the least
# acceptable coverage. The last two are so skewed that truncation alone covers 70% to 85%.
COVERAGE_CASES = {
    "central": ("token_f", stats.beta(20, 20), 1, 0.93),
    "wide": ("token_f", stats.beta(2, 2), 1, 0.93),
    "near zero": ("rate", stats.beta(1, 20), 1, 0.93),
    "near one": ("accuracy", stats.beta(20, 1), 1, 0.93),
    "bimodal": ("rate", stats.beta(0.5, 0.5), 1, 0.93),
    "all or none": ("rate", stats.bernoulli(0.3), 1, 0.93),
    "rare form": ("rate", stats.binom(20, 0.02), 20, 0.92),
    "correlation": ("binding", stats.beta(10, 1, -1, 2), 1, 0.93),
    "count": ("count", stats.nbinom(2, 0.02), 1, 0.92),
    "rare count": ("count", stats.poisson(0.2), 1, 0.93),
    "skewed": ("rate", stats.beta(0.5, 10), 1, 0.92),
    "very skewed": ("rate", stats.beta(0.2, 5), 1, 0.84),
}


@pytest.mark.parametrize("sample_size", [2, 3, 5, 20])
@pytest.mark.parametrize("case", COVERAGE_CASES)
def test_mean_interval_is_within_bounds_and_covers_the_population_mean(case, sample_size):
    measure, distribution, divisor, min_coverage = COVERAGE_CASES[case]
    samples = distribution.rvs((sample_size, 3000), random_state=sample_size) / divisor
    mean, low, high = compute_mean_interval(samples, measure)
    lower, upper = get_bounds(measure)
    assert ((lower <= low) & (low <= mean) & (mean <= high) & (high <= upper)).all()
    expected = distribution.mean() / divisor
    assert np.mean((low <= expected) & (expected <= high)) >= min_coverage


@pytest.mark.parametrize("sample_size", [2, 3, 5, 20])
@pytest.mark.parametrize("compute_difference", ["paired", "independent", "one-sample"])
def test_difference_interval_is_within_bounds_and_covers(compute_difference, sample_size):
    rng = np.random.default_rng(sample_size)
    first, second = rng.beta(20, 2, (1000, sample_size)), rng.beta(2, 20, (1000, sample_size))
    compute = {
        "paired": lambda a, b: compute_paired_difference(a - b, "token_f"),
        "independent": lambda a, b: compute_independent_difference(a, b, "token_f"),
        "one-sample": lambda a, _: compute_one_sample_difference(a, 1 / 11, "token_f"),
    }[compute_difference]
    low, high = np.transpose([compute(a, b)[1:3] for a, b in zip(first, second, strict=True)])
    assert low.min() >= -1
    assert high.max() <= 1
    assert np.mean((low <= 9 / 11) & (high >= 9 / 11)) >= 0.92


@pytest.mark.parametrize("sample_size", [3, 20])
def test_interval_far_from_the_bounds_equals_the_unbounded_interval(sample_size):
    values = np.random.default_rng(0).normal(0.6, 0.02, sample_size)
    np.testing.assert_array_equal(
        compute_mean_interval(values, "token_f"), compute_mean_interval(values)
    )


def test_values_all_at_a_bound_have_the_exact_interval():
    _, low, high = compute_mean_interval([[0, 1, 0.5]] * 5, "rate")
    exact = stats.binomtest(0, 5).proportion_ci().high
    assert low.tolist() == pytest.approx([0, 1 - exact, 0.5])
    assert high.tolist() == pytest.approx([exact, 1, 0.5])
    assert compute_mean_interval([0] * 5, "count")[2] == pytest.approx(
        stats.chi2.ppf(0.975, 2) / 10
    )


@pytest.mark.parametrize("value", [0, 0.5, 1, math.nan])
def test_single_value_has_no_interval(value):
    assert np.isnan(compute_mean_interval([value], "rate")[1:]).all()


def test_values_outside_the_bounds_of_their_name_are_not_truncated():
    differences = [-0.1, 0.1, 0.2]
    np.testing.assert_array_equal(
        compute_mean_interval(differences, "token_f"), compute_mean_interval(differences)
    )


def test_family_interval_is_truncated():
    interval = compute_family_interval(np.array([0.0, 1, 1, 1, 1]), np.arange(5), "percentile")
    assert (interval.difference, interval.high) == (0.8, 1)


def test_summarise_applies_bounds_by_name_or_by_argument():
    values = [0.1, 0.45, 0.85]
    table = pd.DataFrame(
        {"condition": "a", "replicate": range(3), "rate": values, "custom": values}
    )
    rate, custom = (
        analysis.summarise(table, ["rate", "custom"])[["low", "high"]].to_numpy().tolist()
    )
    assert rate == [0, 1]
    assert custom == pytest.approx([-0.466, 1.399], abs=0.001)
    bounded = analysis.summarise(table, "custom", bounds=(0, 1))
    assert bounded[["low", "high"]].to_numpy().tolist() == [[0, 1]]
    for invalid_bounds in (0, 0.5), (1, 0), "01", 1:
        with pytest.raises(InputError, match="bounds must"):
            analysis.summarise(table, "custom", bounds=invalid_bounds)


def test_three_learners_with_a_tracked_form_have_intervals_within_0_and_1():
    cohort = {"strategy": "subtractive", "size": 3, "memory_noise": 5}
    results = simulation.simulate(build_small_scenario(cohort, analysis={"track": ["that's-a"]}))
    means = analysis.summarise(results.tracked, "rate", ["form", "window"]).dropna()
    assert (means["low"].min(), means["high"].max()) == (0, 1)


@pytest.mark.parametrize("name", ["format-1", "format-2", "format-3", "experiment-format-1"])
def test_every_stored_score_has_bounds_that_enclose_it(name):
    results = RunTables(REPOSITORY_ROOT / "tests/stored" / name)
    for table in map(results.read, set(results.tables) - {"conditions", "catalogue"}):
        values = table.loc[:, "replicate":].select_dtypes("number")
        for column in values.columns.difference(["replicate", "window", "checkpoint"]):
            if column != "frequency":  # a count here, but a correlation in vocabulary_fit
                assert get_bounds(column) != Bounds(), column
                assert values[column].dropna().between(*get_bounds(column)).all(), column


def test_curve_has_no_band_where_every_learner_is_at_the_bound():
    rows = pd.DataFrame({"mean": [0, 0.2], "low": [0, 0.1], "high": [0.5, 0.3]})
    ax = Figure().subplots()
    plot_mean_with_band(ax, [1, 2], rows, SeriesStyle("tp", "black"))
    vertices = ax.collections[0].get_paths()[0].vertices
    assert {tuple(vertex) for vertex in vertices.tolist()} == {(1, 0), (2, 0.1), (2, 0.3)}
