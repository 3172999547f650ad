"""A tree as data, by which the page follows a case that its reader enters."""

from typing import Any

import numpy as np

from latentia.tree.explaining import wording
from latentia.tree.model import TreeModel

_MOST_NODES, _MOST_ESTIMATES = 5_000, 100_000


def _field(model: TreeModel, attribute: int) -> dict[str, Any]:
    """Describe what the reader enters: a number, or one of some options, each a value and its name.

    Of a category, the page names only the levels that have a branch. Any other level stops at the test.
    """
    tree = model.tree
    levels = model.schema.variables[attribute].levels
    options = None
    if levels:
        branched = np.unique(tree.levels[1:][tree.attributes[tree.parents[1:]] == attribute]).tolist()
        options = [*((level, wording.one_line(levels[level])) for level in branched), (-1, "another level")]
    elif attribute in model.binary:
        options = [(0, "0"), (1, "1")]
    return {"attribute": attribute, "name": wording.attribute_text(model, attribute), "options": options}


def case_data(model: TreeModel) -> dict[str, Any] | None:
    """Return the tree for the page's script, unless it asks nothing or is too large."""
    tree = model.tree
    if not 1 < len(tree) <= _MOST_NODES or tree.estimates.size > _MOST_ESTIMATES:
        return None
    tested = dict.fromkeys(tree.attributes[tree.attributes >= 0].tolist())
    return {
        "subject": wording.subject_text(model),
        "classes": None if model.is_regression else [wording.class_text(model, at) for at in range(len(model.names))],
        "spread": float(np.sqrt(tree.impurities[0])),
        "fields": [_field(model, attribute) for attribute in tested],
        "attributes": tree.attributes.tolist(),
        "thresholds": [None if np.isnan(own) else own for own in tree.thresholds.tolist()],
        "firsts": tree.firsts.tolist(),
        "levels": tree.levels.tolist(),
        "conditions": [wording.condition_text(model, node, "≤") for node in range(len(tree))],
        "sizes": [wording.size_text(model, node) for node in range(len(tree))],
        "weights": tree.weights.tolist(),
        "estimates": (tree.estimates if model.is_regression else tree.estimates.round(12)).tolist(),
    }
