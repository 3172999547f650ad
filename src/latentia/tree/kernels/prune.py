"""C4.5's error-based pruning (Quinlan 1993, chapter 4).

From the leaves up, a subtree gives way to a leaf, or to its largest branch, if that is not expected to make more
errors. What the branch would make is found by a trial, a second walk that sends the node's rows down it.
"""

import math
from typing import Any

from latentia.core.arrays import FloatArray
from latentia.core.compile import inline, kernel
from latentia.tree.kernels.state import N_NODES, TIE, Columns, Growth, Limits, Sorting
from latentia.tree.kernels.walk import advance, count_classes, divide, minority

_SIMPLER = 0.1  # errors that the simpler tree is allowed more


@inline
def _upper_limit(weight: float, errors: float, z: float) -> float:
    """Return Wilson's upper limit of the errors, with a continuity correction."""
    if errors + 0.5 >= weight:
        return max(weight, errors)
    seen = errors + 0.5
    return weight * (seen + z * z / 2 + z * math.sqrt(seen * (1 - seen / weight) + z * z / 4)) / (weight + z * z)


@inline
def _expected_errors(counts: FloatArray, weight: float, limits: Limits) -> float:
    """With no error the binomial limit is exact, and up to one error it is interpolated."""
    errors = minority(counts)
    limit = _upper_limit(weight, max(errors, 1.0), limits.deviate)
    if errors >= 1 or weight <= 0:
        return limit if weight > 0 else 0.0
    return float(errors * limit + (1 - errors) * weight * (1 - limits.confidence ** (1 / weight)))


@inline
def _sum_branches(nodes: Any, node: Any) -> int:
    """Give a node its branches' errors, and return the heaviest branch, or of equals the last."""
    child, largest = node.child, node.child
    node.errors, node.gappy = 0.0, node.n_gaps > 0
    while child >= 0:
        node.errors += nodes[child].errors
        node.gappy |= nodes[child].gappy
        largest = child if nodes[child].weight >= nodes[largest].weight * (1 - TIE) else largest
        child = nodes[child].sibling
    return int(largest)


@inline
def _begin_trial(node: Any, branch: Any, trial: Any, sorting: Sorting) -> None:
    """Where no gap is shared out, the branch's own rows stay as they are counted, and only the others are sent."""
    trial.entering, trial.errors, trial.adding = True, 0.0, node.n_gaps == 0 and not branch.gappy
    start = node.start
    if trial.adding:
        start += branch.stop - branch.start
        for at in range(min(branch.start - node.start, branch.stop - branch.start)):
            sorting.spare[0] = sorting.entries[node.start + at]
            sorting.entries[node.start + at] = sorting.entries[branch.stop - 1 - at]
            sorting.entries[branch.stop - 1 - at] = sorting.spare[0]
    branch.start, branch.stop = start, node.stop


@inline
def _decide(node: Any, branch: Any, as_leaf: float, as_branch: float) -> bool:
    """Keep a subtree, make it a leaf, or raise its branch. Return whether it must be pruned again."""
    if as_leaf <= min(node.errors, as_branch) + _SIMPLER:
        node.attribute, node.child, node.errors, node.gappy = -1, -1, as_leaf, False
    elif as_branch <= node.errors + _SIMPLER:
        node.attribute, node.threshold, node.child = branch.attribute, branch.threshold, branch.child
        node.first_score, node.n_scores, node.searched = branch.first_score, branch.n_scores, branch.searched
        return True
    return False


@inline
def _enter(growth: Growth, cursor: Any, is_trial: bool, entries: Any, limits: Limits, spare_counts: FloatArray) -> bool:
    """Count a node's entries, and return whether to go below it. A trial leaves the tree's counts alone."""
    node, counts = growth.nodes[cursor.node], growth.counts[cursor.node]
    if is_trial and cursor.errors > growth.nodes[growth.cursors[0].node].errors + _SIMPLER:  # it is lost already
        return False
    if is_trial and not len(entries):
        cursor.errors += node.errors
        return False
    if is_trial and node.attribute >= 0:
        return True
    own = spare_counts if is_trial else counts
    weight = count_classes(entries, own, counts, cursor.adding != 0)
    errors = _expected_errors(own, weight, limits)
    if is_trial:
        cursor.errors += errors
    else:
        node.weight, node.errors, node.gappy = weight, errors, False
    return bool(node.attribute >= 0)


@kernel
def prune(columns: Columns, limits: Limits, growth: Growth, sorting: Sorting, counts: FloatArray, work: int) -> None:
    """Go on until the tree is pruned, its arrays may be too short for more leaves, or `work` entries were read."""
    nodes, walk, trial = growth.nodes, growth.cursors[0], growth.cursors[1]
    while walk.node >= 0 and work > 0 and growth.filled[N_NODES] <= len(nodes) - len(sorting.places):
        is_trial = trial.node >= 0
        cursor = trial if is_trial else walk
        node = nodes[cursor.node]
        if cursor.entering:
            work -= 1 + node.stop - node.start
            cursor.entering = _enter(growth, cursor, is_trial, sorting.entries[node.start : node.stop], limits, counts)
            if cursor.entering:
                divide(columns, growth, cursor.node, sorting, cursor.adding != 0)
        elif not is_trial:
            if trial.root < 0:
                trial.root, trial.errors = _sum_branches(nodes, node), math.inf  # a leaf raised is the node as a leaf
                if nodes[trial.root].attribute >= 0:
                    trial.node = trial.root
                    _begin_trial(node, nodes[trial.root], trial, sorting)
                    continue
            as_leaf = _expected_errors(growth.counts[walk.node], node.weight, limits)
            walk.entering, trial.root = _decide(node, nodes[trial.root], as_leaf, trial.errors), -1
            if walk.entering:
                continue
        advance(columns, nodes, cursor, sorting)
