"""The location of a scenario's keys, for error messages: a file and line, or a `--set` option."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from firstwords.agents.core.errors import InputError
from firstwords.agents.core.validation import ErrorFactory, KeyPath


@dataclass(frozen=True)
class SourceMap:
    """A mapping from key paths, such as `("cohort", 0, "beam")`, to source locations.

    Attributes:
        name: The file name, or the label of a dict.
        text: The TOML text; empty for a dict.
        has_single_caregiver_table: Whether the source has `[caregiver]`, not `[[caregiver]]`.
        origins: For each assigned key path, `("--set", key)` or `("sweep", key)`.
    """

    name: str
    text: str = ""
    has_single_caregiver_table: bool = False
    origins: Mapping[KeyPath, KeyPath] = field(default_factory=dict)

    def get_origin(self, key_path: KeyPath) -> KeyPath:
        """Return the override or swept key that assigned `key_path`, or else `key_path`."""
        return self.origins.get(key_path, key_path)

    def create_error(self, key_path: KeyPath, message: str) -> InputError:
        """Return an InputError that prefixes `message` with the location of `key_path`."""
        for target, origin in self.origins.items():
            if key_path[: len(target)] == target:
                return self.create_error(origin, message)
        match key_path:
            case ("--set", key):
                return InputError(f"{self.name}, --set {key}: {message}")
            case ("caregiver", _, *suffix) if self.has_single_caregiver_table:
                key_path = ("caregiver", *suffix)
        line_number = self._find_line_number(key_path)
        dotted_key = ".".join(str(part + 1 if isinstance(part, int) else part) for part in key_path)
        location = [self.name, f"line {line_number}" if line_number else "", dotted_key]
        return InputError(f"{', '.join(filter(None, location))}: {message}")

    def make_error_factory(self, *prefix: str | int) -> ErrorFactory:
        """Return a `create_error` whose key paths are relative to `prefix`."""
        return lambda key_path, message: self.create_error((*prefix, *key_path), message)

    def _find_line_number(self, key_path: KeyPath) -> int | None:
        """Return the line number of `key_path`, or else of its nearest enclosing table."""
        first_lines = dict(reversed(list(self._scan_keys())))
        parts = tuple(".".join(map(str, key_path)).lower().split("."))
        prefixes = (parts[:length] for length in range(len(parts), 0, -1))
        return next((first_lines[prefix] for prefix in prefixes if prefix in first_lines), None)

    def _scan_keys(self) -> Iterator[tuple[tuple[str, ...], int]]:
        """Yield the lowercase path and the line number of each table header and key in `text`."""
        table_path: tuple[str, ...] = ()
        array_indices: dict[tuple[str, ...], int] = {}
        lines = re.sub(r"[ \t\"']", "", self.text.lower()).split("\n")
        for line_number, line in enumerate(lines, 1):
            if header := re.match(r"\[(\[)?([\w.-]+)\]", line):
                table_path = tuple(header[2].split("."))
                if header[1]:
                    array_indices[table_path] = array_indices.get(table_path, -1) + 1
                    table_path = (*table_path, str(array_indices[table_path]))
                yield table_path, line_number
            elif key := re.match(r"([^#=]+)=", line):
                yield (*table_path, *key[1].split(".")), line_number


def strip_error_location(error: Exception) -> str:
    """Return the message of `error` without its location in an internally generated scenario."""
    return re.sub(r"^the scenario[^:]*: ", "", str(error))
