"""Finding good centres: seeding, and then a local search that moves centres between regions.

Lloyd's iteration cannot take a centre from where there are too many to where there are too few.
A *breath* does (Fritzke, "Breathing k-means", 2020): it adds centres in the costliest clusters,
iterates, removes as many of the least useful, and iterates again. Breaths get shallower as they fail.
"""

from typing import NamedTuple

import numpy as np

from latentia.cluster.kernels.points import COSINE, L1, Points, costs, make_points
from latentia.cluster.kernels.seeding import seed_rows
from latentia.cluster.kernels.state import Limits
from latentia.cluster.lloyd import Solution, lloyd, nearest, with_order
from latentia.core.arrays import FloatArray, IntArray

_DEPTH = 5
_SETTLED = 1e-4  # a step that gains less than this share of J ends an iteration within the search
_WORTHWHILE = 0.01  # of one cluster's cost: the gain for which a breath counts as a success
_SPARE_WORK = 100_000  # rows × k, in all, for further tries on small data
_MOST_TRIES = 30  # and at most k², as few clusters have few local optima
_SAMPLE, _SAMPLE_PER_CLUSTER = 10_000, 250
_SAMPLE_MISLED = 1.15  # J on all rows against J on the sample


class _Scored(NamedTuple):
    solution: Solution
    costs: FloatArray  # weighted
    total: float


def _scored(points: Points, solution: Solution) -> _Scored:
    weighted = costs(points, solution.centres, solution.labels) * points.weights
    return _Scored(solution, weighted, float(weighted.sum()))


def _rough_limits(points: Points, total: float) -> Limits:
    return Limits(100, gain=_SETTLED * (total**2 / points.weights.sum() if points.metric == L1 else total))


def _new_rows(best: _Scored, depth: int, generator: np.random.Generator, at_random: bool) -> IntArray:
    """Draw a row by its cost from each of the costliest clusters, or of clusters drawn by their costs."""
    labels = best.solution.labels
    totals = np.bincount(labels, best.costs)
    keys = totals / generator.exponential(size=len(totals)) if at_random else totals
    members = (np.flatnonzero(labels == label) for label in np.argsort(-keys, kind="stable")[:depth] if totals[label])
    sums = ((rows, np.cumsum(best.costs[rows])) for rows in members)
    return np.array([rows[np.searchsorted(running, generator.random() * running[-1])] for rows, running in sums])


def _most_useful(points: Points, centres: FloatArray, k: int, threads: int) -> FloatArray:
    """Keep k centres. Of two that share a group either is dispensable but not both, so a removal spares a neighbour."""
    labels, gaps = nearest(points, centres, threads)
    if points.metric != L1:
        gaps = gaps * (gaps + 2 * np.sqrt(costs(points, centres, labels)))
    usefulness = np.bincount(labels, gaps * points.weights, len(centres))
    kept = np.ones(len(centres), bool)
    for _ in range(len(centres) - k):
        gone = np.flatnonzero(kept)[usefulness[kept].argmin()]
        kept[gone] = False
        apart = np.square(centres - centres[gone], dtype=float).sum(axis=1)
        usefulness[np.where(kept, apart, np.inf).argmin()] = np.inf
    return centres[kept]


def _breathe(points: Points, best: _Scored, generator: np.random.Generator, threads: int, thorough: bool) -> _Scored:
    k = len(best.solution.centres)
    depth = min(_DEPTH, k)
    tries = min(_SPARE_WORK // (len(points.weights) * k), k * k, _MOST_TRIES) if thorough else 0
    while best.total > 0 and k > 1 and (depth or tries):
        added = points.rows(_new_rows(best, depth or 1 + tries % 2, generator, at_random=not depth))
        limits = _rough_limits(points, best.total)
        roomy = lloyd(
            points, np.vstack([best.solution.centres, added]), limits._replace(gain=10 * limits.gain), threads
        )
        found = _scored(points, lloyd(points, _most_useful(points, roomy.centres, k, threads), limits, threads))
        if found.total > best.total * (1 - _WORTHWHILE / k):
            depth, tries = (depth - 1, tries) if depth else (0, tries - 1)
        best = found if found.total < best.total * (1 - 1e-9) else best
    return best


def _sample(points: Points, k: int, generator: np.random.Generator) -> Points:
    """Return the rows to search on, centred, so that moving all the data changes no step of the search.

    Of many rows, a weighted sample is taken that favours those far out (Bachem, Lucic and Krause,
    "Scalable k-means clustering via lightweight coresets", 2018).
    """
    matrix = points.matrix
    weights = points.weights
    size = max(_SAMPLE, _SAMPLE_PER_CLUSTER * k)
    if np.count_nonzero(weights) > 2 * size:
        far = weights * points.norms
        chances = np.minimum(size / 2 * (weights / weights.sum() + far / (far.sum() or 1)), 1)
        rows = np.flatnonzero(generator.random(len(weights)) < chances)
        matrix, weights = (matrix[rows], weights[rows] / chances[rows]) if len(rows) >= k else (matrix, weights)
    origin = _origin(points)
    return make_points(matrix - origin if origin.any() else matrix, weights, points.metric)


def _origin(points: Points) -> FloatArray:
    origin = points.origin.astype(points.values.dtype)
    return np.zeros_like(origin) if points.metric == COSINE else origin


def starting_rows(points: Points, k: int, greedy: bool, generator: np.random.Generator) -> FloatArray:
    """Return k rows by greedy k-means++, or else at random."""
    if greedy:
        return points.rows(seed_rows(points, k, generator))
    return points.rows(np.argsort(-points.weights / generator.exponential(size=len(points.weights)))[:k])


def search(
    points: Points, k: int, greedy: bool, generator: np.random.Generator, threads: int, thorough: bool
) -> FloatArray:
    """Return centres from which Lloyd's iteration has little left to do. A `thorough` search tries more breaths."""
    sample = with_order(_sample(points, k, generator), threads)
    first = _scored(sample, lloyd(sample, starting_rows(sample, k, greedy, generator), Limits(3), threads))
    limits = _rough_limits(sample, first.total)
    settled = _scored(sample, lloyd(sample, first.solution.centres, limits, threads))
    best = _breathe(sample, settled, generator, threads, thorough)
    centres = best.solution.centres + _origin(points)
    if len(sample.weights) == len(points.weights):
        return centres
    centres = np.resize(centres, (k, centres.shape[1]))  # the sample may have had fewer distinct rows
    whole = _scored(points, lloyd(points, centres, _rough_limits(points, best.total), threads))
    misled = whole.total > _SAMPLE_MISLED * best.total
    return (_breathe(points, whole, generator, threads, thorough) if misled else whole).solution.centres
