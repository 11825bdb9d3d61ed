"""The `tracx` strategy."""

import numpy as np
import pytest

from firstwords.agents.core.errors import InputError
from tests.helpers import build_batch, build_segmenter, probe_texts, segment_texts


def test_errors_on_saffran_language_match_published_values():
    words, errors = ["abc", "def", "ghi", "jkl"], []
    for seed in range(50):
        order = np.cumsum(np.random.default_rng(seed).integers(1, 4, 180)) % 4
        segmenter = build_segmenter("tracx", seed, unit_type_count=12)
        segment_texts(segmenter, "".join(words[index] for index in order))
        errors.append(
            1 / segmenter.compute_familiarities(build_batch([*words, "cde", "fgh", "ijk", "lab"]))
        )
    word_error, part_word_error = np.reshape(errors, (-1, 2, 4)).mean(axis=(0, 2))
    assert (word_error, part_word_error) == pytest.approx((1.41, 1.65), abs=0.1)


def test_learns_to_chunk_words_and_cuts_between_them():
    segmenter = build_segmenter("tracx", unit_type_count=6)
    segment_texts(segmenter, *["ab", "cd", "ef"] * 200)
    assert probe_texts(segmenter, "abefcd") == ["ab ef cd"]


def test_rejects_large_inventory_and_ignores_extra_unit_count():
    with pytest.raises(InputError, match=r"at most 100 unit types.* has 3,226.*by phone"):
        build_segmenter("tracx", unit_type_count=3226)
    with pytest.raises(InputError, match=r"at most 40 unit types.* has 50.*learning_rate = 0.01"):
        build_segmenter("tracx", unit_type_count=50)
    assert segment_texts(
        build_segmenter("tracx", unit_type_count=50, learning_rate=0.01), "ab"
    ) == ["a b"]
    network = build_segmenter(
        "tracx", unit_type_count=12, extra_unit_count=10_000
    ).memory.get_stored_value("network")
    assert network.hidden.weights.shape == (25, 12)
