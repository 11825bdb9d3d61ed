"""The accuracy of predicted pronunciations, and the utterances dropped for unknown English words.

    python -m benchmarks.pronunciation [Manchester.zip Brown.zip ...]

Predictions are scored on the CMUdict words held out from the letter-to-sound network, with those
words removed from the dictionary. Each corpus is also loaded without the supplement, which was
selected from Brown and Manchester, to estimate the drop rate on an unseen corpus.
"""

import argparse
import os
import tempfile
from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

from benchmarks.fit_letter_to_sound import load_dictionary_words
from benchmarks.measure import print_table
from firstwords.agents.speech.corpora.load import load_speech
from firstwords.agents.speech.phonology import cmu, english, letter_to_sound
from firstwords.agents.speech.phonology.phones import (
    Phones,
    get_unstressed_phones,
    is_stressed,
    is_vowel,
)
from firstwords.agents.speech.phonology.pronunciation import Pronouncer
from firstwords.agents.speech.settings import SpeechSettings


def compute_edit_distance(source: Phones, target: Phones) -> int:
    """Return the Levenshtein distance between `source` and `target`."""
    row = list(range(len(target) + 1))
    for source_phone in source:
        previous_row, row = row, [row[0] + 1]
        for index, target_phone in enumerate(target):
            row.append(
                min(
                    previous_row[index] + (source_phone != target_phone),
                    previous_row[index + 1] + 1,
                    row[index] + 1,
                )
            )
    return row[-1]


def get_stress_pattern(phones: Phones) -> list[bool]:
    """Return whether each vowel of `phones` has primary stress."""
    return [is_stressed(phone) for phone in phones if is_vowel(phone)]


def score_predictions(predictions: Mapping[str, Phones], gold: Mapping[str, Phones]) -> list[str]:
    """Return the word count, and the accuracy of phones, words, syllable counts and stress.

    Stress is correct if the syllable count and the syllables with primary stress match `gold`.
    """
    pairs = [(predicted, gold[word]) for word, predicted in predictions.items()]
    distances = [
        compute_edit_distance(get_unstressed_phones([predicted]), get_unstressed_phones([expected]))
        for predicted, expected in pairs
    ]
    stress_patterns = [tuple(map(get_stress_pattern, pair)) for pair in pairs]
    accuracies = [
        1 - sum(distances) / sum(len(expected) for _, expected in pairs),
        distances.count(0) / len(pairs),
        sum(len(predicted) == len(expected) for predicted, expected in stress_patterns)
        / len(pairs),
        sum(predicted == expected for predicted, expected in stress_patterns) / len(pairs),
    ]
    return [f"{len(pairs):,}", *(f"{accuracy:.1%}" for accuracy in accuracies)]


def evaluate_held_out_words() -> None:
    """Print the accuracy of the predictions for the held-out words, with and without the rules."""
    gold = load_dictionary_words(held_out=True)
    training_entries = [
        entry for entry in cmu.load_entries() if entry.partition(" ")[0] not in gold
    ]
    pronouncer = Pronouncer(SpeechSettings(), "en")
    with patch.object(cmu, "load_entries", lambda: training_entries):
        phones_by_word = pronouncer.pronounce_words(gold)
    predictions = {word: phones_by_word[word] for word in pronouncer.guessed_words}
    network_predictions = {word: letter_to_sound.predict_phones(word) for word in predictions}
    print_table(
        ["held-out words", "count", "phones", "whole word", "syllable count", "stress"],
        [
            ["rules and network", *score_predictions(predictions, gold)],
            ["network only", *score_predictions(network_predictions, gold)],
        ],
    )
    missing_count = len(gold) - len(phones_by_word)
    print(f"Of {len(gold):,} held-out words, {missing_count} have no pronunciation.\n")


def measure_drop_rate(corpus: str, *, use_supplement: bool) -> str:
    """Return the proportion of caregivers' intelligible utterances that have an unknown word."""
    english.load_common_words.cache_clear()
    english.load_vowelless_interjections.cache_clear()
    with (
        tempfile.TemporaryDirectory() as cache_directory,
        patch.dict(os.environ, FIRSTWORDS_CACHE=cache_directory),
        nullcontext() if use_supplement else patch.object(english, "load_supplement", dict),
    ):
        speech = load_speech(SpeechSettings(corpus=corpus))
    dropped_count = speech.diagnostics["dropped"].get("unknown word", 0)
    total_count = len(speech) + dropped_count
    return f"{dropped_count:,} of {total_count:,} ({dropped_count / total_count:.2%})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", help="paths of English corpora")
    corpora = parser.parse_args().corpora
    evaluate_held_out_words()
    rows = (
        [
            Path(corpus).name,
            *(measure_drop_rate(corpus, use_supplement=flag) for flag in (True, False)),
        ]
        for corpus in corpora
    )
    print_table(["corpus", "utterances dropped", "without the supplement"], rows)


if __name__ == "__main__":
    main()
