"""Formatting of speech and its segmentations as text."""

from itertools import chain
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from firstwords.agents.core.arrays import Flags, compute_offsets, gather_row_indices
from firstwords.agents.core.errors import InputError
from firstwords.agents.speech.phonology import notation
from firstwords.agents.speech.readers import detect_format
from firstwords.agents.speech.readers.detection import separators
from firstwords.agents.speech.readers.files import PREFIX_LENGTH, Document
from firstwords.agents.speech.settings import SpeechSettings
from firstwords.agents.speech.speech import Speech

# By format, the strings that follow a phone, a syllable, a word and an utterance.
_TERMINATORS = {
    "syllabified": (notation.PHONE_SEPARATOR, notation.SYLLABLE_SEPARATOR, " ", "\n"),
    "wordseg": (" ", " ;esyll ", " ;esyll ;eword ", " ;esyll ;eword\n"),
    "wordseg without syllables": (" ", " ", " ;eword ", " ;eword\n"),
}
_PHONE, _SYLLABLE, _WORD, _UTTERANCE = range(4)


def format_utterances(
    speech: Speech,
    cuts: Flags | None = None,
    *,
    format: Literal["syllabified", "wordseg"] = "syllabified",
    utterance_ids: ArrayLike | None = None,
) -> list[str]:
    """Return one line per utterance of `speech` in `format`, with the corpus's stress marks.

    `cuts` has one flag per unit of `speech`, true if a word ends after it; the default is the true
    boundaries. `utterance_ids` selects and orders the utterances; the default is all of them.
    """
    cuts = speech.ends if cuts is None else np.asarray(cuts, np.bool_)
    if len(cuts) != len(speech.units):
        raise ValueError(
            f"cuts must have one flag per unit ({len(speech.units)}); got {len(cuts)}."
        )
    if utterance_ids is not None:
        speech, cuts = (
            speech.select_utterances(utterance_ids),
            cuts[speech.get_unit_positions(utterance_ids)],
        )
    omits_syllables = format == "wordseg" and not speech.syllabified
    terminators = _TERMINATORS["wordseg without syllables" if omits_syllables else format]

    units_by_word = [word.split_into_units(speech.unit) for word in speech.vocabulary]
    word_starts, syllable_ends = (
        compute_offsets(map(len, units_by_word)),
        _flag_syllable_ends(speech),
    )
    units = (
        terminators[_PHONE].join(map(notation.escape_phone, unit)) for unit in chain(*units_by_word)
    )
    texts = np.array(list(units), object)
    lines: list[str] = []
    for span, partition in speech.iter_partitions():
        positions, _ = gather_row_indices(word_starts, partition.words)
        terminator_ids = syllable_ends[positions].astype(np.intp)
        terminator_ids[cuts[span]] = _WORD
        terminator_ids[partition.offsets[1:] - 1] = _UTTERANCE
        strings = np.empty(2 * len(positions), object)
        strings[0::2] = texts[positions]
        strings[1::2] = np.array(terminators, object)[terminator_ids]
        lines += "".join(strings.tolist()).split("\n")[:-1]
    if format == "syllabified" and lines and not _is_format_detectable(lines):
        lines[0] += notation.FORMAT_SIGNATURE
    return lines


def _flag_syllable_ends(speech: Speech) -> Flags:
    """Return, for each unit of each word type, whether a syllable ends with it."""
    syllables = [syllable for word in speech.vocabulary for syllable in word.syllables]
    if speech.unit == "syllable":
        return np.ones(len(syllables), np.bool_)
    offsets = compute_offsets(map(len, syllables))
    ends = np.zeros(offsets[-1], np.bool_)
    ends[offsets[1:] - 1] = speech.syllabified
    return ends


def _is_format_detectable(lines: list[str]) -> bool:
    """Return whether detection recovers the format of `lines`. It fails on tiny or unusual text."""
    document, settings = Document("", "\n".join(lines[:PREFIX_LENGTH])), SpeechSettings()
    words = list(set(chain.from_iterable(map(str.split, lines))))
    try:
        word_separator = separators.detect_word_separator(document, document.text_prefix, settings)
        separators.normalize_stress_marks(document, words, None)
        detected_separators = separators.detect_separators(
            document, words, word_separator, settings
        )
    except InputError:
        return False
    parses_identically = detected_separators == separators.NATIVE_SEPARATORS or all(
        detected_separators.parse_word(word) == notation.parse_word(word) for word in words
    )
    return (
        parses_identically
        and word_separator == " "
        and detect_format(document, settings) == "syllabified"
    )
