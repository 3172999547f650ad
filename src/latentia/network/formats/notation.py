"""Graphs as people type them, and factorisations and weights as they write them."""

import itertools
import math
import re
from collections.abc import Iterable

from latentia.core.errors import InputError
from latentia.network.graph.separation import Scope
from latentia.network.model import NetworkModel
from latentia.wording import shorten

Edges = str | Iterable[str | Iterable[object]]  # typed as "A->B", or pairs

_SIGN = re.compile(r"(<-{1,3}>|-{1,3}>|<-{1,3}|→|←|--|—|–|(?<=\s)-(?=\s))")
_LATEX = {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}", "|": r"\textbar{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "\n": " ", "\r": " "} | {
    sign: "\\" + sign for sign in "#$%&_{}"
}


def is_typed_graph(text: str) -> bool:
    """Say whether text has an arrow or a line, and is not just a file's name with dashes in it."""
    if re.search("->|<-|→|←", text):
        return True
    return bool(_SIGN.search(text)) and not re.search(r"[/\\]|\.[a-z]{2,8}$", text)


def _links(text: str) -> Iterable[tuple[str, str, bool | None]]:
    """Yield (from, to, whether it is an arrow); a variable alone is linked to itself by None."""
    for chain in filter(str.strip, re.split("[,;\n]", text)):
        parts = [part.strip() for part in _SIGN.split(chain)]
        if not all(parts) or any(sign[0] + sign[-1] == "<>" for sign in parts[1::2]):
            raise InputError(f"The graph has {shorten(chain.strip(), 60)!r}. Type edges as A->B, C->B or as A--B.")
        yield from ((name, name, None) for name in parts[::2])
        for left, sign, right in zip(parts[::2], parts[1::2], parts[2::2], strict=False):
            yield (right, left, True) if sign[0] in "<←" else (left, right, sign[-1] in ">→")


def pairs_of(edges: Edges) -> list[tuple[str, str]]:
    """Return typed edges, or pairs of anything, as pairs of names."""
    if isinstance(edges, str):
        links = list(_links(edges))
        if edges.strip() and all(arrow is None for _, _, arrow in links):
            raise InputError(f"{shorten(edges, 60)!r} has no edge. Type edges as A->B, C->B.")
        both_ways = [(other, one) for one, other, arrow in links if arrow is False]
        return [(one, other) for one, other, arrow in links if arrow is not None] + both_ways
    if not isinstance(edges, Iterable):
        raise InputError(f"Edges are pairs, as [('A', 'B')], or text, as 'A->B', not {shorten(repr(edges), 60)}.")
    pairs = []
    for edge in edges:
        if isinstance(edge, str):
            pairs += pairs_of(edge)
        elif isinstance(edge, Iterable) and len(ends := list(map(str, edge))) == 2:
            pairs.append((ends[0], ends[1]))
        else:
            raise InputError(f"An edge is a pair of variables, as ('A', 'B'), not {shorten(repr(edge), 60)}.")
    return pairs


def from_edges(edges: Edges, directed: bool | None = None, variables: Iterable[object] = ()) -> NetworkModel:
    """Return a graph without tables. A typed one says itself whether it is directed."""
    links = list(_links(edges)) if isinstance(edges, str) else [(*pair, directed) for pair in pairs_of(edges)]
    kinds = {arrow for _, _, arrow in links} - {None}
    if len(kinds) > 1:
        raise InputError("The graph mixes arrows (A->B) and lines (A--B). Use one kind.")
    if directed is not None and kinds - {directed}:
        wanted = "A Bayesian network has arrows, as A->B" if directed else "A Markov network has lines, as A--B"
        raise InputError(f"{wanted}, and this graph has {'lines' if directed else 'arrows'}.")
    model = NetworkModel(False not in kinds if directed is None else directed)
    for name in variables:
        model.add_variable(str(name))
    parents: dict[int, list[int]] = {}
    for one, other, arrow in dict.fromkeys(links):
        ends = model.add_variable(one), model.add_variable(other)
        if arrow:
            parents.setdefault(ends[1], []).append(ends[0])
        elif arrow is False and one == other:
            raise InputError(f"The graph joins {one!r} to itself. Remove that edge.")
        elif arrow is False:
            model.lines.append(ends)
    for child, above in parents.items():
        model.scopes[child] = (*above, child)
    model.lines = list({frozenset(line): line for line in model.lines}.values())
    _ = model.graph
    return model


def _latex(name: str) -> str:
    if re.fullmatch("[A-Za-z]", name):
        return name
    return r"\text{" + "".join(_LATEX.get(letter, letter) for letter in name) + "}"


def _potential(names: list[str], latex: bool) -> str:
    index = ("" if all(len(name) == 1 and name.isalpha() for name in names) else ",").join(names)
    head = rf"\phi_{{{index}}}" if latex else f"φ_{{{index}}}" if "," in index else f"φ_{index}"
    return f"{head}({', '.join(names)})"


def conditional_text(names: list[str], bar: str = " | ") -> str:
    """Return "C | A, B" for a scope's names, of which the child's is the last."""
    *parents, child = names
    return f"{child}{bar}{', '.join(parents)}" if parents else child


def factorization(model: NetworkModel, latex: bool = False) -> str:
    """Return the joint distribution as a product."""
    names = list(map(_latex, model.names)) if latex else model.names

    def of(scope: Scope) -> list[str]:
        return [names[variable] for variable in scope]

    if model.directed:
        sign, bar = "=", r" \mid " if latex else " | "
        scopes = [model.scopes[variable] for variable in model.graph.order]
        terms = [f"p({conditional_text(of(scope), bar)})" for scope in scopes]
    else:
        sign = r"\propto" if latex else "∝"
        scopes = [*filter(None, model.scopes), *model.bare_lines()]
        used = set(itertools.chain(*scopes))
        scopes += [(variable,) for variable in range(len(names)) if variable not in used]
        terms = [_potential(of(scope), latex) for scope in scopes]
    return f"p({', '.join(names)}) {sign} " + (r" \, " if latex else " ").join(terms)


def weight_sentence(model: NetworkModel, log_evidence: float) -> str:
    """Say what the evidence weighs: its probability, or in a Markov network the partition function."""
    log10 = log_evidence / math.log(10)
    if not model.directed:
        return f"The partition function has the logarithm {log_evidence:.6f} (in base 10, {log10:.6f})."
    plain = f"{math.exp(log_evidence):.6g}" if abs(log_evidence) < 700 else f"10^{log10:.2f}"
    return f"The evidence has the probability {plain} (logarithm {log_evidence:.6f})."
