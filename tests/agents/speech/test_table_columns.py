"""Detection of a table's speaker column, split age columns, and columns that group words."""

import pytest

from firstwords.agents.core.errors import InputError

DIALOGUE_ROWS = "CHI,MOT,look at the boat\nMOT,CHI,boat\nCHI,MOT,it can float\n"
MOTHER_UTTERANCES = ["look at the boat", "it can float"]


@pytest.mark.parametrize("addressee", ["addressee", "Listener", "spoken to", "next_speaker"])
@pytest.mark.parametrize("speaker", ["spkr", "source"])
def test_addressee_column_is_not_the_speaker(read, spelt, addressee, speaker):
    speech = read(f"{addressee},{speaker},utterance\n{DIALOGUE_ROWS}", "a.csv")
    assert spelt(speech) == MOTHER_UTTERANCES


def test_addressee_column_alone_gives_no_roles(read):
    assert len(read("addressee,utterance\nCHI,look here\nCHI,sit down", "a.csv")) == 2


def test_conflicting_role_columns_require_role_column(read, spelt):
    table = f"an,von,utterance\n{DIALOGUE_ROWS}"
    with pytest.raises(InputError, match=r"line 1: .*'an' and 'von'.*Set role_column"):
        read(table, "a.csv")
    assert spelt(read(table, "a.csv", role_column="von")) == MOTHER_UTTERANCES


@pytest.mark.parametrize(
    ("columns", "rows", "expected_ages"),
    [
        ("age_years,age_months", ["1,10", "2,1"], [22, 25]),
        ("age_months,age_years", ["10,0", "10.5,1.0", ",2"], [10, 22.5, 24]),
        ("age_y,age_m,age_d", ["1,6,3", "2,0,15"], [18.1, 24.5]),
        ("age_months,age_days", ["18,3", "24,NA"], [18.1, 24]),
        ("age_years,age_months,age_days", ["1,6,548", "2,0,730"], [18, 24]),
        ("age_years,age_months", ["1,22", "2,25"], [22, 25]),
        ("age_y,age_m", ["1,22", "2,25"], [22, 25]),
        ("age_years,age_months", ["0.5,6", "0.75,9"], [6, 9]),
        ("age_years,age_months", ["1,10"] * 250 + ["2,22"], [10] * 250 + [22]),
        ("age_years,age_months", ["31,6", "31,9"], [6, 9]),
        ("age_years,age_months", [",6", "NA,9"], [6, 9]),
        ("age_years,age_months", ["1,22", ",25"], [22, 25]),
        ("age_months,age_days", ["18,550", "24,735"], [18, 24]),
        ("target_child_age,age_years,age_months", ["22,1,10"], [22]),
    ],
)
def test_split_ages_are_summed_and_redundant_ages_are_not(read, columns, rows, expected_ages):
    table = f"speaker,utterance,{columns}\n" + "".join(f"MOT,look here,{row}\n" for row in rows)
    assert read(table, "a.csv").age.tolist() == pytest.approx(expected_ages)


def test_age_column_selects_one_column(read):
    table = "speaker,utterance,age_years,age_months\nMOT,look here,1,10"
    assert read(table, "a.csv", age_column="age_months").age.tolist() == [10]


@pytest.mark.parametrize("settings", [{}, {"text_column": "word"}])
@pytest.mark.parametrize("column", ["line", "turn", "segment_id", "Phrase No"])
def test_words_are_grouped_by_span_column(read, spelt, column, settings):
    table = f"{column},speaker,word\n1,MOT,sit\n1,MOT,down\n2,CHI,no\n3,MOT,look\n4,MOT,blow"
    assert spelt(read(table, "a.csv", **settings)) == ["sit down", "look", "blow"]


@pytest.mark.parametrize(
    "table",
    [
        "turn,line,word\n1,1,sit\n1,1,down\n1,2,look\n1,2,here",
        "turn_id,utt,word\n1,1,sit\n1,1,down\n1,2,look\n1,2,here",
        "turn,position,word\n1,1,sit\n1,2,down\n1,1,look\n1,2,here",
        "line,position,word\n1,2,down\n2,2,here\n2,1,look\n1,1,sit",
        "turn,utterance,word\n1,sit down,sit\n1,sit down,down\n1,look here,look\n1,look here,here",
        "file,utterance_id,word\na,1,sit\na,1,down\nb,1,look\nb,1,here",
        "filename,line,word\na,1,sit\n,1,down\nb,1,look\n,1,here",
        "session,utt,token_order,word\na,1,1,sit\nb,1,1,look\na,1,2,down\nb,1,2,here",
        "file,utterance_id,word\n1.wav,1,sit\n2.wav,1,down\n3.wav,2,look\n4.wav,2,here",
    ],
)
def test_words_are_grouped_by_the_smallest_span_within_a_file(read, spelt, table):
    assert spelt(read(table, "a.csv")) == ["sit down", "look here"]


def test_one_word_utterances_of_a_turn_are_not_joined(read, spelt):
    assert spelt(read("turn,utterance\n1,look\n1,sit", "a.csv")) == ["look", "sit"]


def test_unknown_grouping_column_error_names_utterance_id(read):
    with pytest.raises(InputError, match="name the columns word and utterance_id"):
        read("grp,speaker,word\n1,MOT,sit\n1,MOT,down", "a.csv")
