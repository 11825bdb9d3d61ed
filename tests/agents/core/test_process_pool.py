"""The process pool, with forked and with spawned workers."""

import os
import signal
import subprocess
import sys
import textwrap
import threading
import time

import psutil
import pytest

from firstwords.agents.core.process_pool import ProcessPool, WorkerDiedError

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals")


@pytest.fixture(params=[True, False], ids=["fork", "spawn"])
def create_pool(request):
    """Return a factory of one-worker pools. Forking also requires that no other thread runs."""
    return lambda function, **options: ProcessPool(function, 1, allow_fork=request.param, **options)


def execute_task(pool, task):
    task_id = pool.submit_task(task)
    finished_id, outcome = pool.wait_for_outcome()
    assert finished_id == task_id
    return outcome


def run_script(directory, source):
    (directory / "script.py").write_text(textwrap.dedent(source))
    command = [sys.executable, "-W", "error", "script.py"]
    return subprocess.run(command, cwd=directory, capture_output=True, text=True, timeout=120)


def test_errors_are_returned_and_the_worker_continues(create_pool):
    with create_pool(lambda divisor: 6 // divisor) as pool:
        assert isinstance(execute_task(pool, 0), ZeroDivisionError)
        assert isinstance(execute_task(pool, threading.Lock()), TypeError)  # not picklable
        assert execute_task(pool, 2) == 3


def test_only_a_queued_task_can_be_cancelled(create_pool):
    with create_pool(time.sleep) as pool:
        finished_id = pool.submit_task(0)
        assert pool.wait_for_outcome() == (finished_id, None)
        pool.submit_task(600)
        queued_id = pool.submit_task(0)
        assert not pool.cancel_task(finished_id)
        assert pool.cancel_task(queued_id)
        assert not pool.has_outcome()


def test_slow_start_holds_no_task(create_pool):
    with create_pool(abs, initializer=lambda: time.sleep(600)) as pool:
        task_id = pool.submit_task(1)
        time.sleep(0.2)
        assert pool.cancel_task(task_id)


def test_worker_ignores_sigint(create_pool):
    with create_pool(lambda _: os.getpid()) as pool:
        worker_pid = execute_task(pool, None)
        assert worker_pid != os.getpid()
        os.kill(worker_pid, signal.SIGINT)
        assert execute_task(pool, None) == worker_pid


def test_killed_worker_fails_every_later_task(create_pool):
    with create_pool(signal.raise_signal) as pool:
        assert isinstance(execute_task(pool, signal.SIGKILL), WorkerDiedError)
        assert isinstance(execute_task(pool, signal.SIGINT), WorkerDiedError)


def test_worker_that_dies_at_startup_fails_its_task(create_pool):
    with create_pool(abs, initializer=lambda: os._exit(1)) as pool:
        assert isinstance(execute_task(pool, 1), WorkerDiedError)


def test_close_kills_a_busy_worker_and_leaves_no_thread(create_pool):
    threads = set(threading.enumerate())
    with create_pool(lambda seconds: time.sleep(seconds) or os.getpid()) as pool:
        worker_pid = execute_task(pool, 0)
        pool.submit_task(600)
        time.sleep(0.1)
    assert not psutil.pid_exists(worker_pid)
    assert set(threading.enumerate()) <= threads


@pytest.mark.parametrize("allow_fork", [True, False])
def test_script_needs_no_main_guard_and_busy_worker_exits_with_it(tmp_path, allow_fork):
    source = f"""
        import os, signal, sys, time
        from firstwords.agents.core.process_pool import ProcessPool

        def kill_parent(parent_pid):
            print("marker" in sys.modules, flush=True)
            os.kill(parent_pid, signal.SIGKILL)
            time.sleep(600)

        print("started", flush=True)
        sys.modules["marker"] = None  # only a forked worker inherits this
        pool = ProcessPool(kill_parent, 1, allow_fork={allow_fork})
        pool.submit_task(os.getpid())
        pool.wait_for_outcome()
    """
    # The worker holds the script's stdout open, so this times out unless the worker exits.
    process = run_script(tmp_path, source)
    assert process.returncode == -signal.SIGKILL
    assert process.stdout.split() == ["started", str(allow_fork and sys.platform == "linux")]


def test_sigint_during_fork_interrupts_the_parent():
    script = """
import os, signal
from firstwords.agents.core.process_pool import ProcessPool

signal.signal(signal.SIGINT, signal.default_int_handler)
os.register_at_fork(after_in_parent=lambda: signal.raise_signal(signal.SIGINT))
try:
    ProcessPool(abs, 1).close()
except KeyboardInterrupt:
    print("interrupted")
"""
    process = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (process.stdout, process.stderr) == ("interrupted\n", "")
