"""The shares of a measure's variance that are due to each parameter, to pairs and to chance.

The input has a row per cell and a column per replicate. A replicate shares its random numbers
across cells, and replicates are independent. Every partial variance of the cell means is a
quadratic form, which chance inflates: a parameter with no effect would get a positive share. Using
only products of different replicates removes that bias exactly (`_remove_chance`).
"""

import math
from collections.abc import Callable
from functools import partial
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit
lazy from scipy.linalg import orth

from firstwords.agents.core.arrays import Floats

# Maps values of shape (cells, columns) to shape (forms, points, columns). The mean over the points
# is each quadratic form of each column. The forms are: the first-order variance of each parameter,
# the total variance of each, the interaction variance of each pair, the variance of all cells, and
# their mean square.
type FormFunction = Callable[[Floats], Floats]

_POINTS_PER_BIN, _MAX_BINS = 8, 16  # of the step functions that approximate main effects


class Term(NamedTuple):
    """One effect, of the parameters at `parameter_indices`."""

    effect: str
    parameter_indices: tuple[int, ...] = ()


class Estimates(NamedTuple):
    """The estimate and 95% interval of each of `terms`; NaN where undefined."""

    terms: list[Term]
    estimate: Floats
    low: Floats
    high: Floats


def decompose_grid(values: Floats, is_random: bool = True) -> Estimates:
    """Decompose the variance of a full grid, whose cells have equal weight.

    `values` has an axis per parameter, then one of replicates. Unless `is_random`, there is one
    replicate and chance is 0. Intervals cover the sampling of replicates, and need three or more.
    """
    *grid_shape, replicate_count = values.shape
    compute_forms = partial(_compute_grid_forms, grid_shape)
    cells = values.reshape(-1, replicate_count)
    return _estimate_shares(cells, len(grid_shape), compute_forms, is_random)


