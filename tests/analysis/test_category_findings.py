"""Tests of the findings on error categories that open a report."""

import re
import shutil

import pytest

import firstwords
from firstwords.analysis.figures.selection import pool_children_if_needed
from firstwords.analysis.report.elements import Table
from firstwords.analysis.report.sections.children import build_attested_errors_section
from firstwords.analysis.report.sections.development import build_errors_over_time_section
from firstwords.analysis.report.sections.registry import build_sections
from firstwords.analysis.statistics.category_changes import compute_category_changes
from tests.helpers import REPOSITORY_ROOT, build_small_scenario

CLAIM_PATTERN = r"\b(rise|fall) (from|in) "
# Each utterance with the unit indices at which ScriptedStrategy cuts it. Each stage has 10 words.
WORKED_EXAMPLE = [
    ("that's a", []),  # that's-a
    ("big dog", []),  # big-dog
    ("look at the big red dog", [1, 2, 3]),  # look at the big-red-dog
    ("that's a", [1]),
    ("big dog", []),  # big-dog
    ("go away said the kitty now", range(8)),  # go a|way said the ki|tty now
]


class ScriptedStrategy:
    """Cuts the utterances of WORKED_EXAMPLE as listed there."""

    def __init__(self):
        self.heard_count = 0

    def segment(self, utterance):
        _, cuts = WORKED_EXAMPLE[self.heard_count % len(WORKED_EXAMPLE)]
        return [index for index in cuts if index < len(utterance)]

    def learn(self, utterance, cuts):
        self.heard_count += 1


def simulate_worked_example(tmp_path, **analysis):
    (tmp_path / "c.txt").write_text("\n".join(text for text, _ in WORKED_EXAMPLE))
    return firstwords.simulate(
        {
            "caregiver": {"corpus": str(tmp_path / "c.txt"), "order": "transcript"},
            "cohort": [{"name": "scripted", "strategy": ScriptedStrategy}],
            "analysis": {"window": 3, "early": 3, "late": 3, **analysis},
        }
    )


def get_findings(results):
    return build_errors_over_time_section(pool_children_if_needed(results)).findings


def get_table_rows(results):
    """Return the rows of the section's first table, as dicts keyed by its header."""
    elements = build_errors_over_time_section(results).elements
    table = next(element for element in elements if isinstance(element, Table))
    return [dict(zip(table.header, row, strict=True)) for row in table.rows]


def test_finding_matches_worked_example(tmp_path):
    finding, limits = get_findings(simulate_worked_example(tmp_path))
    assert finding == (
        "From the early to the late stage in scripted, function collocations (“that's-a”) go from "
        "100.0 to 0 wrong boundaries per 1,000 words (25% to 0% of errors). Content collocations "
        "(“big-dog”, “big-red-dog”) go from 300.0 to 100.0 (75% to 33%). Function-word "
        "over-segmentations (“a”) go from 0 to 100.0 (0% to 33%; baseline rate 0 to 100.0). Other "
        "over-segmentations (“-way”, “ki-”) go from 0 to 100.0 (0% to 33%; baseline rate 0 to "
        "100.0). There are no mis-segmentations in either stage."
    )
    assert "no interval over learners" in limits
    assert "The syllable baseline does not learn" in limits


def test_custom_category_takes_its_errors_from_the_built_in_one(tmp_path):
    finding, _ = get_findings(simulate_worked_example(tmp_path, categories={"pet": "big-dog"}))
    assert "Errors of the category pet (“big-dog”) go from 100.0 to 100.0 (25% to 33%)." in finding
    assert "Content collocations (“big-red-dog”) go from 200.0 to 0 (50% to 0%)." in finding


def test_sentences_equal_the_report_table_and_the_stored_tables():
    cohort = {"strategy": "subtractive", "size": 8, "memory_noise": 20}
    results = firstwords.simulate(build_small_scenario(cohort))
    finding, _ = get_findings(results)
    rows = get_table_rows(results)
    assert len(rows) == 5
    for row in rows:
        assert re.search(
            rf"{row['category']}( \(.*?\))? \w+ from {row['early']} to {row['late']} [\w, ]*"
            rf"\({row['share, early']} to {row['share, late']}",
            finding.lower(),
        )
    stages = results.stages.set_index("stage")
    counts = stages["content_collocation_boundaries"]
    rates = (1000 * counts / stages["true_words"]).groupby("stage").mean()
    shares = counts / (stages["missed_boundaries"] + stages["false_boundaries"])
    assert (
        f"fall from {rates['early']:.1f} to {rates['late']:.1f} "
        f"({shares['early'].mean():.0%} to {shares['late'].mean():.0%})"
    ) in finding
    assert "baseline" not in finding  # the order is shuffled


