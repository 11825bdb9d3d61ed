"""Evaluation of a frozen learner on a held-out test set."""

from itertools import permutations

import pytest

import firstwords
from tests.helpers import build_small_scenario

SENTENCES = [" ".join(words) for words in permutations(["ball", "doggie", "go", "up", "water"])]


def write_corpus(path, sentences):
    path.write_text("\n".join(sentences))
    return str(path)


def simulate_strategy(caregiver, strategy="subtractive", **analysis):
    scenario = {"caregiver": caregiver, "cohort": [{"strategy": strategy}], "analysis": analysis}
    return firstwords.simulate(scenario)


@pytest.mark.parametrize(
    "caregiver_overrides", [[{}], [{"order": "sampled"}], [{"name": "a"}, {"name": "b"}]]
)
def test_held_out_share_is_excluded_from_training(tmp_path, caregiver_overrides):
    corpus = write_corpus(tmp_path / "corpus.txt", SENTENCES)
    results = simulate_strategy(
        [{"corpus": corpus} | overrides for overrides in caregiver_overrides],
        "syllable",
        held_out=0.25,
    )
    replay = firstwords.replay(results)
    training_sentences = {line.replace("|", "") for line in replay.segmentation(spelled=True)}
    test_speech = replay.model.environment.scoring.held_out.speech
    words = [test_speech.vocabulary[word].spelling for word in test_speech.words]
    test_sentences = {" ".join(words[start : start + 5]) for start in range(0, len(words), 5)}
    assert len(test_sentences) == 30
    assert test_sentences <= set(SENTENCES) - training_sentences
    assert replay.utterance_count == 90 * len(caregiver_overrides)
    # Each utterance has 7 syllables and 5 words, of which 3 are monosyllabic.
    assert results.held_out[["token_f", "new_token_f"]].to_numpy() == pytest.approx(0.5)


def test_intermediate_tests_do_not_change_learners():
    expected = firstwords.simulate(build_small_scenario())
    results = firstwords.simulate(build_small_scenario(analysis={"held_out": {"corpus_seed": 9}}))
    assert results.curves.equals(expected.curves)
    assert results.attested.equals(expected.attested)
    first_learner_rows = results.held_out.query("replicate == 0")
    assert first_learner_rows["heard"].tolist() == list(range(150, 1501, 150))
    assert first_learner_rows["token_f"].iloc[0] < first_learner_rows["token_f"].iloc[-1]
    assert results.summary["held_out_token_f"][0] == first_learner_rows["token_f"].iloc[-1]


def test_separate_corpus_drops_training_overlap_and_allows_new_units(tmp_path):
    training_path = write_corpus(tmp_path / "heard.txt", SENTENCES[:60])
    test_path = write_corpus(tmp_path / "other.txt", [*SENTENCES[40:], "zebra", SENTENCES[3]])
    results = simulate_strategy(
        {"corpus": training_path}, "tp", held_out=test_path, held_out_tests=1
    )
    assert results.manifest["settings"][0]["held_out"] == {"label": "other.txt", "removed": 20}
    row = results.held_out.squeeze()
    assert (row["heard"], row["utterances"], row["new_utterances"]) == (60, 62, 61)


def test_overlap_is_detected_across_speaker_selections(data):
    caregiver = {"corpus": str(data / "eve.conllu"), "roles": "Mother"}
    results = simulate_strategy(caregiver, held_out={"roles": "all"}, held_out_tests=1)
    assert (
        results.manifest["settings"][0]["held_out"]["removed"] >= results.summary["utterances"][0]
    )


@pytest.mark.parametrize(
    ("analysis", "message"),
    [
        ({"held_out": 10}, "between 0 and 1"),
        ({"held_out": True}, "between 0 and 1"),
        ({"held_out": 0.0001}, "nothing to test on"),
        ({"held_out": "synthetic"}, "the speech that the learners hear"),
        ({"held_out": {"corpse": "x"}}, "no key 'corpse'"),
        ({"held_out": {"stress": "none"}}, "are the caregiver's"),
        ({"held_out_tests": 3}, "Set held_out"),
    ],
)
def test_invalid_held_out_settings_raise_input_error(analysis, message):
    with pytest.raises(firstwords.InputError, match=message):
        firstwords.simulate(build_small_scenario(analysis=analysis))
