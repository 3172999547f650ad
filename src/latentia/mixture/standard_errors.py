"""Standard errors of a mixture, from the observed information: minus the second derivatives of its log-likelihood.

An E step gives the exact gradient (Fisher's identity), and the information is its change along each free parameter. So
it costs one E step for each, and those run side by side as starts do. Under sampling weights the covariance is the
sandwich. The free parameters are the regression's coefficients of all classes but the first, class by class, and then
the emissions' coordinates. Without covariates the regression has only its intercept.
"""

import functools
from typing import NamedTuple

import numpy as np

from latentia.core.arrays import FloatArray
from latentia.core.random import stream_key
from latentia.data.design import Design
from latentia.emissions.coordinates import EmissionCoordinates
from latentia.emissions.data import Data
from latentia.inference.em import Limits
from latentia.inference.regression import log_probabilities
from latentia.inference.uncertainty import Uncertainty, observed_information
from latentia.mixture.fitting import carry_on
from latentia.mixture.problem import LEAST, MixtureParameters, MixtureProblem, Sample
from latentia.mixture.wald import ChiSquaredTest, wald_test

_THINNING = 33  # what the random stream is for
_ENOUGH_ROWS = 100_000  # to tell how much is lost by not knowing the classes
_INSIDE = 0.1  # rows
_BLOCK = 1 << 21  # numbers
_ENDLESS = 30  # a standard error of the log odds, over a covariate's whole range
_MOST_COVARIED = 300  # coefficients whose covariance is kept, since a model file holds their number squared


class StandardErrors(NamedTuple):
    """Those of everything that is reported. One that the data does not determine is infinite."""

    weights: FloatArray
    items: FloatArray  # by the rows of `emissions.items.item_table`
    coefficients: FloatArray | None = None  # (raw columns, classes, the class against which each is taken)
    terms: tuple[ChiSquaredTest | None, ...] = ()  # for each of the design's, that it makes no difference to any class
    covariance: FloatArray | None = None  # of the free coefficients, if all are determined


def _thinned(
    problem: MixtureProblem, squares: FloatArray | None, seed: int
) -> tuple[MixtureProblem, FloatArray | None]:
    """Return a sample that stands for all rows, in which those with unusual covariates have a better chance."""
    sample = problem.sample
    chances = sample.weights * _ENOUGH_ROWS / problem.size
    if sample.covariates is not None:
        chances *= np.square(sample.covariates).mean(axis=1)
    chances = np.minimum(chances, 1)
    rows = np.flatnonzero(np.random.default_rng(int(stream_key(seed, _THINNING))).random(len(chances)) < chances)
    thinned = sample.take(rows)._replace(weights=sample.weights[rows] / chances[rows])
    smaller = MixtureProblem(problem.joint, thinned, problem.alpha, False, problem.threads)
    return smaller, None if squares is None else squares[rows] / chances[rows]


