"""Counts of a corpus's kept and dropped utterances, and the warnings derived from them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePath
from typing import Any, NamedTuple

import numpy as np

from firstwords.agents.core.arrays import Floats
from firstwords.agents.core.errors import InputError
from firstwords.agents.speech.phonology.function_words import ENGLISH_FUNCTION_WORDS_FILE
from firstwords.agents.speech.readers.list_files import load_bundled_words
from firstwords.agents.speech.readers.participants import TARGET_CHILD, find_known_role

MAX_REPORTED_WORDS = 50
# By drop reason: the share of selected utterances above which to warn, and the explanation.
_DROP_WARNINGS = {
    "unknown word": (0.025, "contain a word with no pronunciation. Add such words to a dictionary"),
    "another language": (0.05, "are wholly or partly in another language"),
    "unintelligible": (0.1, "are wholly or partly unintelligible"),
    "age unknown": (0.05, "have no age to compare with min_age and max_age"),
}
_MAX_GUESSED_SHARE = 0.02  # of the orthographic word tokens
_MAX_EXCLUDED_SPEAKER_RATIO = 0.25  # utterances excluded by role, per kept utterance
_POSSIBLE_CORPUS_SUFFIXES = (
    ".txt",
    ".csv",
    ".tsv",
    ".cha",
    ".conllu",
    ".conll",
    ".zip",
    ".rtf",
    ".docx",
    ".xlsx",
    ".eaf",
    ".textgrid",
    ".train",
)


class LoadDiagnostics(NamedTuple):
    """Utterance and word counts from loading the corpus `label`."""

    label: str
    kept_count: int
    dropped_counts: Counter[str]  # utterances, by reason
    word_counts: Counter[str]  # orthographic words, before dropping for unknown words
    unknown_word_counts: Counter[str]
    guessed_word_counts: Counter[str]  # in the kept utterances

    def to_dict(self, warnings: Iterable[str]) -> dict[str, Any]:
        """Return the counts and deduplicated `warnings` under their manifest keys."""
        return {
            "read": self.kept_count + self.dropped_counts.total(),
            "kept": self.kept_count,
            "dropped": dict((+self.dropped_counts).most_common()),
            "unknown_words": dict(self.unknown_word_counts.most_common(MAX_REPORTED_WORDS)),
            "guessed_words": dict(self.guessed_word_counts.most_common(MAX_REPORTED_WORDS)),
            "guessed_tokens": self.guessed_word_counts.total(),
            "cautions": list(dict.fromkeys(warnings)),
        }

    def check_language_is_english(self, guessed_words: set[str]) -> Iterator[str]:
        """Yield a warning, or raise InputError, if text of undeclared language seems non-English.

        `guessed_words` and the unknown words are out of vocabulary (OOV), but so are English names
        and nursery words. Function words decide: they are about half the tokens of English speech,
        and under a fifth of another language's tokens match them.
        """
        oov_counts = self.unknown_word_counts + Counter(
            {word: count for word, count in self.word_counts.items() if word in guessed_words}
        )
        oov_counts = Counter(
            {word: count for word, count in oov_counts.items() if not word.isdecimal()}
        )
        token_count = self.word_counts.total()
        if len(oov_counts) < 2 or oov_counts.total() < 0.1 * token_count:
            return
        problem = (
            f"{oov_counts.total():,} of its {token_count:,} words are in no English dictionary "
            f"({_format_most_common(oov_counts)}). Set language to its language code, such as 'es'"
        )
        function_word_count = sum(
            self.word_counts[word] for word in set(load_bundled_words(ENGLISH_FUNCTION_WORDS_FILE))
        )
        if (
            len(oov_counts) > 3 or oov_counts.total() >= 10
        ) and function_word_count < 0.2 * token_count:
            raise InputError(
                f"{self.label} does not look like English: {problem}, or 'en' if it is English. "
                "If these are phones, set format = 'syllabified'."
            )
        yield f"{self.label} was pronounced as English, but {problem}, if it is not English."

    def validate_kept_count(self, language: str | None, declared_languages: set[str]) -> None:
        """Raise InputError if no utterance is kept, or most have no pronunciation in `language`.

        The message lists `declared_languages` if utterances were dropped for their language.
        """
        dropped_count = self.dropped_counts["unknown word"]
        if dropped_count > self.kept_count and (dropped_count >= 10 or not self.kept_count):
            raise InputError(
                f"{self.label}: {dropped_count:,} of {dropped_count + self.kept_count:,} "
                f"utterances contain a word with no pronunciation in language '{language}' "
                f"({_format_most_common(self.unknown_word_counts)}). Set language if it is "
                "another; set format = 'syllabified' if these are phones; or add the words to a "
                "dictionary."
            )
        if not self.kept_count:
            reasons = ", ".join(
                f"{reason}: {count:,}" for reason, count in (+self.dropped_counts).items()
            )
            message = (
                f"{self.label}: no utterance is left ({reasons or 'none was found'}). "
                "Check the file, and roles, children, language and the ages, which are in months."
            )
            if self.dropped_counts["another language"] > 0:
                message += f" The corpus declares: {', '.join(sorted(declared_languages))}."
            raise InputError(message)

    def iter_loss_warnings(self) -> Iterator[str]:
        """Yield a warning for each share of dropped utterances or guessed words over its limit."""
        selected_count = self.kept_count + sum(
            self.dropped_counts[reason] for reason in _DROP_WARNINGS
        )
        for reason, (max_share, explanation) in _DROP_WARNINGS.items():
            if (dropped_count := self.dropped_counts[reason]) > max_share * selected_count:
                yield (
                    f"In {self.label}, {dropped_count:,} of {selected_count:,} utterances "
                    f"({dropped_count / selected_count:.0%}) were dropped because they "
                    f"{explanation}."
                )
        guessed_count, token_count = self.guessed_word_counts.total(), self.word_counts.total()
        if guessed_count > _MAX_GUESSED_SHARE * token_count:
            yield (
                f"In {self.label}, the pronunciation of {guessed_count:,} of {token_count:,} words "
                f"was guessed ({_format_most_common(self.guessed_word_counts)}). "
                "A dictionary can correct them."
            )

    def iter_speaker_warnings(self, excluded_role_counts: Counter[str]) -> Iterator[str]:
        """Yield a warning if the default roles exclude many utterances of other speakers.

        Unrecognized labels in `excluded_role_counts` have a lower threshold, because they may
        denote caregivers.
        """
        non_target_counts = Counter(
            {role: count for role, count in excluded_role_counts.items() if role != TARGET_CHILD}
        )
        unrecognized_count = sum(
            count
            for role, count in non_target_counts.items()
            if not find_known_role(role) and role != "Child"
        )
        if (
            non_target_counts.total() > _MAX_EXCLUDED_SPEAKER_RATIO * self.kept_count
            or unrecognized_count > 0.02 * self.kept_count
        ):
            role_summary = ", ".join(
                f"{role[:30]} ({count:,})" for role, count in non_target_counts.most_common(6)
            )
            yield (
                f"In {self.label}, only caregivers' speech is used, which excludes the utterances "
                f"of {role_summary}. Set roles to select other speakers."
            )

    def iter_age_warnings(self, ages: Floats) -> Iterator[str]:
        """Yield a warning if some, but not all, of the per-utterance `ages` are NaN."""
        if 0 < (unknown_count := int(np.isnan(ages).sum())) < len(ages):
            yield (
                f"In {self.label}, the child's age is unknown for {unknown_count:,} of "
                f"{len(ages):,} utterances. They are ordered last."
            )

    def iter_length_warnings(self, token_count: int) -> Iterator[str]:
        """Yield a warning if `token_count` implies one word per utterance, in 50 or more."""
        if token_count == self.kept_count >= 50:
            yield (
                f"Every utterance of {self.label} is a single word. If it has a line or a row for "
                "each word, give it one for each utterance."
            )


def iter_skipped_file_warnings(paths: Sequence[str]) -> Iterator[str]:
    """Yield a warning if any of the skipped `paths` has a suffix that corpus files use."""
    names = [
        PurePath(path).name for path in paths if path.lower().endswith(_POSSIBLE_CORPUS_SUFFIXES)
    ]
    if names:
        name_summary = ", ".join(names[:3]) + f" and {len(names) - 3:,} more" * (len(names) > 3)
        yield (
            f"These files were skipped as documentation or as another format: {name_summary}. "
            "To include one, add its path to corpus."
        )


def _format_most_common(word_counts: Counter[str]) -> str:
    return ", ".join(word[:30] for word, _ in word_counts.most_common(5))
