"""The scorecard, from Python and from the command line."""

import math
from functools import partial

import pandas as pd
import pytest

from firstwords import simulation
from firstwords.agents.core.errors import InputError
from firstwords.agents.speech.corpora import brown
from firstwords.agents.strategies.integrated import Integrated
from firstwords.analysis.children.attested_errors import child_likeness
from firstwords.analysis.children.binding import binding
from firstwords.analysis.figures.scorecard import plot_scorecard
from firstwords.analysis.report.scorecard import build_text_table, format_scorecard_markdown
from firstwords.analysis.statistics.published import compute_chance_range
from firstwords.analysis.statistics.result_warnings import collect_result_warnings
from firstwords.analysis.statistics.scorecard import Score, build_score_table
from firstwords.simulation.evaluation import evaluator
from firstwords.simulation.evaluation.battery import battery
from firstwords.simulation.evaluation.candidates import parse_candidates
from firstwords.simulation.evaluation.child_scores import compare_infant_findings
from firstwords.simulation.plan import NULL_STRATEGIES
from tests.helpers import run_cli

scorecard = simulation.scorecard

# Cutting at every syllable finds both words of EARLY_UTTERANCE, and misses that of LATE_UTTERANCE.
EARLY_UTTERANCE, LATE_UTTERANCE = "ba du\n", "ki/mo\n"
USER_STRATEGY_SOURCE = '''
class SingleCut:
    """Cut once, after `after` syllables."""

    fitted_to = ["mine"]

    def __init__(self, after: int = 1):
        self.after = after

    def segment(self, utterance):
        return [min(self.after, len(utterance))]
'''


