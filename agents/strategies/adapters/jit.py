"""Compilation of a user's strategy class that sets `compiled = True`.

The user's instance holds the learner's state. For each batch, its attributes are copied into a
jitclass with the same methods, and copied back afterwards. Machine code is cached in memory only,
under a hash of the class and of everything that it refers to, so an edit never runs stale code.
"""

import inspect
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba import types

from firstwords.agents.core.arrays import Flags, Offsets
from firstwords.agents.core.errors import StrategyError
from firstwords.agents.core.jit import copy_with_globals
from firstwords.agents.core.jit.inspection import (
    NumbaError,
    find_truncating_assignments,
    uses_global_rng,
)
from firstwords.agents.core.jit.jitclass import (
    borrow_reference,
    build_jitclass,
    compile_checked,
    compile_without_refcounts,
    is_jitted,
    recompile_interruptibly,
)
from firstwords.agents.memory.learner_state import LearnerState
from firstwords.agents.plugins.adapter import format_plugin_error
from firstwords.agents.plugins.bytecode import iter_names
from firstwords.agents.plugins.code_hash import compute_object_hash
from firstwords.agents.speech.utterance_batch import UtteranceBatch
from firstwords.agents.strategies.adapters.lexicon_view import (
    LexiconProxy,
    LexiconView,
    create_lexicon_view,
    get_view_word_score,
    penalize_view_word,
    recall_view_words,
    reward_view_word,
    set_view_span,
)
from firstwords.agents.strategies.kernel import build_utterance_loop

_MAX_WORDS_PER_UNIT = 32
_INVALID_CUT_MESSAGE = "segment must return integers from 0 to the length of the utterance"
_LEXICON_FULL_MESSAGE = (
    "lexicon.reward exceeded the capacity for overlapping words that a compiled class has "
    f"({_MAX_WORDS_PER_UNIT} per unit of input)"
)
_kernel_cache: dict[object, Callable[..., Any]] = {}


def segment_batch_compiled(
    instance: Any, source_path: str, state: LearnerState, batch: UtteranceBatch, cuts: Flags
) -> None:
    """Segment `batch` into `cuts` and learn from it, with the compiled methods of `instance`.

    `source_path` is the file of the instance's class, for error messages.
    """
    view = _preallocate_view(state, batch)
    attributes = {
        name: value for name, value in vars(instance).items() if not isinstance(value, LexiconProxy)
    }
    try:
        kernel = state.get_or_create(
            "kernel", lambda: _get_or_compile_kernel(instance, attributes, view, cuts)
        )
        new_values = kernel(tuple(attributes.values()), view, cuts)
        vars(instance).update(zip(attributes, new_values, strict=True))
    except NumbaError as error:
        raise StrategyError(_format_compile_error(error, source_path)) from error
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        message = (
            f"{format_plugin_error(error, source_path)}. "
            "Remove `compiled = True` to see the line number"
        )
        utterance_index = int(batch.offsets.searchsorted(view.utterance_span[0]))
        raise StrategyError(message, utterance_index) from error


def _preallocate_view(state: LearnerState, batch: UtteranceBatch) -> LexiconView:
    """Return a view with capacity for overlapping words, as compiled code cannot grow a lexicon."""
    lengths = np.diff(batch.offsets)
    word_count = (lengths * np.minimum((lengths + 1) / 2, _MAX_WORDS_PER_UNIT)).sum()
    return create_lexicon_view(state, batch, 1 + int(word_count / max(len(batch.units), 1)))


def _get_or_compile_kernel(
    instance: Any, attributes: Mapping[str, Any], view: LexiconView, cuts: Flags
) -> Callable[..., Any]:
    lexicon_names = tuple(name for name in vars(instance) if name not in attributes)
    value_types = {name: _infer_attribute_type(name, value) for name, value in attributes.items()}
    key = compute_object_hash(type(instance)), lexicon_names, tuple(value_types.items())
    if key not in _kernel_cache:
        _kernel_cache[key] = _compile_kernel(type(instance), value_types, lexicon_names, view, cuts)
    return _kernel_cache[key]


