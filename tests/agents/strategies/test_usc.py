"""The `usc` strategy. A letter is a unit, and a capital is stressed."""

from tests.helpers import build_segmenter, segment_texts


def test_cuts_only_between_adjacent_stresses():
    assert segment_texts(build_segmenter("usc"), "aBCDeF") == ["aB C DeF"]
