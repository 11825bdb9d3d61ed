"""Correlation of a cohort's order of word acquisition with children's ages of acquisition."""

import math
from numbers import Real
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from firstwords.agents.core.arrays import Floats
from firstwords.agents.core.errors import InputError
from firstwords.analysis.children.norms import load_norms
from firstwords.analysis.children.null_learners import (
    compute_null_margins,
    find_null_conditions,
    include_null_learners,
)
from firstwords.analysis.children.partial_correlation import PartialSpearman
from firstwords.analysis.children.thresholds import MIN_ITEM_COUNT
from firstwords.analysis.results.arguments import describe_value, require_rows
from firstwords.analysis.results.tables import RunTables, check_results
from firstwords.analysis.statistics.bounds import CORRELATION, get_difference_bounds
from firstwords.analysis.statistics.input_metadata import get_norms_metadata
from firstwords.analysis.statistics.intervals import (
    Difference,
    compute_correlation_interval,
    summarise,
)

CONTROLLED_MEASURE = "learner_beyond_input"
VOCABULARY_MEASURES = ("learner", "frequency", "learner_beyond_frequency", CONTROLLED_MEASURE)

# The columns that all learners of a condition share. `earliest` depends on a learner's input.
_POSITION_COLUMNS = ("isolated_share", "final_share", "initial_share")
_SHARED_COLUMNS = ("frequency", "length", "inverse_utterance_length", *_POSITION_COLUMNS)
# Each position also enters as a token count. The other 3 are `earliest`, the intercept and slope.
_PARAMETER_COUNT = len(_SHARED_COLUMNS) + len(_POSITION_COLUMNS) + 3


class _Estimate(NamedTuple):
    """A statistic of a sample of words, with the influence of each word on it."""

    value: float
    influence: Floats

    def subtract(self, other: _Estimate) -> _Estimate:
        return _Estimate(self.value - other.value, self.influence - other.influence)

    def compute_interval(self) -> Difference:
        """Return `value` and its 95% interval over words."""
        t_critical = stdtrit(len(self.influence) - _PARAMETER_COUNT, 0.975)
        margin = float(t_critical) * math.sqrt((self.influence**2).sum())
        return Difference(self.value, self.value - margin, self.value + margin)


def vocabulary_fit(
    results: RunTables, oldest: float = np.inf, *, allow_empty: bool = False
) -> pd.DataFrame:
    """Return Spearman correlations with children's ages, over the normed words in the corpus.

    The measure `learner` uses the time of acquisition, with words never acquired ranked last.
    `frequency` uses negated frequency alone. `learner_beyond_frequency` is `learner` with frequency
    partialled out. `learner_beyond_input` also holds constant length, utterance position and the
    earliest time at which the input allows acquisition. Only this last measure tests a strategy.
    It is missing below 30 words, and for a run stored by release 0.2.0 or earlier.

    Args:
        results: A finished run with `[analysis] norms`.
        oldest: Exclude words that children acquire after this age, in months.
        allow_empty: Return an empty table instead of raising if no word is left.

    Returns:
        A row for each measure and each condition or null learner, which is marked `reference`.
        `mean` is over learners, with the interval `low` to `high`. `words_low` and `words_high`
        bound the interval over words. In the rows of `learner_beyond_input`, `beats_null` says
        whether the condition beats 0 and every null learner; `margin`, `margin_low` and
        `margin_high` give its lead over the `closest_null`, paired by word.

    Example:
        vocabulary_fit(results, oldest=18).query("measure == 'learner_beyond_input'")
    """
    check_results(results)
    if isinstance(oldest, bool) or not isinstance(oldest, Real):
        raise InputError(f"oldest must be a number of months; got {describe_value(oldest)}.")
    covariates = (*_SHARED_COLUMNS, "earliest") if has_input_covariates(results) else ()
    heard_words = read_heard_words(include_null_learners(results), *covariates)
    heard_words = heard_words[heard_words["children_months"] <= oldest]
    reason = f"oldest must leave a normed word that the learners heard; got {oldest}."
    require_rows(heard_words, allow_empty, reason)
    tables, estimates = [], {}
    for name, rows in heard_words.groupby("condition", sort=False):
        table, estimates[name] = _correlate_learners(rows)
        tables.append(table)
    empty_table = pd.DataFrame(columns=["condition", "replicate", "words", *VOCABULARY_MEASURES])
    fit = summarise(
        pd.concat(tables) if tables else empty_table,
        VOCABULARY_MEASURES,
        ["words"],
        bounds=CORRELATION,
    )
    fit = fit.astype({"condition": str, "measure": str})

    # A partial correlation has one degree of freedom fewer.
    sample_sizes = fit["words"] - (fit["measure"] == "learner_beyond_frequency")
    low, high = compute_correlation_interval(fit["mean"].to_numpy(float), sample_sizes)
    for index in np.flatnonzero(fit["measure"] == CONTROLLED_MEASURE):
        interval = estimates[fit["condition"].iloc[index]].compute_interval()
        low[index], high[index] = np.clip([interval.low, interval.high], -1, 1)

    def compute_difference(name: str, null_name: str | None) -> Difference:
        estimate = estimates[name].subtract(estimates[null_name]) if null_name else estimates[name]
        bounds = get_difference_bounds(CORRELATION) if null_name else CORRELATION
        return estimate.compute_interval().truncate(bounds)

    null_conditions = find_null_conditions(results)
    margins = compute_null_margins(
        {name: null_conditions[name] for name in estimates if name in null_conditions},
        compute_difference,
    )
    fit = fit.assign(
        words_low=low, words_high=high, reference=~fit["condition"].isin(null_conditions)
    ).merge(margins.assign(measure=CONTROLLED_MEASURE), how="left")
    return fit.assign(beats_null=fit["beats_null"].eq(True))


