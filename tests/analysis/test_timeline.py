"""The minimum sizes of windows and stages."""

import numpy as np
import pytest

import firstwords
from firstwords.analysis.scoring.timeline import build_timeline
from tests.helpers import build_small_scenario


def build_monthly_timeline(counts_by_age, **durations):
    ages = np.repeat(list(map(float, counts_by_age)), list(counts_by_age.values()))
    return build_timeline(len(ages), ages=ages, default_to_months=True, **durations)


@pytest.mark.parametrize(
    ("utterance_count", "expected"),
    [(207, [100, 207]), (249, [100, 249]), (250, [100, 200, 250]), (101, [101]), (7, [7])],
)
def test_remainder_under_half_a_window_joins_previous_window(utterance_count, expected):
    assert build_timeline(utterance_count, window=100).window_ends == expected


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ([500, 500, 500, 7], [500, 500, 507]),
        ([7, 500, 500, 500], [507, 500, 500]),
        ([500, 7, 500, 500], [500, 507, 500]),
        ([1000, 3, 3, 3], [1009]),
        ([2000, 150, 2000, 100], [2000, 150, 2000, 100]),
        ([8, 7, 9, 6], [8, 7, 9, 6]),
    ],
)
def test_sparse_month_joins_adjacent_window(counts, expected):
    timeline = build_monthly_timeline(dict(enumerate(counts, 18)))
    assert np.diff(timeline.window_ends, prepend=0).tolist() == expected


@pytest.mark.parametrize(
    ("counts_by_age", "durations", "expected"),
    [
        ({6: 7, 20: 1000, 24: 1000}, {}, [100, 907, 1000]),
        ({18: 1000, 19: 1000, 40: 7}, {}, [1907, 0, 100]),
        ({18: 1000, 20: 1000, 22: 7}, {"late": "1 months"}, [1000, 907, 100]),
        ({18: 1000, 20: 1000, 22: 7}, {"late": 7}, [1000, 1000, 7]),
    ],
)
def test_sparse_stage_in_months_is_extended(counts_by_age, durations, expected):
    timeline = build_monthly_timeline(counts_by_age, **durations)
    assert np.diff(timeline.stage_ends, prepend=0).tolist() == expected


def test_curves_tests_and_traces_share_merged_windows():
    scenario = build_small_scenario(analysis={"window": 490, "held_out": {"corpus_seed": 9}})
    results = firstwords.simulate(scenario)
    for table in results.curves, results.held_out, firstwords.trace(scenario, "that's-a"):
        assert table["heard"].unique().tolist() == [490, 980, 1500]


def test_spanish_learning_curve_has_no_final_outlier(data):
    caregiver = {"corpus": str(data / "languages/spanish.txt")}
    curves = firstwords.simulate(
        {"caregiver": caregiver, "cohort": [{"strategy": "subtractive"}]}
    ).curves
    assert curves["utterances"].tail(2).tolist() == [200, 207]
    assert curves["token_f"].iloc[-1] == pytest.approx(0.62, abs=0.02)
