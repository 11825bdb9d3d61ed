"""The languages, roles, ages and children that CHAT headers declare."""

from pathlib import Path

import pytest

from firstwords.agents.speech.corpora.describe import compute_corpus_statistics
from firstwords.agents.speech.corpora.load import load_speech
from firstwords.agents.speech.readers.chat_markup import parse_main_tier
from firstwords.agents.speech.settings import SpeechSettings

CASES_DIRECTORY = Path(__file__).parent / "cases"
BILINGUAL_HEADERS = """@Begin
@Languages:\teng, spa
@Participants:\tCHI Pia Target_Child, MOT Mother, FAT Father
@ID:\teng, spa|Lab|CHI|||||Target_Child|||
@ID:\teng|Lab|MOT|||||Mother|||
@ID:\tspa|Lab|FAT|||||Father|||
"""


def build_transcript(name="Pia", study="Lab", age="1;06.00", sex="", extra_headers=""):
    return (
        f"@Begin\n@Languages:\teng\n@Participants:\tCHI {name} Target_Child, MOT Mother\n"
        f"@ID:\teng|{study}|CHI|{age}|{sex}|||Target_Child|||\n{extra_headers}*MOT:\thi .\n@End\n"
    )


def test_new_language_applies_to_following_utterances(spelt):
    corpus = CASES_DIRECTORY / "new-language.cha"
    speech = load_speech(SpeechSettings(corpus=corpus))
    assert (len(speech), speech.diagnostics["dropped"]) == (3, {"another language": 2})
    spanish = load_speech(SpeechSettings(corpus=corpus, language="es"))
    assert spelt(spanish) == ["dame la mano", "come pan"]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("*MOT:\tlook .\n*FAT:\tcome pan .\n*FAT:\t[- eng] yes .", ["look", "yes"]),
        ("*FAT:\tlook .\n*FAT:\t[- spa] come pan .", ["look"]),
        ("*FAT:\tlook@s here@s .\n*MOT:\tpan@s .", ["look here"]),
        ("@New Language:\tspa\n*MOT:\tpan .\n@New Language:\teng\n*FAT:\tlook .", ["look"]),
        ("@New Language:\tspa\n*MOT:\tpan .\n*MOT:\tlook@s .", ["look"]),
        (f"@New Language:\tspa\n*MOT:\tpan .\n{BILINGUAL_HEADERS}*MOT:\tlook .", ["look"]),
    ],
)
def test_utterance_language_follows_headers(read, spelt, body, expected):
    assert spelt(read(BILINGUAL_HEADERS + body, "a.cha", language="en")) == expected


def test_id_language_applies_without_languages_header(read):
    assert read("@ID:\tspa|Lab|MOT|||||Mother|||\n*MOT:\tcome pan .", "a.cha").language == "es"


@pytest.mark.parametrize(
    ("tier", "declared_languages", "expected"),
    [
        ("el@s pan@s .", ("en", "es", "fr-fr"), "es"),
        ("the pan@s .", ("en", "es"), "mul"),
        ("[- spa] look@s .", ("en", "es"), "en"),
        ("<el pan> [@s] .", ("en", "es"), "es"),
        ("the pan [@s:spa] .", ("en", "es"), "mul"),
        ("pan@s .", ("en",), "mul"),
    ],
)
def test_bare_language_marker_selects_other_language(tier, declared_languages, expected):
    assert parse_main_tier(tier, "en", declared_languages)[1] == expected


@pytest.mark.parametrize(
    ("participants", "id_role", "expected"),
    [
        ("@Participants:\tRIT Rita Adult\n", "Mother", "Mother"),
        ("@Participants:\tRIT Rita Mother\n", "Investigator", "Investigator"),
        ("@Participants:\tRIT Rita\n", "Mother", "Mother"),
        ("@Participants:\tRIT Rita Mother\n", "", "Mother"),
        ("@Participants:\tCHI Target_Child\n", "Mother", "Mother"),
        ("", "Mother", "Mother"),
    ],
)
def test_id_role_takes_precedence(read, participants, id_role, expected):
    text = f"{participants}@ID:\teng|Lab|RIT|||||{id_role}|||\n*RIT:\thi ."
    assert read(text, "a.cha", roles="all").speakers == (expected,)


