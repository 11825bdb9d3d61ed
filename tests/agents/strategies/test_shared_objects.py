"""Plain state is copied for each learner with its views. Any other object is shared, unmodified."""

import gc
import io
import itertools
import shelve
import tempfile
import threading
import weakref
import zipfile
from array import array
from collections import ChainMap, Counter, OrderedDict, defaultdict, deque
from configparser import ConfigParser
from enum import Enum
from string import Template
from types import MappingProxyType, SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from tqdm import tqdm

import firstwords
from firstwords.agents.plugins.bytecode import classify_variable_uses
from tests.helpers import (
    assert_same_tables,
    build_segmenter,
    build_small_scenario,
    probe_texts,
    segment_texts,
)


def build_counting_class(increment_count, get_count):
    """Return a strategy that cuts its nth utterance after n units."""

    class Counting:
        def segment(self, utterance):
            increment_count()
            return [int(get_count())]

    return Counting


def assert_independent_counts(strategy_class):
    first, second = build_segmenter(strategy_class), build_segmenter(strategy_class)
    assert segment_texts(first, "abcd") == segment_texts(second, "abcd") == ["a bcd"]
    assert probe_texts(first, "abcd", "abcd") == ["ab cd", "ab cd"]
    assert segment_texts(first, "abcd", "abcd") == ["ab cd", "abc d"]


@pytest.mark.parametrize("writes_to_view", [False, True])
@pytest.mark.parametrize(
    ("base", "create_view"),
    [
        (np.zeros((2, 3)), np.transpose),
        (np.zeros((900, 900)), np.transpose),
        (np.zeros((2, 3), order="F"), lambda base: base[::-1, 1:]),
        (np.zeros((2, 3, 4)).transpose(1, 0, 2).copy("K"), lambda base: base[1:]),
        (np.zeros(6), lambda base: base.reshape(2, 3)),
        (np.zeros(6), lambda base: np.lib.stride_tricks.as_strided(base[2:], (2,))),
        (np.zeros(6), np.ma.masked_array),
        (np.zeros((2, 3), object), lambda base: base[1:].T),
        (bytearray(4), lambda base: np.frombuffer(base, np.uint8)),
        (array("d", [0, 0]), np.frombuffer),
    ],
)
def test_array_view_stays_attached_to_its_base(base, create_view, writes_to_view):
    view = create_view(base)
    target, source = (view, base) if writes_to_view else (base, view)

    def increment_count():
        np.asarray(target)[...] += 1

    assert_independent_counts(build_counting_class(increment_count, lambda: np.max(source)))
    assert not np.any(base)


def test_read_only_view_stays_read_only_and_attached():
    base = np.zeros(2)
    view = np.broadcast_to(base, (3, 2))

    def increment_count():
        base[0] += 1

    def get_count():
        assert not view.flags.writeable
        return view[2, 0]

    assert_independent_counts(build_counting_class(increment_count, get_count))


@pytest.mark.parametrize("initial_size", [0, 100])
@pytest.mark.parametrize("mapping_type", [dict, OrderedDict])
@pytest.mark.parametrize("view_name", ["keys", "values", "items", "proxy", "chain"])
def test_mapping_view_stays_attached_to_its_base(view_name, mapping_type, initial_size):
    base = mapping_type.fromkeys(range(initial_size))
    create_view = {"proxy": MappingProxyType, "chain": ChainMap}.get(view_name)
    view = (create_view or getattr(mapping_type, view_name))(base)

    def increment_count():
        base[len(view)] = None

    assert_independent_counts(
        build_counting_class(increment_count, lambda: len(view) - initial_size)
    )


class ThreadCounter(threading.local):
    def __init__(self, count):
        self.count = count


class AttributeWrapper:
    def __init__(self, values):
        self.values = values

    def __getattr__(self, name):
        return self.values[name]


class TransientCounter:
    def __init__(self):
        self.count = 0

    def __getstate__(self):
        return {}


