"""Tokenization of orthographic text."""

import re
import unicodedata

# CHILDES codes for unintelligible or untranscribed speech.
UNINTELLIGIBLE_CODES = frozenset({"xxx", "yyy", "www", "xx", "yy", "xxxx"})
_ANNOTATION_PATTERN = re.compile(r"\[[^\[\]]*\]")
# English and Dutch clipped words whose pronunciation depends on the leading apostrophe.
_CLIPPED_WORD_PATTERN = re.compile(r"'(?:em|cause|course|cuse|bout|gain|kay|til|[kmnt])|'n'")


class _TranslationTable(dict[int, str]):
    """A lazily filled table for `str.translate` that keeps only word characters."""

    def __missing__(self, code_point: int) -> str:
        # Map full-width forms to ASCII.
        character = chr(code_point - 0xFEE0 if 0xFF01 <= code_point <= 0xFF5E else code_point)
        category = unicodedata.category(character)
        self[code_point] = character if category[0] in "LMN" else "" if category == "Cf" else " "
        return self[code_point]


# Symbols such as "&" and "$" are pronounced, so they are kept and counted as unknown words.
_TRANSLATION_TABLE = _TranslationTable(
    zip(map(ord, "'’‘ʼ`´-‐‑&$%€£"), "''''''---&$%€£", strict=True)
)
_TRANSLATION_TABLE[ord("·")] = ""  # word-internal in Catalan, as in col·le


def tokenize_text(text: str) -> list[str]:
    """Return the words of `text` in lower case, without punctuation or [annotations]."""
    normalized = (
        _ANNOTATION_PATTERN.sub(" ", text).lower().translate(_TRANSLATION_TABLE).replace("--", " ")
    )
    return [word for token in normalized.split() if (word := _strip_punctuation(token))]


def find_annotations(text: str) -> list[str]:
    """Return the [annotations] that `tokenize_text` omits from `text`."""
    return _ANNOTATION_PATTERN.findall(text)


def _strip_punctuation(token: str) -> str:
    return token.rstrip("'") if _CLIPPED_WORD_PATTERN.fullmatch(token) else token.strip("'-")
