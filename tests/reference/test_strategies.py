"""Seven strategies give the cuts and lexicons of their plain-Python reference learners."""

from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.helpers import LETTERS, build_batch
from tests.reference.comparison import (
    assert_matches_reference,
    generated_batches,
    generated_memory_parameters,
    load_synthetic_batch,
)

MEASURES = ("forward", "backward", "mi")
CUE_SWITCHES = (
    "variety",
    "edges",
    "closing",
    "cohesion",
    "stress_pattern",
    "entropy",
    "familiarity",
)
DEVELOPMENTAL_WEIGHTS = (
    *("variety", "edges", "cohesion", "stress_pattern", "entropy", "restraint"),
    *("known", "frequency", "spelling"),
)
NOISY_MEMORY = {"memory_noise": 2, "forgetting": 300}

# A key that is left out of an example takes its default, which the reference defines separately.
PARAMETER_VALUES = {
    "usc": {},
    "tp": {
        "batch": st.booleans(),
        "measure": st.sampled_from(MEASURES),
        "threshold": st.sampled_from(["minimum", "mean"]),
    },
    "tp_usc": {"batch": st.booleans(), "measure": st.sampled_from(MEASURES)},
    "algebraic": {
        "ambiguous": st.sampled_from(["agnostic", "random"]),
        "known_sides": st.sampled_from(["either", "both"]),
        "store_unsure": st.booleans(),
        **generated_memory_parameters,
    },
    "puddle": {
        "window": st.integers(1, 3),
        "by_frequency": st.booleans(),
        **generated_memory_parameters,
    },
    "integrated": {
        **dict.fromkeys(CUE_SWITCHES, st.booleans()),
        "longest_mean": st.sampled_from([1.5, 2, 4, 12]),
        **generated_memory_parameters,
    },
    "developmental": {
        **dict.fromkeys(DEVELOPMENTAL_WEIGHTS, st.sampled_from([0, 0.3, 1.7])),
        **dict.fromkeys(("store_chunks", "seniority", "familiarity"), st.booleans()),
        "practice": st.sampled_from([0, 12, 36, 400]),
        "span": st.sampled_from([0, 0.7, 1, 2]),
        "even_bits": st.sampled_from([3, 4.6, 7]),
        "mature_at": st.sampled_from([1, 5]),
        **generated_memory_parameters,
    },
}


def expand_grid(**values_by_key):
    return [
        dict(zip(values_by_key, values, strict=True)) for values in product(*values_by_key.values())
    ]


def build_cases(name, parameter_sets, **speech_settings):
    return [
        pytest.param(
            name,
            parameters,
            speech_settings,
            id="-".join(
                [name, *(f"{key}={value}" for key, value in (parameters | speech_settings).items())]
            ),
        )
        for parameters in parameter_sets
    ]


SYNTHETIC_CASES = [
    *build_cases("usc", [{}], stress="dictionary"),
    *build_cases("tp", expand_grid(batch=[False, True], measure=MEASURES)),
    *build_cases("tp", expand_grid(batch=[True], measure=MEASURES, threshold=["mean"])),
    # The reference recomputes the mean for each utterance, which takes quadratic time.
    *build_cases("tp", expand_grid(measure=MEASURES, threshold=["mean"]), corpus_size=400),
    *build_cases("tp_usc", expand_grid(batch=[False, True], measure=MEASURES), stress="dictionary"),
    *build_cases(
        "algebraic",
        [
            *expand_grid(
                ambiguous=["agnostic", "random"],
                known_sides=["either", "both"],
                store_unsure=[False, True],
            ),
            {"store_unsure": True, **NOISY_MEMORY},
        ],
        stress="dictionary",
    ),
    *build_cases("algebraic", [{}], stress="content"),
    *build_cases("puddle", [*expand_grid(window=[1, 2], by_frequency=[True, False]), NOISY_MEMORY]),
    *build_cases("puddle", [{"window": 2}], unit="phone", stress="none"),
    *build_cases("integrated", [{}, NOISY_MEMORY, *({key: False} for key in CUE_SWITCHES)]),
    *build_cases(
        "integrated", [{"longest_mean": 12}], unit="phone", stress="none", corpus_size=400
    ),
    *build_cases(
        "developmental",
        [
            {},
            NOISY_MEMORY,
            {"span": 2, "store_chunks": True, "practice": 400, "seniority": False},
            {"familiarity": False, "practice": 0, "mature_at": 100, "even_bits": 6},
            dict(
                zip(DEVELOPMENTAL_WEIGHTS, (0.8, 0.6, 0.3, 2, 0.9, 0.2, 2, 0.5, 0.3), strict=True)
            ),
        ],
    ),
    *build_cases("developmental", [{}], stress="none"),
]


@pytest.mark.parametrize("name", PARAMETER_VALUES)
@settings(max_examples=60)
@given(batch=generated_batches, examples=st.data())
def test_matches_reference_on_generated_corpora(name, batch, examples):
    parameters = examples.draw(st.fixed_dictionaries({}, optional=PARAMETER_VALUES[name]))
    assert_matches_reference(name, batch, parameters)


@pytest.mark.parametrize(("name", "parameters", "speech_settings"), SYNTHETIC_CASES)
def test_matches_reference_on_synthetic_speech(name, parameters, speech_settings):
    batch = load_synthetic_batch(**speech_settings)
    assert_matches_reference(name, batch, parameters, max_tie_count=0)


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("integrated", dict.fromkeys(CUE_SWITCHES, False)),
        ("developmental", dict.fromkeys(DEVELOPMENTAL_WEIGHTS, 0) | {"practice": 0}),
    ],
)
def test_zero_log_odds_give_no_cut_and_words_over_24_units_are_not_stored(name, parameters):
    batch = build_batch(["abc", LETTERS[:24], LETTERS[:25]])
    assert_matches_reference(name, batch, parameters, max_tie_count=0)


def test_memory_noise_uses_fractional_scores():
    batch = load_synthetic_batch(corpus_size=400)
    assert_matches_reference("developmental", batch, {"span": 1, "memory_noise": 1.5})
