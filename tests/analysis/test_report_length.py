"""The length of a report does not grow with its cells, and its files hold what it omits."""

import html
import re

import pandas as pd
import pytest

import firstwords
from firstwords import analysis
from firstwords.analysis.report.elements import Table
from firstwords.analysis.report.excerpts import ExcerptSelector
from firstwords.analysis.report.sections.sampled_design import build_cell_summary_section
from firstwords.analysis.statistics.labels import format_condition_list
from firstwords.analysis.statistics.result_warnings import collect_result_warnings
from firstwords.cli.summary import print_summary
from tests.helpers import build_small_scenario


def read_visible_text(path):
    """Return the text of the page at `path`, including that of collapsed tables."""
    body = path.read_text("utf-8").partition("<body>")[2]
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", body)).split())


def run_sweep(cell_count, directory):
    sweep = {"memory_noise": {"from": 1, "to": 200, "steps": cell_count}}
    scenario = build_small_scenario({"strategy": "subtractive", "size": 2}, sweep=sweep)
    return firstwords.run(scenario, directory, jobs=1)


@pytest.fixture(scope="module")
def large_results(tmp_path_factory):
    return run_sweep(200, tmp_path_factory.mktemp("large"))


def test_word_count_is_about_the_same_for_5_and_200_cells(large_results, tmp_path):
    small, large = (
        len(read_visible_text(results.folder / "report.html").split())
        for results in (run_sweep(5, tmp_path), large_results)
    )
    assert 0.7 * small < large < 1.1 * small


def test_long_table_shows_extremes_and_baseline_and_links_to_every_row(large_results):
    text = read_visible_text(large_results.folder / "report.html")
    excerpt = text[text.index("Scores over the whole") : text.index("Additional scores")]
    means = large_results.summary.groupby("condition", sort=False)["token_f"].mean()
    assert all(name in excerpt for name in (means.idxmin(), means.idxmax(), "syllable baseline"))
    assert "4 of 201 rows are shown" in excerpt
    rows = pd.read_csv(large_results.folder / "tables/scores.csv")
    assert rows["condition"].tolist() == [*means.index, "syllable baseline"]
    assert rows["token F"].str[:5].tolist()[:-1] == [f"{mean:.3f}" for mean in means]


def test_excerpt_keeps_every_null_learner(large_results):
    text = read_visible_text(large_results.folder / "report.html")
    excerpt = text[text.index("Child-likeness on all") :].partition("all rows")[0]
    assert "rows are shown" in excerpt
    assert all(name in excerpt for name in large_results.null_learners.conditions["condition"])


def test_table_without_conditions_is_cut_to_its_first_rows(large_results):
    table = Table("Levels.", ["level"], [[index] for index in range(33)])
    excerpt, note = ExcerptSelector(large_results).build_excerpt(table)
    assert (excerpt.rows, note) == (table.rows[:12], "12 of 33 rows are shown: the first.")


def test_warnings_that_differ_only_in_numbers_are_merged():
    sweep = {"caregiver.utterances": list(range(60, 70))}
    scenario = build_small_scenario(caregiver={"corpus_size": 50, "repeat": True}, sweep=sweep)
    warnings = collect_result_warnings(firstwords.simulate(scenario, jobs=1))
    (warning,) = (text for text in warnings if "repeats" in text)
    assert warning.startswith("Learners heard 60 utterances")
    assert warning.endswith("in 9 more cases.")


def test_condition_list_describes_many_cells_together():
    sweep = {"memory_noise": [0, 5, 9], "usc": [True, False]}
    scenario = build_small_scenario(caregiver={"corpus_size": 50}, sweep=sweep)
    results = firstwords.simulate(scenario, jobs=1)
    names = results.conditions["condition"].tolist()
    assert format_condition_list(results, names) == "subtractive"
    assert format_condition_list(results, names[:1]) == names[0]
    assert format_condition_list(results, names[::2]) == "subtractive (usc=true)"
    assert format_condition_list(results, names[:4]) == "4 of the 6 conditions of subtractive"


@pytest.fixture(scope="module")
def sensitivity_results(tmp_path_factory):
    overrides = {"sweep.points": 16, "caregiver.corpus": "synthetic", "caregiver.corpus_size": 4000}
    return firstwords.run("sensitivity", tmp_path_factory.mktemp("run"), set=overrides, jobs=1)


def test_sensitivity_report_is_short_and_names_no_cell(sensitivity_results):
    text = read_visible_text(sensitivity_results.folder / "report.html")
    assert len(text.split()) < 3000
    text = text.partition("Findings ")[2]  # a warning may name a cell
    assert text.startswith("Parameters")
    assert not [name for name in sensitivity_results.conditions["condition"] if name in text]


def test_terminal_summary_ranks_the_parameters(sensitivity_results, capsys):
    print_summary(sensitivity_results)
    rows = [line.split() for line in capsys.readouterr().out.splitlines()[1:]]
    totals = analysis.analyse_sensitivity(sensitivity_results, "token_f").query("effect == 'total'")
    ranking = totals.sort_values("estimate", ascending=False)["parameter"]
    assert [row[1] for row in rows] == [*ranking, "(chance)"]


def test_summary_of_sampled_cells_equals_the_per_cell_analyses(sensitivity_results):
    _, scores, _, likeness = build_cell_summary_section(sensitivity_results).elements
    means = sensitivity_results.summary.groupby("condition")["token_f"].mean()
    baseline = sensitivity_results.baseline.summary["token_f"].item()
    expected = [*means.quantile([0, 0.25, 0.5, 0.75, 1]), baseline]
    assert scores.rows[0][2:8] == [f"{value:.3f}" for value in expected]
    rows = analysis.child_likeness(sensitivity_results).query("kind == 'under'")
    cells, nulls = (group for _, group in rows.groupby("reference")["child_likeness"])
    expected = [*cells.quantile([0, 0.25, 0.5, 0.75, 1]), nulls.max()]
    assert likeness.rows[0][2:8] == [f"{value:.3f}" for value in expected]
