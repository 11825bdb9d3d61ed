import pytest

from firstwords.agents.core.errors import InputError
from firstwords.agents.speech.corpora.load import load_speech
from firstwords.agents.speech.corpora.write import format_utterances
from firstwords.agents.speech.settings import SpeechSettings

NATIVE_LINES = ["HH.AH0|L.OW1 B.EY1|B.IY0", "G.OW1"]


@pytest.mark.parametrize(
    ("text", "settings"),
    [
        ("\ufeffHH.AH0|L.OW1  B.EY1|B.IY0 \r\n\r\n\tG.OW1", {}),
        ("hh.ah0|l.ow1 b.ey1|b.iy0\rg.ow1\r", {}),
        ("HH.AH0/L.OW1 B.EY1/B.IY0\nG.OW1", {}),
        (
            "HH AH0 - L OW1 # B EY1 - B IY0\nG OW1",
            {"word_separator": "#", "syllable_separator": "-"},
        ),
        ("HH_AH0.L_OW1 B_EY1.B_IY0\nG_OW1", {"phone_separator": "_"}),
        ("hh ah0 ;esyll l ow1 ;esyll ;eword b ey1 ;esyll b iy0 ;eword\ng ow1 ;esyll ;eword", {}),
        ("“Hello, Baby!”\n\nGo… [waves]", {}),
    ],
)
def test_equivalent_notations_give_same_utterances(read, text, settings):
    assert format_utterances(read(text, **settings)) == NATIVE_LINES


def test_digits_and_bars_can_be_phones(read):
    speech = read("m1/n@ |a/b1\n" + "ka/sa/ka/sa/ka/sa/ka/sa/ka/sa\n")
    assert format_utterances(speech)[0] == "m.1|n.@ ｜.a|b.1"
    assert (speech.has_stress, speech.language, speech.function_words) == (False, None, None)


def test_unsyllabified_corpus_uses_phone_units(read):
    speech = read("D6 bUk\nlUk\n")
    assert (speech.unit, speech.symbols) == ("phone", ("D", "6", "b", "U", "k", "l"))
    with pytest.raises(InputError, match="Set unit = 'phone'"):
        read("D6 bUk\nlUk\n", unit="syllable")


def test_diacritics_stay_attached_to_phone(read):
    assert read("t͡ʃaː/pʰɛ̃\n", unit="phone").symbols == ("t͡ʃ", "aː", "pʰ", "ɛ̃")


def test_plain_text_punctuation_is_removed(read, spelt):
    speech = read("That’s Mr. Bear's -- 'ball'\nA merry-go-round\nsalt & pepper\n...\n")
    assert spelt(speech) == ["that's mr bear's ball", "a merry-go-round"]
    assert speech.diagnostics["dropped"] == {"no words": 1, "unknown word": 1}


def format_conllu_row(word_id, form, misc="_"):
    return "\t".join([word_id, form, *"_" * 7, misc])


CONLLU = "\n".join(
    [
        *("# speaker_role = Mother", "# speaker_age = 30.5"),
        *(
            format_conllu_row("1-2", "That's"),
            format_conllu_row("1", "That"),
            format_conllu_row("2", "is"),
            format_conllu_row("2.1", "ghost"),
        ),
        *(format_conllu_row("3", "it", "SpaceAfter=No"), format_conllu_row("4", "!"), ""),
        *(
            "# speaker_role = Target_Child",
            "# speaker_age = 20",
            format_conllu_row("1", "Ball"),
            "",
        ),
        *("# speaker_role = Father", "# speaker_age = 20"),
        *(
            format_conllu_row("1", "Do"),
            format_conllu_row("2", "n't"),
            format_conllu_row("3", "go"),
            "",
        ),
    ]
)


@pytest.mark.parametrize(
    "text", [CONLLU, CONLLU.replace("\n\n", "\n"), CONLLU.replace("\n", "\r\n\r\n")]
)
def test_conllu_yields_surface_words(read, spelt, text):
    speech = read(text, "a.conllu")
    assert spelt(speech) == ["don't go", "that's it"]
    assert (speech.age.tolist(), speech.speakers) == ([20, 30.5], ("Father", "Mother"))


CSV = """gloss,speaker_role,target_child_name,target_child_age
"well, hello",Mother,Al,20.5
ball,Target_Child,Al,20.5
go,Father,Al,NA
"""


