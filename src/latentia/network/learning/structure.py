"""Which edges the data call for: the Chow-Liu tree, and a search over orders of the variables.

The tree is the spanning tree of greatest mutual information (Chow and Liu, 1968).

Given an order, each variable can take its best parents among those before it, and no cycle can form. So the search
moves variables in an order, and one move may change many edges (Teyssier and Koller, "Ordering-based search", 2005).
A variable's new place is drawn at a temperature that falls, so that a start first roams and then climbs. Only
families that a start has chosen are expanded, and all starts share their scores.
"""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from latentia.core.progress import Progress
from latentia.network.graph.separation import Edge, Graph
from latentia.network.kernels.orders import Order, sweep_order
from latentia.network.learning.information import mutual_information
from latentia.network.learning.parameters import WeightedCases
from latentia.network.learning.scores import MOST_CELLS, EdgeConstraints, FamilyScores

_SWEEPS = 48  # of one start, while it cools
_HOTTEST = 0.02  # for each row of the data: a wrong order costs in proportion to the rows
_COOLEST = 1.0
_FROZEN = 1e-4  # at which only ties are drawn, and they lead across equivalent graphs
_EXPAND_EVERY = 8  # sweeps
_PATIENCE = 3  # frozen sweeps that gain nothing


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
        if not {(one, other), (other, one)} <= forbidden and sizes[one] * sizes[other] <= MOST_CELLS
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


class OrderSearch:
    """A search in progress. `best` has the best edges so far."""

    def __init__(
        self, names: Sequence[str], scores: FamilyScores, rules: EdgeConstraints, generator: np.random.Generator
    ) -> None:
        self.best: list[Edge] = []
        self.best_score = -np.inf
        self._names = names
        self._scores = scores
        self._rules = rules
        self._generator = generator
        variables, places, chosen, rivals, by_place = np.zeros((5, len(names)), np.int64)
        self._order = Order(variables, places, chosen, rivals, by_place, totals=np.zeros(len(names)))

    def _start_from(self, edges: Sequence[Edge]) -> None:
        """Take a random order in which these edges run forward."""
        shuffled = self._generator.permutation(len(self._names))
        places = shuffled.argsort().tolist()
        graph = Graph(self._names, ((places[parent], places[child]) for parent, child in edges), True)
        self._order.variables[:] = shuffled[graph.order]
        self._order.places[:] = self._order.variables.argsort()
        sweep_order(self._scores.candidates, self._order, _FROZEN, np.zeros(0))

    def _sweep(self, temperature: float) -> None:
        sweep_order(self._scores.candidates, self._order, temperature, self._generator.random(len(self._names)))

    def _cool(self) -> Iterator[None]:
        hottest = max(_HOTTEST * self._scores.n_rows, 2 * _COOLEST)
        for number, temperature in enumerate(np.geomspace(hottest, _COOLEST, _SWEEPS).tolist()):
            if not number % _EXPAND_EVERY:
                yield from self._scores.expanding(self._order.chosen.tolist())
            self._sweep(temperature)
            yield

    def _climb(self, swaps: bool = False) -> Iterator[None]:
        """Climb to a summit, and keep it if it is the best. With `swaps`, each parent is tried against all others."""
        summit = -np.inf
        idle = 0
        while idle < _PATIENCE:
            chosen = self._order.chosen.tolist()
            smaller = [number for family in chosen for number in self._scores.smaller(family)] if swaps else []
            yield from self._scores.expanding(chosen + smaller)
            self._sweep(_FROZEN)
            score = float(self._scores.candidates.scores[self._order.chosen].sum())
            idle = 0 if score > summit + 0.01 else idle + 1
            summit = max(summit, score)
            if score > self.best_score + 1e-4:
                families = (self._scores.families[number] for number in self._order.chosen.tolist())
                self.best = [(parent, family[-1]) for family in families for parent in family[:-1]]
                self.best_score = score
            yield

    def steps(self, start: Sequence[Edge], n_starts: int) -> Iterator[Progress]:
        """Climb from a graph, if it has edges of its own; then from random orders; and once more from the best."""
        self._scores.add_graph(start)
        for number in range(n_starts + 2):
            work: Iterator[None]
            if 0 < number <= n_starts:
                self._start_from(self._rules.required)
                work = itertools.chain(self._cool(), self._climb())
            elif number or len(start) > len(self._rules.required):
                self._start_from(self.best if number else start)
                work = self._climb(swaps=True)
            else:
                continue
            progress = Progress("Structure", max(number - 1, 0), n_starts + 1, minor=True, unit="starts")
            yield from (progress for _ in work)
