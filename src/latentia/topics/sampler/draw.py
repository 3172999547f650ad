"""Drawing from a row of weights, in two stages that both kernels share.

Weight j lies in lane j modulo the number of lanes. Scoring leaves a running sum down each lane. One random
number picks a lane by the lanes' totals, and a second picks a place in that lane by bisection. Two numbers of
24 bits each also resolve small probabilities better than one.
"""

from typing import Any

import numpy as np

from latentia.core.arrays import FloatArray
from latentia.core.compile import inline
from latentia.core.vector import ONE, ZERO, count, last, prefix_sum, step_if


@inline
def pick_lane(totals: Any, uniform: np.float32) -> Any:
    """Pick one of sixteen lanes in proportion to its total."""
    sums = prefix_sum(totals)
    return count(sums <= last(sums) * uniform)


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
