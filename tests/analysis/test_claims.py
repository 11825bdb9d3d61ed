"""Tests that a report's text is complete and claims only what its run measured."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import matplotlib as mpl
import numpy as np
import pytest
from matplotlib import font_manager

import firstwords
from firstwords import analysis, simulation
from firstwords.agents.core.errors import InputError
from firstwords.agents.strategies.registry import BUILT_IN_STRATEGIES, find_strategy
from firstwords.analysis import figures
from firstwords.analysis.figures.fonts import find_fonts
from firstwords.analysis.report.elements import Table
from firstwords.analysis.report.page import write_report
from firstwords.analysis.report.plugin_summaries import describe_behaviour, describe_strategy
from firstwords.analysis.report.references import collect_references
from firstwords.analysis.report.sections.registry import build_sections
from firstwords.analysis.scoring.boundary_rate import format_cut_rate_warning
from firstwords.analysis.statistics.intervals import compute_correlation_interval
from firstwords.analysis.statistics.result_warnings import collect_result_warnings
from tests.helpers import REPOSITORY_ROOT, build_small_scenario


def run_scenario(scenario, parent_directory):
    return simulation.run(scenario, parent_directory / "run", report=False, jobs=1)


def get_findings_text(results):
    return " ".join(text for section in build_sections(results) for text in section.findings)


def get_section_elements(results, title):
    return next(section.elements for section in build_sections(results) if section.title == title)


def get_section_text(results, title):
    elements = get_section_elements(results, title)
    return " ".join(element for element in elements if isinstance(element, str))


def get_section_rows(results, title):
    elements = get_section_elements(results, title)
    return [list(row) for table in elements if isinstance(table, Table) for row in table.rows]


def get_first_y_values(axes):
    return sorted(float(line.get_ydata()[0]) for line in axes.lines)


@pytest.fixture
def format_1_results(tmp_path):
    return simulation.Results(
        shutil.copytree(REPOSITORY_ROOT / "tests/stored/format-1", tmp_path / "old")
    )


@pytest.fixture(scope="module")
def mixed_results(tmp_path_factory):
    cohorts = [{"strategy": name, "size": 2} for name in ("subtractive", "usc", "utterance")]
    reduced_usc = {"name": "reduced_usc", "strategy": "usc", "stress": "reduced", "size": 2}
    return run_scenario(
        build_small_scenario(*cohorts, reduced_usc, caregiver={"corpus_size": 4000}),
        tmp_path_factory.mktemp("mixed"),
    )


def test_error_types_plots_wrong_boundaries_by_default_and_wrong_words_on_request(tmp_path):
    # Of 10 true words, the utterance strategy produces 3 chunks and misses 1 + 4 + 2 boundaries.
    (tmp_path / "c.txt").write_text("that's a\nlook at the big dog\nkitty is hungry\n")
    scenario = {
        "caregiver": {"corpus": str(tmp_path / "c.txt")},
        "cohort": [{"strategy": "utterance"}],
        "analysis": {"window": 3},
    }
    results = run_scenario(scenario, tmp_path)
    utterance_axes, baseline_axes = figures.error_types(results).axes
    assert get_first_y_values(utterance_axes) == pytest.approx([0, 0, 100, 600])
    assert get_first_y_values(baseline_axes) == pytest.approx([0, 0, 0, 200])  # kit|ty and hun|gry
    utterance_axes, baseline_axes = figures.error_types(results, by="kind", count="words").axes
    assert (get_first_y_values(utterance_axes), get_first_y_values(baseline_axes)) == (
        [0, 0, 300],
        [0, 0, 400],
    )
    shares = figures.error_types(results, measure="share").axes[0]
    assert get_first_y_values(shares) == pytest.approx([0, 0, 1 / 7, 6 / 7])


def test_findings_and_crossover_count_boundaries_by_default(mixed_results):
    late = mixed_results.stages.query("condition == 'subtractive' and stage == 'late'")
    rate = (1000 * late["missed_boundaries"] / late["true_words"]).mean()
    assert re.search(
        rf"subtractive \(reduced stress\), missed \w+ go from \d+ to {rate:.0f} ",
        get_findings_text(mixed_results),
    )
    by_words = analysis.between_stages(mixed_results, count="words")
    assert set(by_words["measure"]) == {"token_f", "over", "under", "mis"}
    for count_mode, column in (None, "crossover"), ("words", "crossover_by_words"):
        medians = mixed_results.summary.groupby("condition", sort=False)[column].median()
        assert np.array_equal(
            analysis.crossovers(mixed_results, count_mode)["median"], medians, equal_nan=True
        )


def test_format_1_report_states_its_error_definition(format_1_results):
    assert "stored only counts of wrong words" in get_section_text(
        format_1_results, "Errors over time"
    )
    assert "boundaries go from" not in get_findings_text(format_1_results)
    with pytest.raises(InputError, match="count='words'"):
        figures.error_types(format_1_results, count="boundaries")


def test_labels_include_stress_when_cohorts_differ_in_stress(mixed_results):
    label = "usc (dictionary stress)"
    assert label in get_findings_text(mixed_results)
    assert label in [row[0] for row in get_section_rows(mixed_results, "Accuracy")]
    for plot_function in figures.learning_curves, figures.hits_and_false_alarms:
        legend_labels = [text.get_text() for text in plot_function(mixed_results).legends[0].texts]
        assert {label, "reduced_usc (reduced stress)"} < set(legend_labels)
    assert any(
        "dictionary stress for usc" in warning for warning in collect_result_warnings(mixed_results)
    )
    assert [row[0] for row in get_section_rows(mixed_results, "Accuracy")].count(
        "syllable baseline"
    ) == 2  # two tables


def test_extreme_cut_rate_warns_except_for_baselines(mixed_results):
    (warning,) = (text for text in collect_result_warnings(mixed_results) if "never cuts" in text)
    assert " in reduced_usc, " in warning
    assert format_cut_rate_warning("mine", 10, 40, 10).endswith("it cut 0 of 30 gaps.")
    assert "cuts at almost every gap" in format_cut_rate_warning("mine", 10, 40, 39)
    assert (
        format_cut_rate_warning("mine", 10, 40, 25)
        is format_cut_rate_warning("utterance", 10, 40, 10)
        is None
    )


def test_result_warnings_import_no_heavy_library():
    code = "import sys, firstwords.analysis.statistics.result_warnings; print(*sys.modules)"
    loaded_modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"matplotlib", "seaborn", "scipy", "numba"} & set(loaded_modules)


def test_pooling_description_depends_on_pooling_order(tmp_path):
    lines = [
        "gloss,target_child_name,target_child_age",
        "a dog,Ann,30",
        "the cat,Bo,20",
        "a ball,Ann,10",
    ]
    (tmp_path / "c.csv").write_text("\n".join(lines))
    scenario = {"caregiver": {"corpus": str(tmp_path / "c.csv")}, "cohort": [{"strategy": "tp"}]}
    results = run_scenario(scenario, tmp_path)
    for text in get_section_text(results, "Methods"), " ".join(collect_result_warnings(results)):
        assert "Ann and Bo are pooled in order of age" in text
    results.manifest["facts"]["is_pooled_by_age"] = False
    assert "Ann and Bo are pooled one child after another" in " ".join(
        collect_result_warnings(results)
    )


def test_findings_omit_ages_and_figure_omits_kinds_with_few_targets(mixed_results):
    assert not re.search("as children do|months", get_findings_text(mixed_results))
    targets = analysis.child_likeness(mixed_results).groupby("kind")["targets"].max()
    assert targets["over"] < 5 <= targets["under"]
    assert [ax.get_title() for ax in figures.child_likeness(mixed_results).axes] == [
        "under errors,\nall targets",
        "under errors,\nsource-labelled targets",
    ]


def test_vocabulary_finding_reports_extrapolated_ages(tmp_path):
    words = [
        "ball",
        "dog",
        "cat",
        "book",
        "milk",
        "cookie",
        "juice",
        "baby",
        "shoe",
        "car",
        "water",
        "apple",
    ]
    lines = [
        f"{word},{age},{1 / (1 + np.exp((median_age - age) / 3)):.4f},1000"
        for median_age, word in zip(np.arange(9.5, 21), words, strict=True)
        for age in (8, 12, 16)
    ]
    (tmp_path / "n.csv").write_text("\n".join(["word,age_months,prop,n_children", *lines]))
    cohorts = {"strategy": "subtractive"}, {"strategy": "tp"}
    results = run_scenario(
        build_small_scenario(*cohorts, analysis={"norms": str(tmp_path / "n.csv")}), tmp_path
    )
    heard_words = results.vocabulary.query("frequency > 0").drop_duplicates("word")["word"]
    extrapolated_count = heard_words.isin(words[7:]).sum()
    text = get_findings_text(results)
    assert (
        f"end at 16 months, so the later ages of {extrapolated_count} of the {len(heard_words)} "
        "words"
    ) in text
    assert "the test needs 30 words" in text
    assert "best" not in text
    assert figures.vocabulary(results).axes[0].patches[0].get_y() == 16
    (tmp_path / "n.csv").unlink()
    assert get_findings_text(results) == text


def test_rank_correlation_interval_has_95_percent_coverage():
    pairs = np.random.default_rng(0).multivariate_normal([0, 0], [[1, 0.3], [0.3, 1]], (3000, 80))
    ranks = pairs.argsort(axis=1).argsort(axis=1)
    low, high = compute_correlation_interval(
        np.array([np.corrcoef(sample.T)[0, 1] for sample in ranks]), 80
    )
    true_rho = 6 / np.pi * np.arcsin(0.3 / 2)
    assert np.mean((low < true_rho) & (true_rho < high)) == pytest.approx(0.95, abs=0.015)


def test_methods_define_every_parameter_and_strategy(mixed_results):
    definitions = {row[1]: row[3] for row in get_section_rows(mixed_results, "Methods")}
    used_keys = {key for text in mixed_results.conditions["parameters"] for key in json.loads(text)}
    assert all(definitions[key] for key in {*used_keys, "corpus_size"})
    predicate = mixed_results.conditions["description"][0].removeprefix("The learner ")
    expected = f"Under the subtractive strategy, the learner {predicate}"
    assert expected in get_section_text(mixed_results, "Methods")
    assert get_section_text(mixed_results, "Methods").count("Lignos, C. (2011)") == 1


@pytest.mark.parametrize(
    ("summary", "expected"),
    [
        (
            "The learner cuts pairs. It waits.",
            "Under the x strategy, the learner cuts pairs. It waits.",
        ),
        ("Cuts between stresses.", "Under the x strategy, the learner cuts between stresses."),
        ("Cuts where TP is low", "Under the x strategy, the learner cuts where TP is low."),
        ("Never cuts.", "Under the x strategy, the learner never cuts."),
        ("This baseline never cuts.", "The x baseline never cuts."),
        ("Baseline: cuts each gap.", "The x baseline cuts each gap."),
        ("Baseline: every unit is a word.", "In the x baseline, every unit is a word."),
        ("A class of the user's.", "The x strategy was user-defined."),
    ],
)
def test_strategy_summary_becomes_complete_sentence(summary, expected):
    assert describe_strategy("x", summary) == expected


@pytest.mark.parametrize(
    "summary",
    [
        "Cuts are random.",
        "Cuts between stresses are kept.",
        "Counts of pairs decide.",
        "Bayes rule, per unit.",
        "Cut after each unit.",
        "Baseline: my first attempt.",
    ],
)
def test_unrecognized_summary_is_quoted(summary):
    assert (
        describe_strategy("x", summary) == f"The x strategy is documented as follows: “{summary}”"
    )


@pytest.mark.parametrize(
    ("summary", "predicate"),
    [
        ("The caregiver repeats a word.", "repeats a word."),
        ("Now and then says alone a word.", "now and then says alone a word."),
    ],
)
def test_behaviour_summary_becomes_complete_sentence(summary, predicate):
    assert describe_behaviour("x", summary) == f"Under the x behaviour, the caregiver {predicate}"


def test_no_built_in_strategy_summary_is_quoted():
    for name in BUILT_IN_STRATEGIES:
        summary = find_strategy(name).load_class().get_summary()
        assert "documented as" not in describe_strategy(name, summary)


def test_methods_complete_the_summaries_of_a_stored_run(tmp_path):
    directory = shutil.copytree(REPOSITORY_ROOT / "tests/stored/format-2", tmp_path / "run")
    expected = "Under the usc strategy, the learner cuts between adjacent stressed syllables, and"
    assert expected in get_section_text(simulation.Results(directory), "Methods")


def test_methods_describe_behaviour_and_undocumented_strategy(tmp_path):
    class Undocumented:
        def segment(self, utterance):
            return []

    scenario = build_small_scenario(
        {"strategy": Undocumented}, caregiver={"behaviour": "responsive", "corpus_size": 50}
    )
    text = get_section_text(run_scenario(scenario, tmp_path), "Methods")
    assert "The Undocumented strategy was user-defined." in text
    assert "used the responsive behaviour. Under the responsive behaviour, the caregiver " in text


def test_scorecard_formatting_does_not_import_matplotlib():
    code = "import sys, firstwords.analysis.report.scorecard; print(*sys.modules)"
    assert (
        "matplotlib" not in subprocess.check_output([sys.executable, "-c", code], text=True).split()
    )


def test_methods_list_stimuli(tmp_path):
    laboratory = {"words": ["tu|pi", "go|la", "bi|da"], "tokens": 60, "sentence_length": 4}
    results = run_scenario({"laboratory": laboratory, "cohort": [{"strategy": "tp"}]}, tmp_path)
    assert ["tu|pi, go|la, bi|da", "equal", "none", "60", "4"] in get_section_rows(
        results, "Methods"
    )


def test_references_include_subtitles():
    hesterberg, monaghan = collect_references(
        "(Hesterberg 2015) after Monaghan & Christiansen (2010)"
    )
    assert "bootstrap: Resampling in the undergraduate statistics curriculum." in hesterberg
    assert "sound: Modelling psycholinguistic effects in speech segmentation." in monaghan


def test_find_fonts_selects_installed_font_that_covers_characters(monkeypatch, tmp_path):
    font = shutil.copy(Path(mpl.get_data_path(), "fonts/ttf/STIXGeneral.ttf"), tmp_path)
    entry = font_manager.FontEntry(str(font), name="Installed", size="scalable")
    manager = font_manager.fontManager
    default_fonts = [
        font_entry for font_entry in manager.ttflist if font_entry.name == "DejaVu Sans"
    ]
    monkeypatch.setattr(manager, "ttflist", [*default_fonts, entry])
    assert find_fonts.__wrapped__("é Ж \u210a \ua000") == (["DejaVu Sans", "Installed"], {"\ua000"})


def test_unrenderable_name_warns_in_log_and_report(tmp_path, caplog):
    name = "\U00018b00"  # Khitan
    if not find_fonts(name)[1]:
        pytest.skip("a font that covers U+18B00 is installed")
    page = (
        run_scenario(build_small_scenario({"name": name, "strategy": "tp"}), tmp_path)
        .report()
        .read_text("utf-8")
    )
    assert f"can render {name}" in caplog.text
    assert f"can render {name}" in page[: page.index("<h2>Findings")]


def test_report_is_identical_with_one_and_two_jobs(format_1_results, tmp_path):
    for jobs in 1, 2:
        write_report(format_1_results, tmp_path / str(jobs), jobs)
    serial_page, parallel_page = ((tmp_path / name / "report.html").read_bytes() for name in "12")
    assert serial_page == parallel_page


def test_published_finding_with_unknown_measure_is_reported():
    findings = [{"source": "A", "measure": name, "value": 0.5} for name in ("token_f", "tokn_f")]
    results = firstwords.simulate(
        {"caregiver": {"corpus_size": 100}, "cohort": [{"strategy": "tp"}], "published": findings}
    )
    [warning] = [text for text in collect_result_warnings(results) if "[[published]]" in text]
    assert "'tokn_f' are left out" in warning
    assert "Did you mean 'token_f'" in warning
