"""Commands that list the built-in plugins and scenarios, and copy a scenario."""

import json
import textwrap
import tomllib
from pathlib import Path
from typing import Annotated

from typer import Argument

from firstwords.agents.core.errors import InputError, format_suggestion
from firstwords.cli.terminal import print_status, redirect_plugin_output
from firstwords.scenarios.bundled import find_bundled_scenarios
lazy from firstwords.agents.caregivers.registry import BEHAVIOURS
lazy from firstwords.agents.plugins.registry import Registry
lazy from firstwords.agents.strategies.registry import STRATEGIES


def list_strategies(
    name: Annotated[
        str | None, Argument(help="A strategy name or file.py:Class, to describe in full.")
    ] = None,
) -> None:
    """List the strategies and their parameters."""
    _print_plugins(STRATEGIES, name, "strategies")


def list_behaviours(
    name: Annotated[
        str | None, Argument(help="A behaviour name or file.py:Class, to describe in full.")
    ] = None,
) -> None:
    """List the caregiver behaviours and their parameters."""
    _print_plugins(BEHAVIOURS, name, "behaviours")


def list_scenarios() -> None:
    """List the bundled scenarios."""
    for name, path in find_bundled_scenarios().items():
        print(_format_entry(name, tomllib.loads(path.read_text("utf-8"))["description"], 24))


def copy_scenario(
    scenario: Annotated[str, Argument(help="The bundled scenario to copy.")] = "demo",
    file: Annotated[
        Path | None, Argument(help="The file to create.  [default: SCENARIO.toml]")
    ] = None,
) -> None:
    """Copy a bundled scenario to a file, for editing."""
    bundled_paths = find_bundled_scenarios()
    if scenario.endswith(".toml") and file is None:  # the only argument is the destination
        file = Path(scenario)
        scenario = file.stem if file.stem in bundled_paths else "demo"
    if scenario not in bundled_paths:
        suggestion = format_suggestion(scenario, bundled_paths)
        raise InputError(f"there is no bundled scenario '{scenario}'. {suggestion}")
    file = file or Path(f"{scenario}.toml")
    if file.exists():
        raise InputError(f"{file} exists already. Choose another file name.")
    file.write_bytes(bundled_paths[scenario].read_bytes())
    print_status(f"Wrote {file}. Edit it, and then: firstwords run {file}")


def _print_plugins(registry: Registry, selected_name: str | None, command_name: str) -> None:
    """Print every plugin in `registry`, or only `selected_name` with parameter descriptions."""
    for name in [selected_name] if selected_name else registry.list_names():
        with redirect_plugin_output():
            plugin_class = registry.find_spec(name).load_class()
        citation = f" After {plugin_class.source}." if plugin_class.source else ""
        print(_format_entry(name, plugin_class.get_summary() + citation))
        fields_by_label = {
            key if field.is_required() else f"{key}={json.dumps(field.default, default=str)}": field
            for key, field in reversed(plugin_class.model_fields.items())
        }
        if selected_name:
            for label, field in fields_by_label.items():
                print(f"\n  {label}\n{_format_entry('', field.description or '', 6)}")
        elif fields_by_label:
            print(_format_entry("", " ".join(fields_by_label)))
    if not selected_name:
        print_status(f"For parameter descriptions, run: firstwords {command_name} NAME")


def _format_entry(name: str, text: str, indent: int = 15) -> str:
    """Return `name`, then `text` wrapped at 100 columns with a hanging `indent`."""
    return textwrap.fill(
        text, 100, initial_indent=f"{name} ".ljust(indent), subsequent_indent=" " * indent
    )
