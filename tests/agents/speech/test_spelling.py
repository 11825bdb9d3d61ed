"""Spelling of speech for display, and transcription of user-entered sentences."""

import numpy as np
import pytest

from firstwords.agents.core.errors import InputError
from firstwords.agents.speech.corpora.write import format_utterances
from firstwords.agents.speech.settings import SpeechSettings
from firstwords.agents.speech.spelling.speller import Speller
from firstwords.agents.speech.text_input import is_pronounceable, transcribe_sentences

TEXT = "that's a ball over there\ntake it away\nno you know anybody\nto some tulips"
DEFAULT_SETTINGS = SpeechSettings()


@pytest.fixture(params=["spelling", "phones only"])
def speech(request, read):
    return (
        read(TEXT)
        if request.param == "spelling"
        else read("\n".join(format_utterances(read(TEXT))))
    )


def test_spell_utterance_marks_missed_and_false_boundaries(speech, spelt):
    assert spelt(speech) == TEXT.split("\n")
    speller = Speller(speech)
    assert (
        speller.spell_utterance(0, np.array([0, 1, 1, 1, 0, 1], bool))
        == "that's-a ball o|ver-there"
    )
    assert speller.spell_utterance(1, np.ones(4, bool)) == "take it a|way"


@pytest.mark.parametrize(
    ("start", "end", "expected"),
    [
        (0, 2, "that's-a"),
        (3, 4, "oh"),  # a fragment is spelled as a homophonous function word
        (13, 15, "any"),
        (4, 5, "-ver"),
        (14, 15, "-ny-"),  # not "knee"
        (2, 4, "ball-o-"),
        (4, 6, "-ver-there"),
    ],
)
def test_spell_span_returns_error_form(speech, start, end, expected):
    assert Speller(speech).spell_span(start, end) == expected


def test_fragment_spelling_is_independent_of_source_word(read):
    speller = Speller(read("knee money funny funny"))
    assert [speller.spell_span(position, position + 1) for position in (0, 2, 4)] == [
        "knee",
        "-nny",
        "-nny",
    ]


def test_spell_units_returns_words_or_fragment(speech):
    speller = Speller(speech)
    assert speller.spell_units(speech.units[1:5]) == "a-ball-over"
    assert speller.spell_units(speech.units[4:5]) == "-ver"


def test_spell_utterance_marks_cuts_between_phones(read):
    speller = Speller(read("sheep box", unit="phone"))
    assert speller.spell_utterance(0, np.array([1, 1, 0, 1, 0, 0, 1], bool)) == "sh|ee|p-b|ox"


def test_custom_phone_set_is_spelled_and_accepts_only_phone_notation(read):
    speech = read("ka/sa mi/a")
    assert Speller(speech).spell_utterance(0, np.array([1, 0, 0, 1], bool)) == "ka|sa-mia"
    assert transcribe_sentences(speech, ["m.i|s.a"], DEFAULT_SETTINGS).units.tolist() == [2, 1]
    assert not is_pronounceable(speech, DEFAULT_SETTINGS, "casa")


def test_transcribed_sentences_use_corpus_unit_ids(speech):
    transcribed = transcribe_sentences(speech, ["That’s Miami!", "B.AO1.L"], DEFAULT_SETTINGS)
    assert transcribed.symbols == (*speech.symbols, "M.AY", "AE", "M.IY")
    first_new_id = len(speech.symbols)
    assert transcribed.units.tolist() == [0, first_new_id, first_new_id + 1, first_new_id + 2, 2]
    assert transcribed.stress.tolist() == [1, 0, 1, 0, 1]
    assert transcribed.offsets.tolist() == [0, 4, 5]


def test_corpus_pronunciation_overrides_dictionary(read):
    speech = read("G.OW1.IH0.NG HH.ER0")
    assert format_utterances(transcribe_sentences(speech, ["going her"], DEFAULT_SETTINGS)) == [
        "G.OW1.IH0.NG HH.ER0"
    ]


def test_transcription_applies_unit_and_stress_settings(read):
    settings = SpeechSettings(unit="phone", stress="content")
    transcribed = transcribe_sentences(
        read("go", unit="phone", stress="content"), ["go in"], settings
    )
    assert transcribed.stress.tolist() == [0, 1, 0, 0]


def test_unpronounceable_word_is_named_in_error(speech):
    assert is_pronounceable(speech, DEFAULT_SETTINGS, "outskirts")
    assert not is_pronounceable(speech, DEFAULT_SETTINGS, "bl0rp")
    with pytest.raises(InputError, match="'bl0rp' has no pronunciation"):
        transcribe_sentences(speech, ["a bl0rp"], DEFAULT_SETTINGS)


def test_fragment_spelling_is_not_decided_by_one_irregular_word(read):
    speech = read("better water after\n" + "what're\n" * 5 + "people people happy puppy sleepy")
    speller = Speller(speech)
    assert speller.spell_span(1, 2) == "-ter"
    assert speller.spell_span(len(speech.units) - 1, len(speech.units)) == "-ppy"
