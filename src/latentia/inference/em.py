"""Expectation-maximisation from many starts at once, for any model.

A start's state is its expected sufficient statistics, and a step is an M step and then an E step. All
starts lie in one array of shape (statistics, starts, classes), so Python's cost is paid once a step.

- *Leaps.* From two steps, SQUAREM (Varadhan and Roland, 2008) extrapolates along the path. A leap is
  kept only if the objective is no lower, so the objective still never falls.
- *A race.* After a few steps the worse half of the starts is dropped, again and again, and the last
  few are carried to convergence.
"""

import contextlib
import contextvars
import copy
import dataclasses
import pickle
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from latentia.core.arrays import BoolArray, FloatArray, IntArray
from latentia.core.errors import amount, whole_number
from latentia.core.parameters import parameter
from latentia.core.progress import Progress, Watcher
from latentia.core.workers import await_workers, spread

AGREEMENT = 0.01  # starts whose objectives are this close have found the same optimum
_SAME_ON_SAMPLE = 0.1
_WITHIN_REACH = 1.0  # of the best objective, for a start that was stopped while it crawled
_DEAR_STEPS = 30
_FINALISTS = 6  # at least
_HEAT = 6  # steps before the first cut; each later heat is that much longer
_PER_START = "values", "steps", "converged", "_reach"
_CLIENT: contextvars.ContextVar[Any] = contextvars.ContextVar("client", default=None)


@contextlib.contextmanager
def spreading(client: Any) -> Iterator[None]:
    """Have the races within run on a dask cluster, if there is a client."""
    token = _CLIENT.set(client)
    try:
        yield
    finally:
        _CLIENT.reset(token)


