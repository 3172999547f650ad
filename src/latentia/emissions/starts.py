"""Starts for correlated Gaussian columns, from partitions of the rows.

k-means cuts a long cloud across its length, and so misses classes that lie side by side. The rows are therefore
partitioned in several views, of which each start takes one:

- *whitened*, so that no direction is longer than another;
- the whitened directions whose *kurtosis* is lowest, or least like a Gaussian's: there classes part when most
  directions are noise (the invariant coordinates of Tyler, Critchley, Dümbgen and Oja, 2009);
- merely *standardised*, which is best for round classes that lie far apart.
"""

import numpy as np

from latentia.core.arrays import FloatArray, IntArray
from latentia.emissions.data import Data
from latentia.emissions.full_gaussian import FullGaussian
from latentia.emissions.joint import JointEmission

_MOST_STARTS = 24
_ROWS, _ROWS_PER_CLASS = 2000, 20
_WHOLE_PER_COLUMN = 10  # with so many rows that have no gap, the others are left out
_LLOYD_STEPS = 8


def _views(scores: FloatArray, k: int) -> list[FloatArray]:
    centred = scores - scores.mean(axis=0)
    variances, axes = np.linalg.eigh(centred.T @ centred / len(centred))
    kept = variances > 1e-9 * variances[-1]
    if not kept.any():
        return [centred]
    white = centred @ axes[:, kept] / np.sqrt(variances[kept])
    kurtoses, directions = np.linalg.eigh(white.T * (white**2).sum(axis=1) @ white / len(white))
    unusual = np.argsort(-np.abs(kurtoses - white.shape[1] - 2), kind="stable")
    flattest = white @ directions[:, : max(k - 1, 1)]  # classes of like size; a small one raises the kurtosis
    return [white, white @ directions[:, unusual[: max(k - 1, 1)]], centred, flattest]


def _partition(points: FloatArray, k: int, generator: np.random.Generator) -> IntArray:
    """Return each point's cluster after k-means++ and a few of Lloyd's steps."""
    centres = np.empty((k, points.shape[1]))
    nearest = np.ones(len(points))
    for at in range(k):
        chances = np.cumsum(nearest + 1e-300)
        centres[at] = points[np.searchsorted(chances, generator.random() * chances[-1])]
        distances = ((points - centres[at]) ** 2).sum(axis=1)
        nearest = np.minimum(nearest, distances) if at else distances
    for _ in range(_LLOYD_STEPS):
        clusters = (points @ centres.T - (centres**2).sum(axis=1) / 2).argmax(axis=1)
        members = (clusters == np.arange(k)[:, None]).astype(float)
        centres = (members @ points + 1e-9 * centres) / (members.sum(axis=1, keepdims=True) + 1e-9)
    return clusters


def partition_starts(
    joint: JointEmission, data: Data, weights: FloatArray, generator: np.random.Generator, starts: FloatArray
) -> None:
    """Replace up to half of the (statistics, starts, classes), if the Gaussian columns may be correlated."""
    gaussian = next((emission for emission in joint.tabulated if isinstance(emission, FullGaussian)), None)
    if gaussian is None:
        return
    _, n_starts, k = starts.shape
    whole = ~np.any([np.isnan(column) for column in gaussian.columns(data)], axis=0)
    enough = whole.sum() >= _WHOLE_PER_COLUMN * max(len(gaussian.places), k)
    rows = np.flatnonzero(whole) if enough else np.arange(data.n_rows)
    size = max(_ROWS, _ROWS_PER_CLASS * k)
    if len(rows) > size:
        rows = np.sort(generator.choice(rows, size, replace=False))
    sample = data.take(rows)
    views = _views(np.nan_to_num(gaussian.standardised(sample)), k)
    prepared = joint.prepare(sample)
    scaled = weights[rows, None] / weights[rows].mean()
    for place, start in enumerate(range(0, min(n_starts, 2 * _MOST_STARTS), 2)):
        members = _partition(views[place % len(views)], k, generator)[:, None] == np.arange(k)
        # Each class also gets a little of every row, so that no level is ruled out and no covariance is singular.
        starts[:, start] = joint.statistics(prepared, scaled * (members + 0.2 / len(rows)))
