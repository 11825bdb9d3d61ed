"""Tests of scenario loading, overrides, sweeps and error locations."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import firstwords
from firstwords.agents.core.errors import InputError
from firstwords.scenarios.bundled import find_bundled_scenarios
from firstwords.scenarios.expansion import expand_scenario
from firstwords.scenarios.loader import load_scenario
from firstwords.scenarios.overrides import parse_assignments
from firstwords.simulation.plan import build_plan

SCENARIO_TEXT = """seed = 1

[caregiver]
order = "shuffled"
corpus_size = 100

[[cohort]]
name = "first"
strategy = "tp"

[[cohort]]
name = "Second one"
strategy = "subtractive"
size = 3
beam = 1
"""


@pytest.fixture
def load_conditions(tmp_path):
    def expand_text(suffix="", *assignments, text=SCENARIO_TEXT):
        (tmp_path / "s.toml").write_text(text + suffix, "utf-8")
        return expand_scenario(load_scenario(tmp_path / "s.toml", parse_assignments(assignments)))

    return expand_text


def list_cells(conditions):
    return [(condition.cohort, *condition.cell.values()) for condition in conditions]


def test_bare_swept_key_applies_only_to_cohorts_that_accept_it(load_conditions):
    conditions = load_conditions("[sweep]\nmemory_noise = [0, 5]")
    assert list_cells(conditions) == [("first",), ("Second one", 0), ("Second one", 5)]
    assert conditions[2].build_strategy(0).memory_noise == 5


def test_quoted_and_unquoted_dotted_keys_are_equivalent(load_conditions):
    unquoted = load_conditions(
        '[sweep]\ncaregiver.stress = ["none"]\ncohort.first.mishearing = [0.1]'
    )
    quoted = load_conditions(
        '[sweep]\n"caregiver.stress" = ["none"]\n"cohort.first.mishearing" = [0.1]'
    )
    assert unquoted == quoted
    assert list_cells(unquoted) == [("first", "none", 0.1), ("Second one", "none")]


def test_bom_crlf_and_letter_case_are_ignored(load_conditions):
    text = SCENARIO_TEXT.replace("[caregiver]", "[Caregiver]").replace("shuffled", "Shuffled")
    text = text.replace('strategy = "tp"', 'Strategy = "TP"').replace("beam", "Beam")
    assert load_conditions(text="\ufeff" + text.replace("\n", "\r\n")) == load_conditions()


def test_set_overrides_keys_and_sweeps(load_conditions):
    assignments = (
        "beam=2",
        "usc=True",
        "caregiver.stress=content",
        "seed=3",
        "cohort.Second one.size=7",
        "memory_noise=1",
    )
    first, second = load_conditions("[sweep]\nmemory_noise = [0, 5]", *assignments)
    assert (first.size, second.size, second.seed, first.caregiver_settings.stress) == (
        1,
        7,
        3,
        "content",
    )
    assert [second.parameters[key] for key in ("beam", "usc", "memory_noise")] == [2, True, 1]
    assert len(load_conditions("", "memory_noise=[1,2,3]")) == 4


def test_file_paths_are_relative_to_file_and_set_paths_to_working_directory(
    load_conditions, tmp_path, monkeypatch
):
    (working_directory := tmp_path / "working_directory").mkdir()
    monkeypatch.chdir(working_directory)
    text = SCENARIO_TEXT.replace("corpus_size = 100", 'corpus = "c.txt"')
    assert load_conditions(text=text)[0].caregiver_settings.corpus == (str(tmp_path / "c.txt"),)
    assert load_conditions("", "caregiver.corpus=c.txt", text=text)[
        0
    ].caregiver_settings.corpus == (str(working_directory / "c.txt"),)


@pytest.mark.parametrize(
    ("sweep", "expected"),
    [
        ("mishearing = { from = 0, to = 0.3, steps = 4 }", [0, 0.1, 0.2, 0.3]),
        ('forgetting = { from = 10, to = 1000, steps = 3, scale = "log" }', [10, 100, 1000]),
        ('caregiver.utterances = { from = 10, to = 100, steps = 3, scale = "log" }', [10, 32, 100]),
    ],
)
def test_range_expands_to_evenly_spaced_values(load_conditions, sweep, expected):
    assert [
        cell[1] for cell in list_cells(load_conditions(f"[sweep]\n{sweep}"))[-len(expected) :]
    ] == expected


@pytest.mark.parametrize("design", ["latin_hypercube", "sobol"])
def test_sample_has_one_point_per_stratum(load_conditions, design):
    sweep = f'[sweep]\ndesign = "{design}"\npoints = 8\n'
    sweep += "memory_noise = { from = 0, to = 8 }\nusc = [true, false]"
    _, noise, usc = zip(*list_cells(load_conditions(sweep))[1:], strict=True)
    assert (sorted(map(int, noise)), sum(usc)) == (list(range(8)), 4)
    assert load_conditions(sweep) == load_conditions(sweep)


def test_in_turn_keys_are_not_crossed(load_conditions):
    conditions = load_conditions(
        '[sweep]\nusc = [true]\nforgetting = [5, 6]\nin_turn = ["usc", "forgetting"]'
    )
    assert [condition.cell for condition in conditions[1:]] == [
        {"usc": True},
        {"forgetting": 5},
        {"forgetting": 6},
    ]


def test_sampled_parameter_is_truncated_to_valid_range(load_conditions):
    condition = load_conditions('memory_noise = { distribution = "normal", mean = 1, sd = 2 }')[1]
    samples = np.array(
        [condition.build_strategy(replicate).memory_noise for replicate in range(2000)]
    )
    assert samples.min() >= 0
    assert samples.mean() == pytest.approx(2.018, abs=0.1)  # normal truncated at 0
    assert condition.build_strategy(7).memory_noise == samples[7]


@pytest.mark.parametrize(
    ("old_text", "new_text", "message"),
    [
        ("beam = 1", "baem = 1", "line 15.*no parameter 'baem'. Did you mean 'beam'"),
        ("beam = 1", "beam = 3", "line 15.*3 is not allowed.*1 or 2"),
        ("beam = 1", "memory_noise = -1", "line 15.*greater than or equal to 0"),
        ("beam = 1", "memory_noise = nan", "line 15.*finite"),
        ("beam = 1", "memory_noise = true", "line 15.*expected a number, not true"),
        ("beam = 1", "memory_noise = 0,5", "line 15.*0.5"),
        ("beam = 1", 'order = "shuffled"', r"line 15.*belongs under \[caregiver\]"),
        (
            "beam = 1",
            'mishearing = { distribution = "uniform", low = 0, high = 2 }',
            "line 15.*2.0 is not",
        ),
        ("beam = 1", 'mishearing = { distribution = "unifrom" }', "Did you mean 'uniform'"),
        ('"tp"', '"subtractiv"', "line 9.*Did you mean 'subtractive'"),
        ('strategy = "tp"', 'stratgy = "tp"', "line 7.*'strategy' is missing"),
        ("size = 3", "size = 0", "line 14"),
        ("Second one", "first", "line 12.*two cohorts"),
        ("order =", "ordr =", "line 4.*Did you mean 'order'"),
        ("[caregiver]", "[caregivers]", "line 3.*Did you mean 'caregiver'"),
        ("corpus_size = 100", 'corpus = "missing.txt"', "missing.txt"),
        ("corpus_size = 100", r'corpus = "C:\Users\me.zip"', "line 5.*single quotes"),
        ("corpus_size = 100", 'household = "child"', "whose speech"),
        ("beam = 1", "[sweep]\nmemory_nose = [1]", "line 16.*Did you mean 'memory_noise'"),
        ("beam = 1", '[sweep]\norder = ["sampled"]', "Did you mean 'caregiver.order'"),
        ("beam = 1", "[sweep]\nbeam = [1, 5]", "line 16.*5 is not allowed"),
        ("beam = 1", "[sweep]\nbeam = []", r"line 16.*expected a non-empty list.*got \[\]"),
        ("beam = 1", "[sweep]\ncohort.third.size = [1]", "no cohort takes"),
        ("beam = 1", "[sweep]\nname = ['a']", "line 16.*same for every cell"),
        ('"tp"', "5", r"line 9, cohort.1.strategy: .*\b5\b"),
        ("beam = 1", "[sweep]\nanalysis.window = [1]", "same for every cell"),
        ("beam = 1", "[sweep]\nforgetting = { from = 0, to = 9 }", "steps = 5"),
        ("beam = 1", '[sweep]\ndesign = "sobol"\npoints = 9\nusc = [true]', "such as 16"),
        ("beam = 1", "[analysis]\nearly = 90\nlate = 90", "line 16.*overlap"),
        (
            "beam = 1",
            'usc = true\n[sweep]\ncaregiver.stress = ["none"]',
            "'subtractive' with usc = true needs stress",
        ),
        (
            "beam = 1",
            'usc = true\n[sweep]\ncaregiver.unit = ["phone"]',
            "'subtractive' .* works on syllables",
        ),
    ],
)
def test_error_gives_file_line_and_fix(tmp_path, old_text, new_text, message):
    (tmp_path / "s.toml").write_text(SCENARIO_TEXT.replace(old_text, new_text))
    with pytest.raises(InputError, match=f"s.toml.*{message}"):
        build_plan(load_scenario(tmp_path / "s.toml"))


@pytest.mark.parametrize(
    ("assignment", "message"),
    [("baem=1", "--set baem: .*'beam'"), ("beam=9", "--set beam: 9"), ("beam", "KEY=VALUE")],
)
def test_override_error_names_the_option(load_conditions, assignment, message):
    with pytest.raises(InputError, match=message):
        load_conditions("", assignment)


def test_set_assigns_one_category_and_keeps_the_others():
    source = {"cohort": [{"strategy": "tp"}], "analysis": {"categories": {"first": "a-*"}}}
    scenario = load_scenario(source, parse_assignments(["Analysis.Categories.It=*-it"]))
    assert scenario.settings.analysis.categories == {"first": ("a-*",), "It": ("*-it",)}


@pytest.mark.parametrize(
    ("value", "expected"), [('["go", "do"]', ["do", "go"]), ("verbs.txt", "verbs.txt")]
)
def test_set_assigns_word_list_from_words_or_file(tmp_path, monkeypatch, value, expected):
    monkeypatch.chdir(tmp_path)
    scenario = load_scenario("demo", parse_assignments([f"analysis.word_lists.v={value}"]))
    assert scenario.settings.analysis.word_lists == {
        "v": str(tmp_path / expected) if isinstance(expected, str) else expected
    }


def test_overridden_value_is_not_validated(load_conditions):
    text = SCENARIO_TEXT.replace("seed = 1", "seed = -1").replace("size = 3", "size = 0")
    condition = load_conditions("", "seed=2", "size=4", text=text)[1]
    assert (condition.seed, condition.size) == (2, 4)


VALID_VALUES = {
    "seed": [0, 1, 2],
    "size": [1, 2, 3],
    "beam": [1, 2],
    "usc": [True, False],
    "mishearing": [0, 0.1, {"distribution": "uniform", "low": 0, "high": 0.1}],
    "cohort.subtractive.memory_noise": [0, 5],
    "caregiver.order": ["transcript", "shuffled"],
    "caregiver.utterances": [10, 20],
}
mutation_keys = st.sampled_from(
    [
        *VALID_VALUES,
        *("name", "strategy", "order", "corpus", "from", "to", "steps", "design", "points"),
        *("distribution", "cohort", "caregiver", "sweep", "laboratory", "words", "in_turn"),
    ]
)
mutation_values = st.recursive(
    st.booleans()
    | st.integers(-2, 3)
    | st.floats()
    | st.sampled_from(["tp", "subtractive", "", "uniform", "sobol"]),
    lambda items: st.lists(items, max_size=2) | st.dictionaries(mutation_keys, items, max_size=3),
    max_leaves=5,
)


@st.composite
def generate_scenario(draw):
    """Return (source, overrides, is_mutated): a valid scenario with at most one key changed."""
    values = {key: st.sampled_from(VALID_VALUES[key]) for key in VALID_VALUES}
    axes = {key: st.lists(values[key], min_size=1, max_size=2) for key in values}
    axes["caregiver.utterances"] |= st.builds(lambda: {"from": 10, "to": 15, "steps": 3})
    parameters = {key: values[key] for key in ("size", "beam", "usc", "mishearing")}
    cohort = {"strategy": "subtractive"} | draw(st.fixed_dictionaries({}, optional=parameters))
    caregiver = {"order": draw(values["caregiver.order"])}
    sweep = draw(st.fixed_dictionaries({}, optional=axes))
    overrides = draw(st.fixed_dictionaries({}, optional=values))
    source = {"cohort": [cohort, {"strategy": "tp"}], "caregiver": caregiver, "sweep": sweep}
    if is_mutated := draw(st.booleans()):
        table = [source, cohort, caregiver, sweep, overrides][draw(st.integers(0, 4))]
        key = draw(st.sampled_from(list(table)) | mutation_keys if table else mutation_keys)
        table[key] = draw(mutation_values)
    return source, overrides, is_mutated


def test_scenario_expands_or_raises_located_input_error_without_modifying_input():
    outcome_counts = Counter()

    @settings(max_examples=200)
    @given(generate_scenario())
    def check_scenario(example):
        source, overrides, is_mutated = example
        original_text = repr(example)
        try:
            scenario = load_scenario(source, overrides)
            raw_config_text = repr(scenario.raw_config)
            conditions = expand_scenario(scenario)
        except InputError as error:
            assert is_mutated, error
            assert str(error).startswith("the scenario")
            outcome_counts["rejected"] += 1
        else:
            assert conditions
            assert repr(scenario.raw_config) == raw_config_text
            outcome_counts["expanded"] += 1
        assert repr(example) == original_text

    check_scenario()
    assert min(outcome_counts["expanded"], outcome_counts["rejected"]) >= outcome_counts.total() / 5


@pytest.mark.parametrize("name", find_bundled_scenarios())
def test_bundled_scenarios_are_valid(name):
    scenario = load_scenario(name)
    assert scenario.settings.name == name
    assert expand_scenario(scenario)


def test_corpus_name_ignores_case_unless_directory_has_that_name(load_conditions, tmp_path):
    text = SCENARIO_TEXT.replace("corpus_size = 100", 'corpus = "Brown"')
    assert load_conditions(text=text)[0].caregiver_settings.corpus == ("brown",)
    (tmp_path / "Brown").mkdir()
    assert load_conditions(text=text)[0].caregiver_settings.corpus == (str(tmp_path / "Brown"),)


def test_strategy_file_in_set_is_relative_to_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "custom.py").write_text("class Custom:\n def segment(self, utterance): return []\n")
    (condition,) = expand_scenario(
        load_scenario(
            {"cohort": [{"strategy": "tp"}]}, {"strategy": "custom.py:Custom"}, tmp_path / "x"
        )
    )
    assert condition.strategy_spec.name == "custom.py:Custom"


def test_override_of_swept_target_raises_input_error(load_conditions):
    with pytest.raises(InputError, match="swept as 'mishearing'"):
        load_conditions("[sweep]\nmishearing = [0, 0.1]", "cohort.first.mishearing=0.5")


def test_name_and_published_keys_ignore_letter_case():
    published = {"Source": "Lignos (2011)", "Measure": "token_f", "Value": 0.9}
    config = {"Name": "Mine", "cohort": [{"strategy": "tp"}], "published": [published]}
    scenario_settings = load_scenario(config).settings
    assert (scenario_settings.name, scenario_settings.published[0].value) == ("Mine", 0.9)


def test_sweep_does_not_undo_override_of_one_caregiver():
    config = {"caregiver": [{"name": "mother"}, {"name": "father"}], "cohort": [{"strategy": "tp"}]}
    orders = ["transcript", "shuffled"]
    overrides = {"sweep.caregiver.order": orders, "caregiver.father.order": "sampled"}
    with pytest.raises(InputError, match=r"swept as 'caregiver\.order'"):
        expand_scenario(load_scenario(config, overrides))
    overrides = {"sweep.caregiver.father.order": orders, "caregiver.order": "sampled"}
    assert [
        [spec.settings.order for spec in condition.caregiver_specs]
        for condition in expand_scenario(load_scenario(config, overrides))
    ] == [["sampled", "transcript"], ["sampled", "shuffled"]]


def test_unnamed_caregiver_has_no_name_in_keys(load_conditions):
    with pytest.raises(InputError, match="no caregiver is named 'none'"):
        load_conditions("", "caregiver.none.order=sampled")


def test_range_is_rounded_for_integer_parameter_of_swept_strategy():
    sweep = {"strategy": ["tp", "developmental"], "mature_at": {"from": 1, "to": 6, "steps": 4}}
    conditions = expand_scenario(load_scenario({"cohort": [{"strategy": "tp"}], "sweep": sweep}))
    assert [condition.cell.get("mature_at") for condition in conditions] == [None, 1, 3, 4, 6]


def test_parameter_may_be_dict_with_integer_keys():
    class Weighted:
        def __init__(self, weights: dict[int, float]):
            self.weights = weights

        def segment(self, utterance):
            return []

    config = {"cohort": [{"strategy": Weighted, "weights": {1: 0.5}}]}
    assert expand_scenario(load_scenario(config))[0].parameters["weights"] == {1: 0.5}


def test_default_cohort_name_follows_overridden_strategy():
    def get_conditions(cohort, **overrides):
        return list(firstwords.estimate({"cohort": [cohort]}, set=overrides).conditions)

    assert get_conditions({"strategy": "usc"}, strategy="tp") == ["tp"]
    assert get_conditions({"strategy": "usc", "name": "mine"}, strategy="tp") == ["mine"]
    assert get_conditions({"strategy": "tp", "name": "a"}, strategy=["tp", "puddle"]) == [
        "a (strategy=tp)",
        "a (strategy=puddle)",
    ]
