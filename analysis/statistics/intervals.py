"""Means, confidence intervals and differences, with the learner as the sampling unit.

Error tokens are not independent: one wrong lexicon entry repeats its error for the rest of the
run. A test over tokens would therefore find differences between runs of the same condition, so
this module provides none.
"""

import math
import warnings
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit, logit, ndtr, ndtri, stdtr, stdtrit
lazy from scipy.stats import ttest_ind  # slow to import, and most comparisons are paired

from firstwords.agents.core.arrays import Floats
from firstwords.agents.core.errors import InputError
from firstwords.analysis.statistics.bounds import Bounds, Measure, get_bounds, get_difference_bounds
from firstwords.analysis.statistics.learner_tables import (
    STATISTIC_COLUMNS,
    describe_repeated_rows,
    parse_bounds,
    parse_learner_table_arguments,
)

RESAMPLE_COUNT = 2000
MIN_BOOTSTRAP_SAMPLE_SIZE = 10
NEAR_BOUND_DEVIATIONS = 3  # a mean within this many standard deviations of a bound is near it
_TOLERANCE = 1e-9  # a value within this of a bound equals it


class Difference(NamedTuple):
    """A mean difference with its 95% interval, effect size and p value; NaN where undefined."""

    difference: float
    low: float = math.nan
    high: float = math.nan
    effect_size: float = math.nan
    p: float = math.nan

    def negate(self) -> Difference:
        """Return the difference with its operands exchanged."""
        return Difference(
            0 - self.difference, 0 - self.high, 0 - self.low, -self.effect_size, self.p
        )

    def truncate(self, bounds: Bounds) -> Difference:
        """Return a copy whose interval is restricted to `bounds`. Its coverage is unchanged."""
        low, high = np.clip([self.low, self.high], *bounds).tolist()
        return self._replace(low=low, high=high)


def compute_mean_interval(
    values: ArrayLike, measure: Measure = None
) -> tuple[Floats, Floats, Floats]:
    """Return (mean, low, high): the mean and 95% interval of each column of `values`.

    `values` has shape (samples, columns) or (samples,). NaNs are ignored, and a column with a
    single value has NaN bounds. The interval is the percentile bootstrap, expanded for the sample
    size (Hesterberg 2015). Below MIN_BOOTSTRAP_SAMPLE_SIZE even that is far too narrow, so
    Student's t interval is used. The interval lies within the bounds of `measure`, and is extended
    near them as `_extend_from_bounds` describes.
    """
    data = np.asarray(values, float)
    data = data if data.ndim == 2 else data[:, None]
    return _compute_bounded_intervals(data, np.array([get_bounds(measure)]))


def _compute_bounded_intervals(data: Floats, bounds: Floats) -> tuple[Floats, Floats, Floats]:
    """Return `compute_mean_interval` of `data`, given a (lower, upper) row of `bounds` per column.

    A column with a value outside its bounds is a different quantity under the measure's name, such
    as a difference or a percentage, and is treated as unbounded.
    """
    is_outside = (data < bounds[:, 0] - _TOLERANCE) | (data > bounds[:, 1] + _TOLERANCE)
    lower, upper = np.where(is_outside.any(axis=0)[:, None], [-np.inf, np.inf], bounds).T
    is_valid = ~np.isnan(data)
    sample_sizes, zero_filled = is_valid.sum(axis=0), np.where(is_valid, data, 0)
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = zero_filled.sum(axis=0) / sample_sizes
        centred = np.where(is_valid, data - mean, 0)
        t_critical = stdtrit(np.where(sample_sizes > 1, sample_sizes - 1, np.nan), 0.975)
        deviation = np.sqrt((centred**2).sum(axis=0) / (sample_sizes - 1))
        margin = t_critical * deviation / np.sqrt(sample_sizes)
        low_offsets, high_offsets = -margin, margin.copy()
        if (bootstrap_columns := np.flatnonzero(sample_sizes >= MIN_BOOTSTRAP_SAMPLE_SIZE)).size:
            resample_sums = _compute_resample_sums(centred[:, bootstrap_columns])
            resample_sizes = (
                len(data)
                if is_valid[:, bootstrap_columns].all()
                else _compute_resample_sums(is_valid[:, bootstrap_columns])
            )
            resample_means = np.sort(resample_sums / np.maximum(resample_sizes, 1))
            tail_probabilities = ndtr(-t_critical * np.sqrt(sample_sizes / (sample_sizes - 1)))
            tail_indices = (tail_probabilities[bootstrap_columns] * RESAMPLE_COUNT).astype(int)
            row_indices = np.arange(len(bootstrap_columns))
            low_offsets[bootstrap_columns] = resample_means[row_indices, tail_indices]
            high_offsets[bootstrap_columns] = resample_means[row_indices, -1 - tail_indices]
    mean = mean.clip(lower, upper)
    extended_low, extended_high = _extend_from_bounds(
        mean, margin, deviation, sample_sizes, lower, upper
    )
    low = np.minimum(mean + low_offsets, extended_low).clip(lower, upper)
    return mean, low, np.maximum(mean + high_offsets, extended_high).clip(lower, upper)


