"""Figures for print: their width, text, labels, rcParams, axes, line styles and scales."""

import inspect
import io
import pickle
import re
import subprocess
import sys

import matplotlib as mpl
import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from PIL import Image

import firstwords
from firstwords.agents.core.errors import InputError
from firstwords.analysis import figures
from firstwords.analysis.figures.export import render_png_and_pdf
from firstwords.analysis.figures.scales import set_parameter_scale
from firstwords.analysis.figures.scorecard import plot_scorecard
from firstwords.analysis.figures.text import measure_width, wrap_text
from firstwords.analysis.statistics.scorecard import Score, build_score_table
from tests.analysis.figure_runs import DEMANDING_RUNS, FIGURE_NAMES, LONG_NAME, load_run
from tests.analysis.figure_text import find_text_problems, list_drawn_texts

pytestmark = pytest.mark.filterwarnings("error")

WIDTHS = {"column": 3.35, "page": 7}


def save_figure(figure, file_format, **options):
    file = io.BytesIO()
    figure.savefig(file, format=file_format, **options)
    return file.getvalue()


def list_contents(figure):
    return [content.replace("\n", " ") for content, _ in list_drawn_texts(figure)]


@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize("name", FIGURE_NAMES)
def test_no_text_overlaps_or_is_clipped(name, width):
    figure = getattr(figures, name)(load_run(DEMANDING_RUNS[name]), width=width)
    assert figure.get_figwidth() == WIDTHS[width]
    assert find_text_problems(pickle.loads(pickle.dumps(figure))) == []
    if name == "sweep":
        assert find_text_problems(figure, format="pdf") == []


@pytest.mark.parametrize("width", WIDTHS)
def test_no_text_overlaps_in_the_scorecard(width):
    strategies = ["tp", LONG_NAME, "random"]
    rows = [
        Score(name, measure, data, value=0.3 * index, beats_null=index == 2, reference=index == 0)
        for measure in ("token F", "binding", "child-likeness")
        for data in ("Brown", "a corpus with a long name", "CHILDES")
        for index, name in enumerate(strategies)
    ]
    figure = plot_scorecard(build_score_table(rows, strategies), width=width)
    assert find_text_problems(figure) == []


def test_detector_reports_overlapping_and_clipped_text():
    figure = figures.learning_curves(load_run("one learner"), width="column")
    assert find_text_problems(figure) == []
    figure.set_layout_engine("none")
    figure.axes[-1].set_xticks([400, 410], ["first", "second"])
    figure.text(0.98, 0.999, "beyond the edge")
    assert find_text_problems(figure) == [
        "clipped: 'beyond the edge'",
        "overlap: 'first' and 'second'",
    ]


def test_detector_reports_a_page_layout_that_is_shrunk_to_a_column():
    figure = figures.error_types(load_run("awkward"))
    figure.set_layout_engine("none")
    figure.set_figwidth(3.35)
    assert {problem.partition(":")[0] for problem in find_text_problems(figure)} == {
        "clipped",
        "overlap",
    }


def test_readme_figure_fits_a_column_and_needs_no_colour(named_brown):
    results = firstwords.simulate("error-types", set={"analysis.built_in_catalogue": False}, jobs=1)
    figure = figures.error_types(results, width="column")
    assert find_text_problems(figure) == []
    assert figure.get_figheight() < 5.5
    assert len({line.get_linestyle() for line in figure.axes[0].lines}) == 4
    # The fall of the subtractive learner's function collocations spans half of its panel.
    ax = figure.axes[3]
    heights = (ax.transData - ax.transAxes).transform(ax.lines[1].get_xydata())[:, 1]
    assert heights[0] - heights[-1] > 0.5


@pytest.mark.parametrize(("width", "inches"), [("column", 3.35), (4.5, 4.5)])
def test_saved_figure_has_the_requested_width(width, inches):
    with mpl.rc_context({"savefig.bbox": "tight"}):
        figure = figures.hits_and_false_alarms(load_run("one learner"), width=width)
        assert Image.open(io.BytesIO(save_figure(figure, "png"))).width == round(300 * inches)
    pdf = save_figure(figure, "pdf")
    assert float(re.search(rb"/MediaBox \[ 0 0 (\S+)", pdf)[1]) == pytest.approx(72 * inches)
    assert b"/FontFile2" in pdf
    assert b"/Type3" not in pdf


