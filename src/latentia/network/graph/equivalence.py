"""Which arrows data can tell the direction of, and how two graphs differ.

Graphs with the same lines and the same colliders between unjoined parents make the same independences, and fit any
data equally well. An arrow is *reversible* if one of these graphs has it the other way round. One pass, parents
first, finds them all (Chickering, "A transformational characterization of equivalent Bayesian network structures",
1995).
"""

from latentia.network.graph.separation import Edge, Graph

Pattern = dict[tuple[str, str], str]  # for each joined pair, in alphabetical order, "->", "<-" or "--"


def reversible_edges(graph: Graph) -> set[Edge]:
    """Return the arrows that an equivalent graph has the other way round."""
    places = {variable: place for place, variable in enumerate(graph.order)}
    compelled: list[set[int]] = [set() for _ in graph.order]  # each variable's parents whose arrows are fixed
    for child in graph.order:
        if parents := set(graph.parents[child]):
            latest = max(parents, key=places.__getitem__)
            is_collider = not parents <= {latest, *graph.parents[latest]}
            compelled[child] = parents if is_collider or not compelled[latest] <= parents else compelled[latest]
    return {(parent, child) for parent, child in graph.edges if parent not in compelled[child]}


def pattern_of(graph: Graph) -> Pattern:
    """Return what all equivalent graphs share: a line for each reversible arrow. It is also called a CPDAG."""
    lines = reversible_edges(graph) if graph.directed else set(graph.edges)
    pattern = Pattern()
    for edge in graph.edges:
        parent, child = graph.names[edge[0]], graph.names[edge[1]]
        pattern[min(parent, child), max(parent, child)] = "--" if edge in lines else "->" if parent < child else "<-"
    return pattern


def hamming_distance(first: Graph, second: Graph) -> int:
    """Return the structural Hamming distance: the pairs that the two patterns join differently, or only one joins."""
    one, other = pattern_of(first), pattern_of(second)
    return sum(one.get(pair) != other.get(pair) for pair in one.keys() | other.keys())
