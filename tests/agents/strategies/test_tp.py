"""The `tp` strategy. A letter is a unit."""

import math
from collections import Counter
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from firstwords.agents.strategies.common.transitions import (
    compute_mean_strength,
    prepare_transition_table,
)
from tests.agents.strategies.helpers import score_items, train_segmenter
from tests.helpers import (
    LETTERS,
    build_batch,
    build_segmenter,
    generated_corpora,
    probe_texts,
    segment_texts,
)


def test_cuts_at_strict_local_minimum_of_incremental_counts():
    segmenter = build_segmenter("tp")
    assert segment_texts(segmenter, "abcd", "abef") == ["abcd", "abef"]
    # a→b is 1, b→c is 1/2 and c→d is 1; in "axyd" no pair is lower than both neighbours.
    assert probe_texts(segmenter, "abcd", "axyd") == ["ab cd", "axyd"]


def test_backward_measure_divides_by_right_unit_count():
    forward, backward = build_segmenter("tp"), build_segmenter("tp", measure="backward")
    for segmenter in forward, backward:
        segment_texts(segmenter, "abcd", "efcd")
    assert (probe_texts(forward, "abcd"), probe_texts(backward, "abcd")) == (["abcd"], ["ab cd"])


@given(generated_corpora, st.sampled_from(["forward", "backward", "mi"]))
def test_running_mean_equals_mean_over_pair_types(texts, measure):
    segmenter = build_segmenter("tp", measure=measure)
    segment_texts(segmenter, *texts)
    stream = "#" + "#".join(texts).lower() + "#"
    pair_counts, unit_counts = Counter(pairwise(stream)), Counter(stream[1:])
    compute_strength = {
        "forward": lambda left, right, count: count / unit_counts[left],
        "backward": lambda left, right, count: count / unit_counts[right],
        "mi": lambda left, right, count: math.log2(
            count * unit_counts.total() / unit_counts[left] / unit_counts[right]
        ),
    }[measure]
    expected = sum(compute_strength(*pair, count) for pair, count in pair_counts.items()) / len(
        pair_counts
    )
    table = prepare_transition_table(segmenter.memory, build_batch(texts), measure)
    assert compute_mean_strength(table) == pytest.approx(expected, abs=1e-9)


def test_mean_threshold_is_inclusive():
    segmenter = build_segmenter("tp", threshold="mean")
    assert segment_texts(segmenter, "ab", "ab") == ["ab", "a b"]  # every pair has probability 1


def simulate_frank_accuracy(name, parameters, experiment, value, seed):
    """Return one learner's accuracy, by Luce's rule, in a condition of Frank et al. (2010)."""
    rng = np.random.default_rng([seed, experiment, value])
    sentence_length, token_count, type_count = (
        value if experiment == index else default for index, default in enumerate([4, 600, 6], 1)
    )
    offsets = np.cumsum([0, *np.resize([2, 3, 4], type_count)])
    words = [LETTERS[start:end] for start, end in pairwise(offsets)]
    foils = [words[index - 1][-1] + word[:-1] for index, word in enumerate(words)]
    sentences = []
    while len(sentences) < token_count // sentence_length:
        sentence = []
        while len(sentence) < sentence_length:
            order = rng.permutation(words).tolist()
            sentence += order if order[:1] != sentence[-1:] else []
        sentences.append("".join(sentence[:sentence_length]))
    segmenter = build_segmenter(name, seed, offsets[-1], **parameters)
    segment_texts(segmenter, *sentences)
    word, foil = (segmenter.compute_familiarities(build_batch(items)) for items in (words, foils))
    return np.mean(word / (word + foil))


def test_matches_published_curve_of_frank_et_al(data):
    published = pd.read_csv(data / "children/frank-2010-published-models.csv").query("value != 9")
    accuracies = [
        np.mean([simulate_frank_accuracy("tp", {}, *condition, seed) for seed in range(4)])
        for condition in zip(published.experiment, published.value, strict=True)
    ]
    assert accuracies == pytest.approx(published.tp.tolist(), abs=0.025)


def test_familiarity_is_product_of_transitional_probabilities():
    segmenter = train_segmenter("tp", "abc", "abd", "ac", "b")
    expected = [2 / 3, 2 / 3 * 1 / 3, 0, 1, 0]
    assert score_items(segmenter, "ab", "abc", "ba", "a", "z") == pytest.approx(expected)
