"""Realistic input files. Each file in cases/ represents a class of similar inputs."""

from pathlib import Path

import pytest

from firstwords.agents.core.errors import InputError
from firstwords.agents.speech.corpora.describe import compute_corpus_statistics
from firstwords.agents.speech.corpora.load import load_speech
from firstwords.agents.speech.corpora.write import format_utterances
from firstwords.agents.speech.settings import SpeechSettings

CASES_DIRECTORY = Path(__file__).parent / "cases"
CAREGIVER_UTTERANCES = ["look at the doggie", "is that a ball"]


def load_case(name, **settings):
    return load_speech(SpeechSettings(corpus=CASES_DIRECTORY / name, **settings))


def join_warnings(speech):
    return " ".join(speech.diagnostics["cautions"])


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("speaker-labels.txt", CAREGIVER_UTTERANCES),
        ("tab-table.txt", CAREGIVER_UTTERANCES),
        ("who-column.csv", CAREGIVER_UTTERANCES[:1]),
        ("speaker-code.csv", [CAREGIVER_UTTERANCES[0], "hello", CAREGIVER_UTTERANCES[1]]),
        ("stage-directions.txt", CAREGIVER_UTTERANCES),
        ("readme-folder", CAREGIVER_UTTERANCES),
        ("childesdb-tokens.csv", ["look at the dog"]),
        ("childesdb-unnamed.csv", ["look at the dog", "where is the ball"]),
    ],
)
def test_only_caregiver_speech_is_kept(spelt, name, expected):
    assert spelt(load_case(name)) == expected


def test_chat_markup_is_removed(spelt):
    speech = load_case("markup.cha")
    assert spelt(speech) == [
        *("what is it", "that", "stop", "two a's"),
        *("want milk", "a banana", "get 'em", "hello baby"),
    ]
    assert (format_utterances(speech)[3], format_utterances(speech)[6]) == (
        "T.UW1 EY1.Z",
        "G.EH1.T AH0.M",
    )
    assert speech.diagnostics["dropped"] == {"another language": 1}


def test_full_form_replaces_out_of_vocabulary_reduced_form(read, spelt):
    assert {"do you see it", "would you look"} <= set(spelt(load_case("everyday-words.cha")))
    speech = read("*MOT:\tgonna [: going to] <gibb't it> [: give it] .\n*CHI:\twawwa [: water] .")
    assert (spelt(speech), speech.child_speech.format_utterance(0)) == (["gonna give it"], "water")
    assert speech.diagnostics["guessed_tokens"] == 0


def test_target_child_is_independent_of_header_order():
    speech = load_case("siblings")
    assert (len(speech.children), speech.age.tolist()) == (1, [49, 50])
    assert "Set children = 'SIB'" in join_warnings(speech)
    sibling = load_case("siblings", children="SIB")
    assert (sibling.children, sibling.age.tolist()) == (("SIB",), [25, 26])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("MOT: look here\nCHI: no\nFAT: yes", ["look here", "yes"]),
        ("Mom:look here\nBaby:no", ["look here"]),
        ("Mother\tlook here\nChild\tno", ["look here"]),
        ("[Mother] look here\n[Child] no", ["look here"]),
        ("Mother - look here\nChild - no", ["look here"]),
        ("MOT look here\nCHI no", ["look here"]),
        ("**Mother:** look here\n**Child:** no", ["look here"]),
        ("Session 1\nDate: 3 May\nMother:\nlook\nhere\nChild: no\nmine", ["look", "here"]),
        ("Mother  0:03\nlook here\nChild  0:05\nno", ["look here"]),
        ("Mother: look\nMother & Child: yes\nMother: pan@s:spa", ["look"]),
        ("look here\nChild: no\nyes", ["look here", "yes"]),
        ("1. look here\n[00:15] yes", ["look here", "yes"]),
        ("WEBVTT\n1\n00:01.000 --> 00:02.000\n<v Mother>look\n<v Child>no", ["look"]),
        ("Speaker;Text\nMother;look\nChild;no", ["look"]),
        ("utterance\nyes, you", ["yes you"]),
        ("look *laughs* here {cough} ((sighs))\n(she points)", ["look here"]),
        ("(be)cause d(o) you\nit's (inaudible) hot\nsee ??? go", ["because do you"]),
        ("MOT:\tthe &=laughs doggie@c [/] doggie .", ["the doggie doggie"]),
        ("\x1b[32mｌｏｏｋ\x1b[0m 'em 'up'", ["look 'em up"]),
        # These only resemble labels and headers.
        ("Look: a dog\nhi there\nyes", ["look a dog", "hi there", "yes"]),
        ("Mommy, look\nDaddy, come", ["mommy look", "daddy come"]),
        ("Mother is here\nFather is out", ["mother is here", "father is out"]),
        ("who, me?\nyes, you", ["who me", "yes you"]),
    ],
)
def test_plain_text_yields_caregiver_utterances(read, spelt, text, expected):
    assert spelt(read(text)) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Sprecher,gloss\nMOT,look\nCHI,no", ["look"]),
        ("participant,speaker,utterance,text\n12,mum,1,look\n12,child,2,no", ["look"]),
        ("gloss,is_child\nlook,False\nno,True", ["look"]),
        ("gloss\nMother: look\nChild: no", ["look"]),
        ("gloss,utterance_id\nlook,1\nhere,1\nno,2", ["look here", "no"]),
        ("gloss,token_order\nlook,1\nhere,2\nno,1", ["look here", "no"]),
        ("gloss,token_order,utterance_id\nhere,2,1\nno,1,2\nlook,1,1", ["look here", "no"]),
        ('gloss,transcript_id,utterance_order\nb,1,"1,200"\nc,2,1\nsee,1,9', ["see", "b", "c"]),
        ("gloss,language\nlook,American English\nhola,Spanish\nyes,eng spa", ["look", "yes"]),
    ],
)
def test_table_yields_caregiver_utterances(read, spelt, text, expected):
    assert spelt(read(text, "a.csv")) == expected


