"""How topics' shares move over time.

Every estimate is a weighted mean of documents' shares. Its variance is cluster-robust: residuals are
added up within a unit (a speaker, say, or else the document) before they are squared, and the
interval is Student's for the effective number of units behind the estimate.
"""

import itertools
from typing import NamedTuple

import numpy as np
import scipy.sparse
from scipy.special import stdtr, stdtrit

from latentia.core.arrays import BoolArray, FloatArray, IntArray

SIGNIFICANT = 0.05  # the false discovery rate
_POINTS = 80
_THIN = 0.3  # of the usual weight in the window: where there is less, the curve cannot show a turn
_FEW_TIMES = 12  # up to so many distinct times, each gets its own mean and nothing is smoothed


class Mean(NamedTuple):
    """A weighted mean of each topic's share."""

    value: FloatArray  # (topics,)
    errors: FloatArray  # (units, topics): each unit's part in the estimate's error
    units: IntArray
    freedom: float

    def interval(self) -> tuple[FloatArray, FloatArray]:
        """Return 95% bounds, which with barely more than one unit are those of any share."""
        margin = stdtrit(self.freedom, 0.975) * np.sqrt((self.errors**2).sum(axis=0)) if self.freedom >= 0.5 else 1
        return self.value - margin, self.value + margin


class Trends(NamedTuple):
    """Smoothed shares, and a verdict for each topic."""

    times: FloatArray  # (points,)
    mean: FloatArray  # (points, topics)
    low: FloatArray
    high: FloatArray
    bandwidth: float  # 0 if nothing was smoothed
    periods: list[tuple[float, float]]  # the early, the middle (if any) and the late documents
    period_means: FloatArray  # (periods, topics)
    q: FloatArray  # (topics,): of any difference between the periods, adjusted for the number of tests
    verdicts: list[str]  # rose, fell, peaked, dipped, or "no clear change"
    turns: list[float | None]  # when each topic peaked or dipped


def weighted_mean(shares: FloatArray, weights: FloatArray, units: IntArray) -> Mean:
    """Return the mean of `shares` over the documents that have a weight."""
    rows = np.flatnonzero(weights)
    present, codes = np.unique(units[rows], return_inverse=True)
    by_unit = scipy.sparse.csr_array((weights[rows] / weights.sum(), (codes, rows)), (len(present), len(weights)))
    sums, mass = by_unit @ shares, by_unit.sum(axis=1)[:, None]
    value = sums.sum(axis=0)
    # A heavy unit pulls the mean towards itself, which shrinks its residual by about √(1 − mass).
    errors = (sums - mass * value) / np.sqrt(np.maximum(1 - mass, 1e-12))
    return Mean(value, errors, present, float(1 / (mass**2).sum() - 1))


def false_discovery_rates(p: FloatArray) -> FloatArray:
    """Adjust p-values for their number, after Benjamini and Hochberg (1995).

    `scipy.stats` has this too, and takes half a second to import.
    """
    falling = np.argsort(p)[::-1]
    rates = np.empty(len(p))
    rates[falling] = np.minimum.accumulate(p[falling] * (len(p) / np.arange(len(p), 0, -1)))
    return rates


def _difference_p(first: Mean, second: Mean) -> FloatArray:
    """Test two means for equality. A unit that has documents in both counts once."""
    freedom = min(first.freedom, second.freedom)
    if freedom < 1:
        return np.ones(len(first.value))
    _, here, there = np.intersect1d(first.units, second.units, return_indices=True)
    shared = (first.errors[here] * second.errors[there]).sum(axis=0)
    variance = (first.errors**2).sum(axis=0) + (second.errors**2).sum(axis=0) - 2 * shared
    return 2 * stdtr(freedom, -np.abs(first.value - second.value) / np.sqrt(np.maximum(variance, 1e-18)))


