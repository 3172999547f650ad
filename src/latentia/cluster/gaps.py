"""Rows with gaps. J adds up the cells that are there, so a row is placed by the columns that it has.

A gap that holds its own centre's value adds nothing to J, so Lloyd's iteration on rows that are filled in that way
lowers it (Chi, Chi and Baraniuk, "k-POD", 2016). Before there are centres, a gap holds the value of a similar row:
the column's mean would pile the rows up into a cluster of their own.
"""

from collections.abc import Sequence

import numpy as np
import scipy.sparse

from latentia.cluster.fitting import ClusterFit, ClusterSettings, fit, to_points
from latentia.cluster.lloyd import Solution
from latentia.core.arrays import FloatArray, IntArray

_MOST_DONORS, _FEWEST_DONORS = 300, 20
_PAIRS = 3_000_000  # of a gap and a donor, in all
_CELLS = 2_000_000  # of a table of distances, at once
_JITTER = 0.1  # of a column's variance: it chooses at random among donors that are about equally near


def partial_costs(rows: FloatArray, centres: FloatArray, metric: str) -> FloatArray:
    """Return each row's squared or L1 distance from each centre, over the columns that it has."""
    if metric == "l1":
        return np.column_stack([np.nansum(np.abs(rows - centre), axis=1) for centre in centres])
    middle = centres.mean(axis=0, dtype=float)  # far from the origin, the expanded square would lose its digits
    present = ~np.isnan(rows)
    rows = np.where(present, rows - middle, 0)
    centres = centres - middle
    return np.maximum(np.square(rows).sum(axis=1)[:, None] - 2 * rows @ centres.T + present @ np.square(centres).T, 0)


def _blocks(rows: IntArray, width: int) -> list[IntArray]:
    return np.array_split(rows, len(rows) * width // _CELLS + 1)


def filled_from_centres(matrix: FloatArray, centres: FloatArray, metric: str) -> FloatArray:
    """Return the rows with each gap filled from the nearest centre."""
    gaps = np.isnan(matrix)
    if not gaps.any():
        return matrix
    filled = matrix.copy()
    for rows in _blocks(np.flatnonzero(gaps.any(axis=1)), max(centres.shape)):
        labels = partial_costs(matrix[rows], centres, metric).argmin(axis=1)
        filled[rows] = np.where(gaps[rows], centres[labels], matrix[rows])
    return filled


def filled_from_neighbours(matrix: FloatArray, weights: FloatArray, variables: Sequence[slice]) -> FloatArray:
    """Return the rows with each gap filled from the nearest of some rows that have the variable."""
    generator = np.random.default_rng(0)
    gaps = np.isnan(matrix)
    filled = matrix.copy()
    means = np.nanmean(matrix, axis=0, dtype=float)
    variances = np.nanvar(matrix, axis=0, dtype=float)
    n_gaps = gaps[:, [own.start for own in variables]].sum()
    n_donors = int(np.clip(_PAIRS / n_gaps, _FEWEST_DONORS, _MOST_DONORS))
    for own in variables:
        lacking = gaps[:, own.start]
        if not lacking.any():
            continue
        holders = np.flatnonzero(~lacking & (weights > 0) if weights[~lacking].any() else ~lacking)
        donors = generator.choice(holders, min(n_donors, len(holders)), replace=False)
        known = np.where(gaps[donors], means, matrix[donors])
        doubts = (gaps[donors] * variances).T  # what a donor's own gaps add to its expected distance
        for rows in _blocks(np.flatnonzero(lacking), max(known.shape)):
            costs = partial_costs(matrix[rows], known, "euclidean") + ~gaps[rows] @ doubts
            costs += _JITTER * variances.mean() * generator.random(costs.shape)
            filled[rows, own] = matrix[donors[costs.argmin(axis=1)], own]
    return filled


def _median(values: FloatArray, weights: FloatArray) -> float:
    order = np.argsort(values)
    running = np.cumsum(weights[order])
    return float(
        np.mean([values[order[np.searchsorted(running, running[-1] / 2, side)]] for side in ("left", "right")])
    )


def _medians_of_cells(matrix: FloatArray, weights: FloatArray, solution: Solution) -> FloatArray:
    """Return the medians of the cells that are there. Where a cluster has none in a column, its centre stays."""
    centres = solution.centres.copy()
    for column in np.flatnonzero(np.isnan(matrix).any(axis=0)):
        rows = np.flatnonzero(~np.isnan(matrix[:, column]) & (weights > 0))
        labels = solution.labels[rows]
        for k in np.unique(labels):
            own = rows[labels == k]
            centres[k, column] = _median(matrix[own, column], weights[own])
    return centres


def _means_of_cells(matrix: FloatArray, weights: FloatArray, solution: Solution) -> FloatArray:
    """Return the means of the cells that are there. Where a cluster has none in a column, its centre stays."""
    n_rows = len(matrix)
    members = scipy.sparse.csc_array((weights, solution.labels, np.arange(n_rows + 1)), (len(solution.centres), n_rows))
    present = ~np.isnan(matrix)
    totals = members @ present
    return np.divide(
        members @ np.where(present, matrix, 0), totals, out=solution.centres.astype(float), where=totals > 0
    )


def settle(
    matrix: FloatArray, weights: FloatArray, found: ClusterFit, settings: ClusterSettings, threads: int
) -> ClusterFit:
    """Go on from a fit to filled rows, until the centres are those of the cells that are there."""
    centres_of_cells = _medians_of_cells if settings.metric == "l1" else _means_of_cells
    steps = found.solution.steps
    while True:
        before = found.solution.labels
        centres = centres_of_cells(matrix, weights, found.solution)
        points = to_points(filled_from_centres(matrix, centres, settings.metric), weights, settings.metric, centres)
        onward = ClusterSettings(
            metric=settings.metric,
            init=centres,
            max_iter=max(settings.max_iter - steps, 1),
            tol=settings.tol,
            empty=settings.empty,
        )
        found = fit(points, len(centres), onward, threads)
        steps += max(found.solution.steps - 1, 1)
        is_settled = np.array_equal(before, found.solution.labels)
        if is_settled or steps >= settings.max_iter:
            solution = found.solution._replace(steps=min(steps, settings.max_iter), converged=is_settled)
            found = found._replace(solution=solution)
            if settings.metric == "l1":  # a gap holds a median, which must not count towards a mean or a level's share
                means = _means_of_cells(matrix, weights, solution)
                found = found._replace(deviation=found.deviation._replace(means=means))
            return found
