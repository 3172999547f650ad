"""Fitting one number of classes: where the starts come from, and how many there are."""

import dataclasses
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from latentia.core.arrays import FloatArray
from latentia.core.errors import InputError, amount, one_of, whole_number
from latentia.core.memory import require_memory
from latentia.core.parameters import parameter
from latentia.core.progress import Progress, Watcher
from latentia.core.random import stream_key
from latentia.emissions.joint import JointEmission
from latentia.emissions.registry import (
    AUTO,
    COVARIANCE_CHOICES,
)
from latentia.emissions.starts import partition_starts
from latentia.emissions.words import likeliest_smoothing
from latentia.inference.em import Finish, Limits, Runs, Search, best_of
from latentia.mixture.problem import MixtureParameters, MixtureProblem, Sample
from latentia.wording import counted

MOST_CLASSES = 1000
_LAPLACE = 1.0  # the smoothing of naive Bayes on words
_SEARCH_ALPHA, _SEARCH_SHARE = 0.1, 0.2  # while starts on words race: the least; the share of a word's mean count
_SMOOTHING_ROUNDS, _SETTLED = 10, 0.03  # at most; the change in log alpha below which it stops
_TEXT_CLASSES = 60  # of all the starts on text together
_STARTS = 30  # what the random stream is for
_EFFORT = 1e7  # cells × classes × starts in the race's first steps
_RACE_STEPS, _RACE_GAIN = 300, 1e-4  # with covariates: where Newton's steps take over, by count or by log-likelihood
_WORDS_HEARD, _TEMPERATURES, _STEPS_AT_EACH = 5, 12, 7  # the annealing of text
_SUBSAMPLE, _SUBSAMPLE_PER_CLASS = 3000, 400  # rows


@dataclasses.dataclass(frozen=True)
class MixtureSettings:
    """What the user asks of a fit."""

    assignment: str = "soft"
    n_init: int | None = None
    max_iter: int = 5000
    tol: float = 1e-9
    alpha: float | None = None
    seed: int = 0
    covariance: str = AUTO

    def __post_init__(self) -> None:
        one_of(self.assignment, "assignment", ("soft", "hard"))
        one_of(self.covariance, parameter("covariance"), COVARIANCE_CHOICES)
        Limits(self.max_iter, self.tol)
        if self.n_init is not None:
            whole_number(self.n_init, parameter("n_init"), 1, 100_000)
        if self.alpha is not None:
            amount(self.alpha, parameter("alpha"))

    @property
    def limits(self) -> Limits:
        """When a start stops."""
        return Limits(self.max_iter, self.tol)

    def learns_alpha(self, joint: JointEmission, sample: Sample) -> bool:
        """Say whether the smoothing is left to the data."""
        return self.alpha is None and joint.n_words > 0 and bool(sample.labels.min() < 0)

    def problem(self, joint: JointEmission, sample: Sample, threads: int) -> MixtureProblem:
        """Return the problem of these rows."""
        if self.alpha is not None:
            alpha = float(self.alpha)
        elif self.learns_alpha(joint, sample):
            alpha = _SEARCH_ALPHA
        else:
            alpha = _LAPLACE if joint.n_words else 0.0
        return MixtureProblem(joint, sample, alpha, self.assignment == "hard", threads)


class MixtureFit(NamedTuple):
    """The best optimum found."""

    parameters: MixtureParameters
    statistics: FloatArray
    log_likelihood: float
    search: Search
    alpha: float


def check_classes(k: object) -> int:
    """Return the number of classes if it is a possible one."""
    return whole_number(k, f"The number of classes ({parameter('n_components')})", 1, MOST_CLASSES)


def _average(problem: MixtureProblem) -> FloatArray:
    """Return the statistics of one average row."""
    return problem.joint.statistics(problem.rows, problem.sample.weights[:, None] / problem.size)


def _labelled(problem: MixtureProblem, k: int) -> FloatArray:
    """Return the statistics of the rows whose class is known. The parameters matter only where they fill gaps."""
    joint = problem.joint
    start = _average(problem) if joint.imputes(problem.rows) else np.ones((joint.n_statistics, 1))
    counter = problem.at(np.inf).reweighted(problem.sample.weights * (problem.sample.labels >= 0))
    return counter.expect(problem.parameters(np.repeat(start, k, axis=1)), k)[1]


