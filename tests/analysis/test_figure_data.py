"""The long-format data of every figure, from which its plotted values are recomputed."""

import gc
import pickle
import weakref

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import firstwords
from firstwords.agents.core.errors import InputError
from firstwords.analysis import figures
from firstwords.analysis.figures.data import iter_figure_data
from tests.analysis.figure_runs import DEMANDING_RUNS, FIGURE_NAMES, NOISY, load_run
from tests.helpers import build_small_scenario

pytestmark = pytest.mark.filterwarnings("error")

VALUE_COLUMNS = ["value", "numerator", "denominator"]


def compute_means(data, *keys):
    return data.groupby(["reference", *keys], sort=False)["value"].mean()


def assert_same_values(actual, expected):
    actual, expected = (np.sort(pd.Series(values).dropna()) for values in (actual, expected))
    assert len(expected) > 0
    np.testing.assert_allclose(actual, expected, atol=1e-9)


def list_line_values(figure):
    lines = [line for ax in figure.axes for line in ax.lines]
    return np.concatenate(
        [line.get_ydata() for line in lines if line.get_transform() == line.axes.transData]
    )


@pytest.mark.parametrize("name", [name for name in FIGURE_NAMES if name != "tp_settling"])
def test_data_have_the_design_and_one_row_per_learner_point_and_measure(name):
    results = load_run(DEMANDING_RUNS[name])
    figure = getattr(figures, name)(results)
    data = figures.get_figure_data(figure)
    assert {"cohort", "condition", "replicate", *results.manifest["swept"]} < set(data)
    assert data.columns[-5:].tolist() == ["learner", "measure", *VALUE_COLUMNS]
    assert not data.drop(columns=VALUE_COLUMNS).duplicated().any()
    assert data.groupby("learner")[["condition", "replicate"]].nunique().eq(1).all(axis=None)
    assert {tuple(batch) for batch in iter_figure_data(figure)} == {tuple(data)}
    ratios = data[data["denominator"] > 0]
    quotients = ratios["numerator"] / ratios["denominator"]
    assert (
        np.isclose(quotients, ratios["value"]) | np.isclose(1000 * quotients, ratios["value"])
    ).all()


@pytest.mark.parametrize(
    ("name", "kind", "keys", "arguments"),
    [
        ("error_types", "one window", ["heard"], {"count": "words"}),
        ("error_types", "pooled", ["heard"], {"measure": "share"}),
        ("learning_curves", "pooled", ["heard"], {"measures": ["token_f", "under"]}),
        ("lexicon", "format-1", ["heard"], {}),
        ("held_out_curves", "one window", ["heard"], {}),
        ("by_caregiver", "two caregivers", ["caregiver", "heard"], {}),
        ("tracked_forms", "children", ["form", "heard"], {}),
        ("sweep", "awkward", [], {"key": "mishearing", "measures": ["under", "type_f"]}),
        ("convergence", "sampler", ["chain", "iteration"], {}),
    ],
)
def test_lines_are_means_of_the_data(name, kind, keys, arguments):
    figure = getattr(figures, name)(load_run(kind), **arguments)
    means = compute_means(figures.get_figure_data(figure), "condition", "measure", *keys)
    assert_same_values(list_line_values(figure), means)


def test_merged_windows_have_the_total_counts():
    analysis = {"window": 2, "track": ["that's-a"], "built_in_catalogue": False}
    scenario = build_small_scenario(NOISY, caregiver={"corpus_size": 1100}, analysis=analysis)
    results = firstwords.simulate(scenario, jobs=1)
    figure = figures.learning_curves(results, measures=["token_recall", "over", "true_words"])
    data = figures.get_figure_data(figure)
    assert_same_values(list_line_values(figure), compute_means(data, "measure", "heard"))
    totals = data[~data["reference"]].groupby("measure")[["numerator", "denominator"]].sum()
    summary = results.summary
    word_count = summary["true_words"].sum()
    assert totals.loc["over"].tolist() == [summary["over"].sum(), word_count]
    correct_count = (summary["token_recall"] * summary["true_words"]).sum()
    assert totals.loc["token_recall"].tolist() == [pytest.approx(correct_count), word_count]
    errors = figures.get_figure_data(figures.error_types(results)).query("not reference")
    boundary_count = summary[["missed_boundaries", "false_boundaries"]].sum(axis=None)
    assert errors["numerator"].sum() == boundary_count
    tracked = figures.get_figure_data(figures.tracked_forms(results.tracked))
    assert tracked["denominator"].sum() == results.tracked["opportunities"].sum() > 0


