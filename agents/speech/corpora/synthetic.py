"""The named corpus `synthetic`: sentence frames from a probabilistic grammar, filled with words.

The grammar, the word classes and the corpus's own pronunciations are in the package's data files.
"""

import re
from collections.abc import Mapping
from functools import cache
from itertools import product
from math import prod

import numpy as np
from numpy.random import Generator

from firstwords.agents.core.arrays import Floats, Offsets, compute_offsets, gather_row_indices
from firstwords.agents.core.errors import InputError
from firstwords.agents.speech.phonology.languages import ENGLISH
from firstwords.agents.speech.readers.list_files import load_bundled_list
from firstwords.agents.speech.readers.transcript import Transcript, Utterance
from firstwords.agents.speech.settings import SpeechSettings

type Frame = tuple[str, ...]  # a word or a {class} in each slot

SYNTHETIC_SETTING_NAMES = (
    "utterance_length",
    "one_word_share",
    "vocabulary_size",
    "corpus_size",
    "corpus_seed",
)

DEFAULT_CORPUS_SIZE = 50_000
DEFAULT_UTTERANCE_LENGTH, DEFAULT_ONE_WORD_SHARE = 4.35, 0.15  # as for the Brown mothers
ZIPF_EXPONENT = 0.7  # a word's probability within its class is proportional to rank ** -exponent
MAX_LENGTH_WEIGHT_FACTOR = 1.15  # per word; a larger factor would suppress short formulaic frames
MAX_MEAN_LENGTH = 100  # words per multiword utterance

_A_BEFORE_VOWEL = re.compile(r"\ba (?=[aeiou])")


@cache
def _load_sections(file_name: str) -> dict[str, list[str]]:
    """Return the lines under each [section] header of the bundled file `file_name`."""
    sections: dict[str, list[str]] = {}
    for _, line in load_bundled_list(file_name).entries:
        if line.startswith("["):
            lines = sections[line.strip("[]")] = []
        else:
            lines.append(line)
    return sections


@cache
def expand_phrase(phrase: str) -> dict[Frame, float]:
    """Return the probability of every frame that the nonterminal `phrase` can expand to."""
    rules = [line.split() for line in _load_sections("synthetic-frames.txt")[phrase]]
    total_weight = sum(float(weight) for weight, *_ in rules)
    probabilities: dict[Frame, float] = {}
    for weight, *symbols in rules:
        for choice in product(*(_expand_symbol(symbol).items() for symbol in symbols)):
            frame = tuple(slot for slots, _ in choice for slot in slots)
            probability = (
                float(weight) / total_weight * prod(probability for _, probability in choice)
            )
            probabilities[frame] = probabilities.get(frame, 0) + probability
    return probabilities


def _expand_symbol(symbol: str) -> dict[Frame, float]:
    if symbol.startswith("<"):
        return expand_phrase(symbol.strip("<>"))
    return {() if symbol == "-" else (symbol,): 1.0}


def list_slot_fillers(slot: str) -> list[str]:
    """Return the words that fill `slot` (a word, {class} or {class:form}), by frequency rank."""
    if not slot.startswith("{"):
        return [slot]
    name, _, form = slot.strip("{}").partition(":")
    entries = [
        entry.partition("/")
        for entry in " ".join(_load_sections("synthetic-words.txt")[name]).split()
    ]
    if not form:
        return [word for word, _, _ in entries]
    return [
        irregular or {"s": _pluralize_noun, "ing": _add_ing_suffix}[form](word)
        for word, _, irregular in entries
    ]


def list_grammar_words() -> list[str]:
    """Return the fixed words of the frames and the words of the classes, by frequency rank."""
    phrases = " ".join(" ".join(lines) for lines in _load_sections("synthetic-frames.txt").values())
    slots = dict.fromkeys(re.findall(r"(?<= )[a-z{]\S*", phrases))
    ranked_words = (
        (index, word) for slot in slots for index, word in enumerate(list_slot_fillers(slot))
    )
    return [word for _, word in sorted(ranked_words, key=lambda pair: pair[0])]


def _pluralize_noun(noun: str) -> str:
    if re.search("[^aeiou]y$", noun):
        return noun[:-1] + "ies"
    return noun + ("es" if noun.endswith(("s", "x", "ch", "sh")) else "s")


def _add_ing_suffix(verb: str) -> str:
    if re.fullmatch("[^aeiou]+[aeiou][^aeiouwxy]|forget", verb):
        return verb + verb[-1] + "ing"
    return re.sub("e$", "", re.sub("ie$", "y", verb)) + "ing"


