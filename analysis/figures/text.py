"""The measurement and wrapping of text. Lengths are in inches."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from matplotlib.font_manager import FontProperties, findfont
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from firstwords.analysis.figures.export import ignore_missing_glyphs
from firstwords.analysis.figures.fonts import find_fonts

POINTS_PER_INCH = 72
_LINE_SPACING = 1.2  # of the font size

# The positions at which a line may break, in order of preference.
_BREAK_PATTERNS = (r"(?<= )", r"(?<=[=/,])|(?<=\.)(?=[^\W\d])", r"(?<=[_|-])", r"(?<=.)")


def get_literal_text_options(text: str, font: FontProperties) -> dict[str, Any]:
    """Return the Text properties with which `text` shows "$" literally and has every glyph."""
    options: dict[str, Any] = {"parse_math": False} if "$" in text else {}
    if not text.isascii():
        options["fontfamily"] = list(dict.fromkeys([*font.get_family(), *find_fonts(text)[0]]))
    return options


def set_literal_text(artist: Text, text: str, max_width: float = float("inf")) -> None:
    """Set the content of `artist` to `text`, wrapped at `max_width`."""
    font = artist.get_fontproperties()
    artist.set_text(wrap_text(text, max_width, font))
    artist.update(get_literal_text_options(text, font))


def measure_width(text: str, font: FontProperties) -> float:
    """Return the width of the longest line of `text`."""
    font = font.copy()  # a cache key must not be modified
    font.set_family(get_literal_text_options(text, font).get("fontfamily", font.get_family()))
    path = findfont(font)  # a generic family, such as "serif", depends on the rcParams
    return max(_measure_line(line, font, path) for line in text.split("\n"))


@lru_cache(maxsize=4096)
def _measure_line(line: str, font: FontProperties, _font_path: str) -> float:
    with ignore_missing_glyphs():
        width, _, _ = text_to_path.get_text_width_height_descent(line, font, ismath=False)
    return float(width) / POINTS_PER_INCH


def measure_height(text: str, font: FontProperties) -> float:
    """Return the height of the lines of `text`, which is 0 if it is empty."""
    line_count = len(text.splitlines())
    return line_count * _LINE_SPACING * font.get_size_in_points() / POINTS_PER_INCH


def wrap_text(text: str, max_width: float, font: FontProperties) -> str:
    """Wrap `text` at `max_width`, keeping its own line breaks.

    A condition's name breaks before its sweep cell if that takes no more lines. A word that does
    not fit breaks at its punctuation, or else between any two characters.
    """
    lines = []
    for paragraph in text.split("\n"):
        if not paragraph or measure_width(paragraph, font) <= max_width:
            lines.append(paragraph)
            continue
        parts = re.split(r" (?=\()", paragraph, maxsplit=1)
        by_part = [line for part in parts for line in _fill_lines(part, max_width, font)]
        filled = _fill_lines(paragraph, max_width, font)
        lines += by_part if len(by_part) <= len(filled) else filled
    return "\n".join(lines)


def _fill_lines(text: str, max_width: float, font: FontProperties) -> list[str]:
    lines = [""]
    for piece in _split_into_pieces(text, max_width, font):
        if lines[-1] and measure_width((lines[-1] + piece).rstrip(), font) > max_width:
            lines.append("")
        lines[-1] += piece
    return [line.rstrip() for line in lines]


def _split_into_pieces(
    text: str, max_width: float, font: FontProperties, level: int = 0
) -> Iterator[str]:
    """Yield consecutive pieces of `text` that fit in `max_width`, or are single characters."""
    for piece in filter(None, re.split(_BREAK_PATTERNS[level], text)):
        if level + 1 < len(_BREAK_PATTERNS) and measure_width(piece.rstrip(), font) > max_width:
            yield from _split_into_pieces(piece, max_width, font, level + 1)
        else:
            yield piece
