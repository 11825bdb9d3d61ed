"""Users' strategy classes, run as plain Python."""

import re

import pytest

from firstwords import simulation
from firstwords.agents.core.errors import InputError
from firstwords.agents.strategies.registry import find_strategy, list_strategy_names
from tests.helpers import (
    REPOSITORY_ROOT,
    assert_same_tables,
    build_segmenter,
    build_small_scenario,
    get_lexicon_scores,
    segment_texts,
)

EXAMPLES_PATH = f"{REPOSITORY_ROOT}/tests/agents/strategies/example_learners.py"


def test_rewards_update_learner_lexicon():
    segmenter = build_segmenter(f"{EXAMPLES_PATH}:Greedy")
    assert segment_texts(segmenter, "ab", "cabd") == ["ab", "c ab d"]
    assert get_lexicon_scores(segmenter) == {"ab": 2, "c": 1, "d": 1}


def test_sweep_and_analyses_work_in_worker_processes(tmp_path):
    cohort = {"strategy": f"{EXAMPLES_PATH}:Greedy", "size": 2, "memory_noise": 2}
    scenario = build_small_scenario(
        cohort, sweep={"longest": [1, 3]}, caregiver={"corpus_size": 300}
    )
    results = simulation.run(scenario, tmp_path / "serial", jobs=1)
    assert results.conditions["condition"].tolist() == ["Greedy (longest=1)", "Greedy (longest=3)"]
    assert results.summary["token_f"].nunique() == 4
    assert results.summary["lexicon_size"].min() > 0
    assert results.attested["probe"].notna().any()
    assert_same_tables(
        results, simulation.run(scenario, tmp_path / "parallel", jobs=2, report=False)
    )
    assert simulation.explain(tmp_path / "serial", "look at the dog").changes


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"longest": "many"}, "longest: 'many' is not allowed"),
        ({"longets": 2}, "Did you mean 'longest'"),
        ({"strategy": f"{EXAMPLES_PATH}:Greed"}, "Did you mean 'Greedy'"),
        ({"strategy": f"{EXAMPLES_PATH}:Counter"}, "needs a method"),
        ({"strategy": f"{EXAMPLES_PATH}:Faulty"}, "'failure_mode' is missing"),
        (
            {"strategy": f"{EXAMPLES_PATH}:PairCounter", "memory_noise": 1},
            "no parameter 'memory_noise'",
        ),
        ({"strategy": EXAMPLES_PATH}, "name the class too"),
        ({"strategy": "nowhere.py:Mine"}, "cannot read the strategy file .*nowhere.py"),
    ],
)
def test_invalid_cohort_raises_input_error(overrides, message):
    with pytest.raises(InputError, match=message):
        simulation.estimate(
            build_small_scenario({"strategy": f"{EXAMPLES_PATH}:Greedy"} | overrides)
        )


@pytest.mark.parametrize(
    ("failure_mode", "message"),
    [
        ("raises", r"ZeroDivisionError: division by zero \(example_learners.py, line \d+\)"),
        ("out_of_range", r"returned \[99\], but cuts must be integers from 0 to 3"),
        ("none", "returned None"),
        ("flags", r"returned \[True"),
        ("fraction", r"returned \[1.5"),
        ("unseeded", "global generator"),
    ],
)
def test_failure_names_strategy_and_utterance(tmp_path, failure_mode, message):
    (tmp_path / "c.txt").write_text("hello\nthe big dog\n")
    with pytest.raises(InputError, match=message) as exception_info:
        simulation.segment(
            tmp_path / "c.txt", f"{EXAMPLES_PATH}:Faulty", set={"failure_mode": failure_mode}
        )
    assert re.search(
        'example_learners.py:Faulty.* utterance 2 .*"the big dog"', str(exception_info.value)
    )


def test_load_error_names_file_and_line(tmp_path):
    (tmp_path / "mine.py").write_text("import math\nmath.nothing\n")
    with pytest.raises(InputError, match=r"AttributeError.*mine.py, line 2"):
        find_strategy("mine.py:Mine", tmp_path).load_class()


def test_entry_point_adds_strategy(tmp_path, monkeypatch):
    (tmp_path / "halves.py").write_text(
        "class Halves:\n def segment(self, u): return [len(u) // 2]"
    )
    (dist_info := tmp_path / "halves-1.dist-info").mkdir()
    (dist_info / "METADATA").write_text("Name: halves\nVersion: 1\n")
    (dist_info / "entry_points.txt").write_text("[firstwords.strategies]\nhalves = halves:Halves\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert "halves" in list_strategy_names()
    assert segment_texts(build_segmenter("halves"), "abcd") == ["ab cd"]
    assert find_strategy("halves").code_hash
