"""Copies of NumPy arrays in which a view stays attached to the copy of its base."""

from array import array
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided


def find_memory_owner(view: Any) -> Any:
    """Return the array or buffer whose memory `view` uses, or `view` if there is no such base."""
    owner = base = view
    while base is not None:
        if isinstance(base, bytearray | array) or (
            isinstance(base, np.ndarray)
            and (base.flags.owndata or base.flags.forc)
            and (not base.dtype.hasobject or base.dtype == view.dtype == object)
        ):
            owner = base
        base = base.obj if isinstance(base, memoryview) else getattr(base, "base", None)
    return owner


def copy_array(original: Any) -> Any:
    return original.copy(order="K")


def reduce_view(view: Any, owner: Any) -> tuple[Any, ...]:
    """Return the pickle reduction of `view`, as a view of the copy of `owner`."""
    offset = view.ctypes.data - _flatten_memory(owner).ctypes.data
    layout = view.shape, view.dtype, offset, view.strides
    attributes = getattr(view, "__dict__", {})
    return _create_view, (owner, type(view), layout, view.flags.writeable, attributes)


def _flatten_memory(owner: Any) -> Any:
    if isinstance(owner, np.ndarray):
        return np.asarray(owner).ravel("K")
    return np.frombuffer(owner, np.uint8)


def _create_view(
    owner: Any, view_type: Any, layout: Any, is_writeable: bool, attributes: dict[str, Any]
) -> Any:
    shape, dtype, offset, strides = layout
    memory = _flatten_memory(owner)
    if dtype.hasobject:  # NumPy builds no object array from a buffer
        view = as_strided(memory[offset // dtype.itemsize :], shape, strides)
    else:
        view = np.ndarray(shape, dtype, memory, offset, strides)
    if view_type is not np.ndarray:
        view = view.view(view_type)
        vars(view).update(attributes)
    if not is_writeable:
        view.flags.writeable = False
    return view
