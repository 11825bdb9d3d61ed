"""Exports of other tools: token tables, treebanks, BabyLM, ELAN and Praat."""

from pathlib import Path

import pytest

from firstwords.agents.core.errors import InputError
from firstwords.agents.speech.corpora.load import load_speech
from firstwords.agents.speech.settings import SpeechSettings

CASES_DIRECTORY = Path(__file__).parent / "cases"
BABYLM_UTTERANCES = ["do you want some pear", "here you go", "shoes on please"]
WORD_ROW_UTTERANCES = ["sit down here", "the soup is very hot", "blow"]
TURNS = [("MOT", "look here"), ("MOT", "look here"), ("CHI", "no"), ("FAT", "a big dog")]
CAREGIVER_UTTERANCES = ["look here", "look here", "a big dog"]
TEXTGRID = 'File type = "ooTextFile"\nObject class = "TextGrid"\n\nxmin = 0\ntext = "é"\n'


@pytest.mark.parametrize(
    ("name", "settings", "expected"),
    [
        ("word-rows.tsv", {}, WORD_ROW_UTTERANCES),
        ("word-rows.tsv", {"text_column": "word"}, WORD_ROW_UTTERANCES),
        ("word-rows.tsv", {"text_column": "utterance"}, WORD_ROW_UTTERANCES),
        ("speaker-comment.conllu", {"roles": "Mother"}, ["what is that", "a big truck"]),
        ("speaker-comment.conllu", {}, ["what is that", "a big truck"]),
        ("babylm.train", {}, BABYLM_UTTERANCES),
        ("babylm.train", {"format": "text"}, BABYLM_UTTERANCES),
        ("elan-participant.txt", {"roles": "Mother"}, ["look at the boat", "it can float"]),
        ("elan-participant.txt", {}, ["look at the boat", "it can float"]),
    ],
)
def test_export_yields_caregiver_utterances(spelt, name, settings, expected):
    assert spelt(load_speech(SpeechSettings(corpus=CASES_DIRECTORY / name, **settings))) == expected


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("utt_id,speaker,word", "{number},{speaker},{word}"),
        ("SentenceID,TokenID,speaker,Token", "s{number},{position},{speaker},{word}"),
        ("utterance,speaker,form", "{number},{speaker},{word}"),
        ("word_index,speaker,word", "{index},{speaker},{word}"),
        ("utterance_number,speaker,gloss", "{number},{speaker},{word}"),
        ("sent_id,word_id,speaker,text", "{number},{number}{position},{speaker},{word}"),
        ("speaker,Wort,utterance", "{speaker},{word},{text}"),
        ("utterance_id,speaker,word,gloss", "{number},{speaker},{word},{text}"),
        ("utt,w_nr,speaker,pos,sentence", "{number},{position},{speaker},N,{text}"),
        ("utterance_id,token_order,speaker,utterance", "{number},{position},{speaker},{text}"),
    ],
)
@pytest.mark.parametrize("name", ["a.csv", "a.txt"])
def test_word_rows_are_grouped_into_utterances(read, spelt, header, row, name):
    rows = [
        row.format(
            number=number, index=index, position=index + 1, speaker=speaker, word=word, text=text
        )
        for number, (speaker, text) in enumerate(TURNS, 1)
        for index, word in enumerate(text.split())
    ]
    # The IDs restart, as they do where transcripts are concatenated.
    assert spelt(read("\n".join([header, *rows, *rows]), name)) == CAREGIVER_UTTERANCES * 2


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("utt_id,word,utterance\n1,dog,the dog\n2,dog,the dog", ["the dog", "the dog"]),
        ("utt_id,position,word,text\n1,2,dog,the dog\n2,1,go,go on", ["the dog", "go on"]),
        ("utterance_id,gloss\n1,look\n2,no\n1,yes", ["look", "no", "yes"]),
        ("utt,w_nr,word\n2,2,dog\n1,1,go\n2,1,my\n1,2,on", ["my dog", "go on"]),
        ("utt,word\n1,go\n１,on\n2,no\n2,no", ["go on", "no no"]),
        ("utt,word\n1,do\n1,n't\n1,go\n1,!", ["don't go"]),
        ("utt,speaker,word\n1,MOT,go\n1,MOT,on\n1,CHI,no", ["go on"]),
        ("utt,speaker,word\n1,MOT,go\n1,,on\n2,CHI,no", ["go on"]),
    ],
)
def test_only_rows_of_one_utterance_are_joined(read, spelt, table, expected):
    assert spelt(read(table, "a.csv")) == expected