def test_child_ids_distinguish_children(read):
    assert load_case("childesdb-unnamed.csv").children == ("child 101", "child 102")
    table = "gloss,target_child_name,target_child_id\nhi,Al,1\nhi,Al,2\nhi,,2"
    assert read(table, "a.csv").children == ("Al (1)", "Al (2)")


def test_language_column_filters_utterances(spelt):
    assert spelt(load_case("childesdb-unnamed.csv", language="es")) == ["dame el pan"]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("word-boundary.txt", ["s.iː ɪ.t", "ð.ə d.ɔ.ɡ"]),
        ("word-boundary.csv", ["s.iː ɪ.t", "ð.ə d.ɔ.ɡ"]),
        ("spaced-phones.txt", ["t.ɹ.aɪ ɪ.t", "ð.ə d.ɔ.ɡ"]),
        ("language-flags.txt", ["ʒ.ɛ.m l.ə f.ʊ.t.b.ɔː.l"]),
    ],
)
def test_phonetic_files_are_parsed_by_phone(name, expected):
    speech = load_case(name)
    assert ([line.removesuffix(".|") for line in format_utterances(speech)], speech.unit) == (
        expected,
        "phone",
    )


@pytest.mark.parametrize(
    "text",
    ["ð ə # d ɔ ɡ", "ð ə  d ɔ ɡ", "ð ə\td ɔ ɡ", "ð ə <w> d ɔ ɡ <w>", "ð-ə d-ɔ-ɡ", "ð_ə d_ɔ_ɡ"],
)
def test_separators_are_detected(read, text):
    assert [word.pronunciation for word in read(text).vocabulary] == ["ð.ə", "d.ɔ.ɡ"]


@pytest.mark.parametrize(
    ("text", "advice", "settings", "word_count"),
    [
        ("Anna: look here\nTom: no", "some of: Anna, Tom", {"roles": "Anna"}, 2),
        ("speaker,gloss\n1,look here\n2,no", "some of: 1, 2", {"roles": 1}, 2),
        ("id\ttime\tsaid\n1\t3.5\tlook\n2\t4.5\tno", "text_column", {"text_column": "said"}, 2),
        ("who\twhat\nMother\tlook\nChild\tno", "text_column", {"text_column": "what"}, 1),
        ("h ə | l oʊ # w ɜː l d\nð ə # d ɔ ɡ", "word_separator", {"word_separator": "#"}, 4),
        ("h ə l oʊ w ɜː l d", "word_separator = ' '", {"word_separator": " "}, 8),
        ("hə-loʊ wɜːld", "syllable_separator", {"syllable_separator": "-"}, 2),
        ("h ə l 'oʊ | w 'ɜː l d", "stress_mark", {"stress_mark": "'"}, 2),
    ],
)
def test_setting_suggested_by_error_resolves_it(read, text, advice, settings, word_count):
    with pytest.raises(InputError, match=advice):
        read(text)
    assert len(read(text, **settings).words) == word_count


