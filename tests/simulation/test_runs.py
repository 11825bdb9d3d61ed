"""Runs on disk: tables, resumption, and protection of the output directory."""

import errno
import json
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from filelock import FileLock

from firstwords import simulation
from firstwords.agents.core.errors import InputError
from firstwords.agents.core.files import TEMPORARY_SUFFIX, write_atomically
from firstwords.simulation.runs.output_directory import OutputDirectory
from tests.helpers import (
    assert_same_tables,
    build_cli_command,
    build_env_vars,
    build_small_scenario,
    run_cli,
)

NOISY_COHORT = {
    "strategy": "subtractive",
    "size": 6,
    "memory_noise": {"distribution": "uniform", "low": 1, "high": 9},
}
SCENARIO = build_small_scenario(
    NOISY_COHORT, {"strategy": "random", "size": 3}, sweep={"caregiver.stress": ["none", "reduced"]}
)


def run_scenario(scenario, out, **options):
    return simulation.run(scenario, out, **{"report": False, "jobs": 1} | options)


@pytest.fixture(scope="module")
def reference_run(tmp_path_factory):
    return run_scenario(SCENARIO, tmp_path_factory.mktemp("whole"))


def test_tables_are_consistent_and_have_swept_columns(reference_run):
    assert len(reference_run.summary) == 18
    for name in "summary", "curves", "stages", "errors", "error_forms", "attested":
        assert {"cohort", "replicate", "caregiver.stress"} <= set(reference_run.read(name))
    draw_counts = reference_run.summary.groupby("cohort")["drawn.memory_noise"].nunique()
    assert draw_counts.to_dict() == {"subtractive": 6, "random": 0}
    wrong_word_counts = reference_run.summary["output_words"] * (
        1 - reference_run.summary["token_precision"]
    )
    assert (
        reference_run.errors["count"].sum()
        == reference_run.curves[["over", "under", "mis"]].sum(axis=None)
        == round(wrong_word_counts.sum())
    )
    assert set(reference_run.baseline.summary["hit_rate"]) == {1}


def test_tables_do_not_depend_on_worker_count(reference_run, tmp_path):
    assert_same_tables(reference_run, run_scenario(SCENARIO, tmp_path, jobs=2))


def test_results_do_not_depend_on_other_conditions(reference_run, tmp_path):
    isolated = run_scenario(build_small_scenario(NOISY_COHORT | {"size": 2}), tmp_path).summary
    expected = reference_run.summary.query(
        "`caregiver.stress` == 'reduced' and cohort == 'subtractive'"
    )
    assert isolated["token_f"].tolist() == expected["token_f"].tolist()[:2]


def test_larger_size_simulates_only_new_learners(reference_run, tmp_path):
    before, completed_counts = run_scenario(SCENARIO, tmp_path, set={"size": 2}), []
    shard_mtimes = {path: path.stat().st_mtime_ns for path in (tmp_path / "parts").iterdir()}
    assert len(before.summary) == 8
    assert_same_tables(
        reference_run,
        run_scenario(
            SCENARIO, tmp_path, progress=lambda completed, _: completed_counts.append(completed)
        ),
    )
    assert (completed_counts[0], completed_counts[-1]) == (8, 18)
    assert all(path.stat().st_mtime_ns == mtime for path, mtime in shard_mtimes.items())


def test_run_resumes_after_full_disk_and_corrupt_shard(reference_run, tmp_path, monkeypatch):
    write_shard = OutputDirectory.write_shard

    def write_until_disk_full(self, name, content):
        if len(list(tmp_path.glob("parts/*"))) == 2:
            raise OSError(errno.ENOSPC, "No space left on device")
        return write_shard(self, name, content)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(OutputDirectory, "write_shard", write_until_disk_full)
        run_scenario(SCENARIO, tmp_path)
    with pytest.raises(InputError, match="not finished"):
        simulation.Results(tmp_path)
    corrupt_path = next(tmp_path.glob("parts/*"))
    corrupt_path.write_bytes(corrupt_path.read_bytes()[:500])
    assert_same_tables(reference_run, run_scenario(SCENARIO, tmp_path))


