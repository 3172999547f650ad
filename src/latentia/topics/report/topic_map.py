"""Placing topics in the plane, so that those with similar words lie near each other."""

import numpy as np
from threadpoolctl import threadpool_limits

from latentia.core.arrays import FloatArray

_STEPS = 200


def _distances(points: FloatArray) -> FloatArray:
    across, up = (np.subtract.outer(column, column) for column in points.T)
    return np.maximum(np.sqrt(across * across + up * up), 1e-9)


def _scale_to_plane(phi: FloatArray) -> FloatArray:
    """Scale Hellinger distances by stress majorisation, from the classical solution.

    Nearly all pairs of topics are almost as far apart as they can be, so the distances' ranks are used.
    """
    size, roots = len(phi), np.sqrt(phi)
    wanted = np.sqrt(np.unique((1 - roots @ roots.T).round(9), return_inverse=True)[1].reshape(size, size))
    centring = np.eye(size) - 1 / size
    values, vectors = np.linalg.eigh(-centring @ wanted**2 @ centring / 2)
    points = np.c_[np.cos(np.arange(size)), np.sin(np.arange(size))] / 100  # so that no two coincide
    points[:, : min(size, 2)] += (vectors * np.sqrt(np.maximum(values, 0)))[:, :-3:-1]
    for _ in range(_STEPS):
        pulls = wanted / _distances(points)
        points = (pulls.sum(axis=1)[:, None] * points - pulls @ points) / size
    return points


@threadpool_limits.wrap(1, "blas")  # the products are small, and BLAS's threads crawl on a busy machine
def place_topics(phi: FloatArray, radii: FloatArray, width: float, height: float) -> FloatArray:
    """Return the centres of circles in a box, pushed apart where they would overlap."""
    points, box = _scale_to_plane(phi), np.array([width, height])
    low, high = radii[:, None] + 1, box - radii[:, None] - 1
    points = (
        box / 2
        + (points - (points.max(axis=0) + points.min(axis=0)) / 2) / (np.ptp(points, axis=0) + 1e-9) * 0.84 * box
    )
    clearance = (radii[:, None] + radii + 2) * (1 - np.eye(len(radii)))
    for _ in range(_STEPS):
        distances = _distances(points)
        pushes = np.maximum(clearance - distances, 0) / distances / 2
        points = np.clip(points + pushes.sum(axis=1)[:, None] * points - pushes @ points, low, high)
    return points
