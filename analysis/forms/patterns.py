"""Parsing of tracked forms, categories and word lists into patterns over a household's units.

In a form, "-" between two parts is a missed boundary, "|" is a false boundary, and a space is a
boundary that was cut correctly. A hyphen at either end means that the form starts or ends inside a
word. A part is a string of letters, `*` for any string, or `{name}` for an entry of a word list. A
form of one part is a homophone of that word that is cut out of a longer word.
"""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple
from unicodedata import normalize

from firstwords.agents.core.errors import InputError, format_suggestion
from firstwords.agents.speech.readers.list_files import read_list_file
from firstwords.analysis.categories import ERROR_CATEGORIES, ERROR_KINDS, UNCLASSIFIED
from firstwords.analysis.forms.coverage import select_corpora_for_list
from firstwords.analysis.forms.phonetic_index import PhoneticIndex, SymbolSequence

WILDCARD = "*"
_MAX_WILDCARDS_PER_WORD = 2  # each one multiplies the number of alignments
_PART_REGEX = r"(?:\*|\{[^{}]+\}|[^-|*{} ]+)"
_FORM_REGEX = re.compile(rf"(-?)({_PART_REGEX}(?:[-| ]{_PART_REGEX})*)(-?)")
_ASCII_PUNCTUATION = str.maketrans("’‘ʼ‐‑–", "'''---")

type WordLists = Mapping[str, Sequence[str]]
type Piece = tuple[SymbolSequence, ...] | None  # the allowed pronunciations; None allows any
type Pattern = tuple[PatternSegment, ...]  # one segment per gold word, in order
# The patterns of a group, which is a tracked form or a category, are counted together. Each is
# mapped to the indices of the caregivers whose pronunciation it has.
type PatternGroup = dict[Pattern, tuple[int, ...]]
type NamedPatterns = dict[str, PatternGroup]


class _UnpronounceableError(InputError):
    """A part of a form has no pronunciation in one corpus."""


class _AbsentPieceError(_UnpronounceableError):
    """A part of a form is a piece of no word of one corpus."""


class PatternSegment(NamedTuple):
    """The part of a pattern that lies in one gold word. There is a cut between its `pieces`."""

    pieces: tuple[Piece, ...]
    is_word_initial: bool | None  # None if unconstrained
    is_word_final: bool | None
    has_cut_after: bool


class FormDefinitions(NamedTuple):
    """A scenario's tracked forms and user-defined categories, parsed for one household."""

    tracked_patterns: NamedPatterns
    category_patterns: NamedPatterns


def read_word_lists(sources: Mapping[str, str | Sequence[str]], forms: Sequence[str]) -> WordLists:
    """Return the distinct words of each list, by normalized lower-case name.

    `sources` maps each name to a file path or to the words. Raise InputError if a list is empty,
    has a duplicate name, or is used by none of `forms`.
    """
    used_names = {name for form in forms for name in find_word_list_names(form)}
    word_lists = {}
    for name, source in sources.items():
        key = normalize_form_text(name).lower()
        if key in word_lists:
            raise InputError(f"two word lists have the name '{key}'. Rename one.")
        if key not in used_names:
            raise InputError(
                f"the word list '{name}' is unused. Write {{{name}}} in a category or a "
                "tracked form, or remove the list."
            )
        lines = (
            [line for _, line in read_list_file(source, ["word"]).entries]
            if isinstance(source, str)
            else source
        )
        words = normalize_form_text(" ".join(lines)).replace(",", " ").replace(";", " ").split()
        word_lists[key] = list(dict.fromkeys(filter(None, (word.strip('-"') for word in words))))
        if not word_lists[key]:
            raise InputError(f"the word list '{name}' is empty. Add at least one word.")
    return word_lists


