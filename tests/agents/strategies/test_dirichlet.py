"""The `dirichlet` strategy. A letter is a unit."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.agents.strategies.helpers import generate_segmentations
from tests.helpers import (
    build_batch,
    build_segmenter,
    generated_corpora,
    get_lexicon_scores,
    probe_texts,
    segment_texts,
)
from tests.reference.dirichlet import compute_probability


@given(generated_corpora)
def test_finds_most_probable_segmentation(texts):
    *training_texts, probe = (text.lower() for text in ["a", *texts])
    segmenter = build_segmenter("dirichlet", unit_type_count=4, alpha=2)
    segment_texts(segmenter, *training_texts)
    counts = get_lexicon_scores(segmenter)
    max_probability = max(
        compute_probability(candidate, counts, 2) for candidate in generate_segmentations(probe)
    )
    assert compute_probability(probe_texts(segmenter, probe)[0], counts, 2) == pytest.approx(
        max_probability
    )
    assert segmenter.compute_familiarities(build_batch([probe])) == pytest.approx(
        [compute_probability(probe, counts, 2)]
    )


@pytest.mark.parametrize("temperature", [0.5, 1, 3])
def test_samples_segmentations_in_proportion_to_probability(temperature):
    segmenter = build_segmenter(
        "dirichlet", unit_type_count=4, segmentation="sampled", temperature=temperature
    )
    segment_texts(segmenter, "ab", "c", "ab", "bcd", "a", "cd")
    candidates = list(generate_segmentations("abcd"))
    weights = np.array(
        [
            compute_probability(candidate, get_lexicon_scores(segmenter), 20)
            for candidate in candidates
        ]
    ) ** (1 / temperature)
    sample_counts = Counter(probe_texts(segmenter, *["abcd"] * 20_000))
    assert [sample_counts[candidate] / 20_000 for candidate in candidates] == pytest.approx(
        weights / weights.sum(), abs=0.01
    )


@given(generated_corpora, st.integers(1, 6), st.sampled_from(["tokens", "types", "rare_types"]))
def test_lexicon_fills_to_memory_limit(texts, memory_limit, forgets):
    segmenter = build_segmenter("dirichlet", memory_limit=memory_limit, forgets=forgets)
    segment_texts(segmenter, *texts, *"uvwxyz")
    counts = get_lexicon_scores(segmenter)
    assert (sum(counts.values()) if forgets == "tokens" else len(counts)) == memory_limit
    expected = compute_probability("a", counts, 20, 26)
    assert segmenter.compute_familiarities(build_batch(["a"])) == pytest.approx([expected])


@pytest.mark.parametrize(("forgets", "expected_rate"), [("types", 1 / 2), ("rare_types", 3 / 4)])
def test_frequent_type_survives_eviction_at_expected_rate(forgets, expected_rate):
    segmenters = [
        build_segmenter("dirichlet", seed, memory_limit=1, forgets=forgets) for seed in range(600)
    ]
    for segmenter in segmenters:
        segment_texts(segmenter, "a", "a", "a", "b")
    assert np.mean(
        ["a" in get_lexicon_scores(segmenter) for segmenter in segmenters]
    ) == pytest.approx(expected_rate, abs=0.05)


def test_memory_limit_with_forgetting_raises_value_error():
    with pytest.raises(ValueError, match="set only one; got memory_limit = 5 and forgetting = 100"):
        build_segmenter("dirichlet", memory_limit=5, forgetting=100)
