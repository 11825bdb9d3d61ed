"""The direction of infant findings, and the range of shares that a coin reproduces."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

import firstwords
from firstwords.agents.core.errors import InputError
from firstwords.analysis.report.sections.laboratory import build_human_comparison_section
from firstwords.analysis.statistics.published import (
    beside_published,
    compare_with_chance,
    compute_chance_range,
    compute_share_reproduced,
)
from firstwords.scenarios.loader import load_scenario
from firstwords.simulation.evaluation.battery import battery

EXPERIMENTS_WITHOUT_CORPUS = (
    *("saffran-1996", "aslin-1998", "french-2011", "johnson-tyler-2010", "mersad-nazzi-2012"),
)
INFANT_EXPERIMENTS = (
    *EXPERIMENTS_WITHOUT_CORPUS,
    *("thiessen-saffran-2003", "jusczyk-1999", "bortfeld-2005"),
)
COIN_PREFERENCES = ["neither", "neither", "word", "foil"]
TROCHEES, IAMBS = ({"laboratory.stress": stress} for stress in ("initial", "final"))


class ReversedTp(firstwords.TransitionalProbabilities):
    """`tp` with reciprocal familiarity, which reverses every choice under the Luce rule."""

    def compute_familiarities(self, state, batch):
        return 1 / (super().compute_familiarities(state, batch) + 1e-9)


@pytest.fixture(scope="module")
def infant_findings(data):
    corpus = data / "brown-2011.txt"
    cohort = {"strategy": "syllable", "size": 1}
    return battery(cohort, corpus=corpus, experiments=INFANT_EXPERIMENTS, jobs=1).infant_findings


def compute_reference_share(rows, preferences):
    """Score `preferences`, by sample, on findings that all state a direction or a null result."""
    expected = {row.sample: row.expected for row in rows if row.kind != "sign"}
    failures, others = [], []
    for row in rows:
        samples = [row.sample, row.versus_sample] if row.kind == "sign" else [row.sample]
        is_reproduced = all(preferences[sample] == expected[sample] for sample in samples)
        (failures if row.kind == "failure" else others).append(is_reproduced)
    return np.mean([np.mean(group) for group in (failures, others) if group])


def simulate_stress_experiment(findings):
    """Simulate `metrical`, which prefers trochaic words and the part-words of iambic ones."""
    return firstwords.simulate(
        {
            "laboratory": {"word_lengths": 2, "choice": "cuts"},
            "cohort": [{"strategy": "metrical", "size": 3}, {"strategy": "syllable"}],
            "sweep": {"laboratory.stress": ["initial", "final"]},
            "published": [{"source": "a test", "people": "infants"} | row for row in findings],
        },
        jobs=1,
    )


def test_reversed_learner_scores_lower_than_original():
    original, reversed_result = (
        battery({"strategy": strategy, "size": 5}, experiments=EXPERIMENTS_WITHOUT_CORPUS, jobs=1)
        for strategy in ("tp", ReversedTp)
    )
    assert reversed_result.findings["mean"].tolist() == pytest.approx(
        (1 - original.findings["mean"]).tolist(), abs=1e-6
    )
    assert reversed_result.infant_score < original.infant_score
    assert not reversed_result.findings.query("kind == 'success'")["reproduced"].any()


def test_findings_simulated_from_a_learner_select_that_learner():
    cohorts = [
        {"name": "forward", "strategy": "tp", "measure": "forward"},
        {"name": "backward", "strategy": "tp", "measure": "backward"},
        {"name": "reversed", "strategy": ReversedTp},
        {"name": "random", "strategy": "random"},
    ]
    names = [cohort["name"] for cohort in cohorts]
    tables = []
    for experiment in "saffran-1996", "french-2011", "mersad-nazzi-2012":
        config = load_scenario(experiment).raw_config
        config |= {"cohort": [cohort | {"size": 8} for cohort in cohorts]}
        published = [
            config["published"][row.finding]
            | {"source": row.cohort, "prefers": row.ours, "tells_apart": None}
            for row in beside_published(firstwords.simulate(config, jobs=1)).itertuples()
        ]
        results = firstwords.simulate(config | {"seed": 2, "published": published}, jobs=1)
        tables.append(beside_published(results))
    shares = pd.concat(tables).groupby(["source", "cohort"]).apply(compute_share_reproduced)
    for name in names:
        assert shares[name][name] > shares[name].drop(name).max()


@pytest.mark.parametrize(
    ("iamb_preference", "expected_outcome", "is_reproduced"),
    [("foil", "opposite ways", True), ("word", "opposite ways, both reversed", False)],
)
def test_flip_requires_direction_of_other_findings(
    iamb_preference, expected_outcome, is_reproduced
):
    results = simulate_stress_experiment(
        [
            {"where": IAMBS, "versus": TROCHEES, "flips": True},
            {"where": IAMBS, "contrast": "word vs part-word", "prefers": iamb_preference},
        ]
    )
    row = beside_published(results).iloc[0]
    assert (row["ours"], row["reproduced"]) == (expected_outcome, is_reproduced)


def test_iambic_bias_reproduces_no_finding_of_thiessen_saffran_2003(data):
    cohort = {"strategy": "metrical", "pattern": "learned", "size": 2}
    findings = battery(
        cohort, corpus=data / "brown-2011.txt", experiments=["thiessen-saffran-2003"], jobs=1
    ).findings
    assert findings["mean"][2:4].tolist() == [0, 1]  # the older group's trochees and iambs
    assert not findings["reproduced"].any()


def test_about_95_percent_of_coins_are_within_chance_range(infant_findings):
    rows, samples = list(infant_findings.itertuples()), infant_findings["sample"].unique()
    assert (len(rows), len(samples)) == (27, 25)
    chance_range = compute_chance_range(infant_findings)
    coins = np.random.default_rng(1).choice(COIN_PREFERENCES, (4000, len(samples)))
    shares = [
        compute_reference_share(rows, dict(zip(samples, coin, strict=True))) for coin in coins
    ]
    comparisons = pd.Series([compare_with_chance(share, chance_range) for share in shares])
    rates = comparisons.value_counts(normalize=True)
    assert rates["within"] == pytest.approx(0.95, abs=0.015)
    assert max(rates["below"], rates["above"]) < 0.032


def test_chance_range_of_dependent_findings_matches_enumeration(infant_findings):
    findings = infant_findings.query("experiment == 'thiessen-saffran-2003'")
    rows, samples = list(findings.itertuples()), findings["sample"].unique()
    shares = [
        compute_reference_share(rows, dict(zip(samples, coin, strict=True)))
        for coin in product(COIN_PREFERENCES, repeat=len(samples))
    ]
    expected = np.quantile(shares, [0.025, 0.975], method="inverted_cdf")
    assert compute_chance_range(findings) == pytest.approx(tuple(expected))


def test_repeating_a_finding_does_not_narrow_chance_range():
    repeated = pd.DataFrame(
        {"kind": "success", "expected": "word", "reproduced": [True] * 16}
    ).assign(sample="a", versus_sample=None)
    assert compute_chance_range(repeated) == (0, 1)
    independent = repeated.assign(sample=range(16))
    assert compute_chance_range(independent) == tuple(binom.ppf([0.025, 0.975], 16, 0.25) / 16)
    assert np.isnan(compute_chance_range(repeated[:0])).all()
    with pytest.raises(InputError, match=r"missing \['sample'\]"):
        compute_chance_range(repeated.drop(columns="sample"))


def test_battery_text_compares_share_with_chance_range():
    result = battery({"strategy": "tp", "size": 3}, experiments=["saffran-1996"], jobs=1)
    assert result.infant_chance_range == (0, 1)
    assert "1.00 over 2 findings, which is within the range that a coin would" in str(result)


def test_report_gives_chance_range_for_each_sweep_cell():
    results = firstwords.simulate(
        {
            "laboratory": {},
            "cohort": [{"strategy": "tp", "size": 3}],
            "sweep": {"laboratory.tokens": [90, 135, 180], "cohort.tp.mishearing": [0, 1]},
            "published": [
                {"source": "a test", "people": "infants", "prefers": "word"}
                | {"where": {"laboratory.tokens": token_count}}
                for token_count in (90, 135, 180)
            ],
        },
        jobs=1,
    )
    section = build_human_comparison_section(results)
    assert [row[-2:] for row in section.elements[-1].rows] == [
        ["0.00 to 0.67", "above the range"],
        ["0.00 to 0.67", "within the range"],
    ]
    assert "Every other learner is within that range" in section.findings[0]


def test_report_counts_finding_in_every_cell_of_key_that_does_not_affect_it(named_brown):
    """`caregiver.stress` has no effect on the finding whose learners have no pre-exposure."""
    config = load_scenario("stress-or-statistics").raw_config | {"cohort": [{"strategy": "tp"}]}
    table = build_human_comparison_section(firstwords.simulate(config, jobs=1)).elements[-1]
    assert [(row[0], row[2]) for row in table.rows] == [
        ("tp, stress dictionary", 3),
        ("tp, stress content", 3),
    ]
