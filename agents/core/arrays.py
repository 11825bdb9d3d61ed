"""Array type aliases, and ragged arrays stored as concatenated items with row offsets."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Ids = NDArray[np.int32]
type Flags = NDArray[np.bool_]
type Offsets = NDArray[np.int64]
type Floats = NDArray[np.float64]


def compute_offsets(lengths: Iterable[int] | Offsets) -> Offsets:
    """Return the start offset of each row of the given `lengths`, followed by the total length."""
    counts = lengths if isinstance(lengths, np.ndarray) else np.fromiter(lengths, np.int64)
    return np.concatenate(([0], np.cumsum(counts)), dtype=np.int64)


def concatenate_arrays(arrays: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """Return the concatenation of `arrays`, or the only one of them without a copy."""
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


def gather_row_indices(offsets: Offsets, rows: NDArray[np.integer[Any]]) -> tuple[Offsets, Offsets]:
    """Return the item indices of `rows` in a ragged array, and the gathered rows' new offsets."""
    starts = offsets[rows]
    lengths = offsets[rows + 1] - starts
    gathered_offsets = compute_offsets(lengths)
    indices = np.repeat(starts - gathered_offsets[:-1], lengths) + np.arange(gathered_offsets[-1])
    return indices, gathered_offsets


def append_rows(array: NDArray[Any], row_count: int, new_rows: NDArray[Any]) -> NDArray[Any]:
    """Return an array that starts with `array[:row_count]` and `new_rows`, plus spare capacity.

    An `array` without spare capacity is copied and never modified, so it may be shared.
    """
    if row_count + len(new_rows) > len(array):
        resized = np.zeros((3 * (row_count + len(new_rows)) // 2, *array.shape[1:]), array.dtype)
        resized[:row_count] = array[:row_count]
        array = resized
    array[row_count : row_count + len(new_rows)] = new_rows
    return array
