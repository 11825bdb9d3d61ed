"""The `developmental` strategy. A letter is a unit, and a capital is stressed."""

import math
from functools import partial

import numpy as np
import pytest

from firstwords.agents.memory.trace import BOUNDARY_EVIDENCE, HYPOTHESIS_SCORED, WORD_PROPOSED
from firstwords.agents.segmenter import Segmenter
from firstwords.agents.speech.utterance_batch import UtteranceBatch
from firstwords.agents.strategies.developmental import Developmental
from tests.agents.strategies.helpers import record_probe_events, sample_word_stream, train_segmenter
from tests.helpers import (
    build_batch,
    build_score_accumulator,
    compute_cuts,
    get_lexicon_scores,
    load_cached_corpus,
    probe_texts,
    segment_texts,
)

WEIGHTS = ("variety", "edges", "cohesion", "stress_pattern", "entropy", "restraint")
# Every gap has log-odds 10, so the search cuts everywhere and only `practice` joins units.
ALWAYS_CUT = dict.fromkeys(WEIGHTS, 0) | {"entropy": 2, "even_bits": 0, "familiarity": False}


train_developmental = partial(train_segmenter, "developmental")


def select_weights(*weights):
    """Return parameters that set every weight except `weights` to 0."""
    return {weight: 0 for weight in WEIGHTS if weight not in weights}


@pytest.mark.parametrize(
    ("weight", "text", "expected"),
    [
        # b has three successors and one predecessor; c has two, and only silence follows it.
        ("variety", "bc", math.log(3 / 1 * 2 / 1)),
        # ab occurred in three utterances of two gaps each: it began three and ended none.
        ("edges", "ab", -0.37 * math.log(3.5 / 2 * 0.5 / 2)),
        # The pair after the gap is that same ab, and xa has never occurred.
        ("edges", "xab", 0.37 * math.log(3.5 / 2)),
        ("cohesion", "ab", -0.17 * math.log(3 * 11 / (3 * 3))),
        ("entropy", "ab", 1.2 * (5 - 5.52)),  # six unit types give less than the 5-bit minimum
        ("restraint", "ab", -0.31 * math.log(4)),
        ("stress_pattern", "ab", 0),
    ],
)
def test_first_gap_log_odds_match_worked_example(weight, text, expected):
    segmenter = train_developmental("abc", "abd", "abe", "fc", **select_weights(weight))
    assert record_probe_events(segmenter, text, BOUNDARY_EVIDENCE)[0][2] == pytest.approx(expected)


def test_restraint_stops_increasing_at_mature_at():
    segmenter = train_developmental(*"abcdefgh", **select_weights("restraint"), mature_at=3)
    assert record_probe_events(segmenter, "ab", BOUNDARY_EVIDENCE)[0][2] == pytest.approx(
        -0.31 * math.log(3)
    )


def test_repeated_pair_is_chunk_until_left_unit_reaches_practice():
    segmenter = train_developmental(**ALWAYS_CUT, practice=4)
    assert segment_texts(segmenter, *["ab"] * 4) == ["a b", "ab", "ab", "a b"]


def test_left_unit_occurrences_in_other_contexts_count_as_practice():
    assert segment_texts(train_developmental("ab", "a", "a", **ALWAYS_CUT, practice=4), "ab") == [
        "a b"
    ]
    assert segment_texts(train_developmental("ab", "b", "b", **ALWAYS_CUT, practice=4), "ab") == [
        "ab"
    ]


def test_cut_requires_most_practice_at_utterance_end():
    # At the second occurrence, the three gaps have practice 2 × 3 × (9, 4, 1) = 54, 24 and 6.
    for practice, expected in {6: "a b c d", 7: "a b cd", 25: "a bcd", 55: "abcd"}.items():
        segmenter = train_developmental("abcd", **ALWAYS_CUT, practice=practice)
        assert probe_texts(segmenter, "abcd") == segment_texts(segmenter, "abcd") == [expected]


def test_chunk_is_stored_only_with_store_chunks():
    assert get_lexicon_scores(train_developmental("ab", "ab", **ALWAYS_CUT)) == {"a": 1, "b": 1}
    assert get_lexicon_scores(train_developmental("ab", "ab", **ALWAYS_CUT, store_chunks=True)) == {
        "a": 1,
        "b": 1,
        "ab": 1,
    }


def test_span_gives_final_words_highest_scores():
    assert get_lexicon_scores(train_developmental("abcd", **ALWAYS_CUT, span=2)) == {
        "a": 2 / 4,
        "b": 2 / 3,
        "c": 1,
        "d": 1,
    }
    assert set(get_lexicon_scores(train_developmental("abcdefgh", **ALWAYS_CUT)).values()) == {1}


