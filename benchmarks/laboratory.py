"""A benchmark of the experiment battery for each strategy, with 30 learners, in baseline passes.

python -m benchmarks.laboratory [--data DIRECTORY] [--jobs N] [STRATEGY ...]
"""

import time

from benchmarks.measure import create_argument_parser, measure_baseline_pass, print_table
from firstwords.agents.speech.corpora.load import load_speech
from firstwords.agents.speech.settings import SpeechSettings
from firstwords.simulation.evaluation.battery import battery

DEFAULT_STRATEGIES = ("tp", "subtractive", "parser", "dirichlet", "integrated")


def measure_battery(
    strategy: str, brown_path: str, job_count: int | None, baseline_seconds: float
) -> list[object]:
    """Run the battery for `strategy` on `job_count` cores, and return its table row."""
    battery({"strategy": strategy, "size": 1}, corpus=brown_path, jobs=1)  # compile before timing
    start_time = time.perf_counter()
    result = battery(strategy, corpus=brown_path, jobs=job_count)
    seconds = time.perf_counter() - start_time
    scores = (f"{result.rmse():.3f}", f"{result.infant_score:.2f}")
    return [
        strategy,
        f"{seconds:.1f}",
        f"{seconds / baseline_seconds:.0f}",
        len(result.skipped),
        *scores,
    ]


def main() -> None:
    parser = create_argument_parser(__doc__)
    parser.add_argument("strategies", nargs="*", default=DEFAULT_STRATEGIES)
    parser.add_argument("--jobs", type=int, help="the number of cores to use (default: all)")
    arguments = parser.parse_args()
    brown_path = str(arguments.data / "brown-2011.txt")
    speech = load_speech(SpeechSettings(corpus=brown_path, stress="dictionary"))
    baseline_seconds = measure_baseline_pass(speech.batch)
    print(f"The baseline pass takes {baseline_seconds:.2f} s. The target is 40 passes.\n")
    print_table(
        ["strategy", "seconds", "passes", "skipped", "adults' RMSE", "infant score"],
        (
            measure_battery(strategy, brown_path, arguments.jobs, baseline_seconds)
            for strategy in arguments.strategies
        ),
    )


if __name__ == "__main__":
    main()
