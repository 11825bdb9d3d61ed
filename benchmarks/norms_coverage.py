"""How well vocabulary norms match samples of corpora in their own language and in others.

    python -m benchmarks.norms_coverage --norms en=cdi-english.csv ... --corpora brown ...

A ratio is the number of normed words in a sample over the number expected for the same language.
"""

import argparse
from collections import defaultdict

import numpy as np

from benchmarks.measure import print_table
from firstwords.agents.speech.corpora.load import load_speech
from firstwords.agents.speech.settings import SpeechSettings
from firstwords.analysis.children.normed_words import look_up_norms
from firstwords.analysis.children.norms import load_norms
from firstwords.analysis.forms.caregiver_corpus import CaregiverCorpus, get_base_language
from firstwords.analysis.forms.coverage import Coverage

SAMPLE_SIZES = (10, 30, 100, 1000, None)  # consecutive utterances; None is the whole corpus
SAMPLE_COUNT = 100


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--norms", nargs="+", required=True, metavar="LANGUAGE=FILE")
    parser.add_argument("--corpora", nargs="+", required=True)
    arguments = parser.parse_args()
    pairs = (argument.split("=", 1) for argument in arguments.norms)
    norms = [(language, load_norms(path).acquisition_ages) for language, path in pairs]
    rng = np.random.default_rng(0)
    coverages: dict[tuple[bool, int | None], list[Coverage]] = defaultdict(list)
    for name in arguments.corpora:
        settings = SpeechSettings(corpus=name)
        speech = load_speech(settings)
        for language, ages in norms:
            entries = look_up_norms(ages, CaregiverCorpus(speech, settings)).values()
            for size in SAMPLE_SIZES:
                length = min(size or len(speech), len(speech))
                for start in rng.integers(
                    len(speech) - length + 1, size=SAMPLE_COUNT if size else 1
                ):
                    word_ids = np.unique(
                        speech.words[slice(*speech.word_offsets[[start, start + length]])]
                    )
                    words = {speech.vocabulary[word_id] for word_id in word_ids}
                    count = sum(not words.isdisjoint(entry.corpus_words) for entry in entries)
                    coverages[language == get_base_language(speech), size].append(
                        Coverage([0], len(ages), count, len(words))
                    )
    rows = []
    for (is_same_language, size), samples in coverages.items():
        ratios = [sample.matched_count / sample.expected_count for sample in samples]
        rejected_share = np.mean([sample.is_poor for sample in samples])
        rows.append(
            [
                "right" if is_same_language else "wrong",
                size or "all",
                len(samples),
                f"{min(ratios):.2f} to {max(ratios):.2f}",
                f"{rejected_share:.1%}",
            ]
        )
    print_table(["norms", "utterances", "samples", "ratio", "rejected"], rows)


if __name__ == "__main__":
    main()
