"""How stable each cluster is (Hennig, "Cluster-wise assessment of cluster stability", 2007).

The rows are resampled and clustered afresh. A cluster's stability is its Jaccard index with the new cluster most
like it, the share of their rows that they have in common, averaged over the resamples.
"""

import dataclasses
from typing import NamedTuple

import numpy as np

from latentia.cluster.fitting import ClusterSettings, fit, to_points
from latentia.cluster.kernels.points import Points
from latentia.cluster.lloyd import nearest
from latentia.cluster.resampling import are_counts
from latentia.core.arrays import FloatArray, IntArray
from latentia.core.random import stream_key

STABLE = 0.75
_ROWS, _ROWS_PER_CLUSTER = 2000, 50
_USUAL, _FEWEST = 20, 5  # resamples
_WORK, _MOST_WORK = 1e7, 5e7  # cells × clusters: of all the usual resamples, and of one
_ROW_WORK = 16  # what a row costs besides its cells
_MOST_COUNT = 1e12
_RESAMPLING = 22  # what the random stream is for


class Stability(NamedTuple):
    """Each cluster's mean Jaccard index, and what it rests on."""

    jaccard: tuple[float, ...]
    n_resamples: int
    n_rows: int


def _best_overlaps(labels: IntArray, others: IntArray, weights: FloatArray, k: int) -> FloatArray:
    pairs, places = np.unique(labels.astype(np.int64) * k + others, return_inverse=True)
    old, new = np.divmod(pairs, k)
    shared = np.bincount(places, weights)
    best = np.zeros(k)
    np.maximum.at(best, old, shared / (np.bincount(labels, weights)[old] + np.bincount(others, weights)[new] - shared))
    return np.minimum(best, 1)


def stability_of(
    points: Points, labels: IntArray, k: int, settings: ClusterSettings, n_resamples: int | None, threads: int
) -> Stability | None:
    """Resample so many times, or with None as often as is quick. Of many rows, some of each cluster are taken."""
    if k < 2 or n_resamples == 0:
        return None
    generator = np.random.default_rng(int(stream_key(settings.seed, _RESAMPLING)))
    sizes = np.bincount(labels, points.weights > 0, k)
    chances = np.minimum(np.maximum(_ROWS / sizes.sum(), _ROWS_PER_CLUSTER / np.maximum(sizes, 1)), 1)[labels]
    rows = np.flatnonzero((generator.random(len(labels)) < chances) & (points.weights > 0))
    work = len(rows) * (len(points.values) / len(labels) + _ROW_WORK) * k
    if n_resamples is None and work > _MOST_WORK:
        return None
    n_resamples = n_resamples or int(np.clip(_WORK / work, _FEWEST, _USUAL))
    own_weights = points.weights[rows]
    weights = own_weights / chances[rows]
    counts = np.minimum(own_weights, _MOST_COUNT) if are_counts(own_weights) else np.ones(len(rows))
    sample = to_points(points.matrix[rows], weights, settings.metric)
    total = np.zeros(k)
    for _ in range(n_resamples):
        times = generator.poisson(counts) / counts
        drawn = np.flatnonzero(times)
        if len(drawn) < k:  # of so few rows, each cluster's one must be there
            drawn = np.arange(len(rows))
            times = np.maximum(times, 1)
        resample = to_points(sample.matrix[drawn], (weights * times)[drawn], settings.metric)
        once = dataclasses.replace(settings, init="k-means++", n_init=1, seed=int(generator.integers(2**32)))
        centres = fit(resample, k, once, threads, thorough=False).solution.centres
        total += _best_overlaps(labels[rows], nearest(sample, centres, threads)[0], weights, k)
    return Stability(tuple((total / n_resamples).tolist()), n_resamples, len(rows))
