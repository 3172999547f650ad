"""Independent categorical, Gaussian, Poisson and multinomial columns: their tables, and their weighted refit.

Every array here has a column for each class. Nothing mixes columns, so the classes of many starts can
lie side by side and be refitted in one call.
"""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy

from latentia.core.arrays import BoolArray, FloatArray, IntArray, offsets_of
from latentia.core.vector import DOUBLE_LANES, aligned_zeros, padded
from latentia.emissions.data import Data
from latentia.emissions.kernels import FIRST_LEVEL, GAP, Observations, score_rows, standardise, tally_rows

_TRACE = 1e-200  # added to counts, so that a class with none has even shares and not 0 / 0


class Emissions(NamedTuple):
    """The parameters, in the data's own units."""

    probabilities: FloatArray  # (the levels of all categories, classes)
    means: FloatArray  # (Gaussian columns, classes)
    variances: FloatArray
    rates: FloatArray  # (Poisson columns, classes)
    words: FloatArray  # (words, classes)

    def of(self, classes: Any) -> "Emissions":
        """Return these classes."""
        return Emissions(*(part[:, classes] for part in self))


def wide_zeros(n_rows: int, n_classes: int) -> FloatArray:
    """Return a table of zeros whose rows are whole vectors."""
    width = padded(n_classes, DOUBLE_LANES)
    return aligned_zeros(n_rows * width, float).reshape(n_rows, width)


