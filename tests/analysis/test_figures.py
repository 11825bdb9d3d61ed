"""Every public figure on every kind of run: a figure that shows data, or an InputError."""

import inspect
import re

import numpy as np
import pytest
from matplotlib.collections import QuadMesh

from firstwords.agents.core.errors import InputError
from firstwords.analysis import figures
from tests.analysis.figure_runs import DEMANDING_RUNS, FIGURE_NAMES, load_run

pytestmark = pytest.mark.filterwarnings("error")

LEARNING = {"learning_curves", "error_types", "hits_and_false_alarms"}
STAGED = {*LEARNING, "error_shares", "lexicon", "early_and_late"}
ATTESTED = {"attested_targets", "child_likeness"}
SWEPT = {"sweep", "heat_map"}
# For each kind of run, figures that it must give.
REQUIRED_FIGURES = {
    "experiment": {"choices", "against_people", *SWEPT},
    "one learner": {*STAGED, *ATTESTED, "tp_settling"},
    "one window": {*STAGED, "tracked_forms", "held_out_curves", *SWEPT},
    "batch": LEARNING,
    "sampler": {"convergence"},
    "no function words": {*STAGED, "sweep"},
    "no stages": {"learning_curves", "error_types"},
    "no errors": {"learning_curves", "error_types"},
    "two caregivers": {*STAGED, "by_caregiver"},
    "children": {*STAGED, "binding_points", "vocabulary", "tracked_forms", *SWEPT},
    "pooled": {*STAGED, "binding_points", "tracked_forms", "sweep"},
    "format-1": STAGED,
    "format-2": {*STAGED, "tracked_forms", "held_out_curves"},
    "children-format-2": {*LEARNING, "binding_points", "vocabulary"},
    "experiment-format-1": {"choices"},
}


def has_visible_data(ax):
    lines = (line for line in ax.lines if line.get_transform() == ax.transData)
    return (
        any(
            np.isfinite(line.get_ydata()).sum() > (line.get_marker() in ("", "None"))
            for line in lines
        )
        or any(
            isinstance(item, QuadMesh) or np.isfinite(item.get_offsets()).all(axis=1).any()
            for item in ax.collections
        )
        or bool(ax.containers)
    )


@pytest.mark.parametrize("kind", REQUIRED_FIGURES)
def test_every_figure_shows_data_or_raises_input_error(kind):
    messages = {}
    for name in FIGURE_NAMES:
        try:
            figure = getattr(figures, name)(load_run(kind))
        except InputError as error:
            messages[name] = str(error)
        else:
            assert any(map(has_visible_data, figure.axes)), name
    assert not {name: messages[name] for name in REQUIRED_FIGURES[kind] & set(messages)}


@pytest.mark.parametrize(
    "kind", [kind for kind in REQUIRED_FIGURES if kind != "pooled" and "format" not in kind]
)
def test_report_is_written(kind, tmp_path):
    text = re.sub(r'"data:[^"]*"', "", load_run(kind).report(tmp_path, jobs=1).read_text("utf-8"))
    assert "<figure>" in text
    assert not re.search(r"\b(nan|None|inf)\b", text)


@pytest.mark.parametrize("value", ["unknown", ["unknown"], [], 1, [["token_f"]]], ids=repr)
def test_invalid_arguments_raise_input_error(value):
    for name in FIGURE_NAMES:
        kind = next(
            (key for key, names in REQUIRED_FIGURES.items() if name in names), DEMANDING_RUNS[name]
        )
        function = getattr(figures, name)
        with pytest.raises(InputError):
            function(value)
        for parameter in list(inspect.signature(function).parameters)[1:]:
            with pytest.raises(InputError, match=parameter):
                function(load_run(kind), **{parameter: value})


@pytest.mark.parametrize(
    ("name", "kind", "arguments"),
    [
        ("learning_curves", "one window", {"measures": "type_f", "conditions": "subtractive"}),
        ("held_out_curves", "one window", {"measures": "type_f"}),
        ("sweep", "one window", {"measures": "under"}),
        ("tracked_forms", "one window", {"forms": "is-that", "conditions": "subtractive"}),
        ("binding_points", "children", {"conditions": "subtractive"}),
    ],
)
def test_one_name_stands_for_a_list_of_one(name, kind, arguments):
    def list_plotted_values(**keywords):
        figure = getattr(figures, name)(load_run(kind), **keywords)
        return [str(line.get_xydata()) for ax in figure.axes for line in ax.lines]

    expected = list_plotted_values(**{key: [value] for key, value in arguments.items()})
    assert list_plotted_values(**arguments) == expected != []


def test_heat_map_defaults_to_the_other_key():
    results = load_run("one window")
    assert figures.heat_map(results, x="usc").axes[0].get_ylabel() == "beam"
    assert figures.heat_map(results, y="beam").axes[0].get_xlabel() == "usc"
    with pytest.raises(InputError, match="different keys"):
        figures.heat_map(results, "usc", "usc")


def test_default_selection_states_what_it_omits():
    results = load_run("children")
    for name in ("learning_curves", "error_types", "early_and_late", "vocabulary"):
        assert re.match(r"\d of 18 conditions", getattr(figures, name)(results).get_suptitle())
    figure = figures.learning_curves(results, "subtractive")
    assert (figure.get_suptitle(), len(figure.legends[0].get_texts())) == ("", 18 + 1)


def test_undefined_measure_has_a_note_instead_of_an_empty_panel():
    figure = figures.learning_curves(load_run("no errors"), measures=["token_f", "lexicon_size"])
    assert len(figure.axes) == 1
    assert "not plotted: words in the lexicon" in figure.get_suptitle()