@pytest.mark.parametrize("overrides", [{}, {"sweep": {"seed": range(8)}}], ids=["one", "eight"])
def test_no_change_is_claimed_for_a_strategy_that_does_not_learn(overrides):
    scenario = build_small_scenario({"strategy": "random", "size": 6}, **overrides)
    results = firstwords.simulate(scenario)
    assert compute_category_changes(results)["p"].notna().all()
    text = " ".join(get_findings(results))
    assert " go from " in text
    assert not re.search(CLAIM_PATTERN, text)


def test_no_change_is_claimed_for_a_single_learner():
    results = firstwords.simulate(build_small_scenario({"strategy": "subtractive", "size": 1}))
    assert compute_category_changes(results)["difference"].abs().max() > 50
    assert not re.search(CLAIM_PATTERN, " ".join(get_findings(results)))


def test_many_conditions_are_summarized_by_category():
    cohort = {"strategy": "subtractive", "size": 8}
    results = firstwords.simulate(
        build_small_scenario(cohort, sweep={"memory_noise": [5, 10, 15, 20, 25]})
    )
    findings, changes = get_findings(results), compute_category_changes(results)
    rows = changes[changes["category"] == "content_collocation"]
    assert len(findings) == 6  # five categories, and the note on intervals
    assert f"median of {rows['early'].median():.1f} to {rows['late'].median():.1f} " in findings[1]
    assert (rows["high"] < 0).all()
    assert "They fall in all 5 conditions." in findings[1]


def test_batch_learner_is_described_over_the_whole_input():
    results = firstwords.simulate(build_small_scenario({"strategy": "swingley", "size": 1}))
    (finding,) = get_findings(results)
    row = results.summary.iloc[0]
    assert finding.startswith("Over the whole input in swingley, where batch learning has no")
    assert f" {1000 * row.function_collocation_boundaries / row.true_words:.1f} wrong" in finding
    assert "early" not in finding


def test_corpus_without_function_word_list_is_described_by_kind(tmp_path):
    (tmp_path / "c.txt").write_text(
        "t u ;esyll p i ;esyll ;eword g o ;esyll ;eword b a ;esyll ;eword\n" * 20
    )
    results = firstwords.simulate(
        {"caregiver": {"corpus": str(tmp_path / "c.txt")}, "cohort": [{"strategy": "utterance"}]}
    )
    finding, limits = get_findings(results)
    assert re.search(r"under-segmentations \(“.*”\) go from 666.7 to 666.7 ", finding)
    assert "collocation" not in finding
    assert "no function-word list" in limits


def test_pooled_children_are_the_sampling_unit(tmp_path):
    # Each child's late stage has one more two-word chunk than the preceding child's.
    lines = ["gloss,target_child_name,target_child_age"]
    for index in range(17):
        utterances = ["dog"] * (100 - index - 1) + ["big dog"] * (index + 1)
        lines += [f"{text},Child{index},20" for text in utterances]
    (tmp_path / "c.csv").write_text("\n".join(lines))
    results = firstwords.simulate(
        {
            "caregiver": {"corpus": str(tmp_path / "c.csv"), "household": "child"},
            "cohort": [{"strategy": "utterance"}],
        }
    )
    finding, limits = get_findings(results)
    late_rate = sum(1000 * count / (20 + count) for count in range(1, 18)) / 17
    assert f"content collocations (“big-dog”) rise from 0 to {late_rate:.1f} " in finding
    assert "interval over children" in limits


def test_format_1_findings_count_wrong_words(tmp_path):
    results = firstwords.Results(
        shutil.copytree(REPOSITORY_ROOT / "tests/stored/format-1", tmp_path / "run")
    )
    errors = results.errors.query("category == 'function_collocation'")
    means = errors.pivot_table("per_1000_words", "condition", "stage")
    early, late = means.filter(like="subtractive", axis=0).median()[["early", "late"]]
    assert f"of {early:.1f} to {late:.1f} wrong words per 1,000" in get_findings(results)[0]


@pytest.mark.parametrize(
    ("replication", "expected_index"), [(None, 2), ("lignos-2011", 2), ("gambell-yang-2005", 0)]
)
def test_categories_then_attested_errors_open_the_findings(replication, expected_index):
    scenario = build_small_scenario(
        analysis={"replication": replication} if replication else {},
        published=[{"source": "a test", "measure": "token_f", "value": 0.5}],
    )
    results = firstwords.simulate(scenario)
    catalogue_title = build_attested_errors_section(results).title
    titles = [
        section.title
        for section in build_sections(results)
        if section.findings or section.title == catalogue_title
    ]
    assert titles.pop(expected_index) == "Published values"
    assert titles[:2] == ["Errors over time", catalogue_title]
