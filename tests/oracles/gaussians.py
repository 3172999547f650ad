"""EM's step for correlated Gaussian columns with gaps, a row and a class at a time."""

import numpy as np
from scipy import stats


def correlated_step(rows, shares, means, matrices):
    """Return the (rows, classes) log-densities, and each class's next mean and covariance."""
    logs = np.zeros(shares.shape)
    new_means, new_matrices = [], []
    for k, (mean, matrix) in enumerate(zip(means, matrices, strict=True)):
        mass, sums, squares = 0, 0, 0
        for at, row in enumerate(rows):
            seen = ~np.isnan(row)
            if seen.any():
                logs[at, k] = stats.multivariate_normal.logpdf(row[seen], mean[seen], matrix[seen][:, seen])
                slopes = matrix[:, seen] @ np.linalg.inv(matrix[seen][:, seen])
                filled = mean + slopes @ (row - mean)[seen]
                mass += shares[at, k]
                sums += shares[at, k] * filled
                squares += shares[at, k] * (np.outer(filled, filled) + matrix - slopes @ matrix[seen])
        new_means.append(sums / mass)
        new_matrices.append(squares / mass - np.outer(sums, sums) / mass**2)
    return logs, np.array(new_means), np.array(new_matrices)
