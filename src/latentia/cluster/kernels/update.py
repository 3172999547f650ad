"""The update step: each centre goes to its cluster's mean, or its coordinate-wise median."""

import math
from typing import Any

import numpy as np

from latentia.cluster.kernels.points import COSINE, L1, Points, span
from latentia.cluster.kernels.screen import place_centre
from latentia.cluster.kernels.state import State
from latentia.core.arrays import FloatArray
from latentia.core.compile import inline
from latentia.core.vector import Index


@inline
def _add(sums: FloatArray, errors: FloatArray, column: Any, value: float) -> None:
    """Add with Knuth's two-sum. Otherwise a huge row that passed through a cluster would leave its rounding behind."""
    total = sums[column] + value
    part = total - sums[column]
    errors[column] += (sums[column] - (total - part)) + (value - part)
    sums[column] = total


@inline
def _shift_row(points: Points, state: State, row: Any, label: Any, sign: int) -> None:
    (start, stop), weight = span(points, row), sign * points.weights[row]
    sums, errors = state.sums[label, 0], state.sums[label, 1]
    if len(points.starts):
        for at in range(start, stop):
            _add(sums, errors, Index(points.columns[at]), weight * points.values[at])
    else:
        for column in range(stop - start):
            _add(sums, errors, column, weight * points.values[start + column])
    _add(sums, errors, Index(len(points.origin)), weight)
    state.counts[label] += sign
    state.touched[label] = True


@inline
def apply_moves(points: Points, state: State) -> bool:
    """Bring the sums up to date, in the rows' order, and say whether any row moved."""
    any_moved = False
    for task in range(len(state.ends)):
        for at in range(Index(state.edges[task]), Index(state.ends[task])):
            row = Index(state.queue[at])
            if points.weights[row] > 0:
                any_moved = True
                _shift_row(points, state, row, Index(state.labels[row]), 1)
                if state.former[at] < len(state.centres):
                    _shift_row(points, state, row, Index(state.former[at]), -1)
    return any_moved


@inline
def _sum(sums: FloatArray, label: int, column: int) -> float:
    return sums[Index(label), 0, Index(column)] + sums[Index(label), 1, Index(column)]


@inline
def propose_means(points: Points, state: State) -> None:
    """Propose each changed cluster's mean, or under the cosine metric its direction."""
    for label in range(len(state.centres)):
        if state.touched[label] and state.counts[label]:
            divisor = _sum(state.sums, label, len(points.origin))
            if points.metric == COSINE:
                divisor = 0.0
                for column in range(len(points.origin)):
                    total = _sum(state.sums, label, column)
                    divisor += total * total
                divisor = math.sqrt(divisor)
            for column in range(len(points.origin) if divisor > 0 else 0):
                state.proposed[label, column] = _sum(state.sums, label, column) / divisor


@inline
def propose_medians(points: Points, state: State, column: int, wanted: FloatArray) -> None:
    """Find every cluster's median of one column, in one pass over the rows in that column's order.

    `wanted` is the weight still to be passed. Where exactly half lies on each side, the median is midway.
    """
    for cluster in range(len(wanted)):
        wanted[cluster] = _sum(state.sums, cluster, len(points.origin)) / 2 if state.touched[cluster] else np.inf
    order, width = points.order[column], Index(len(points.origin))
    for at in range(Index(len(order))):
        row = Index(order[at])
        label, weight = Index(state.labels[row]), points.weights[row]
        before = wanted[label]
        wanted[label] = before - weight
        if before <= weight and weight > 0:
            value = np.float64(points.values[row * width + Index(column)])
            state.proposed[label, column] = value if before > 0 else (state.proposed[label, column] + value) / 2
            wanted[label] = np.inf if before < weight else 0


@inline
def move_centres(points: Points, state: State) -> tuple[float, float]:
    """Take the proposed centres. Return the sum of their squared moves, plain and weighted."""
    shift = gain = largest = second = 0.0
    for label in range(len(state.centres)):
        move, centre = 0.0, state.centres[label]
        if state.touched[label]:
            square = 0.0
            for column in range(len(centre)):
                value = np.float64(state.proposed[label, column])
                gap, centre[column] = value - centre[column], value
                move += abs(gap) if points.metric == L1 else gap * gap
                square += value * value
            move = move if points.metric == L1 else math.sqrt(move)
            state.squares[label], state.touched[label] = square, False
            place_centre(points, state.screen, label, centre)
        state.moves[label] = move
        if move > largest:
            largest, second = move, largest
        elif move > second:
            second = move
        shift, gain = shift + move * move, gain + _sum(state.sums, label, len(centre)) * move * move
    for label in range(len(state.centres)):
        move = state.moves[label]
        state.drift[label] = (state.drift[label] + move + (second if move == largest else largest)) * (1 + 1e-12)
    return shift, gain
