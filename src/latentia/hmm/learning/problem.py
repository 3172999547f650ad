"""Baum-Welch's and Viterbi training's step, as the EM driver sees it.

A start's statistics are a row of expected first states, a row of expected transitions from each state,
and then those of the emissions. Nothing of size steps × states² is ever stored.
"""

import functools
from typing import NamedTuple

import numpy as np

from latentia.core.arrays import BoolArray, FloatArray, IntArray
from latentia.core.threads import thread_map
from latentia.emissions.distributions import Emissions, wide_zeros
from latentia.hmm.emitters import Independent
from latentia.hmm.inference.passes import NONE, Table, room, run_smoothing, run_viterbi
from latentia.hmm.kernels.arrays import Chain, Work
from latentia.hmm.kernels.scaled import expect_starts, gather
from latentia.hmm.reading.steps import Steps

_TABLE = 1 << 18  # numbers in the table of the starts that are stepped together
_SHARED_FROM = 2e6  # operations that are worth a second thread


class HMMParameters(NamedTuple):
    """A model, or several side by side."""

    start: FloatArray  # (starts, k)
    transition: FloatArray  # (starts, k, k)
    emissions: Emissions  # a column for each state of each start

    @property
    def chain(self) -> Chain:
        """The probabilities as the passes read them."""
        return Chain.of(self.start, self.transition)

    def of(self, states: IntArray) -> "HMMParameters":
        """Return one model with its states in another order."""
        return HMMParameters(
            self.start[:, states], self.transition[:, states[:, None], states], self.emissions.of(states)
        )


class Constraints(NamedTuple):
    """What the M step is bound by. `counts` and `allowed` have the start's row, and then the transitions'."""

    counts: FloatArray  # (1 + k, k): the prior's
    allowed: BoolArray  # (1 + k, k)
    alpha: float  # the emissions' prior: a count for each symbol, or so many average steps
    given: dict[str, FloatArray]  # "start", "transition" and fields of Emissions
    fixed: frozenset[str]  # of "start", "transition" and "emission"


def table_of(emitter: Independent, steps: Steps, emissions: Emissions, rows: object = None) -> Table:
    """Return the steps' log-likelihoods."""
    table = Table.blank(steps.data.n_rows, emissions.means.shape[1], steps.rows, steps.offsets)
    emitter.fill(emitter.observe(steps.data) if rows is None else rows, emissions, table.logs)
    if steps.guesses is not None:
        table.logs[:] += steps.guesses
    return table


def path_counts(steps: Steps, path: IntArray, k: int) -> tuple[FloatArray, FloatArray]:
    """Return the first states and transitions of a path, and how often each row is in each state."""
    before = np.append(0, path[:-1] + 1)
    before[steps.offsets[:-1]] = 0
    shares = np.bincount(steps.rows.astype(np.int64) * k + path, minlength=steps.data.n_rows * k).reshape(-1, k)
    return np.bincount(before * k + path, minlength=k + k * k).reshape(-1, k) * 1.0, shares * 1.0


