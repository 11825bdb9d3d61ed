"""The unigram model of Venkataraman (2001) in plain Python. A unit is a letter."""

import math
from collections import Counter


def compute_cost(words, counts, unit_type_count=26):
    """Return the negative log probability of `words`, given the lexicon's `counts`."""
    type_count, token_count = len(counts), sum(counts.values())
    unit_counts = Counter("".join(counts))
    symbol_count = unit_counts.total() + type_count + unit_type_count + 1
    end_probability = (type_count + 1) / symbol_count
    escape_probability = type_count / (type_count + token_count) if type_count else 1
    cost = 0
    for word in words:
        unit_probability = math.prod((unit_counts[unit] + 1) / symbol_count for unit in word)
        novel = escape_probability * unit_probability * end_probability / (1 - end_probability)
        known = counts.get(word, 0) / max(type_count + token_count, 1)
        cost -= math.log(max(novel, known))
    return cost
