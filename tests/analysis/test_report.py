"""Tests of the report page, its figures and the CSV export."""

import csv
import html
import re

import matplotlib as mpl
import pandas as pd
import pytest
from matplotlib.figure import Figure

from firstwords import simulation
from firstwords.agents.core.errors import InputError
from firstwords.analysis import figures
from firstwords.analysis.scoring.tp_convergence import compute_tp_convergence
from tests.helpers import build_batch, build_small_scenario

SPECIAL_CHARACTER_NAMES = ["<script>alert(1)</script>", "=1+1", "_$\\x$ 日本"]


@pytest.fixture(scope="module")
def special_name_results(tmp_path_factory):
    cohorts = [
        {"name": name, "strategy": "subtractive", "size": 2} for name in SPECIAL_CHARACTER_NAMES
    ]
    scenario = build_small_scenario(*cohorts, name="<b>run</b>", sweep={"memory_noise": [0, 9]})
    return simulation.run(scenario, tmp_path_factory.mktemp("run"))


def read_page(results):
    return (results.folder / "report.html").read_text("utf-8")


def test_names_are_escaped_in_html_and_csv(special_name_results):
    assert not re.search("<script|<b>", read_page(special_name_results))
    assert html.escape(SPECIAL_CHARACTER_NAMES[0]) in read_page(special_name_results)
    with (special_name_results.export() / "summary.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert {row["cohort"] for row in rows} == {
        SPECIAL_CHARACTER_NAMES[0],
        "'=1+1",
        SPECIAL_CHARACTER_NAMES[2],
    }
    assert [float(row["token_f"]) for row in rows] == special_name_results.summary[
        "token_f"
    ].tolist()


def test_export_does_not_overwrite_existing_files(special_name_results, tmp_path):
    (tmp_path / "curves.csv").write_text("mine")
    with pytest.raises(InputError, match="exists already"):
        special_name_results.export(tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_page_is_self_contained_and_starts_with_warnings_and_findings(special_name_results):
    text = read_page(special_name_results)
    assert set(re.findall(r'(?:src|srcset)="(.{5})', text)) == {"data:"}
    best_token_f = special_name_results.summary.groupby("condition")["token_f"].mean().max()
    assert f"{best_token_f:.3f}" in text[: text.index("<aside>")]
    assert text.index("The speech is synthetic") < text.index("<h2>Findings")
    figure_names = {path.stem for path in (special_name_results.folder / "figures").glob("*.png")}
    assert figure_names == {
        path.stem for path in (special_name_results.folder / "figures").glob("*.pdf")
    }
    assert len(figure_names) == text.count("<img") > 6


def test_figure_functions_plot_means_and_preserve_rc_params(special_name_results):
    initial_rc_params = dict(mpl.rcParams)
    figure = figures.learning_curves(special_name_results, ["=1+1"], ["token_f"])
    means = (
        special_name_results.curves.query("condition == '=1+1 (memory_noise=0)'")
        .groupby("heard")["token_f"]
        .mean()
    )
    assert isinstance(figure, Figure)
    assert figure.axes[0].lines[0].get_ydata() == pytest.approx(means.to_numpy())
    assert len(figure.axes[0].lines) == 3  # two cells and the baseline
    assert dict(mpl.rcParams) == initial_rc_params
    with pytest.raises(InputError, match="Did you mean 'memory_noise'"):
        figures.sweep(special_name_results, "memory_nose")


def test_log_scale_is_shared_and_requires_rates(special_name_results):
    linear, log = (
        figures.error_types(special_name_results, ["=1+1"], scale=scale).axes
        for scale in ("linear", "log")
    )
    assert len({(ax.get_yscale(), ax.get_ylim()) for ax in log}) == 1
    assert (linear[0].get_yscale(), log[0].get_yscale()) == ("linear", "symlog")
    assert log[0].lines[0].get_ydata() == pytest.approx(linear[0].lines[0].get_ydata())
    with pytest.raises(InputError, match="scale must be 'linear' or 'log'; got 'sqrt'"):
        figures.error_types(special_name_results, scale="sqrt")
    with pytest.raises(InputError, match="requires measure='rate'; got 'share'"):
        figures.error_types(special_name_results, measure="share", scale="log")


@pytest.mark.parametrize(
    "overrides",
    [
        {
            "sweep": {
                "memory_noise": {"from": 1, "to": 100, "steps": 10, "scale": "log"},
                "forgetting": {"from": 50, "to": 500, "steps": 10},
            }
        },
        {
            "sweep": {
                "design": "sobol",
                "points": 8,
                "memory_noise": {"from": 0, "to": 9},
                "usc": [True, False],
            }
        },
        {"caregiver": {"corpus_size": 1}},
        {"caregiver": {"unit": "phone", "corpus_size": 300}},
    ],
    ids=["100 cells", "sampled design", "one utterance", "by phone"],
)
def test_report_files_list_every_condition_without_missing_values(tmp_path, overrides):
    results = simulation.run(
        build_small_scenario({"strategy": "subtractive", "size": 2}, **overrides), tmp_path
    )
    text = re.sub(r'"data:[^"]*"', "", read_page(results))
    assert not re.search(r"\b(nan|None|inf)\b", text)
    rows = pd.read_csv(tmp_path / "tables/scores-data.csv.gz").query("not reference")
    assert set(rows["condition"]) == set(results.conditions["condition"])


def test_sweep_line_weights_deterministic_and_stochastic_cells_equally(tmp_path):
    sweep = {"beam": [1, 2], "memory_noise": range(10)}
    scenario = build_small_scenario(
        {"strategy": "subtractive", "size": 3}, caregiver={"order": "transcript"}, sweep=sweep
    )
    results = simulation.run(scenario, tmp_path, report=False)
    cell_means = results.summary.groupby(["beam", "memory_noise"])["token_f"].mean()
    line = figures.sweep(results, "beam", ["token_f"]).axes[0].lines[0]
    assert line.get_ydata() == pytest.approx(cell_means.groupby("beam").mean().to_numpy())


def test_errors_are_unclassified_without_function_word_list(data, tmp_path):
    caregiver = {"corpus": str(data / "languages/german.txt")}
    results = simulation.run({"caregiver": caregiver, "cohort": [{"strategy": "tp"}]}, tmp_path)
    assert set(results.errors["category"]) == {"unclassified"}
    assert "no function-word list" in read_page(results)


def test_tp_convergence_matches_worked_example():
    # After "ab", a→b is 1. After "ac" as well, a→b and a→c are each 0.5.
    assert compute_tp_convergence(build_batch(["ab", "ac"]), 2) == {
        "units": [2, 4],
        "change": [1, 1],
        "change_of_known_pairs": [0, 0.5],
    }
