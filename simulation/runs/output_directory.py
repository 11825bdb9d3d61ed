"""A run's output directory while it is written: its lock, its shards and its manifest."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO

from filelock import FileLock, Timeout

from firstwords.agents.core.errors import InputError
from firstwords.agents.core.files import TEMPORARY_SUFFIX, write_atomically
from firstwords.analysis.results.files import (
    MANIFEST_FILENAME,
    is_run_directory,
    read_manifest,
    sanitize_filename,
)
from firstwords.analysis.results.tables import TABLE_NAMES
from firstwords.simulation.execution.shards import LearnerKey, Shard, read_learner_keys
from firstwords.simulation.runs.fingerprint import (
    describe_fingerprint_changes,
    is_comparable_fingerprint,
)

_SHARD_DIRECTORY = "parts"
_LOCK_FILENAME = ".lock"
_IGNORED_FILENAMES = {_LOCK_FILENAME, ".DS_Store"}  # a directory with only these counts as empty

# What `write_atomically` appends to the name of the file that it is writing.
_TEMPORARY_PATTERN = rf"\.[0-9a-f]{{12}}{re.escape(TEMPORARY_SUFFIX)}"
_MANIFEST_PATTERN = re.escape(MANIFEST_FILENAME)
_TABLE_PATTERN = f"({'|'.join(TABLE_NAMES)})"
_FILENAME_PATTERNS = {  # the files that a run writes, by subdirectory
    ".": rf"{_MANIFEST_PATTERN}|report\.html|{_TABLE_PATTERN}\.parquet",
    "baseline": rf"{_TABLE_PATTERN}\.parquet",
    "null": rf"{_TABLE_PATTERN}\.parquet",
    "csv": rf"(null_)?{_TABLE_PATTERN}\.csv",
    "figures": r".+\.(png|pdf|csv\.gz)",
    "tables": r".+\.csv(\.gz)?",
    "latex": r".+\.tex",
    _SHARD_DIRECTORY: r"\d+-\d+\.zip",
}


def find_default_output_directory(manifest: dict[str, Any]) -> Path:
    """Return the first of `runs/NAME`, `runs/NAME-2`, ... that can hold the run of `manifest`."""
    name = sanitize_filename(manifest["name"])
    paths = (Path("runs", f"{name}-{suffix}" if suffix > 1 else name) for suffix in count(1))
    return next(path for path in paths if _find_conflict(path, manifest) is None)


def list_shard_paths(directory: Path) -> list[Path]:
    """Return the paths of the shards of the run in `directory`, including corrupt ones."""
    return list((directory / _SHARD_DIRECTORY).glob("*.zip"))


@contextmanager
def lock_output_directory(path: Path, manifest: dict[str, Any]) -> Iterator[OutputDirectory]:
    """Lock the directory `path` for the run of `manifest`, and delete stale temporary files.

    Raise InputError if it is locked, or unless it is new, is empty or holds the same run.
    """
    _reject_conflict(path, manifest)
    path.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path / _LOCK_FILENAME)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(
            f"another run is writing to {path}. Wait, or choose another --out."
        ) from None
    try:
        _reject_conflict(path, manifest)  # another run may have written since the first check
        _delete_temporary_files(path)
        yield OutputDirectory(path, manifest)
    finally:
        lock.release()


class OutputDirectory:
    """A locked directory. A finished run is unchanged until an enlarged run's tables are ready."""

    def __init__(self, path: Path, manifest: dict[str, Any]) -> None:
        self.path, self._manifest = path, manifest
        stored = read_manifest(path) if is_run_directory(path) else {"complete": False}
        self.has_new_learners = not stored["complete"] or stored["sizes"] != manifest["sizes"]
        if not stored["complete"]:
            self._write_manifest(is_complete=False)

    def write_shard(self, name: str, content: bytes) -> Path:
        """Write a shard atomically, and return its path."""
        with write_atomically(path := self.path / _SHARD_DIRECTORY / f"{name}.zip") as file:
            file.write(content)
        return path

    def find_completed_shards(self) -> dict[LearnerKey, Shard]:
        """Return the shard of each completed learner. Delete any corrupt shard."""
        shards: dict[LearnerKey, Shard] = {}
        for path in list_shard_paths(self.path):
            if not (learner_keys := read_learner_keys(path)):
                path.unlink()
            shards |= dict.fromkeys(learner_keys, path)
        return shards

    @contextmanager
    def finalize_tables(self) -> Iterator[Callable[[str], BinaryIO]]:
        """Yield a function that opens a table's file. On exit, all are renamed into position.

        The manifest marks the run as incomplete while old and new tables are mixed.
        """
        with ExitStack() as stack:
            yield lambda name: stack.enter_context(write_atomically(self.path / name))
            self._write_manifest(is_complete=False)
        self._write_manifest(is_complete=True)

    def _write_manifest(self, is_complete: bool) -> None:
        manifest = self._manifest | {"complete": is_complete}
        with write_atomically(self.path / MANIFEST_FILENAME) as file:
            file.write(json.dumps(manifest, indent=1, ensure_ascii=False).encode())


def _delete_temporary_files(path: Path) -> None:
    """Delete the temporary files that a killed run left in `path`, which must be locked."""
    for subdirectory, pattern in _FILENAME_PATTERNS.items():
        for entry in (path / subdirectory).glob(f"*{TEMPORARY_SUFFIX}"):
            if _is_temporary_file(entry, pattern):
                entry.unlink(missing_ok=True)


def _is_temporary_file(path: Path, filename_pattern: str) -> bool:
    """Return whether `write_atomically` made `path`, for a name matching `filename_pattern`."""
    match = re.fullmatch(f"({filename_pattern}){_TEMPORARY_PATTERN}", path.name)
    return match is not None and path.is_file(follow_symlinks=False)


def _reject_conflict(path: Path, manifest: dict[str, Any]) -> None:
    if conflict := _find_conflict(path, manifest):
        raise InputError(f"{path} {conflict}. Nothing was changed; choose another --out.")


def _find_conflict(path: Path, manifest: dict[str, Any]) -> str | None:
    """Return why the run of `manifest` cannot be written to `path`, or None if it can."""
    if path.is_file():
        return "is a file"
    if not path.is_dir() or all(
        entry.name in _IGNORED_FILENAMES or _is_temporary_file(entry, _MANIFEST_PATTERN)
        for entry in path.iterdir()
    ):
        return None
    if not is_run_directory(path):
        is_damaged = (path / MANIFEST_FILENAME).exists() and (path / _SHARD_DIRECTORY).is_dir()
        return f"has a damaged {MANIFEST_FILENAME}" if is_damaged else "has files and is not a run"
    stored = read_manifest(path, allow_newer_format=True)
    if not (stored["complete"] or list_shard_paths(path) or any(path.glob("*.parquet"))):
        return None  # the run failed before any learner finished, so no result can be lost
    if not is_comparable_fingerprint(stored["identity"]):
        release = f"firstwords {stored['versions']['firstwords']}"
        if stored["complete"]:
            return f"holds a run of {release}, which only that release can enlarge or rerun"
        return f"holds an unfinished run of {release}, which only that release can resume"
    if changes := describe_fingerprint_changes(manifest["identity"], stored["identity"]):
        return f"holds a different run (what differs: {changes})"
    sizes = zip(manifest["sizes"], stored["sizes"], strict=True)
    if stored["complete"] and any(size < stored_size for size, stored_size in sizes):
        return "holds the same run with more learners"
    return None
