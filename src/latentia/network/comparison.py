"""How two networks differ: in their variables, their edges, and the tables that they both have."""

from typing import NamedTuple

import numpy as np

from latentia.network.graph.equivalence import hamming_distance
from latentia.network.model import NetworkModel

NamedEdge = tuple[str, str]


class NetworkDifferences(NamedTuple):
    """Variables and states are matched by their names."""

    variables_only_in_first: list[str]
    variables_only_in_second: list[str]
    other_states: list[str]  # the variables of both whose states differ
    edges_only_in_first: list[NamedEdge]
    edges_only_in_second: list[NamedEdge]
    reversed_edges: list[NamedEdge]  # as the first has them
    hamming_distance: int  # between the classes of equivalent graphs, so that a reversible arrow counts as a line
    tables: dict[str, float]  # the largest difference in each table that has the same variables and states in both


def _table_gap(first: NetworkModel, second: NetworkModel, name: str) -> float | None:
    scopes = [model.scopes[model.places[name]] for model in (first, second)]
    tables = [model.tables[model.places[name]] for model in (first, second)]
    names, their_names = first.named(scopes[0]), second.named(scopes[1])
    if tables[0] is None or tables[1] is None or set(names) != set(their_names):
        return None
    places = []
    for member in names:
        states = first.states[first.places[member]]
        theirs = {state: place for place, state in enumerate(second.states[second.places[member]])}
        if theirs.keys() != set(states):
            return None
        places.append([theirs[state] for state in states])
    aligned = tables[1].transpose([their_names.index(member) for member in names])[np.ix_(*places)]
    return float(abs(tables[0] - aligned).max())


def _edges(model: NetworkModel) -> list[NamedEdge]:
    return [(model.names[one], model.names[other]) for one, other in model.graph.edges]


def _unjoined(edges: list[NamedEdge], others: list[NamedEdge]) -> list[NamedEdge]:
    joined = set(map(frozenset, others))
    return [edge for edge in edges if frozenset(edge) not in joined]


def compare_networks(first: NetworkModel, second: NetworkModel) -> NetworkDifferences:
    """Return the differences. Arrows and tables are compared only if both networks are directed."""
    shared = [name for name in first.names if name in second.places]
    states = ({*first.states[first.places[name]]} for name in shared)
    their_states = ({*second.states[second.places[name]]} for name in shared)
    edges, their_edges = _edges(first), _edges(second)
    are_directed = first.directed and second.directed
    backwards = {(child, parent) for parent, child in their_edges if are_directed}
    gaps = {name: _table_gap(first, second, name) for name in shared if are_directed}
    return NetworkDifferences(
        variables_only_in_first=[name for name in first.names if name not in second.places],
        variables_only_in_second=[name for name in second.names if name not in first.places],
        other_states=[
            name
            for name, ours, theirs in zip(shared, states, their_states, strict=True)
            if ours and theirs and ours != theirs
        ],
        edges_only_in_first=_unjoined(edges, their_edges),
        edges_only_in_second=_unjoined(their_edges, edges),
        reversed_edges=[edge for edge in edges if edge in backwards],
        hamming_distance=hamming_distance(first.graph, second.graph),
        tables={name: gap for name, gap in gaps.items() if gap is not None},
    )
