"""Learners' measures in long format, each with the numerator and denominator of its value."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from firstwords.analysis.statistics.error_counts import is_error_column

# The columns from which numerators and denominators are recovered.
COUNT_SOURCE_COLUMNS = (
    *("utterances", "true_words", "output_words", "token_recall", "token_precision"),
    *("boundary_recall", "lexicon_size", "lexicon_precision", "opportunities", "tokens"),
)


def melt_measures(
    rows: pd.DataFrame,
    measures: Sequence[str],
    keys: Sequence[str] = (),
    error_total: str | None = None,
) -> pd.DataFrame:
    """Return a row for each of `rows` and each of `measures` that has a value in it.

    The columns are `cohort`, `condition`, `replicate` and `keys`, as far as `rows` has them, then
    `learner`, `measure`, `value`, `numerator` and `denominator`. The last two are missing unless
    the measure is a ratio of counts that `rows` determines (see COUNT_SOURCE_COLUMNS).

    Args:
        rows: Rows of a table of learners, in which errors are counts.
        measures: Numeric columns of `rows`.
        keys: Further label columns, such as swept keys and `stage`.
        error_total: A column of which errors are a share. By default, the `value` of an error
            count is its rate per 1,000 `true_words`.
    """
    label_names = dict.fromkeys(["cohort", "condition", "replicate", *keys])
    labels = rows[[name for name in label_names if name in rows]].reset_index(drop=True)
    labels = labels.astype(dict.fromkeys(labels.select_dtypes("str"), "category"))
    labels["learner"] = _build_learner_ids(labels)
    # The axes are (row, measure), so that the measures of a row stay together.
    values, numerators, denominators = np.stack(
        [_split_ratio(rows, measure, error_total) for measure in measures], axis=-1
    )
    row_indices, measure_indices = indices = np.nonzero(~np.isnan(values))
    return (
        labels.take(row_indices)
        .reset_index(drop=True)
        .assign(
            measure=pd.Categorical.from_codes(measure_indices, list(measures)),
            value=values[indices],
            numerator=numerators[indices],
            denominator=denominators[indices],
        )
    )


def _build_learner_ids(labels: pd.DataFrame) -> pd.Categorical:
    """Return an id such as "tp #3" for each row. `replicate` alone recurs in every condition."""
    codes, learners = pd.MultiIndex.from_frame(labels[["condition", "replicate"]]).factorize()
    return pd.Categorical.from_codes(codes, [f"{name} #{index}" for name, index in learners])


def _split_ratio(rows: pd.DataFrame, measure: str, error_total: str | None) -> np.ndarray:
    """Return the values, numerators and denominators of `measure`, as three rows."""
    values = rows[measure].to_numpy(float, na_value=np.nan)
    with np.errstate(invalid="ignore", divide="ignore"):
        if is_error_column(measure):
            denominators = rows[error_total or "true_words"].to_numpy(float)
            scale = 1 if error_total else 1000
            return np.array([scale * values / denominators, values, denominators])
        denominators = _compute_denominators(rows, measure, values).round()
    denominators[~np.isfinite(denominators)] = np.nan
    return np.array([values, (values * denominators).round(), denominators])


def _compute_denominators(rows: pd.DataFrame, measure: str, values: np.ndarray) -> np.ndarray:
    """Return the denominator of `measure` in each of `rows`, or a non-finite number if unknown."""

    def get_column(name: str) -> np.ndarray:
        if name not in rows:
            return np.full(len(rows), np.nan)
        return np.asarray(rows[name].to_numpy(float, na_value=np.nan))

    word_count, output_count = get_column("true_words"), get_column("output_words")
    if "output_words" not in rows:  # the held-out table
        output_count = word_count * get_column("token_recall") / get_column("token_precision")
    boundary_count = word_count - get_column("utterances")
    cut_count = output_count - get_column("utterances")
    lexicon_size = get_column("lexicon_size")
    match measure:
        case "token_recall":
            return word_count if "true_words" in rows else get_column("tokens")
        case "token_precision":
            return output_count
        case "token_f":
            return np.asarray(word_count + output_count)
        case "boundary_recall" | "hit_rate":
            return np.asarray(boundary_count)
        case "boundary_precision":
            return np.asarray(cut_count)
        case "boundary_f":
            return np.asarray(boundary_count + cut_count)
        case "false_alarm_rate":
            hit_count = (boundary_count * get_column("boundary_recall")).round()
            return np.asarray((cut_count - hit_count) / values)
        case "lexicon_precision":
            return lexicon_size
        case "lexicon_recall":
            return np.asarray(lexicon_size * get_column("lexicon_precision") / values)
        case "lexicon_f":
            return np.asarray(2 * lexicon_size * get_column("lexicon_precision") / values)
        case "rate":
            return get_column("opportunities")
    return np.full(len(rows), np.nan)
