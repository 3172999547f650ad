"""Which variables to adjust for, so that observations give the effect of an intervention.

A set W meets the *back-door criterion* if it has no descendant of the treatment X, and blocks every path to the
outcome Y that starts with an arrow into X. Then p(y | do(x)) = Σ_w p(y | x, w) p(w) (Pearl, Causality, section 3.3).
If any set will do, so will the ancestors of X and Y that may be used (Tian, Paz and Pearl, 1998).
"""

from collections.abc import Collection

from latentia.network.graph.separation import Graph


def descendants(graph: Graph, variables: Collection[int]) -> set[int]:
    """Return the variables and all that they lead to."""
    found = set(variables)
    for variable in graph.order:
        if found.intersection(graph.parents[variable]):
            found.add(variable)
    return found


def adjustment_set(
    graph: Graph, treatments: Collection[int], outcome: int, given: Collection[int] = (), hidden: Collection[int] = ()
) -> list[int] | None:
    """Return a set that meets the criterion together with the given variables, and has none to spare; or None."""
    affected = descendants(graph, treatments)
    if affected.intersection(given):
        return None
    back_doors = Graph(graph.names, (edge for edge in graph.edges if edge[0] not in treatments), True)

    def blocks(variables: set[int]) -> bool:
        return not back_doors.active_path(treatments, [outcome], variables.union(given))

    usable = graph.ancestors([*treatments, outcome, *given]) - affected - {outcome, *given, *hidden}
    parents = {parent for treatment in treatments for parent in graph.parents[treatment]}
    found = next((variables for variables in (usable & parents, usable) if blocks(variables)), None)
    if found is None:
        return None
    for variable in sorted(found):
        if blocks(found - {variable}):
            found.remove(variable)
    return sorted(found)
