"""A panel's states by wave: the mean posterior of the sequences that have a row at each time."""

from typing import Any

import numpy as np
import pandas as pd

from latentia.core.arrays import FloatArray, IntArray, ranges
from latentia.hmm.model import Decoded, HiddenMarkovModel
from latentia.hmm.reading.sequences import Sequences
from latentia.io.table import name_list

WAVES = "waves.csv"
_LEAST_PER_WAVE = 5  # sequences, on average


def present_steps(sequences: Sequences) -> IntArray:
    """Return the steps that have a row in the input."""
    places = sequences.order.places
    return np.arange(len(sequences.steps.rows)) if places is None else np.flatnonzero(places >= 0)


def time_cells(sequences: Sequences, steps: IntArray) -> Any:
    """Return the times of present steps as the input has them. Those of several columns are joined."""
    order, cells = sequences.order, sequences.source.sheet.table.cells
    first, *others = (
        cells[name].iloc[steps if order.places is None else order.places[steps]].reset_index(drop=True)
        for name in name_list(order.roles.time or "", cells.columns)
    )
    return first.astype(str).str.cat([other.astype(str) for other in others], sep=" ") if others else first


class Waves:
    """The waves in their order. Without a time, they are the steps of each sequence, counted from 0."""

    def __init__(self, sequences: Sequences) -> None:
        order = sequences.order
        lengths = np.diff(order.offsets)
        self.steps = present_steps(sequences)
        numbers = ranges(0 * lengths, lengths)[self.steps]
        times = order.times.values[self.steps] if order.times else numbers
        keys = times
        if order.times and not order.has_whole_times:  # such as a year and a week, of which `times` has the year
            codes = pd.factorize(time_cells(sequences, self.steps))[0]
            usual_steps = np.bincount(codes, numbers) / np.bincount(codes)
            first_times = np.bincount(codes, times) / np.bincount(codes)
            keys = np.argsort(np.lexsort((usual_steps, first_times.round(6))))[codes]
        _, firsts, self.codes = np.unique(keys, return_index=True, return_inverse=True)
        self.times: FloatArray = times[firsts].astype(float)
        self.labels = np.asarray(time_cells(sequences, self.steps[firsts])) if order.times else numbers[firsts]
        self.sizes = np.bincount(self.codes)

    def shares(self, decoded: Decoded) -> FloatArray:
        """Return each state's share of each wave, as (waves, states)."""
        sums = [np.bincount(self.codes, own[self.steps]) for own in decoded.posterior.states.T]
        return np.column_stack(sums) / self.sizes[:, None]


def is_panel(sequences: Sequences) -> bool:
    """Say whether the rows of a table follow many subjects through the same times."""
    order = sequences.order
    if sequences.source.tokens or len(order.offsets) <= _LEAST_PER_WAVE or not (order.names or order.times):
        return False
    sizes = Waves(sequences).sizes
    return len(sizes) > 1 and sizes.mean() >= _LEAST_PER_WAVE


def wave_table(model: HiddenMarkovModel, decoded: Decoded) -> pd.DataFrame:
    """Return a row for each wave and state."""
    waves = Waves(decoded.sequences)
    columns = {
        "wave": np.repeat(waves.labels, model.k),
        "state": np.tile(model.states, len(waves.sizes)),
        "share": waves.shares(decoded).ravel(),
        "n_sequences": np.repeat(waves.sizes, model.k),
    }
    return pd.DataFrame(columns)
