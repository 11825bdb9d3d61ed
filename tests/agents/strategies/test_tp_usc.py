"""The `tp_usc` strategy. A letter is a unit, and a capital is stressed."""

from tests.helpers import build_segmenter, probe_texts, segment_texts


def test_cuts_at_minima_only_between_two_stresses():
    segmenter = build_segmenter("tp_usc")
    segment_texts(segmenter, "abcd", "abef")
    assert probe_texts(segmenter, "AbcD", "Abcd", "abCD") == ["Ab cD", "Abcd", "abC D"]
