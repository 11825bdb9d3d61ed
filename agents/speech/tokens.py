"""Utterances as arrays of word ids, processed in partitions to bound memory use."""

from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from firstwords.agents.core.arrays import Flags, Ids, Offsets, compute_offsets, gather_row_indices

PARTITION_SIZE = 1 << 19  # array elements


def iter_partition_slices(offsets: Offsets) -> Iterator[slice]:
    """Yield slices of the rows that `offsets` delimits, of about `PARTITION_SIZE` elements each."""
    starts = np.searchsorted(
        offsets, np.arange(PARTITION_SIZE, offsets[-1], PARTITION_SIZE)
    ).tolist()
    return (slice(*bounds) for bounds in pairwise(sorted({0, *starts, len(offsets) - 1})))


class Tokens(NamedTuple):
    """Word tokens by utterance: those of utterance `u` are `ids[offsets[u]:offsets[u + 1]]`."""

    ids: Ids
    offsets: Offsets

    def iter_partitions(self) -> Iterator[Self]:
        """Yield consecutive ranges of utterances. Their `ids` are views, not copies."""
        for rows in iter_partition_slices(self.offsets):
            offsets = self.offsets[rows.start : rows.stop + 1]
            yield type(self)(self.ids[offsets[0] : offsets[-1]], offsets - offsets[0])

    def select_utterances(self, indices: NDArray[np.integer[Any]]) -> Self:
        """Return the utterances at `indices`, in that order."""
        offsets = compute_offsets(np.diff(self.offsets)[indices])
        ids = np.empty(offsets[-1], np.int32)
        for rows in iter_partition_slices(offsets):
            positions, _ = gather_row_indices(self.offsets, indices[rows])
            ids[offsets[rows.start] : offsets[rows.stop]] = self.ids[positions]
        return type(self)(ids, offsets)

    def flag_utterances_containing(self, type_mask: Flags) -> Flags:
        """Return, for each utterance, whether it has a word whose entry in `type_mask` is true."""
        masks = (
            np.diff(compute_offsets(type_mask[partition.ids])[partition.offsets]) > 0
            for partition in self.iter_partitions()
        )
        return np.concatenate([np.zeros(0, np.bool_), *masks])

    def count_tokens_by_type(self, type_count: int) -> Offsets:
        """Return the token count of each word id below `type_count`."""
        counts = np.zeros(type_count, np.int64)
        for partition in self.iter_partitions():
            counts += np.bincount(partition.ids, minlength=type_count)
        return counts

    def replace_words(self, replacements: Sequence[Sequence[int]]) -> Self:
        """Return a copy in which each word id `w` is replaced by the ids `replacements[w]`."""
        table = Tokens(
            np.fromiter(chain(*replacements), np.int32), compute_offsets(map(len, replacements))
        )
        replaced = table.select_utterances(self.ids)
        return type(self)(replaced.ids, replaced.offsets[self.offsets])

    def renumber_types(self, type_count: int) -> list[int]:
        """Renumber `ids` in place by first occurrence, and return the old id of each new id.

        Every old id must be below `type_count`.
        """
        old_ids = list(
            dict.fromkeys(
                chain.from_iterable(
                    _list_distinct_ids(partition.ids) for partition in self.iter_partitions()
                )
            )
        )
        id_map = np.zeros(type_count, np.int32)
        id_map[old_ids] = np.arange(len(old_ids))
        for partition in self.iter_partitions():
            partition.ids[:] = id_map[partition.ids]
        return old_ids


def _list_distinct_ids(ids: Ids) -> list[int]:
    """Return the distinct values of `ids` in order of first occurrence."""
    first_indices = np.full(ids.max(initial=0) + 1, len(ids))
    np.minimum.at(first_indices, ids, np.arange(len(ids)))
    return list(ids[np.sort(first_indices[first_indices < len(ids)])].tolist())