def _extend_from_bounds(
    mean: Floats,
    margin: Floats,
    deviation: Floats,
    sample_sizes: ArrayLike,
    lower: Floats,
    upper: Floats,
) -> tuple[Floats, Floats]:
    """Return the range (low, high) that the interval of each `mean` must include.

    Values near a bound are skewed, so a sample with a mean too close to the bound also has too
    small a standard `deviation`. Truncating its t interval, of half-width `margin`, covers as
    little as 70%. The range for a mean that is near a bound is therefore:

    - between two bounds, the t interval on the logit scale, by the delta method;
    - with one bound only, the quasi-Poisson score interval;
    - if every value equals the bound, the exact binomial (Clopper-Pearson) or Poisson interval.

    The range for any other mean is that mean alone.
    """
    with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
        width, above, below = upper - lower, mean - lower, upper - mean
        distance = np.minimum(above, below)
        is_at_bound = distance < _TOLERANCE
        is_near_bound = is_at_bound | (distance < NEAR_BOUND_DEVIATIONS * deviation)

        log_odds, log_odds_margin = logit(above / width), margin * width / (above * below)
        logit_low, logit_high = (
            lower + width * expit(log_odds + sign * log_odds_margin) for sign in (-1, 1)
        )
        poisson_mean = -math.log(0.025) / np.asarray(sample_sizes)
        binomial_extent = -np.expm1(-poisson_mean) * width
        shift = margin**2 / (2 * distance)
        score_extent = np.where(is_at_bound, poisson_mean, shift + np.hypot(margin, shift))

        is_two_sided = np.isfinite(width)
        cases = [~is_near_bound, is_two_sided & ~is_at_bound]
        extent = np.where(is_two_sided, binomial_extent, score_extent)
        low = np.select(cases, [mean, logit_low], mean - extent * (below < above))
        high = np.select(cases, [mean, logit_high], mean + extent * (above < below))
    return low, high


def _compute_resample_sums(data: np.ndarray) -> np.ndarray:
    """Return each column's sum in each resample, with shape (columns, RESAMPLE_COUNT)."""
    columns, weights = data.T.astype(np.float32), _generate_resample_weights(len(data))
    # `optimize` dispatches to BLAS, whose threading overhead dominates a small product.
    return np.asarray(np.einsum("cn,nr->cr", columns, weights, optimize=len(data) > 200))


@lru_cache(maxsize=8)
def _generate_resample_weights(sample_size: int) -> np.ndarray:
    """Return how often each resample draws each value, with shape (sample_size, RESAMPLE_COUNT).

    The seed is `sample_size`, so reports are reproducible.
    """
    rng = np.random.default_rng(sample_size)
    weights = np.empty((sample_size, RESAMPLE_COUNT), np.float32)
    for column in weights.T:
        column[:] = np.bincount(rng.integers(sample_size, size=sample_size), minlength=sample_size)
    return weights


def compute_paired_difference(differences: ArrayLike, measure: Measure = None) -> Difference:
    """Summarise per-learner `differences` in `measure`, with Cohen's dz and a paired t test."""
    return compute_one_sample_difference(differences, 0, get_difference_bounds(measure))


def compute_one_sample_difference(
    sample: ArrayLike, constant: float, measure: Measure = None
) -> Difference:
    """Return mean(`sample`) - `constant`, with Cohen's dz and a one-sample t test."""
    values = np.asarray(sample, float)
    values = values[~np.isnan(values)]
    mean, low, high = (
        float(statistic[0] - constant) for statistic in compute_mean_interval(values, measure)
    )
    if len(values) < 2 or np.ptp(values) < 1e-12:
        return Difference(mean, low, high)
    effect_size = mean / float(values.std(ddof=1))
    p_value = 2 * stdtr(len(values) - 1, -abs(effect_size) * math.sqrt(len(values)))
    return Difference(mean, low, high, effect_size, float(p_value))


