"""The `subtractive` strategy (Lignos 2011) in plain Python, with a dict of tuples as its lexicon.

It shares no code with the compiled strategy, and is the oracle in that strategy's tests. One pass
over Brown without scoring is the *baseline pass*, the unit of every speed figure, so a change to
its speed changes those figures.
"""

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise

from firstwords.agents.speech.utterance_batch import UtteranceBatch

Word = tuple[int, ...]
Utterance = tuple[Word, Sequence[bool]]
Hypothesis = list[tuple[Word, bool]]  # each word, and whether it is trusted


class ReferenceLearner:
    def __init__(self, trust: bool = True, beam: int = 2, usc: bool = False) -> None:
        self.trust, self.beam, self.usc = trust, beam, usc
        self.lexicon: dict[Word, int] = {}

    def segment_utterances(self, utterances: Iterable[Utterance]) -> list[list[Word]]:
        return [self.segment_utterance(units, stress) for units, stress in utterances]

    def segment_utterance(self, units: Word, stress: Sequence[bool]) -> list[Word]:
        words, fork, candidates = self._subtract_words(units, stress, 0, self.beam == 2)
        if candidates:
            short, long = (
                [
                    *words,
                    (word, True),
                    *self._subtract_words(units, stress, fork + len(word), False)[0],
                ]
                for word in candidates
            )
            short_wins = self._score_hypothesis(short) >= self._score_hypothesis(long) - 1e-9
            words = short if short_wins else long
            self.lexicon[candidates[short_wins]] -= 1
        for word, trusted in words:
            if trusted or not self.trust:
                self.lexicon[word] = self.lexicon.get(word, 0) + 1
        return [word for word, _ in words]

    def _subtract_words(
        self, units: Word, stress: Sequence[bool], last_cut: int, may_fork: bool
    ) -> tuple[Hypothesis, int, list[Word]]:
        """Subtract words from `last_cut` to the utterance end, or to a fork if `may_fork`.

        Return the words, the position reached, and the two shortest known words at a fork.
        """
        words: Hypothesis = []
        position, end = last_cut, len(units)
        while position < end:
            next_position = position + 1
            if (
                self.usc
                and next_position < end
                and stress[next_position]
                and any(stress[last_cut:next_position])
            ):
                words.append((units[last_cut:next_position], True))
                last_cut = position = next_position
                continue
            spans = (units[position:stop] for stop in range(next_position, end + 1))
            known_words = [word for word in spans if self.lexicon.get(word, 0) > 0]
            if not known_words:
                position = next_position
                continue
            if position > last_cut:
                words.append((units[last_cut:position], False))
            if may_fork and len(known_words) > 1:
                return words, position, known_words[:2]
            word = max(known_words, key=self.lexicon.__getitem__)
            words.append((word, True))
            last_cut = position = position + len(word)
        if last_cut < end:
            words.append((units[last_cut:], True))
        return words, end, []

    def _score_hypothesis(self, words: Hypothesis) -> float:
        """Return the log of the geometric mean of the word scores, where a new word scores 1."""
        return sum(math.log(max(self.lexicon.get(word, 0), 1)) for word, _ in words) / len(words)


def convert_to_tuples(batch: UtteranceBatch) -> list[Utterance]:
    """Return the unit ids and stress flags of each utterance of `batch`."""
    units, stress = batch.units.tolist(), batch.stress.tolist()
    return [
        (tuple(units[start:end]), stress[start:end])
        for start, end in pairwise(batch.offsets.tolist())
    ]
