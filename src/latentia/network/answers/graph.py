"""Answers about a network's graph. They need no probabilities, and load neither Numba nor pandas."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from latentia.network import independence
from latentia.network.comparison import compare_networks
from latentia.network.formats.notation import factorization
from latentia.network.graph.equivalence import reversible_edges
from latentia.network.model import NetworkModel
from latentia.report.result import Finding, Page, PlainResult, Result
from latentia.report.text import and_more
from latentia.wording import counted, shorten

if TYPE_CHECKING:
    from latentia.network.report.beliefs import Beliefs

_MOST_LINES = 200
_VERSIONS = {"moral": "the moral graph", "skeleton": "the skeleton"}


def first_lines(lines: list[str]) -> list[str]:
    """Return the lines that are worth printing. The JSON has them all."""
    return [*lines[:_MOST_LINES], *and_more(len(lines), _MOST_LINES)]


def _given(names: Sequence[str]) -> str:
    return f" given {', '.join(names)}" if names else ""


def _why_open(model: NetworkModel, collider: int, given: list[str]) -> str:
    name = model.names[collider]
    if name in given:
        return f"The collider {name} is open because it is given."
    descendant = next(known for known in given if collider in model.graph.ancestors([model.places[known]]))
    return f"The collider {name} is open because its descendant {descendant} is given."


def two_sets(model: NetworkModel, first: list[str], second: list[str], given: list[str]) -> Result:
    """Say whether two sets of variables are independent, and if not, why."""
    path = independence.active_path(model, first, second, given)
    sides = [", ".join(first), ", ".join(second)]
    subject = " and ".join(f"{{{side}}}" if len(first + second) > 2 else side for side in sides)
    lines = [f"{subject} are {'not independent' if path else 'independent'}{_given(given)}."]
    if path:
        lines.append(f"This path is active: {model.graph.written(path)}")
        lines += [_why_open(model, collider, given) for collider in model.graph.colliders(path)]
    return PlainResult(lines, {"independent": not path, "path": model.named(path) or None, "given": given})


def one_set(model: NetworkModel, names: list[str], given: list[str]) -> Result:
    """List all that is independent of some variables, and their Markov blanket."""
    others = independence.independent_of(model, names, given)
    asked = model.variables(names)
    blanket = model.named(sorted(set().union(*map(model.graph.blanket, asked)) - {*asked}))
    lines = [
        f"Independent of {', '.join(names)}{_given(given)}: {', '.join(others) or 'nothing'}.",
        f"Markov blanket: {', '.join(blanket) or 'empty'}.",
    ]
    return PlainResult(lines, {"independent_of": others, "markov_blanket": blanket, "given": given})


def all_pairs(model: NetworkModel, given: list[str]) -> Result:
    """List the independent pairs."""
    pairs = independence.independent_pairs(model, given)
    lines = [f"{counted(len(pairs), 'independent pair')}{_given(given)}.", *first_lines([*map(" ⊥ ".join, pairs)])]
    return PlainResult(lines, {"independent_pairs": pairs, "given": given})


def _difference(difference: independence.Difference) -> str:
    condition = f" | {', '.join(difference.given)}" if difference.given else ""
    noun = "colliders" if len(difference.colliders) > 1 else "collider"
    return (
        f"  {difference.first} ⊥ {difference.second}{condition}    ({noun} {', '.join(difference.colliders)}; "
        f"else {difference.path})"
    )


def differences(model: NetworkModel, version: str | None, given: list[str] | None) -> Result:
    """List the independences that only one of a directed graph and its undirected versions has."""
    lines = []
    as_json = {}
    for kind in [version] if version else _VERSIONS:
        found = independence.compare(model, kind, given)
        graphs = {"directed": "the directed graph", "undirected": _VERSIONS[kind]}
        for side, other in ("directed", "undirected"), ("undirected", "directed"):
            lines.append(f"In {graphs[side]}, and not in {graphs[other]}:")
            lines += first_lines(
                [_difference(difference) for difference in found if difference.holds_in == side] or ["  nothing"]
            )
        as_json[kind] = [difference._asdict() for difference in found]
    warnings = []
    if given is None and len(model.names) > independence.ALL_PAIRS:
        warnings.append(f"With over {independence.ALL_PAIRS} variables, only pairs with a common child are compared.")
    return PlainResult(lines, as_json, warnings)


def two_networks(first: NetworkModel, second: NetworkModel) -> Result:
    """List the variables, edges and tables in which two networks differ."""
    found = compare_networks(first, second)
    signs = [" -> " if model.directed else " -- " for model in (first, second)]
    gaps = sorted(((gap, name) for name, gap in found.tables.items() if gap > 1e-9), reverse=True)
    parts = {
        "Variables only in the first": found.variables_only_in_first,
        "Variables only in the second": found.variables_only_in_second,
        "Variables with other states": found.other_states,
        "Edges only in the first": list(map(signs[0].join, found.edges_only_in_first)),
        "Edges only in the second": list(map(signs[1].join, found.edges_only_in_second)),
        "Edges that the second has reversed": list(map(signs[0].join, found.reversed_edges)),
    }
    lines = []
    for heading, items in parts.items():
        if items:
            lines += [f"{heading} ({len(items):,}):", *first_lines([f"  {item}" for item in items])]
    if found.hamming_distance:
        lines.append(
            f"The structural Hamming distance is {found.hamming_distance:,}. An arrow that could equally be reversed "
            "counts as a line."
        )
    elif found.reversed_edges:
        lines.append("The graphs are equivalent: they have the same independences, and no data can tell them apart.")
    else:
        lines.append("The graphs have the same edges.")
    if gaps:
        largest = ", ".join(f"{name} (by up to {gap:.2g})" for gap, name in gaps[:5])
        lines.append(f"Of {counted(len(found.tables), 'table')} with the same parents, these differ most: {largest}.")
    elif found.tables:
        lines.append(f"No probability differs in the {counted(len(found.tables), 'table')} with the same parents.")
    return PlainResult(lines, found._asdict())


def outline(model: NetworkModel) -> list[str]:
    """Return a line about the whole network, and one for each variable."""
    graph = model.graph
    cuts = model.cuts
    lines = []
    sizes = [counted(len(model.names), "variable"), counted(len(graph.edges), "edge")]
    if model.has_tables:
        sizes.append(counted(model.n_parameters, "parameter"))
    width = min(max(map(len, model.names), default=0), 40)
    for variable in graph.order if model.directed else range(len(model.names)):
        line = f"  {model.names[variable]:{width}}  "
        if others := graph.parents[variable] if model.directed else sorted(graph.neighbours[variable]):
            line += f"{'<-' if model.directed else '--'} {shorten(', '.join(model.named(others)), 200)}  "
        if model.states[variable]:
            line += f"({shorten(', '.join(model.states[variable]), 120 if model.names[variable] in cuts else 60)})"
        lines.append(line.rstrip())
    return [f"A {'Bayesian' if model.directed else 'Markov'} network of {', '.join(sizes)}.", *first_lines(lines)]


def graph_json(model: NetworkModel) -> dict[str, Any]:
    """Return a network's graph."""
    reversible = reversible_edges(model.graph) if model.directed else set()
    return {
        "directed": model.directed,
        "variables": dict(zip(model.names, model.states, strict=True)),
        "edges": list(map(model.named, model.graph.edges)),
        "reversible_edges": [model.named(edge) for edge in model.graph.edges if edge in reversible],
        "cuts": model.cuts,
        "factorization": factorization(model),
        "latex": factorization(model, latex=True),
    }


@dataclasses.dataclass(frozen=True)
class Description(Result):
    """A network and its factorisation. Its page has any marginals too."""

    model: NetworkModel
    latex: bool
    beliefs: "Beliefs | None"
    command: str
    unsaved = "a drawing"

    def findings(self) -> Iterator[Finding]:
        formula = factorization(self.model, self.latex)
        yield from (*outline(self.model), "", formula if self.latex else shorten(formula, 5000))

    def warnings(self) -> Sequence[str]:
        return self.beliefs.warnings if self.beliefs else ()

    def as_json(self) -> dict[str, Any]:
        return graph_json(self.model)

    def page(self) -> Page:
        from latentia.network.report import network_page

        return network_page(self.model, self.beliefs, command=self.command)
