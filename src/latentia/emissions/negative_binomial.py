"""Counts that vary more than Poisson's: with mean μ and dispersion α, the variance is μ + α μ².

With the shape θ = 1 / α,

    p(x) = Γ(x + θ) / (Γ(θ) x!) × (θ / (θ + μ))^θ × (μ / (θ + μ))^x

No few sums are sufficient for θ, so the statistics are the weighted histogram of the counts. A small count has a
bin of its own. A larger one is shared among the Chebyshev nodes of its octave by their interpolating polynomials,
so a column has at most some 600 statistics, and the M step's sums are still right to about nine digits.

The M step takes μ as the mean. If the variance is no larger, the best α is 0, which is Poisson's distribution.
Otherwise θ is the one root of E[ψ(x + θ) − ψ(θ)] = log(1 + μ / θ).
"""

import functools

import numpy as np
import scipy

from latentia.core.arrays import BoolArray, FloatArray, IntArray
from latentia.emissions.base import BOUNDARY, TRACE, EmissionParameters, TabulatedEmission
from latentia.emissions.data import Data, Values, require_counts
from latentia.emissions.items import Item, Numeric, mixed_moments, with_spread

_EXACT = 32  # counts below this have their own bins
_NODES = 1.5 - 0.5 * np.cos(np.pi * (np.arange(12) + 0.5) / 12)  # of the octave from 1 to 2
_HEADROOM = 16  # times the largest count: a table drawn from the model, for a test, may have larger ones
_LEAST_SHAPE, _MOST_SHAPE = 1e-12, 1e24
_STIRLING_FROM = 100  # for a larger θ, Γ and ψ would cancel, and their series are exact enough


def _log_density(means: FloatArray, dispersions: FloatArray, counts: FloatArray) -> FloatArray:
    gammaln = scipy.special.gammaln
    shapes = 1 / np.maximum(dispersions, 1 / _MOST_SHAPE)
    sums = counts + shapes
    series = (sums - 0.5) * np.log1p(counts / shapes) - counts
    series += (1 / sums - 1 / shapes) / 12 - (1 / sums**3 - 1 / shapes**3) / 360
    direct = gammaln(sums) - gammaln(shapes) - counts * np.log(shapes)
    rising = np.where(shapes < _STIRLING_FROM, direct, series)  # log Γ(x + θ) / (Γ(θ) θ^x)
    return rising + counts * np.log(np.maximum(means, TRACE)) - sums * np.log1p(means / shapes) - gammaln(counts + 1)


def _digamma_rise(counts: FloatArray, shapes: FloatArray) -> FloatArray:
    """Return ψ(x + θ) − ψ(θ)."""
    sums = counts + shapes
    series = np.log1p(counts / shapes) + counts / (2 * shapes * sums)
    series += (1 / shapes**2 - 1 / sums**2) / 12 - (1 / shapes**4 - 1 / sums**4) / 120
    direct = scipy.special.digamma(sums) - scipy.special.digamma(shapes)
    return np.where(shapes < _STIRLING_FROM, direct, series)


def _scores(counts: FloatArray, means: FloatArray, dispersions: FloatArray) -> FloatArray:
    """Return the log-density's derivatives by log μ and by log α: (counts, 2, classes)."""
    shapes = 1 / np.maximum(dispersions, 1 / _MOST_SHAPE)
    by_mean = shapes * (counts[:, None] - means) / (shapes + means)
    by_dispersion = by_mean - shapes * (_digamma_rise(counts[:, None], shapes) - np.log1p(means / shapes))
    return np.stack([by_mean, by_dispersion], axis=1)


def _slope(counts: FloatArray, histograms: FloatArray, means: FloatArray, shapes: FloatArray) -> FloatArray:
    """Return the mean log-likelihood's derivative by θ, times a positive factor that keeps it from flattening out."""
    terms = histograms * _digamma_rise(counts, shapes)
    expected = terms.cumsum(axis=0)[-1]  # in order, so that no class's rounding depends on how many there are
    return (expected - np.log1p(means / shapes)) * shapes * (means + shapes)


