"""Transcripts, tables and lists in manually typed and exported layouts."""

import pytest

from firstwords.agents.core.errors import InputError
from firstwords.agents.speech.corpora.write import format_utterances
from firstwords.agents.speech.settings import SpeechSettings
from firstwords.agents.speech.text_input import find_guessed_words, transcribe_sentences
from firstwords.analysis.children.norms import load_norms

PLAIN_TEXT = "Look at the dog.\nHe is big!\n"
EXPECTED_UTTERANCES = ["look at the dog", "he is big"]


def build_dialogue(mother_label, child_label):
    return f"{mother_label}Look at the dog.\n{child_label}Doggy.\n{mother_label}He is big!\n"


@pytest.mark.parametrize(
    "preamble",
    [
        "Transcript of session 3\n",
        "Bath Time\n\n",
        "Playing with Leo\n=====\n",
        "Leo, age 2;3, at home\n\n",
        "**At home**\n\n",
        "Title: Play\nDate: 3 May 2021\n",
        "---\ntitle: play\nauthor: me\n---\n",
        "Mother: Anna Smith\nChild: Leo Smith\nDate: 2021-03-04\n\n",
        "<!-- a note\nto myself -->\n",
        "```text\n",
    ],
)
@pytest.mark.parametrize("body", [PLAIN_TEXT, build_dialogue("Mother: ", "Child: ")])
def test_preamble_is_excluded(read, spelt, preamble, body):
    assert spelt(read(preamble + body)) == EXPECTED_UTTERANCES


def test_title_produces_warning_unless_punctuated(read, spelt):
    assert "'Hello Teddy'" in read("Hello Teddy\n\n" + PLAIN_TEXT).diagnostics["cautions"][0]
    assert spelt(read("Hello Teddy.\n\n" + PLAIN_TEXT)) == ["hello teddy", *EXPECTED_UTTERANCES]


@pytest.mark.parametrize(
    "text",
    [
        "hello there\n\nlook at it\nhe is big",
        "Hello there\n\nLook at it\n\nHe is big",
        "Good Boy\nlook at it\nhe is big",
        "hello\nlook at it\n---\nhe is big",
        "hello\nNote: he cries\nlook at it\nhe is big",
        "oh no :(\nlook at it\nhe is big :)",
        "B is for ball\nC is for cat\nD is for dog",
    ],
)
def test_speech_is_not_detected_as_preamble(read, text):
    assert len(read(text)) == 3


@pytest.mark.parametrize(
    "labels",
    [
        ("Mum - ", "Leo - "),
        ("- Mother: ", "- Child: "),
        ("> Mother: ", "> Child: "),
        ("001 MOT: ", "002 CHI: "),
        ("Mother. ", "Child. "),
        ("Anna (mother): ", "Leo (child): "),
        ("Mother to child: ", "Child to mother: "),
    ],
)
def test_speaker_label_styles_are_detected(read, spelt, labels):
    assert spelt(read(build_dialogue(*labels))) == EXPECTED_UTTERANCES


@pytest.mark.parametrize(
    ("first_label", "second_label"),
    [("[S_0]: ", "[S_1]: "), ("M ", "C "), ("Speaker 1  0:03\n", "Ann Lee  0:05\n")],
)
def test_labels_without_known_role_require_roles_setting(read, spelt, first_label, second_label):
    with pytest.raises(InputError, match="Set roles"):
        read(build_dialogue(first_label, second_label))
    assert (
        spelt(
            read(
                build_dialogue(first_label, second_label),
                roles=first_label.split("  ")[0].strip("[]: "),
            )
        )
        == EXPECTED_UTTERANCES
    )


def test_multiple_turns_on_one_line_are_split(read, spelt):
    assert (
        spelt(read(build_dialogue("Mother: ", "Child: ").replace("\n", " "))) == EXPECTED_UTTERANCES
    )


@pytest.mark.parametrize(
    "line",
    [
        "Look at the dog. (she picks up\nthe toy)",
        "Look [she walks\nover to\nthe window] at the dog.",
        "*she picks up\nthe toy* Look at the dog.",
        "*Look* at *the dog*.",
        "*lacht* Look at the *giggles* dog. *rit*",
        "**laughs** Look at the dog /sighs/",
        "a) Look at the dog 00:01:02",
        "10:32 AM Look at the dog. // loudly",
        "utt_001\tLook at the [dog](https://example.org)",
        "Look (.) at th- the (0.5) do:g",
    ],
)
def test_markup_is_removed(read, spelt, line):
    assert spelt(read(line + "\nHe is big!")) == EXPECTED_UTTERANCES


@pytest.mark.parametrize("marker", ["???", "___", "***", "(  )", "(dog?)", "[NAME]", "[crosstalk]"])
def test_unintelligible_marker_drops_utterance(read, marker):
    assert read(f"look at the {marker}\nhe is big").diagnostics["dropped"] == {"unintelligible": 1}


def test_multiline_annotation_preserves_line_numbers(read):
    with pytest.raises(InputError, match="line 3"):
        read("(she picks up\nthe toy)\nno [x 999999]")


