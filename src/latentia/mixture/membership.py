"""Class weights that depend on a row's covariates x, by a multinomial regression (Dayton and Macready, 1988).

    log p(row | x) = log Σ_k exp(x · b_k) p(row | k) − log Σ_k exp(x · b_k)

The E step's kernel gives both sums. To it a covariate is a column of counts: the term is linear in the value, and the
statistic is Σ r x. The second sum is a pass over the distinct rows of covariates alone, whose statistics are Σ p x.
The difference of the two statistics is the gradient in b.

A step uses Böhning's (1992) bound on the curvature, b + 2 (XᵀWX)⁻¹ gradient. It cannot lower the likelihood, and
unlike Newton's step it needs no further pass and no solving for each of hundreds of starts. But it crawls where
a class is rare, so the best starts end with Newton's steps.
"""

import numpy as np

from latentia.core.arrays import FloatArray, IntArray
from latentia.emissions.data import Data
from latentia.emissions.joint import wide_zeros
from latentia.emissions.kernels import FIRST_LEVEL, Observations
from latentia.inference.regression import log_probabilities, newton_step
from latentia.mixture.kernels import NO_TABLE, Pass, Scratch, expect


def distinct_covariates(matrix: FloatArray) -> tuple[IntArray, IntArray]:
    """Return the first row of each kind, and each row's kind."""
    return Data(len(matrix), list(matrix.T[1:])).distinct()


def with_covariates(rows: Observations, matrix: FloatArray) -> Observations:
    """Return the kernel's input with the covariates after any counts. Words' rows of the table move down for them."""
    slopes = matrix[:, 1:]
    return rows._replace(counts=np.hstack([rows.counts, slopes]), words=rows.words + np.uint32(2 * slopes.shape[1]))


class Membership:
    """The covariates of weighted rows. Coefficients are (columns, starts × classes), and the intercept is first."""

    def __init__(self, matrix: FloatArray, weights: FloatArray) -> None:
        firsts, kinds = distinct_covariates(matrix)
        self.patterns = np.ascontiguousarray(matrix) if len(firsts) == len(matrix) else matrix[firsts]
        self.weights = np.bincount(kinds, weights, len(firsts)).astype(float)
        self.n_columns = matrix.shape[1]
        self._rows = with_covariates(Observations.empty(len(firsts)), self.patterns)
        self._unlabelled = np.full(len(firsts), -1, np.int32)
        gram = np.einsum("rc,rd->cd", self.patterns * self.weights[:, None], self.patterns)
        self._bound = 2 * np.linalg.inv(gram + 1e-12 * gram[0, 0] * np.eye(self.n_columns))  # a sample may lack a level

    def slope_terms(self, coefficients: FloatArray | None, width: int) -> FloatArray:
        """Return the covariates' rows of the kernel's table."""
        terms = np.zeros((2 * self.n_columns - 2, width))
        if coefficients is not None:
            terms[1::2, : coefficients.shape[1]] = coefficients[1:]
        return terms

    def normalise(self, coefficients: FloatArray, k: int) -> tuple[FloatArray, FloatArray]:
        """Return each start's Σ w log Σ_k exp(x · b_k), and Σ w p x in the shape of the coefficients."""
        n_classes = coefficients.shape[1]
        terms = wide_zeros(FIRST_LEVEL + 2 * self.n_columns - 2, n_classes)
        terms[0, :n_classes] = coefficients[0]
        terms[FIRST_LEVEL:] = self.slope_terms(coefficients, terms.shape[1])
        sums = wide_zeros(*terms.shape)
        totals = np.zeros(n_classes // k)
        task = Pass(self.weights, self._unlabelled, k, 1.0)
        scratch = Scratch.of(terms.shape[1], len(totals))
        expect(self._rows, task, terms, (0, len(self.weights)), NO_TABLE, scratch, sums, totals)
        return totals, np.vstack([sums[:1], sums[FIRST_LEVEL + 1 :: 2]])[:, :n_classes]

    def climb(self, coefficients: FloatArray, gradient: FloatArray) -> FloatArray:
        """Return the coefficients after one step. Here they are (columns, starts, classes)."""
        return coefficients + np.einsum("cd,dsk->csk", self._bound, gradient)

    def climb_by_newton(self, coefficients: FloatArray, gradient: FloatArray) -> FloatArray:
        """Return them after Newton's step. Any counts that have this gradient give the same."""
        climbed = coefficients - coefficients[..., :1]
        for start in range(climbed.shape[1]):
            counts = np.exp(log_probabilities(self.patterns, climbed[:, start])).T
            counts += (self._bound @ gradient[:, start] / 2).T @ self.patterns.T
            counts *= self.weights
            climbed[:, start] = newton_step(self.patterns, counts.T, climbed[:, start])
        return climbed
