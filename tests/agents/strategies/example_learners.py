"""Example strategy classes, written as a user would write them."""

import random
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

import numpy as np


class Greedy:
    """Takes the longest known word."""

    def __init__(self, lexicon, longest: int = 4):
        self.lexicon, self.longest = lexicon, longest

    def segment(self, utterance):
        cuts, start = [0], 0
        while start < len(utterance):
            ends = [end for end in self.lexicon.recall(start) if end - start <= self.longest]
            if ends:
                cuts += [start, ends[-1]]
            start = ends[-1] if ends else start + 1
        for start, end in pairwise(sorted({*cuts, len(utterance)})):
            self.lexicon.reward(start, end)
        return cuts


class PairCounter:
    """Counts unit pairs in an attribute, and learns inside `segment`."""

    def __init__(self):
        self.pairs = Counter()

    def segment(self, utterance):
        pairs = list(pairwise(utterance.units))
        cuts = [offset for offset, pair in enumerate(pairs, 1) if self.pairs[pair] < 2]
        self.pairs.update(pairs)
        return cuts

    def familiarity(self, utterance):
        return min((self.pairs[pair] for pair in pairwise(utterance.units)), default=0)


@dataclass
class RandomSegmenter:
    rng: object
    chance: float = 0.5
    heard: int = 0

    def segment(self, utterance):
        return [
            offset
            for offset in range(1, len(utterance))
            if self.rng.random() < self.chance / (1 + self.heard % 2)
        ]

    def learn(self, utterance, cuts):
        self.heard += 1


class Faulty:
    def __init__(self, failure_mode: str):
        self.failure_mode = failure_mode

    def segment(self, utterance):
        if len(utterance) < 3:
            return []
        if self.failure_mode == "raises":
            return [1 / 0]
        if self.failure_mode == "unseeded":
            return [random.randint(1, 2)]
        return {
            "out_of_range": [99],
            "none": None,
            "flags": [True, False, True],
            "fraction": [1.5],
        }[self.failure_mode]

    def familiarity(self, utterance):
        return {"out_of_range": -1, "none": None, "fraction": float("nan")}[self.failure_mode]


def is_strong(count):
    return count >= 2


class FullInterface:
    """Uses the whole strategy interface, in Python that Numba can compile."""

    def __init__(self, lexicon, rng, longest: int = 4):
        self.lexicon, self.rng, self.longest = lexicon, rng, longest
        self.pairs, self.utterance_count = np.zeros((26, 26)), 0

    def is_weak(self, utterance, gap):
        count = self.pairs[utterance.units[gap - 1], utterance.units[gap]]
        return utterance.stress[gap] or (not is_strong(count) and self.rng.random() < 0.5)

    def segment(self, utterance):
        cuts = [gap for gap in range(1, len(utterance)) if self.is_weak(utterance, gap)]
        for end in self.lexicon.recall(0):
            if end <= self.longest and self.lexicon.score(0, end) > self.utterance_count % 2:
                cuts.append(end)
                self.lexicon.penalize(0, end)
        return cuts

    def learn(self, utterance, cuts):
        self.utterance_count += 1
        for gap in range(1, len(utterance)):
            self.pairs[utterance.units[gap - 1], utterance.units[gap]] += 1
        for cut in cuts[:20]:
            self.lexicon.reward(0, cut)
            self.lexicon.reward(cut, len(utterance))

    def familiarity(self, utterance):
        return self.lexicon.score(0, len(utterance))


class CompiledFullInterface(FullInterface):
    compiled = True
