"""A tree in words: its tests, its outline and its rules."""

import functools
import math
from collections.abc import Iterator

import numpy as np

from latentia.core.arrays import BoolArray
from latentia.tree.model import TreeModel
from latentia.wording import abridged, figure, shorten

_MOST_INDENTS, _LONGEST = 40, 200


class Rule(str):
    """A leaf's rule as a sentence, which also has its parts as attributes."""

    node: int
    conditions: tuple[str, ...]
    support: float  # the weight of the training rows that it covers
    # Of a class:
    label: object
    probability: float
    accuracy: float  # on the training rows
    # Of a number:
    value: float
    deviation: float  # the standard one, of the training rows


def one_line(text: str, length: int = _LONGEST) -> str:
    """Return a user's name or level without line breaks, and not too long."""
    return shorten(" ".join(text.split()), length)


@functools.lru_cache(maxsize=4)
def _labels(names: tuple[str, ...], length: int) -> list[str]:
    """Return names on one line each, cut so that they still differ."""
    return abridged([" ".join(name.split()) for name in names], length)


def threshold_text(threshold: float, slack: float) -> str:
    """Write a threshold in seven digits, or in as many as keep it well between the values that it separates."""
    for digits in range(7, 17):
        if abs(float(text := f"{threshold + 0.0:.{digits}g}") - threshold) <= slack / 20:
            return f"{float(text):.0f}" if "e+" in text and abs(threshold) < 1e16 else text
    return repr(float(threshold))


def share_text(share: float) -> str:
    """Return a whole percentage, with a decimal where rounding would claim all or none."""
    if 0.995 <= share < 1 - 1e-9:
        return f"{min(share, 0.999):.1%}"
    return "<1%" if 0 < share < 0.005 else f"{share:.0%}"


def amount_text(weight: float) -> str:
    """Write a number of rows, which gaps and weights make a fraction."""
    return figure(round(weight, 9) or weight, 3)


def number_text(model: TreeModel, value: float) -> str:
    """Write a value of a numeric target, in enough digits to tell leaves apart however far from 0 they lie."""
    spread = math.sqrt(model.tree.impurities[0])
    lost = math.ceil(math.log10(abs(value)) - math.log10(spread)) if 0 < spread < abs(value) else 0
    return figure(value, min(max(2 + lost, 3), 15) if spread else 7)


def deviation_text(model: TreeModel, node: int) -> str:
    """Write the standard deviation of a node's numbers."""
    return figure(math.sqrt(model.tree.impurities[node]), 2)


def subject_text(model: TreeModel) -> str:
    """Return what the tree predicts."""
    return one_line(model.target) or ("the target" if model.is_regression else "the class")


def leaves_text(number: int) -> str:
    """Return "1 leaf" or "1,200 leaves"."""
    return f"{number:,} {'leaf' if number == 1 else 'leaves'}"


def size_text(model: TreeModel, node: int) -> str:
    """Return "12 rows", or "weight 3.5"."""
    text = amount_text(float(model.tree.weights[node]))
    if model.weighted:
        return f"weight {text}"
    return "1 row" if text == "1" else f"{text} rows"


def class_text(model: TreeModel, label: int, length: int = _LONGEST) -> str:
    """Return a class's name."""
    name = one_line(model.names[label], length)
    return _labels(tuple(model.names), length)[label] if name.endswith("…") else name


def attribute_text(model: TreeModel, attribute: int, length: int = _LONGEST) -> str:
    """Return an attribute's name. An array's columns are x0, x1 and so on."""
    variables = model.schema.variables
    name = one_line(variables[attribute].name, length)
    if name.endswith("…"):
        name = _labels(tuple(variable.name for variable in variables), length)[attribute]
    return f"x{name}" if model.schema.numbered else name


def branch(model: TreeModel, node: int) -> tuple[str, str]:
    """Return the sign, "=", "<=" or ">", and the value of the branch that leads to a node."""
    tree = model.tree
    parent, level = int(tree.parents[node]), int(tree.levels[node])
    attribute = int(tree.attributes[parent])
    if levels := model.schema.variables[attribute].levels:
        return "=", one_line(levels[level])
    if attribute in model.binary:
        return "=", str(level)
    return ">" if level else "<=", threshold_text(float(tree.thresholds[parent]), tree.chosen_score(parent)["slack"])


def condition_text(model: TreeModel, node: int, at_most: str = "<=") -> str:
    """Return the condition that leads to a node, as "Age <= 7.5"."""
    if node == 0:
        return "all rows"
    name = attribute_text(model, model.tree.attributes[model.tree.parents[node]])
    sign, value = branch(model, node)
    return f"{name} {at_most if sign == '<=' else sign} {value}"


def answer_text(model: TreeModel, node: int, length: int = _LONGEST) -> str:
    """Return a node's class or number."""
    if model.is_regression:
        return number_text(model, model.tree.estimates[node, 0])
    return class_text(model, model.tree.labels[node], length)