def compute_independent_difference(
    first: ArrayLike, second: ArrayLike, measure: Measure = None
) -> Difference:
    """Return mean(`first`) - mean(`second`), with Welch's interval and p value, and Cohen's d.

    The interval is truncated to the possible differences in `measure`.
    """
    sample_a, sample_b = (pd.Series(values, dtype=float).dropna() for values in (first, second))
    mean = float(sample_a.mean() - sample_b.mean())
    if min(len(sample_a), len(sample_b)) < 2 or sample_a.var() + sample_b.var() < 1e-24:
        return Difference(mean)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Precision loss")  # one sample may have zero variance
        test = ttest_ind(sample_a.to_numpy(), sample_b.to_numpy(), equal_var=False)
    effect_size = mean / math.sqrt((sample_a.var() + sample_b.var()) / 2)
    low, high = map(float, test.confidence_interval())
    difference = Difference(mean, low, high, effect_size, float(test.pvalue))
    return difference.truncate(get_difference_bounds(measure))


def compute_correlation_interval(rho: Floats, item_counts: ArrayLike) -> tuple[Floats, Floats]:
    """Return the 95% bounds of rank correlations `rho`, by Fisher's z transformation.

    The bounds are NaN where `item_counts` is 3 or less.
    """
    degrees_of_freedom = np.asarray(item_counts, float) - 3
    margin = ndtri(0.975) * np.sqrt(
        (1 + rho**2 / 2) / np.where(degrees_of_freedom > 0, degrees_of_freedom, np.nan)
    )
    z = np.arctanh(np.clip(rho, -1 + 1e-12, 1 - 1e-12))
    return np.tanh(z - margin), np.tanh(z + margin)


def apply_holm_correction(p_values: pd.Series) -> pd.Series:
    """Return `p_values` adjusted for multiple comparisons (Holm 1979). NaNs are not counted."""
    ranked = p_values.dropna().sort_values()
    return (ranked * np.arange(len(ranked), 0, -1)).cummax().clip(upper=1).reindex(p_values.index)


def summarise(
    table: pd.DataFrame,
    measures: str | Sequence[str],
    by: str | Sequence[str] | None = (),
    *,
    bounds: tuple[float, float] | None = None,
) -> pd.DataFrame:
    """Return the mean over learners, and its 95% interval, for each condition and measure.

    Args:
        table: Learners' rows, with `condition` and `replicate` columns.
        measures: The numeric column or columns to average.
        by: Further columns to group by within each condition. They must leave at most one row per
            learner in each group. A missing value forms a group of its own.
        bounds: The least and greatest possible values of `measures`, which no interval exceeds.
            The default depends on each measure's name, and is unbounded for an unknown name.

    Returns:
        The columns `condition`, those in `by`, `measure`, `mean`, `low`, `high` and `n`, the
        number of learners that have a value.
    """
    measures, by = parse_learner_table_arguments(table, measures, by)
    explicit_bounds = None if bounds is None else parse_bounds(bounds, table[measures])
    measure_bounds = [explicit_bounds or get_bounds(name) for name in measures]
    output_columns: dict[str, list[object]] = {name: [] for name in ("condition", *by)}
    output_columns |= {name: [] for name in STATISTIC_COLUMNS}
    for condition, rows in table.groupby("condition", sort=False, dropna=False):
        group_indices = (
            rows.groupby(by, sort=False, dropna=False).ngroup().to_numpy()
            if by
            else np.zeros(len(rows), int)
        )
        group_count = group_indices.max() + 1
        learner_indices, replicates = pd.factorize(rows["replicate"], use_na_sentinel=False)
        if np.bincount(learner_indices * group_count + group_indices).max() > 1:
            raise InputError(describe_repeated_rows(table, by))
        wide = np.full((len(replicates), group_count, len(measures)), np.nan)
        wide[learner_indices, group_indices] = rows[measures].astype(float).to_numpy()
        wide = wide.reshape(len(wide), -1)
        first_row_indices = np.unique(group_indices, return_index=True)[1].repeat(len(measures))
        output_columns["condition"] += [condition] * len(first_row_indices)
        for name in by:
            output_columns[name] += rows[name].iloc[first_row_indices].tolist()
        output_columns["measure"] += measures * group_count
        interval = _compute_bounded_intervals(wide, np.tile(measure_bounds, (group_count, 1)))
        statistics = (*interval, (~np.isnan(wide)).sum(axis=0))
        for name, values in zip(STATISTIC_COLUMNS[1:], statistics, strict=True):
            output_columns[name] += values.tolist()
    return pd.DataFrame(output_columns)
