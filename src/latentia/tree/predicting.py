"""The classes, probabilities and numbers that a tree gives to rows."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from latentia.core.arrays import FloatArray, IntArray, offsets_of
from latentia.core.memory import require_memory
from latentia.core.threads import thread_map
from latentia.tree.kernels.descend import TEST, Branches, Routes, descend, spread
from latentia.tree.structure import TreeNodes, likeliest

ColumnValues = np.ndarray  # numbers, or the codes of levels
Values = Sequence[ColumnValues] | FloatArray  # columns; or a matrix of numbers, with a row for each row
UNSEEN = -2  # in a column of levels, where −1 is a gap

_Number = TypeVar("_Number", bound=np.number[Any])
_MOST_JUMPS = 256  # a test of more levels has no table of jumps, and its children are searched
_CELLS, _BLOCK = 1 << 18, 256  # in one call of a kernel; rows that step together


def _routes(tree: TreeNodes, columns: IntArray, levels: IntArray) -> Routes:
    nodes = np.arange(len(tree))
    is_leaf = tree.attributes < 0
    numeric = ~np.isnan(tree.thresholds)
    n_levels = np.where(is_leaf, 0, levels[tree.attributes])
    tabled = (n_levels > 0) & (n_levels <= _MOST_JUMPS)
    sizes = 2 + np.where(tabled, n_levels, 2)
    tests = np.empty(len(tree), TEST)
    jumps = np.repeat(~nodes, sizes).astype(np.int32)
    tests["threshold"] = np.where(numeric, tree.thresholds, np.inf)
    tests["scale"] = tabled
    tests["column"] = np.maximum(columns, 0)
    tests["first_jump"] = offsets_of(sizes)[:-1]
    led = nodes[1:][(tabled | numeric)[tree.parents[1:]]]
    jumps[tests["first_jump"][tree.parents[led]] + 2 + tree.levels[led]] = np.where(is_leaf[led], ~led, led)
    return Routes(tests, jumps, bool(tabled.any()))


class Predictor:
    """A tree laid out for prediction. `levels` has each attribute's number of levels, or 0."""

    def __init__(self, tree: TreeNodes, levels: Sequence[int]) -> None:
        self.tree = tree
        self._levels = np.array(levels)
        self.used = np.unique(tree.attributes[tree.attributes >= 0]).tolist()
        self._codes = {at: np.append(np.arange(levels[at]), [-1, np.nan]) for at in self.used if levels[at]}
        self._layouts: dict[bool, tuple[Routes, Branches]] = {}

    def _layout(self, whole: bool) -> tuple[Routes, Branches]:
        """Lay the tree out for a matrix of all attributes, or of only those that it tests."""
        if whole not in self._layouts:
            tree = self.tree
            columns = np.where(
                whole | (tree.attributes < 0), tree.attributes, np.searchsorted(self.used, tree.attributes)
            )
            arrays = columns, tree.thresholds, tree.firsts, tree.levels, tree.weights, tree.estimates
            self._layouts[whole] = _routes(tree, columns, self._levels), Branches(*arrays)
        return self._layouts[whole]

    def _matrix(self, values: Values, part: slice, n_rows: int) -> FloatArray:
        if isinstance(values, np.ndarray):
            return np.require(values[part], float, ["C", "W", "A"])
        matrix = np.zeros((max(len(self.used), 1), n_rows))
        for row, attribute in zip(matrix, self.used, strict=False):
            if attribute in self._codes:
                self._codes[attribute].take(values[attribute][part], out=row, mode="wrap")
            else:
                row[:] = values[attribute][part]
        return matrix.T

    def laid_out(self, values: Sequence[ColumnValues]) -> tuple[Branches, FloatArray]:
        """Return the tree and some rows as a kernel takes them."""
        return self._layout(False)[1], np.ascontiguousarray(self._matrix(values, slice(None), _length(values)))

    def _each_part(
        self, values: Values, threads: int, keep: Callable[[slice, IntArray, IntArray, FloatArray], None]
    ) -> None:
        """Call `keep` with some rows, the nodes where they stop, which are not at a leaf, and those rows' shares."""
        routes, branches = self._layout(isinstance(values, np.ndarray))
        n_rows = _length(values)
        width = values.shape[1] if isinstance(values, np.ndarray) else len(self.used)
        step = max(_CELLS // max(width, self.tree.counts.shape[1]), 4 * _BLOCK)

        def run(first: int) -> None:
            ends = np.empty(min(step, n_rows - first), np.int32)
            part = slice(first, first + step)
            matrix = self._matrix(values, part, len(ends))
            row_step, column_step = (matrix.shape[1], 1) if matrix.flags.c_contiguous else (1, len(matrix))
            descend(routes, matrix.ravel("K"), row_step, column_step, np.empty(_BLOCK, np.uint32), ends)
            ends = ~ends
            held = np.flatnonzero(branches.columns.take(ends) >= 0)
            shares = np.zeros((len(held), branches.estimates.shape[1]))
            if len(held):  # a table without gaps need not wait for this kernel to be compiled
                room = len(self.tree)
                starts = ends[held]
                spread(
                    branches,
                    np.ascontiguousarray(matrix[held]),
                    starts,
                    np.empty(room, np.int64),
                    np.empty(room),
                    shares,
                )
                ends[held] = starts
            keep(part, ends, held, shares)

        firsts = range(0, n_rows, step)
        thread_map(run, firsts, threads if len(firsts) > 2 else 1)

    def estimates(self, values: Values, threads: int = 1) -> FloatArray:
        """Return each row's distribution of classes, or a column with its number."""
        n_rows = _length(values)
        k = self.tree.counts.shape[1]
        require_memory(8 * n_rows * k, f"The probabilities of {n_rows:,} rows", "Pass fewer rows at a time.")
        found = np.empty((n_rows, k))

        def keep(part: slice, ends: IntArray, held: IntArray, shares: FloatArray) -> None:
            self.tree.estimates.take(ends, axis=0, out=found[part], mode="clip")
            found[part][held] = shares

        self._each_part(values, threads, keep)
        return found

    def numbers(self, values: Values, threads: int = 1) -> FloatArray:
        """Return each row's number, by a regression tree."""
        return self.estimates(values, threads)[:, 0]

    def _each_row(
        self,
        values: Values,
        threads: int,
        of_node: NDArray[_Number],
        of_shares: Callable[[FloatArray], NDArray[_Number]] | None = None,
    ) -> NDArray[_Number]:
        """Return a value of each row's last node, or for a row that reaches no leaf a function of its shares."""
        found = np.empty(_length(values), of_node.dtype)

        def keep(part: slice, ends: IntArray, held: IntArray, shares: FloatArray) -> None:
            found[part] = of_node.take(ends)
            if of_shares and len(held):
                found[part][held] = of_shares(shares)

        self._each_part(values, threads, keep)
        return found

    def labels(self, values: Values, threads: int = 1) -> IntArray:
        """Return each row's most probable class."""
        return self._each_row(values, threads, self.tree.labels, likeliest)

    def certainties(self, values: Values, threads: int = 1) -> FloatArray:
        """Return the probability of each row's most probable class."""
        return self._each_row(values, threads, self.tree.certainties, lambda shares: shares.max(axis=1))

    def ends(self, values: Values, threads: int = 1) -> IntArray:
        """Return each row's leaf, or else the node whose test meets a gap or a level without a branch."""
        return self._each_row(values, threads, np.arange(len(self.tree)))


def _length(values: Values) -> int:
    return len(values if isinstance(values, np.ndarray) else values[0])
