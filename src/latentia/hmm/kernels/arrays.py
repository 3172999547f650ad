"""What the passes read and write. Several starts may lie side by side, and a pass takes one."""

from typing import Any, NamedTuple

import numpy as np

from latentia.core.arrays import FloatArray, IntArray
from latentia.core.compile import inline, kernel
from latentia.core.elementary import exp, highest
from latentia.core.vector import (
    DOUBLE_LANES,
    DOUBLES,
    ONE,
    ZERO,
    Index,
    aligned_zeros,
    filled,
    first_lanes,
    load,
    padded,
    store,
    store_where,
)
from latentia.emissions.kernels import Observations, score_block

FLOOR = 1e-140  # the product of two is still an ordinary number
SMALL = 1e-9  # α and β are rescaled when their sums fall below this
LEAST_SUM, LEAST_OVERLAP = 1e-70, 1e-100  # below these the floor could matter
LEAST_SHARE = 1e-130  # a product of α and β below this is the floor's alone
BATCH = 16  # steps whose expected transitions are added together


class Chain(NamedTuple):
    """Start and transition probabilities, padded with zeros to whole vectors."""

    k: int
    start: FloatArray  # (starts, width)
    forth: FloatArray  # (starts, width, width): row = from
    back: FloatArray  # its transpose
    dense: bool  # no transition is so rare that a state which has underflowed could come to matter

    @classmethod
    def of(cls, start: FloatArray, transition: FloatArray) -> "Chain":
        """Pad arrays of shape (starts, k) and (starts, k, k)."""
        (n_starts, k), width = start.shape, padded(start.shape[1], DOUBLE_LANES)
        first = aligned_zeros(n_starts * width, float).reshape(n_starts, width)
        forth, back = aligned_zeros(2 * n_starts * width * width, float).reshape(2, n_starts, width, width)
        first[:, :k], forth[:, :k, :k], back[:, :k, :k] = start, transition, transition.transpose(0, 2, 1)
        return cls(k, first, forth, back, bool(transition.min() > 1e-30))

    def logs(self) -> "Chain":
        """Return the logarithms."""
        with np.errstate(divide="ignore"):
            return Chain(self.k, np.log(self.start), np.log(self.forth), np.log(self.back), self.dense)


class Evidence(NamedTuple):
    """The steps' likelihoods. Steps that observe the same share a row."""

    rows: IntArray  # (steps,) uint32: each step's row
    offsets: IntArray  # (sequences + 1,)
    logs: FloatArray  # (rows, starts × k)
    scaled: FloatArray  # the same, flat and with a vector to spare: FLOOR + exp(logs − tops)
    tops: FloatArray  # (rows, starts)


class Work(NamedTuple):
    """One thread's results and room."""

    states: FloatArray  # (steps × k, and a vector to spare); empty if only the likelihood is wanted
    filtered: FloatArray  # the same, or empty
    likelihoods: FloatArray  # (sequences,): their logarithms
    moves: FloatArray  # (width, width): expected transitions
    pending: FloatArray  # (width, width): those of one sequence, not yet multiplied by the probabilities
    vectors: FloatArray  # (3 × BATCH + 4, width)

    @classmethod
    def of(cls, k: int, states: FloatArray, filtered: FloatArray, likelihoods: FloatArray, moves: bool) -> "Work":
        """Make room."""
        width = padded(k, DOUBLE_LANES)
        heights = width * moves, width * moves, 3 * BATCH + 4
        tables = [aligned_zeros(height * width, float).reshape(height, width) for height in heights]
        return cls(states, filtered, likelihoods, *tables)


@inline
def pack_rows(block: FloatArray, stride: Any, size: Any, table: FloatArray, at: Any, width: Any) -> None:
    """Copy rows that lie `stride` apart to a table of narrower ones, and touch nothing after the last.

    Whole vectors spill into the rows that are written next. Masked stores are slow on AMD's processors.
    """
    plain = size - min(size, (stride - ONE) // width)
    if stride == DOUBLES:
        for row in range(plain):
            store(table, at + row * width, load(block, row * DOUBLES))
    for row in range(plain if stride > DOUBLES else ZERO):
        for lane in range(ZERO, width, DOUBLES):
            store(table, at + row * width + lane, load(block, row * stride + lane))
    for row in range(plain, size):
        for lane in range(ZERO, width, DOUBLES):
            store_where(table, at + row * width + lane, load(block, row * stride + lane), first_lanes(width - lane))


@kernel
def fill_logs(rows: Observations, terms: FloatArray, block: FloatArray, logs: FloatArray) -> None:
    """Write the rows' log-likelihoods without the padding that whole vectors need."""
    width = Index(logs.shape[1])
    for first in range(0, len(logs), len(block)):
        size = min(len(block), len(logs) - first)
        score_block(rows, terms, first, first + size, block)
        pack_rows(block, Index(block.shape[1]), Index(size), logs, Index(first) * width, width)


@inline
def _lower_few(flat: FloatArray, evidence: Evidence, low: np.uint64, high: np.uint64, k: np.uint64) -> None:
    """Take each row's greatest from it. With a constant k the compiler does several rows at once."""
    scaled, tops = evidence.scaled, evidence.tops.flat
    for row in range(low, high):
        top = -1e300
        for state in range(k):
            top = flat[row * k + state] if flat[row * k + state] > top else top
        tops[row] = top
        for state in range(k):
            scaled[row * k + state] = flat[row * k + state] - top


@kernel
def scale(flat: FloatArray, evidence: Evidence, k: int) -> None:
    """Fill `scaled` and `tops` from the flat logarithms."""
    logs, scaled, tops = evidence.logs, evidence.scaled, evidence.tops.flat
    size = Index(k)
    for first in range(0, evidence.tops.size, 256):
        low, high = Index(first), Index(min(first + 256, evidence.tops.size))
        if k == 2:
            _lower_few(flat, evidence, low, high, Index(2))
        elif k == 3:
            _lower_few(flat, evidence, low, high, Index(3))
        else:
            for row in range(low, high):
                tops[row] = top = highest(flat, row * size, size)
                for lane in range(ZERO, size, DOUBLES):  # what spills over is overwritten by the next rows
                    store(scaled, row * size + lane, load(flat, row * size + lane) - top)
        for at in range(low * size, high * size, DOUBLES):  # across rows, so that no lane is idle
            store(scaled, at, exp(load(scaled, at)) + FLOOR)
    store(scaled, Index(logs.size), filled(0.0))
