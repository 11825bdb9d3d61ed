"""The `puddle` strategy (Monaghan & Christiansen 2010) in plain Python.

It follows docs/strategies.md.
"""

from collections.abc import Sequence
from itertools import pairwise

from tests.reference.lexicon import Lexicon, Word


class PuddleLearner:
    def __init__(self, lexicon: Lexicon, window: int = 1, by_frequency: bool = True) -> None:
        self.lexicon, self.window, self.by_frequency = lexicon, window, by_frequency
        self.beginnings: set[Word] = set()
        self.endings: set[Word] = set()

    def segment_utterance(self, units: Word, stress: Sequence[bool]) -> list[int]:
        edges = {0, len(units)}
        last_cut = position = 0
        while position < len(units):
            skipped_units = units[last_cut:position]
            if (not skipped_units or skipped_units[-self.window :] in self.endings) and (
                word := self._find_word(units, position)
            ):
                edges |= {position, position + len(word)}
                last_cut = position = position + len(word)
            else:
                position += 1
        for start, end in pairwise(sorted(edges)):
            word = units[start:end]
            self.lexicon.reward_word(word)
            if len(word) >= self.window:
                self.beginnings.add(word[: self.window])
                self.endings.add(word[-self.window :])
        self.lexicon.advance_time()
        return sorted(edges)[1:-1]

    def _find_word(self, units: Word, start: int) -> Word:
        """Return the accepted word at `start`, or () if there is none."""
        words = [
            units[start:end]
            for end in self.lexicon.recall_word_ends(units, start, len(units))
            if end == len(units) or units[end : end + self.window] in self.beginnings
        ]
        if self.by_frequency:
            return max(words, key=self.lexicon.get_score, default=())
        return min(words, key=len, default=())
