"""The passes in logarithms, a row at a time. They never underflow, and serve to maximise and to draw."""

from typing import Any

import numpy as np

from latentia.core.arrays import FloatArray, IntArray
from latentia.core.compile import inline, kernel
from latentia.core.random import random_bits, uniform
from latentia.network.kernels.arrays import WEIGHED, Forest, Work

at = np.uint64


@inline
def add_row(forest: Forest, work: Work, bucket: Any, chunk: int, row: int) -> float:
    """Put one row of a bucket at the head of the table, and return its largest entry."""
    table, top = work.table, -np.inf
    for state in range(bucket.width):
        table[at(state)] = work.weights[at(state)]
    for operand in range(bucket.operand, bucket.end_operand):
        inner = forest.operands[at(operand)].map
        start = work.bases[at(operand)] + forest.maps[at(inner + row)] + forest.maps[at(inner + bucket.n_rows + chunk)]
        for state in range(bucket.width):
            table[at(state)] += work.values[at(start + state)]
    for state in range(bucket.width):
        top = max(top, table[at(state)])
    return top


@inline
def exponentiate(table: FloatArray, width: int, top: float) -> float:
    """Replace a row's logarithms by their ratios to the largest, which is finite, and return the sum."""
    total = 0.0
    for state in range(width):
        gap = table[at(state)] - top
        table[at(state)] = 1.0 if gap == 0 else np.exp(gap) if gap > -700 else 0.0
        total += table[at(state)]
    return total


@inline
def send(forest: Forest, work: Work, bucket: Any, most: bool) -> None:
    """Compute a message: each row's sum, or its largest entry."""
    for chunk in range(bucket.n_chunks):
        for row in range(bucket.n_rows):
            top = add_row(forest, work, bucket, chunk, row)
            if top > -np.inf and not most:
                top += np.log(exponentiate(work.table, bucket.width, top))
            work.values[at(work.messages + bucket.message + chunk * bucket.n_rows + row)] = top


@inline
def locate(axes: Any, bucket: Any, states: IntArray) -> tuple[int, int]:
    """Return the chunk and the row that the separator's states select."""
    row = chunk = 0
    for axis in range(bucket.axis, bucket.outer_axis):
        row += states[at(axes[at(axis)].variable)] * axes[at(axis)].stride
    for axis in range(bucket.outer_axis, bucket.end_axis):
        chunk += states[at(axes[at(axis)].variable)] * axes[at(axis)].stride
    return chunk, row


@inline
def quantile(table: FloatArray, width: int, mass: float) -> int:
    """Return the state in which the running sum passes `mass`, and never one of weight 0."""
    chosen, below = 0, 0.0
    for state in range(width):
        chosen = state if (below <= mass) & (table[at(state)] > 0) else chosen
        below += table[at(state)]
    return chosen


@inline
def _weigh(work: Work, bucket: Any, observed: int) -> None:
    for state in range(bucket.width):
        weight = work.likelihoods[bucket.column + state] if observed == WEIGHED else 0.0
        work.weights[state] = -np.inf if observed >= 0 and observed != state else weight


@kernel
def collect(forest: Forest, work: Work, case: IntArray, first_most: int) -> float:
    """Send all messages, maximising from one bucket on, and return the logarithm of the total weight."""
    for operand in range(len(forest.operands)):
        work.bases[operand] = forest.operands[operand].start + work.messages * (forest.operands[operand].source >= 0)
    weight = 0.0
    for number in range(len(forest.buckets)):
        bucket = forest.buckets[number]
        _weigh(work, bucket, case[bucket.variable])
        send(forest, work, bucket, number >= first_most)
        weight += work.values[work.messages + bucket.message] if bucket.parent < 0 else 0.0
    return weight


@kernel
def spread(forest: Forest, work: Work, case: IntArray, out: FloatArray) -> None:
    """After `collect`, add up the marginals and the separators' posteriors, all of which start at 0."""
    for number in range(len(forest.buckets) - 1, -1, -1):
        bucket = forest.buckets[number]
        _weigh(work, bucket, case[bucket.variable])
        for place in range(bucket.n_chunks * bucket.n_rows):
            share = 1.0 if bucket.parent < 0 else work.posterior[bucket.message + place]
            work.posterior[bucket.message + place] = share
            if share == 0:
                continue
            chunk, row = place // bucket.n_rows, place % bucket.n_rows
            share /= exponentiate(work.table, bucket.width, add_row(forest, work, bucket, chunk, row))
            for state in range(bucket.width):
                out[bucket.column + state] += share * work.table[state]
            for operand in range(bucket.operand, bucket.end_operand):
                own = forest.operands[operand]
                start = own.start + forest.maps[own.map + row] + forest.maps[own.map + bucket.n_rows + chunk]
                for state in range(bucket.width if own.source >= 0 else 0):
                    work.posterior[start + state] += share * work.table[state]


@kernel
def descend(forest: Forest, work: Work, case: IntArray, first: int, key: np.uint64, best: bool, out: IntArray) -> None:
    """After `collect`, draw the buckets from `first` on for each row of `out`, or take their best states."""
    for number in range(len(forest.buckets) - 1, first - 1, -1):
        bucket, stream = forest.buckets[number], random_bits(key, number)
        _weigh(work, bucket, case[bucket.variable])
        for draw in range(len(out)):
            chunk, row = locate(forest.axes, bucket, out[draw])
            top, state = add_row(forest, work, bucket, chunk, row), 0
            if best:
                while work.table[state] < top:
                    state += 1
            else:
                mass = exponentiate(work.table, bucket.width, top) * uniform(random_bits(stream, draw))
                state = quantile(work.table, bucket.width, mass)
            out[draw, bucket.variable] = state
