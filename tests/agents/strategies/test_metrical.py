"""The `metrical` strategy. A letter is a unit, and a capital is stressed."""

import pytest

from tests.agents.strategies.helpers import train_segmenter
from tests.helpers import build_segmenter, probe_texts, segment_texts


def test_starts_word_at_each_stress():
    assert segment_texts(build_segmenter("metrical"), "aBcDE") == ["a Bc D E"]


@pytest.mark.parametrize(
    ("words", "expected"),
    [("Ab Cd Ef Gh", "xYzW"), ("Ab Cd Ef Gh Ij", "x Yz W"), ("aB cD eF gH iJ", "xY zW")],
)
def test_stress_pattern_applies_once_it_leads_by_two_standard_deviations(words, expected):
    segmenter = train_segmenter("metrical", *words.split(), pattern="learned")
    assert probe_texts(segmenter, "xYzW") == [expected]
