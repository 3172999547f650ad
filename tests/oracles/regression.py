"""Regressions of topics on covariates, from their textbook formulas."""

import numpy as np
from scipy import linalg, stats


def coefficient_posterior(counts, rows, precision, centre, n_draws=400_000):
    """Return the posterior mean and deviation of λ in a Dirichlet-multinomial regression, by weighting prior draws."""
    draws = np.random.default_rng(0).multivariate_normal(centre, np.linalg.inv(precision), (n_draws, counts.shape[1]))
    logs = sum(
        stats.dirichlet_multinomial.logpmf(own, np.exp(draws @ row), own.sum())
        for own, row in zip(counts, rows, strict=True)
    )
    weights = np.exp(logs - logs.max())
    mean = np.average(draws, axis=0, weights=weights)
    return mean.T, np.sqrt(np.average((draws - mean) ** 2, axis=0, weights=weights)).T


def clustered_estimate(matrix, outcome, units, combination):
    """Return a combination's estimate, CR2 variance and degrees of freedom, with the whole hat matrix written out."""
    weights = combination @ np.linalg.pinv(matrix)
    leaving = np.eye(len(matrix)) - matrix @ np.linalg.pinv(matrix)
    columns = []
    for unit in np.unique(units):
        own = units == unit
        columns.append(leaving[:, own] @ linalg.fractional_matrix_power(leaving[np.ix_(own, own)], -0.5) @ weights[own])
    sizes = np.linalg.eigvalsh(np.array(columns) @ np.array(columns).T)
    return weights @ outcome, np.square(np.array(columns) @ outcome).sum(), sizes.sum() ** 2 / np.square(sizes).sum()