class FormParser:
    """Parses forms into patterns, in the pronunciation of each caregiver of a household.

    Args:
        phonetic_indices: One per caregiver.
        word_lists: The lists that forms may name.
        is_one_child: Whether the speech is that to one child of a larger corpus, so that a piece
            of no word is not an error.
        can_add_speech: Whether caregivers may say words that their corpora lack, so that a word
            list need not match those.
    """

    def __init__(
        self,
        phonetic_indices: Sequence[PhoneticIndex],
        word_lists: WordLists,
        *,
        is_one_child: bool = False,
        can_add_speech: bool = False,
    ) -> None:
        self._phonetic_indices, self._word_lists = phonetic_indices, word_lists
        self._is_one_child, self._can_add_speech = is_one_child, can_add_speech
        self._get_list_caregivers = cache(self._select_list_caregivers)

    def parse_definitions(
        self, tracked_forms: Sequence[str], categories: Mapping[str, Sequence[str]]
    ) -> FormDefinitions:
        """Parse `tracked_forms`, and the forms of each of `categories`.

        Raise InputError if a form is invalid or no caregiver can pronounce it, or if a category has
        a reserved name or a form that describes no error.
        """
        category_patterns: NamedPatterns = {}
        reserved_names = *ERROR_KINDS, *ERROR_CATEGORIES, UNCLASSIFIED
        for name, forms in categories.items():
            if name.lower() in reserved_names or name.endswith("_boundaries"):
                raise InputError(
                    f"the category name '{name}' is reserved for the result tables. Rename it."
                )
            group = category_patterns[name] = {}
            for form in forms:
                for pattern, indices in self._parse_form(form).items():
                    if not is_error_pattern(pattern):
                        raise InputError(
                            f"'{form}' is a correct segmentation, so it matches no error for the "
                            f"category '{name}'. Use - for a missed boundary, or | for a false one."
                        )
                    group[pattern] = tuple(sorted({*group.get(pattern, ()), *indices}))
        tracked_patterns = {form: self._parse_form(form) for form in tracked_forms}
        return FormDefinitions(tracked_patterns, category_patterns)

    def _parse_form(self, form: str) -> PatternGroup:
        """Return the patterns of `form` for the caregivers who can pronounce it."""
        list_caregivers = [
            self._get_list_caregivers(name)
            for name in _find_whole_word_list_names(form)
            if name in self._word_lists and not self._can_add_speech
        ]
        group: PatternGroup = {}
        errors = []
        for index, phonetic_index in enumerate(self._phonetic_indices):
            if all(index in caregivers for caregivers in list_caregivers):
                try:
                    pattern = parse_pattern(form, phonetic_index, self._word_lists)
                    group[pattern] = (*group.get(pattern, ()), index)
                except _UnpronounceableError as error:
                    errors.append(error)
        is_absent = any(isinstance(error, _AbsentPieceError) for error in errors)
        if errors and not group and not (self._is_one_child and is_absent):
            raise InputError(f"'{form}': {' Also, '.join(dict.fromkeys(map(str, errors)))}")
        return group

    def _select_list_caregivers(self, name: str) -> list[int]:
        """Return the indices of the caregivers in whose language the word list `name` is."""
        words, indices = self._word_lists[name], self._phonetic_indices
        return select_corpora_for_list(
            words,
            [index.corpus for index in indices],
            f"the word list '{name}'",
            "List words of the corpus's language, spelt as the table error_forms spells them.",
            [set(filter(index.has_word, words)) for index in indices],
        )


def _find_whole_word_list_names(form: str) -> list[str]:
    """Return the names of the lists whose entries are whole words in `form`, and not pieces."""
    text = normalize_form_text(form).lower()
    return [
        match[1]
        for match in re.finditer(r"(?<!\|)\{([^{}]+)\}(?!\|)", text)
        if match[0] != text and text[: match.start()] != "-" and text[match.end() :] != "-"
    ]