@pytest.mark.parametrize(("signal_number", "jobs"), [(signal.SIGKILL, 1), (signal.SIGINT, 2)])
def test_command_resumes_after_signal(tmp_path, signal_number, jobs):
    overrides = "size=300", "caregiver.corpus_size=2000"
    arguments = [
        "run",
        "demo",
        "--no-report",
        "--jobs",
        jobs,
        *(f"--set={override}" for override in overrides),
    ]
    process = subprocess.Popen(
        build_cli_command(*arguments),
        cwd=tmp_path,
        env=build_env_vars(),
        stderr=subprocess.PIPE,
        text=True,
        # A background job inherits an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while len(list(tmp_path.glob("runs/demo/parts/*.zip"))) < 2 and process.poll() is None:
        time.sleep(0.01)
    process.send_signal(signal_number)
    assert "Traceback" not in process.communicate()[1]
    assert not json.loads((tmp_path / "runs/demo/manifest.json").read_text())["complete"]
    assert run_cli(*arguments, cwd=tmp_path).returncode == 0
    assert not list(tmp_path.rglob(f"*{TEMPORARY_SUFFIX}"))
    uninterrupted = run_scenario(
        "demo", tmp_path / "straight", set={"size": 300, "caregiver.corpus_size": 2000}
    )
    assert_same_tables(uninterrupted, simulation.Results(tmp_path / "runs/demo"))


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"seed": 2}, "cohorts or their settings"),
        ({"beam": 1}, "cohorts or their settings"),
        ({"caregiver.corpus_seed": 5}, "speech"),
        ({"analysis.window": 7}, "analysis settings"),
        ({"size": 1}, "more learners"),
    ],
)
def test_different_run_is_not_overwritten(reference_run, overrides, message):
    before = read_files(reference_run.folder)
    with pytest.raises(InputError, match=message):
        run_scenario(SCENARIO, reference_run.folder, set=overrides)
    assert read_files(reference_run.folder) == before


@pytest.mark.parametrize(("file", "message"), [("c.txt", "speech"), ("mine.py", "strategy code")])
def test_run_is_not_resumed_after_input_file_changes(tmp_path, monkeypatch, file, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "c.txt").write_text("the dog\n")
    (tmp_path / "mine.py").write_text("class Mine:\n def segment(self, u): return []\n")
    scenario = {"caregiver": {"corpus": "c.txt"}, "cohort": [{"strategy": "mine.py:Mine"}]}
    run_scenario(scenario, "out")
    (tmp_path / file).write_text((tmp_path / file).read_text() + "pass\n")
    with pytest.raises(InputError, match=message):
        run_scenario(scenario, "out")


def test_non_run_directory_is_not_modified(tmp_path):
    (tmp_path / "manifest.json").write_text('{"name": "my web app"}')
    with pytest.raises(InputError, match="not a run"):
        run_scenario(SCENARIO, tmp_path)
    assert len(read_files(tmp_path)) == 1


def test_locked_directory_is_rejected(tmp_path):
    with FileLock(tmp_path / ".lock"), pytest.raises(InputError, match="another run"):
        run_scenario(SCENARIO, tmp_path)


def create_stale_temporary_file(path):
    """Leave the file that a process killed while writing `path` would leave, and return it."""
    with pytest.raises(InterruptedError), write_atomically(path) as file:
        temporary_path = Path(file.name)
        raise InterruptedError
    temporary_path.write_bytes(b"partial")
    return temporary_path


