"""The split of the total deviation into within and between clusters: T = Σ (n_j / n) W_j + B.

All three are mean squared Euclidean distances about means, whatever the metric of the fit.
"""

from typing import NamedTuple

import numpy as np

from latentia.cluster.kernels.points import Points, span
from latentia.cluster.lloyd import Solution
from latentia.core.arrays import FloatArray, IntArray
from latentia.core.compile import kernel
from latentia.core.vector import Index


class Deviation(NamedTuple):
    """Each cluster's weight, and the mean and variance of each of its columns."""

    weights: FloatArray
    means: FloatArray
    variances: FloatArray

    @property
    def shares(self) -> FloatArray:
        """n_j / n."""
        return self.weights / self.weights.sum()

    @property
    def mean(self) -> FloatArray:
        """The mean of all rows."""
        return self.means[0] + self.shares @ (self.means - self.means[0])

    @property
    def between_by_column(self) -> FloatArray:
        """Each column's part of B."""
        return self.shares @ (self.means - self.mean) ** 2

    @property
    def total_by_column(self) -> FloatArray:
        """Each column's variance."""
        return self.shares @ self.variances + self.between_by_column

    @property
    def within_by_cluster(self) -> FloatArray:
        """W_j."""
        return self.variances.sum(axis=1)

    @property
    def within(self) -> float:
        """Σ (n_j / n) W_j."""
        return float(self.shares @ self.within_by_cluster)

    @property
    def between(self) -> float:
        """B."""
        return float(self.between_by_column.sum())

    @property
    def total(self) -> float:
        """T."""
        return self.within + self.between


@kernel
def _add_squares(points: Points, labels: IntArray, means: FloatArray, squares: FloatArray) -> None:
    for row in range(len(labels)):
        (start, stop), weight = span(points, Index(row)), points.weights[row]
        mean, own = means[Index(labels[row])], squares[Index(labels[row])]
        if len(points.starts):  # the row's zeros are added afterwards
            for at in range(start, stop):
                value, column = np.float64(points.values[at]), Index(points.columns[at])
                own[column] += weight * value * (value - 2 * mean[column])
        else:
            for place in range(stop - start):
                gap = points.values[start + place] - mean[place]
                own[place] += weight * gap * gap


def deviation_of(points: Points, solution: Solution) -> Deviation:
    """Measure a solution, in one pass over the rows."""
    weights = solution.sums[:, -1].copy()
    means = solution.sums[:, :-1] / weights[:, None]
    squares = np.zeros_like(means)
    _add_squares(points, solution.labels, means, squares)
    variances = squares / weights[:, None]
    if len(points.starts):  # sparse rows, whose zeros the kernel has left out
        variances += means**2
    return Deviation(weights, means, np.maximum(variances, 0))
