"""A benchmark of the binding study: 15 children by 6 strategies, from zip files to the report.

python -m benchmarks.children [--data DIRECTORY]
"""

import json
import shutil
import tempfile
from pathlib import Path

from benchmarks.measure import create_argument_parser, measure_command, print_table
from benchmarks.speed import BenchmarkSetup
from firstwords import analysis, simulation
from firstwords.analysis.children.binding import BINDING_MEASURES
from firstwords.analysis.report.elements import format_number

MAX_BASELINE_PASSES = 60
MAX_MEGABYTES = 1500


def main() -> None:
    data_directory = create_argument_parser(__doc__).parse_args().data
    corpora_json = json.dumps(
        [str(data_directory / "chat" / name) for name in ("Brown.zip", "Manchester.zip")]
    )
    with tempfile.TemporaryDirectory() as temporary_directory:
        setup = BenchmarkSetup(data_directory, Path(temporary_directory))
        setup.print_header()
        cache_directory = setup.allocate_temporary_path()
        output_directories = []

        def measure_study(label: str) -> list[str]:
            output_directories.append(setup.allocate_temporary_path())
            options = "--set", f"caregiver.corpus={corpora_json}", "--out", output_directories[-1]
            seconds, megabytes = measure_command(
                "run", "binding", *options, FIRSTWORDS_CACHE=str(cache_directory)
            )
            return [
                label,
                f"{seconds:.1f}",
                setup.format_baseline_ratio(seconds),
                f"{megabytes:.0f}",
            ]

        rows = [measure_study("empty cache")]
        for name in "speech", "reference":  # "reference" holds the baseline and null learners
            shutil.rmtree(cache_directory / name)
        rows += [
            measure_study("code cached"),
            measure_study("code, speech and null learners cached"),
        ]
        rows += [["limit, with code cached", "", MAX_BASELINE_PASSES, MAX_MEGABYTES]]
        print_table(["`run binding`, with the report", "seconds", "baseline passes", "MB"], rows)
        print_binding_table(simulation.Results(output_directories[-1]))


def print_binding_table(results: simulation.Results) -> None:
    """Print both measures for each condition and null learner, with 95% intervals over children."""

    def format_interval(*values: float) -> str:
        return "{} [{}, {}]".format(*map(format_number, values))

    for measure in BINDING_MEASURES:
        table = analysis.binding(results, measure)
        child_count, pair_count, word_count = table.loc[0, ["children", "pairs", "words"]]
        print(f"{child_count} children, {pair_count:,} pair items, {word_count:,} word items\n")
        rows = []
        for row in table.to_dict("records"):
            cells = [row["condition"], format_interval(row[measure], row["low"], row["high"])]
            margin = format_interval(row["margin"], row["margin_low"], row["margin_high"])
            comparison = [row["closest_null"], margin, "yes" if row["beats_null"] else "no"]
            rows.append(cells + (["", "", "null learner"] if row["reference"] else comparison))
        print_table(["learner", measure, "closest null", "margin", "beats all"], rows)


if __name__ == "__main__":
    main()