@pytest.mark.parametrize(
    "text",
    [
        CSV,
        "\ufeff" + CSV.replace("\n", ",,\r\n,,,,,\r\n"),
        "My export\n\n" + CSV.replace("gloss,speaker_role", " Gloss ,Speaker Role"),
        "sep=;\n" + CSV.replace(",", ";").replace(".", ","),
        CSV.replace(",", "\t").replace("20.5", "1;08.15"),
        CSV + CSV.splitlines()[0],
    ],
)
def test_csv_spreadsheet_variants_are_parsed(read, spelt, text):
    speech = read(text, "a.csv")
    assert spelt(speech) == ["well hello", "go"]
    assert (speech.children, speech.age[0], speech.diagnostics["read"]) == (("Al",), 20.5, 3)


def test_csv_column_settings_select_columns(read, spelt):
    text = "who,said\nmother,hi\nchild,no\n"
    assert spelt(read(text, "a.csv", text_column="said", role_column="who")) == ["hi"]


def test_each_unlabelled_file_is_one_caregiver(save, spelt):
    speech = load_speech(SpeechSettings(corpus=[save("hi", "mum.txt"), save("G.OW1", "dad.txt")]))
    assert (spelt(speech), speech.speakers) == (["hi", "go"], ("mum", "dad"))
    with pytest.raises(InputError, match="separate corpora"):
        load_speech(SpeechSettings(corpus=[save("hi"), save("ka/sa")]))


def test_non_utf8_file_requires_encoding_setting(read, spelt):
    for encoding in ("cp1252", "utf-16", "utf-16-le"):
        encoded = "hi\nthat’s a café".encode(encoding)
        assert spelt(read(encoded, encoding=encoding)) == ["hi", "that's a café"]
        with pytest.raises(InputError, match=r"corpus\.txt.*set encoding"):
            read(encoded)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.txt", " \n\n", "a.txt is empty"),
        ("a.txt", "G.OW1\nB.IY1\nB.QQ1.G", "a.txt, line 3: .*'QQ1' is not an ARPAbet phone"),
        ("a.txt", "G.OW1\n\nB.IY1| G.OW1", "a.txt, line 3: .*a phone is missing"),
        ("a.txt", "ka.sa pe.ro", "Set phone_separator = '.' or syllable_separator = '.'"),
        ("a.txt", "ka/sa pe|ro", "Set syllable_separator"),
        ("a.txt", "g ow ;eword\ng ow ;esyll", "a.txt, line 2: an utterance must end in ;eword"),
        ("a.txt", "quieres zumo\n" * 10 + "no", "Set language"),
        ("a.conllu", "# text = hi\n1\thi", "a.conllu, line 2: "),
        ("a.csv", "glos,age\nhi,2", "no column 'gloss'.*Did you mean 'glos'"),
        ("a.csv", "gloss,x\nwell, hi,2", "a.csv, line 2: expected 2 cells.*got 3"),
        ("a.csv", 'gloss,x\n"hi,2\ngo,3', "a.csv, line 2: .*quotation marks"),
        ("a.csv", "gloss,target_child_age\nhi,two", "a.csv, line 2: a child's age must.*'two'"),
        ("a.csv", "gloss,x\n", "no utterance is left"),
        ("a.xlsx", "PK\3\4", "Save it as CSV"),
    ],
)
def test_invalid_file_raises_input_error(read, name, text, message):
    with pytest.raises(InputError, match=message):
        read(text, name)


@pytest.mark.parametrize(
    ("name", "message"),
    [("gone/", "does not exist"), ("*.cha", "No file matches"), (".", "contains no corpus files")],
)
def test_missing_file_raises_input_error(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        load_speech(SpeechSettings(corpus=tmp_path / name))


def test_utterance_length_limit_admits_laboratory_streams(read):
    assert len(read("bi/da/ku " * 10_000).units) == 30_000
    with pytest.raises(InputError, match=r"line 2: .*at most 100,000 syllables; got 120,000"):
        read("bi/da\n" + "bi/da/ku " * 40_000)


def test_child_name_variants_are_merged(read):
    speech = read("gloss,target_child_name\nhi,Al\nhi,al \nhi,Al.\nhi,Ａｌ", "a.csv")
    assert speech.children == ("Al",)


def test_speaker_column_is_detected(read):
    text = "gloss,Speaker\nhi,MOT\nno,CHI"
    assert len(read(text, "a.csv")) == 1
    assert len(read(text, "a.csv", role_column="speaker", roles="MOT")) == 1
    assert len(read(text, "a.csv", roles="all")) == 2
