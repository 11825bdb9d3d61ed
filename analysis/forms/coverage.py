"""The test of whether a list of words, such as vocabulary norms, is in a corpus's language."""

from collections.abc import Collection, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from firstwords.agents.core.errors import InputError
from firstwords.analysis.forms.caregiver_corpus import CaregiverCorpus, WordEntry, get_base_language

# A list of n words that children know shares about n * v / (n + v + 400) of them with a corpus of
# v word types in its language. benchmarks/norms_coverage.py measures the ratio of observed
# to expected matches for right and wrong pairings.
_SATURATION_TYPE_COUNT = 400
MIN_MATCH_RATIO = 0.25
_GOOD_MATCH_RATIO = 0.4
_MIN_DICTIONARY_SHARE = 0.8  # of a list of rare words, to count as English


class Coverage(NamedTuple):
    """The overlap of a list of words with the corpora of one language."""

    corpus_indices: list[int]
    word_count: int  # of the list
    matched_count: int
    type_count: int  # of the corpora

    @property
    def expected_count(self) -> float:
        """The typical `matched_count` for a list of common words of the same language."""
        total_count = self.word_count + self.type_count + _SATURATION_TYPE_COUNT
        return self.word_count * self.type_count / total_count

    @property
    def is_poor(self) -> bool:
        """Whether too few words match. One is added, so that a tiny list or corpus cannot fail."""
        return self.matched_count + 1 < MIN_MATCH_RATIO * self.expected_count

    @property
    def is_good(self) -> bool:
        """Whether more words match than do by coincidence between two languages."""
        return self.matched_count > _GOOD_MATCH_RATIO * self.expected_count


def measure_coverage(
    word_count: int, matched_words: Sequence[Collection[str]], corpora: Sequence[CaregiverCorpus]
) -> list[Coverage]:
    """Return a list's coverage for each language of `corpora`, in descending order of matches.

    `matched_words` has, for each corpus, those of the list's `word_count` words that occur in it.
    """
    coverages, languages = [], [get_base_language(corpus.speech) for corpus in corpora]
    for language in sorted(set(languages)):
        indices = [index for index, other in enumerate(languages) if other == language]
        matched_count = len(set(chain.from_iterable(matched_words[index] for index in indices)))
        type_count = max(len(corpora[index].word_ids) for index in indices)
        coverages.append(Coverage(indices, word_count, matched_count, type_count))
    return sorted(coverages, key=lambda coverage: -coverage.matched_count)


def get_matched_words(entries: Mapping[str, WordEntry]) -> set[str]:
    """Return the keys of the `entries` that occur in their corpus."""
    return {text for text, entry in entries.items() if entry.corpus_words}


def select_coverages(
    coverages: Sequence[Coverage], corpora: Sequence[CaregiverCorpus], subject: str, advice: str
) -> list[Coverage]:
    """Return the `coverages` that are not poor.

    Raise InputError if one is poor and no other is good. Its message names the list as
    `subject`, and ends with `advice`.
    """
    selected = [coverage for coverage in coverages if not coverage.is_poor]
    poor = next((coverage for coverage in coverages if coverage.is_poor), None)
    if poor and not any(coverage.is_good for coverage in selected):
        labels = dict.fromkeys(corpora[index].speech.label for index in poor.corpus_indices)
        raise InputError(
            f"{subject} hardly matches {' + '.join(labels)}: {poor.matched_count:,} of its "
            f"{poor.word_count:,} words occur there, and about {poor.expected_count:,.0f} would if "
            f"both were in the same language and notation. {advice}"
        )
    return selected


def select_corpora_for_list(
    words: Collection[str],
    corpora: Sequence[CaregiverCorpus],
    subject: str,
    advice: str,
    extra_matches: Sequence[Collection[str]] = (),
) -> list[int]:
    """Return the indices of the `corpora` to which a user's list of `words` applies.

    The words may be rare, so a list that the English dictionary has applies to English corpora even
    if they lack it. `extra_matches` has, per corpus, further words that count as occurring in it.
    Raise InputError as `select_coverages` does.
    """
    matched_words = []
    for index, corpus in enumerate(corpora):
        entries = corpus.look_up_words(words)
        listed_words = {text for text, entry in entries.items() if not entry.is_guessed}
        is_english = len(listed_words) >= _MIN_DICTIONARY_SHARE * len(words)
        matched_words.append(
            get_matched_words(entries).union(
                listed_words if is_english and corpus.has_english_dictionary else (),
                *extra_matches[index : index + 1],
            )
        )
    coverages = measure_coverage(len(words), matched_words, corpora)
    selected = select_coverages(coverages, corpora, subject, advice)
    return sorted(index for coverage in selected for index in coverage.corpus_indices)