def detail_text(model: TreeModel, node: int) -> str:
    """Return a node's size and how well its answer fits. A shrunk probability is not the share that is right."""
    tree = model.tree
    size = size_text(model, node)
    if model.is_regression:
        return f"{size}, SD {deviation_text(model, node)}"
    right = f"{size}, {share_text(tree.accuracies[node])} right"
    return f"{right}, probability {share_text(tree.certainties[node])}" if tree.shrinkage else right


def verdict(model: TreeModel, node: int) -> str:
    """Return a node's answer, with its details."""
    return f"{answer_text(model, node)} ({detail_text(model, node)})"


def sizes_below(model: TreeModel) -> list[int]:
    """Return the number of leaves under each node."""
    sizes = (model.tree.attributes < 0).astype(int).tolist()
    parents = model.tree.parents.tolist()
    for node in range(len(sizes) - 1, 0, -1):
        sizes[parents[node]] += sizes[node]
    return sizes


def outline(model: TreeModel, shown: BoolArray) -> Iterator[str]:
    """Yield a line for each marked node, after its number. What is left out is counted."""
    tree = model.tree
    below = sizes_below(model)
    width = len(str(np.flatnonzero(shown)[-1]))
    for node, children in tree.outline(shown):
        depth = int(tree.depths[node])
        hidden = below[node] - sum(below[child] for child in children)
        indent = "|  " * min(depth, _MOST_INDENTS)
        if depth > _MOST_INDENTS:
            indent += f"(depth {depth:,}) "
        if tree.attributes[node] < 0:
            end = f" -> {verdict(model, node)}"
        elif hidden > 0:
            end = f" ({size_text(model, node)}; {leaves_text(hidden)} not shown)"
        else:
            end = f" ({size_text(model, node)})"
        yield f"{node:>{width}}  {indent}{condition_text(model, node)}{end}"


def _condition(name: str, branches: list[tuple[str, str]]) -> str:
    words = {"=": "", "<=": "at most ", ">": "above "}
    if len(branches) == 2:
        return f"{name} is above {branches[1][1]} but at most {branches[0][1]}"
    return f"{name} is {words[branches[0][0]]}{branches[0][1]}"


def conditions_of(model: TreeModel, leaves: list[int]) -> list[tuple[str, ...]]:
    """Return the conditions of some nodes, none below another, with the tests of one number joined into a range."""
    tree = model.tree
    wanted = np.zeros(len(model.tree), bool)
    for node in leaves:
        while node >= 0 and not wanted[node]:
            wanted[node] = True
            node = tree.parents[node]
    sides: dict[int, dict[int, dict[int, tuple[str, str]]]] = {0: {}}  # by node, attribute and side
    for node, children in tree.outline(wanted):
        above = sides.pop(node) if children else {}
        attribute = int(tree.attributes[node])
        for child in children:
            branches = above.get(attribute, {})
            level = int(tree.levels[child])
            sides[child] = above | {attribute: dict(sorted((branches | {level: branch(model, child)}).items()))}
    names = [attribute_text(model, at) for at in range(len(model.schema.variables))]
    return [
        tuple(_condition(names[at], list(branches.values())) for at, branches in sides[leaf].items()) for leaf in leaves
    ]


def broadest_leaves(model: TreeModel) -> list[int]:
    """Return the leaves, those with the most rows first."""
    tree = model.tree
    return list(tree.leaves[np.argsort(-tree.weights[tree.leaves].round(9), kind="stable")].tolist())


def rules_of(model: TreeModel, leaves: list[int]) -> list[Rule]:
    """Return the rules of some leaves."""
    tree = model.tree
    found = []
    subject = subject_text(model)
    labels = model.classes.tolist()
    for leaf, conditions in zip(leaves, conditions_of(model, leaves), strict=True):
        start = f"If {' and '.join(conditions)}, then" if conditions else "Always,"
        rule = Rule(f"{start} {subject} is {'about ' if model.is_regression else ''}{verdict(model, leaf)}.")
        rule.node = leaf
        rule.conditions = conditions
        rule.support = float(tree.weights[leaf])
        if model.is_regression:
            rule.value = float(tree.estimates[leaf, 0])
            rule.deviation = math.sqrt(tree.impurities[leaf])
        else:
            rule.label = labels[tree.labels[leaf]]
            rule.probability = float(tree.certainties[leaf])
            rule.accuracy = float(tree.accuracies[leaf])
        found.append(rule)
    return found


def rules(model: TreeModel, most: int | None = None) -> list[Rule]:
    """Return the leaves' rules, those that cover the most first."""
    return rules_of(model, broadest_leaves(model)[:most])


def shape_text(model: TreeModel) -> str:
    """Return "7 leaves and depth 3"."""
    return f"{leaves_text(len(model.tree.leaves))} and depth {model.tree.depths[-1]:,}"
