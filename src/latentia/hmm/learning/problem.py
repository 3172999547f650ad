"""Baum-Welch's and Viterbi training's step, as the EM driver sees it.

A start's statistics are a row of expected first states, a row of expected transitions from each state,
and then those of the emissions. Nothing of size steps × states² is ever stored.
"""

import functools
from typing import NamedTuple

import numpy as np

from latentia.core.arrays import BoolArray, FloatArray, IntArray, offsets_of
from latentia.core.threads import thread_map
from latentia.emissions.base import EmissionParameters, select_classes
from latentia.emissions.gaussian import Gaussian
from latentia.emissions.joint import JointEmission, PreparedRows, wide_zeros
from latentia.emissions.kernels import BLOCK
from latentia.emissions.registry import GAUSSIAN
from latentia.hmm.inference.passes import NONE, expect_starts, run_smoothing, run_viterbi
from latentia.hmm.inference.tables import GaussianTable, Table, gaussian_statistics, room
from latentia.hmm.kernels.arrays import Chain, fill_logs
from latentia.hmm.kernels.scaled import Totals, gather
from latentia.hmm.learning.transitions import transition_matrices
from latentia.hmm.reading.steps import Steps

_TABLE = 1 << 18  # numbers in the table of the starts that are stepped together
_LONG = 50_000  # rows, from which starts are stepped one by one, and Gaussian columns have a kernel of their own
_FEW = 4  # states, up to which that kernel also takes the statistics
_SHARED_FROM = 2e6  # operations that are worth a second thread


class HMMParameters(NamedTuple):
    """A model, or several side by side."""

    start: FloatArray  # (starts, k)
    transition: FloatArray  # (starts, k, k)
    emissions: EmissionParameters  # a column for each state of each start
    coefficients: FloatArray | None = None  # of one model with covariates, whose `transition` is then the average

    def chain(self, steps: Steps) -> Chain:
        """Return the probabilities as the passes over these steps read them."""
        if self.coefficients is None:
            return Chain.of(self.start, self.transition)
        assert steps.covariates is not None
        transitions = transition_matrices(steps.covariates.matrix, self.coefficients, self.transition[0] > 0)
        return Chain.varying(self.start, transitions, steps.covariates.kinds)

    def of(self, states: IntArray) -> "HMMParameters":
        """Return one model with its states in another order."""
        return HMMParameters(
            start=self.start[:, states],
            transition=self.transition[:, states[:, None], states],
            emissions=select_classes(self.emissions, states),
            coefficients=None if self.coefficients is None else self.coefficients[states][:, :, states],
        )


class Constraints(NamedTuple):
    """What the M step is bound by. `counts` and `allowed` have the start's row, and then the transitions'."""

    counts: FloatArray  # (1 + k, k): the prior's
    allowed: BoolArray  # (1 + k, k)
    alpha: float  # the emissions' prior: a count for each symbol, or so many average steps
    given: dict[str, FloatArray]  # "start", "transition" and the emissions' arrays
    fixed: frozenset[str]  # of "start", "transition" and "emission"


class PreparedSteps:
    """The distinct observations, with whatever need not be done again at each step of EM."""

    def __init__(self, joint: JointEmission, steps: Steps) -> None:
        self._joint = joint
        self._steps = steps

    @functools.cached_property
    def rows(self) -> PreparedRows:
        """The observations as the emissions read them."""
        return self._joint.prepare(self._steps.data)

    @functools.cached_property
    def constants(self) -> FloatArray | None:
        """The part of each row's log-likelihood that no parameter changes."""
        return self._joint.row_constants(self._steps.data)

    @functools.cached_property
    def numbers(self) -> FloatArray | None:
        """The (rows, columns) values, if they are a long series of nothing but independent Gaussian columns."""
        steps, joint = self._steps, self._joint
        is_gaussian = joint.covariance == "diag" and set(joint.observed.distributions) == {GAUSSIAN}
        if not is_gaussian or steps.data.n_rows < _LONG or steps.labels is not None:
            return None
        return np.array(steps.data.columns).T if steps.numbers is None else steps.numbers


