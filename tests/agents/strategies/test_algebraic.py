"""The `algebraic` strategy. A letter is a unit, and a capital is stressed."""

import pytest

from tests.helpers import build_segmenter, get_lexicon_scores, segment_texts


def test_extracts_new_word_between_two_known_words():
    segmenter = build_segmenter("algebraic")
    assert segment_texts(segmenter, "Ab", "dE", "AbcdE") == ["Ab", "dE", "Ab c dE"]
    assert get_lexicon_scores(segmenter) == {"ab": 2, "de": 2, "c": 1}


@pytest.mark.parametrize(("known_sides", "expected"), [("either", "Ab cD"), ("both", "AbcD")])
def test_known_sides_determines_whether_one_known_word_suffices(known_sides, expected):
    assert (
        segment_texts(build_segmenter("algebraic", known_sides=known_sides), "Ab", "AbcD")[1]
        == expected
    )


def test_matches_word_parts_only_with_same_stress():
    assert segment_texts(build_segmenter("algebraic"), "xAb", "AbcD")[1] == "Ab cD"
    assert segment_texts(build_segmenter("algebraic"), "aB", "AbcD")[1] == "AbcD"


def test_cuts_weak_edge_syllables_only_if_they_are_a_known_word():
    assert segment_texts(build_segmenter("algebraic"), "B", "aBc")[1] == "aBc"
    assert segment_texts(build_segmenter("algebraic"), "B", "a", "c", "aBc")[3] == "a B c"


def test_guesses_by_rule_7b_and_stores_unsure_words_only_with_store_unsure():
    segmenter = build_segmenter("algebraic", ambiguous="random")
    assert set(segment_texts(segmenter, *["AbcD"] * 50)) == {"Ab cD", "Abc D"}
    assert get_lexicon_scores(segmenter) == {}
    storing = build_segmenter("algebraic", store_unsure=True)
    assert (segment_texts(storing, "AbcD"), get_lexicon_scores(storing)) == (["AbcD"], {"abcd": 1})


def test_overlapping_syllable_goes_to_left_word():
    assert segment_texts(build_segmenter("algebraic"), "Ab", "bC", "AbC")[2] == "Ab C"
