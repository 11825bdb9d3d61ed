"""Passages: natural-language sentences with pseudowords in braces, as in "a {'king|dom} fell"."""

import re
from collections.abc import Iterable
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from firstwords.agents.caregivers.experiment.pseudowords import (
    Pseudoword,
    parse_pseudoword,
    split_words,
)
from firstwords.agents.core.errors import InputError
from firstwords.agents.speech.settings import SpeechSettings
from firstwords.agents.speech.speech import Speech, Word
from firstwords.agents.speech.text_input import transcribe_sentences

SLOT = "{}"  # placeholder for a name followed by a novel word, as in Bortfeld et al. (2005)
SLOT_ITEMS = {"word": ("{'dax}",), "foil": ("{'wug}",), "unheard": ("{'fep}",)}
SLOT_CONTRASTS = (("word", "foil"), ("word", "unheard"), ("foil", "unheard"))

_BRACES_PATTERN = re.compile(r"\{([^{}]*)\}")
_BRACES_OR_WORD_PATTERN = re.compile(r"\{[^{}]*\}|[\w|']+(?:\.[\w|']+)*")


def fill_slots(
    passages: tuple[str, ...], familiar_name: str, unfamiliar_name: str
) -> tuple[str, ...]:
    """Return `passages` with `familiar_name` and the target word in each slot.

    Each passage that has a slot is then appended again, with `unfamiliar_name` and the foil.
    """
    (word,), (foil,) = SLOT_ITEMS["word"], SLOT_ITEMS["foil"]
    templates = (passage for passage in passages if SLOT in passage)
    return (
        *(passage.replace(SLOT, f"{familiar_name} {word}") for passage in passages),
        *(passage.replace(SLOT, f"{unfamiliar_name} {foil}") for passage in templates),
    )


def find_braced_words(passage: str) -> list[str]:
    """Return the notation of each pseudoword that `passage` encloses in braces."""
    return [word for content in _BRACES_PATTERN.findall(passage) for word in split_words(content)]


def add_braces(text: str, words: Iterable[Pseudoword]) -> str:
    """Return `text` with braces around each unbraced pseudoword.

    A token is a pseudoword if it is syllabified with `|` or is the spelling of one of `words`.
    """
    notation_by_spelling = {word.vocabulary_entry.spelling: f"{word}|" for word in words}

    def replace_match(match: re.Match[str]) -> str:
        is_syllabified = "|" in match[0] and not {"{", "."} & set(match[0])
        notation = match[0] if is_syllabified else notation_by_spelling.get(match[0].lower())
        return f"{{{notation}}}" if notation else match[0]

    return _BRACES_OR_WORD_PATTERN.sub(replace_match, text)


@lru_cache(maxsize=16)
def pronounce_passages(
    speech: Speech, settings: SpeechSettings, passages: tuple[str, ...]
) -> Speech:
    """Transcribe `passages` with the pronunciation of `speech`, loaded with `settings`."""
    return transcribe_sentences(speech, list(map(_parse_passage, passages)), settings)


def _parse_passage(passage: str) -> list[str | Word]:
    """Split `passage` into runs of ordinary text and one `Word` per pseudoword."""
    segments: list[str | Word] = []
    for index, text in enumerate(_BRACES_PATTERN.split(passage)):
        if index % 2:
            segments += [parse_pseudoword(word).vocabulary_entry for word in split_words(text)]
        elif any(map(str.isalnum, text)):
            segments.append(text)
    if not segments:
        raise InputError(f"'{passage}' contains no words.")
    return segments


def validate_familiar_name(speech: Speech, settings: SpeechSettings, name: str) -> None:
    """Raise InputError unless the units of `name` occur consecutively in `speech`."""
    name_units = transcribe_sentences(speech, [name], settings).units
    # The padding matches no unit, and makes the array at least one window long.
    windows = sliding_window_view(np.append(speech.units, -1 - name_units), len(name_units))
    if not (windows == name_units).all(axis=1).any():
        raise InputError(
            f"familiar_name '{name}' does not occur in {speech.label}, so it cannot be familiar. "
            "Set familiar_name to a name that occurs in the corpus."
        )
