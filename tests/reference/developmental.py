"""The `developmental` strategy in plain Python, as docs/developmental.md defines it."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from tests.reference.integrated import (
    MAX_WORD_LENGTH,
    CueCounts,
    Word,
    compute_log_ratio,
    get_stress_pattern,
    iter_best_cuts,
    iter_known_words,
)
from tests.reference.lexicon import Lexicon


@dataclass
class DevelopmentalLearner:
    lexicon: Lexicon
    practice: float = 150
    span: float = 0
    store_chunks: bool = False
    variety: float = 1
    edges: float = 0.37
    cohesion: float = 0.17
    stress_pattern: float = 1
    seniority: bool = True
    entropy: float = 1.2
    even_bits: float = 5.52
    restraint: float = 0.31
    mature_at: int = 20_000
    familiarity: bool = True
    known: float = 2.63
    frequency: float = 0.61
    spelling: float = 0.42

    def __post_init__(self) -> None:
        self.counts = CueCounts()
        self.initial_pair_counts: Counter[Word] = Counter()
        self.expected_edge_counts: defaultdict[Word, float] = defaultdict(float)
        self.first_token_indices: dict[int, int] = {}
        self.tie_count = 0  # the utterances in which `preferred_cuts` overrode the first choice

    def segment_utterance(
        self, units: Word, stress: Sequence[bool], preferred_cuts: list[int] | None = None
    ) -> list[int]:
        """Return the cuts and learn. `preferred_cuts` only selects among tied hypotheses."""
        self._count_utterance(units)
        log_odds_without_stress = self._compute_log_odds(units)
        log_odds = {
            gap: value + self._compute_stress_term(units, stress, gap)
            for gap, value in log_odds_without_stress.items()
        }

        word_values = self.counts.compute_new_word_values(units, self.spelling)
        if self.familiarity:
            for word_span, score in iter_known_words(self.lexicon, units):
                share = score / (self.lexicon.total_score + 1)
                value = self.known + self.frequency * math.log(share)
                word_values[word_span] = max(word_values[word_span], value)
        candidates = iter_best_cuts(word_values, log_odds)
        hypothesis = next(candidates)
        cuts = self._select_practised_cuts(units, hypothesis)
        if cuts != preferred_cuts:
            for candidate in candidates:
                if self._select_practised_cuts(units, candidate) == preferred_cuts:
                    hypothesis, cuts = candidate, preferred_cuts
                    self.tie_count += 1
                    break

        self.counts.count_stress_patterns(stress, log_odds_without_stress)
        word_spans = list(pairwise((0, *cuts, len(units))))
        for rank, (start, end) in enumerate(reversed(word_spans), 1):
            is_chunk = any(start < cut < end for cut in hypothesis)
            if end - start <= MAX_WORD_LENGTH and (self.store_chunks or not is_chunk):
                gain = min(1, self.span / rank) if self.span else 1
                self.lexicon.reward_word(units[start:end], gain)
        self.lexicon.advance_time()
        return cuts

    def _count_utterance(self, units: Word) -> None:
        for token_index, unit in enumerate(units, self.counts.token_count):
            self.first_token_indices.setdefault(unit, token_index)
        self.counts.count_utterance(units)
        self.initial_pair_counts[units[:2]] += 1
        for pair in pairwise(units):
            self.expected_edge_counts[pair] += 1 / (len(units) - 1)

    def _compute_log_odds(self, units: Word) -> dict[int, float]:
        """Return the log-odds of a cut at each gap, from every cue but stress."""
        counts = self.counts
        prior = self.entropy * (max(counts.compute_entropy(), 5) - self.even_bits)
        prior -= self.restraint * math.log(min(counts.utterance_count, self.mature_at))
        pairs = dict(enumerate(pairwise(units), 1))
        endings, beginnings = (
            {
                gap: compute_log_ratio(edge_counts[pair], self.expected_edge_counts[pair])
                for gap, pair in pairs.items()
            }
            for edge_counts in (counts.final_pair_counts, self.initial_pair_counts)
        )
        return {
            gap: prior
            + self.variety * counts.compute_variety(*pair)
            + self.edges * (endings.get(gap - 1, 0) + beginnings.get(gap + 1, 0))
            - self.edges * (endings[gap] + beginnings[gap])
            - self.cohesion * counts.compute_cohesion(*pair)
            for gap, pair in pairs.items()
        }

    def _compute_stress_term(self, units: Word, stress: Sequence[bool], gap: int) -> float:
        pattern = get_stress_pattern(stress, gap)
        if pattern == (2, 2):
            return 0
        weight, token_count = self.stress_pattern, self.counts.token_count
        if self.seniority:
            first_index = min(self.first_token_indices[unit] for unit in units[gap - 1 : gap + 1])
            weight *= math.sqrt(token_count / (token_count - first_index))
        return weight * self.counts.compute_stress_cue(pattern)

    def _select_practised_cuts(self, units: Word, hypothesis: list[int]) -> list[int]:
        return [
            cut
            for cut in hypothesis
            if self.counts.pair_counts[units[cut - 1], units[cut]] == 1
            or self.counts.unit_counts[units[cut - 1]] * (len(units) - 1) * (len(units) - cut) ** 2
            >= self.practice
        ]
