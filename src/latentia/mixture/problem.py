"""A mixture and its distinct rows, as the EM driver sees them.

p(x) = Σ_k π_k Π_j p(x_j | k). A step costs rows × observed cells × classes. docs/mixtures.md derives it.
"""

import copy
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from latentia.core.arrays import BoolArray, FloatArray, IntArray
from latentia.core.threads import thread_map
from latentia.emissions.data import Data
from latentia.emissions.distributions import Emissions, Layout, wide_zeros
from latentia.mixture.kernels import Pass, Scratch, expect
from latentia.mixture.packing import packed

LEAST = 1e-200  # what a probability of zero counts as, so that every row has a posterior
_TASK, _MOST_TASKS = 2e6, 16  # cells × classes in a thread's task
_WIDEST = 64  # classes of all the starts in one task: their tables should stay in the cache
_BLOCK = 1024  # numbers


class MixtureParameters(NamedTuple):
    """A mixture."""

    weights: FloatArray
    emissions: Emissions

    def of(self, classes: IntArray) -> "MixtureParameters":
        """Return the classes in another order."""
        return MixtureParameters(self.weights[classes], self.emissions.of(classes))


def terms_of(layout: Layout, parameters: MixtureParameters) -> FloatArray:
    """Return the kernels' table, with the classes' weights in it."""
    terms = layout.terms(parameters.emissions, LEAST)
    terms[0, : len(parameters.weights)] = np.log(np.maximum(parameters.weights, LEAST))
    return terms


