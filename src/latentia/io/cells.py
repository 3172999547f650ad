"""Long columns of text, in which the work on a cell that repeats is done once."""

from typing import Any

import numpy as np
import pandas as pd

from latentia.core.arrays import IntArray

_SAMPLE = 2000


def shared_cells(cells: Any) -> tuple[IntArray | None, Any]:
    """Return each cell's place among an array's distinct objects, and those; or None and all, if few are shared.

    The readers make equal texts mostly one object, and addresses are numbered several times as fast as texts.
    """
    sample = cells[:_SAMPLE].tolist()
    if len(cells) < _SAMPLE or len(set(map(id, sample))) > 0.9 * len(sample):
        return None, cells
    codes, addresses = pd.factorize(np.frombuffer(cells.tobytes(), np.intp))
    rows = np.empty(len(addresses), np.intp)
    rows[codes] = np.arange(len(codes))
    return codes, cells[rows]


def holds_only_text(cells: Any) -> bool:
    """Say whether every cell of an array of objects is a string."""
    return pd.api.types.infer_dtype(cells, skipna=False) == "string"
