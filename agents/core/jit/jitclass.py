"""Jitclasses built at run time, and the decorators that compile their methods."""

from collections.abc import Callable, Mapping
from typing import Any

import numba
from numba.experimental import jitclass
from numba.extending import intrinsic
from numba.extending import is_jitted as is_jitted

from firstwords.agents.core.jit import JIT_OPTIONS
from firstwords.agents.core.jit.interruption import InterruptibleCompiler

type _Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

compile_checked: _Decorator = numba.jit(
    **JIT_OPTIONS | {"_nrt": True, "error_model": "python"},
    boundscheck=True,
    no_cpython_wrapper=True,
    pipeline_class=InterruptibleCompiler,
)
"""Compile a function that may allocate, and that raises or is interrupted where Python would be."""

compile_without_refcounts: _Decorator = numba.jit(**JIT_OPTIONS, no_cpython_wrapper=True)
"""Compile a function that neither allocates nor counts references."""


def recompile_interruptibly(dispatcher: Any, function: Callable[..., Any]) -> Any:
    """Return a dispatcher of `function` with the options and signatures of a user's `dispatcher`.

    A parallel `dispatcher` is returned as is, because its loops run without the GIL.
    """
    if dispatcher.targetoptions.get("parallel"):
        return dispatcher
    signatures = None if dispatcher._can_compile else dispatcher.nopython_signatures
    options = dispatcher.targetoptions | {"nogil": False, "locals": dispatcher.locals}
    return numba.jit(signatures, pipeline_class=InterruptibleCompiler, **options)(function)


def build_jitclass(
    name: str, attribute_types: Mapping[str, Any], methods: Mapping[str, Any]
) -> Any:
    """Return a jitclass that is constructed from a tuple of values, which `_get_values` returns.

    `attribute_types` maps each attribute to its Numba type, in the order of that tuple. Each of
    `methods` is a jitted function or a property.
    """
    targets = "".join(f"self.{attribute}, " for attribute in attribute_types)
    members = {key: getattr(method, "py_func", method) for key, method in methods.items()}
    exec(f"def __init__(self, values): ({targets}) = values", {}, members)
    exec(f"def _get_values(self): return ({targets})", {}, members)

    class Template:
        """Numba expects the members that only a class statement adds, so `type()` cannot serve."""

    for key, member in members.items():
        setattr(Template, key, member)
    Template.__name__ = Template.__qualname__ = name
    compiled_class = jitclass(Template, list(attribute_types.items()))
    jit_methods = compiled_class.class_type.jit_methods  # jitclass takes no options for methods
    jit_methods.update({key: method for key, method in methods.items() if key in jit_methods})
    return compiled_class


@intrinsic  # type: ignore[untyped-decorator]
def borrow_reference(_: Any, instance: Any) -> Any:
    """Return an uncounted reference to the jitclass `instance`, which must outlive it."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        reference = context.make_helper(builder, instance, arguments[0])
        reference.meminfo = reference.meminfo.type(None)
        return reference._getvalue()

    return instance(instance), generate_code
