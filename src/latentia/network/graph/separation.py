"""A graph of numbered variables, and which of them it separates.

A path is *active* given Z if each collider on it (→ V ←) is in Z or has a descendant there, and no other
variable on it is in Z. One breadth-first search over (variable, way of arriving) finds all that such paths
reach, in O(edges): Koller and Friedman, Probabilistic Graphical Models, algorithm 3.1. An undirected graph
has no colliders.
"""

import collections
import functools
import itertools
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from latentia.core.errors import InputError
from latentia.wording import shorten

Edge = tuple[int, int]
Scope = tuple[int, ...]
Step = tuple[int, bool]  # a variable, and whether it was entered by an arrow's head


def breadth_first(start: int, neighbours: Mapping[int, set[int]]) -> list[int]:
    """Return the variables that are connected to one, the nearest first."""
    found, seen = [start], {start}
    for variable in found:
        new = sorted(neighbours[variable] - seen)
        found += new
        seen.update(new)
    return found


def components(neighbours: Mapping[int, set[int]]) -> Iterator[list[int]]:
    """Yield the variables of each connected part, breadth first from its first one."""
    seen: set[int] = set()
    for variable in neighbours:
        if variable not in seen:
            seen.update(part := breadth_first(variable, neighbours))
            yield part


class Graph:
    """Arrows or lines between variables."""

    def __init__(self, names: Sequence[str], edges: Iterable[Edge], directed: bool) -> None:
        self.names, self.directed = names, directed
        self.edges = list(dict.fromkeys(edges if directed else ((min(edge), max(edge)) for edge in edges)))
        self.parents: list[list[int]] = [[] for _ in names]
        self.children: list[list[int]] = [[] for _ in names]
        for parent, child in self.edges:
            self.parents[child].append(parent)
            self.children[parent].append(child)
        self.order = self._parents_first()

    def _parents_first(self) -> list[int]:
        lacking = list(map(len, self.parents))
        order = [variable for variable, count in enumerate(lacking) if not count]
        for variable in order:
            for child in self.children[variable]:
                lacking[child] -= 1
                if not lacking[child]:
                    order.append(child)
        if len(order) < len(lacking):
            raise InputError(f"The graph has a cycle: {self._cycle(lacking)}. Remove or reverse one of these edges.")
        return order

    def _cycle(self, lacking: list[int]) -> str:
        variable = lacking.index(max(lacking))
        trail: dict[int, int] = {}
        while variable not in trail:
            trail[variable] = len(trail)
            variable = next(parent for parent in self.parents[variable] if lacking[parent])
        ring = [*list(trail)[trail[variable] :], variable]
        return shorten(" -> ".join(self.names[member] for member in reversed(ring)), 400)

    @functools.cached_property
    def neighbours(self) -> list[set[int]]:
        """The variables that share an edge with each."""
        return [{*above, *below} for above, below in zip(self.parents, self.children, strict=True)]

    def ancestors(self, variables: Iterable[int]) -> set[int]:
        """Return the variables and their ancestors."""
        found = set(variables)
        waiting = list(found)
        while waiting:
            for parent in self.parents[waiting.pop()]:
                if parent not in found:
                    found.add(parent)
                    waiting.append(parent)
        return found

    def blanket(self, variable: int) -> set[int]:
        """Return the neighbours, and in a directed graph the other parents of the children."""
        partners = (self.parents[child] for child in self.children[variable] if self.directed)
        return self.neighbours[variable].union(*partners) - {variable}

    def marriages(self) -> list[Edge]:
        """Return the pairs that have a child and no edge."""
        pairs = (
            pair for parents in self.parents if self.directed for pair in itertools.combinations(sorted(parents), 2)
        )
        return [(one, other) for one, other in dict.fromkeys(pairs) if other not in self.neighbours[one]]

    def _search(self, sources: Iterable[int], given: Collection[int], goals: Collection[int]) -> dict[Step, Step]:
        """Return where each step was taken from. A source comes from itself, and a goal ends the search."""
        opened = self.ancestors(given) if self.directed else ()
        came = {(source, False): (source, False) for source in sources}
        waiting = collections.deque(came)
        while waiting:
            variable, by_head = step = waiting.popleft()
            passes = variable not in given
            down = self.children[variable] if passes else ()
            up = self.parents[variable] if (variable in opened if by_head else passes) else ()
            for onward in [*((child, self.directed) for child in down), *((parent, False) for parent in up)]:
                if onward not in came:
                    came[onward] = step
                    if onward[0] in goals:
                        return came
                    waiting.append(onward)
        return came

    def independent_of(self, sources: Collection[int], given: Collection[int]) -> list[int]:
        """Return the variables, other than the given, that no active path reaches."""
        reached = {variable for variable, _ in self._search(sources, given, ())}
        return [other for other in range(len(self.names)) if other not in reached and other not in given]

    def active_path(self, sources: Collection[int], goals: Collection[int], given: Collection[int]) -> list[int]:
        """Return a shortest active path, or nothing if the sets are separated."""
        came = self._search(sources, given, goals)
        steps = [next(reversed(came))]
        if steps[0][0] not in goals:
            return []
        while came[steps[-1]] != steps[-1]:
            steps.append(came[steps[-1]])
        return [variable for variable, _ in reversed(steps)]

    def colliders(self, path: Sequence[int]) -> list[int]:
        """Return the variables of a path at which two arrows meet."""
        triples = zip(path, path[1:], path[2:], strict=False)
        return [middle for one, middle, other in triples if self.directed and {one, other} <= {*self.parents[middle]}]

    def written(self, path: Sequence[int]) -> str:
        """Return a path as it would be typed."""
        text = self.names[path[0]]
        for before, after in itertools.pairwise(path):
            sign = "--" if not self.directed else "->" if before in self.parents[after] else "<-"
            text += f" {sign} {self.names[after]}"
        return text
