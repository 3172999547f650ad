"""Rows of mixed observations, before any model has seen them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from latentia.core.arrays import BoolArray, FloatArray, IntArray
from latentia.core.errors import InputError

Values = NDArray[Any]  # a column: levels from 0 with −1 for a gap, or floats with NaN


def require_counts(numbers: FloatArray, name: str, distribution: str) -> None:
    """Raise unless a column holds only gaps and whole numbers from 0 up."""
    if (wrong := (numbers < 0) | (numbers % 1 > 0) | (numbers > 1e15)).any():
        raise InputError(
            f"Column {name!r} has {numbers[wrong.argmax()]:g} in data row {wrong.argmax() + 1:,}, and {distribution} "
            "needs counts: whole numbers from 0 to 1e15. Mend the cell, or model the column as Gaussian."
        )


def is_gap(values: Values) -> BoolArray:
    """Say which cells of a column are gaps."""
    return np.isnan(values) if values.dtype.kind == "f" else values < 0


def _spread(codes: IntArray) -> int:
    """Return the width of a range that holds these codes and −1. Gaps and unknown symbols are negative."""
    return int(codes.max(initial=-1)) - int(codes.min(initial=-1)) + 1


class Data(NamedTuple):
    """The variables' columns in their order, and any words."""

    n_rows: int
    columns: Sequence[Values] = ()
    words: Any = None  # a sparse (rows, words) array of counts

    @property
    def has_numbers(self) -> bool:
        """Whether any column is not a category."""
        return any(column.dtype.kind == "f" for column in self.columns)

    def take(self, rows: IntArray | slice) -> "Data":
        """Return these rows."""
        n_rows = len(range(self.n_rows)[rows] if isinstance(rows, slice) else rows)
        return Data(n_rows, [column[rows] for column in self.columns], None if self.words is None else self.words[rows])

    def blank(self) -> BoolArray:
        """Say which rows hold nothing."""
        blank = np.ones(self.n_rows, bool) if self.words is None else np.diff(self.words.indptr) == 0
        for column in self.columns:
            blank &= is_gap(column)
        return blank

    def with_gaps_of(self, other: "Data") -> "Data":
        """Return these rows without the cells that as many other rows lack."""
        columns = [
            np.where(is_gap(theirs), theirs, ours) for ours, theirs in zip(self.columns, other.columns, strict=True)
        ]
        return self._replace(columns=columns)

    def distinct(self, *others: IntArray) -> tuple[IntArray, IntArray]:
        """Return the first of each kind of row, and each row's kind. `others` are codes that must agree too."""
        everyone = np.arange(self.n_rows)
        if self.words is not None:
            return everyone, everyone
        keys = np.zeros(self.n_rows, np.int64)
        span = 1
        numbers_first = sorted(self.columns, key=lambda column: column.dtype.kind != "f")  # they may end the search
        for column in (*numbers_first, *others):
            codes: Any = pd.factorize(column)[0] if column.dtype.kind == "f" else column
            if (size := _spread(codes)) > self.n_rows:
                size = _spread(codes := pd.factorize(codes)[0])
            if size > self.n_rows:  # no two rows agree even here
                return everyone, everyone
            if span * size >= 2**62:
                keys = pd.factorize(keys)[0]
                span = self.n_rows
            keys *= size
            keys += codes
            span *= size
        kinds, found = pd.factorize(keys)
        firsts = np.empty(len(found), np.int64)
        firsts[kinds[::-1]] = everyone[::-1]
        return firsts, kinds
