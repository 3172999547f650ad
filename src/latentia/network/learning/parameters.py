"""Tables from data: θ = (counts + α) / their sum, where EM supplies the expected counts of cells that are missing.

The E step is one pass of the junction tree for each distinct row with a gap (Lauritzen, "The EM algorithm for
graphical association models with missing data", 1995). Gaps are taken to be missing at random.
"""

import dataclasses
import math
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from latentia.core.arrays import BoolArray, FloatArray, IntArray, offsets_of
from latentia.core.progress import Watcher
from latentia.inference.em import Limits, Search, best_of
from latentia.network.graph.separation import Scope
from latentia.network.inference.cases import in_batches
from latentia.network.inference.exact import ExactInference, TreeRequest
from latentia.network.inference.junction import JunctionTree
from latentia.network.model import Factor, NetworkModel

_USUAL_STEPS = 10  # of EM


class WeightedCases(NamedTuple):
    """Distinct cases."""

    codes: IntArray  # (rows, variables), with contiguous columns; −1 is a gap
    weights: FloatArray

    def only(self, which: BoolArray) -> "WeightedCases":
        """Return some of them."""
        return WeightedCases(np.asfortranarray(self.codes[which]), self.weights[which])

    def counts(self, scope: Scope, shape: tuple[int, ...]) -> FloatArray:
        """Return the weight of each joint state, among rows that have all these variables."""
        cells = np.zeros(len(self.weights), np.intp)
        weights = self.weights
        for variable, size in zip(scope, shape, strict=True):
            column = self.codes[:, variable]
            if column.min(initial=0) < 0:
                weights = weights * (column >= 0)
                column = np.maximum(column, 0)
            cells = cells * size + column
        return np.bincount(cells, weights, math.prod(shape)).reshape(shape).astype(float, copy=False)


class FittedTables(NamedTuple):
    """Tables, and how they were found."""

    model: NetworkModel
    log_likelihood: float
    search: Search


class _Problem:
    """The statistics are the expected counts of all tables, end to end."""

    smooth = True

    def __init__(self, model: NetworkModel, rows: WeightedCases, priors: list[float], threads: int) -> None:
        self.model = model
        self.threads = threads
        self.size = float(rows.weights.sum())
        self.shapes = list(map(model.shape, model.scopes))
        entries = list(map(math.prod, self.shapes))
        self.bounds = offsets_of(entries)
        self.priors = np.repeat(priors, entries)
        self.widths = np.repeat(model.sizes, np.array(entries) // model.sizes)
        self.signed = np.zeros(len(self.priors), bool)
        whole = rows.codes.min(axis=1) >= 0
        self.certain = self.count(rows.only(whole))
        self.partial = rows.only(~whole)
        if len(self.partial.weights):
            exact = ExactInference(self.model_at(self.parameters(self.certain)), reloaded=True)
            self.tree = exact.tree(TreeRequest(joints=(*model.scopes,)), {}, _USUAL_STEPS * len(self.partial.weights))
            self.places = np.concatenate([self.tree.joint_places(number).ravel() for number in range(len(entries))])

    def count(self, rows: WeightedCases) -> FloatArray:
        return np.concatenate(
            [rows.counts(*family).ravel() for family in zip(self.model.scopes, self.shapes, strict=True)]
        )

    def parameters(self, counts: FloatArray) -> FloatArray:
        """A row with neither counts nor a prior is uniform."""
        counts = counts + self.priors
        sums = np.repeat(np.add.reduceat(counts, offsets_of(self.widths)[:-1]), self.widths)
        return np.divide(counts, sums, out=1 / np.repeat(self.widths, self.widths), where=sums > 0)

    def model_at(self, parameters: FloatArray) -> NetworkModel:
        tables = map(np.reshape, np.split(parameters, self.bounds[1:-1]), self.shapes)
        return dataclasses.replace(self.model, tables=list(tables))

    def expect(self, parameters: FloatArray) -> tuple[float, FloatArray]:
        """Return the log-likelihood and the expected counts."""

        def work(tree: JunctionTree, batch: slice) -> FloatArray:
            totals, found = tree.answer_cases(self.partial.codes[batch])
            weights = self.partial.weights[batch]
            return np.append(np.einsum("r,rc->c", weights, found)[self.places], (weights * totals).sum())

        sums = np.append(self.certain, xlogy(self.certain, parameters).sum())
        if len(self.partial.weights):
            self.tree.load(list(map(Factor, self.model.scopes, self.model_at(parameters).tables)))
            sums = sum(in_batches(self.tree, len(self.partial.weights), work, self.threads), sums)
        return float(sums[-1]), sums[:-1]

    def step(self, points: FloatArray) -> tuple[FloatArray, FloatArray]:
        values = np.zeros(points.shape[1])
        onward = np.zeros_like(points)
        for start in range(len(values)):
            parameters = self.parameters(points[:, start, 0])
            values[start], onward[:, start, 0] = self.expect(parameters)
            values[start] += xlogy(self.priors, parameters).sum()
        return values, onward

    def sound(self, points: FloatArray) -> BoolArray:
        return np.ones(points.shape[1], bool)

    def starts(self, rows: WeightedCases, n_starts: int, seed: int) -> FloatArray:
        """Start from the cells that are there. A table with a hidden variable starts as given, and then at random."""
        unseen = set(np.flatnonzero((rows.codes < 0).all(axis=0)).tolist())
        generator = np.random.default_rng(seed)
        points = np.repeat(self.count(rows)[:, None] + 0.01, n_starts, axis=1)
        for number, (scope, table) in enumerate(zip(self.model.scopes, self.model.tables, strict=True)):
            counts = points[self.bounds[number] : self.bounds[number + 1]]
            if unseen & set(scope):
                counts[:] = generator.gamma(2, self.size / len(counts) / 2, counts.shape)
                if table is not None:
                    counts[:, 0] = (table.ravel() + 1e-6) * self.size
            else:
                counts[:, 1:] *= generator.gamma(2, 0.5, counts[:, 1:].shape)
        return points[..., None]


def fit_tables(
    model: NetworkModel,
    rows: WeightedCases,
    priors: list[float],
    limits: Limits,
    n_starts: int = 1,
    seed: int = 0,
    threads: int = 1,
    watch: Watcher | None = None,
) -> FittedTables:
    """Return the tables for a graph with known states. `priors` has each table's α for one cell."""
    problem = _Problem(model, rows, priors, threads)
    counts = problem.certain
    search = Search()
    if len(problem.partial.weights):
        best, search = best_of(problem, [(problem, problem.starts(rows, n_starts, seed), None)], limits, watch)
        counts = best[:, 0]
    parameters = problem.parameters(counts)
    return FittedTables(problem.model_at(parameters), problem.expect(parameters)[0], search)
