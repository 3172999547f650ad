"""Questions about a network's graph, asked and answered by name."""

import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from latentia.core.errors import InputError, one_of
from latentia.network.graph.separation import Edge, Graph
from latentia.network.model import Names, NetworkModel
from latentia.wording import listed

ALL_PAIRS = 60  # in a larger network, a comparison looks only at pairs with a common child
_MOST_PAIRED = 3000


class Difference(NamedTuple):
    """An independence that only one of a directed graph and its undirected version has."""

    first: str
    second: str
    given: tuple[str, ...]
    holds_in: str  # "directed" or "undirected"
    colliders: tuple[str, ...]  # that cause the difference
    path: str  # that is active in the other graph


def _disjoint(model: NetworkModel, *groups: Names) -> list[list[int]]:
    """Return groups of variables, the last of which is given."""
    found = list(map(model.variables, groups))
    if not all(found[:-1]):
        raise InputError("Name at least one variable on each side of the question.")
    for one, other in itertools.combinations(found, 2):
        if shared := set(one) & set(other):
            role = "both asked about and given" if other is found[-1] else "on both sides of the question"
            raise InputError(f"{listed(model.named(sorted(shared)))} cannot be {role}.")
    return found


def active_path(model: NetworkModel, first: Names, second: Names, given: Names) -> list[int]:
    """Return a path that makes two sets dependent, or nothing."""
    sources, goals, known = _disjoint(model, first, second, given)
    return model.graph.active_path(sources, set(goals), set(known))


def independent_of(model: NetworkModel, variables: Names, given: Names) -> list[str]:
    """Return the largest set that is independent of some variables."""
    sources, known = _disjoint(model, variables, given)
    return model.named(model.graph.independent_of(sources, set(known)))


def _separated(graph: Graph, given: set[int]) -> Iterator[Edge]:
    if len(graph.names) > _MOST_PAIRED:
        raise InputError(f"All pairs are listed for up to {_MOST_PAIRED:,} variables. Ask about one variable.")
    for one in range(len(graph.names)):
        if one not in given:
            yield from ((one, other) for other in graph.independent_of([one], given) if other > one)


def independent_pairs(model: NetworkModel, given: Names) -> list[tuple[str, str]]:
    """Return all pairs that are independent."""
    return [(model.names[a], model.names[b]) for a, b in _separated(model.graph, set(model.variables(given)))]


def undirected(model: NetworkModel, kind: str) -> NetworkModel:
    """Return the moral graph or the skeleton."""
    if not model.directed:
        raise InputError("This network is undirected already; only a Bayesian network has a moral graph or skeleton.")
    return model.moralized() if one_of(kind, "The version", ("moral", "skeleton")) == "moral" else model.skeleton()


def _minimal(graph: Graph, one: int, other: int, separator: Iterable[int]) -> set[int]:
    kept = set(separator)
    for variable in sorted(kept):
        if not graph.active_path([one], {other}, kept - {variable}):
            kept.remove(variable)
    return kept


def _trials(arrows: Graph, lines: Graph, kind: str) -> Iterator[tuple[int, int, set[int]]]:
    """Yield each pair without an edge, with a minimal separator in each graph that can have more than the other."""
    pairs = itertools.combinations(range(len(arrows.names)), 2)
    rank = {variable: place for place, variable in enumerate(arrows.order)}
    for one, other in pairs if len(rank) <= ALL_PAIRS else arrows.marriages():
        if other not in arrows.neighbours[one]:
            yield one, other, _minimal(arrows, one, other, arrows.parents[max(one, other, key=rank.__getitem__)])
            if kind == "skeleton":
                around = min(lines.neighbours[one], lines.neighbours[other], key=len)
                yield one, other, _minimal(lines, one, other, around)


def _causes(arrows: Graph, path: list[int], given: set[int]) -> list[int]:
    """Return the colliders that block an undirected path, and the children behind its moral edges."""
    opened = arrows.ancestors(given)
    causes = [collider for collider in arrows.colliders(path) if collider not in opened]
    for one, other in itertools.pairwise(path):
        if other not in arrows.neighbours[one]:
            causes += sorted({*arrows.children[one]} & {*arrows.children[other]})
    return causes


def compare(model: NetworkModel, kind: str, given: Names = None) -> list[Difference]:
    """Return the independences that only one version has: of all pairs if something is given, else minimal ones."""
    arrows, lines = model.graph, undirected(model, kind).graph
    if given is None:
        trials: Iterable[tuple[int, int, set[int]]] = _trials(arrows, lines, kind)
    else:
        known = set(model.variables(given))
        trials = ((*pair, known) for pair in sorted({*_separated(arrows, known)} ^ {*_separated(lines, known)}))
    found = []
    for one, other, known in trials:
        by_arrows, by_lines = (graph.active_path([one], {other}, known) for graph in (arrows, lines))
        if bool(by_arrows) != bool(by_lines):
            causes = arrows.colliders(by_arrows) if by_arrows else _causes(arrows, by_lines, known)
            found.append(
                Difference(
                    first=model.names[one],
                    second=model.names[other],
                    given=tuple(model.named(sorted(known))),
                    holds_in="undirected" if by_arrows else "directed",
                    colliders=tuple(model.named(dict.fromkeys(causes))),
                    path=arrows.written(by_arrows) if by_arrows else lines.written(by_lines),
                )
            )
    return list(dict.fromkeys(found))
