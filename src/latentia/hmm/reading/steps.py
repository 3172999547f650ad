"""Sequences as the passes take them: identical steps share a row."""

from typing import NamedTuple

import numpy as np

from latentia.core.arrays import FloatArray, IntArray
from latentia.data.design import Design
from latentia.emissions.data import Data


class StepCovariates(NamedTuple):
    """What governs the move out of each step. Steps that have the same covariates are of one kind."""

    design: Design
    values: FloatArray  # (kinds, covariates)
    matrix: FloatArray  # (kinds, columns), whitened
    kinds: IntArray  # (steps,) uint32


class Steps(NamedTuple):
    """Sequences, as places among their distinct observations."""

    data: Data
    rows: IntArray  # uint32
    offsets: IntArray
    labels: IntArray | None = None  # for each row, the state that it is held in, or −1
    guesses: FloatArray | None = None  # (rows, k): log-likelihoods of symbols that the model has not seen
    numbers: FloatArray | None = None  # the columns of `data` as one (rows, columns) array, if they came so
    covariates: StepCovariates | None = None

    @property
    def n_observed(self) -> int:
        """The number of steps that are not missing."""
        blank = self.data.blank()
        return len(self.rows) - (int(blank[self.rows].sum()) if blank.any() else 0)

    @classmethod
    def of(cls, data: Data, offsets: IntArray, labels: IntArray | None = None) -> "Steps":
        """Collapse identical steps, unless a sample shows that few are."""
        head = data.take(slice(2000))
        if data.has_numbers and len(head.distinct()[0]) > 0.9 * head.n_rows:
            return cls(data, np.arange(data.n_rows, dtype=np.uint32), offsets, labels)
        firsts, kinds = data.distinct(*([] if labels is None else [labels]))
        return cls(data.take(firsts), kinds.astype(np.uint32), offsets, None if labels is None else labels[firsts])
