"""Queries on the typed intermediate representation of a function that Numba has compiled."""

import random
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numba import types
from numba.core import ir
from numba.core.errors import NumbaError as NumbaError


def find_truncating_assignments(
    dispatcher: Any, attribute_types: Mapping[str, Any]
) -> Iterator[tuple[str, Any]]:
    """Yield (attribute, source location) wherever `dispatcher` assigns a float to an integer.

    `attribute_types` maps attribute names to their Numba types.
    """
    for overload in dispatcher.overloads.values():
        annotation = overload.type_annotation
        for block in annotation.blocks.values():
            for assignment in block.find_insts(ir.SetAttr):
                is_float = isinstance(annotation.typemap[assignment.value.name], types.Float)
                if is_float and isinstance(attribute_types.get(assignment.attr), types.Integer):
                    yield assignment.attr, assignment.loc


def uses_global_rng(dispatcher: Any) -> bool:
    """Return whether `dispatcher` refers to a function of `random` or `np.random` that draws."""
    return any(
        isinstance(
            getattr(getattr(numba_type, "typing_key", None), "__self__", None),
            random.Random | np.random.RandomState,
        )
        for overload in dispatcher.overloads.values()
        for numba_type in overload.type_annotation.typemap.values()
    )
