"""The removal of training speech from a held-out test set, whatever its pronunciation or order."""

import random
from dataclasses import replace
from itertools import batched, permutations

import numpy as np
import pytest

import firstwords
from firstwords.agents.speech.corpora.load import load_speech
from firstwords.agents.speech.readers.list_files import load_bundled_words
from firstwords.agents.speech.settings import SpeechSettings
from firstwords.simulation.corpus_overlap import flag_overlap
from firstwords.simulation.corpus_split import split_by_share, split_by_test_corpus
from firstwords.simulation.wording import hash_wordings

SENTENCES = [" ".join(words) for words in permutations(["ball", "doggie", "go", "up", "water"])]
WATER_ENTRY = "water W AA1 T AH0\n"


def load_corpus(path, **settings):
    return load_speech(SpeechSettings(corpus=str(path), **settings))


def write_lines(path, lines):
    path.write_text("\n".join(lines))
    return str(path)


def copy_utterances(speech, indices):
    """Return the utterances at `indices` as if they were read from another file."""
    return replace(speech.select_utterances(indices), diagnostics={"sources": {"copy": "copy"}})


def simulate_held_out(caregiver, held_out):
    analysis = {"held_out": held_out, "held_out_tests": 1}
    scenario = {"caregiver": caregiver, "cohort": [{"strategy": "tp"}], "analysis": analysis}
    return firstwords.simulate(scenario).held_out.squeeze()


@pytest.mark.parametrize(
    ("training_name", "test_name"),
    [
        ("brown-2011.txt", "brown-2011-words.txt"),
        ("brown-2011.txt", "chat/Brown.zip"),
        ("brown-2011.txt", "eve.conllu"),
        ("brown-2011-words.txt", "brown-2011.txt"),
        ("chat/Brown.zip", "brown-2011.txt"),
        ("chat/Brown.zip", "eve.conllu"),
    ],
)
def test_another_version_of_training_corpus_is_rejected(data, training_name, test_name):
    with pytest.raises(firstwords.InputError, match="is the speech that the learners hear"):
        split_by_test_corpus([load_corpus(data / training_name)], load_corpus(data / test_name))


@pytest.mark.parametrize("unit", ["syllable", "phone"])
def test_only_unheard_transcripts_remain(data, unit):
    # brown-2013.txt has the speech to Adam and most of the speech to Sarah, and none to Eve.
    speech = load_corpus(data / "chat/Brown.zip", unit=unit)
    is_shared = flag_overlap(speech, load_corpus(data / "brown-2013.txt", unit=unit))
    children = np.array(speech.children)[speech.child]
    assert is_shared[children == "Adam"].all()
    assert is_shared[children == "Eve"].mean() < 0.001
    removed_shares = np.bincount(speech.transcript, is_shared) / np.bincount(speech.transcript)
    assert ((removed_shares == 1) | (removed_shares < 0.05)).all()