def _best_shapes(counts: FloatArray, histograms: FloatArray, means: FloatArray, guesses: FloatArray) -> FloatArray:
    """Find each class's root in log θ by the secant method, bisecting wherever that would leave the bracket."""
    low, high = np.log([[_LEAST_SHAPE], [_MOST_SHAPE]]).repeat(len(means), axis=1)
    points = np.log(np.clip(guesses, _LEAST_SHAPE, _MOST_SHAPE))
    last_points, last_slopes = np.full((2, len(means)), np.nan)
    which = np.arange(len(means))  # those that have not converged
    for step in range(100):
        point = points[which]
        slope = _slope(counts, histograms[:, which], means[which], np.exp(point))
        low[which] = np.where(slope >= 0, point, low[which])
        high[which] = np.where(slope <= 0, point, high[which])
        with np.errstate(divide="ignore", invalid="ignore"):
            secant = slope * (last_points[which] - point) / (slope - last_slopes[which])
        proposal = point + (np.clip(secant, -2, 2) if step else 0.2 * np.sign(slope))
        trusted = (low[which] <= proposal) & (proposal <= high[which]) & (step < 40)
        points[which] = np.where(trusted, proposal, (low[which] + high[which]) / 2)
        last_points[which] = point
        last_slopes[which] = slope
        which = which[np.abs(points[which] - point) > 1e-7]
        if not len(which):
            break
    return np.exp(points)