def posteriors(
    layout: Layout, parameters: MixtureParameters, data: Data
) -> Iterator[tuple[slice, FloatArray, FloatArray]]:
    """Yield stretches of rows with their posteriors and log-likelihoods."""
    terms, k = terms_of(layout, parameters), len(parameters.weights)
    for first in range(0, data.n_rows, step := (1 << 16) // terms.shape[1]):
        part = data.take(slice(first, first + step))
        scores = layout.log_likelihoods(layout.observe(part), terms)[:, :k].T.copy()
        top = scores.max(axis=0)
        shares = np.exp(scores - top)
        sums = shares.sum(axis=0)
        yield slice(first, first + step), (shares / sums).T, top + np.log(sums) + part.constants()


class Sample(NamedTuple):
    """Weighted rows, some of which may be held in a class."""

    data: Data
    weights: FloatArray
    labels: IntArray  # int32; −1 where the class is unknown

    def collapsed(self) -> "Sample":
        """Return one row for all that are identical, and none for those that have no weight or say nothing."""
        firsts, kinds = self.data.distinct(self.labels)
        weights = np.bincount(kinds, self.weights, len(firsts)).astype(float)
        kept = (weights > 0) & (~self.data.blank() | (self.labels >= 0))[firsts]
        if kept.sum() == self.data.n_rows:
            return self
        return Sample(self.data.take(firsts[kept]), weights[kept], self.labels[firsts[kept]])


class MixtureProblem:
    """Soft or hard EM's step for any number of starts."""

    def __init__(self, layout: Layout, sample: Sample, alpha: float, hard: bool, threads: int) -> None:
        self.layout, self.sample, self.alpha, self.threads = layout, sample, alpha, threads
        self.rows, self.signed = layout.observe(sample.data), layout.signed
        self.size, self.smooth, self.inverse_temperature = (
            float(sample.weights.sum()),
            not hard,
            np.inf if hard else 1.0,
        )
        self._packed, self._unpack = packed(layout, self.rows)
        self.cells = self._packed.codes.size + 3 * self.rows.scores.size + 2 * self.rows.counts.size
        self.cells += len(self.rows.words) + 10 * sample.data.n_rows  # a row's own work is that of about 10 cells
        self._constant = float(sample.weights @ sample.data.constants()) if layout.n_poissons else 0.0

    def at(self, inverse_temperature: float) -> "MixtureProblem":
        """Return the problem at a temperature of 1 / inverse_temperature."""
        other = copy.copy(self)
        other.inverse_temperature, other.smooth = inverse_temperature, inverse_temperature < np.inf
        return other

    def reweighted(self, weights: FloatArray) -> "MixtureProblem":
        """Return the problem with other weights on the rows. Its objective is right but for a constant."""
        other = copy.copy(self)
        other.sample = self.sample._replace(weights=weights)
        return other

    @property
    def length(self) -> float:
        """The words in an average row."""
        return float(self.sample.weights @ self.sample.data.words.sum(axis=1)) / self.size

    def parameters(self, statistics: FloatArray) -> MixtureParameters:
        """Take the M step from statistics of shape (statistics, classes) or (statistics, starts, classes)."""
        weights = statistics[0] / statistics[0].sum(axis=-1, keepdims=True)
        return MixtureParameters(
            weights.ravel(), self.layout.refit(statistics.reshape(len(statistics), -1), self.alpha)
        )

    def expect(self, terms: FloatArray, n_starts: int, k: int, threads: int = 1) -> tuple[FloatArray, FloatArray]:
        """Take the E step. Rows are cut into tasks by their number alone, and summed in order."""
        task, n_rows, width = (
            Pass(*self.sample[1:], k, self.inverse_temperature),
            self.sample.data.n_rows,
            terms.shape[1],
        )
        if self._unpack is not None:
            terms = np.add(self._unpack[0] @ terms, 0, out=wide_zeros(self._unpack[0].shape[0], width))  # aligned
        n_tasks = int(min(self.cells * width / _TASK, self.cells / len(terms) / 8, _MOST_TASKS)) // 2 * 2 or 1
        block = max(_BLOCK // width, 1)

        def run(part: int) -> tuple[FloatArray, FloatArray]:
            objectives, statistics = np.zeros(n_starts), wide_zeros(*terms.shape)
            scratch = Scratch(*wide_zeros(2, block * width + 1), *np.empty((2, block * n_starts)))
            span = part * n_rows // n_tasks, (part + 1) * n_rows // n_tasks
            expect(self._packed, task, terms, span, scratch, statistics, objectives)
            return objectives, statistics

        (objectives, statistics), *others = thread_map(run, range(n_tasks), min(threads, n_tasks))
        for more, counts in others:
            objectives += more
            statistics += counts
        statistics = statistics if self._unpack is None else self._unpack[1] @ statistics
        return objectives + self._constant, statistics[:, : n_starts * k].reshape(-1, n_starts, k)

    def step(self, points: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return each start's objective, with its log prior, and its next statistics."""
        _, n_starts, k = points.shape
        together = max((_WIDEST if self.cells > 10_000 else 100 * _WIDEST) // k, 1)
        if self.layout.n_words:  # their table is long, and a row of it should be few cache lines
            together = max(16 // k, 1)
        groups = [points[:, first : first + together] for first in range(0, n_starts, together)]
        outer = min(self.threads, len(groups))

        def run(group: FloatArray) -> tuple[FloatArray, FloatArray]:
            terms = terms_of(self.layout, self.parameters(group))
            objectives, statistics = self.expect(terms, group.shape[1], k, self.threads // outer)
            prior = self.layout.log_prior(terms, self.alpha)[: group.shape[1] * k].reshape(-1, k).sum(axis=1)
            return objectives + prior, statistics

        objectives, statistics = zip(*thread_map(run, groups, outer), strict=True)
        return np.concatenate(objectives), np.concatenate(statistics, axis=1)

    def log_likelihood(self, parameters: MixtureParameters) -> float:
        """Return the true log-likelihood, whatever the assignments and the prior."""
        terms = terms_of(self.layout, parameters)
        return float(self.at(1.0).expect(terms, 1, len(parameters.weights), self.threads)[0][0])

    def sound(self, points: FloatArray) -> BoolArray:
        """Say which starts have at least three rows' weight behind each mean and variance."""
        row = min(self.size / self.sample.data.n_rows, 1.0)
        return (points[0].min(axis=1) >= 2.5 * row) | (not len(self.layout.rulers))
