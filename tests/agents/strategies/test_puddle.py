"""The `puddle` strategy. A letter is a unit."""

import pytest

from tests.helpers import build_segmenter, probe_texts, segment_texts


def test_requires_known_ending_before_and_known_beginning_after():
    segmenter = build_segmenter("puddle")
    segment_texts(segmenter, "ab", "xy")
    assert probe_texts(segmenter, "abxq", "abqq", "qyab", "qqab") == [
        "ab xq",
        "abqq",
        "qy ab",
        "qqab",
    ]


@pytest.mark.parametrize(("by_frequency", "expected"), [(True, "ab c"), (False, "a bc")])
def test_by_frequency_prefers_most_frequent_word(by_frequency, expected):
    segmenter = build_segmenter("puddle", by_frequency=by_frequency)
    segment_texts(segmenter, "ab", "ab", "a", "bx", "cx")
    assert probe_texts(segmenter, "abc") == [expected]
    segment_texts(frequent_short_word := build_segmenter("puddle"), "ab", "a", "a", "bx", "cx")
    assert probe_texts(frequent_short_word, "abc") == ["a bc"]
