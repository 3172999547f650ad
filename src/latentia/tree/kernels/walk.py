"""Walking a tree depth first with its rows, with no stack and no copy of them.

A node's entries are laid out as its gaps, and then branch after branch. The gaps, at a share of their weight,
and the first branch are the first child's entries. When that child is left, the gaps are moved to its end,
where they lie before the second branch.
"""

from typing import Any

import numpy as np

from latentia.core.arrays import FloatArray, IntArray
from latentia.core.compile import inline, kernel
from latentia.core.vector import ONE, Index
from latentia.tree.kernels.state import N_NODES, N_SCORES, Columns, Growth, Sorting


@inline
def is_full(growth: Growth, sorting: Sorting, n_attributes: int) -> bool:
    """Say whether the arrays may be too short for another node's scores or children."""
    most_nodes, most_scores = len(growth.nodes) - len(sorting.places), len(growth.scores) - n_attributes
    return bool(growth.filled[N_NODES] > most_nodes or growth.filled[N_SCORES] > most_scores)


@inline
def count_classes(entries: Any, counts: FloatArray, base: FloatArray, adding: bool) -> float:
    """Sum the entries by class, on top of `base` if `adding`, and return the total."""
    total = 0.0
    for label in range(len(counts)):
        counts[label] = base[label] if adding else 0.0
    for entry in entries:
        counts[entry.label] += entry.weight
    for count in counts:
        total += count
    return total


@inline
def minority(counts: FloatArray) -> float:
    """Return the weight outside the heaviest class."""
    total, most = 0.0, 0.0
    for count in counts:
        total, most = total + count, max(most, count)
    return total - most


@inline
def _first_above(values: FloatArray, threshold: float) -> int:
    low, high = 0, len(values)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if values[middle] <= threshold else (low, middle)
    return low


@inline
def _find_branches(columns: Columns, node: Any, entries: Any, sorting: Sorting) -> int:
    """Note each entry's branch and each branch's size and weight. Return the number of branches."""
    keys, first_gap, n_levels = columns.keys[node.attribute], columns.first_gaps[node.attribute], 2
    values, branches = columns.values[columns.starts[node.attribute] :], sorting.branches
    if columns.levels[node.attribute]:
        n_levels = columns.levels[node.attribute]
        for at in range(len(entries)):
            branches[at] = min(values[keys[entries[at].row]], n_levels)
    else:
        cut = _first_above(values[:first_gap], node.threshold)
        for at in range(len(entries)):
            key = keys[entries[at].row]
            branches[at] = (key >= cut) + (key >= first_gap)
    for level in range(n_levels + 1):
        sorting.places[level], sorting.weights[level], sorting.children[level] = 0, 0.0, -1
    for at in range(len(entries)):
        sorting.places[branches[at]] += 1
        sorting.weights[branches[at]] += entries[at].weight
    return n_levels


@inline
def _new_leaf(growth: Growth, parent: int, level: int) -> int:
    at = growth.filled[N_NODES]
    growth.filled[N_NODES] += 1
    node = growth.nodes[at]
    node.level, node.depth = level, growth.nodes[parent].depth + 1
    node.attribute = node.child = -1
    node.n_scores = node.gappy = 0
    node.weight = node.errors = node.searched = node.threshold = 0.0
    for label in range(growth.counts.shape[1]):
        growth.counts[at, label] = 0
    return int(at)


@inline
def _link_children(growth: Growth, at: int, n_levels: int, sorting: Sorting, adding: bool) -> None:
    """Chain the children that have weight in order of level, new ones too, and turn the sizes into places."""
    nodes, node, known = growth.nodes, growth.nodes[at], 0.0
    child = node.child
    while child >= 0:
        sorting.children[nodes[child].level] = child
        sorting.weights[nodes[child].level] += nodes[child].weight if adding else 0.0
        child = nodes[child].sibling
    for level in range(n_levels):
        known += sorting.weights[level]
    node.child, node.n_gaps, end = -1, sorting.places[n_levels], node.stop - node.start
    sorting.places[n_levels] = 0
    for level in range(n_levels - 1, -1, -1):
        size, child = np.int64(sorting.places[level]), np.int64(sorting.children[level])
        if size or sorting.weights[level] > 0:
            child = child if child >= 0 else _new_leaf(growth, at, level)
            own, end = nodes[child], end - size
            own.parent, own.sibling, own.size, own.share = at, node.child, size, sorting.weights[level] / known
            node.child, sorting.places[level] = child, end


@inline
def divide(columns: Columns, growth: Growth, at: int, sorting: Sorting, adding: bool) -> None:
    """Group a node's entries by branch. With `adding`, they come on top of the rows that its children have."""
    entries = sorting.entries[growth.nodes[at].start : growth.nodes[at].stop]
    _link_children(growth, at, _find_branches(columns, growth.nodes[at], entries, sorting), sorting, adding)
    for place in range(len(entries)):  # in order, so that the columns are read forwards
        branch = sorting.branches[place]
        sorting.spare[sorting.places[branch]] = entries[place]
        sorting.places[branch] += 1
    for place in range(len(entries)):
        entries[place] = sorting.spare[place]


@inline
def _take_back_gaps(columns: Columns, attribute: int, entries: Any, share: float, spare: Any) -> None:
    """Move the entries that lack an attribute to the end, at their former weight."""
    keys, first_gap, n_known, n_gaps = columns.keys[attribute], columns.first_gaps[attribute], Index(0), Index(0)
    for at in range(len(entries)):
        is_gap = Index(keys[entries[at].row] >= first_gap)
        spare[n_gaps] = entries[at]
        entries[n_known] = spare[n_gaps]
        n_known, n_gaps = n_known + ONE - is_gap, n_gaps + is_gap
    for gap in range(n_gaps):
        entries[n_known + gap] = spare[gap]
        entries[n_known + gap].weight /= share


@inline
def advance(columns: Columns, nodes: Any, cursor: Any, sorting: Sorting) -> None:
    """Go from a divided node to its first child, or from a finished one to its sibling or else its parent."""
    node = nodes[cursor.node]
    if cursor.entering:
        following, start, n_gaps = node.child, node.start, node.n_gaps
    elif cursor.node == cursor.root:
        cursor.node = -1
        return
    else:
        parent = nodes[node.parent]
        following, start, n_gaps = node.sibling, node.stop - parent.n_gaps, parent.n_gaps
        if n_gaps:
            entries = sorting.entries[node.start : node.stop]
            _take_back_gaps(columns, parent.attribute, entries, node.share, sorting.spare)
    cursor.node, cursor.entering = following if following >= 0 else node.parent, following >= 0
    if following >= 0:
        child = nodes[following]
        child.start, child.stop = start, start + n_gaps + child.size
        for entry in sorting.entries[start : start + n_gaps]:
            entry.weight *= child.share


@kernel
def breadth_first(nodes: Any, order: IntArray, parents: IntArray) -> int:
    """List the nodes that rows reach, level by level, each with its parent's place. Return their number."""
    order[0], parents[0], done, found = 0, -1, 0, 1
    while done < found:
        child = nodes[order[done]].child
        while child >= 0:
            if nodes[child].weight > 0:
                order[found], parents[found] = child, done
                found += 1
            child = nodes[child].sibling
        done += 1
    return found
