"""The `bayesian` strategy. A letter is a unit."""

import pytest
from hypothesis import given

from tests.agents.strategies.helpers import generate_segmentations, score_items, train_segmenter
from tests.helpers import (
    build_segmenter,
    generated_corpora,
    get_lexicon_scores,
    probe_texts,
    segment_texts,
)
from tests.reference.bayesian import compute_cost


def test_splits_when_known_words_are_more_probable_than_novel_word():
    segmenter = build_segmenter("bayesian")
    assert segment_texts(segmenter, "ab", "cd", "abcd", "abxy") == ["ab", "cd", "ab cd", "ab xy"]


@given(generated_corpora)
def test_finds_most_probable_segmentation(texts):
    *training_texts, probe = (text.lower() for text in ["a", *texts])
    segmenter = build_segmenter("bayesian")
    segment_texts(segmenter, *training_texts)
    counts = get_lexicon_scores(segmenter)
    min_cost = min(
        compute_cost(candidate.split(), counts) for candidate in generate_segmentations(probe)
    )
    assert compute_cost(probe_texts(segmenter, probe)[0].split(), counts) == pytest.approx(min_cost)


def test_bigram_model_prefers_observed_word_pair():
    # Alone, "ab c" (5 × 2) is more probable than "a bc" (5 × 1); but "a" has often followed "x".
    texts = ["ab", "bc", *["a", "c"] * 2, *["ab"] * 4, "x", "xa", "xa", "xa"]
    unigram, bigram = build_segmenter("bayesian"), build_segmenter("bayesian", ngram=2)
    for segmenter in unigram, bigram:
        segment_texts(segmenter, *texts)
    assert (probe_texts(unigram, "xabc"), probe_texts(bigram, "xabc")) == (["x ab c"], ["x a bc"])


def test_familiarity_is_word_probability():
    # One type and two tokens. The smoothed counts are a 2, b 2, c 1, d 1 and word end 2.
    segmenter = train_segmenter("bayesian", "ab", "ab", unit_type_count=4)
    novel_probability = 1 / 3 * (2 / 8) / (6 / 8) * (2 / 8) * (1 / 8)
    assert score_items(segmenter, "ab", "ac") == pytest.approx([2 / 3, novel_probability])
