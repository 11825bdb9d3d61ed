"""A benchmark of a sweep of 1,000 conditions on Brown, from the command line to the report.

python -m benchmarks.sensitivity [--data DIRECTORY]
"""

import tempfile
from pathlib import Path

from benchmarks.measure import create_argument_parser, measure_command, measure_seconds, print_table
from benchmarks.speed import BenchmarkSetup
from firstwords import analysis, simulation

MAX_BASELINE_PASSES = 60
MAX_MEGABYTES = 1000
# The overrides of the bundled scenario `sensitivity`, by the label of their row.
_CASES = {
    "Latin hypercube, 1 learner each": (
        "sweep.design=latin_hypercube",
        "sweep.points=1000",
        "size=1",
    ),
    "Saltelli, 1 learner each": ("size=1",),
    "Saltelli, 2 learners each, as bundled": (),
}


def main() -> None:
    data_directory = create_argument_parser(__doc__).parse_args().data
    corpus = f"caregiver.corpus={data_directory / 'brown-2011.txt'}"
    with tempfile.TemporaryDirectory() as temporary_directory:
        setup = BenchmarkSetup(data_directory, Path(temporary_directory))
        setup.print_header()

        def measure_run(*assignments: str) -> tuple[simulation.Results, float, float]:
            output_directory = setup.allocate_temporary_path()
            options = (f"--set={assignment}" for assignment in (corpus, *assignments))
            seconds, megabytes = measure_command(
                "run", "sensitivity", *options, "--out", output_directory
            )
            return simulation.Results(output_directory), seconds, megabytes

        measure_run("sweep.points=4")  # fills the caches of code, speech and null learners
        rows: list[list[object]] = []
        for label, assignments in _CASES.items():
            results, seconds, megabytes = measure_run(*assignments)
            passes = setup.format_baseline_ratio(seconds)
            rows.append([label, f"{len(results.conditions):,}", passes, f"{megabytes:.0f}"])
        rows.append(["limit", "1,000", MAX_BASELINE_PASSES, MAX_MEGABYTES])
        print_table(["`run`, with the report", "conditions", "baseline passes", "MB"], rows)
        passes = setup.format_baseline_ratio(
            measure_seconds(lambda: analysis.analyse_sensitivity(results))
        )
        print(f"analyse_sensitivity of the last run: {passes} baseline passes")


if __name__ == "__main__":
    main()
