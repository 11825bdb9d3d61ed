"""The `scorecard` command, which evaluates strategies on every available test."""

import shutil
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from firstwords import simulation
from firstwords.agents.core.errors import InputError
from firstwords.cli.terminal import (
    JobsOption,
    parse_overrides,
    print_lines,
    print_status,
    print_warnings,
    redirect_plugin_output,
)
lazy from firstwords.analysis.report.scorecard import format_scorecard_text
lazy from firstwords.simulation.evaluation.result import resolve_page_path


def compare_strategies(
    strategies: Annotated[
        list[str],
        Argument(
            metavar="STRATEGY",
            help="A name, file.py:Class, or all. Its parameters may follow it, as KEY=VALUE.",
        ),
    ],
    data_directory: Annotated[
        Path | None,
        Option(
            "--data",
            metavar="DIRECTORY",
            help="The directory of the known corpora.  [default: FIRSTWORDS_DATA]",
        ),
    ] = None,
    corpora: Annotated[
        list[str] | None,
        Option("--corpus", metavar="[NAME=]PATH", help="A custom corpus. May be repeated."),
    ] = None,
    test_names: Annotated[
        list[str] | None,
        Option(
            "--only",
            metavar="TEST",
            help="accuracy, binding, catalogue or experiments. May be repeated.",
        ),
    ] = None,
    assignments: Annotated[
        list[str] | None,
        Option(
            "--set",
            metavar="KEY=VALUE",
            help="A parameter of every strategy that takes it, or corpora.NAME.KEY for a custom "
            "corpus. May be repeated.",
        ),
    ] = None,
    output_path: Annotated[
        Path | None,
        Option("--out", help="An output directory or .md file.  [default: runs/scorecard]"),
    ] = None,
    jobs: JobsOption = None,
) -> None:
    """Compare strategies on accuracy, on children's speech and on experiments."""
    resolve_page_path(output_path)  # rejects an existing output before the evaluation starts
    with redirect_plugin_output():
        scorecard = simulation.scorecard(
            *_parse_cohorts(strategies),
            data=data_directory,
            corpora=corpora,
            only=test_names,
            set=parse_overrides(assignments),
            jobs=jobs,
            progress=sys.stderr.isatty(),
        )
    has_scores = scorecard.scores["value"].notna().any()
    if has_scores:
        terminal_width = shutil.get_terminal_size((100, 24)).columns
        print_lines([format_scorecard_text(scorecard.scores, terminal_width)])
    for message in scorecard.skip_messages:
        print_status(f"Skipped: {message}")
    print_warnings(scorecard.warnings)
    if not has_scores:
        raise InputError("no test produced a score.")
    print_status(f"Scorecard: {scorecard.save(output_path)}")


def _parse_cohorts(arguments: list[str]) -> list[dict[str, Any]]:
    """Return a cohort table for each strategy in `arguments`, with the KEY=VALUE items after it."""
    cohorts: list[dict[str, Any]] = []
    for argument in arguments:
        key, separator, _ = argument.partition("=")
        if not (separator and key.strip().isidentifier()):
            cohorts.append({"strategy": argument})
        elif cohorts:
            cohorts[-1] |= parse_overrides([argument])
        else:
            raise InputError(f"a parameter must follow its STRATEGY; got {argument} first.")
    return cohorts
