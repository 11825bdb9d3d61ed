"""Curves of many windows are merged into the curves that longer windows would give."""

import numpy as np
import pyarrow.parquet as pq
import pytest

from firstwords import simulation
from firstwords.analysis import figures
from firstwords.simulation.runs import merge
from tests.helpers import assert_same_tables, build_small_scenario


def build_scenario(window, **analysis):
    analysis |= {"window": window, "track": ["is-that", "a|way"], "categories": {"it": ["*-it"]}}
    cohort = {"strategy": "subtractive", "size": 2, "memory_noise": 5}
    return build_small_scenario(cohort, caregiver={"corpus_size": 1000}, analysis=analysis)


@pytest.fixture(scope="module")
def runs():
    """Runs with 1,000 windows and with 250."""
    return [simulation.simulate(build_scenario(window), jobs=1) for window in (1, 4)]


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("learning_curves", {"measures": ["token_f", "token_precision", "token_recall"]}),
        ("learning_curves", {"measures": ["boundary_f", "boundary_precision", "hit_rate"]}),
        ("lexicon", {}),
        ("error_types", {}),
        ("error_types", {"measure": "share"}),
        ("tracked_forms", {}),
    ],
)
def test_merged_curves_equal_those_of_longer_windows(runs, name, arguments):
    actual, expected = (getattr(figures, name)(results, **arguments) for results in runs)
    assert "Each point merges 4 windows" in actual.get_suptitle()
    assert expected.get_suptitle() == ""
    actual_points, expected_points = (
        np.concatenate([line.get_xydata() for ax in figure.axes for line in ax.lines])
        for figure in (actual, expected)
    )
    np.testing.assert_allclose(actual_points, expected_points)


def test_remainder_joins_the_last_point():
    scenario = build_scenario(1) | {"caregiver": {"corpus_size": 503}}
    line = figures.learning_curves(simulation.simulate(scenario, jobs=1)).axes[0].lines[0]
    assert np.diff([0, *line.get_xdata()]).tolist() == [3] * 166 + [5]


def test_held_out_curve_shows_a_subset_of_the_tests():
    results = simulation.simulate(build_scenario(3, held_out=0.1, held_out_tests=300), jobs=1)
    figure = figures.held_out_curves(results, measures="token_f")
    x, y = figure.axes[0].lines[0].get_data()
    means = results.held_out.groupby("heard")["token_f"].mean()
    assert (len(x), x[-1]) == (150, 900)
    assert y == pytest.approx(means[x].to_numpy())
    assert "One test in every 2" in figure.get_suptitle()


def test_row_groups_are_bounded_and_hold_whole_learners(runs, tmp_path, monkeypatch):
    monkeypatch.setattr(merge, "_MAX_BATCH_ROWS", 1500)
    results = simulation.run(build_scenario(1), tmp_path, jobs=1, report=False)
    assert pq.ParquetFile(tmp_path / "curves.parquet").num_row_groups == 2
    assert [len(rows) for rows in results.read_batches("tracked")] == [2000, 2000]
    assert_same_tables(runs[0], results)
