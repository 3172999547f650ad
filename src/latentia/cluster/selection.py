"""Choosing the number of clusters. The least J never rises with k, so three other measures vote.

- The *silhouette* (Rousseeuw 1987) is the mean of (b − a) / max(a, b), where a is a row's mean distance
  from the rest of its cluster and b that from the nearest other cluster.
- *Calinski–Harabasz* (1974) is B / (k − 1) over W / (n − k).
- The *gap* (Tibshirani, Walther and Hastie 2001) is how far log J lies below that of data without
  clusters. It alone is defined for k = 1, and so can say that there are none.
"""

import dataclasses
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy.sparse

from latentia.cluster.features import Matrix, is_sparse
from latentia.cluster.fitting import ClusterFit, ClusterSettings, check_clusters, fit, to_points
from latentia.cluster.kernels.points import COSINE, L1, LARGEST, Points
from latentia.cluster.lloyd import with_order
from latentia.core.arrays import FloatArray, IntArray
from latentia.core.errors import InputError
from latentia.core.progress import Watcher
from latentia.core.random import stream_key
from latentia.inference.comparison import Comparison, Measure, try_sizes
from latentia.wording import figure

SILHOUETTE_ROWS, GAP_ROWS, REFERENCES = 5000, 2000, 8
_OVERLAPPING = 0.25  # a silhouette
_FAINT, _CLEAR = 3.5, 5  # standard errors of the gap
_BLOCK = 250  # rows whose distances are held at once
_SAMPLING = 21  # what the random stream is for


class ClusterTrial(NamedTuple):
    """How one number of clusters did. A measure is None where it is not defined."""

    k: int
    inertia: float
    silhouette: float | None
    calinski_harabasz: float | None
    gap: float  # above that of one cluster
    gap_error: float


_MEASURES = (
    Measure("inertia", "J", figure),
    Measure("silhouette", "silhouette", "{:.3f}".format),
    Measure("calinski_harabasz", "Calinski-Harabasz", figure),
    Measure("gap", "gap", "{:.3f}".format),
)


def distances(rows: Matrix, others: Matrix, metric: int) -> FloatArray:
    """Return the distance of each row from each other one. Under the cosine metric both have unit length."""
    if is_sparse(rows):
        products = rows @ others.T
        products = products.toarray() if is_sparse(products) else products
        squares = np.maximum((rows**2).sum(axis=1)[:, None] + (others**2).sum(axis=1) - 2 * products, 0)
        return squares / 2 if metric == COSINE else np.sqrt(squares)
    from scipy.spatial.distance import cdist  # slow to import, and few runs need it

    found = cdist(rows, others, {L1: "cityblock", COSINE: "sqeuclidean"}.get(metric, "euclidean"))
    return found / 2 if metric == COSINE else found


def sample_rows(weights: FloatArray, size: int, generator: np.random.Generator) -> IntArray:
    """Return some of the rows that have a weight."""
    rows = np.flatnonzero(weights)
    return rows if len(rows) <= size else np.sort(generator.choice(rows, size, replace=False))


def silhouettes(matrix: Matrix, weights: FloatArray, labelings: Sequence[IntArray], metric: int) -> list[float | None]:
    """Return the mean silhouette of each labeling of the rows. A row that is alone in its cluster scores 0."""
    n_rows = matrix.shape[0]
    totals = np.zeros(len(labelings))
    codes = [np.unique(labels, return_inverse=True)[1] for labels in labelings]
    members = [scipy.sparse.csr_array((weights, (labels, np.arange(n_rows)))) for labels in codes]
    for start in range(0, n_rows, _BLOCK):
        block = np.ascontiguousarray(distances(matrix, matrix[start : start + _BLOCK], metric))
        for number, (labels, summing) in enumerate(zip(codes, members, strict=True)):
            here = (labels[start : start + _BLOCK], range(block.shape[1]))
            sizes = np.bincount(labels, weights)
            sums = summing @ block
            mine = weights[start : start + _BLOCK]
            inside = sums[here] / np.maximum(sizes[here[0]] - mine, 1e-300)
            means = sums / sizes[:, None]
            means[here] = np.inf if len(sizes) > 1 else 0
            outside = means.min(axis=0)
            scores = (outside - inside) / np.maximum(np.maximum(outside, inside), 1e-300)
            totals[number] += (scores * mine)[np.bincount(labels)[here[0]] > 1].sum()
    return [float(total / weights.sum()) if labels.max() else None for total, labels in zip(totals, codes, strict=True)]


def _calinski_harabasz(found: ClusterFit, n_rows: int) -> float | None:
    k = len(found.solution.centres)
    deviation = found.deviation
    defined = 1 < k < n_rows and deviation.within > 1e-20 * deviation.total
    return deviation.between / (k - 1) / (deviation.within / (n_rows - k)) if defined else None


def _shuffled(matrix: Matrix, generator: np.random.Generator) -> Matrix:
    if not is_sparse(matrix):
        return generator.permuted(matrix, axis=0)
    by_column = matrix.tocsc()
    rows = [generator.choice(matrix.shape[0], size, replace=False) for size in np.diff(by_column.indptr)]
    return scipy.sparse.csc_array((by_column.data, np.concatenate(rows), by_column.indptr), matrix.shape).tocsr()


