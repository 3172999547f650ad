"""Greedy k-means++ (Arthur and Vassilvitskii, "k-means++: the advantages of careful seeding", 2007).

Each new centre is the best of six rows, drawn in proportion to their costs from the centres so far.
Six cost the same as one, since the screen scores that many at once. Cost: O(rows × columns × k).
"""

from typing import NamedTuple

import numpy as np

from latentia.cluster.kernels.points import Points, span
from latentia.cluster.kernels.screen import AT_ONCE, Scratch, new_scratch, new_screen, place_centre, rough_cost, score
from latentia.core.arrays import FloatArray, IntArray
from latentia.core.compile import inline, kernel
from latentia.core.cumulative import prefix_sum
from latentia.core.vector import VECTOR, Index, last, load, padded, positive, store, where, zeros

_WORK_AT_ONCE = 10**8  # values scored between two chances for Ctrl-C


class _Work(NamedTuple):
    rows: IntArray  # 0, 1, 2…
    weights: FloatArray  # padded with zeros
    nearest: FloatArray  # each row's rough cost from the centres so far
    trials: FloatArray  # (6, padded rows): the same, with each candidate added
    running: FloatArray  # for each sixteen rows: the running sum of weight × cost
    candidates: IntArray
    centre: FloatArray
    screen: FloatArray
    scratch: Scratch


@inline
def _draw(work: _Work, uniform: float) -> int:
    target = uniform * work.running[-1]
    low, high = 0, len(work.running) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if work.running[middle] <= target else (low, middle)
    target -= work.running[low - 1] if low else 0.0
    row, end = low * 16, low * 16 + 15
    while row < end and row < len(work.rows) - 1 and work.weights[row] * work.nearest[row] <= target:
        target -= work.weights[row] * work.nearest[row]
        row += 1
    return row


@inline
def _stage(points: Points, work: _Work, trial: int) -> None:
    start, stop = span(points, Index(work.candidates[trial]))
    for column in range(len(work.centre)):
        work.centre[column] = 0
    for at in range(start, stop):
        work.centre[Index(points.columns[at]) if len(points.starts) else at - start] = points.values[at]
    place_centre(points, work.screen, trial, work.centre)


@kernel
def _add_centres(points: Points, work: _Work, uniforms: FloatArray, chosen: IntArray, first: int, stop: int) -> None:
    size = Index(len(work.nearest))
    for number in range(first, stop):
        total = 0.0
        for tile in range(size // VECTOR):
            total += last(prefix_sum(load(work.weights, tile * VECTOR) * load(work.nearest, tile * VECTOR)))
            work.running[tile] = total
        for trial in range(len(work.candidates)):
            work.candidates[trial] = _draw(work, uniforms[number, trial if number else 0])
            _stage(points, work, trial)
        for at in range(Index(0), size, VECTOR):
            score(points, work.screen, work.rows[at:], work.scratch, work.scratch.across)
            nearest = load(work.nearest, at)
            for place in range(AT_ONCE):
                costs = positive(rough_cost(points, work.scratch, load(work.scratch.table, place * VECTOR)))
                store(work.trials, place * size + at, where(nearest < costs, nearest, costs) if number else costs)
        best, least = Index(0), np.inf
        for place in range(AT_ONCE):
            totals = zeros()
            for at in range(Index(0), size, VECTOR):
                totals = totals + load(work.weights, at) * load(work.trials, place * size + at)
            if last(prefix_sum(totals)) < least:
                best, least = Index(place), last(prefix_sum(totals))
        chosen[number] = work.candidates[best]
        for at in range(Index(0), size, VECTOR):
            store(work.nearest, at, load(work.trials, best * size + at))


def seed_rows(points: Points, k: int, generator: np.random.Generator) -> IntArray:
    """Return k rows to start from. Where fewer than k differ, some are alike."""
    n_rows, size, trials = len(points.weights), padded(len(points.weights)), int(AT_ONCE)
    weights = np.zeros(size, np.float32)
    weights[:n_rows] = points.weights / points.weights.max()
    work = _Work(
        np.arange(n_rows, dtype=np.int32),
        weights,
        np.ones(size, np.float32),
        np.empty((trials, size), np.float32),
        np.empty(size // 16),
        np.empty(trials, np.int64),
        np.empty(len(points.origin), points.values.dtype),
        new_screen(points, trials),
        new_scratch(points, trials),
    )
    uniforms, chosen = generator.random((k, trials)), np.empty(k, np.int64)
    step = _WORK_AT_ONCE // (len(points.values) + 8 * n_rows) + 1
    for first in range(0, k, step):
        _add_centres(points, work, uniforms, chosen, first, min(first + step, k))
    return chosen
