"""Tracked forms and user-defined error categories."""

import io

import pandas as pd
import pytest

import firstwords
from firstwords.agents.strategies.base import Strategy
from firstwords.analysis.report.sections.forms import build_custom_categories_section
from firstwords.cli import inspection
from firstwords.simulation.inspection.tracing import trace
from tests.helpers import assert_same_tables, build_small_scenario

CUTS = {  # per utterance, 1 (cut) or 0 for each gap between its syllables
    "get it away": "011",  # get-it a|way
    "fix it": "0",
    "get it now": "00",
    "that's a doggie": "001",  # that's-a-do|ggie
    "go away": "10",
    "going about": "111",
}


def simulate_scripted_learner(directory, **analysis):
    """Simulate a learner that hears each utterance of CUTS once, and cuts it as specified."""
    (directory / "corpus.txt").write_text("\n".join(CUTS))

    class ScriptedStrategy(Strategy):
        def segment_batch(self, state, batch, cuts):
            if state.is_learning:
                cut_flags = state.get_or_create(
                    "cut_flags", lambda: iter("1".join(CUTS.values()) + "1")
                )
                cuts[:] = [next(cut_flags) == "1" for _ in cuts]

    caregiver = {"corpus": str(directory / "corpus.txt"), "format": "text"}
    return firstwords.simulate(
        {"caregiver": caregiver, "cohort": [{"strategy": ScriptedStrategy}], "analysis": analysis}
    )


def test_tracked_form_counts_match_worked_example(tmp_path):
    expected = {
        "get-it": (2, 1),
        "Get-It-Now": (1, 1),
        "a|way": (2, 1),
        "get-it a|way": (1, 1),
        "that’s-a": (1, 0),
        "that's-a-do-": (1, 1),
        "*-it": (3, 2),
        "{verb}-it": (1, 1),
        "a": (3, 2),  # in "away" and "about", and not the word itself
        "go-": (1, 1),
        "-ing": (1, 1),
        "*|*": (5, 3),
        "go away": (1, 1),
        "it-fix": (0, 0),
        "now-that's": (0, 0),  # a form cannot cross an utterance boundary
    }
    table = simulate_scripted_learner(
        tmp_path, track=list(expected), word_lists={"verb": ["fix", "eat"]}
    ).tracked
    totals = table.groupby("form")[["opportunities", "made"]].sum()
    assert {form: tuple(totals.loc[form]) for form in expected} == expected
    assert table.query("form == 'a|way'")["rate"].fillna(-1).tolist() == [1, -1, -1, -1, 0, -1]


def test_custom_category_counts_match_worked_example(tmp_path):
    (tmp_path / "verbs.csv").write_bytes(b"\xef\xbb\xbfWord\r\nGet\r\n\r\nfix\r\n")
    results = simulate_scripted_learner(
        tmp_path,
        word_lists={"Verb": tmp_path / "verbs.csv"},
        categories={"verb + it": ["{verb}-it", "{verb}-it-*"], "suffix": "-ing", "go": "go|*"},
    )
    columns = ["count", "missed_boundaries", "false_boundaries"]
    errors = results.errors.groupby(["kind", "category"])[columns].sum()
    assert {key: row for key, *row in errors.itertuples() if any(row)} == {
        ("under", "verb + it"): [3, 4, 0],
        ("over", "suffix"): [1, 0, 1],  # listed first, so it takes the cut in go|ing
        ("over", "go"): [1, 0, 0],
        ("over", "function_word"): [2, 0, 2],
        ("over", "other"): [3, 0, 0],
        ("mis", "other"): [1, 2, 1],
    }
    learner = results.summary.iloc[0]
    assert (learner["category.verb + it"], learner["category.verb + it_boundaries"]) == (3, 4)
    assert (learner["under"], learner["content_collocation"]) == (3, 0)
    assert results.error_forms.set_index("form").loc["fix-it", "category"] == "verb + it"


@pytest.mark.parametrize("caregiver", [{}, {"behaviour": "responsive"}, {"unit": "phone"}])
def test_trace_equals_tracking_and_scores_are_unchanged(caregiver):
    forms = ["that's-a", "*|*", "*-it"]
    untracked = firstwords.simulate(build_small_scenario(caregiver=caregiver))
    analysis = {"track": forms, "categories": {"pair": "*-*"}}
    results = firstwords.simulate(build_small_scenario(caregiver=caregiver, analysis=analysis))
    assert results.tracked["made"].sum() > 100
    pd.testing.assert_frame_equal(trace(untracked, forms), results.tracked.drop(columns="batch"))
    for column in "token_f", "under", "over_boundaries", "function_word_boundaries", "crossover":
        assert results.summary[column].equals(untracked.summary[column])
    under_counts = results.summary[["function_collocation", "content_collocation", "category.pair"]]
    assert under_counts.sum(axis=1).equals(results.summary["under"])
    assert results.summary["category.pair"].equals(results.summary["category.pair_boundaries"])


