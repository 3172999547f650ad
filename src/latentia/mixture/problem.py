"""A mixture and its distinct rows, as the EM driver sees them.

p(x) = Σ_k π_k Π_j p(x_j | k). A step costs rows × observed cells × classes. docs/mixtures.md derives it.
"""

import copy
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from latentia.core.arrays import BoolArray, FloatArray, IntArray
from latentia.core.threads import thread_map
from latentia.emissions.base import EmissionParameters, select_classes
from latentia.emissions.data import Data
from latentia.emissions.joint import JointEmission, wide_zeros
from latentia.mixture.kernels import Pass, Scratch, expect
from latentia.mixture.packing import packed

LEAST = 1e-200  # what a probability of zero counts as, so that every row has a posterior
_TASK, _MOST_TASKS = 2e6, 16  # cells × classes in a thread's task
_WIDEST = 64  # classes of all the starts in one task: their tables should stay in the cache
_BLOCK = 1024  # numbers
_NO_TABLE = np.zeros((0, 0))


class MixtureParameters(NamedTuple):
    """A mixture."""

    weights: FloatArray
    emissions: EmissionParameters

    def of(self, classes: IntArray) -> "MixtureParameters":
        """Return the classes in another order."""
        return MixtureParameters(self.weights[classes], select_classes(self.emissions, classes))


def terms_of(joint: JointEmission, parameters: MixtureParameters) -> FloatArray:
    """Return the kernels' table, with the classes' weights in it."""
    terms = joint.terms(parameters.emissions, len(parameters.weights), LEAST)
    terms[0, : len(parameters.weights)] = np.log(np.maximum(parameters.weights, LEAST))
    return terms


