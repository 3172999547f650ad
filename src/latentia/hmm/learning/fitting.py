"""Fitting one number of states: by counting, or by EM from many starts."""

import dataclasses
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from latentia.core.arrays import FloatArray, offsets_of, ranges
from latentia.core.errors import InputError, amount, one_of, whole_number
from latentia.core.memory import require_memory
from latentia.core.parameters import parameter
from latentia.core.progress import Watcher
from latentia.core.random import stream_key
from latentia.emissions.joint import JointEmission
from latentia.emissions.registry import AUTO, COVARIANCE_CHOICES
from latentia.emissions.starts import partition_starts
from latentia.hmm.inference.checks import as_numbers
from latentia.hmm.inference.passes import log_likelihoods, require_possible
from latentia.hmm.learning.problem import Constraints, HMMParameters, SequenceProblem, path_counts, table_of
from latentia.hmm.learning.regressed import RegressedProblem
from latentia.hmm.reading.steps import Steps
from latentia.inference.em import Limits, Search, best_of
from latentia.wording import counted

PARTS = "start", "transition", "emission"
COUNTING_PRIOR = 0.001  # so that what was never counted is unlikely, and not impossible
_STARTS, _REGRESSED_STARTS = 41, 42  # what the random streams are for
_MOST_REGRESSED = 24  # starts with covariates, by default
_EFFORT = 2e8  # operations in one step of all starts
_SAMPLES, _WINDOWS = (50_000, 500_000), 25  # steps on which a long input's race is run


@dataclasses.dataclass(frozen=True)
class HMMSettings:
    """What the user asks of a fit."""

    covariance: str = AUTO
    algorithm: str = "baum-welch"
    n_init: int | None = None
    max_iter: int = 5000
    tol: float = 1e-9
    transition_prior: Any = None
    emission_prior: float | None = None
    fixed: tuple[str, ...] = ()
    standard_errors: bool | None = None  # None: unless they would take long
    seed: int = 0

    def __post_init__(self) -> None:
        one_of(self.covariance, parameter("covariance"), COVARIANCE_CHOICES)
        one_of(self.algorithm, "algorithm", ("baum-welch", "viterbi"))
        Limits(self.max_iter, self.tol)
        if self.n_init is not None:
            whole_number(self.n_init, parameter("n_init"), 1, 100_000)
        amount(self.emission_prior or 0, parameter("emission_prior"))
        for part in self.fixed:
            one_of(part, "What is fixed", PARTS)

    def constraints(self, k: int, given: Mapping[str, FloatArray], counting: bool, symbols: bool) -> Constraints:
        """Return what binds a fit of k states."""
        usual = COUNTING_PRIOR if counting else 0.0
        prior = as_numbers(usual if self.transition_prior is None else self.transition_prior, "transition_prior")
        if prior.shape not in ((), (k, k)) or not ((prior >= 0) & (prior < 1e100)).all():
            raise InputError(f"{parameter('transition_prior')} must be a count of at least 0, or {k} × {k} of them.")
        counts = np.full((k + 1, k), 0 if prior.ndim else prior, float)
        counts[1:] = prior
        allowed = np.ones((k + 1, k), bool)
        allowed[0] = given.get("start", 1)
        allowed[1:] = given.get("transition", 1)
        for part in self.fixed:
            if not (given.keys() - set(PARTS) if part == "emission" else part in given):
                raise InputError(f"To hold {part!r} fixed, give its values with {parameter('init')}.")
        usual_alpha = usual if symbols else 0.0
        alpha = usual_alpha if self.emission_prior is None else float(self.emission_prior)
        return Constraints(counts, allowed, alpha, dict(given), frozenset(self.fixed))


class HMMFit(NamedTuple):
    """The best optimum found."""

    parameters: HMMParameters
    log_likelihood: float
    occupancy: FloatArray  # each state's share of the steps
    search: Search
    sound: bool  # no state has shrunk onto a few steps
    without_covariates: float | None = None  # the best log-likelihood of constant transitions


