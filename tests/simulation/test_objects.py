"""Scenarios that contain Python classes and objects, and runs in memory."""

import subprocess
import sys
import textwrap

import pytest

import firstwords
from firstwords import InputError
from tests.helpers import assert_same_tables, build_small_scenario


class Pairs:
    """Cuts after every `every` units."""

    def __init__(self, every: int = 2):
        self.every = every

    def segment(self, utterance):
        return range(0, len(utterance), self.every)


def test_simulate_matches_run_and_writes_no_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    in_memory = firstwords.simulate(build_small_scenario(), progress=False)
    assert (in_memory.folder, list(tmp_path.iterdir())) == (None, [])
    stored = firstwords.run(build_small_scenario(), report=False)
    assert_same_tables(in_memory, stored)
    assert_same_tables(in_memory.baseline, stored.baseline)
    with pytest.raises(InputError, match="folder is required"):
        in_memory.export()
    assert (in_memory.export("csv") / "summary.csv").exists()
    assert in_memory.report("page").exists()
    with pytest.raises(InputError, match="exists already"):
        in_memory.report("page")


def test_built_in_object_equals_its_name_and_replays_from_directory(tmp_path):
    cohort_by_name = {"strategy": "subtractive", "usc": True, "memory_noise": 5, "size": 2}
    cohort_by_object = {"strategy": firstwords.Subtractive(usc=True), "memory_noise": 5, "size": 2}
    results = firstwords.run(build_small_scenario(cohort_by_object), tmp_path, report=False)
    assert_same_tables(results, firstwords.simulate(build_small_scenario(cohort_by_name)))
    object_only = firstwords.simulate(build_small_scenario(firstwords.Subtractive(beam=1)))
    assert '"beam": 1' in object_only.conditions["parameters"][0]
    assert firstwords.replay(tmp_path, after=9).utterance_count == 9


def test_python_class_runs_on_workers_and_is_explained_from_results(tmp_path):
    scenario = build_small_scenario({"strategy": Pairs, "size": 6}, sweep={"every": [1, 2]})
    results = firstwords.run(scenario, tmp_path, jobs=2, report=False)
    assert_same_tables(results, firstwords.simulate(scenario, jobs=1))
    assert (
        firstwords.explain(results, "see the big dog", "Pairs (every=2)").winner
        == "see-the big-dog"
    )
    with pytest.raises(InputError, match="made in Python"):
        firstwords.replay(tmp_path)


def test_objects_can_be_swept():
    strategies = [firstwords.Subtractive(), firstwords.Subtractive(beam=1), Pairs(3), Pairs]
    scenario = build_small_scenario(
        {"name": "all", "strategy": "tp"}, sweep={"strategy": strategies}
    )
    summary = firstwords.simulate(scenario).summary
    assert summary["condition"].tolist() == [
        f"all (strategy={name})"
        for name in ("Subtractive()", "Subtractive(beam=1)", "Pairs(every=3)", "Pairs")
    ]
    assert summary["token_f"].is_unique


def test_changed_notebook_class_is_not_resumed(tmp_path):
    def build_scenario(comment, step):
        namespace = {"__name__": "cell", "STEP": step}
        exec(
            f"class Mine:\n {comment}\n def segment(self, u): return range(0, len(u), STEP)",
            namespace,
        )
        return build_small_scenario({"strategy": namespace["Mine"]})

    firstwords.run(build_scenario("", 2), tmp_path, report=False)
    firstwords.run(build_scenario("# a comment", 2), tmp_path, report=False)
    with pytest.raises(InputError, match="strategy code"):
        firstwords.run(build_scenario("", 3), tmp_path, report=False)


def test_run_works_inside_multiprocessing_pool(tmp_path):
    script = """
        import multiprocessing
        from firstwords.simulation import run

        def run_seed(seed):
            keys = {"size": 2, "seed": seed, "caregiver.corpus_size": 300}
            return run("demo", f"run{seed}", set=keys, report=seed == 1, jobs=2)

        if __name__ == "__main__":
            run_seed(0)
            with multiprocessing.get_context("fork").Pool(2) as pool:
                print([len(results.summary) for results in pool.map(run_seed, [1, 2])])
    """
    (tmp_path / "study.py").write_text(textwrap.dedent(script))
    output = subprocess.check_output([sys.executable, "study.py"], cwd=tmp_path, timeout=300)
    assert output.split() == [b"[6,", b"6]"]
