"""Shards: zip archives of Arrow tables, each with all the rows of some completed learners."""

import io
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, compress
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np
import pyarrow as pa

from firstwords.analysis.scoring.recorder import Columns

type LearnerKey = tuple[int, int]  # (condition index, replicate)
type Shard = Path | bytes  # a file in a run's directory, or its content in memory

_KEY_COLUMNS = ["condition", "replicate"]
_WRITE_OPTIONS = pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)


def serialize_shard(learners: Sequence[tuple[LearnerKey, dict[str, Columns]]]) -> bytes:
    """Return a shard of `learners`, each a key and its tables by name. Empty tables are omitted."""
    names = dict.fromkeys(name for _, tables in learners for name in tables)
    return _serialize_tables(
        (name, _build_table([(key, tables[name]) for key, tables in learners if name in tables]))
        for name in names
    )


def extract_shard(shards: Mapping[LearnerKey, Shard], condition_indices: Iterable[int]) -> bytes:
    """Return one shard of the learners that `shards` locates, under new `condition_indices`."""

    def select_rows(table: pa.Table, key: LearnerKey, condition_index: int) -> pa.Table:
        is_selected = [
            table[name].to_numpy() == value for name, value in zip(_KEY_COLUMNS, key, strict=True)
        ]
        rows = table.filter(np.all(is_selected, axis=0))
        return rows.set_column(0, "condition", pa.array(np.full(len(rows), condition_index)))

    new_indices = dict(zip(shards, condition_indices, strict=True))
    selections: dict[str, list[pa.Table]] = defaultdict(list)
    for shard in dict.fromkeys(shards.values()):
        with _open_archive(shard) as archive:
            for name in archive.namelist():
                table = pa.ipc.open_stream(archive.read(name)).read_all()
                selections[name] += [
                    select_rows(table, key, index)
                    for key, index in new_indices.items()
                    if shards[key] == shard
                ]
    return _serialize_tables(
        (name, pa.concat_tables(tables, promote_options="permissive"))
        for name, tables in selections.items()
    )


def _serialize_tables(tables: Iterable[tuple[str, pa.Table]]) -> bytes:
    buffer = io.BytesIO()
    with ZipFile(buffer, "w") as archive:
        for name, table in tables:
            if len(table):
                stream = pa.BufferOutputStream()
                with pa.ipc.new_stream(stream, table.schema, options=_WRITE_OPTIONS) as writer:
                    writer.write_table(table)
                archive.writestr(name, stream.getvalue().to_pybytes())
    return buffer.getvalue()


def _open_archive(shard: Shard) -> ZipFile:
    return ZipFile(shard if isinstance(shard, Path) else io.BytesIO(shard))


def _build_table(learners: list[tuple[LearnerKey, Columns]]) -> pa.Table:
    """Concatenate the learners' rows, with `condition` and `replicate` as the first columns."""
    keys, tables = zip(*learners, strict=True)
    row_counts = [len(next(iter(table.values()), ())) for table in tables]
    key_arrays = np.repeat(keys, row_counts, axis=0).T
    key_columns = dict(zip(_KEY_COLUMNS, key_arrays, strict=True))
    nonempty_tables = list(compress(tables, row_counts))
    value_columns = {
        name: _concatenate_columns([table[name] for table in nonempty_tables])
        for name in (nonempty_tables[0] if nonempty_tables else ())
    }
    return pa.table(key_columns | value_columns)


def _concatenate_columns(columns: list[Any]) -> Any:
    is_array = isinstance(columns[0], np.ndarray)
    return np.concatenate(columns) if is_array else list(chain.from_iterable(columns))


def read_shards(shards: Iterable[Shard], table_name: str) -> Iterator[pa.RecordBatchReader]:
    """Yield a reader of the table `table_name` for each of `shards` that contains it."""
    for shard in shards:
        with _open_archive(shard) as archive:
            if table_name in archive.namelist():
                yield pa.ipc.open_stream(archive.read(table_name))


def read_learner_keys(path: Path) -> list[LearnerKey]:
    """Return the keys of the learners in the shard at `path`, or [] if it is corrupt."""
    try:
        with ZipFile(path) as archive:
            if archive.testzip() is not None:
                return []
    except BadZipFile, EOFError:
        return []
    summary = next(read_shards([path], "summary")).read_all()
    return list(zip(*summary.select(_KEY_COLUMNS).to_pydict().values(), strict=True))
