"""A Hypothesis strategy for small valid scenarios that combine features.

Add each new scenario key here. Paths are relative to a directory filled by `write_corpora`.
"""

from importlib.util import find_spec

from hypothesis import strategies as st

from firstwords import Subtractive
from tests.baselines.cases import LongestWord, RepeatingParent

# The least that any caregiver says to one child, once the largest test set is held out.
MIN_UTTERANCE_COUNT = 60

_LEXICAL_STRATEGIES = ["subtractive", "puddle", "bayesian", "dirichlet", "integrated", LongestWord]
_UNIT_STRATEGIES = ["tp", "dibs", "parser", "developmental", "frequent_unit", "dymulti"]
_STRESS_STRATEGIES = ["tp_usc", "algebraic", "stress_bias"]

_CONNECTED_SPEECH = [{}] * 4 + [
    {"resyllabify": True},
    {"variants": "variants.csv", "variant_rate": 0.5},
]

_FAMILIES = [
    [{"corpus": "chat"}],
    [{"corpus": "chat", "roles": "Mother"}, {"corpus": "chat", "roles": "Father"}],
]
_OTHER_HOUSEHOLDS = [
    [{"corpus": "english.txt"}],
    [{"corpus": "chat"}, {"corpus": "english.txt"}],
    [{"corpus_size": 213}],
]
if find_spec("phonemizer"):
    _OTHER_HOUSEHOLDS += [
        [{"corpus": "english.txt"}, {"corpus": "spanish.txt", "language": "es"}],
        [{"corpus": "chat"}, {"corpus": "english.txt", "language": "en-gb"}],
    ]


class MaximumScore(Subtractive):
    def score_hypothesis(self, scores):
        return max(scores)


@st.composite
def generate_scenario(draw):
    """Return a scenario, as a dict, that `simulate` must accept."""
    is_by_child = draw(st.booleans())
    corpora = draw(st.sampled_from(_FAMILIES if is_by_child else _OTHER_HOUSEHOLDS + _FAMILIES))
    unit = draw(st.sampled_from(["syllable", "syllable", "phone"]))
    caregivers = [corpus | draw(_generate_speaking_keys()) | {"unit": unit} for corpus in corpora]
    if len(caregivers) > 1:
        caregivers = [keys | {"name": name} for keys, name in zip(caregivers, "ab", strict=True)]
    if is_by_child:
        caregivers = [keys | {"household": "child"} for keys in caregivers]
    if len(caregivers) > 1 and draw(st.booleans()):
        caregivers[0] |= {"share": {"at": [0, 20, 45], "values": [1, 0, 0.5]}}
    if (speech := draw(st.sampled_from(_CONNECTED_SPEECH))) and (unit, *speech) != (
        "phone",
        "resyllabify",
    ):
        caregivers[0] |= speech
    analysis = draw(_generate_analysis(corpora))
    # A held-out corpus of all the children leaves none of their speech for pre-exposure.
    pre_exposures = [None] * 3 + [{"utterances": 25}] * (
        not isinstance(analysis.get("held_out"), dict)
    )
    pre_exposures += [
        {
            "corpus": "synthetic",
            "corpus_size": 50,
            "corpus_seed": 1,
            "order": "sampled",
            "utterances": 130,
        }
    ]
    allows_batch = not any("behaviour" in keys for keys in caregivers)
    cohorts = draw(st.lists(_generate_cohort(unit, allows_batch), min_size=1, max_size=3))
    return {
        "seed": draw(st.integers(0, 3)),
        "caregiver": caregivers,
        "cohort": [cohort | {"name": f"cohort {index}"} for index, cohort in enumerate(cohorts)],
        "analysis": analysis,
        "pre_exposure": draw(st.sampled_from(pre_exposures)),
        "sweep": draw(_generate_sweep(len(caregivers))),
    }


def _generate_speaking_keys():
    behaviours = [
        {"behaviour": "responsive", "turn": 10},
        {"behaviour": "noncontingent", "turn": 25},
        {"behaviour": "responsive", "turn": 7, "probability": {"at": [0, 50], "values": [0, 0.5]}},
        {"behaviour": RepeatingParent},
    ]
    return st.builds(
        lambda order, behaviour: {"order": order} | behaviour,
        st.sampled_from(["transcript", "shuffled", "sampled"]),
        st.sampled_from([{}] * 5 + behaviours),
    )


@st.composite
def _generate_cohort(draw, unit, allows_batch):
    names = _LEXICAL_STRATEGIES + _UNIT_STRATEGIES + _STRESS_STRATEGIES * (unit == "syllable")
    cohort = {"strategy": draw(st.sampled_from(names)), "size": draw(st.integers(1, 3))}
    options = [{}, {"mishearing": {"distribution": "uniform", "low": 0, "high": 0.2}}]
    if cohort["strategy"] in _LEXICAL_STRATEGIES:
        options += [{"memory_noise": 3}, {"forgetting": 50}, {"storage_probability": 0.5}]
        options += [
            {key: {"at": [3, 41], "values": [30, 2]}} for key in ("memory_noise", "forgetting")
        ]
        options += [{"known_words": ["the", "banana"]}]
    if cohort["strategy"] in ("subtractive", "algebraic", "stress_bias"):
        options += [{"fallback": name} for name in ("tp", "random", LongestWord)]
    if cohort["strategy"] == "subtractive":
        options += [{"hypothesis_score": "minimum"}, {"strategy": MaximumScore}]
    options += [
        {"strategy": {"at": [0, 33], "values": [draw(st.sampled_from(names)), cohort["strategy"]]}}
    ]
    if cohort["strategy"] == "dibs":  # a sampler takes its turn, with little effort
        options += [{"strategy": "dmcmc", "samples": 10}]
        for name in ("gibbs", "adaptor_grammar") * allows_batch:
            options += [{"strategy": name, "iterations": 2, "chains": 2}]
    if cohort["strategy"] == "tp" and allows_batch:
        options += [{"batch": True}] * 2
    return cohort | draw(st.sampled_from(options))


def _generate_analysis(corpora):
    held_out_sets = [0.1, 0.25]
    if all(corpus.get("corpus") == "chat" for corpus in corpora) and len(corpora) == 1:
        held_out_sets += [{"corpus": ["chat", "english.txt"]}]
    optional_keys = {
        "window": st.integers(7, 150),
        "early": st.integers(1, MIN_UTTERANCE_COUNT // 3),
        "track": st.lists(
            st.sampled_from(["is-that", "a|nother", "*-a", "that's-a"]), min_size=1, unique=True
        ),
        "categories": st.just({"with a": "*-a", "another": "a|nother"}),
        "held_out": st.sampled_from(held_out_sets),
        "norms": st.just("norms.csv"),
        "built_in_catalogue": st.booleans(),
        "by_word": st.booleans(),
    }
    if any(corpus.get("corpus") is None for corpus in corpora):
        del optional_keys["norms"]
    return st.fixed_dictionaries({}, optional=optional_keys)


def _generate_sweep(caregiver_count):
    sweeps = [
        {},
        {},
        {"seed": [4, 5]},
        {"caregiver.order": ["transcript", "shuffled"]},
        {"caregiver.stress": ["dictionary", "reduced"]},
        {"cohort.cohort 0.mishearing": [0, 0.1]},
        {"design": "morris", "points": 4, "cohort.cohort 0.mishearing": [0, 0.1]},
    ]
    if caregiver_count > 1:
        sweeps += [{"caregiver.a.share": [0.3, 0.6]}] * 2
    return st.sampled_from(sweeps)
