import io
import zipfile

import pytest

from firstwords.agents.core.errors import InputError
from firstwords.agents.speech.corpora.describe import compute_corpus_statistics
from firstwords.agents.speech.corpora.load import load_speech
from firstwords.agents.speech.readers.chat_markup import parse_main_tier
from firstwords.agents.speech.settings import SpeechSettings


def build_chat(*tiers, age="2;00.00", name="", study="Home", language="eng"):
    return "\n".join(
        [
            "@UTF8",
            "@Begin",
            f"@Languages:\t{language}",
            f"@Participants:\tCHI {name} Target_Child, MOT Mother, FAT Father, TOY Toy",
            f"@ID:\t{language}|{study}|CHI|{age}||||Target_Child|||",
            *tiers,
            "@End\n",
        ]
    )


def build_zip(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("tier", "expected"),
    [
        ("<the ball> [/] the ball .", "the ball the ball"),
        ("<the dog> [//] the cat .", "the dog the cat"),
        ("gonna [: going to] fall .", "gonna fall"),
        ("no [x 3] .", "no no no"),
        ("oh <come on> [x 2] now !", "oh come on come on now"),
        ("+< no [!] [x 2] .", "no no"),
        ("(be)cause d(o) y(ou) ?", "because do you"),
        ("ice+cream thank_you .", "ice cream thank you"),
        ("rhi:no doggie@c ↑look ‡ o^kay (.) now (1.5) . \x151_2\x15", "rhino doggie look okay now"),
        ("&=laughs look &*CHI:mhm it 0is here .", "look it here"),
        ("&-um see [=! points] it [* m] . [+ bch]", "um see it"),
        ("it's an a@l +...", "it's an a."),
        ('+" ⌈2 come ⌉2 “here”\n\tplease +/.', "come here please"),
    ],
)
def test_markup_is_removed(read, spelt, tier, expected):
    assert spelt(read(build_chat(f"*MOT:\t{tier}"), "a.cha")) == [expected]


@pytest.mark.parametrize("code", ["xxx", "yyy", "www", "xx", "yy"])
def test_unintelligible_utterance_is_dropped_and_counted(read, spelt, code):
    speech = read(build_chat(f"*MOT:\tlook {code} there .", "*MOT:\thi .", "*MOT:\t0 ."), "a.cha")
    assert spelt(speech) == ["hi"]
    assert speech.diagnostics["dropped"] == {"unintelligible": 1, "no words": 1}


def test_letter_is_pronounced_by_name(read):
    assert read(build_chat("*MOT:\ta@l ."), "a.cha").symbols == ("EY",)


def test_stuttered_onset_is_removed():
    assert parse_main_tier("↫b-b↫ball .") == ("ball", "")


FAMILY_CHAT = build_chat(
    "*MOT:\tone .", "%mor:\tbroken|", "@Comment:\tlater", "*CHI:\ttwo .", "*TOY:\tthree .",
    "*FAT:\tfour .", "*MOT:\t[- spa] cinco .",
)  # fmt: skip


@pytest.mark.parametrize(
    ("roles", "expected"),
    [
        (None, ["one", "four"]),
        ("father", ["four"]),
        (["Target Child", "Grandmother"], ["two"]),
        ("all", ["one", "two", "three", "four"]),
    ],
)
def test_roles_setting_selects_speakers(read, spelt, roles, expected):
    speech = read(FAMILY_CHAT, "a.cha", roles=roles)
    assert spelt(speech) == expected
    assert (
        speech.diagnostics["read"] == 5 == len(speech) + sum(speech.diagnostics["dropped"].values())
    )


def test_misspelled_role_is_rejected(read):
    with pytest.raises(InputError, match="Did you mean 'Mother'"):
        read(FAMILY_CHAT, "a.cha", roles="Mothr")


STUDY_FILES = {
    "Home/Zoe/a.cha": build_chat("*MOT:\tfour .", age="1;06."),
    "Home/Al/a.cha": build_chat("*MOT:\tthree .", age="2;06.15"),
    "Home/Al/b.CHA": build_chat("*MOT:\tone .", "*MOT:\ttwo .", age="2;00.00"),
    "Home/notes.txt": "about the study",
    "__MACOSX/Home/Al/._a.cha": "\0\5\26",
}


@pytest.fixture(params=["zip", "directory", "glob"])
def study(request, tmp_path):
    root = tmp_path / "study [1]"
    for name, text in STUDY_FILES.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    (tmp_path / "study.zip").write_bytes(build_zip(STUDY_FILES))
    corpus_paths = {
        "zip": tmp_path / "study.zip",
        "directory": root,
        "glob": root / "**/*.[cC][hH][aA]",
    }
    return corpus_paths[request.param]


def test_pooled_children_are_ordered_by_age(study, spelt):
    speech = load_speech(SpeechSettings(corpus=study))
    assert spelt(speech) == ["four", "one", "two", "three"]
    assert speech.age.tolist() == [18, 24, 24, 30.5]
    assert speech.transcript.tolist() == [0, 1, 1, 2]
    assert compute_corpus_statistics(speech)["children"] == {
        "Al": {"utterances": 3, "min_age": 24, "max_age": 30.5},
        "Zoe": {"utterances": 1, "min_age": 18, "max_age": 18},
    }


