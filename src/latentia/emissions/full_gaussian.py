"""Gaussian columns that may be correlated within a class. `variances` holds whole covariance matrices, flattened.

The statistics are Σ r u uᵀ for u = (1, z). Rows are grouped by which cells they have. The other cells are
integrated out of the likelihood, and enter the statistics by their conditional moments. A row costs
columns² in each class, and a pattern of gaps columns³.
"""

import itertools
from typing import NamedTuple

import numpy as np

from latentia.core.arrays import BoolArray, FloatArray, IntArray
from latentia.core.parameters import parameter
from latentia.emissions.base import TRACE, EmissionParameters, TabulatedEmission
from latentia.emissions.data import Data, Values
from latentia.emissions.gaussian import GaussianColumns, covariance_matrices

_MULTIPLICATIONS = 1 << 18  # in one matrix product; OpenBLAS gives a larger one threads, which fight with ours


class GapPattern(NamedTuple):
    """Rows that have the same cells."""

    rows: IntArray
    seen: IntArray  # the columns that they have
    values: FloatArray  # (1 + seen, rows): u. Rows come last, so that the inner loops are long


def is_covariance(matrices: FloatArray) -> bool:
    """Say whether each of a stack of matrices is symmetric and positive definite."""
    if not (np.abs(matrices) < 1e250).all():
        return False
    spreads = np.sqrt(np.abs(np.diagonal(matrices, axis1=1, axis2=2))) + 1e-150
    scaled = matrices / spreads[:, None] / spreads[..., None]
    return bool(np.allclose(scaled, scaled.transpose(0, 2, 1)) and np.linalg.eigvalsh(scaled).min() > 1e-15)


