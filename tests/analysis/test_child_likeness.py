"""Families of attested errors, intervals over families, and the validity of child-likeness."""

import re
import shutil
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from firstwords import analysis, simulation
from firstwords.analysis import figures
from firstwords.analysis.children.catalogue import read_catalogue
from firstwords.analysis.children.families import assign_families, compute_family_interval
from firstwords.analysis.report.attested_findings import describe_child_likeness
from firstwords.analysis.report.elements import Table
from firstwords.analysis.report.sections.children import (
    build_attested_errors_section,
    build_custom_catalogue_section,
)
from firstwords.simulation.plan import NULL_STRATEGIES
from tests.helpers import REPOSITORY_ROOT, build_small_scenario

STRATEGIES = ("tp", "subtractive", "puddle")
CANDIDATE_COUNT, SAMPLE_SIZE = 400, 60


def test_built_in_families_group_targets_that_share_a_part():
    reports = pd.DataFrame([row._asdict() | {"kind": row.kind} for row in read_catalogue()])
    targets = reports.drop_duplicates("target")
    sizes = targets.groupby(["kind", targets["target"].map(assign_families(reports))]).size()
    assert sizes[sizes > 1].to_dict() == {
        ("under", "… it"): 13,
        ("under", "… a"): 4,
        ("under", "… you"): 4,
        ("under", "… on"): 2,
        ("over", "a …"): 2,
    }


def test_family_ignores_case_punctuation_and_disambiguating_suffix():
    rows = [("The dog", "the-dog"), ("the cat!", "the-cat"), ("the cat up", "the cat-up")]
    rows.append(("the cat up (the-cat up)", "the-cat up"))
    reports = pd.DataFrame(rows, columns=["target", "child_units"]).assign(kind="under")
    assert set(assign_families(reports).values()) == {"the …"}
    assert set(assign_families(reports[2:]).values()) == {"… up"}


def test_interval_over_singleton_families_equals_t_interval():
    values = np.random.default_rng(0).random(7)
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    interval = compute_family_interval(np.append(values, np.nan), np.arange(8))
    assert interval[:3] == pytest.approx((values.mean(), *expected))


def test_fewer_than_five_families_give_mean_over_targets_without_interval():
    mean, low, high, *_ = compute_family_interval(np.arange(9.0), np.minimum(np.arange(9), 3))
    assert mean == 4
    assert np.isnan([low, high]).all()


@pytest.mark.parametrize("correlation", [0, 0.6, 0.9])
@pytest.mark.parametrize("sizes", [[11, 4, 2, *[1] * 6], [3, *[1] * 5], [4] * 5])
def test_interval_covers_chance_when_targets_are_correlated(sizes, correlation):
    rng, family_ids = np.random.default_rng(0), np.repeat(np.arange(len(sizes)), sizes)
    family_effects = rng.normal(0, correlation**0.5, (1000, len(sizes)))[:, family_ids]
    samples = stats.norm.cdf(rng.normal(family_effects, (1 - correlation) ** 0.5))
    low, high = np.transpose([compute_family_interval(row, family_ids)[1:3] for row in samples])
    assert 0.925 < np.mean((low < 0.5) & (high > 0.5)) < 0.998


@pytest.fixture(scope="module")
def brown_scenario(data):
    return {
        "caregiver": {"corpus": str(data / "brown-2011.txt")},
        "cohort": [{"strategy": name} for name in STRATEGIES],
    }


@pytest.fixture(scope="module")
def pair_counts(data):
    """The total and utterance-final counts of the word pairs that Brown has at least 10 times."""
    lines = (data / "brown-2011-words.txt").read_text().lower().splitlines()
    rows = [
        (" ".join(pair), end == len(words))
        for words in map(str.split, lines)
        for end, pair in enumerate(pairwise(words), 2)
    ]
    groups = pd.DataFrame(rows, columns=["pair", "final"]).groupby("pair")["final"]
    return groups.agg(total="size", final="sum").query("total >= 10")


@pytest.fixture(scope="module")
def error_rates(brown_scenario, pair_counts, tmp_path_factory):
    """Each strategy's rate of joining a random sample of pairs, from a run with another seed."""
    pairs = pair_counts.sample(CANDIDATE_COUNT, random_state=0).index
    results = run_catalogue(brown_scenario | {"seed": 7}, pairs, tmp_path_factory.mktemp("rates"))
    return analysis.by_target(results).pivot(index="target", columns="condition", values="rate")


def sample_pairs(weights, seed=0):
    """Return the distinct index values of a sample that is drawn in proportion to `weights`."""
    return weights.sample(
        SAMPLE_SIZE, weights=weights, replace=True, random_state=seed
    ).index.unique()


