"""Which edges the data call for: the Chow-Liu tree, and hill climbing on a score that is a sum over families.

The tree is the spanning tree of greatest mutual information (Chow and Liu, 1968). The climb adds, removes or
reverses the edge that gains most. At a summit it walks on for a while, without undoing its latest moves, which
gets it across the plateaus of equivalent graphs (tabu search: Koller and Friedman, section 18.4).
"""

import collections
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln, xlogy

from latentia.core.arrays import BoolArray, FloatArray
from latentia.core.progress import Progress
from latentia.network.graph.separation import Edge, Graph
from latentia.network.learning.information import mutual_information
from latentia.network.learning.parameters import WeightedCases

_MOST_CELLS = 1 << 20  # of one family's table
_TABU, _PATIENCE = 20, 50


class EdgeConstraints(NamedTuple):
    """What a graph must and must not have."""

    required: Sequence[Edge] = ()
    forbidden: Sequence[Edge] = ()
    max_parents: int | None = None


def _away_from(root: int, neighbours: list[set[int]]) -> list[Edge]:
    edges, seen = [(root, root)], {root}
    for _, parent in edges:
        edges += [(parent, child) for child in sorted(neighbours[parent] - seen)]
        seen |= neighbours[parent]
    return edges[1:]


def chow_liu(names: Sequence[str], sizes: Sequence[int], rows: WeightedCases, rules: EdgeConstraints) -> list[Edge]:
    """Return a tree, or a forest, whose arrows lead away from the first root that suits the rules best."""
    forbidden = set(rules.forbidden)
    trees = np.arange(len(sizes))
    lines = []
    gains = {
        (one, other): round(mutual_information(rows.counts((one, other), (sizes[one], sizes[other]))), 12)
        for one, other in itertools.combinations(range(len(sizes)), 2)
        if not {(one, other), (other, one)} <= forbidden and sizes[one] * sizes[other] <= _MOST_CELLS
    }
    for one, other in [*rules.required, *sorted(filter(gains.get, gains), key=lambda pair: -gains[pair])]:
        if trees[one] != trees[other]:
            trees[trees == trees[other]] = trees[one]
            lines.append((one, other))
    neighbours = Graph(names, lines, False).neighbours
    edges = list(rules.required)
    wrong = forbidden | {(child, parent) for parent, child in rules.required}
    for tree in np.unique(trees):
        roots = np.flatnonzero(trees == tree).tolist()[: None if wrong else 1]
        best = min((_away_from(root, neighbours) for root in roots), key=lambda arrows: len(wrong.intersection(arrows)))
        edges += [(child, parent) if (parent, child) in wrong else (parent, child) for parent, child in best]
    return list(dict.fromkeys(edges))


class FamilyScorer:
    """Scores of families on rows without gaps. Higher is better."""

    def __init__(self, sizes: Sequence[int], rows: WeightedCases, kind: str, prior: float) -> None:
        self.sizes = sizes
        self.rows = rows
        self.kind = kind
        self.prior = prior
        self._penalty = math.log(max(rows.weights.sum(), 1)) / 2
        self._known: dict[tuple[int, frozenset[int]], float] = {}

    def _score(self, counts: FloatArray) -> float:
        """Score a table with a row for each state of the parents."""
        sums = counts.sum(axis=1)
        cells = counts[counts > 0]
        if self.kind == "bic":
            return float(
                xlogy(cells, cells).sum() - xlogy(sums, sums).sum() - self._penalty * (counts.size - len(sums))
            )
        cell = self.prior / counts.size
        row = self.prior / len(sums)
        return float(
            (gammaln(cells + cell) - gammaln(cell)).sum() - (gammaln(sums[sums > 0] + row) - gammaln(row)).sum()
        )

    def toggled(self, child: int, parents: frozenset[int], others: Sequence[int]) -> list[float]:
        """Return the score with each other variable added to the parents or taken from them; the child is no change."""
        cells = np.zeros(len(self.rows.weights), np.intp)
        family = [*sorted(parents), child]
        scores = []
        for variable in family:
            cells = cells * self.sizes[variable] + self.rows.codes[:, variable]
        shape = [self.sizes[variable] for variable in family]
        table = np.bincount(cells, self.rows.weights, size := math.prod(shape)).reshape(shape)
        for other in others:
            if (key := (child, (parents ^ {other}) - {child})) not in self._known:
                if other in family:
                    counts = table if other == child else table.sum(axis=family.index(other))
                elif size * self.sizes[other] <= _MOST_CELLS:
                    counts = np.bincount(
                        cells + self.rows.codes[:, other] * size, self.rows.weights, size * self.sizes[other]
                    )
                else:
                    scores.append(-np.inf)
                    continue
                self._known[key] = self._score(np.asarray(counts, float).reshape(-1, shape[-1]))
            scores.append(self._known[key])
        return scores