def _refit_column(bins: FloatArray, histograms: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return each class's mean and dispersion."""
    filled = histograms.any(axis=1)
    counts = bins[filled, None]
    histograms = histograms[filled] / np.maximum(histograms.sum(axis=0), TRACE)
    histograms = np.clip(histograms, -1e6, 1e6)  # only extrapolated ones can be so large
    means = np.clip((histograms * counts).sum(axis=0), 0, 1e16)
    excess = (histograms * (counts - means) ** 2).sum(axis=0) - means
    dispersions = np.zeros(len(means))
    wide = (excess > 0) & (means > 0)
    if wide.any():
        by_moments = means[wide] ** 2 / excess[wide]
        dispersions[wide] = 1 / _best_shapes(counts, histograms[:, wide], means[wide], by_moments)
    return means, dispersions


class CountColumn:
    """A block of one column, by its distinct counts."""

    def __init__(self, values: FloatArray, n_octaves: int) -> None:
        self.n_octaves = n_octaves
        distinct, self.kinds = np.unique(values, return_inverse=True)  # gaps are one kind, which comes last
        self.counts = distinct[~np.isnan(distinct)]

    @functools.cached_property
    def binning(self) -> "scipy.sparse.csr_array":
        """The (bins, distinct counts) matrix of each count's part in each bin."""
        small = np.flatnonzero(self.counts < _EXACT)
        large = np.flatnonzero(self.counts >= _EXACT)
        octaves = np.minimum(np.log2(self.counts[large] / _EXACT).astype(np.int64), self.n_octaves - 1)
        places = np.minimum(self.counts[large] / (_EXACT * 2.0**octaves), 2)
        # Lagrange's polynomials, from the discrete orthogonality of Chebyshev's.
        at_counts, at_nodes = (np.polynomial.chebyshev.chebvander(2 * x - 3, len(_NODES) - 1) for x in (places, _NODES))
        parts = (2 * np.einsum("cd,nd->cn", at_counts, at_nodes) - 1) / len(_NODES)
        nodes = _EXACT + len(_NODES) * octaves[:, None] + np.arange(len(_NODES))
        rows = np.append(self.counts[small].astype(np.int64), nodes)
        columns = np.append(small, large.repeat(len(_NODES)))
        shape = _EXACT + len(_NODES) * self.n_octaves, len(self.counts) + 1
        return scipy.sparse.csr_array((np.append(np.ones(len(small)), parts), (rows, columns)), shape)

    @functools.cached_property
    def grouping(self) -> "scipy.sparse.csr_array":
        """The (distinct counts and the gap, rows) matrix that adds up the rows of each."""
        n_rows = len(self.kinds)
        return scipy.sparse.csr_array(
            (np.ones(n_rows), (self.kinds, np.arange(n_rows))), (len(self.counts) + 1, n_rows)
        )


class NegativeBinomial(TabulatedEmission[list[CountColumn]]):
    """A mean and a dispersion for each column."""

    title = "negative binomial"
    ranges = {"count_means": (0, 2e16), "dispersions": (0, 2 / _LEAST_SHAPE)}
    location = "count_means"
    _bins: list[FloatArray] | None = None  # of each column; only a model that is being fitted needs them

    @classmethod
    def check_values(cls, values: Values, name: str) -> None:
        require_counts(values, name, f"a {cls.title}")

    def learn_constants(self, data: Data) -> None:
        self._bins = []
        for counts in self.columns(data):
            largest = max(np.nan_to_num(counts).max(initial=0), _EXACT)
            octaves = 2.0 ** np.arange(np.ceil(np.log2(_HEADROOM * largest / _EXACT)))
            self._bins.append(np.append(np.arange(_EXACT), _EXACT * np.outer(octaves, _NODES)))

    @property
    def bins(self) -> list[FloatArray]:
        """The counts that each column's statistics stand for."""
        return self._bins or [np.arange(_EXACT, dtype=float)] * len(self.places)

    @property
    def signed(self) -> BoolArray:
        return np.concatenate(self.bins) >= _EXACT

    def prepare(self, data: Data) -> list[CountColumn]:
        pairs = zip(self.columns(data), self.bins, strict=True)
        return [CountColumn(values, (len(bins) - _EXACT) // len(_NODES)) for values, bins in pairs]

    def add_log_likelihoods(self, rows: list[CountColumn], parameters: EmissionParameters, table: FloatArray) -> None:
        for column, means, dispersions in zip(rows, parameters["count_means"], parameters["dispersions"], strict=True):
            logs = np.zeros((len(column.counts) + 1, len(means)))  # the last row is the gaps'
            logs[:-1] = _log_density(means, dispersions, column.counts[:, None])
            table += logs.take(column.kinds, axis=0)

    def statistics(
        self, rows: list[CountColumn], shares: FloatArray, parameters: EmissionParameters | None
    ) -> FloatArray:
        shares = np.ascontiguousarray(shares)
        return np.vstack([column.binning @ (column.grouping @ shares) for column in rows])

    def refit(self, statistics: FloatArray, alpha: float) -> EmissionParameters:
        means, dispersions = zip(*map(_refit_column, self.bins, self._histograms(statistics)), strict=True)
        return {"count_means": np.array(means), "dispersions": np.array(dispersions)}

    def _histograms(self, statistics: FloatArray) -> list[FloatArray]:
        return np.split(statistics, np.cumsum(list(map(len, self.bins)))[:-1])

    def free_coordinates(self, parameters: EmissionParameters, sizes: FloatArray) -> BoolArray:
        """The coordinates are each column's log μ and log α. An α that adds nothing to the variance is held."""
        means = parameters["count_means"]
        counted = means * sizes > BOUNDARY
        wider = counted & (means * parameters["dispersions"] > 1e-4)
        return np.stack([counted, wider], axis=1).reshape(-1, len(sizes))

    def moved(self, parameters: EmissionParameters, steps: FloatArray) -> EmissionParameters:
        return {
            "count_means": parameters["count_means"] * np.exp(steps[::2]),
            "dispersions": parameters["dispersions"] * np.exp(steps[1::2]),
        }

    def scores(self, data: Data, parameters: EmissionParameters) -> FloatArray:
        columns = map(_scores, self.columns(data), parameters["count_means"], parameters["dispersions"])
        return np.nan_to_num(np.concatenate(list(columns), axis=1))

    def gradient(self, statistics: FloatArray, parameters: EmissionParameters, alpha: float) -> FloatArray:
        columns = map(_scores, self.bins, parameters["count_means"], parameters["dispersions"])
        pairs = zip(columns, self._histograms(statistics), strict=True)
        return np.vstack([(scores * histograms[:, None]).sum(axis=0) for scores, histograms in pairs])

    def draw(self, parameters: EmissionParameters, classes: IntArray, generator: np.random.Generator) -> list[Values]:
        shapes = 1 / np.maximum(parameters["dispersions"][:, classes], 1 / _MOST_SHAPE)
        rates = generator.gamma(shapes, parameters["count_means"][:, classes] / shapes)
        return list(generator.poisson(np.minimum(rates, 1e18)).astype(float))

    def items(self, parameters: EmissionParameters, weights: FloatArray) -> list[Item]:
        items = []
        columns = zip(self.variables, parameters["count_means"], parameters["dispersions"], strict=True)
        for variable, means, dispersions in columns:
            variances = means + dispersions * means**2
            mean, variance = mixed_moments(means, variances, weights)
            item = Item(
                name=variable.name,
                rows=("mean", "dispersion"),
                values=np.array([means, dispersions]),
                overall=np.array([mean, np.maximum(variance - mean, 0) / (mean**2 + TRACE)]),
                divergences=(means - mean) ** 2 / (variance + TRACE) / 2,
                numeric=Numeric(means, variances, functools.partial(_log_density, means, dispersions), counts=True),
            )
            items.append(with_spread(item, weights))
        return items
