"""Fixed rules are not counted among learners, and a report prints no huge effect size."""

import random

import pytest

import firstwords
from firstwords import analysis
from firstwords.agents.strategies.registry import BUILT_IN_STRATEGIES, find_strategy
from firstwords.analysis.report.sections import accuracy, development, methods
from firstwords.analysis.statistics.category_changes import compute_category_changes
from firstwords.analysis.statistics.fixed_rules import _FIXED_RULE_PARAMETERS, is_fixed_rule
from tests.helpers import build_segmenter, build_small_scenario, probe_texts, segment_texts


@pytest.mark.parametrize("name", sorted(_FIXED_RULE_PARAMETERS.keys() - {"random"}))
def test_fixed_rule_cuts_alike_before_and_after_input(name):
    rng = random.Random(1)
    texts = [
        "".join(rng.choices(["aB", "C", "dE", "fgH"], k=rng.randint(1, 4))) for _ in range(300)
    ]
    segmenter = build_segmenter(name)
    expected = probe_texts(segmenter, *texts)
    segment_texts(segmenter, *texts)
    assert probe_texts(segmenter, *texts) == expected


def test_every_strategy_that_ignores_unit_identity_is_a_fixed_rule():
    strategies = {name: find_strategy(name).load_class()() for name in BUILT_IN_STRATEGIES}
    expected = {name for name, strategy in strategies.items() if not strategy.uses_unit_identity}
    assert {name for name in strategies if is_fixed_rule(name, {})} == expected
    assert not is_fixed_rule("metrical", {"pattern": "learned"})
    assert not is_fixed_rule("metrical", {"fallback": "tp"})


@pytest.fixture(scope="module")
def results():
    cohorts = [{"strategy": name, "size": 4} for name in ("subtractive", "usc")]
    scenario = build_small_scenario(*cohorts, sweep={"cohort.subtractive.memory_noise": [0, 5, 50]})
    return firstwords.simulate(scenario, jobs=1)


def test_fixed_rule_is_left_out_of_medians_over_cohorts():
    cohorts = [{"name": name, "strategy": "subtractive"} for name in "abcd"] + [{"strategy": "usc"}]
    results = firstwords.simulate(build_small_scenario(*cohorts), jobs=1)
    findings = development.build_errors_over_time_section(results).findings
    assert "in 4 conditions, function collocations" in findings[0]
    assert "Fixed rules do not learn, and are left out of these medians: usc." in findings


def test_fixed_rule_is_not_counted_among_the_conditions_that_learn(results):
    findings = development.build_errors_over_time_section(results).findings
    rows = compute_category_changes(results).query("category == 'function_collocation'")
    median = rows.loc[rows["condition"] != "usc", "early"].median()
    assert "taking medians over its 3 conditions, function collocations" in findings[0]
    assert f" from {median:.1f} to " in findings[0]
    assert "usc (dictionary stress), a fixed rule that does not learn, " in findings[1]
    section = development.build_crossover_section(results)
    assert "the 3 conditions with incremental learning" in section.findings[0]
    assert any(row[0].startswith("usc") for row in section.elements[0].rows)
    assert any(
        "In usc, segmentation followed a fixed rule" in str(element)
        for element in methods.build_methods_section(results).elements
    )


def test_effect_size_is_printed_as_a_bound_between_near_deterministic_conditions(results):
    row = analysis.between_conditions(results).set_index("condition").loc["usc"]
    assert row.effect_size > 5
    assert row.low > 0
    assert row.p_holm < 0.01
    table = next(
        element
        for element in accuracy.build_accuracy_section(results).elements
        if "effect size" in getattr(element, "header", ())
    )
    assert table.rows[-1][table.header.index("effect size")] == "> 5"
