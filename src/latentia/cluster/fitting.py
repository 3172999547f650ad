"""Fitting one number of clusters: checking what was asked for, and the best of the starts."""

import dataclasses
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy.sparse

from latentia.cluster.deviation import Deviation, deviation_of
from latentia.cluster.features import Matrix, is_sparse
from latentia.cluster.kernels.points import (
    COSINE,
    EUCLIDEAN,
    L1,
    METRICS,
    Points,
    costs,
    finite_range,
    make_points,
)
from latentia.cluster.kernels.state import Limits
from latentia.cluster.lloyd import Solution, lloyd, with_order
from latentia.cluster.search import search, starting_rows
from latentia.core.arrays import FloatArray, IntArray
from latentia.core.errors import InputError, amount, one_of, whole_number
from latentia.core.memory import require_memory
from latentia.core.parameters import parameter
from latentia.core.random import stream_key
from latentia.wording import counted

Init = str | FloatArray | Callable[[], FloatArray]  # "k-means++", "random", or centres in the working units

MOST_CLUSTERS = 100_000
_STARTS = 20  # what the random stream is for


@dataclasses.dataclass(frozen=True)
class ClusterSettings:
    """What the user asks of a fit."""

    metric: str = "euclidean"
    init: Init = "k-means++"
    n_init: int = 1
    max_iter: int = 300
    tol: float = 0.0
    empty: str = "relocate"
    local_search: bool = True
    seed: int = 0

    def __post_init__(self) -> None:
        one_of(self.metric, "metric", METRICS)
        one_of(self.empty, "empty", ("relocate", "drop"))
        if isinstance(self.init, str):
            one_of(self.init, "init, unless it is an array of centres,", ("k-means++", "random"))
        whole_number(self.n_init, parameter("n_init"), 1, 100_000)
        whole_number(self.max_iter, parameter("max_iter"), 1, 10**9)
        amount(self.tol, "tol")


class ClusterFit(NamedTuple):
    """A solution, measured."""

    solution: Solution
    deviation: Deviation
    inertia: float  # J


def check_clusters(k: object, n_rows: int | None = None) -> int:
    """Return the number of clusters if it is a possible one."""
    k = whole_number(k, f"The number of clusters ({parameter('n_clusters')})", 1, MOST_CLUSTERS)
    if n_rows is not None and k > n_rows:
        raise InputError(f"{k:,} clusters need as many rows, and there are {n_rows:,} (n_samples={n_rows}). Lower k.")
    return k


def unit_rows(matrix: Matrix) -> Matrix:
    """Return the rows at length one. A row of zeros stays as it is."""
    lengths = np.sqrt((matrix.astype(float) ** 2).sum(axis=1))
    divisors = np.where(lengths > 0, lengths, 1)
    if not is_sparse(matrix):
        return (matrix / divisors[:, None]).astype(matrix.dtype)
    values = (matrix.data / np.repeat(divisors, np.diff(matrix.indptr))).astype(matrix.dtype)
    return scipy.sparse.csr_array((values, matrix.indices, matrix.indptr), matrix.shape)


def to_points(matrix: Matrix, weights: FloatArray | None, metric: str, centres: FloatArray | None = None) -> Points:
    """Prepare rows that are in the working units."""
    weights = np.ones(matrix.shape[0]) if weights is None else weights
    if is_sparse(matrix):
        cells = matrix.shape[0] * matrix.shape[1]
        if metric == "l1" or cells < 8 * matrix.nnz + 10_000:  # dense rows are quicker then, and more exact
            require_memory(16 * cells, "This sparse matrix, made dense,", "Use fewer columns, or k-means.")
            matrix = matrix.toarray()
        elif not matrix.has_canonical_format:
            matrix = matrix.copy()
            matrix.sum_duplicates()
    if metric == "cosine":
        finite_range(matrix)
        matrix = unit_rows(matrix)
    return make_points(matrix, weights, METRICS.index(metric), centres)


def reported_costs(points: Points, centres: FloatArray, labels: IntArray) -> FloatArray:
    """Return what each row adds to J: its squared distance, its L1 distance, or one less the cosine."""
    found = costs(points, centres, labels)
    return found / 2 if points.metric == COSINE else found


def check_centres(centres: Matrix, k: int, width: int) -> FloatArray:
    """Return given starting centres as an array."""
    try:
        centres = np.array(centres.toarray() if is_sparse(centres) else centres, float)
    except (TypeError, ValueError):
        raise InputError("init must be 'k-means++', 'random' or an array of centres.") from None
    if centres.shape != (k, width):
        raise InputError(
            f"The centres have the shape {centres.shape}; they need {counted(k, 'row')} of {width} columns."
        )
    finite_range(centres, "The array of centres")
    return centres


def _largest_first(points: Points, solution: Solution, limits: Limits, threads: int) -> Solution:
    """Renumber the clusters by size. Ties between centres go to the first, so the labels are settled again."""
    order = np.argsort(-solution.sums[:, -1], kind="stable")
    if (np.diff(order) > 0).all():
        return solution
    steps = limits.steps if solution.converged else 1
    again = lloyd(points, solution.centres[order], limits._replace(steps=steps), threads)
    return again._replace(steps=min(solution.steps + again.steps - 1, limits.steps))


def _measure(points: Points, solution: Solution) -> ClusterFit:
    deviation = deviation_of(points, solution)
    if points.metric == L1:
        return ClusterFit(
            solution, deviation, float((costs(points, solution.centres, solution.labels) * points.weights).sum())
        )
    about_centres = deviation.within_by_cluster + ((deviation.means - solution.centres) ** 2).sum(axis=1)
    return ClusterFit(
        solution, deviation, float(deviation.weights @ about_centres) / (1 if points.metric == EUCLIDEAN else 2)
    )


def _mean_variance(points: Points) -> float:
    """Return the columns' mean variance, of which `tol` is a share. The rough copy is exact enough."""
    shape = len(points.weights), len(points.origin)
    rough = points._replace(values=points.rough).matrix
    mean = np.ones(shape[0], np.float32) @ rough / shape[0]
    squares = np.square(points.rough).sum(dtype=float) if points.metric == L1 else points.norms.sum(dtype=float)
    return max(squares / shape[0] - float(mean @ mean), 0) / shape[1] / points.scale**2


def fit(points: Points, k: int, settings: ClusterSettings, threads: int, thorough: bool = True) -> ClusterFit:
    """Return the start that ends with the least J. One of many fits that are averaged need not be `thorough`."""
    check_clusters(k, int(np.count_nonzero(points.weights)))
    require_memory(80 * k * len(points.origin), f"{k:,} centres of {len(points.origin):,} columns", "Lower k.")
    limits = Limits(int(settings.max_iter), float(settings.tol and settings.tol * _mean_variance(points)))
    points = with_order(points, threads)
    relocate = settings.empty == "relocate"
    init = settings.init

    def run(start: int) -> ClusterFit:
        if not isinstance(init, str):
            return _measure(points, lloyd(points, init() if callable(init) else init, limits, threads, relocate))
        generator = np.random.default_rng(int(stream_key(settings.seed, _STARTS, start)))
        greedy = init == "k-means++"
        if settings.local_search:
            centres = search(points, k, greedy, generator, threads, thorough)
        else:
            centres = starting_rows(points, k, greedy, generator)
        solution = lloyd(points, centres, limits, threads, relocate)
        return _measure(points, _largest_first(points, solution, limits, threads))

    starts = settings.n_init if isinstance(init, str) or callable(init) else 1
    return min(map(run, range(starts)), key=lambda found: float(f"{found.inertia:.6e}"))  # rounding decides nothing
