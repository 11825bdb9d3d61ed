"""The lazily imported public names, and the lazily loaded built-in plugins."""

import pickle
import pkgutil
import subprocess
import sys
from types import ModuleType

import pytest

import firstwords
from firstwords.agents.caregivers.registry import BEHAVIOURS
from firstwords.agents.strategies.registry import STRATEGIES

PACKAGES = [firstwords, firstwords.simulation, firstwords.analysis, firstwords.figures]


def run_script(code):
    """Run `code` in a new interpreter, where no lazy import is resolved yet."""
    command = [sys.executable, "-W", "error", "-c", f"import firstwords, sys\n{code}"]
    return subprocess.check_output(command, text=True, timeout=120)


@pytest.mark.parametrize("package", PACKAGES, ids=lambda package: package.__name__)
def test_no_submodule_can_shadow_public_name(package):
    submodule_names = {module.name for module in pkgutil.iter_modules(package.__path__)}
    for name in submodule_names & set(package.__all__):
        assert isinstance(getattr(package, name), ModuleType), name


def test_root_package_exports_subpackage_names():
    assert {*firstwords.simulation.__all__, *firstwords.analysis.__all__} <= {*firstwords.__all__}


@pytest.mark.parametrize("registry", [STRATEGIES, BEHAVIOURS], ids=["strategies", "behaviours"])
def test_built_in_classes_are_public_and_resolve_to_their_names(registry):
    for name in registry.built_in_loaders:
        spec = registry.find_spec(name)
        plugin_class = spec.load_class()
        assert plugin_class.__name__ in firstwords.__all__
        assert getattr(firstwords, plugin_class.__name__) is plugin_class
        assert registry.find_spec(plugin_class) == spec == pickle.loads(pickle.dumps(spec))


def test_dir_lists_public_names_without_importing_them():
    run_script(
        "assert set(firstwords.__all__) <= set(dir(firstwords))\nassert 'numpy' not in sys.modules"
    )


def test_completion_and_help_show_unresolved_names():
    code = """
import pydoc, rlcompleter
print(rlcompleter.Completer(globals()).attr_matches("firstwords.simula"))
print(pydoc.plain(pydoc.render_doc(firstwords)))
"""
    completions, help_text = run_script(code).split("\n", 1)
    assert "firstwords.simulate" in completions
    assert "class Subtractive(" in help_text
    assert "simulate(" in help_text
    assert "lazy_import" not in help_text


def test_loading_one_strategy_imports_no_unrelated_strategy():
    code = """
from firstwords.agents.strategies.registry import find_strategy
find_strategy(find_strategy("dibs").load_class()).load_class()
print(*sys.modules)
"""
    module_names = run_script(code).split()
    names = [*STRATEGIES.built_in_loaders, "baselines", "adapters"]
    imported_names = [
        name for name in names if f"firstwords.agents.strategies.{name}" in module_names
    ]
    assert imported_names == ["dibs"]
