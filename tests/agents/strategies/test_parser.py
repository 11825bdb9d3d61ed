"""The `parser` strategy. A letter is a unit."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.helpers import (
    build_batch,
    build_segmenter,
    generated_corpora,
    get_lexicon_scores,
    segment_texts,
)
from tests.reference.parser import run_parser


@given(generated_corpora, st.sampled_from([0, 0.05, 0.3]), st.sampled_from([0, 0.005, 0.1]))
def test_matches_reference_implementation(texts, decay, interference):
    texts = [text.lower() for text in texts] * 2
    segmenter = build_segmenter("parser", decay=decay, interference=interference)
    expected, weights = run_parser(texts, segmenter.memory.rng.copy(), decay, interference)
    assert segment_texts(segmenter, *texts) == expected
    assert segmenter.compute_familiarities(build_batch([*weights])) == pytest.approx(
        [*weights.values()]
    )
    assert get_lexicon_scores(segmenter) == pytest.approx(
        {chunk: weight for chunk, weight in weights.items() if weight > 1 - 1e-9}
    )
