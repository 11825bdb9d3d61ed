"""Segmentation scores, error classes, crossovers and timelines."""

import math
import tempfile
from collections import Counter
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from firstwords import simulation
from firstwords.agents.core.errors import InputError
from firstwords.analysis.scoring.scores import compute_a_prime
from firstwords.analysis.scoring.timeline import build_timeline
from tests.helpers import build_score_accumulator, build_small_scenario, load_cached_corpus


def load_text(text):
    with tempfile.TemporaryDirectory() as directory:
        (path := Path(directory, "corpus.txt")).write_text(text)
        return load_cached_corpus(path)


def score_word_lengths(text, *lengths):
    """Return the scores of `text` cut into words of `lengths` syllables."""
    speech = load_text(text)
    cuts = np.zeros(len(speech.units), np.bool_)
    cuts[np.cumsum(lengths) - 1] = True
    return build_score_accumulator(speech, cuts).compute_overall_scores()


def test_token_and_boundary_scores_match_worked_example():
    scores = score_word_lengths("big bad wolf", 2, 1)
    assert (scores["token_precision"], scores["token_recall"]) == pytest.approx((1 / 2, 1 / 3))
    assert (scores["boundary_precision"], scores["boundary_recall"]) == (1, 0.5)
    assert math.isnan(scores["false_alarm_rate"])  # there is no gap inside a word


def test_one_syllable_utterance_has_token_but_no_boundary():
    scores = score_word_lengths("dog\ncat", 1, 1)
    assert scores["token_f"] == scores["type_f"] == 1
    assert all(math.isnan(scores[name]) for name in ("boundary_f", "hit_rate", "a_prime"))


@pytest.mark.parametrize(
    ("text", "lengths", "expected"),
    [
        ("go away", (1, 1, 1), {"over": 2, "function_word": 1, "other": 1}),
        ("that's a ball", (2, 1), {"under": 1, "function_collocation": 1}),
        ("that's a ball", (1, 2), {"under": 1, "content_collocation": 1}),
        ("ball is red", (2, 1), {"under": 1, "content_collocation": 1}),
        ("guitar is", (1, 2), {"over": 1, "mis": 1, "other": 2}),
        ("that's another", (2, 2), {"over": 1, "mis": 1, "other": 2}),
    ],
)
def test_each_error_has_one_kind_and_one_category(text, lengths, expected):
    names = "over under mis function_word function_collocation content_collocation other"
    scores = score_word_lengths(text, *lengths)
    assert {name: scores[name] for name in names.split() if scores[name]} == expected


@pytest.mark.parametrize(
    ("hit_rate", "false_alarm_rate", "expected"),
    [(1, 1, 0.5), (0, 0, 0.5), (1, 0, 1), (0, 1, 0), (0.9537, 0.3436, 0.8923), (0.25, 0.75, 1 / 6)],
)
def test_a_prime_matches_known_values(hit_rate, false_alarm_rate, expected):
    assert compute_a_prime(hit_rate, false_alarm_rate) == pytest.approx(expected, abs=1e-4)


generated_syllables = st.sampled_from(["B.AA1", "D.IY0", "AH0"])
generated_words = st.lists(generated_syllables, min_size=1, max_size=3).map("|".join)
generated_lines = st.lists(
    st.lists(generated_words, min_size=1, max_size=5).map(" ".join), min_size=1, max_size=8
)


def find_spans(ends):
    return set(pairwise([0, *(np.flatnonzero(ends) + 1).tolist()]))


@given(generated_lines, st.randoms(use_true_random=False))
def test_accumulator_matches_set_based_reference(lines, random):
    speech = load_text("\n".join(["B.AA1|D.IY0", *lines]))
    cuts = np.array([random.random() < 0.5 for _ in speech.units])
    cuts[speech.offsets[1:] - 1] = True
    gold_spans, output_spans = find_spans(speech.ends), find_spans(cuts)
    boundaries = {0, *(end for _, end in gold_spans)}
    kind_counts = Counter(
        "over"
        if not boundaries & set(range(start + 1, end))
        else "under"
        if {start, end} <= boundaries
        else "mis"
        for start, end in output_spans - gold_spans
    )
    gold_types, output_types = (
        {tuple(speech.units[start:end]) for start, end in word_spans}
        for word_spans in (gold_spans, output_spans)
    )
    accumulator = build_score_accumulator(speech, cuts)
    scores = accumulator.compute_overall_scores()
    assert scores["token_precision"] == pytest.approx(
        len(gold_spans & output_spans) / len(output_spans)
    )
    assert scores["type_precision"] == pytest.approx(
        len(gold_types & output_types) / len(output_types)
    )
    assert scores["type_recall"] == pytest.approx(len(gold_types & output_types) / len(gold_types))
    assert +Counter({kind: scores[kind] for kind in ("over", "under", "mis")}) == kind_counts
    assert (
        sum(form.error_count for form in accumulator.find_most_frequent_errors(1000))
        == kind_counts.total()
    )


def test_window_scores_equal_scores_of_window_in_isolation():
    scenario = build_small_scenario(caregiver={"order": "transcript"}, analysis={"window": 400})
    model = simulation.household(scenario, block=130)
    cuts = []
    while model.running:
        model.step()
        cuts.append(model.learners["subtractive"].cuts)
    speech, cuts = model.caregiver.speech, np.concatenate(cuts)
    curves = model.datacollector.get_table_dataframe("curves")
    assert curves["heard"].tolist() == [400, 800, 1200, 1500]
    for row in curves.to_dict("records"):
        window = range(row["heard"] - row["utterances"], row["heard"])
        expected_scores = build_score_accumulator(
            speech.select_utterances(window), cuts[speech.get_unit_positions(window)]
        ).compute_overall_scores()
        for name in "token_f", "a_prime", "type_precision", "type_recall", "function_word", "mis":
            assert row[name] == pytest.approx(expected_scores[name])


