"""A cache with one entry per name, for repeated simulations of one corpus, as in a fit."""

from collections.abc import Callable
from typing import Any, cast

_entries: dict[str, tuple[Any, Any]] = {}


def get_or_compute[Value](name: str, key: object, factory: Callable[[], Value]) -> Value:
    """Return the value cached under `name` if its key equals `key`; otherwise cache `factory()`.

    Each name holds one value, so memory use does not grow with the number of corpora.
    """
    entry = _entries.get(name)
    if entry is None or entry[0] != key:
        entry = _entries[name] = key, factory()
    return cast(Value, entry[1])
