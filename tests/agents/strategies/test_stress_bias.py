"""The `stress_bias` strategy. A letter is a unit, and a capital is stressed."""

import pytest

from tests.agents.strategies.helpers import train_segmenter
from tests.helpers import build_segmenter, probe_texts, segment_texts


def test_known_word_takes_precedence_over_stress_pattern():
    segmenter = build_segmenter("stress_bias")
    segment_texts(segmenter, "xY", *(first + "z" for first in "ABCDEFGHIJ"))
    assert probe_texts(segmenter, "xY", "vW") == ["xY", "v W"]


@pytest.mark.parametrize(
    ("words", "expected"),
    [("Ab Cd Ef Gh", "xYzW"), ("Ab Cd Ef Gh Ij", "x Yz W"), ("aB cD eF gH iJ", "xY zW")],
)
def test_stress_pattern_applies_once_it_leads_by_two_standard_deviations(words, expected):
    segmenter = train_segmenter("stress_bias", *words.split())
    assert probe_texts(segmenter, "xYzW") == [expected]
