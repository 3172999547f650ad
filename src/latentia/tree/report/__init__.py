"""The report of a tree."""

from typing import Any, NamedTuple

import numpy as np

from latentia.report.charts import BLUE, Chart, Line, colour_of, row_axis, segments, share_axis
from latentia.report.result import Page
from latentia.tree.explaining import picture, tables, wording
from latentia.tree.model import TreeModel
from latentia.tree.report import methods

_NODES, _DEEPEST, _WIDEST, _OPEN = 500, 25, 60, 30  # on the page; the tables have them all
_RULES, _CLASSES, _ATTRIBUTES, _GAINS = 30, 20, 20, 12


class Branch(NamedTuple):
    """A node of the collapsible tree."""

    node: int
    condition: str
    bar: list[tuple[str, float]]  # each class's colour and share
    children: list["Branch"]
    hidden: int  # leaves
    is_open: bool


def _collapsible(model: TreeModel) -> Branch:
    tree = model.tree
    below = wording.sizes_below(model)
    made: dict[int, Branch] = {}
    shown, opened = tree.top(_NODES, _DEEPEST, _WIDEST), tree.top(_OPEN)
    for node, children in reversed(list(tree.outline(shown))):
        bar = [(colour_of(at), tree.shares[node, at]) for at in np.flatnonzero(tree.shares[node] >= 0.01).tolist()]
        condition = wording.condition_text(model, node, "≤")
        hidden = below[node] - sum(below[child] for child in children) if tree.attributes[node] >= 0 else 0
        made[node] = Branch(node, condition, bar, [made[at] for at in children], hidden, bool(opened[children].any()))
    return made[0]


def _importance(model: TreeModel) -> Chart | None:
    table = tables.importance_table(model).query("importance > 0")[:_ATTRIBUTES]
    if not len(table):
        return None
    shares = table["importance"].to_numpy()
    places = np.arange(len(table))
    names = [wording.attribute_text(model, at) for at in table.index]
    bars = Line(segments(0 * shares, shares), segments(places, places), BLUE, 13)
    axes = share_axis("", shares.max()), row_axis(names)
    return Chart("importance", "Share of the entropy that the tree removes", *axes, [bars], 440, 52 + 21 * len(names))


def _confusion(model: TreeModel) -> dict[str, Any]:
    confusion = model.validation.confusion if model.validation else model.training
    totals, called, right = confusion.by_class(len(model.names))
    shown = sorted(np.argsort(-totals, kind="stable")[:_CLASSES].tolist())
    return {"shown": shown, "matrix": confusion.matrix(shown), "totals": totals, "called": called, "right": right}


def tree_page(model: TreeModel) -> Page:
    """Return the report."""
    drawing = picture.draw(model)
    importance = _importance(model)
    sections = ["Findings", "Tree", "Rules", "Accuracy", "Attributes", "Data", "Methods"]
    if not importance:
        sections.remove("Attributes")
    subject = wording.one_line(model.target) or "the class"
    context = {
        "title": f"What predicts {subject} in {model.name}" if model.name else f"What predicts {subject}",
        "sections": [(name.lower(), name) for name in sections],
        "model": model,
        "tree": model.tree,
        "say": wording,
        "tables": tables,
        "colour_of": colour_of,
        "drawing": drawing,
        "is_cut": not picture.is_small(model),
        "root": _collapsible(model),
        "most_gains": _GAINS,
        "rules": wording.rules(model, _RULES),
        "confusion": _confusion(model),
        "importance": importance,
        "leading": tables.importance_table(model).query("importance > 0")["importance"][:4],
        "methods": methods.describe(model),
    }
    return Page(__name__, "tree.html", context, [drawing, importance])
