"""Draws from a global generator reject the plugin that makes them, and no other."""

import random
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from random import random as imported_random

import numpy as np
import pytest

import firstwords
from firstwords.agents.plugins.global_rng import detect_global_rng_draws
from tests.helpers import build_segmenter, build_small_scenario, segment_texts

# ruff: noqa: NPY002

GLOBAL_DRAWS = {
    "random": lambda: random.random(),
    "imported": lambda: imported_random(),
    "choice": lambda: random.choice("abc"),
    "getrandbits": lambda: random.getrandbits(8),
    "seed": lambda: random.seed(),
    "partial": lambda: partial(random.random)(),
    "sort_key": lambda: sorted("ab", key=lambda _: random.random()),
    "unpacked_arguments": lambda: np.random.randint(*[1, 5]),
    "numpy": lambda: np.random.rand(),
    "numpy_keyword": lambda: np.random.normal(size=2),
    "numpy_function": lambda: np.random.sample(),
    "numpy_seed": lambda: np.random.seed(),
    "numpy_map": lambda: list(map(np.random.randint, [5, 6])),
    "numpy_instance": lambda: np.random.mtrand._rand.uniform(),
}


@pytest.fixture(params=["single_thread", "drawing_thread"])
def thread_mode(request, monkeypatch):
    """Run the test alone, and again beside a thread that constantly uses the global generators."""
    if request.param == "single_thread":
        monkeypatch.setattr(threading, "active_count", lambda: 1)  # earlier tests leave idle ones
        yield
        return
    stop_event = threading.Event()

    def draw_until_stopped():
        while not stop_event.wait(0.0001):
            random.random(), random.choice("abc"), np.random.rand()

    thread = threading.Thread(target=draw_until_stopped)
    thread.start()
    yield
    stop_event.set()
    thread.join()


def use_private_generators(rng):
    time.sleep(0.01)  # lets the other thread draw
    rng.random(), random.Random(1).choice("abc"), np.random.RandomState(1).rand()
    random.getstate(), np.random.get_state()


def build_plugin_class(callback):
    class Plugin:
        def __init__(self, rng):
            self.rng = rng

        def segment(self, utterance):
            callback(self.rng)
            return [1]

        def speak(self, planned, last):
            callback(self.rng)
            yield from planned

    return Plugin


def simulate_behaviour(behaviour):
    caregiver = {"corpus_size": 200, "behaviour": behaviour}
    return firstwords.simulate(
        build_small_scenario({"strategy": "usc"}, caregiver=caregiver), jobs=1
    )


@pytest.mark.parametrize("draw", GLOBAL_DRAWS.values(), ids=GLOBAL_DRAWS)
def test_strategy_with_global_draw_is_rejected(thread_mode, draw):
    # An earlier use of private generators must not disable the call sites inside `random`.
    segmenter = build_segmenter(
        build_plugin_class(lambda rng: (use_private_generators(rng), draw()))
    )
    for _ in range(2):
        with pytest.raises(firstwords.InputError, match="global generator"):
            segment_texts(segmenter, "abc")


@pytest.mark.parametrize("is_compiled", [False, True])
def test_global_draw_in_constructor_is_rejected(thread_mode, is_compiled):
    class RandomWeights:
        compiled = is_compiled

        def __init__(self):
            self.weights = np.random.rand(3)

        def segment(self, utterance):
            return [1]

    with pytest.raises(firstwords.InputError, match="global generator"):
        segment_texts(build_segmenter(RandomWeights), "abc")


@pytest.mark.parametrize("name", ["random", "numpy"])
def test_behaviour_with_global_draw_is_rejected(thread_mode, name):
    with pytest.raises(firstwords.InputError, match="global generator"):
        simulate_behaviour(build_plugin_class(lambda rng: GLOBAL_DRAWS[name]()))


def test_plugins_with_private_generators_are_accepted(thread_mode):
    plugin_class = build_plugin_class(use_private_generators)
    assert segment_texts(build_segmenter(plugin_class), "abc", "ab") == ["a bc", "a b"]
    assert simulate_behaviour(plugin_class).summary["utterances"].tolist() == [200]


def test_concurrent_checks_blame_only_the_drawing_thread():
    barrier = threading.Barrier(2, timeout=60)

    def check_thread(should_draw):
        with detect_global_rng_draws() as has_drawn:
            barrier.wait()
            if should_draw:
                random.random()
            barrier.wait()
            return has_drawn()

    with ThreadPoolExecutor(2) as executor:
        assert list(executor.map(check_thread, [True, False])) == [True, False]
    (tool_id,) = (index for index in range(6) if sys.monitoring.get_tool(index) == "firstwords")
    assert sys.monitoring.get_events(tool_id) == sys.monitoring.events.NO_EVENTS