def build_treebank(comments, misc="_"):
    lines = []
    for speaker, text in TURNS:
        fields = {"speaker": speaker, "years": 2 if speaker == "CHI" else 31}
        lines.append(comments.format(**fields))
        lines += [
            "\t".join([str(index), word, *"_" * 7, misc.format(**fields)])
            for index, word in enumerate(text.split(), 1)
        ]
    return "\n".join(lines)


@pytest.mark.parametrize(
    ("comments", "misc"),
    [
        ("# speaker_id = {speaker}", "_"),
        ("# Speaker: {speaker}", "_"),
        ("#participant={speaker}", "_"),
        ("# speakerRole = {speaker}\n# speaker = {years}", "_"),
        ("# addressee = CHI\n# locuteur = {speaker}", "_"),
        ("# speaker = {speaker}\n# speaker_age = {years}", "_"),
        ("# sent_id = 1", "Speaker={speaker}"),
    ],
)
def test_treebank_speaker_is_found_under_any_key(read, spelt, comments, misc):
    speech = read(build_treebank(comments, misc), "a.conllu")
    assert (spelt(speech), speech.speakers) == (CAREGIVER_UTTERANCES, ("Mother", "Father"))
    assert str(speech.age[0]) == "nan"


@pytest.mark.parametrize(
    "comment", ["age = 1;06.00", "target_child_age = 18.00037", "age_days = 548", "speaker_age=18"]
)
def test_treebank_child_age_is_found_under_any_key(read, comment):
    text = build_treebank(f"# speaker = {{speaker}}\n# target_child_name = Pia\n# {comment}")
    speech = read(text, "a.conllu")
    assert (speech.children, speech.age.tolist()) == (("Pia",), [18] * 3)


def test_fractional_speaker_age_is_child_age(read):
    text = "# speaker = MOT\n# speaker_age = 18.5\n" + "\t".join(["1", "hi", *"_" * 8])
    assert read(text, "a.conllu").age.tolist() == [18.5]


def test_treebank_with_named_speakers_requires_roles(read):
    text = build_treebank("# speaker = S{years}")
    with pytest.raises(InputError, match="Set roles to 'all' or to some of: S2, S31"):
        read(text, "a.conllu")
    assert len(read(text, "a.conllu", roles="S31")) == 3
    assert len(read(build_treebank("# speaker = Rita"), "a.conllu")) == 4


def test_babylm_paths_identify_transcripts_and_children(read):
    paths = ["Brown/Adam/1", "Brown/Adam/2", "Hall/Adam/1", "Brown/Eve/1"]
    text = "".join(
        f"= = = childes/{path}.cha = = =\n*MOT:\thi [waves].\n%int:\tsoftly\n][leaves]\n"
        for path in paths
    )
    speech = read(text, "childes.train")
    assert speech.children == ("Brown/Adam", "Eve", "Hall/Adam")
    assert (len(speech.words), len(set(speech.transcript))) == (4, 4)


