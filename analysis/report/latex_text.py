"""Conversion of text to LaTeX source that compiles with pdflatex and no packages."""

import re
import unicodedata
from functools import cache

_GREEK_NAMES: dict[str, str] = {
    **dict(zip("αβγδεζηθικλμνξπρστυφχψω", (
        *("alpha", "beta", "gamma", "delta", "varepsilon", "zeta", "eta", "theta", "iota", "kappa"),
        *("lambda", "mu", "nu", "xi", "pi", "rho", "sigma", "tau", "upsilon", "phi", "chi", "psi"),
        "omega",
    ), strict=True)),
    **{"Δ": "Delta", "Σ": "Sigma", "Ω": "Omega"},
}  # fmt: skip
_MATH_SYMBOLS = {
    **{letter: f"\\{name}" for letter, name in _GREEK_NAMES.items()},
    **{"−": "-", "<": "<", ">": ">", "|": "|", "′": "'", "²": "^2", "±": r"\pm", "×": r"\times"},
    **{"÷": r"\div", "≤": r"\leq", "≥": r"\geq", "→": r"\rightarrow", "·": r"\cdot"},
}
_REPLACEMENTS = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"${symbol}$" for character, symbol in _MATH_SYMBOLS.items()},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{'"': r"\texttt{\char34}", "`": r"\`{}", "–": "--", "—": "---", "…": r"\ldots{}"},
    **{"“": "``", "”": "''", "‘": "{`}", "’": "'", "ˈ": "'", "¡": "!`", "¿": "?`"},
    **{"ß": r"\ss{}", "æ": r"\ae{}", "Æ": r"\AE{}", "œ": r"\oe{}", "Œ": r"\OE{}"},
    **{"ø": r"\o{}", "Ø": r"\O{}", "ł": r"\l{}", "Ł": r"\L{}", "ı": r"\i{}"},
}
# The accent command of each combining mark that LaTeX's default font encoding has.
_ACCENTS: dict[str, str] = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327",
        "`'^~=u.\"rHvdc",
        strict=True,
    )
)
_MAX_UNBROKEN_LENGTH = 16
_LINE_BREAK_PATTERN = re.compile(r"(?<=[=/|_])(?=\S)|(?<=[a-z][.-])(?=[a-z])")


def split_at_line_breaks(word: str) -> list[str]:
    """Split a long `word` where a line may break: after a separator, or else within a long run."""
    if len(word) <= _MAX_UNBROKEN_LENGTH:
        return [word]
    return [
        part[start : start + _MAX_UNBROKEN_LENGTH]
        for part in _LINE_BREAK_PATTERN.split(word)
        for start in range(0, len(part), _MAX_UNBROKEN_LENGTH)
    ]


def escape_latex(text: str, allow_word_breaks: bool = False) -> str:
    r"""Return LaTeX source that prints `text` literally, on one line of source.

    pdflatex prints a character that it has no glyph for, such as one of the IPA, as its code point.
    XeLaTeX and LuaLaTeX print the character.

    >>> print(escape_latex("a_b & 50% of A′ −1"))
    a\_b \& 50\% of A$'$ $-$1
    """
    words = [
        r"\allowbreak{}".join(
            "".join(map(_escape_character, part))
            for part in (split_at_line_breaks(word) if allow_word_breaks else [word])
        )
        # Two hyphens or apostrophes would form a ligature, so an empty group separates them.
        for word in re.sub(r"(?<=-)(?=-)|(?<=')(?=')", "\0", _normalize_text(text)).split()
    ]
    source = " ".join(words)
    # At the start of a row, these would be an argument of the preceding command.
    return "{}" + source if source.startswith(("[", "*", "(")) else source


def find_unsupported_characters(text: str) -> set[str]:
    """Return the characters of `text` that pdflatex prints as code points."""
    return {
        character
        for character in set("".join(_normalize_text(text).split()))
        if _translate_character(character) is None
    }


def _normalize_text(text: str) -> str:
    """Return `text` in composed form, with a space for each control character."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", unicodedata.normalize("NFC", text))


@cache
def _escape_character(character: str) -> str:
    if character == "\0":
        return "{}"
    fallback = rf"{{\ifdefined\Umathchar {character}\else[U+{ord(character):04X}]\fi}}"
    return _translate_character(character) or fallback


def _translate_character(character: str) -> str | None:
    """Return the pdflatex source of `character`, or None if the default fonts cannot print it."""
    if character in _REPLACEMENTS:
        return _REPLACEMENTS[character]
    if character.isascii():
        return character
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and letter.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{letter}}}"
    return None
