"""The baseline strategies. A letter is a unit."""

import pytest

from tests.helpers import build_segmenter, probe_texts, segment_texts


def test_syllable_cuts_after_every_syllable():
    assert segment_texts(build_segmenter("syllable"), "abc") == ["a b c"]


def test_utterance_makes_no_internal_cuts():
    assert segment_texts(build_segmenter("utterance"), "abc") == ["abc"]


def test_random_cuts_at_configured_probability():
    line = segment_texts(build_segmenter("random", probability=0.25), "a" * 10_001)[0]
    assert line.count(" ") == pytest.approx(2500, abs=150)


def test_short_utterance_leaves_up_to_max_units_whole():
    texts = "a", "abc", "abcd"
    assert segment_texts(build_segmenter("short_utterance"), *texts) == ["a", "abc", "a b c d"]
    segmenter = build_segmenter("short_utterance", max_units=2)
    assert segment_texts(segmenter, *texts) == ["a", "a b c", "a b c d"]


def test_final_syllable_joins_only_the_last_two_units():
    lines = segment_texts(build_segmenter("final_syllable"), "a", "abcd", "b", "ab")
    assert lines == ["a", "a b cd", "b", "ab"]


def test_frequent_unit_cuts_after_min_count_earlier_occurrences():
    segmenter = build_segmenter("frequent_unit", min_count=2)
    assert segment_texts(segmenter, "abac", "abc") == ["abac", "a bc"]
    assert probe_texts(segmenter, "ddddcba") == ["ddddc b a"]