class HillClimb:
    """A search in progress. `best` has the best edges so far."""

    def __init__(
        self, names: Sequence[str], scorer: FamilyScorer, rules: EdgeConstraints, start: Sequence[Edge]
    ) -> None:
        self.names = names
        self.scorer = scorer
        self.most = rules.max_parents or len(names)
        self.has, self.frozen = self._matrix(start), self._matrix([*rules.required, *rules.forbidden])
        self.frozen |= np.eye(len(names), dtype=bool)
        self.gains, self.scores = np.zeros(self.has.shape), np.zeros(len(names))
        self.best, self.best_score = list(start), -np.inf

    def _matrix(self, edges: Sequence[Edge]) -> BoolArray:
        matrix = np.zeros((len(self.names),) * 2, bool)
        matrix[tuple(np.array(edges, int).reshape(-1, 2).T)] = True
        return matrix

    def _rescore(self, child: int) -> None:
        parents = frozenset(np.flatnonzero(self.has[:, child]).tolist())
        others = np.flatnonzero(~self.frozen[:, child] & (self.has[:, child] | (len(parents) < self.most))).tolist()
        self.scores[child], *scores = self.scorer.toggled(child, parents, [child, *others])
        self.gains[:, child] = -np.inf
        self.gains[others, child] = np.array(scores) - self.scores[child]

    def _moves(self, edges: list[Edge]) -> FloatArray:
        """Return the gains of adding or removing each edge, and then of reversing it; −∞ where a cycle would form."""
        graph = Graph(self.names, edges, True)
        above = np.zeros_like(self.has)
        far = np.zeros_like(self.has)
        for child in graph.order:  # row c has the ancestors of c, and those two or more edges away
            far[child] = above[graph.parents[child]].any(axis=0)
            above[child] = far[child] | self.has[:, child]
        turns = np.where(self.has & ~far.T, self.gains + self.gains.T, -np.inf)
        return np.stack([np.where(above, -np.inf, self.gains), turns]).round(6)

    def steps(self) -> Iterator[Progress]:
        """Climb until many moves in a row have found nothing better."""
        recent = collections.deque[Edge](maxlen=min(_TABU, len(self.names) - 1))
        idle = 0
        for child in range(len(self.names)):
            self._rescore(child)
            yield Progress("Structure", 0, _PATIENCE, minor=True, unit="moves")
        while idle < _PATIENCE:
            edges = [(parent, child) for parent, child in np.argwhere(self.has).tolist()]
            score = self.scores.sum()
            idle = 0 if score > self.best_score + 1e-5 else idle + 1
            if not idle:
                self.best, self.best_score = edges, score
            moves = self._moves(edges)
            for one, other in recent if score + moves.max() <= self.best_score + 1e-5 else ():
                moves[:, one, other] = moves[:, other, one] = -np.inf
            if moves.max() == -np.inf:
                break
            turn, parent, child = map(int, np.unravel_index(moves.argmax(), moves.shape))
            self.has[parent, child] = not self.has[parent, child]
            self.has[child, parent] = turn
            recent.append((parent, child))
            for variable in (child, parent) if turn else (child,):
                self._rescore(variable)
            yield Progress("Structure", idle, _PATIENCE + 1, f"{len(edges):,} edges.", minor=True, unit="moves")