def test_child_filter_and_inclusive_age_filter_apply(study, spelt):
    age_filtered = load_speech(SpeechSettings(corpus=study, min_age=18, max_age=24))
    assert spelt(age_filtered) == ["four", "one", "two"]
    assert spelt(load_speech(SpeechSettings(corpus=study, children="zoe"))) == ["four"]
    with pytest.raises(InputError, match=r"no utterance is left.*months"):
        load_speech(SpeechSettings(corpus=study, max_age=3))


def test_skipped_files_are_listed(read):
    (skipped_path,) = read(build_zip(STUDY_FILES), "a.zip").diagnostics["skipped_files"]
    assert skipped_path.endswith("notes.txt")


def test_same_name_in_two_studies_is_qualified(read):
    files = {f"{study}.cha": build_chat("*MOT:\thi .", name="Al", study=study) for study in "AB"}
    assert read(build_zip(files), "a.zip").children == ("A/Al", "B/Al")


def test_target_child_code_need_not_be_chi(read):
    text = (
        build_chat("*MOT:\thi .").replace("CHI", "MAG").replace(" Target_Child,", " Target Child,")
    )
    speech = read(text, "a.cha")
    assert (speech.children, speech.age.tolist()) == (("MAG",), [24])


def test_bom_crlf_and_spaces_do_not_change_checksum(read):
    windows_text = "\ufeff" + FAMILY_CHAT.replace("\t", "    ").replace("\n", " \r\n\r\n")
    assert read(windows_text, "Al/a.cha").checksum == read(FAMILY_CHAT, "Al/a.cha").checksum


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "a.cha", "a.cha is empty"),
        ("<!DOCTYPE html><html>Log in</html>", "a.cha", "a.cha is a web page"),
        ("<!DOCTYPE html><html>Log in</html>", "a.zip", "a.zip is not a readable zip"),
        ("", "a.zip", "a.zip is not a readable zip"),
        (build_zip(STUDY_FILES)[:-40], "a.zip", "a.zip is not a readable zip"),
        (build_zip({"a.pdf": "x"}), "a.zip", "a.zip contains no corpus files"),
        (build_zip({"b.cha": ""}), "a.zip", "a.zip/b.cha is empty"),
        ("just some words", "a.cha", "a.cha, line 1: a CHAT line must start"),
        (build_chat("*MOT hi ."), "a.cha", "a.cha, line 6: a CHAT line must start"),
        (build_chat("*MOT:\tno [x 999999999] ."), "a.cha", "a.cha, line 6: .* exceeds the limit"),
        (build_chat("*CHI:\thi ."), "a.cha", "Set roles to 'all' or to some of: Target_Child"),
    ],
    ids=range(11),
)
def test_invalid_file_raises_input_error(read, content, name, message):
    with pytest.raises(InputError, match=message):
        read(content, name)


def test_zip_size_limit_applies_to_uncompressed_size(read, monkeypatch):
    monkeypatch.setattr("firstwords.agents.speech.readers.files.MAX_CORPUS_BYTES", 10_000)
    with pytest.raises(InputError, match="contains 20,000 bytes"):
        read(build_zip({"a.cha": "a" * 20_000}), "a.zip")


@pytest.mark.parametrize(
    ("tier", "expected"),
    [
        ("&fr &um &~st &~gaga &-uh frog .", "um gaga uh frog"),
        ("∆fa∆ster ▁low▁ in∙hale ba/by un#tie ☺yes☺ .", "faster low inhale baby untie yes"),
        ("ab@k b@ls a@l's t@l+shirt .", "a. b b's a's t shirt"),
        ("more@sas ice+cream@sl .", "more"),
        ("hello@s:eng dog$n •12_34• .", "hello dog"),
        ("yyy [: dog] .", "yyy"),
    ],
)
def test_word_level_markup_is_removed(tier, expected):
    assert parse_main_tier(tier, "en") == (expected, "en")


@pytest.mark.parametrize(
    ("tier", "language"),
    [("pan@s:spa .", "es"), ("the pan@s .", "mul"), ("[- spa] el pan@s:spa .", "es")],
)
def test_language_markers_set_utterance_language(tier, language):
    assert parse_main_tier(tier, "en")[1] == language


def test_only_adult_relatives_are_caregivers(read, spelt):
    headers = "@Participants:\tAUN Relative, COU Relative\n@ID:\teng|x|COU|5;00.||||Relative|||"
    assert spelt(read(f"{headers}\n*AUN:\tyes .\n*COU:\tno .")) == ["yes"]


def test_missing_child_name_is_inferred_from_directory(read):
    files = {
        f"data/{index}.cha": build_chat("*MOT:\thi .", name=child_name)
        for index, child_name in enumerate(["Al", "CHI", ""])
    }
    assert read(build_zip(files), "a.zip").children == ("Al",)


def test_concatenated_transcripts_use_separate_headers(read):
    concatenated = build_chat("*MOT:\thi .", name="Al") + build_chat(
        "*MOT:\tgo .", name="Bo", age="1;00."
    )
    speech = read(concatenated, "a.cha")
    assert (speech.children, speech.age.tolist()) == (("Al", "Bo"), [12, 24])
