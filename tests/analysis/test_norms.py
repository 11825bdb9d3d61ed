"""Reading vocabulary norms in each supported layout."""

import pytest

from firstwords.agents.core.errors import InputError
from firstwords.analysis.children.norms import load_norms

WORDBANK_EXPORT = """\
downloaded,item_id,item_definition,category,16,17,18
2025-01-01,1,dog,animals,0.4,0.5,0.6
2025-01-01,2,cup,household,0.3,0.4,0.5
"""
WORDBANKR_SUMMARY = """\
"language","item_id","item_definition","uni_lemma","age","n_children","comprehension","production"
"English (American)","item_46","dog","dog",8,30,0.2,0
"English (American)","item_46","dog","dog",16,30,0.9,0.6
"""


def load_norms_text(directory, text, file_name="norms.txt"):
    (path := directory / file_name).write_bytes(text.encode())
    return load_norms(path)


def test_wordbank_export_is_read_with_one_column_per_age(tmp_path):
    norms = load_norms_text(tmp_path, WORDBANK_EXPORT + "2025-01-01,,Total,,7,9,11\n", "norms.csv")
    assert norms.acquisition_ages == pytest.approx({"dog": 17, "cup": 18}, abs=0.05)
    assert (norms.measure, norms.age_range) == ("understands", (16, 18))
    renamed_export = WORDBANK_EXPORT.replace("16,17,18", "X16,17.0,18 months")
    assert load_norms_text(tmp_path, renamed_export).acquisition_ages == norms.acquisition_ages


def test_wordbankr_summary_uses_comprehension(tmp_path):
    norms = load_norms_text(tmp_path, WORDBANKR_SUMMARY, "norms.csv")
    # The logits of 6.5/31 and 27.5/31 are -1.327 and 2.061, so 0 is at 39% of the age range.
    assert norms.acquisition_ages == pytest.approx({"dog": 11.13}, abs=0.01)


@pytest.mark.parametrize(
    ("column", "yes", "no", "measure"),
    [
        ("value", "understands", "", "understands"),
        ("value", "produces", "NA", "produces"),
        ("produces", "TRUE", "FALSE", "produces"),
    ],
)
def test_age_is_estimated_from_individual_answers(tmp_path, column, yes, no, measure):
    answers = {10: (yes, no, no), 14: (yes, yes, no)}
    rows = [f"{age},{answer},dog" for age in answers for answer in answers[age]]
    norms = load_norms_text(tmp_path, "\n".join([f"age,{column},item_definition", *rows]))
    assert (norms.acquisition_ages, norms.measure) == (pytest.approx({"dog": 12}), measure)


