"""From columns of numbers and levels to the cells that the kernels read. Each column is sorted once, at most."""

from collections.abc import Sequence

import numpy as np

from latentia.core.arrays import FloatArray, IntArray, offsets_of
from latentia.core.threads import thread_map
from latentia.tree.kernels.cells import number_cells
from latentia.tree.kernels.state import Columns

_Cells = tuple[FloatArray, IntArray]  # their values and their classes
_FEW_CELLS = 512
_WORTH_THREADS = 50_000  # rows


def _cells_on_grid(places: np.ndarray, grid: FloatArray, labels: IntArray, k: int, keys: IntArray) -> _Cells:
    """Give every value of a short grid a cell for every class. The place after the grid is a gap."""
    np.multiply(places, np.uint32(k), out=keys, casting="unsafe")
    keys += labels
    return np.repeat(np.append(grid, np.inf), k), np.tile(np.arange(k, dtype=np.uint32), len(grid) + 1)


def _in_order(values: FloatArray) -> tuple[IntArray, FloatArray]:
    """Return the order of some numbers, and the numbers in it.

    Integers made of a number's leading bits and its row sort several times faster than `argsort` runs. What they
    leave out of order is nearly sorted, which a merge sort is quick to finish.
    """
    bits = values.view(np.int64)
    rows = (1 << len(values).bit_length()) - 1
    packed = (bits ^ (bits >> 63 & np.iinfo(np.int64).max)) & ~rows | np.arange(len(values))
    packed.sort()
    ordered = values.take(order := packed & rows)
    if (ordered[1:] < ordered[:-1]).any():
        mended = ordered.argsort(kind="stable")
        return order[mended], ordered[mended]
    return order, ordered


def _cells_by_sorting(values: FloatArray, labels: IntArray, k: int, keys: IntArray) -> _Cells:
    order, values = _in_order(values)
    labels = labels.take(order)
    n_cells = number_cells(order, values, labels, np.full(k, -1), keys)
    return values[:n_cells].copy(), labels[:n_cells].copy()


def _cells(column: np.ndarray, n_levels: int, labels: IntArray, k: int, keys: IntArray) -> _Cells:
    """Fill in a column's keys, and return its cells' values and classes."""
    if n_levels:
        if n_levels * k <= _FEW_CELLS:
            places = np.minimum(column.astype(np.uint32), n_levels)
            return _cells_on_grid(places, np.arange(n_levels, dtype=float), labels, k, keys)
        return _cells_by_sorting(np.where(column < 0, np.inf, column.astype(float)), labels, k, keys)
    values = np.fmin(column, np.inf, dtype=float)
    low, high = values.min(), np.fmax.reduce(column)
    if abs(low) < 1e15 and (high - low + 1) * k <= _FEW_CELLS and (np.rint(values) == values).all():
        grid = np.arange(low, high + 1)
        return _cells_on_grid(np.minimum(values - low, len(grid)), grid, labels, k, keys)
    return _cells_by_sorting(values, labels, k, keys)


def code_columns(
    values: Sequence[np.ndarray], levels: Sequence[int], labels: IntArray, k: int, threads: int = 1
) -> Columns:
    """Take columns of numbers, with NaN for a gap, or of levels, with −1. A row without a class is never read."""
    keys = np.empty((len(values), len(labels)), np.uint32)
    classes = np.maximum(labels, 0).astype(np.uint32)
    cells = thread_map(
        lambda at: _cells(values[at], levels[at], classes, k, keys[at]),
        range(len(values)),
        threads if len(labels) >= _WORTH_THREADS else 1,
    )
    return Columns(
        keys,
        np.concatenate([cell_values for cell_values, _ in cells]),
        np.concatenate([cell_classes for _, cell_classes in cells]),
        offsets_of([len(cell_values) for cell_values, _ in cells]),
        np.array([cell_values.searchsorted(np.inf) for cell_values, _ in cells], np.int64),
        np.array(levels, np.int64),
    )
