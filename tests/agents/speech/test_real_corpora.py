import pytest

from firstwords.agents.speech.corpora.describe import compute_corpus_statistics
from firstwords.agents.speech.corpora.load import load_speech
from firstwords.agents.speech.corpora.segmentation import read_segmentation
from firstwords.agents.speech.corpora.write import format_utterances
from firstwords.agents.speech.phonology.pronunciation import Pronouncer
from firstwords.agents.speech.readers import chat
from firstwords.agents.speech.readers.files import read_source_file
from firstwords.agents.speech.settings import SpeechSettings
from firstwords.agents.speech.speech import Word


def test_brown_round_trips_byte_for_byte(data, monkeypatch):
    monkeypatch.setenv("FIRSTWORDS_DATA", str(data))
    monkeypatch.delattr("firstwords.agents.speech.corpora.brown._download_corpus")
    speech = load_speech(SpeechSettings(corpus="brown"))
    assert (len(speech), len(speech.words), len(speech.units)) == (55_840, 242_956, 284_932)
    assert (
        "\n".join([*format_utterances(speech), ""]).encode()
        == (data / "brown-2011.txt").read_bytes()
    )


def test_brown_zip_has_expected_counts_and_ages(data):
    speech = load_speech(SpeechSettings(corpus=data / "chat/Brown.zip", roles=["Mother", "Father"]))
    diagnostics, children = speech.diagnostics, compute_corpus_statistics(speech)["children"]
    assert diagnostics["read"] == 184_635 == len(speech) + sum(diagnostics["dropped"].values())
    assert diagnostics["dropped"]["unknown word"] / len(speech) < 0.015
    ages = {
        name: (int(statistics["min_age"]), int(statistics["max_age"]))
        for name, statistics in children.items()
    }
    assert ages == {"Adam": (27, 62), "Eve": (18, 27), "Sarah": (27, 61)}
    assert not diagnostics["skipped_files"]


def test_every_chat_main_tier_is_read(data):
    paths = sorted((data / "chat").rglob("*.cha"))
    assert len(paths) == 117
    for path in paths:
        document = read_source_file(path).decode_document(None)
        utterances = list(chat.read_transcript(document, SpeechSettings()).utterances)
        assert len(utterances) == document.text.count("\n*")


@pytest.mark.parametrize(
    ("name", "language", "unit", "read_count"),
    [
        ("chat/spanish", "es", "syllable", 6274),
        ("chat/older-format", "en", "syllable", 2422),
        ("eve.conllu", "en", "syllable", 2207),
        ("childes-db-sample.csv", "en", "syllable", 399),
        ("br-phono.txt", None, "phone", 9790),
        ("languages/spanish.txt", None, "syllable", 9007),
    ],
)
def test_default_settings_load_and_round_trip(data, save, name, language, unit, read_count):
    speech = load_speech(SpeechSettings(corpus=data / name))
    assert (speech.language, speech.unit, speech.diagnostics["read"]) == (
        language,
        unit,
        read_count,
    )
    output_path = save("\n".join(format_utterances(speech)))
    reloaded = load_speech(SpeechSettings(corpus=output_path))
    assert (reloaded.symbols, reloaded.units.tolist()) == (speech.symbols, speech.units.tolist())
    assert (read_segmentation(output_path, speech, SpeechSettings()) == speech.ends).all()


@pytest.mark.parametrize(
    ("language", "token_f"),
    [("english", 0.7238), ("german", 0.6270), ("japanese", 0.3420), ("spanish", 0.3556)],
)
def test_syllable_baseline_has_expected_token_f(data, language, token_f):
    path = data / f"languages/{language}.txt"
    speech = load_speech(SpeechSettings(corpus=path))
    statistics = compute_corpus_statistics(speech)
    correct_count = statistics["monosyllabic_share"] * statistics["words"]
    assert 2 * correct_count / (statistics["words"] + statistics["syllables"]) == pytest.approx(
        token_f, abs=5e-5
    )
    assert (read_segmentation(path, speech, SpeechSettings()) == speech.ends).all()


def test_pronunciations_agree_with_brown(data):
    spelled_lines = [
        line.split() for line in (data / "brown-2011-words.txt").read_text().splitlines()
    ]
    gold_lines = [line.split() for line in (data / "brown-2011.txt").read_text().splitlines()]
    pronouncer = Pronouncer(SpeechSettings(), "en")
    syllables_by_word = pronouncer.syllabify_words(
        pronouncer.pronounce_words(word for row in spelled_lines for word in row)
    )
    pronunciations = {
        word: Word(word, syllables).pronunciation for word, syllables in syllables_by_word.items()
    }

    # The gold text omits some utterances, so lines are paired by their words' first letters.
    paired_line_count = identical_word_count = 0
    for row in spelled_lines:
        if (
            paired_line_count < len(gold_lines)
            and len(row) == len(gold_lines[paired_line_count])
            and set(row) <= pronunciations.keys()
        ):
            pairs = list(
                zip(map(pronunciations.get, row), gold_lines[paired_line_count], strict=True)
            )
            matching_initial_count = sum(
                predicted[0] == expected[0] or (predicted, expected) == ("AW1", "OW1")
                for predicted, expected in pairs
            )  # ow
            if matching_initial_count >= 0.75 * len(row):
                paired_line_count += 1
                identical_word_count += sum(predicted == expected for predicted, expected in pairs)
    assert paired_line_count == len(gold_lines)
    assert identical_word_count / 242_956 > 0.97
