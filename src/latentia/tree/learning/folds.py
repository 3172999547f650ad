"""Dealing rows out to folds, in a way that depends on what they hold and not on how they are listed.

Rows are first sorted. Whole weights are counts, so equal rows are merged, and each of the cases that a count stands for
is dealt by itself. A frequency table then has the folds of the table that it sums up.
"""

from typing import NamedTuple

import numpy as np

from latentia.core.arrays import FloatArray, IntArray
from latentia.tree.learning.data import TrainingData

_MOST_CASES = 1_000_000  # beyond which counts are dealt in parcels


class Fold(NamedTuple):
    """The rows that are held out, and how much of each."""

    rows: IntArray
    n_cases: IntArray
    weights: FloatArray  # held out
    remaining: FloatArray  # left to learn from


class Folds(NamedTuple):
    """A table's folds."""

    weights: FloatArray  # of the rows that were dealt; the first of some equal ones may have the weight of them all
    cases: IntArray  # the row of each, in the order of dealing
    n_cases: IntArray  # of each row
    n_folds: int

    def fold(self, number: int) -> Fold:
        """Return one of the folds, of which none is empty."""
        rows, n_held = np.unique(self.cases[number :: self.n_folds], return_counts=True)
        case_weights = self.weights[rows] / self.n_cases[rows]
        return Fold(rows, n_held, case_weights * n_held, case_weights * (self.n_cases[rows] - n_held))

    def without(self, fold: Fold) -> FloatArray:
        """Return the weights that are left to learn from."""
        weights = self.weights.copy()
        weights[fold.rows] = fold.remaining
        return weights


def _cases(data: TrainingData, weights: FloatArray) -> tuple[IntArray, FloatArray, IntArray]:
    """Return the rows that have any weight in order, with their weights and the number of cases in each."""
    rows = np.flatnonzero(weights)
    if (weights != np.rint(weights)).any():
        rows = rows[np.lexsort((weights[rows], data.ranks[rows]))]
        return rows, weights[rows], np.ones(len(rows), np.int64)
    parcel = np.ceil(weights.sum() / max(len(rows), _MOST_CASES))
    rows = rows[data.ranks[rows].argsort()]
    firsts = np.flatnonzero(np.diff(data.ranks[rows], prepend=-1))
    counts = np.add.reduceat(weights[rows], firsts)
    return rows[firsts], counts, np.ceil(counts / parcel).astype(np.int64)


def deal(data: TrainingData, weights: FloatArray, n_folds: int, seed: int, most_cases: int | None = None) -> Folds:
    """Deal the cases, or a random `most_cases` of them, class by class. There are never more folds than cases."""
    rows, amounts, sizes = _cases(data, weights)
    cases = np.random.default_rng(seed).permutation(np.repeat(rows, sizes))[:most_cases]
    cases = cases[data.labels[cases].argsort(kind="stable")]
    n_cases = np.bincount(cases, minlength=len(weights))
    dealt = np.zeros(len(weights))
    dealt[rows] = amounts / sizes * n_cases[rows]
    return Folds(dealt, cases, n_cases, min(n_folds, len(cases)))
