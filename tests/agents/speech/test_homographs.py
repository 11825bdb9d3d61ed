"""English words that have several pronunciations."""

import pytest

from firstwords.agents.core.hashing import compute_hash
from firstwords.agents.speech.corpora.load import load_speech
from firstwords.agents.speech.corpora.write import format_utterances
from firstwords.agents.speech.phonology import english
from firstwords.agents.speech.settings import SpeechSettings
from firstwords.agents.speech.spelling.speller import Speller
from firstwords.agents.speech.text_input import transcribe_sentences


def transcribe_sentence(settings, text):
    """Return the notation of `text` as it is pronounced on the corpus of `settings`."""
    return format_utterances(transcribe_sentences(load_speech(settings), [text], settings))[0]


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("putting", "P.UH1|T.IH0.NG"),
        ("read", "R.IY1.D"),
        ("use", "Y.UW1.Z"),
        ("close", "K.L.OW1.Z"),
        ("live", "L.IH1.V"),
        ("excuse", "IH0.K|S.K.Y.UW1.Z"),
        ("uses", "Y.UW1|Z.IH0.Z"),
        ("lead", "L.IY1.D"),
        ("bow", "B.OW1"),
        ("tears", "T.IH1.R.Z"),
        ("record", "R.EH1|K.ER0.D"),
        ("perfect", "P.ER1|F.IH2.K.T"),
        # CMUdict's first entry is the usual one.
        ("tear", "T.EH1.R"),
        ("lives", "L.IH1.V.Z"),
        ("does", "D.AH1.Z"),
        ("present", "P.R.EH1|Z.AH0.N.T"),
        ("closer", "K.L.OW1|S.ER0"),
        # Derived forms.
        ("puttin'", "P.UH1|T.IH0.N"),
        ("bow's", "B.OW1.Z"),
        ("useable", "Y.UW1|Z.AH0|B.AH0.L"),
        ("windscreen", "W.IH1.N.D|S.K.R.IY2.N"),
        ("teardrops", "T.IH1.R|D.R.AA2.P.S"),
    ],
)
def test_word_has_its_usual_pronunciation(read, word, expected):
    assert format_utterances(read(word, format="text")) == [expected]


def test_every_homograph_overrides_a_different_cmudict_entry():
    first_entries = english.load_first_entries()
    assert first_entries.keys() == english.load_homographs().keys()
    assert not first_entries.items() & english.load_homographs().items()


def test_user_dictionary_overrides_homographs_and_synthetic_entries(read, save):
    dictionary = save("read R AY1 D")
    assert format_utterances(read("read it", dictionary=dictionary)) == ["R.AY1.D IH1.T"]
    settings = SpeechSettings(corpus_size=100, dictionary=dictionary)
    assert transcribe_sentence(settings, "read") == "R.AY1.D"


def test_synthetic_corpus_keeps_its_pronunciations():
    settings = SpeechSettings()
    assert compute_hash("\n".join(format_utterances(load_speech(settings))))[:12] == "dbdf999f4c2d"
    assert transcribe_sentence(settings, "read live") == "R.EH1.D L.IH1.V"


def test_file_beside_synthetic_corpus_has_usual_pronunciations(save):
    settings = SpeechSettings(corpus=["synthetic", str(save("read it"))], corpus_size=10)
    assert transcribe_sentence(settings, "read") == "R.IY1.D"


@pytest.mark.parametrize(
    ("corpus", "expected"),
    [
        ("R.IY1.D DH.AH0 R.EH1.D B.OW1\nP.UH1|T.IH0.NG", "R.IY1.D B.OW1 P.UH1|T.IH0.NG B.OW1.Z"),
        (
            "R.EH1.D B.AW1 B.AW1.Z\nB.OW1 P.AH1|T.IH0.NG",
            "R.EH1.D B.AW1 P.AH1|T.IH0.NG B.AW1.Z",
        ),
    ],
)
def test_typed_homograph_has_the_pronunciation_of_a_phonetic_corpus(save, corpus, expected):
    settings = SpeechSettings(corpus=save(corpus))
    assert transcribe_sentence(settings, "read bow putting bow's") == expected


def test_brown_keeps_the_spellings_of_its_homographs(data):
    settings = SpeechSettings(corpus=data / "brown-2011.txt")
    speech = load_speech(settings)
    speller = Speller(speech)
    spellings = {
        word.pronunciation: speller.spell_word(word_id)
        for word_id, word in enumerate(speech.vocabulary)
    }
    words = "putting read use close live excuse record bow"
    assert [spellings[word] for word in transcribe_sentence(settings, words).split()] == (
        words.split()
    )
