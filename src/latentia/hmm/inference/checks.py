"""Checking probabilities and lengths that a user gives."""

from typing import Any

import numpy as np

from latentia.core.arrays import FloatArray, IntArray, offsets_of
from latentia.core.errors import InputError, whole_number
from latentia.core.parameters import parameter

MOST_STATES = 2000


def check_states(k: object) -> int:
    """Return the number of states if it is a possible one."""
    return whole_number(k, f"The number of states ({parameter('n_components')})", 1, MOST_STATES)


def as_numbers(given: Any, name: str) -> FloatArray:
    """Return an array of floats."""
    try:
        return np.array(given, float)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be an array of numbers whose rows have one length.") from None


def probabilities(given: Any, name: str, shape: tuple[int | None, ...], slack: float = 1e-6) -> FloatArray:
    """Return rows of probabilities that add up to 1 within `slack`, made to do so exactly."""
    rows = as_numbers(given, name)
    if (
        rows.ndim != len(shape)
        or not rows.size
        or any(n not in (None, size) for n, size in zip(shape, rows.shape, strict=True))
    ):
        wanted = " × ".join("any number" if n is None else str(n) for n in shape)
        turned = " It seems to be transposed." if rows.ndim == 2 == len(shape) and rows.shape[1] == shape[0] else ""
        found = " × ".join(map(str, rows.shape)) or "one number"
        raise InputError(f"{name} has the shape {found}, and needs {wanted}: a row, or entry, for each state.{turned}")
    if not (fine := (rows >= 0) & (rows <= 1 + slack)).all():
        raise InputError(f"{name} holds {rows.flat[fine.argmin()]:g}. Probabilities lie between 0 and 1.")
    sums = np.atleast_1d(rows.sum(axis=-1))
    if (wrong := np.abs(sums - 1) > slack).any():
        place = f"row {wrong.argmax()} (counted from 0) sums" if rows.ndim > 1 else "the probabilities sum"
        columns_sum = rows.ndim > 1 and np.allclose(rows.sum(axis=0), 1, atol=slack)
        turned = " Its columns do, so transpose it." if columns_sum else ""
        raise InputError(f"{name}: {place} to {sums[wrong.argmax()]:.7g}, and must sum to 1.{turned}")
    return rows / rows.sum(axis=-1, keepdims=True)


def sequence_offsets(lengths: Any, n_steps: int) -> IntArray:
    """Return where each sequence starts, and then where the last ends."""
    if not 0 < n_steps < 2**32:
        raise InputError(f"There must be from 1 to 2³² steps, and there are {n_steps:,}.")
    if lengths is None:
        return np.array([0, n_steps], np.int64)
    sizes = as_numbers(lengths, "lengths")
    if sizes.ndim != 1 or not (sizes >= 1).all() or (sizes % 1).any():
        raise InputError("Every sequence needs a step or more: lengths must be a list of whole numbers from 1 up.")
    if sizes.sum() != n_steps:
        raise InputError(f"The lengths add up to {sizes.sum():,.0f}, and there are {n_steps:,} steps.")
    return offsets_of(sizes.astype(np.int64))
