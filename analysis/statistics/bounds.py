"""The range of values that each measure can take, by the name of its column."""

import math
from typing import NamedTuple

from firstwords.analysis.categories import CUSTOM_CATEGORY_PREFIX, ERROR_CATEGORIES, ERROR_KINDS


class Bounds(NamedTuple):
    """The least and greatest possible values of a measure. Either may be infinite."""

    lower: float = -math.inf
    upper: float = math.inf


# The name of a measure, its explicit bounds, or None if it is unbounded.
type Measure = str | Bounds | None

PROPORTION, CORRELATION, NON_NEGATIVE = Bounds(0, 1), Bounds(-1, 1), Bounds(0, math.inf)

_PROPORTION_SUFFIXES = ("_precision", "_recall", "_f", "_rate", "_share", "_recognition")
_NON_NEGATIVE_SUFFIXES = ("_boundaries", "_months", "_words", "_utterances", "_score")
_NAMES_BY_BOUNDS = {
    PROPORTION: (
        *("a_prime", "rate", "share", "percentile", "probe", "child_likeness", "uncut"),
        *("said_next", "accuracy", "accuracy_non_words", "recognition", "chosen"),
        *("inverse_utterance_length", "drawn.mishearing", "drawn.probability"),
        *("drawn.boundary_probability", "drawn.stop_probability", "drawn.decay"),
        *("drawn.interference", "drawn.learning_rate", "drawn.reinforcement"),
    ),
    CORRELATION: (
        *("binding", "word_learning"),
        *("learner", "learner_beyond_frequency", "learner_beyond_input"),
    ),
    NON_NEGATIVE: (
        *ERROR_KINDS,
        *ERROR_CATEGORIES,
        *("other_piece", "rest", "all"),  # sums and differences of error counts, in figures
        *("count", "total_count"),
        *("opportunities", "made", "utterances", "heard", "lexicon_size", "crossover"),
        *("pairs", "words", "acquired", "earliest", "length", "times_heard", "familiarity"),
        *("tokens", "correct", "over_segmented", "under_segmented", "mis_segmented"),
    ),
}
_BOUNDS_BY_NAME = {name: bounds for bounds, names in _NAMES_BY_BOUNDS.items() for name in names}


def get_bounds(measure: Measure) -> Bounds:
    """Return the bounds of `measure`. An unknown name is unbounded.

    >>> get_bounds("token_f"), get_bounds("false_boundaries")
    (Bounds(lower=0, upper=1), Bounds(lower=0, upper=inf))
    """
    if not isinstance(measure, str):
        return measure or Bounds()
    if measure in _BOUNDS_BY_NAME:
        return _BOUNDS_BY_NAME[measure]
    if measure.startswith((CUSTOM_CATEGORY_PREFIX, "drawn.")):
        return NON_NEGATIVE
    if measure.endswith(_PROPORTION_SUFFIXES):
        return PROPORTION
    return NON_NEGATIVE if measure.endswith(_NON_NEGATIVE_SUFFIXES) else Bounds()


def get_difference_bounds(measure: Measure) -> Bounds:
    """Return the bounds of the difference between two values of `measure`."""
    lower, upper = get_bounds(measure)
    return Bounds(lower - upper, upper - lower)