def decompose_saltelli_sample(
    values: Floats, fractions: Floats, is_random: bool = True
) -> Estimates:
    """Estimate Sobol indices from a sample of `SALib.sample.sobol`, with second-order rows.

    `fractions` is that sample of the unit cube. `values` has a row per cell and a column per
    replicate. Intervals cover the sampling of base points and, given three or more, of replicates.
    """
    cell_count, parameter_count = fractions.shape
    bin_count = np.clip(cell_count // (2 * parameter_count + 2) // _POINTS_PER_BIN, 1, _MAX_BINS)
    bin_indices = np.minimum(fractions * bin_count, bin_count - 1).astype(int)
    additive_basis = orth(np.eye(bin_count)[bin_indices].reshape(cell_count, -1))
    compute_forms = partial(_compute_saltelli_forms, parameter_count, additive_basis)
    return _estimate_shares(values, parameter_count, compute_forms, is_random)


def _compute_grid_forms(grid_shape: list[int], values: Floats) -> Floats:
    """The `FormFunction` of a grid, which is one point."""
    grid, axes = values.reshape(*grid_shape, -1), range(len(grid_shape))

    def compute_closed_variance(*kept_axes: int) -> Floats:
        means = grid.mean(axis=tuple(axis for axis in axes if axis not in kept_axes))
        return np.asarray(means.reshape(-1, values.shape[1]).var(axis=0))

    first_order, variance = list(map(compute_closed_variance, axes)), values.var(axis=0)
    totals = [grid.var(axis=axis).reshape(-1, values.shape[1]).mean(axis=0) for axis in axes]
    interactions = [
        compute_closed_variance(i, j) - first_order[i] - first_order[j]
        for i, j in combinations(axes, 2)
    ]
    forms = [*first_order, *totals, *interactions, variance, np.mean(values**2, axis=0)]
    return np.array(forms)[:, None]


def _compute_saltelli_forms(parameter_count: int, additive_basis: Floats, values: Floats) -> Floats:
    """The `FormFunction` of Saltelli's design, which has two base samples A and B.

    The first-order estimator is Saltelli's and the total one is Jansen's, as in SALib, each
    averaged over both roles of A and B. The estimator of an interaction is a product of two
    differences. Subtracting an additive function changes no interaction, so the best fit in the
    orthonormal `additive_basis` is subtracted first, which makes that estimator much more precise.
    """

    def split_rows(cells: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """Return A, B, and the change in each when one parameter takes its value from the other."""
        a, *mixed, b = cells.reshape(-1, 2 * parameter_count + 2, cells.shape[1]).swapaxes(0, 1)
        return a, b, mixed[:parameter_count] - a, mixed[parameter_count:] - b

    centred = values - values.mean(axis=0)
    a, b, a_changes, b_changes = split_rows(centred)
    *_, a_residuals, b_residuals = split_rows(values - additive_basis @ (additive_basis.T @ values))
    i, j = np.triu_indices(parameter_count, 1)
    return np.concatenate(
        [
            (b * a_changes + a * b_changes) / 2,
            (a_changes**2 + b_changes**2) / 4,
            (a_residuals[i] * b_residuals[j] + a_residuals[j] * b_residuals[i]) / 2,
            np.square([centred, values]).reshape(2, len(a), -1, values.shape[1]).mean(axis=2),
        ]
    )


def _estimate_shares(
    values: Floats, parameter_count: int, compute_forms: FormFunction, is_random: bool
) -> Estimates:
    """Return the shares of variance, with intervals from a jackknife over points and replicates."""
    values = values - values.mean()
    replicate_count = values.shape[1]
    replicate_forms = compute_forms(values)
    sums, form_sums = values.sum(axis=1, keepdims=True), replicate_forms.sum(axis=2, keepdims=True)
    forms = _remove_chance(compute_forms, sums, form_sums, replicate_count)[..., 0]
    point_count = forms.shape[1]
    estimate = _convert_to_shares(forms.mean(axis=1), parameter_count)

    squared_margin = np.zeros_like(estimate)
    if point_count > 1:
        leave_one_out = (forms.sum(axis=1, keepdims=True) - forms) / (point_count - 1)
        squared_margin += _compute_squared_margin(leave_one_out, parameter_count)
    if replicate_count >= 3:
        leave_one_out = _remove_chance(
            compute_forms, sums - values, form_sums - replicate_forms, replicate_count - 1
        )
        squared_margin += _compute_squared_margin(leave_one_out.mean(axis=1), parameter_count)
    elif is_random and point_count == 1:
        squared_margin[:] = math.nan
    if is_random and replicate_count == 1:
        estimate[-1] = math.nan  # chance is part of the other shares

    indices, margin = range(parameter_count), np.sqrt(squared_margin)
    terms = [Term(effect, (index,)) for effect in ("first_order", "total") for index in indices]
    terms += [Term("interaction", pair) for pair in combinations(indices, 2)]
    terms += [Term("higher_order"), Term("chance")]
    return Estimates(terms, *np.clip([estimate, estimate - margin, estimate + margin], 0, 1))


def _remove_chance(
    compute_forms: FormFunction, sums: Floats, form_sums: Floats, replicate_count: int
) -> Floats:
    """Return unbiased forms of the expected cell means, with the last replaced by chance variance.

    `sums` and `form_sums` are the sums over `replicate_count` replicates of the values and of
    their forms. The form of `sums` less `form_sums` has only products of different replicates.
    """
    forms = form_sums.copy()
    if replicate_count > 1:
        forms = (compute_forms(sums) - form_sums) / (replicate_count * (replicate_count - 1))
    forms[-1] = form_sums[-1] / replicate_count - forms[-1]
    return forms


def _convert_to_shares(forms: Floats, parameter_count: int) -> Floats:
    """Return the share of each term, given `forms` from `_remove_chance` along the first axis."""
    effects, (systematic, chance) = forms[:-2], forms[-2:]
    explained = effects[:parameter_count].sum(axis=0) + effects[2 * parameter_count :].sum(axis=0)
    variance = systematic + chance
    parts = np.concatenate([effects, [systematic - explained, chance]])
    return np.asarray(parts / np.where(variance > 1e-24, variance, math.nan))


def _compute_squared_margin(leave_one_out: Floats, parameter_count: int) -> Floats:
    """Return the squared half-width of each share's t interval, from a column of forms per unit."""
    unit_count = leave_one_out.shape[1]
    variances = (unit_count - 1) * _convert_to_shares(leave_one_out, parameter_count).var(axis=1)
    return np.asarray(stdtrit(unit_count - 1, 0.975) ** 2 * variances)
