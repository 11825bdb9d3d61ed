"""Parser that reduces a CHAT main tier to its spoken words."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Sequence
from functools import lru_cache

from firstwords.agents.core.limits import MAX_UTTERANCE_UNITS
from firstwords.agents.speech.phonology.languages import is_same_language, normalize_language_code
from firstwords.agents.speech.readers.transcript import MIXED_LANGUAGE
from firstwords.agents.speech.spelling.orthography import UNINTELLIGIBLE_CODES, tokenize_text

# A reduced form and its full form stay one token, "wouldja=would+you", until dictionary lookup.
FULL_FORM_SEPARATOR, WORD_JOINER = "=", "+"
TOKEN_CACHE_SIZE = 1 << 17  # entries

_SCOPED_MARKUP = re.compile(r"[\[<>\x15•↫]|@s")  # without it, tokens can be cleaned independently
_UNSPOKEN_SPAN = re.compile(r"\x15[^\x15]*\x15|•[^•]*•|↫[^↫]*↫")  # time bullets, stuttered onsets
_TOKEN = re.compile(r"\[[^\[\]]*\]|\+<|[<>]|[^\s<>\[\]]+")
_REPETITION = re.compile(r"\[[x×] ?(\d{1,9})\]", re.I)
_REPLACEMENT = re.compile(r"\[::? ?([^=].*)\]")
_PRECODE = re.compile(r"\[- ?(\w+)\]")
_SECOND_LANGUAGE = re.compile(r"@s\b(?::([\w+&]+))?")
# Pauses such as (1:02.5), overlap brackets, part-of-speech tags, and prosodic symbols that Unicode
# classifies as letters.
_ANNOTATION = re.compile(r"\([\d:.]+\)|[⌈⌉⌊⌋]\d?|\$[a-z].*|[ˈˌἩἡ\u02d0]|Ϋ")
_ACRONYM = re.compile(r"^[A-Z](?:_[A-Z])+$")  # U_S_A
_FILLER = re.compile(r"[aeou]+h+|u+h*m+|e+r+m*|e+m+|h+m+|m+h*m+|u+h+u+h|h+u+h+")


def parse_main_tier(
    tier: str, language: str = "", declared_languages: Sequence[str] = ()
) -> tuple[str, str]:
    """Return the spoken words of `tier` and their language, which defaults to `language`.

    `declared_languages` are those of @Languages, to which a bare @s refers.
    Keep retraced words, remove comments, and expand repetitions such as `[x 3]`. Raise
    OverflowError, with the repetition code as its argument, if an expansion would exceed
    `MAX_UTTERANCE_UNITS` words.

    >>> parse_main_tier("<the ball> [/] the &+b ball &=laughs .", "en")
    ('the ball the ball', 'en')
    """
    if not _SCOPED_MARKUP.search(tier):
        return " ".join(filter(None, map(_clean_token, tier.split()))), language
    if precode := _PRECODE.search(tier):
        language = normalize_language_code(precode[1])
    words: list[str] = []
    token_languages: list[str] = []  # per spoken token
    token_starts: list[int] = []  # per spoken token: its index in `words`
    group_starts: list[int] = []
    scope_start = 0  # index of the word or <group> that a following code applies to
    for token in _TOKEN.findall(_UNSPOKEN_SPAN.sub("", tier)):
        if token == "<":
            group_starts.append(len(words))
        elif token == ">":
            scope_start = group_starts.pop() if group_starts else scope_start
        elif token[0] != "[":
            scope_start = len(words)
            if spoken_text := _clean_token(token):
                token_starts.append(len(words))
                words += spoken_text.split()
                token_languages.append(_parse_token_language(token, language, declared_languages))
        elif token.startswith("[@s"):
            scope_index = bisect_left(token_starts, scope_start)
            token_languages[scope_index:] = [
                _parse_token_language(token, language, declared_languages)
            ] * (len(token_starts) - scope_index)
        elif repetition := _REPETITION.fullmatch(token):
            copy_count = int(repetition[1]) - 1
            if len(words) + copy_count * (len(words) - scope_start) > MAX_UTTERANCE_UNITS:
                raise OverflowError(token)
            words += words[scope_start:] * copy_count
        elif replacement := _REPLACEMENT.fullmatch(token):
            words[scope_start:] = _attach_full_form(words[scope_start:], replacement[1])
    if len(set(token_languages)) > 1:
        return " ".join(words), MIXED_LANGUAGE
    return " ".join(words), next(iter(token_languages), language)


def _attach_full_form(spoken_words: list[str], replacement: str) -> list[str]:
    """Combine `spoken_words` and `replacement` into one token, if both are intelligible."""
    full_words = " ".join(map(_clean_token, replacement.split())).split()
    is_unintelligible = not UNINTELLIGIBLE_CODES.isdisjoint(spoken_words + full_words)
    if (
        not spoken_words
        or not full_words
        or is_unintelligible
        or any(FULL_FORM_SEPARATOR in word for word in spoken_words)
    ):
        return spoken_words
    return [WORD_JOINER.join(spoken_words) + FULL_FORM_SEPARATOR + WORD_JOINER.join(full_words)]


def _parse_token_language(token: str, language: str, declared_languages: Sequence[str]) -> str:
    """Return the language of `token`, given the utterance's `language`.

    A bare @s is the other of the first two `declared_languages`. It counts as mixed if there is no
    such language, as does a blend such as @s:eng+spa.
    """
    if not (match := _SECOND_LANGUAGE.search(token)):
        return language
    if not match[1]:
        others = [code for code in declared_languages[:2] if not is_same_language(code, language)]
        return others[0] if len(others) == 1 else MIXED_LANGUAGE
    code = normalize_language_code(match[1]) if match[1].isalpha() else MIXED_LANGUAGE
    return language if is_same_language(code, language) else code


@lru_cache(maxsize=TOKEN_CACHE_SIZE)
def _clean_token(token: str) -> str:
    """Return the space-separated spoken words of `token`, or "" if it has none."""
    token = _ACRONYM.sub(lambda match: match[0].replace("_", "") + "@k", token)
    token = _SECOND_LANGUAGE.sub("", _ANNOTATION.sub("", token)).lower().lstrip('“"‹〔°')
    if token.startswith(("&=", "&*", "&{", "&}", "&+", "0", "#")) or re.search(r"@sl\b", token):
        return ""  # events, interposed words, fragments, omitted words, older pauses, sign language
    components = re.split(r"[+_,;.!?—–…„‡]", token.lstrip("&-~"))
    text = " ".join(word for component in components for word in _expand_special_form(component))
    if not token.startswith("&") or token.startswith("&-") or _FILLER.fullmatch(text):
        return text
    # Older CHAT marks fragments with a bare &. A dictionary would pronounce &~st as "street".
    is_nonword = token.startswith("&~") and len(text) > 1 and re.search("[aeiouy]|[^ -~]", text)
    return text if is_nonword else ""


def _expand_special_form(component: str) -> list[str]:
    """Return the words of `component`, spelling out letters marked with @l, @ls or @k."""
    stem, _, marker = component.partition("@")
    # Any other symbol inside a word is prosodic markup, not a word boundary.
    word = "".join(
        char for char in stem if unicodedata.category(char)[0] in "LMN" or char in "'’-&"
    )
    if len(word) == 1 and re.match(r"l['’-]?s\b", marker):
        return [f"{word}'s"]
    if re.match(r"k\b", marker) or (len(word) == 1 and re.match(r"l\b", marker)):
        # The dictionary lists the letter name as "a." and the article as "a".
        return ["a." if letter == "a" else letter for letter in word if letter.isalnum()]
    return tokenize_text(word)
