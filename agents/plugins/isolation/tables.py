"""The mutability, size and equality of the data that a user's code refers to."""

import gc
import io
import pickle
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Callable, Collection
from contextlib import suppress
from itertools import chain
from types import (
    FunctionType,
    ModuleType,
    NoneType,
)
from typing import Any

import numpy as np

_NUMPY_SCALAR_TYPES = {np.dtype(code).type for code in "?" + np.typecodes["AllInteger"] + "efd"}
SCALAR_TYPES = frozenset({NoneType, bool, int, float, complex, str, bytes, *_NUMPY_SCALAR_TYPES})
MAPPING_TYPES = frozenset({dict, defaultdict, Counter, OrderedDict})
CONTAINER_TYPES = MAPPING_TYPES | {list, set, tuple, frozenset}
_DEFINITION_TYPES = type, FunctionType, ModuleType
_MIN_LARGE_ITEM_COUNT = 10_000
_ARRAY_BYTES_PER_ITEM = 64  # that are copied in about the time of one item of a container


def are_immutable(items: Collection[Any]) -> bool:
    """Return whether each of `items` is a scalar, or a tuple or frozenset of immutable items."""
    while container_types := set(map(type, items)) - SCALAR_TYPES:
        if not container_types <= {tuple, frozenset}:
            return False
        items = list(chain.from_iterable(item for item in items if type(item) in container_types))
    return True


def is_large(value: Any, is_copied: Callable[[Any], bool]) -> bool:
    """Return whether the copied data of `value` has `_MIN_LARGE_ITEM_COUNT` items or more."""
    item_count, pending, visited_ids = 0, [value], set()
    while pending and item_count < _MIN_LARGE_ITEM_COUNT:
        item = pending.pop()
        if id(item) in visited_ids or type(item) in SCALAR_TYPES or callable(item):
            continue
        visited_ids.add(id(item))
        if not is_copied(item):
            continue
        if isinstance(item, np.ndarray):
            item_count += item.nbytes // _ARRAY_BYTES_PER_ITEM
        elif type(item) in CONTAINER_TYPES and len(item) >= _MIN_LARGE_ITEM_COUNT:
            return True
        elif not isinstance(item, _DEFINITION_TYPES) and not hasattr(type(item), "__get__"):
            pending += (referents := gc.get_referents(item))
            item_count += len(referents)
    return item_count >= _MIN_LARGE_ITEM_COUNT


def has_equal_content(original: Any, copy: Any) -> bool:
    if isinstance(original, np.ndarray):
        if np.array_equal(original, copy):
            return True
    elif type(original) in CONTAINER_TYPES:
        with suppress(ValueError, RecursionError):  # it holds arrays or cycles
            if original == copy:
                return True
    try:
        return _serialize_content(original) == _serialize_content(copy)
    except Exception:  # a foreign object in a table may raise anything when it is pickled
        return False


class _ContentPickler(pickle.Pickler):
    """Writes a definition as its name, so that it equals its copy."""

    def reducer_override(self, value: Any) -> Any:
        is_definition = isinstance(value, _DEFINITION_TYPES) and value is not str
        return (str, (value.__name__,)) if is_definition else NotImplemented


def _serialize_content(value: object) -> bytes:
    pickler = _ContentPickler(buffer := io.BytesIO())
    pickler.fast = True  # with no memo, the bytes do not depend on which equal items are identical
    pickler.dump(value)
    return buffer.getvalue()