@pytest.mark.parametrize("name", FIGURE_NAMES)
def test_help_lists_the_shared_arguments(name):
    function = getattr(figures, name)
    parameters = inspect.signature(function).parameters
    assert "layout" not in parameters
    for option in "width", "labels", "ax":
        assert parameters[option].kind is inspect.Parameter.KEYWORD_ONLY
        assert f"    {option}: " in function.__doc__


def test_program_from_the_manual_of_0_2_0_restyles_a_figure():
    figure = figures.sweep(load_run("one window"), "beam", measures=["token_f"])
    figure.set_size_inches(5, 4)
    figure.axes[0].set(title="Memory noise", ylabel="Token F-score")
    assert find_text_problems(figure) == []


def test_users_rc_params_apply_even_if_the_figure_is_saved_outside_their_context():
    params = {
        "font.family": "serif",
        "font.serif": ["STIXGeneral"],
        "font.size": 10,  # Matplotlib's default, but not ours
        "lines.linewidth": 3,
        "axes.spines.left": False,
        "axes.prop_cycle": mpl.cycler(color=["red", "green", "blue", "cyan"]),
    }
    with mpl.rc_context(params):
        figure = figures.error_types(load_run("one learner"), width="column")
    ax = figure.axes[0]
    assert {(line.get_color(), line.get_linewidth()) for line in ax.lines} == {
        (colour, 3) for colour in ("red", "green", "blue", "cyan")
    }
    assert (ax.title.get_fontsize(), ax.spines["left"].get_visible()) == (10, False)
    assert find_text_problems(figure) == []
    for pdf in save_figure(figure, "pdf"), render_png_and_pdf(figure)[1]:
        assert {*re.findall(rb"/BaseFont /\w+\+([A-Za-z]+)", pdf)} == {b"STIXGeneral"}
    assert figures.error_types(load_run("one learner")).axes[0].title.get_fontsize() == 8


def test_rc_params_from_a_matplotlibrc_file_apply(tmp_path):
    (tmp_path / "matplotlibrc").write_text("font.size: 10\npdf.fonttype: 42\n")
    source = (
        "from firstwords.analysis.figures.rc_params import get_user_rc_params as get_params;"
        "print(sorted(get_params()))"
    )
    output = subprocess.check_output([sys.executable, "-c", source], cwd=tmp_path, text=True)
    assert output.strip() == "['font.size', 'pdf.fonttype']"


def test_dollar_signs_in_names_stay_text_and_the_user_can_add_mathematics():
    name = r"$\undefined$"  # parsing it as mathematics would raise
    for function in figures.learning_curves, figures.early_and_late, figures.attested_targets:
        figure = function(load_run("one learner"), labels={"subtractive": name})
        assert name in list_contents(figure)
    figure.axes[0].set_title(name)
    with pytest.raises(ValueError, match="undefined"):
        save_figure(figure, "png")


@pytest.mark.parametrize("name", [key for key, kind in DEMANDING_RUNS.items() if kind == "awkward"])
def test_one_mapping_of_labels_serves_every_figure(name):
    labels = {
        LONG_NAME: "Maturing",
        "another_long_name_without_any_spaces_in_it": "Stress",
        "mishearing": "ε",
        "token_f": "F",
        "function_collocation": "FC",
        "heard": "Input",
    }
    figure = getattr(figures, name)(load_run("awkward"), labels=labels)
    text = " ".join(artist.get_text() for artist in figure.findobj(mpl.text.Text))
    assert "Maturing" in text
    assert "ε" in text
    assert not re.search("long.name|mishearing|token F|function collocation|utterances heard", text)


def test_labels_replace_a_condition_or_a_whole_text_and_need_not_be_distinct():
    results = load_run("one window")
    first, second, *_ = results.conditions["condition"]
    labels = {first: "A", second: "A", "syllable": "Chance", "utterances heard": "Time"}
    figure = figures.learning_curves(results, measures="token_f", labels=labels)
    texts = [text.get_text() for text in figure.legends[0].texts]
    assert (texts[:2], texts[-1], figure.axes[0].get_xlabel()) == (["A", "A"], "Chance", "Time")
    assert len(figure.axes[0].lines) == 5


def test_unknown_label_raises_with_a_suggestion():
    with pytest.raises(InputError, match=r"got 'subtractiv'\. Did you mean 'subtractive'"):
        figures.error_types(load_run("one learner"), labels={"subtractiv": "S"})


