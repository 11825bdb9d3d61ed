"""Training of the letter-to-sound network on CMUdict. By default it replaces the bundled weights.

    python -m benchmarks.fit_letter_to_sound [--out FILE]

One word in twenty is held out, with its inflected forms, for `benchmarks.pronunciation` to score.
"""

import argparse
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from firstwords.agents.core.files import write_atomically
from firstwords.agents.speech.phonology import cmu, letter_to_sound
from firstwords.agents.speech.phonology.phones import Phones, is_vowel
from firstwords.agents.speech.spelling.respelling import align_phones_to_letters

HIDDEN_SIZE = 256
EPOCH_COUNT = 14
BATCH_SIZE = 512
LEARNING_RATE = 0.003
MIN_LABEL_COUNT = 25  # rarer labels come from abbreviations and alignment errors

type Matrix = NDArray[np.float32]


def load_dictionary_words(*, held_out: bool) -> dict[str, Phones]:
    """Return CMUdict's alphabetic words: the test set if `held_out`, or else the training set."""
    words = (entry.partition(" ")[0] for entry in cmu.load_entries())
    return {
        word: cmu.look_up_word(word) or ()
        for word in words
        if re.fullmatch("[a-z]+", word) and _is_held_out(word) == held_out
    }


def _is_held_out(word: str) -> bool:
    stem = re.sub(r"(.)\1$", r"\1", re.sub("(ing|i?e[dr]|i?e|y)?s*$", "", word))
    return zlib.crc32(stem.encode()) % 20 == 0  # the bundled weights were fitted to this split


def iter_examples(phones_by_word: dict[str, Phones]) -> Iterator[tuple[list[int], str]]:
    """Yield each letter's feature indices and its label, which is its space-separated phones."""
    for word, phones in phones_by_word.items():
        letter_indices = [
            _select_aligned_letter(word, range(*span), phone)
            for phone, span in zip(
                phones, pairwise(align_phones_to_letters(word, phones)), strict=True
            )
        ]
        following_phones: Phones = ()
        for index in reversed(range(len(word))):
            letter_phones = tuple(
                phone
                for phone, letter_index in zip(phones, letter_indices, strict=True)
                if letter_index == index
            )
            feature_indices = letter_to_sound.compute_feature_indices(word, index, following_phones)
            yield feature_indices, " ".join(letter_phones)
            following_phones = letter_phones + following_phones


def _select_aligned_letter(word: str, span: range, phone: str) -> int:
    """Return the first index in `span` whose letter is of the class of `phone`: the d of -ed.

    The classes are vowel and consonant. The default is the start of `span`.
    """
    matching_indices = (index for index in span if is_vowel(word[index]) == is_vowel(phone))
    return next(matching_indices, min(span.start, len(word) - 1))


def compute_gradients(
    layers: list[Matrix], features: NDArray[np.int16], targets: NDArray[np.int64]
) -> list[Matrix]:
    """Return the gradient of the mean cross-entropy with respect to each of `layers`.

    `features` has a row of active input indices per example, and `targets` has its label id.
    """
    row_indices = np.arange(len(targets))
    activations = [np.zeros((len(targets), letter_to_sound.INPUT_COUNT), np.float32)]
    activations[0][row_indices[:, None], features] = 1
    for layer in layers[:-1]:
        activations.append((activations[-1] @ layer).clip(0))
    error = softmax(activations[-1] @ layers[-1], axis=1)
    error[row_indices, targets] -= 1
    gradients = [activations[-1].T @ error]
    for depth in range(len(layers) - 1, 0, -1):
        error = (error @ layers[depth].T) * (activations[depth] > 0)
        gradients.insert(0, activations[depth - 1].T @ error)
    return [gradient / len(targets) for gradient in gradients]


def fit_network(features: NDArray[np.int16], targets: NDArray[np.int64]) -> list[Matrix]:
    """Return weights fitted by Adam with weight decay, and a learning rate that decays to zero."""
    rng = np.random.default_rng(0)
    layer_sizes = [letter_to_sound.INPUT_COUNT, HIDDEN_SIZE, HIDDEN_SIZE, targets.max() + 1]
    layers = [rng.normal(0, 0.07, shape).astype(np.float32) for shape in pairwise(layer_sizes)]
    first_moments, second_moments = ([np.zeros_like(layer) for layer in layers] for _ in range(2))
    example_indices = np.concatenate([rng.permutation(len(targets)) for _ in range(EPOCH_COUNT)])
    batches = np.array_split(example_indices, len(example_indices) // BATCH_SIZE)
    for step, batch in enumerate(batches):
        learning_rate = LEARNING_RATE * min(1, (step + 1) / 500) * (1 - step / len(batches))
        gradients = compute_gradients(layers, features[batch], targets[batch])
        for layer, gradient, first_moment, second_moment in zip(
            layers, gradients, first_moments, second_moments, strict=True
        ):
            gradient += 1e-12  # or the moments of unused weights decay to slow subnormal floats
            first_moment += 0.1 * (gradient - first_moment)
            second_moment += 0.005 * (gradient * gradient - second_moment)
            layer -= learning_rate * (first_moment / (np.sqrt(second_moment) + 1e-7) + 0.05 * layer)
    return layers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--out",
        type=Path,
        default=letter_to_sound.WEIGHTS_PATH,
        help="the .npz file to write (default: the bundled weights)",
    )
    output_path = parser.parse_args().out
    examples = list(iter_examples(load_dictionary_words(held_out=False)))
    label_counts = Counter(label for _, label in examples)
    labels = sorted(label for label, count in label_counts.items() if count >= MIN_LABEL_COUNT)
    label_ids = {label: label_id for label_id, label in enumerate(labels)}
    features = np.array([indices for indices, label in examples if label in label_ids], np.int16)
    targets = np.array([label_ids[label] for _, label in examples if label in label_ids])
    del examples
    # The network has no biases, so scaling a layer changes no prediction.
    first, second, third = (
        np.rint(layer * 127 / abs(layer).max()).astype(np.int8)
        for layer in fit_network(features, targets)
    )
    with write_atomically(output_path) as file:
        np.savez_compressed(file, first=first, second=second, third=third, outputs=labels)


if __name__ == "__main__":
    main()
