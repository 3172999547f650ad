"""The compiled loop that a thread runs: take a task, and after a round's last one decide what follows."""

from latentia.cluster.kernels.assign import assign
from latentia.cluster.kernels.points import L1, Points
from latentia.cluster.kernels.screen import Scratch
from latentia.cluster.kernels.state import (
    ASSIGNING,
    CONVERGED,
    EMPTY,
    LAST_PASS,
    PLACING,
    SORTING,
    STAGE,
    STEPS,
    STOPPED,
    Limits,
    State,
)
from latentia.cluster.kernels.update import apply_moves, move_centres, propose_means, propose_medians
from latentia.core.arrays import FloatArray, IntArray
from latentia.core.compile import inline, kernel
from latentia.core.threads import end_rounds, finish_task, open_round, take_task


@inline
def _has_empty(state: State) -> bool:
    found = False
    for label in range(len(state.centres)):
        found |= state.counts[label] == 0
    return found


@inline
def _next_stage(points: Points, state: State, limits: Limits) -> int:
    stage = state.status[STAGE]
    if stage != SORTING and stage != PLACING:
        if not limits.steps:  # only labels are wanted
            return STOPPED
        any_moved = apply_moves(points, state)
        if stage == LAST_PASS or not any_moved:
            return EMPTY if _has_empty(state) else STOPPED if any_moved else CONVERGED
        if points.metric == L1:
            return SORTING
        propose_means(points, state)
    shift, gain = move_centres(points, state)
    if stage == PLACING:  # the centres that Python has proposed, which is no step
        return LAST_PASS if state.status[STEPS] >= limits.steps else ASSIGNING
    state.status[STEPS] += 1
    if _has_empty(state):
        return EMPTY
    return LAST_PASS if state.status[STEPS] >= limits.steps or shift < limits.shift or gain < limits.gain else ASSIGNING


@kernel
def iterate(
    points: Points, state: State, limits: Limits, scratch: Scratch, spare: FloatArray | None, board: IntArray
) -> None:
    """Work on the board's rounds until they run out or the iteration ends.

    `spare` has a slot for each cluster's median. Where it is None, Numba does not compile the medians.
    """
    n_tasks = len(state.ends)
    while True:
        task = take_task(board)
        if task < 0:
            return
        if state.status[STAGE] == SORTING:
            if spare is not None:
                for column in range(task % n_tasks, len(points.origin), n_tasks):
                    propose_medians(points, state, column, spare)
        elif state.status[STAGE] != PLACING:
            assign(points, state, scratch, task % n_tasks)
        if finish_task(board):
            state.status[STAGE] = _next_stage(points, state, limits)
            if state.status[STAGE] >= CONVERGED:
                end_rounds(board)
            else:
                open_round(board)
