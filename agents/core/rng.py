"""Random streams keyed by name, and a generator that compiled kernels can use."""

import numpy as np
from numpy.typing import NDArray

from firstwords.agents.core.hashing import compute_hash
from firstwords.agents.core.jit import compile_inline

type Rng = NDArray[np.uint64]


def create_seed_sequence(seed: int, replicate: int, *names: str) -> np.random.SeedSequence:
    """Return the seed sequence of the stream `names`, independent of every other stream."""
    stream_key = int(compute_hash(*names)[:32], 16)
    return np.random.SeedSequence(seed, spawn_key=(replicate, stream_key))


def create_rng(seed_sequence: np.random.SeedSequence, index: int = 0) -> Rng:
    """Return the state of generator `index` of `seed_sequence`. The generators are independent."""
    return np.array(seed_sequence.generate_state(2 * index + 2, np.uint64)[-2:], np.uint64)


@compile_inline
def draw_uniform(rng: Rng) -> float:
    """Return a uniform float in [0, 1), from xoroshiro128+ (Blackman & Vigna 2021)."""
    state_0, state_1 = rng[0], rng[1]
    top_bits = (int(state_0 >> 12) + int(state_1 >> 12)) & (2**52 - 1)
    state_1 ^= state_0
    rng[0] = (state_0 << 24 | state_0 >> 40) ^ state_1 ^ (state_1 << 16)
    rng[1] = state_1 << 37 | state_1 >> 27
    return top_bits / 2.0**52
