"""The arrays of one run of Lloyd's iteration."""

from typing import NamedTuple

import numpy as np

from latentia.cluster.kernels.points import Points
from latentia.cluster.kernels.screen import new_screen
from latentia.core.arrays import FloatArray, IntArray

PLACING, ASSIGNING, SORTING, LAST_PASS, CONVERGED, STOPPED, EMPTY = range(7)  # stages; from CONVERGED on, nothing runs
STAGE, STEPS = range(2)  # slots of `status`
_ROWS_A_TASK, _MOST_TASKS = 4096, 256


class Limits(NamedTuple):
    """When to stop before the labels stand still."""

    steps: int = 300
    shift: float = 0.0  # the sum of the centres' squared moves
    gain: float = 0.0  # the same, with each cluster's weight as a factor


class State(NamedTuple):
    """Arrays over clusters that have k + 1 entries keep the last for rows with no cluster yet."""

    centres: FloatArray  # (k, columns), of the rows' type
    squares: FloatArray  # (k,): their squared lengths
    screen: FloatArray
    proposed: FloatArray  # (k, columns): the next centres
    labels: IntArray
    slack: FloatArray  # (rows,): a row keeps its label while this exceeds its cluster's drift
    drift: FloatArray  # (k + 1,): the running sum of a centre's move and the largest of the others'
    moves: FloatArray  # (k,): how far each centre moved in the last step
    sums: FloatArray  # (k + 1, 2, columns + 1): weighted sums and their rounding errors; the last column is the weight
    counts: IntArray  # (k + 1,): rows that have a weight
    touched: IntArray  # (k + 1,): whether a row came or went since the centre was set
    queue: IntArray  # (rows,): each task's stretch lists the rows that it has moved
    former: IntArray  # (rows,): and their old labels
    edges: IntArray  # (tasks + 1,): the tasks' stretches
    ends: IntArray  # (tasks,): where each list ends
    status: IntArray


def new_state(points: Points, centres: FloatArray) -> State:
    """Return the state before the first assignment."""
    (k, width), n_rows = centres.shape, len(points.weights)
    n_tasks = min(max(n_rows // _ROWS_A_TASK, 1), _MOST_TASKS)
    centres = np.array(centres, points.values.dtype, order="C")
    return State(
        centres=centres,
        squares=np.zeros(k),
        screen=new_screen(points, k),
        proposed=centres.copy(),
        labels=np.full(n_rows, k, np.int32),
        slack=np.zeros(n_rows),
        drift=np.zeros(k + 1),
        moves=np.zeros(k),
        sums=np.zeros((k + 1, 2, width + 1)),
        counts=np.zeros(k + 1, np.int64),
        touched=np.ones(k + 1, np.int8),
        queue=np.empty(n_rows, np.int32),
        former=np.empty(n_rows, np.int32),
        edges=np.arange(n_tasks + 1) * n_rows // n_tasks,
        ends=np.zeros(n_tasks, np.int64),
        status=np.zeros(2, np.int64),
    )