def _seeded(problem: MixtureProblem, k: int, n_starts: int, generator: np.random.Generator) -> FloatArray:
    """Return starts in which each class is a few random rows and one average row, with its labelled rows.

    Responsibilities drawn at random would make all classes alike on a large table. Rows are drawn, and
    not parameters, so that the coding of levels changes nothing.
    """
    joint = problem.joint
    data, weights, labels, _ = problem.sample
    average = _average(problem)
    chances = np.sqrt(weights) * (labels < 0)  # rare patterns have a fair chance, and the common ones the best
    points = np.empty((joint.n_statistics, n_starts, k))
    for first in range(0, n_starts, together := max(64 // k, 1)):
        n_classes = k * min(together, n_starts - first)
        counts = 1 + (first + np.arange(n_classes) // k) % 3
        rows = generator.choice(data.n_rows, counts.sum(), p=chances / chances.sum())
        shares = np.repeat(np.eye(n_classes), counts, axis=0)
        drawn = joint.statistics(joint.prepare(data.take(rows)), shares) + average * generator.uniform(
            0.2, 1, n_classes
        )
        points[:, first : first + together] = drawn.reshape(joint.n_statistics, -1, k)
    if labels.max() >= 0:
        known = _labelled(problem, k)
        points[:, 0] = np.where(known[0] > 0, average, points[:, 0])  # one start from the labels alone
        points += known
    else:
        partition_starts(joint, data, weights, generator, points)
    return problem.start_from(points)


def _anneal(problem: MixtureProblem, points: FloatArray, watch: Watcher | None) -> FloatArray:
    """Cool from where a document counts as a few words, so that classes part along the broadest differences first."""
    schedule = np.geomspace(min(_WORDS_HEARD / max(problem.length, 1e-9), 0.5), 1, _TEMPERATURES, endpoint=False)
    for done, inverse_temperature in enumerate(schedule):
        runs = Runs(problem.at(inverse_temperature), points, Limits(_STEPS_AT_EACH, 1e-7))
        runs.advance(np.arange(points.shape[1]), _STEPS_AT_EACH)
        points = runs.points
        if watch:
            watch(Progress("Annealing", done + 1, len(schedule), "", True, "temperatures"))
    return points


def _subsample(problem: MixtureProblem, size: int, generator: np.random.Generator) -> MixtureProblem:
    """Return the problem on a sample, if the table is far larger. The labelled rows have their share of it."""
    data, weights, labels, _ = problem.sample
    if data.n_rows < 3 * size or problem.joint.n_words:
        return problem
    chances = np.minimum(weights * size / problem.size, 1)
    chances[labels >= 0] = np.maximum(chances[labels >= 0], min(size / 2 / max((labels >= 0).sum(), 1), 1))
    rows = np.flatnonzero(generator.random(data.n_rows) < chances)
    if (labels[rows] >= 0).all():
        return problem
    sample = problem.sample.take(rows)._replace(weights=weights[rows] / chances[rows] * size / problem.size)
    return MixtureProblem(
        problem.joint, sample, problem.alpha * size / problem.size, not problem.smooth, problem.threads
    )


def _ordered(problem: MixtureProblem, statistics: FloatArray, search: Search) -> MixtureFit:
    """Put the classes that no label names after the others, largest first."""
    named = int(problem.sample.labels.max()) + 1
    sizes = (statistics[0, named:] / problem.size).round(9)
    statistics = statistics[:, np.append(np.arange(named), named + np.argsort(-sizes, kind="stable"))]
    parameters = problem.parameters(statistics)
    return MixtureFit(parameters, statistics, problem.log_likelihood(parameters), search, problem.alpha)


def _usual_starts(problem: MixtureProblem, k: int) -> int:
    if not problem.joint.n_words:
        return int(np.clip(_EFFORT / (problem.cells * k), 16, 256))
    if problem.sample.labels.max() == k - 1:
        return 1
    return int(np.clip(_TEXT_CLASSES // k, 1, 6))  # annealing leaves little to chance, and many classes average it out


def _stages(
    problem: MixtureProblem, k: int, settings: MixtureSettings, watch: Watcher | None
) -> Iterator[tuple[MixtureProblem, FloatArray, None]]:
    """Yield starts on a small sample, and then on a large one."""
    generator = np.random.default_rng(int(stream_key(settings.seed, _STARTS, k)))
    small = max(_SUBSAMPLE, _SUBSAMPLE_PER_CLASS * k)
    for size in small, 25 * small:
        stage = _subsample(problem, size, generator)
        n_starts = settings.n_init or _usual_starts(stage, k)
        job = f"{counted(n_starts, 'start')} of {k:,} classes"
        require_memory(
            80 * problem.joint.n_statistics * n_starts * k,
            job,
            f"Lower {parameter('n_components')} or {parameter('n_init')}.",
        )
        points = _seeded(stage, k, n_starts, generator)
        if problem.joint.n_words:
            points = _anneal(stage, points, watch)
        elif not problem.smooth:  # from a rough start, hard assignments freeze at once: half begin with soft steps
            runs = Runs(stage.at(1.0), points, Limits())
            runs.advance(np.arange(1, n_starts, 2), 13)
            points = runs.points
        yield stage, points, None


def carry_on(problem: MixtureProblem, statistics: FloatArray, limits: Limits) -> tuple[FloatArray, Search]:
    """Take one start to its optimum."""
    problem = problem.finishing()
    return best_of(problem, [(problem, statistics[:, None], None)], limits)


def _best_with_covariates(
    problem: MixtureProblem, k: int, settings: MixtureSettings, watch: Watcher | None
) -> tuple[FloatArray, Search]:
    """Race only until the best start is plain. The race's steps crawl where a covariate all but rules a class out."""
    limits = Limits(min(settings.max_iter // 2 + 1, _RACE_STEPS), max(settings.tol, _RACE_GAIN / problem.size))
    finish = Finish(problem.finishing(), settings.limits)
    return best_of(problem, _stages(problem, k, settings, watch), limits, watch, finish)


def _best_start(
    problem: MixtureProblem, k: int, settings: MixtureSettings, watch: Watcher | None
) -> tuple[FloatArray, Search]:
    if problem.sample.labels.min() >= 0:
        counted_once = problem.start_from(_labelled(problem, k)[:, 0])
    elif k == 1:
        counted_once = problem.start_from(problem.joint.statistics(problem.rows, problem.sample.weights[:, None]))
    elif problem.membership:
        return _best_with_covariates(problem, k, settings, watch)
    else:
        return best_of(problem, _stages(problem, k, settings, watch), settings.limits, watch)
    if problem.joint.imputes(problem.rows) or (problem.membership and k > 1):
        return carry_on(problem, counted_once, settings.limits)
    return counted_once, Search()


def _with_learned_alpha(problem: MixtureProblem, statistics: FloatArray, search: Search, limits: Limits) -> MixtureFit:
    """Alternate the smoothing under which the classes' counts of words are likeliest, and EM with it."""
    words = slice(problem.joint.n_terms - problem.joint.n_words, problem.joint.n_terms)
    for done in range(_SMOOTHING_ROUNDS):
        alpha = likeliest_smoothing(statistics[words])
        if done and abs(np.log(alpha / problem.alpha)) < _SETTLED:
            break
        problem = problem.smoothed(alpha)
        statistics, last = carry_on(problem, statistics, limits)
        search = search._replace(n_steps=last.n_steps, converged=last.converged, trace=last.trace)
    return _ordered(problem, statistics, search)


def fit(problem: MixtureProblem, k: int, settings: MixtureSettings, watch: Watcher | None = None) -> MixtureFit:
    """Return the best fit of k classes that the starts find."""
    if not settings.learns_alpha(problem.joint, problem.sample):
        return _ordered(problem, *_best_start(problem, k, settings, watch))
    # More smoothing leaves fewer poor optima, but empties the classes if it outweighs their words.
    mean_count = problem.length * problem.size / (k * problem.joint.n_words)
    problem = problem.smoothed(float(np.clip(_SEARCH_SHARE * mean_count, _SEARCH_ALPHA, _LAPLACE)))
    return _with_learned_alpha(problem, *_best_start(problem, k, settings, watch), settings.limits)


def require_rows(sample: Sample, k: int) -> None:
    """Raise unless there are rows enough for k classes."""
    if not sample.data.n_rows:
        raise InputError("Every row is empty or has a weight of zero, so there is nothing to fit.")
    if k > max(sample.data.n_rows, sample.weights.sum()):
        n_rows = sample.data.n_rows
        raise InputError(
            f"{k:,} classes need as many rows, and there are {n_rows:,} (n_samples={n_rows}). "
            f"Lower {parameter('n_components')}."
        )