@pytest.mark.parametrize(
    ("age", "birth_date", "recording_date", "expected"),
    [
        ("", "28-JUN-2001", "28-DEC-2002", 18),
        ("", "28-jun-2001", "12-Jan-2003", 18.5),
        ("", "31-AUG-2001", "28-FEB-2003", 18),
        ("", "2001-06-28", "2002-12-28", 18),
        ("2;00.00", "28-JUN-2001", "28-DEC-2002", 24),
    ],
)
def test_missing_age_is_computed_from_dates(read, age, birth_date, recording_date, expected):
    headers = (
        f"@Birth of CHI:\t{birth_date}\n@Birth of MOT:\t01-JAN-1970\n@Date:\t{recording_date}\n"
    )
    text = build_transcript(age=age, extra_headers=headers)
    assert read(text, "a.cha").age.tolist() == [expected]


def test_later_date_header_updates_computed_age(read):
    headers = "@Birth of CHI:\t01-JAN-2001\n@Date:\t01-JAN-2002\n*MOT:\tgo .\n@Date:\t01-MAR-2002\n"
    assert read(build_transcript(age="", extra_headers=headers), "a.cha").age.tolist() == [12, 14]


@pytest.mark.parametrize("recording_date", ["01/02/2003", "31-FEB-2003", "01-JAN-1984"])
def test_unusable_date_is_reported(read, recording_date):
    headers = f"@Birth of CHI:\t01-JAN-2001\n@Date:\t{recording_date}\n"
    speech = read(build_transcript(age="", extra_headers=headers), "a.cha")
    assert recording_date in speech.diagnostics["cautions"][0]


def test_corpus_field_does_not_split_child():
    speech = load_speech(SpeechSettings(corpus=CASES_DIRECTORY / "one-child"))
    assert compute_corpus_statistics(speech)["children"] == {
        "Pia": {"utterances": 2, "min_age": 18, "max_age": 20}
    }


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (("x", {}), ("x", {}), ("Pia",)),
        (("Pia", {"name": ""}), ("Pia", {"name": ""}), ("Pia",)),
        (("Pia", {}), ("Pia", {"age": "1;06.00"}), ("Pia",)),
        (("Pia/1", {}), ("Pia/2", {"name": "", "study": "Lab"}), ("Pia",)),
        (("Lab", {}), ("Other", {}), ("Lab/Pia", "Other/Pia")),
        (("Lab/Pia", {}), ("Other/Pia", {"name": ""}), ("Lab/Pia", "Other/Pia")),
        (("x", {"sex": "female"}), ("x", {"sex": "male"}), ("Lab/Pia", "Other/Pia")),
        (("x", {}), ("x", {"name": "Teo"}), ("Pia", "Teo")),
        (
            ("x", {"extra_headers": "@Birth of CHI:\t01-JAN-2001\n"}),
            ("x", {"extra_headers": "@Date:\t01-JAN-1990\n"}),
            ("Lab/Pia", "Other/Pia"),
        ),
        (
            ("x", {"extra_headers": "@Date:\t01-JAN-1990\n"}),
            ("x", {"extra_headers": "@Date:\t01-MAR-1990\n"}),
            ("Pia",),
        ),
    ],
)
def test_studies_are_merged_only_for_one_child(tmp_path, first, second, expected):
    defaults = {"study": "Lab"}, {"study": "Other", "age": "1;08.00"}
    for index, (directory, fields) in enumerate([first, second]):
        (tmp_path / directory).mkdir(parents=True, exist_ok=True)
        text = build_transcript(**defaults[index] | fields)
        (tmp_path / directory / f"{index}.cha").write_text(text)
    assert load_speech(SpeechSettings(corpus=tmp_path)).children == expected


@pytest.mark.parametrize(
    ("file_languages", "id_languages", "expected_language"),
    [
        ("eng, spa", "spa, eng", "en"),
        ("spa, eng", "eng, spa", "es"),
        ("fra, eng, spa", "spa, eng", "en"),
    ],
)
def test_order_of_several_id_languages_is_ignored(
    read, file_languages, id_languages, expected_language
):
    transcript = (
        f"@Begin\n@Languages:\t{file_languages}\n@Participants:\tMOT Mother\n"
        f"@ID:\t{id_languages}|Lab|MOT|||||Mother|||\n*MOT:\tno .\n"
    )
    assert read(transcript, "a.cha").language == expected_language