def generate_transcript(settings: SpeechSettings) -> Transcript:
    """Generate utterances as a deterministic function of the synthetic-corpus `settings`."""
    rng = np.random.default_rng(settings.corpus_seed or 0)
    size = settings.corpus_size or DEFAULT_CORPUS_SIZE
    one_word_share = (
        DEFAULT_ONE_WORD_SHARE if settings.one_word_share is None else settings.one_word_share
    )
    multiword_length = _compute_multiword_length(settings.utterance_length, one_word_share)

    one_word_frames, multiword_frames = expand_phrase("one word"), expand_phrase("utterance")
    clause_frames = {
        ("{join}", *frame): probability for frame, probability in expand_phrase("statement").items()
    }
    weights = _fit_length_weights(multiword_frames, multiword_length)
    # Length that reweighting cannot reach is supplied by appending clauses.
    length_deficit = max(0, multiword_length - _compute_mean_length(multiword_frames, weights))
    is_one_word = rng.random(size) < one_word_share
    clause_length = _compute_mean_length(clause_frames, _get_probabilities(clause_frames))
    extra_clause_counts = rng.poisson(length_deficit / clause_length, size) * ~is_one_word

    frame_offsets = compute_offsets(1 + extra_clause_counts)
    frame_ids = (
        len(one_word_frames)
        + len(multiword_frames)
        + _sample_indices(rng, _get_probabilities(clause_frames), frame_offsets[-1])
    )
    frame_ids[frame_offsets[:-1]] = np.where(
        is_one_word,
        _sample_indices(rng, _get_probabilities(one_word_frames), size),
        len(one_word_frames) + _sample_indices(rng, weights, size),
    )
    words, offsets = _fill_frames(
        rng,
        [*one_word_frames, *multiword_frames, *clause_frames],
        frame_ids,
        settings.vocabulary_size,
    )
    utterance_offsets = offsets[frame_offsets].tolist()
    texts = (
        " ".join(words[utterance_offsets[index] : utterance_offsets[index + 1]])
        for index in range(size)
    )
    return Transcript(
        "synthetic",
        [
            Utterance(line_number, _A_BEFORE_VOWEL.sub("an ", text), language=ENGLISH)
            for line_number, text in enumerate(texts, 1)
        ],
    )


def _compute_multiword_length(mean_length: float | None, one_word_share: float) -> float:
    """Return the mean multiword length that gives `mean_length` overall at `one_word_share`."""
    if one_word_share == 1 and mean_length in (None, 1):
        return 2
    mean_length = mean_length or DEFAULT_UTTERANCE_LENGTH
    low, high = (one_word_share + (1 - one_word_share) * bound for bound in (2, MAX_MEAN_LENGTH))
    if not low - 1e-9 <= mean_length <= high:
        raise InputError(
            f"With one_word_share = {one_word_share:g}, utterance_length must be from {low:g} to "
            f"{high:g}; got {mean_length:g}. Change one of the two."
        )
    return (mean_length - one_word_share) / (1 - one_word_share)


def _get_probabilities(frames: Mapping[Frame, float]) -> Floats:
    return np.fromiter(frames.values(), np.float64)


def _get_lengths(frames: Mapping[Frame, float]) -> Offsets:
    return np.fromiter(map(len, frames), np.int64)


def _compute_mean_length(frames: Mapping[Frame, float], weights: Floats) -> float:
    return float(np.average(_get_lengths(frames), weights=weights))


def _fit_length_weights(frames: Mapping[Frame, float], mean_length: float) -> Floats:
    """Return weights `probability * factor**length`, bisecting `factor` towards `mean_length`."""
    probabilities, lengths = _get_probabilities(frames), _get_lengths(frames)
    low, high = 0.0, MAX_LENGTH_WEIGHT_FACTOR
    for _ in range(30):
        factor = (low + high) / 2
        weights: Floats = probabilities * factor**lengths
        is_too_long = np.average(lengths, weights=weights) > mean_length
        low, high = (low, factor) if is_too_long else (factor, high)
    return weights


def _sample_indices(rng: Generator, weights: Floats, count: int) -> Offsets:
    return rng.choice(len(weights), count, p=weights / weights.sum())


def _fill_frames(
    rng: Generator, frames: list[Frame], frame_ids: Offsets, vocabulary_size: int | None
) -> tuple[list[str], Offsets]:
    """Return the concatenated words of the frames `frame_ids`, and each frame's offset in them."""
    ids_by_slot: dict[str, int] = {}
    slots = np.array(
        [ids_by_slot.setdefault(slot, len(ids_by_slot)) for frame in frames for slot in frame]
    )
    positions, offsets = gather_row_indices(compute_offsets(map(len, frames)), frame_ids)
    token_slot_ids = slots[positions]
    words = np.empty(len(token_slot_ids), object)
    for slot_id, fillers in enumerate(
        _limit_vocabulary([list_slot_fillers(slot) for slot in ids_by_slot], vocabulary_size)
    ):
        token_indices = np.flatnonzero(token_slot_ids == slot_id)
        weights = np.arange(1.0, len(fillers) + 1) ** -ZIPF_EXPONENT
        words[token_indices] = np.array(fillers, object)[
            _sample_indices(rng, weights, len(token_indices))
        ]
    return words.tolist(), offsets


def _limit_vocabulary(classes: list[list[str]], size: int | None) -> list[list[str]]:
    """Truncate each of `classes` proportionally, to leave `size` word types. None keeps all."""
    if size is None:
        return classes
    required_words = {"an"} | {words[0] for words in classes}
    ranked_words = sorted(
        (index / len(words), word) for words in classes for index, word in enumerate(words)
    )
    ordered_words = list(dict.fromkeys([*required_words, *(word for _, word in ranked_words)]))
    if not len(required_words) <= size <= len(ordered_words):
        raise InputError(
            f"vocabulary_size must be from {len(required_words)}, which the sentence frames "
            f"require, to {len(ordered_words):,}; got {size:,}."
        )
    vocabulary = set(ordered_words[:size])
    return [[word for word in words if word in vocabulary] for words in classes]
