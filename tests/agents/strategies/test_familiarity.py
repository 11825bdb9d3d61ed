"""Familiarity scores of isolated items: behaviour that several strategies share."""

import pytest

from firstwords.agents.core.errors import InputError
from tests.agents.strategies.helpers import score_items, train_segmenter
from tests.helpers import REPOSITORY_ROOT, build_batch, build_segmenter

EXAMPLES_PATH = f"{REPOSITORY_ROOT}/tests/agents/strategies/example_learners.py"


@pytest.mark.parametrize("name", ["syllable", "utterance", "random", "usc", "metrical"])
def test_strategy_without_familiarity_returns_none(name):
    assert train_segmenter(name, "Ab").compute_familiarities(build_batch(["Ab"])) is None


def test_lexical_familiarity_is_lexicon_score():
    assert score_items(train_segmenter("subtractive", "ab", "ab", "c"), "ab", "c", "abc") == [
        2,
        1,
        0,
    ]


@pytest.mark.parametrize(
    ("name", "parameters", "expected"),
    [
        ("subtractive", {}, [1, 1, 1]),
        ("subtractive", {"usc": True}, [1, 1, 0]),
        ("tp_usc", {}, [1, 1, 0]),
        ("algebraic", {}, [1, 0, 0]),
    ],
)
def test_familiarity_depends_on_stress_if_strategy_uses_stress(name, parameters, expected):
    assert score_items(train_segmenter(name, "Ab", **parameters), "Ab", "aB", "AB") == expected


def test_familiarity_method_is_optional_in_user_strategy():
    assert score_items(
        train_segmenter(f"{EXAMPLES_PATH}:PairCounter", "abc", "ab"), "ab", "abc"
    ) == [2, 1]
    assert (
        train_segmenter(f"{EXAMPLES_PATH}:Greedy", "ab").compute_familiarities(build_batch(["ab"]))
        is None
    )


@pytest.mark.parametrize("failure_mode", ["out_of_range", "none", "fraction"])
def test_invalid_user_familiarity_raises_input_error(failure_mode):
    with pytest.raises(InputError, match=r"familiarity returned .* not negative"):
        score_items(build_segmenter(f"{EXAMPLES_PATH}:Faulty", failure_mode=failure_mode), "ab")