def _references(matrix: Matrix, metric: int, generator: np.random.Generator) -> list[Matrix]:
    """Return sets of as many rows with no clusters: uniform in the data's box, or with each column shuffled.

    Beside a box, directions, counts and answers on a short scale would always look clustered.
    """
    if is_sparse(matrix) or metric == COSINE or _is_coarse(matrix):
        return [_shuffled(matrix, generator) for _ in range(REFERENCES)]
    centred = matrix - matrix.mean(axis=0, dtype=float)
    axes = np.linalg.svd(centred, full_matrices=False)[2]
    turned = centred @ axes.T
    low, high = turned.min(axis=0), turned.max(axis=0)
    return [(generator.uniform(low, high, turned.shape) @ axes).clip(-LARGEST, LARGEST) for _ in range(REFERENCES)]


def _is_coarse(matrix: FloatArray) -> bool:
    steps = np.diff(np.sort(matrix, axis=0), axis=0)
    even = all(np.ptp(column[column > 0]) <= 1e-6 * column.max() for column in steps.T if column.any())
    return even and (steps > 0).sum(axis=0).max() <= min(10, len(matrix) / 5)


def compare_sizes(
    points: Points, sizes: Sequence[int], settings: ClusterSettings, threads: int, watch: Watcher | None = None
) -> tuple[ClusterTrial, ...]:
    """Fit and measure each number of clusters."""
    if not isinstance(settings.init, str):
        raise InputError("Starting centres fix the number of clusters, so they cannot be given with several.")
    n_rows = int(np.count_nonzero(points.weights))
    points = with_order(points, threads)
    sizes = sorted({check_clusters(k, n_rows) for k in sizes})
    generator = np.random.default_rng(int(stream_key(settings.seed, _SAMPLING)))
    measured = sample_rows(points.weights, SILHOUETTE_ROWS, generator)
    few = sample_rows(points.weights, max(GAP_ROWS, 20 * sizes[-1]), generator)
    sets = [points.matrix[few], *_references(points.matrix[few], points.metric, generator)]
    others = [with_order(to_points(each, points.weights[few], settings.metric), threads) for each in sets]
    once = dataclasses.replace(settings, n_init=1)

    def log_costs(k: int) -> FloatArray:
        return np.log([max(fit(each, k, once, threads).inertia, 1e-300) for each in others])

    one_cluster = log_costs(1)

    def attempt(k: int, _: Watcher | None) -> tuple[ClusterTrial, IntArray]:
        found = fit(points, k, settings, threads)
        logs = np.maximum(log_costs(k) - one_cluster, -30)
        error = float(logs[1:].std(ddof=1)) * math.sqrt(1 + 1 / REFERENCES)
        gap = float(logs[1:].mean() - logs[0])
        trial = ClusterTrial(k, found.inertia, None, _calinski_harabasz(found, n_rows), gap, error)
        return trial, found.solution.labels[measured]

    trials, labelings = zip(*try_sizes(sizes, attempt, "clusters", watch), strict=True)
    scores = silhouettes(points.matrix[measured], points.weights[measured], labelings, points.metric)
    return tuple(trial._replace(silhouette=score) for trial, score in zip(trials, scores, strict=True))


def votes(trials: Sequence[ClusterTrial]) -> dict[str, int]:
    """Return the number that each measure prefers. The gap takes the fewest within a standard error of its best."""
    several = [trial for trial in trials if trial.k > 1]
    found = {}
    for name, field in ("the silhouette", "silhouette"), ("Calinski–Harabasz", "calinski_harabasz"):
        if defined := [trial for trial in several if getattr(trial, field) is not None]:
            found[name] = max(defined, key=lambda trial: getattr(trial, field)).k
    widest = max(several or trials, key=lambda trial: trial.gap)
    return found | {"the gap": next(t.k for t in several or trials if t.gap >= widest.gap - widest.gap_error)}


def recommend(trials: Sequence[ClusterTrial]) -> Comparison:
    """Return the middle one of the votes, and the reason."""
    cast = votes(trials)
    k = sorted(cast.values())[len(cast) // 2]
    usual = float(np.median([trial.gap_error for trial in trials]))  # of so few sets, one error can be far too small
    evidence = max(trial.gap / max(trial.gap_error, usual, 1e-9) for trial in trials)
    if evidence < _FAINT:
        reason = (
            "There seem to be no clusters: at no number tried do the rows group clearly better than data without any."
        )
        if trials[0].k > 1:
            reason += " Those shown only cut one cloud into parts."
        return Comparison(trials, _MEASURES, trials[0].k, reason, supported=False)
    if len(set(cast.values())) == 1:
        reason = f"Every measure prefers {k} clusters."
    else:
        said = ", ".join(f"{name} {size}" for name, size in cast.items())
        reason = f"The measures prefer different numbers ({said}), and {k} is the middle one."
    if evidence < _CLEAR:
        reason += " The evidence that there are clusters at all is weak."
    silhouette = next(trial.silhouette for trial in trials if trial.k == k)
    if silhouette is not None and silhouette < _OVERLAPPING:
        reason += f" The clusters overlap a good deal: their silhouette is {silhouette:.2f}."
    if k == trials[-1].k:
        reason += " No larger number was tried, and one may be better."
    return Comparison(trials, _MEASURES, k, reason)
