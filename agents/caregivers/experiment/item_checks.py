"""Validation of explicit test items against each other and against the exposure.

The name of a kind declares what its items are. A kind with any other name, such as "rule" or
"rare", may consist of unheard items or of words.
"""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from firstwords.agents.caregivers.experiment.pseudowords import Pseudoword, Syllables
from firstwords.agents.core.errors import InputError, format_suggestion
from firstwords.agents.speech.speech import Speech

_WORD_KIND = re.compile(r"(?i)words?")
_HEARD_KIND = re.compile(r"(?i)words?|(target|familiar|heard|trained|old)([-_ ]?word)?s?")
_PART_WORD_KIND = re.compile(r"(?i)part[-_ ]?words?")
_NON_WORD_KIND = re.compile(
    r"(?i)(part|non)[-_ ]?words?|(foil|phantom|unheard|novel|lure|distractor)([-_ ]?word)?s?"
)


class Item(NamedTuple):
    """A test item, as written and as pronounced."""

    text: str
    form: Pseudoword


@dataclass(frozen=True)
class Exposure:
    """What every replicate of an experiment can hear."""

    language_words: Collection[Syllables]  # of all phases that are languages
    fixed_speeches: Sequence[Speech]  # streams, passages and any pre-exposure corpus
    final_words: Collection[Syllables]  # of the final phase; empty if they are unknown

    @cached_property
    def syllables(self) -> set[str]:
        return set(chain(*self.language_words, *(speech.symbols for speech in self.fixed_speeches)))

    def contains_word(self, form: Syllables) -> bool:
        """Return whether `form` is a word of a language, or occurs in fixed speech."""
        return form in self.language_words or any(
            _contains_sequence(speech, form) for speech in self.fixed_speeches
        )

    def can_contain_sequence(self, form: Syllables) -> bool:
        """Return whether `form` occurs in fixed speech, or a language has all of its bigrams."""
        words = self.language_words
        bigrams = {bigram for word in words for bigram in pairwise(word)}
        initials, finals = {word[0] for word in words}, {word[-1] for word in words}
        return self.contains_word(form) or (
            self.syllables.issuperset(form)
            and all(
                (left, right) in bigrams or (left in finals and right in initials)
                for left, right in pairwise(form)
            )
        )


def _contains_sequence(speech: Speech, form: Syllables) -> bool:
    """Return whether `form` occurs within an utterance of `speech`."""
    if not all(syllable in speech.symbols for syllable in form):
        return False
    starts = np.flatnonzero(speech.units == speech.symbols.index(form[0]))
    starts = starts[starts + len(form) <= speech.offsets[speech.offsets.searchsorted(starts + 1)]]
    for offset, syllable in enumerate(form):
        starts = starts[speech.units[starts + offset] == speech.symbols.index(syllable)]
    return len(starts) > 0


def group_items_by_kind(
    texts_by_kind: Mapping[str, Sequence[str]], speech: Speech
) -> dict[str, list[Item]]:
    """Pair each text with its utterance in `speech`, which has one per text, in order."""
    syllables = [speech.symbols[unit_id] for unit_id in speech.units.tolist()]
    forms = (
        Pseudoword(tuple(syllables[start:end]), tuple(speech.stress[start:end].tolist()))
        for start, end in pairwise(speech.offsets.tolist())
    )
    return {
        kind: [Item(text, next(forms)) for text in texts] for kind, texts in texts_by_kind.items()
    }


def validate_distinct_items(
    items_by_kind: Mapping[str, Sequence[Item]],
    contrasts: Iterable[tuple[str, str]],
    ignores_stress: bool,
) -> None:
    """Raise InputError if an item is listed twice in a kind, or on both sides of a contrast."""
    for kind, items in items_by_kind.items():
        first_items: dict[Pseudoword, Item] = {}
        for item in items:
            if (first := first_items.setdefault(item.form, item)) is not item:
                raise InputError(
                    f"items of the kind '{kind}' must be distinct; got {first.text!r:.60} and "
                    f"{item.text!r:.60}. Remove one."
                )

    def get_key(item: Item) -> Syllables | Pseudoword:
        return item.form.syllables if ignores_stress else item.form

    for target_kind, foil_kind in contrasts:
        target_keys = set(map(get_key, items_by_kind[target_kind]))
        for foil in items_by_kind[foil_kind]:
            if get_key(foil) in target_keys:
                raise InputError(
                    f"items has {foil.text!r:.60} as both target and foil in '{target_kind} vs "
                    f"{foil_kind}'. Remove it from one of the two kinds."
                )


def validate_item_kinds(
    items_by_kind: Mapping[str, Sequence[Item]],
    contrasts: Iterable[tuple[str, str]],
    exposure: Exposure,
) -> None:
    """Raise InputError if an item contradicts the name of its kind, or most items of its kind."""
    foil_kinds = {foil_kind for _, foil_kind in contrasts}
    for kind, items in items_by_kind.items():
        word_count = sum(item.form.syllables in exposure.final_words for item in items)
        must_be_heard = _HEARD_KIND.fullmatch(kind) or 2 * word_count > len(items)
        must_be_non_word = _NON_WORD_KIND.fullmatch(kind) or (
            kind in foil_kinds and not must_be_heard and word_count < len(items)
        )
        is_heard = (
            exposure.contains_word if _WORD_KIND.fullmatch(kind) else exposure.can_contain_sequence
        )
        for text, (form, _) in items:
            subject = f"items has {text!r:.60} under '{kind}', but"
            if must_be_non_word and form in exposure.final_words:
                raise InputError(
                    f"{subject} it is a word of the exposure. Correct it or, to use words as "
                    'foils, list them under a kind of their own, such as "other word".'
                )
            if must_be_heard and not is_heard(form):
                words = ["|".join(word) for word in exposure.final_words]
                hint = f" {format_suggestion('|'.join(form), words):.200}" if words else ""
                raise InputError(
                    f"{subject} the exposure never has it as a word.{hint} If it is meant to be "
                    'unheard, list it under another kind, such as "phantom" or "rule".'
                )
            if _PART_WORD_KIND.fullmatch(kind) and (unheard := set(form) - exposure.syllables):
                raise InputError(
                    f"{subject} the exposure never has its syllable {min(unheard)!r:.60}. Correct "
                    'it, or list it under another kind, such as "non-word".'
                )


def validate_generated_foils(
    words: Sequence[Pseudoword], foils_by_kind: Mapping[str, Sequence[Pseudoword]]
) -> None:
    """Raise InputError if a kind of `foils_by_kind` is empty or contains one of `words`."""
    word_forms = {word.syllables for word in words}
    for kind, foils in foils_by_kind.items():
        if not foils:
            raise InputError(
                f"the language has no {kind} foil, because every candidate is one of its words. "
                "List the test items under [laboratory.items]."
            )
        for foil in foils:
            if foil.syllables in word_forms:
                raise InputError(
                    f'foils = "ring" gives {str(foil)!r:.60}, which is a word of the language. '
                    'Set foils = "all", or list the test items under [laboratory.items].'
                )
