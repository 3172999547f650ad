"""The table and the statistics of a long series of independent Gaussian columns, with a step in each lane.

The emissions' own kernel has a state in each lane, which leaves most lanes idle for a few states. Here a block of
steps is scored, lowered by its greatest and exponentiated in the cache, and only the table that a pass reads is
written.
"""

from typing import NamedTuple

import numpy as np

from latentia.core.arrays import FloatArray
from latentia.core.compile import inline, kernel
from latentia.core.elementary import exp
from latentia.core.vector import DOUBLES, ONE, ZERO, Index, filled, load, load_apart, multiply_add, store, total, where
from latentia.emissions.full_kernels import Cells
from latentia.hmm.kernels.arrays import FLOOR

BLOCK = 128  # steps
_BLOCK, _TWO, _THREE = Index(BLOCK), Index(2), Index(3)


class Bells(NamedTuple):
    """The log-densities peak + bend × (x − mean)², as (columns, starts × k) arrays."""

    peaks: FloatArray
    bends: FloatArray
    means: FloatArray


@inline
def _fetch(table: Cells, first: np.uint64 | int, size: np.uint64, out: FloatArray) -> None:
    """Copy a block's columns into the rows of `out`."""
    row_step = Index(table.row_step)
    whole = size - size % DOUBLES
    for column in range(Index(table.n_classes)):
        start = first * row_step + column * Index(table.class_step)
        for row in range(ZERO, whole, DOUBLES):
            at = start + row * row_step
            own = load(table.flat, at) if row_step == ONE else load_apart(table.flat, at, row_step)
            store(out, column * _BLOCK + row, own)
        for row in range(whole, size):
            out[column, row] = table.flat[start + row * row_step]


@inline
def _score(values: FloatArray, bells: Bells, state: np.uint64, out: FloatArray) -> None:
    """Write a block's log-densities in one state. A gap fails every comparison, and adds nothing."""
    for column in range(Index(len(bells.means))):
        peak, bend = filled(bells.peaks[column, state]), filled(bells.bends[column, state])
        mean = bells.means[column, state]
        for lane in range(ZERO, _BLOCK, DOUBLES):
            apart = load(values, column * _BLOCK + lane) - mean
            own = where(apart <= apart, multiply_add(apart * bend, apart, peak), filled(0.0))
            store(out, lane, own + load(out, lane) if column else own)


@inline
def _exponentiate(block: FloatArray, k: np.uint64) -> None:
    """Scale the first k rows by their greatest, which is written to the next row."""
    for lane in range(ZERO, _BLOCK, DOUBLES):
        top = filled(-1e300)
        for state in range(k):
            own = load(block, state * _BLOCK + lane)
            top = where(top < own, own, top)
        store(block, k * _BLOCK + lane, top)
    for state in range(k):
        for lane in range(ZERO, _BLOCK, DOUBLES):
            lowered = load(block, state * _BLOCK + lane) - load(block, k * _BLOCK + lane)
            store(block, state * _BLOCK + lane, exp(lowered) + FLOOR)


@inline
def _interleave(block: FloatArray, size: np.uint64, out: FloatArray, k: np.uint64) -> None:
    """Write a block as whole rows. With a constant k the compiler does it by shuffles."""
    flat = block.flat
    for row in range(size):
        for state in range(k):
            out[row * k + state] = flat[state * _BLOCK + row]


@kernel
def fill_gaussian(
    numbers: Cells, n_steps: int, bells: Bells, values: FloatArray, block: FloatArray, out: FloatArray, tops: FloatArray
) -> None:
    """Fill one model's flat table with log-likelihoods or, if there is room for `tops`, as `arrays.scale` does.

    `values` is room for (columns, BLOCK), and `block` for (k + 8, BLOCK).
    """
    k, n_rows = Index(bells.means.shape[1]), Index(n_steps)
    for first in range(ZERO, n_rows, _BLOCK):
        size = min(_BLOCK, n_rows - first)
        _fetch(numbers, first, size, values)
        for state in range(k):
            _score(values, bells, Index(state), block[state])
        if len(tops):
            _exponentiate(block, k)
            for row in range(size):
                tops.flat[first + row] = block.flat[k * _BLOCK + row]
        if k == _TWO:
            _interleave(block, size, out[first * k :], _TWO)
        elif k == _THREE:
            _interleave(block, size, out[first * k :], _THREE)
        else:
            for row in range(size):  # what spills over is overwritten by the next rows
                for lane in range(ZERO, k, DOUBLES):
                    store(out, (first + row) * k + lane, load_apart(block, lane * _BLOCK + row, _BLOCK))
    store(out, n_rows * k, filled(0.0))


@kernel
def tally_gaussian(
    numbers: Cells, shares: Cells, n_steps: int, middles: FloatArray, lines: FloatArray, sums: FloatArray
) -> None:
    """Add Σ r, Σ r d and Σ r d², for d = x − middle, to the (columns, 3, k) sums. `lines` is (columns + k, BLOCK)."""
    n_columns, nothing = Index(numbers.n_classes), filled(0.0)
    values, weights = lines[:n_columns], lines[n_columns:]
    for first in range(ZERO, Index(n_steps), _BLOCK):
        size = min(_BLOCK, Index(n_steps) - first)
        _fetch(numbers, first, size, values)
        _fetch(shares, first, size, weights)
        for state in range(Index(shares.n_classes)):
            for row in range(size, _BLOCK):
                weights[state, row] = 0
            for column in range(n_columns):
                mass = firsts = seconds = nothing
                for lane in range(ZERO, _BLOCK, DOUBLES):
                    apart = load(values, column * _BLOCK + lane) - middles[column]
                    share = where(apart <= apart, load(weights, state * _BLOCK + lane), nothing)
                    apart = where(apart <= apart, apart, nothing)
                    mass, firsts = mass + share, multiply_add(share, apart, firsts)
                    seconds = multiply_add(share * apart, apart, seconds)
                sums[column, 0, state] += total(mass)
                sums[column, 1, state] += total(firsts)
                sums[column, 2, state] += total(seconds)
