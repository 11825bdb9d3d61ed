"""A speed comparison of this checkout with another release, as whole commands.

python -m benchmarks.releases OTHER_ENVIRONMENT [--data DIRECTORY] [--rounds N] [--only TEXT]
"""

import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from itertools import count
from pathlib import Path

import numpy as np

from benchmarks.measure import create_argument_parser, print_table
from firstwords.agents.core.arrays import Floats

SCENARIO_TOML = """
[caregiver]
corpus = '{corpus}'
order = 'shuffled'
behaviour = '{behaviour}'

[[cohort]]
strategy = 'subtractive'
usc = true
memory_noise = 20
"""

type Timing = Floats  # elapsed seconds, and CPU seconds summed over processes


class Release:
    """The `firstwords` command of one virtual environment, with a private directory and cache."""

    def __init__(self, environment_directory: Path, working_directory: Path) -> None:
        self.executable = environment_directory / "bin/firstwords"
        self.working_directory = working_directory
        self._path_ids = count()
        working_directory.mkdir()

    def allocate_path(self) -> Path:
        """Return an unused path in the working directory."""
        return self.working_directory / str(next(self._path_ids))

    def measure_run(self, *arguments: object, empty_cache: bool = False) -> Timing:
        """Time one `run` command, which starts with no cache if `empty_cache`."""
        cache_directory = self.allocate_path() if empty_cache else self.working_directory / "cache"
        start_timing = _read_clocks()
        subprocess.run(
            [self.executable, "run", *map(str, arguments), "--out", self.allocate_path()],
            env=os.environ | {"FIRSTWORDS_CACHE": str(cache_directory)},
            cwd=self.working_directory,
            capture_output=True,
            check=True,
        )
        return _read_clocks() - start_timing

    def measure_cohort(self, scenario_path: Path, size: int, *options: object) -> Timing:
        """Time `scenario_path` with `size` learners and no report."""
        return self.measure_run(scenario_path, "--set", f"size={size}", "--no-report", *options)

    def measure_marginal_learner(self, scenario_path: Path, learner_count: int) -> Timing:
        """Return the mean time of each of `learner_count` additional learners, on one core."""
        base_timing, total_timing = (
            self.measure_cohort(scenario_path, size, "--jobs", 1) for size in (1, 1 + learner_count)
        )
        return (total_timing - base_timing) / learner_count


def _read_clocks() -> Timing:
    times = os.times()
    return np.array([times.elapsed, times.children_user + times.children_system])


def build_workloads(
    noisy_path: Path, responsive_path: Path
) -> dict[str, Callable[[Release], Timing]]:
    """Return each workload's timer by its label, given the paths of the two scenarios."""
    return {
        "a further noisy learner": lambda release: release.measure_marginal_learner(
            noisy_path, 200
        ),
        "200 noisy learners on two cores": lambda release: release.measure_cohort(
            noisy_path, 200, "--jobs", 2
        ),
        "one noisy learner, as a whole command": lambda release: release.measure_cohort(
            noisy_path, 1
        ),
        "a further learner with a `responsive` caregiver": lambda release: (
            release.measure_marginal_learner(responsive_path, 20)
        ),
        "`run demo`, empty cache": lambda release: release.measure_run("demo", empty_cache=True),
        "`run demo`, warm cache": lambda release: release.measure_run("demo"),
    }


def main() -> None:
    parser = create_argument_parser(__doc__)
    parser.add_argument(
        "other_environment", type=Path, help="a virtual environment with the other release"
    )
    parser.add_argument("--rounds", type=int, default=3, help="the number of timings of each pair")
    parser.add_argument("--only", default="", metavar="TEXT", help="select rows by their label")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory_name:
        directory, corpus = Path(directory_name), arguments.data / "brown-2011.txt"
        scenario_paths = [directory / f"{name}.toml" for name in ("corpus", "responsive")]
        for path in scenario_paths:
            path.write_text(SCENARIO_TOML.format(corpus=corpus, behaviour=path.stem))
        workloads = build_workloads(*scenario_paths)
        releases = (
            Release(arguments.other_environment.absolute(), directory / "other"),
            Release(Path(sys.prefix), directory / "current"),
        )
        for release in releases:  # warm their caches
            release.measure_run("demo")
            for path in scenario_paths:
                release.measure_cohort(path, 1)

        def measure_row(label: str) -> list[str]:
            timings = np.array(  # by round, release and clock
                [list(map(workloads[label], releases)) for _ in range(arguments.rounds)]
            )
            speedups = (
                f"{statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
                for ratios in (timings[:, 0] / timings[:, 1]).T
            )
            return [label, f"{statistics.median(timings[:, 1, 1]):.3g}", *speedups]

        print_table(
            ["", "CPU seconds", "speedup in elapsed time", "speedup in CPU time"],
            (measure_row(label) for label in workloads if arguments.only in label),
        )


if __name__ == "__main__":
    main()
