"""Cache and data directories, abbreviated paths, and atomic writes."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import BinaryIO
from uuid import uuid4

from platformdirs import user_cache_path

TEMPORARY_SUFFIX = ".unfinished"


def get_cache_directory() -> Path:
    """Return the directory of compiled code and prepared speech, all of it reproducible."""
    return Path(os.environ.get("FIRSTWORDS_CACHE") or user_cache_path("firstwords"))


def get_data_directory() -> Path:
    """Return the directory of downloaded corpora."""
    return Path(os.environ.get("FIRSTWORDS_DATA") or get_cache_directory() / "corpora")


def abbreviate_paths(values: Iterable[object]) -> dict[str, str]:
    """Map each string in `values` to the fewest trailing path components that keep all distinct."""
    components = {value: PurePath(value).parts for value in values if isinstance(value, str)}
    for depth in range(1, max(map(len, components.values()), default=0)):
        suffixes = {path: "/".join(parts[-depth:]) for path, parts in components.items()}
        if len(set(suffixes.values())) == len(suffixes):
            return suffixes
    return {path: path for path in components}


@contextmanager
def write_atomically(path: Path) -> Iterator[BinaryIO]:
    """Yield a binary file that replaces `path` only after it is complete and flushed to disk.

    The temporary name is unique, so concurrent writers of one `path` cannot corrupt it.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f"{path.name}.{uuid4().hex[:12]}{TEMPORARY_SUFFIX}")
    try:
        with temporary_path.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def evict_oldest_files(directory: Path, pattern: str, max_bytes: int) -> None:
    """Delete the oldest files matching `pattern` in `directory` until they fit in `max_bytes`."""
    total_bytes = 0
    for path in sorted(directory.glob(pattern), key=lambda path: -path.stat().st_mtime):
        total_bytes += path.stat().st_size
        if total_bytes > max_bytes:
            path.unlink()
