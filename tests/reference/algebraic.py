"""The `algebraic` strategy (Gambell & Yang 2005) in plain Python, as docs/strategies.md defines it.

A syllable is a (unit, stress) pair. Lookups are made in the same order as in the compiled strategy,
so that the two can share a sequence of random draws.
"""

from collections.abc import Sequence
from itertools import pairwise

from tests.reference.lexicon import Lexicon, Word


class AlgebraicLearner:
    def __init__(
        self,
        lexicon: Lexicon,
        ambiguous: str = "agnostic",
        known_sides: str = "either",
        store_unsure: bool = False,
    ) -> None:
        self.lexicon, self.ambiguous = lexicon, ambiguous
        self.known_sides, self.store_unsure = known_sides, store_unsure
        self.latest_word_by_head: dict[Word, Word] = {}
        self.latest_word_by_tail: dict[Word, Word] = {}

    def segment_utterance(self, units: tuple[int, ...], stress: Sequence[bool]) -> list[int]:
        syllables = tuple(zip(units, stress, strict=True))
        stress_indices = [index for index, is_stressed in enumerate(stress) if is_stressed]
        cuts, unsure_indices = self._find_cuts(syllables, stress_indices)
        for start, end in pairwise((0, *cuts, len(units))):
            if self.store_unsure or unsure_indices.isdisjoint(range(start, end)):
                word = syllables[start:end]
                self.lexicon.reward_word(word)
                if any(stress[start:end]):
                    offset = stress[start:end].index(True)
                    self.latest_word_by_head[word[: offset + 1]] = word
                    self.latest_word_by_tail[word[offset:]] = word
        self.lexicon.advance_time()
        return cuts

    def _find_cuts(self, syllables: Word, stress_indices: list[int]) -> tuple[list[int], set[int]]:
        """Return the cuts, and the indices of the stresses next to an undecided stretch."""
        cuts, unsure_indices = set(), set()
        limits = [-1, *stress_indices, len(syllables)]
        left_end = None
        for left, right, next_stress in zip(limits, limits[1:], limits[2:], strict=False):
            right_start, right_end = self._find_longest_word(syllables, left, right, next_stress)
            if left < 0:
                if right_start and self._try_retrieve_span(syllables, 0, right_start):
                    cuts.add(right_start)
            elif right == left + 1:
                cuts.add(right)
            else:
                left_end = left_end or self._find_tail_end(syllables, left, right)
                right_start = right_start or self._find_head_start(syllables, left, right)
                if (all if self.known_sides == "both" else any)((left_end, right_start)):
                    if left_end and right_start:
                        right_start = max(left_end, right_start)
                    cuts |= {left_end, right_start} - {None}
                else:
                    unsure_indices |= {left, right}
                    if self.ambiguous == "random":
                        cuts.add(left + 2 + int(self.lexicon.draw_uniform() * (right - left - 1)))
            left_end = right_end
        if left_end and self._try_retrieve_span(syllables, left_end, len(syllables)):
            cuts.add(left_end)
        return sorted(cuts), unsure_indices

    def _find_longest_word(
        self, syllables: Word, previous_stress: int, stress_index: int, next_stress: int
    ) -> tuple[int, int] | tuple[None, None]:
        """Return the span of the longest known word whose only stress is at `stress_index`."""
        spans = [
            (start, end)
            for start in range(previous_stress + 1, stress_index + 1)
            for end in self.lexicon.recall_word_ends(syllables, start, next_stress)
            if end > stress_index
        ]
        return max(spans, key=lambda span: span[1] - span[0], default=(None, None))

    def _find_tail_end(self, syllables: Word, left: int, right: int) -> int | None:
        for end in range(right, left, -1):
            if self.lexicon.try_retrieve_word(
                self.latest_word_by_tail.get(syllables[left:end], ())
            ):
                return end
        return None

    def _find_head_start(self, syllables: Word, left: int, right: int) -> int | None:
        for start in range(left + 1, right + 1):
            head = syllables[start : right + 1]
            if self.lexicon.try_retrieve_word(self.latest_word_by_head.get(head, ())):
                return start
        return None

    def _try_retrieve_span(self, syllables: Word, start: int, end: int) -> bool:
        return end in self.lexicon.recall_word_ends(syllables, start, end)
