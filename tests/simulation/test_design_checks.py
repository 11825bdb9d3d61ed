"""Rejection of experimental designs that would give a meaningless accuracy."""

import re

import pytest

import firstwords
from firstwords.agents.core.errors import InputError
from firstwords.scenarios.bundled import find_bundled_scenarios
from firstwords.scenarios.expansion import expand_scenario
from firstwords.scenarios.loader import load_scenario
from firstwords.simulation.published_checks import validate_published_findings

WORDS = ["pa|bi|ku", "ti|bu|do", "go|la|tu", "da|ro|pi"]
STREAM = " ".join(WORDS * 3)
PASSAGES = ["the {'king|dom} fell", "a {'king|dom} is here"]


def simulate_design(laboratory):
    return firstwords.simulate({"laboratory": laboratory, "cohort": [{"strategy": "tp"}]}, jobs=1)


def build_design(targets, foils, kinds=("word", "part-word"), **keys):
    return (keys or {"words": WORDS}) | {"items": dict(zip(kinds, (targets, foils), strict=True))}


@pytest.mark.parametrize(
    ("laboratory", "expected_message"),
    [
        ({"words": ["pabiku", "tibudo", "golatu"]}, "'pabiku' has 3 separate vowels"),
        ({"words": [*WORDS, "mole"]}, "'mole' has 2"),
        ({"words": [*WORDS, "me|lino"]}, "one syllable 'lino'"),
        ({"words": [*WORDS, "me.li.no"]}, "'me.li.no' has 3"),
        ({"words": ["A|B|C", "DFG"]}, "'DFG' is one syllable"),
        ({"before": [{"stream": "pabiku"}]}, "'pabiku' has 3"),
        ({"groups": {"a": {"words": ["dapu", "do|bi"]}}, "group": "a"}, "'dapu' has 2"),
        (build_design(["pabiku"], ["tudaro"], stream=f"{STREAM} golatu"), "'golatu' has 3"),
        (build_design(["guitar"], ["is"], passages=["a {guitar} is"]), "'guitar' has 2"),
        (build_design(["pabiku"], ["tu|daro"], ("word", "other")), "one syllable 'daro'"),
        ({"words": ["ABC", "DEF", "GHI"]}, "no part-word foil"),
        ({"word_lengths": 1}, "word_lengths must include a length >= 2"),
        ({"words": ["a|a", "a|b", "b|a", "b|b"]}, "no part-word foil"),
        ({"words": ["a|b", "b|a", "c|b"], "foils": "ring"}, "is a word of the language"),
        ({"word_lengths": [1, 1, 2], "vocabulary_size": 6, "foils": "ring"}, "is a word of"),
        ({"tokens": 3}, "Set tokens to at least 4"),
        ({"words": [*WORDS, "Pa|me"]}, "'pa' and 'Pa' differ"),
        ({"words": [*WORDS, "pá|me"]}, "'pa' and 'pá' differ"),
        ({"words": WORDS, "before": [{"stream": "PA|bi|ku"}]}, "'PA' and 'pa' differ"),
        (build_design(["pabiku"], ["tudaro"], stream=f"{STREAM}."), "'pi' and 'pi.' differ"),
        (build_design(["pa|bi|ko"], ["tudaro"]), "Did you mean 'pa|bi|ku'?"),
        (build_design(["pakubi"], ["tudaro"]), "never has it"),
        (build_design(["pakubi"], ["tudaro"], ("Targets", "other")), "never has it"),
        (build_design([*WORDS[:2], "gotula"], ["tudaro"], ("high", "low")), "never has it"),
        (build_design(["bikupa"], ["tudaro"], stream=["pa|bi|ku", STREAM]), "never has it"),
        (build_design(["{king|dum}"], ["{fep}"], ("word", "new"), passages=PASSAGES), "never has"),
        (build_design(["pabiku"], ["tu|da|roo"]), "its syllable 'roo'"),
        (build_design(["pabiku"], ["golatu"]), "it is a word of the exposure"),
        (build_design(["pabiku"], ["golatu", "tudaro"], ("a", "b")), "is a word of the exposure"),
        (build_design(["pabiku"], ["PA|bi|ku"], ("a", "b")), "both target and foil"),
        (build_design(["pabiku", "pa|bi|ku"], ["tudaro"]), "must be distinct"),
    ],
)
def test_meaningless_design_raises_input_error(laboratory, expected_message):
    with pytest.raises(InputError, match=re.escape(expected_message)):
        simulate_design(laboratory)


