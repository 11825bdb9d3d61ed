"""How often a function-word list is rejected for samples of its own corpus and of the others.

    python -m benchmarks.list_coverage DIRECTORY

DIRECTORY has a syllabified corpus NAME.txt for each list NAME-function-words.txt, and may have
further corpora.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np

from benchmarks.measure import print_table
from firstwords.agents.speech.corpora.load import load_speech
from firstwords.agents.speech.phonology.function_words import load_function_words
from firstwords.agents.speech.phonology.list_coverage import is_match_sufficient
from firstwords.agents.speech.settings import SpeechSettings

LIST_SUFFIX = "-function-words.txt"
SAMPLE_SIZES = (50, 200, 1000, 5000, 20_000)  # consecutive word tokens
SAMPLE_COUNT = 200


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    directory = parser.parse_args().directory
    list_paths = sorted(directory.glob(f"*{LIST_SUFFIX}"))
    rng = np.random.default_rng(0)
    rejections: dict[tuple[bool, int], list[bool]] = defaultdict(list)
    for corpus_path in sorted(set(directory.glob("*.txt")) - set(list_paths)):
        speech = load_speech(SpeechSettings(corpus=corpus_path))
        for list_path in list_paths:
            function_words = load_function_words(SpeechSettings(function_words=list_path), None)
            assert function_words is not None
            mask = function_words.compute_mask(speech.vocabulary)
            is_matching_list = list_path.name == corpus_path.stem + LIST_SUFFIX
            for size in SAMPLE_SIZES:
                for start in rng.integers(max(1, len(speech.words) - size), size=SAMPLE_COUNT):
                    ids, counts = np.unique(speech.words[start : start + size], return_counts=True)
                    is_sufficient = is_match_sufficient(
                        len(function_words.pronunciations), counts[mask[ids]], counts
                    )
                    rejections[is_matching_list, size].append(not is_sufficient)
    print_table(
        ["word tokens", "own list rejected", "other lists rejected"],
        [
            [f"{size:,}", *(f"{np.mean(rejections[flag, size]):.1%}" for flag in (True, False))]
            for size in SAMPLE_SIZES
        ],
    )


if __name__ == "__main__":
    main()
