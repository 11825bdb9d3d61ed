"""The `@compile_inline` decorator. This package holds every use of Numba's private interfaces.

With `NUMBA_DISABLE_JIT=1` the decorator does nothing, so the same source runs in a debugger.
"""

from collections.abc import Callable, Mapping
from functools import cached_property, update_wrapper
from types import FunctionType
from typing import Any, cast

import numba
import numpy as np
from numba import types
from numba.core.registry import CPUDispatcher
from numpy.typing import NDArray

from firstwords.agents.core.jit.cache import JitCache
from firstwords.agents.core.jit.inlining import InlineCompiler

type Records = NDArray[Any]
type Fields = list[tuple[str, Any]]

# Without reference counting (`_nrt`, private to Numba) a kernel of many small functions runs as
# fast as one flat loop. It cannot allocate, so capacity is reserved in Python between blocks.
JIT_OPTIONS = {
    "nopython": True,
    "error_model": "numpy",
    "forceinline": True,
    "no_cfunc_wrapper": True,
    "_nrt": False,
}


def create_records(size: int, fields: Fields) -> Records:
    """Return `size` zeroed records with `fields`, read as `row.field` with or without Numba."""
    return np.zeros(size, np.dtype((np.record, np.dtype(fields, align=True))))


def compile_inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` and inline it into its compiled callers. It must not allocate arrays."""
    return function if numba.config.DISABLE_JIT else cast(Function, _CompiledFunction(function))


def compile_without_gil[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile `function` as `compile_inline` does. Other threads run while Python calls it."""
    if numba.config.DISABLE_JIT:
        return function
    return cast(Function, _CompiledFunction(function, releases_gil=True))


def copy_with_globals[Function: Callable[..., Any]](
    function: Function, overrides: Mapping[str, Any]
) -> Function:
    """Return a copy of `function` with a copy of its globals, updated with `overrides`."""
    original = cast(FunctionType, function)
    namespace = {**original.__globals__, **overrides}
    copy = FunctionType(
        original.__code__, namespace, None, original.__defaults__, original.__closure__
    )
    return cast(Function, copy)


def get_compiled_entry_point[Function: Callable[..., Any]](
    function: Function, *arguments: Any
) -> Function:
    """Return the entry point of `function` for the types of `arguments`.

    It is faster to call because it checks no types, so it must receive exactly those types.
    """
    if not isinstance(function, _CompiledFunction):
        return function
    return cast(Function, function.python_dispatcher.compile(tuple(map(numba.typeof, arguments))))


class _CompiledFunction:
    """A function with one dispatcher for calls from Python and another for inlining.

    Most functions are only inlined. They then need neither a cache file nor a wrapper that unboxes
    Python objects, which takes longer to compile than the function itself.
    """

    def __init__(self, function: Callable[..., Any], releases_gil: bool = False) -> None:
        update_wrapper(self, function)
        self._releases_gil = releases_gil
        self.py_func, self._cache = function, JitCache(function)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.python_dispatcher(*arguments, **keywords)

    def __reduce__(self) -> str:
        """Pickle by name, like a function."""
        return self.py_func.__qualname__

    @cached_property
    def python_dispatcher(self) -> Any:
        options = JIT_OPTIONS | {"nogil": self._releases_gil}
        dispatcher = CPUDispatcher(self.py_func, targetoptions=options)
        dispatcher._cache = self._cache
        return dispatcher

    @cached_property
    def _inline_dispatcher(self) -> Any:
        options = JIT_OPTIONS | {"no_cpython_wrapper": True}
        return _WideningDispatcher(
            self.py_func, targetoptions=options, pipeline_class=InlineCompiler
        )

    @property
    def _numba_type_(self) -> Any:
        """The type that Numba gives this object when compiled code refers to it."""
        return types.Dispatcher(self._inline_dispatcher)


class _WideningDispatcher(CPUDispatcher):  # type: ignore[misc]
    """A dispatcher that does not recompile for each integer width or literal argument."""

    def get_call_template(self, args: Any, kws: Any) -> Any:
        return super().get_call_template(tuple(map(_widen_type, args)), kws)


def _widen_type(numba_type: Any) -> Any:
    if isinstance(numba_type, types.Integer) and numba_type.signed:
        return types.int64
    return types.boolean if isinstance(numba_type, types.Boolean) else numba_type


@compile_inline
def get_item(array: Records, index: int) -> Any:
    """Return `array[index]` for `index` >= 0, without the costly check for a negative index."""
    return array[np.uint32(index)]