def has_input_covariates(results: RunTables) -> bool:
    """Return whether `vocabulary` has the covariates, which are stored with the null learners."""
    return "vocabulary" in results.null_learners.tables


def get_norms_max_ages(results: RunTables) -> dict[str, float] | None:
    """Return the oldest age in months that the norms sampled, for each condition and null learner.

    A later age of acquisition is extrapolated. If the run did not store it, the norms are read
    again, and the result is None if that fails.
    """
    try:
        max_ages = {
            index: (norms["measured"] or load_norms(norms["file"]).age_range)[1]
            for index, environment in enumerate(results.manifest["settings"])
            if (norms := environment["norms"])
        }
    except InputError:
        return None
    rows = include_null_learners(results).conditions[["condition", "setting"]].to_numpy()
    return {name: max_ages[index] for name, index in rows if index in max_ages}


def describe_norms_measure(results: RunTables) -> str:
    """Return the verb for what the run's norms measure: "understand", "say", or both with "or"."""
    verbs = {"understands": "understand", "produces": "say"}
    used_verbs = dict.fromkeys(verbs[norms["measure"]] for norms in get_norms_metadata(results))
    return " or ".join(used_verbs)


def read_heard_words(results: RunTables, *extra_columns: str) -> pd.DataFrame:
    """Return the rows of the `vocabulary` table for the words that occur in the corpus."""
    columns = ["condition", "replicate", "word", "frequency", "children_months", "acquired"]
    words = results.read("vocabulary", list(dict.fromkeys([*columns, *extra_columns])))
    return words[words["frequency"] > 0]


def _correlate_learners(rows: pd.DataFrame) -> tuple[pd.DataFrame, _Estimate]:
    """Return each learner's VOCABULARY_MEASURES, and the mean of their CONTROLLED_MEASURE.

    `rows` holds one condition's learners consecutively, each with the same words in the same order.
    """
    replicates = rows["replicate"].unique()
    words = rows.iloc[: len(rows) // len(replicates)]
    ages, frequencies = words["children_months"].to_numpy(), words["frequency"].to_numpy()

    def get_times(column: str) -> Floats:
        return np.asarray(rows[column].fillna(np.inf), float).reshape(len(replicates), -1)

    times, uncontrolled = get_times("acquired"), PartialSpearman(ages)
    frequency_controlled = PartialSpearman(ages, [frequencies])
    # These three measures are undefined, not 0, where a variable is constant.
    frequency_factor = 1 if np.ptp(ages) and np.ptp(frequencies) else math.nan
    time_factors = np.where((times != times[:, :1]).any(axis=1) & (np.ptp(ages) > 0), 1, math.nan)
    controlled, influence = np.full(len(times), math.nan), np.zeros(len(words))
    if "earliest" in rows and len(words) >= MIN_ITEM_COUNT:
        position_counts = [words[name] * frequencies for name in _POSITION_COLUMNS]
        shared = PartialSpearman(ages, [words[name] for name in _SHARED_COLUMNS] + position_counts)
        for index, earliest_times in enumerate(get_times("earliest")):
            test = shared.copy_with_covariates([earliest_times])
            controlled[index], learner_influence = test.correlate_with_influence(times[index])
            influence += learner_influence / len(times)
    table = pd.DataFrame(
        {
            "condition": words["condition"].iloc[0],
            "replicate": replicates,
            "words": len(words),
            "learner": time_factors * [uncontrolled.correlate(row) for row in times],
            "frequency": frequency_factor * uncontrolled.correlate(-frequencies),
            "learner_beyond_frequency": (frequency_factor * time_factors)
            * [frequency_controlled.correlate(row) for row in times],
            CONTROLLED_MEASURE: controlled,
        }
    )
    return table, _Estimate(float(controlled.mean()), influence)
