"""Matching of vocabulary norms to the word types of a household's corpora."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from firstwords.agents.core.errors import InputError
from firstwords.agents.speech.speech import Word
from firstwords.agents.speech.spelling.respelling import is_plausible_spelling
from firstwords.analysis.forms.caregiver_corpus import CaregiverCorpus, WordEntry, sort_by_size
from firstwords.analysis.forms.coverage import (
    get_matched_words,
    measure_coverage,
    select_coverages,
)


class NormedWord(NamedTuple):
    """A word of the norms, in every pronunciation of the caregivers who speak their language."""

    words: tuple[Word, ...]
    unit_count: int  # as pronounced in the largest corpus that has the word
    acquisition_age: float  # months
    caregiver_indices: tuple[int, ...]  # the same for every word of one file


type NormedWords = dict[str, NormedWord]


def look_up_norms(texts: Iterable[str], corpus: CaregiverCorpus) -> dict[str, WordEntry]:
    """Return the entries of `texts` in `corpus`. A rare homophone matches no unspelled word."""
    entries = corpus.look_up_words(texts)
    for text, entry in entries.items():
        spelled_words = tuple(word for word in entry.corpus_words if word.spelling)
        if (
            corpus.has_english_dictionary
            and spelled_words != entry.corpus_words
            and not is_plausible_spelling(entry.word.spelling)
        ):
            entries[text] = entry._replace(corpus_words=spelled_words)
    return entries


def match_norms(
    acquisition_ages: Mapping[str, float], corpora: Sequence[CaregiverCorpus], path: str
) -> NormedWords:
    """Return each word of the norms in the file `path` that is pronounced as one word.

    Only the corpora of the language that matches best are searched. Raise InputError if the norms
    hardly match any.
    """
    entries_by_corpus = [look_up_norms(acquisition_ages, corpus) for corpus in corpora]
    if not any(entries_by_corpus):
        labels = " + ".join(dict.fromkeys(corpus.speech.label for corpus in corpora))
        raise InputError(
            f"no word of {path} can be pronounced as {labels} is. Norms are matched by spelling, "
            "so use a corpus in spelling or in English ARPAbet, or remove norms."
        )
    matched_words = list(map(get_matched_words, entries_by_corpus))
    coverage, *_ = select_coverages(
        measure_coverage(len(acquisition_ages), matched_words, corpora),
        corpora,
        path,
        "Set norms to a file in the corpus's language; each [corpora.NAME] table takes its own.",
    )
    indices = [index for index in sort_by_size(corpora) if index in coverage.corpus_indices]
    normed_words = {}
    for text, age in acquisition_ages.items():
        entries = [entry for index in indices if (entry := entries_by_corpus[index].get(text))]
        if entries:
            words = (word for entry in entries for word in (entry.word, *entry.corpus_words))
            main_word = max(entries, key=lambda entry: bool(entry.corpus_words)).word
            unit_count = len(main_word.split_into_units(corpora[0].speech.unit))
            normed_words[text] = NormedWord(
                tuple(dict.fromkeys(words)), unit_count, age, tuple(coverage.corpus_indices)
            )
    return normed_words