def _ruler(numbers: FloatArray) -> tuple[float, float, float]:
    """Return a column's middle, its spread, and the least variance that a class may have in it.

    That is δ² / 2π, for the usual gap δ between neighbouring values. The density times δ is then at most
    1, so a class gains nothing by shrinking onto one value.
    """
    values = np.unique(sample := numbers[:: len(numbers) // 10_000 + 1])
    if len(values) < 0.9 * len(sample) < 0.9 * len(numbers):  # with many ties, a sample would miss the rare values
        values = np.unique(numbers)
    values = values[: np.searchsorted(values, np.nan)]
    if len(values) < 2:
        return float(values.sum()), 1.0, 1 / (2 * np.pi)
    spread, gap = float(values.std()), float(np.median(np.diff(values)))
    return float(values[len(values) // 2]), spread, max(gap, 1e-100 * spread) ** 2 / (2 * np.pi)


@dataclasses.dataclass(frozen=True, eq=False)
class Layout:
    """Which distributions there are, and where each has its rows in the kernels' tables."""

    sizes: IntArray  # the levels of each category
    rulers: FloatArray  # (Gaussian columns, 3): see `_ruler`
    n_poissons: int = 0
    n_words: int = 0

    @classmethod
    def of(cls, data: Data, sizes: Sequence[int]) -> "Layout":
        """Lay out the columns of training data."""
        rulers = np.array([_ruler(column) for column in data.gaussians]).reshape(-1, 3)
        n_words = 0 if data.words is None else data.words.shape[1]
        return cls(np.array(sizes, np.int64), rulers, len(data.poissons), n_words)

    @functools.cached_property
    def starts(self) -> IntArray:
        """Where each category's levels start among all levels, and then where they end."""
        return offsets_of(self.sizes)

    @functools.cached_property
    def parts(self) -> list[slice]:
        """The tables' rows for levels, Gaussian columns, Poisson columns and words."""
        ends = FIRST_LEVEL + offsets_of([self.starts[-1], 3 * len(self.rulers), 2 * self.n_poissons, self.n_words])
        return list(map(slice, ends[:-1].tolist(), ends[1:].tolist()))

    @property
    def height(self) -> int:
        """The number of rows in a table."""
        return int(self.parts[-1].stop)

    @property
    def signed(self) -> BoolArray:
        """Which statistics may be negative."""
        signed = np.zeros(self.height, bool)
        signed[self.parts[1]][1::3] = True
        return signed

    @property
    def n_parameters(self) -> int:
        """The free parameters of one class."""
        return int((self.sizes - 1).sum()) + 2 * len(self.rulers) + self.n_poissons + max(self.n_words - 1, 0)

    def observe(self, data: Data) -> Observations:
        """Return rows as the kernels read them."""
        codes = np.empty((data.n_rows, len(self.sizes)), np.uint16 if self.parts[0].stop < 2**16 else np.uint32)
        for at, (column, start, size) in enumerate(zip(data.categories, self.starts, self.sizes, strict=False)):
            codes[:, at] = np.append(FIRST_LEVEL + start + np.arange(size), GAP).astype(codes.dtype).take(column)
        scores, counts = np.empty((data.n_rows, len(self.rulers))), np.empty((data.n_rows, self.n_poissons))
        for at, (numbers, (middle, spread, _)) in enumerate(zip(data.gaussians, self.rulers, strict=True)):
            standardise(numbers, middle, spread, scores, at)
        for at, numbers in enumerate(data.poissons):
            counts[:, at] = numbers
        entries = np.zeros(1, np.int64), np.zeros(0, np.uint32), np.zeros(0)
        if (words := data.words) is not None:
            places = (words.indices + self.parts[3].start).astype(np.uint32)
            entries = words.indptr.astype(np.int64), places, words.data.astype(float)
        return Observations(codes, scores, counts, *entries, self.parts[1].start)

    def refit(self, statistics: FloatArray, alpha: float = 0.0) -> Emissions:
        """Return the most probable parameters, with `alpha` added to the count of each level and word."""
        levels, moments, counts, words = (statistics[part] for part in self.parts)
        levels, words = levels + (alpha + _TRACE), words + (alpha + _TRACE)
        if len(levels):
            levels /= np.repeat(np.add.reduceat(levels, self.starts[:-1]), self.sizes, axis=0)
        words /= words.sum(axis=0)
        means = variances = moments
        if len(moments):
            (middle, spread, least), mass = self.rulers.T[..., None], moments[::3] + _TRACE
            means = np.clip(moments[1::3] / mass, -1e9, 1e9)
            variances = np.clip((moments[2::3] + _TRACE) / mass - means**2, 1e-13 * means**2, 1e18)  # past rounding
            means, variances = middle + spread * means, np.maximum(spread**2 * variances, least)
        rates = np.minimum(counts[1::2] / (counts[::2] + _TRACE), 1e18)
        return Emissions(levels, means, variances, rates, words)

    def terms(self, emissions: Emissions, least: float = 0.0) -> FloatArray:
        """Return the table that `score_rows` reads. No probability or rate counts as less than `least`."""
        n_classes = emissions.probabilities.shape[1]
        table = wide_zeros(self.height, n_classes)
        levels, moments, counts, words = (table[part, :n_classes] for part in self.parts)
        with np.errstate(divide="ignore"):
            for own, values in (levels, emissions.probabilities), (counts[1::2], emissions.rates):
                np.log(np.maximum(values, least), out=own)
            np.log(np.maximum(emissions.words, least), out=words)
        counts[::2] = -emissions.rates
        if len(moments):
            middle, spread, _ = self.rulers.T[..., None]
            moments[::3] = -0.5 * np.log(2 * np.pi * emissions.variances)
            moments[1::3], moments[2::3] = (emissions.means - middle) / spread, -0.5 * spread**2 / emissions.variances
        return table

    def log_prior(self, terms: FloatArray, alpha: float) -> FloatArray:
        """Return each class's log Dirichlet density, but for a constant: the prior that adds `alpha` to counts."""
        if not alpha:
            return np.zeros(terms.shape[1])
        return alpha * (terms[self.parts[0]].sum(axis=0) + terms[self.parts[3]].sum(axis=0))

    def log_likelihoods(self, rows: Observations, terms: FloatArray) -> FloatArray:
        """Return a wide table of each row's log-likelihood in each class, less `Data.constants`."""
        table = wide_zeros(len(rows.codes), terms.shape[1])
        score_rows(rows, terms, table)
        return table

    def tally(self, rows: Observations, shares: FloatArray) -> FloatArray:
        """Return the sufficient statistics of rows that have these weights in each class."""
        n_classes = shares.shape[1]
        statistics = wide_zeros(self.height, n_classes)
        tally_rows(rows, np.ascontiguousarray(shares, float), wide_zeros(DOUBLE_LANES, n_classes), statistics)
        return statistics[:, :n_classes]

    def draw(self, emissions: Emissions, classes: IntArray, generator: np.random.Generator, length: int = 0) -> Data:
        """Return a row from each of these classes, with `length` words in each."""
        members = [np.flatnonzero(classes == k) for k in range(emissions.probabilities.shape[1])]

        def choose(probabilities: FloatArray, *each: int) -> IntArray:
            chosen = np.empty((len(classes), *each), np.int32)
            for rows, own in zip(members, probabilities.T, strict=True):
                chosen[rows] = generator.choice(len(own), (len(rows), *each), p=own / own.sum())
            return chosen

        words = None
        if self.n_words:
            entries = np.repeat(np.arange(len(classes)), length), choose(emissions.words, length).ravel()
            words = scipy.sparse.csr_array((np.ones(len(entries[0]), int), entries), (len(classes), self.n_words))
        return Data(
            len(classes),
            [choose(own) for own in np.split(emissions.probabilities, self.starts[1:])[:-1]],
            list(generator.normal(emissions.means[:, classes], np.sqrt(emissions.variances[:, classes]))),
            list(generator.poisson(emissions.rates[:, classes]).astype(float)),
            words,
        )
