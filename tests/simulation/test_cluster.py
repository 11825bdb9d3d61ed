"""Runs on a real Dask scheduler with two workers, on the loopback interface."""

import json
import socket
import subprocess
import sys
import time

import pytest
lazy from distributed import Client

from firstwords import simulation
from firstwords.agents.core.errors import InputError
from tests.helpers import REPOSITORY_ROOT, assert_same_tables, build_env_vars, build_small_scenario
from tests.pages import parse_examples

# Dask's own threads draw from the global generators now and then. This one does so constantly.
WORKER_PRELOAD = """
import random, threading, time
import numpy as np

def draw_forever():
    while True:
        random.random(), np.random.rand()
        time.sleep(0.0005)

threading.Thread(target=draw_forever, daemon=True).start()
"""
UNSEEDED_PLUGIN = """
import random
import numpy as np

class Unseeded:
    def segment(self, utterance):
        return [int({draw} < 0.5)]

    def speak(self, planned, last):
        return planned if {draw} < 2 else []
"""


@pytest.fixture
def cluster(tmp_path):
    """Yield the scheduler's address and the process of one worker."""
    scheduler_path, preload_path = tmp_path / "scheduler.json", tmp_path / "preload.py"
    preload_path.write_text(WORKER_PRELOAD)

    def start_process(*arguments):
        command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1"]
        command += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command += ["--scheduler-file", str(scheduler_path)]
        return subprocess.Popen(
            command, cwd=tmp_path, env=build_env_vars(), stderr=subprocess.DEVNULL
        )

    worker_options = "--nthreads", "1", "--no-nanny", "--preload", str(preload_path)
    processes = [start_process("scheduler", "--port", "0")]
    processes += [start_process("worker", *worker_options) for _ in range(2)]
    try:
        for _ in range(600):
            if scheduler_path.exists() and scheduler_path.read_text().strip().endswith("}"):
                break
            time.sleep(0.1)
        address = json.loads(scheduler_path.read_text())["address"]
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
        yield address, processes[1]
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.fixture
def client_directory(tmp_path, monkeypatch):
    """The client's working directory, which is not the workers'."""
    directory = tmp_path / "client"
    directory.mkdir()
    monkeypatch.chdir(directory)
    return directory


def test_tables_match_local_run_with_killed_worker_and_no_shared_files(
    cluster, client_directory, tmp_path
):
    address, worker_process = cluster
    corpus_path, plugin_path = client_directory / "c.txt", client_directory / "mine.py"
    corpus_path.write_text("\n".join(simulation.prepare("synthetic", set={"corpus_size": 500})))
    plugin_path.write_text("class Mine:\n def segment(self, utterance): return [1]\n")
    scenario = build_small_scenario(
        {"strategy": "subtractive", "size": 60, "memory_noise": 5}, {"strategy": "mine.py:Mine"}
    )
    scenario["caregiver"] = {"corpus": "c.txt", "order": "shuffled"}
    expected = simulation.run(scenario, tmp_path / "local", jobs=1, report=False)

    def inject_faults(completed_count, total_count):
        if completed_count == 0:
            corpus_path.unlink()
            plugin_path.unlink()
        elif 10 < completed_count < total_count:
            worker_process.kill()

    actual = simulation.run(
        scenario, tmp_path / "cluster", scheduler=address, report=False, progress=inject_faults
    )
    assert worker_process.wait(10) != 0
    assert_same_tables(expected, actual)


def test_manual_plugins_give_same_tables_as_on_one_core(cluster, client_directory, tmp_path):
    for page, file_name in ("strategy.md", "my_learner.py"), ("caregiver.md", "my_parent.py"):
        examples = parse_examples(REPOSITORY_ROOT / "docs/how-to" / page)
        (client_directory / file_name).write_text(examples.files[file_name], "utf-8")
    scenario = build_small_scenario(
        {"strategy": "my_learner.py:MyLearner", "size": 4, "memory_noise": 5},
        caregiver={"behaviour": "my_parent.py:MyParent"},
    )
    expected = simulation.run(scenario, tmp_path / "local", jobs=1, report=False)
    actual = simulation.run(scenario, tmp_path / "cluster", scheduler=cluster[0], report=False)
    assert_same_tables(expected, actual)


def test_plugin_with_global_draw_is_rejected(cluster, client_directory, tmp_path, subtests):
    reference = "unseeded.py:Unseeded"
    scenarios = {
        "strategy": build_small_scenario({"strategy": reference, "size": 2}),
        "behaviour": build_small_scenario(caregiver={"behaviour": reference}),
    }
    for draw in "random.random()", "np.random.rand()":
        (client_directory / "unseeded.py").write_text(UNSEEDED_PLUGIN.format(draw=draw))
        for plugin_kind, scenario in scenarios.items():
            output_directory = tmp_path / f"{plugin_kind}-{draw}"
            with (
                subtests.test(plugin_kind=plugin_kind, draw=draw),
                pytest.raises(InputError, match="global generator"),
            ):
                simulation.run(scenario, output_directory, scheduler=cluster[0], report=False)


def test_unreachable_scheduler_raises_input_error(tmp_path):
    with socket.socket() as unlistening_socket:
        unlistening_socket.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unlistening_socket.getsockname()[1]}"
        with pytest.raises(InputError, match=f"no Dask scheduler answers at {address}"):
            simulation.run(build_small_scenario(), tmp_path, scheduler=address)
