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

from typing import NamedTuple

import numpy as np

from latentia.core.arrays import FloatArray, IntArray
from latentia.core.compile import inline, kernel
from latentia.core.vector import DOUBLES, ONE, ZERO, Index, filled, load, store

GAP, FIRST_LEVEL = 1, 2


class Observations(NamedTuple):
    """Rows as the kernels read them. NaN is a gap in a number."""

    codes: IntArray  # (rows, categories), unsigned: rows of the tables
    scores: FloatArray  # (rows, Gaussian columns), standardised
    counts: FloatArray  # (rows, Poisson columns)
    offsets: IntArray  # (rows + 1,) into the next two
    words: IntArray  # uint32: rows of the tables
    repeats: FloatArray
    first_number: int  # the tables' first row for a Gaussian or Poisson column


@inline
def score_block(rows: Observations, terms: FloatArray, first: int, last: int, out: FloatArray) -> None:
    """Write these rows' log-likelihoods, but for Poisson's factorials, from the start of `out`."""
    width, codes, scores, counts = Index(terms.shape[1]), rows.codes, rows.scores, rows.counts
    for row in range(Index(first), Index(last)):
        for lane in range(ZERO, width, DOUBLES):
            found = load(terms, lane)
            for column in range(Index(codes.shape[1])):
                found = found + load(terms, Index(codes[row, column]) * width + lane)
            at = Index(rows.first_number) * width + lane
            for column in range(Index(scores.shape[1])):
                z = scores[row, column]
                if not np.isnan(z):
                    away = load(terms, at + width) - z
                    found = found + (load(terms, at) + load(terms, at + width + width) * away * away)
                at += width + width + width
            for column in range(Index(counts.shape[1])):
                x = counts[row, column]
                if not np.isnan(x):
                    found = found + (load(terms, at) + load(terms, at + width) * x if x else load(terms, at))
                at += width + width
            if len(rows.words):
                for entry in range(Index(rows.offsets[row]), Index(rows.offsets[row + ONE])):
                    found = found + load(terms, Index(rows.words[entry]) * width + lane) * rows.repeats[entry]
            store(out, (row - Index(first)) * width + lane, found)


@inline
def _add(table: FloatArray, at: np.uint64 | int, vector: FloatArray) -> None:
    store(table, at, load(table, at) + vector)


@inline
def tally_block(rows: Observations, shares: FloatArray, first: int, last: int, statistics: FloatArray) -> None:
    """Add these rows to the statistics, with weights that are read from the start of `shares`."""
    width, codes, scores, counts = Index(statistics.shape[1]), rows.codes, rows.scores, rows.counts
    for lane in range(ZERO, width, DOUBLES):
        mass = filled(0.0)
        for row in range(Index(first), Index(last)):
            share = load(shares, (row - Index(first)) * width + lane)
            mass = mass + share
            for column in range(Index(codes.shape[1])):
                _add(statistics, Index(codes[row, column]) * width + lane, share)
            at = Index(rows.first_number) * width + lane
            for column in range(Index(scores.shape[1])):
                z = scores[row, column]
                if not np.isnan(z):
                    _add(statistics, at, share)
                    _add(statistics, at + width, share * z)
                    _add(statistics, at + width + width, share * (z * z))
                at += width + width + width
            for column in range(Index(counts.shape[1])):
                x = counts[row, column]
                if not np.isnan(x):
                    _add(statistics, at, share)
                    _add(statistics, at + width, share * x)
                at += width + width
            if len(rows.words):
                for entry in range(Index(rows.offsets[row]), Index(rows.offsets[row + ONE])):
                    _add(statistics, Index(rows.words[entry]) * width + lane, share * rows.repeats[entry])
        _add(statistics, lane, mass)


@kernel
def score_rows(rows: Observations, terms: FloatArray, out: FloatArray) -> None:
    """Fill a table of every row's log-likelihoods."""
    score_block(rows, terms, 0, len(rows.codes), out)


@kernel
def tally_rows(rows: Observations, shares: FloatArray, statistics: FloatArray) -> None:
    """Add every row to the statistics."""
    for first in range(0, len(shares), 256):  # a block stays in the cache from one vector of classes to the next
        tally_block(rows, shares[first:], first, min(first + 256, len(shares)), statistics)
