"""Sensitivity designs from scenario to indices, on a learner whose hit rate is a known function."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import firstwords
from firstwords import InputError, analyse_sensitivity
from firstwords.analysis.figures.style import SeriesStyle, plot_mean_with_band
from firstwords.analysis.report.sections.registry import build_sections
from firstwords.analysis.report.sections.sweeps import build_parameter_effects_section
from tests.helpers import REPOSITORY_ROOT

UNIT_RANGE = {"from": 0, "to": 1}


class ProductCutter:
    """Cuts each gap with probability a * b. `unused` changes only which numbers it draws."""

    def __init__(self, rng, a: float = 1.0, b: float = 1.0, unused: float = 0.0):
        self.rng, self.probability = rng, a * b
        self.rng.random(int(1000 * unused))

    def segment(self, utterance):
        return [gap for gap in range(1, len(utterance)) if self.rng.random() < self.probability]


def simulate_sweep(sweep, *cohorts, corpus_size=40):
    scenario = {"caregiver": {"corpus_size": corpus_size}, "sweep": sweep}
    scenario["analysis"] = {"built_in_catalogue": False}
    return firstwords.simulate(
        scenario | {"cohort": list(cohorts) or [{"strategy": ProductCutter}]}, jobs=1
    )


def get_estimates(table, effect):
    rows = table[table["effect"] == effect]
    return dict(zip(rows["parameter"].fillna(""), rows["estimate"], strict=True))


def test_saltelli_design_recovers_the_indices_of_a_product():
    sweep = {"design": "saltelli", "points": 64} | dict.fromkeys(["a", "b", "unused"], UNIT_RANGE)
    results = simulate_sweep(sweep)
    assert set(results.conditions["learners"]) == {2}
    table = analyse_sensitivity(results, "hit_rate")
    # For uniform a and b, the variance of a * b splits 3 : 3 : 1 into a, b and their interaction.
    scale = (1 - get_estimates(table, "chance")[""]) / 7
    assert 0.9 < 7 * scale < 0.995
    expected = {"a": 3 * scale, "b": 3 * scale, "unused": 0}
    assert get_estimates(table, "first_order") == pytest.approx(expected, abs=0.1)
    totals = get_estimates(table, "total")
    assert totals == pytest.approx({"a": 4 * scale, "b": 4 * scale, "unused": 0}, abs=0.1)
    assert totals["unused"] < 0.01
    interactions = table.query("effect == 'interaction'")
    assert interactions["estimate"].tolist() == pytest.approx([scale, 0, 0], abs=0.04)
    assert (interactions["low"] > 0.01).tolist() == [True, False, False]


def test_morris_design_ranks_an_unused_parameter_with_chance():
    sweep = {"design": "morris", "points": 12, "a": UNIT_RANGE, "b": [0.5, 1], "unused": UNIT_RANGE}
    table = analyse_sensitivity(simulate_sweep(sweep), "hit_rate")
    effects, chance = get_estimates(table, "mu_star"), get_estimates(table, "mu_star_chance")
    assert effects["a"] == pytest.approx(0.75, abs=0.15)
    assert effects["a"] > effects["b"] > 3 * effects["unused"]
    assert effects["unused"] == pytest.approx(chance["unused"], rel=0.6)


def test_grid_of_deterministic_learners_equals_an_analysis_of_variance():
    sweep = {"beam": [1, 2], "trust": [False, True], "caregiver.utterances": [200, 500, 900]}
    results = simulate_sweep(
        sweep, {"strategy": "subtractive"}, {"strategy": "tp"}, corpus_size=900
    )
    table = analyse_sensitivity(results, "token_f")
    learners = results.read("summary", cohort="subtractive")
    expected = {
        key: learners.groupby(key)["token_f"].transform("mean").var() / learners["token_f"].var()
        for key in results.manifest["swept"]
    }
    subtractive = table[table["cohort"] == "subtractive"]
    assert get_estimates(subtractive, "first_order") == pytest.approx(expected)
    assert get_estimates(subtractive, "chance") == {"": 0}
    assert subtractive["low"].equals(subtractive["high"])
    tp_totals = get_estimates(table[table["cohort"] == "tp"], "total")
    assert list(tp_totals.values()) == pytest.approx([1])


def test_key_that_applies_to_some_cells_fills_the_grid():
    sweep = {"strategy": ["subtractive", "tp"], "trust": [False, True]}
    results = simulate_sweep(sweep, {"name": "all", "strategy": "subtractive"}, corpus_size=900)
    without_trust, with_trust, tp = results.summary["token_f"]
    cells = np.array([[without_trust, with_trust], [tp, tp]])
    table = analyse_sensitivity(results, "token_f")
    assert get_estimates(table, "first_order") == pytest.approx(
        {"strategy": cells.mean(1).var() / cells.var(), "trust": cells.mean(0).var() / cells.var()}
    )


def test_cohort_does_not_depend_on_other_cohorts():
    sweep = {"design": "saltelli", "points": 4, "trust": [False, True], "beam": [1, 2]}
    sweep["measure"] = ["forward", "backward"]
    subtractive, tp = {"strategy": "subtractive"}, {"strategy": "tp"}
    tables = [
        analyse_sensitivity(simulate_sweep(sweep, *cohorts)).query("cohort == 'subtractive'")
        for cohorts in ((subtractive, tp), (tp, subtractive))
    ]
    assert set(tables[0]["parameter"].dropna()) == {"trust", "beam"}
    pd.testing.assert_frame_equal(*(table.reset_index(drop=True) for table in tables))


@pytest.mark.parametrize("name", ["format-1", "format-2"])
def test_stored_grid_is_decomposed(name):
    table = analyse_sensitivity(firstwords.Results(REPOSITORY_ROOT / "tests/stored" / name))
    assert set(table["parameter"].dropna()) == {"memory_noise"}
    assert table["estimate"].dropna().between(0, 1).all()


@pytest.mark.parametrize(
    ("sweep", "message"),
    [
        ({}, "got no sweep"),
        ({"design": "sobol", "points": 2, "a": UNIT_RANGE}, 'got design = "sobol"'),
        ({"a": [0, 1], "b": [0, 1], "in_turn": ["a", "b"]}, "got a grid with in_turn"),
        ({"design": "saltelli", "points": 6, "a": UNIT_RANGE}, "must be a power of two"),
        ({"design": "morris", "points": 2, "a": UNIT_RANGE}, "points must be >= 4"),
        ({"design": "saltelli", "points": 4096, "a": UNIT_RANGE}, "points must be <= 2,500"),
    ],
)
def test_unsuitable_design_is_refused(sweep, message):
    with pytest.raises(InputError, match=message):
        analyse_sensitivity(simulate_sweep(sweep))


def test_undefined_measure_is_refused():
    results = simulate_sweep({"a": [0, 1]})
    with pytest.raises(InputError, match="'boundary_precision', which is undefined in 50%"):
        analyse_sensitivity(results, "boundary_precision")
    with pytest.raises(InputError, match="no cohort has"):
        analyse_sensitivity(results, "lexicon_f")
    with pytest.raises(InputError, match="token_f"):
        analyse_sensitivity(results, "tokenf")


def test_report_names_the_interaction_and_the_unused_parameter():
    sweep = {"a": [0.1, 0.5, 0.9], "b": [0.1, 0.9], "unused": [0, 1]}
    results = simulate_sweep(sweep, {"strategy": ProductCutter, "size": 8}, corpus_size=200)
    finding = build_parameter_effects_section(results).findings[0]
    assert "The effect of unused is estimated at under 1%." in finding
    assert "The clear interaction is a × b (" in finding
    assert "Chance among learners with equal parameters accounts for" in finding


def test_morris_report_gives_no_marginal_means():
    sweep = {"design": "morris", "points": 10, "a": UNIT_RANGE, "unused": UNIT_RANGE}
    [finding] = build_parameter_effects_section(simulate_sweep(sweep)).findings
    assert "for a (mean signed change +0." in finding
    assert "The effect of unused was not distinguished from chance." in finding


def test_experiment_with_a_sensitivity_design_is_ranked():
    sweep = {"design": "morris", "points": 4, "laboratory.tokens": [10, 45], "mishearing": [0, 0.5]}
    scenario = {"laboratory": {"words": ["tu|pi|ro", "go|la|bu", "pa|do|ti"]}, "sweep": sweep}
    results = firstwords.simulate(scenario | {"cohort": [{"strategy": "tp"}]}, jobs=1)
    section = next(build_sections(results))
    assert "the accuracy of tp" in section.findings[0]
    assert section.elements[0].create_figure(width="column").axes[0].get_title() == "accuracy"


@pytest.mark.parametrize("value_count", range(2, 9))
def test_morris_design_visits_every_value_and_scales_its_step(value_count):
    sweep = {"design": "morris", "points": 12, "a": np.linspace(0, 1, value_count).tolist()}
    results = simulate_sweep(sweep)
    assert len(results.conditions) == value_count
    effects = get_estimates(analyse_sensitivity(results, "hit_rate"), "mu")
    assert effects["a"] == pytest.approx(1, abs=0.1)


def test_only_a_grid_of_three_keys_has_higher_order_effects():
    axes = dict.fromkeys(["a", "b", "unused"], (0.5, 1))
    sweeps = axes, {"a": [0.5, 1], "b": [0.5, 1]}, axes | {"design": "saltelli", "points": 4}
    tables = (analyse_sensitivity(simulate_sweep(sweep), "hit_rate") for sweep in sweeps)
    assert ["higher_order" in set(table["effect"]) for table in tables] == [True, False, False]


def test_methods_give_the_scale_of_a_sampled_range():
    sweep = {"design": "morris", "points": 4, "a": {"from": 0.1, "to": 1, "scale": "log"}}
    *_, methods = build_sections(simulate_sweep(sweep))
    assert "a (from 0.1 to 1, on a logarithmic scale)" in " ".join(map(str, methods.elements))


def test_sweep_figure_names_the_cohorts_that_lack_its_key():
    results = simulate_sweep({"a": [0.5, 1]}, {"strategy": ProductCutter}, {"strategy": "tp"})
    assert "does not apply: tp." in firstwords.figures.sweep(results).get_suptitle()


def test_wide_band_does_not_flatten_the_curve():
    ax = Figure().subplots()
    rows = pd.DataFrame({"mean": [10.0, 20], "low": [1.0, 2], "high": [900.0, 30]})
    plot_mean_with_band(ax, [0, 1], rows, SeriesStyle("a", "black"))
    assert 30 <= ax.get_ylim()[1] < 35
