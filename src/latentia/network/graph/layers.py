"""A graph in layers, so that its edges run downwards, are short and seldom cross.

The steps are those of Sugiyama, Tagawa and Toda (1981), in the form of Gansner and others, "A technique for drawing
directed graphs" (1993). Network simplex gives each variable the layer that makes the edges' total length least.
An edge gets a dummy node in each layer that it passes. Then each layer in turn is sorted by the barycentres of its
nodes' neighbours, and adjacent nodes are swapped where that saves a crossing.
"""

import bisect
import itertools
import random
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from latentia.core.arrays import IntArray
from latentia.network.graph.separation import Edge, Graph, components

_SWEEPS, _PASSES = 8, 4  # over all layers from one start; of swaps after one sweep
_MOST_STARTS, _EFFORT = 12, 1500  # links × starts

Layers = list[list[int]]


class LayeredGraph(NamedTuple):
    """A connected part of a graph. Nodes past the variables' numbers are dummies."""

    layers: Layers  # from the top, and each from the left
    routes: list[list[int]]  # the nodes along each edge, downwards


def _downward(graph: Graph) -> Graph:
    """Return the graph with arrows. Lines point away from the first variable of their part."""
    if graph.directed:
        return graph
    reached = [variable for part in components(dict(enumerate(graph.neighbours))) for variable in part]
    turns = {variable: turn for turn, variable in enumerate(reached)}
    edges = ((one, other) if turns[one] < turns[other] else (other, one) for one, other in graph.edges)
    return Graph(graph.names, edges, True)


def _tight_tree(ranks: IntArray, tails: IntArray, heads: IntArray) -> set[int]:
    """Return the edges of a spanning tree, after shifting `ranks` so that each of them has the length 1."""
    tree: set[int] = set()
    inside = np.arange(len(ranks)) == 0
    while len(border := np.flatnonzero(inside[tails] != inside[heads])):
        slack = ranks[heads[border]] - ranks[tails[border]] - 1
        edge = int(border[slack.argmin()])
        ranks[inside] += slack.min() if inside[tails[edge]] else -slack.min()
        inside[[tails[edge], heads[edge]]] = True
        tree.add(edge)
    return tree


def _best_move(tree: set[int], edges: list[Edge], pulls: list[int]) -> tuple[int, list[int], int] | None:
    """Return the tree's edge that it pays most to stretch, the nodes beyond it, and their direction: 1 is down."""
    touching: list[list[int]] = [[] for _ in pulls]
    for edge in tree:
        for node in edges[edge]:
            touching[node].append(edge)
    visits = []
    waiting = [(0, 0, -1)]  # a node, its parent and the edge between them
    while waiting:
        node, _, entry = visit = waiting.pop()
        visits.append(visit)
        waiting += [(sum(edges[edge]) - node, node, edge) for edge in touching[node] if edge != entry]
    totals = list(pulls)
    sizes = [1] * len(pulls)
    best, best_gain = None, 0
    for place in range(len(visits) - 1, 0, -1):
        node, parent, edge = visits[place]
        totals[parent] += totals[node]
        sizes[parent] += sizes[node]
        direction = 1 if edges[edge][1] == node else -1
        if direction * totals[node] > best_gain:
            best_gain = direction * totals[node]
            best = edge, [visit[0] for visit in visits[place : place + sizes[node]]], direction
    return best


def _shortest_ranks(n_nodes: int, edges: list[Edge]) -> list[int]:
    """Return the layer of each node of a connected graph whose edges lead from lower numbers to higher ones."""
    ranks = np.arange(n_nodes)
    tails, heads = np.array(edges, int).reshape(-1, 2).T
    tree = _tight_tree(ranks, tails, heads)
    pulls = (np.bincount(tails, minlength=n_nodes) - np.bincount(heads, minlength=n_nodes)).tolist()
    for _ in range(len(edges)):  # moves that gain nothing could go round in a circle
        if (move := _best_move(tree, edges, pulls)) is None:
            break
        stretched, nodes, direction = move
        moved = np.zeros(n_nodes, int)
        moved[nodes] = direction
        shrinking = np.flatnonzero(moved[tails] > moved[heads])
        slack = ranks[heads[shrinking]] - ranks[tails[shrinking]] - 1
        ranks += moved * slack.min()
        tree ^= {stretched, int(shrinking[slack.argmin()])}
    return (ranks - ranks.min()).tolist()


