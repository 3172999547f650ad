"""The order in which variables are eliminated, which decides the size of a junction tree.

Eliminating a variable joins its neighbours, and costs the product of their sizes and its own. The best order
is NP-hard to find, so several greedy rules are tried, and for a costly tree they are tried again with noise
(Kjærulff, "Triangulation of graphs: algorithms giving small total state space", 1990).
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
        inside = [variable for variable in scope if variable in found]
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

    def remove(self, variable: int) -> set[int]:
        """Eliminate a variable, and return those whose scores change."""
        weight = self.weight(variable)
        rows = weight / self.size(variable)
        vectors = math.ceil(self.size(variable) / 8)
        self.entries += weight
        self.rows += rows
        self.cost += rows * (3 + 4 * vectors)
        self.order.append(variable)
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

    def greedy(self, score: Callable[[int], float], among: Collection[int], bound: float, most: float) -> None:
        """Eliminate by the lowest score, until the cost passes `bound` or the score passes `most`."""
        keys = {variable: (score(variable), self.weight(variable), variable) for variable in among}
        heap = sorted(keys.values())
        while heap and heap[0][0] <= most and self.cost < bound:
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


def choose_order(
    neighbours: Neighbours, sizes: Sequence[int], last: Collection[int] = (), patience: float = 1
) -> EliminationOrder:
    """Return the cheapest order found that ends with `last`. The search may cost about 100 passes × `patience`."""
    start = _Elimination(neighbours, sizes, EliminationOrder([], 0, 0, 0))
    start.greedy(start.fill, neighbours.keys() - last, HOPELESS, 0)  # these add no edge, so they can do no harm
    if not start.neighbours:
        return start.plan
    best = EliminationOrder([], HOPELESS, HOPELESS, HOPELESS)
    effort = 0
    costs: list[float] = []
    for attempt in range(400):
        if attempt >= 4 and (effort > min(patience * best.cost / 8, _MOST_EFFORT) or best.cost > 1e13):
            break
        graph = _Elimination(start.neighbours, sizes, start.plan)
        rule = attempt if attempt < 4 else attempt % 3 if attempt % 2 else costs.index(min(costs[:3]))
        score = _score(graph, rule, max(attempt - 3, 0))
        for among in graph.neighbours.keys() - last, last:
            if graph.cost < HOPELESS:
                graph.greedy(score, among, min(best.cost, HOPELESS), math.inf)
        effort += graph.effort
        costs.append(graph.cost)
        if not graph.neighbours and graph.cost < min(best.cost, HOPELESS):
            best = graph.plan
    return best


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
