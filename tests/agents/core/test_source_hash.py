"""The JIT cache is invalidated by an edit to any imported file."""

import ast
import shutil
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import pytest

from firstwords.agents.core.jit import source_hash
from tests.helpers import build_env_vars

CALLEE = """
from firstwords.agents.core.jit import compile_inline

@compile_inline
def get_constant():
    return {constant}
"""
CALLER = """
from firstwords.agents.core.jit import compile_inline
{import_statement}

get_constant = {reference}  # resolves a lazy import, which Numba cannot do

@compile_inline
def call_callee():
    return get_constant()
"""
SCRIPT = """
from numba.core import event
from firstwords.agents.caller import call_callee

with event.install_recorder("numba:compile") as compilations:
    print(call_callee(), "compiled" if compilations.buffer else "cached")
"""


@pytest.mark.parametrize(
    ("import_statement", "reference"),
    [
        ("from firstwords.agents.callee import get_constant", "get_constant"),
        ("lazy from firstwords.agents import callee", "callee.get_constant"),
    ],
    ids=["eager", "lazy"],
)
def test_editing_imported_file_recompiles_caller(tmp_path, import_statement, reference):
    package = tmp_path / "firstwords"
    agents = package / "agents"
    shutil.copytree(files("firstwords.agents") / "core", agents / "core")
    (package / "__init__.py").touch()
    (agents / "__init__.py").touch()
    caller = CALLER.format(import_statement=import_statement, reference=reference)
    (agents / "caller.py").write_text(caller)
    env_vars = build_env_vars(NUMBA_CACHE_DIR=str(tmp_path / "cache"), NUMBA_DISABLE_JIT="0")

    def run_with_constant(constant):
        (agents / "callee.py").write_text(CALLEE.format(constant=constant))
        command = [sys.executable, "-B", "-c", SCRIPT]
        return subprocess.check_output(command, cwd=tmp_path, env=env_vars, text=True, timeout=120)

    assert run_with_constant(1) == "1 compiled\n"
    assert run_with_constant(1) == "1 cached\n"
    assert run_with_constant(2) == "2 compiled\n"


@pytest.mark.parametrize(
    "source",
    [
        "import firstwords.agents.core.trie",
        "import os, firstwords.agents.core.trie as trie",
        "lazy import firstwords.agents.core.trie",
        "lazy from firstwords.agents.core.trie import Trie",
        "from firstwords.agents.core import (\n    rng,  # (a comment)\n    trie,\n)",
        "from firstwords.agents.core import rng, \\\n    trie",
        "def load():\n    from firstwords.agents.core.trie import Trie",
        "if True: from firstwords.agents.core import trie; pass",
        "from .core import trie",
        '"""Prose may import firstwords too."""\nfrom firstwords.agents.core import trie',
    ],
)
def test_every_import_form_is_found(tmp_path, source):
    path = tmp_path / "example.py"
    path.write_text(source)
    imports = source_hash._find_imports("firstwords.agents.example", path)
    assert "firstwords.agents.core.trie" in imports


@pytest.mark.parametrize("package", ["firstwords.agents", "firstwords.analysis"])
def test_prefilter_finds_every_import_of_a_full_parse(package):
    directory = Path(files(package))
    for path in directory.rglob("*.py"):
        parent = ".".join([package, *path.relative_to(directory).parent.parts])
        module = parent if path.stem == "__init__" else f"{parent}.{path.stem}"
        expected = {
            name
            for node in ast.walk(ast.parse(path.read_bytes()))
            for name in source_hash._resolve_import(node, parent)
            if name.startswith("firstwords.")
        }
        assert expected <= set(source_hash._find_imports(module, path)), path
