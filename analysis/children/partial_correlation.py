"""The partial Spearman correlation that binding, word learning and the vocabulary test share."""

import math
from collections.abc import Iterable
from copy import copy
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from firstwords.agents.core.arrays import Floats

_MIN_RESIDUAL_NORM = 1e-6  # of ranks; a smaller residual is rounding error


class PartialSpearman:
    """Rank correlations with `outcome`, with `covariates` held constant.

    Each argument has one value per item. The ranks of the covariates are regressed out by
    Gram-Schmidt orthogonalization, which skips redundant covariates and, unlike BLAS, rounds the
    same way on any number of threads.

    >>> test = PartialSpearman([1, 2, 4, 3], [[1, 1, 2, 2]])
    >>> round(test.correlate([1, 2, 4, 3]), 9), test.correlate([5, 5, 7, 7])
    (1.0, 0.0)
    """

    def __init__(self, outcome: ArrayLike, covariates: Iterable[ArrayLike] = ()) -> None:
        self._basis: list[Floats] = []
        self._outcome_ranks = _compute_centred_ranks(outcome)
        self._add_covariates(covariates)

    def copy_with_covariates(self, covariates: Iterable[ArrayLike]) -> Self:
        """Return a copy that holds `covariates` constant as well."""
        extended = copy(self)
        extended._basis = list(self._basis)
        extended._add_covariates(covariates)
        return extended

    @property
    def covariate_count(self) -> int:
        """The number of covariates that are not redundant."""
        return len(self._basis)

    def correlate(self, scores: ArrayLike) -> float:
        """Return the partial correlation of `scores` with the outcome.

        It is 0 if either is constant or is determined by the covariates.
        """
        residual = self._compute_unit_residual(_compute_centred_ranks(scores))
        return float((residual * self._outcome_residual).sum())

    def correlate_with_influence(self, scores: ArrayLike) -> tuple[float, Floats]:
        """Return `correlate(scores)`, and each item's influence on it.

        The influence approximates the jackknife: the decrease in the correlation if the item is
        omitted. Its sum of squares estimates the correlation's variance over samples of items.
        The influence on a mean or difference of correlations is the mean or difference of theirs.
        """
        x, y = self._compute_unit_residual(_compute_centred_ranks(scores)), self._outcome_residual
        rho = float((x * y).sum())
        leverages = 1 / len(x) + np.square(self._basis).sum(axis=0)
        return rho, (x * y - rho * (x**2 + y**2) / 2) / np.maximum(
            1 - leverages, _MIN_RESIDUAL_NORM
        )

    def _add_covariates(self, covariates: Iterable[ArrayLike]) -> None:
        for covariate in covariates:
            if (residual := self._compute_unit_residual(_compute_centred_ranks(covariate))).any():
                self._basis.append(residual)
        self._outcome_residual = self._compute_unit_residual(self._outcome_ranks)

    def _compute_unit_residual(self, centred_ranks: Floats) -> Floats:
        residual = centred_ranks.copy()
        for vector in self._basis:
            residual -= (residual * vector).sum() * vector
        norm = math.sqrt((residual**2).sum())
        return residual / norm if norm > _MIN_RESIDUAL_NORM else np.zeros(len(residual))


def _compute_centred_ranks(values: ArrayLike) -> Floats:
    ranks = compute_ranks(values)
    return ranks - (len(ranks) + 1) / 2


def compute_ranks(values: ArrayLike) -> Floats:
    """Return 1-based ranks, with the mean rank for ties. SciPy's takes 0.5 s to import.

    Values are compared in single precision, so that rounding error breaks no tie.
    """
    _, indices, tie_counts = np.unique(
        np.asarray(values, np.float32), return_inverse=True, return_counts=True
    )
    return np.asarray((np.cumsum(tie_counts) - (tie_counts - 1) / 2)[indices])
