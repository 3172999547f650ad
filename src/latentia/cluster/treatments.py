"""What is done to a column of numbers before it is scaled: a logarithm, and a limit on wild values.

A column's *core* is what is left without its few highest and lowest values: 3% of the rows at each end, and at most
the root of their number. A value is *wild* if it lies more than the core's width outside the core, which in a normal
column is about six standard deviations from the mean. It then counts as the core's nearest end.
"""

import math
from typing import NamedTuple

import numpy as np

from latentia.core.arrays import BoolArray, FloatArray

_FEWEST = 20  # values; of fewer, none can be called wild, nor their shape skewed
_TAIL = 0.03
_SKEWED = 0.8  # beyond what chance gives, with the tails moved to the core's ends
_OVERDONE = -0.5  # the skewness of logarithms that have made a tail of the small values
_LARGEST_EXPONENT = 700


class Treatment(NamedTuple):
    """One column's rule. Where the core has no width, no value is wild."""

    offset: float | None = None  # the column is taken as log(x + offset)
    low: float = 0.0  # the core's ends, in the original units
    high: float = 0.0

    def forward(self, values: FloatArray) -> FloatArray:
        """Take any logarithm."""
        return values if self.offset is None else np.log(values + self.offset)

    def back(self, values: FloatArray) -> FloatArray:
        """Undo any logarithm."""
        return values if self.offset is None else np.exp(np.minimum(values, _LARGEST_EXPONENT)) - self.offset

    def wild(self, values: FloatArray) -> BoolArray:
        """Say which values are wild. Infinity is not, so that it is refused as it is anywhere else."""
        if self.low == self.high:
            return np.zeros(len(values), bool)
        low, high = self.forward(np.array([self.low, self.high]))
        floor, ceiling = self.back(np.array([2 * low - high, 2 * high - low]))
        return ((values <= floor) | (values >= ceiling)) & np.isfinite(values)

    def apply(self, values: FloatArray) -> FloatArray:
        """Return the values with the wild ones at the core's ends, and in logarithms if the column is."""
        if (wild := self.wild(values)).any():
            values = np.where(wild, np.clip(values, self.low, self.high), values)
        return self.forward(values)


def _skewness(values: FloatArray) -> float:
    centred = (values - values.mean()) / (np.ptp(values) or 1)
    squares = centred * centred
    return float((squares * centred).mean() / (squares.mean() ** 1.5 or 1))


def _offset(core: FloatArray, least: float | None) -> float | None:
    """Return what to add before a logarithm, or None unless one removes most of a strong skew.

    It does not where the skew comes from a small group far from a large one. Zeros need an offset, which starts at the
    `least` value above them, and so do values that crowd towards zero, or these would become the tail.
    """
    skewness = _skewness(core)
    if core[0] < 0 or skewness < _SKEWED + 2 / math.sqrt(len(core)):
        return None
    powers = range(math.floor(math.log10(least or core[0])), math.ceil(math.log10(core[-1])) + 1)
    offsets = [float(f"{step}e{power}") for power in powers for step in (1, 3)]
    for offset in offsets if least else [0.0, *offsets]:
        if (left := _skewness(np.log(core + offset))) > _OVERDONE:
            return offset if left < 0.6 * skewness else None
    return None


def learn_treatment(values: FloatArray, sample: FloatArray, may_log: bool) -> Treatment:
    """Return the rule for a column, whose shape is judged on a sample of it."""
    present = np.sort(sample[~np.isnan(sample)])
    if len(present) < _FEWEST:
        return Treatment()
    n_tail = math.ceil(len(present) * min(_TAIL, 1 / math.sqrt(max(len(values), len(present)))))
    low, high = float(present[n_tail]), float(present[-1 - n_tail])
    if not may_log or low == high or low < 0:
        return Treatment(None, low, high)
    least = float(values[values > 0].min()) if (values == 0).any() else None
    return Treatment(_offset(present.clip(low, high), least), low, high)
