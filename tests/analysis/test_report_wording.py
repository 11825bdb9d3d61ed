"""The report and the terminal summary show every item or state what they omit, unambiguously."""

import re

import pandas as pd
import pytest

from firstwords import analyse_sensitivity, simulation
from firstwords.analysis import figures
from firstwords.analysis.report.attested_findings import describe_errors_made
from firstwords.analysis.report.elements import FigureSpec
from firstwords.analysis.report.sections import children, development, forms, sweeps
from firstwords.analysis.statistics.labels import format_mean_count
from firstwords.cli.summary import print_summary
from tests.helpers import build_small_scenario

SWEEP = {
    "memory_noise": [0, 100],
    "beam": [1, 2],
    "usc": [True, False],
    "mishearing": [0, 0.1],
    "forgetting": [50, 500],
}


@pytest.fixture(scope="module")
def five_key_results():
    scenario = build_small_scenario(
        {"strategy": "subtractive"}, caregiver={"corpus_size": 300}, sweep=SWEEP
    )
    return simulation.simulate(scenario, jobs=1)


def test_swept_keys_are_ranked_and_the_strongest_are_plotted(five_key_results):
    section = sweeps.build_parameter_effects_section(five_key_results)
    totals = analyse_sensitivity(five_key_results, "token_f").query("effect == 'total'")
    ranking = totals.sort_values("estimate", ascending=False)["parameter"].tolist()
    figure_names = [element.name for element in section.elements if isinstance(element, FigureSpec)]
    assert figure_names == ["sensitivity", *(f"sweep-{key}" for key in ranking[:3]), "heat-map"]
    positions = [section.findings[0].index(key.replace("_", " ")) for key in ranking[:3]]
    assert positions == sorted(positions)
    assert "With one learner per condition, these effects include chance" in section.findings[0]
    assert {row[1] for row in section.elements[-1].rows} == {key.replace("_", " ") for key in SWEEP}
    means = five_key_results.summary.groupby("memory_noise")["token_f"].mean()
    expected = f"{means[0]:.3f} at memory noise = 0 and {means[100]:.3f} at memory noise = 100"
    assert expected in section.findings[1 + ranking.index("memory_noise")]


def test_findings_and_tables_cover_every_condition_of_a_sweep(five_key_results, capsys):
    table = development.build_error_forms_section(five_key_results).elements[-1]
    assert {row[0] for row in table.rows} == set(five_key_results.conditions["condition"])
    section = children.build_attested_errors_section(five_key_results)
    assert "Across 32 conditions, learners make" in section.findings[0]
    print_summary(five_key_results)
    assert "and 9 more rows. `firstwords export`" in capsys.readouterr().out


def test_every_form_and_category_has_a_finding():
    words = "the a is it you that what see look do can there here this we go on in".split()  # noqa: SIM905
    analysis = {
        "track": [f"{word}-*" for word in words],
        "categories": {word: [f"{word}-*"] for word in words[:5]},
    }
    results = simulation.simulate(build_small_scenario(analysis=analysis), jobs=1)
    findings = " ".join(forms.build_tracked_forms_section(results).findings)
    assert all(form in findings for form in analysis["track"])
    assert len(figures.tracked_forms(results).axes) == 18
    assert len(forms.build_custom_categories_section(results).findings) == 5


def test_null_learner_is_distinguished_from_a_cohort_of_its_name():
    results = simulation.simulate(build_small_scenario({"strategy": "random"}), jobs=1)
    finding = children.build_attested_errors_section(results).findings[0]
    assert "Of the null learners, null random makes" in finding
    labels = figures.attested_targets(results).axes[0].get_xticklabels()
    assert {"random", "null random"} < {label.get_text() for label in labels}


def test_baselines_of_a_seed_sweep_are_labelled_by_seed(capsys):
    scenario = build_small_scenario(caregiver={"corpus_size": 300}, sweep={"seed": [4, 7]})
    print_summary(simulation.simulate(scenario, jobs=1))
    labels = re.findall(r"baseline: (.*?)  ", capsys.readouterr().out)
    assert labels == ["syllable (seed=4)", "syllable (seed=7)"]


def test_highest_rate_gives_the_overall_rate_by_which_it_is_ranked():
    row = {"status": "ranked", "reference": False, "label": "tp", "cohort": "tp"}
    row |= {"target": "get it", "child_units": "get-it"}
    row |= {"rate": 0.04, "rate_early": 0.0, "rate_late": 0.0}
    assert "“get-it” (4% overall, 0% early, 0% late)" in describe_errors_made(pd.DataFrame([row]))


def test_only_a_mean_count_of_zero_is_formatted_as_zero():
    counts = [0, 0.001, 1 / 15, 0.4, 3, 9.99, 1234.5678]
    assert list(map(format_mean_count, counts)) == [
        "0",
        "<0.01",
        "0.067",
        "0.4",
        "3",
        "10",
        "1,235",
    ]
