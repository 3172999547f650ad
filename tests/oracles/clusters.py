"""Lloyd's iteration and the measures of a clustering, as the textbooks give them."""

import numpy as np


def cost_table(rows, centres, metric):
    gaps = np.asarray(rows, float)[:, None, :] - np.asarray(centres, float)[None, :, :]
    return np.abs(gaps).sum(axis=2) if metric == "l1" else (gaps**2).sum(axis=2)


def centre_of(rows, weights, metric):
    """Weights are whole numbers, and stand for copies."""
    copies = np.repeat(np.asarray(rows, float), weights, axis=0)
    if metric == "cosine":
        return copies.sum(axis=0) / np.linalg.norm(copies.sum(axis=0))
    return np.median(copies, axis=0) if metric == "l1" else copies.mean(axis=0)


def lloyd(rows, centres, weights, metric="euclidean", steps=1000):
    """Return the centres and the labels. A cluster that empties is dropped."""
    for _ in range(steps):
        labels = cost_table(rows, centres, metric).argmin(axis=1)
        members = [labels == label for label in np.unique(labels[weights > 0])]
        previous, centres = centres, np.array([centre_of(rows[own], weights[own], metric) for own in members])
        if np.array_equal(previous, centres):
            break
    return centres, cost_table(rows, centres, metric).argmin(axis=1)


def deviations(rows, labels):
    """Return T, each W_j, and B."""
    groups = [rows[labels == label] for label in range(labels.max() + 1)]
    within = [((group - group.mean(axis=0)) ** 2).sum() / len(group) for group in groups]
    between = sum(len(group) / len(rows) * ((group.mean(axis=0) - rows.mean(axis=0)) ** 2).sum() for group in groups)
    return ((rows - rows.mean(axis=0)) ** 2).sum() / len(rows), within, between


def partial_distances(rows, centres, power):
    """Return each row's distance from each centre over the columns that it has, scaled up to all columns."""
    found = np.empty((len(rows), len(centres)))
    for i, row in enumerate(rows):
        for j, centre in enumerate(centres):
            terms = [abs(value - own) ** power for value, own in zip(row, centre, strict=True) if not np.isnan(value)]
            found[i, j] = (sum(terms) * len(row) / len(terms)) ** (1 / power)
    return found
