"""The report of a network. That of a graph without tables needs no compiled code."""

import itertools
import math
from typing import TYPE_CHECKING, Any, NamedTuple

from latentia.core.arrays import FloatArray
from latentia.network.formats.notation import factorization, weight_sentence
from latentia.network.model import NetworkModel
from latentia.network.report.diagram import MOST_DRAWN, MOST_WITH_BARS, chance, draw_graph
from latentia.report.result import Page

if TYPE_CHECKING:
    from latentia.network.report.beliefs import Beliefs

_MOST_CARDS, _MOST_STATES = 1200, 24
_MOST_TABLES, _MOST_ROWS = 100, 36


class Card(NamedTuple):
    """One variable's marginals."""

    name: str
    observed: bool
    shift: float  # the total variation distance from before to after
    states: list[tuple[str, float, float]]
    n_more: int

    @property
    def risen(self) -> tuple[str, float, float]:
        """The state that gains most."""
        return max(self.states, key=lambda state: state[2] - state[1])


def _cards(model: NetworkModel, beliefs: "Beliefs") -> list[Card]:
    """Return the evidence, and then the variables that it moves most."""
    cards = []
    observed = set(model.named(beliefs.evidence.variables))
    for name, after in beliefs.after.items():
        before = beliefs.before[name]
        shown = set(sorted(after, key=lambda state: -max(after[state], before[state]))[:_MOST_STATES])
        shift = sum(abs(after[state] - before[state]) for state in after) / 2
        states = [(state, before[state], after[state]) for state in after if state in shown]
        cards.append(Card(name, name in observed, shift, states, len(after) - len(shown)))
    return sorted(cards, key=lambda card: (not card.observed, -round(card.shift, 9)))[:_MOST_CARDS]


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
    model: NetworkModel, beliefs: "Beliefs | None", scores: FloatArray | None = None, command: str = ""
) -> Page:
    """Return the report. Its plot is the graph."""
    graph = draw_graph(model, beliefs)
    tables = _tables(model)
    cards = _cards(model, beliefs) if beliefs else []
    sections = {"Findings": True, "Graph": True, "Marginals": bool(cards), "Tables": bool(tables), "Methods": True}
    kind = "Bayesian network" if model.directed else "Markov network"
    sentences = [model.training.method if model.training else "", beliefs.method if beliefs else ""]
    context = {
        "title": f"The {kind} {model.name}" if model.name else f"A {kind}",
        "sections": [(name.lower(), name) for name, is_shown in sections.items() if is_shown],
        "model": model,
        "beliefs": beliefs,
        "given": beliefs.evidence.phrases(model) if beliefs else [],
        "cards": cards,
        "moved": [card for card in cards if not card.observed and card.shift > 0.0005][:5],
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