def test_lexicon_scores_compare_stored_words_with_gold_types(tmp_path):
    (tmp_path / "c.txt").write_text("big dog\nmommy\nmommy go\naway\n")
    scenario = {
        "caregiver": {"corpus": str(tmp_path / "c.txt")},
        "cohort": [{"strategy": "subtractive"}],
    }
    results = simulation.run(scenario, tmp_path / "run", report=False)
    assert results.errors["per_1000_words"].sum() == pytest.approx(1000 / 6)  # big-dog, in 6 words
    row = results.summary.iloc[0]
    assert (row.lexicon_size, row.lexicon_precision, row.lexicon_recall) == (4, 3 / 4, 3 / 5)
    assert row.stress_initial_rate == 1 / 3  # mommy; "big" loses its stress before "dog"


@pytest.mark.parametrize(
    ("under_count", "over_count", "expected"),
    [(20, 20, 20), (20, 3, None), (5, 20, None), (0, 20, None)],
)
def test_crossover_requires_significant_rise_and_fall(under_count, over_count, expected):
    crossover = build_score_accumulator(
        load_text("big dog\n" * under_count + "mommy\n" * over_count),
        np.array([False, True] * under_count + [True, True] * over_count),
    ).find_crossover()
    assert (None if math.isnan(crossover) else crossover) == expected


@pytest.mark.parametrize(
    ("utterance_count", "stage_ends"), [(55_840, [10_000, 45_840]), (1000, [200, 800]), (3, [0, 3])]
)
def test_default_stages_are_capped_fifths(utterance_count, stage_ends):
    timeline = build_timeline(utterance_count)
    assert timeline.stage_ends == [*stage_ends, utterance_count]
    assert timeline.window_ends[-1] == utterance_count
    assert len(timeline.window_ends) <= 50


def test_stages_and_windows_accept_months():
    ages = np.array([18, 18, 18.9, 19, 20.5, 23, 24])
    timeline = build_timeline(7, "2 months", "1 months", "1.5 months", ages)
    assert (timeline.window_ends, timeline.stage_ends) == ([4, 5, 6, 7], [3, 5, 7])


def test_overlapping_stages_and_months_without_ages_raise_input_error():
    with pytest.raises(InputError, match="overlap"):
        build_timeline(100, early=60, late=41)
    with pytest.raises(InputError, match=r'window = "1 months" .* in order of age'):
        build_timeline(100, window="1 months")


def test_too_many_windows_raise_input_error():
    assert len(build_timeline(20_000, window=2).window_ends) == 10_000
    with pytest.raises(InputError, match=r"at most 10,000 windows over 20,001 utterances; got 2\."):
        build_timeline(20_001, window=2)


def test_stage_counts_and_error_forms_on_brown_match_known_values(data, tmp_path):
    scenario = {
        "caregiver": {"corpus": str(data / "brown-2011.txt")},
        "cohort": [{"strategy": "subtractive", "usc": True}],
    }
    results = simulation.run(scenario, tmp_path, report=False)
    stages = results.stages.set_index("stage")[["true_words", "over", "under", "mis"]]
    assert stages.loc["early"].tolist() == [43_810, 2894, 2597, 285]
    assert stages.loc["late"].tolist() == [48_050, 4664, 203, 35]
    assert results.errors.groupby(["stage", "kind"])["count"].sum()["late", "over"] == 4664
    forms = results.error_forms.set_index(["stage", "form"])["count"]
    assert forms["early"][["oh", "a", "thank-you", "some"]].tolist() == [235, 218, 97, 94]
    assert forms["late"][["a", "oh", "some", "any", "every"]].tolist() == [463, 198, 110, 75, 70]


@pytest.mark.parametrize(
    ("text", "lengths", "expected"),
    [
        ("go away", (1, 1, 1), {"false": 1, "over": 1, "function_word": 1}),
        ("that's a big ball", (4,), {"missed": 3, "under": 3, "content_collocation": 3}),
        ("guitar is", (1, 2), {"missed": 1, "false": 1, "mis": 2, "other": 2}),
        ("away we", (1, 2), {"missed": 1, "false": 1, "mis": 2, "function_word": 1, "other": 1}),
        ("banana", (1, 1, 1), {"false": 2, "over": 2, "other": 2}),
    ],
)
def test_each_boundary_error_has_one_kind_and_one_category(text, lengths, expected):
    scores = score_word_lengths(text, *lengths)
    counts = {name.removesuffix("_boundaries"): scores[name] for name in scores if "ries" in name}
    assert +Counter(counts) == expected


@pytest.mark.parametrize(
    ("usc", "overall", "early", "late", "crossover"),
    [
        (False, [8672, 14_425], [6417, 1184], [176, 4171], 7536),
        (True, [6306, 10_279], [3589, 1625], [246, 2435], 7533),
    ],
)
def test_boundary_errors_on_brown_match_known_values(data, usc, overall, early, late, crossover):
    cohort = {"strategy": "subtractive", "usc": usc}
    corpus = {"corpus": str(data / "brown-2011.txt")}
    results = simulation.simulate({"caregiver": corpus, "cohort": [cohort]})
    columns = ["missed_boundaries", "false_boundaries"]
    assert results.summary.loc[0, [*columns, "crossover"]].tolist() == [*overall, crossover]
    for table in results.stages, results.errors:
        by_stage = table.groupby("stage")[columns].sum()
        assert by_stage.loc[["early", "late"]].to_numpy().tolist() == [early, late]
