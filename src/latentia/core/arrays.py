"""Names for array types, and operations on ragged rows and long arrays of ids."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

FloatArray = NDArray[np.floating[Any]]
IntArray = NDArray[np.integer[Any]]
BoolArray = NDArray[np.bool_]


def offsets_of(lengths: ArrayLike) -> IntArray:
    """Return where rows of these lengths start when laid end to end, and then where they end."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def ranges(starts: IntArray, lengths: IntArray) -> IntArray:
    """Return the concatenation of `range(start, start + length)` for each pair."""
    offsets = offsets_of(lengths)
    return np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])


def tally(ids: IntArray, size: int) -> IntArray:
    """Return how often each id occurs, without the 64-bit copy of `ids` that `np.bincount` makes."""
    counts = np.zeros(size, np.int64)
    step = max(size, 1 << 16)
    for start in range(0, len(ids), step):
        counts += np.bincount(ids[start : start + step], minlength=size)
    return counts
