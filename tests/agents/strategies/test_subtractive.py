"""The `subtractive` strategy. A letter is a syllable, and a capital is stressed."""

import gzip
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.helpers import (
    build_batch,
    build_segmenter,
    compute_cuts,
    compute_strategy_scores,
    generated_corpora,
    get_lexicon_scores,
    load_cached_corpus,
    probe_texts,
    segment_texts,
)
from tests.reference.subtractive import ReferenceLearner, convert_to_tuples


def test_utterance_is_one_word_unless_it_contains_known_word():
    segmenter = build_segmenter("subtractive")
    assert segment_texts(segmenter, "ab", "abc") == ["ab", "ab c"]
    assert get_lexicon_scores(segmenter) == {"ab": 2, "c": 1}


@pytest.mark.parametrize(("trust", "stored"), [(True, {}), (False, {"xy": 1})])
def test_sequence_ended_only_by_known_word_is_untrusted(trust, stored):
    segmenter = build_segmenter("subtractive", trust=trust)
    assert segment_texts(segmenter, "a", "xyaz")[1] == "xy a z"
    assert get_lexicon_scores(segmenter) == {"a": 2, "z": 1} | stored


def test_greedy_search_prefers_highest_score_then_shortest_word():
    tied, untied = build_segmenter("subtractive", beam=1), build_segmenter("subtractive", beam=1)
    assert segment_texts(tied, "ab", "a", "ab")[-1] == "a b"
    assert segment_texts(untied, "ab", "ab", "a", "ab")[-1] == "ab"


def test_higher_geometric_mean_wins_and_losing_word_is_penalized():
    segmenter = build_segmenter("subtractive")
    segment_texts(segmenter, "ab", "ab", "ab", "a", "a", "a", "a")
    # "a b" scores √(4 × 1) = 2 and "ab" scores 3.
    assert segment_texts(segmenter, "ab") == ["ab"]
    assert get_lexicon_scores(segmenter) == {"a": 3, "ab": 4}


def test_beam_tie_selects_shorter_word():
    segmenter = build_segmenter("subtractive")
    segment_texts(segmenter, "ab", "ab", "a", "a", "a", "a")
    assert segment_texts(segmenter, "ab") == ["a b"]
    assert get_lexicon_scores(segmenter) == {"a": 5, "b": 1, "ab": 1}


def test_usc_cuts_before_second_stress():
    assert segment_texts(build_segmenter("subtractive", usc=True), "aBcDe") == ["aBc De"]


@given(generated_corpora, st.booleans(), st.sampled_from([1, 2]), st.booleans())
def test_matches_reference_implementation(texts, trust, beam, usc):
    reference, segmenter = (
        ReferenceLearner(trust, beam, usc),
        build_segmenter("subtractive", trust=trust, beam=beam, usc=usc),
    )
    words = [
        word
        for utterance in reference.segment_utterances(convert_to_tuples(build_batch(texts)))
        for word in utterance
    ]
    ends = np.flatnonzero(segmenter.segment_batch(build_batch(texts))) + 1
    assert ends.tolist() == np.cumsum([len(word) for word in words]).tolist()
    assert segmenter.memory.words() == {
        word: score for word, score in reference.lexicon.items() if score
    }


def test_long_hypothesis_is_scored_without_overflow():
    texts = ["ab", *["a"] * 50, *["c"] * 50, "ab" + "c" * 2000]
    expected_words = ReferenceLearner().segment_utterances(convert_to_tuples(build_batch(texts)))[
        -1
    ]
    assert [
        len(word) for word in segment_texts(build_segmenter("subtractive"), *texts)[-1].split()
    ] == list(map(len, expected_words))


@pytest.mark.parametrize(("score", "noise"), [(1, 20), (5, 5), (8, 3), (30, 5)])
def test_retrieval_rate_matches_memory_noise_formula(score, noise):
    segmenter = build_segmenter("subtractive", memory_noise=noise)
    segment_texts(segmenter, *["a"] * score)
    retrieval_rate = probe_texts(segmenter, *["ab"] * 40_000).count("a b") / 40_000
    expected = 1 - math.exp(-score / noise)
    assert retrieval_rate == pytest.approx(
        expected, abs=4 * math.sqrt(expected * (1 - expected) / 40_000)
    )


def test_scores_halve_and_word_below_minimum_score_is_forgotten():
    segmenter = build_segmenter("subtractive", forgetting=4)
    segment_texts(segmenter, "a", "x", "x", "x")
    assert get_lexicon_scores(segmenter)["a"] == pytest.approx(0.5)
    assert probe_texts(segmenter, "ab") == ["a b"]
    segment_texts(segmenter, "x")
    assert probe_texts(segmenter, "ab") == ["ab"]
    segment_texts(segmenter, "a")
    assert get_lexicon_scores(segmenter)["a"] == pytest.approx(
        2**-0.25
    )  # the score restarted from 1


def test_mishearing_substitutes_expected_fraction_of_units():
    segmenter, batch = (
        build_segmenter("utterance", mishearing=0.2, unit_type_count=3),
        build_batch(["A" * 30_000]),
    )
    noisy_batch = segmenter.apply_input_noise(batch)
    assert np.bincount(noisy_batch.units) / 30_000 == pytest.approx([0.8, 0.1, 0.1], abs=0.01)
    assert noisy_batch.stress.all()
    assert not batch.units.any()


@pytest.mark.parametrize(
    ("name", "stress", "parameters", "expected"),
    [
        ("plain", "none", {"trust": False, "beam": 1}, (0.9166, 0.9868, 0.7414, 0.8182, 0.5580)),
        ("trust", "none", {"beam": 1}, (0.9377, 0.9595, 0.3878, 0.8708, 0.5432)),
        ("beam", "none", {}, (0.9392, 0.9537, 0.3436, 0.8754, 0.5458)),
        ("beam-usc-reduced", "reduced", {"usc": True}, (0.9561, 0.9663, 0.2449, 0.9064, 0.6293)),
        (
            "beam-usc-dictionary",
            "dictionary",
            {"usc": True},
            (0.9694, 0.9935, 0.2505, 0.9326, 0.7538),
        ),
    ],
)
def test_matches_lignos_program_on_every_utterance(data, name, stress, parameters, expected):
    speech = load_cached_corpus(data / "brown-2011.txt", stress=stress)
    lengths = gzip.decompress((data / f"expected/subtractive-{name}.txt.gz").read_bytes()).split()
    ends = np.flatnonzero(compute_cuts(speech, "subtractive", **parameters)) + 1
    assert np.array_equal(ends, np.array(lengths, int).cumsum())
    scores = compute_strategy_scores(speech, "subtractive", **parameters)
    metrics = "boundary_f", "hit_rate", "false_alarm_rate", "token_f", "type_f"
    assert [scores[metric] for metric in metrics] == pytest.approx(expected, abs=5.1e-5)


def test_boundary_f_under_memory_noise_matches_lignos(data):
    speech = load_cached_corpus(data / "brown-2011.txt", stress="none")
    boundary_f_scores = [
        compute_strategy_scores(speech, "subtractive", seed=seed, memory_noise=20)["boundary_f"]
        for seed in range(10)
    ]
    assert np.mean(boundary_f_scores) == pytest.approx(0.905, abs=0.004)
