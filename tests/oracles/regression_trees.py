"""Regression trees, pruning by cost and complexity, and shrinkage, by plain recursion. Rows are as in `trees`."""

import math
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from tests.oracles.trees import TIE, branches, entropy, share_out, side, total


@dataclass
class Node:
    weight: float
    estimate: np.ndarray  # a mean, or the classes' shares
    impurity: float
    column: int | None = None
    threshold: float | None = None
    children: dict = field(default_factory=dict)
    gains: dict = field(default_factory=dict)


def mean(rows):
    return sum(y * weight for _, y, weight in rows) / total(rows)


def squares(rows):
    middle = mean(rows)
    return sum(weight * (y - middle) ** 2 for _, y, weight in rows)


def best_test(rows, column, least):
    """Return the gain, the charge and the threshold of a column, or None."""
    known = [row for row in rows if row[0][column] is not None]
    values, best = sorted({row[0][column] for row in known}), None
    is_category = any(isinstance(value, str) for value in values)
    for threshold in [None] if is_category else [(low + high) / 2 for low, high in pairwise(values)]:
        parts = branches(rows, column, threshold).values()
        if sum(total(part) >= least * (1 - TIE) for part in parts) >= 2:
            gain = (squares(known) - sum(map(squares, parts))) / squares(rows)
            if best is None or gain > best[0] + TIE:
                best = gain, (len(parts) - 2) / total(rows), threshold
    return best


def grow(rows, least=2, depth=None, reuse=True, used=frozenset()):
    node = Node(total(rows), np.array([mean(rows)]), squares(rows) / total(rows))
    if len({y for _, y, _ in rows}) == 1 or depth == 0:
        return node
    highest = 0
    for column in range(len(rows[0][0])):
        if column not in used and (found := best_test(rows, column, least)):
            node.gains[column] = found[0]
            if found[0] - found[1] > highest + TIE:
                highest, node.column, node.threshold = found[0] - found[1], column, found[2]
    if node.column is not None:
        used = used if reuse and node.threshold is not None else used | {node.column}
        parts = share_out(rows, node.column, node.threshold)
        node.children = {key: grow(part, least, depth and depth - 1, reuse, used) for key, part in parts.items()}
    return node


def of_classes(node, classes):
    """Return a tree of `trees.Builder` in this form."""
    counts = np.array([node.counts[label] for label in classes], float)
    children = {key: of_classes(child, classes) for key, child in node.children.items()}
    return Node(counts.sum(), counts / counts.sum(), entropy(counts), node.column, node.threshold, children)


def leaves(node):
    return [leaf for child in node.children.values() for leaf in leaves(child)] or [node]


def prune(node, penalty):
    """Return the smallest subtree with the least training loss plus a penalty for each leaf."""
    whole = replace(node, children={key: prune(child, penalty) for key, child in node.children.items()})
    cost = sum(leaf.weight * leaf.impurity + penalty for leaf in leaves(whole))
    return whole if cost < node.weight * node.impurity + penalty else replace(node, children={})


def predict(node, values, shrinkage, above=None):
    own = node.estimate
    if above is not None:
        own = (node.weight * own + shrinkage * above) / (node.weight + shrinkage)
    if node.children and values[node.column] is None:
        return sum(
            child.weight / node.weight * predict(child, values, shrinkage, own) for child in node.children.values()
        )
    if node.children and (child := node.children.get(side(values[node.column], node.threshold))):
        return predict(child, values, shrinkage, own)
    return own


def loss(node, row, shrinkage):
    """Return a row's squared error, or its log loss."""
    estimate = predict(node, row[0], shrinkage)
    return (row[1] - estimate[0]) ** 2 if len(estimate) == 1 else -math.log(estimate[row[1]])
