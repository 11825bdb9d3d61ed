"""Defaults and validation of the arguments of statistics and figures."""

import pandas as pd
import pytest

from firstwords import analysis
from firstwords.agents.core.errors import InputError
from firstwords.analysis import figures
from firstwords.analysis.results.tables import RunTables
from tests.helpers import REPOSITORY_ROOT


@pytest.fixture
def corpus_results():
    return RunTables(REPOSITORY_ROOT / "tests/stored/format-2")


@pytest.fixture
def experiment_results():
    return RunTables(REPOSITORY_ROOT / "tests/stored/experiment-format-1")


def test_between_conditions_compares_accuracy_in_an_experiment(experiment_results):
    (row,) = analysis.between_conditions(experiment_results).itertuples()
    assert (row.condition, row.against, row.measure) == ("subtractive", "tp", "accuracy")
    assert row.difference == -0.5


def test_between_conditions_compares_token_f_in_a_corpus_run(corpus_results):
    expected = analysis.between_conditions(corpus_results, ["token_f"])
    pd.testing.assert_frame_equal(analysis.between_conditions(corpus_results), expected)
    pd.testing.assert_frame_equal(analysis.between_conditions(corpus_results, "token_f"), expected)


@pytest.mark.parametrize(
    ("measure", "suggestion"),
    [("acuracy", "Did you mean 'accuracy'"), ("token_f", "Choose from"), ("cohort", "Choose from")],
)
def test_between_conditions_rejects_unknown_or_text_measure(
    experiment_results, measure, suggestion
):
    with pytest.raises(InputError, match=f"measures must name .* got '{measure}'. {suggestion}"):
        analysis.between_conditions(experiment_results, [measure])


@pytest.mark.parametrize("count", [None, "words", "boundaries"])
def test_crossovers_rejects_an_experiment(experiment_results, count):
    with pytest.raises(InputError, match=r"crossovers requires .* got the experiment 'lab'"):
        analysis.crossovers(experiment_results, count)


@pytest.mark.parametrize("plot_function", [figures.error_types, figures.early_and_late])
def test_error_figures_reject_unknown_by(corpus_results, plot_function):
    with pytest.raises(InputError, match="by must be 'category', 'kind' or 'own'; got 'kinds'"):
        plot_function(corpus_results, by="kinds")


def test_error_types_rejects_unknown_measure(corpus_results):
    with pytest.raises(InputError, match="measure must be 'rate' or 'share'; got 'shares'"):
        figures.error_types(corpus_results, measure="shares")
