"""The reasons that `explain` gives for each gap, checked against the cuts and the listed data."""

import math
import re
from functools import cache
from itertools import pairwise

import numpy as np
import pytest

import firstwords
from firstwords.agents.strategies import BUILT_IN_STRATEGIES
from firstwords.simulation.inspection.explanation import OVERRIDE_REASON, ExplanationBuilder
from tests.helpers import build_small_scenario

CASES = {
    name: {"strategy": name}
    for name, load_class in BUILT_IN_STRATEGIES.items()
    if not load_class().effort_parameter
} | {
    "tracx": {"strategy": "tracx", "unit": "phone", "learning_rate": 0.01, "criterion": 1.7},
    "frequent_unit": {"strategy": "frequent_unit", "min_count": 5},
    "tp mean": {"strategy": "tp", "threshold": "mean", "measure": "mi"},
    "metrical learned": {"strategy": "metrical", "pattern": "learned"},
    "algebraic random": {"strategy": "algebraic", "ambiguous": "random", "known_sides": "both"},
    "algebraic fallback": {"strategy": "algebraic", "fallback": "tp"},
    "subtractive usc": {"strategy": "subtractive", "usc": True, "memory_noise": 5},
    "subtractive fallback": {"strategy": "subtractive", "fallback": "usc", "stress": "dictionary"},
    "stress_bias usc": {"strategy": "stress_bias", "usc": True, "stress": "dictionary"},
    "lexical_tp fallback": {"strategy": "lexical_tp", "fallback": "dibs"},
    "parser slow": {"strategy": "parser", "decay": 0.001, "interference": 0},
    "dirichlet sampled": {"strategy": "dirichlet", "segmentation": "sampled"},
}


@cache
def explain_corpus(case):
    """Return (explanation, cuts) for each utterance that a learner of `case` learns from."""
    household = firstwords.Household(corpus_size=300, seed=1, block=1, **CASES[case])
    (learner,), results = household.learners.values(), []

    def step_traced():
        builder = ExplanationBuilder(learner, household.last_block, household.utterance_store)
        learner.cuts = builder.cuts
        results.append((builder.build_explanation(), builder.cuts.tolist()))

    learner.step = step_traced
    while household.running:
        household.step()
    return results


def split_gaps(segmentation):
    """Return the character offsets of the cuts in `segmentation`, counted without markers."""
    parts = re.split("[ |]", segmentation.replace("-", ""))
    return set(np.cumsum(list(map(len, parts))).tolist())


def check_claim(explanation, cuts, index):
    """Return whether the reason at gap `index` holds of the rest of `explanation`.

    Return None if the reason concerns state that `explanation` does not list.
    """
    decisions = explanation.decisions
    _, is_cut, reason, score = decisions[index]
    stress = [unit.startswith("'") for unit in explanation.stress.split()]
    left, right = stress[index : index + 2]
    number = re.search(r"-?\d[\d.]*(?=%| |$)", reason)
    value = float(number[0]) if number else math.nan
    tolerance = abs(value) * 1e-3  # a reason has four significant digits
    neighbours = [item.score for item in decisions[max(index - 1, 0) : index + 2]]
    units = [item.gap.split(" | ")[0] for item in decisions] + [decisions[-1].gap.split(" | ")[1]]
    letters = [unit.replace("-", "") for unit in units]
    spans = list(pairwise([0, *(np.flatnonzero(cuts) + 1)]))
    start, end = next(span for span in spans if span[1] > index)
    next_end = next(end for _, end in spans if end > index + 1)
    recalled = {word.replace("-", "") for word, _ in explanation.recalled}
    is_recalled = "".join(letters[start:end]) in recalled
    is_next_recalled = "".join(letters[index + 1 : next_end]) in recalled
    claims = {
        "both syllables are stressed": lambda: left and right,
        "at least one of the syllables is unstressed": lambda: not (left and right),
        "right syllable is stressed": lambda: right,
        "right syllable is unstressed": lambda: not right,
        "left syllable is stressed": lambda: left,
        "left syllable is unstressed": lambda: not left,
        "second stress": lambda: right and any(stress[: index + 1]),
        "not between two": lambda: not (any(stress[: index + 1]) and any(stress[index + 1 :])),
        "between these stresses": lambda: any(stress[: index + 1]) and any(stress[index + 1 :]),
        "is lower than": lambda: sum(other <= score for other in neighbours) == 1,
        "is not lower than": lambda: len(neighbours) < 3 or min(neighbours[::2]) <= score,
        "score is at most": lambda: score <= value + tolerance,
        "score is below": lambda: score < value + tolerance,
        "score is above": lambda: score > value - tolerance,
        "score is at least": lambda: score >= value - tolerance,
        "has more than": lambda: len(cuts) > value,
        "has at most": lambda: len(cuts) <= value,
        "this is the last gap": lambda: index == len(cuts) - 2,
        "this is not the last gap": lambda: index < len(cuts) - 2,
        "subtraction has cut": lambda: (value > 50) == is_cut,
        "the fallback cuts": lambda: (
            len("".join(letters[: index + 1])) in split_gaps(explanation.fallback)
        ),
        "inside the longest chunk|longest chunk .* ends": lambda: is_recalled,
        "starts at the left unit and continues": lambda: end - start == 1,
        "(inside a|^a) matched known word": lambda: is_recalled,
        "matched after this gap": lambda: is_next_recalled,
        "chosen hypothesis": lambda: (
            is_cut
            == (len("".join(letters[: index + 1])) in split_gaps(explanation.hypotheses[0][0]))
        ),
    }
    if "revise" not in explanation.hypothesis_description and not explanation.evidence:
        claims["inside a subtracted|subtracted known word ends"] = lambda: is_recalled
        claims["subtracted known word begins"] = lambda: is_next_recalled
    return next((check() for pattern, check in claims.items() if re.search(pattern, reason)), None)


