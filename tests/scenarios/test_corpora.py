"""Tests of `[corpora.NAME]` tables and sweeps over corpora."""

import pytest

import firstwords
from firstwords import InputError


@pytest.fixture
def scenario_path(tmp_path):
    files = {
        "long.txt": "the big dog\n" * 6,
        "short.txt": "a cat\n" * 4,
        "list.txt": "big\n",
        "norms.csv": "word,age_months,understands\ncat,10,0.2\ncat,12,0.8\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "s.toml").write_text(
        '[corpora.Long]\ncorpus = "long.txt"\nfunction_words = "list.txt"\n'
        '[corpora.Short]\nCorpus = "short.txt"\nnorms = "norms.csv"\n'
        '[[cohort]]\nstrategy = "utterance"\n'
    )
    return tmp_path / "s.toml"


def test_named_corpora_are_swept_with_per_corpus_settings(scenario_path):
    results = firstwords.simulate(scenario_path)
    assert results.summary["caregiver.corpus"].tolist() == ["Long", "Short"]
    paths = [entry["caregiver"]["function_words"] for entry in results.manifest["settings"]]
    assert paths == [str(scenario_path.parent / "list.txt"), None]
    assert results.vocabulary[["caregiver.corpus", "word"]].to_numpy().tolist() == [
        ["Short", "cat"]
    ]


@pytest.mark.parametrize(
    ("match_unit", "expected_word_counts"), [("utterances", [12, 8]), ("words", [6, 8])]
)
def test_match_truncates_corpora_to_equal_size(scenario_path, match_unit, expected_word_counts):
    summary = firstwords.simulate(scenario_path, set={"caregiver.match": match_unit}).summary
    assert summary["true_words"].tolist() == expected_word_counts


def test_overrides_select_and_relocate_named_corpus(scenario_path, monkeypatch):
    monkeypatch.chdir(scenario_path.parent)
    overrides = {"caregiver.corpus": "short", "corpora.short.corpus": "long.txt"}
    overrides["corpora.Short.norms"] = None
    assert firstwords.simulate(scenario_path, set=overrides).summary["true_words"].tolist() == [18]
    with pytest.raises(InputError, match=r"corpora\.Long.*nowhere\.txt"):
        firstwords.estimate(scenario_path, set={"corpora.Long.corpus": "nowhere.txt"})


def test_swept_paths_are_labelled_by_file_name(scenario_path):
    paths = [str(scenario_path.parent / name) for name in ("long.txt", "short.txt")]
    estimate = firstwords.estimate(
        {"cohort": [{"strategy": "tp"}], "sweep": {"caregiver.corpus": paths}}
    )
    assert list(estimate.conditions) == ["tp (corpus=long.txt)", "tp (corpus=short.txt)"]


def test_figure_and_report_show_corpora_as_named_categories(scenario_path, tmp_path):
    results = firstwords.simulate(scenario_path, set={"strategy": "syllable"})
    ax = firstwords.figures.sweep(results).axes[0]
    assert [label.get_text() for label in ax.get_xticklabels()] == ["Long", "Short"]
    assert {line.get_linestyle() for line in ax.lines if line.get_marker() == "o"} == {"None"}
    report = results.report(tmp_path / "r").read_text("utf-8")
    assert "1.000 at corpus = Long and 1.000 at corpus = Short" in report


def test_report_describes_production_norms_after_their_file_is_deleted(data, tmp_path):
    norms_path = tmp_path / "norms.csv"
    norms_path.write_bytes((data / "children/cdi-german.csv").read_bytes())
    (tmp_path / "de.txt").write_text("der Hund\nHund\nBall\ndie Katze\nAuto\nmein Auto\n" * 9)
    corpus = {"corpus": tmp_path / "de.txt", "language": "de", "norms": norms_path}
    scenario = {"corpora": {"German": corpus}, "cohort": [{"strategy": "syllable"}]}
    results = firstwords.simulate(scenario)
    norms_path.unlink()
    html = results.report(tmp_path / "report").read_text("utf-8")
    assert "half of children say a word" in html
    assert "can no longer be read" not in html