class Information:
    """What the rows say about the free parameters. `squares` are the sums of their squared sampling weights."""

    def __init__(
        self, problem: MixtureProblem, parameters: MixtureParameters, squares: FloatArray | None, seed: int
    ) -> None:
        self.problem = problem
        self.parameters = parameters
        self.seed = seed
        self.k = len(parameters.weights)
        self.coordinates = EmissionCoordinates(problem.joint, parameters.emissions, parameters.weights * problem.size)
        intercepts = np.log(np.maximum(parameters.weights, LEAST))[None]
        self.coefficients = intercepts if parameters.coefficients is None else parameters.coefficients
        self.n_coefficients = len(self.coefficients) * (self.k - 1)
        self._squares = squares
        self._weight_jacobian = self._differentiate_weights()

    @property
    def size(self) -> int:
        """The number of free parameters."""
        return self.n_coefficients + len(self.coordinates)

    @functools.cached_property
    def uncertainty(self) -> Uncertainty:
        """The covariance of their estimates."""
        if self.problem.sample.data.n_rows > 1.5 * _ENOUGH_ROWS:
            found = self._invert(*_thinned(self.problem, self._squares, self.seed))
            if not found.flat.size:  # a sample may lack what determines a parameter
                return found
        return self._invert(self.problem, self._squares)

    def _invert(self, rows: MixtureProblem, squares: FloatArray | None) -> Uncertainty:
        """The statistics are always those of all rows. Only how they change is taken from `rows`."""
        k = self.k
        lacking = self.problem.expect(self.parameters, k)[1] - rows.expect(self.parameters, k)[1]

        def gradient(vectors: FloatArray) -> FloatArray:
            def work(models: slice, threads: int) -> tuple[FloatArray, FloatArray]:
                moved = self._moved(vectors[models])
                objectives, statistics = rows.expect(moved, k, threads)
                statistics += lacking
                if moved.coefficients is None:
                    by_prior = statistics[:1] - self.problem.size * moved.weights.reshape(-1, k)
                else:
                    by_prior = statistics[rows.joint.n_statistics :]
                by_prior = by_prior[..., 1:].transpose(1, 2, 0).reshape(len(objectives), -1)
                by_emissions = self.coordinates.gradient(statistics, moved.emissions, rows.alpha)
                return objectives, np.hstack([by_prior, by_emissions]).T

            return rows.by_groups(work, len(vectors), k)[1].T

        information = observed_information(gradient, self.size)
        return Uncertainty.of(information, None if squares is None else self._scatter(rows, squares))

    def _moved(self, vectors: FloatArray) -> MixtureParameters:
        """Return the models at (models, free parameters), side by side."""
        n_columns = len(self.coefficients)
        coefficients = np.repeat(self.coefficients[:, None], len(vectors), axis=1)
        steps = vectors[:, : self.n_coefficients].reshape(len(vectors), self.k - 1, n_columns)
        coefficients[..., 1:] += steps.transpose(2, 0, 1)
        odds = np.exp(coefficients[0] - coefficients[0].max(axis=1, keepdims=True))
        return MixtureParameters(
            (odds / odds.sum(axis=1, keepdims=True)).ravel(),
            self.coordinates.moved(vectors[:, self.n_coefficients :]),
            None if self.parameters.coefficients is None else coefficients.reshape(n_columns, -1),
        )

    def _priors(self, matrix: FloatArray) -> FloatArray:
        return np.exp(log_probabilities(matrix, self.coefficients))

    def off_the_boundary(self, statistics: FloatArray) -> "Information":
        """Return the information a little inside, if a level's probability is 0. `statistics` are those of the fit.

        Held at 0 it would count as known, and the other errors would be too small, by a third on real surveys. With a
        tenth of a row added to each count, it is as free as the data leaves it.
        """
        problem = self.problem
        expected = self.parameters.emissions.get("probabilities", np.inf) * self.parameters.weights * problem.size
        if problem.alpha or self.k == 1 or problem.sample.labels.min() >= 0 or expected.min() > _INSIDE:
            return self
        problem = problem.smoothed(_INSIDE)
        inside = carry_on(problem, statistics, Limits())[0]
        return Information(problem, problem.parameters(inside), self._squares, self.seed)

    def scores(self, rows: Sample, shares: FloatArray) -> FloatArray:
        """Return the (rows, free parameters) derivatives of the log-likelihoods of rows that have these posteriors."""
        matrix = np.ones((len(shares), 1)) if rows.covariates is None else rows.covariates
        by_prior = (shares - self._priors(matrix))[:, 1:, None] * matrix[:, None]
        return np.hstack([by_prior.reshape(len(shares), -1), self.coordinates.scores(rows.data, shares)])

    def _scatter(self, rows: MixtureProblem, squares: FloatArray) -> FloatArray:
        """Return Σ w² s sᵀ over the rows' scores s."""
        scatter = np.zeros((self.size, self.size))
        step = _BLOCK // (rows.joint.n_statistics * self.k) + 1
        for first in range(0, len(squares), step):
            block = rows.sample.take(slice(first, first + step))
            scores = self.scores(block, block.shares(rows.joint, self.parameters))
            scores *= np.sqrt(squares[first : first + step, None])
            scatter += scores.T @ scores
        return scatter

    def _differentiate_weights(self) -> FloatArray:
        """Return the (classes, coefficients) derivatives of the classes' average weights."""
        membership = self.problem.membership
        matrix = membership.patterns if membership else np.ones((1, 1))
        priors = self._priors(matrix)
        weighted = priors * (membership.weights[:, None] / self.problem.size if membership else 1)
        by_column = [np.diag(column @ weighted) - weighted.T * column @ priors for column in matrix.T]
        return np.stack(by_column, axis=2)[:, 1:].reshape(self.k, -1)

    def derivatives(self, data: Data, factors: FloatArray) -> FloatArray:
        """Return the (sums, free parameters) derivatives of Σ factor × log p(row, class), with average class weights.

        `factors` are (rows, sums, classes).
        """
        joint = self.problem.joint
        n_sums = factors.shape[1]
        emissions = {name: np.tile(array, n_sums) for name, array in self.parameters.emissions.items()}
        statistics = joint.statistics(joint.prepare(data), factors.reshape(data.n_rows, -1), emissions)
        statistics = statistics.reshape(-1, n_sums, self.k)
        by_prior = statistics[0] / np.maximum(self.parameters.weights, LEAST) @ self._weight_jacobian
        return np.hstack([by_prior, self.coordinates.gradient(statistics, emissions, 0.0)])

    def _weight_errors(self) -> FloatArray:
        """With covariates, another sample would also have other values of them."""
        errors = self.uncertainty.errors(self._weight_jacobian)
        sample = self.problem.sample
        if sample.covariates is None:
            return errors
        squares = sample.weights if self._squares is None else self._squares
        spread = squares @ np.square(self._priors(sample.covariates) - self.parameters.weights)
        return np.hypot(errors, np.sqrt(spread) / self.problem.size)

    def standard_errors(self, design: Design | None) -> StandardErrors:
        """Return the errors of the weights, the items and any regression."""
        items = self.uncertainty.errors(self.coordinates.item_jacobian(), self.n_coefficients)
        errors = StandardErrors(self._weight_errors(), items)
        if design is None or self.problem.membership is None:
            return errors
        jacobian = np.einsum("kj,cw->ckjw", np.eye(self.k)[:, 1:], design.whitening)
        jacobian = jacobian.reshape(len(jacobian), self.k, self.n_coefficients)
        pairs = np.stack([self.uncertainty.errors(jacobian - jacobian[:, [base]]) for base in range(self.k)], axis=2)
        # Where a covariate rules a class out, the estimate is only where EM stopped on its way to infinity.
        spans = np.ptp(self.problem.membership.patterns @ np.linalg.inv(design.whitening), axis=0)
        pairs[1:][pairs[1:] * spans[1:, None, None] > _ENDLESS] = np.inf
        estimates = design.whitening @ (self.coefficients - self.coefficients[:, :1])
        covariance = self.uncertainty.covariance[: self.n_coefficients, : self.n_coefficients]
        tests = []
        for own in design.columns_of_terms:
            rows = jacobian[own, 1:].reshape(estimates[own, 1:].size, self.n_coefficients)
            is_known = np.isfinite(pairs[own]).all()
            tests.append(wald_test(estimates[own, 1:].ravel(), rows @ covariance @ rows.T) if is_known else None)
        is_kept = np.isfinite(pairs).all() and 0 < self.n_coefficients <= _MOST_COVARIED
        return errors._replace(
            coefficients=pairs, terms=tuple(tests), covariance=covariance.copy() if is_kept else None
        )
