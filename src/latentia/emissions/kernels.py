"""Log-likelihoods of rows, and their weighted sufficient statistics, for eight classes at a time.

Terms and statistics are tables of one shape, with a column for each class and these rows:

| rows | terms | statistics |
| --- | --- | --- |
| 0 | a constant, such as the class's log weight | Σ r |
| 1, for every gap in a category | zero | unused |
| one a level | log p | Σ r |
| three a Gaussian column | c, m, h of c + h (z − m)² | Σ r, Σ r z, Σ r z² |
| two a Poisson column | −λ, log λ | Σ r, Σ r x |
| one a word | log p | Σ r × count |

Here r is a row's weight in the class. The tables' width is a multiple of eight.
"""

from typing import Any, NamedTuple

import numpy as np

from latentia.core.arrays import FloatArray, IntArray
from latentia.core.compile import inline, kernel
from latentia.core.vector import DOUBLE_LANES, DOUBLES, ONE, ZERO, Index, filled, load, multiply_add, store

GAP, FIRST_LEVEL = 1, 2
BLOCK = 128  # rows, which stay in the cache from one column, or vector of classes, to the next


class Observations(NamedTuple):
    """Rows as the kernels read them. NaN is a gap in a number."""

    codes: IntArray  # (rows, categories), unsigned: rows of the tables
    scores: FloatArray  # (rows, Gaussian columns), standardised
    counts: FloatArray  # (rows, Poisson columns)
    offsets: IntArray  # (rows + 1,) into the next two
    words: IntArray  # uint32: rows of the tables
    repeats: FloatArray
    first_number: int  # the tables' first row for a Gaussian or Poisson column

    @classmethod
    def empty(cls, n_rows: int) -> "Observations":
        """Return rows that hold nothing."""
        no_numbers = np.empty((n_rows, 0))
        return cls(
            codes=np.empty((n_rows, 0), np.uint16),
            scores=no_numbers,
            counts=no_numbers,
            offsets=np.zeros(1, np.int64),
            words=np.zeros(0, np.uint32),
            repeats=np.zeros(0),
            first_number=FIRST_LEVEL,
        )


@kernel
def standardise(numbers: FloatArray, middle: float, spread: float, scores: FloatArray, column: int) -> None:
    """Fill one column of the scores. Their squares must stay numbers."""
    for row in range(Index(len(numbers))):
        z = (numbers[row] - middle) / spread
        z = 1e50 if z > 1e50 else z
        scores[row, Index(column)] = -1e50 if z < -1e50 else z


@inline
def _add(table: FloatArray, at: np.uint64 | int, vector: FloatArray) -> None:
    store(table, at, load(table, at) + vector)


@inline
def score_block(rows: Observations, terms: FloatArray, first: int, last: int, out: FloatArray) -> None:
    """Write these rows' log-likelihoods, but for Poisson's factorials, from the start of `out`.

    Numbers are taken a column at a time, so that its terms stay in registers.
    """
    width, codes, scores, counts = Index(terms.shape[1]), rows.codes, rows.scores, rows.counts
    low, high = Index(first), Index(last)
    for lane in range(ZERO, width, DOUBLES):
        constant, at = load(terms, lane), Index(rows.first_number) * width + lane
        for row in range(low, high):
            found = constant
            for column in range(Index(codes.shape[1])):
                found = found + load(terms, Index(codes[row, column]) * width + lane)
            store(out, (row - low) * width + lane, found)
        for column in range(Index(scores.shape[1])):
            peak, middle, bend = load(terms, at), load(terms, at + width), load(terms, at + width + width)
            for row in range(low, high):
                z = scores[row, column]
                if not np.isnan(z):
                    _add(out, (row - low) * width + lane, multiply_add(bend * (middle - z), middle - z, peak))
            at += width + width + width
        for column in range(Index(counts.shape[1])):
            at_zero, slope = load(terms, at), load(terms, at + width)
            for row in range(low, high):
                x = counts[row, column]
                if not np.isnan(x):
                    _add(out, (row - low) * width + lane, at_zero + slope * x if x else at_zero)
            at += width + width
    for row in range(low, high if len(rows.words) else low):
        for lane in range(ZERO, width, DOUBLES):
            found = load(out, (row - low) * width + lane)
            for entry in range(Index(rows.offsets[row]), Index(rows.offsets[row + ONE])):
                found = found + load(terms, Index(rows.words[entry]) * width + lane) * rows.repeats[entry]
            store(out, (row - low) * width + lane, found)


@inline
def _moments(
    numbers: FloatArray, first: int, last: int, shares: FloatArray, at: np.uint64 | int, stride: np.uint64
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return Σ r, Σ r x and Σ r x² of a column, whose first row has its shares `at`."""
    mass = sums = squares = filled(0.0)
    for row in range(Index(first), Index(last)):
        x = numbers[row]
        if not np.isnan(x):
            share = load(shares, (row - Index(first)) * stride + at)
            mass, sums = mass + share, multiply_add(share, filled(x), sums)
            squares = multiply_add(share, filled(x * x), squares)
    return mass, sums, squares


@inline
def tally_block(
    rows: Observations, shares: FloatArray, stride: Any, first: int, last: int, statistics: FloatArray
) -> None:
    """Add these rows to the statistics, with weights that lie `stride` apart from the start of `shares`."""
    width, codes = Index(statistics.shape[1]), rows.codes
    for lane in range(ZERO, width, DOUBLES):
        mass, at = filled(0.0), Index(rows.first_number) * width + lane
        for row in range(Index(first), Index(last)):
            share = load(shares, (row - Index(first)) * stride + lane)
            mass = mass + share
            for column in range(Index(codes.shape[1])):
                _add(statistics, Index(codes[row, column]) * width + lane, share)
            if len(rows.words):
                for entry in range(Index(rows.offsets[row]), Index(rows.offsets[row + ONE])):
                    _add(statistics, Index(rows.words[entry]) * width + lane, share * rows.repeats[entry])
        _add(statistics, lane, mass)
        for column in range(Index(rows.scores.shape[1])):
            for moment in _moments(rows.scores[:, column], first, last, shares, lane, stride):
                _add(statistics, at, moment)
                at += width
        for column in range(Index(rows.counts.shape[1])):
            for moment in _moments(rows.counts[:, column], first, last, shares, lane, stride)[:2]:
                _add(statistics, at, moment)
                at += width


@kernel
def score_rows(rows: Observations, terms: FloatArray, out: FloatArray) -> None:
    """Fill a table of every row's log-likelihoods."""
    for first in range(0, len(out), BLOCK):
        score_block(rows, terms, first, min(first + BLOCK, len(out)), out[first:])


@kernel
def tally_rows(rows: Observations, shares: FloatArray, block: FloatArray, statistics: FloatArray) -> None:
    """Add every row to the statistics, whose padding gets the next rows' shares, and means nothing.

    The last rows have too few after them for that, and are copied into `block` first.
    """
    plain = max(len(shares) - DOUBLE_LANES, 0)
    for first in range(0, plain, BLOCK):
        tally_block(rows, shares[first:], Index(shares.shape[1]), first, min(first + BLOCK, plain), statistics)
    for row in range(plain, len(shares)):
        for column in range(shares.shape[1]):
            block[row - plain, column] = shares[row, column]
    tally_block(rows, block, Index(block.shape[1]), plain, len(shares), statistics)
