"""What sets another model's groups apart: the rules of a shallow tree that imitates them.

A branch for each level would use up a short account on one column. So every test has two branches, and of a
category it asks whether the level is one of those that a group has more often than the others do.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy

from latentia.core.arrays import BoolArray, FloatArray, IntArray
from latentia.data.known import Known
from latentia.data.schema import Schema, Variable
from latentia.tree.explaining import wording
from latentia.tree.learning.scoring import Confusion
from latentia.tree.learning.settings import ID3, TreeSettings
from latentia.tree.learning.validation import ValidationSettings
from latentia.tree.model import TreeModel, fit_model
from latentia.tree.predicting import ColumnValues
from latentia.tree.sources import TreeRows

_MOST_GROUPS, _MOST_LEVELS, _MOST_SPARSE = 100, 60, 200
_MOST_ROWS, _MOST_CELLS = 20_000, 2_000_000  # that the tree is grown on
_MOST_CUTS = 8  # of one category
_WORTH_A_RULE = 0.01  # of the rows: the least that a rule covers, and adds to those got right; with many groups, less

_WORD = "without", "with"

Attributes = list[tuple[Variable, ColumnValues]]


class _Question(NamedTuple):
    """What the tree may ask of a column: a threshold, or on which of two sides its level is."""

    variable: Variable
    values: ColumnValues
    sides: IntArray | None = None  # 0 or 1 for each level


class Contrast(NamedTuple):
    """Rules for some groups, and how faithful they are on all the rows."""

    rules: dict[int, list[tuple[list[str], float, float]]]  # by group: conditions, the share covered, accuracy
    unnamed: list[int]  # groups that have rows and no rule
    fidelity: float
    baseline: float
    undecided: float  # the share of rows that lack a value that their rule needs
    depth: int


def sparse_attributes(
    matrix: "scipy.sparse.csr_array", names: Sequence[str], groups: IntArray, are_words: bool
) -> Attributes:
    """Return the columns whose being filled depends most on the group. A word is only present or absent."""
    filled = scipy.sparse.csr_array(matrix != 0, dtype=float)
    sizes = np.bincount(groups)
    rows = np.arange(len(groups))
    members = scipy.sparse.csr_array((1 / np.sqrt(sizes[groups]), (groups, rows)))
    between = (members @ filled).power(2).sum(axis=0) - filled.sum(axis=0) ** 2 / len(groups)
    chosen = np.sort(np.argsort(-between, kind="stable")[:_MOST_SPARSE])
    if are_words:
        columns = filled[:, chosen].astype(np.int8).T.toarray()
        return [(Variable(f"“{names[at]}”", _WORD), column) for at, column in zip(chosen, columns, strict=True)]
    return [(Variable(names[at]), column) for at, column in zip(chosen, matrix[:, chosen].T.toarray(), strict=True)]


def _questions(variable: Variable, values: ColumnValues, known: Known) -> list[_Question]:
    if variable.levels is None:
        return [_Question(variable, values)]
    size, k = len(variable.levels), len(known.classes)
    if size > _MOST_LEVELS:
        return []
    cells = (values.astype(np.int64) + 1) * k + known.labels
    counts = np.bincount(cells, known.weights, (size + 1) * k).reshape(-1, k)[1:]
    typical = counts * counts.sum() > np.outer(counts.sum(axis=1), counts.sum(axis=0))
    commonest = np.argsort(-counts.sum(axis=0), kind="stable")[:_MOST_CUTS]
    cuts = np.unique((typical != typical[0]).T[commonest], axis=0).astype(np.int8)
    return [_Question(variable, np.append(sides, np.int8(-1))[values], sides) for sides in cuts if sides.any()]


def _either(names: Sequence[str], joint: str = "or") -> str:
    return f"{', '.join(names[:-1])} {joint} {names[-1]}" if len(names) > 1 else names[0]


def _membership(name: str, levels: Sequence[str], kept: BoolArray) -> str:
    negated = kept.sum() > (~kept).sum()
    names = [wording.one_line(level, 40) for level, is_kept in zip(levels, kept, strict=True) if is_kept != negated]
    if negated and len(names) > 1:  # "not a or b" can be read in two ways
        return f"{name} is neither {_either(names, 'nor')}"
    return f"{name} is {'not ' if negated else ''}{_either(names)}"


def _conditions(model: TreeModel, questions: list[_Question], rule: wording.Rule) -> list[str]:
    """Word a rule, with one condition for each column, and its words listed together."""
    tree = model.tree
    parts: dict[str, str] = {}
    kept: dict[str, BoolArray] = {}
    path = {int(tree.attributes[tree.parents[node]]): int(tree.levels[node]) for node in tree.path(rule.node)}
    words: tuple[list[str], list[str]] = [], []
    for (attribute, side), condition in zip(path.items(), rule.conditions, strict=True):
        variable, _, sides = questions[attribute]
        name, levels = variable.name, variable.levels
        if levels is None:
            parts[name] = condition
        elif levels is _WORD:
            words[side].append(name)
        else:
            kept[name] = (np.asarray(sides) == side) & kept.get(name, True)
            parts[name] = _membership(wording.attribute_text(model, attribute), levels, kept[name])
    said = [f"{_WORD[side]} {_either(words[side], 'and' if side else 'or')}" for side in (1, 0) if words[side]]
    return [*parts.values(), *said]


def _shallow_tree(schema: Schema, values: list[ColumnValues], known: Known) -> TreeModel:
    """Grow deeper and deeper trees while they are short, and keep the one that is best for its number of rules."""
    size = min(_MOST_ROWS, max(_MOST_CELLS // len(values), 1000))
    sample = np.random.default_rng(0).permutation(np.flatnonzero(known.weights))[:size]
    weights = known.weights[sample] / known.weights[sample].mean()
    k = len(known.classes)
    rows = TreeRows([column[sample] for column in values])
    known = Known(known.classes, known.labels[sample], weights)
    worth = min(_WORTH_A_RULE, 0.1 / k)
    costs: dict[TreeModel, float] = {}
    for depth in range(1, max(math.ceil(math.log2(k)) + 2, min(k, 5)) + 1):
        least = max(worth * len(sample), 1)
        settings = TreeSettings(ID3, max_depth=depth, min_samples_leaf=least, reuse_numbers=True, prune=True)
        model = fit_model(schema, rows, known, settings, class_weight=None, plan=ValidationSettings())
        if len(model.tree.leaves) > max(2 * k, 16):
            break
        assert isinstance(model.training, Confusion)
        costs[model] = model.training.error + worth * len(model.tree.leaves)
    return min(costs, key=costs.__getitem__)


def contrast_groups(
    attributes: Attributes, groups: IntArray, k: int, weights: FloatArray | None = None, numbered: bool = False
) -> Contrast | None:
    """Return the rules, unless there is one group, or too many for a short account, or no column to tell them by."""
    known = Known(np.arange(k), groups.astype(np.int32), np.ones(len(groups)) if weights is None else weights)
    totals = np.bincount(groups, known.weights, k)
    if not 1 < np.count_nonzero(totals) <= _MOST_GROUPS:
        return None
    if not (
        questions := [question for variable, values in attributes for question in _questions(variable, values, known)]
    ):
        return None
    variables = tuple(
        question.variable._replace(levels=question.variable.levels and ("no", "yes")) for question in questions
    )
    values = [question.values for question in questions]
    model = _shallow_tree(Schema(variables, tuple(question.name for question in variables), numbered), values, known)
    ends = model.predictor.ends(values)
    is_leaf = model.tree.attributes < 0
    counts = np.bincount(ends.astype(np.int64) * k + groups, known.weights, len(model.tree) * k).reshape(-1, k)
    covered = counts.sum(axis=1)
    right = counts.max(axis=1)
    leaders = counts.argmax(axis=1)
    # A leaf's own label also counts rows with gaps, which do not meet its rule and may outweigh those that do.
    confusion = Confusion.of(known, np.where(is_leaf[ends], leaders[ends], model.predictor.labels(values)))
    rules: dict[int, list[tuple[list[str], float, float]]] = {}
    for rule in sorted(wording.rules(model), key=lambda rule: (leaders[rule.node], -right[rule.node])):
        group = int(leaders[rule.node])
        node = rule.node
        if rule.conditions and covered[node]:
            shares = right[node] / totals[group], right[node] / covered[node]
            rules.setdefault(group, []).append((_conditions(model, questions, rule), *shares))
    unnamed = [group for group in np.flatnonzero(totals).tolist() if group not in rules]
    undecided = float(covered[~is_leaf].sum() / covered.sum())
    return Contrast(
        rules=rules,
        unnamed=unnamed,
        fidelity=confusion.accuracy,
        baseline=confusion.baseline,
        undecided=undecided,
        depth=int(model.tree.depths[-1]),
    )
