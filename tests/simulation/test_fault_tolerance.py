"""Interruptions, killed processes and corrupt files lose no completed learner."""

import os
import signal
import subprocess
import threading
import time

import pandas as pd
import psutil
import pytest

import firstwords
from firstwords import InputError
from firstwords.agents.core import process_pool
from firstwords.simulation.execution import dispatch
from firstwords.simulation.execution.shards import read_shards
from tests.helpers import (
    assert_same_tables,
    build_cli_command,
    build_env_vars,
    build_small_scenario,
    run_cli,
)


def run_scenario(output_directory, size, **options):
    return firstwords.run(
        build_small_scenario(),
        output_directory,
        set={"size": size},
        **{"report": False, "jobs": 1} | options,
    )


def interrupt_after(learner_count):
    """Return a progress callback that raises KeyboardInterrupt after `learner_count` learners."""

    def check_progress(completed_count, total_count):
        if completed_count > learner_count:
            raise KeyboardInterrupt

    return check_progress


def test_completed_run_stays_readable_when_enlargement_is_interrupted(tmp_path):
    run_scenario(tmp_path, 6).export()
    with pytest.raises(KeyboardInterrupt):
        run_scenario(tmp_path, 400, progress=interrupt_after(20))
    assert len(firstwords.Results(tmp_path).summary) == 6
    with pytest.raises(InputError, match="more learners"):
        run_scenario(tmp_path, 5)
    assert_same_tables(
        run_scenario(tmp_path, 9), firstwords.simulate(build_small_scenario(), set={"size": 9})
    )
    assert len(pd.read_csv(tmp_path / "csv/summary.csv")) == 9


def test_interrupted_run_can_be_completed_with_smaller_size(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        run_scenario(tmp_path, 400, progress=interrupt_after(20))
    assert len(run_scenario(tmp_path, 3).summary) == 3


def test_truncated_manifest_raises_input_error(tmp_path):
    run_scenario(tmp_path, 1)
    (tmp_path / "manifest.json").write_bytes((tmp_path / "manifest.json").read_bytes()[:200])
    with pytest.raises(InputError, match=r"manifest\.json is corrupt or truncated"):
        firstwords.Results(tmp_path)
    with pytest.raises(InputError, match=r"(damaged|corrupt) manifest\.json"):
        run_scenario(tmp_path, 1)


@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGTERM])
def test_workers_exit_when_parent_is_killed(tmp_path, signal_number):
    overrides = "--set=size=2000", "--set=caregiver.corpus_size=3000"
    arguments = build_cli_command("run", "demo", "--no-report", "--jobs=3", *overrides)
    with subprocess.Popen(arguments, cwd=tmp_path, env=build_env_vars()) as process:
        while len(workers := psutil.Process(process.pid).children()) < 2:
            time.sleep(0.05)
        process.send_signal(signal_number)
    for _ in range(600):
        workers = [worker for worker in workers if is_alive(worker)]
        time.sleep(0.05 * bool(workers))
    assert not workers


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_worker_killed_while_sending_result_does_not_hang_run(tmp_path, monkeypatch):
    def send_partial_message_and_die(pipe, *_):
        pipe.recv_bytes()
        pipe.send("ready")
        pipe.recv()
        os.write(pipe.fileno(), (10**6).to_bytes(4) + b"half a message")
        os.kill(os.getpid(), signal.SIGKILL)

    with monkeypatch.context() as patch:
        patch.setattr(process_pool, "_serve_tasks", send_partial_message_and_die)
        with pytest.raises(InputError, match="a worker was killed"):
            run_scenario(tmp_path, 40, jobs=2, progress=lambda *_: time.sleep(0.5))
    assert len(run_scenario(tmp_path, 40).summary) == 40


def test_spawned_worker_gives_same_tables_as_one_process(monkeypatch):
    """A second thread, as in a notebook, makes forking unsafe."""
    scenario, stop_event, worker_shards = build_small_scenario(), threading.Event(), []
    expected = firstwords.simulate(scenario, jobs=1)

    class WorkerOnlyPool(process_pool.ProcessPool):
        """A pool that lets the parent take no task, however slowly the worker starts."""

        def cancel_task(self, task_id):
            return False

        def wait_for_outcome(self):
            task_id, outcome = super().wait_for_outcome()
            worker_shards.append(outcome)
            return task_id, outcome

    monkeypatch.setattr(dispatch, "ProcessPool", WorkerOnlyPool)
    thread = threading.Thread(target=stop_event.wait)
    thread.start()
    try:
        assert not process_pool.can_fork()
        actual = firstwords.simulate(scenario, jobs=2)
    finally:
        stop_event.set()
        thread.join()
    learner_count = sum(len(reader.read_all()) for reader in read_shards(worker_shards, "summary"))
    assert learner_count == len(expected.summary)  # the reference learners come from the cache
    assert_same_tables(expected, actual)


def test_escape_codes_in_names_do_not_reach_the_terminal(tmp_path):
    (tmp_path / "s.toml").write_text(
        '[caregiver]\ncorpus_size = 99\n[[cohort]]\nstrategy = "tp"\nname = "a\\u001b[2Jb"\n'
    )
    for arguments in ["run", "s.toml", "--no-report"], ["replay", "s.toml"]:
        process = run_cli(*arguments, "--set", "seed=1", cwd=tmp_path)
        assert "\x1b" not in process.stdout + process.stderr
    assert "a\\x1b[2Jb" in run_cli("explain", "s.toml", "go", cwd=tmp_path).stdout


def test_after_accepts_age_and_invalid_limits_raise_input_error(tmp_path):
    (tmp_path / "c.csv").write_text("gloss,target_child_age\ngo,30\nsee,31\nlook,32\n")
    scenario = {"caregiver": {"corpus": tmp_path / "c.csv"}, "cohort": [{"strategy": "tp"}]}
    assert firstwords.explain(scenario, after="31 months").utterance == "look"
    with pytest.raises(InputError, match="in order of age"):
        firstwords.replay(build_small_scenario(), after="31 months")
    with pytest.raises(InputError, match="acquired_after"):
        firstwords.estimate(build_small_scenario(analysis={"acquired_after": 10**30}))
