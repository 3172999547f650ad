"""Least squares of every topic's share on one matrix, with errors that allow for units.

The variance is cluster-robust, with the correction and the degrees of freedom of Bell and McCaffrey ("Bias reduction in
standard errors for linear regression with multi-stage samples", 2002), which hold for a handful of units. It trusts a
small group's own spread, which for a skewed share is mostly too small. So a test also computes the variance that
follows if all documents vary alike, and the larger counts.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse
from scipy.special import fdtrc, stdtr, stdtrit

from latentia.core.arrays import BoolArray, FloatArray, IntArray

_LEAST_FREEDOM = 1.5
# A unit that is fitted exactly leaves no residual. This much of a variance must come from the others.
_SEEN_FOR_TEST, _SEEN_FOR_BAND = 0.95, 0.5
_LIGHT = 0.02  # a unit of less leverage is corrected by one factor for all its documents
_NEGLIGIBLE = 1e-9


def summing(codes: IntArray) -> scipy.sparse.csr_array:
    """Return the matrix that adds up rows with the same code."""
    return scipy.sparse.csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))))


def orthonormalising(matrix: FloatArray) -> FloatArray:
    """Return what turns columns of like size into orthonormal ones with the same span, which may be fewer."""
    sizes, directions = np.linalg.eigh(np.einsum("ri,rj->ij", matrix, matrix))  # BLAS would round by its threads
    kept = sizes > _NEGLIGIBLE * sizes[-1]
    return directions[:, kept] / np.sqrt(sizes[kept])


class Estimates(NamedTuple):
    """Linear combinations of the coefficients."""

    value: FloatArray  # (combinations, topics)
    variance: FloatArray
    freedom: FloatArray  # (combinations,): 0 where the units are too few to give a variance

    @property
    def tested(self) -> BoolArray:
        """Which combinations have an interval."""
        return self.freedom > 0

    @property
    def margin(self) -> FloatArray:
        """Half of the 95% interval, which is endless where there is none."""
        margin = stdtrit(np.maximum(self.freedom, 1), 0.975)[:, None] * np.sqrt(self.variance)
        return np.where(self.tested[:, None], margin, np.inf)

    @property
    def p(self) -> FloatArray:
        """The two-sided p-value against zero."""
        ratios = np.abs(self.value) / np.sqrt(self.variance + 1e-300)
        return np.where(self.tested[:, None], 2 * stdtr(np.maximum(self.freedom, 1)[:, None], -ratios), 1)


def _corrected(basis: FloatArray, by_unit: scipy.sparse.csr_array) -> FloatArray:
    """Return (I − H)^−½ × basis within each unit, which makes up for residuals being smaller than errors."""
    leverages = by_unit @ np.square(basis).sum(axis=1)
    sizes = np.diff(by_unit.indptr)

    def gain(leverage: FloatArray) -> FloatArray:
        return np.where(leverage < 1 - 1e-6, np.maximum(1 - leverage, 1e-6) ** -0.5, 0)

    corrected = basis * (by_unit.T @ gain(leverages))[:, None]
    for unit in np.flatnonzero((leverages > _LIGHT) & (sizes > 1)):
        rows = by_unit.indices[by_unit.indptr[unit] : by_unit.indptr[unit + 1]]
        left, roots, right = np.linalg.svd(basis[rows], full_matrices=False)
        corrected[rows] = (left * roots * gain(roots**2)) @ right
    return corrected


class LeastSquares:
    """A fit. Combinations are rows of weights for the matrix's columns, which may depend on each other."""

    def __init__(self, matrix: FloatArray, shares: FloatArray, units: IntArray) -> None:
        self._transform = orthonormalising(matrix)
        self._gram = matrix.T @ matrix
        self._basis = matrix @ self._transform
        self._by_unit = summing(np.unique(units, return_inverse=True)[1])
        self._corrected = _corrected(self._basis, self._by_unit)
        self._coefficients = self._basis.T @ shares
        residuals = shares - self._basis @ self._coefficients
        scores = (self._by_unit @ (self._corrected * column[:, None]) for column in residuals.T)
        self._robust = np.array([own.T @ own for own in scores])  # (topics, rank, rank)
        self._pooled = self._pooled_covariance(residuals)

    def _pooled_covariance(self, residuals: FloatArray) -> FloatArray:
        """Return the covariance if a topic has one variance within all units, and one between them."""
        n_rows, rank = self._basis.shape
        sizes = np.diff(self._by_unit.indptr)
        squares = np.square(residuals).sum(axis=0)
        total = squares / max(n_rows - rank, 1)
        products = np.square(self._by_unit @ residuals).sum(axis=0) - squares
        shared = np.clip(products / max(int(sizes @ (sizes - 1.0)), 1), 0, total)
        unit_sums = self._by_unit @ self._basis
        return np.multiply.outer(total - shared, np.eye(rank)) + np.multiply.outer(shared, unit_sums.T @ unit_sums)

    def _support(self, combination: FloatArray, least_seen: float = _SEEN_FOR_TEST) -> tuple[float, float]:
        """Return Satterthwaite's degrees of freedom, and the part of the variance that the residuals can show.

        There are no degrees of freedom if the combination rests on one unit, or is not determined.
        """
        in_basis = combination @ self._transform
        if np.linalg.norm(self._gram @ self._transform @ in_basis - combination) > 1e-5 * np.linalg.norm(combination):
            return 0, 1
        weights = self._corrected @ in_basis
        own, overlaps = self._by_unit @ weights**2, self._by_unit @ (self._basis * weights[:, None])
        fitted = np.square(overlaps).sum(axis=1)
        expected = (own - fitted).sum()  # of the variance's estimate, for errors of variance 1
        if expected <= least_seen * in_basis @ in_basis:
            return 0, 1
        freedom = expected**2 / (own @ (own - 2 * fitted) + np.square(overlaps.T @ overlaps).sum())
        return float(freedom) if freedom >= _LEAST_FREEDOM else 0, min(expected / (in_basis @ in_basis), 1)

    def weights(self, combinations: FloatArray) -> FloatArray:
        """Return the matrix that gives these combinations from any shares, as (combinations, rows)."""
        return combinations @ self._transform @ self._basis.T

    def estimate(self, combinations: FloatArray, cautious: bool = True) -> Estimates:
        """Estimate each combination. Unless `cautious`, the robust variance stands alone."""
        in_basis = combinations @ self._transform
        robust, pooled = (((in_basis @ each) * in_basis).sum(axis=2).T for each in (self._robust, self._pooled))
        least_seen = _SEEN_FOR_TEST if cautious else _SEEN_FOR_BAND
        freedom, seen = np.array([self._support(own, least_seen) for own in combinations]).T
        variance = np.maximum(robust / seen[:, None], pooled if cautious else 0)
        variance += _NEGLIGIBLE**2 * np.square(in_basis).sum(axis=1, keepdims=True)  # rounding is no effect
        return Estimates(in_basis @ self._coefficients, variance, freedom)

    def joint_p(self, combinations: FloatArray) -> FloatArray | None:
        """Test that all the combinations are zero, by Hotelling's T². Return None if the units are too few."""
        combinations = orthonormalising((combinations @ self._transform).T).T @ combinations
        freedoms, seen = np.array(list(map(self._support, combinations))).T
        size = len(combinations)
        freedom = float(np.mean(freedoms))
        if not all(freedoms) or freedom - size + 1 < 1:
            return None
        in_basis = combinations @ self._transform
        values = (in_basis @ self._coefficients).T[..., None]
        distances = [
            (values * np.linalg.solve(in_basis @ each @ in_basis.T + _NEGLIGIBLE**2 * np.eye(size), values)).sum(
                axis=(1, 2)
            )
            for each in (self._robust / seen.min(), self._pooled)
        ]
        ratios = np.maximum(np.minimum(*distances), 0) * (freedom - size + 1) / (freedom * size)
        return fdtrc(size, freedom - size + 1, ratios)