def test_trace_records_hypothesis_before_chunking():
    segmenter = train_developmental("ab", **ALWAYS_CUT)
    assert probe_texts(segmenter, "ab") == ["ab"]
    assert sorted(record_probe_events(segmenter, "ab", WORD_PROPOSED)) == [(0, 1, 0), (1, 2, 0)]
    assert record_probe_events(segmenter, "ab", HYPOTHESIS_SCORED)[0][2] == pytest.approx(
        10 + 2 * 0.42 * math.log(1 / 2)
    )


def test_known_word_is_extracted_only_if_retrieved():
    segmenter = train_developmental("ab", **select_weights())
    assert probe_texts(segmenter, "xabz") == ["x ab z"]
    expected_score = 2.63 + 0.61 * math.log(1 / (1 + 1)) + 2 * 0.42 * math.log(1 / 2)
    assert record_probe_events(segmenter, "xabz", HYPOTHESIS_SCORED)[0][2] == pytest.approx(
        expected_score
    )
    assert probe_texts(train_developmental("ab", **select_weights(), memory_noise=1e9), "xabz") == [
        "xabz"
    ]


def test_forgetting_decays_word_scores():
    assert get_lexicon_scores(
        train_developmental("ab", "c", "c", **select_weights(), forgetting=1)
    ) == pytest.approx({"c": 0.75})


def test_familiarity_is_square_root_of_score_plus_base_score():
    segmenter = train_developmental(*["ab"] * 5, **select_weights())
    assert segmenter.compute_familiarities(build_batch(["ab", "ba"])).tolist() == [4, math.sqrt(11)]


def test_continuous_stream_is_segmented_by_its_statistics():
    tokens = sample_word_stream(("abc", "def", "ghi", "jkl"), 180)
    assert segment_texts(train_developmental(), "".join(tokens)) == [" ".join(tokens)]


@pytest.mark.parametrize(
    ("utterance_count", "parameters", "cuts_before_stress"),
    [(0, {}, False), (10_000, {}, True), (10_000, {"seniority": False}, False)],
)
def test_iambs_are_cut_by_statistics_without_pre_exposure_and_by_stress_with_it(
    data, utterance_count, parameters, cuts_before_stress
):
    speech = load_cached_corpus(data / "brown-2011.txt", stress="reduced")
    unit_type_count, stream = (
        len(speech.symbols),
        build_batch(["".join(sample_word_stream(("aB", "cD", "eF", "gH"), 270))]),
    )
    segmenter = Segmenter(
        Developmental(**parameters), unit_type_count, np.random.SeedSequence(0), extra_unit_count=8
    )
    if utterance_count:
        segmenter.segment_batch(speech.select_utterances(np.arange(utterance_count)).batch)
    cuts = segmenter.segment_batch(
        UtteranceBatch(stream.units + unit_type_count, stream.stress, stream.offsets)
    )
    within_word_rate, between_word_rate = cuts[::2].mean(), cuts[1::2].mean()
    assert (
        within_word_rate - between_word_rate > 0.9
        if cuts_before_stress
        else between_word_rate - within_word_rate > 0.9
    )


@pytest.mark.parametrize(
    ("file_name", "stress", "word_count", "token_f"),
    [
        ("brown-2011.txt", "none", 240_885, 0.915),
        ("brown-2011.txt", "reduced", 239_757, 0.930),
        ("languages/english.txt", "none", 96_135, 0.890),
        ("languages/german.txt", "none", 37_862, 0.837),
        ("languages/japanese.txt", "none", 29_920, 0.695),
        ("languages/spanish.txt", "none", 29_632, 0.792),
        ("br-phono.txt", "none", 33_999, 0.715),
    ],
)
def test_cut_count_and_token_f_on_corpora_with_span(data, file_name, stress, word_count, token_f):
    speech = load_cached_corpus(data / file_name, stress=stress)
    cuts = compute_cuts(speech, "developmental", span=4)
    assert cuts.sum() == pytest.approx(word_count, abs=20)  # rounding decides a few ties
    assert build_score_accumulator(speech, cuts).compute_overall_scores()[
        "token_f"
    ] == pytest.approx(token_f, abs=1e-3)


def test_under_segmentation_predominates_only_early(data):
    speech = load_cached_corpus(data / "brown-2011.txt", stress="none")
    cuts = compute_cuts(speech, "developmental")
    missed, false_cuts = speech.ends & ~cuts, cuts & ~speech.ends
    early, late = slice(speech.offsets[10_000]), slice(speech.offsets[-10_001], None)
    assert missed[early].sum() > 1.5 * false_cuts[early].sum()
    assert missed[late].sum() < false_cuts[late].sum()