class _Ordering:
    """The order within each layer, while it is improved."""

    def __init__(self, ranks: dict[int, int], links: list[Edge]) -> None:
        self.ranks = ranks
        self.above: dict[int, list[int]] = {node: [] for node in ranks}
        self.below: dict[int, list[int]] = {node: [] for node in ranks}
        for upper, lower in links:
            self.above[lower].append(upper)
            self.below[upper].append(lower)
        self.layers: Layers = []
        self.places: dict[int, int] = {}

    def start(self, generator: random.Random) -> None:
        """Fill the layers depth first from a random node, which leaves a tree with few crossings."""
        self.layers = [[] for _ in range(max(self.ranks.values()) + 1)]
        self.places = {}
        waiting = [generator.choice(list(self.ranks))]
        while waiting:
            if (node := waiting.pop()) not in self.places:
                self.places[node] = len(self.layers[self.ranks[node]])
                self.layers[self.ranks[node]].append(node)
                neighbours = self.above[node] + self.below[node]
                generator.shuffle(neighbours)
                waiting += neighbours

    def sweep(self, downwards: bool) -> None:
        """Sort each layer by its neighbours in the one before. A node that has none there stays in its place."""
        before = self.above if downwards else self.below
        place_of = self.places.__getitem__
        for layer in self.layers if downwards else reversed(self.layers):
            centres = {node: sum(map(place_of, before[node])) / len(before[node]) for node in layer if before[node]}
            for place, node in zip(list(map(place_of, centres)), sorted(centres, key=centres.__getitem__), strict=True):
                layer[place] = node
                self.places[node] = place

    def _saving(self, left: int, right: int) -> int:
        """Return how many crossings are saved by swapping two adjacent nodes."""
        places = self.places
        saving = 0
        for side in self.above, self.below:
            for one in side[left]:
                for other in side[right]:
                    if one != other:
                        saving += 1 if places[one] > places[other] else -1
        return saving

    def swap(self, ties: bool) -> None:
        """Swap adjacent nodes where that saves a crossing; with `ties`, also where it costs none."""
        for layer in self.layers:
            for place in range(len(layer) - 1):
                left, right = layer[place], layer[place + 1]
                if self._saving(left, right) >= (0 if ties else 1):
                    layer[place], layer[place + 1] = right, left
                    self.places[right] = place
                    self.places[left] = place + 1

    def crossings(self) -> int:
        """Count the pairs of links that cross."""
        count = 0
        for layer in self.layers:
            ends: list[int] = []
            for node in layer:
                for end in sorted(map(self.places.__getitem__, self.below[node])):
                    count += len(ends) - bisect.bisect(ends, end)
                    bisect.insort(ends, end)
        return count


def _orders(ranks: dict[int, int], links: list[Edge]) -> Iterator[tuple[int, Layers]]:
    """Yield orders with their numbers of crossings, until one has none. A small graph is given more starts."""
    ordering = _Ordering(ranks, links)
    generator = random.Random(0)
    for _ in range(min(_MOST_STARTS, 1 + _EFFORT // (len(links) + 1))):
        ordering.start(generator)
        for sweep in range(_SWEEPS):
            ordering.sweep(downwards=sweep % 2 == 0)
            for turn in range(_PASSES):
                ordering.swap(ties=turn % 2 == 0)
            yield (crossings := ordering.crossings()), [list(layer) for layer in ordering.layers]
            if not crossings:
                return


def layered(graph: Graph) -> list[LayeredGraph]:
    """Return each connected part in layers. The same graph always gives the same answer."""
    graph = _downward(graph)
    found = []
    for part in map(set, components(dict(enumerate(graph.neighbours)))):
        variables = [variable for variable in graph.order if variable in part]
        numbers = {variable: number for number, variable in enumerate(variables)}
        edges = [edge for edge in graph.edges if edge[0] in part]
        numbered = [(numbers[parent], numbers[child]) for parent, child in edges]
        ranks = dict(zip(variables, _shortest_ranks(len(variables), numbered), strict=True))
        dummies = itertools.count(len(graph.names))
        routes = []
        for parent, child in edges:
            passed = {next(dummies): rank for rank in range(ranks[parent] + 1, ranks[child])}
            ranks |= passed
            routes.append([parent, *passed, child])
        links = [link for route in routes for link in itertools.pairwise(route)]
        found.append(LayeredGraph(min(_orders(ranks, links))[1], routes))
    return found