def _format_compile_error(error: Exception, source_path: str) -> str:
    """Reduce Numba's multi-page message to its first reason and its line in `source_path`."""
    text, file_name = re.sub(r"\x1b\[\d*m", "", str(error)), Path(source_path).name
    line_match = re.search(rf'{re.escape(file_name)}(?:", line | \()(\d+)', text)
    if not line_match and "apply_learner" in text:  # the class compiles, but returns a wrong type
        return _INVALID_CUT_MESSAGE
    reasons = re.sub(r"(?m)^(Failed in|- Resolution failure) .*", "", text).strip()
    reason = " ".join(re.split(r"\n\n|During:|File \"", reasons)[0].split())[:300].rstrip(".")
    location = f" ({file_name}, line {line_match[1]})" if line_match else ""
    return (
        f"compilation failed{location}: {reason}. Use only the Python that Numba supports, or "
        "remove `compiled = True`"
    )


def _infer_attribute_type(name: str, value: object) -> Any:
    with suppress(ValueError, NumbaError):
        if not isinstance(value, list | set):
            return numba.typeof(value)
    raise NumbaError(
        f"self.{name} is a {type(value).__name__}, but attributes must be numbers, strings, "
        "tuples, NumPy arrays or containers from numba.typed"
    )


def _compile_kernel(
    user_class: type,
    value_types: Mapping[str, Any],
    lexicon_names: tuple[str, ...],
    view: LexiconView,
    cuts: Flags,
) -> Callable[..., Any]:
    """Return `kernel(attribute_values, view, cuts)`, which returns the new attribute values.

    `lexicon_names` are the attributes that hold the lexicon, and `value_types` types the others.
    """
    lexicon_class, utterance_class = _build_proxy_classes(numba.typeof(view))
    lexicon_types = dict.fromkeys(lexicon_names, lexicon_class.class_type.instance_type)
    attribute_types = {**value_types, **lexicon_types}
    methods, dispatchers = _wrap_methods(user_class)
    learner_class = build_jitclass(user_class.__name__, attribute_types, methods)
    call_learn = _call_learn if "learn" in methods else _skip_learn
    value_count, lexicon_count = len(value_types), len(lexicon_names)

    @compile_checked
    def apply_learner(
        batch: UtteranceBatch,
        start: int,
        end: int,
        cuts: Flags,
        learner: Any,
        lexicon: Any,
        utterance: Any,
    ) -> None:
        lexicon._set_span(start, end)
        for offset in learner.segment(utterance):
            if isinstance(offset, bool) or not 0 <= offset <= end - start:
                raise ValueError(_INVALID_CUT_MESSAGE)
            if offset > 0:
                cuts[start + offset - 1] = True
        call_learn(learner, utterance, cuts, start)

    segment_utterances = compile_checked(build_utterance_loop(apply_learner))

    def run_kernel(values: tuple[Any, ...], view: LexiconView, cuts: Flags) -> Any:
        lexicon = lexicon_class((view,))
        utterance = utterance_class(
            (view.batch.units.astype(np.int64), view.batch.stress, view.utterance_span)
        )
        learner = learner_class(values + (borrow_reference(lexicon),)[:lexicon_count])
        segment_utterances(
            view.batch,
            cuts,
            borrow_reference(learner),
            borrow_reference(lexicon),
            borrow_reference(utterance),
        )
        # End the last utterance. Using the originals here also keeps the borrowed references valid.
        lexicon._set_span(len(utterance), len(utterance))
        return learner._get_values()[:value_count]

    signature = types.Tuple(list(value_types.values())), numba.typeof(view), numba.typeof(cuts)
    kernel: Callable[..., Any] = numba.njit(run_kernel).compile(signature)
    for dispatcher in dispatchers:
        _validate_compiled_function(dispatcher, attribute_types)
    return kernel


