"""Random streams that live in an environment's own row (SplitMix64)."""

from statistics import NormalDist

import numpy as np

from acres_rl.sim.arrays import Integers
from acres_rl.sim.kernels import kernel
from acres_rl.sim.records import Record

GOLDEN = np.uint64(0x9E3779B97F4A7C15)
# Looking a deviate up is several times quicker than computing one. The tails end at 3.7 deviations.
NORMAL_QUANTILES = np.array([NormalDist().inv_cdf((rank + 0.5) / 4096) for rank in range(4096)], np.float32)


class Stream(Record):
    counter: int


def stream_seeds(seed: tuple[int, ...], count: int) -> Integers:
    """Seeds `count` streams. A stream's seed does not depend on how many follow it."""
    return np.random.SeedSequence(seed).generate_state(count, np.uint64).view(np.int64)


@kernel
def hashed(key: int, index: int) -> int:
    """Gives the index-th 64 random bits of a key, with no state."""
    bits = np.uint64(key) + np.uint64(index) * GOLDEN
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return int(np.int64(bits ^ (bits >> np.uint64(31))))


@kernel
def next_bits(stream: Stream) -> int:
    stream.counter = int(np.int64(np.uint64(stream.counter) + GOLDEN))
    return hashed(stream.counter, 0)


@kernel
def as_uniform(bits: int) -> float:
    """Maps the high bits to [0, 1); `as_normal` uses the low ones, so one draw can serve both."""
    return ((bits >> 24) & (2**40 - 1)) / 2**40


@kernel
def as_normal(bits: int) -> float:
    return float(NORMAL_QUANTILES[bits & 4095])


@kernel
def uniform(stream: Stream) -> float:
    return as_uniform(next_bits(stream))


@kernel
def signed_uniform(stream: Stream) -> float:
    return 2 * uniform(stream) - 1


@kernel
def normal(stream: Stream) -> float:
    return as_normal(next_bits(stream))