def test_wrapped_subtitle_is_one_utterance(read, spelt):
    first = "intro\n00:00:01,000 --> 00:00:02,000\nLook\nat\nthe dog.\n\n"
    assert (
        spelt(read(first + "2\n00:00:03,000 --> 00:00:04,000\n- He is big!", "a.srt"))
        == EXPECTED_UTTERANCES
    )


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ('"gloss" "speaker_role"', '"{index}" "{text}" "{speaker}"'),
        ("gloss\tspeaker_role", "{index}\t{text}\t{speaker}"),
        ("Tier,Begin Time - ss.msec,Annotation", "{speaker},{index}.5,{text}"),
        ("", "{speaker}\t\t00:00:0{index}.100\t{index}.1\t{text}"),
        ("", "{index},{speaker},{text}"),
        ("", "{text},{speaker}"),
    ],
)
@pytest.mark.parametrize("name", ["a.txt", "a.csv"])
def test_r_and_elan_exports_are_parsed(read, spelt, header, row, name):
    turns = enumerate(
        [("MOT", EXPECTED_UTTERANCES[0]), ("CHI", "doggy"), ("MOT", EXPECTED_UTTERANCES[1])], 1
    )
    rows = [row.format(index=index, speaker=speaker, text=text) for index, (speaker, text) in turns]
    assert spelt(read("\n".join([header, *rows]), name)) == EXPECTED_UTTERANCES


@pytest.mark.parametrize(
    ("column", "age"),
    [
        ("age", "2;03.15"),
        ("Age (months)", "27.5"),
        ("target_child_age", "P2Y3M15D"),
        ("target_child_age", "27.5 months"),
    ],
)
def test_age_formats_are_parsed_as_months(read, column, age):
    assert read(f"gloss,{column}\nhi,{age}", "a.csv").age.tolist() == [27.5]


def test_markdown_fences_around_table_are_ignored(read, spelt):
    assert spelt(read("```csv\ngloss,role\nhi,Mother\n```\n", "a.csv")) == ["hi"]


def test_unitless_age_requires_age_column_setting(read):
    with pytest.raises(InputError, match="set age_column"):
        read("gloss,age\nhi,27", "a.csv", max_age=30)
    assert len(read("gloss,age\nhi,27", "a.csv", max_age=30, age_column="age")) == 1


def test_older_chat_age_header_is_parsed(read):
    headers = "@Participants:\tROS Ross Child, MOT Mother\n@Age of ROS:\t2;6.\n"
    speech = read(headers + "*MOT:\tlook .", "a.cha")
    assert (speech.children, speech.age.tolist()) == (("Ross",), [30])


@pytest.mark.parametrize(
    ("text", "phones"),
    [
        ("ow", "AW1"),
        ("it isnt", "IH1.T IH1|Z.AH0.N.T"),
        ("A big A", "AH0 B.IH1.G EY1"),
        ("*MOT:\tU_S_A .", "Y.UW1 EH1.S EY1"),
    ],
)
def test_informal_english_is_pronounced(read, text, phones):
    assert format_utterances(read(text, stress="dictionary"))[0].removesuffix(".|") == phones


@pytest.mark.parametrize(
    ("language", "text", "spellings", "syllable_count"),
    [
        ("fr", "c' est de l' eau jusqu' à", ["c'est", "de", "l'eau", "jusqu'à"], 5),
        ("it", "dov' è l' acqua", ["dov'è", "l'acqua"], 4),
        ("ru", "иди к ма́ме я б", ["иди", "к‿ма́ме", "я‿б"], 5),
        ("pl", "w domu", ["w‿domu"], 2),
        ("cs", "a v", ["a", "v"], 2),
        ("ca", "col·le", ["colle"], 2),
    ],
)
def test_clitic_attaches_to_host(read, language, text, spellings, syllable_count):
    speech = read(text, language=language)
    assert ([word.spelling for word in speech.vocabulary], len(speech.units)) == (
        spellings,
        syllable_count,
    )
    transcribed = transcribe_sentences(speech, [text], SpeechSettings(language=language))
    assert transcribed.units.tolist() == speech.units.tolist()


@pytest.mark.parametrize("entry", ["casa [ˈka.sa]", "casa 'ka-sa", "casa = k ˈa s a"])
def test_dictionary_punctuation_is_not_parsed_as_phones(read, save, entry):
    speech = read("casa", language="es", dictionary=save(entry))
    assert (speech.symbols, speech.stress.tolist()) == (("k.a", "s.a"), [True, False])


def test_multiple_onsets_on_one_line_are_rejected(read, save):
    with pytest.raises(InputError, match="line 1: give each onset a line"):
        read("sister", onsets=save("S T, T, P"))


def test_guessed_words_in_text_input_are_reported(read):
    speech = read("look at the blorp")
    guesses = find_guessed_words(speech, ["the blorp", "a dog", "the elefant"], SpeechSettings())
    assert list(guesses) == ["elefant"]


def test_wordbank_item_kind_is_not_parsed_as_header(save):
    rows = "data_id,item_kind,item_definition,age,value\n1,word,dog,16,\n2,word,dog,18,produces"
    assert load_norms(str(save(rows))).acquisition_ages == {"dog": pytest.approx(17)}


@pytest.mark.parametrize(
    ("table", "advice"),
    [("word,age,percent\ndog,16,20\ndog,30,60", "'prop'"), ("word,aoa\ndog,2.8", "in years")],
)
def test_invalid_acquisition_ages_raise_input_error(save, table, advice):
    with pytest.raises(InputError, match=advice):
        load_norms(str(save(table)))
