"""The assignment step: each row goes to its nearest centre, and of equally near ones to the first.

A row's *gap* is how much farther its second centre is than its first. By the triangle inequality a
step narrows it by at most the move of its own centre and the largest move of another (Hamerly,
"Making k-means even faster", 2010). Those are added up per cluster, as its drift, so that finding
the rows in doubt only reads. They alone are scored again, and the labels are those of plain Lloyd.
"""

from typing import Any

import numpy as np

from latentia.cluster.kernels.points import L1, Points, cost
from latentia.cluster.kernels.screen import Scratch, error_bound, rough_cost, score
from latentia.cluster.kernels.state import State
from latentia.core.compile import inline
from latentia.core.vector import VECTOR, ZERO, Index, filled, load, positive, root, store, where, zeros

_FAR = np.float32(1e30)  # the second centre's cost where there is only one


@inline
def _two_nearest(points: Points, scratch: Scratch, k: Any) -> None:
    """Leave in `found` each lane's best centre and a lower bound on its gap, and in `tile` the costs in doubt."""
    best, second, chosen, label = load(scratch.table, ZERO), filled(_FAR), zeros(), zeros()
    for centre in range(Index(1), k):
        entry, label = load(scratch.table, centre * VECTOR), label + 1
        loser = where(best < entry, entry, best)
        second = where(loser < second, loser, second)
        chosen = where(entry < best, label, chosen)
        best = where(entry < best, entry, best)
    near, far = rough_cost(points, scratch, best), rough_cost(points, scratch, second)
    error = error_bound(points, scratch, near)
    store(scratch.tile, ZERO, best + error * 3)
    near, far = positive(near + error), positive(far - error_bound(points, scratch, far))
    store(scratch.found, ZERO, chosen)
    store(scratch.found, VECTOR, far - near if points.metric == L1 else root(far) - root(near))


@inline
def _settle(points: Points, state: State, scratch: Scratch, row: Any, lane: Any) -> Any:
    """Decide a near tie exactly."""
    best, chosen = np.inf, Index(scratch.found[lane])
    for centre in range(Index(len(state.centres))):
        if scratch.table[centre * VECTOR + lane] <= scratch.tile[lane]:
            exact = cost(points, row, state.centres[centre], state.squares[centre])
            if exact < best:
                best, chosen = exact, Index(centre)
    return chosen


@inline
def assign(points: Points, state: State, scratch: Scratch, task: int) -> None:
    """Label one task's rows, and list those that moved."""
    first = doubted = moved = Index(state.edges[task])
    for each in range(first, Index(state.edges[task + 1])):  # no branch: nobody could predict it
        state.queue[doubted] = each
        doubted += Index(state.slack[each] <= state.drift[Index(state.labels[each])])
    unscale = 1 / points.scale
    for start in range(first, doubted, VECTOR):
        size = min(VECTOR, doubted - start)
        score(points, state.screen, state.queue[start:doubted], scratch, scratch.across)
        _two_nearest(points, scratch, Index(len(state.centres)))
        for lane in range(size):
            row, gap = Index(state.queue[start + lane]), scratch.found[VECTOR + lane]
            label = Index(np.int32(scratch.found[lane])) if gap > 0 else _settle(points, state, scratch, row, lane)
            state.slack[row] = gap * unscale + state.drift[label] * (1 - 1e-15)
            state.queue[moved], state.former[moved] = row, state.labels[row]
            moved += Index(Index(state.labels[row]) != label)
            state.labels[row] = label
    state.ends[task] = moved
