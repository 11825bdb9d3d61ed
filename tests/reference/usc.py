"""The `usc` strategy (Gambell & Yang 2005) in plain Python.

Here and in the other reference learners that return cuts, cut `i` is the gap before unit `i`.
"""

from collections.abc import Sequence


class UscLearner:
    def segment_utterance(self, units: tuple[int, ...], stress: Sequence[bool]) -> list[int]:
        return [gap for gap in range(1, len(units)) if stress[gap - 1] and stress[gap]]
