"""A lexicon with memory noise and forgetting in plain Python, as docs/strategies.md defines it."""

import math
import random
from collections.abc import Callable, Hashable

Word = tuple[Hashable, ...]


class Lexicon:
    """Word scores. `draw_uniform` is called once per lookup of a known word if there is noise."""

    def __init__(
        self,
        memory_noise: float = 0,
        forgetting: float = 0,
        draw_uniform: Callable[[], float] = random.random,
    ) -> None:
        self.memory_noise, self.forgetting = memory_noise, forgetting
        self.draw_uniform = draw_uniform
        self.total_score = 0.0  # includes the decayed scores of forgotten words
        self._entries: dict[Word, tuple[float, int]] = {}  # the score, and the time it was set
        self._time = 0

    def get_score(self, word: Word) -> float:
        """Return the score of `word`, or 0 if it is not known."""
        score, update_time = self._entries.get(word, (0, 0))
        if not self.forgetting:
            return score
        score *= 2 ** ((update_time - self._time) / self.forgetting)
        return score if score >= 0.5 else 0

    def get_scores(self) -> dict[Word, float]:
        return {word: score for word in self._entries if (score := self.get_score(word))}

    def try_retrieve_word(self, word: Word) -> bool:
        score = self.get_score(word)
        if not score or not self.memory_noise:
            return score > 0
        return self.draw_uniform() >= math.exp(-score / self.memory_noise)

    def recall_word_ends(self, units: Word, start: int, max_end: int) -> list[int]:
        """Return the end index of each prefix of `units[start:max_end]` that is retrieved."""
        ends = range(start + 1, max_end + 1)
        return [end for end in ends if self.try_retrieve_word(units[start:end])]

    def reward_word(self, word: Word, gain: float = 1) -> None:
        self._entries[word] = self.get_score(word) + gain, self._time
        self.total_score += gain

    def advance_time(self) -> None:
        self._time += 1
        if self.forgetting:
            self.total_score *= 2 ** (-1 / self.forgetting)
