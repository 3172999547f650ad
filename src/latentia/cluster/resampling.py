"""Samples of weighted rows, for the methods that count rows."""

import numpy as np

from latentia.core.arrays import FloatArray, IntArray

_DRAWING_NOISE = 1.5  # drawing rows by unequal weights adds up to half to the variance of a count


def are_counts(weights: FloatArray) -> bool:
    """Say whether each weight can be read as a number of rows."""
    return not (weights % 1).any()


def plain_sample(weights: FloatArray, most: int, generator: np.random.Generator) -> IntArray:
    """Return rows, with repeats, that need no weights and that hold no more evidence than the weighted rows do."""
    total = weights.sum()
    if not are_counts(weights):
        total = 1 / np.square(weights / total).sum() / _DRAWING_NOISE  # Kish's effective size
    elif total <= most:
        return np.repeat(np.arange(len(weights)), weights.astype(int))
    size = int(np.clip(total, 1, most))
    order = generator.permutation(len(weights))
    running = np.cumsum(weights[order])
    return np.sort(order[np.searchsorted(running, (np.arange(size) + 0.5) * (running[-1] / size))])
