"""Two decision rules for a frozen learner's forced choice between a target and a foil.

Under Luce's rule, each item is presented in isolation and chosen in proportion to its
*familiarity*.

Under the cuts rule, the learner segments running speech, and an item's *recognition* rate is the
proportion of its occurrences that are output as a word. The learner chooses the item that it
recognises, and guesses if it recognises both or neither.
"""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from firstwords.agents.core.arrays import Flags, Floats, Ids, Offsets


class ChoiceResult(NamedTuple):
    """The proportion of choices for the target, and the mean scores of targets and foils."""

    accuracy: float
    target_score: float
    foil_score: float

    @classmethod
    def build_from_recognition(cls, target_rate: float, foil_rate: float) -> ChoiceResult:
        """Create the result of the cuts rule from two recognition rates."""
        return cls(compute_choice_accuracy(target_rate, foil_rate), target_rate, foil_rate)


def compute_luce_probability(target_familiarity: Floats, foil_familiarity: Floats) -> Floats:
    """Return the probability of choosing each target: 0.5 where both familiarities are 0."""
    total = target_familiarity + foil_familiarity
    probability: Floats = np.divide(
        target_familiarity, total, out=np.full(len(total), 0.5), where=total > 0
    )
    return probability


def compute_choice_accuracy[Rate: (float, Floats)](target_rate: Rate, foil_rate: Rate) -> Rate:
    """Return the accuracy under the cuts rule, for recognition rates t (target) and f (foil).

    It is t(1 − f) for recognising only the target, plus half of tf + (1 − t)(1 − f) for guesses.
    """
    return 0.5 + (target_rate - foil_rate) / 2


def score_choice_by_luce(
    familiarity: Floats, target_ids: Offsets, foil_ids: Offsets, weights: Floats
) -> ChoiceResult:
    """Apply Luce's rule to the trials `(target_ids, foil_ids)`, and average by `weights`."""
    scores = familiarity[target_ids], familiarity[foil_ids]
    columns = compute_luce_probability(*scores), *scores
    return ChoiceResult(*(_compute_weighted_mean(column, weights) for column in columns))


def score_choice_by_cuts(
    recognition: Floats, target_ids: Offsets, foil_ids: Offsets, weights: Floats
) -> ChoiceResult:
    """Apply the cuts rule to the trials `(target_ids, foil_ids)`, and average by `weights`."""
    return ChoiceResult.build_from_recognition(
        _compute_weighted_mean(recognition[target_ids], weights),
        _compute_weighted_mean(recognition[foil_ids], weights),
    )


def flag_extracted_spans(cuts: Flags, starts: Offsets, ends: Offsets) -> Flags:
    """Return whether each unit span `[start:end]` was output as one word."""
    is_edge, cumulative_counts = np.append(True, cuts), np.append(0, np.cumsum(cuts))
    is_extracted: Flags = (
        is_edge[starts] & is_edge[ends] & (cumulative_counts[ends] - cumulative_counts[starts] == 1)
    )
    return is_extracted


def compute_recognition_rate(cuts: Flags, starts: Offsets, ends: Offsets) -> float:
    """Return the proportion of spans `[start:end]` output as one word, or NaN without spans."""
    return float(flag_extracted_spans(cuts, starts, ends).mean()) if len(starts) else math.nan


def score_choice_against_part_words(cuts: Flags, token_starts: Offsets, units: Ids) -> ChoiceResult:
    """Apply the cuts rule to the words of a stream and all its part-words.

    A part-word crosses exactly one boundary, has at least one edge inside a word, and does not have
    the `units` of a word. The first and last words are excluded, because the adjacent pauses mark
    their edges.
    """
    boundaries, unit_ids = token_starts[1:-1], tuple(units.tolist())
    word_types = {unit_ids[start:end] for start, end in pairwise(token_starts.tolist())}

    def find_part_word_starts(length: int) -> Offsets:
        starts = np.arange(boundaries[0], boundaries[-1] - length + 1)
        ends = starts + length
        crossed_counts = boundaries.searchsorted(ends) - boundaries.searchsorted(starts, "right")
        has_gold_edges = np.isin(starts, boundaries) & np.isin(ends, boundaries)
        starts = starts.compress((crossed_counts == 1) & ~has_gold_edges)
        return starts.compress(
            [unit_ids[start : start + length] not in word_types for start in starts.tolist()]
        )

    word_rate = compute_recognition_rate(cuts, boundaries[:-1], boundaries[1:])
    foil_rate = _compute_foil_recognition_rate(cuts, find_part_word_starts, np.diff(boundaries))
    return ChoiceResult.build_from_recognition(word_rate, foil_rate)


def compute_non_word_recognition_rate(
    cuts: Flags, shuffled_units: Ids, word_tokens: list[tuple[int, ...]]
) -> float:
    """Return the recognition rate of the spans of `shuffled_units` that are not words.

    `shuffled_units` holds the language's syllables in random order, and `word_tokens` holds the
    units of each word once per token.
    """
    units, word_types = tuple(shuffled_units.tolist()), set(word_tokens)

    def find_non_word_starts(length: int) -> Offsets:
        starts = range(1, len(units) - length)
        return np.array(
            [start for start in starts if units[start : start + length] not in word_types], np.int64
        )

    word_lengths = np.array([len(word) for word in word_tokens])
    return _compute_foil_recognition_rate(cuts, find_non_word_starts, word_lengths)


def _compute_foil_recognition_rate(
    cuts: Flags, find_foil_starts: Callable[[int], Offsets], word_lengths: Offsets
) -> float:
    """Return the mean, over word tokens, of the recognition rate of foils of the same length.

    A length without foils has rate 0.
    """
    lengths, token_counts = np.unique(word_lengths, return_counts=True)
    rates = [
        compute_recognition_rate(cuts, (starts := find_foil_starts(length)), starts + length)
        for length in lengths.tolist()
    ]
    return float(np.average(np.nan_to_num(rates), weights=token_counts))


def _compute_weighted_mean(values: Floats, weights: Floats) -> float:
    # Dividing by the sum of `weights` keeps a tie at exactly 0.5 despite rounding.
    return float((values * weights).sum() / weights.sum()) if len(values) else math.nan
