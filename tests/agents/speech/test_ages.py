"""Children's ages: units, rounding artefacts, and both ends of the age filter."""

from pathlib import Path

import pytest

from firstwords.agents.core.errors import InputError
from firstwords.agents.speech.corpora.load import load_speech
from firstwords.agents.speech.settings import SpeechSettings
from firstwords.analysis.scoring.timeline import build_timeline

CASES_DIRECTORY = Path(__file__).parent / "cases"


def build_table(ages, column="target_child_age"):
    return "\n".join([f"gloss,speaker_role,{column}", *(f"hi,Mother,{age}" for age in ages)])


def compute_childesr_age(months, days=0):
    return (months * 365.25 / 12 + days) / (365.2425 / 12)


@pytest.mark.parametrize(
    ("settings", "expected_count"),
    [({"max_age": 18}, 3), ({"min_age": 18}, 3), ({"min_age": 18, "max_age": 18}, 2)],
)
def test_age_filter_includes_childesr_whole_months(settings, expected_count):
    corpus = CASES_DIRECTORY / "childesr-round-age.csv"
    assert len(load_speech(SpeechSettings(corpus=corpus, **settings))) == expected_count


@pytest.mark.parametrize("digit_count", [3, 5, 13])
@pytest.mark.parametrize("months", [6, 18, 60, 100])
def test_age_filter_excludes_adjacent_days(read, months, digit_count):
    ages = [(months - 1, 30), (months, 0), (months, 1)]
    table = build_table(round(compute_childesr_age(*age), digit_count) for age in ages)
    speech = read(table, "a.csv", min_age=months, max_age=months, age_unit="months")
    assert speech.age.tolist() == [months]


def test_age_filter_includes_childesr_half_month(read):
    table = build_table(compute_childesr_age(18, days) for days in (14, 15, 16))
    assert len(read(table, "a.csv", min_age=18.5, max_age=18.5)) == 1


def test_month_windows_and_stages_agree_for_childesr_and_chat_ages(read):
    months = range(17, 24)
    timelines = [
        build_timeline(7, "2 months", "2 months", "2 months", read(table, "a.csv").age)
        for table in (
            build_table(map(compute_childesr_age, months)),
            build_table(f"1;{month - 12:02}.00" for month in months),
        )
    ]
    assert timelines[0].ages.tolist() == timelines[1].ages.tolist() == list(months)
    assert timelines[0].resolve_utterance_count("18 months") == 2


def test_childes_db_days_are_converted_to_months():
    corpus = CASES_DIRECTORY / "ages-in-days.csv"
    assert load_speech(SpeechSettings(corpus=corpus)).age.tolist() == [3, 6, 9]


@pytest.mark.parametrize(
    ("column", "ages", "settings"),
    [
        ("target_child_age", [547.875, 730.5], {}),
        ("target_child_age", [548, 730], {"age_unit": "days"}),
        ("target_child_age", [548, 731], {"age_unit": "days"}),
        ("target_child_age", [1.5, 2], {"age_unit": "years"}),
        ("target_child_age", ["548 days", "2 years"], {}),
        ("target_child_age", ["78.27 weeks", "P2Y"], {}),
        ("target_child_age", ["1.5y", "24m 0d"], {}),
        ("age_days", [548, 730], {}),
        ("age_days", [548, 730], {"age_column": "age_days", "age_unit": "days"}),
        ("Age (weeks)", [78.27, 104.36], {}),
        ("ChildAgeInYears", [1.5, 2], {}),
        ("target_child_age_days", [548, 730], {}),
        ("days_old", [548, 730], {"age_column": "days_old"}),
        ("age", ["548 days", "730 days"], {}),
        ("age_mos", [18, 24], {}),
    ],
)
def test_age_units_are_converted_to_months(read, column, ages, settings):
    assert read(build_table(ages, column), "a.csv", **settings).age.tolist() == [18, 24]


@pytest.mark.parametrize(
    ("table", "settings", "message"),
    [
        (build_table([91, 183, 274]), {}, "line 2: .* 91 to 274.*days.*Set age_unit"),
        (build_table([548, 730]), {}, "days.*Set age_unit"),
        (build_table([2, 2.5]) + "\nball,Target_Child,2", {}, "years.*Set age_unit"),
        (build_table([18, 19, 20, 548]), {}, "line 5: .*0 to 300 months; got 548 months"),
        (build_table(["1;06"]), {"age_unit": "days"}, "age_unit = 'days' cannot apply"),
    ],
)
def test_ambiguous_age_unit_raises_input_error(read, table, settings, message):
    with pytest.raises(InputError, match=message):
        read(table, "a.csv", **settings)


def test_plausible_months_need_no_unit(read):
    infant = read(build_table([2, 3]), "a.csv")
    assert infant.age.tolist() == [2, 3]
    assert "age_unit = 'years'" in infant.diagnostics["cautions"][0]
    assert read(build_table([compute_childesr_age(120)]), "a.csv").age.tolist() == [120]


def test_speaker_age_in_years_is_not_child_age(read):
    with pytest.raises(InputError, match="contains no ages"):
        read(build_table([24], "age_years"), "a.csv", max_age=300)


def test_babbling_child_has_ages_in_months(read):
    child_rows = "\nba,Target_Child,3\nah goo,Target_Child,4\nmm agoo baba,Target_Child,5"
    speech = read(build_table([3, 4, 5]) + child_rows, "a.csv")
    assert speech.age.tolist() == [3, 4, 5]
    assert any("age_unit = 'years'" in warning for warning in speech.diagnostics["cautions"])


@pytest.mark.parametrize(("text", "age"), [("no", 3), ("me go home", 3), ("baba", 1)])
def test_child_speech_that_fits_years_requires_age_unit(read, text, age):
    with pytest.raises(InputError, match="may be in years"):
        read(build_table([age]) + f"\n{text},Target_Child,{age}", "a.csv")


@pytest.mark.parametrize("months", [10, 22])
def test_conllu_age_in_two_units(read, months):
    sentence = f"# age_years = 1\n# age_months = {months}\n1\tlook" + "\t_" * 8 + "\n"
    assert read(sentence, "a.conllu").age.tolist() == [22]
