"""Comparisons with children: the catalogue, matched controls and vocabulary norms."""

import numpy as np
import pandas as pd
import pytest

from firstwords import analysis, simulation
from firstwords.agents.core.errors import InputError
from firstwords.analysis.children.catalogue import read_catalogue
from firstwords.analysis.children.controls import (
    UTTERANCE_POSITION_COUNT,
    compute_control_percentile,
)
from firstwords.analysis.children.norms import load_norms


def test_percentile_counts_ties_half_and_ignores_unheard_controls():
    opportunity_counts, produced_counts = np.array([[10, 10, 2, 10, 10, 0], [5, 1, 1, 9, 2, 0]])[
        ..., None
    ]
    assert compute_control_percentile(opportunity_counts, produced_counts) == 2.5 / 4
    assert np.isnan(compute_control_percentile(opportunity_counts[::-1], produced_counts[::-1]))


def test_percentile_compares_rates_within_utterance_position():
    # The target's overall rate is higher only because it is more often in the high-rate position.
    opportunity_counts, produced_counts = np.array([[[90, 10], [10, 90]], [[72, 1], [9, 18]]])
    assert compute_control_percentile(opportunity_counts, produced_counts) == 0


def test_built_in_catalogue_matches_source_data(data):
    built_in = read_catalogue()
    user_reports = read_catalogue(
        str(data / "children/attested-errors.csv"), include_built_in=False
    )
    records = [
        sorted((report.key, report.age_months, report.labelled_by) for report in reports)
        for reports in (built_in, user_reports)
    ]
    assert records[0] == records[1]
    kinds = pd.read_csv(data / "children/attested-errors.csv")["kind"]
    assert [report.kind for report in user_reports] == kinds.tolist()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("target,units\nbig dog,big-dog", "line 1: the column 'child_units' is missing"),
        ("target,child_units\nbig dog,big dog", "line 2: .* no error"),
        ("target,child_units\n\nbanana,ba nana", "line 3: .* 'sounds'"),
        ("target,child_units\nbanana,", "line 2: .* both required; child_units is empty"),
    ],
)
def test_invalid_catalogue_raises_input_error(tmp_path, text, message):
    (tmp_path / "catalogue.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_catalogue(str(tmp_path / "catalogue.csv"))


def test_rates_statuses_and_probes_match_worked_example(tmp_path):
    (tmp_path / "corpus.txt").write_text(
        "get it\n" * 4 + "get it now\nget\nget it\nget it\nbig dog\nbanana\n"
    )
    (tmp_path / "catalogue.csv").write_bytes(
        "\ufeffMy diary\r\nTarget;Child units;Sounds\r\n\r\n".encode()
        + b"banana;ba nana;B.AH N.AE.N.AH\r\n"
    )
    scenario = {
        "caregiver": {"corpus": str(tmp_path / "corpus.txt")},
        "cohort": [{"strategy": "subtractive", "beam": 1}, {"strategy": "utterance"}],
        "analysis": {"attested": str(tmp_path / "catalogue.csv")},
    }
    results = simulation.run(scenario, tmp_path / "run", report=False)
    rows = analysis.by_target(results).set_index(["condition", "target"])
    assert rows.loc["utterance", "get it"][["opportunities", "rate"]].tolist() == [7, 6 / 7]
    assert rows.loc["subtractive", "get it"][["rate", "percentile"]].tolist() == [1, 0.5]
    assert rows.loc["subtractive"]["status"][["banana", "tulips", "hiccup"]].tolist() == [
        "heard under 5 times",
        "never heard",
        "cannot be made with this unit",
    ]
    late = analysis.by_target(results, "late").set_index(["condition", "target"])["probe"]
    assert late["subtractive"][["get it", "tulips"]].tolist() == [1, 0]


@pytest.mark.parametrize(("repeat_count", "status"), [(4, "heard under 5 times"), (5, "ranked")])
def test_error_requires_both_edges_and_rank_requires_five_opportunities(
    tmp_path, repeat_count, status
):
    (tmp_path / "corpus.txt").write_text("now get it\nthe big dog\n" * repeat_count)
    scenario = {
        "caregiver": {"corpus": str(tmp_path / "corpus.txt")},
        "cohort": [{"strategy": "utterance"}],
    }
    results = simulation.run(scenario, tmp_path / "run", report=False)
    row = analysis.by_target(results).query("not reference").set_index("target").loc["get it"]
    assert (row.opportunities, row.rate, row.status) == (repeat_count, 0, status)


def build_brown_scenario(data, *cohorts, **caregiver):
    return {
        "caregiver": {"corpus": str(data / "brown-2011.txt"), **caregiver},
        "cohort": list(cohorts),
    }


def test_child_likeness_of_unbiased_learners_is_at_chance(data, tmp_path):
    cohorts = (
        {"strategy": "syllable"},
        {"strategy": "utterance"},
        {"strategy": "random", "size": 200},
    )
    results = simulation.run(build_brown_scenario(data, *cohorts), tmp_path, report=False)
    under = analysis.child_likeness(results).query("kind == 'under' and not reference")
    assert under["child_likeness"].tolist() == pytest.approx([0.5, 0.5, 0.5], abs=0.025)
    assert (under["targets"] > 20).all()
    source_labelled = analysis.child_likeness(results, model_labelled=False).query(
        "kind == 'under'"
    )
    assert 0 < source_labelled["targets"].max() < under["targets"].min()


def test_child_likeness_of_catalogue_mimic_is_near_one(data, tmp_path):
    scoring = simulation.household(
        build_brown_scenario(data, {"strategy": "syllable"})
    ).environment.scoring
    patterns = {
        sum(target.words, ()): target.cut_pattern
        for target in scoring.targets.targets
        if target.cut_pattern
    }
    (tmp_path / "mimic.py").write_text(f"""
PATTERNS = {patterns!r}
class Mimic:
    def segment(self, utterance):
        cuts, units = set(range(len(utterance))), utterance.units
        for start in range(len(units)):
            for length in range(2, 7):
                pattern = PATTERNS.get(units[start : start + length], ())
                cuts -= {{start + offset for offset, cut in enumerate(pattern, 1) if not cut}}
        return cuts
""")
    results = simulation.run(
        build_brown_scenario(data, {"strategy": f"{tmp_path}/mimic.py:Mimic"}),
        tmp_path / "run",
        report=False,
    )
    rows = analysis.child_likeness(results).query("not reference").set_index("kind")
    assert (rows["child_likeness"] > 0.95).all()
    assert rows["never_made"].tolist() == [0, 0]
    assert rows.loc["over", ["families", "beats_null"]].tolist() == [1, False]


def test_controls_match_target_in_frequency_and_position(data):
    scoring = simulation.household(
        build_brown_scenario(data, {"strategy": "syllable"})
    ).environment.scoring
    occurrences, speech = scoring.matched_controls[0], scoring.speech
    utterance_ids = np.repeat(np.arange(len(speech)), np.diff(occurrences.offsets))
    item_ids, last_indices, target_indices = occurrences.rows.T
    is_final = last_indices + 1 == np.diff(speech.offsets)[utterance_ids]
    rows = pd.DataFrame({"item": item_ids // UTTERANCE_POSITION_COUNT, "final": is_final})
    target_index = [target.name for target in scoring.targets.targets].index("get it")
    items = (
        rows[target_indices == target_index]
        .groupby("item")
        .agg(frequency=("final", "size"), final=("final", "mean"))
    )
    assert (len(items), items["frequency"].iloc[0]) == (21, 148)
    assert items["final"][1:].mean() == pytest.approx(items["final"].iloc[0], abs=0.1)
    assert items["frequency"][1:].mean() == pytest.approx(148, rel=0.2)


def test_norms_parse_number_formats_and_reject_non_numbers(tmp_path):
    rows = [
        f"Dog (animal);{age};{proportion}"
        for age, proportion in ((10, "0,2"), (12, "50%"), (14, "0.8"))
    ]
    (tmp_path / "a.csv").write_text("\n".join(["definition;age_months;prop", *rows, "baa baa;9;1"]))
    assert load_norms(str(tmp_path / "a.csv")).acquisition_ages == pytest.approx({"dog": 12})
    template = "word,age_months,prop,n_children\ndog,10,.3,{}\ndog,12,.5,30\ndog,14,.9,30"
    ages = []
    for count in ("1200", '"1,200"', "1.200"):
        (tmp_path / "a.csv").write_text(template.format(count))
        ages.append(load_norms(str(tmp_path / "a.csv")).acquisition_ages)
    assert ages[0] == ages[1] == ages[2]
    (tmp_path / "b.csv").write_text("word,age_months\ndog,12\ncat,soon\n")
    with pytest.raises(InputError, match=r"line 3: column 'age_months' must be .*; got 'soon'"):
        load_norms(str(tmp_path / "b.csv"))


def test_word_is_acquired_at_threshold_of_correct_outputs(tmp_path):
    (tmp_path / "corpus.txt").write_text("dog\nbig cat\ndog\ndog\n")
    (tmp_path / "norms.csv").write_text("word,age_months\ndog,12\ncat,14\n")
    scenario = {
        "caregiver": {"corpus": str(tmp_path / "corpus.txt")},
        "cohort": [{"strategy": "utterance"}],
        "analysis": {"norms": str(tmp_path / "norms.csv"), "acquired_after": 2},
    }
    words = simulation.run(scenario, tmp_path / "run", report=False).vocabulary.set_index("word")
    assert words.loc["dog", ["frequency", "acquired"]].tolist() == [3, 3]
    assert np.isnan(words.loc["cat", "acquired"])
