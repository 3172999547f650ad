"""The report of a tree."""

from typing import Any, NamedTuple

import numpy as np

from latentia.core.arrays import BoolArray
from latentia.report.charts import colour_of
from latentia.report.result import Page
from latentia.tree.explaining import picture, quality, tables, wording
from latentia.tree.learning.scoring import Confusion
from latentia.tree.model import TreeModel
from latentia.tree.report import cases, charts, methods

_NODES, _DEEPEST, _WIDEST, _OPEN = 500, 25, 60, 30  # on the page; the tables have them all
_RULES, _CLASSES, _GAINS = 40, 20, 12


class Branch(NamedTuple):
    """A node of the collapsible tree."""

    node: int
    condition: str
    bar: list[tuple[str, float]]  # colours and shares
    children: list["Branch"]
    hidden: int  # leaves
    is_open: bool


def _collapsible(model: TreeModel, shown: BoolArray) -> Branch:
    tree = model.tree
    below = wording.sizes_below(model)
    bars = picture.bars(model, np.flatnonzero(shown).tolist())
    made: dict[int, Branch] = {}
    opened = tree.top(_OPEN)
    for node, children in reversed(list(tree.outline(shown))):
        condition = wording.condition_text(model, node, "≤")
        hidden = below[node] - sum(below[child] for child in children) if tree.attributes[node] >= 0 else 0
        made[node] = Branch(
            node, condition, bars[node], [made[at] for at in children], hidden, bool(opened[children].any())
        )
    return made[0]


def _confusion(model: TreeModel) -> dict[str, Any] | None:
    confusion = model.validation.judged if model.validation else model.training
    if not isinstance(confusion, Confusion):
        return None
    totals, called, right = confusion.by_class(len(model.names))
    shown = sorted(np.argsort(-totals, kind="stable")[:_CLASSES].tolist())
    return {"shown": shown, "matrix": confusion.matrix(shown), "totals": totals, "called": called, "right": right}


def tree_page(model: TreeModel) -> Page:
    """Return the report. It has the broadest rules, and that of every leaf that it shows."""
    shown = model.tree.top(_NODES, _DEEPEST, _WIDEST)
    leaves = [leaf for rank, leaf in enumerate(wording.broadest_leaves(model)) if rank < _RULES or shown[leaf]]
    rules = wording.rules_of(model, leaves)
    drawing = picture.draw(model, linked=set(leaves))
    figures = {
        "importance": charts.importance(model),
        "roc": charts.roc(model),
        "calibration": charts.calibration(model),
        "sizes": charts.sizes(model),
    }
    sections = {
        "findings": "Findings",
        "tree": "Tree",
        "case": "Try a case" if len(model.tree) > 1 else "",
        "rules": "Rules",
        "accuracy": "Accuracy" if model.validation or not model.is_regression else "",
        "size": "Size" if figures["sizes"] else "",
        "attributes": "Attributes" if figures["importance"] else "",
        "data": "Data" if model.notes else "",
        "methods": "Methods",
    }
    subject = wording.subject_text(model)
    context = {
        "title": f"What predicts {subject} in {model.name}" if model.name else f"What predicts {subject}",
        "sections": [(anchor, name) for anchor, name in sections.items() if name],
        "model": model,
        "tree": model.tree,
        "say": wording,
        "quality": quality,
        "tables": tables,
        "colour_of": colour_of,
        "drawing": drawing,
        "is_cut": not picture.is_small(model),
        "root": _collapsible(model, shown),
        "case": cases.case_data(model),
        "most_gains": _GAINS,
        "rules": rules[:_RULES],
        "further_rules": rules[_RULES:],
        "confusion": _confusion(model),
        "leading": tables.importance_table(model).query("importance > 0")["importance"][:4],
        "methods": methods.describe(model),
    }
    return Page(__name__, "tree.html", context | figures, [drawing, *figures.values()])
