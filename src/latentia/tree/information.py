"""Entropy and its relatives, in bits (Cover and Thomas, "Elements of Information Theory", chapter 2).

Each function takes counts or probabilities, or columns of observations from which it counts.
"""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from latentia.core.arrays import FloatArray, IntArray, sample_weights
from latentia.core.errors import InputError
from latentia.data.frames import as_labels


def bits(shares: FloatArray) -> FloatArray:
    """Return the entropy of each distribution along the last axis."""
    return np.maximum(-(shares * np.log2(np.where(shares > 0, shares, 1))).sum(axis=-1), 0) + 0.0


def _distribution(given: ArrayLike, name: str, remedy: str = "") -> FloatArray:
    try:
        counts = np.asarray(given, float)
    except (TypeError, ValueError):
        raise InputError(f"{name} must hold counts or probabilities.{remedy}") from None
    if not (counts.ndim and counts.size and counts.min() >= 0 and 0 < counts.max() < np.inf):
        raise InputError(f"{name} must hold counts or probabilities: finite, not negative, and not all zero.")
    counts = counts / counts.max()
    return counts / counts.sum()


def _observed(columns: list[Any], sample_weight: ArrayLike | None) -> tuple[list[IntArray], FloatArray]:
    """Return the columns' codes and the weights, of the rows that have no gap."""
    if not all(hasattr(column, "__len__") and not isinstance(column, str) and len(column) for column in columns):
        raise InputError("Observations must be a list, an array or a Series, with at least one value.")
    if len({len(column) for column in columns}) > 1:
        raise InputError(f"y has {len(columns[0]):,} values and x has {len(columns[1]):,}; they must be of one length.")
    codes = np.array([as_labels(column, len(column))[1] for column in columns], np.int64)
    weights = sample_weights(sample_weight, codes.shape[1])
    if not (kept := (codes >= 0).all(axis=0) & (weights > 0)).any():
        raise InputError("Every observation has a gap, or no weight.")
    return list(codes[:, kept]), weights[kept] / weights[kept].sum()


def _entropies(y: ArrayLike, x: ArrayLike | None, sample_weight: ArrayLike | None) -> tuple[float, float, float]:
    """Return H(Y), H(X) and H(X, Y)."""
    parts: tuple[np.ndarray, ...]
    if x is None:
        joint = _distribution(y, "The table", " For observations, pass both y and x.")
        if joint.ndim != 2:
            raise InputError("Pass two columns y and x, or one table of counts with a row for each value of x.")
        parts = joint.sum(axis=0), joint.sum(axis=1), joint.ravel()
    else:
        (ys, xs), weights = _observed([y, x], sample_weight)
        pairs = pd.factorize(xs * (ys.max() + 1) + ys)[0]
        parts = np.bincount(ys, weights), np.bincount(xs, weights), np.bincount(pairs, weights)
    of_y, of_x, of_both = (float(bits(np.asarray(part, float))) for part in parts)
    return of_y, of_x, of_both


def entropy(
    p: ArrayLike | None = None, *, labels: ArrayLike | None = None, sample_weight: ArrayLike | None = None
) -> float:
    """Return H = −Σ p log₂ p, of counts or probabilities `p`, or of the observations `labels`.

    >>> round(entropy([9, 5]), 4), entropy(labels=["yes", "no"])
    (0.9403, 1.0)
    """
    if (p is None) == (labels is None):
        raise InputError("Pass either counts or probabilities, or observations as labels=.")
    if p is not None:
        return float(bits(_distribution(p, "p", " For observations, pass labels=.").ravel()))
    (codes,), weights = _observed([labels], sample_weight)
    return float(bits(np.bincount(codes, weights).astype(float)))


def conditional_entropy(y: ArrayLike, x: ArrayLike | None = None, *, sample_weight: ArrayLike | None = None) -> float:
    """Return H(Y | X) = H(X, Y) − H(X), of two columns or of one table with a row for each x and a column for each y.

    Rows with a gap are left out.
    """
    _, given, joint = _entropies(y, x, sample_weight)
    return max(joint - given, 0.0)


def information_gain(y: ArrayLike, x: ArrayLike | None = None, *, sample_weight: ArrayLike | None = None) -> float:
    """Return H(Y) − H(Y | X), the mutual information. The arguments are those of `conditional_entropy`."""
    alone, given, joint = _entropies(y, x, sample_weight)
    return max(alone + given - joint, 0.0)


def kl_divergence(p: ArrayLike, q: ArrayLike) -> float:
    """Return KL(p ‖ q) = Σ p log₂ (p / q), of counts or probabilities. It is infinite if q is 0 where p is not.

    Two Series are matched by their labels.
    """
    if isinstance(p, pd.Series) and isinstance(q, pd.Series):
        p, q = p.align(q, fill_value=0)
    p, q = _distribution(p, "p"), _distribution(q, "q")
    if p.shape != q.shape:
        raise InputError(f"p has the shape {p.shape} and q {q.shape}; they must be over the same outcomes.")
    p, q = p[p > 0], q[p > 0]
    return max(float(p @ (np.log2(p) - np.log2(q))), 0.0) if q.all() else np.inf
