"""A finished tree as flat arrays, so that nothing about it recurses."""

import dataclasses
import functools
import heapq
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from latentia.core.arrays import BoolArray, FloatArray, IntArray, offsets_of, ranges
from latentia.tree.information import bits


def likeliest(shares: FloatArray) -> IntArray:
    """Return each row's most probable class; of those that differ only by rounding, the first."""
    return (shares >= shares.max(axis=1, keepdims=True) - 1e-10).argmax(axis=1)


@dataclasses.dataclass(frozen=True, eq=False)
class TreeNodes:
    """Nodes are numbered level by level from the root, so a node's children are adjacent, in order of level."""

    parents: IntArray  # −1 for the root
    attributes: IntArray  # −1 for a leaf
    levels: IntArray  # of the branch that leads to a node; of a number, 0 is up to the threshold and 1 above it
    thresholds: FloatArray  # NaN but at a test of a number
    counts: FloatArray  # (nodes, classes); a regression has one class
    searched: FloatArray  # a node's weight when it was scored: less than now, if pruning has raised it
    first_scores: IntArray
    scores: NDArray[np.void]  # records of `kernels.state.SCORE`
    moments: FloatArray | None = None  # of a regression, each node's mean and variance
    shrinkage: float = 0.0  # the rows that a parent's estimate counts for in its child's

    def __len__(self) -> int:
        return len(self.parents)

    @functools.cached_property
    def firsts(self) -> IntArray:
        """Each node's first child, and then the number of nodes."""
        return self.parents.searchsorted(np.arange(len(self) + 1))

    @functools.cached_property
    def weights(self) -> FloatArray:
        """The weight of the training rows at each node."""
        return self.counts.sum(axis=1)

    @functools.cached_property
    def shares(self) -> FloatArray:
        """The distribution of the classes of each node's training rows."""
        return self.counts / self.weights[:, None]

    @functools.cached_property
    def estimates(self) -> FloatArray:
        """What each node answers: the classes' probabilities, or one column of means.

        A node of weight n mixes its own rows' estimate with its parent's as n to `shrinkage` (Cestnik's m-estimate).
        """
        estimates = (self.shares if self.moments is None else self.moments[:, :1]).copy()
        first = 1
        while first < len(self) and self.shrinkage:
            level = slice(first, self.firsts[first])
            borrowed = (self.shrinkage / (self.weights[level] + self.shrinkage))[:, None]
            estimates[level] += borrowed * (estimates[self.parents[level]] - estimates[level])
            first = level.stop
        return estimates

    @functools.cached_property
    def labels(self) -> IntArray:
        """Each node's most probable class."""
        return likeliest(self.estimates)

    @functools.cached_property
    def certainties(self) -> FloatArray:
        """The probability of each node's class."""
        return self.estimates.max(axis=1)

    @functools.cached_property
    def accuracies(self) -> FloatArray:
        """The share of each node's weight that has its class."""
        return self.shares[np.arange(len(self)), self.labels]

    @functools.cached_property
    def impurities(self) -> FloatArray:
        """The entropy of each node's classes in bits, or the variance of its numbers."""
        return bits(self.shares) if self.moments is None else self.moments[:, 1]

    @functools.cached_property
    def depths(self) -> IntArray:
        """The number of tests above each node."""
        depths = np.zeros(len(self), np.int64)
        first = 1
        while first < len(self):
            depths[first : self.firsts[first]] = depths[first - 1] + 1
            first = self.firsts[first]
        return depths

    @functools.cached_property
    def drops(self) -> FloatArray:
        """How far the impurity falls from each node to its children."""
        below = np.bincount(self.parents[1:], (self.weights * self.impurities)[1:], len(self))
        return np.where(self.attributes < 0, 0, np.maximum(self.impurities - below / self.weights, 0))

    @property
    def leaves(self) -> IntArray:
        """The nodes that test nothing."""
        return np.flatnonzero(self.attributes < 0)

    def children(self, node: int) -> range:
        """Return a node's children."""
        return range(self.firsts[node], self.firsts[node + 1])

    def path(self, node: int) -> list[int]:
        """Return the nodes below the root that lead to a node, and itself."""
        found = []
        while node > 0:
            found.append(node)
            node = int(self.parents[node])
        return found[::-1]

    def scores_at(self, node: int) -> NDArray[np.void]:
        """Return the scores of the attributes that could split a node."""
        return self.scores[self.first_scores[node] : self.first_scores[node + 1]]

    def chosen_score(self, node: int) -> np.void:
        """Return the score of the attribute that a node tests."""
        scores = self.scores_at(node)
        return scores[scores["attribute"].searchsorted(self.attributes[node])]

    def is_raised(self, node: int) -> bool:
        """Say whether a node got more rows by pruning than it was scored on."""
        return bool(abs(self.searched[node] / self.weights[node] - 1) > 1e-9)

    def gain(self, node: int) -> float:
        """Return the information gain of a node's test, or the share of the node's variance that it removes."""
        if self.attributes[node] < 0 or self.is_raised(node):
            return float(self.drops[node])
        return float(self.chosen_score(node)["gain"])

    def importances(self, n_attributes: int) -> FloatArray:
        """Return each attribute's share of the impurity that the tree removes."""
        removed = np.bincount(self.attributes + 1, self.weights * self.drops, n_attributes + 1)[1:]
        return removed / (removed.sum() or 1)

    def pruned(self, is_test: BoolArray) -> "TreeNodes":
        """Return the tree in which only the marked nodes have children. The parent of a marked node is marked."""
        is_kept = np.append(True, is_test[self.parents[1:]])
        kept = np.flatnonzero(is_kept)
        places = is_kept.cumsum() - 1
        n_scores = np.diff(self.first_scores)[kept]
        return dataclasses.replace(
            self,
            parents=np.append(-1, places[self.parents[kept[1:]]]),
            attributes=np.where(is_test, self.attributes, -1)[kept],
            levels=self.levels[kept],
            thresholds=np.where(is_test, self.thresholds, np.nan)[kept],
            counts=self.counts[kept],
            searched=self.searched[kept],
            first_scores=offsets_of(n_scores),
            scores=self.scores.take(ranges(self.first_scores[kept], n_scores)),
            moments=None if self.moments is None else self.moments[kept],
        )

    def top(self, most: int | None, deepest: int | None = None, widest: int | None = None) -> BoolArray:
        """Mark about `most` nodes to show: the heaviest are opened first, each to its `widest` heaviest branches."""
        if most is None:
            return np.ones(len(self), bool)
        shown = np.zeros(len(self), bool)
        waiting = [(0.0, 0)]
        shown[0] = True
        room = most - 1
        widest = widest if widest and len(self) > room + 1 else len(self)
        while waiting and room > 0:
            node = heapq.heappop(waiting)[1]
            children = np.array(self.children(node), np.int64)
            children = children[np.argsort(-self.weights[children], kind="stable")[:widest]]
            if (len(children) <= room or node == 0) and (deepest is None or self.depths[node] < deepest):
                shown[children] = True
                room = room - len(children)
                for child in children[self.attributes[children] >= 0].tolist():
                    heapq.heappush(waiting, (-self.weights[child], child))
        return shown

    def outline(self, shown: BoolArray) -> Iterator[tuple[int, list[int]]]:
        """Yield the marked nodes in reading order, each with its marked children."""
        waiting = [0]
        while waiting:
            node = waiting.pop()
            children = [child for child in self.children(node) if shown[child]]
            yield node, children
            waiting += children[::-1]