@pytest.mark.parametrize(
    ("language", "measure", "early_word", "late_word"),
    [("spanish", "understands", "agua", "tijeras"), ("german", "produces", "ball", "schere")],
)
def test_non_english_norms_are_read(data, language, measure, early_word, late_word):
    norms = load_norms(data / f"children/cdi-{language}.csv")
    assert (norms.measure, len(norms.acquisition_ages) > 400) == (measure, True)
    assert norms.acquisition_ages[early_word] < norms.acquisition_ages[late_word]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("word,age,language\nno,9,English\nno,9,Spanish", "Keep one language"),
        ("word,16,17\ndog,40,60", "line 2: column '16' must be a proportion from 0 to 1; got '40'"),
        ("word,8,12-14,16\ndog,.1,.5,.9", "line 1: the column '12_14' holds proportions"),
        ("word,category\ndog,animals", "Add a column 'age_months'"),
    ],
)
def test_invalid_norms_raise_input_error(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load_norms_text(tmp_path, text)


@pytest.mark.parametrize(
    "text",
    [
        "word,measure,age\ndog,Comprehension,12\ndog,says,16",
        "word,age,comprehension,production\ndog,8,.2,.1\ndog,16,.8,.5\ndog,24,,.9",
        "word,measure,8,16,24\ndog,understands,.2,.8,\ndog,produces,.1,.5,.9",
    ],
)
def test_measure_name_selects_comprehension_or_production(tmp_path, text):
    (path := tmp_path / "norms.csv").write_text(text)
    for name, measure, age in [
        (None, "understands", 12),
        ("comprehension", "understands", 12),
        ("production", "produces", 16),
    ]:
        norms = load_norms(path, name)
        assert (norms.measure, norms.acquisition_ages) == (measure, pytest.approx({"dog": age}))


@pytest.mark.parametrize(
    ("text", "measure_name"),
    [
        ("word,age\ndog,12", "production"),
        ("word,age,production\ndog,12,.2\ndog,14,.8", "comprehension"),
        ("word,age,value\ndog,12,\ndog,14,produces", "comprehension"),
    ],
)
def test_absent_measure_raises_input_error(tmp_path, text, measure_name):
    (path := tmp_path / "norms.csv").write_text(text)
    with pytest.raises(InputError, match=f'norms_measure = "{measure_name}" needs .* has none'):
        load_norms(path, measure_name)


@pytest.mark.parametrize("label", ["", "gestures"])
def test_unknown_measure_label_raises_input_error(tmp_path, label):
    with pytest.raises(InputError, match=f"line 3: column 'measure' must be .*; got '{label}'"):
        load_norms_text(tmp_path, f"word,measure,age\ndog,produces,18\ncat,{label},20")


def test_production_only_form_does_not_count_towards_comprehension(tmp_path):
    rows = "WG,dog,10,\nWG,dog,14,understands\nWS,dog,20,\nWS,dog,20,\nWS,dog,24,produces"
    norms = load_norms_text(tmp_path, f"form,word,age,value\n{rows}")
    assert (norms.acquisition_ages, norms.age_range) == (pytest.approx({"dog": 12}), (10, 14))


WORDS_AND_SENTENCES_EXPORT = """\
downloaded,item_id,item_definition,category,16,20,24,28,30
2026-01-01,1,duck,animals,0.3,0.6,0.85,0.95,0.97
2026-01-01,2,spoon,household,0.1,0.4,0.75,0.9,0.95
"""


def test_words_are_used_instead_of_english_glosses(tmp_path):
    text = """\
language,measure,uni_lemma,words,aoa
Spanish,understands,water,agua,11.5
Spanish,understands,dog,perro,13.0
Spanish,understands,bread,pan,14.5
Spanish,understands,frying pan,sartén,22.0
Spanish,understands,no,no,10.0
"""
    expected = {"agua": 11.5, "perro": 13, "pan": 14.5, "sartén": 22, "no": 10}
    assert load_norms_text(tmp_path, text).acquisition_ages == expected


def test_glosses_alone_are_accepted_only_for_english(tmp_path):
    text = "language,uni_lemma,aoa\n{},dog,13"
    assert load_norms_text(tmp_path, text.format("English (British)")).acquisition_ages == {
        "dog": 13
    }
    with pytest.raises(InputError, match="English glosses, but its language is 'italian'"):
        load_norms_text(tmp_path, text.format("Italian"))


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("pan [bread]", ["pan"]),
        ("pan (bread, loaf)", ["pan"]),
        ("pan (bread (food))", ["pan"]),
        ("(el) pan (bread)", ["pan"]),
        ("carro (car), coche", ["carro", "coche"]),
    ],
)
def test_bracketed_glosses_are_removed(tmp_path, cell, expected):
    norms = load_norms_text(tmp_path, f'words,aoa\n"{cell}",14')
    assert norms.acquisition_ages == dict.fromkeys(expected, 14)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (WORDS_AND_SENTENCES_EXPORT, "produces"),
        ("item_definition,18,36\nhund,.2,.9", "produces"),
        ("item_definition,12,30\ndog,.2,.9", "produces"),
        ("word,age,prop\ndog,16,.2\ndog,30,.9", "produces"),
        ("form,word,age,prop\nWS,dog,16,.2\nWS,dog,18,.6", "produces"),
        ("form,form_type,word,aoa\nTEDS Twos,WS,dog,20", "produces"),
        ("aoa,item_id,item_definition\n17,item_1,dog\n25,item_2,cup", "produces"),
        ("word,age,comprehension,production\ndog,16,.2,.2\ndog,30,.9,.9", "produces"),
        ("word,age,comprehension,production\ndog,16,0,.2\ndog,30,0,.9", "produces"),
        ("item_definition,8,20\nhund,.2,.9", "understands"),
        ("item_definition,12,25\ndog,.2,.9", "understands"),
        ("word,age_months\ndog,18\ncup,30", "understands"),
        ("word,measure,16,30\ndog,understands,.2,.9", "understands"),
    ],
)
def test_measure_is_inferred_from_form(tmp_path, text, expected):
    assert load_norms_text(tmp_path, text).measure == expected


def test_measure_name_labels_ambiguous_export(tmp_path):
    (path := tmp_path / "norms.csv").write_text(WORDBANK_EXPORT)
    assert load_norms(path, "production").measure == "produces"
    path.write_text(WORDS_AND_SENTENCES_EXPORT)
    assert load_norms(path, "production") == load_norms(path)
    with pytest.raises(InputError, match="mark those rows with 'understands'"):
        load_norms(path, "comprehension")


def test_crosslinguistic_export_has_no_comprehension_after_infant_form(tmp_path):
    rows = [(8, 0.2), (16, 0.8), (24, 0), (30, 0)]
    text = "language,age,measure,uni_lemma,words,prop\n" + "".join(
        f"Italian,{age},understands,dog,cane,{proportion}\n" for age, proportion in rows
    )
    norms = load_norms_text(tmp_path, text)
    assert (norms.acquisition_ages, norms.age_range) == (pytest.approx({"cane": 12}), (8, 16))


def test_stated_ages_are_averaged_over_forms(tmp_path):
    text = "form,item_definition,measure,aoa\nWG,dog,produces,15\nWS,dog,produces,17"
    assert load_norms_text(tmp_path, text).acquisition_ages == {"dog": 16}


@pytest.mark.parametrize(
    "ages", ["8,16", "8.00,16.00", "8E+00,1.6E+01", "7.5,16.5", "8 mos,16 mos"]
)
def test_age_columns_accept_number_formats(tmp_path, ages):
    norms = load_norms_text(tmp_path, f"word,{ages}\ndog,.2,.8")
    assert norms.acquisition_ages == pytest.approx({"dog": 12})
