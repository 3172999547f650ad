"""Made-up rows that are like the data in all but having clusters, for the gap statistic."""

from collections.abc import Sequence

import numpy as np
import scipy.sparse

from latentia.cluster.features import Matrix, is_sparse
from latentia.cluster.kernels.points import LARGEST
from latentia.core.arrays import BoolArray, FloatArray

REFERENCES = 8
_MOST_STEPS = 10


def are_coarse(matrix: FloatArray) -> BoolArray:
    """Say of each column whether it is a short scale: a few evenly spaced values, each in many rows."""
    steps = np.diff(np.sort(matrix, axis=0), axis=0)
    even = [not column.any() or np.ptp(column[column > 0]) <= 1e-6 * column.max() for column in steps.T]
    return np.array(even, bool) & ((steps > 0).sum(axis=0) <= min(_MOST_STEPS, len(matrix) / 5))


def shuffled(matrix: Matrix, generator: np.random.Generator) -> Matrix:
    """Return the rows with each column in an order of its own."""
    if not is_sparse(matrix):
        return generator.permuted(matrix, axis=0)
    by_column = matrix.tocsc()
    rows = [generator.choice(matrix.shape[0], size, replace=False) for size in np.diff(by_column.indptr)]
    return scipy.sparse.csc_array((by_column.data, np.concatenate(rows), by_column.indptr), matrix.shape).tocsr()


def boxes(matrix: FloatArray, generator: np.random.Generator) -> list[FloatArray]:
    """Return sets of as many rows, uniform in the box along the data's principal axes."""
    centred = matrix - matrix.mean(axis=0, dtype=float)
    axes = np.linalg.svd(centred, full_matrices=False)[2]
    turned = centred @ axes.T
    low, high = turned.min(axis=0), turned.max(axis=0)
    return [(generator.uniform(low, high, turned.shape) @ axes).clip(-LARGEST, LARGEST) for _ in range(REFERENCES)]


def _one_hump(values: FloatArray) -> FloatArray:
    """Return sorted values whose valleys are filled in, with the spread that they had (Grenander's estimate).

    The steps between them are made to grow from the densest place outwards, as in a long tail they do already.
    """
    from scipy.optimize import isotonic_regression  # slow to import, and clear clusters do not need it

    ordered = np.sort(values)
    steps = np.diff(ordered)
    reach = max(len(ordered) // 5, 1)
    mode = int((ordered[reach:] - ordered[:-reach]).argmin()) + reach // 2
    falling = isotonic_regression(steps[:mode], increasing=False).x if mode else []
    smooth = np.cumsum(np.concatenate([[0], falling, isotonic_regression(steps[mode:]).x]))
    return (smooth - smooth.mean()) * (ordered.std() / (smooth.std() or 1))


def _normal_scores(values: FloatArray) -> FloatArray:
    """Return the normal variable that has these ranks. Equal values share their mean."""
    from scipy.special import ndtri

    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    scores = np.bincount(np.sort(places), ndtri((np.arange(len(values)) + 0.5) / len(values))) / counts
    return scores[places]


def _factors(scores: FloatArray) -> FloatArray:
    """Return what turns independent normal variables into those behind the scores."""
    if scores.shape[1] > len(scores):  # the table of correlations would be larger than the data
        factors = scores
    else:
        kept = np.maximum(scores.var(axis=0), 1e-9)  # ties weaken a correlation by this much
        correlations = scores.T @ scores / len(scores) / np.outer(kept, kept)
        np.fill_diagonal(correlations, 1)
        variances, axes = np.linalg.eigh(correlations.clip(-1, 1))
        factors = np.sqrt(np.maximum(variances, 0))[:, None] * axes.T
    return factors / np.maximum(np.linalg.norm(factors, axis=0), 1e-9)


def clouds(
    sample: FloatArray, n_rows: int, categories: Sequence[slice], generator: np.random.Generator
) -> list[FloatArray]:
    """Return sets of rows in one cloud that has the sample's correlations and tails, with one hump in each column.

    The `categories`, which are the last columns, are drawn apart from the numbers and from each other.
    """
    numbers = sample[:, : categories[0].start if categories else None].astype(float)
    sets = [
        [sample[generator.integers(len(sample), size=n_rows), own] for own in categories] for _ in range(REFERENCES)
    ]
    if not numbers.size:
        return list(map(np.hstack, sets))
    from scipy.special import ndtr

    coarse = are_coarse(numbers)
    margins = np.array(
        [np.sort(own) if short else _one_hump(own) for own, short in zip(numbers.T, coarse, strict=True)]
    )
    scores = np.column_stack(list(map(_normal_scores, numbers.T)))
    factors = _factors(scores)
    for parts in sets:
        normal = generator.normal(size=(n_rows, len(factors))) @ factors
        ranks = np.minimum((ndtr(normal) * len(sample)).astype(int), len(sample) - 1)
        parts.insert(0, margins[np.arange(len(margins)), ranks].clip(-LARGEST, LARGEST))
    return list(map(np.hstack, sets))
