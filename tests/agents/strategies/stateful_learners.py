"""Classes that follow one rule, and each keep its state somewhere other than in the instance."""

import abc
import enum
import functools
import logging
import sys
import threading
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple, Protocol

import numpy as np


def record_utterance(counts, utterance):
    """Return a cut after the first unit if `counts` has it an odd number of times, and count it."""
    unit = utterance.units[0]
    counts[unit] += 1
    return [1] if counts[unit] % 2 == 0 else []


class InstanceAttribute:
    def __init__(self):
        self.counts = Counter()

    def segment(self, utterance):
        return record_utterance(self.counts, utterance)


class ClassAttribute:
    counts: ClassVar = Counter()

    def segment(self, utterance):
        return record_utterance(self.counts, utterance)


class InheritedAttribute(ClassAttribute):
    def segment(self, utterance):
        return super().segment(utterance)


class AliasedAttribute(InstanceAttribute):
    initial_counts: ClassVar = defaultdict(lambda: 0)

    def __init__(self):
        self.counts = self.initial_counts


class ReboundAttribute:
    history = ()

    def segment(self, utterance):
        ReboundAttribute.history += (utterance.units[0],)
        return [] if self.count_unit(utterance.units[0]) % 2 else [1]

    @classmethod
    def count_unit(cls, unit):
        return cls.history.count(unit)


GLOBAL_COUNTS = Counter()
global_history = ()


class GlobalTable:
    def segment(self, utterance):
        return record_utterance(self.counts, utterance)

    @property
    def counts(self):
        return GLOBAL_COUNTS


def append_unit(unit):
    global global_history
    global_history += (unit,)


class ReboundGlobal:
    def segment(self, utterance):
        append_unit(utterance.units[0])
        return [] if global_history.count(utterance.units[0]) % 2 else [1]


class DefaultArgument:
    def segment(self, utterance, counts=Counter()):  # noqa: B006
        return record_utterance(counts, utterance)


class DefaultParameter(InstanceAttribute):
    def __init__(self, counts: object = Counter()):
        self.counts = counts


def create_recorder():
    counts = Counter()
    return lambda utterance: record_utterance(counts, utterance)


class Closure:
    segment = staticmethod(create_recorder())


class PartialFunction:
    segment = staticmethod(functools.partial(record_utterance, Counter()))


@functools.cache
def get_cached_counts():
    return Counter()


class CachedResult:
    def segment(self, utterance):
        return record_utterance(get_cached_counts(), utterance)


class CachedMethod:
    @functools.lru_cache(maxsize=4)  # noqa: B019
    def get_counts(self):
        return Counter()

    def segment(self, utterance):
        return record_utterance(self.get_counts(), utterance)


class FunctionAttribute:
    def segment(self, utterance):
        return record_utterance(append_unit.counts, utterance)


append_unit.counts = Counter()


@functools.singledispatch
def get_counts(key):
    raise NotImplementedError


get_counts.register(int, lambda key: GLOBAL_COUNTS)


class GenericFunction:
    def segment(self, utterance):
        return record_utterance(get_counts(0), utterance)


class OtherClass:
    def segment(self, utterance):
        return ClassAttribute().segment(utterance)


class LargeArray(ClassAttribute):
    counts = np.zeros(200_000, np.int64)


class LargeDictionary(ClassAttribute):
    counts: ClassVar = dict.fromkeys(range(20_000), 0)


class Mode(enum.Enum):
    COUNT = 1


class Entry(NamedTuple):
    counts: Counter


class Segmenter(Protocol):
    def segment(self, utterance): ...


class Registered[Item](abc.ABC):
    def __init_subclass__(cls, *, label):
        super().__init_subclass__()
        cls.label = label

    @abc.abstractmethod
    def segment(self, utterance): ...


@dataclass(frozen=True, slots=True)
class Key:
    name: str = "counts"
    tags: tuple = field(default_factory=tuple)


class MixedFeatures(Registered[int], Segmenter, label="mixed"):
    """Uses kinds of classes and of resources that need special treatment in a copy."""

    entries: ClassVar = {Key(): Entry(Counter())}
    mode, sentinel, lock = Mode.COUNT, object(), threading.Lock()
    logger, stream = logging.getLogger(__name__), sys.__stderr__

    @functools.cached_property
    def key(self):
        return Key()

    def segment(self, utterance):
        assert (self.mode, self.label, self.stream) == (Mode.COUNT, "mixed", sys.__stderr__)
        assert self.sentinel is MixedFeatures.sentinel
        assert isinstance(self, Registered)
        with self.lock:
            return record_utterance(self.entries[self.key].counts, utterance)
