"""Spelling a block of rounded shares at once. They are most of the cells in the largest tables."""

import functools

import numpy as np
import pandas as pd

from latentia.core.arrays import FloatArray, IntArray

_GROUP = 10_000  # digits are looked up four at a time
_SCALE = _GROUP**2


def are_rounded_shares(column: pd.Series) -> bool:
    """Whether a column holds only numbers from 0 to 1, with at most eight decimals."""
    if column.dtype != np.float64:
        return False
    values = column.to_numpy()
    return bool(((values >= 0) & (values <= 1)).all() and (np.rint(values * _SCALE) / _SCALE == values).all())


def _four_bytes(texts: list[str]) -> IntArray:
    """Pack each text into one number. Shorter ones are filled with null bytes."""
    return np.array(texts, "S4").view(np.uint32)


@functools.cache
def _groups() -> tuple[IntArray, IntArray, IntArray]:
    """Return every group of digits as it is written before more digits, as the only decimals, and as the last."""
    whole = [f"{number:04}" for number in range(_GROUP)]
    trimmed = [digits.rstrip("0") for digits in whole]
    return _four_bytes(whole), _four_bytes(["0", *trimmed[1:]]), _four_bytes(trimmed)


def share_rows(shares: FloatArray) -> list[str]:
    """Return each row of such shares as decimals with commas between them."""
    whole, only, last = _groups()
    upper, lower = np.divmod(np.rint(shares * _SCALE).astype(np.uint32), np.uint32(_GROUP))
    ones, upper = np.divmod(upper, np.uint32(_GROUP))
    cells = np.empty((*shares.shape, 3), np.uint32)
    cells[:, :, 0] = _four_bytes([",0.", ",1."])[ones]
    cells[:, 0, 0] = _four_bytes(["\n0.", "\n1."])[ones[:, 0]]
    cells[:, :, 1] = np.where(lower, whole[upper], only[upper])
    cells[:, :, 2] = last[lower]
    return cells.tobytes().translate(None, b"\0").decode().split("\n")[1:]