class SequenceProblem:
    """One EM step for any number of starts."""

    def __init__(self, emitter: Independent, steps: Steps, constraints: Constraints, hard: bool, threads: int) -> None:
        self.emitter, self.steps, self.constraints, self.smooth, self.threads = (
            emitter,
            steps,
            constraints,
            not hard,
            threads,
        )
        self.k, self.size, self.rows = constraints.counts.shape[1], float(len(steps.rows)), emitter.observe(steps.data)
        self.signed = np.append(np.zeros(self.k + 1, bool), emitter.signed)
        self._in_order = steps.data.n_rows == self.size and bool((steps.rows[1:] > steps.rows[:-1]).all())
        self.work = self.size * (self.k**2 + 200)
        self._numbers = not len(emitter.layout.sizes)

    @functools.cached_property
    def average(self) -> FloatArray:
        """Each row's share of the steps."""
        if self._in_order:
            return np.full(len(self.steps.rows), 1 / self.size)
        return np.bincount(self.steps.rows, minlength=self.steps.data.n_rows) / self.size

    def held(self, parameters: HMMParameters, names: frozenset[str]) -> HMMParameters:
        """Put given values in the place of the named parts, and keep the zeros that were given."""
        given, n_starts, emissions = self.constraints.given, len(parameters.start), parameters.emissions
        if "emission" in names:
            emissions = emissions._replace(
                **{name: np.tile(given[name], n_starts) for name in given.keys() & emissions._fields}
            )
        elif "probabilities" in given:
            chances = emissions.probabilities * np.tile(given["probabilities"] > 0, n_starts)
            emissions = emissions._replace(probabilities=chances / chances.sum(axis=0))
        start, transition = (
            np.repeat(given[name][None], n_starts, axis=0)
            if name in names and name in given
            else getattr(parameters, name)
            for name in ("start", "transition")
        )
        return HMMParameters(start, transition, emissions)

    def parameters(self, points: FloatArray) -> HMMParameters:
        """Take the M step. A state that is never left gets even transitions."""
        k, constraints = self.k, self.constraints
        counts = (points[: k + 1].transpose(1, 0, 2) + constraints.counts + 1e-200) * constraints.allowed
        counts /= counts.sum(axis=2, keepdims=True)
        emissions = self.emitter.refit(points[k + 1 :].reshape(len(points) - k - 1, -1), constraints.alpha)
        return self.held(HMMParameters(counts[:, 0], counts[:, 1:], emissions), constraints.fixed)

    def _log_prior(self, parameters: HMMParameters, table: Table) -> FloatArray:
        constraints, n_starts = self.constraints, len(parameters.start)
        found = np.zeros(n_starts)
        if constraints.counts.any():
            chain = np.concatenate([parameters.start[:, None], parameters.transition], axis=1)
            found += (np.log(np.where(chain > 0, chain, 1)) * constraints.counts).sum(axis=(1, 2))
        if constraints.alpha and "emission" not in constraints.fixed:
            chances = parameters.emissions.probabilities
            logs = (
                self.average @ np.maximum(table.logs, -1e5)
                if self._numbers
                else np.log(chances + (chances == 0)).sum(axis=0)
            )
            found += constraints.alpha * logs.reshape(n_starts, -1).sum(axis=1)
        return found

    def clamp(self, table: Table) -> Table:
        """Rule out, at the labelled steps, every other state."""
        if (labels := self.steps.labels) is not None:
            table.logs[(labels[:, None] >= 0) & (labels[:, None] != np.arange(table.width) % self.k)] = -np.inf
        return table

    def statistics(self, counts: FloatArray, shares: FloatArray, emissions: Emissions | None) -> FloatArray:
        """Join the chain's (1 + k, starts, k) counts and the emissions' statistics."""
        width = counts[0].size
        if self._numbers and self.constraints.alpha:
            shares[:, :width] += self.constraints.alpha * self.average[:, None]
        wide = shares if type(self.emitter) is Independent else shares[:, :width]
        return np.concatenate(
            [counts, self.emitter.tally(self.rows, wide, emissions)[:, :width].reshape(-1, *counts.shape[1:])]
        )

    def expect(self, parameters: HMMParameters, threads: int) -> tuple[FloatArray, FloatArray]:
        """Take the E step."""
        k, n_starts, chain, steps = self.k, len(parameters.start), parameters.chain, self.steps
        table = table_of(self.emitter, steps, parameters.emissions, self.rows)
        prior, objectives, counts = (
            self._log_prior(parameters, table),
            np.zeros(n_starts),
            np.zeros((k + 1, n_starts, k)),
        )
        direct = self._in_order and self.smooth and n_starts == 1  # the steps' posteriors are the rows' shares
        table, shares = self.clamp(table), wide_zeros(0 if direct else steps.data.n_rows, n_starts * k)
        if not self.smooth:
            logs = chain.logs()
            for which in range(n_starts):
                values, path = run_viterbi(logs, table, which, threads)
                objectives[which] = values.sum()
                counts[:, which], shares[:, which * k : which * k + k] = path_counts(steps, path, k)
        elif n_starts == 1:
            evidence = table.as_scaled(k)
            work = run_smoothing(chain, evidence, room(len(steps.rows), k), NONE, True, threads)
            gather(evidence, 0, work, shares, counts)
            objectives[0] = work.likelihoods.sum()
            shares = work.states[: len(steps.rows) * k].reshape(-1, k) if direct else shares
        else:
            work = Work.of(k, room(len(steps.rows), k), NONE, np.zeros(len(steps.offsets) - 1), True)
            expect_starts(chain, table.as_scaled(k), (0, n_starts), work, shares, counts, objectives)
        return objectives + prior, self.statistics(counts, shares, parameters.emissions)

    def step(self, points: FloatArray, first: bool = False) -> tuple[FloatArray, FloatArray]:
        """Return each start's objective and its next statistics. The `first` step begins from any given values."""
        n_starts = points.shape[1]
        together = int(max(min(_TABLE / (self.steps.data.n_rows * self.k), 4 * _SHARED_FROM / self.work), 1))
        together = min(together, -(-n_starts // 2)) if n_starts * self.work > _SHARED_FROM else together
        groups = [points[:, at : at + together] for at in range(0, n_starts, together)]
        outer = min(self.threads, len(groups))

        def run(group: FloatArray) -> tuple[FloatArray, FloatArray]:
            parameters = self.parameters(group)
            parameters = self.held(parameters, frozenset(["start", "transition", "emission"])) if first else parameters
            return self.expect(parameters, self.threads // outer)

        objectives, statistics = zip(*thread_map(run, groups, outer), strict=True)
        return np.concatenate(objectives), np.concatenate(statistics, axis=1)

    def sound(self, points: FloatArray) -> BoolArray:
        """Say which starts have, in each Gaussian state, two more steps than columns."""
        size = len(self.emitter.layout.rulers) if type(self.emitter) is not Independent else 1
        return (points[: self.k + 1].sum(axis=0).min(axis=1) >= size + 1.5) | (not len(self.emitter.layout.rulers))
