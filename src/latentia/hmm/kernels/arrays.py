"""What the passes read and write. Several starts may lie side by side, and a pass takes one."""

import math
from typing import Any, NamedTuple

import numpy as np

from latentia.core.arrays import FloatArray, IntArray
from latentia.core.compile import inline, kernel
from latentia.core.elementary import exp, highest, restorer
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
    multiply_add,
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
_NOTHING = 1e-100  # a filtered posterior below this may be the floor's alone
_TUNED_FROM = 1000  # steps; a shorter input would wait longer for the compiler than its own kernel saves
_TWO, _BATCH = Index(2), Index(BATCH)
_NO_KINDS = np.zeros(0, np.uint32)


class Layout(NamedTuple):
    """Where the passes keep the states: in scalar registers, in one vector, or else in memory."""

    is_few: bool
    is_narrow: bool
    size: int  # the states that the code is compiled for; 0 for any number

    @classmethod
    def of(cls, k: int, n_steps: int, allow_few: bool = True) -> "Layout":
        """Choose by the size of the job. All small jobs of up to eight states share one layout."""
        if k > DOUBLE_LANES:
            return cls(False, False, 0)
        if n_steps < _TUNED_FROM or k == 1 or (k <= 4 and not allow_few):
            return cls(False, True, DOUBLE_LANES)
        return cls(k <= 4, k > 4, k)


class Chain(NamedTuple):
    """Start and transition probabilities, padded with zeros to whole vectors.

    A chain whose transitions vary has one start, no padding, and a matrix for each kind of step.
    """

    k: int
    start: FloatArray  # (starts, width)
    forth: FloatArray  # (starts, width, width): row = from
    back: FloatArray  # its transpose
    dense: bool  # no transition is so rare that a state which has underflowed could come to matter
    kinds: IntArray = _NO_KINDS  # (steps,) uint32, if the transitions vary: the matrix of the move out of each step

    @classmethod
    def of(cls, start: FloatArray, transition: FloatArray) -> "Chain":
        """Pad arrays of shape (starts, k) and (starts, k, k)."""
        (n_starts, k), width = start.shape, padded(start.shape[1], DOUBLE_LANES)
        first = aligned_zeros(n_starts * width, float).reshape(n_starts, width)
        forth, back = aligned_zeros(2 * n_starts * width * width, float).reshape(2, n_starts, width, width)
        first[:, :k], forth[:, :k, :k], back[:, :k, :k] = start, transition, transition.transpose(0, 2, 1)
        return cls(k, first, forth, back, bool(transition.min() > 1e-30))

    @classmethod
    def varying(cls, start: FloatArray, transitions: FloatArray, kinds: IntArray) -> "Chain":
        """Take arrays of shape (1, k) and (kinds, k, k)."""
        back = np.ascontiguousarray(transitions.transpose(0, 2, 1))
        return cls(start.shape[1], np.array(start), transitions, back, bool(transitions.min() > 1e-30), kinds)

    @property
    def varies(self) -> bool:
        """Whether the transitions change from step to step."""
        return len(self.kinds) > 0

    def logs(self) -> "Chain":
        """Return the logarithms."""
        with np.errstate(divide="ignore"):
            return self._replace(start=np.log(self.start), forth=np.log(self.forth), back=np.log(self.back))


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
    moves: FloatArray  # (width, width): expected transitions; (kinds × k, k) if they vary
    pending: FloatArray  # (width, width): those of one sequence, not yet multiplied by the probabilities
    vectors: FloatArray  # (3 × BATCH + 4, width)

    @classmethod
    def of(cls, chain: Chain, states: FloatArray, filtered: FloatArray, likelihoods: FloatArray, moves: bool) -> "Work":
        """Make room."""
        width = padded(chain.k, DOUBLE_LANES)
        move_rows = width if moves else 0
        heights = move_rows, move_rows, 3 * BATCH + 4
        tables = [aligned_zeros(height * width, float).reshape(height, width) for height in heights]
        if moves and chain.varies:
            tables[0] = np.zeros((len(chain.forth) * chain.k, chain.k))
        return cls(states, filtered, likelihoods, *tables)


@inline
def rescaling(mass: float, doublings: int) -> tuple[bool, float, int]:
    """Return whether α's sum is too small to trust, the factor for the next step, and the doublings in all."""
    if mass < SMALL:
        if mass < LEAST_SUM:
            return True, 1.0, doublings
        factor, exponent = restorer(mass)
        return False, factor, doublings + exponent
    return False, 1.0, doublings


@inline
def unscaled_log(mass: float, doublings: int) -> float:
    """Return the logarithm that α's sum would have, had it not been doubled so many times."""
    return math.log(mass) - doublings * math.log(2)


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


@inline
def add_moves(work: Work, k: np.uint64, first: np.uint64, size: np.uint64) -> None:
    """Add the outer products of a batch of α and of what lay ahead, so that the table is passed over once for all."""
    width, rows = Index(work.pending.shape[1]), work.vectors
    for i in range(ZERO, k, _TWO):
        for lane in range(ZERO, width, DOUBLES):
            even, odd = load(work.pending, i * width + lane), load(work.pending, (i + ONE) * width + lane)
            for at in range(_TWO + first, _TWO + size):
                ahead = load(rows, at * width + lane)
                even = multiply_add(ahead, filled(rows[at + _BATCH, i]), even)
                odd = multiply_add(ahead, filled(rows[at + _BATCH, i + ONE]), odd)
            store(work.pending, i * width + lane, even)
            store(work.pending, (i + ONE) * width + lane, odd)


@inline
def write_filtered(work: Work, at: np.uint64, k: np.uint64, mass: float) -> None:
    """Normalise the α that stands `at` in the states."""
    for place in range(at, at + k):
        work.filtered[place] = work.states[place] / mass if work.states[place] > _NOTHING * mass else 0.0


@inline
def trace_back(
    logs: Chain, evidence: Evidence, sequence: int, scores: FloatArray, pointers: IntArray, path: IntArray
) -> float:
    """Follow Viterbi's pointers from the best of the last scores, and return that score."""
    first, last = Index(evidence.offsets[sequence]), Index(evidence.offsets[sequence + 1])
    width, state = Index(logs.start.shape[1]), ZERO
    for candidate in range(Index(logs.k)):
        state = Index(candidate) if scores[candidate] > scores[state] else state
    best = scores[state]
    path[last - ONE] = state
    for done in range(last - first - ONE):
        state = Index(pointers[(last - ONE - done) * width + state])
        path[last - _TWO - done] = state
    return float(best)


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
