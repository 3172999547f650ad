"""Standard errors from the observed information.

By Fisher's identity one E step gives the log-likelihood's exact gradient, so the Hessian takes one E step for each free
parameter. Those are the log odds of the first states, then those of the moves or their coefficients, and then the
emissions' coordinates. A probability at 0 or 1 is held there.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from latentia.core.arrays import BoolArray, FloatArray
from latentia.core.parameters import parameter
from latentia.emissions.base import BOUNDARY
from latentia.emissions.coordinates import EmissionCoordinates
from latentia.hmm.learning.fitting import HMMFit, HMMSettings
from latentia.hmm.learning.problem import HMMParameters, SequenceProblem
from latentia.hmm.learning.regressed import RegressedProblem
from latentia.hmm.learning.transitions import targets, transition_matrices
from latentia.inference.uncertainty import Uncertainty, observed_information

MOST_PARAMETERS = 2000
_USUAL_PARAMETERS, _USUAL_WORK = 500, 3e10  # by default; the operations take a few seconds
_STEP = 1e-6
_UNBOUNDED = 100.0  # a variance of log odds, for a covariate's standard deviation, that only separation gives


class StandardErrors(NamedTuple):
    """One at a boundary is 0, and one that the data does not determine is infinite."""

    start: FloatArray  # (k,)
    transition: FloatArray  # (k, k)
    items: FloatArray  # for the rows of `item_table`
    coefficients: FloatArray  # (k, columns, k), of the design's raw columns; no columns without covariates


def _free_odds(counts: FloatArray) -> BoolArray:
    """In each row the commonest is the reference."""
    free = counts > BOUNDARY
    free[np.arange(len(counts)), counts.argmax(axis=1)] = False
    return free


def _tilted(probabilities: FloatArray, steps: FloatArray) -> FloatArray:
    odds = probabilities * np.exp(steps)
    return odds / odds.sum(axis=-1, keepdims=True)


class _Coordinates:
    """The free parameters as a vector that is 0 at the estimate."""

    def __init__(self, problem: SequenceProblem, fitted: HMMFit) -> None:
        k, fixed = problem.k, problem.constraints.fixed
        self.problem = problem
        self.parameters = fitted.parameters
        self.allowed = fitted.parameters.transition[0] > 0
        self.matrix = problem.steps.covariates.matrix if problem.steps.covariates else np.ones((1, 1))
        statistics, moves = problem.expect_moves(fitted.parameters)
        self.visits = moves.sum(axis=2, keepdims=True) + 1e-300
        self.free_start = _free_odds(statistics[:1] + problem.constraints.counts[:1])[0] & ("start" not in fixed)
        free = _free_odds(moves.sum(axis=0)) & ("transition" not in fixed)
        if problem.steps.covariates:  # all of them, so that a move which is never made has no certain coefficients
            free = self.allowed.copy()
            free[range(k), [targets(self.allowed, source)[0] for source in range(k)]] = False
        self.free_moves = np.repeat(free[:, None], self.matrix.shape[1], axis=1)
        self.n_chain = int(self.free_start.sum() + self.free_moves.sum())
        sizes = fitted.occupancy * problem.steps.n_observed
        self.emissions = EmissionCoordinates(problem.joint, fitted.parameters.emissions, sizes)
        self.n_emitted = 0 if "emission" in fixed else len(self.emissions)

    def moved(self, vector: FloatArray) -> HMMParameters:
        """Return the parameters at a vector, which may end after the chain's part."""
        parameters = self.parameters
        start, moves = np.zeros(self.free_start.shape), np.zeros(self.free_moves.shape)
        start[self.free_start], moves[self.free_moves], emitted = np.split(
            vector, [self.free_start.sum(), self.n_chain]
        )
        parameters = parameters._replace(start=_tilted(parameters.start, start))
        if len(emitted):
            parameters = parameters._replace(emissions=self.emissions.moved(emitted[None]))
        if parameters.coefficients is None:
            return parameters._replace(transition=_tilted(parameters.transition, moves[:, 0]))
        return parameters._replace(coefficients=parameters.coefficients + moves)

    def transitions(self, parameters: HMMParameters) -> FloatArray:
        """Return the (kinds, k, k) probabilities."""
        if parameters.coefficients is None:
            return parameters.transition
        return transition_matrices(self.matrix, parameters.coefficients, self.allowed)

    def gradient(self, vectors: FloatArray) -> FloatArray:
        """Return the objective's derivatives at one vector, as a row."""
        problem = self.problem
        parameters = self.moved(vectors[0])
        statistics, moves = problem.expect_moves(parameters)
        firsts = statistics[0] + problem.constraints.counts[0] * problem.constraints.allowed[0]
        surprises = moves * self.allowed
        surprises -= surprises.sum(axis=2, keepdims=True) * self.transitions(parameters)
        parts = [
            (firsts - firsts.sum() * parameters.start[0])[self.free_start],
            np.einsum("rc,rij->icj", self.matrix, surprises)[self.free_moves],
        ]
        if self.n_emitted:
            emitted = statistics[problem.k + 1 :, None]
            parts.append(self.emissions.gradient(emitted, parameters.emissions, problem.constraints.alpha)[0])
        return np.concatenate(parts)[None]

    def chain_jacobian(self, report: Callable[[HMMParameters], FloatArray]) -> FloatArray:
        """Return the derivatives of what is reported of the chain, along a last axis."""
        estimates = report(self.moved(np.zeros(self.n_chain)))
        jacobian = np.zeros((*estimates.shape, self.n_chain))
        for at, step in enumerate(_STEP * np.eye(self.n_chain)):
            jacobian[..., at] = (report(self.moved(step)) - estimates) / _STEP
        return jacobian


