"""The command line. Data goes to stdout; progress, warnings and errors go to stderr.

The command modules import heavy libraries lazily, so that `--help` loads none of them.
"""

import os
import sys
from collections.abc import Callable
from functools import partial

import typer

from firstwords.agents.core.errors import InputError
from firstwords.cli import corpora, inspection, listings, runs, scorecard
from firstwords.cli.terminal import escape_control_characters
from firstwords.simulation.execution.process import import_mesa_core, raise_gc_threshold
from firstwords.simulation.execution.progress import report_progress

_COMMANDS: dict[str, Callable[..., None]] = {  # in the order of --help
    "run": runs.run_scenario,
    "report": runs.write_report,
    "export": runs.export_tables,
    "scorecard": scorecard.compare_strategies,
    "segment": corpora.print_segmentation,
    "score": corpora.score_segmentation,
    "prepare": corpora.convert_corpus,
    "describe": corpora.describe_corpus,
    "explain": inspection.explain_utterance,
    "replay": inspection.replay_learner,
    "trace": inspection.trace_forms,
    "watch": inspection.serve_live_page,
    "strategies": listings.list_strategies,
    "behaviours": listings.list_behaviours,
    "scenarios": listings.list_scenarios,
    "init": listings.copy_scenario,
}
_MESA_COMMANDS = {"run", "scorecard", "explain", "replay", "trace"}

app = typer.Typer(
    help="Simulate infant word segmentation.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command_name, command_function in _COMMANDS.items():
    app.command(command_name)(command_function)


def _report_immediate_exit(exit_process: Callable[[int], None], main_pid: int, status: int) -> None:
    """Replace `os._exit`, with which a plugin could end the command silently with status 0."""
    if os.getpid() == main_pid:
        message = f"firstwords: a strategy or a behaviour called os._exit({status})."
        print(message, file=sys.stderr, flush=True)
        status = 1
    exit_process(status)


def main() -> None:
    """Run the command line, and report an input, OS or memory error in one line with status 1.

    If FIRSTWORDS_TRACEBACK is set, an InputError propagates with its traceback.
    """
    raise_gc_threshold()
    if _MESA_COMMANDS.intersection(sys.argv[1:2]) and "--help" not in sys.argv:
        import_mesa_core()
    os._exit = partial(_report_immediate_exit, os._exit, os.getpid())  # type: ignore[assignment]
    # On Windows, piped output would otherwise use the locale's encoding and CRLF.
    sys.stdout.reconfigure(encoding="utf-8", newline="\n")  # type: ignore[union-attr]
    try:
        with report_progress(sys.stderr.isatty()):  # of a sampler, in any command
            app()
    except InputError as error:
        if os.environ.get("FIRSTWORDS_TRACEBACK"):
            raise
        sys.exit(escape_control_characters(f"firstwords: {error}"))
    except OSError as error:
        path_suffix = f" ({error.filename})" if error.filename else ""
        message = escape_control_characters(f"{error.strerror or error}{path_suffix}")
        sys.exit(f"firstwords: {message}. Fix this and run the command again.")
    except MemoryError:
        sys.exit("firstwords: not enough memory. Use a smaller corpus, or a lower --jobs.")