def parse_pattern(form: str, phonetic_index: PhoneticIndex, word_lists: WordLists) -> Pattern:
    """Parse `form` into a pattern over the units of the corpus of `phonetic_index`.

    Raise InputError if `form` is malformed, names a list that is not in `word_lists`, or has a
    part with no pronunciation.
    """
    if not (match := _FORM_REGEX.fullmatch(normalize_form_text(form))):
        raise InputError(
            f"'{form}' is not a valid form. Use - for a missed boundary and | for a false one, as "
            "in that's-a, a|way, -ing, *-it or {verb}-it."
        )
    for name in sorted(find_word_list_names(form) - set(word_lists)):
        hint = (
            format_suggestion(name, word_lists)
            if word_lists
            else "Add it under [analysis.word_lists]."
        )
        raise InputError(f"'{form}': there is no word list '{name}'. {hint}")
    leading_hyphen, body, trailing_hyphen = match.groups()
    parts_by_word: list[list[str]] = [[]]
    cuts = []
    for part, separator in re.findall(rf"({_PART_REGEX})([-| ]?)", body):
        parts_by_word[-1].append(part)
        if separator != "|":
            parts_by_word.append([])
            cuts.append(separator != "-")
    is_single_part = match[0] == parts_by_word[0][0]
    segments = []
    for index, (parts, has_cut_after) in enumerate(zip(parts_by_word, cuts, strict=False)):
        is_initial = None if is_single_part else not (leading_hyphen and index == 0)
        is_final = None if is_single_part else not (trailing_hyphen and index == len(cuts) - 1)
        if parts.count(WILDCARD) > _MAX_WILDCARDS_PER_WORD:
            raise InputError(
                f"'{form}': a word may contain at most {_MAX_WILDCARDS_PER_WORD} wildcards "
                f"({WILDCARD}); got {parts.count(WILDCARD)}."
            )
        pieces = _resolve_pieces(parts, is_initial, is_final, phonetic_index, word_lists)
        segments.append(PatternSegment(pieces, is_initial, is_final, has_cut_after))
    return tuple(segments)


def normalize_form_text(text: str) -> str:
    """Return `text` in NFC, with ASCII apostrophes and hyphens and with single spaces."""
    return " ".join(normalize("NFC", text).translate(_ASCII_PUNCTUATION).split())


def find_word_list_names(form: str) -> set[str]:
    """Return the lower-case names of the word lists that `form` refers to."""
    return set(re.findall(r"\{([^{}]+)\}", normalize_form_text(form).lower()))


def is_error_pattern(pattern: Pattern) -> bool:
    """Return whether producing `pattern` implies at least one incorrect word."""
    return any(
        len(segment.pieces) > 1
        or not (segment.is_word_initial and segment.is_word_final and segment.has_cut_after)
        for segment in pattern
    )


def _resolve_pieces(
    parts: list[str],
    is_initial: bool | None,
    is_final: bool | None,
    phonetic_index: PhoneticIndex,
    word_lists: WordLists,
) -> tuple[Piece, ...]:
    """Return the allowed pronunciations of each of `parts`, which lie in one gold word."""
    is_literal_word = is_initial and is_final and not any(part[0] in "*{" for part in parts)
    word = phonetic_index.fold_case("".join(parts)) if is_literal_word else ""

    def find_pronunciations(letters: str, part_index: int) -> set[SymbolSequence]:
        starts_word = part_index == 0 and is_initial
        ends_word = part_index == len(parts) - 1 and is_final
        if is_initial is None:
            return phonetic_index.find_homophone_pronunciations(letters)
        if starts_word and ends_word:
            return phonetic_index.find_word_pronunciations(letters)
        return phonetic_index.find_substring_pronunciations(letters, starts_word, ends_word, word)

    pieces: list[Piece] = []
    for part_index, part in enumerate(parts):
        spellings = (
            [] if part == WILDCARD else word_lists[part[1:-1].lower()] if part[0] == "{" else [part]
        )
        pronunciations = {
            pronunciation
            for letters in spellings
            for pronunciation in find_pronunciations(phonetic_index.fold_case(letters), part_index)
        }
        if spellings and not pronunciations:
            error_class = _UnpronounceableError if word else _AbsentPieceError
            raise error_class(_describe_unresolved_part(part, word, phonetic_index))
        pieces.append(tuple(sorted(pronunciations)) or None)
    return tuple(pieces)


def _describe_unresolved_part(part: str, word: str, phonetic_index: PhoneticIndex) -> str:
    """Return why `part` has no pronunciation. `word` is the literal word it is in, or ""."""
    label, unit = phonetic_index.speech.label, phonetic_index.speech.unit
    if not word:
        return f"no word of {label} has '{part}' in that position, when divided into {unit}s."
    if not phonetic_index.find_word_pronunciations(word):
        return f"'{word}' has no pronunciation in {label}. Check its spelling."
    possible_cuts = phonetic_index.format_possible_cuts(word)
    return f"a learner whose unit is the {unit} can cut '{word}' only as in {possible_cuts}."
