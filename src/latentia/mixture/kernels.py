"""The E step and the sums of the M step in one pass, with no rows × classes table.

A block of rows is scored, turned into responsibilities and tallied while it is in the cache. The
columns hold the classes of several starts, one start after another. Distributions that the kernel does not
cover bring a table of their log-likelihoods, and get the responsibilities back in its place.
"""

from typing import NamedTuple

import numpy as np

from latentia.core.arrays import FloatArray, IntArray
from latentia.core.compile import inline, kernel
from latentia.core.elementary import exponentiate, highest, take_logs
from latentia.core.vector import DOUBLES, ZERO, Index, load, store
from latentia.emissions.joint import wide_zeros
from latentia.emissions.kernels import Observations, score_block, tally_block

NO_TABLE = np.zeros((0, 0))
_BLOCK = 1024  # numbers


class Pass(NamedTuple):
    """What one pass is asked to do."""

    weights: FloatArray  # (rows,)
    labels: IntArray  # (rows,): the class that a row is held in, or −1
    n_classes: int
    inverse_temperature: float  # one over the temperature; infinite for hard assignments


class Scratch(NamedTuple):
    """Room for one block. The first two have a vector to spare."""

    scores: FloatArray  # (block × width,)
    shares: FloatArray
    tops: FloatArray  # (starts × block,)
    sums: FloatArray

    @classmethod
    def of(cls, width: int, n_starts: int) -> "Scratch":
        """Return the room that a table of this width needs."""
        n_rows = max(_BLOCK // width, 1)
        return cls(*wide_zeros(2, n_rows * width + 1), *np.empty((2, n_rows * n_starts)))


@inline
def _hold(scores: FloatArray, at: np.uint64, k: np.uint64, label: int) -> None:
    """Rule out all classes but the label's or, without one, the most likely."""
    best = at + Index(max(label, 0))
    for place in range(at, at + (k if label < 0 else ZERO)):
        best = Index(place) if scores[place] > scores[best] else best
    for place in range(at, at + k):
        scores[place] = scores[place] if place == best else -np.inf


@inline
def _share(
    task: Pass, first: np.uint64, size: np.uint64, width: np.uint64, scratch: Scratch, n_starts: np.uint64
) -> None:
    """Turn scores into weighted responsibilities. Each stage is its place loop, so that rows overlap in time."""
    k, scores, shares, hard = Index(task.n_classes), scratch.scores, scratch.shares, task.inverse_temperature == np.inf
    for row in range(size):
        for start in range(n_starts):
            if hard or task.labels[first + row] >= 0:
                _hold(scores, row * width + start * k, k, task.labels[first + row])
            scratch.tops[start * size + row] = highest(scores, row * width + start * k, k)
    for row in range(size):
        for start in range(n_starts):
            top, power = scratch.tops[start * size + row], 1.0 if hard else task.inverse_temperature
            scratch.sums[start * size + row] = exponentiate(scores, row * width + start * k, k, top, power, shares)
    for row in range(size):
        for start in range(n_starts):
            at, factor = row * width + start * k, task.weights[first + row] / scratch.sums[start * size + row]
            for lane in range(ZERO, k, DOUBLES):  # what spills over is overwritten next, or lies in the padding
                store(scores, at + lane, load(shares, at + lane) * factor)


@kernel
def expect(
    rows: Observations,
    task: Pass,
    terms: FloatArray,
    span: tuple[int, int],
    tabulated: FloatArray,
    scratch: Scratch,
    statistics: FloatArray,
    objectives: FloatArray,
) -> None:
    """Add a span of rows to each start's objective and statistics. `tabulated` is empty, or has the span's rows."""
    width, temperature = Index(terms.shape[1]), 1 / task.inverse_temperature
    block, n_starts = len(scratch.tops) // len(objectives), Index(len(objectives))
    for first in range(span[0], span[1], block):
        size = min(block, span[1] - first)
        score_block(rows, terms, first, first + size, scratch.scores)
        shared = Index(size) * width if len(tabulated) else ZERO
        offset = Index(first - span[0]) * width
        for lane in range(ZERO, shared, DOUBLES):
            store(scratch.scores, lane, load(scratch.scores, lane) + load(tabulated, offset + lane))
        _share(task, Index(first), Index(size), width, scratch, n_starts)
        for lane in range(ZERO, shared, DOUBLES):
            store(tabulated, offset + lane, load(scratch.scores, lane))
        tally_block(rows, scratch.scores, width, first, first + size, statistics)
        take_logs(scratch.sums, Index(size) * n_starts)
        for start in range(n_starts):
            gain, at = 0.0, start * Index(size)
            for row in range(Index(size)):
                gain += task.weights[Index(first) + row] * (
                    scratch.tops[at + row] + scratch.sums[at + row] * temperature
                )
            objectives[start] += gain