def test_tracked_counts_equal_error_form_counts_on_brown(data):
    forms = {"that's-a": 119, "thank-you": 97, "oh": 235, "a": 218}
    results = firstwords.simulate(
        {
            "caregiver": {"corpus": str(data / "brown-2011.txt"), "stress": "reduced"},
            "cohort": [{"strategy": "subtractive", "usc": True}],
            "analysis": {"track": list(forms), "window": 10_000},
        }
    )
    early = results.tracked.query("window == 0").set_index("form")["made"]
    stored = results.error_forms.query("stage == 'early'").groupby("form")["count"].sum()
    assert early.to_dict() == stored[list(forms)].to_dict() == forms


def test_forms_are_case_sensitive_in_phonetic_corpus(tmp_path):
    (tmp_path / "corpus.txt").write_text("Ba/mos a\nba/mos a\nba/mos a\n")
    caregiver = {
        "corpus": tmp_path / "corpus.txt",
        "syllable_separator": "/",
        "phone_separator": "",
    }
    scenario = {"caregiver": caregiver, "cohort": [{"strategy": "utterance"}]}
    produced_counts = (
        trace(scenario, ["Bamos-a", "bamos-a", "ba|mos"]).groupby("form")["made"].sum()
    )
    assert produced_counts.to_dict() == {"Bamos-a": 1, "bamos-a": 2, "ba|mos": 0}


def test_trace_command_prints_rates_and_rejects_existing_figure(tmp_path, capsys):
    directory, figure_path = tmp_path / "run", tmp_path / "forms.png"
    results = firstwords.run(
        build_small_scenario(analysis={"track": "*-it"}), out=directory, jobs=1, report=False
    )
    inspection.trace_forms(str(directory), ["*-it", "it-it-it"], figure=figure_path)
    stdout, stderr = capsys.readouterr()
    rates = pd.read_csv(io.StringIO(stdout)).query("form == '*-it'")
    assert rates["made"].tolist() == results.tracked["made"].tolist()
    assert "never said the words of 'it-it-it'" in stderr
    assert figure_path.read_bytes().startswith(b"\x89PNG")
    with pytest.raises(firstwords.InputError, match="name a new file"):
        inspection.trace_forms(str(directory), ["*-it"], figure=figure_path)


def test_trace_rejects_changed_word_list(tmp_path):
    (word_list_path := tmp_path / "verbs.txt").write_text("get")
    scenario = build_small_scenario(
        analysis={"word_lists": {"v": str(word_list_path)}, "categories": {"it": "{v}-it"}}
    )
    results = firstwords.simulate(scenario)
    word_list_path.write_text("GET\n")
    assert_same_tables(results, firstwords.simulate(scenario))
    assert len(trace(results, "{v}-the"))
    word_list_path.write_text("get is do put")
    with pytest.raises(firstwords.InputError, match="analysis settings"):
        trace(results, "{v}-the")


@pytest.mark.parametrize(
    ("analysis", "message"),
    [
        ({"track": "a||way"}, "is not a valid form"),
        ({"track": "aw|ay"}, r"only as in a\|way"),
        ({"track": "*|*|*"}, "at most 2 wildcards .*; got 3"),
        ({"track": "-zzq"}, "no word of synthetic has 'zzq'"),
        ({"track": "{verbs}-it", "word_lists": {"verb": ["go"]}}, "word list 'verb' is unused"),
        ({"track": "{verb}-it"}, "no word list 'verb'"),
        ({"track": "{v}-it", "word_lists": {"v": 3}}, "give a file"),
        ({"track": "{v}-it", "word_lists": {"v": "missing.txt"}}, "missing.txt"),
        ({"categories": {"other": "*-it"}}, "name 'other' is reserved"),
        ({"categories": {"right": "get it"}}, "is a correct segmentation"),
        ({"categories": {"it": "*-it"}, "replication": "lignos-2011"}, "Lignos"),
        ({"built_in_catalogue": False, "carrier": "a {}"}, "this run has none"),
    ],
)
def test_invalid_form_settings_raise_input_error(analysis, message):
    with pytest.raises(firstwords.InputError, match=message):
        firstwords.simulate(build_small_scenario(analysis=analysis))


def test_empty_category_is_plotted_above_lower_axis_limit(tmp_path):
    results = simulate_scripted_learner(tmp_path, categories={"never": "go-away"})
    ax = firstwords.figures.error_types(results, by="own").axes[0]
    assert not ax.lines[0].get_ydata().any()
    assert ax.get_ylim()[0] < 0


def test_rare_category_rate_is_not_rounded_to_zero(tmp_path):
    class RareErrorStrategy:
        def segment(self, utterance):
            return [] if len(utterance) == 2 else range(len(utterance))

    (tmp_path / "corpus.txt").write_text("fix it\n" + "look at the big dog\n" * 5000)
    results = firstwords.simulate(
        {
            "caregiver": {"corpus": str(tmp_path / "corpus.txt"), "format": "text"},
            "cohort": [{"strategy": RareErrorStrategy}],
            "analysis": {"categories": {"rare": "fix-it"}},
        }
    )
    finding = build_custom_categories_section(results).findings[0]
    assert "at 0.040 wrong boundaries" in finding  # 1 in 25,002
