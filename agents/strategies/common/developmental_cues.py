"""The boundary cues of the `developmental` strategy, combined as log-odds."""

import math
from typing import NamedTuple

from firstwords.agents.core.jit import Fields, Records, compile_inline
from firstwords.agents.core.trie import NO_NODE
from firstwords.agents.speech.utterance_batch import UtteranceBatch
from firstwords.agents.strategies.common import cues
from firstwords.agents.strategies.common.cues import (
    UNSTRESSED_CONTEXT,
    CueCounts,
    compute_smoothed_ratio,
)

_MIN_ENTROPY_BITS = 5.0  # so that a 12-syllable artificial language does not imply long words

DEVELOPMENTAL_NGRAM_FIELDS: Fields = [
    *cues.NGRAM_FIELDS,
    ("first_occurrence", float),  # the number of unit tokens before the unit's first occurrence
    ("expected_edge_count", float),  # a pair's count at either edge, if its position were random
]


class CueWeights(NamedTuple):
    """The parameters of `Developmental` that have these names."""

    variety: float
    edges: float
    cohesion: float
    stress_pattern: float
    seniority: bool
    entropy: float
    even_bits: float
    restraint: float
    mature_at: int


@compile_inline
def count_ngram_positions(
    counts: CueCounts, lattice: Records, batch: UtteranceBatch, start: int, end: int
) -> None:
    """Count n-grams, each unit's first occurrence, and each pair's position in the utterance."""
    nodes = counts.ngrams.nodes
    for position in range(end - 1, start - 1, -1):  # in reverse, so the earliest position wins
        if nodes[batch.units[position]].count == 0:
            nodes[batch.units[position]].first_occurrence = (
                counts.totals[0].units + position - start
            )
    cues.count_ngrams(counts, lattice, batch, start, end)
    for gap in range(1, end - start):
        pair = nodes[lattice[gap].pair]
        pair.initial += gap == 1
        pair.expected_edge_count += 1 / (end - start - 1)


@compile_inline
def compute_gap_log_odds(
    weights: CueWeights,
    counts: CueCounts,
    lattice: Records,
    batch: UtteranceBatch,
    start: int,
    end: int,
) -> None:
    """Store the log-odds of a boundary at each gap of `units[start:end]` in `lattice`."""
    prior = _compute_prior_log_odds(weights, counts)
    for gap in range(start + 1, end):
        left, right, node = batch.units[gap - 1], batch.units[gap], lattice[gap - start]
        previous_pair = lattice[gap - start - 1].pair if gap > start + 1 else NO_NODE
        next_pair = lattice[gap - start + 1].pair if gap < end - 1 else NO_NODE
        node.log_odds = (
            prior
            + weights.variety * math.log(cues.compute_variety_ratio(counts, left, right))
            + weights.edges
            * math.log(_compute_edge_ratio(counts, previous_pair, node.pair, next_pair))
            - weights.cohesion
            * math.log(cues.compute_association_ratio(counts, left, right, node.pair))
        )
        node.cut_without_stress = node.log_odds > 0
        stress_context = cues.get_stress_context(batch, gap, start, end)
        if stress_context != UNSTRESSED_CONTEXT:
            seniority = _compute_seniority(counts, left, right) if weights.seniority else 1.0
            node.log_odds += (
                weights.stress_pattern
                * seniority
                * math.log(cues.compute_stress_ratio(counts, stress_context))
            )


@compile_inline
def _compute_prior_log_odds(weights: CueWeights, counts: CueCounts) -> float:
    """Return the log-odds of a cut before any cue.

    They rise with unit entropy, since informative units make shorter words, and fall with the
    number of utterances processed.
    """
    bits = max(cues.compute_entropy_bits(counts), _MIN_ENTROPY_BITS)
    log_utterance_count = math.log(min(max(counts.totals[0].utterances, 1.0), weights.mature_at))
    return weights.entropy * (bits - weights.even_bits) - weights.restraint * log_utterance_count


@compile_inline
def _compute_edge_ratio(counts: CueCounts, previous_pair: int, pair: int, next_pair: int) -> float:
    """Return the utterance-edge cue from the pairs before, across and after a gap.

    A pair that ends utterances is evidence for a cut after it and against a cut inside it. The same
    holds in reverse for a pair that begins utterances.
    """
    previous_final = _compute_pair_edge_ratio(counts, previous_pair, True)
    next_initial = _compute_pair_edge_ratio(counts, next_pair, False)
    pair_final = _compute_pair_edge_ratio(counts, pair, True)
    pair_initial = _compute_pair_edge_ratio(counts, pair, False)
    return previous_final * next_initial / (pair_final * pair_initial)


@compile_inline
def _compute_pair_edge_ratio(counts: CueCounts, node: int, is_final: bool) -> float:
    """Return the observed / expected count of pair `node` at utterance ends, or else starts."""
    if node == NO_NODE:
        return 1.0
    pair = counts.ngrams.nodes[node]
    return compute_smoothed_ratio(
        pair.final if is_final else pair.initial, pair.expected_edge_count
    )


@compile_inline
def _compute_seniority(counts: CueCounts, left: int, right: int) -> float:
    """Return sqrt(all unit tokens / unit tokens since the older of the two units first occurred).

    The value is about 1 for long-known units, and large when an experienced learner receives two
    new ones.
    """
    nodes, token_count = counts.ngrams.nodes, max(counts.totals[0].units, 1.0)
    first_occurrence = min(nodes[left].first_occurrence, nodes[right].first_occurrence)
    return math.sqrt(token_count / (token_count - first_occurrence))
