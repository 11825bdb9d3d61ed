"""A hint that lets compiled code overlap the cache misses of scattered reads."""

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray


@intrinsic  # type: ignore[untyped-decorator]
def _emit_prefetch(typing_context: Any, array_type: Any, index_type: Any) -> Any:
    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        array = context.make_array(array_type)(context, builder, arguments[0])
        offset = builder.mul(arguments[1], builder.extract_value(array.strides, 0))
        address = cgutils.pointer_add(builder, array.data, offset, cgutils.voidptr_t)
        flags = [cgutils.int32_t(flag) for flag in (0, 3, 1)]  # read, every cache level, data
        function_type = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
        builder.call(function, [address, *flags])

    return types.void(array_type, types.intp), generate_code


def _skip_prefetch(array: NDArray[Any], index: int) -> None:
    """Do nothing, in place of `_emit_prefetch` in code that is not compiled."""


prefetch_row: Callable[[NDArray[Any], int], None] = (
    _skip_prefetch if numba.config.DISABLE_JIT else _emit_prefetch
)
"""Start to load `array[index]` into the CPU's cache. `index` may be out of bounds."""
