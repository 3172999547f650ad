"""What sets another model's groups apart: the rules of a shallow tree that imitates them."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from latentia.core.arrays import FloatArray, IntArray
from latentia.io.sheet import Schema, Variable
from latentia.tree import wording
from latentia.tree.growing import ID3, Settings
from latentia.tree.model import Model, fit_model
from latentia.tree.sources import Known, Rows
from latentia.tree.validation import Confusion, Plan

_MOST_GROUPS, _MOST_LEVELS, _MOST_SPARSE = 100, 12, 200
_MOST_ROWS, _MOST_CELLS = 20_000, 2_000_000  # that the tree is grown on
_LEAST_LEAF = 0.01  # of the weight; with over ten groups, less
_WORTH_A_TEST = 0.01  # of the rows, that a deeper tree must get right besides

Attributes = list[tuple[Variable, Any]]


class Contrast(NamedTuple):
    """Rules for some groups, and how faithful they are on all the rows."""

    rules: dict[int, list[tuple[str, float, float]]]  # by group: conditions, the share of it covered, and accuracy
    unnamed: list[int]  # groups that have rows and no rule
    fidelity: float
    baseline: float
    depth: int


def sparse_attributes(matrix: Any, names: Sequence[str], groups: IntArray, are_words: bool) -> Attributes:
    """Return the columns whose being filled depends most on the group. A word is only present or absent."""
    filled = scipy.sparse.csr_array(matrix != 0, dtype=float)
    sizes, rows = np.bincount(groups), np.arange(len(groups))
    members = scipy.sparse.csr_array((1 / np.sqrt(sizes[groups]), (groups, rows)))
    between = (members @ filled).power(2).sum(axis=0) - filled.sum(axis=0) ** 2 / len(groups)
    chosen = np.sort(np.argsort(-between, kind="stable")[:_MOST_SPARSE])
    if are_words:
        columns = filled[:, chosen].astype(np.int8).T.toarray()
        return [
            (Variable(f"“{names[at]}”", ("absent", "present")), own) for at, own in zip(chosen, columns, strict=True)
        ]
    return [(Variable(names[at]), own) for at, own in zip(chosen, matrix[:, chosen].T.toarray(), strict=True)]


def _shallow_tree(schema: Schema, values: list[Any], known: Known) -> Model:
    """Grow deeper and deeper trees, and keep one only if it is short and clearly better than the last one kept."""
    size = min(_MOST_ROWS, max(_MOST_CELLS // len(values), 1000))
    sample = np.random.default_rng(0).permutation(np.flatnonzero(known.weights))[:size]
    weights, k = known.weights[sample] / known.weights[sample].mean(), len(known.classes)
    rows, known = Rows([own[sample] for own in values]), Known(known.classes, known.labels[sample], weights)
    least, best = max(len(sample) * min(_LEAST_LEAF, 0.1 / k), 1), None
    for depth in range(1, max(math.ceil(math.log2(k)) + 2, min(k, 5)) + 1):
        model = fit_model(schema, rows, known, Settings(ID3, depth, least, True, True), None, Plan())
        if best and len(model.tree.leaves) > max(2 * k, 16):
            break
        if not best or model.training.error < best.training.error - _WORTH_A_TEST:
            best = model
    assert best is not None
    return best


def contrast_groups(
    attributes: Attributes, groups: IntArray, k: int, weights: FloatArray | None = None, numbered: bool = False
) -> Contrast | None:
    """Return the rules, unless there is one group, or too many for a short account, or no column to tell them by."""
    attributes = [(variable, own) for variable, own in attributes if len(variable.levels or ()) <= _MOST_LEVELS]
    known = Known(np.arange(k), groups.astype(np.int32), np.ones(len(groups)) if weights is None else weights)
    totals = np.bincount(groups, known.weights, k)
    if not attributes or not 1 < np.count_nonzero(totals) <= _MOST_GROUPS:
        return None
    variables, values = tuple(variable for variable, _ in attributes), [own for _, own in attributes]
    model = _shallow_tree(Schema(variables, tuple(own.name for own in variables), numbered), values, known)
    confusion, ends = Confusion.of(known, model.predictor.labels(values)), model.predictor.ends(values)
    is_right = known.weights * (model.tree.labels[ends] == groups)
    covered, right = (np.bincount(ends, own, len(model.tree)) for own in (known.weights, is_right))
    rules: dict[int, list[tuple[str, float, float]]] = {group: [] for group in np.flatnonzero(totals).tolist()}
    for rule in wording.rules(model):
        group, node = int(model.tree.labels[rule.node]), rule.node
        if rule.conditions and covered[node]:
            rules[group].append(
                (" and ".join(rule.conditions), right[node] / totals[group], right[node] / covered[node])
            )
    named, unnamed = (
        {group: own for group, own in rules.items() if own},
        [group for group, own in rules.items() if not own],
    )
    return Contrast(named, unnamed, confusion.accuracy, confusion.baseline, int(model.tree.depths[-1]))