def test_stale_temporary_files_are_deleted_and_user_files_are_not(tmp_path):
    run_scenario(build_small_scenario(), tmp_path)
    run_files = ["manifest.json", "summary.parquet", "baseline/curves.parquet", "parts/0-12.zip"]
    derived_files = ["report.html", "figures/error-types.pdf", "csv/summary.csv"]
    for name in run_files + derived_files:
        create_stale_temporary_file(tmp_path / name)
    user_paths = {
        create_stale_temporary_file(tmp_path / name)
        for name in ("thesis.tex", "mine.parquet", "parts/notes.zip", "drafts/summary.parquet")
    }
    for name in "notes", "summary.parquet", "summary.parquet.backup":
        user_paths.add(path := tmp_path / f"{name}{TEMPORARY_SUFFIX}")
        path.write_text("a user's file")
    user_paths.add(directory := tmp_path / f"summary.parquet.{'0' * 12}{TEMPORARY_SUFFIX}")
    directory.mkdir()
    run_scenario(build_small_scenario(), tmp_path)
    assert set(tmp_path.rglob(f"*{TEMPORARY_SUFFIX}")) == user_paths


def test_temporary_files_are_not_deleted_by_rejected_run(tmp_path):
    run_scenario(build_small_scenario(), tmp_path)
    temporary_path = create_stale_temporary_file(tmp_path / "parts/0-9.zip")
    with FileLock(tmp_path / ".lock"), pytest.raises(InputError, match="another run"):
        run_scenario(build_small_scenario(), tmp_path)
    with pytest.raises(InputError, match="different run"):
        run_scenario(build_small_scenario(), tmp_path, set={"seed": 2})
    assert temporary_path.exists()


def test_directory_with_only_a_temporary_manifest_counts_as_empty(tmp_path):
    temporary_path = create_stale_temporary_file(tmp_path / "manifest.json")
    (user_path := tmp_path / f"manifest.json.mine{TEMPORARY_SUFFIX}").touch()
    with pytest.raises(InputError, match="not a run"):
        run_scenario(build_small_scenario(), tmp_path)
    user_path.unlink()
    run_scenario(build_small_scenario(), tmp_path)
    assert not temporary_path.exists()


def test_default_directory_gets_suffix_for_different_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    directories = [
        run_scenario(build_small_scenario(name="../a b"), None, set={"seed": seed}).folder
        for seed in (1, 2, 1)
    ]
    assert [directory.as_posix() for directory in directories] == [
        "runs/a-b",
        "runs/a-b-2",
        "runs/a-b",
    ]


def test_estimate_counts_learners_and_writes_no_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    estimate = simulation.estimate(SCENARIO)
    assert (estimate.learners, len(estimate.conditions), estimate.seconds > 0) == (18, 4, True)
    assert not read_files(tmp_path)


def test_tables_do_not_depend_on_block_size():
    def format_tables(block):
        model = simulation.household(SCENARIO, block=block)
        while model.running:
            model.step()
        return repr(list(model.iter_learner_tables()))

    assert format_tables(7) == format_tables(5000)


def test_planned_utterances_follow_order_and_count():
    def plan_utterances(order, utterance_count):
        keys = {"order": order, "utterances": utterance_count, "repeat": True}
        return simulation.Household(
            corpus_size=50, seed=1, **keys
        ).caregiver.planned_utterance_ids.tolist()

    assert plan_utterances("transcript", 52) == [*range(50), 0, 1]
    first, second = np.reshape(plan_utterances("shuffled", 100), (2, 50)).tolist()
    assert sorted(first) == sorted(second) == list(range(50))
    assert first not in (second, sorted(first))
    assert len(set(plan_utterances("sampled", None))) < 50


def test_household_per_child_has_curves_by_age(data, tmp_path):
    settings = {"caregiver.corpus": str(data / "chat/Brown.zip"), "size": 2}
    results = simulation.run("adam-eve-sarah", tmp_path, set=settings)
    ages = results.curves.query("cohort == 'perfect memory'").groupby("child")["age_months"]
    assert ages.is_monotonic_increasing.all()
    assert ages.min().round().to_dict() == {"Adam": 27, "Eve": 18, "Sarah": 28}
    assert "months" in (tmp_path / "report.html").read_text("utf-8")