def test_undivided_word_in_stream_file_is_located(tmp_path):
    (path := tmp_path / "stream.txt").write_text(f"{STREAM}\npabiku\n")
    with pytest.raises(InputError, match=r"stream\.txt, line 2: 'pabiku'"):
        simulate_design(build_design(["pabiku"], ["tudaro"], stream_file=str(path)))


@pytest.mark.parametrize(
    ("laboratory", "expected_count"),
    [
        ({"words": ["bike|", "dax", "cup|cake", "K.Y.UW|T.EY.L"]}, 45),
        (build_design(["pa|la|ku"], ["tudaro"], ("rule", "part-word")), 0),
        (build_design(["pabiku"], ["golatu"], ("word", "other word")), 45),
        (build_design(["pabiku"], ["zo|ze|zi"], ("word", "non-word")), 45),
        (build_design(["pabiku"], ["tu"], ("word", "foil"), stream=STREAM.replace("|", " ")), 3),
        (build_design(["bike"], ["{cake}"], ("word", "foil"), passages=["a {bike} fell"]), 2),
    ],
)
def test_intended_design_is_accepted(laboratory, expected_count):
    assert simulate_design(laboratory).items["times_heard"][0] == expected_count


@pytest.mark.parametrize(
    ("variant", "canonical"),
    [("`pa|me", "'pa|me"), ("ˌpa|me", "pa|me")],
)
def test_equivalent_notation_gives_same_items(variant, canonical):
    actual, expected = (simulate_design({"words": [*WORDS, w]}).items for w in (variant, canonical))
    assert actual.equals(expected)


def validate_scenario(source, overrides=None):
    scenario = load_scenario(source, overrides)
    conditions = expand_scenario(scenario)
    validate_published_findings(scenario, conditions)
    return conditions


@pytest.mark.parametrize(
    ("finding", "expected_message"),
    [
        ({"contrast": "word vs partword"}, "Did you mean 'word vs part-word'?"),
        ({"cohort": "tpp"}, "Did you mean 'tp'?"),
        ({"where": {"laboratory.group": ["short", "lnog"]}}, "Did you mean 'long'?"),
        ({"where": {"laboratory.gruop": "long"}}, "Did you mean 'laboratory.group'?"),
        ({"where": {"cohort.tp.mishering": 0}}, "is not a swept key"),
        ({"where": {"group": "long"}}, "'group' is not a swept key"),
        ({"where": {"laboratory": {"group": "long"}}}, "whole and in quotes"),
        ({"where": {"laboratory.stress": "inital"}}, "Did you mean 'initial'?"),
    ],
)
def test_mistyped_published_finding_raises_input_error(finding, expected_message):
    scenario = {
        "laboratory": {"groups": {"short": {"tokens": 40}, "long": {"tokens": 80}}},
        "cohort": [{"strategy": "tp"}],
        "sweep": {"laboratory.group": ["short", "long"]},
        "published": [{"source": "a test", "value": 0.7} | finding],
    }
    with pytest.raises(InputError, match=re.escape(expected_message)):
        validate_scenario(scenario)


@pytest.mark.parametrize("name", find_bundled_scenarios())
def test_bundled_findings_are_valid(name):
    assert validate_scenario(name)


def test_findings_remain_valid_when_override_narrows_sweep():
    conditions = validate_scenario("jusczyk-1999", {"laboratory.group": "guitar"})
    assert {condition.laboratory.group for condition in conditions} == {"guitar"}
