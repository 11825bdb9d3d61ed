"""Hashes of the logic of a user's plugin, which decide whether a stored run can be reproduced.

Source text is hashed without its comments, docstrings, layout, annotations and error messages,
none of which can change a result. No hash depends on firstwords' own source or module layout.
"""

import ast
import inspect
import pickle
from annotationlib import Format, get_annotations
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from types import CodeType, LazyImportType
from typing import Any

from firstwords.agents.core.hashing import compute_hash
from firstwords.agents.plugins.adapter import PluginAdapter
from firstwords.agents.plugins.base import Plugin
from firstwords.agents.plugins.bytecode import iter_names

# The function that evaluates annotations closes over the whole class namespace. That and pydantic's
# configuration hold what a subclass inherits from firstwords.
_IGNORED_MEMBERS = {"__annotate__", "__annotate_func__", "model_config"}


def normalize_source(code: str) -> str:
    """Return `code` reformatted, without the parts that cannot change a result."""
    return ast.unparse(_AstNormalizer().visit(ast.parse(code)))


class _AstNormalizer(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else self.generic_visit(node)

    def visit_Raise(self, node: ast.Raise) -> ast.AST:
        return ast.Raise()

    def visit_keyword(self, node: ast.keyword) -> ast.AST | None:
        return None if node.arg == "description" else self.generic_visit(node)

    def visit_arg(self, node: ast.arg) -> ast.AST:
        return ast.arg(node.arg)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.returns = None
        return self.generic_visit(node)


def compute_object_hash(plugin: object) -> str:
    """Return a hash of a class or an instance from its bytecode, as a notebook has no file."""
    if isinstance(plugin, type) and issubclass(plugin, PluginAdapter):
        return compute_object_hash(plugin.wrapped_object)
    module = (plugin if isinstance(plugin, type) else type(plugin)).__module__
    user_module = "" if is_firstwords_module(module) else module
    return compute_hash(*_iter_hash_inputs(plugin, user_module, set()))[:16]


def is_firstwords_module(module: str | None) -> bool:
    return str(module).partition(".")[0] == "firstwords"


def _iter_hash_inputs(value: Any, user_module: str, visited_ids: set[int]) -> Iterator[str]:
    """Yield text for `value`, recursing into the functions and classes of `user_module`."""
    if isinstance(value, LazyImportType):  # the hash must not change once the import is resolved
        value = value.resolve()
    with suppress(Exception):  # a `__getattr__` may raise anything, such as KeyError
        value = getattr(value, "fget", None) or getattr(value, "py_func", value)
        value = getattr(value, "__func__", value)
    if isinstance(value, CodeType):
        yield f"{value.co_code.hex()} {value.co_names}"
        children: Any = value.co_consts
    elif isinstance(value, set | frozenset):
        children = sorted(map(repr, value))
    elif isinstance(value, dict | list | tuple):
        children = value.items() if isinstance(value, dict) else value
    elif getattr(value, "__module__", None) != user_module:
        yield _serialize_value(value)
        return
    elif id(value) in visited_ids:
        return
    else:
        visited_ids.add(id(value))
        children = _list_members(value)
    for child in children:
        yield from _iter_hash_inputs(child, user_module, visited_ids)


def _list_members(value: Any) -> list[Any]:
    """Return what determines the behaviour of a function, a class or an instance."""
    if inspect.isfunction(value):
        used_globals = {name: value.__globals__.get(name) for name in iter_names(value.__code__)}
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        return [value.__code__, value.__defaults__, value.__kwdefaults__, used_globals, cells]
    if isinstance(value, type):
        members = {
            name: member
            for name, member in vars(value).items()
            if name not in _IGNORED_MEMBERS
            and (inspect.isfunction(member) or not name.startswith("__"))
        }
        if issubclass(value, Plugin):  # pydantic removes defaults from the class's namespace
            for name in get_annotations(value, format=Format.STRING):
                if field := value.model_fields.get(name):
                    members[name] = field.default, field.default_factory
        return [value.__bases__, members]
    return [type(value), getattr(value, "__dict__", None)]


class _LayoutIndependentPickler(pickle.Pickler):
    """Writes a class or function of firstwords as the name that users import, with no module."""

    def persistent_id(self, obj: Any) -> str | None:
        is_definition = isinstance(obj, type) or inspect.isfunction(obj)
        return obj.__name__ if is_definition and is_firstwords_module(obj.__module__) else None


def _serialize_value(value: object) -> str:
    buffer = BytesIO()
    try:
        _LayoutIndependentPickler(buffer).dump(value)
    except Exception:  # a resource, such as an open file, may raise anything
        return str(getattr(value, "__name__", type(value).__name__))
    return buffer.getvalue().hex()
