"""The `tp` strategy (Gambell & Yang 2005) in plain Python, as docs/strategies.md defines it."""

import math
from collections import Counter
from collections.abc import Container, Sequence
from itertools import pairwise

EDGE = -1
TIE_TOLERANCE = 1e-11  # above the rounding error of a mean, and below the spacing of count ratios


class TpLearner:
    def __init__(
        self, batch: bool = False, measure: str = "forward", threshold: str = "minimum"
    ) -> None:
        self.batch, self.measure, self.threshold = batch, measure, threshold
        self.unit_counts: Counter[int] = Counter()
        self.pair_counts: Counter[tuple[int, int]] = Counter()
        self.token_count = 0
        self.tie_count = 0  # the gaps at which `preferred_cuts` overrode the rule
        self._mean: float | None = None

    def count_utterance(self, units: tuple[int, ...]) -> None:
        self.unit_counts.update((*units, EDGE))
        self.pair_counts.update(pairwise((EDGE, *units, EDGE)))
        self.token_count += len(units) + 1
        self._mean = None

    def segment_utterance(
        self,
        units: tuple[int, ...],
        stress: Sequence[bool],
        preferred_cuts: Container[int] | None = None,
    ) -> list[int]:
        """Return the cuts, and then count the utterance unless `batch`.

        `preferred_cuts` decides only a gap whose mutual information equals the mean. That is a
        comparison of rounded logarithms, whereas ratios of counts can be compared exactly.
        """
        values = [self._compute_measure(*pair) for pair in pairwise((EDGE, *units, EDGE))]
        gaps = range(1, len(units))
        if self.threshold == "minimum":
            cuts = [gap for gap in gaps if values[gap - 1] > values[gap] < values[gap + 1]]
        elif not self.pair_counts:
            cuts = []
        else:
            mean = self._compute_mean()
            cuts = [gap for gap in gaps if values[gap] <= mean + TIE_TOLERANCE]
            if self.measure == "mi" and preferred_cuts is not None:
                for gap in gaps:
                    if abs(values[gap] - mean) <= TIE_TOLERANCE and gap not in preferred_cuts:
                        cuts.remove(gap)
                        self.tie_count += 1
        if not self.batch:
            self.count_utterance(units)
        return cuts

    def _compute_measure(self, left: int, right: int) -> float:
        pair_count = self.pair_counts[left, right]
        if not pair_count:
            return -math.inf
        left_count, right_count = self.unit_counts[left], self.unit_counts[right]
        if self.measure == "mi":
            return math.log2(pair_count * self.token_count / (left_count * right_count))
        return pair_count / (left_count if self.measure == "forward" else right_count)

    def _compute_mean(self) -> float:
        if self._mean is None:
            values = [self._compute_measure(*pair) for pair in self.pair_counts]
            self._mean = math.fsum(values) / len(values)
        return self._mean