@pytest.mark.parametrize(
    "state",
    [threading.local(), ThreadCounter(0), AttributeWrapper({"count": 0}), TransientCounter()],
    ids=["thread_local", "subclass", "getattr", "getstate"],
)
def test_object_state_is_copied(state):
    def increment_count():
        state.count = getattr(state, "count", 0) + 1

    assert_independent_counts(build_counting_class(increment_count, lambda: state.count))


@pytest.mark.parametrize(
    ("table", "key"),
    [
        (pd.Series([0]), 0),
        (pd.DataFrame({"count": [0]}), "count"),
        (scipy.sparse.dok_array((1, 1)), (0, 0)),
        (deque([0]), 0),
    ],
    ids=["series", "frame", "sparse", "deque"],
)
def test_library_data_is_copied(table, key):
    def increment_count():
        table[key] += 1

    assert_independent_counts(build_counting_class(increment_count, lambda: np.sum(table[key])))


class Box:
    def __init__(self):
        self.counts = bytearray(1)


@pytest.mark.parametrize("holder_name", ["attribute", "memoryview", "weakref", "generator", "enum"])
def test_state_that_a_shared_object_refers_to_is_not_detached(holder_name):
    box = Box()

    class Reader(Enum):
        DEFAULT = 0

        def get_count(self):
            return box.counts[0]

    holder, read_holder = {
        "attribute": (Template(box.counts), lambda holder: holder.template[0]),
        "memoryview": (memoryview(box.counts), lambda holder: holder[0]),
        "weakref": (weakref.ref(box), lambda holder: holder().counts[0]),
        "generator": ((box.counts[0] for _ in itertools.count()), next),
        "enum": (Reader.DEFAULT, lambda holder: holder.get_count()),
    }[holder_name]

    def increment_count():
        box.counts[0] = box.counts[0] + 1

    segmenter = build_segmenter(build_counting_class(increment_count, lambda: read_holder(holder)))
    assert segment_texts(segmenter, "abc", "abc") == ["a bc", "ab c"]


class FileOwner:
    def __init__(self, file):
        self.file = file

    def __del__(self):
        self.file.close()


def test_resources_are_shared_and_stay_usable(tmp_path):
    np.savez(path := tmp_path / "table.npz", table=[1])
    with (
        zipfile.ZipFile(path) as archive,
        np.load(path) as arrays,
        shelve.open(tmp_path / "shelf") as shelf,
        tempfile.NamedTemporaryFile("w") as temporary_file,
        tqdm(file=io.StringIO()) as progress_bar,
    ):
        shelf["offset"], owner, indices = 1, FileOwner(io.StringIO()), itertools.count()

        class ResourceUser:
            def __init__(self):
                self.archive, self.shelf, self.file = archive, shelf, temporary_file

            def segment(self, utterance):
                assert archive.read("table.npy") == self.archive.read("table.npy")
                assert isinstance(owner, FileOwner)
                temporary_file.write("x"), owner.file.write("x"), progress_bar.update()
                next(indices)
                return [shelf["offset"], arrays["table"][0]]

        for _ in range(2):
            segmenter = build_segmenter(ResourceUser)
            assert segment_texts(segmenter, "ab") == ["a b"]
            assert probe_texts(segmenter, "ab") == ["a b"]
            del segmenter
            gc.collect()
        assert ResourceUser().segment(None) == [1, 1]
        assert progress_bar.n == temporary_file.tell() == owner.file.tell() == next(indices) == 5


@pytest.mark.parametrize("is_instance", [False, True])
def test_foreign_object_in_instance_attribute_is_copied(is_instance):
    class SectionCounter:
        def __init__(self):
            self.parser, self.lock = ConfigParser(), threading.Lock()

        def segment(self, utterance):
            self.parser.add_section(str(len(self.parser)))
            return [len(self.parser.sections())]

    assert_independent_counts(SectionCounter() if is_instance else SectionCounter)