def table_of(
    joint: JointEmission, steps: Steps, parameters: HMMParameters, prepared: PreparedSteps | None = None
) -> Table:
    """Return the steps' log-likelihoods."""
    prepared = prepared or PreparedSteps(joint, steps)
    emissions = parameters.emissions
    if len(parameters.start) == 1 and prepared.numbers is not None:
        return GaussianTable(prepared.numbers, emissions["means"], emissions["variances"], steps.rows, steps.offsets)
    rows, constants = prepared.rows, prepared.constants
    width = parameters.start.size
    table = Table(steps.data.n_rows, width, steps.rows, steps.offsets)
    scratch = wide_zeros(min(2048 // width + 8, BLOCK), width)
    fill_logs(rows.fused, joint.terms(parameters.emissions, width), scratch, table.logs)
    for block in rows.blocks:
        joint.add_tabulated(block, parameters.emissions, table.logs[block.rows])
    if constants is not None:
        table.logs[:] += constants[:, None]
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

    def __init__(self, joint: JointEmission, steps: Steps, constraints: Constraints, hard: bool, threads: int) -> None:
        self.joint = joint
        self.steps = steps
        self.constraints = constraints
        self.smooth = not hard
        self.threads = threads
        self.k = constraints.counts.shape[1]
        self.size = float(len(steps.rows))
        self.prepared = PreparedSteps(joint, steps)
        self.signed = np.append(np.zeros(self.k + 1, bool), joint.signed)
        self._in_order = steps.data.n_rows == self.size and bool((steps.rows[1:] > steps.rows[:-1]).all())
        self.work = self.size * (self.k**2 + 200)
        self._numbers = not joint.observed.sizes

    @functools.cached_property
    def average(self) -> FloatArray:
        """Each row's share of the steps."""
        if self._in_order:
            return np.full(len(self.steps.rows), 1 / self.size)
        return np.bincount(self.steps.rows, minlength=self.steps.data.n_rows) / self.size

    def _with_given_zeros(self, probabilities: FloatArray, n_starts: int) -> FloatArray:
        kept = probabilities * np.tile(self.constraints.given["probabilities"] > 0, n_starts)
        sizes = self.joint.observed.sizes
        return kept / np.repeat(np.add.reduceat(kept, offsets_of(sizes)[:-1]), sizes, axis=0)

    def held(self, parameters: HMMParameters, names: frozenset[str]) -> HMMParameters:
        """Put given values in the place of the named parts, and keep the zeros that were given."""
        given = self.constraints.given
        n_starts = len(parameters.start)
        emissions = dict(parameters.emissions)
        if "emission" in names:
            emissions |= {name: np.tile(given[name], n_starts) for name in given.keys() & emissions.keys()}
        elif "probabilities" in given:
            emissions["probabilities"] = self._with_given_zeros(emissions["probabilities"], n_starts)
        start, transition = (
            np.repeat(given[name][None], n_starts, axis=0)
            if name in names and name in given
            else getattr(parameters, name)
            for name in ("start", "transition")
        )
        return parameters._replace(start=start, transition=transition, emissions=emissions)

    def parameters(self, points: FloatArray) -> HMMParameters:
        """Take the M step. A state that is never left gets even transitions."""
        k, constraints = self.k, self.constraints
        counts = (points[: k + 1].transpose(1, 0, 2) + constraints.counts + 1e-200) * constraints.allowed
        counts /= counts.sum(axis=2, keepdims=True)
        emissions = self.joint.refit(points[k + 1 :], constraints.alpha)
        return self.held(HMMParameters(counts[:, 0], counts[:, 1:], emissions), constraints.fixed)

    def log_prior(self, parameters: HMMParameters, table: Table) -> FloatArray:
        """Return each start's log prior, but for a constant."""
        constraints = self.constraints
        n_starts = len(parameters.start)
        found = np.zeros(n_starts)
        if constraints.counts.any():
            chain = np.concatenate([parameters.start[:, None], parameters.transition], axis=1)
            found += (np.log(np.where(chain > 0, chain, 1)) * constraints.counts).sum(axis=(1, 2))
        if constraints.alpha and "emission" not in constraints.fixed:
            if self._numbers:
                logs = self.average @ np.maximum(table.as_logs().logs, -1e5)
            else:
                chances = parameters.emissions["probabilities"]
                logs = np.log(chances + (chances == 0)).sum(axis=0)
            found += constraints.alpha * logs.reshape(n_starts, -1).sum(axis=1)
        return found

    def clamp(self, table: Table) -> Table:
        """Rule out, at the labelled steps, every other state."""
        if (labels := self.steps.labels) is not None:
            table.logs[(labels[:, None] >= 0) & (labels[:, None] != np.arange(table.logs.shape[1]) % self.k)] = -np.inf
        return table

    def statistics(self, counts: FloatArray, shares: FloatArray, emissions: EmissionParameters | None) -> FloatArray:
        """Join the chain's (1 + k, starts, k) counts and the emissions' statistics."""
        width = counts[0].size
        if self._numbers and self.constraints.alpha:
            shares[:, :width] += self.constraints.alpha * self.average[:, None]
        gaussian = self.joint.emissions[0]
        if width <= _FEW and self.prepared.numbers is not None and isinstance(gaussian, Gaussian):
            emitted = np.zeros((self.joint.n_statistics, width))
            emitted[self.joint.parts[0]] = gaussian_statistics(
                self.prepared.numbers, shares[:, :width], gaussian.scales
            )
        else:
            emitted = self.joint.statistics(self.prepared.rows, shares, emissions, width)
        return np.concatenate([counts, emitted.reshape(-1, *counts.shape[1:])])

    def expect(self, parameters: HMMParameters, threads: int) -> tuple[FloatArray, FloatArray]:
        """Take the E step."""
        k = self.k
        steps = self.steps
        n_starts = len(parameters.start)
        chain = parameters.chain(steps)
        table = table_of(self.joint, steps, parameters, self.prepared)
        prior = self.log_prior(parameters, table)
        objectives = np.zeros(n_starts)
        counts = np.zeros((k + 1, n_starts, k))
        direct = self._in_order and self.smooth and n_starts == 1  # the steps' posteriors are the rows' shares
        table = self.clamp(table)
        shares = wide_zeros(0 if direct else steps.data.n_rows, n_starts * k)
        if not self.smooth:
            logs = chain.logs()
            for which in range(n_starts):
                values, path = run_viterbi(logs, table, which, threads)
                objectives[which] = values.sum()
                counts[:, which], shares[:, which * k : which * k + k] = path_counts(steps, path, k)
        elif n_starts == 1:
            work = run_smoothing(chain, table, room(len(steps.rows), k), NONE, True, threads)
            gather(steps.rows, steps.offsets, 0, work, Totals(shares, counts, objectives))
            shares = work.states[: len(steps.rows) * k].reshape(-1, k) if direct else shares
        else:
            expect_starts(chain, table, Totals(shares, counts, objectives))
        return objectives + prior, self.statistics(counts, shares, parameters.emissions)

    def expect_moves(self, parameters: HMMParameters) -> tuple[FloatArray, FloatArray]:
        """Return one model's (statistics, k), and its (kinds, k, k) expected moves with the prior's."""
        statistics = self.expect(parameters, self.threads)[1][:, 0]
        return statistics, (statistics[1 : self.k + 1] + self.constraints.counts[1:])[None]

    def step(self, points: FloatArray, first: bool = False) -> tuple[FloatArray, FloatArray]:
        """Return each start's objective and its next statistics. The `first` step begins from any given values."""
        n_starts = points.shape[1]
        together = int(max(min(_TABLE / (self.steps.data.n_rows * self.k), 4 * _SHARED_FROM / self.work), 1))
        together = min(together, -(-n_starts // 2)) if n_starts * self.work > _SHARED_FROM else together
        together = 1 if self.steps.data.n_rows >= _LONG else together
        groups = [points[:, at : at + together] for at in range(0, n_starts, together)]
        outer = min(self.threads, len(groups))

        def run(group: FloatArray) -> tuple[FloatArray, FloatArray]:
            parameters = self.parameters(group)
            parameters = self.held(parameters, frozenset(["start", "transition", "emission"])) if first else parameters
            return self.expect(parameters, self.threads // outer)

        objectives, statistics = zip(*thread_map(run, groups, outer), strict=True)
        return np.concatenate(objectives), np.concatenate(statistics, axis=1)

    def sound(self, points: FloatArray) -> BoolArray:
        """Say which starts have no state that has shrunk onto a few steps."""
        return self.joint.sound(points[self.k + 1 :], points[: self.k + 1].sum(axis=0))
