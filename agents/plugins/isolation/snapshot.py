"""A pickled object from which independent copies are made."""

import io
import pickle
from collections.abc import Callable, Iterable
from typing import Any

from firstwords.agents.plugins.isolation.pickler import DefinitionPickler
from firstwords.agents.plugins.isolation.tables import has_equal_content


class Snapshot:
    """A source of independent copies of `root`, which must not change while copies are made.

    Args:
        root: The object to copy.
        user_module: The module of the user's class. Its package counts as the user's code even if
            it is installed.
        shared_objects: Objects that each copy refers to, and does not copy.
        shared_state: Objects that are not copied where a class, function or module refers to them.

    Raises:
        TypeError: If an attribute of `root` is an iterator whose position cannot be copied.

    >>> original = {"counts": [0]}
    >>> Snapshot(original, __name__).create_copy()["counts"].append(1)
    >>> original
    {'counts': [0]}
    """

    def __init__(
        self,
        root: Any,
        user_module: str,
        shared_objects: Iterable[object] = (),
        shared_state: Iterable[object] = (),
    ) -> None:
        self.shared_state = list(shared_state)
        buffer = io.BytesIO()
        pickler = DefinitionPickler(buffer, user_module, shared_objects, self.shared_state)
        pickler.dump((root, pickler.large_tables))  # the list is filled while `root` is pickled
        self._pickled, self._references = buffer.getvalue(), pickler.references
        self.large_tables = pickler.large_tables
        """The large values that are copied and belong to a class, a function or a module."""

    def create_copy(self) -> Any:
        """Return a new copy of `root`."""
        return self.create_copy_with_tables()[0]

    def find_unmodified_tables(self, use_copy: Callable[[Any], object]) -> list[Any]:
        """Call `use_copy` on a copy of `root`, and return the `large_tables` that it only read."""
        root, tables = self.create_copy_with_tables()
        use_copy(root)
        pairs = zip(self.large_tables, tables, strict=True)
        return [original for original, table in pairs if has_equal_content(original, table)]

    def create_copy_with_tables(self) -> Any:
        """Return a new copy of `root`, and its counterparts of `large_tables`."""
        values = [copier(value) if copier else value for value, copier in self._references]
        unpickler = pickle.Unpickler(io.BytesIO(self._pickled))
        unpickler.persistent_load = values.__getitem__  # type: ignore[method-assign]
        return unpickler.load()
