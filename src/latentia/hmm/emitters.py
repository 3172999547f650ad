"""What states emit: the mixtures' independent columns, or Gaussian columns with a full covariance."""

from typing import Any

import numpy as np

from latentia.core.arrays import FloatArray, IntArray
from latentia.emissions.data import Data
from latentia.emissions.distributions import Emissions, Layout, wide_zeros
from latentia.emissions.kernels import BLOCK
from latentia.hmm.kernels.arrays import fill_logs

_NUMBERS_AT_ONCE = 1 << 17


class Independent:
    """Categorical, Poisson, or Gaussian with a diagonal covariance."""

    def __init__(self, layout: Layout) -> None:
        self.layout, self.signed, self.n_parameters = layout, layout.signed, layout.n_parameters

    def observe(self, data: Data) -> Any:
        """Prepare rows."""
        return self.layout.observe(data), data.constants() if data.poissons else None

    def fill(self, rows: Any, emissions: Emissions, logs: FloatArray) -> None:
        """Write each row's log-likelihood in each state."""
        fill_logs(
            rows[0],
            self.layout.terms(emissions),
            wide_zeros(min(2048 // logs.shape[1] + 8, BLOCK), logs.shape[1]),
            logs,
        )
        if rows[1] is not None:
            logs += rows[1][:, None]

    def tally(self, rows: Any, shares: FloatArray, emissions: Emissions | None) -> FloatArray:
        """Return the sufficient statistics."""
        return self.layout.tally(rows[0], shares)

    def refit(self, statistics: FloatArray, alpha: float) -> Emissions:
        """Return the most probable parameters."""
        return self.layout.refit(statistics, alpha)

    def draw(self, emissions: Emissions, states: IntArray, generator: np.random.Generator) -> Data:
        """Return an observation from each of these states."""
        return self.layout.draw(emissions, states, generator)


class Correlated(Independent):
    """Gaussian columns whose `variances` are whole covariance matrices, flattened.

    The statistics are Σ r u uᵀ for u = (1, z). Rows are grouped by which cells they have. The others
    are integrated out of the likelihood, and enter the statistics by their conditional moments.
    """

    def __init__(self, layout: Layout) -> None:
        self.layout, self.size = layout, len(layout.rulers)
        self.signed = ~np.eye(self.size + 1, dtype=bool).ravel()
        self.n_parameters = self.size * (self.size + 3) // 2

    def observe(self, data: Data) -> Any:
        scores = self.layout.observe(data).scores
        kinds = Data(data.n_rows, list(np.isnan(scores).T.astype(np.int8))).distinct()[1]
        groups = np.split(np.argsort(kinds, kind="stable"), np.cumsum(np.bincount(kinds))[:-1])
        seen = [np.flatnonzero(~np.isnan(scores[rows[0]])) for rows in groups]
        pairs = zip(groups, seen, strict=True)
        return [(rows, own, np.c_[np.ones(len(rows)), scores[rows][:, own]]) for rows, own in pairs if len(own)]

    def _standard(self, emissions: Emissions) -> tuple[FloatArray, FloatArray]:
        middle, spread, _ = self.layout.rulers.T
        return (emissions.means.T - middle) / spread, covariances(emissions) / np.outer(spread, spread)

    def fill(self, rows: Any, emissions: Emissions, logs: FloatArray) -> None:
        means, matrices = self._standard(emissions)
        logs[:] = 0  # for the rows that have no cell
        for places, seen, values in rows:
            roots = np.linalg.cholesky(matrices[:, seen[:, None], seen])
            whiten = np.linalg.inv(roots)
            whiten = np.concatenate([-whiten @ means[:, seen, None], whiten], axis=2).reshape(-1, len(seen) + 1).T
            widths = np.diagonal(roots, axis1=1, axis2=2) * self.layout.rulers[seen, 1] * np.sqrt(2 * np.pi)
            for first in range(0, len(places), step := _NUMBERS_AT_ONCE // whiten.shape[1] + 1):
                white = (values[first : first + step] @ whiten).reshape(-1, len(means), len(seen))
                logs[places[first : first + step]] = -0.5 * np.einsum("rkc,rkc->rk", white, white) - np.log(widths).sum(
                    axis=1
                )

    def tally(self, rows: Any, shares: FloatArray, emissions: Emissions | None) -> FloatArray:
        size, n_states = self.size, shares.shape[1]
        found = np.zeros((n_states, size + 1, size + 1))
        means, matrices = self._standard(emissions) if emissions else (np.zeros((1, size)), np.eye(size)[None])
        for places, seen, values in rows:
            moments = np.zeros((n_states, values.shape[1] ** 2))
            for first in range(0, len(places), step := _NUMBERS_AT_ONCE // moments.shape[1] + 1):
                part = values[first : first + step]
                moments += shares[places[first : first + step]].T @ (part[:, :, None] * part[:, None]).reshape(
                    len(part), -1
                )
            moments = moments.reshape(n_states, len(seen) + 1, -1)
            if len(seen) < size:
                slopes = np.linalg.solve(matrices[:, seen[:, None], seen], matrices[:, seen]).transpose(0, 2, 1)
                complete = np.zeros((len(means), size + 1, len(seen) + 1))
                complete[:, 0, 0], complete[:, 1:, 1:] = 1, slopes
                complete[:, 1:, :1] = means[..., None] - slopes @ means[:, seen, None]
                found[:, 1:, 1:] += moments[:, :1, :1] * (matrices - slopes @ matrices[:, seen])
                moments = complete @ moments @ complete.transpose(0, 2, 1)
            found += moments
        return found.reshape(n_states, -1).T

    def refit(self, statistics: FloatArray, alpha: float) -> Emissions:
        middle, spread, least = self.layout.rulers.T
        moments = statistics.T.reshape(-1, self.size + 1, self.size + 1) + 1e-200 * np.eye(self.size + 1)
        moments = np.clip(moments / moments[:, :1, :1], -1e18, 1e18)
        means, floor = moments[:, 0, 1:], np.maximum(np.sqrt(least) / spread, 1e-6)
        values, axes = np.linalg.eigh((moments[:, 1:, 1:] - means[..., None] * means[:, None]) / np.outer(floor, floor))
        values = np.maximum(values, np.maximum(1, 1e-13 * values[:, -1:]))  # the floor holds in every direction
        matrices = axes * values[:, None] @ axes.transpose(0, 2, 1) * np.outer(floor * spread, floor * spread)
        none = np.zeros((0, len(means)))
        return Emissions(none, (middle + spread * means).T, matrices.reshape(len(means), -1).T, none, none)

    def draw(self, emissions: Emissions, states: IntArray, generator: np.random.Generator) -> Data:
        values = generator.normal(size=(len(states), self.size))
        for state, (mean, root) in enumerate(
            zip(emissions.means.T, np.linalg.cholesky(covariances(emissions)), strict=True)
        ):
            values[states == state] = mean + values[states == state] @ root.T
        return Data(len(states), gaussians=list(values.T))


def covariances(emissions: Emissions) -> FloatArray:
    """Return the (states, columns, columns) covariances of either kind."""
    size, n_states = emissions.means.shape
    if len(emissions.variances) == size:
        return emissions.variances.T[..., None] * np.eye(size)
    return emissions.variances.T.reshape(n_states, size, size)


def emitter_of(layout: Layout, full: bool) -> Independent:
    """Return the emitter of these columns."""
    return Correlated(layout) if full and len(layout.rulers) > 1 else Independent(layout)