class Failing:
    def segment(self, utterance):
        return [1 // (3 - len(utterance))]  # ZeroDivisionError on three syllables


@pytest.fixture(autouse=True)
def offline_environment(tmp_path, monkeypatch):
    """Make the data directory empty, and the download of the named corpus fail."""

    def fail_download(path):
        raise InputError("The corpus 'brown' could not be downloaded.")

    monkeypatch.setattr(brown, "_download_corpus", fail_download)
    monkeypatch.setenv("FIRSTWORDS_DATA", str(tmp_path / "nothing"))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.txt").write_text(EARLY_UTTERANCE * 5 + LATE_UTTERANCE * 5)


@pytest.fixture
def data_directory(tmp_path):
    """Stubs of the standard corpora, some at the top level and some in a subdirectory."""
    (tmp_path / "data/Languages").mkdir(parents=True)
    names = ["brown-2011.txt", "English.txt", "Languages/german.txt", "Languages/japanese.txt"]
    for name in names:
        (tmp_path / "data" / name).write_text(EARLY_UTTERANCE * 5 + LATE_UTTERANCE * 5)
    (tmp_path / "data/spanish.txt").write_text(
        EARLY_UTTERANCE * 5 + LATE_UTTERANCE * 4 + "ki/mo/ra\n"
    )
    return tmp_path / "data"


def get_scores(card, column="value"):
    return card.scores.set_index(["strategy", "data", "stage"])[column].sort_index()


def test_accuracy_and_four_language_mean_match_expected_values(data_directory):
    scores = get_scores(scorecard("syllable", data=data_directory, only="accuracy"))["syllable"]
    assert scores["German"].to_dict() == pytest.approx({"all": 20 / 35, "early": 1, "late": 0})
    assert scores["four languages", "all"] == pytest.approx((3 * 20 / 35 + 20 / 36) / 4)


def test_skip_messages_name_missing_data(data_directory):
    (data_directory / "spanish.txt").unlink()
    (data_directory / "brown-2011.txt").unlink()
    (data_directory / "English.txt").write_bytes(b"")
    card = scorecard("syllable", data=data_directory, only=["accuracy", "binding"])
    assert set(card.scores["data"]) == {"German", "Japanese"}
    messages = "\n".join(card.skip_messages)
    for fragment in "spanish.txt", "br-phono.txt", "Brown.zip, Manchester.zip", "be downloaded":
        assert fragment in messages
    assert "English: " in messages
    assert "german.txt" not in messages


def test_failing_strategy_gets_note_and_changes_no_other_score(data_directory):
    expected = scorecard("random", data=data_directory, only="accuracy")
    card = scorecard("usc", Failing, "random", data=data_directory, only="accuracy")
    assert card.scores.query("strategy == 'random'").reset_index(drop=True).equals(expected.scores)
    assert get_scores(card)["usc"].isna().all()
    assert "needs stress" in get_scores(card, "note")["usc", "Brown", "all"]
    assert get_scores(card)["Failing", "German", "all"] == pytest.approx(20 / 35)
    assert math.isnan(get_scores(card)["Failing", "four languages", "all"])
    assert "ZeroDivisionError" in get_scores(card, "note")["Failing", "Spanish", "all"]
    assert any(text.startswith("Failing on Spanish") for text in card.skip_messages)


def test_only_stochastic_strategy_has_interval(data_directory):
    card = scorecard("random", "syllable", data=data_directory, only="accuracy", set={"size": 12})
    overall = card.scores.query("data == 'Brown' and stage == 'all'").set_index("strategy")
    assert overall["n"].tolist() == [12, 1]
    assert overall.low["random"] < overall.value["random"] < overall.high["random"]
    assert math.isnan(overall.low["syllable"])


def test_each_score_records_effective_stress():
    corpora = {"generated": {"corpus": "synthetic", "corpus_size": 300}, "mine": "mine.txt"}
    stressed_cohort = {"strategy": "integrated", "stress": "Reduced"}
    card = scorecard("tp", "usc", stressed_cohort, corpora=corpora, only="accuracy")
    stress = card.scores.query("stage == 'all'").pivot(
        index="strategy", columns="data", values="stress"
    )
    assert stress["generated"].to_dict() == {
        "tp": "none",
        "usc": "dictionary",
        "integrated": "reduced",
    }
    assert stress.loc["integrated", "mine"] == "none"
    assert card.table.loc["stress heard"].tolist() == ["none", "dictionary", "reduced in generated"]
    assert any("synthetic" in text for text in card.warnings)


def test_warnings_irrelevant_to_a_scorecard_are_omitted():
    corpora = {"generated": {"corpus": "synthetic", "corpus_size": 300}, "mine": "mine.txt"}
    card = scorecard("usc", "tp", corpora=corpora, only="accuracy")
    for caregiver, strategy, fragment in (
        ({"corpus": "mine.txt"}, "tp", "function-word list"),
        (corpora["generated"] | {"stress": "dictionary"}, "usc", "Dictionary stress"),
    ):
        scenario = {"caregiver": caregiver, "cohort": [{"strategy": strategy}]}
        assert fragment in " ".join(collect_result_warnings(simulation.simulate(scenario)))
        assert fragment not in " ".join(card.warnings)


def test_unsupported_stress_skips_only_its_strategy():
    stressed_cohort = {"strategy": "integrated", "stress": "content"}
    scores = get_scores(scorecard("tp", stressed_cohort, corpora="mine.txt", only="accuracy"))
    assert scores[:, "mine", "all"].isna().to_dict() == {"integrated": True, "tp": False}


def test_scores_on_fitted_data_are_marked(data_directory):
    card = scorecard(Integrated(edges=False), "tp", data=data_directory, only="accuracy")
    fitted = card.scores.query("fitted")
    assert set(fitted["strategy"]) == {"integrated, edges=false"}
    assert set(fitted["data"]) == {"Brown", "English", "Spanish", "four languages"}
    assert card.table.loc["token F, English"].str.endswith("*").tolist() == [True, False]


def test_duplicate_strategy_and_corpus_names_are_disambiguated(data_directory):
    card = scorecard(
        "tp", "TP", "swingley", data=data_directory, corpora=["german=mine.txt"], only="accuracy"
    )
    assert list(card.table) == ["tp", "tp 2", "swingley, batch"]
    assert {"German", "german (yours)"} <= set(card.scores["data"])


@pytest.mark.parametrize(
    ("strategies", "options", "message"),
    [
        ([], {}, "at least one"),
        (["subtractiv"], {}, "Did you mean 'subtractive'"),
        ([{"strategy": "tp", "bach": True}], {}, "tp, bach=true: .*batch"),
        (["tp"], {"set": {"beam": 1}}, "no cohort takes 'beam'"),
        (["subtractive"], {"set": {"beam": [1, 2]}}, "one value"),
        (["tp"], {"only": "bindings"}, "Did you mean 'binding'"),
        (["tp"], {"data": "nowhere"}, "data must be an existing directory; got nowhere"),
        (["tp"], {"corpora": "absent.txt"}, "corpora.absent: "),
        (["tp"], {"corpora": ["mine.txt", "a/mine.txt"]}, "two corpora"),
        (["tp"], {"corpora": "mine.txt", "set": {"corpora.min.unit": "phone"}}, "mean 'mine'"),
        (["tp"], {"corpora": "mine.txt", "set": {"corpora.mine.units": "phone"}}, "mean 'unit'"),
    ],
)
def test_invalid_input_is_rejected_before_evaluation(strategies, options, message):
    with pytest.raises(InputError, match=message):
        scorecard(*strategies, **options, progress=lambda *_: pytest.fail("evaluation started"))


def test_save_overwrites_nothing_and_escapes_names(tmp_path):
    name = "=a|b <i>*[c](d)"
    card = scorecard({"strategy": "tp", "name": name}, corpora="mine.txt", only="accuracy")
    first_path, second_path = card.save(), card.save()
    assert (first_path.parent.name, second_path.parent.name) == ("scorecard", "scorecard-2")
    assert r"| =a\|b \<i>\*[c\](d) | none |" in first_path.read_text("utf-8")
    assert set(pd.read_csv(first_path.with_suffix(".csv"))["strategy"]) == {f"'{name}"}
    (tmp_path / "paper.pdf").write_text("my paper")
    with pytest.raises(InputError, match=r"paper\.pdf exists"):
        card.save("paper.md")
    assert [path.read_text() for path in tmp_path.glob("paper.*")] == ["my paper"]


def test_figure_plots_table_values(data_directory):
    figure = scorecard("syllable", "usc", data=data_directory, only="accuracy").figure()
    (german,) = (ax for ax in figure.axes if ax.get_title() == "German")
    points = {line.get_markerfacecolor() == "white": line.get_xydata() for line in german.lines}
    assert (points[True].tolist(), points[False].tolist()) == ([[1, 0]], [[0, 0]])
    assert [text.get_text() for text in german.texts] == ["n/a"]


def test_command_accepts_user_class_parameters_and_corpus(data_directory, tmp_path):
    (tmp_path / "plugin.py").write_text(USER_STRATEGY_SOURCE)
    (tmp_path / "mine.txt").write_text("ba+du ki\n" * 10)
    arguments = [
        "scorecard",
        "plugin.py:SingleCut",
        "after=2",
        "plugin.py:SingleCut",
        "--only",
        "accuracy",
    ]
    arguments += [
        "--corpus",
        "mine.txt",
        "--set",
        "corpora.mine.syllable_separator=+",
        "--out",
        "card",
    ]
    process = run_cli(*arguments, cwd=tmp_path, FIRSTWORDS_DATA=str(data_directory))
    assert process.returncode == 0, process.stderr
    rows = [row.split() for row in process.stdout.splitlines()]
    assert rows[0] == ["SingleCut,", "after=2", "SingleCut"]
    assert ["token", "F,", "mine", "1.000*", "0.000*"] in rows
    assert "Skipped: br-phono" in process.stderr
    assert {path.suffix for path in tmp_path.glob("card/*")} == {".md", ".csv", ".png", ".pdf"}
    repeat_process = run_cli(*arguments, cwd=tmp_path, FIRSTWORDS_DATA=str(data_directory))
    assert (
        repeat_process.returncode,
        repeat_process.stdout,
        "exists already" in repeat_process.stderr,
    ) == (1, "", True)


@pytest.mark.parametrize(
    ("strategies", "expected_names"),
    [
        (["tp"], ["tp"]),
        (["Random", "tp", "random", {"strategy": "final_syllable", "size": 2}], ["tp"]),
        ([{"strategy": "random", "probability": 0.3}], ["random, probability=0.3"]),
        ([{"strategy": "tp", "name": "random"}], ["random 2"]),
    ],
)
def test_each_null_learner_is_a_candidate_once(strategies, expected_names):
    candidates = parse_candidates(strategies, {}, include_null=True)
    assert [candidate.name for candidate in candidates] == [*expected_names, *NULL_STRATEGIES]
    assert [candidate.name for candidate in candidates if not candidate.is_null] == expected_names


def test_all_keyword_does_not_repeat_null_learners():
    assert len(parse_candidates(["all"], {}, True)) == len(parse_candidates(["all"], {}, False))


def test_binding_scores_match_run_and_its_null_learners(data):
    corpus = {"corpus": str(data / "chat/Brown.zip"), "children": ["Eve", "Adam"]}
    card = scorecard("tp", "random", "swingley", corpora={"two": corpus}, only="binding", jobs=1)
    caregiver = corpus | {"household": "child", "stress": "none"}
    scenario = {"seed": 1, "caregiver": caregiver, "cohort": [{"strategy": "tp"}]}
    results = simulation.simulate(scenario, jobs=1)
    for measure, column in ("binding", "binding"), ("word learning", "word_learning"):
        scores = card.scores[card.scores["measure"] == measure].set_index("strategy")
        batch_score, scores = scores.loc["swingley, batch"], scores.drop("swingley, batch")
        expected = binding(results, column).rename(columns={column: "value"})
        assert scores.index.tolist() == ["tp", *NULL_STRATEGIES]
        for name in "value", "low", "margin", "margin_low", "reference", "beats_null":
            assert scores[name].tolist() == pytest.approx(expected[name].tolist(), nan_ok=True)
        assert "later speech" in batch_score["note"]
        assert math.isnan(batch_score["margin"])


def test_catalogue_scores_match_run_and_its_null_learners(data):
    card = scorecard("usc", "tp", data=data, only="catalogue", jobs=1)
    caregiver = {"corpus": str(data / "brown-2011.txt"), "stress": "none"}
    scenario = {"seed": 1, "caregiver": caregiver, "cohort": [{"strategy": "tp"}]}
    results = simulation.simulate(scenario, jobs=1)
    for measure, model_labelled in (
        ("child-likeness", True),
        ("source-labelled child-likeness", False),
    ):
        scores = card.scores[(card.scores["measure"] == measure)].query("strategy != 'usc'")
        expected = child_likeness(results, model_labelled=model_labelled).query("kind == 'under'")
        expected = expected.rename(columns={"child_likeness": "value", "targets": "n"})
        assert scores["strategy"].tolist() == ["tp", *NULL_STRATEGIES]
        for name in "value", "low", "n", "never_made", "margin", "reference", "beats_null":
            assert scores[name].tolist() == pytest.approx(expected[name].tolist(), nan_ok=True)


def test_partial_battery_matches_scores_and_is_marked(monkeypatch):
    experiments = ["frank-2010", "endress-pauses", "saffran-1996", "aslin-1998", "bortfeld-2005"]
    monkeypatch.setattr(evaluator, "battery", partial(battery, experiments=experiments))
    card = scorecard("tp", "usc", *NULL_STRATEGIES, only="experiments", set={"size": 2}, jobs=1)
    expected = battery({"strategy": "tp", "size": 2}, experiments=experiments, jobs=1)
    scores = card.scores.query("strategy == 'tp'").set_index("data")
    assert scores["value"].tolist() == [
        expected.rmse("frank-2010"),
        expected.rmse(),
        expected.infant_score,
    ]
    chance_range = scores.loc["infants", ["chance_low", "chance_high"]]
    assert tuple(chance_range) == compute_chance_range(expected.infant_findings)
    marked = card.table["tp"].str.contains("†")
    assert marked[marked].index.tolist() == ["share reproduced, infants"]
    assert "could not be downloaded" in card.skip_messages[0]
    assert (
        "usc on Frank et al.: frank-2010 was not run, because the strategy needs stress and the "
        "stimuli are unstressed."
    ) in card.skip_messages


@pytest.mark.parametrize(
    ("reproduced_count", "null_count", "is_marked"),
    [(20, 10, True), (20, 20, False), (6, 0, False)],
)
def test_infant_mark_requires_beating_coin_and_null_learners(
    reproduced_count, null_count, is_marked
):
    template = battery({"strategy": "tp", "size": 2}, experiments=["aslin-1998"]).infant_findings

    def build_findings(count, experiment="shared"):
        return template.iloc[[0] * 20].assign(
            experiment=experiment,
            expected="word",
            sample=[f"sample {index}" for index in range(20)],
            reproduced=[index < count for index in range(20)],
        )

    # The null learners fail an experiment that the candidate did not run, which must not count.
    null_findings = [
        pd.concat([build_findings(count), build_findings(0, "other")], ignore_index=True)
        for count in (null_count, *[0] * (len(NULL_STRATEGIES) - 1))
    ]
    fields = compare_infant_findings(build_findings(reproduced_count), null_findings)
    assert fields["beats_null"] is is_marked


def test_marks_and_coin_range_appear_in_table_page_and_figure():
    infants = {"value": 0.6, "chance_low": 0.25, "chance_high": 0.75}
    superseded = {"fitted": True, "fitted_to_superseded": True}
    rows = [
        Score("tp", "binding", "CHILDES", value=0.02, beats_null=True),
        Score("tp", "child-likeness", "Brown", value=0.7, n=23, never_made=4),
        Score("tp", "share reproduced", "infants", **infants),
        Score("developmental", "binding", "CHILDES", value=0.03, **superseded),
        Score("random", "binding", "CHILDES", value=0.01, reference=True),
    ]
    scores = build_score_table(rows, ["tp", "developmental", "random"])
    table = build_text_table(scores)
    assert table.loc["binding, CHILDES"].tolist() == ["0.020 ▲", "0.030*", "0.010"]
    assert table.loc["null learner"].tolist() == ["no", "no", "yes"]
    page = format_scorecard_markdown(scores, "figure.png", [])
    for fragment in (
        "| random (null) | 0.010 |",
        "| tp | 0.70 | 4 of 23 |",
        "| tp | 0.60 | 0.25 to 0.75 |",
        "▲ marks a score that beats chance and every null learner.",
        "developmental was fitted to the superseded binding on these same children, not to this",
    ):
        assert fragment in page
    assert "declares that it was fitted" not in page
    binding_ax, _, infant_ax = plot_scorecard(scores).axes
    assert binding_ax.get_yticklabels()[-1].get_text() == "random (null)"
    assert [text.get_text() for text in binding_ax.texts] == ["▲"]
    ((band,),) = infant_ax.containers
    assert (band.get_x(), band.get_width()) == (0.25, 0.5)
