"""The unigram model of Frank et al. (2010) in plain Python. A unit is a letter."""

import math


def compute_probability(segmentation, counts, alpha, unit_type_count=4):
    """Return the probability of the space-separated words, with a stop probability of 0.5."""
    return math.prod(
        (counts.get(word, 0) + alpha * (0.5 / unit_type_count) ** len(word))
        / (sum(counts.values()) + alpha)
        for word in segmentation.split()
    )
