"""Names for array types, and operations on ragged rows and long arrays of ids."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from latentia.core.errors import InputError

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


def batches(offsets: IntArray, size: int) -> Iterator[tuple[int, int]]:
    """Yield the first and the end of runs of rows that hold about `size` items. There is always one."""
    inner = np.unique(np.searchsorted(offsets, np.arange(size, offsets[-1], size))).tolist()
    return itertools.pairwise([0, *(row for row in inner if row < len(offsets) - 1), len(offsets) - 1])


def tally(ids: IntArray, size: int) -> IntArray:
    """Return how often each id occurs, without the 64-bit copy of `ids` that `np.bincount` makes."""
    counts = np.zeros(size, np.int64)
    step = max(size, 1 << 16)
    for start in range(0, len(ids), step):
        counts += np.bincount(ids[start : start + step], minlength=size)
    return counts


def sample_weights(given: Any, n_rows: int) -> FloatArray:
    """Return a weight for each row, given None, one number or a number for each."""
    try:
        weights = np.asarray(1 if given is None else given, float)
    except (TypeError, ValueError):
        raise InputError("sample_weight must hold numbers.") from None
    if weights.shape not in ((), (n_rows,)):
        raise InputError(f"sample_weight has the shape {weights.shape}; it needs a number for each of {n_rows:,} rows.")
    if not (weights.min() >= 0 and 0 < weights.max() <= 1e18):
        raise InputError("sample_weight must hold numbers from 0 to 1e18, and not all weights can be zero.")
    return np.full(n_rows, weights)