def test_recordings_of_sparse_sample_are_removed_whole(data):
    speech = load_corpus(data / "chat/Brown.zip")
    is_heard = speech.transcript % 10 == 0
    indices = np.random.default_rng(0).permutation(np.flatnonzero(is_heard))[: is_heard.sum() // 3]
    sample = replace(copy_utterances(speech, indices), age=np.full(len(indices), np.nan))
    is_shared = flag_overlap(speech, sample)
    assert is_shared[is_heard].all()
    assert is_shared[~is_heard].mean() < 0.01


@pytest.mark.parametrize("name", ["chat/Manchester.zip", "childes-db-sample.csv"])
def test_unrelated_corpus_loses_almost_nothing(data, name):
    is_shared = flag_overlap(load_corpus(data / name), load_corpus(data / "brown-2011.txt"))
    assert is_shared.mean() < 0.0001


@pytest.mark.parametrize("sample_size", [200, 5000, 28_000])
def test_shuffled_sample_in_phones_is_subtracted_from_spelling(data, sample_size):
    phones, spelled = (load_corpus(data / f"brown-2011{name}.txt") for name in ("", "-words"))
    indices = np.random.default_rng(0).permutation(len(phones))[:sample_size]
    is_shared = flag_overlap(spelled, phones.select_utterances(indices))
    assert is_shared.sum() == pytest.approx(sample_size, rel=0.01)


@pytest.mark.parametrize("test_size", [100, 6000, 29_000])
def test_disjoint_random_split_has_no_overlap(data, test_size):
    speech = load_corpus(data / "brown-2011-words.txt")
    is_test = np.random.default_rng(0).permutation(len(speech)) < test_size
    training_speech = copy_utterances(speech, np.flatnonzero(~is_test))
    assert not flag_overlap(
        speech.select_utterances(np.flatnonzero(is_test)), training_speech
    ).any()


def test_shuffled_copy_is_removed(tmp_path):
    heard, unheard = SENTENCES[:60], SENTENCES[60:]
    training_path = write_lines(tmp_path / "heard.txt", heard)
    shuffled = random.Random(0).sample(heard, len(heard))
    test_path = write_lines(tmp_path / "test.txt", shuffled + unheard)
    row = simulate_held_out({"corpus": training_path}, test_path)
    assert (row["utterances"], row["new_utterances"]) == (60, 60)


def test_overlap_and_novelty_ignore_dictionary(tmp_path):
    heard = [f"{sentence} now you can see it" for sentence in SENTENCES[:60]] + ["water"]
    unheard = [f"{sentence} now you can see it" for sentence in SENTENCES[60:]]
    test_lines = [*heard[40:60], *unheard, "water"]
    held_out = {
        "corpus": write_lines(tmp_path / "test.txt", test_lines),
        "dictionary": write_lines(tmp_path / "words.dict", [WATER_ENTRY]),
    }
    row = simulate_held_out({"corpus": write_lines(tmp_path / "heard.txt", heard)}, held_out)
    assert (row["utterances"], row["new_utterances"]) == (61, 60)


def test_different_pronunciation_is_rejected(tmp_path):
    held_out = {
        "corpus": write_lines(tmp_path / "test.txt", SENTENCES[60:]),
        "dictionary": write_lines(tmp_path / "words.dict", [WATER_ENTRY]),
    }
    with pytest.raises(firstwords.InputError, match=r"20% of the word tokens .* pronounced diff"):
        simulate_held_out({"corpus": write_lines(tmp_path / "heard.txt", SENTENCES[:60])}, held_out)


def test_different_custom_alphabet_is_rejected(data):
    training_speech = load_corpus(data / "languages/english.txt", unit="phone")
    with pytest.raises(firstwords.InputError, match="different phone alphabets"):
        split_by_test_corpus([training_speech], load_corpus(data / "br-phono.txt"))


@pytest.mark.parametrize(
    ("test_line", "key", "value"),
    [("B.AO.L D.AO|G.IY", "stress", "none"), ("b ˈɔ l ;eword ɡ ˈoʊ ;eword", "unit", "phone")],
)
def test_encoding_mismatch_names_working_setting(tmp_path, test_line, key, value):
    caregiver = {"corpus": write_lines(tmp_path / "heard.txt", SENTENCES)}
    test_path = write_lines(tmp_path / "test.txt", [test_line] * 3)
    with pytest.raises(firstwords.InputError, match=f'Set caregiver.{key} = "{value}"'):
        simulate_held_out(caregiver, test_path)
    assert simulate_held_out(caregiver | {key: value}, test_path)["utterances"] == 3


def test_caregivers_with_equal_wording_hold_out_the_same_utterances(tmp_path):
    path = write_lines(tmp_path / "corpus.txt", SENTENCES)
    dictionary = write_lines(tmp_path / "words.dict", [WATER_ENTRY])
    split = split_by_share([load_corpus(path), load_corpus(path, dictionary=dictionary)], 0.25, 0)
    test_wordings, *training_wordings = hash_wordings(
        [split.held_out_speech, *split.training_speeches]
    )
    assert len(set(test_wordings)) == 30
    assert not np.isin(test_wordings, training_wordings).any()


def test_share_of_overlapping_caregivers_is_rejected(tmp_path):
    first = load_corpus(write_lines(tmp_path / "first.txt", SENTENCES[:80]))
    second = load_corpus(
        write_lines(tmp_path / "second.txt", random.Random(0).sample(SENTENCES[20:], 100)),
        dictionary=write_lines(tmp_path / "words.dict", [WATER_ENTRY]),
    )
    with pytest.raises(firstwords.InputError, match=r"of first\.txt overlap with another"):
        split_by_share([first, second], 0.25, 0)


def test_share_of_corpus_with_duplicate_transcript_is_rejected(tmp_path):
    write_lines(tmp_path / "first.txt", SENTENCES[:80])
    write_lines(tmp_path / "second.txt", SENTENCES[40:])
    with pytest.raises(firstwords.InputError, match="80 of the 160 utterances"):
        split_by_share([load_corpus(tmp_path)], 0.25, 0)


def test_small_overlap_between_caregivers_stays_in_training(tmp_path):
    words = ["ball", "doggie", "go", "up", "water", "now"]
    sentences = [" ".join(sequence) for sequence in permutations(words)]
    first = load_corpus(write_lines(tmp_path / "first.txt", sentences[:364]))
    second = load_corpus(write_lines(tmp_path / "second.txt", sentences[356:]))
    split = split_by_share([first, second], 0.5, 0)
    test_wordings, *training_wordings = hash_wordings(
        [split.held_out_speech, *split.training_speeches]
    )
    assert 348 <= len(test_wordings) < 364
    assert not np.isin(test_wordings, np.concatenate(training_wordings)).any()


def generate_lines(line_count, seed=0):
    """Return random lines of two to eight words, from a vocabulary of 150 words."""
    rng, words = random.Random(seed), load_bundled_words("homophones.txt")[:150]
    return [" ".join(rng.choices(words, k=rng.randint(2, 8))) for _ in range(line_count)]


def shuffle_lines(lines):
    return random.Random(0).sample(lines, len(lines))


def join_lines(lines):
    return [" ".join(pair) for pair in batched(lines, 2, strict=False)]


def wrap_lines(lines):
    return [" ".join(words) for words in batched(" ".join(lines).split(), 3, strict=False)]


def shuffle_and_join_lines(lines):
    return join_lines(shuffle_lines(lines))


def sample_lines(lines):
    return shuffle_lines(lines)[:100]


@pytest.mark.parametrize(
    "copy_lines", [shuffle_lines, sample_lines, join_lines, wrap_lines, shuffle_and_join_lines]
)
def test_share_of_corpus_with_rearranged_file_is_rejected(tmp_path, copy_lines):
    write_lines(tmp_path / "first.txt", lines := generate_lines(600))
    write_lines(tmp_path / "second.txt", copy_lines(lines))
    with pytest.raises(firstwords.InputError, match="a share cannot be held out"):
        split_by_share([load_corpus(tmp_path)], 0.1, 0)


def test_share_of_independent_files_is_complete(tmp_path):
    for seed in range(3):
        write_lines(tmp_path / f"{seed}.txt", generate_lines(600, seed))
    assert len(split_by_share([load_corpus(tmp_path)], 0.1, 0).held_out_speech) == 180


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("copy_lines", [join_lines, wrap_lines, shuffle_and_join_lines])
def test_copy_with_other_line_breaks_is_rejected(tmp_path, copy_lines, order):
    lines = generate_lines(600)
    training_speech, test_speech = [
        load_corpus(write_lines(tmp_path / "first.txt", lines)),
        load_corpus(write_lines(tmp_path / "second.txt", copy_lines(lines))),
    ][::order]
    with pytest.raises(firstwords.InputError, match="is the speech that the learners hear"):
        split_by_test_corpus([training_speech], test_speech)


@pytest.mark.parametrize("copy_lines", [join_lines, wrap_lines])
def test_passage_with_other_line_breaks_is_removed(tmp_path, copy_lines):
    heard, unheard = generate_lines(600), generate_lines(100, seed=1)
    copied = copy_lines(heard[200:300])
    is_shared = flag_overlap(
        load_corpus(write_lines(tmp_path / "test.txt", unheard + copied)),
        load_corpus(write_lines(tmp_path / "heard.txt", heard)),
    )
    assert is_shared.tolist() == [False] * len(unheard) + [True] * len(copied)


def test_other_recording_at_the_same_age_stays_whole(data):
    directory = data / "chat/older-format"
    heard, unheard = (load_corpus(directory / f"anne01{part}.cha") for part in "ab")
    assert not flag_overlap(unheard, heard).any()
    speech = load_corpus(directory)
    assert np.array_equal(flag_overlap(speech, heard), speech.transcript == speech.transcript[0])
    shuffled = copy_utterances(heard, np.random.default_rng(0).permutation(len(heard)))
    assert flag_overlap(shuffled, heard).all()


def test_unheard_file_keeps_phrases_of_heard_file(tmp_path):
    heard_path = write_lines(tmp_path / "first.txt", [*generate_lines(100), "oh no"])
    write_lines(tmp_path / "second.txt", [*generate_lines(50, 1), "oh no", *generate_lines(50, 2)])
    is_shared = flag_overlap(load_corpus(tmp_path), load_corpus(heard_path))
    assert is_shared.tolist() == [True] * 101 + [False] * 101
