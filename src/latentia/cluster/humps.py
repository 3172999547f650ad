"""Looking for two humps with a valley between them, in each column and along the principal components.

If values have one hump, no stretch of them is emptier than both a stretch to its left and one to its right, however
long their tails are. So stretches of many widths are compared, each pair by the likelihood ratio of a binomial. The
valley's depth is the lesser of its two comparisons, in standard errors.
"""

import math
from typing import NamedTuple

import numpy as np

from latentia.core.arrays import FloatArray

_BINS = 36
_WIDTHS = 3, 4, 6, 8, 12, 18  # of a stretch, in bins
_TRIMMED = 0.005  # of the values at each end
_SHALLOW = 0.8  # a valley's height over a hump's, above which it is only a ripple
_SMALLEST = 0.02  # of the values, in a hump
_BY_CHANCE = 3.8  # the depth that uniform values, the worst case, reach once in about 100 samples
_TAIL = 2.1  # what a squared depth must gain to be e times as rare
_MOST_COLUMNS, _MOST_COMPONENTS = 100, 10

_STARTS, _ENDS = np.array([(start, start + width) for width in _WIDTHS for start in range(_BINS - width + 1)]).T
_SPANS = _ENDS - _STARTS
_IS_LEFT = _ENDS[None, :] <= _STARTS[:, None]  # (valleys, humps)


class Humps(NamedTuple):
    """Where there are two humps."""

    column: int | None  # None for a principal component


def valley_depth(values: FloatArray) -> float:
    """Return how many standard errors the deepest valley lies below its lower side."""
    low, high = np.quantile(values, [_TRIMMED, 1 - _TRIMMED], method="nearest")
    if high - low <= 1e-9 * max(abs(low), abs(high)):
        return 0.0
    below = np.searchsorted(np.sort(values), np.linspace(low, np.nextafter(high, np.inf), _BINS + 1))
    counts = below[_ENDS] - below[_STARTS] + 1e-9
    heights = counts / _SPANS
    own = counts * np.log(heights)
    both = counts[:, None] + counts
    deviances = 2 * (own[:, None] + own - both * np.log(both / (_SPANS[:, None] + _SPANS)))
    deviances *= (heights[:, None] < _SHALLOW * heights) & (counts >= _SMALLEST * len(values))
    left = (deviances * _IS_LEFT).max(axis=1)
    right = (deviances * _IS_LEFT.T).max(axis=1)
    return math.sqrt(np.minimum(left, right).max())


def unrounded(values: FloatArray, generator: np.random.Generator) -> FloatArray:
    """Spread equal values halfway to their neighbours, so that the spaces between whole numbers are no valleys."""
    distinct, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    if len(distinct) < 2:
        return values
    steps = np.diff(distinct)
    before = np.append(steps[0], steps)
    after = np.append(steps, steps[-1])
    most = 3 * np.minimum(before, after)  # a true valley beside a value is not filled in
    low = np.minimum(before, most)[places] / 2
    high = np.minimum(after, most)[places] / 2
    return values + np.where(counts[places] > 1, generator.uniform(-low, high), 0)


def find_humps(columns: FloatArray) -> Humps | None:
    """Return where these unrounded columns have the clearest humps, if chance does not explain those."""
    centred = columns - columns.mean(axis=0)
    spreads = centred.std(axis=0)
    widest = np.argsort(-spreads, kind="stable")[:_MOST_COLUMNS]
    widest = widest[spreads[widest] > 0]
    axes = [columns[:, at] for at in widest]
    if len(widest) > 1:
        scaled = centred[:, widest] / spreads[widest]
        variances, turn = np.linalg.eigh(scaled.T @ scaled)
        axes += list((scaled @ turn[:, variances > 1e-3 * len(scaled)][:, ::-1][:, :_MOST_COMPONENTS]).T)
    depths = np.array(list(map(valley_depth, axes)))
    if not axes or depths.max() ** 2 < _BY_CHANCE**2 + _TAIL * math.log(len(axes)):
        return None
    in_columns = depths[: len(widest)]
    return Humps(int(widest[in_columns.argmax()]) if in_columns.max() > _BY_CHANCE else None)
