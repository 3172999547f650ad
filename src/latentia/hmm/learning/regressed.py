"""EM for a model whose transitions depend on covariates (Bengio and Frasconi, 1995).

The regression has no sufficient statistics of a fixed size. So a start's point holds its coefficients, after the usual
statistics, and each E step is followed by one Newton step on the expected moves. That never lowers the objective.
"""

import numpy as np

from latentia.core.arrays import BoolArray, FloatArray
from latentia.core.memory import require_memory
from latentia.core.parameters import parameter
from latentia.core.threads import thread_map
from latentia.core.vector import DOUBLE_LANES
from latentia.emissions.joint import JointEmission
from latentia.hmm.inference.passes import NONE, run_smoothing, run_viterbi
from latentia.hmm.inference.tables import room
from latentia.hmm.learning.problem import Constraints, HMMParameters, SequenceProblem, table_of
from latentia.hmm.learning.transitions import constant_coefficients, improved
from latentia.hmm.reading.steps import Steps
from latentia.inference.regression import RIDGE

_THREADS_FROM = 5000  # steps; with fewer, a start's time is Python's


class RegressedProblem(SequenceProblem):
    """One EM step for any number of starts, one after another."""

    def __init__(self, joint: JointEmission, steps: Steps, constraints: Constraints, hard: bool, threads: int) -> None:
        super().__init__(joint, steps, constraints, hard, threads)
        assert steps.covariates is not None
        self.matrix = steps.covariates.matrix
        self.kinds = steps.covariates.kinds
        self.allowed = constraints.allowed[1:]
        n_kinds, n_columns = self.matrix.shape
        size = 8 * n_kinds * self.k * (6 * self.k + 2 * n_columns)
        remedy = f"Lower {parameter('n_components')}, or round the covariates."
        require_memory(size, f"{self.k:,} states at {n_kinds:,} values of the covariates", remedy)
        self.threads = max(min(threads, int(2e9 / size)), 1)
        self.work += 20 * n_kinds * self.k * (50 + self.k * n_columns)
        self._n_statistics = len(self.signed)
        self.signed = np.append(self.signed, np.ones(self.k * n_columns, bool))
        self._frequencies = np.bincount(self.kinds, minlength=n_kinds) / self.size
        self._unit = np.sqrt(self.size)  # of the stored coefficients, so that they count in the length of a leap

    def _point(self, statistics: FloatArray, coefficients: FloatArray) -> FloatArray:
        return np.concatenate([statistics, self._unit * coefficients.reshape(-1, self.k)])

    def with_coefficients(self, points: FloatArray) -> FloatArray:
        """Turn the starts of a model without covariates into this one's."""
        transitions = super().parameters(points).transition
        found = [constant_coefficients(own, self.allowed, self.matrix.shape[1]) for own in transitions]
        return np.stack([self._point(points[:, at], own) for at, own in enumerate(found)], axis=1)

    def parameters(self, points: FloatArray) -> HMMParameters:
        """Take the rest of one start's M step."""
        coefficients = points[self._n_statistics :, 0].reshape(self.k, -1, self.k) / self._unit
        return super().parameters(points[: self._n_statistics])._replace(coefficients=coefficients)

    def _expect(self, parameters: HMMParameters) -> tuple[float, FloatArray, FloatArray]:
        """Return the objective, the statistics, and the (kinds, k, k) expected moves with the prior's."""
        k, steps = self.k, self.steps
        assert parameters.coefficients is not None
        chain = parameters.chain(steps)
        table = table_of(self.joint, steps, parameters, self.prepared)
        # The usual prior of the transitions is left out, and its counts are shared among the kinds of steps.
        objective = self.log_prior(parameters._replace(transition=np.ones((1, k, k))), table)[0]
        objective -= RIDGE / 2 * np.square(parameters.coefficients).sum()
        table = self.clamp(table)
        if self.smooth:
            work = run_smoothing(chain, table, room(len(steps.rows), k), NONE, True, 1)
            values = work.likelihoods
            moves = work.moves.reshape(-1, k, k)
            states = work.states[:-DOUBLE_LANES].reshape(-1, k)
        else:
            values, path = run_viterbi(chain.logs(), table, 0, 1)
            states = np.eye(k)[path]
            moves = np.zeros_like(chain.forth)
            leaving = np.delete(np.arange(len(path)), steps.offsets[1:] - 1)
            np.add.at(moves, (self.kinds[leaving], path[leaving], path[leaving + 1]), 1)
        counts = np.vstack([states[steps.offsets[:-1]].sum(axis=0), moves.sum(axis=0)])
        shares = np.stack([np.bincount(steps.rows, own, steps.data.n_rows) for own in states.T], axis=1, dtype=float)
        if self.constraints.counts[1:].any():
            prior = self._frequencies[:, None, None] * (self.constraints.counts[1:] * self.allowed)
            objective += (prior * np.log(chain.forth + 1e-300)).sum()
            moves += prior
        return objective + values.sum(), self.statistics(counts[:, None], shares, parameters.emissions)[:, 0], moves

    def expect_moves(self, parameters: HMMParameters) -> tuple[FloatArray, FloatArray]:
        return self._expect(parameters)[1:]

    def step(self, points: FloatArray, first: bool = False) -> tuple[FloatArray, FloatArray]:
        def run(start: int) -> tuple[float, FloatArray]:
            parameters = self.parameters(points[:, start : start + 1])
            assert parameters.coefficients is not None
            objective, statistics, moves = self._expect(parameters)
            return objective, self._point(
                statistics, improved(self.matrix, moves, parameters.coefficients, self.allowed)
            )

        threads = min(self.threads, points.shape[1]) if self.size >= _THREADS_FROM else 1
        objectives, found = zip(*thread_map(run, range(points.shape[1]), threads), strict=True)
        return np.array(objectives), np.stack(found, axis=1)

    def sound(self, points: FloatArray) -> BoolArray:
        return super().sound(points[: self._n_statistics])