def _coefficient_errors(free: _Coordinates, uncertainty: Uncertainty, whitening: FloatArray) -> FloatArray:
    """Where a covariate separates the moves, a coefficient has no finite estimate, and is not determined."""

    def raw(parameters: HMMParameters) -> FloatArray:
        assert parameters.coefficients is not None
        return whitening @ parameters.coefficients

    jacobian = free.chain_jacobian(raw)
    errors = uncertainty.errors(jacobian)
    variances, directions = np.linalg.eigh(uncertainty.covariance[: free.n_chain, : free.n_chain])
    unbounded = np.square(jacobian @ directions) @ np.where(variances > _UNBOUNDED, variances, 0)
    return np.where(unbounded > 0.9 * errors**2, np.inf, errors)


def _errors(problem: SequenceProblem, fitted: HMMFit) -> StandardErrors:
    free = _Coordinates(problem, fitted)
    uncertainty = Uncertainty.of(observed_information(free.gradient, free.n_chain + free.n_emitted, together=1))

    def average(parameters: HMMParameters) -> FloatArray:
        return (free.transitions(parameters) * free.visits).sum(axis=0) / free.visits.sum(axis=0)

    coefficients: FloatArray = np.zeros((problem.k, 0, problem.k))
    if covariates := problem.steps.covariates:
        coefficients = _coefficient_errors(free, uncertainty, covariates.design.whitening)
    return StandardErrors(
        start=uncertainty.errors(free.chain_jacobian(lambda moved: moved.start[0])),
        transition=uncertainty.errors(free.chain_jacobian(average)),
        items=uncertainty.errors(free.emissions.item_jacobian()[:, : free.n_emitted], free.n_chain),
        coefficients=coefficients,
    )


def standard_errors(
    problem: SequenceProblem, fitted: HMMFit, n_parameters: int, settings: HMMSettings, notes: list[str]
) -> StandardErrors | None:
    """Return the errors of the fit's parameters, or note why there are none."""
    if settings.standard_errors is False:
        return None
    constraints = problem.constraints
    if problem.steps.covariates:
        problem = RegressedProblem(problem.joint, problem.steps, constraints, False, problem.threads)
    is_quick = n_parameters <= _USUAL_PARAMETERS and n_parameters * problem.work <= _USUAL_WORK
    if settings.algorithm == "viterbi":
        reason = "Viterbi training does not maximise the likelihood"
    elif not fitted.search.converged:
        reason = "EM has not converged"
    elif "emission" in constraints.fixed and not problem.joint.heights.keys() <= constraints.given.keys():
        reason = "only a part of the emissions is fixed"
    elif n_parameters > MOST_PARAMETERS:
        reason = f"the model has more than {MOST_PARAMETERS:,} parameters"
    elif not (is_quick or settings.standard_errors):
        reason = f"they would take long. To have them, pass {parameter('standard_errors', True)}"
    else:
        return _errors(problem, fitted)
    notes.append(f"There are no standard errors, since {reason}.")
    return None