def count_parameters(joint: JointEmission, constraints: Constraints, n_columns: int = 1) -> int:
    """Return the number of free parameters. Given zeros and fixed parts are not free.

    `n_columns` are those of the covariates' matrix, with its intercept.
    """
    given, fixed = constraints.given, constraints.fixed
    total = joint.count_parameters(constraints.counts.shape[1])
    if "probabilities" in given:
        total -= int((given["probabilities"] == 0).sum())
    if "emission" in fixed:
        names = joint.heights.keys()
        total = 0 if names <= given.keys() else max(total - sum(given[name].size for name in names & given.keys()), 0)
    free = constraints.allowed.sum(axis=1) - 1
    if "start" not in fixed:
        total += int(free[0])
    if "transition" not in fixed:
        total += int(free[1:].sum()) * n_columns
    return total


def _seeded(problem: SequenceProblem, n_starts: int, generator: np.random.Generator) -> FloatArray:
    """Return starts whose states each begin as a random stretch of the data, and stay about as long.

    Stretches run from one step to a long passage, since regimes may alternate or last for thousands of steps.
    """
    k = problem.k
    steps = problem.steps
    joint = problem.joint
    average = joint.statistics(problem.prepared.rows, problem.average[:, None])
    n_steps = len(steps.rows)
    reach = np.clip(n_steps / (2 * k), 1, 5000) ** generator.random(n_starts)
    lengths = np.where(np.arange(n_starts) % 3 == 1, 1, reach).astype(np.int64)
    counts = generator.dirichlet(np.ones(k), (k + 1, n_starts))
    counts[0] = 1
    counts[1:] = counts[1:] + np.eye(k)[:, None] * (lengths[:, None] - 1) + 0.05
    emitted = np.empty((len(average), n_starts, k))
    for first in range(0, n_starts, together := max(64 // k, 1)):
        sizes = np.repeat(lengths[first : first + together], k)
        places = ranges(generator.integers(0, n_steps - sizes + 1), sizes)
        rows, kinds = np.unique(steps.rows[places], return_inverse=True)
        owners = kinds * len(sizes) + np.repeat(np.arange(len(sizes)), sizes)
        shares = np.bincount(owners, minlength=len(rows) * len(sizes)).reshape(len(rows), -1) * 1.0
        drawn = joint.statistics(joint.prepare(steps.data.take(rows)), shares)
        blend = generator.uniform(0.3, 1, len(sizes)) * np.sqrt(sizes)
        emitted[:, first : first + together] = (drawn + average * blend).reshape(len(average), -1, k)
    if steps.labels is not None:
        known = (steps.labels[:, None] == np.arange(k)) * problem.average[:, None] * problem.size
        emitted += joint.statistics(problem.prepared.rows, known)[:, None] * lengths[:, None]
    else:
        partition_starts(joint, steps.data, problem.average, generator, emitted)
    return np.concatenate([counts, emitted])


def _subsample(problem: SequenceProblem, size: int, generator: np.random.Generator) -> SequenceProblem:
    """Return the problem on windows of a long input, unless a window may not begin anywhere."""
    steps = problem.steps
    constraints = problem.constraints
    sizes = np.full(_WINDOWS, size // _WINDOWS)
    if problem.size < 4 * size or constraints.given or steps.labels is not None or len(problem.signed) > 2000:
        return problem
    stride = len(steps.rows) // _WINDOWS
    places = ranges(np.arange(_WINDOWS) * stride + generator.integers(0, stride - sizes), sizes)
    rows, index = np.unique(steps.rows[places], return_inverse=True)
    offsets = np.union1d(offsets_of(sizes), np.flatnonzero(np.isin(places, steps.offsets)))
    sample = Steps(steps.data.take(rows), index.astype(np.uint32), offsets)
    return SequenceProblem(problem.joint, sample, constraints, not problem.smooth, problem.threads)


def _log_likelihood(problem: SequenceProblem, parameters: HMMParameters) -> float:
    """Return the true log-likelihood, or raise if the data is impossible."""
    table = problem.clamp(table_of(problem.joint, problem.steps, parameters, problem.prepared))
    chain = parameters.chain(problem.steps)
    values = log_likelihoods(chain, table, problem.threads)
    require_possible(chain, table, values)
    return float(values.sum())


def _measured(problem: SequenceProblem, statistics: FloatArray, search: Search) -> HMMFit:
    """Order states that nothing names: by their first column's mean, or for symbols by their share of the steps."""
    k, constraints = problem.k, problem.constraints
    parameters = problem.parameters(statistics[:, None])
    occupancy = statistics[: k + 1].sum(axis=0) / statistics[: k + 1].sum()
    named = k if constraints.given or np.ptp(constraints.counts) else 0
    if problem.steps.labels is not None:
        named = max(named, int(problem.steps.labels.max()) + 1)
    keys = problem.joint.locations(parameters.emissions)
    if keys is None:
        keys = -occupancy.round(9)
    order = np.append(np.arange(named), named + np.argsort(keys[named:], kind="stable"))
    sound = bool(problem.sound(statistics[:, None])[0])
    return HMMFit(parameters.of(order), _log_likelihood(problem, parameters), occupancy[order], search, sound)


def _is_placed(problem: SequenceProblem) -> bool:
    """Say whether the given values leave nothing for a start to draw."""
    given = problem.constraints.given.keys()
    locations = {"probabilities", *(emission.location for emission in problem.joint.emissions)}
    return "transition" in given and bool(given & locations)


def _stages(
    problem: SequenceProblem, settings: HMMSettings
) -> Iterator[tuple[SequenceProblem, FloatArray, FloatArray]]:
    """Yield starts after their first step, on ever more of the input."""
    k = problem.k
    generator = np.random.default_rng(int(stream_key(settings.seed, _STARTS, k)))
    for size in _SAMPLES:
        stage = _subsample(problem, size, generator)
        n_starts = settings.n_init or (1 if _is_placed(problem) else int(np.clip(_EFFORT / stage.work, 16, 192)))
        job = f"{counted(n_starts, 'start')} of {k:,} states"
        require_memory(
            80 * len(problem.signed) * n_starts * k, job, f"Lower {parameter('n_components')} or {parameter('n_init')}."
        )
        seeds = _seeded(stage, n_starts, generator)
        values, points = stage.step(seeds, first=True)
        if values.max() == -np.inf:
            _log_likelihood(stage, stage.held(stage.parameters(seeds[:, :1]), frozenset(PARTS)))
        yield stage, points[:, values > -np.inf], values[values > -np.inf]


def _states_are_known(problem: SequenceProblem) -> bool:
    labels = problem.steps.labels
    return problem.k == 1 or (labels is not None and labels.min() >= 0)


def _best_constant(problem: SequenceProblem, settings: HMMSettings, watch: Watcher | None) -> tuple[FloatArray, Search]:
    k, steps = problem.k, problem.steps
    if _states_are_known(problem) and not problem.joint.imputes(problem.prepared.rows):
        path = np.zeros(len(steps.rows), int) if steps.labels is None else np.maximum(steps.labels, 0)[steps.rows]
        counts, shares = path_counts(steps, path.astype(np.int64), k)
        return problem.statistics(counts[:, None], shares, None)[:, 0], Search()
    return best_of(problem, _stages(problem, settings), Limits(settings.max_iter, settings.tol), watch)


def _with_covariates(
    problem: SequenceProblem, best: FloatArray, settings: HMMSettings, watch: Watcher | None
) -> HMMFit:
    """Race the best model of constant transitions against new starts, so that the likelihood cannot fall."""
    regressed = RegressedProblem(problem.joint, problem.steps, problem.constraints, not problem.smooth, problem.threads)
    n_starts = settings.n_init or int(np.clip(_EFFORT / regressed.work, 1, _MOST_REGRESSED))
    points = best[:, None]
    if n_starts > 1 and not (_states_are_known(problem) or _is_placed(problem)):
        generator = np.random.default_rng(int(stream_key(settings.seed, _REGRESSED_STARTS, problem.k)))
        values, seeds = problem.step(_seeded(problem, n_starts - 1, generator), first=True)
        points = np.concatenate([points, seeds[:, values > -np.inf]], axis=1)
    stage = regressed, regressed.with_coefficients(points), None
    return _measured(regressed, *best_of(regressed, [stage], Limits(settings.max_iter, settings.tol), watch))


def fit(problem: SequenceProblem, settings: HMMSettings, watch: Watcher | None = None) -> HMMFit:
    """Return the best fit that the starts find."""
    best, search = _best_constant(problem, settings, watch)
    constant = _measured(problem, best, search)
    if (covariates := problem.steps.covariates) is None:
        return constant
    if problem.k == 1:
        nothing = np.zeros((1, covariates.matrix.shape[1], 1))
        return constant._replace(parameters=constant.parameters._replace(coefficients=nothing))
    return _with_covariates(problem, best, settings, watch)._replace(without_covariates=constant.log_likelihood)
