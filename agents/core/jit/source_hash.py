"""Hash of a module's source and of its transitive firstwords imports: the JIT cache's key."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.util import find_spec, resolve_name
from pathlib import Path

from firstwords.agents.core.hashing import compute_hash

# Parsing whole files would add 1 ms per file to every command, so only text that may be an import
# of firstwords is parsed. A match inside a string or a comment adds a harmless dependency.
_IMPORT_CANDIDATE = re.compile(
    r"from +(?:firstwords|\.)[\w.]*[\s\\]+import(?:\s*\((?:#.*|[^)#])*\)|(?:\\\n|[^\n;])+)"
    r"|import (?:[\w. ]+,[\s\\]*)*firstwords\b(?:\\\n|[^\n;])*"
)


@cache
def compute_source_hash(module: str) -> str:
    """Return a hash of the source of `module` and of every firstwords module that it depends on."""
    return compute_hash(*map(_read_source, find_imported_files(module)))[:16]


def find_imported_files(module: str) -> list[Path]:
    """Return the paths of `module` and of its transitive firstwords imports, by module name.

    Eager, lazy and function-level imports all count.
    """
    paths: dict[str, Path] = {}
    pending = [module]
    while pending:
        name = pending.pop()
        if name not in paths and (path := _find_module_path(name)):
            paths[name] = path
            pending += _find_imports(name, path)
    return [paths[name] for name in sorted(paths)]


@cache
def _read_source(path: Path) -> str:
    return path.read_text("utf-8")


@cache
def _find_module_path(module: str) -> Path | None:
    """Return the source file of `module`, or None if it is not inside a firstwords subpackage."""
    root, *parts = module.split(".")
    if root != "firstwords" or len(parts) < 2:
        return None
    # An editable installation keeps the subpackages beside the root package, not inside it.
    if not (spec := find_spec(f"{root}.{parts[0]}")) or not spec.submodule_search_locations:
        return None
    path = Path(spec.submodule_search_locations[0], *parts[1:])
    return next(filter(Path.is_file, [path.with_suffix(".py"), path / "__init__.py"]), None)


@cache
def _find_imports(module: str, path: Path) -> list[str]:
    """Return the dotted names that `module` imports. Those that are not modules are included."""
    package = module if path.name == "__init__.py" else module.rpartition(".")[0]
    names: list[str] = []
    for candidate in _IMPORT_CANDIDATE.findall(_read_source(path)):
        with suppress(SyntaxError, ImportError):  # prose that only resembles an import
            names += _resolve_import(ast.parse(candidate).body[0], package)
    return names


def _resolve_import(statement: ast.stmt, package: str) -> Iterator[str]:
    """Yield the absolute names that `statement`, in a module of `package`, imports."""
    match statement:
        case ast.Import(names=aliases):
            yield from (alias.name for alias in aliases)
        case ast.ImportFrom(module=module, names=aliases, level=level):
            parent = resolve_name("." * level + (module or ""), package)
            yield parent
            yield from (f"{parent}.{alias.name}" for alias in aliases)
