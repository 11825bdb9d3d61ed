"""A run's fingerprint depends on its settings, speech and users' code, and on no internal name."""

import json
import shutil

import numpy as np
import pytest

import firstwords
from firstwords import InputError
from firstwords.scenarios.loader import load_scenario
from firstwords.simulation.plan import build_plan
from firstwords.simulation.runs import fingerprint
from tests.helpers import REPOSITORY_ROOT, build_small_scenario

SIMULATION_KEY = "the rules of firstwords or NumPy"


class WeightedStrategy:
    def __init__(self, weights=None):
        self.weights = weights

    def segment(self, utterance):
        return []


def compute_fingerprint(scenario):
    return fingerprint.compute_fingerprint(build_plan(load_scenario(scenario)))


def list_changed_keys(first, second):
    return [key for key in first if first[key] != second[key]]


def test_fingerprint_is_pinned(tmp_path):
    """If this fails, no stored run can be resumed. Restore the values instead of updating them."""
    (tmp_path / "corpus.txt").write_text("that's a big dog\nget it\nsee the kitty\nbig dog\n" * 5)
    (tmp_path / "errors.csv").write_text("target,child_units\nbig dog,big-dog\n")
    (tmp_path / "norms.csv").write_text("word,age_months\ndog,12\n")
    noise = {"distribution": "uniform", "low": 0, "high": 0.05}
    scenario = {
        "seed": 1,
        "caregiver": {"corpus": tmp_path / "corpus.txt", "behaviour": "responsive", "turn": 5},
        "cohort": [{"strategy": "subtractive", "size": 2, "mishearing": noise}],
        "sweep": {"memory_noise": [0, 2.5]},
        "analysis": {
            "track": ["that's-a"],
            "categories": {"verb + it": "*-it"},
            "held_out": 0.2,
            "attested": str(tmp_path / "errors.csv"),
            "built_in_catalogue": False,
            "norms": str(tmp_path / "norms.csv"),
        },
    }
    assert compute_fingerprint(scenario) == {
        "cohorts or their settings": "v2:00073c54c758b088",
        "analysis settings": "v2:a94bd790afca608a",
        "speech": "v2:ff7c2dd11ddcd36c",
        "strategy code": "v2:4f53cda18c2baa0c",
        SIMULATION_KEY: fingerprint.compute_simulation_hash(),
    }


def test_experiment_fingerprint_is_pinned():
    laboratory = {"words": ["tu|pi", "go|la", "bi|da"], "before": [{"tokens": 30}]}
    scenario = {"laboratory": laboratory, "cohort": [{"strategy": "tp"}]}
    assert compute_fingerprint(scenario)["cohorts or their settings"] == "v2:5b011498893b0160"


def test_simulation_hash_depends_on_results_version(monkeypatch):
    monkeypatch.setattr(fingerprint, "RESULTS_VERSION", 1)
    first = compute_fingerprint(build_small_scenario())
    assert first[SIMULATION_KEY] == "v2:6554ffec5848c848"
    monkeypatch.setattr(fingerprint, "RESULTS_VERSION", 2)
    assert list_changed_keys(first, compute_fingerprint(build_small_scenario())) == [SIMULATION_KEY]


def test_size_key_order_number_type_and_explicit_defaults_are_ignored():
    first = {"strategy": "subtractive", "memory_noise": 5, "usc": True}
    second = {"usc": True, "size": 9, "memory_noise": 5.0, "mishearing": 0.0}
    second["strategy"] = "subtractive"
    assert compute_fingerprint(build_small_scenario(first)) == compute_fingerprint(
        build_small_scenario(second, caregiver={"repeat": False}, analysis={"forms": 40})
    )


def test_order_of_test_items_changes_fingerprint():
    items = {"word": ["tu|pi"], "part-word": ["pi|go"]}
    first, second = (
        compute_fingerprint(
            {
                "laboratory": {"words": ["tu|pi", "go|la", "bi|da"], "items": dict(pairs)},
                "cohort": [{"strategy": "tp"}],
            }
        )
        for pairs in (items.items(), reversed(items.items()))
    )
    assert list_changed_keys(first, second) == ["cohorts or their settings"]


@pytest.mark.parametrize("convert", [list, set, np.array, lambda values: {"nested": values}])
def test_every_element_of_user_parameter_is_hashed(convert):
    """NumPy's repr abbreviates an array of this size."""
    first, same, changed = (
        compute_fingerprint(
            build_small_scenario(
                {
                    "strategy": WeightedStrategy,
                    "weights": convert([*range(999), middle, *range(999)]),
                }
            )
        )
        for middle in (-1, -1, -2)
    )
    assert first == same
    assert list_changed_keys(first, changed) == ["cohorts or their settings"]


def test_moved_corpus_and_plugin_keep_fingerprint(tmp_path):
    (original := tmp_path / "original").mkdir()
    (original / "corpus.txt").write_text("the dog\n")
    (original / "mine.py").write_text("class Mine:\n def segment(self, u): return []\n")
    (original / "study.toml").write_text(
        '[caregiver]\ncorpus = "corpus.txt"\n[[cohort]]\nstrategy = "mine.py:Mine"\n'
    )
    moved = shutil.copytree(original, tmp_path / "moved")
    assert compute_fingerprint(original / "study.toml") == compute_fingerprint(moved / "study.toml")


@pytest.mark.parametrize(
    ("name", "is_complete", "message"),
    [
        ("format-1", True, "a run of firstwords 0.1.0, which only that release can enlarge"),
        ("format-2", True, "a run of firstwords 0.2.0, which only that release can enlarge"),
        ("format-2", False, "unfinished run of firstwords 0.2.0, which only that release can res"),
    ],
)
def test_run_of_earlier_release_is_not_resumed(tmp_path, name, is_complete, message):
    directory = shutil.copytree(REPOSITORY_ROOT / "tests/stored" / name, tmp_path / "run")
    manifest = json.loads((directory / "manifest.json").read_text()) | {"complete": is_complete}
    (directory / "manifest.json").write_text(json.dumps(manifest))
    paths = sorted(directory.rglob("*"))
    with pytest.raises(InputError, match=f"{message}.*choose another --out") as raised:
        firstwords.run(manifest["scenario"], directory, report=False)
    assert "differ" not in str(raised.value)
    assert sorted(directory.rglob("*")) == paths