def test_write_only_containers_are_filled():
    cuts, counts, groups, nested = {}, Counter(), defaultdict(list), {}
    recent, totals, statistics = deque(), np.zeros(1), SimpleNamespace(call_count=0)

    class Logger:
        def segment(self, utterance):
            size = len(utterance)
            cuts[size if size > 2 else 0] = [1]
            counts[size] += 1
            groups[size].append(1)
            nested.setdefault(size, []).append(1)
            recent.appendleft(size)
            totals[0] += size
            statistics.call_count += 1
            return []

    for _ in range(2):
        segment_texts(segmenter := build_segmenter(Logger), "ab")
        probe_texts(segmenter, "abc")
    assert (cuts, counts) == ({0: [1], 3: [1]}, {2: 2, 3: 2})
    assert groups == nested == {2: [1, 1], 3: [1, 1]}
    assert (list(recent), totals[0], statistics.call_count) == ([3, 2, 3, 2], 10, 4)


@pytest.mark.parametrize("alias_type", ["view", "base", "item"])
def test_container_that_is_read_by_an_alias_is_not_a_log(alias_type):
    base = np.zeros((1, 1))
    target, source = {"view": (base.T, base), "base": (base, base.T), "item": ([base], base)}[
        alias_type
    ]

    def increment_count():
        target[0][0] += 1

    assert_independent_counts(build_counting_class(increment_count, lambda: source[0, 0]))


@pytest.mark.parametrize(
    "statement",
    [
        "y = x[k]",
        "y[k] = x",
        "y[x] = 1",
        "y[x[k]] = 1",
        "y[x[k]] += 1",
        "y.a = x",
        "f(x)[k] = 1",
        "y.append(x)",
        "y = x.setdefault(k, 1)",
        "x.pop().append(1)",
        "a, y[k] = x",
        "(y := x).append(1)",
        "for y[k] in x: pass",
        "y[k] = x[k] + 1",
    ],
)
def test_read_is_not_classified_as_write(statement):
    written_names, read_names = classify_variable_uses(compile(statement, "<test>", "exec"))
    assert "x" in read_names - written_names


def test_run_accepts_object_whose_getattr_raises_key_error():
    config = AttributeWrapper({"offset": 1})

    class Configured:
        def segment(self, utterance):
            return [config.offset]

    class Constant:
        def segment(self, utterance):
            return [1]

    scenario = build_small_scenario({"strategy": Configured}, {"strategy": Constant})
    scores = firstwords.simulate(scenario, jobs=1).summary.set_index("condition")["token_f"]
    assert scores["Configured"] == scores["Constant"]


class UnloadableValue:
    def __reduce__(self):
        return int, ("invalid",)


@pytest.mark.parametrize("resource", [threading.Lock(), UnloadableValue()], ids=["dump", "load"])
def test_class_that_cannot_be_sent_runs_in_one_process(resource, monkeypatch):
    class ResourceUser:
        def segment(self, utterance):
            return [1] if resource else []

    dispatch = "firstwords.simulation.execution.dispatch"
    monkeypatch.setattr("firstwords.agents.core.process_pool.can_fork", lambda: False)
    monkeypatch.setattr(f"{dispatch}.can_fork", lambda: False)
    monkeypatch.setattr(f"{dispatch}.count_usable_cores", lambda jobs: jobs or 2)
    monkeypatch.setattr(f"{dispatch}.POOL_STARTUP_SECONDS", -np.inf)
    monkeypatch.setattr(f"{dispatch}.ProcessPool.cancel_task", lambda *_: False)
    cohort = {"strategy": ResourceUser, "size": 3}
    scenario = build_small_scenario(cohort, caregiver={"corpus_size": 200, "order": "shuffled"})
    with pytest.raises(firstwords.InputError, match=r"cannot be sent \(\w+Error: .*Use jobs=1"):
        firstwords.simulate(scenario, jobs=2)
    assert_same_tables(firstwords.simulate(scenario), firstwords.simulate(scenario, jobs=1))
