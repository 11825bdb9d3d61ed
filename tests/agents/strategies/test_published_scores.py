"""Strategy scores compared with results that others measured on the same corpora."""

import pytest

from tests.helpers import compute_strategy_scores, load_cached_corpus


def match_four_decimals(expected):
    return pytest.approx(expected, abs=5.1e-5)


@pytest.mark.parametrize(
    ("name", "parameters", "precision", "recall"),
    [("tp", {"batch": True}, 0.4366, 0.2551), ("usc", {}, 0.8199, 0.6218)],
)
def test_tp_and_usc_precision_and_recall_on_brown(data, name, parameters, precision, recall):
    scores = compute_strategy_scores(
        load_cached_corpus(data / "brown-2011.txt", stress="dictionary"), name, **parameters
    )
    assert (scores["token_precision"], scores["token_recall"]) == match_four_decimals(
        (precision, recall)
    )


@pytest.mark.parametrize(
    ("name", "parameters", "min_token_f"),
    [
        ("tp_usc", {"batch": True}, 0.72),
        ("tp_usc", {}, 0.72),
        ("algebraic", {}, 0.92),
        ("algebraic", {"ambiguous": "random"}, 0.92),
    ],
)
def test_stress_strategies_reach_minimum_token_f(data, name, parameters, min_token_f):
    speech = load_cached_corpus(data / "brown-2011.txt", stress="dictionary")
    assert compute_strategy_scores(speech, name, **parameters)["token_f"] >= min_token_f


@pytest.mark.parametrize(
    ("measure", "minimum", "mean"),
    [("forward", 0.3275, 0.6472), ("backward", 0.2792, 0.5591), ("mi", 0.1967, 0.4490)],
)
def test_tp_matches_wordseg(data, measure, minimum, mean):
    speech = load_cached_corpus(data / "brown-2013.txt")
    for threshold, expected in ("minimum", minimum), ("mean", mean):
        scores = compute_strategy_scores(
            speech, "tp", batch=True, measure=measure, threshold=threshold
        )
        assert scores["token_f"] == match_four_decimals(expected)


def test_puddle_on_syllables_reaches_wordseg_token_f(data):
    assert (
        compute_strategy_scores(load_cached_corpus(data / "brown-2013.txt"), "puddle")["token_f"]
        >= 0.7176
    )


def test_bayesian_approximates_venkataraman_token_f(data):
    speech = load_cached_corpus(data / "br-phono.txt", unit="phone")
    assert compute_strategy_scores(speech, "bayesian")["token_f"] == pytest.approx(0.689, abs=0.03)


@pytest.mark.parametrize(
    ("language", "syllable", "subtractive"),
    [
        ("english", 0.7238, 0.8365),
        ("german", 0.6270, 0.8385),
        ("japanese", 0.3420, 0.3872),
        ("spanish", 0.3556, 0.5618),
    ],
)
def test_syllable_and_subtractive_token_f_by_language(data, language, syllable, subtractive):
    speech = load_cached_corpus(data / f"languages/{language}.txt")
    assert compute_strategy_scores(speech, "syllable")["token_f"] == match_four_decimals(syllable)
    assert compute_strategy_scores(speech, "subtractive")["token_f"] == match_four_decimals(
        subtractive
    )


@pytest.mark.parametrize(
    ("file_name", "expected"),
    [("brown-2011.txt", 0.635), ("languages/german.txt", 0.729), ("languages/japanese.txt", 0.564)],
)
def test_bayesian_on_syllables_matches_independent_implementation(data, file_name, expected):
    assert compute_strategy_scores(load_cached_corpus(data / file_name), "bayesian")[
        "token_f"
    ] == pytest.approx(expected, abs=0.002)
