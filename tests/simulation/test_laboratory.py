"""Artificial language generation, forced-choice scoring, and complete experiments."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from firstwords import simulation
from firstwords.agents.caregivers.experiment.language import ArtificialLanguage
from firstwords.agents.caregivers.experiment.pseudowords import (
    generate_pseudowords,
    parse_pseudoword,
)
from firstwords.agents.core.errors import InputError
from firstwords.agents.speech.concatenation import renumber_units
from firstwords.analysis.scoring.forced_choice import (
    compute_non_word_recognition_rate,
    score_choice_against_part_words,
)
from tests.helpers import build_small_scenario, load_cached_corpus


def generate_stream(
    words,
    token_count,
    sentence_length=0,
    frequencies=None,
    seed=0,
    order="no_repeats",
    set_ids=None,
):
    type_count = len(words)
    language = ArtificialLanguage(
        words, frequencies or [1] * type_count, set_ids or range(type_count), order
    )
    template = load_cached_corpus("synthetic", corpus_size=50)
    return language.generate_speech(
        template, token_count, sentence_length, np.random.default_rng(seed)
    )


@given(st.integers(2, 9), st.integers(1, 45), st.integers(0, 99))
def test_stream_has_exact_word_counts_and_no_immediate_repeats(type_count, tokens_per_type, seed):
    word_ids = generate_stream(
        generate_pseudowords([3] * type_count, ()), type_count * tokens_per_type, seed=seed
    ).words
    assert set(np.bincount(word_ids)) == {tokens_per_type}
    assert np.diff(word_ids).all()


@given(st.integers(3, 9), st.sampled_from([2, 3, 4, 6, 8, 12, 24]), st.integers(0, 99))
def test_spread_order_minimizes_repeats_within_sentence(type_count, sentence_length, seed):
    word_ids = generate_stream(
        generate_pseudowords([2] * type_count, ()), 600, sentence_length, seed=seed, order="spread"
    ).words
    max_counts = np.array(
        [np.bincount(sentence).max() for sentence in word_ids.reshape(-1, sentence_length)]
    )
    assert (
        max_counts[:-2] <= -(-sentence_length // type_count)
    ).mean() > 0.98  # the final tokens may exceed the limit
    assert np.ptp(np.bincount(word_ids)) <= 1
    assert np.diff(word_ids).all()


@given(st.integers(0, 99))
def test_exclusion_sets_are_never_adjacent_and_free_order_allows_repeats(seed):
    words, set_ids = generate_pseudowords([2] * 4, ()), (0, 0, 2, 3)
    word_ids = generate_stream(words, 270, 0, [1, 1, 2, 2], seed, set_ids=set_ids).words
    assert np.bincount(word_ids).tolist() == [45, 45, 90, 90]
    assert np.diff(np.array(set_ids)[word_ids]).all()
    assert not np.diff(generate_stream(words, 270, seed=seed, order="free").words).all()


def test_stream_applies_frequencies_stress_and_sentence_length():
    words = list(map(parse_pseudoword, ["T.UW1|'pi", "go|la|'bu", "'da"]))
    stream = generate_stream(words, 8, 3, frequencies=[2, 1, 1])
    assert Counter(stream.words.tolist()) == {0: 4, 1: 2, 2: 2}
    assert (
        Counter(renumber_units(stream, ("X", "T.UW")).units.tolist())[1] == 4
    )  # reuses the existing id
    assert np.flatnonzero(stream.stress).tolist() == (stream.word_starts[1:] - 1).tolist()
    assert stream.offsets.tolist() == stream.word_starts[[0, 3, 6, 8]].tolist()


@pytest.mark.parametrize(
    ("cut_offsets", "word_rate", "foil_rate"),
    [
        ([2, 4, 6, 8, 10], 1, 0),
        ([1, 3, 5, 7, 9, 10], 0, 1),
        ([10], 0, 0),
        ([2, 4, 5, 7, 10], 1 / 3, 1 / 2),
    ],
)
def test_choice_accuracy_follows_word_and_foil_recognition_rates(cut_offsets, word_rate, foil_rate):
    choice = score_choice_against_part_words(
        np.isin(np.arange(1, 11), cut_offsets), np.arange(0, 11, 2), np.arange(10)
    )
    assert choice.accuracy == pytest.approx(0.5 + (word_rate - foil_rate) / 2)


def test_span_with_units_of_word_is_not_counted_as_part_word():
    units = np.array([4, 5, 0, 1, 2, 3, 1, 2, 4, 5])  # units[3:5] is the word (1, 2)
    cuts = np.isin(np.arange(1, 11), [3, 5, 10])
    assert score_choice_against_part_words(cuts, np.arange(0, 11, 2), units).foil_score == 0


def test_word_in_shuffled_stream_is_not_counted_as_non_word():
    cuts = np.isin(np.arange(1, 8), [1, 3, 5, 7])  # 0 | 0 1 | 1 0 | 0 0
    assert (
        compute_non_word_recognition_rate(cuts, np.array([0, 0, 1, 1, 0, 0, 0]), [(0, 1)]) == 1 / 3
    )


def compute_mean_accuracies(results):
    return results.summary.groupby("condition")["accuracy"].mean()


def test_tp_segments_continuous_stream_and_subtractive_is_at_chance(tmp_path):
    overrides = {"size": 12, "laboratory.choice": "cuts"}
    results = simulation.run("saffran-1996", tmp_path, set=overrides)
    accuracies = compute_mean_accuracies(results)[["tp", "subtractive", "random"]]
    assert accuracies.tolist() == pytest.approx([1, 0.5, 0.5], abs=0.01)
    non_word_accuracies = results.summary.groupby("condition")["accuracy_non_words"].mean()
    assert non_word_accuracies[["tp", "random"]].tolist() == pytest.approx([1, 0.5], abs=0.015)
    assert "segmented that item as a single word" in (tmp_path / "report.html").read_text("utf-8")


def test_stress_preference_requires_english_pre_exposure(tmp_path):
    cohort = {"strategy": "metrical", "pattern": "learned", "size": 3}
    scenario = build_small_scenario(
        cohort,
        caregiver={"stress": "dictionary"},
        laboratory={"stress": "final", "word_lengths": 2, "choice": "cuts"},
        sweep={"laboratory.raised_on": [0, 1500]},
    )
    assert compute_mean_accuracies(simulation.run(scenario, tmp_path, report=False)).tolist() == [
        0.5,
        0,
    ]


def test_familiar_name_enables_segmentation_of_next_word(tmp_path):
    (tmp_path / "c.txt").write_text("mommy's\nsee\n")
    scenario = {
        "caregiver": {"corpus": str(tmp_path / "c.txt")},
        "laboratory": {"raised_on": 2, "passages": ["see {}"]},
        "cohort": [{"strategy": "subtractive"}, {"strategy": "syllable"}],
    }
    assert compute_mean_accuracies(simulation.run(scenario, tmp_path / "run")).tolist() == [1, 0.5]


@pytest.mark.parametrize(
    ("laboratory", "strategy", "expected_message"),
    [
        ({}, "usc", "the experiment has none"),
        ({"frequencies": [9, 1, 1, 1]}, "tp", "over half of all tokens; got 9 of every 12"),
        ({"words": ["a|b", "c"], "vocabulary_size": 3}, "tp", "either words"),
        (
            {"passages": ["see {}"], "raised_on": 9, "familiar_name": "aardvark's"},
            "tp",
            "familiar_name 'aardvark's' does not occur",
        ),
        ({"passages": ["no slot"]}, "tp", "items is required with passages"),
    ],
)
def test_invalid_experiment_raises_input_error(laboratory, strategy, expected_message):
    with pytest.raises(InputError, match=expected_message):
        simulation.estimate({"cohort": [{"strategy": strategy}], "laboratory": laboratory})
