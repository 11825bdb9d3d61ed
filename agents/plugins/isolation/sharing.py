"""The objects on the allow-list that must be shared all the same."""

import gc
import io
import weakref
from collections import Counter
from collections.abc import Iterable, Iterator
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from firstwords.agents.plugins.bytecode import INSERTION_METHODS, classify_variable_uses
from firstwords.agents.plugins.isolation.allow_list import AllowList
from firstwords.agents.plugins.isolation.arrays import find_memory_owner
from firstwords.agents.plugins.isolation.pickler import DefinitionPickler
from firstwords.agents.plugins.isolation.tables import SCALAR_TYPES

_METHOD_TYPES = FunctionType, property, classmethod, staticmethod


def find_shared_state(root: Any, user_module: str) -> list[Any]:
    """Return the objects that the definitions in `root` must not have their own copies of.

    These are logs, which the user reads after the run, and what a foreign object refers to: the
    foreign object is shared, so it would not see a change to a copy.
    """
    tracer = _ReferenceTracer(user_module, root)
    referents = [
        referent
        for value in tracer.foreign_objects.values()
        for referent in _list_referents(value, tracer.allow_list)
    ]
    reachable = _ReferenceTracer(user_module, referents, is_definition=True).visited_objects
    pinned = [value for key, value in reachable.items() if key in tracer.visited_objects]
    return pinned + _find_logs(root, user_module, tracer)


class _ReferenceTracer(DefinitionPickler):
    """Records what a copy of `root` refers to."""

    def __init__(
        self, user_module: str, root: Any, shared: Iterable[Any] = (), is_definition: bool = False
    ) -> None:
        super().__init__(io.BytesIO(), user_module, shared_state=shared)
        self.visited_objects: dict[int, Any] = {}
        self.visit_counts = Counter[int]()
        self.definition_depth = int(is_definition)
        self.dump(root)

    def persistent_id(self, value: Any) -> int | None:
        if type(value) not in SCALAR_TYPES:
            self.visited_objects[id(value)] = value
            self.visit_counts[id(value)] += 1
        return super().persistent_id(value)


def _list_referents(value: Any, allow_list: AllowList) -> list[Any]:
    """Return what a shared `value` refers to directly, without running any of its code."""
    value_type = type(value)
    is_class = issubclass(value_type, type)
    classes = filter(allow_list.is_user_class, (value if is_class else value_type).__mro__)
    methods = [
        member
        for user_class in classes
        for name, member in vars(user_class).items()
        if type(member) in _METHOD_TYPES and not name.startswith("__annotate")
    ]
    if issubclass(value_type, type | FunctionType | ModuleType):
        return methods
    if value_type is memoryview:
        return [value.obj]
    return [value()] if value_type is weakref.ref else methods + gc.get_referents(value)


def _find_logs(root: Any, user_module: str, tracer: _ReferenceTracer) -> list[Any]:
    """Return the containers that the user's code writes to and never reads, even by an alias."""
    uses = [classify_variable_uses(code) for code in tracer.code_objects]
    log_names = {name for written_names, _ in uses for name in written_names}
    log_names.difference_update(*(read_names for _, read_names in uses))
    logs = {
        id(value): value
        for name, value in tracer.variables
        if name in log_names and _is_data(value, tracer.allow_list)
    }
    while logs:
        tracer = _ReferenceTracer(user_module, root, logs.values())
        read_counts = tracer.visit_counts - Counter(
            id(value) for name, value in tracer.variables if name in log_names
        )
        unread_logs = {
            key: log
            for key, log in logs.items()
            if not any(
                id(part) in read_counts or _has_user_writer(type(part), tracer.allow_list)
                for part in _iter_mutable_parts(log, tracer.allow_list)
            )
        }
        if len(unread_logs) == len(logs):
            break
        logs = unread_logs
    return list(logs.values())


def _is_data(value: Any, allow_list: AllowList) -> bool:
    if type(value) in SCALAR_TYPES or callable(value) or issubclass(type(value), ModuleType):
        return False
    return allow_list.is_allowed(value)


def _has_user_writer(value_type: type, allow_list: AllowList) -> bool:
    """Return whether a write to a `value_type` runs the user's code, which may have any effect."""
    classes = filter(allow_list.is_user_class, value_type.__mro__)
    return any(vars(base).keys() & {"__setitem__", *INSERTION_METHODS} for base in classes)


def _iter_mutable_parts(container: Any, allow_list: AllowList) -> Iterator[Any]:
    pending, visited_ids = [container], set()
    while pending:
        value = pending.pop()
        if id(value) not in visited_ids and _is_data(value, allow_list):
            visited_ids.add(id(value))
            is_array = isinstance(value, np.ndarray)
            pending += [find_memory_owner(value)] if is_array else gc.get_referents(value)
            if not isinstance(value, tuple | frozenset):
                yield value
