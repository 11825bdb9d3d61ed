"""Timers, options and Markdown output that the benchmarks share."""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from firstwords.agents.speech.utterance_batch import UtteranceBatch
from tests.reference.subtractive import ReferenceLearner, convert_to_tuples

_DEFAULT_DATA_DIRECTORY = Path(__file__).parents[2] / "shared" / "data"


def create_argument_parser(description: str | None) -> argparse.ArgumentParser:
    """Return a parser with the `--data` option, whose value is an absolute path."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "--data",
        type=lambda text: Path(text).absolute(),
        default=_DEFAULT_DATA_DIRECTORY,
        metavar="DIRECTORY",
        help="the directory of real corpora",
    )
    return parser


def measure_seconds(function: Callable[[], object], repeat_count: int = 3) -> float:
    """Return the shortest duration of `repeat_count` calls of `function`, in seconds.

    The minimum excludes compilation and interference from other processes.
    """
    durations = []
    for _ in range(repeat_count):
        start_time = time.perf_counter()
        function()
        durations.append(time.perf_counter() - start_time)
    return min(durations)


def measure_baseline_pass(brown_batch: UtteranceBatch) -> float:
    """Return the seconds of the baseline pass: the reference learner, once over `brown_batch`."""
    utterances = convert_to_tuples(brown_batch)
    return measure_seconds(lambda: ReferenceLearner().segment_utterances(utterances), 5)


def measure_command(*arguments: object, **environment_variables: str) -> tuple[float, float]:
    """Run `firstwords` with `arguments` in a new process. Exit with its stderr if it fails.

    Return its duration in seconds, and the peak RSS of it and its workers in megabytes.
    """
    start_time, peak_bytes = time.perf_counter(), 0
    command = [sys.executable, "-m", "firstwords", *map(str, arguments)]
    streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=os.environ | environment_variables, **streams) as process:
        parent = psutil.Process(process.pid)
        while process.poll() is None:
            with suppress(psutil.Error, subprocess.TimeoutExpired):
                process_tree = [parent, *parent.children(recursive=True)]
                peak_bytes = max(
                    peak_bytes, sum(member.memory_info().rss for member in process_tree)
                )
                process.wait(0.1)
        if process.returncode:
            sys.exit(process.communicate()[1].decode())
    return time.perf_counter() - start_time, peak_bytes / 2**20


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, flushing each of `rows` as it is produced."""
    print("| " + " | ".join(header) + " |\n|" + "---|" * len(header))
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()