def _thirds(times: FloatArray) -> IntArray:
    """Number the documents' periods 0 to 2, or 0 and 1, never splitting one time between two."""
    _, places, repeats = np.unique(times, return_inverse=True, return_counts=True)
    thirds = (3 * (np.cumsum(repeats) - repeats / 2) / len(times)).astype(int)
    thirds[0], thirds[-1] = 0, 2
    return np.unique(thirds, return_inverse=True)[1][places]


def _shape(levels: FloatArray) -> str:
    """Name a change from the periods' means. The middle must stand well clear of both ends to be a turn."""
    ends, middle, margin = levels[[0, -1]], levels[len(levels) // 2], np.ptp(levels) / 4
    if middle > ends.max() + margin or middle < ends.min() - margin:
        return "peaked" if middle > ends.max() else "dipped"
    return "rose" if ends[1] > ends[0] else "fell"


def _verdict(levels: FloatArray, times: FloatArray, curve: FloatArray, middle: BoolArray) -> tuple[str, float | None]:
    """Name a change and the time of its turn, from the periods' means and the curve's mean, low and high.

    A turn within the first or last third shows only on the curve, where it must undo half of the way there.
    """
    shape = _shape(levels)
    for name, sign, bound in ("peaked", 1, curve[1]), ("dipped", -1, curve[2]):
        mean = sign * curve[0]
        at, (far, near) = mean.argmax(), np.sort(mean[[0, -1]])
        if shape == name:
            return name, float(times[np.where(middle, mean, -np.inf).argmax() if middle.any() else at])
        if shape in ("rose", "fell") and sign * bound[at] > near and 2 * (mean[at] - near) > mean[at] - far:
            return name, float(times[at])
    return shape, None


def _change_q(means: list[Mean]) -> FloatArray:
    p = np.array([_difference_p(*pair) for pair in itertools.combinations(means, 2)])
    return false_discovery_rates(np.minimum(p.min(axis=0) * len(p), 1))


def find_trends(shares: FloatArray, times: FloatArray, units: IntArray) -> Trends:
    """Smooth the shares with a Gaussian window, and compare the early, middle and late thirds of the documents."""
    points, bandwidth = np.unique(times), 0.0
    if len(points) > _FEW_TIMES:
        bandwidth = float(np.ptp(times) * np.clip(2 / len(np.unique(units)), 1 / 50, 1 / 5))
        grid = np.linspace(points[0], points[-1], _POINTS)
        points = grid[[np.abs(points - time).min() <= bandwidth for time in grid]]  # no curve where there is no text

    def window(time: float) -> FloatArray:
        distances = (times - time) / (bandwidth or 1e-12)
        return np.exp(-0.5 * np.minimum(distances**2, 100)) * (np.abs(distances) < 3)

    estimates = (weighted_mean(shares, window(time), units) for time in points)
    mean, low, high = np.clip([(point.value, *point.interval()) for point in estimates], 0, 1).transpose(1, 0, 2)
    thirds = _thirds(times)
    members = [thirds == period for period in range(thirds.max() + 1)]
    means = [weighted_mean(shares, member.astype(float), units) for member in members]
    periods = [(float(times[member].min()), float(times[member].max())) for member in members]
    levels, q = np.array([each.value for each in means]), _change_q(means)
    support = np.array([window(time).sum() for time in points])
    firm = support >= _THIN * np.median(support)
    middle = (points > periods[0][1]) & (points < periods[-1][0])
    found = [
        _verdict(level, points[firm], curve, middle[firm]) if rate <= SIGNIFICANT else ("no clear change", None)
        for rate, level, curve in zip(q, levels.T, np.array([mean, low, high])[:, firm].transpose(2, 0, 1), strict=True)
    ]
    turns = [turn and float(times[np.abs(times - turn).argmin()]) for _, turn in found]  # a time that has documents
    return Trends(points, mean, low, high, bandwidth, periods, levels, q, [verdict for verdict, _ in found], turns)
