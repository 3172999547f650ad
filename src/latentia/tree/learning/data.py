"""What a tree learns from, coded once for all the trees of a fit."""

import dataclasses
import functools
from collections.abc import Sequence

import numpy as np

from latentia.core.arrays import FloatArray, IntArray
from latentia.tree.kernels.state import Columns

_ROOM = 2**62


@dataclasses.dataclass(frozen=True, eq=False)
class TrainingData:
    """A table with its target. A regression has one class, and `numbers`."""

    columns: Columns
    values: Sequence[np.ndarray]
    labels: IntArray  # negative where the class is unknown, and the row has no weight
    class_weights: FloatArray
    numbers: FloatArray | None = None

    @property
    def levels(self) -> list[int]:
        """Each attribute's number of levels, or 0 for a number."""
        return list(self.columns.levels.tolist())

    def weighted(self, weights: FloatArray) -> FloatArray:
        """Return the rows' weights times those of their classes."""
        return weights * self.class_weights[np.maximum(self.labels, 0)] if (self.class_weights != 1).any() else weights

    def values_of(self, rows: IntArray) -> list[np.ndarray]:
        """Return some rows, column by column."""
        return [column[rows] for column in self.values]

    @functools.cached_property
    def ranks(self) -> IntArray:
        """Each row's place in the order of a dictionary, which only equal rows share.

        Columns are packed into one integer while it has room, and those after the last tie are never read.
        """
        columns = self.columns
        n_rows = len(self.labels)
        packed: IntArray = np.zeros(n_rows, np.int64)
        size = 1
        for attribute, keys in enumerate(columns.keys):
            values = columns.values[columns.starts[attribute] : columns.starts[attribute + 1]]
            places = np.append(0, np.cumsum(values[1:] != values[:-1]))
            n_places = int(places[-1]) + 1
            if size * n_places > _ROOM:
                packed, size = _dense(packed)
                if size == n_rows:
                    return packed
            packed = packed * n_places + places.take(keys)
            size *= n_places
        packed, size = _dense(packed)
        if size == n_rows:
            return packed
        targets, n_targets = _dense(self.labels if self.numbers is None else self.numbers)
        return packed * n_targets + targets


def _dense(values: np.ndarray) -> tuple[IntArray, int]:
    """Number the distinct values in order, and count them."""
    distinct, places = np.unique(values, return_inverse=True)
    return places, len(distinct)
