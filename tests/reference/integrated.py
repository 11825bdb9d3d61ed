"""The `integrated` strategy in plain Python, as docs/strategies.md defines it."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from tests.reference.lexicon import Lexicon

Word = tuple[int, ...]
StressPattern = tuple[int, int]  # for each side of a gap, the distance to a stress: 0, 1 or 2

EDGE = -1
MAX_WORD_LENGTH = 24
TIE_TOLERANCE = 1e-9


def compute_log_ratio(observed: float, expected: float) -> float:
    """Return log(O/E)."""
    return math.log((observed + 0.5) / (expected + 0.5))


def get_stress_pattern(stress: Sequence[bool], gap: int) -> StressPattern:
    left, right = stress[:gap][::-1][:2], stress[gap:][:2]
    return (left.index(True) if any(left) else 2, right.index(True) if any(right) else 2)


class CueCounts:
    """The counts and cues that `integrated` and `developmental` share."""

    def __init__(self) -> None:
        self.utterance_count = self.token_count = 0
        self.unit_counts: Counter[int] = Counter()
        self.pair_counts: Counter[Word] = Counter()  # includes the pairs with EDGE
        self.final_pair_counts: Counter[Word] = Counter()
        self._successors: defaultdict[int, set[int]] = defaultdict(set)
        self._predecessors: defaultdict[int, set[int]] = defaultdict(set)
        self._entropy_terms: dict[int, float] = {}  # count × log2(count), by unit
        self._cut_counts: Counter[StressPattern] = Counter()
        self._join_counts: Counter[StressPattern] = Counter()

    def count_utterance(self, units: Word) -> None:
        self.utterance_count += 1
        self.token_count += len(units)
        self.unit_counts.update(units)
        self.final_pair_counts[units[-2:]] += 1
        for left, right in pairwise((EDGE, *units, EDGE)):
            self.pair_counts[left, right] += 1
            self._successors[left].add(right)
            self._predecessors[right].add(left)
        for unit in units:
            self._entropy_terms[unit] = self.unit_counts[unit] * math.log2(self.unit_counts[unit])

    def count_stress_patterns(self, stress: Sequence[bool], log_odds: dict[int, float]) -> None:
        """Count each gap as a cut if its `log_odds` without stress are positive."""
        for gap, value in log_odds.items():
            counts = self._cut_counts if value > TIE_TOLERANCE else self._join_counts
            counts[get_stress_pattern(stress, gap)] += 1

    def compute_entropy(self) -> float:
        return math.log2(self.token_count) - sum(self._entropy_terms.values()) / self.token_count

    def compute_variety(self, left: int, right: int) -> float:
        return math.log(
            len(self._successors[left])
            * len(self._predecessors[right])
            / (len(self._predecessors[left]) * len(self._successors[right]))
        )

    def compute_cohesion(self, left: int, right: int) -> float:
        expected_count = self.unit_counts[left] * self.unit_counts[right] / self.token_count
        return math.log(self.pair_counts[left, right] / expected_count)

    def compute_stress_cue(self, pattern: StressPattern) -> float:
        cut_total, join_total = self._cut_counts.total(), self._join_counts.total()
        cut_count, join_count = self._cut_counts[pattern], self._join_counts[pattern]
        share = (cut_count + join_count) / (cut_total + join_total or 1)
        cut_ratio = compute_log_ratio(cut_count, share * cut_total)
        return cut_ratio - compute_log_ratio(join_count, share * join_total)

    def compute_new_word_values(self, units: Word, spelling: float) -> dict[tuple[int, int], float]:
        """Return the value of each (start, end) span of `units` as a new word."""
        values = [spelling * math.log(self.unit_counts[unit] / self.token_count) for unit in units]
        return {
            (start, end): sum(values[start:end])
            for end in range(1, len(units) + 1)
            for start in range(end)
        }


def iter_known_words(lexicon: Lexicon, units: Word) -> Iterator[tuple[tuple[int, int], float]]:
    """Yield the span and score of each word of `units` that is retrieved."""
    for start in range(len(units)):
        for end in lexicon.recall_word_ends(units, start, len(units)):
            yield (start, end), lexicon.get_score(units[start:end])


def iter_best_cuts(
    word_values: dict[tuple[int, int], float], log_odds: dict[int, float]
) -> Iterator[list[int]]:
    """Yield every segmentation that ties for the highest value, longest last word first."""
    length = len(log_odds) + 1
    best_values, best_starts = {0: 0.0}, {}
    for end in range(1, length + 1):
        values = [
            best_values[start] + log_odds.get(start, 0) + word_values[start, end]
            for start in range(end)
        ]
        best_values[end] = max(values)
        best_starts[end] = [
            start for start in range(end) if values[start] >= best_values[end] - TIE_TOLERANCE
        ]

    def iter_cuts_before(end: int) -> Iterator[list[int]]:
        for start in best_starts[end]:
            if start == 0:
                yield []
            else:
                yield from ([*cuts, start] for cuts in iter_cuts_before(start))

    return iter_cuts_before(length)


@dataclass
class IntegratedLearner:
    lexicon: Lexicon
    variety: bool = True
    edges: bool = True
    closing: bool = True
    cohesion: bool = True
    stress_pattern: bool = True
    entropy: bool = True
    familiarity: bool = True
    longest_mean: float = 4

    def __post_init__(self) -> None:
        self.counts = CueCounts()
        self.tie_count = 0  # the utterances in which `preferred_cuts` overrode the first choice

    def segment_utterance(
        self, units: Word, stress: Sequence[bool], preferred_cuts: list[int] | None = None
    ) -> list[int]:
        """Return the cuts and learn. `preferred_cuts` wins only if it ties for the best value."""
        counts = self.counts
        counts.count_utterance(units)
        log_odds_without_stress = self._compute_log_odds(units)
        log_odds = dict(log_odds_without_stress)
        if self.stress_pattern:
            for gap in log_odds:
                log_odds[gap] += 0.75 * counts.compute_stress_cue(get_stress_pattern(stress, gap))

        word_values = counts.compute_new_word_values(units, 0.3)
        if self.familiarity:
            for span, score in iter_known_words(self.lexicon, units):
                share = score / max(self.lexicon.total_score, 1)
                word_values[span] = max(word_values[span], 2.3 + 0.5 * math.log(share))
        candidates = iter_best_cuts(word_values, log_odds)
        cuts = next(candidates)
        if cuts != preferred_cuts and preferred_cuts in candidates:
            cuts = preferred_cuts
            self.tie_count += 1

        counts.count_stress_patterns(stress, log_odds_without_stress)
        for start, end in pairwise((0, *cuts, len(units))):
            if end - start <= MAX_WORD_LENGTH:
                self.lexicon.reward_word(units[start:end])
        self.lexicon.advance_time()
        return cuts

    def _compute_log_odds(self, units: Word) -> dict[int, float]:
        """Return the log-odds of a cut at each gap, from every cue but stress."""
        counts = self.counts
        edge_rate = counts.utterance_count / counts.token_count
        prior = max(counts.compute_entropy() - 7, -math.log(self.longest_mean - 1))
        log_odds = {}
        for gap, (left, right) in enumerate(pairwise(units), 1):
            ending, beginning, closing = (
                compute_log_ratio(edge_count, total_count * edge_rate)
                for edge_count, total_count in (
                    (counts.pair_counts[left, EDGE], counts.unit_counts[left]),
                    (counts.pair_counts[EDGE, right], counts.unit_counts[right]),
                    (counts.final_pair_counts[left, right], counts.pair_counts[left, right]),
                )
            )
            log_odds[gap] = (
                self.entropy * prior
                + self.variety * counts.compute_variety(left, right)
                + self.edges * 0.2 * (ending + beginning)
                - self.closing * 0.5 * closing
                - self.cohesion * 0.2 * counts.compute_cohesion(left, right)
            )
        return log_odds
