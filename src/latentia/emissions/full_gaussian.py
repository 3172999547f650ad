"""Gaussian columns that may be correlated within a class. `variances` holds whole covariance matrices, flattened.

The statistics are the lower triangle of Σ r u uᵀ for u = (1, z). Rows are grouped by which cells they have. The other
cells are integrated out of the likelihood, and enter the statistics by their conditional moments.

With Σ = L Lᵀ, the coordinates are a and a lower triangle A, in the mean μ + L a and the factor L (I + A). The
derivatives by them are w and w wᵀ − I, for the whitened residual w = L⁻¹ (z − μ).
"""

import functools
import itertools

import numpy as np

from latentia.core.arrays import BoolArray, FloatArray, IntArray, offsets_of
from latentia.core.parameters import parameter
from latentia.core.vector import DOUBLE_LANES, padded
from latentia.emissions.base import BOUNDARY, TRACE, EmissionParameters, TabulatedEmission
from latentia.emissions.data import Data, Values
from latentia.emissions.full_kernels import TILE, Cells, SortedRows, Space, score_correlated, tally_correlated
from latentia.emissions.gaussian import GaussianColumns, Shape, covariance_matrices
from latentia.emissions.items import Item, Trait, among_others, short_titles

_NEAR_FLOOR = 1.01
_UNRELATED = 0.2  # a smaller correlation is described as none


def is_covariance(matrices: FloatArray) -> bool:
    """Say whether each of a stack of matrices is symmetric and positive definite."""
    if not (np.abs(matrices) < 1e250).all():
        return False
    spreads = np.sqrt(np.abs(np.diagonal(matrices, axis1=1, axis2=2))) + 1e-150
    scaled = matrices / spreads[:, None] / spreads[..., None]
    return bool(np.allclose(scaled, scaled.transpose(0, 2, 1)) and np.linalg.eigvalsh(scaled).min() > 1e-15)


def _is_positive(matrices: FloatArray) -> BoolArray:
    """Say which of (size, size, classes) are positive definite, by an elimination that overwrites them."""
    positive = np.ones(matrices.shape[2], bool)
    for j in range(len(matrices)):
        positive &= matrices[j, j] > 0
        factors = matrices[j + 1 :, j] / np.where(positive, matrices[j, j], np.inf)
        matrices[j + 1 :, j + 1 :] -= factors[:, None] * matrices[j, j + 1 :]
    return positive


def _with_floor(matrices: FloatArray) -> FloatArray:
    """Raise the eigenvalues of (size, size, classes) to 1, and to what rounding leaves of the largest.

    Few classes need it, and testing them all takes a fraction of the time that their eigenvalues would.
    """
    least = np.maximum(1, 1e-13 * np.abs(np.diagonal(matrices)).max(axis=1))
    low = ~_is_positive(matrices - np.eye(len(matrices))[..., None] * least)
    if low.any():
        values, axes = np.linalg.eigh(matrices[..., low].T)
        values = np.maximum(values, np.maximum(1, 1e-13 * values[:, -1:]))
        matrices[..., low] = (axes * values[:, None] @ axes.transpose(0, 2, 1)).T
    return matrices


def _relation(first: str, second: str, own: float, others: float) -> str:
    """Say how two columns go together in a class, where the other classes have another correlation."""
    if abs(own) < _UNRELATED:
        return f"{first} unrelated to {second}"
    manner = ""
    if own * others > 0 and abs(others) >= _UNRELATED:
        manner = "closely " if abs(own) > abs(others) else "loosely "
    return f"{first} {'rising' if own > 0 else 'falling'} {manner}with {second}"