def posteriors(
    joint: JointEmission, parameters: MixtureParameters, data: Data
) -> Iterator[tuple[slice, FloatArray, FloatArray]]:
    """Yield stretches of rows with their posteriors and log-likelihoods."""
    terms = terms_of(joint, parameters)
    for first in range(0, data.n_rows, step := (1 << 16) // terms.shape[1]):
        part = data.take(slice(first, first + step))
        scores = joint.log_likelihoods(part, parameters.emissions, terms, len(parameters.weights)).T.copy()
        top = scores.max(axis=0)
        shares = np.exp(scores - top)
        sums = shares.sum(axis=0)
        totals = top + np.log(sums)
        if (constants := joint.row_constants(part)) is not None:
            totals += constants
        yield slice(first, first + step), (shares / sums).T, totals


class Sample(NamedTuple):
    """Weighted rows, some of which may be held in a class."""

    data: Data
    weights: FloatArray
    labels: IntArray  # int32; −1 where the class is unknown

    def _distinct(self) -> tuple[IntArray, IntArray, FloatArray, BoolArray]:
        firsts, kinds = self.data.distinct(self.labels)
        weights = np.bincount(kinds, self.weights, len(firsts)).astype(float)
        return firsts, kinds, weights, (weights > 0) & (~self.data.blank() | (self.labels >= 0))[firsts]

    def collapsed_places(self) -> IntArray:
        """Return each row's place among the `collapsed` ones, or −1 if it has none."""
        _, kinds, _, kept = self._distinct()
        if kept.sum() == self.data.n_rows:
            return np.arange(self.data.n_rows)
        return np.where(kept, np.cumsum(kept) - 1, -1)[kinds]

    def collapsed(self) -> "Sample":
        """Return one row for all that are identical, and none for those that have no weight or say nothing."""
        firsts, _, weights, kept = self._distinct()
        if kept.sum() == self.data.n_rows:
            return self
        return Sample(self.data.take(firsts[kept]), weights[kept], self.labels[firsts[kept]])


class MixtureProblem:
    """Soft or hard EM's step for any number of starts."""

    def __init__(self, joint: JointEmission, sample: Sample, alpha: float, hard: bool, threads: int) -> None:
        self.joint = joint
        self.sample = sample
        self.alpha = alpha
        self.threads = threads
        self.rows = joint.prepare(sample.data)
        self.signed = joint.signed
        self.size = float(sample.weights.sum())
        self.smooth = not hard
        self.inverse_temperature = np.inf if hard else 1.0
        self._packed, self._unpack = packed(self.rows.fused, joint.observed.sizes, joint.n_terms)
        fused = self._packed
        row_cost = 10 + sum(emission.cost for emission in joint.tabulated)  # a bare row is the work of about 10 cells
        self.cells = fused.codes.size + 3 * fused.scores.size + 2 * fused.counts.size + len(fused.words)
        self.cells += row_cost * sample.data.n_rows
        constants = joint.row_constants(sample.data)
        self._constant = 0.0 if constants is None else float(sample.weights @ constants)

    def at(self, inverse_temperature: float) -> "MixtureProblem":
        """Return the problem at another temperature. At zero, assignments are hard."""
        other = copy.copy(self)
        other.inverse_temperature = inverse_temperature
        other.smooth = inverse_temperature < np.inf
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
        return MixtureParameters(weights.ravel(), self.joint.refit(statistics, self.alpha))

    def expect(self, parameters: MixtureParameters, k: int, threads: int = 1) -> tuple[FloatArray, FloatArray]:
        """Take the E step, and return each start's objective with its log prior, and its statistics.

        Rows are cut into tasks by their number alone, and summed in order.
        """
        joint = self.joint
        n_rows = self.sample.data.n_rows
        n_classes = len(parameters.weights)
        n_starts = n_classes // k
        task = Pass(self.sample.weights, self.sample.labels, k, self.inverse_temperature)
        terms = terms_of(joint, parameters)
        prior = joint.log_prior(terms, self.alpha)[:n_classes].reshape(-1, k).sum(axis=1)
        width = terms.shape[1]
        if self._unpack is not None:
            terms = np.add(self._unpack[0] @ terms, 0, out=wide_zeros(self._unpack[0].shape[0], width))  # aligned
        n_tasks = int(min(self.cells * width / _TASK, self.cells / len(terms) / 8, _MOST_TASKS)) // 2 * 2 or 1
        n_tasks = min(n_tasks, len(self.rows.blocks) or n_tasks)
        at_once = max(_BLOCK // width, 1)

        def run(part: int) -> tuple[FloatArray, FloatArray, FloatArray]:
            objectives = np.zeros(n_starts)
            fused = wide_zeros(*terms.shape)
            tabulated = np.zeros((joint.n_statistics - joint.n_terms, n_classes))
            scratch = Scratch(*wide_zeros(2, at_once * width + 1), *np.empty((2, at_once * n_starts)))
            if not self.rows.blocks:
                span = part * n_rows // n_tasks, (part + 1) * n_rows // n_tasks
                expect(self._packed, task, terms, span, _NO_TABLE, scratch, fused, objectives)
            for block in self.rows.blocks[part::n_tasks]:
                span = block.rows.start, block.rows.stop
                table = wide_zeros(span[1] - span[0], width)
                joint.add_tabulated(block, parameters.emissions, table[:, :n_classes])
                expect(self._packed, task, terms, span, table, scratch, fused, objectives)
                tabulated += joint.tally_tabulated(block, table[:, :n_classes], parameters.emissions)
            return objectives, fused, tabulated

        totals, *others = thread_map(run, range(n_tasks), min(threads, n_tasks))
        for other in others:
            for total, more in zip(totals, other, strict=True):
                total += more
        objectives, fused, tabulated = totals
        statistics = (fused if self._unpack is None else self._unpack[1] @ fused)[:, :n_classes]
        if len(tabulated):
            statistics = np.vstack([statistics, tabulated])
        return objectives + self._constant + prior, statistics.reshape(-1, n_starts, k)

    def step(self, points: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return each start's objective, with its log prior, and its next statistics."""
        _, n_starts, k = points.shape
        together = max((_WIDEST if self.cells > 10_000 else 100 * _WIDEST) // k, 1)
        if self.joint.n_words:  # their table is long, and a row of it should be few cache lines
            together = max(16 // k, 1)
        groups = [points[:, first : first + together] for first in range(0, n_starts, together)]
        outer = min(self.threads, len(groups))

        def run(group: FloatArray) -> tuple[FloatArray, FloatArray]:
            return self.expect(self.parameters(group), k, self.threads // outer)

        objectives, statistics = zip(*thread_map(run, groups, outer), strict=True)
        return np.concatenate(objectives), np.concatenate(statistics, axis=1)

    def log_likelihood(self, parameters: MixtureParameters) -> float:
        """Return the true log-likelihood, whatever the assignments and the prior."""
        plain = self.at(1.0)
        plain.alpha = 0.0
        return float(plain.expect(parameters, len(parameters.weights), self.threads)[0][0])

    def sound(self, points: FloatArray) -> BoolArray:
        """Say which starts have no class that has shrunk onto a few rows."""
        row = min(self.size / self.sample.data.n_rows, 1.0)
        return self.joint.sound(points, points[0] / row)