def run_catalogue(scenario, pairs, directory):
    """Run `scenario` with a catalogue in which a child joins each of `pairs`."""
    lines = [f"{pair},{pair.replace(' ', '-')}" for pair in pairs]
    (directory / "catalogue.csv").write_text("\n".join(["target,child_units", *lines]))
    settings = {"attested": str(directory / "catalogue.csv"), "built_in_catalogue": False}
    return simulation.run(
        scenario | {"analysis": settings}, directory / "run", report=False, jobs=1
    )


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_catalogue_simulated_from_learner_selects_that_learner(
    strategy, brown_scenario, error_rates, tmp_path
):
    results = run_catalogue(brown_scenario, sample_pairs(error_rates[strategy]), tmp_path)
    rows = analysis.child_likeness(results).set_index("condition")
    assert rows["child_likeness"].idxmax() == strategy
    assert rows.loc[strategy, "beats_null"]
    assert re.search(
        rf"{strategy} \(.* child-like", build_custom_catalogue_section(results).findings[1]
    )


@pytest.mark.parametrize("statistic", ["total", "final"])
def test_catalogue_sampled_from_input_statistics_credits_no_learner(
    statistic, brown_scenario, pair_counts, tmp_path
):
    results = run_catalogue(brown_scenario, sample_pairs(pair_counts[statistic]), tmp_path)
    rows = analysis.child_likeness(results).query("not reference")
    assert rows["margin_low"].notna().all()
    assert not rows["beats_null"].any()


@pytest.fixture(scope="module")
def small_results(tmp_path_factory):
    cohorts = {"strategy": "tp"}, {"strategy": "random", "size": 2}
    scenario = build_small_scenario(*cohorts, caregiver={"corpus_size": 4000})
    return simulation.run(scenario, tmp_path_factory.mktemp("small"), report=False, jobs=1)


def test_margin_and_counts_agree_with_targets(small_results):
    ranked = analysis.by_target(small_results).query("kind == 'under' and status == 'ranked'")
    groups = ranked.groupby("condition", sort=False)
    rows = analysis.child_likeness(small_results).query("kind == 'under'").set_index("condition")
    assert rows["reference"].tolist() == [False, False, *[True] * len(NULL_STRATEGIES)]
    assert rows["families"].tolist() == groups["family"].nunique().tolist()
    assert rows["never_made"].tolist() == groups["learners"].agg(lambda x: sum(x == 0)).tolist()
    means = groups["percentile"].mean().to_dict() | {"chance": 0.5}
    expected = means["tp"] - means[rows.loc["tp", "closest_null"]]
    assert rows.loc["tp", "margin"] == pytest.approx(expected)


def test_section_starts_with_errors_made_and_shows_null_learners(small_results):
    section = build_attested_errors_section(small_results)
    rates = analysis.by_target(small_results).query("condition == 'tp' and status == 'ranked'")
    made_count = (rates["rate"] > 0).sum()
    expected = f"In tp, learners make {made_count} and never make {len(rates) - made_count};"
    assert expected in section.findings[0]
    assert rates.nlargest(1, "rate")["child_units"].item() in section.findings[0]
    assert "source-labelled errors alone" in section.findings[1]
    tables = [table for table in section.elements if isinstance(table, Table)]
    texts = [
        section.findings[0],
        *(str(table.rows) for table in tables if table.caption.startswith("Child-likeness")),
        str(figures.child_likeness(small_results).legends[0].texts),
        str(figures.attested_targets(small_results).axes[0].get_xticklabels()),
    ]
    assert len(texts) == 6
    assert all(name in text for text in texts for name in NULL_STRATEGIES)


@pytest.mark.parametrize(
    ("margin_low", "expected"),
    [
        (0.1, "The claim also holds on those errors for tp."),
        (-0.1, "For tp, the claim holds on all errors but not on the source-labelled ones"),
    ],
)
def test_finding_states_whether_claim_holds_on_source_labelled_targets(margin_low, expected):
    row = {"condition": "tp", "kind": "under", "targets": 9, "families": 6, "never_made": 1}
    row |= {"child_likeness": 0.8, "low": 0.6, "high": 1, "reference": False}
    row |= {"closest_null": "random", "margin": 0.3, "margin_high": 0.5}
    likeness = pd.DataFrame(
        row | {"reports": reports, "margin_low": low, "beats_null": low > 0}
        for reports, low in (("all", 0.1), ("source-labelled", margin_low))
    )
    (finding,) = describe_child_likeness(likeness, has_model_labels=True)
    assert expected in finding


def test_stored_run_without_null_learners_makes_no_claim(tmp_path):
    directory = shutil.copytree(REPOSITORY_ROOT / "tests/stored/format-2", tmp_path / "run")
    results = simulation.Results(directory)
    rows = analysis.child_likeness(results)
    assert len(rows) > 0
    assert not rows[["reference", "beats_null"]].any(axis=None)
    assert "Of the null learners" not in build_attested_errors_section(results).findings[0]
    assert not figures.child_likeness(results).legends
