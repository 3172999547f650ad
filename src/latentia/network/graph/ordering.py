"""The order in which variables are eliminated, which decides the size of a junction tree.

Eliminating a variable joins its neighbours, and costs the product of their sizes and its own. The best order
is NP-hard to find, so several greedy rules are tried, and for a costly tree they are tried again with noise
(Kjærulff, "Triangulation of graphs: algorithms giving small total state space", 1990). The search
takes about as long as one query at first, and later a tenth of the time that the queries have taken.
"""

import heapq
import math
import random
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

from latentia.network.graph.separation import Scope, breadth_first, components

HOPELESS = 1e15  # entries, at which counting stops
_WIDE = 50  # neighbours; with more, a variable's fill is not worth counting
_MOST_EFFORT = 1_500_000  # neighbours looked at in search of a better order: about a second
_MOST_ATTEMPTS, _N_RULES = 400, 4
_COST_OF_EFFORT = 6700  # the cost of passes that takes ten times as long as looking at a neighbour
_HEAD_START = 12  # passes

Neighbours = dict[int, set[int]]


class EliminationOrder(NamedTuple):
    """An order, and the size of its tree."""

    order: list[int]
    entries: float  # of all cliques
    rows: float  # of all separators
    cost: float  # of a pass, in about half nanoseconds


def neighbours_of(variables: Iterable[int], scopes: Iterable[Scope]) -> Neighbours:
    """Return, for each variable, those of the others that share a scope with it."""
    found: Neighbours = {variable: set() for variable in variables}
    for scope in scopes:
        inside = found.keys() & scope
        for variable in inside:
            found[variable].update(inside)
    for variable, others in found.items():
        others.discard(variable)
    return found


