"""Learners of a user's class share no mutable state, wherever the class keeps it."""

import itertools
from collections import Counter
from types import ModuleType
from typing import ClassVar

import numpy as np
import pytest

import firstwords
from firstwords.agents.plugins.isolation.snapshot import Snapshot
from firstwords.agents.strategies.registry import find_strategy
from tests.agents.strategies import stateful_learners
from tests.helpers import (
    assert_same_tables,
    build_segmenter,
    build_small_scenario,
    probe_texts,
    segment_texts,
)

CLASS_NAMES = [
    "AliasedAttribute",
    "CachedMethod",
    "CachedResult",
    "ClassAttribute",
    "Closure",
    "DefaultArgument",
    "DefaultParameter",
    "FunctionAttribute",
    "GenericFunction",
    "GlobalTable",
    "InheritedAttribute",
    "LargeArray",
    "LargeDictionary",
    "MixedFeatures",
    "OtherClass",
    "PartialFunction",
    "ReboundAttribute",
    "ReboundGlobal",
]


@pytest.mark.parametrize("reference_type", ["file", "class", "instance"])
@pytest.mark.parametrize("class_name", CLASS_NAMES)
def test_learners_and_probes_are_independent(class_name, reference_type):
    reference = getattr(stateful_learners, class_name)
    if reference_type == "file":
        reference = f"{stateful_learners.__file__}:{class_name}"
    elif reference_type == "instance":
        reference = reference()
    first, second = build_segmenter(reference), build_segmenter(reference)
    assert segment_texts(first, "ab") == segment_texts(second, "ab") == ["ab"]
    assert probe_texts(first, "ab", "ab", "cd") == ["a b", "a b", "cd"]
    assert segment_texts(first, "ab", "cd", "ab") == ["a b", "cd", "ab"]
    assert segment_texts(second, "ab") == ["a b"]


def test_scores_do_not_depend_on_jobs_or_on_earlier_runs():
    def simulate_class(strategy_class, jobs):
        cohort = {"name": "learner", "strategy": strategy_class, "size": 6}
        scenario = build_small_scenario(cohort, caregiver={"corpus_size": 200})
        return firstwords.simulate(scenario, jobs=jobs).summary["token_f"].tolist()

    expected = simulate_class(stateful_learners.InstanceAttribute, 1)
    for jobs in 1, 2, 1:
        assert simulate_class(stateful_learners.ClassAttribute, jobs) == expected
    assert not stateful_learners.ClassAttribute.counts


class AlternatingCaregiver:
    turn_count = 0

    def speak(self, planned, last):
        type(self).turn_count += 1
        return planned if self.turn_count > 1 else ["hello"] * len(planned)


def test_behaviour_state_is_not_shared_between_households():
    caregiver = {"behaviour": AlternatingCaregiver, "corpus_size": 200, "order": "transcript"}
    scenario = build_small_scenario({"strategy": "subtractive", "size": 3}, caregiver=caregiver)
    results = firstwords.simulate(scenario, jobs=1)
    assert results.summary["token_f"].nunique() == 1
    assert_same_tables(results, firstwords.simulate(scenario, jobs=2))


def test_state_in_imported_user_module_is_copied():
    helper = ModuleType(f"{__name__}_helper")
    exec("counts = []\ndef count_call():\n counts.append(1)\n return len(counts)", vars(helper))
    snapshot = Snapshot((helper, helper.count_call), __name__)
    for module, count_call in snapshot.create_copy(), snapshot.create_copy():
        assert (count_call(), module.count_call(), module.counts) == (1, 2, [1, 1])


@pytest.mark.parametrize(
    "table",
    [
        dict.fromkeys(range(20_000), 1),
        {index: [1] for index in range(20_000)},
        np.full(200_000, np.nan),
        stateful_learners.Key(tags=[stateful_learners.Key() for _ in range(10_000)]),
    ],
    ids=["flat", "nested", "array", "objects"],
)
def test_large_read_only_table_is_not_copied_for_probes(table, capsys):
    class TableReader:
        weights = table

        def segment(self, utterance):
            print(id(self.weights))
            return []

    segmenter = build_segmenter(TableReader)
    segment_texts(segmenter, "ab")
    table_id = capsys.readouterr().out
    probe_texts(segmenter, "ab")
    capsys.readouterr()
    probe_texts(segmenter, "ab", "cd")
    assert capsys.readouterr().out == table_id * 2


def test_large_table_is_shared_with_probes_only_for_parameters_that_read_it():
    class OptionalCounter:
        counts: ClassVar = dict.fromkeys(range(20_000), 0)

        def __init__(self, is_counting=False):
            self.is_counting = is_counting

        def segment(self, utterance):
            if self.is_counting:
                self.counts[0] += 1
            return [self.counts[0]]

    strategy_class = find_strategy(OptionalCounter).load_class()
    for is_counting, expected in [(False, "abc"), (False, "abc"), (True, "a bc"), (True, "a bc")]:
        segmenter = build_segmenter(strategy_class, is_counting=is_counting)
        assert probe_texts(segmenter, "abc", "abc") == [expected, expected]
        assert segment_texts(segmenter, "abc") == [expected]


def test_large_table_does_not_change_memory_noise_of_probes():
    class Recaller:
        weights: ClassVar = Counter()

        def __init__(self, lexicon):
            self.lexicon = lexicon

        def segment(self, utterance):
            self.lexicon.reward(0, 1)
            return self.lexicon.recall(len(self.weights) * 0)

    class LargeRecaller(Recaller):
        weights: ClassVar = Counter(range(20_000))

    segmenters = [build_segmenter(cls, memory_noise=2) for cls in (Recaller, LargeRecaller)]
    for segmenter in segmenters:
        segment_texts(segmenter, "ab")
    expected, actual = (probe_texts(segmenter, *["ab"] * 30) for segmenter in segmenters)
    assert actual == expected
    assert set(expected) == {"ab", "a b"}


def test_iterator_in_instance_attribute_is_rejected_for_probes():
    class Numbered:
        def __init__(self):
            self.indices = itertools.count()

        def segment(self, utterance):
            return [next(self.indices) % 2]

    with pytest.raises(firstwords.InputError, match=r"iterator count\(0\) .* cannot be copied"):
        probe_texts(build_segmenter(Numbered), "ab")


def test_list_that_is_never_read_stays_shared_as_log():
    lengths, history = [], []
    history_aliases = [history]

    class Logger:
        first_units: ClassVar = set()

        def segment(self, utterance):
            lengths.append(len(utterance))
            self.first_units.add(utterance.units[0])
            history.append(utterance)
            return [len(history_aliases[0])]

    for _ in range(2):
        segmenter = build_segmenter(Logger)
        assert segment_texts(segmenter, "abc") == ["a bc"]
        assert probe_texts(segmenter, "bcde") == ["bc de"]
    assert (lengths, Logger.first_units, history) == ([3, 4, 3, 4], {0, 1}, [])
