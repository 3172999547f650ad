"""A tree's nested prunings by cost and complexity (Breiman, Friedman, Olshen and Stone, 1984, chapter 3).

The pruning for a penalty has the least training loss plus that penalty for each leaf. As the penalty falls, step by
step, the tree only grows. So one walk gives a row's prediction at every step.
"""

import math
from typing import NamedTuple

from latentia.core.arrays import FloatArray, IntArray
from latentia.core.compile import inline, kernel
from latentia.tree.kernels.descend import Branches, child_for

LEAST_PROBABILITY = 2.0**-52  # what log loss takes a probability of 0 for, as in scikit-learn


class HeldOut(NamedTuple):
    """Rows that a tree was not grown on."""

    rows: FloatArray  # (rows, attributes), as `descend` takes them
    labels: IntArray  # the column of the tree's estimates that each row is judged by
    targets: FloatArray  # empty for classes
    weights: FloatArray
    unit: float  # of a number's errors, so that their fourth powers do not overflow


class Waiting(NamedTuple):
    """The nodes that a row has yet to visit, and what it has met so far."""

    nodes: IntArray
    parts: FloatArray  # of the row
    estimates: FloatArray
    changes: FloatArray  # of the row's estimate, at each step


class Tests(NamedTuple):
    """A tree's tests, to be pruned."""

    nodes: IntArray  # in order; `find_steps` uses this list up
    parents: IntArray  # this and the next two are of all nodes
    removed: FloatArray  # the training loss that a node's own test removes
    added: IntArray  # the leaves that it adds


@kernel
def find_steps(tests: Tests, penalties: FloatArray, worth: FloatArray, steps: IntArray) -> None:
    """Find the first of some falling penalties at which each node has children. `steps` starts at their number.

    A subtree's `worth` is all the loss that it removes, less the penalties of the leaves that it adds. A test that a
    low penalty has pruned stays pruned at the higher ones, and is not looked at again.
    """
    nodes, parents, n_left = tests.nodes, tests.parents, len(tests.nodes)
    for step in range(len(penalties) - 1, -1, -1):
        for at in range(n_left):
            worth[nodes[at]] = tests.removed[nodes[at]] - penalties[step] * tests.added[nodes[at]]
        for at in range(n_left - 1, 0, -1):
            worth[parents[nodes[at]]] += max(worth[nodes[at]], 0.0)
        n_kept = 0
        for at in range(n_left):
            node = nodes[at]
            if worth[node] > 0 and (node == 0 or steps[parents[node]] == step):
                steps[node], nodes[n_kept] = step, node
                n_kept += 1
        n_left = n_kept


@inline
def _loss(held: HeldOut, row: int, estimate: float) -> float:
    if len(held.targets):
        return float(((held.targets[row] - estimate) / held.unit) ** 2)
    return -math.log(max(estimate, LEAST_PROBABILITY))


@kernel
def held_out_losses(
    tree: Branches,
    steps: IntArray,
    shrinkage: float,
    held: HeldOut,
    waiting: Waiting,
    totals: FloatArray,
    last: FloatArray,
) -> None:
    """Add the rows' weighted log loss or squared error to each step's total, and note each row's at the last step.

    The tree's estimates are not yet shrunk.
    """
    n_steps, changes = len(totals), waiting.changes
    for row in range(len(last)):
        label = held.labels[row]
        for step in range(n_steps):
            changes[step] = 0.0
        waiting.nodes[0], waiting.parts[0], waiting.estimates[0], n_waiting = 0, 1.0, tree.estimates[0, label], 1
        while n_waiting:
            n_waiting -= 1
            node, part, above = waiting.nodes[n_waiting], waiting.parts[n_waiting], waiting.estimates[n_waiting]
            if steps[node] >= n_steps:
                continue
            value, first, stop = held.rows[row, tree.columns[node]], tree.firsts[node], tree.firsts[node + 1]
            if value == value:
                first = child_for(tree, node, value)
                stop = first + (first >= 0)
            for child in range(first, stop):
                weight = tree.weights[child]
                own_part = part if value == value else part * weight / tree.weights[node]
                change = (tree.estimates[child, label] - above) * weight / (weight + shrinkage)
                changes[steps[node]] += own_part * change
                waiting.nodes[n_waiting], waiting.parts[n_waiting] = child, own_part
                waiting.estimates[n_waiting] = above + change
                n_waiting += 1
        estimate, loss = tree.estimates[0, label], 0.0
        for step in range(n_steps):
            if step == 0 or changes[step] != 0:
                estimate += changes[step]
                loss = _loss(held, row, estimate)
            totals[step] += held.weights[row] * loss
        last[row] = loss
