"""Scores of a variable's table, as it is and with each other variable as one more parent.

Only rows in which the new parent is *not* in its commonest state are counted: that state's counts are what is
left of the family's own. That skips at least half of the rows of a variable with two states.
"""

import math
from typing import NamedTuple

import numpy as np

from latentia.core.arrays import FloatArray, IntArray
from latentia.core.compile import inline, kernel

at = np.uint64


class CountedRows(NamedTuple):
    """Rows without gaps, and how their tables are scored."""

    codes: IntArray  # (variables, rows)
    weights: FloatArray
    sizes: IntArray
    first_list: IntArray  # of each variable, which has a list of rows for each state but its commonest
    list_starts: IntArray
    lists: IntArray
    n_log_n: FloatArray  # of the first whole numbers
    penalty: float  # BIC's, for a parameter
    prior: float  # BDeu's; 0 for BIC


class Tallies(NamedTuple):
    """The memory of one thread."""

    cells: IntArray  # each row's place in the family's table
    whole: FloatArray  # that table
    rest: FloatArray
    part: FloatArray


@inline
def _term(rows: CountedRows, count: float, prior: float) -> float:
    if rows.prior > 0:
        return math.lgamma(count + prior) - math.lgamma(prior) if count > 1e-9 else 0.0
    whole = int(count)
    if whole == count and 0 <= whole < len(rows.n_log_n):
        return rows.n_log_n[at(whole)]
    return count * np.log(count) if count > 0 else 0.0


@inline
def _fit(rows: CountedRows, counts: FloatArray, n_cells: int, width: int, prior: float) -> float:
    """Return the log-likelihood of a table, or with a prior for each cell its marginal likelihood."""
    fit = 0.0
    for start in range(0, n_cells, width):
        total = 0.0
        for cell in range(start, start + width):
            total += counts[at(cell)]
            fit += _term(rows, counts[at(cell)], prior)
        fit -= _term(rows, total, prior * width)
    return fit


@kernel
def score_additions(rows: CountedRows, tallies: Tallies, family: IntArray, others: IntArray, out: FloatArray) -> float:
    """Return the score of a family, whose child is last, and put in `out` its gain from each of the other variables.

    The gain is 0 for a table that would be too large, or whose penalty is more than any parent could explain.
    """
    cells, whole, rest, part = tallies
    n_cells = 1
    width = rows.sizes[family[-1]]
    for member in range(len(family)):
        size = np.int32(rows.sizes[family[member]])
        scale = np.int32(size if member else 0)
        codes = rows.codes[family[member]]
        for row in range(len(cells)):
            cells[row] = cells[row] * scale + codes[row]
        n_cells *= rows.sizes[family[member]]
    for cell in range(n_cells):
        whole[cell] = 0.0
    for row in range(len(cells)):
        whole[at(cells[row])] += rows.weights[row]
    penalty = rows.penalty * (n_cells - n_cells // width)
    score = _fit(rows, whole, n_cells, width, rows.prior / n_cells) - penalty
    for place in range(len(others)):
        other = others[place]
        size = rows.sizes[other]
        out[place] = 0.0
        if n_cells * size > len(whole) or -penalty * size <= score:
            continue
        prior = rows.prior / (n_cells * size)
        fit = 0.0
        for cell in range(n_cells):
            rest[cell] = whole[cell]
        for state in range(rows.first_list[other], rows.first_list[other + 1]):
            for entry in range(rows.list_starts[state], rows.list_starts[state + 1]):
                listed = at(rows.lists[at(entry)])
                part[at(cells[listed])] += rows.weights[listed]
            fit += _fit(rows, part, n_cells, width, prior)
            for cell in range(n_cells):
                rest[cell] -= part[cell]
                part[cell] = 0.0
        out[place] = fit + _fit(rows, rest, n_cells, width, prior) - penalty * size - score
    return score
