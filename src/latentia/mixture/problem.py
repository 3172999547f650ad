"""A mixture and its distinct rows, as the EM driver sees them.

p(x) = Σ_k π_k Π_j p(x_j | k). A step costs rows × observed cells × classes. docs/mixtures.md derives it.

With covariates, a start's regression coefficients follow its statistics as further rows. They are multiplied by the
size of an average class, so that they move as far as counts do, and scale with them from a sample to all rows.
"""

import copy
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from latentia.core.arrays import BoolArray, FloatArray, IntArray
from latentia.core.threads import thread_map
from latentia.emissions.base import EmissionParameters, select_classes
from latentia.emissions.data import Data
from latentia.emissions.joint import JointEmission, wide_zeros
from latentia.inference.regression import log_probabilities
from latentia.mixture.kernels import NO_TABLE, Pass, Scratch, expect
from latentia.mixture.membership import Membership, distinct_covariates, with_covariates
from latentia.mixture.packing import packed

LEAST = 1e-200  # what a probability of zero counts as, so that every row has a posterior
_TASK, _MOST_TASKS = 2e6, 16  # cells × classes in a thread's task
_WIDEST = 64  # classes of all the starts in one task: their tables should stay in the cache


class MixtureParameters(NamedTuple):
    """A mixture."""

    weights: FloatArray  # with covariates, their average over the rows
    emissions: EmissionParameters
    coefficients: FloatArray | None = None  # (whitened columns of the design, classes)

    def of(self, classes: IntArray) -> "MixtureParameters":
        """Return the classes in another order."""
        coefficients = None if self.coefficients is None else self.coefficients[:, classes]
        return MixtureParameters(self.weights[classes], select_classes(self.emissions, classes), coefficients)


def terms_of(joint: JointEmission, parameters: MixtureParameters) -> FloatArray:
    """Return the kernels' table, with the classes' weights in it."""
    terms = joint.terms(parameters.emissions, len(parameters.weights), LEAST)
    terms[0, : len(parameters.weights)] = np.log(np.maximum(parameters.weights, LEAST))
    return terms


