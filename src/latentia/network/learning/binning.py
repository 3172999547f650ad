"""Cutting a column of numbers into the bins that tell most about its neighbours in the graph.

With the other variables as they are, the log-likelihood of a variable's parents and children is a sum over its bins.
Each bin costs BIC's penalty for the parameters that it adds, and the choice of its cut. Dynamic programming finds
the best bins exactly, among up to 100 fine intervals (Friedman and Goldszmidt, "Discretizing continuous attributes
while learning Bayesian networks", 1996).
"""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from latentia.core.arrays import FloatArray, IntArray
from latentia.network.cuts import bin_names
from latentia.network.graph.separation import Graph, Scope

MOST_BINS = 8
_INTERVALS = 100
_FIRST_BINS = 3
_MOST_TRIED = 50  # variables, as the neighbour of one that has none


def _roundest(low: float, high: float) -> float:
    """Return a number above `low` and not above `high`, with as few digits as there can be."""
    coarsest = -math.floor(math.log10(max(abs(low), abs(high)))) - 1
    for digits in range(coarsest, coarsest + 17):
        for cut in round((low + high) / 2, digits), round(high, digits):
            if low < cut <= high:
                return cut + 0.0  # never −0
    return high


def _possible_cuts(values: FloatArray, weights: FloatArray) -> list[float]:
    """Return round cuts between all values, or between percentiles and on both sides of a very common value."""
    counted = ~np.isnan(values) & (weights > 0)
    distinct, places = np.unique(values[counted], return_inverse=True)
    if len(distinct) < 2:
        return distinct.tolist() or [0.0]  # even a constant has two bins, so that new data can have any number
    if len(distinct) > _INTERVALS:
        below = np.bincount(places, weights[counted]).cumsum()
        percentiles = below.searchsorted((np.arange(_INTERVALS) + 0.5) / _INTERVALS * below[-1])
        common = percentiles[1:][percentiles[1:] == percentiles[:-1]]
        distinct = distinct[np.unique(np.r_[percentiles, common - 1, common + 1].clip(0, len(distinct) - 1))]
    return list(itertools.starmap(_roundest, itertools.pairwise(distinct.tolist())))


class Neighbourhood(NamedTuple):
    """The tables that a variable is in, each as the other variables that it has."""

    parents: Scope
    families: Sequence[Scope]  # of its children, each with the child last


class BinnedNumbers:
    """A column of numbers and its present bins. At first they hold about equally many rows."""

    def __init__(self, values: FloatArray, weights: FloatArray) -> None:
        self._possible = _possible_cuts(values, weights)
        self._weights = weights
        self._intervals = np.where(np.isnan(values), -1, np.searchsorted(self._possible, values, "right"))
        known = self._intervals >= 0
        below = np.bincount(self._intervals[known], weights[known], len(self._possible) + 1).cumsum()[:-1]
        wanted = np.arange(1, _FIRST_BINS) / _FIRST_BINS * weights[known].sum()
        # The first interval of each bin but the lowest.
        self._starts = sorted({int(abs(below - share).argmin()) + 1 for share in wanted})

    @property
    def states(self) -> tuple[str, ...]:
        """The names of the bins."""
        return bin_names([self._possible[start - 1] for start in self._starts])

    @property
    def codes(self) -> IntArray:
        """Each row's bin, or −1."""
        return np.where(self._intervals < 0, -1, np.searchsorted(self._starts, self._intervals, "right"))

    def _running_counts(self, codes: IntArray, scope: Scope, is_known: IntArray) -> FloatArray:
        """Return, for each joint state of some variables that occurs, its weight below each interval and in all."""
        cells = np.zeros(len(is_known), np.int64)
        for variable in scope:
            column = codes[is_known, variable]
            cells = cells * (int(column.max(initial=0)) + 1) + column
        if cells.max(initial=0) > 1000:
            cells = np.unique(cells, return_inverse=True)[1]
        shape = len(self._possible) + 2, int(cells.max(initial=0)) + 1
        places = (self._intervals[is_known] + 1) * shape[1] + cells
        return np.bincount(places, self._weights[is_known], math.prod(shape)).reshape(shape).cumsum(axis=0)

    def _fits(self, codes: IntArray, around: Neighbourhood) -> FloatArray:
        """Return the neighbours' log-likelihood in each bin that could be, by its first interval and its end."""
        tables, signs = [], []
        for scope, given in [(around.parents, ()), *((family, family[:-1]) for family in around.families)]:
            is_known = np.flatnonzero((self._intervals >= 0) & (codes[:, scope] >= 0).all(axis=1))
            for variables, sign in (scope, 1.0), (given, -1.0):
                tables.append(self._running_counts(codes, variables, is_known))
                signs += [sign] * tables[-1].shape[1]
        running = np.hstack(tables)
        factors = np.array(signs)
        fits = np.full((len(running),) * 2, -np.inf)
        for end in range(1, len(running)):
            counts = running[end] - running[:end]
            fits[:end, end] = (xlogy(counts, counts) * factors).sum(axis=1)
        return fits

    def _best_bins(self, codes: IntArray, sizes: Sequence[int], around: Neighbourhood) -> tuple[float, list[int]]:
        """Return what the best bins gain over a single one, and where they start."""

        def n_entries(scope: Scope) -> int:
            return math.prod(sizes[variable] for variable in scope)

        n_parameters = n_entries(around.parents) - 1
        n_parameters += sum(n_entries(family) - n_entries(family[:-1]) for family in around.families)
        cost = n_parameters * math.log(max(self._weights.sum(), 1)) / 2 + math.log(len(self._possible))
        fits = self._fits(codes, around) - cost
        scores = [fits[0]]  # by the number of bins, and where they end
        last_starts = []
        for _ in range(min(MOST_BINS - 1, len(self._possible))):
            extended = (scores[-1][:, None] + fits).round(6)
            last_starts.append(extended.argmax(axis=0))
            scores.append(extended.max(axis=0))
        n_cuts = 1 + int(np.argmax([by_end[-1] for by_end in scores[1:]]))
        starts = [-1]
        for by_end in reversed(last_starts[:n_cuts]):
            starts.append(int(by_end[starts[-1]]))
        return float(scores[n_cuts][-1] - scores[0][-1]), starts[:0:-1]

    def recut(self, variable: int, codes: IntArray, sizes: Sequence[int], graph: Graph, may_join: bool) -> None:
        """Take the best bins for this graph, if any tell something.

        The first bins may hide a link. So a variable with no neighbours, if it `may_join` one, tries each.
        """
        families = [
            (*(parent for parent in graph.parents[child] if parent != variable), child)
            for child in graph.children[variable]
        ]
        choices = [Neighbourhood(tuple(graph.parents[variable]), families)]
        if may_join and not graph.neighbours[variable] and 1 < len(sizes) <= _MOST_TRIED:
            choices = [Neighbourhood((other,), []) for other in range(len(sizes)) if other != variable]
        gain, starts = max(self._best_bins(codes, sizes, around) for around in choices)
        if gain > math.log(len(choices)) + 1e-6:
            self._starts = starts