def test_figures_draw_in_the_users_axes():
    results, figure = load_run("one window"), Figure((9, 8), layout="constrained")
    axes = figure.subplots(2, 3)
    condition = results.conditions["condition"][0]
    assert figures.error_types(results, condition, ax=axes[0, 0]) is figure
    figures.hits_and_false_alarms(results, ax=axes[0, 1], labels={"subtractive": "S"})
    figures.heat_map(results, ax=axes[0, 2])
    figures.sweep(results, ax=axes[1], labels={"subtractive": "S"})
    assert all(ax.has_data() for ax in axes.flat)
    assert (figure.get_size_inches().tolist(), figure.legends) == ([9, 8], [])
    assert len(axes[0, 0].get_legend().get_texts()) == 4
    assert {"beam", "hit rate", "token F"} < set(list_contents(figure))
    assert find_text_problems(figure) == []
    with pytest.raises(InputError, match="each of this figure's 2 panels; got 1"):
        figures.learning_curves(results, ax=axes[0, 0])
    with pytest.raises(InputError, match="width must be omitted"):
        figures.hits_and_false_alarms(results, ax=axes[0, 0], width="page")


@pytest.mark.parametrize(
    "name",
    [
        *("learning_curves", "tracked_forms", "sweep", "hits_and_false_alarms"),
        *("error_types", "error_shares", "early_and_late"),
    ],
)
def test_series_differ_in_more_than_colour(name):
    handles = getattr(figures, name)(load_run("awkward")).legends[0].legend_handles
    appearances = {
        (handle.get_marker(), handle.get_linestyle())
        if isinstance(handle, mpl.lines.Line2D)
        else handle.get_hatch()
        for handle in handles
    }
    assert len(appearances) == len(handles) > 2


def test_stacked_shares_are_those_of_the_line_figure_and_sum_to_one():
    results = load_run("one learner")
    lines = figures.error_types(results, measure="share", by="kind").axes[0].lines
    mis, over, under = (line.get_ydata()[0] for line in lines)
    areas = figures.error_shares(results, by="kind").axes[0].collections
    first_x = lines[0].get_xdata()[0]
    tops = [max(y for x, y in area.get_paths()[0].vertices if x == first_x) for area in areas]
    assert tops == pytest.approx([under, under + over, 1])
    assert under + over + mis == pytest.approx(1)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([0, 5, 20, 100], "symlog"),
        ([0, 0.001, 0.01, 0.1], "symlog"),
        ([1, 10, 100], "log"),
        (np.geomspace(0.1, 100, 500), "log"),
        (np.linspace(0.1, 100, 500), "linear"),
        ([0, 10, 20, 50], "linear"),
        ([-100, 1, 10, 100], "linear"),
        ([1, 1000], "linear"),
    ],
)
def test_parameter_scale_suits_its_values(values, expected):
    ax = Figure().subplots()
    ax.plot(values, values)
    set_parameter_scale(ax, "x", values)
    left, right = ax.get_xlim()
    assert (ax.get_xscale(), left < min(values), max(values) < right) == (expected, True, True)


def test_sweep_plots_numeric_values_at_their_own_positions():
    ax = figures.sweep(load_run("awkward"), "mishearing", "token_f").axes[0]
    assert ax.lines[0].get_xdata().tolist() == [0, 0.001, 0.01, 0.1]
    assert (ax.get_xscale(), ax.get_xlabel()) == ("symlog", "mishearing (log scale)")


def test_linear_scale_is_not_shared_with_a_much_higher_panel():
    cohorts = [{"strategy": "utterance"}, {"strategy": "random"}, {"strategy": "algebraic"}]
    scenario = {"cohort": cohorts, "caregiver": {"corpus_size": 1000}, "analysis": {"window": 500}}
    figure = figures.error_types(firstwords.simulate(scenario, jobs=1), scale="linear")
    assert "different y scales" in figure.get_suptitle()
    for ax in figure.axes:
        assert max(max(line.get_ydata()) for line in ax.lines) > ax.get_ylim()[1] / 4


@pytest.mark.parametrize("max_width", [0.3, 0.8, 1.5])
def test_wrapping_keeps_every_character_within_the_width(max_width):
    text, font = "tp (pre_exposure.utterances=300000, WWWWWWWWWWWWWWWW)", FontProperties(size=8)
    wrapped = wrap_text(text, max_width, font)
    assert "".join(wrapped.split()) == "".join(text.split())
    assert measure_width(wrapped, font) <= max_width