def posteriors(
    joint: JointEmission, parameters: MixtureParameters, data: Data, covariates: FloatArray | None = None
) -> Iterator[tuple[slice, FloatArray, FloatArray]]:
    """Yield stretches of rows with their posteriors and log-likelihoods. Without `covariates`, by the items alone."""
    terms = terms_of(joint, parameters)
    if covariates is not None:
        terms[0] = 0
    for first in range(0, data.n_rows, step := (1 << 16) // terms.shape[1]):
        part = data.take(slice(first, first + step))
        scores = joint.log_likelihoods(part, parameters.emissions, terms, len(parameters.weights)).T.copy()
        if covariates is not None:
            assert parameters.coefficients is not None
            scores += log_probabilities(covariates[first : first + step], parameters.coefficients).T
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
    covariates: FloatArray | None = None  # the whitened matrix of their design

    def take(self, rows: IntArray | slice) -> "Sample":
        """Return these rows."""
        covariates = None if self.covariates is None else self.covariates[rows]
        return Sample(self.data.take(rows), self.weights[rows], self.labels[rows], covariates)

    def _distinct(self) -> tuple[IntArray, IntArray, FloatArray, BoolArray]:
        patterns = () if self.covariates is None else distinct_covariates(self.covariates)[1:]
        firsts, kinds = self.data.distinct(self.labels, *patterns)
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
        return self.take(firsts[kept])._replace(weights=weights[kept])

    def posteriors(self, joint: JointEmission, parameters: MixtureParameters) -> Iterator[tuple["Sample", FloatArray]]:
        """Yield stretches of the rows with their posteriors, in which a labelled row is sure of its class."""
        for rows, shares, _ in posteriors(joint, parameters, self.data, self.covariates):
            part = self.take(rows)
            labelled = part.labels >= 0
            shares[labelled] = part.labels[labelled, None] == np.arange(shares.shape[1])
            yield part, shares

    def redrawn(self, joint: JointEmission, parameters: MixtureParameters, generator: np.random.Generator) -> "Sample":
        """Return rows drawn from a model, which have these gaps, weights and covariates, and labels where these do."""
        priors = parameters.weights[None]
        if self.covariates is not None and parameters.coefficients is not None:
            priors = np.exp(log_probabilities(self.covariates, parameters.coefficients))
        classes = (generator.random((self.data.n_rows, 1)) > priors.cumsum(axis=1)[:, :-1]).sum(axis=1)
        data = joint.draw(parameters.emissions, classes, generator).with_gaps_of(self.data)
        return self._replace(data=data, labels=np.where(self.labels < 0, -1, classes).astype(np.int32))

    def shares(self, joint: JointEmission, parameters: MixtureParameters) -> FloatArray:
        """Return those posteriors as one (rows, classes) table."""
        return np.vstack([shares for _, shares in self.posteriors(joint, parameters)])


class MixtureProblem:
    """Soft or hard EM's step for any number of starts."""

    def __init__(self, joint: JointEmission, sample: Sample, alpha: float, hard: bool, threads: int) -> None:
        self.joint = joint
        self.sample = sample
        self.alpha = alpha
        self.threads = threads
        self.rows = joint.prepare(sample.data)
        self.size = float(sample.weights.sum())
        self.smooth = not hard
        self.inverse_temperature = np.inf if hard else 1.0
        self.signed = joint.signed
        self.membership = None
        self._by_newton = False
        fused = self.rows.fused
        n_terms = joint.n_terms
        if sample.covariates is not None:
            self.membership = Membership(sample.covariates, sample.weights)
            self.signed = np.append(self.signed, np.ones(self.membership.n_columns, bool))
            fused = with_covariates(fused, sample.covariates)
            n_terms += 2 * self.membership.n_columns - 2
        self._packed, self._unpack = packed(fused, joint.observed.sizes, n_terms)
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
        if self.sample.covariates is not None:
            other.membership = Membership(self.sample.covariates, weights)
        return other

    def finishing(self) -> "MixtureProblem":
        """Return the problem for the last few starts, in which any regression takes Newton's steps."""
        other = copy.copy(self)
        other._by_newton = True
        return other

    def smoothed(self, alpha: float) -> "MixtureProblem":
        """Return the problem with another number added to the counts."""
        other = copy.copy(self)
        other.alpha = alpha
        return other

    @property
    def length(self) -> float:
        """The words in an average row."""
        return float(self.sample.weights @ self.sample.data.words.sum(axis=1)) / self.size

    def start_from(self, statistics: FloatArray) -> FloatArray:
        """Return the starts that have these statistics of the emissions, and in which no covariate matters yet."""
        if self.membership is None:
            return statistics
        sizes = statistics[0]
        scale = sizes.mean(axis=-1, keepdims=True)
        coefficients = np.zeros((self.membership.n_columns, *sizes.shape))
        coefficients[0] = np.log(np.maximum(sizes / scale, 1e-12))
        return np.concatenate([statistics, coefficients * scale])

    def parameters(self, statistics: FloatArray) -> MixtureParameters:
        """Take the M step from statistics of shape (statistics, classes) or (statistics, starts, classes)."""
        weights = statistics[0] / statistics[0].sum(axis=-1, keepdims=True)
        scaled = statistics[self.joint.n_statistics :]
        coefficients = None
        if len(scaled):
            coefficients = (scaled / statistics[0].mean(axis=-1, keepdims=True)).reshape(len(scaled), -1)
        return MixtureParameters(weights.ravel(), self.joint.refit(statistics, self.alpha), coefficients)

    def expect(self, parameters: MixtureParameters, k: int, threads: int = 1) -> tuple[FloatArray, FloatArray]:
        """Take the E step, and return each start's objective with its log prior, and its statistics.

        If the parameters have coefficients, the gradient in them follows the statistics.
        """
        joint = self.joint
        membership = self.membership
        coefficients = parameters.coefficients
        n_classes = len(parameters.weights)
        terms = terms_of(joint, parameters)
        prior = joint.log_prior(terms, self.alpha)[:n_classes].reshape(-1, k).sum(axis=1)
        if membership is None:
            objectives, statistics = self._pass(terms, parameters, k, threads)
        else:
            first = joint.n_terms - joint.n_words
            slopes = membership.slope_terms(coefficients, terms.shape[1])
            table = wide_zeros(len(terms) + len(slopes), n_classes)
            np.concatenate([terms[:first], slopes, terms[first:]], out=table)
            if coefficients is not None:
                table[0, :n_classes] = coefficients[0]
            objectives, sums = self._pass(table, parameters, k, threads)
            parts = [sums[:first], sums[first + len(slopes) :]]
            if coefficients is not None:
                totals, expected = membership.normalise(coefficients, k)
                objectives -= totals
                parts.append(np.vstack([sums[:1], sums[first + 1 : first + len(slopes) : 2]]) - expected)
            statistics = np.vstack(parts)
        return objectives + self._constant + prior, statistics.reshape(len(statistics), -1, k)

    def _pass(
        self, terms: FloatArray, parameters: MixtureParameters, k: int, threads: int
    ) -> tuple[FloatArray, FloatArray]:
        """Run the kernel over all rows. They are cut into tasks by their number alone, and summed in order."""
        joint = self.joint
        n_rows = self.sample.data.n_rows
        n_classes = len(parameters.weights)
        n_starts = n_classes // k
        task = Pass(self.sample.weights, self.sample.labels, k, self.inverse_temperature)
        width = terms.shape[1]
        if self._unpack is not None:
            terms = np.add(self._unpack[0] @ terms, 0, out=wide_zeros(self._unpack[0].shape[0], width))  # aligned
        n_tasks = int(min(self.cells * width / _TASK, self.cells / len(terms) / 8, _MOST_TASKS)) // 2 * 2 or 1
        n_tasks = min(n_tasks, len(self.rows.blocks) or n_tasks)

        def run(part: int) -> tuple[FloatArray, FloatArray, FloatArray]:
            objectives = np.zeros(n_starts)
            fused = wide_zeros(*terms.shape)
            tabulated = np.zeros((joint.n_statistics - joint.n_terms, n_classes))
            scratch = Scratch.of(width, n_starts)
            if not self.rows.blocks:
                span = part * n_rows // n_tasks, (part + 1) * n_rows // n_tasks
                expect(self._packed, task, terms, span, NO_TABLE, scratch, fused, objectives)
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
        return objectives, statistics

    def by_groups(
        self, work: Callable[[slice, int], tuple[FloatArray, FloatArray]], n_starts: int, k: int
    ) -> tuple[FloatArray, FloatArray]:
        """Join the objectives and statistics of `work(starts, threads)`, over groups that stay in the cache."""
        together = max((_WIDEST if self.cells > 10_000 else 100 * _WIDEST) // k, 1)
        if self.joint.n_words:  # their table is long, and a row of it should be few cache lines
            together = max(16 // k, 1)
        groups = [slice(first, first + together) for first in range(0, n_starts, together)]
        outer = min(self.threads, len(groups))
        found = thread_map(lambda group: work(group, self.threads // outer), groups, outer)
        objectives, statistics = zip(*found, strict=True)
        return np.concatenate(objectives), np.concatenate(statistics, axis=1)

    def step(self, points: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return each start's objective, with its log prior, and its next statistics."""
        _, n_starts, k = points.shape

        def run(starts: slice, threads: int) -> tuple[FloatArray, FloatArray]:
            parameters = self.parameters(points[:, starts])
            objectives, statistics = self.expect(parameters, k, threads)
            if self.membership and parameters.coefficients is not None:
                gradient = statistics[self.joint.n_statistics :]
                climb = self.membership.climb_by_newton if self._by_newton else self.membership.climb
                climbed = climb(parameters.coefficients.reshape(gradient.shape), gradient)
                gradient[:] = climbed * statistics[0].mean(axis=-1, keepdims=True)
            return objectives, statistics

        return self.by_groups(run, n_starts, k)

    def log_likelihood(self, parameters: MixtureParameters) -> float:
        """Return the true log-likelihood, whatever the assignments and the prior."""
        plain = self.at(1.0)
        plain.alpha = 0.0
        return float(plain.expect(parameters, len(parameters.weights), self.threads)[0][0])

    def sound(self, points: FloatArray) -> BoolArray:
        """Say which starts have no class that has shrunk onto a few rows."""
        row = min(self.size / self.sample.data.n_rows, 1.0)
        return self.joint.sound(points, points[0] / row)
