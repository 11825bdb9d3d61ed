"""The comparison of learners' order of acquisition with vocabulary norms."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import firstwords
from firstwords.agents.core.errors import InputError
from firstwords.agents.speech.corpora.load import load_speech
from firstwords.agents.speech.settings import SpeechSettings
from firstwords.analysis import figures
from firstwords.analysis.children.null_learners import include_null_learners
from firstwords.analysis.children.partial_correlation import PartialSpearman
from firstwords.analysis.children.vocabulary import CONTROLLED_MEASURE, get_norms_max_ages
from firstwords.analysis.report.sections.vocabulary import build_vocabulary_section
from firstwords.simulation.plan import NULL_STRATEGIES
from tests.helpers import build_small_scenario

STRATEGIES = ["subtractive", "tp", "puddle"]
POSITION_COLUMNS = ["isolated_share", "final_share", "initial_share", "inverse_utterance_length"]
COUNT_COLUMNS = ["isolated_count", "final_count", "initial_count"]
COVARIATES = ["frequency", "length", *POSITION_COLUMNS, "earliest"]


def simulate_with_ages(directory, ages, cohorts=None):
    """Run `cohorts` (default: STRATEGIES) with norms that give `ages`, a Series indexed by word."""
    ages.rename("age_months").to_csv(path := directory / "norms.csv", index_label="word")
    scenario = build_small_scenario(
        *(cohorts or [{"strategy": name} for name in STRATEGIES]),
        caregiver={"corpus_size": 8000},
        analysis={"norms": str(path)},
    )
    return firstwords.simulate(scenario)


def compute_controlled_fit(results):
    fit = firstwords.vocabulary_fit(results)
    return fit[fit["measure"] == CONTROLLED_MEASURE].set_index("condition")


@pytest.fixture(scope="module")
def random_ages():
    """Random ages for the 400 most frequent words of the synthetic corpus."""
    speech = load_speech(SpeechSettings(corpus_size=8000))
    word_ids = np.argsort(-np.bincount(speech.words), kind="stable")[:400]
    words = sorted({speech.vocabulary[word_id].spelling.lower() for word_id in word_ids})
    return pd.Series(np.random.default_rng(0).uniform(10, 30, len(words)), words)


@pytest.fixture(scope="module")
def results(random_ages, tmp_path_factory):
    return simulate_with_ages(tmp_path_factory.mktemp("norms"), random_ages)


def get_rank_table(results, condition):
    """Return the percentile ranks of the columns of `vocabulary` for `condition`, by word."""
    words = include_null_learners(results).read("vocabulary", condition=condition)
    words = words[words["frequency"] > 0].set_index("word")
    counts = words[POSITION_COLUMNS[:3]].mul(words["frequency"], axis=0).round()
    words[COUNT_COLUMNS] = counts.to_numpy()
    columns = ["acquired", "children_months", *COVARIATES, *COUNT_COLUMNS]
    # In single precision, rounding error breaks no tie.
    return words[columns].astype(np.float32).fillna(np.inf).rank(pct=True)


def test_table_has_length_positions_and_earliest_time(tmp_path):
    (tmp_path / "corpus.txt").write_text("baby\nsee the baby\nbaby sees a dog\nbaby baby\n")
    (tmp_path / "norms.csv").write_text("word,age_months\nbaby,12\ndog,14\nzebra,20\n")
    scenario = {
        "caregiver": {"corpus": str(tmp_path / "corpus.txt")},
        "cohort": [{"strategy": "utterance"}],
        "analysis": {"norms": str(tmp_path / "norms.csv"), "acquired_after": 3},
    }
    words = firstwords.simulate(scenario).vocabulary.set_index("word")[COVARIATES]
    expected = [
        [5, 2, 1 / 5, 3 / 5, 3 / 5, (1 + 1 / 3 + 1 / 4 + 1) / 5, 3],
        [1, 1, 0, 1, 0, 1 / 4, np.nan],
        [0, 2, *[np.nan] * 5],
    ]
    np.testing.assert_allclose(words.loc[["baby", "dog", "zebra"]], expected)


def test_earliest_time_is_that_of_a_learner_that_is_always_correct(results, random_ages, tmp_path):
    words = simulate_with_ages(tmp_path, random_ages, [{"strategy": "syllable", "size": 2}])
    monosyllables = words.vocabulary.query("length == 1")
    np.testing.assert_array_equal(monosyllables["earliest"], monosyllables["acquired"])
    assert monosyllables.groupby("replicate")["earliest"].sum().nunique() == 2
    assert not (results.vocabulary["acquired"] < results.vocabulary["earliest"]).any()


@pytest.mark.parametrize("condition", ["tp", "random"])
def test_measures_agree_with_regression_on_ranks(results, condition):
    ranks = get_rank_table(results, condition)

    def correlate_residuals(covariates):
        design = ranks[covariates].assign(intercept=1).to_numpy()
        values = ranks[["acquired", "children_months"]].to_numpy()
        return stats.pearsonr(*(values - design @ np.linalg.lstsq(design, values)[0]).T).statistic

    expected = [
        correlate_residuals([]),
        -ranks["frequency"].corr(ranks["children_months"]),
        correlate_residuals(["frequency"]),
        correlate_residuals(COVARIATES + COUNT_COLUMNS),
    ]
    fit = firstwords.vocabulary_fit(results).query("condition == @condition")
    assert fit["mean"].tolist() == pytest.approx(expected)
    assert set(fit["reference"]) == {condition == "random"}


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_ages_simulated_from_a_learner_pick_out_that_learner(results, tmp_path, strategy):
    ranks = get_rank_table(results, strategy)["acquired"]
    ages = 15 + 12 * ranks + np.random.default_rng(1).normal(0, 1.5, len(ranks))
    simulated = simulate_with_ages(tmp_path, ages)
    fit = compute_controlled_fit(simulated)
    assert fit["mean"].idxmax() == strategy
    assert fit.loc[strategy, "beats_null"]
    assert f"acquired, {strategy} (+" in build_vocabulary_section(simulated).findings[0]


@pytest.mark.parametrize(
    "weights",
    [{"frequency": -6, "length": 5, "final_share": -4, "isolated_share": -3}, {"earliest": 12}],
)
def test_ages_simulated_from_input_statistics_credit_no_learner(results, tmp_path, weights):
    ranks = get_rank_table(results, "tp")[list(weights)]
    ages = 25 + ranks @ pd.Series(weights) + np.random.default_rng(1).normal(0, 1.5, len(ranks))
    simulated = simulate_with_ages(tmp_path, ages)
    assert not compute_controlled_fit(simulated)["beats_null"].any()
    assert "no condition beats" in build_vocabulary_section(simulated).findings[0]
    # Frequency alone is not a sufficient control.
    fit = firstwords.vocabulary_fit(simulated).query("measure == 'learner_beyond_frequency'")
    assert (fit["words_low"] > 0).any()


def test_influence_gives_95_percent_coverage_of_a_paired_difference():
    rng = np.random.default_rng(2)

    def estimate_difference(word_count):
        covariate, signal, *noise = rng.normal(size=(5, word_count))
        test = PartialSpearman(covariate + signal + noise[0], [covariate])
        (first, first_influence), (second, second_influence) = (
            test.correlate_with_influence(np.minimum(scores, 1))  # ties, as for unacquired words
            for scores in (covariate + signal + noise[1], covariate + noise[1] + noise[2])
        )
        return first - second, np.linalg.norm(first_influence - second_influence)

    true_difference, _ = estimate_difference(200_000)
    differences, standard_errors = np.transpose([estimate_difference(200) for _ in range(1000)])
    assert 0.93 < np.mean(abs(differences - true_difference) < 1.97 * standard_errors) < 0.97


def test_cohort_equal_to_a_null_learner_does_not_beat_it(results, tmp_path):
    ages = 15 + 12 * get_rank_table(results, "final_syllable")["acquired"]
    cohort = {"strategy": "final_syllable", "name": "copy"}
    row = compute_controlled_fit(simulate_with_ages(tmp_path, ages, [cohort])).loc["copy"]
    assert (row["mean"], row["margin_high"]) == pytest.approx((1, 0))
    assert (row["closest_null"], row["beats_null"]) == ("final_syllable", False)


def test_too_few_words_give_no_controlled_measure(random_ages, tmp_path):
    results = simulate_with_ages(tmp_path, random_ages[:20])
    assert compute_controlled_fit(results)["mean"].isna().all()
    assert "needs 30 words" in build_vocabulary_section(results).findings[0]
    assert firstwords.vocabulary_fit(results, oldest=1, allow_empty=True).empty


def test_null_learners_follow_the_conditions_in_the_table_and_figure(results):
    table = build_vocabulary_section(results).elements[-1]
    assert [row[0] for row in table.rows] == [*STRATEGIES, *NULL_STRATEGIES]
    assert [row[-2] for row in table.rows[3:]] == ["null learner"] * len(NULL_STRATEGIES)
    titles = [ax.get_title() for ax in figures.vocabulary(results, "tp").axes]
    assert titles == ["tp", *NULL_STRATEGIES]


@pytest.fixture
def corpus_table(tmp_path):
    (tmp_path / "corpus.txt").write_text("the dog\n")
    rows = "word,measure,age_months\ndog,understands,12\ndog,produces,18\n"
    (tmp_path / "norms.csv").write_text(rows)
    return {"corpus": str(tmp_path / "corpus.txt"), "norms": str(tmp_path / "norms.csv")}


def test_corpus_overrides_norms_measure_of_analysis(corpus_table):
    corpora = {
        "A": corpus_table,
        "B": corpus_table | {"norms_measure": "comprehension"},
        "C": {"corpus": corpus_table["corpus"]},
    }
    scenario = {"corpora": corpora, "cohort": [{"strategy": "syllable"}]}
    results = firstwords.simulate(scenario | {"analysis": {"norms_measure": "production"}})
    assert results.vocabulary["children_months"].tolist() == [18, 12]
    max_ages = get_norms_max_ages(results)
    assert (max_ages["syllable (corpus=A)"], max_ages["random (corpus=B)"]) == (18, 12)
    assert len(figures.vocabulary(results).axes) == 2 * (1 + len(NULL_STRATEGIES))


@pytest.mark.parametrize("table_name", ["analysis", "corpora.A"])
def test_norms_measure_changes_fingerprint_and_needs_norms(corpus_table, table_name):
    scenario = {"corpora": {"A": corpus_table}, "cohort": [{"strategy": "syllable"}]}
    overrides = {f"{table_name}.norms_measure": "production"}
    default, production = (firstwords.simulate(scenario, set=keys) for keys in ({}, overrides))
    assert default.manifest["identity"] != production.manifest["identity"]
    with pytest.raises(InputError, match=r"norms_measure.*applies only with norms"):
        firstwords.simulate(scenario, set=overrides | {"corpora.A.norms": None})
