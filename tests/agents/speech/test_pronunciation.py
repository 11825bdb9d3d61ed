"""English pronunciation and syllabification, and user lists of words, phones and onsets."""

import pytest

from firstwords.agents.core.errors import InputError
from firstwords.agents.speech.corpora.write import format_utterances


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("checkers", "CH.EH1|K.ER0.Z"),
        ("extra", "EH1.K|S.T.R.AH0"),
        ("singer", "S.IH1.NG|ER0"),
        ("going", "G.OW1|IH0.NG"),
        ("outside", "AW1.T|S.AY1.D"),
        ("hmm", "HH.M"),
        ("horsie's", "HH.AO1.R|S.IY0.Z"),
        ("firetrucks", "F.AY1|ER0|T.R.AH2.K.S"),
        ("giraffe'll", "JH.ER0|AE1|F.AH0.L"),
        ("toyboxes", "T.OY1|B.AA2.K|S.IH0.Z"),
        ("jumpin'", "JH.AH1.M|P.IH0.N"),
        ("moo-cow", "M.UW1|K.AW1"),
    ],
)
def test_english_word_is_pronounced_and_syllabified(read, word, expected):
    assert format_utterances(read(word, format="text")) == [expected]


@pytest.mark.parametrize(
    "entries",
    [
        "blorpy B L AO1 R P IY0\ngo G UW1\n",
        ";;; mine\nBLORPY  B L AO1 R P IY0\nGO  G UW1 # as Gran says it\nGO(2)  G OW1",
        '\ufeffWord;Pronunciation\r\n"Blorpy";"b l ao1 r p iy0";\r\n;;\r\ngo;g uw1;\r\n',
        "Our words\n\nnote,pronunciation,word\nnew,B L AO1 R P IY0,blorpy\n,G UW1,go",
        "blorpy,B.L.AO1.R|P.IY0\ngo\tG.UW1",
    ],
)
def test_user_dictionary_is_parsed_in_each_format(read, save, entries):
    speech = read("go blorpy's", dictionary=save(entries))
    assert format_utterances(speech) == ["G.UW1 B.L.AO1.R|P.IY0.Z"]


def test_user_entry_keeps_its_syllable_boundaries(read, save):
    assert format_utterances(read("puppy", dictionary=save("puppy P AH1 P | IY0"))) == [
        "P.AH1.P|IY0"
    ]


@pytest.mark.parametrize(
    ("key", "text", "message"),
    [
        ("dictionary", "go G OW1\nblorp", "line 2: expected a word and its phones; got 'blorp'"),
        ("dictionary", "go G OW", "line 1: the vowel OW needs a stress digit"),
        ("dictionary", "My own list\ngo G OW1", "line 1: 'OWN' is not an ARPAbet phone"),
        ("dictionary", "# nothing yet", "has no entries"),
        ("onsets", "S T\nS AH", "line 2: 'AH' is not a consonant"),
        (
            "function_words",
            "the\na, an",
            "line 2: expected one function word per line; got 'a, an'",
        ),
        ("function_words", "the\nteh", "line 2: 'teh' has no pronunciation"),
    ],
)
def test_invalid_list_file_raises_input_error(read, save, key, text, message):
    with pytest.raises(InputError, match=f"list.txt,? {message}"):
        read("go", **{key: save(text, "list.txt")})


def test_onsets_come_from_utterance_initial_words_or_file(read, save):
    assert format_utterances(read("a stop\nmister", onsets="learned"))[1] == "M.IH1.S|T.ER0"
    assert format_utterances(read("stop\nmister", onsets="learned"))[1] == "M.IH1|S.T.ER0"
    assert format_utterances(read("mister", onsets=save("m\n"))) == ["M.IH1.S.T|ER0"]


def test_function_words_match_by_spelling_or_else_by_phones(read):
    assert read("to two").function_words.tolist() == [True, False]
    assert read("T.UW1 T.OW1").function_words.tolist() == [True, False]


def test_function_word_sequences_include_words_absent_from_corpus(read):
    speech = read("away anyway", format="text")
    symbol_sequences = {
        tuple(speech.symbols[unit_id] for unit_id in sequence)
        for sequence in speech.function_sounds
    }
    assert symbol_sequences == {("AH",), ("EH", "N.IY")}


def test_user_function_words_replace_bundled_list(read, save):
    orthographic_speech = read("the ball", function_words=save("\ufeffword\r\nBall,\r\n#the"))
    assert orthographic_speech.function_words.tolist() == [False, True]
    table_speech = read("the ball", function_words=save("class;word\nnoun;ball"))
    assert table_speech.function_words.tolist() == [False, True]
    phonetic_speech = read("#/na ka/sa el", function_words=save("#na\nel\n"))
    assert phonetic_speech.function_words.tolist() == [True, False, True]
    assert phonetic_speech.function_sounds == ((0, 1), (4,))