def _stretches(n_rows: int, work: int) -> list[slice]:
    """Cut rows, each of which takes so many multiplications, into the matrix products' shares."""
    step = max(_MULTIPLICATIONS // work, 32)
    return [slice(first, first + step) for first in range(0, n_rows, step)]


def _completed(moments: FloatArray, seen: IntArray, means: FloatArray, matrices: FloatArray) -> FloatArray:
    """Return the expected moments of all columns from those of the seen ones, on which the others are regressed."""
    slopes = np.linalg.solve(matrices[:, seen[:, None], seen], matrices[:, seen]).transpose(0, 2, 1)
    regression = np.zeros((len(means), means.shape[1] + 1, len(seen) + 1))
    regression[:, 0, 0] = 1
    regression[:, 1:, :1] = means[..., None] - slopes @ means[:, seen, None]
    regression[:, 1:, 1:] = slopes
    completed = regression @ moments @ regression.transpose(0, 2, 1)
    completed[:, 1:, 1:] += moments[:, :1, :1] * (matrices - slopes @ matrices[:, seen])
    return completed


class FullGaussian(GaussianColumns, TabulatedEmission[list[GapPattern]]):
    """A covariance matrix for each class."""

    ranges = {"means": (-1e120, 1e120), "variances": (-1e250, 1e250)}

    @property
    def _size(self) -> int:
        return len(self.places)

    @property
    def _floor(self) -> FloatArray:
        """The least standard deviation of each column's z."""
        _, spread, least = self.scales.T
        return np.maximum(np.sqrt(least) / spread, 1e-6)

    def _in_z(self, parameters: EmissionParameters) -> tuple[FloatArray, FloatArray]:
        middle, spread, _ = self.scales.T
        return (parameters["means"].T - middle) / spread, covariance_matrices(parameters) / np.outer(spread, spread)

    def variances(self, parameters: EmissionParameters) -> FloatArray:
        return parameters["variances"][:: self._size + 1]

    def check_parameters(self, parameters: EmissionParameters) -> None:
        if not is_covariance(covariance_matrices(parameters)):
            raise ValueError("its covariances are not positive definite")

    def starting_values(self, given: EmissionParameters) -> EmissionParameters:
        if len(given.get("variances", ())) not in (1, self._size):
            return {}
        matrices = given["variances"][:, None] * np.eye(self._size)[..., None]
        return {"variances": matrices.reshape(self._size**2, -1)}

    @property
    def heights(self) -> dict[str, int]:
        return {"means": self._size, "variances": self._size**2}

    @property
    def n_parameters(self) -> int:
        return self._size * (self._size + 3) // 2

    @property
    def signed(self) -> BoolArray:
        return ~np.eye(self._size + 1, dtype=bool).ravel()

    @property
    def least_rows(self) -> float:
        return self._size + 1.5

    @property
    def cost(self) -> int:
        return (self._size + 1) ** 2

    def prepare(self, data: Data) -> list[GapPattern]:
        scores = self.standardised(data)
        gaps = np.isnan(scores)
        kinds = Data(data.n_rows, list(gaps.T.astype(np.int8))).distinct()[1]
        patterns = []
        for rows in np.split(np.argsort(kinds, kind="stable"), np.cumsum(np.bincount(kinds))[:-1]):
            seen = np.flatnonzero(~gaps[rows[0]])
            if len(seen):
                patterns.append(
                    GapPattern(rows, seen, np.ascontiguousarray(np.c_[np.ones(len(rows)), scores[rows][:, seen]].T))
                )
        return patterns

    def imputes(self, rows: list[GapPattern]) -> bool:
        return any(len(pattern.seen) < self._size for pattern in rows)

    def add_log_likelihoods(self, rows: list[GapPattern], parameters: EmissionParameters, table: FloatArray) -> None:
        means, matrices = self._in_z(parameters)
        for places, seen, values in rows:
            roots = np.linalg.cholesky(matrices[:, seen[:, None], seen])
            inverses = np.linalg.inv(roots)
            # One product takes u to every class's whitened residuals.
            whiten = np.concatenate([-inverses @ means[:, seen, None], inverses], axis=2).reshape(-1, len(seen) + 1)
            widths = np.diagonal(roots, axis1=1, axis2=2) * self.scales[seen, 1] * np.sqrt(2 * np.pi)
            log_volumes = np.log(widths).sum(axis=1, keepdims=True)
            for part in _stretches(len(places), whiten.size):
                white = (whiten @ values[:, part]).reshape(len(means), len(seen), -1)
                where = part if len(places) == len(table) else places[part]  # a slice is far quicker
                table[where] -= (0.5 * np.einsum("kcr,kcr->kr", white, white) + log_volumes).T

    def statistics(
        self, rows: list[GapPattern], shares: FloatArray, parameters: EmissionParameters | None
    ) -> FloatArray:
        n_classes = shares.shape[1]
        total = np.zeros((n_classes, self._size + 1, self._size + 1))
        means, matrices = (
            self._in_z(parameters) if parameters else (np.zeros((1, self._size)), np.eye(self._size)[None])
        )
        for places, seen, values in rows:
            sums = np.zeros((n_classes, (len(seen) + 1) ** 2))
            for part in _stretches(len(places), sums.size):
                products = values[:, None, part] * values[:, part]
                where = part if len(places) == len(shares) else places[part]
                sums += (products.reshape(sums.shape[1], -1) @ shares[where]).T
            moments = sums.reshape(n_classes, len(seen) + 1, -1)
            total += moments if len(seen) == self._size else _completed(moments, seen, means, matrices)
        return total.reshape(n_classes, -1).T

    def refit(self, statistics: FloatArray, alpha: float) -> EmissionParameters:
        middle, spread, _ = self.scales.T
        floor = self._floor
        moments = statistics.T.reshape(-1, self._size + 1, self._size + 1) + TRACE * np.eye(self._size + 1)
        moments = np.clip(moments / moments[:, :1, :1], -1e18, 1e18)
        means = moments[:, 0, 1:]
        values, axes = np.linalg.eigh((moments[:, 1:, 1:] - means[..., None] * means[:, None]) / np.outer(floor, floor))
        values = np.maximum(values, np.maximum(1, 1e-13 * values[:, -1:]))  # the floor holds in every direction
        matrices = axes * values[:, None] @ axes.transpose(0, 2, 1) * np.outer(floor * spread, floor * spread)
        return {"means": (middle + spread * means).T, "variances": matrices.reshape(len(means), -1).T}

    def draw(self, parameters: EmissionParameters, classes: IntArray, generator: np.random.Generator) -> list[Values]:
        values = generator.normal(size=(len(classes), self._size))
        for k, root in enumerate(np.linalg.cholesky(covariance_matrices(parameters))):
            values[classes == k] = parameters["means"][:, k] + values[classes == k] @ root.T
        return list(values.T)

    def correlations(self, parameters: EmissionParameters) -> dict[tuple[str, str], FloatArray]:
        matrices = covariance_matrices(parameters)
        spreads = np.sqrt(self.variances(parameters))
        names = [variable.name for variable in self.variables]
        pairs = itertools.combinations(range(self._size), 2)
        return {(names[a], names[b]): matrices[:, a, b] / spreads[a] / spreads[b] for a, b in pairs}

    def warnings(self, parameters: EmissionParameters) -> list[str]:
        if narrow := super().warnings(parameters):
            return narrow
        values = np.linalg.eigvalsh(self._in_z(parameters)[1] / np.outer(self._floor, self._floor))
        if values.min() > 1.01:
            return []
        return [
            "In a class, one Gaussian column is (nearly) settled by the others, and the covariance is held at a floor. "
            f"Leave out a column that repeats others, or pass {parameter('covariance', 'diag')}."
        ]
