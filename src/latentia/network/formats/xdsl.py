"""GeNIe's XDSL: tables, deterministic nodes and noisy MAX. The child's state runs fastest."""

import re
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from latentia.core.arrays import FloatArray
from latentia.core.errors import InputError
from latentia.network.formats.draft import Draft, noisy_max, numbers, only_chance, words_in, written
from latentia.network.formats.markup import Element, escaped, read_xml
from latentia.network.formats.names import PROPERTY, NameRules, renamed
from latentia.network.graph.separation import Scope
from latentia.network.model import MOST_AXES, NetworkModel

_KINDS = {"equation": "continuous", "mau": "utility", "noisyadder": "noisy adder"}
_IDENTIFIER = re.compile(r"[^\W\d_]\w*")
_RULES = NameRules("XDSL", variable=_IDENTIFIER, state=_IDENTIFIER)


def _deterministic(node: Element, scope: Scope, draft: Draft) -> FloatArray:
    shape = draft.model.shape(scope)
    states = [draft.model.state(scope[-1], state) for state in words_in(node.one("resultingstates").text)]
    table = np.zeros(shape)
    if len(states) * shape[-1] != table.size:
        raise InputError(f"This node has {len(states):,} resulting states, and needs {table.size // shape[-1]:,}.")
    table.reshape(-1, shape[-1])[range(len(states)), states] = 1
    return table


def _noisy_max(node: Element, scope: Scope, draft: Draft) -> FloatArray:
    """Each parent has a row for each state in the order of its strengths; the leak is last. States run from high."""
    *sizes, width = draft.model.shape(scope)
    strengths = numbers(" ".join(element.text for element in node.all("strengths")))
    values = numbers(node.one("parameters").text)
    orders = np.split(np.array(strengths), np.cumsum(sizes[:-1], dtype=int)) if sizes else []
    if len(values) != (sum(sizes) + 1) * width or [sorted(order) for order in orders] != [[*range(n)] for n in sizes]:
        raise InputError("The strengths and parameters of this noisy MAX do not fit its parents' states.")
    rows = np.reshape(values, (-1, width))
    rows = np.array([draft.model.conditional(scope[-1:], row) for row in rows])[:, ::-1]
    causes = np.split(rows[:-1], np.cumsum(sizes[:-1], dtype=int))
    return noisy_max((cause[order.argsort()] for cause, order in zip(causes, orders, strict=False)), rows[-1])[
        ..., ::-1
    ]


def _check_writer(root: Element, draft: Draft) -> None:
    writers = (genie.attributes.get("app", "") for part in root.all("extensions") for genie in part.all("genie"))
    if any(writer.startswith("aGrUM") for writer in writers) and any(len(scope) > 2 for scope in draft.model.scopes):
        warnings.warn(
            f"{draft.path}: was written by aGrUM, whose version 3.3 puts the rows of a table with several parents in "
            "another order than GeNIe does. It is read as GeNIe would. To be sure, save it from aGrUM as BIF.",
            stacklevel=6,
        )


def parse(text: str, path: Path) -> NetworkModel:
    """Read XDSL. Variables and states are named by their ids."""
    draft = Draft(path)
    with draft.reading():
        root = read_xml(text, draft).one("smile")
        nodes = root.one("nodes").children
        for node in nodes:
            draft.line = node.line
            name = node.attributes.get("id", "")
            if node.tag not in ("cpt", "deterministic", "noisymax"):
                raise only_chance(name, _KINDS.get(node.tag, node.tag))
            if "dynamic" in node.attributes:
                raise InputError(f"{name!r} is a temporal node. Unroll the network in GeNIe, and save that.")
            draft.declare(name, [state.attributes.get("id", "") for state in node.all("state")])
            for element in node.all("property"):
                if element.attributes.get("id") == PROPERTY:
                    draft.original_names[name] = element.text
        for node in nodes:
            draft.line = node.line
            parents = [name for element in node.all("parents") for name in element.text.split(None, MOST_AXES)]
            scope = draft.family(node.attributes["id"], parents)
            if node.tag == "cpt":
                draft.define(scope, draft.shaped(scope, numbers(node.one("probabilities").text)))
            else:
                draft.define(scope, (_noisy_max if node.tag == "noisymax" else _deterministic)(node, scope, draft))
        _check_writer(root, draft)
        return draft.finish()


def lines(model: NetworkModel) -> Iterator[str]:
    """Write XDSL, with parents before their children and a place on the page for each node."""
    labels = model.names
    model, originals = renamed(model, _RULES)
    names = model.names
    depths: dict[int, int] = {}
    across: dict[int, int] = {}
    yield '<?xml version="1.0" encoding="UTF-8"?>\n<smile version="1.0" id="Network" numsamples="10000">\n<nodes>'
    for variable in model.graph.order:
        parents = model.scopes[variable][:-1]
        depths[variable] = max((depths[parent] + 1 for parent in parents), default=0)
        yield f'  <cpt id="{names[variable]}">'
        yield from (f'    <state id="{escaped(state)}" />' for state in model.states[variable])
        if parents:
            yield f"    <parents>{' '.join(names[parent] for parent in parents)}</parents>"
        yield f"    <probabilities>{written(model.tables[variable])}</probabilities>"
        if variable in originals:
            yield f'    <property id="{PROPERTY}">{originals[variable]}</property>'
        yield "  </cpt>"
    yield f'</nodes>\n<extensions>\n<genie version="1.0" name="{escaped(model.name or "Network")}">'
    for variable, depth in depths.items():
        across[depth] = across.get(depth, -1) + 1
        left = 20 + 140 * across[depth]
        top = 20 + 100 * depth
        yield f'  <node id="{names[variable]}">\n    <name>{escaped(labels[variable])}</name>'
        yield '    <interior color="e5f6f7" /><outline color="000080" /><font color="000000" name="Arial" size="8" />'
        yield f"    <position>{left} {top} {left + 110} {top + 50}</position>\n  </node>"
    yield "</genie>\n</extensions>\n</smile>"