class FullGaussian(GaussianColumns, TabulatedEmission[SortedRows]):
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

    @functools.cached_property
    def _triangle(self) -> IntArray:
        """For each entry of u uᵀ, its row of the statistics."""
        places = np.arange(self._size + 1)
        larger = np.maximum.outer(places, places)
        return larger * (larger + 1) // 2 + np.minimum.outer(places, places)

    def _in_z(self, parameters: EmissionParameters) -> tuple[FloatArray, FloatArray]:
        middle, spread, _ = self.scales.T
        return (parameters["means"].T - middle) / spread, covariance_matrices(parameters) / np.outer(spread, spread)

    def _n_at_floor(self, parameters: EmissionParameters) -> IntArray:
        """Count the directions in which each class is held at the floor."""
        values = np.linalg.eigvalsh(self._in_z(parameters)[1] / np.outer(self._floor, self._floor))
        return (values < _NEAR_FLOOR * np.maximum(1, 1e-13 * values[:, -1:])).sum(axis=1)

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
        return self._size * (self._size + 3) // 2 - self.n_shared

    @property
    def signed(self) -> BoolArray:
        return np.not_equal(*np.tril_indices(self._size + 1))

    @property
    def least_rows(self) -> float:
        return self._size + 1.5

    @property
    def cost(self) -> int:
        return (self._size + 1) * (self._size + 2) // 2 + 4

    def prepare(self, data: Data) -> SortedRows:
        scores = self.standardised(data)
        missing = np.isnan(scores)
        n_gaps = missing.sum(axis=1)
        whole = np.flatnonzero(n_gaps == 0)
        partial = np.flatnonzero((n_gaps > 0) & (n_gaps < self._size))
        firsts, kinds = Data(len(partial), list(missing[partial].T.astype(np.int8))).distinct()
        places = np.append(whole, partial[np.argsort(kinds, kind="stable")])
        patterns = np.vstack([np.zeros(self._size, bool), missing[partial[firsts]]])
        scores[missing] = 0
        values = np.zeros((len(places) + TILE, self._size + 1))
        values[:-TILE, 0] = 1
        values[:-TILE, 1:] = scores[places]
        return SortedRows(
            values=values,
            places=places,
            offsets=offsets_of(np.append(len(whole), np.bincount(kinds))),
            gap_offsets=offsets_of(patterns.sum(axis=1)),
            gaps=np.flatnonzero(patterns) % self._size,
            constants=-(~patterns * np.log(self.scales[:, 1] * np.sqrt(2 * np.pi))).sum(axis=1),
        )

    def imputes(self, rows: SortedRows) -> bool:
        return len(rows.gaps) > 0

    def _for_kernel(self, parameters: EmissionParameters | None, n_classes: int) -> FloatArray:
        """Return μ and Σ of z in each class's column. The padding, and a start, have those of independent columns."""
        size = self._size
        classes = np.zeros((size + size**2, padded(n_classes, DOUBLE_LANES)))
        classes[size :: size + 1] = 1
        if parameters:
            middle, spread, _ = self.scales.T[..., None]
            classes[:size, :n_classes] = (parameters["means"] - middle) / spread
            classes[size:, :n_classes] = parameters["variances"] / (spread * spread.T).reshape(-1, 1)
        return classes

    def add_log_likelihoods(self, rows: SortedRows, parameters: EmissionParameters, table: FloatArray) -> None:
        score_correlated(rows, self._for_kernel(parameters, table.shape[1]), Space.of(self._size), Cells.of(table))

    def statistics(self, rows: SortedRows, shares: FloatArray, parameters: EmissionParameters | None) -> FloatArray:
        n_classes = shares.shape[1]
        classes = self._for_kernel(parameters if self.imputes(rows) else None, n_classes)
        sums = np.empty((self._triangle[-1, -1] + 1, classes.shape[1]))
        tally_correlated(rows, classes, Space.of(self._size), Cells.of(np.require(shares, float, "W")), sums)
        return sums[:, :n_classes]

    def _moments(self, statistics: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the means and covariances of z, with the classes last."""
        moments = statistics[self._triangle] + TRACE * np.eye(self._size + 1)[..., None]
        moments = np.clip(moments / moments[0, 0], -1e18, 1e18)
        means = moments[0, 1:]
        return means, moments[1:, 1:] - means[:, None] * means

    def _in_units(self, means: FloatArray, matrices: FloatArray) -> EmissionParameters:
        """Return the parameters that have these moments of z. The floor holds in every direction."""
        middle, spread, _ = self.scales.T[..., None]
        floor = self._floor[:, None]
        matrices = _with_floor(matrices / (floor[:, None] * floor)) * ((floor * spread)[:, None] * (floor * spread))
        return {"means": middle + spread * means, "variances": matrices.reshape(self._size**2, -1)}

    def refit(self, statistics: FloatArray, alpha: float) -> EmissionParameters:
        return self._in_units(*self._moments(statistics))

    def shape(self, parameters: EmissionParameters, weights: FloatArray, k: int) -> Shape:
        means, matrices = self._in_z(parameters)
        whiten = np.linalg.inv(np.linalg.cholesky(np.tensordot(weights, matrices, 1)))
        apart = means - means[k]
        return Shape(
            thinness=float(np.linalg.eigvalsh(whiten @ matrices[k] @ whiten.T)[0]),
            at_floor=bool(self._n_at_floor(parameters)[k]),
            distances=(apart * np.linalg.solve(matrices, apart[..., None])[..., 0]).sum(axis=1),
        )

    def free_coordinates(self, parameters: EmissionParameters, sizes: FloatArray) -> BoolArray:
        """For each direction at the floor, the column that the earlier ones leave least of keeps its variance.

        It also keeps its part in the later columns: a residual that hardly varies says nothing about that.
        """
        pivots = np.diagonal(np.linalg.cholesky(self._in_z(parameters)[1]), axis1=1, axis2=2) / self._floor
        held = self._n_at_floor(parameters) > pivots.argsort(axis=1).argsort(axis=1).T
        _, columns = np.tril_indices(self._size)
        free = np.vstack([np.ones_like(held), ~held[columns]])
        return free & (sizes > BOUNDARY)

    def moved(self, parameters: EmissionParameters, steps: FloatArray) -> EmissionParameters:
        size = self._size
        roots = np.linalg.cholesky(covariance_matrices(parameters))
        changes = np.tile(np.eye(size), (len(roots), 1, 1))
        changes[:, *np.tril_indices(size)] += steps[size:].T
        factors = roots @ changes
        return {
            "means": parameters["means"] + (roots @ steps[:size].T[..., None])[..., 0].T,
            "variances": (factors @ factors.transpose(0, 2, 1)).reshape(len(roots), -1).T,
        }

    def scores(self, data: Data, parameters: EmissionParameters) -> FloatArray:
        size = self._size
        rows = self.prepare(data)
        means, matrices = self._in_z(parameters)
        roots = np.linalg.cholesky(matrices)
        lower, upper = np.tril_indices(size)
        scores = np.zeros((data.n_rows, size + len(lower), len(means)))
        for pattern, (first, last) in enumerate(itertools.pairwise(rows.offsets)):
            seen = np.delete(np.arange(size), rows.gaps[rows.gap_offsets[pattern] : rows.gap_offsets[pattern + 1]])
            slopes = np.linalg.solve(matrices[:, seen[:, None], seen], roots[:, seen])  # of w on the seen cells
            white = ((rows.values[first:last, 1 + seen] - means[:, None, seen]) @ slopes).transpose(1, 2, 0)
            explained = (slopes.transpose(0, 2, 1) @ roots[:, seen])[:, lower, upper].T
            products = white[:, lower] * white[:, upper] - explained
            scores[rows.places[first:last]] = np.concatenate([white, products], axis=1)
        return scores

    def gradient(self, statistics: FloatArray, parameters: EmissionParameters, alpha: float) -> FloatArray:
        means, matrices = self._in_z(parameters)
        inverses = np.linalg.inv(np.linalg.cholesky(matrices))
        whiten = np.concatenate([-inverses @ means[..., None], inverses], axis=2)  # takes u to w
        with_u = whiten @ statistics[self._triangle].T
        products = with_u @ whiten.transpose(0, 2, 1) - statistics[0, :, None, None] * np.eye(self._size)
        return np.hstack([with_u[..., 0], products[:, *np.tril_indices(self._size)]]).T

    def draw(self, parameters: EmissionParameters, classes: IntArray, generator: np.random.Generator) -> list[Values]:
        values = generator.normal(size=(len(classes), self._size))
        for k, root in enumerate(np.linalg.cholesky(covariance_matrices(parameters))):
            values[classes == k] = parameters["means"][:, k] + values[classes == k] @ root.T
        return list(values.T)

    def _pairs(self, parameters: EmissionParameters) -> tuple[IntArray, IntArray, FloatArray]:
        """Return the two columns of each pair, and the (pairs, classes) correlations."""
        firsts, seconds = np.triu_indices(self._size, 1)
        spreads = np.sqrt(self.variances(parameters))
        covariances = parameters["variances"][firsts * self._size + seconds]
        return firsts, seconds, covariances / spreads[firsts] / spreads[seconds]

    def correlations(self, parameters: EmissionParameters) -> dict[tuple[str, str], FloatArray]:
        names = [variable.name for variable in self.variables]
        return {(names[a], names[b]): values for a, b, values in zip(*self._pairs(parameters), strict=True)}

    def items(self, parameters: EmissionParameters, weights: FloatArray) -> list[Item]:
        """Each class also has the trait of the pair whose correlation differs most from that in the other classes."""
        items = super().items(parameters, weights)
        titles = short_titles(self.variables)
        firsts, seconds, own = self._pairs(parameters)
        others = among_others(own, weights)
        fisher, fisher_of_others = np.arctanh(np.clip([own, others], -0.999, 0.999))
        divergences = np.log(np.cosh((fisher - fisher_of_others) / 2))  # Bhattacharyya's distance, at equal volume
        for k, pair in enumerate(divergences.argmax(axis=0) if len(own) else ()):
            first = firsts[pair]
            phrase = _relation(titles[first], titles[seconds[pair]], own[pair, k], others[pair, k])
            items[first] = items[first]._replace(traits=(*items[first].traits, Trait(k, divergences[pair, k], phrase)))
        return items

    def warnings(self, parameters: EmissionParameters) -> list[str]:
        if narrow := super().warnings(parameters):
            return narrow
        if not self._n_at_floor(parameters).any():
            return []
        return [
            "In a class, one Gaussian column is (nearly) settled by the others, and the covariance is held at a floor. "
            f"Leave out a column that repeats others, or pass {parameter('covariance', 'diag')}."
        ]


class TiedGaussian(FullGaussian):
    """One covariance matrix for all classes of a model, each of which holds a copy."""

    @property
    def n_shared(self) -> int:
        return self._size * (self._size + 1) // 2

    @property
    def least_rows(self) -> float:
        return 2.5

    def degenerate(self, statistics: FloatArray, sizes: FloatArray) -> BoolArray:
        """No class can be thinner than the others."""
        return sizes.min(axis=1) < self.least_rows

    def check_parameters(self, parameters: EmissionParameters) -> None:
        super().check_parameters(parameters)
        if np.ptp(parameters["variances"], axis=1).any():
            raise ValueError("its tied covariances differ")

    def starting_values(self, given: EmissionParameters) -> EmissionParameters:
        variances = (given | super().starting_values(given)).get("variances")
        if variances is None:
            return {}
        if np.ptp(variances, axis=1).any():
            variances = np.repeat(variances.mean(axis=1, keepdims=True), variances.shape[1], axis=1)
        return {"variances": variances}

    def refit(self, statistics: FloatArray, alpha: float) -> EmissionParameters:
        return self.refit_starts(statistics[:, None], alpha)

    def refit_starts(self, statistics: FloatArray, alpha: float) -> EmissionParameters:
        _, n_starts, k = statistics.shape
        means, matrices = self._moments(statistics.reshape(len(statistics), -1))
        masses = statistics[0] + TRACE
        pooled = (matrices.reshape(self._size, self._size, n_starts, k) * masses).sum(axis=3) / masses.sum(axis=1)
        parameters = self._in_units(means, pooled)
        return parameters | {"variances": np.repeat(parameters["variances"], k, axis=1)}
