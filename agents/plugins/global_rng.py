"""Detection of draws from the global generators of `random` and `np.random` by the current thread.

A user's plugin must not use them, because the scenario's seed does not control them. Comparing
their states is exact only in a process with one thread: a Dask worker's event loop, for example,
also draws from them. With several threads, `sys.monitoring` attributes each call to its thread.
"""

import random
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import starmap
from types import BuiltinMethodType, CodeType, FunctionType, MethodDescriptorType, MethodType
from typing import Any

import numpy as np

GLOBAL_RNG_MESSAGE = (
    "it drew from the global generator of `random` or `np.random`, which the seed does not "
    "control. Give __init__ an `rng` argument and draw from that"
)

_GLOBAL_GENERATOR_IDS = {id(function.__self__) for function in (random.random, np.random.rand)}  # type: ignore[attr-defined]
_GENERATOR_TYPES = random.Random, np.random.RandomState, np.random.Generator
# Unlike the rest of `np.random`, these are functions and not methods of the global generator.
_NUMPY_FUNCTION_IDS = {id(getattr(np.random, name)) for name in ("ranf", "sample", "seed")}
_READ_ONLY_METHODS = {"getstate", "get_state", "__getstate__", "__reduce__", "__reduce_ex__"}
_NUMPY_FUNCTION_TYPE = type(np.random.RandomState.rand)


@contextmanager
def detect_global_rng_draws() -> Iterator[Callable[[], bool]]:
    """Yield a function that returns whether this thread has used a global generator since entry."""
    if threading.active_count() == 1:
        initial_state = _get_global_rng_state()
        yield lambda: _get_global_rng_state() != initial_state
    else:
        with _monitor:
            initial_count = _thread_state.draw_count
            yield lambda: _thread_state.draw_count != initial_count


def _get_global_rng_state() -> object:
    numpy_state: Any = np.random.get_state()  # noqa: NPY002
    return random.getstate(), numpy_state[1].tobytes(), numpy_state[2]


class _ThreadState(threading.local):
    draw_count = 0


class _CallMonitor:
    """A re-entrant context that calls `_record_call` for all calls while any thread is inside."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._entry_count = 0
        self._tool_id: int | None = None

    def __enter__(self) -> None:
        with self._lock:
            if self._tool_id is None:
                # The ids that Python reserves for debuggers, coverage and profilers come last.
                self._tool_id = next(
                    tool_id
                    for tool_id in (4, 3, 5, 2, 1, 0)
                    if sys.monitoring.get_tool(tool_id) is None
                )
                sys.monitoring.use_tool_id(self._tool_id, "firstwords")
                sys.monitoring.register_callback(
                    self._tool_id, sys.monitoring.events.CALL, _record_call
                )
            self._entry_count += 1
            sys.monitoring.set_events(self._tool_id, sys.monitoring.events.CALL)

    def __exit__(self, *exception_info: object) -> None:
        with self._lock:
            self._entry_count -= 1
            if self._entry_count == 0 and self._tool_id is not None:
                sys.monitoring.set_events(self._tool_id, sys.monitoring.events.NO_EVENTS)


_thread_state = _ThreadState()
_monitor = _CallMonitor()


def _record_call(code: CodeType, offset: int, function: Any, first_argument: Any) -> object:
    """Count the call if it uses a global generator.

    A call site that calls no generator's method is disabled, so plugins run at full speed. Should
    that same site later call `random.random` or a function of `np.random`, the draw is missed.
    """
    if function is map or function is starmap or function is iter:
        function = first_argument  # these call it from C, which raises no event
    while type(function) is partial:
        function = function.func
    function_type = type(function)
    if function_type is MethodType or function_type is BuiltinMethodType:
        generator = function.__self__
    elif id(function) in _NUMPY_FUNCTION_IDS:
        _thread_state.draw_count += 1
        return None
    elif function_type in (FunctionType, MethodDescriptorType, _NUMPY_FUNCTION_TYPE) and (
        function.__qualname__.startswith(("Random.", "RandomState.", "Generator."))
    ):
        generator = first_argument  # `generator.method()` is reported as `method(generator)`
    else:
        return sys.monitoring.DISABLE
    if id(generator) in _GLOBAL_GENERATOR_IDS:
        _thread_state.draw_count += function.__name__ not in _READ_ONLY_METHODS
    return None if issubclass(type(generator), _GENERATOR_TYPES) else sys.monitoring.DISABLE
