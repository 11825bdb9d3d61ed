"""Figures and reports of runs with schedules, prior knowledge and fallbacks."""

import pickle
from functools import cache

import pytest

import firstwords
from firstwords.analysis import figures, pool_children
from firstwords.analysis.figures.style import GREY
from firstwords.analysis.report.category_findings import CategoryReport
from firstwords.analysis.report.sections.methods import build_methods_section
from firstwords.analysis.report.sections.sweeps import build_parameter_effects_section
from tests.analysis.test_binding import generate_recordings, write_chat_corpus

pytestmark = pytest.mark.filterwarnings("error")

SPEECH = {"corpus_size": 600, "order": "shuffled"}
NOISE = {"at": [0, 200], "values": [100, 5]}
BLOCKS = {"at": list(range(0, 600, 20)), "values": [1, 0] * 15, "interpolation": "step"}
MATURING = {"name": "maturing", "strategy": "subtractive", "memory_noise": NOISE}
SWITCHING = {"name": "switching", "strategy": {"at": [0, 400], "values": ["tp", "subtractive"]}}
INFORMED = {"name": "informed", "strategy": "subtractive", "known_words": ["mommy", "ball"]}
SCENARIOS = {
    "learners": {
        "caregiver": SPEECH,
        "cohort": [MATURING, SWITCHING, INFORMED | {"fallback": "tp"}, {"strategy": "tp"}],
        "analysis": {"track": ["that's-a"], "held_out": 0.1},
    },
    "blocks": {
        "caregiver": [
            SPEECH | {"name": "mother", "share": BLOCKS, "utterances": 600},
            SPEECH | {"name": "father", "corpus_seed": 2},
        ],
        "cohort": [{"strategy": "random"}],
    },
    "sweep": {
        "caregiver": SPEECH,
        "pre_exposure": {"corpus_seed": 2},
        "cohort": [{"strategy": "subtractive"}],
        "sweep": {"memory_noise": [5, NOISE], "pre_exposure.utterances": [0, 300]},
    },
}


@cache
def simulate_case(name):
    return firstwords.simulate(SCENARIOS[name] | {"seed": 1}, jobs=1)


def get_marks(ax):
    """Return (marker, colour, times) for each row of markers above `ax`."""
    return [
        (line.get_marker(), line.get_color(), list(line.get_xdata()))
        for line in ax.lines
        if not line.get_clip_on()
    ]


def get_methods_text(results):
    elements = build_methods_section(results).elements
    return " ".join(element for element in elements if isinstance(element, str))


@pytest.mark.parametrize("name", ["learning_curves", "lexicon", "held_out_curves", "tracked_forms"])
def test_shared_panels_mark_each_change_in_its_conditions_colour(name):
    figure = pickle.loads(pickle.dumps(getattr(figures, name)(simulate_case("learners"))))
    first, second, *_ = (handle.get_color() for handle in figure.legends[0].legend_handles)
    for ax in figure.axes:
        assert get_marks(ax) == [("v", first, [200]), ("D", second, [400])]
    key = figure.get_suptitle().replace("\n", " ")
    assert "▼ memory_noise: 100 at 0, 5 at 200 (for maturing)" in key
    assert "◆ strategy: tp at 0, subtractive at 400 (for switching)" in key


def test_error_panels_mark_only_their_own_changes():
    marks = list(map(get_marks, figures.error_types(simulate_case("learners")).axes))
    assert marks == [[("v", GREY, [200])], [("D", GREY, [400])], [], [], []]
    assert figures.learning_curves(simulate_case("learners"), "tp").get_suptitle() == ""


def test_dozens_of_changes_are_all_marked_and_abbreviated_in_the_key():
    figure = figures.by_caregiver(simulate_case("blocks"))
    assert get_marks(figure.axes[-1]) == [("v", GREY, BLOCKS["at"][1:])]
    assert "1 at 0, 0 at 20, 1 at 40, 26 more points, 0 at 580." in figure.get_suptitle()


def test_changes_are_marked_by_age_and_for_each_pooled_child(tmp_path):
    recordings = {name: generate_recordings(seed) for seed, name in enumerate(["Al", "Bo"])}
    caregiver = write_chat_corpus(tmp_path, **recordings) | {"household": "child"}
    results = firstwords.simulate({"caregiver": caregiver, "cohort": [MATURING]}, jobs=1)
    curves = results.read("curves", child="Al")
    age = curves.loc[curves["heard"] > 200, "age_months"].iloc[0]
    figure = figures.error_types(results, "maturing (Al)")
    assert get_marks(figure.axes[0]) == [("v", GREY, [pytest.approx(age)])]
    assert f"5 at {age:.1f} months" in figure.get_suptitle()
    pooled_figure = figures.learning_curves(pool_children(results))
    assert get_marks(pooled_figure.axes[0]) == [("v", GREY, [200])]


def test_methods_and_findings_describe_what_is_not_a_plain_learner():
    results = simulate_case("learners")
    methods, findings = get_methods_text(results), CategoryReport(results).build_findings()
    assert "In informed, learners started with a lexicon of 2 words (mommy and ball)" in methods
    assert "In informed, a fallback strategy, tp, " in methods
    assert "In maturing, memory_noise was interpolated between these values" in methods
    assert "tp at 0, subtractive at 400." in methods
    assert methods.count("the learner places a boundary") == 1
    assert "tp: " not in methods
    assert "scheduled memory_noise and strategy in maturing and switching" in findings[-1]
    assert "known words in informed, so their early stage is not" in findings[-1]


def test_change_during_pre_exposure_is_not_marked_and_does_not_separate_the_stages():
    cohort = MATURING | {"memory_noise": NOISE | {"at": [-200, -100]}}
    results = firstwords.simulate(SCENARIOS["sweep"] | {"cohort": [cohort], "sweep": {}}, jobs=1)
    assert get_marks(figures.learning_curves(results).axes[0]) == []
    assert "scheduled" not in CategoryReport(results).build_findings()[-1]
    assert "100 at -200, 5 at -100." in get_methods_text(results)


def test_scheduled_shares_need_the_baseline_as_a_control():
    results = simulate_case("blocks")
    assert "its changes come from the speech" in CategoryReport(results).build_findings()[-1]
    assert "1 at 560, 0 at 580." in get_methods_text(results)


def test_sweep_mixes_numbers_with_schedules_and_sizes_of_pre_exposure():
    results = simulate_case("sweep")
    labels = figures.sweep(results, "memory_noise").axes[0].get_xticklabels()
    assert [label.get_text().replace("\n", " ") for label in labels] == ["5", "100 at 0 → 5 at 200"]
    assert figures.heat_map(results).axes[0].get_xlabel() == "memory noise"
    titles = [ax.get_title() for ax in figures.error_types(results).axes]
    assert titles[1].endswith("=300)")
    assert titles[4:] == ["syllable baseline"]
    finding = build_parameter_effects_section(results).findings[1]
    assert "at memory noise = 100 at 0 → 5 at 200" in finding
    methods = get_methods_text(results)
    assert methods.count("unscored pre-exposure") == 1
    assert "=300), learners first heard an unscored pre-exposure of 300 " in methods
