"""The location in a scenario of an error that is raised while its corpora and lists are loaded."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import PurePath
from typing import Any, NamedTuple

from firstwords.agents.core.errors import InputError
from firstwords.agents.core.validation import KeyPath
from firstwords.scenarios.keys import ScenarioConfig

_MIN_VALUE_LENGTH = 3  # a shorter value, such as "es", can occur in a message by chance


class _Assignment(NamedTuple):
    """A key that a scenario sets: its name in its table, its location and its value."""

    name: str
    key_path: KeyPath
    value: Any


@contextmanager
def locate_errors(
    config: ScenarioConfig,
    table_paths: Sequence[KeyPath],
    cell: Mapping[str, Any] | None = None,
    default_key: str = "",
) -> Iterator[None]:
    """Prefix an InputError with the file and line of the key that its message names.

    Args:
        config: The scenario.
        table_paths: The tables whose keys can be the cause. If no key is named, the error is
            located at the first table.
        cell: The values of the swept keys, which replace those of the tables.
        default_key: The cause, if it is set and the message names no other key.
    """
    try:
        yield
    except InputError as error:
        assignments = [
            assignment
            for table_path in table_paths
            for assignment in _iter_assignments(config, table_path, cell or {})
        ]
        message = str(error)
        if (cause := _find_cause(message, assignments, default_key)) is None:
            raise config.source_map.create_error(table_paths[0], message) from None
        message = re.sub(rf"^(\w+\.)?{re.escape(cause.name)}: ", "", message)
        raise config.source_map.create_error(cause.key_path, message) from None


def _iter_assignments(
    config: ScenarioConfig, table_path: KeyPath, cell: Mapping[str, Any]
) -> Iterator[_Assignment]:
    """Yield the keys of the table at `table_path`: swept keys first, entries before their table."""
    for swept_key, value in cell.items():
        for target in config.resolve_key(swept_key):
            if target[:-1] == table_path:
                yield _Assignment(str(target[-1]), ("sweep", swept_key), value)
    table: Any = config.raw_config
    for part in table_path:
        table = (table.get(part) or {}) if isinstance(table, Mapping) else table[part]
    for name, value in table.items():
        if name in ("categories", "word_lists"):
            for entry_name, entry in value.items():
                yield _Assignment(f"{name}.{entry_name}", (*table_path, name, entry_name), entry)
        yield _Assignment(name, (*table_path, name), value)


def _find_cause(
    message: str, assignments: Sequence[_Assignment], default_key: str
) -> _Assignment | None:
    """Return the assignment whose name or value comes first in `message`.

    A name at the start of `message` takes precedence over a value, and a value over a later name.
    """
    ranks: dict[int, tuple[int, int]] = {}
    for index, (name, _, value) in enumerate(assignments):
        name_offset = _find_term(name, message)
        value_offsets = (_find_term(text, message) for text in _iter_texts(value))
        value_offset = min((offset for offset in value_offsets if offset is not None), default=None)
        if re.match(rf"(\w+\.)?{re.escape(name)}(?![\w./-])", message):
            ranks[index] = 0, 0
        elif name == default_key:  # most messages about other keys also cite the corpus
            ranks[index] = 3, 0
        elif value_offset is not None:
            ranks[index] = 1, value_offset
        elif name_offset is not None:
            ranks[index] = 2, name_offset
    return assignments[min(ranks, key=ranks.__getitem__)] if ranks else None


def _find_term(term: str, message: str) -> int | None:
    """Return the offset of `term` in `message`, unless it is part of a longer word or path."""
    match = re.search(rf"(?<![\w-]){re.escape(term)}(?![\w/\\-]|\.\w)", message)
    return match.start() if match else None


def _iter_texts(value: Any) -> Iterator[str]:
    """Yield the strings in `value`. A path is reduced to its last component."""
    if isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _iter_texts(item)
    elif (
        isinstance(value, str | PurePath) and len(name := PurePath(value).name) >= _MIN_VALUE_LENGTH
    ):
        yield name
