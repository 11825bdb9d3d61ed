"""Long-format rows give each value with the counts that it is a ratio of."""

import numpy as np
import pandas as pd
import pytest

import firstwords
from firstwords.analysis.statistics.long_format import melt_measures
from tests.helpers import REPOSITORY_ROOT

RATIOS = [
    *(
        f"{level}_{score}"
        for level in ("token", "boundary", "lexicon")
        for score in ("precision", "recall", "f")
    ),
    *("hit_rate", "false_alarm_rate"),
]


@pytest.fixture(scope="module")
def results():
    cohort = {"strategy": "subtractive", "memory_noise": 5, "size": 3}
    return firstwords.simulate(
        {
            "caregiver": {"corpus": "synthetic", "utterances": 2000},
            "cohort": [cohort],
            "analysis": {"held_out": 0.1},
            "sweep": {"beam": [1, 2]},
        },
        jobs=1,
    )


def test_worked_example():
    # 2 utterances hold 10 words and 8 boundaries. The learner makes 6 cuts, of which 4 are hits.
    rows = pd.DataFrame(
        {"condition": ["a"], "replicate": 0, "utterances": 2, "true_words": 10, "output_words": 8}
        | {"token_f": 2 * 3 / 18, "boundary_recall": 4 / 8, "false_alarm_rate": 2 / 5}
        | {"missed_boundaries": 4, "a_prime": 0.6, "lexicon_f": np.nan}
    )
    measures = ["token_f", "boundary_recall", "false_alarm_rate", "missed_boundaries", "a_prime"]
    long = melt_measures(rows, [*measures, "lexicon_f"])
    assert long["measure"].tolist() == measures
    assert long["learner"].tolist() == ["a #0"] * 5
    np.testing.assert_allclose(long["value"], [1 / 3, 0.5, 0.4, 400, 0.6])
    np.testing.assert_array_equal(long["numerator"], [6, 4, 2, 4, np.nan])
    np.testing.assert_array_equal(long["denominator"], [18, 8, 5, 10, np.nan])


def test_errors_can_be_a_share_of_a_total():
    rows = pd.DataFrame({"condition": "a", "replicate": [0, 1], "over": [1, 0], "all": [4, 0]})
    long = melt_measures(rows, ["over"], error_total="all")
    assert long[["value", "numerator", "denominator"]].to_numpy().tolist() == [[0.25, 1, 4]]


@pytest.mark.parametrize("table_name", ["summary", "curves", "stages", "held_out"])
def test_counts_reproduce_every_ratio(results, table_name):
    measures = [name for name in RATIOS if name in results.read(table_name)]
    long = melt_measures(results.read(table_name), measures, ["beam"])
    assert long["learner"].nunique() == 6
    assert set(long["beam"]) == {1, 2}
    positive = long[long["value"] > 0]
    assert set(positive["measure"]) == set(measures)
    np.testing.assert_allclose(positive["numerator"] / positive["denominator"], positive["value"])


def test_recovered_counts_equal_stored_counts(results):
    summary = results.summary
    long = melt_measures(summary, ["hit_rate", "false_alarm_rate"]).set_index("measure")
    hits, false_alarms = long.loc["hit_rate"], long.loc["false_alarm_rate"]
    missed_counts = hits["denominator"] - hits["numerator"]
    assert missed_counts.tolist() == summary["missed_boundaries"].tolist()
    assert false_alarms["numerator"].tolist() == summary["false_boundaries"].tolist()
    assert false_alarms["denominator"].nunique() == 1  # every learner hears the same gaps


@pytest.mark.parametrize("source", [None, "format-1", "format-2", "format-3"])
def test_errors_table_has_its_denominators(results, source):
    run = firstwords.Results(REPOSITORY_ROOT / "tests/stored" / source) if source else results
    for errors in run.errors, run.baseline.errors:
        stages = errors.groupby(["condition", "replicate", "stage"])
        assert errors["total_count"].equals(stages["count"].transform("sum"))
        np.testing.assert_allclose(errors["count"] / errors["total_count"], errors["share"])
        np.testing.assert_allclose(
            1000 * errors["count"] / errors["true_words"], errors["per_1000_words"]
        )
        if source == "format-1":
            assert "boundary_share" not in errors
            continue
        counts = errors["missed_boundaries"] + errors["false_boundaries"]
        assert errors["wrong_boundaries"].equals(counts)
        totals = stages["wrong_boundaries"].transform("sum")
        assert errors["total_wrong_boundaries"].equals(totals)
        np.testing.assert_allclose(errors["boundary_share"], counts / totals)
        np.testing.assert_allclose(
            errors["boundaries_per_1000_words"], 1000 * counts / errors["true_words"]
        )
