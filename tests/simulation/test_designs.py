"""User-defined experimental designs: streams, phases, groups, items and contrasts."""

import numpy as np
import pytest

import firstwords
from firstwords.agents.caregivers.experiment.items import build_ring_foils
from firstwords.agents.caregivers.experiment.pseudowords import Syllabary, parse_pseudoword
from firstwords.agents.core.errors import InputError
from tests.helpers import build_small_scenario

# The transitional probabilities are P(b|a) = 1 and P(c|b) = 2/3.
STREAM = "a|b c|d a|b c|d a|b e|f"
ITEMS = {"word": ["a|b"], "part-word": ["b|c", "b|e"], "new": ["x|y"]}
WORDS = ["pa|bi|ku", "ti|bu|do", "go|la|tu", "da|ro|pi"]


def build_scenario(laboratory, strategy="tp", **tables):
    return {"laboratory": laboratory, "cohort": [{"strategy": strategy}], **tables}


def simulate_experiment(*arguments, **tables):
    return firstwords.simulate(build_scenario(*arguments, **tables), jobs=1)


def test_luce_choice_matches_expected_probabilities():
    results = simulate_experiment({"stream": STREAM, "items": ITEMS})
    items = results.items
    assert items["item"].tolist() == ["a|b", "b|c", "b|e", "x|y"]
    assert items["times_heard"].tolist() == [3, 2, 1, 0]
    assert items["familiarity"].tolist() == pytest.approx([1, 2 / 3, 1 / 3, 0])
    assert items["chosen"].tolist() == pytest.approx([(3 / 5 + 3 / 4 + 1) / 3, 2 / 5, 1 / 4, 0])
    accuracy = results.contrasts.set_index("contrast")["accuracy"].to_dict()
    assert accuracy == pytest.approx({"word vs part-word": (3 / 5 + 3 / 4) / 2, "word vs new": 1})
    assert results.summary["accuracy"][0] == accuracy["word vs part-word"]


def test_choice_rule_changes_accuracy_but_not_recognition():
    luce, cuts = (
        simulate_experiment({"words": WORDS, "choice": rule}).summary for rule in ("luce", "cuts")
    )
    columns = ["word_recognition", "foil_recognition"]
    assert luce[columns].equals(cuts[columns])
    assert (luce["accuracy"][0], cuts["accuracy"][0]) == pytest.approx((0.75, 1), abs=0.02)
    assert (luce["choice"][0], cuts["choice"][0]) == ("luce", "cuts")


def test_strategy_without_familiarity_chooses_by_cuts():
    items = {"syllable": ["a"], "unheard": ["x"], "word": ["a|b"]}
    results = simulate_experiment({"stream": STREAM, "items": items}, "syllable")
    assert results.items["familiarity"].isna().all()
    assert results.items["recognition"].tolist() == [1, 1, 0]
    assert results.contrasts["accuracy"].tolist() == [0.5, 1]


def test_target_is_paired_with_equal_length_foils_if_any():
    items = {"word": ["a|b"], "foil": ["b|c", "x|y|z"]}
    assert simulate_experiment({"stream": STREAM, "items": items}).summary["accuracy"][
        0
    ] == pytest.approx(0.6)


def test_unheard_item_does_not_affect_learning():
    def compute_familiarity(*extra_foils):
        items = {"word": ["a|b"], "foil": ["b|c", *extra_foils]}
        cohort = {"strategy": "dirichlet", "segmentation": "sampled", "mishearing": 0.1}
        scenario = {"laboratory": {"stream": STREAM, "items": items}, "cohort": [cohort]}
        return firstwords.simulate(scenario).items["familiarity"][:2].tolist()

    assert compute_familiarity() == compute_familiarity("x|y", "z|w")


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffA|b c|d a|b c|d a|b e|f\r\n\r\n",
        "a-b,c-d,a-b,c-d,a-b,e-f,,\n",
        "a b\tc d a b c d a b e f",
    ],
)
def test_stream_file_accepts_common_separators_and_bom(text, tmp_path):
    (tmp_path / "stream.txt").write_bytes(text.encode())
    items = simulate_experiment({"stream_file": str(tmp_path / "stream.txt"), "items": ITEMS}).items
    assert items["familiarity"].tolist() == pytest.approx([1, 2 / 3, 1 / 3, 0])