class _Elimination:
    """A graph whose variables go one by one."""

    def __init__(self, neighbours: Neighbours, sizes: Sequence[int], so_far: EliminationOrder) -> None:
        self.neighbours = {variable: set(others) for variable, others in neighbours.items()}
        self.size = sizes.__getitem__
        self.effort = len(neighbours)
        self.order = list(so_far.order)
        self.entries = so_far.entries
        self.rows = so_far.rows
        self.cost = so_far.cost

    @property
    def plan(self) -> EliminationOrder:
        return EliminationOrder(self.order, self.entries, self.rows, self.cost)

    def weight(self, variable: int) -> float:
        others = self.neighbours[variable]
        if len(others) > _WIDE:
            return HOPELESS * len(others)
        return self.size(variable) * math.prod(map(self.size, others))

    def fill(self, variable: int) -> float:
        others = self.neighbours[variable]
        if len(others) > _WIDE:
            return HOPELESS * len(others)
        self.effort += len(others)
        return sum(len(others - self.neighbours[other]) - 1 for other in others)

    def weighted_fill(self, variable: int) -> float:
        others = self.neighbours[variable]
        size = self.size
        if len(others) > _WIDE:
            return HOPELESS * len(others)
        self.effort += 2 * len(others)
        return sum(size(other) * (sum(map(size, others - self.neighbours[other])) - size(other)) for other in others)

    def _count(self, variable: int) -> float:
        """Add a variable's bucket to the plan, and return its entries."""
        weight = self.weight(variable)
        size = self.size(variable)
        self.entries += weight
        self.rows += weight / size
        self.cost += weight / size * (3 + 4 * ((size + 7) // 8))
        self.order.append(variable)
        return weight

    def remove(self, variable: int) -> set[int]:
        """Eliminate a variable, and return those whose scores change."""
        weight = self._count(variable)
        others = self.neighbours.pop(variable)
        changed = set(others)
        self.effort += 5 + 2 * len(others)
        for other in others if weight < HOPELESS else ():
            adjacent = self.neighbours[other]
            adjacent.discard(variable)
            for new in others - adjacent - {other}:
                adjacent.add(new)
                if other < new:
                    changed |= adjacent & self.neighbours[new]
        return changed - {variable}

    def peel(self, among: Collection[int]) -> None:
        """Eliminate the variables whose neighbours are all joined. That adds no edge, so it can do no harm."""
        neighbours = self.neighbours
        waiting = set(among)
        while waiting and self.cost < HOPELESS:
            touched = set()
            for variable in sorted(waiting, key=lambda variable: len(neighbours[variable])):
                others = neighbours[variable]
                if len(others) > _WIDE:
                    continue
                for other in others:
                    if len(others - neighbours[other]) > 1:
                        break
                else:
                    self._count(variable)
                    for other in neighbours.pop(variable):
                        neighbours[other].discard(variable)
                    touched |= others
            waiting = {variable for variable in touched if variable in neighbours and variable in among}

    def greedy(self, score: Callable[[int], float], among: Collection[int], bound: float) -> None:
        """Eliminate by the lowest score, until the cost passes `bound`."""
        keys = {variable: (score(variable), self.weight(variable), variable) for variable in among}
        heap = sorted(keys.values())
        while heap and self.cost < bound:
            key = heapq.heappop(heap)
            if keys.get(key[2]) is key:
                del keys[key[2]]
                changed = self.remove(key[2]) & keys.keys()
                for other in changed if self.cost < bound else ():
                    keys[other] = score(other), self.weight(other), other
                    heapq.heappush(heap, keys[other])

    def front(self) -> Callable[[int], float]:
        """Return a score that sweeps across the graph from one end, which suits grids and chains."""
        ranks: dict[int, int] = {}
        for part in components(self.neighbours):
            for variable in breadth_first(part[-1], self.neighbours):
                ranks[variable] = -len(ranks)
        return ranks.__getitem__


def _score(graph: _Elimination, rule: int, seed: int) -> Callable[[int], float]:
    plain = graph.front() if rule == 3 else (graph.weighted_fill, graph.fill, graph.weight)[rule]
    if not seed:
        return plain
    generator = random.Random(seed)
    noise = {variable: 1 + 0.6 * generator.random() for variable in graph.neighbours}
    return lambda variable: plain(variable) * noise[variable]


class OrderFinder:
    """A search for the cheapest order that ends with `last`. It goes on as passes are counted; `best` is its result."""

    def __init__(self, neighbours: Neighbours, sizes: Sequence[int], last: Collection[int] = ()) -> None:
        self._sizes = sizes
        self._last = last
        self._start = _Elimination(neighbours, sizes, EliminationOrder([], 0, 0, 0))
        self._start.peel(neighbours.keys() - last)
        self._costs: list[float] = []  # of each attempt
        self._effort = 0
        self._n_passes: float = _HEAD_START
        self._due_at = math.inf  # passes
        self.best = self._start.plan
        if self._start.neighbours:
            self.best = EliminationOrder([], HOPELESS, HOPELESS, HOPELESS)
            self._due_at = 0
            self._attempt()

    def _attempt(self) -> None:
        graph = _Elimination(self._start.neighbours, self._sizes, self._start.plan)
        rule = attempt = len(self._costs)
        if attempt >= _N_RULES:
            rule = attempt % 3 if attempt % 2 else self._costs.index(min(self._costs[:3]))
        if not rule and len(set(map(graph.size, graph.neighbours))) == 1:
            rule = 1  # which then gives the same order, sooner
        score = _score(graph, rule, max(attempt - _N_RULES + 1, 0))
        for among in graph.neighbours.keys() - self._last, self._last:
            if graph.cost < HOPELESS:
                graph.greedy(score, among, min(self.best.cost, HOPELESS))
        self._effort += graph.effort
        self._costs.append(graph.cost)
        if not graph.neighbours and graph.cost < min(self.best.cost, HOPELESS):
            self.best = graph.plan

    @property
    def _is_exhausted(self) -> bool:
        is_in_vain = self._effort > _MOST_EFFORT or self.best.cost > 1e13
        return len(self._costs) >= (_N_RULES if is_in_vain else _MOST_ATTEMPTS)

    def count(self, n_passes: float) -> bool:
        """Note that the tree will be passed over so many more times, and say whether it is time to search on."""
        self._n_passes += n_passes
        return self._n_passes > self._due_at

    def search(self) -> None:
        """Spend the effort that the passes so far are worth."""
        while not self._is_exhausted and self._effort * _COST_OF_EFFORT < self._n_passes * self.best.cost:
            self._attempt()
        self._due_at = math.inf if self._is_exhausted else 2 * self._effort * _COST_OF_EFFORT / self.best.cost

    def try_each_rule(self) -> EliminationOrder:
        """Return the best order of the plain rules, however large or small the tree is."""
        while self._start.neighbours and len(self._costs) < _N_RULES:
            self._attempt()
        return self.best


def carve(neighbours: Neighbours, sizes: Sequence[int], most: float, wanted: Collection[int]) -> list[int]:
    """Return an order of many of the variables, with no clique above `most`; the rest are left out, `wanted` last."""
    graph = _Elimination(neighbours, sizes, EliminationOrder([], 0, 0, 0))
    kept = []
    heap = sorted((graph.weight(variable), variable) for variable in neighbours)
    while heap:
        weight, variable = heapq.heappop(heap)
        if variable not in graph.neighbours or weight != graph.weight(variable):
            continue
        if weight <= most or not graph.neighbours[variable]:
            kept.append(variable)
            changed = graph.neighbours[variable]
            graph.remove(variable)
        else:
            clique = sorted({variable, *graph.neighbours[variable]})
            dropped = max(clique, key=lambda member: (member not in wanted, len(graph.neighbours[member])))
            changed = graph.neighbours.pop(dropped)
            for other in changed:
                graph.neighbours[other].discard(dropped)
        for other in changed:
            heapq.heappush(heap, (graph.weight(other), other))
    return kept