class Problem(Protocol):
    """What the driver needs of a model with its data."""

    size: float  # rows or steps; `tol` is a gain for each
    threads: int
    signed: BoolArray  # the statistics that may be negative
    smooth: bool  # False for hard assignments, whose path cannot be extrapolated

    def step(self, points: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return each start's objective at the parameters that its statistics give, and its next statistics."""

    def sound(self, points: FloatArray) -> BoolArray:
        """Say which starts have no class that has shrunk onto a point or two."""


@dataclasses.dataclass(frozen=True)
class Limits:
    """When a start stops."""

    max_iter: int = 5000
    tol: float = 1e-9

    def __post_init__(self) -> None:
        whole_number(self.max_iter, parameter("max_iter"), 1, 10**9)
        amount(self.tol, parameter("tol"))


class Finish(NamedTuple):
    """Dearer steps that end a race in which the usual ones may crawl."""

    problem: Problem
    limits: Limits


class Search(NamedTuple):
    """How the optimum was found."""

    n_starts: int = 0  # none, where it took only counting
    n_finished: int = 0  # carried to the end
    n_agreed: int = 0  # of those, with the best
    n_steps: int = 1  # of the best
    converged: bool = True
    trace: Sequence[Sequence[float]] = ()  # the best start's steps and objectives


class Runs:
    """Starts on their way up."""

    def __init__(self, problem: Problem, points: FloatArray, limits: Limits, values: FloatArray | None = None) -> None:
        """With `values`, the points come from a first step that had these objectives."""
        n_starts = points.shape[1]
        self.problem = problem
        self.points = points.copy()
        self.limits = limits
        self.values = np.full(n_starts, -np.inf)
        self.steps = np.zeros(n_starts, np.int64)
        self.converged = np.zeros(n_starts, bool)
        self._reach = np.full(n_starts, 2.0)
        self._history: list[tuple[IntArray, IntArray, FloatArray]] = []
        if values is not None:
            self.values[:], self.steps[:] = values, 1
            self._history.append((np.arange(n_starts), self.steps.copy(), values))

    def _leap(self, which: IntArray) -> tuple[FloatArray, FloatArray]:
        start = self.points[:, which]
        first = self.problem.step(start)[1]
        before, second = self.problem.step(first)
        pace = first - start
        bend = second - 2 * first + start
        lengths = [np.einsum("psk,psk->s", part, part) + 1e-280 for part in (pace, bend)]
        stride = np.clip(np.sqrt(lengths[0]) / np.sqrt(lengths[1]), 1, self._reach[which])
        landing = start + stride[:, None] * (2 * pace + stride[:, None] * bend)
        np.maximum(landing, 0.02 * second, out=landing, where=~self.problem.signed[:, None, None])
        after, third = self.problem.step(landing)
        kept = after >= before
        self._reach[which] = np.where(kept, np.maximum(self._reach[which], 3 * stride), np.maximum(stride / 3, 1.5))
        after[~kept], third[:, ~kept] = before[~kept], second[:, ~kept]
        return after, third

    def advance(self, which: IntArray, steps: int, watch: Watcher | None = None) -> None:
        """Take these starts on until they converge or have had so many steps in all."""
        steps = min(steps, self.limits.max_iter)
        while len(which := which[~self.converged[which] & (self.steps[which] < steps)]):
            leaps = self.problem.smooth and 3 < self.steps[which].max() + 3 <= steps
            values, self.points[:, which] = self._leap(which) if leaps else self.problem.step(self.points[:, which])
            self.converged[which] = values <= self.values[which] + self.limits.tol * self.problem.size
            self.values[which] = values
            self.steps[which] += 3 if leaps else 1
            self._history.append((which, self.steps[which], values))
            if watch:
                status = f"Step {self.steps.max():,}, objective {self.values.max():,.2f}."
                watch(Progress("EM", len(self.values) - len(which), len(self.values), status, True, "starts"))

    def _heat(self, which: IntArray, steps: int, watch: Watcher | None) -> None:
        """Advance here, or deal the starts out to a cluster's workers. No start depends on another."""
        client = _CLIENT.get()
        which = which[~self.converged[which]]
        if client is None or len(which) < 2:
            return self.advance(which, steps, watch)
        workers = await_workers(client)
        shares = np.array_split(which, min(len(workers), len(which)))
        jobs = [(self._part(share), steps, min(worker.threads for worker in workers)) for share in shares]
        parts = spread(client, _advance_part, pickle.dumps(self.problem), jobs)
        for share, part in zip(shares, parts, strict=True):
            self.points[:, share] = part.points
            for name in _PER_START:
                getattr(self, name)[share] = getattr(part, name)
            self._history += [(share[own], *rest) for own, *rest in part._history]

    def _part(self, which: IntArray) -> "Runs":
        part = Runs(None, self.points[:, which], self.limits)  # type: ignore[arg-type]  # the problem travels apart
        vars(part).update({name: getattr(self, name)[which] for name in _PER_START})
        return part

    def ranked(self, which: IntArray) -> IntArray:
        """Return these starts, best first. Rounding decides nothing, and a collapsed class loses to any other."""
        return which[np.lexsort((-self.values[which].round(6), ~self.problem.sound(self.points[:, which])))]

    def race(self, n_finalists: int, watch: Watcher | None = None) -> IntArray:
        """Drop the worse starts until so many are left, carry those to the end, and return them, best first."""
        alive: IntArray = np.arange(len(self.values))
        steps, heat = 1, 0
        while len(alive) > n_finalists:
            heat += _HEAT
            steps += heat
            self._heat(alive, steps, watch)
            alive = self.ranked(alive)[: max(len(alive) // 2, n_finalists)]
        self._heat(alive, self.limits.max_iter, watch)
        if watch:
            watch(Progress("EM", len(self.values), len(self.values), "", True, "starts"))
        return self.ranked(alive)

    def _resume(self, which: IntArray, problem: Problem, steps: int) -> None:
        """Take these starts on by other steps, even if they had converged."""
        which = which[self.steps[which] < min(steps, self.limits.max_iter)]
        self.problem = problem
        self.converged[which] = False
        self.values[which] = -np.inf  # the next objective is still that of the earlier steps, which gained little
        self.advance(which, steps)

    def finish(self, finalists: IntArray, finish: Finish | None) -> IntArray:
        """End the finalists of a race that was cut short, if it was, and return them, best first.

        A few dear steps take those near the best past where the usual steps crawl. What they gain after that is
        cheaper by the usual steps, and only the winner is ended by dear ones.
        """
        if finish is None:
            return finalists
        usual = self.problem
        self.limits = finish.limits
        near = finalists[np.abs(self.values[finalists] - self.values[finalists[0]]) < _WITHIN_REACH]
        self._resume(near, finish.problem, int(self.steps[near].max()) + _DEAR_STEPS)
        rising = near[~self.converged[near]]
        self._resume(rising, usual, self.limits.max_iter // 2)
        finalists = self.ranked(finalists)
        if finalists[0] in rising:
            self._resume(finalists[:1], finish.problem, self.limits.max_iter)
        return finalists

    def search(self, finalists: IntArray) -> Search:
        """Describe the race that these starts finished."""
        best = finalists[0]
        trace = [
            (int(steps[at]), float(values[at]))
            for which, steps, values in self._history
            for at in np.flatnonzero(which == best)
        ]
        agreed = int((np.abs(self.values[finalists] - self.values[best]) <= AGREEMENT).sum())
        return Search(
            len(self.values), len(finalists), agreed, int(self.steps[best]), bool(self.converged[best]), trace
        )


def _advance_part(problem: bytes, job: tuple[Runs, int, int]) -> Runs:
    """Run on a worker. Each task has its own copy of the problem, which holds working space."""
    runs, steps, threads = copy.deepcopy(job)
    runs.problem = pickle.loads(problem)
    runs.problem.threads = threads
    runs.advance(np.arange(len(runs.values)), steps)
    del runs.problem
    return runs


def _from_sample(
    problem: Problem, sampled: Runs, finalists: IntArray, limits: Limits, watch: Watcher | None, finish: Finish | None
) -> tuple[FloatArray, Search]:
    """Carry the different optima of a sample on to all the data."""
    values, size = sampled.values[finalists], sampled.problem.size
    is_new = np.append(True, np.abs(np.diff(values)) > _SAME_ON_SAMPLE)
    runs = Runs(problem, sampled.points[:, finalists[is_new]] * (problem.size / size), limits)
    best = runs.finish(runs.race(2, watch), finish)
    agreed = np.bincount(np.cumsum(is_new) - 1)[np.abs(runs.values - runs.values[best[0]]) <= AGREEMENT].sum()
    counts = {"n_starts": len(sampled.values), "n_finished": len(finalists), "n_agreed": int(agreed)}
    return runs.points[:, best[0]], runs.search(best)._replace(**counts)  # type: ignore[arg-type]


def best_of(
    problem: Problem,
    stages: Iterable[tuple[Problem, FloatArray, FloatArray | None]],
    limits: Limits,
    watch: Watcher | None = None,
    finish: Finish | None = None,
) -> tuple[FloatArray, Search]:
    """Return the best start's statistics, of shape (statistics, classes).

    A stage is the problem, or the same on a sample of the data, with its starts and any objectives of
    their first step. A sample on which the finalists disagree is too small to judge by, and the next
    stage is tried.
    """
    for stage, points, values in stages:
        runs = Runs(stage, points, limits if stage is problem else Limits(min(limits.max_iter, 150), 1e-6), values)
        finalists = runs.race(max(len(runs.values) // 8, _FINALISTS if stage is problem else 4), watch)
        if stage is problem:
            finalists = runs.finish(finalists, finish)
            return runs.points[:, finalists[0]], runs.search(finalists)
        if np.ptp(runs.values[finalists]) < _SAME_ON_SAMPLE:
            break
    return _from_sample(problem, runs, finalists, limits, watch, finish)
