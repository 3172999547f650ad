"""Lloyd's iteration: assign each row to its nearest centre, move each centre to its rows, repeat.

Neither step raises J. Memory is O(rows + k × columns) beside the data and its rough copy.
"""

from typing import NamedTuple

import numpy as np

from latentia.cluster.kernels.points import L1, Points, costs
from latentia.cluster.kernels.rounds import iterate
from latentia.cluster.kernels.screen import new_scratch
from latentia.cluster.kernels.state import (
    CONVERGED,
    EMPTY,
    PLACING,
    STAGE,
    STEPS,
    Limits,
    State,
    new_state,
)
from latentia.core.arrays import BoolArray, FloatArray, IntArray
from latentia.core.threads import run_rounds, thread_map

_WORTH_THREADS = 1e6  # roughly, processor cycles in a full assignment
_WORK_AT_ONCE = 5e8  # between two chances for Ctrl-C


class Solution(NamedTuple):
    """Centres, and each row's nearest."""

    centres: FloatArray
    labels: IntArray
    sums: FloatArray  # (k, columns + 1): each cluster's weighted sum, and then its weight
    steps: int
    converged: bool


def with_order(points: Points, threads: int) -> Points:
    """Sort the columns, if medians will be needed and that is not done yet."""
    if points.metric != L1 or len(points.order):
        return points
    order = np.empty(points.matrix.shape[::-1], np.int32)
    work = lambda column: np.copyto(order[column], points.matrix[:, column].argsort())  # noqa: E731
    thread_map(work, range(len(order)), threads if len(points.values) > 100_000 else 1)
    return points._replace(order=order)


def _run(points: Points, state: State, limits: Limits, threads: int) -> None:
    k, n_tasks = len(state.centres), len(state.ends)
    effort = len(points.values) * (k / 16 + 1) + len(points.weights) * (k / 4 + 10)
    threads = min(threads, n_tasks) if effort > _WORTH_THREADS else 1
    spaces = [(new_scratch(points, k), np.zeros(k + 16)[:k] if points.metric == L1 else None) for _ in range(threads)]

    def work(board: IntArray, thread: int) -> None:
        iterate(points, state, limits, *spaces[thread], board)

    while state.status[STAGE] < CONVERGED:
        run_rounds(work, range(int(_WORK_AT_ONCE / effort) + 1), n_tasks, threads)


def nearest(points: Points, centres: FloatArray, threads: int) -> tuple[IntArray, FloatArray]:
    """Return each row's nearest centre, and about how much farther the next one is."""
    state = new_state(points, centres)
    _run(points, state, Limits(steps=0), threads)
    return state.labels, np.maximum(state.slack, 0)


def _repeats(points: Points, row: int, members: BoolArray) -> bool:
    """Say whether these rows all equal one. Their costs cannot tell, as their mean may be off by a rounding."""
    rows = points.matrix[np.flatnonzero(members)]
    return not abs(rows - points.matrix[np.full(rows.shape[0], row)]).max()


def _relocate(points: Points, state: State, empty: IntArray) -> int:
    """Put empty clusters' centres on the rows that cost most. Return for how many a row was left."""
    weighted = points.weights > 0
    remaining = costs(points, state.centres, state.labels) * weighted
    placed = 0
    everyone = np.zeros(len(remaining), np.int32)
    while placed < len(empty) and remaining.max() > 0:
        row = int(remaining.argmax())
        members = weighted & (state.labels == state.labels[row])
        if _repeats(points, row, members):
            remaining[members] = 0
            continue
        centre = points.rows([row])
        state.proposed[empty[placed]] = centre[0]
        state.touched[empty[placed]] = True
        remaining = np.minimum(remaining, costs(points, centre, everyone))
        placed += 1
        remaining[row] = 0
    return placed


def lloyd(points: Points, centres: FloatArray, limits: Limits, threads: int, relocate: bool = True) -> Solution:
    """Iterate from these centres. An empty cluster is dropped if it may not, or cannot, be relocated."""
    points = with_order(points, threads)
    state = new_state(points, centres)
    chances = limits.steps + len(centres)  # rounding alone could make relocations go round in a circle
    while True:
        _run(points, state, limits, threads)
        steps = int(state.status[STEPS])
        k = len(state.centres)
        if state.status[STAGE] != EMPTY:
            sums = state.sums[:k].sum(axis=1)
            return Solution(state.centres, state.labels, sums, steps, bool(state.status[STAGE] == CONVERGED))
        empty = np.flatnonzero(state.counts[:k] == 0)
        chances -= 1
        if not (relocate and chances > 0 and _relocate(points, state, empty)):
            state = new_state(points, np.delete(state.centres, empty, axis=0))
        state.status[:] = PLACING, steps
