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

from latentia.core.arrays import FloatArray, IntArray

SIGNIFICANT = 0.05  # the false discovery rate
_POINTS = 80
FEW_TIMES = 12  # up to so many distinct times, each gets its own mean and nothing is smoothed
MOST_CURVES = 6  # of groups, in one chart
MOVES = "rose", "fell", "peaked", "dipped", "varied"
NO_CHANGE, NOT_TESTED = "no clear change", "too few to tell"
_THIN, _FEW_DOCUMENTS = 0.3, 5  # no curve is drawn where the window has less of its usual weight, and fewer documents
_MOST_KNOTS = 12


class Mean(NamedTuple):
    """A weighted mean of each topic's share."""

    value: FloatArray  # (topics,)
    errors: FloatArray  # (units, topics): each unit's part in the estimate's error
    units: IntArray
    freedom: float

    def variance(self) -> FloatArray:
        """Return the square of each topic's standard error."""
        return np.einsum("ut,ut->t", self.errors, self.errors)

    def interval(self) -> tuple[FloatArray, FloatArray]:
        """Return 95% bounds, which with barely more than one unit are those of any share."""
        margin = stdtrit(self.freedom, 0.975) * np.sqrt(self.variance()) if self.freedom >= 0.5 else 1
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
    q: FloatArray  # (topics,): of any change, adjusted for the number of tests
    verdicts: list[str]  # one of `MOVES`, `NO_CHANGE` or `NOT_TESTED`
    turns: list[float | None]  # when each topic peaked or dipped

    @property
    def is_tested(self) -> bool:
        """Whether there were enough units for a change to show."""
        return NOT_TESTED not in self.verdicts


def time_hats(at: FloatArray, times: FloatArray, n_knots: int) -> FloatArray:
    """Return the columns of a piecewise-linear curve, which add up to 1. The knots are quantiles of `times`."""
    n_knots = min(max(n_knots, 2), _MOST_KNOTS)
    distinct = np.unique(times)
    knots = distinct if len(distinct) <= n_knots else np.unique(np.quantile(times, np.linspace(0, 1, n_knots)))
    return np.array([np.interp(at, knots, hat) for hat in np.eye(len(knots))]).T


def weighted_mean(shares: FloatArray, weights: FloatArray, units: IntArray) -> Mean:
    """Return the mean of `shares` over the documents that have a weight."""
    rows = np.flatnonzero(weights)
    present, codes = np.unique(units[rows], return_inverse=True)
    by_unit = scipy.sparse.csr_array((weights[rows] / weights.sum(), (codes, rows)), (len(present), len(weights)))
    sums = by_unit @ shares
    mass = by_unit.sum(axis=1)[:, None]
    value = sums.sum(axis=0)
    # A heavy unit pulls the mean towards itself, which shrinks its residual by about √(1 − mass).
    errors = sums  # changed in place, since it can be as large as the shares
    errors -= mass * value
    errors /= np.sqrt(np.maximum(1 - mass, 1e-12))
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
    variance = first.variance() + second.variance() - 2 * shared
    return 2 * stdtr(freedom, -np.abs(first.value - second.value) / np.sqrt(np.maximum(variance, 1e-18)))


def _thirds(times: FloatArray) -> IntArray:
    """Number the documents' periods 0 to 2, or 0 and 1, never splitting one time between two."""
    _, places, repeats = np.unique(times, return_inverse=True, return_counts=True)
    thirds = (3 * (np.cumsum(repeats) - repeats / 2) / len(times)).astype(int)
    thirds[0], thirds[-1] = 0, 2
    return np.unique(thirds, return_inverse=True)[1][places]


