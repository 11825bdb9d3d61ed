"""A plugin that exits, prints or never returns cannot end, corrupt or hang a command."""

import os
import signal
import subprocess
import threading
import time

import numba
import psutil
import pytest

import firstwords
from firstwords import InputError
from tests.helpers import (
    build_cli_command,
    build_env_vars,
    build_segmenter,
    build_small_scenario,
    run_cli,
    segment_texts,
)

PLUGIN_TEMPLATE = """
import os, sys
{module}

def recurse():
    recurse()

class Mine:
    def __init__(self):
        {init}

    def segment(self, utterance):
        {method}
        return []

    def speak(self, planned, last):
        {method}
        return planned
"""
ENDLESS_PLUGIN = """
class Mine:
    compiled = True

    def segment(self, utterance):
        print("started")
        offset = 0
        while offset < len(utterance):
            offset *= 2
        return [offset]
"""
SCENARIO = '[caregiver]\ncorpus_size = 100\n[[cohort]]\nstrategy = "mine.py:Mine"\nsize = 4\n'


def write_plugin(directory, **statements):
    defaults = dict.fromkeys(["module", "init", "method"], "pass")
    (directory / "mine.py").write_text(PLUGIN_TEMPLATE.format(**defaults | statements))
    (directory / "mine.toml").write_text(SCENARIO)
    (directory / "corpus.txt").write_text("hello\nthe big dog\n")
    return f"{directory / 'mine.py'}:Mine"


@pytest.mark.parametrize("plugin_kind", ["strategy", "behaviour"])
@pytest.mark.parametrize(
    ("location", "statement", "message"),
    [
        ("module", "sys.exit(0)", r"SystemExit: 0 \(mine.py, line 3\)"),
        ("init", "raise SystemExit", r"SystemExit \(mine.py, line 10\)"),
        ("method", "sys.exit('done')", r"SystemExit: done \(mine.py, line 1[37]\)"),
        ("method", "raise GeneratorExit", "GeneratorExit"),
        ("method", "raise BaseException('stop')", "BaseException: stop"),
        ("method", "recurse()", r"RecursionError: .*\(mine.py, line 6\)"),
    ],
)
def test_exit_raises_input_error(tmp_path, plugin_kind, location, statement, message):
    reference = write_plugin(tmp_path, **{location: statement})
    scenario = (
        build_small_scenario({"strategy": reference})
        if plugin_kind == "strategy"
        else build_small_scenario(caregiver={"behaviour": reference})
    )
    with pytest.raises(InputError, match=message):
        firstwords.simulate(scenario, jobs=1)


def test_os_exit_in_worker_reports_status(tmp_path):
    reference = write_plugin(tmp_path, method=f"os.getpid() == {os.getpid()} or os._exit(0)")
    scenario = build_small_scenario({"strategy": reference, "size": 200})
    with pytest.raises(InputError, match="a worker exited with status 0"):
        firstwords.simulate(scenario, jobs=2, progress=lambda *_: time.sleep(0.5))


@pytest.mark.parametrize("statement", ["sys.exit(0)", "os._exit(0)"])
def test_exit_fails_command_with_one_line(tmp_path, statement):
    write_plugin(tmp_path, method=statement)
    process = run_cli("segment", "corpus.txt", "--strategy=mine.py:Mine", cwd=tmp_path)
    assert (process.returncode, process.stdout) == (1, "")
    assert len(process.stderr.splitlines()) == 1
    assert "exit" in process.stderr.lower()


def test_plugin_output_goes_to_stderr(tmp_path):
    write_plugin(tmp_path, module="print('debug')", method="print('debug')")
    process = run_cli("segment", "corpus.txt", "--strategy=mine.py:Mine", cwd=tmp_path)
    assert len(process.stdout.splitlines()) == 2
    assert process.stderr.count("debug") == 3


def test_invalid_jobs_option_gives_value():
    process = run_cli("run", "demo", "--jobs", "0")
    assert (process.returncode, process.stderr) == (1, "firstwords: --jobs must be >= 1; got 0.\n")


@pytest.mark.parametrize(
    "arguments",
    [
        ("run", "mine.toml", "--jobs=2"),
        ("segment", "corpus.txt", "--strategy=mine.py:Mine"),
        ("explain", "mine.toml", "hello"),
    ],
    ids=lambda arguments: arguments[0],
)
def test_sigint_stops_endless_compiled_strategy(tmp_path, arguments):
    write_plugin(tmp_path)
    (tmp_path / "mine.py").write_text(ENDLESS_PLUGIN)
    with subprocess.Popen(
        build_cli_command(*arguments),
        cwd=tmp_path,
        env=build_env_vars(),
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            assert process.stderr.readline() == "started\n"
            children = psutil.Process(process.pid).children(recursive=True)
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 130
            assert "Traceback" not in process.stderr.read()
            assert not psutil.wait_procs(children, timeout=10)[1]
        finally:
            process.kill()


@numba.njit
def find_fixed_point(offset, length):
    while offset < length:
        offset *= 2
    return offset


def test_sigint_raises_keyboard_interrupt_from_jitted_helper():
    class Endless:
        compiled = True

        def segment(self, utterance):
            return [find_fixed_point(utterance.units[0], len(utterance)) * 0]

    segmenter = build_segmenter(Endless)
    assert segment_texts(segmenter, "bc") == ["bc"]
    timer = threading.Timer(0.3, signal.raise_signal, [signal.SIGINT])
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        timer.start()
        with pytest.raises(KeyboardInterrupt):
            segment_texts(segmenter, "ab")
    finally:
        timer.join()
        signal.signal(signal.SIGINT, previous_handler)
