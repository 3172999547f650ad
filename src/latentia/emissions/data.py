"""Rows of mixed observations, before any model has seen them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy

from latentia.core.arrays import BoolArray, FloatArray, IntArray
from latentia.core.errors import InputError


def require_counts(numbers: FloatArray, place: str) -> None:
    """Raise unless these are gaps and whole numbers from 0 up, which a Poisson distribution can give."""
    if (wrong := (numbers < 0) | (numbers % 1 > 0) | (numbers > 1e15)).any():
        raise InputError(
            f"{place} has {numbers[wrong.argmax()]:g} in data row {wrong.argmax() + 1:,}, and Poisson needs counts: "
            "whole numbers from 0 to 1e15. Mend the cell, or model the column as Gaussian."
        )


def _spread(codes: IntArray) -> int:
    """Return the width of a range that holds these codes and −1. Gaps and unknown symbols are negative."""
    return int(codes.max(initial=-1)) - int(codes.min(initial=-1)) + 1


class Data(NamedTuple):
    """Columns by distribution, each a flat array."""

    n_rows: int
    categories: Sequence[IntArray] = ()  # levels from 0; −1 is a gap
    gaussians: Sequence[FloatArray] = ()  # NaN is a gap
    poissons: Sequence[FloatArray] = ()
    words: Any = None  # a sparse (rows, words) array of counts

    def take(self, rows: IntArray | slice) -> "Data":
        """Return these rows."""
        kinds: Any = ([column[rows] for column in kind] for kind in (self.categories, self.gaussians, self.poissons))
        return Data(len(range(self.n_rows)[rows] if isinstance(rows, slice) else rows), *kinds)._replace(
            words=None if self.words is None else self.words[rows]
        )

    def blank(self) -> BoolArray:
        """Say which rows hold nothing."""
        blank = np.ones(self.n_rows, bool) if self.words is None else np.diff(self.words.indptr) == 0
        for codes in self.categories:
            blank &= codes < 0
        for numbers in (*self.gaussians, *self.poissons):
            blank &= np.isnan(numbers)
        return blank

    def constants(self) -> FloatArray:
        """Return the part of each row's log-likelihood that no parameter changes: Poisson's −log x!."""
        return sum((-scipy.special.gammaln(np.nan_to_num(x) + 1) for x in self.poissons), np.zeros(self.n_rows))

    def distinct(self, *others: IntArray) -> tuple[IntArray, IntArray]:
        """Return the first of each kind of row, and each row's kind. `others` are codes that must agree too."""
        everyone, keys, span = np.arange(self.n_rows), np.zeros(self.n_rows, np.int64), 1
        if self.words is not None:
            return everyone, everyone
        for column in (*self.gaussians, *self.poissons, *self.categories, *others):
            codes: Any = pd.factorize(column)[0] if column.dtype.kind == "f" else column
            if (size := _spread(codes)) > self.n_rows:
                size = _spread(codes := pd.factorize(codes)[0])
            if size > self.n_rows:  # no two rows agree even here
                return everyone, everyone
            if span * size >= 2**62:
                keys, span = pd.factorize(keys)[0], self.n_rows
            keys *= size
            keys += codes
            span *= size
        kinds, found = pd.factorize(keys)
        firsts = np.empty(len(found), np.int64)
        firsts[kinds[::-1]] = everyone[::-1]
        return firsts, kinds