@compile_checked
def _call_learn(learner: Any, utterance: Any, cuts: Flags, start: int) -> None:
    offsets = [offset for offset in range(1, len(utterance)) if cuts[start + offset - 1]]
    learner.learn(utterance, offsets)


@compile_checked
def _skip_learn(learner: Any, utterance: Any, cuts: Flags, start: int) -> None:
    """Do nothing, for a class that has no `learn` method."""


def _validate_compiled_function(dispatcher: Any, attribute_types: Mapping[str, Any]) -> None:
    """Raise NumbaError for code that compiles but would silently give wrong results."""
    for attribute, location in find_truncating_assignments(dispatcher, attribute_types):
        raise NumbaError(
            f"self.{attribute} starts as an int but is assigned a float, so initialise it with a "
            "float, such as 0.0",
            location,
        )
    # Compiled code has private copies of the global generators, so no run-time check sees a draw.
    if uses_global_rng(dispatcher):
        raise NumbaError("random numbers must come from an `rng` argument, which the seed controls")


def _wrap_methods(user_class: type) -> tuple[dict[str, Any], list[Any]]:
    """Wrap the methods of `user_class`, and the functions beside it that they call, in dispatchers.

    Return the methods' dispatchers by name, and a list of all the dispatchers.
    """
    dispatchers: dict[object, Any] = {}

    def wrap_function(function: Any) -> Any:
        if function not in dispatchers:
            source = function.py_func if is_jitted(function) else function
            copy = copy_with_globals(source, {})
            dispatchers[function] = (
                compile_checked(copy)
                if source is function
                else recompile_interruptibly(function, copy)
            )
            for name in iter_names(source.__code__):
                value = source.__globals__.get(name)
                is_function = inspect.isfunction(value) or is_jitted(value)
                if is_function and value.__module__ == source.__module__:
                    copy.__globals__[name] = wrap_function(value)
        return dispatchers[function]

    methods = {
        name: wrap_function(method)
        for name, method in inspect.getmembers(user_class, inspect.isfunction)
        if not name.startswith("__")
    }
    return methods, list(dispatchers.values())


@cache
def _build_proxy_classes(view_type: Any) -> tuple[Any, Any]:
    """Return the jitclass equivalents of LexiconProxy and InputUtterance for `view_type`."""
    # Counting the references to a view's dozen arrays would take longer than a look-up does.
    uncounted_methods: dict[str, Callable[..., Any]] = {
        "score": lambda self, start, end: get_view_word_score(self._view, start, end),
        "reward": _reward_word,
        "penalize": lambda self, start, end: penalize_view_word(self._view, start, end),
        "_set_span": lambda self, start, end: set_view_span(self._view, start, end),
        "_recall_words": lambda self, start: recall_view_words(self._view, start),
        "_get_recalled_end": lambda self, index: self._view.recalled_ends[index],
    }
    lexicon_methods = {
        "recall": compile_checked(_recall_word_ends),
        **{name: compile_without_refcounts(method) for name, method in uncounted_methods.items()},
    }
    utterance_methods = {
        "units": property(lambda self: self._units[self._span[0] : self._span[1]]),
        "stress": property(lambda self: self._stress[self._span[0] : self._span[1]]),
        "__len__": compile_without_refcounts(lambda self: self._span[1] - self._span[0]),
    }
    utterance_types = {
        "_units": types.int64[::1],
        "_stress": types.boolean[::1],
        "_span": types.int64[::1],
    }
    return (
        build_jitclass("Lexicon", {"_view": view_type}, lexicon_methods),
        build_jitclass("Utterance", utterance_types, utterance_methods),
    )


def _recall_word_ends(self: Any, start: int) -> Offsets:
    ends = np.empty(self._recall_words(start), np.int64)
    for index in range(len(ends)):
        ends[index] = self._get_recalled_end(index)
    return ends


def _reward_word(self: Any, start: int, end: int) -> None:
    if not reward_view_word(self._view, start, end):
        raise ValueError(_LEXICON_FULL_MESSAGE)
