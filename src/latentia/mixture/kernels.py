"""The E step and the sums of the M step in one pass, with no rows × classes table.

A block of rows is scored, turned into responsibilities and tallied while it is in the cache. The
columns hold the classes of several starts, one start after another.
"""

from typing import NamedTuple

import numpy as np

from latentia.core.arrays import FloatArray, IntArray
from latentia.core.compile import inline, kernel
from latentia.core.elementary import exponentiate, take_logs
from latentia.core.emissions.kernels import Observations, score_block, tally_block
from latentia.core.vector import ZERO, Index


class Pass(NamedTuple):
    """What one pass is asked to do."""

    weights: FloatArray  # (rows,)
    labels: IntArray  # (rows,): the class that a row is held in, or −1
    n_classes: int
    coldness: float  # one over the temperature; infinite for hard assignments


class Scratch(NamedTuple):
    """Room for one block."""

    shares: FloatArray  # (block × width,)
    sums: FloatArray  # (block × starts,)


@inline
def _relative(task: Pass, first: int, size: int, width: np.uint64, shares: FloatArray, objectives: FloatArray) -> None:
    """Take each start's highest score from its scores, which keeps exp in range, and add it to the objective."""
    k = Index(task.n_classes)
    for row in range(Index(size)):
        label, weight = task.labels[Index(first) + row], task.weights[Index(first) + row]
        for start in range(Index(len(objectives))):
            at, top = row * width + start * k, -np.inf
            if label < 0 and task.coldness < np.inf:
                for own in range(at, at + k):
                    top = max(top, shares[own])
                for own in range(at, at + k):
                    shares[own] = (shares[own] - top) * task.coldness
            else:
                best = at + Index(max(label, 0))
                for own in range(at, at + (k if label < 0 else ZERO)):
                    best = Index(own) if shares[own] > shares[best] else best
                top = shares[best]
                for own in range(at, at + k):
                    shares[own] = 0 if own == best else -np.inf
            objectives[start] += weight * top


@inline
def _normalise(task: Pass, first: int, size: int, width: np.uint64, scratch: Scratch, objectives: FloatArray) -> None:
    k, n_starts, shares, sums = Index(task.n_classes), Index(len(objectives)), scratch.shares, scratch.sums
    for row in range(Index(size)):
        for start in range(n_starts):
            at, mass = row * width + start * k, 0.0
            for own in range(at, at + k):
                mass += shares[own]
            sums[start * Index(size) + row], factor = mass, task.weights[Index(first) + row] / mass
            for own in range(at, at + k):
                shares[own] *= factor
    take_logs(sums, Index(size) * n_starts)
    for start in range(n_starts):
        gain = 0.0
        for row in range(Index(size)):
            gain += task.weights[Index(first) + row] * sums[start * Index(size) + row]
        objectives[start] += gain / task.coldness


@kernel
def expect(
    rows: Observations,
    task: Pass,
    terms: FloatArray,
    span: tuple[int, int],
    scratch: Scratch,
    statistics: FloatArray,
    objectives: FloatArray,
) -> None:
    """Add a span of rows to each start's objective and statistics."""
    width = Index(terms.shape[1])
    block = len(scratch.shares) // terms.shape[1]
    for first in range(span[0], span[1], block):
        size = min(block, span[1] - first)
        score_block(rows, terms, first, first + size, scratch.shares)
        _relative(task, first, size, width, scratch.shares, objectives)
        exponentiate(scratch.shares, Index(size) * width)
        _normalise(task, first, size, width, scratch, objectives)
        tally_block(rows, scratch.shares, first, first + size, statistics)