def test_stream_file_content_is_fingerprinted_and_validated(tmp_path):
    (tmp_path / "s.toml").write_text(
        '[laboratory]\nstream_file = "stream.txt"\nitems = { word = ["ab"], foil = ["bc"] }\n'
        '[[cohort]]\nstrategy = "tp"\nsize = 2\n'
    )
    (tmp_path / "stream.txt").write_text(STREAM)
    results = firstwords.run(tmp_path / "s.toml", tmp_path / "run", jobs=1)
    assert STREAM in (tmp_path / "run/report.html").read_text("utf-8")
    assert results.summary["accuracy"].tolist() == pytest.approx([0.6, 0.6])
    (tmp_path / "stream.txt").write_text("a|b c|d")
    with pytest.raises(InputError, match="cohorts or their settings"):
        firstwords.run(tmp_path / "s.toml", tmp_path / "run", report=False)
    (tmp_path / "stream.txt").write_text("a|b\nc'|d")
    with pytest.raises(InputError, match=r"stream.txt, line 2"):
        firstwords.simulate(tmp_path / "s.toml")


def test_isolated_words_in_earlier_phase_enable_subtraction():
    isolated_words = {"stream": ["pa|bi|ku", "ti|bu|do"]}
    groups = {"primed": {"before": [isolated_words]}, "not": {"Order": "Free"}}
    items = {"word": ["pabiku", "tibudo"], "part-word": ["tudaro", "pigola"]}
    results = simulate_experiment(
        {"words": WORDS, "items": items, "groups": groups},
        "subtractive",
        sweep={"laboratory.group": ["primed", "not"]},
    )
    assert results.summary["accuracy"].tolist() == [1, 0.5]


def test_stress_setting_adds_to_marked_stress():
    scenario = build_scenario(
        {"words": ["pa|bi", "go|'la"], "tokens": 2, "stress": "initial"}, "usc"
    )
    assert sorted(firstwords.explain(scenario, after=0).stress.split()) == [
        "'go",
        "'la",
        "'pa",
        "bi",
    ]
    del scenario["laboratory"]["stress"]
    assert firstwords.explain(scenario, after=0).stress.count("'") == 1


def test_ring_foils_shift_every_boundary_back():
    foils = build_ring_foils(list(map(parse_pseudoword, ["a|b", "c|d|e", "f|'g"])))
    assert list(map(str, foils)) == ["'g|a", "b|c|d", "e|f"]


def test_generated_items_have_expected_exposure_counts():
    items = simulate_experiment({"words": WORDS, "tokens": 600}).items.groupby("kind")
    assert items.size().to_dict() == {"word": 4, "part-word": 24, "non-word": 24}
    exposure_counts = items["times_heard"].mean()
    assert exposure_counts[["word", "part-word", "non-word"]].tolist() == pytest.approx(
        [150, 50, 0], abs=0.5
    )


def test_syllabary_splits_item_unless_ambiguous():
    assert list(map(str, Syllabary(["tu", "da", "ro"]).parse_line("'TUdaro zo"))) == [
        "'tu|da|ro",
        "zo",
    ]
    with pytest.raises(InputError, match="could be"):
        Syllabary(["ta", "tan", "na", "a"]).parse_line("tana")


def test_explain_and_replay_spell_pseudowords():
    scenario = build_scenario({"words": WORDS, "sentence_length": 1}, "subtractive")
    assert sorted(firstwords.replay(scenario).lexicon()["word"]) == sorted(
        word.replace("|", "") for word in WORDS
    )
    assert firstwords.explain(scenario, "pabikutibudo").winner == "pabiku|tibudo"
    assert firstwords.explain(scenario, "go|la|tu da-ro-pi").winner == "golatu daropi"


