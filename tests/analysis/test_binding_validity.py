"""Validity of the prospective test, on real caregivers' speech with simulated children."""

import re
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import zscore

import firstwords
from firstwords import analysis
from tests.helpers import load_cached_corpus
from tests.reference import prospective as reference

LEARNERS = ("subtractive", "tp", "puddle")
CHILDREN = tuple("ABCDEF")
PERIOD_LENGTH = 500  # in utterances; each period is one transcript
ORDERS = {"binding": 2, "word_learning": 1}

# The log-odds that a child says an item, up to a linear transformation, given the item's hearings.
INPUT_STATISTICS = {
    "frequency": lambda hearings: np.log(len(hearings)),
    "utterance length": lambda hearings: compute_mean(
        1 / each.utterance_length for each in hearings
    ),
    "final position": lambda hearings: compute_mean(each.is_final for each in hearings),
}


def compute_mean(values):
    values = list(values)
    return sum(values) / len(values)


def simulate_learners(path, caregiver_texts, child_texts):
    """Run LEARNERS on a CSV corpus. Both mappings have lists of utterances by (child, period)."""
    rows = [
        (text, role, child, 20 + period)
        for role, texts_by_key in (("Mother", caregiver_texts), ("Target_Child", child_texts))
        for (child, period), texts in texts_by_key.items()
        for text in texts
    ]
    columns = ["gloss", "speaker_role", "target_child_name", "target_child_age"]
    pd.DataFrame(rows, columns=columns).to_csv(path, index=False)
    scenario = {
        "caregiver": {"corpus": str(path), "household": "child", "stress": "none"},
        "cohort": [{"strategy": name} for name in LEARNERS],
        "analysis": {"built_in_catalogue": False, "forms": 0, "window": 6 * PERIOD_LENGTH},
    }
    return firstwords.simulate(scenario, jobs=1)


@pytest.fixture(scope="module")
def caregiver_texts(data):
    """Consecutive parts of the Brown corpus, by (child, period)."""
    speech = load_cached_corpus(data / "chat" / "Brown.zip", stress="none")
    words = [speech.vocabulary[word_id].spelling for word_id in speech.words]
    texts = [" ".join(words[start:end]) for start, end in pairwise(speech.word_offsets)]
    texts = iter([text for text in texts if re.fullmatch("[a-z' ]+", text)])
    return {
        (child, period): [next(texts) for _ in range(PERIOD_LENGTH)]
        for child in CHILDREN
        for period in range(6)
    }


@pytest.fixture(scope="module")
def transcripts(caregiver_texts, tmp_path_factory):
    """Each learner's segmentation as six reference transcripts, by (learner, child)."""
    results = simulate_learners(tmp_path_factory.mktemp("input") / "input.csv", caregiver_texts, {})
    transcripts = {}
    for row in results.summary.itertuples():
        lines = firstwords.replay(results, row.condition).segmentation(spelled=True)
        assert len(lines) == 6 * PERIOD_LENGTH
        heard = [reference.parse_tokens(line, lambda word: 1) for line in lines]
        transcripts[row.cohort, row.child] = [
            reference.Transcript(heard[start : start + PERIOD_LENGTH], [], [])
            for start in range(0, len(heard), PERIOD_LENGTH)
        ]
    return transcripts


def sample_child_texts(transcripts, learner, order, compute_statistic):
    """Return what each child says, by (child, period): one utterance per sampled item.

    An item's log-odds are -1.5 plus the z-score of `compute_statistic(hearings so far)`.
    """
    rng, child_texts = np.random.default_rng(1), {}
    for child in CHILDREN:
        for period in range(1, 6):
            hearings = reference.collect_hearings(transcripts[learner, child][:period], order)
            items = [item for item in hearings if len(hearings[item]) >= 3]
            log_odds = zscore([compute_statistic(hearings[item]) for item in items]) - 1.5
            indices = np.flatnonzero(rng.random(len(items)) < expit(log_odds))
            child_texts[child, period] = [" ".join(items[index]) for index in indices]
    return child_texts


@pytest.mark.parametrize("measure", ORDERS)
@pytest.mark.parametrize("learner", LEARNERS[:2])
def test_children_simulated_from_learner_select_it(
    caregiver_texts, transcripts, tmp_path, learner, measure
):
    child_texts = sample_child_texts(
        transcripts,
        learner,
        ORDERS[measure],
        lambda hearings: compute_mean(each.is_success for each in hearings),
    )
    results = simulate_learners(tmp_path / "corpus.csv", caregiver_texts, child_texts)
    row = analysis.binding(results, measure).set_index("condition").loc[learner]
    assert (row["children"], row["beats_null"]) == (len(CHILDREN), True)
    differences = analysis.binding_differences(results, learner, measure)
    assert set(differences["condition"]) > set(LEARNERS) - {learner}
    assert (differences["high"] < 0).all(), differences


@pytest.mark.parametrize("measure", ORDERS)
@pytest.mark.parametrize("statistic", INPUT_STATISTICS)
def test_children_simulated_from_input_statistic_credit_no_learner(
    caregiver_texts, transcripts, tmp_path, statistic, measure
):
    child_texts = sample_child_texts(
        transcripts, LEARNERS[0], ORDERS[measure], INPUT_STATISTICS[statistic]
    )
    results = simulate_learners(tmp_path / "corpus.csv", caregiver_texts, child_texts)
    table = analysis.binding(results, measure)
    assert set(table["children"]) == {len(CHILDREN)}
    assert not table["beats_null"].any(), table
