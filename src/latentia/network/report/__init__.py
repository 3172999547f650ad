"""The report of a network. That of a graph without tables needs no compiled code."""

import itertools
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from latentia.core.arrays import FloatArray
from latentia.core.parameters import parameter
from latentia.network.arrows import arrows_of
from latentia.network.formats.notation import factorization, weight_sentence
from latentia.network.intervention import adjustment, phrases
from latentia.network.model import NetworkModel
from latentia.network.report.diagram import (
    BOX_COLOURS,
    LINE_COLOURS,
    MOST_DRAWN,
    MOST_WITH_BARS,
    Diagram,
    chance,
    draw_graph,
)
from latentia.report.result import Page

if TYPE_CHECKING:
    from latentia.network.report.beliefs import Beliefs

_MOST_CARDS, _MOST_STATES = 1200, 24
_MOST_TABLES, _MOST_ROWS = 100, 36
_MOST_ARROWS = 300
_MOST_ANSWERS = 10


class Belief(NamedTuple):
    """A state's probability."""

    number: int
    name: str
    before: float
    after: float


class Card(NamedTuple):
    """One variable's marginals."""

    variable: int
    name: str
    kind: str  # "set", "observed" or "free"
    states: list[Belief]
    n_more: int

    @property
    def moved(self) -> Belief:
        """The state whose probability changes most; of two that change alike, the one that gains."""
        return max(
            self.states, key=lambda state: (round(abs(state.after - state.before), 9), state.after - state.before)
        )

    @property
    def shift(self) -> float:
        """By how much."""
        return abs(self.moved.after - self.moved.before)


def _cards(model: NetworkModel, beliefs: "Beliefs", asked: Sequence[int]) -> list[Card]:
    """Return what was asked about, what is known, and then the variables that it moves most."""
    cards = []
    for variable, name in enumerate(model.names):
        before, after = beliefs.before[name], beliefs.after[name]
        states = [Belief(number, state, before[state], after[state]) for number, state in enumerate(after)]
        shown = sorted(sorted(states, key=lambda state: -max(state.after, state.before))[:_MOST_STATES])
        cards.append(Card(variable, name, beliefs.kind_of(variable), shown, len(states) - len(shown)))
    cards.sort(key=lambda card: (card.variable not in asked, card.kind == "free", -round(card.shift, 9)))
    return cards[:_MOST_CARDS]


def _script_data(model: NetworkModel, beliefs: "Beliefs", diagram: Diagram | None) -> dict[str, Any]:
    """Return what `templates/network.js` reads."""
    evidence = beliefs.evidence
    known: list[tuple[int, dict[str, Any]]] = [
        (variable, {"kind": beliefs.kind_of(variable), "state": state})
        for variable, state in {**beliefs.do, **evidence.hard}.items()
    ]
    known += [
        (variable, {"kind": "observed", "likelihoods": weights.tolist()}) for variable, weights in evidence.soft.items()
    ]
    return {
        "names": model.names,
        "states": model.states,
        "tree": beliefs.tree,
        "known": known,
        "boxes": diagram.boxes if diagram else [],
        "arrows": diagram.arrows if diagram else [],
        "colours": BOX_COLOURS | LINE_COLOURS,
    }


def _how_to_ask(command: str) -> str:
    """Return a query, for the face that the page was made by."""
    if command:
        return f"latentia network query FILE {parameter('given', {'VAR': 'STATE'}, bare=True)}"
    return "net.marginals(given={'VAR': 'STATE'})"


def _tables(model: NetworkModel) -> list[dict[str, Any]]:
    found = []
    for scope, table in zip(model.scopes, model.tables, strict=True):
        if scope and table is not None and table.shape[-1] <= 10 and math.prod(table.shape[:-1]) <= _MOST_ROWS:
            labels = itertools.product(*(model.states[variable] for variable in scope[:-1]))
            rows = list(zip(labels, table.reshape(-1, table.shape[-1]).tolist(), strict=True))
            found.append({"names": model.named(scope), "states": model.states[scope[-1]], "rows": rows})
    return found[:_MOST_TABLES]


def _score_summary(scores: FloatArray) -> tuple[int, int, float]:
    """Return the number of rows, that of impossible ones, and the log-likelihood of the others."""
    possible = scores[scores > -math.inf]
    return len(scores), len(scores) - len(possible), float(possible.sum())


def network_page(
    model: NetworkModel,
    beliefs: "Beliefs | None",
    scores: FloatArray | None = None,
    command: str = "",
    asked: Sequence[int] = (),
) -> Page:
    """Return the report. Its plot is the graph, and its findings start with the variables that were asked about."""
    diagram = draw_graph(model, beliefs)
    graph = diagram.drawing if diagram else None
    tables = _tables(model)
    cards = _cards(model, beliefs, asked) if beliefs else []
    moved = [card for card in cards if card.kind == "free" and card.shift > 0.0005]
    moved = sorted(moved, key=lambda card: -round(card.shift, 9))[:5]
    do, known = (beliefs.do, beliefs.evidence.variables) if beliefs else ({}, [])
    adjustments = [adjustment(model, do, card.variable, known) for card in moved if do]
    arrows = arrows_of(model) if model.training and model.training.searched else []
    arrows = [arrow for arrow in arrows if arrow.in_network or (arrow.found or 0) >= 0.25]
    sections = {"Findings": True, "Graph": True, "Marginals": bool(cards)}
    sections |= {"Edges": bool(arrows), "Tables": bool(tables), "Methods": True}
    kind = "Bayesian network" if model.directed else "Markov network"
    sentences = [model.training.method if model.training else "", beliefs.method if beliefs else ""]
    context = {
        "title": f"The {kind} {model.name}" if model.name else f"A {kind}",
        "sections": [(name.lower(), name) for name, is_shown in sections.items() if is_shown],
        "model": model,
        "beliefs": beliefs,
        "given": beliefs.evidence.phrases(model) if beliefs else [],
        "cards": cards,
        "doing": phrases(model, do),
        "answers": [card for card in cards if card.variable in asked][:_MOST_ANSWERS],
        "moved": moved,
        "adjustments": [found for found in adjustments if found.is_affected],
        "arrows": arrows,
        "how_to_ask": _how_to_ask(command),
        "most_arrows": _MOST_ARROWS,
        "script_data": _script_data(model, beliefs, diagram) if beliefs and beliefs.tree else None,
        "graph": graph,
        "most_drawn": MOST_DRAWN,
        "formulas": [factorization(model, latex) for latex in (False, True)] if len(model.names) <= MOST_DRAWN else [],
        "tables": tables,
        "scores": None if scores is None else _score_summary(scores),
        "chance": chance,
        "weight": weight_sentence,
        "most_with_bars": MOST_WITH_BARS,
        "methods": " ".join(filter(None, sentences)) or "This page describes the graph alone, which has no tables.",
        "command": command,
    }
    return Page(__name__, "network.html", context, [graph], [graph] if graph else [])
