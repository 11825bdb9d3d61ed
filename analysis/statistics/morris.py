"""Morris screening: the mean size of each parameter's elementary effects, beside that of chance."""

import math

import numpy as np

from firstwords.agents.core.arrays import Floats
from firstwords.analysis.statistics.bounds import NON_NEGATIVE
from firstwords.analysis.statistics.intervals import compute_mean_interval
from firstwords.analysis.statistics.variance_decomposition import Estimates, Term, decompose_grid

_EFFECT_NAMES = ("mu_star", "mu", "sigma", "mu_star_chance")


def screen_parameters(values: Floats, fractions: Floats, is_random: bool = True) -> Estimates:
    """Return each of _EFFECT_NAMES for each parameter, and then `chance`.

    Args:
        values: The measure, with a row per cell and a column per replicate.
        fractions: The position of each cell in the unit cube, trajectory by trajectory.
        is_random: If false, there is one replicate and chance is 0.
    """
    parameter_count, replicate_count = fractions.shape[1], values.shape[1]
    effects = _compute_elementary_effects(values.mean(axis=1), fractions)
    chance = np.full(parameter_count, math.nan if is_random else 0.0)
    if replicate_count > 1:
        # This contrast of two halves has no effect in it, and the variance of the mean.
        half_size = replicate_count // 2
        differences = values[:, :half_size] - values[:, half_size : 2 * half_size]
        contrast = differences.sum(axis=1) / math.sqrt(2 * half_size * replicate_count)
        chance = np.abs(_compute_elementary_effects(contrast, fractions)).mean(axis=0)
    no_interval = np.full((2, parameter_count), math.nan)
    # As a grid of one parameter, the cells give the share of chance, which is the last term.
    chance_term, *chance_share = (column[-1] for column in decompose_grid(values, is_random))
    columns = np.column_stack(
        [
            compute_mean_interval(np.abs(effects), NON_NEGATIVE),
            compute_mean_interval(effects),
            [effects.std(axis=0, ddof=1), *no_interval],
            [chance, *no_interval],
            chance_share,
        ]
    )
    terms = [Term(name, (index,)) for name in _EFFECT_NAMES for index in range(parameter_count)]
    return Estimates([*terms, chance_term], *columns)


def _compute_elementary_effects(values: Floats, fractions: Floats) -> Floats:
    """Return the change in `values` per whole range, with axes (trajectory, parameter).

    SALib assumes one step size, whereas a list has its own: from false to true is the whole range.
    """
    parameter_count = fractions.shape[1]
    steps = np.diff(fractions.reshape(-1, parameter_count + 1, parameter_count), axis=1)
    changes = np.diff(values.reshape(-1, parameter_count + 1), axis=1)
    step_indices = np.abs(steps).argmax(axis=1)
    return np.asarray(np.take_along_axis(changes, step_indices, axis=1) / steps.sum(axis=1))