@pytest.mark.parametrize(
    ("text", "mark"), [("h ə l 'oʊ | ð ə", "'"), ("h ə l oʊ1 | ð ə", 1), ('h@"lo D@', '"')]
)
def test_stress_mark_setting_is_applied(read, text, mark):
    assert read(text, stress_mark=mark).stress.nonzero()[0].tolist() == [3]


@pytest.mark.parametrize("text", ["MOT: ð ə WORD_BOUNDARY\nCHI: n oʊ", "Mother: ðə\nChild: noʊ"])
def test_phonetic_lines_accept_speaker_labels(read, text):
    assert read(text).symbols == ("ð", "ə")


def test_unused_phonetic_column_produces_warning(read):
    table = "gloss,ipa_transcription\nsee,s iː WORD_BOUNDARY"
    assert "text_column = 'ipa_transcription'" in join_warnings(read(table, "a.csv"))
    assert read(table, "a.csv", text_column="ipa_transcription").symbols == ("s", "iː")


def test_undeclared_non_english_text_is_detected(read):
    with pytest.raises(InputError, match="Set language"):
        load_case("unnamed-spanish.txt")
    assert len(load_case("unnamed-spanish.txt", language="es")) == 12
    assert len(load_case("unnamed-spanish.txt", language="en")) >= 7
    assert "Set language" in join_warnings(read("wo ist der ball\nkomm her\nguck mal"))
    assert "language" not in join_warnings(read("hi Zorblat\nlook at the ball\ncome here"))


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ((CASES_DIRECTORY / "rich-text.rtf").read_text(), "a.rtf", "Save it as plain text"),
        ((CASES_DIRECTORY / "rich-text.rtf").read_text(), "a.txt", "Save it as plain text"),
        (b"%PDF-1.7\xff", "a.pdf", "is a PDF"),
        ('[{"gloss": "hi"}]', "a.txt", "is JSON"),
        ("gloss,token_order,utterance_id\ndog,4,1", "a.csv", "line 2: this is a table of tokens"),
    ],
    ids=range(5),
)
def test_unsupported_content_raises_input_error(read, content, name, message):
    with pytest.raises(InputError, match=message):
        read(content, name)


@pytest.mark.parametrize("pattern", ["", "*"])
def test_documentation_files_are_skipped_and_listed(tmp_path, spelt, pattern):
    documentation_names = ["00_readme.txt", "LICENSE.txt", "metadata.csv", "notes.txt"]
    for name in [*documentation_names, "notes_day1.txt"]:
        (tmp_path / name).write_text("hi")
    speech = load_speech(SpeechSettings(corpus=tmp_path / pattern))
    assert spelt(speech) == ["hi"]
    assert [Path(path).name for path in speech.diagnostics["skipped_files"]] == documentation_names
    assert "00_readme.txt" in join_warnings(speech)


def test_warnings_report_excluded_and_incomplete_data(read):
    assert read("look at the ball").diagnostics["cautions"] == []
    assert "Sue (1)" in join_warnings(read("gloss,role\nhi,Mother\nhi,Sue", "a.csv"))
    assert "1 of 2 utterances (50%)" in join_warnings(read("look xxx\nhi"))
    assert "unknown for 1 of 2" in join_warnings(read("gloss,target_child_age\nhi,9\nhi,", "a.csv"))
    assert "single word" in join_warnings(read("look\nhere\n" * 25))


def test_manchester_has_twelve_children_in_age_order(data):
    speech = load_speech(SpeechSettings(corpus=data / "chat/Manchester.zip"))
    assert (
        len(compute_corpus_statistics(speech)["children"])
        == len(speech.child_speech.children)
        == 12
    )
    assert (speech.age[1:] >= speech.age[:-1]).all()
    assert (speech.transcript[1:] >= speech.transcript[:-1]).all()
    assert len(set(speech.transcript.tolist())) == 804


def test_common_words_are_not_dropped():
    assert len(load_case("everyday-words.cha")) == 9


def test_guessed_words_are_counted(read):
    speech = read("look at the blorp\nit is a blorp\nblorp 7")
    assert (speech.diagnostics["guessed_words"], speech.diagnostics["guessed_tokens"]) == (
        {"blorp": 2},
        2,
    )
    assert "was guessed (blorp)" in join_warnings(speech)
