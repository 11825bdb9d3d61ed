"""Helpers that run a strategy and its reference learner on the same input and random draws."""

from collections import Counter
from functools import cache, partial
from itertools import pairwise

import pytest
from hypothesis import strategies as st

from firstwords.agents.core.rng import draw_uniform
from firstwords.agents.speech.corpora.load import load_speech
from firstwords.agents.speech.settings import SpeechSettings
from tests.helpers import build_batch, build_segmenter, generated_utterances
from tests.reference.algebraic import AlgebraicLearner
from tests.reference.developmental import DevelopmentalLearner
from tests.reference.integrated import IntegratedLearner
from tests.reference.lexicon import Lexicon
from tests.reference.puddle import PuddleLearner
from tests.reference.subtractive import convert_to_tuples
from tests.reference.tp import TpLearner
from tests.reference.tp_usc import TpUscLearner
from tests.reference.usc import UscLearner

_PLAIN_LEARNERS = {"tp": TpLearner, "usc": UscLearner, "tp_usc": TpUscLearner}
_LEXICAL_LEARNERS = {
    "algebraic": AlgebraicLearner,
    "puddle": PuddleLearner,
    "integrated": IntegratedLearner,
    "developmental": DevelopmentalLearner,
}


@st.composite
def _generate_word_corpus(draw):
    """Return utterances built from a small vocabulary, so that words recur."""
    words = draw(st.lists(st.text("abcdeABC", min_size=1, max_size=3), min_size=2, max_size=6))
    utterances = st.lists(st.sampled_from(words), min_size=1, max_size=3).map("".join)
    return draw(st.lists(utterances, min_size=8, max_size=25))


generated_batches = (
    st.lists(generated_utterances, min_size=1, max_size=25) | _generate_word_corpus()
).map(build_batch)
generated_memory_parameters = {
    "memory_noise": st.sampled_from([0, 0, 1.5]),
    "forgetting": st.sampled_from([0, 0, 1, 3.5]),
}


@cache
def load_synthetic_batch(corpus_size=2000, **settings):
    speech_settings = SpeechSettings(corpus="synthetic", corpus_size=corpus_size, **settings)
    return load_speech(speech_settings).batch


def assert_matches_reference(name, batch, parameters, max_tie_count=None):
    """Assert that strategy `name` and its reference give the same cuts and final lexicon.

    A reference that has a `tie_count` is passed the strategy's cuts, and follows them only where
    its own values tie. That may happen at most `max_tie_count` times, unless that is None.
    """
    segmenter = build_segmenter(name, unit_type_count=int(batch.units.max()) + 1, **parameters)
    reference = _build_reference(name, segmenter.memory.rng.copy(), **parameters)
    utterances = convert_to_tuples(batch)
    if parameters.get("batch"):
        segmenter.run_first_pass(batch)
        for units, _ in utterances:
            reference.count_utterance(units)

    cut_flags = segmenter.segment_batch(batch).tolist()
    has_ties = hasattr(reference, "tie_count")
    for index, (start, end) in enumerate(pairwise(batch.offsets.tolist())):
        cuts = [gap for gap in range(1, end - start) if cut_flags[start + gap - 1]]
        expected = reference.segment_utterance(*utterances[index], *([cuts] if has_ties else []))
        assert cuts == expected, f"utterance {index}, {utterances[index]}: {cuts} != {expected}"
    if has_ties and max_tie_count is not None:
        assert reference.tie_count <= max_tie_count, f"tie_count is {reference.tie_count}"

    expected_scores = Counter()
    if name in _LEXICAL_LEARNERS:
        for word, score in reference.lexicon.get_scores().items():
            # `words()` sums the entries that differ only in stress.
            units = tuple(unit for unit, _ in word) if name == "algebraic" else word
            expected_scores[units] += score
    assert segmenter.memory.words() == pytest.approx(dict(expected_scores), rel=1e-12)


def _build_reference(name, rng, memory_noise=0, forgetting=0, **parameters):
    if name in _PLAIN_LEARNERS:
        return _PLAIN_LEARNERS[name](**parameters)
    lexicon = Lexicon(memory_noise, forgetting, partial(draw_uniform, rng))
    return _LEXICAL_LEARNERS[name](lexicon, **parameters)
