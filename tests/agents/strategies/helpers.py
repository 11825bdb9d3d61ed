"""Helpers that the tests of several strategies share."""

from itertools import product

import numpy as np

from firstwords.agents.memory.trace import create_trace
from tests.helpers import build_batch, build_segmenter, probe_texts, segment_texts


def train_segmenter(name, *texts, **parameters):
    """Return a segmenter of strategy `name` that has learned from `texts`."""
    segmenter = build_segmenter(name, **parameters)
    if texts:
        segment_texts(segmenter, *texts)
    return segmenter


def score_items(segmenter, *items):
    """Return the familiarity of each of `items`."""
    return segmenter.compute_familiarities(build_batch(items)).tolist()


def record_probe_events(segmenter, text, event):
    """Probe `text`, and return (start, end, value) for each trace record of type `event`."""
    trace = segmenter.memory.trace = create_trace(100)
    probe_texts(segmenter, text)
    records = trace.events[: trace.event_count[0]].tolist()
    return [record[1:] for record in records if record[0] == event]


def sample_word_stream(words, token_count):
    """Return `token_count` tokens of `words` in random order, with no immediate repetition."""
    steps = np.random.default_rng(0).integers(1, len(words), token_count)
    return [words[index] for index in np.cumsum(steps) % len(words)]


def generate_segmentations(text):
    """Yield every segmentation of `text`, with a space at each cut."""
    for cuts in product(["", " "], repeat=len(text) - 1):
        yield "".join(letter + cut for letter, cut in zip(text, [*cuts, ""], strict=True))