def test_pseudowords_are_spelled_among_natural_words():
    laboratory = {
        "raised_on": 1000,
        "passages": ["{gui|'tar}", "the {gui|'tar} is here"],
        "items": {"word": ["Guitar"], "foil": ["{'tar} is"]},
    }
    scenario = build_small_scenario({"strategy": "subtractive"}, laboratory=laboratory)
    assert "guitar" in firstwords.replay(scenario).lexicon()["word"].tolist()
    for text in "you {gui|'tar}", "you gui|'tar", "you guitar.":
        assert firstwords.explain(scenario, text).stress.endswith(" gui 'tar")
    assert firstwords.explain(scenario, "the guitar").winner == "the guitar"
    items = firstwords.simulate(scenario).items
    assert items["times_heard"].tolist() == [4, 2]
    assert np.sign(items["familiarity"]).tolist() == [1, 0]


def test_memoryless_learner_recognizes_heard_and_unheard_words_equally():
    laboratory = {
        "passages": ["the {'king|dom} fell", "a {'king|dom} is here"],
        "items": {"word": ["kingdom"], "unheard": ["{'fep|lin}"]},
    }
    summary = simulate_experiment(laboratory, "metrical").summary
    assert summary["word_recognition"][0] == summary["foil_recognition"][0] > 0


@pytest.mark.parametrize(
    ("laboratory", "expected_message"),
    [
        ({"stream": STREAM}, "items is required with an exact stream"),
        ({"stream": STREAM, "items": ITEMS, "tokens": 9}, "tokens does not apply"),
        ({"stream": "ab cd", "items": ITEMS}, "Put | between"),
        ({"stream": "a\nb\nc", "items": ITEMS}, "every line of the stream is one syllable"),
        ({"stream": "a " * 100_001, "items": ITEMS}, "100,000 syllables; got 100,001"),
        ({"stream_file": "nowhere.txt", "items": ITEMS}, "nowhere.txt"),
        (
            {"words": WORDS, "items": {"word": ["pabbiku"], "foil": ["tu"]}},
            "'pabbiku' is not a sequence of the exposure's syllables",
        ),
        ({"items": ITEMS}, "words is required when items is set"),
        ({"words": WORDS, "items": {"word": ["pa"]}}, "two kinds"),
        ({"stream": STREAM, "items": ITEMS, "contrasts": ["word vs partword"]}, "part-word"),
        ({"stream": STREAM, "items": ITEMS, "contrasts": ["word"]}, "word vs part-word"),
        ({"stream": STREAM, "items": ITEMS, "foils": "ring"}, "foils applies only"),
        ({"words": WORDS, "apart": [["pabiku", "zz"]]}, "must be one of words"),
        ({"words": WORDS, "apart": [WORDS[:3]]}, "over half"),
        ({"words": ["a|b", "c", "'a|b"]}, "must be distinct.*got 'a|b' more than once"),
        ({"words": WORDS, "frequencies": [1, 2]}, "each of the 4 words; got 2"),
        ({"words": WORDS, "apart": [WORDS[:2]], "order": "free"}, "apart does not apply"),
        ({"stream": "a " * 2000, "items": ITEMS, "repeats": 1000}, "repeats; got 4,000,000"),
        ({"groups": {"a": {"tokens": 9, "Tokens": 8}}, "group": "a"}, "'tokens' is set twice"),
        ({"groups": {"a": {}}}, r'laboratory.group = \["a"\]'),
        ({"groups": {"a": {"tokens": 9}}, "group": "a", "tokens": 8}, "both for the group"),
        ({"groups": {"a": {"tokens": True}}, "group": "a"}, "tokens"),
        ({"before": [{"token": 9}]}, "Did you mean 'tokens'"),
    ],
)
def test_invalid_design_raises_input_error(laboratory, expected_message):
    with pytest.raises(InputError, match=expected_message.replace("|", r"\|")):
        firstwords.estimate(build_scenario(laboratory))
