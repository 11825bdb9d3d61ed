"""Users' strategy classes that set `compiled = True`."""

import random
from collections import Counter
from itertools import pairwise

import numba
import pytest
from hypothesis import given

import firstwords
from firstwords.agents.core.errors import InputError
from tests.helpers import (
    REPOSITORY_ROOT,
    assert_same_tables,
    build_segmenter,
    build_small_scenario,
    generated_corpora,
    get_lexicon_scores,
    probe_texts,
    segment_texts,
)

EXAMPLES_PATH = f"{REPOSITORY_ROOT}/tests/agents/strategies/example_learners.py"
CUT_OFFSET = 1


@given(generated_corpora, generated_corpora)
def test_compiled_class_matches_interpreted_class(training_texts, test_texts):
    interpreted, jitted = (
        build_segmenter(f"{EXAMPLES_PATH}:{name}", memory_noise=1, forgetting=20)
        for name in ("FullInterface", "CompiledFullInterface")
    )
    assert segment_texts(jitted, *training_texts) == segment_texts(interpreted, *training_texts)
    assert probe_texts(jitted, *test_texts) == probe_texts(interpreted, *test_texts)
    assert segment_texts(jitted, *test_texts) == segment_texts(interpreted, *test_texts)
    assert get_lexicon_scores(jitted) == get_lexicon_scores(interpreted)


def get_cut_offset():
    return CUT_OFFSET


class FixedOffset:
    compiled = True

    def segment(self, utterance):
        return [min(get_cut_offset(), len(utterance))]


def test_changing_referenced_global_recompiles_class(monkeypatch):
    assert segment_texts(build_segmenter(FixedOffset), "abc") == ["a bc"]
    monkeypatch.setitem(globals(), "CUT_OFFSET", 2)
    assert segment_texts(build_segmenter(FixedOffset), "abc") == ["ab c"]


def test_local_class_runs_in_worker_processes(tmp_path):
    class Halves:
        compiled = True

        def segment(self, utterance):
            return [len(utterance) // 2]

    scenario = build_small_scenario({"strategy": Halves, "size": 2}, caregiver={"corpus_size": 200})
    serial, parallel = (
        firstwords.run(scenario, tmp_path / f"{jobs}", jobs=jobs, report=False) for jobs in (1, 2)
    )
    assert_same_tables(serial, parallel)


class RepeatDetector:
    compiled = True

    def __init__(self):
        self.seen_units = numba.typed.Dict.empty(numba.int64, numba.int64)

    def segment(self, utterance):
        is_new = utterance.units[0] not in self.seen_units
        self.seen_units[utterance.units[0]] = 1
        return [0 if is_new else 1]


def test_frozen_learner_copies_typed_dict():
    segmenter = build_segmenter(RepeatDetector)
    assert segment_texts(segmenter, "ab", "ab") == ["ab", "a b"]
    assert probe_texts(segmenter, "ab", "cd") == ["a b", "cd"]
    assert segment_texts(segmenter, "cd") == ["cd"]


class FaultyBase:
    compiled = True

    def __init__(self):
        self.total = 0


class UnsupportedAttribute(FixedOffset):
    def __init__(self):
        self.pairs = Counter()


class UnsupportedCall(FaultyBase):
    def segment(self, utterance):
        return [int(unit) for unit, _ in pairwise(utterance.units)]


class IndexOutOfBounds(FaultyBase):
    def segment(self, utterance):
        return [int(utterance.stress[2])]


class TruncatingAssignment(FaultyBase):
    def segment(self, utterance):
        self.total += 0.5
        return [0]


class FractionalCut(FaultyBase):
    def segment(self, utterance):
        return [0.5]


class CutOutOfRange(FaultyBase):
    def segment(self, utterance):
        return [3]


class GlobalRngDraw(FaultyBase):
    def segment(self, utterance):
        return [random.randint(0, 1)]


@pytest.mark.parametrize(
    ("strategy_class", "message", "utterance_index"),
    [
        (UnsupportedAttribute, r"self\.pairs is a Counter", 0),
        (UnsupportedCall, r"test_jit_adapter\.py, line \d+.*'pairwise'", 0),
        (IndexOutOfBounds, "IndexError", 1),
        (TruncatingAssignment, r"self\.total starts as an int", 0),
        (FractionalCut, "must return integers", 0),
        (CutOutOfRange, "must return integers", 1),
        (GlobalRngDraw, "`rng` argument", 0),
    ],
)
def test_failure_gives_short_message_and_utterance_index(strategy_class, message, utterance_index):
    with pytest.raises(InputError, match=message) as exception_info:
        segment_texts(build_segmenter(strategy_class), "abc", "ab")
    assert len(str(exception_info.value)) < 300
    assert exception_info.value.utterance_index == utterance_index
