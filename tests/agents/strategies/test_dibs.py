"""The `dibs` strategy. A letter is a unit."""

import pytest

from tests.helpers import (
    build_batch,
    build_segmenter,
    compute_strategy_scores,
    load_cached_corpus,
    segment_texts,
)


def test_applies_bayes_rule_to_utterance_edges():
    segmenter = build_segmenter("dibs", boundary_probability=0.3)
    assert segment_texts(segmenter, "ab", "ab", "ab", "abab") == ["a b", "ab", "ab", "ab ab"]
    # Every utterance ends in b and begins with a, and "ba" is one of six pairs: 0.3 / (1 / 6) > 1.
    assert segmenter.compute_familiarities(build_batch(["ab", "ba", "ac"])).tolist() == [1, 0, 0]
    segment_texts(segmenter, "ba")  # 4/5 × 0.3 × 4/5 ÷ 2/7, and 1/5 × 0.3 × 1/5 ÷ 5/7
    assert segmenter.compute_familiarities(build_batch(["ba", "ab"])) == pytest.approx(
        [0.328, 0.9832]
    )


@pytest.mark.parametrize(
    ("file_name", "unit", "expected"),
    [("brown-2013.txt", "syllable", 0.1261), ("br-phono.txt", "phone", 0.3529)],
)
def test_batch_token_f_matches_wordseg_phrasal_dibs(data, file_name, unit, expected):
    scores = compute_strategy_scores(
        load_cached_corpus(data / file_name, unit=unit), "dibs", batch=True
    )
    assert scores["token_f"] == pytest.approx(expected, abs=1e-4)
