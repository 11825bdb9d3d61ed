"""Builders of test input, and wrappers that run a strategy, a scenario or the command line."""

import os
import subprocess
import sys
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from hypothesis import strategies as st

from firstwords.agents.core.rng import create_seed_sequence
from firstwords.agents.memory.input_context import InputContext
from firstwords.agents.segmenter import Segmenter
from firstwords.agents.speech.block import pack_utterances
from firstwords.agents.speech.corpora.load import load_speech
from firstwords.agents.speech.settings import SpeechSettings
from firstwords.agents.speech.utterance_batch import UtteranceBatch
from firstwords.agents.strategies.registry import find_strategy
from firstwords.analysis.scoring.accumulator import ScoreAccumulator
from firstwords.analysis.scoring.gold_index import build_gold_index
from firstwords.analysis.scoring.timeline import Timeline

REPOSITORY_ROOT = Path(__file__).parents[1]
LETTERS = "abcdefghijklmnopqrstuvwxyz"

# An utterance is a string with one letter per unit. An upper-case letter is stressed.
generated_utterances = st.text("abcdABCD", min_size=1, max_size=9)
generated_corpora = st.lists(generated_utterances, min_size=1, max_size=30)


def build_batch(texts):
    joined = "".join(texts)
    return UtteranceBatch(
        np.array([LETTERS.index(letter.lower()) for letter in joined], np.int32),
        np.array([letter.isupper() for letter in joined], np.bool_),
        np.cumsum([0, *map(len, texts)], dtype=np.int64),
    )


def format_segmentation(texts, cuts):
    """Return `texts` with a space at each of `cuts`."""
    marked = [letter + " " * int(cut) for letter, cut in zip("".join(texts), cuts, strict=True)]
    offsets = np.cumsum([0, *map(len, texts)])
    return ["".join(marked[start:end]).strip() for start, end in pairwise(offsets)]


def get_low_effort_parameters(name):
    """Return the parameters that make the strategy `name` quick, if it is a sampler."""
    key = find_strategy(name).load_class().effort_parameter
    return {key: 5} if key else {}


def build_segmenter(name, seed=0, unit_type_count=26, extra_unit_count=0, **parameters):
    strategy = find_strategy(name).load_class()(**get_low_effort_parameters(name) | parameters)
    return Segmenter(
        strategy,
        unit_type_count,
        create_seed_sequence(seed, 0, "test"),
        extra_unit_count,
        context=InputContext(pronounce_words=build_batch),
    )


def segment_texts(segmenter, *texts):
    return format_segmentation(texts, segmenter.segment_batch(build_batch(texts)))


def probe_texts(segmenter, *texts):
    return format_segmentation(texts, segmenter.segment_without_learning(build_batch(texts)))


def get_lexicon_scores(segmenter):
    words = segmenter.memory.words()
    return {"".join(LETTERS[unit] for unit in word): score for word, score in words.items()}


@cache
def load_cached_corpus(path, **settings):
    return load_speech(SpeechSettings(corpus=str(path), **settings))


def compute_cuts(speech, name, seed=0, **parameters):
    strategy = find_strategy(name).load_class()(**parameters).resolve_unit_defaults(speech.unit)
    segmenter = Segmenter(strategy, len(speech.symbols), create_seed_sequence(seed, 0, "test"))
    if strategy.is_batch:
        segmenter.run_first_pass(speech.batch)
    return segmenter.segment_batch(speech.batch)


def build_score_accumulator(speech, cuts):
    timeline = Timeline([len(speech)], [len(speech)] * 3)
    accumulator = ScoreAccumulator(
        *build_gold_index(speech), timeline, speech.function_words is not None
    )
    accumulator.add_block(pack_utterances(speech).build_block(np.arange(len(speech))), cuts)
    return accumulator


def compute_strategy_scores(speech, name, **parameters):
    return build_score_accumulator(
        speech, compute_cuts(speech, name, **parameters)
    ).compute_overall_scores()


def build_small_scenario(*cohorts, **tables):
    """Return a scenario of `cohorts` on 1,500 synthetic utterances, with any further `tables`."""
    caregiver = {"corpus_size": 1500, "order": "shuffled"} | tables.pop("caregiver", {})
    default_cohort = {"strategy": "subtractive", "size": 4, "memory_noise": 5}
    return {
        "seed": 1,
        "caregiver": caregiver,
        "cohort": list(cohorts or [default_cohort]),
        **tables,
    }


def build_cli_command(*arguments):
    return [sys.executable, "-W", "error", "-m", "firstwords", *map(str, arguments)]


def build_env_vars(**extra):
    return os.environ | extra


def run_cli(*arguments, cwd=None, stdin=None, **env_vars):
    return subprocess.run(
        build_cli_command(*arguments),
        cwd=cwd,
        input=stdin,
        env=build_env_vars(**env_vars),
        capture_output=True,
        encoding="utf-8",
        timeout=300,
    )


def assert_same_tables(expected, actual):
    assert expected.tables == actual.tables
    for name in expected.tables:
        assert expected.read(name).equals(actual.read(name)), name


def require_dependency(is_installed, name):
    """Skip the test unless `is_installed`. In CI, fail it instead."""
    if not is_installed:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