@pytest.mark.parametrize("case", CASES)
def test_every_gap_has_a_true_reason(case):
    for explanation, cuts in explain_corpus(case):
        assert [decision.is_cut for decision in explanation.decisions] == cuts[:-1]
        for index, decision in enumerate(explanation.decisions):
            assert decision.reason not in ("", OVERRIDE_REASON), str(explanation)
            assert check_claim(explanation, cuts, index) in (True, None), str(explanation)


@pytest.mark.parametrize("case", CASES)
def test_scores_are_defined_and_winner_is_best_hypothesis_unless_revised(case):
    for explanation, _ in explain_corpus(case):
        assert bool(explanation.evidence_description) == bool(explanation.evidence)
        assert bool(explanation.hypothesis_description) == bool(explanation.hypotheses)
        assert not re.search(r"\de[+-]\d|\bnan\b|\{", str(explanation))
        if "revise" in explanation.hypothesis_description:
            assert re.match("lexical_tp|stress_bias|developmental|.* fallback", case)
        elif explanation.hypotheses:
            scores = dict(explanation.hypotheses)
            assert scores[explanation.winner] == pytest.approx(max(scores.values()))


@pytest.mark.parametrize("case", CASES)
def test_tracing_does_not_change_cuts(case):
    household = firstwords.Household(corpus_size=300, seed=1, block=7, **CASES[case])
    (learner,), expected = household.learners.values(), []
    while household.running:
        household.step()
        expected += learner.cuts.tolist()
    assert [is_cut for _, cuts in explain_corpus(case) for is_cut in cuts] == expected


def test_gaps_are_spelled_with_the_letters_of_the_sentence():
    scenario = build_small_scenario({"strategy": "usc"})
    explanation = firstwords.explain(scenario, "is that another [red] banana", after=0)
    assert str(explanation).splitlines()[2:] == [
        "ignored     [red] is an annotation, not speech",
        "heard       'IH.Z 'DH.AE.T AH 'N.AH DH.ER B.AH 'N.AE N.AH",
        "gaps        is | that     cut: both syllables are stressed",
        *(
            f"            {gap:<12}  no cut: at least one of the syllables is unstressed"
            for gap in (
                *("that | a-", "a- | -no-", "-no- | -ther"),
                *("-ther | ba-", "ba- | -na-", "-na- | -na"),
            )
        ),
        "winner      is that-another-banana",
    ]


def test_reason_says_when_a_subclass_overrides_its_rule():
    class Cautious(firstwords.UniqueStress):
        def segment(self, utterance):
            return super().segment(utterance)[1:]

    scenario = build_small_scenario({"strategy": Cautious, "stress": "dictionary"})
    explanation = firstwords.explain(scenario, "big red ball", after=0)
    assert [(item.is_cut, item.reason) for item in explanation.decisions] == [
        (False, OVERRIDE_REASON),
        (True, "both syllables are stressed"),
    ]
