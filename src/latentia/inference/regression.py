"""Multinomial logistic regression on expected counts: the M step of a prior that depends on covariates.

    p(class k | x) = exp(x · b_k) / Σ_j exp(x · b_j),   b_0 = 0

`matrix` is a design's whitened matrix (rows, columns), and `coefficients` are (columns, classes). A Newton step
costs O(rows × columns² × classes²).
"""

import numpy as np

from latentia.core.arrays import FloatArray

RIDGE = 1e-6  # keeps the coefficients finite where a covariate separates the classes
_MOST_HALVINGS = 30
_BLOCK = 1 << 15  # numbers that stay in the cache


def log_probabilities(matrix: FloatArray, coefficients: FloatArray) -> FloatArray:
    """Return log p(class | row), as (rows, classes)."""
    scores = coefficients.T @ matrix.T  # classes first: NumPy is slow to reduce along a short last axis
    scores -= scores.max(axis=0)
    scores -= np.log(np.exp(scores).sum(axis=0))
    return scores.T


def information(matrix: FloatArray, probabilities: FloatArray, weights: FloatArray) -> FloatArray:
    """Return minus the log-likelihood's Hessian in `coefficients[:, 1:].T.ravel()`, for rows of these weights."""
    n_columns = matrix.shape[1]
    size = n_columns * (probabilities.shape[1] - 1)
    result = np.zeros((size, size))
    step = max(_BLOCK // (size + 1), size)
    for first_row in range(0, len(matrix), step):
        rows = slice(first_row, first_row + step)
        columns = np.ascontiguousarray(matrix[rows].T)
        spread = (probabilities[rows, 1:].T[:, None] * columns).reshape(size, columns.shape[1])
        weighted = spread * weights[rows]
        result -= weighted @ spread.T
        for first in range(0, size, n_columns):
            block = slice(first, first + n_columns)
            result[block, block] += weighted[block] @ columns.T
    return result


def _full_step(
    matrix: FloatArray, counts: FloatArray, probabilities: FloatArray, coefficients: FloatArray
) -> FloatArray:
    """Return the step to the top of the objective's quadratic approximation. `probabilities` are overwritten."""
    weights = counts.sum(axis=1)
    curvature = information(matrix, probabilities, weights)
    curvature[np.diag_indices_from(curvature)] += RIDGE
    expected = np.multiply(probabilities, weights[:, None], out=probabilities)
    gradient = matrix.T @ np.subtract(counts, expected, out=expected) - RIDGE * coefficients
    step = np.zeros_like(coefficients)
    step[:, 1:] = np.linalg.solve(curvature, gradient[:, 1:].T.ravel()).reshape(-1, len(coefficients)).T
    return step


def newton_step(matrix: FloatArray, counts: FloatArray, coefficients: FloatArray) -> FloatArray:
    """Return coefficients under which `counts`, (rows, classes), are likelier. A step is halved until they are."""

    def objective(trial: FloatArray, logs: FloatArray) -> float:
        return float((counts * logs).sum() - RIDGE / 2 * np.square(trial).sum())

    counts = np.asfortranarray(counts)  # as the probabilities are laid out
    logs = log_probabilities(matrix, coefficients)
    before = objective(coefficients, logs)
    step = _full_step(matrix, counts, np.exp(logs, out=logs), coefficients)
    del logs  # with many rows, these tables are most of a fit's memory
    for _ in range(_MOST_HALVINGS):
        trial = coefficients + step
        if objective(trial, log_probabilities(matrix, trial)) >= before:
            return trial
        step /= 2
    return coefficients
