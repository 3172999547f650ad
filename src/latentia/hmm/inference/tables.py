"""Tables of the steps' log-likelihoods, in the two forms that the passes read."""

import numpy as np

from latentia.core.arrays import FloatArray, IntArray
from latentia.core.memory import require_memory
from latentia.core.vector import DOUBLE_LANES, aligned_zeros
from latentia.emissions.full_kernels import Cells
from latentia.hmm.kernels.arrays import Evidence, scale
from latentia.hmm.kernels.gaussian import BLOCK, Bells, fill_gaussian, tally_gaussian

_NO_TOPS = np.zeros((0, 0))


def room(n_rows: int, width: int, copies: int = 1) -> FloatArray:
    """Return a flat table to be filled, past whose end a vector can be read."""
    if n_rows * width > 1e7:
        require_memory(
            24 * n_rows * width, f"{n_rows:,} steps × {width:,} states", "Use fewer states, or pass fewer steps."
        )
    tables = np.empty((copies, n_rows * width + DOUBLE_LANES))
    tables[:, -DOUBLE_LANES:] = 0
    return tables.ravel()


class Table:
    """Log-likelihoods by state, with a row for each distinct observation. It is filled through `logs`."""

    def __init__(self, n_rows: int, width: int, rows: IntArray, offsets: IntArray) -> None:
        # One allocation, which the allocator then keeps at hand. Fresh pages cost as much as a pass.
        self._flat, self._scaled = room(n_rows, width, 2).reshape(2, -1)
        self.logs = self._flat[:-DOUBLE_LANES].reshape(n_rows, width)
        self.rows = rows
        self.offsets = offsets

    def as_logs(self) -> Evidence:
        """Return the table as Viterbi's pass and the exact ones read it."""
        return Evidence(self.rows, self.offsets, self.logs, self._flat, _NO_TOPS)

    def as_scaled(self, k: int) -> Evidence:
        """Return the table as the scaled passes read it."""
        tops = np.empty((len(self.logs), self.logs.shape[1] // k))
        evidence = Evidence(self.rows, self.offsets, self.logs, self._scaled, tops)
        scale(self._flat, evidence, k)
        return evidence


def _cells(table: FloatArray) -> Cells:
    return Cells.of(table if table.flags.writeable and min(table.strides) > 0 else table.copy())


def gaussian_statistics(numbers: FloatArray, shares: FloatArray, scales: FloatArray) -> FloatArray:
    """Return the statistics of `emissions.gaussian.Gaussian`, whose columns have these `scales`, for a few states."""
    n_columns, k = numbers.shape[1], shares.shape[1]
    middles, spreads, _ = np.ascontiguousarray(scales.T)
    lines = aligned_zeros((n_columns + k) * BLOCK, float).reshape(-1, BLOCK)
    sums = np.zeros((n_columns, 3, k))
    tally_gaussian(_cells(numbers), _cells(shares), len(numbers), middles, lines, sums)
    return (sums / spreads[:, None, None] ** np.arange(3)[:, None]).reshape(-1, k)


class GaussianTable(Table):
    """One model's table of independent Gaussian columns. Each form is worked out only when it is asked for."""

    def __init__(
        self, numbers: FloatArray, means: FloatArray, variances: FloatArray, rows: IntArray, offsets: IntArray
    ) -> None:
        super().__init__(len(numbers), means.shape[1], rows, offsets)
        self._numbers = _cells(numbers)
        terms = -0.5 * np.log(2 * np.pi * variances), -0.5 / variances, means
        self._bells = Bells(*(np.array(term, float, order="C") for term in terms))

    def _fill(self, out: FloatArray, tops: FloatArray) -> None:
        n_columns, k = self._bells.means.shape
        lines = aligned_zeros((n_columns + k + DOUBLE_LANES) * BLOCK, float).reshape(-1, BLOCK)
        fill_gaussian(self._numbers, len(self.logs), self._bells, lines[:n_columns], lines[n_columns:], out, tops)

    def as_logs(self) -> Evidence:
        self._fill(self._flat, _NO_TOPS)
        return super().as_logs()

    def as_scaled(self, k: int) -> Evidence:
        tops = np.empty((len(self.logs), 1))
        self._fill(self._scaled, tops)
        return Evidence(self.rows, self.offsets, self.logs, self._scaled, tops)
