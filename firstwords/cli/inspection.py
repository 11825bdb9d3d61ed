"""Commands that inspect individual learners."""

import sys
from contextlib import suppress
from enum import StrEnum
from importlib.util import find_spec
from pathlib import Path
from threading import Thread
from typing import Annotated
lazy import webbrowser

from typer import Argument, Option

from firstwords import simulation
from firstwords.agents.core.errors import InputError
from firstwords.cli.terminal import (
    SetOption,
    escape_control_characters,
    parse_overrides,
    print_lines,
    print_status,
    print_warnings,
    redirect_plugin_output,
)
lazy from firstwords.analysis.figures.errors import tracked_forms
lazy from firstwords.analysis.results.export import serialize_csv
lazy from firstwords.watch.server import create_server_socket, serve_page
lazy from firstwords.watch.settings import load_watch_settings

_WATCH_EXTRA_MODULES = ("solara", "solara_assets", "uvicorn", "tomli_w")

SourceArgument = Annotated[
    str, Argument(help="A run directory, a scenario file or a bundled scenario.")
]
ConditionOption = Annotated[
    str | None,
    Option("--condition", "--cohort", help="A condition or cohort name.  [default: the first]"),
]
ReplicateOption = Annotated[int, Option(min=0, help="The learner's index in the condition.")]
AfterOption = Annotated[
    str | None,
    Option(
        help='Stop after this many utterances, or at an age such as "31 months".  [default: all]'
    ),
]


class ReplayView(StrEnum):
    """The values of `replay --show`."""

    LEXICON = "lexicon"
    SEGMENTATION = "segmentation"
    SPELLING = "spelling"


def explain_utterance(
    source: SourceArgument,
    utterance: Annotated[
        str | None, Argument(help="In spelling.  [default: the caregiver's next utterance]")
    ] = None,
    condition: ConditionOption = None,
    replicate: ReplicateOption = 0,
    after: AfterOption = None,
    assignments: SetOption = None,
) -> None:
    """Show how one learner segments one utterance, and why."""
    with redirect_plugin_output():
        explanation = simulation.explain(
            source, utterance, condition, replicate, after=after, set=parse_overrides(assignments)
        )
    print_lines([str(explanation)])


def replay_learner(
    source: SourceArgument,
    view: Annotated[
        ReplayView,
        Option("--show", help="The lexicon as CSV, or the segmentation, syllabified or spelled."),
    ] = ReplayView.LEXICON,
    condition: ConditionOption = None,
    replicate: ReplicateOption = 0,
    after: AfterOption = None,
    assignments: SetOption = None,
) -> None:
    """Print any learner's lexicon or segmentation."""
    with redirect_plugin_output():
        replay = simulation.replay(
            source, condition, replicate, after=after, set=parse_overrides(assignments)
        )
    if view is ReplayView.LEXICON:
        sys.stdout.write(escape_control_characters(serialize_csv(replay.lexicon()).decode()))
    else:
        print_lines(replay.segmentation(spelled=view is ReplayView.SPELLING))


def trace_forms(
    source: SourceArgument,
    forms: Annotated[
        list[str],
        Argument(help='Such as "that\'s-a" or "a|way". Put -- before a form that starts with -.'),
    ],
    condition: Annotated[
        str | None,
        Option("--condition", "--cohort", help="A condition or cohort name.  [default: all]"),
    ] = None,
    figure: Annotated[
        Path | None, Option(help="Also plot the rates in a new PNG, PDF or SVG file.")
    ] = None,
    assignments: SetOption = None,
) -> None:
    """Print the rates of error forms by learner and window, as CSV."""
    if figure and figure.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise InputError(f"--figure must end in .png, .pdf or .svg; got {figure}.")
    if figure and (figure.exists() or not figure.parent.is_dir()):
        raise InputError(f"--figure must name a new file in an existing directory; got {figure}.")
    with redirect_plugin_output():
        rates = simulation.trace(source, forms, condition, set=parse_overrides(assignments))
    opportunity_counts = rates.groupby("form", sort=False)["opportunities"].sum()
    print_warnings(
        f"the caregivers never said the words of '{form}'."
        for form, count in opportunity_counts.items()
        if not count
    )
    sys.stdout.write(escape_control_characters(serialize_csv(rates).decode()))
    if figure:
        tracked_forms(rates).savefig(figure, dpi=150)


def serve_live_page(
    scenario: Annotated[
        str, Argument(help="A scenario file, a bundled scenario or a run directory.")
    ] = "demo",
    condition: ConditionOption = None,
    assignments: SetOption = None,
    port: Annotated[
        int, Option(min=0, max=65535, help="The port on 127.0.0.1; 0 selects a free port.")
    ] = 8765,
    browser: Annotated[bool, Option(help="Open the page in the browser.")] = True,
) -> None:
    """Watch a household learn, live in the browser."""
    if not all(map(find_spec, _WATCH_EXTRA_MODULES)):
        raise InputError(
            "watch requires the optional extra 'watch'. In the project directory, run: "
            'pip install ".[watch]"'
        )

    def announce_url(url: str) -> None:
        print_status(f"The page is at {url} (press Ctrl-C to stop).")
        if browser:
            Thread(target=webbrowser.open, args=[url], daemon=True).start()

    with suppress(KeyboardInterrupt), create_server_socket(port) as server_socket:
        settings = load_watch_settings(scenario, condition, parse_overrides(assignments))
        print_status("Preparing the learners.")
        serve_page(settings, server_socket, announce_url)
