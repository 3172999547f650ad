"""Score tests of local independence (Oberski, van Kollenburg and Vermunt, 2013).

A fit bends its classes towards a pair of dependent items. That hides much of the pair's own residual, and raises
those of innocent pairs. So a residual C is judged by the variance that is left to it once the parameters are fitted:
that of a row's part in C, less its regression on the row's scores. Both come from rows drawn from the model.

Pairs are named one at a time, and each is regressed out of the others before the next is looked for.
"""

from collections.abc import Sequence

import numpy as np
import scipy

from latentia.core.arrays import BoolArray, FloatArray, IntArray, offsets_of
from latentia.core.random import stream_key
from latentia.emissions.data import Data, is_gap
from latentia.emissions.items import Item
from latentia.mixture.standard_errors import Information

_SIMULATION = 34  # what the random stream is for
_ROWS = 10_000
_BLOCK = 1 << 20  # numbers
_HALF_A_ROW = 0.5  # added to each variance: one row in a cell that expects none is no evidence


class ItemColumns:
    """The items as columns: a 0 or 1 for each level of a category, and a standardised one for each number."""

    def __init__(self, items: Sequence[Item], weights: FloatArray) -> None:
        self.items = items
        widths = list(map(self.width, items))
        self.owners = np.repeat(np.arange(len(items)), widths)
        self._starts = offsets_of(widths)[:-1]
        self._scales = {}  # each number's origin and unit
        self.free = []  # each item's columns, less a category's commonest level, which the others settle
        means, spreads = [], []
        for item, start in zip(items, self._starts, strict=True):
            if item.numeric:
                origin = float(weights @ item.numeric.means)
                unit = float(np.sqrt(weights @ item.numeric.variances)) or 1.0
                self._scales[item.name] = origin, unit
                self.free.append(np.array([start]))
                means.append((item.numeric.means - origin) / unit)
                spreads.append(item.numeric.variances / unit**2)
            else:
                self.free.append(start + np.delete(np.arange(len(item.rows)), item.overall.argmax()))
                means.append(item.values)
                spreads.append(item.values)
        self.means = np.vstack(means)  # (columns, classes)
        self.spreads = np.vstack(spreads)  # a level's probability, or a number's variance

    @staticmethod
    def width(item: Item) -> int:
        """Return how many columns stand for an item."""
        return 1 if item.numeric else len(item.rows)

    def read(self, data: Data) -> tuple[FloatArray, BoolArray]:
        """Return the (columns, rows) values, with 0 for a gap, and which (items, rows) are no gaps."""
        parts = []
        for item, values in zip(self.items, data.columns, strict=True):
            if item.numeric:
                origin, unit = self._scales[item.name]
                parts.append(np.nan_to_num((values - origin) / unit)[None])
            else:
                parts.append(values == np.arange(len(item.rows))[:, None])
        return np.concatenate(parts, dtype=float), ~np.array([is_gap(values) for values in data.columns])

    def by_items(self, table: FloatArray) -> FloatArray:
        """Add a (columns, columns) table up to (items, items)."""
        return np.add.reduceat(np.add.reduceat(table, self._starts, axis=0), self._starts, axis=1)


def _covariance(information: Information, columns: ItemColumns, firsts: IntArray, seconds: IntArray) -> FloatArray:
    """Return the covariance that the residuals of these pairs of columns have in fits to tables like this one."""
    problem = information.problem
    generator = np.random.default_rng(int(stream_key(information.seed, _SIMULATION)))
    weights = problem.sample.weights
    like = problem.sample.take(generator.choice(len(weights), _ROWS, p=weights / weights.sum()))
    drawn = like._replace(weights=np.ones(_ROWS)).redrawn(problem.joint, information.parameters, generator).collapsed()
    size = information.size
    moments = np.zeros((size + len(firsts),) * 2)
    step = _BLOCK // (len(moments) + problem.joint.n_statistics * information.k) + 1
    for first in range(0, drawn.data.n_rows, step):
        block = drawn.take(slice(first, first + step))
        shares = block.shares(problem.joint, information.parameters)
        values, seen = columns.read(block.data)
        seen = seen[columns.owners]
        fitted = columns.means @ shares.T
        parts = (columns.means[firsts] * columns.means[seconds]) @ shares.T
        parts += values[firsts] * (values - fitted)[seconds] - fitted[firsts] * values[seconds]
        parts *= seen[firsts] & seen[seconds]
        stacked = np.vstack([information.scores(block, shares).T, parts]) * np.sqrt(block.weights)
        moments += stacked @ stacked.T
    own = moments[:size, :size] + np.diag(1e-9 * np.diagonal(moments)[:size] + 1e-12)
    left = moments[size:, size:] - moments[size:, :size] @ np.linalg.solve(own, moments[:size, size:])
    return left * (problem.size / (_ROWS - size)) + _HALF_A_ROW * np.eye(len(firsts))


def score_tests(
    information: Information, columns: ItemColumns, pairs: Sequence[tuple[int, int]], excess: FloatArray, level: float
) -> tuple[FloatArray, list[int]]:
    """Return the p of each pair of items, and the pairs that are named at this level. `excess` is C."""
    cells = [np.meshgrid(columns.free[first], columns.free[second]) for first, second in pairs]
    firsts, seconds = (np.concatenate([own[side].ravel() for own in cells]) for side in (0, 1))
    df = np.array([own[0].size for own in cells])
    starts = offsets_of(df.tolist())
    covariance = _covariance(information, columns, firsts, seconds)
    residuals = excess[firsts, seconds]

    def test(which: IntArray) -> FloatArray:
        statistics = np.zeros(len(pairs))
        for size in np.unique(df[which]):
            alike = which[df[which] == size]
            places = starts[alike, None] + np.arange(size)
            solved = np.linalg.solve(covariance[places[..., None], places[:, None]], residuals[places, None])
            statistics[alike] = (residuals[places] * solved[..., 0]).sum(axis=1)
        return statistics

    remaining = np.arange(len(pairs))
    statistics = test(remaining)
    p_values = alone = scipy.special.chdtrc(df, statistics)
    named: list[int] = []
    while (p_values := np.maximum(p_values, alone)).min() < level:
        named.append(worst := int(np.lexsort((-statistics / df, p_values))[0]))
        own = slice(starts[worst], starts[worst + 1])
        slopes = np.linalg.solve(covariance[own, own], covariance[own]).T
        residuals -= slopes @ residuals[own]
        covariance -= slopes @ covariance[own]
        remaining = remaining[remaining != worst]
        statistics = test(remaining)
        p_values = scipy.special.chdtrc(df, statistics)
    return alone, named
