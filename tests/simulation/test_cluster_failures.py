"""A missing module or a lost scheduler gives a one-line message, on a loopback Dask cluster."""

import json
import re
import subprocess
import sys
import time

import pytest

from tests.helpers import build_cli_command, build_env_vars

BLOCK_FIRSTWORDS = "import sys\nsys.modules['firstwords'] = None\n"
SCENARIO = '[caregiver]\ncorpus_size = 100\n[[cohort]]\nstrategy = "mine.py:Mine"\nsize = 2\n'
PLUGIN = "{module}\nclass Mine:\n def segment(self, utterance):\n  {method}\n  return []\n"


class LoopbackCluster:
    """A scheduler that cannot import firstwords, and the processes that are started with it."""

    def __init__(self, directory):
        self.directory, self.processes = directory, []
        (directory / "block.py").write_text(BLOCK_FIRSTWORDS)
        (directory / "client").mkdir()

    def start_scheduler(self):
        self.scheduler = self.start_dask("scheduler", "--port", "0", "--preload", "block.py")
        path = self.directory / "scheduler.json"
        wait_until(lambda: path.exists() and path.read_text().strip().endswith("}"))
        self.address = json.loads(path.read_text())["address"]

    def start_worker(self, *options):
        self.start_dask("worker", "--nthreads", "1", "--no-nanny", *options)

    def start_dask(self, *arguments):
        command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1"]
        command += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command += ["--scheduler-file", "scheduler.json"]
        return self.start_process(command, self.directory, subprocess.DEVNULL)

    def start_run(self, module="", method="pass"):
        directory = self.directory / "client"
        (directory / "mine.toml").write_text(SCENARIO)
        (directory / "mine.py").write_text(PLUGIN.format(module=module, method=method))
        (directory / "client_only.py").write_text("")
        command = build_cli_command("run", "mine.toml", "--no-report", "--scheduler", self.address)
        return self.start_process(command, directory, subprocess.PIPE)

    def start_process(self, command, directory, stderr):
        process = subprocess.Popen(
            command, cwd=directory, env=build_env_vars(), stderr=stderr, text=True
        )
        self.processes.append(process)
        return process


@pytest.fixture
def cluster(tmp_path):
    cluster = LoopbackCluster(tmp_path)
    try:
        cluster.start_scheduler()
        yield cluster
    finally:
        for process in cluster.processes:
            with process:
                process.kill()


def wait_until(predicate, timeout=120):
    deadline = time.monotonic() + timeout
    while not predicate():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def assert_fails_with_message(process, pattern):
    stderr = process.communicate(timeout=120)[1]
    assert process.returncode == 1
    assert re.fullmatch(f"firstwords: .*{pattern}.*\n", stderr), stderr


def test_worker_without_firstwords_gives_message(cluster):
    process = cluster.start_run()
    wait_until((cluster.directory / "client/runs").exists)
    time.sleep(2)  # the message differs if the worker joins before the tasks are submitted
    cluster.start_worker("--preload", "block.py")
    assert_fails_with_message(process, "worker at tcp://127.0.0.1.* Install the same firstwords")


def test_worker_without_imported_module_gives_message(cluster):
    cluster.start_worker()
    process = cluster.start_run(module="import client_only")
    assert_fails_with_message(process, "worker at .*'client_only'.* on every worker")


def test_lost_scheduler_gives_message(cluster):
    cluster.start_worker()
    process = cluster.start_run("import time", "open('started', 'w').close(), time.sleep(60)")
    wait_until((cluster.directory / "started").exists)
    cluster.scheduler.kill()
    assert_fails_with_message(process, f"connection to the Dask scheduler at {cluster.address} was")
