"""The `lexical_tp` strategy. A letter is a unit."""

from tests.helpers import build_segmenter, probe_texts, segment_texts


def test_joins_pair_with_within_word_probability():
    lexical, subtractive = build_segmenter("lexical_tp"), build_segmenter("subtractive")
    for segmenter in lexical, subtractive:
        segment_texts(segmenter, *["ab", "cd"] * 3, "y", *["xy"] * 2)
    assert (probe_texts(lexical, "xy"), probe_texts(subtractive, "xy")) == (["xy"], ["x y"])
