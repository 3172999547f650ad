"""Random numbers from a counter, so that any thread can draw any of them in any order.

The n-th number of a stream is SplitMix64's output function applied to key + n × the golden ratio
(Steele, Lea and Flood, "Fast splittable pseudorandom number generators", 2014).
"""

import numbers
import secrets

import numpy as np

from latentia.core.compile import inline
from latentia.core.errors import InputError

Seed = int | np.random.RandomState | np.random.Generator | None

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_FIRST = np.uint64(0xBF58476D1CE4E5B9)
_SECOND = np.uint64(0x94D049BB133111EB)
_ULP = np.float32(2.0**-24)


def resolve_seed(random_state: Seed) -> int:
    """Turn a `random_state` argument into the integer that is saved with a model."""
    if random_state is None:
        return secrets.randbits(32)
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(random_state.bytes(4), "little")
    if not isinstance(random_state, numbers.Integral) or not 0 <= random_state < 2**64:
        raise InputError(f"The seed must be a whole number from 0 to 2^64 - 1, not {random_state!r}.")
    return int(random_state)


def stream_key(seed: int, *purpose: int) -> np.uint64:
    """Return the key of the stream that `seed` has for `purpose`, unrelated to all others."""
    return np.uint64(np.random.SeedSequence(seed, spawn_key=purpose).generate_state(1, np.uint64)[0])


@inline
def random_bits(key: np.uint64, counter: np.uint64 | int) -> np.uint64:
    """Return the 64 bits at one place in a stream. They also serve as the key of a sub-stream."""
    bits = key + np.uint64(counter) * _GOLDEN
    bits = (bits ^ (bits >> np.uint64(30))) * _FIRST
    bits = (bits ^ (bits >> np.uint64(27))) * _SECOND
    return bits ^ (bits >> np.uint64(31))


@inline
def high_uniform(bits: np.uint64) -> np.float32:
    """Return a number in [0, 1) made of the top 24 bits."""
    return np.float32(np.int32(bits >> np.uint64(40))) * _ULP


@inline
def low_uniform(bits: np.uint64) -> np.float32:
    """Return a number in [0, 1) made of the bottom 24 bits, independent of `high_uniform`."""
    return np.float32(np.int32(bits & np.uint64(0xFFFFFF))) * _ULP


@inline
def uniform(bits: np.uint64) -> np.float64:
    """Return a number in [0, 1) in double precision."""
    return np.float64(np.int64(bits >> np.uint64(11))) * 2.0**-53
