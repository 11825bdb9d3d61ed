"""The `swingley` strategy. A letter is a unit."""

from tests.helpers import build_batch, build_segmenter, get_lexicon_scores, probe_texts


def test_selects_frequent_cohesive_ngrams():
    texts = [*["ab"] * 4, "cab", "dab", "ce", "df", "cf", "de"]
    segmenter = build_segmenter("swingley", percentile=86)
    segmenter.run_first_pass(build_batch(texts))
    # No trigram passes: "ca" and "da" are rare.
    assert get_lexicon_scores(segmenter) == {"a": 6, "b": 6, "ab": 6}
    assert probe_texts(segmenter, "ceabdf") == ["ce ab df"]


def test_bigram_requires_cohesion_and_trigram_requires_two_frequent_bigrams():
    segmenter = build_segmenter("swingley", percentile=50)
    # "ab" and "xy" are the frequent bigrams, but "a" and "b" are also frequent in isolation.
    segmenter.run_first_pass(build_batch([*["ab"] * 3, *["a", "b"] * 9, *["xy"] * 4, "xyz", "pq"]))
    assert {"xy", "ab", "xyz"} & set(get_lexicon_scores(segmenter)) == {"xy"}
