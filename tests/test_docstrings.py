"""The doctests of every source module pass."""

import doctest
from importlib import import_module

import pytest

from tests.helpers import REPOSITORY_ROOT

MODULES = [
    ".".join(
        (
            "firstwords",
            *path.relative_to(REPOSITORY_ROOT).with_suffix("").parts[package == "firstwords" :],
        )
    )
    for package in ("agents", "analysis", "firstwords", "scenarios", "simulation")
    for path in sorted((REPOSITORY_ROOT / package).rglob("*.py"))
    if ">>> " in path.read_text("utf-8")
]


@pytest.mark.parametrize("module_name", MODULES)
def test_doctests_pass(module_name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    failure_count, example_count = doctest.testmod(import_module(module_name))
    assert failure_count == 0
    assert example_count > 0