def test_bars_points_and_cells_are_means_of_the_data():
    results = load_run("awkward")
    figure = figures.early_and_late(results)
    means = compute_means(figures.get_figure_data(figure), "condition", "stage", "measure")
    assert_same_values([bar.get_width() for bar in figure.axes[0].patches], means)

    figure = figures.hits_and_false_alarms(results)
    means = compute_means(figures.get_figure_data(figure), "condition", "measure")
    offsets = [points.get_offsets() for points in figure.axes[0].collections]
    assert_same_values(np.concatenate(offsets).ravel(), means)

    figure = figures.heat_map(results)
    means = compute_means(figures.get_figure_data(figure), "condition")
    cells = [ax.collections[0].get_array().ravel() for ax in figure.axes[:2]]
    assert_same_values(np.concatenate(cells), means)

    figure = figures.attested_targets(results)
    means = compute_means(figures.get_figure_data(figure), "condition", "target")
    assert_same_values(figure.axes[0].collections[0].get_array().compressed(), means)


def test_child_likeness_is_the_mean_over_targets():
    figure = figures.child_likeness(load_run("awkward"))
    kind = figure.axes[0].get_title().split()[0]
    data = figures.get_figure_data(figure).query("not reference")
    by_target = compute_means(data[data["kind"] == kind], "condition", "target")
    points = figure.axes[0].collections[1].get_offsets()[:, 0]
    assert_same_values(points, by_target.groupby("condition").mean())


def test_experiments_points_are_means_of_the_data():
    results = load_run("experiment")
    for function, keys in (figures.choices, ["contrast"]), (figures.against_people, ["finding"]):
        figure = function(results)
        means = compute_means(figures.get_figure_data(figure), "condition", *keys)
        points = [
            item.get_offsets()[:, 0]
            for ax in figure.axes
            for item in ax.collections
            if hasattr(item, "get_sizes")
        ]
        assert_same_values(np.concatenate(points), means)


def test_childrens_points_come_from_the_data():
    results = load_run("children")
    figure = figures.binding_points(results)
    means = compute_means(figures.get_figure_data(figure), "condition", "child", "measure")
    points = [
        item.get_offsets()[:, 0].compressed() for ax in figure.axes for item in ax.collections
    ]
    assert_same_values(np.concatenate(points), means)

    name = results.conditions["condition"][0]
    figure = figures.vocabulary(results, name)
    data = figures.get_figure_data(figure)
    medians = data[data["condition"] == name].groupby("word")["value"].median()
    points = figure.axes[0].collections[0].get_offsets()[:, 0]
    assert_same_values(points, medians[np.isfinite(medians)])


def test_data_belong_to_the_axes_and_are_neither_pickled_nor_leaked():
    results, figure = load_run("one learner"), Figure()
    left, right = figure.subplots(1, 2)
    figures.tp_settling(results, ax=left)
    assert len(figures.get_figure_data(figure)) == 2 * len(results.tp_settling)
    figures.learning_curves(results, measures="type_f", ax=right)
    assert set(figures.get_figure_data(right)["measure"]) == {"type_f"}
    with pytest.raises(InputError, match="Pass one of its Axes"):
        figures.get_figure_data(figure)
    for value in pickle.loads(pickle.dumps(figure)), results:
        with pytest.raises(InputError, match="figure must be one that"):
            figures.get_figure_data(value)
    reference = weakref.ref(figures.error_types(results))
    gc.collect()
    assert reference() is None
