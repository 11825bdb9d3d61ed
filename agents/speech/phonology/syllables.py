"""Syllabification by the Maximal Onset Principle, and the sets of legal onsets that it uses."""

import re
from collections.abc import Iterable
from itertools import pairwise, takewhile

from firstwords.agents.speech.phonology.phones import (
    ARPABET_CONSONANTS,
    Phones,
    Syllables,
    is_vowel,
    split_unspaced_phones,
    strip_stress,
)
from firstwords.agents.speech.readers.list_files import ListFile

type Onsets = frozenset[Phones]

_NON_ONSET_CONSONANTS = frozenset({"NG", "ŋ", "ɴ", "ɐ̯"})
# These allophones occur after a vowel, and so are never utterance-initial.
_LENITED_ALLOPHONES = {"b": "β", "d": "ð", "ɡ": "ɣ"}


def syllabify_phones(phones: Phones, onsets: Onsets) -> Syllables:
    """Split the word `phones` into syllables, giving each the longest onset that is in `onsets`.

    A word with no vowel, such as "hmm", is one syllable.
    """
    vowel_indices = [index for index, phone in enumerate(phones) if is_vowel(phone)]
    starts = [
        _find_onset_start(phones, left + 1, right, onsets)
        for left, right in pairwise(vowel_indices)
    ]
    return tuple(phones[start:end] for start, end in pairwise([0, *starts, len(phones)]))


def _find_onset_start(phones: Phones, cluster_start: int, vowel_index: int, onsets: Onsets) -> int:
    """Return the start of the longest legal onset in `phones[cluster_start:vowel_index]`."""
    # The glide of French "nuit" can follow any onset, but is too rare to be attested after each.
    end = vowel_index - (vowel_index > cluster_start and phones[vowel_index - 1] == "ɥ")
    legal_starts = (
        start
        for start in range(cluster_start, end)
        if tuple(map(strip_stress, phones[start:end])) in onsets
    )
    return next(legal_starts, end)


def get_initial_onset(phones: Phones) -> Phones:
    """Return the consonants before the first vowel of `phones`, without stress marks."""
    return tuple(map(strip_stress, takewhile(lambda phone: not is_vowel(phone), phones)))


def learn_onsets(initial_words: Iterable[Phones], inventory: Iterable[str]) -> Onsets:
    """Return the onsets of `initial_words`, and the single consonants of `inventory`.

    `initial_words` are the words that start utterances (Gambell & Yang 2005, section 2.4). A single
    consonant need not be attested there: the Spanish tap occurs only inside words.
    """
    attested_onsets = {
        get_initial_onset(phones) for phones in initial_words if any(map(is_vowel, phones))
    }
    lenited_onsets = {
        (_LENITED_ALLOPHONES[onset[0]], *onset[1:])
        for onset in attested_onsets
        if onset and onset[0] in _LENITED_ALLOPHONES
    }
    simple_onsets = {(strip_stress(phone),) for phone in inventory if not is_vowel(phone)}
    return frozenset(
        attested_onsets
        | lenited_onsets
        | {onset for onset in simple_onsets if onset[0] not in _NON_ONSET_CONSONANTS}
    )


def parse_onsets(list_file: ListFile, *, uses_arpabet: bool) -> Onsets:
    """Parse one onset, such as `S T R`, from each line of `list_file`.

    Phones are ARPAbet if `uses_arpabet`, and otherwise IPA. Raise InputError if a line has several
    onsets, or a phone that is not a consonant.
    """
    onsets = set()
    for line_number, line in list_file.entries:
        if re.search(r"[,;]", line) and re.search(r"\w \w", line):
            raise list_file.document.create_error(
                line_number, f"give each onset a line of its own; got '{line[:40]}'."
            )
        tokens = line.translate(str.maketrans('.,;"', "    ")).split()
        if uses_arpabet:
            phones = tuple(map(str.upper, tokens))
        else:
            phones = tuple(tokens) if len(tokens) > 1 else split_unspaced_phones("".join(tokens))
        for phone in phones:
            if phone not in ARPABET_CONSONANTS if uses_arpabet else is_vowel(phone):
                raise list_file.document.create_error(
                    line_number,
                    f"'{phone[:30]}' is not a consonant. Give one onset per line, such as: S T R",
                )
        onsets.add(phones)
    return frozenset(onsets)
