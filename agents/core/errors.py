"""The exceptions that are reported to users without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Invalid input from the user. The message names the file, the location and the fix."""


class StrategyError(InputError):
    """The failure of a user's strategy on the utterance at `utterance_index` in a batch."""

    def __init__(self, message: str, utterance_index: int = 0) -> None:
        super().__init__(message)
        self.utterance_index = utterance_index


def format_suggestion(value: str, choices: Iterable[str]) -> str:
    """Return a sentence that suggests the closest of `choices` to `value`, or lists them all."""
    names = list(dict.fromkeys(choices))
    if matches := get_close_matches(value.lower(), names, n=1):
        return f"Did you mean '{matches[0]}'?"
    return f"Choose from: {', '.join(names)}."
