"""Run the examples on a page of the manual: `python tests/pages.py PAGE [--notebook]`.

A code block whose first line is `# name.ext` is saved as that file. Each `firstwords` line of an
`sh` block is run. The `python` blocks are then run as one script, or as the cells of a notebook.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

lazy from nbclient import NotebookClient
lazy from nbformat.v4 import new_code_cell, new_notebook


class PageExamples(NamedTuple):
    files: dict[str, str]
    commands: list[str]
    python_cells: list[str]
    cluster_scripts: list[str]  # `py` blocks need a real cluster, so they are only compiled

    @property
    def is_runnable(self):
        return bool(self.commands or self.python_cells or self.cluster_scripts)


def parse_examples(page):
    examples = PageExamples({}, [], [], [])
    for language, code in re.findall(r"^```(\w+)\n(.*?)^```", page.read_text("utf-8"), re.S | re.M):
        if header := re.match(r"# (\w+\.\w+)\n", code):
            examples.files[header[1]] = code[header.end() :]
        elif language == "python":
            examples.python_cells.append(code)
        elif language == "py":
            examples.cluster_scripts.append(code)
        elif language == "sh":
            examples.commands.extend(re.findall(r"^firstwords .*", code, re.M))
    return examples


def run_page(page, directory, use_notebook=False):
    """Run the examples of `page` in `directory`. Fail if there are none, or if any fails."""
    examples = parse_examples(page)
    assert examples.is_runnable, f"{page} has no example to run"
    # Users' directories hold modules with these names, which firstwords must not import.
    for name in "agents", "analysis", "scenarios", "simulation":
        (directory / f"{name}.py").write_text("raise SystemExit('a user module was imported')")
    for name, text in examples.files.items():
        (directory / name).write_text(text, "utf-8")
    for code in examples.cluster_scripts:
        compile(code, page.name, "exec")
    for command in examples.commands:
        run_command(["bash", "-o", "pipefail", "-c", command], directory)
    if use_notebook:
        notebook = new_notebook(cells=list(map(new_code_cell, examples.python_cells)))
        NotebookClient(notebook, kernel_name="python3", timeout=600).execute(cwd=str(directory))
    elif examples.python_cells:
        (directory / "page.py").write_text("".join(examples.python_cells), "utf-8")
        run_command([sys.executable, "page.py"], directory)


def run_command(command, directory):
    search_path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env_vars = os.environ | {"PATH": search_path, "PYTHONWARNINGS": "error", "MPLBACKEND": "agg"}
    process = subprocess.run(command, cwd=directory, env=env_vars, capture_output=True, text=True)
    assert process.returncode == 0, f"{command}\n{process.stderr}"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        run_page(Path(sys.argv[1]), Path(temporary_directory), "--notebook" in sys.argv)