def _peak_height(levels: FloatArray, mean: FloatArray, low: FloatArray, high: FloatArray) -> float:
    """Return how far a curve's maximum stands above its higher end, or 0 if that is no clear turn.

    The curve must go half of the way back. And either the middle period stands well clear of both others, or the
    maximum's interval stands clear of the ends'.
    """
    top, (far, near) = mean.argmax(), np.sort(mean[[0, -1]])
    stands_clear = levels[len(levels) // 2] > levels[[0, -1]].max() + np.ptp(levels) / 4
    is_clear = stands_clear or low[top] > high[[0, -1]].max()
    return float(mean[top] - near) if is_clear and 2 * (mean[top] - near) > mean[top] - far else 0


def name_change(levels: FloatArray, mean: FloatArray, low: FloatArray, high: FloatArray) -> tuple[str, int | None]:
    """Name a change by the curve that is drawn, and return where it turns. `levels` are the periods' means."""
    peak, dip = _peak_height(levels, mean, low, high), _peak_height(-levels, -mean, -high, -low)
    if peak > 2 * dip:
        return "peaked", int(mean.argmax())
    if dip > 2 * peak:
        return "dipped", int(mean.argmin())
    gain = mean[-1] - mean[0]
    if peak or 3 * abs(gain) < np.ptp(mean) or gain * (levels[-1] - levels[0]) <= 0:
        return "varied", None
    return "rose" if gain > 0 else "fell", None


def _periods_p(means: list[Mean]) -> FloatArray:
    """Test whether any two periods differ, with Bonferroni's correction."""
    p = np.array([_difference_p(*pair) for pair in itertools.combinations(means, 2)])
    return p.min(axis=0) * len(p)


def _extremes_p(mean: FloatArray, variance: FloatArray, freedom: FloatArray) -> FloatArray:
    """Test each curve's highest point against its lowest, corrected for all pairs. Periods miss a short spike."""
    ends = np.array([mean.argmax(axis=0), mean.argmin(axis=0)])
    topics = np.arange(mean.shape[1])
    ratios = np.ptp(mean, axis=0) / np.sqrt(variance[ends, topics].sum(axis=0) + 1e-18)
    least = freedom[ends].min(axis=0)
    return np.where(least >= 1, len(mean) * len(mean) * stdtr(np.maximum(least, 1), -ratios), np.inf)


def find_trends(shares: FloatArray, times: FloatArray, units: IntArray) -> Trends:
    """Smooth the shares with a Gaussian window, and compare the early, middle and late thirds of the documents."""
    points = np.unique(times)
    bandwidth = 0.0
    if len(points) > FEW_TIMES:
        bandwidth = float(np.ptp(times) * np.clip(2 / len(np.unique(units)), 1 / 50, 1 / 5))
        grid = np.linspace(points[0], points[-1], _POINTS)
        points = grid[[np.abs(points - time).min() <= bandwidth for time in grid]]  # no curve where there is no text

    def window(time: float) -> FloatArray:
        distances = (times - time) / (bandwidth or 1e-12)
        return np.exp(-0.5 * np.minimum(distances**2, 100)) * (np.abs(distances) < 3)

    support = np.array([window(time).sum() for time in points])
    if bandwidth:
        points = points[support >= min(_THIN * np.median(support), _FEW_DOCUMENTS)]
    curve, variances, freedoms = [], [], []
    for point in (weighted_mean(shares, window(time), units) for time in points):
        curve.append((point.value, *point.interval()))
        variances.append(point.variance())
        freedoms.append(point.freedom)
    mean, low, high = np.clip(curve, 0, 1).transpose(1, 0, 2)
    thirds = _thirds(times)
    members = [thirds == period for period in range(thirds.max() + 1)]
    means = [weighted_mean(shares, member.astype(float), units) for member in members]
    periods = [(float(times[member].min()), float(times[member].max())) for member in members]
    levels = np.array([each.value for each in means])
    p = np.minimum(_periods_p(means), _extremes_p(mean, np.array(variances), np.array(freedoms)))
    q = false_discovery_rates(np.minimum(2 * p, 1))
    is_tested = sum(each.freedom >= 1 for each in means) > 1 or (q < 1).any()
    verdicts = [NO_CHANGE if is_tested else NOT_TESTED] * len(q)
    turns: list[float | None] = [None] * len(q)
    for topic in np.flatnonzero(q <= SIGNIFICANT):
        verdicts[topic], turn = name_change(levels[:, topic], mean[:, topic], low[:, topic], high[:, topic])
        if turn is not None:
            turns[topic] = float(times[np.abs(times - points[turn]).argmin()])  # a time that has documents
    return Trends(points, mean, low, high, bandwidth, periods, levels, q, verdicts, turns)