def test_headings_in_plain_text_are_not_speech(read, spelt):
    text = "= = = PG123 = = =\nlook here\n== Chapter two ==\nyes"
    assert spelt(read(text, "gutenberg.train")) == ["look here", "yes"]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("", "{speaker}\tRita\t{time}000\t{time}500\t500\t{text}"),
        ("", "{speaker}\t00:00:0{time}.000\t{time}.0\t00:00:0{time}.500\t{time}.5\t{text}"),
        ("Session 1\n", "{speaker}\tRita\t{time}000\t{text}"),
        ("", "tier{speaker}1\t{speaker}\t{time}.0\t{time}.5\t{text}"),
        ("", "utterance@{speaker}\tP{time}\t{time}.0\t{time}.5\t{text}"),
        ("", "{speaker}\tRita\t{time}.0\t{time}.5\t{text}\ta.eaf\t/data/a.eaf"),
        ("", '"{speaker}","Rita",{time}.0,{time}.5,"{text}"'),
        ('"#file:///a.wav -- offset: 0, duration: 9"\n', "{speaker}\tRita\t{time}\t9\t{text}"),
        ("", "{speaker}\tRita\t{time}\t9\t{text}\nmor@{speaker}\t\t{time}\t9\tnoun"),
        ("", "tx@{speaker}\t{speaker}\t{time}\t9\t{text}\nft@{speaker}\t{speaker}\t{time}\t9\tno"),
        ("", "{speaker}\tRita\t{time}\t9\t{text}\n{speaker}\tRita\t{time}\t9\t"),
        (
            "Begin Time - msec\tEnd Time - msec\tMOT\tCHI\tFAT",
            "{time}\t9\t{MOT}\t{CHI}\t{FAT}",
        ),
    ],
)
@pytest.mark.parametrize("name", ["a.txt", "a.csv"])
def test_elan_export_is_read_in_temporal_order(read, spelt, header, row, name):
    annotations = [("MOT", 1, "look here"), ("MOT", 4, "yes"), ("CHI", 2, "no"), ("FAT", 3, "go")]
    rows = [
        row.format_map(
            dict.fromkeys(("MOT", "CHI", "FAT"), "")
            | {speaker: text, "speaker": speaker, "time": time, "text": text}
        )
        for speaker, time, text in annotations
    ]
    assert spelt(read("\n".join([header, *rows]), name)) == ["look here", "go", "yes"]


def test_elan_export_with_named_tiers_requires_roles(read, spelt):
    text = "Rita\t\t1\t2\tlook here\nTeo\t\t3\t4\tno"
    with pytest.raises(InputError, match="some of: Rita, Teo"):
        read(text)
    assert spelt(read(text, roles="Rita")) == ["look here"]


def test_speech_with_numbers_is_not_elan_export(read, save):
    assert read("ready, 1, 2, go", dictionary=save("1 W AH1 N\n2 T UW1")).words.size == 4


def test_concatenated_elan_exports_keep_file_order(read, spelt):
    text = "MOT\tRita\t5\t6\tlook\nFAT\tTom\t7\t8\there\nMOT\tRita\t1\t2\tyes"
    assert spelt(read(text)) == ["look", "here", "yes"]


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (TEXTGRID, "a.TextGrid", "Praat TextGrid.*Down to Table"),
        (TEXTGRID, "a.txt", "Praat TextGrid.*Down to Table"),
        (TEXTGRID.encode("utf-16"), "a.txt", "Praat TextGrid"),
        (b"\xfe\xff" + TEXTGRID.encode("utf-16-be"), "a.txt", "Praat TextGrid"),
        ('File type = "ooTextFile short"\n"TextGrid"\n\n0\n', "a.txt", "Praat TextGrid"),
        ('"Praat chronological TextGrid text file"\n0 1', "a.txt", "Praat TextGrid"),
        (b"ooBinaryFile\x08TextGrid\0\0", "a", "Praat TextGrid"),
        ("<ANNOTATION_DOCUMENT/>", "a.eaf", "ELAN.*Tab-delimited Text"),
        ('<?xml version="1.0"?>\n<ANNOTATION_DOCUMENT/>', "a.xml", "ELAN.*Tab-delimited Text"),
        ('<?xml version="1.0"?>\n<CHAT xmlns="x"/>', "a.xml", r"TalkBank XML.*\.cha"),
        ('<TEI xmlns="x"><u>hi</u></TEI>', "a.xml", "is XML. Export"),
    ],
)
def test_unsupported_format_error_names_conversion(read, content, name, message):
    with pytest.raises(InputError, match=message):
        read(content, name)


def test_directory_of_textgrids_error_names_conversion(save):
    with pytest.raises(InputError, match=r"a\.TextGrid is a Praat TextGrid"):
        load_speech(SpeechSettings(corpus=save(TEXTGRID, "a.TextGrid").parent))


def test_praat_table_is_read(read, spelt):
    table = "tmin\ttier\ttext\ttmax\n0.5\tRita\tlook here\t1.5\n2\tTeo\tno\t3\n"
    assert spelt(read(table, "a.Table", roles="Rita")) == ["look here"]
