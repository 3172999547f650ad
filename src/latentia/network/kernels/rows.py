"""The steps on the rows of one chunk. Indices are unsigned, so that the loops over a row's states vectorise."""

from typing import Any

import numpy as np

from latentia.core.arrays import FloatArray, IntArray
from latentia.core.compile import inline
from latentia.network.kernels.arrays import Forest, Work

at = np.uint64


@inline
def multiply(forest: Forest, work: Work, bucket: Any, chunk: int, count: int, width: int, logs: bool) -> None:
    """Multiply the operands into the table's first `count` rows."""
    maps, values, table, rows = forest.maps, work.values, work.table, work.rows
    for operand in range(bucket.operand, bucket.end_operand):
        inner = forest.operands[operand].map
        base = work.bases[operand] + maps[inner + bucket.n_rows + chunk]
        for place in range(count):
            start = base + maps[at(inner + rows[0, at(place)])]
            for state in range(width):
                if logs:
                    table[at(place * width + state)] += values[at(start + state)]
                else:
                    table[at(place * width + state)] *= values[at(start + state)]


@inline
def fill(work: Work, count: int, width: int) -> None:
    """Start each row at the weights of the states."""
    table, weights = work.table, work.weights
    for place in range(count):
        for state in range(width):
            table[at(place * width + state)] = weights[at(state)]


@inline
def largest(table: FloatArray, start: int, width: int) -> float:
    """Return a row's largest entry."""
    top = table[at(start)]
    for state in range(1, width):
        top = max(top, table[at(start + state)])
    return top


@inline
def log_sum(table: FloatArray, start: int, width: int) -> float:
    """Return the logarithm of the sum of a row of logarithms."""
    top, total = largest(table, start, width), 0.0
    if top == -np.inf:
        return top
    for state in range(width):
        gap = table[at(start + state)] - top
        total += 1.0 if gap == 0 else np.exp(gap) if gap > -40 else 0.0
    return top if total == 1 else top + np.log(total)


@inline
def current_row(forest: Forest, work: Work, bucket: Any, states: IntArray) -> None:
    """Put the logarithms of the row that the separator's states select at the head of the table."""
    row = chunk = 0
    for axis in range(bucket.axis, bucket.end_axis):
        own = forest.axes[axis]
        step = states[at(own.variable)] * own.stride
        chunk += step * own.outer
        row += step * (1 - own.outer)
    work.rows[0, 0] = row
    fill(work, 1, bucket.width)
    multiply(forest, work, bucket, chunk, 1, bucket.width, True)


@inline
def draw(table: FloatArray, width: int, chance: float) -> int:
    """Turn a row of logarithms into probabilities, and return the state at a quantile; −1 if none is possible."""
    top, total = largest(table, 0, width), 0.0
    if top == -np.inf:
        return -1
    for state in range(width):
        gap = table[at(state)] - top
        table[at(state)] = 1.0 if gap == 0 else np.exp(gap) if gap > -700 else 0.0
        total += table[at(state)]
    chosen, below, scale = 0, 0.0, 1 / total
    for state in range(width):
        table[at(state)] *= scale
        if below <= chance and table[at(state)] > 0:
            chosen = state
        below += table[at(state)]
    return chosen
