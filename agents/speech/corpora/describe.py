"""Descriptive statistics of a corpus."""

from itertools import pairwise
from typing import Any

import numpy as np

from firstwords.agents.core.arrays import Flags, Offsets
from firstwords.agents.speech.encoding import EncodingOptions, encode_words
from firstwords.agents.speech.speech import Speech
from firstwords.agents.speech.tokens import Tokens


def compute_corpus_statistics(speech: Speech) -> dict[str, Any]:
    """Return JSON-serializable statistics of `speech`. An undefined statistic is None."""
    token_counts = np.zeros(len(speech.vocabulary), np.int64)
    one_word_count, utterance_hashes = 0, []
    for _, partition in speech.iter_partitions():
        token_counts += np.bincount(partition.words, minlength=len(token_counts))
        one_word_count += int(np.count_nonzero(np.diff(partition.word_offsets) == 1))
        utterance_hashes.append(_hash_utterances(partition))
    distinct_count = _count_distinct(utterance_hashes)
    return {
        "corpus": speech.label,
        "language": speech.language,
        "unit": speech.unit,
        "has_stress": speech.has_stress,
        "utterances": len(speech),
        "words": len(speech.words),
        "phones": int(token_counts @ [len(word.phones) for word in speech.vocabulary]),
        "word_types": int(np.count_nonzero(token_counts)),
        "words_per_utterance": _compute_ratio(len(speech.words), len(speech)),
        "one_word_share": _compute_ratio(one_word_count, len(speech)),
        "top_100_share": _compute_ratio(int(np.sort(token_counts)[-100:].sum()), len(speech.words)),
        "distinct_utterances": distinct_count,
        "distinct_utterance_share": _compute_ratio(distinct_count, len(speech)),
        **_compute_syllable_statistics(speech, token_counts),
        "children": _compute_child_statistics(speech),
        "speakers": {
            speech.speakers[index]: int(count)
            for index, count in enumerate(np.bincount(speech.speaker))
            if count
        },
        "account": speech.diagnostics,
    }


def _compute_ratio(numerator: int, denominator: int) -> float | None:
    return numerator / denominator if denominator else None


def _hash_utterances(speech: Speech) -> Offsets:
    """Return a process-local hash per utterance. At 64 bits, collisions are negligible."""
    unit_bytes = speech.units.tobytes()
    byte_offsets = (speech.offsets * speech.units.itemsize).tolist()
    return np.fromiter(
        (hash(unit_bytes[start:end]) for start, end in pairwise(byte_offsets)), np.int64
    )


def _count_distinct(arrays: list[Offsets]) -> int:
    values = np.sort(np.concatenate([np.zeros(0, np.int64), *arrays]))
    return int(np.count_nonzero(np.diff(values))) + bool(len(values))


def _flag_nonfinal_items(offsets: Offsets) -> Flags:
    """Return, for each item but the last, whether the next item is in the same utterance."""
    is_nonfinal = np.ones(offsets[-1], np.bool_)
    is_nonfinal[offsets[1:] - 1] = False
    return is_nonfinal[:-1]


def _compute_syllable_statistics(speech: Speech, token_counts: Offsets) -> dict[str, Any]:
    """Return syllable statistics, all None if unsyllabified. `token_counts` is per word type."""
    word_ids = np.arange(len(token_counts), dtype=np.int32)
    encoded_types = encode_words(
        speech.vocabulary,
        None,
        word_ids,
        np.arange(len(word_ids) + 1),
        EncodingOptions("syllable", "none", speech.syllabified),
    )
    syllables_by_word = Tokens(encoded_types.units, encoded_types.offsets)
    syllable_counts = np.diff(syllables_by_word.offsets)
    pair_ids, after_monosyllable_count, monosyllable_pair_count = [], 0, 0
    for _, partition in speech.iter_partitions():
        units, word_starts = syllables_by_word.select_utterances(partition.words)
        pair_codes = units[:-1].astype(np.int64) * len(encoded_types.symbols) + units[1:]
        pair_ids.append(
            np.unique(pair_codes[_flag_nonfinal_items(word_starts[partition.word_offsets])])
        )
        is_monosyllable = (syllable_counts == 1)[partition.words]
        is_next_monosyllable = is_monosyllable[1:][
            is_monosyllable[:-1] & _flag_nonfinal_items(partition.word_offsets)
        ]
        after_monosyllable_count += len(is_next_monosyllable)
        monosyllable_pair_count += int(is_next_monosyllable.sum())
    statistics = {
        "syllables": int(token_counts @ syllable_counts),
        "syllable_types": len(
            np.unique(syllables_by_word.select_utterances(word_ids[token_counts > 0]).ids)
        ),
        "distinct_syllable_pairs": _count_distinct(pair_ids),
        "monosyllabic_share": _compute_ratio(
            int(token_counts[syllable_counts == 1].sum()), len(speech.words)
        ),
        "monosyllable_after_monosyllable_share": _compute_ratio(
            monosyllable_pair_count, after_monosyllable_count
        ),
    }
    return statistics if speech.syllabified else dict.fromkeys(statistics)


def _compute_child_statistics(speech: Speech) -> dict[str, dict[str, Any]]:
    children = {}
    for index, name in enumerate(speech.children):
        ages = speech.age[speech.child == index]
        known_ages = ages[~np.isnan(ages)]
        if len(ages) and (name or len(known_ages)):
            children[name or "unnamed"] = {
                "utterances": len(ages),
                "min_age": float(known_ages.min()) if len(known_ages) else None,
                "max_age": float(known_ages.max()) if len(known_ages) else None,
            }
    return children
