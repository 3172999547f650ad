"""The rows to cluster as the kernels see them, and exact distances from them.

A *cost* is what a row adds to J: its squared Euclidean distance from a centre, or its L1 distance.
Under the cosine metric, rows and centres have unit length and the cost is the squared one.
"""

import math
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from latentia.core.arrays import FloatArray, IntArray
from latentia.core.compile import inline, kernel
from latentia.core.cumulative import prefix_sum
from latentia.core.errors import InputError
from latentia.core.vector import ONE, VECTOR, Index, absolute, last, load, zeros

EUCLIDEAN, COSINE, L1 = range(3)
METRICS = "euclidean", "cosine", "l1"
LARGEST = 1e140  # sums of squares stay finite


class Points(NamedTuple):
    """Dense or sparse rows, with a rough copy in single precision."""

    values: FloatArray  # flat; of sparse rows, the stored ones
    starts: IntArray  # (rows + 1,) for sparse rows, and empty for dense ones
    columns: IntArray  # of each stored value
    weights: FloatArray  # (rows,)
    metric: int
    origin: FloatArray  # (columns,): near the middle of dense rows, and zero for sparse ones
    scale: float  # a power of two
    rough: FloatArray  # (values − origin) × scale, at most 1 in size
    norms: FloatArray  # (rows,): each rough row's cost from zero
    terms: int  # the most that a rough cost adds up
    order: IntArray  # for medians, (columns, rows): the rows sorted by each column

    @property
    def matrix(self) -> Any:
        """The rows as a NumPy or a sparse array."""
        shape = len(self.weights), len(self.origin)
        if len(self.starts):
            return scipy.sparse.csr_array((self.values, self.columns, self.starts), shape)
        return self.values.reshape(shape)

    def rows(self, which: Any) -> FloatArray:
        """Return a few rows, dense."""
        return self.matrix[which].toarray() if len(self.starts) else self.matrix[which]


@inline
def span(points: Points, row: Any) -> tuple[Any, Any]:
    """Return where a row starts and ends in `values`. The row is an `Index`, so that this is compiled once."""
    if len(points.starts):
        return Index(points.starts[row]), Index(points.starts[row + ONE])
    width = Index(len(points.origin))
    return row * width, row * width + width


@inline
def cost(points: Points, row: Any, centre: FloatArray, square: float) -> float:
    """Return a row's cost in double precision. Only sparse rows need the centre's squared length."""
    (start, stop), total = span(points, row), 0.0
    if len(points.starts):
        for at in range(start, stop):
            value = np.float64(points.values[at])
            total += value * (value - 2.0 * centre[Index(points.columns[at])])
        return total + square if total > -square else 0.0
    for column in range(stop - start):
        gap = np.float64(points.values[start + column]) - np.float64(centre[column])
        total += abs(gap) if points.metric == L1 else gap * gap
    return total


@kernel
def _fill_costs(points: Points, centres: FloatArray, squares: FloatArray, labels: IntArray, found: FloatArray) -> None:
    for row in range(len(labels)):
        label = Index(labels[row])
        found[row] = cost(points, Index(row), centres[label], squares[label])


def costs(points: Points, centres: FloatArray, labels: IntArray) -> FloatArray:
    """Return each row's cost from the centre that its label names."""
    found = np.empty(len(labels))
    _fill_costs(points, centres, np.einsum("ij,ij->i", centres, centres, dtype=float), labels, found)
    return found


@kernel
def _roughen(points: Points) -> None:
    for row in range(len(points.weights)):
        (start, stop), norm = span(points, Index(row)), np.float32(0)
        if len(points.starts):
            for at in range(start, stop):
                points.rough[at] = points.values[at] * points.scale
        else:
            for column in range(stop - start):
                points.rough[start + column] = (points.values[start + column] - points.origin[column]) * points.scale
        if stop - start >= VECTOR:  # sixteen running sums, as one would wait for itself
            sums = zeros()
            while start + VECTOR <= stop:
                values, start = load(points.rough, start), start + VECTOR
                sums = sums + (absolute(values) if points.metric == L1 else values * values)
            norm = last(prefix_sum(sums))
        for at in range(start, stop):
            norm += abs(points.rough[at]) if points.metric == L1 else points.rough[at] * points.rough[at]
        points.norms[row] = norm


def finite_range(matrix: Any, name: str = "The data") -> tuple[float, float]:
    """Return the least and the largest value. Raise, naming the place, if one is NaN, infinite or too large."""
    values = np.append(matrix.data, 0) if scipy.sparse.issparse(matrix) else matrix
    low, high = float(values.min()), float(values.max())
    if low >= -LARGEST and high <= LARGEST:
        return low, high
    cells = scipy.sparse.coo_array(matrix)
    at = int(np.argmin(np.abs(cells.data, dtype=float) <= LARGEST))
    value = float(cells.data[at])
    found = "NaN" if np.isnan(value) else "infinity" if np.isinf(value) else f"{value:g}, too large to square,"
    raise InputError(f"{name} has {found} at row {cells.row[at]}, column {cells.col[at]}. Fill it in, or drop the row.")


def make_points(matrix: Any, weights: FloatArray, metric: int, centres: FloatArray | None = None) -> Points:
    """Take a float array or CSR array. `centres` are any given ones, which may lie far outside the rows."""
    (n_rows, width), sparse = matrix.shape, scipy.sparse.issparse(matrix)
    values = np.ascontiguousarray(matrix.data if sparse else matrix).reshape(-1)
    values.flags.writeable = False  # on a view: one compiled type, whether or not the user's array is read-only
    if sparse:
        starts, columns, origin = matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), np.zeros(width)
    else:
        sample = np.sort(matrix[:: n_rows // 64 + 1], axis=0)
        starts, columns, origin = np.zeros(0, np.int64), np.zeros(0, np.int32), sample[len(sample) // 2].astype(float)
    bounds = [*finite_range(matrix), *(() if centres is None else finite_range(centres))]
    low, high = min(bounds), max(bounds)
    reach = max(high - origin.min(), origin.max() - low, 1 / LARGEST)
    scale, terms = 2.0 ** -math.ceil(math.log2(reach)), int(np.diff(starts).max()) if sparse else width
    rough, norms = np.empty(len(values), np.float32), np.zeros(n_rows, np.float32)
    order = np.zeros((0, 0), np.int32)
    points = Points(values, starts, columns, weights, metric, origin, scale, rough, norms, terms, order)
    _roughen(points)
    return points
