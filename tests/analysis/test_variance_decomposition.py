"""Shares of variance and elementary effects, against analytic values and SALib's estimators."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from SALib.analyze import morris, sobol

from firstwords.analysis.statistics.morris import screen_parameters
from firstwords.analysis.statistics.variance_decomposition import (
    decompose_grid,
    decompose_saltelli_sample,
)
from firstwords.scenarios.sampling import sample_unit_cube

# The partial variances of Ishigami's function with a = 7 and b = 0.1. The fourth input is unused.
V1, V2, V13 = (1 + 0.1 * math.pi**4 / 5) ** 2 / 2, 49 / 8, 0.01 * math.pi**8 * 8 / 225
ISHIGAMI_VARIANCES = np.array([V1, V2, 0, 0, V1 + V13, V2, V13, 0, 0, V13, 0, 0, 0, 0, 0])


def compute_ishigami(fractions):
    x = (2 * fractions.T - 1) * math.pi
    return np.sin(x[0]) + 7 * np.sin(x[1]) ** 2 + 0.1 * x[2] ** 4 * np.sin(x[0])


def compute_expected_shares(noise_variance):
    return np.append(ISHIGAMI_VARIANCES, noise_variance) / (V1 + V2 + V13 + noise_variance)


def sample_ishigami(point_count, seed, noise_variance=0, replicate_count=1):
    fractions = sample_unit_cube("saltelli", 4, point_count, 4, seed)
    values = compute_ishigami(fractions)[:, None]
    noise = np.random.default_rng(seed).normal(size=(len(values), replicate_count))
    return values + math.sqrt(noise_variance) * noise, fractions


def test_ishigami_indices_are_recovered():
    result = decompose_saltelli_sample(*sample_ishigami(4096, 1), is_random=False)
    np.testing.assert_allclose(result.estimate, compute_expected_shares(0), atol=0.01)
    is_unused = [3 in term.parameter_indices for term in result.terms]
    assert result.high[is_unused].max() < 0.001


def test_chance_does_not_inflate_the_indices():
    values, fractions = sample_ishigami(4096, 1, noise_variance=9, replicate_count=2)
    result = decompose_saltelli_sample(values, fractions)
    np.testing.assert_allclose(result.estimate, compute_expected_shares(9), atol=0.025)
    # The control: the usual estimator on cell means credits the unused input with the noise.
    assert (
        decompose_saltelli_sample(values.mean(axis=1, keepdims=True), fractions).estimate[7] > 0.2
    )


def test_indices_agree_with_salib():
    values, fractions = sample_ishigami(2048, 2)
    expected = sobol.analyze({"num_vars": 4, "names": list("abcd")}, values[:, 0], seed=1)
    pairs = expected["S2"][np.triu_indices(4, 1)]
    actual = decompose_saltelli_sample(values, fractions, is_random=False).estimate[:-2]
    np.testing.assert_allclose(actual, [*expected["S1"], *expected["ST"], *pairs], atol=0.03)


@pytest.mark.parametrize("replicate_count", [2, 4])
def test_sample_intervals_cover_the_true_shares(replicate_count):
    expected = compute_expected_shares(2)
    results = [
        decompose_saltelli_sample(*sample_ishigami(64, seed, 2, replicate_count))
        for seed in range(100)
    ]
    coverage = np.mean([(item.low <= expected) & (expected <= item.high) for item in results], 0)
    assert coverage.min() >= 0.88
    assert coverage.mean() >= 0.95


def test_grid_worked_example():
    # y = 2a + b + 3ab, with a, b and the unused c at -1 and 1, has a variance of 4 + 1 + 9.
    a, b, _ = np.meshgrid([-1, 1], [-1, 1], [-1, 1], indexing="ij")
    result = decompose_grid((2.0 * a + b + 3 * a * b)[..., None], is_random=False)
    expected = np.array([4, 1, 0, 13, 10, 0, 9, 0, 0, 0, 0]) / 14
    for column in result[1:]:
        np.testing.assert_allclose(column, expected, atol=1e-12)


def test_grid_intervals_cover_the_true_shares_with_shared_random_numbers():
    means = np.add.outer([-1.0, 1.0], [0, 0, 0])[..., None]
    expected, coverage = np.array([1, 0, 1, 0, 0, 0, 1]) / 2, []
    for rng in map(np.random.default_rng, range(300)):
        noise = 0.6 * rng.normal(size=20) + 0.8 * rng.normal(size=(2, 3, 20))
        result = decompose_grid(means + noise)
        coverage.append((result.low <= expected + 1e-9) & (expected <= result.high))
    assert np.mean(coverage, axis=0).min() >= 0.9


@given(st.lists(st.integers(2, 4), min_size=1, max_size=4), st.integers(0, 99))
def test_grid_shares_sum_to_one_and_ignore_units(shape, seed):
    values = np.random.default_rng(seed).normal(size=(*shape, 1))
    result = decompose_grid(values, is_random=False)
    is_part = [term.effect != "total" for term in result.terms]
    assert result.estimate[is_part].sum() == pytest.approx(1)
    first_order, total = result.estimate[: 2 * len(shape)].reshape(2, -1)
    assert (first_order <= total + 1e-12).all()
    rescaled = decompose_grid(1000 - 7 * values, is_random=False)
    np.testing.assert_allclose(rescaled.estimate, result.estimate, atol=1e-9)


def test_undefined_shares_are_nan():
    assert np.isnan(decompose_grid(np.full((3, 2, 4), 0.1)).estimate).all()
    one_replicate = decompose_grid(np.arange(6.0).reshape(3, 2, 1))
    assert np.isnan(one_replicate.estimate).tolist() == [False] * 6 + [True]
    assert np.isnan(one_replicate.low).all()


def test_morris_effects_of_a_linear_function_are_its_slopes():
    fractions = sample_unit_cube("morris", 3, 10, 4, 1)
    result = screen_parameters(fractions @ [[2.0], [-5], [0]], fractions, is_random=False)
    np.testing.assert_allclose(result.estimate, [2, 5, 0, 2, -5, 0, *[0] * 7], atol=1e-9)


@pytest.mark.parametrize("replicate_count", [2, 5])
def test_morris_chance_equals_the_effect_of_an_unused_input(replicate_count):
    fractions = sample_unit_cube("morris", 2, 1000, 4, 1)
    noise = np.random.default_rng(1).normal(size=(len(fractions), replicate_count))
    estimate = screen_parameters(9 * fractions[:, :1] + noise, fractions).estimate
    assert estimate[0] == pytest.approx(9, rel=0.03)
    assert estimate[-2] == pytest.approx(estimate[1], rel=0.1)


def test_morris_effects_agree_with_salib():
    fractions = sample_unit_cube("morris", 4, 20, 4, 1)
    values = compute_ishigami(fractions)
    expected = morris.analyze({"num_vars": 4, "names": list("abcd")}, fractions, values, seed=1)
    actual = screen_parameters(values[:, None], fractions, is_random=False).estimate[:12]
    np.testing.assert_allclose(
        actual, [*expected["mu_star"], *expected["mu"], *expected["sigma"]], atol=1e-9
    )
