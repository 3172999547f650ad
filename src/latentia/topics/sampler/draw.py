"""Drawing from a row of weights, in two stages that both kernels share.

Weight j lies in lane j modulo the number of lanes. Scoring leaves a running sum down each lane. One
random number picks a lane by the lanes' totals, and a second picks a place in that lane by bisection.
Two numbers of 24 bits each also resolve small probabilities better than one.
"""

from typing import Any

import numpy as np

from latentia.core.arrays import FloatArray
from latentia.core.compile import inline
from latentia.core.cumulative import count_up_to, prefix_sum, prefix_sums
from latentia.core.random import high_uniform, low_uniform, random_bits
from latentia.core.vector import LANES, ONE, VECTOR, ZERO, Index, count, last, load_apart, step_if

UNIFORMS = Index(2 * LANES)  # for a batch of sixteen tokens: those that pick lanes, and then those that pick places


@inline
def fill_uniforms(uniforms: FloatArray, start: Any, key: Index, first_token: Any) -> None:
    """Make the random numbers for a batch of tokens."""
    for step in range(VECTOR):
        bits = random_bits(key, first_token + step)
        uniforms[start + step], uniforms[start + VECTOR + step] = high_uniform(bits), low_uniform(bits)


@inline
def pick_lane(totals: Any, uniform: np.float32) -> Any:
    """Pick one of sixteen lanes in proportion to its total."""
    sums = prefix_sum(totals)
    return count(sums <= last(sums) * uniform)


@inline
def pick_lanes(running: FloatArray, width: Any, uniforms: FloatArray, step: Any) -> Any:
    """Return what `pick_lane` would for each of eight rows, to the bit, in less than half the instructions."""
    sums = prefix_sums(running, width - VECTOR, width)
    return count_up_to(sums, sums[LANES - 1] * load_apart(uniforms, step, UNIFORMS))


@inline
def pick_place(running: FloatArray, start: Any, lane: Any, vectors: Any, uniform: np.float32, lanes: Any) -> Any:
    """Pick a weight in one lane of the row at `start`, and return its index in the row."""
    start += lane
    target = running[start + (vectors - ONE) * lanes] * uniform
    found = ZERO
    while vectors > ONE:  # no branch on the data, and unrolled where `vectors` is a constant
        half = vectors >> ONE
        found += step_if(running[start + (found + half - ONE) * lanes] <= target, half)
        vectors -= half
    return found * lanes + lane
