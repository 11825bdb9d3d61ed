"""The `tp_usc` strategy (Gambell & Yang 2005) in plain Python, as docs/strategies.md defines it."""

from collections.abc import Sequence

from tests.reference.tp import TpLearner
from tests.reference.usc import UscLearner


class TpUscLearner:
    def __init__(self, batch: bool = False, measure: str = "forward") -> None:
        self._tp_learner = TpLearner(batch, measure)

    def count_utterance(self, units: tuple[int, ...]) -> None:
        self._tp_learner.count_utterance(units)

    def segment_utterance(self, units: tuple[int, ...], stress: Sequence[bool]) -> list[int]:
        minima = self._tp_learner.segment_utterance(units, stress)
        cuts = {gap for gap in minima if any(stress[:gap]) and any(stress[gap:])}
        return sorted(cuts.union(UscLearner().segment_utterance(units, stress)))
