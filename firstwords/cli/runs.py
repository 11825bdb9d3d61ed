"""Commands that create and read run directories."""

import os
import sys
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Exit, Option

from firstwords import simulation
from firstwords.cli.terminal import (
    JobsOption,
    SetOption,
    parse_overrides,
    print_status,
    print_table,
    redirect_plugin_output,
)
lazy from firstwords.cli.summary import print_summary
lazy from firstwords.simulation.runs.runner import Estimate

RunDirectoryArgument = Annotated[Path, Argument(help="A run directory.")]


def run_scenario(
    scenario: Annotated[str, Argument(help="A scenario file or a bundled scenario.")],
    output_directory: Annotated[
        Path | None, Option("--out", help="The run directory.  [default: runs/NAME]")
    ] = None,
    assignments: SetOption = None,
    jobs: JobsOption = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="A Dask scheduler.")] = None,
    report: Annotated[bool, Option(help="Write the figures and report.html.")] = True,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Only count the learners and estimate the time.")
    ] = False,
) -> None:
    """Run a scenario, or resume an interrupted run."""
    if dry_run:
        with redirect_plugin_output():
            estimate = simulation.estimate(scenario, set=parse_overrides(assignments), jobs=jobs)
        _print_estimate(estimate)
        return
    try:
        with redirect_plugin_output():
            results = simulation.run(
                scenario,
                output_directory,
                set=parse_overrides(assignments),
                jobs=jobs,
                scheduler=scheduler,
                report=report,
                progress=sys.stderr.isatty(),
            )
    except KeyboardInterrupt:
        print_status("Stopped. Completed learners are saved; run the same command to resume.")
        raise Exit(130) from None
    print_summary(results)
    print_status(
        f"Report: {results.folder}{os.sep}report.html" if report else f"Tables: {results.folder}"
    )


def write_report(directory: RunDirectoryArgument) -> None:
    """Regenerate a run's report from its stored tables."""
    print_status(f"Report: {simulation.Results(directory).report()}")


def export_tables(
    directory: RunDirectoryArgument,
    output_directory: Annotated[
        Path | None, Option("--out", help="The output directory.  [default: DIRECTORY/FORMAT]")
    ] = None,
    file_format: Annotated[
        Literal["csv", "latex"],
        Option("--format", help="Every stored table as CSV, or the report's tables as LaTeX."),
    ] = "csv",
) -> None:
    """Write a run's tables as CSV or LaTeX."""
    results = simulation.Results(directory)
    print_status(f"Tables: {results.export(output_directory, format=file_format)}")


def _print_estimate(estimate: Estimate) -> None:
    print_table([["condition", "learners"], *estimate.conditions.items()])
    seconds = max(estimate.seconds, 1)
    duration = f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:,.0f} min"
    duration = duration if seconds < 3 * 3600 else f"{seconds / 3600:,.1f} hours"
    print(
        f"{len(estimate.conditions):,} conditions, {estimate.learners:,} learners: "
        f"about {duration} with --jobs {estimate.jobs}, excluding the report."
    )
