"""Sending rows down a finished tree. Their values are numbers or levels, NaN for a gap and −1 for a new level."""

from typing import Any, NamedTuple

import numpy as np

from latentia.core.arrays import FloatArray, IntArray
from latentia.core.compile import inline, kernel
from latentia.core.vector import ZERO, Index, step_if

TEST = np.dtype([("threshold", "f8"), ("column", "u4"), ("first_jump", "u4"), ("scale", "f8")])


class Routes(NamedTuple):
    """A tree laid out for `descend`. A jump is the next node, or the complement of the node at which a row stops."""

    tests: Any  # `scale` is 1 where the value is the branch, and else 0
    jumps: IntArray  # for each test: a gap, a new level, and then its branches
    by_level: bool  # some test is of a category


class Branches(NamedTuple):
    """A tree laid out for `spread`."""

    columns: IntArray  # −1 at a leaf
    thresholds: FloatArray  # NaN for a category
    firsts: IntArray  # node i's children are firsts[i] to firsts[i + 1]
    levels: IntArray
    weights: FloatArray
    estimates: FloatArray  # (nodes, classes); of a number, one column


@kernel
def descend(
    routes: Routes, cells: FloatArray, row_step: int, column_step: int, active: IntArray, ends: IntArray
) -> None:
    """Take each row of a flat table as far as it goes down one branch.

    A block of rows takes one step at a time, with no jump on the data, so that their loads overlap.
    """
    tests, jumps, by_level = routes
    for first in range(0, len(ends), len(active)):
        n_active = Index(min(len(active), len(ends) - first))
        for at in range(n_active):
            active[at] = Index(first) + at
            ends[active[at]] = 0
        while n_active:
            kept = ZERO
            for at in range(n_active):
                row = active[at]
                test = tests[Index(ends[row])]
                value = cells[Index(row * row_step + test.column * column_step)]
                level = np.int64(0)
                if by_level:
                    level = np.int64(test.scale * min(max(value, -1.0), 1e9) if value == value else 0.0)
                branch = step_if(value == value, 2 + level + (value > test.threshold))
                ends[row] = jumps[Index(test.first_jump + branch)]
                active[kept] = row
                kept += Index(ends[row] >= 0)
            n_active = kept


@inline
def child_for(tree: Branches, node: int, value: float) -> int:
    """Return the child that a value leads to, or −1."""
    low, high = tree.firsts[node], tree.firsts[node + 1]
    if tree.thresholds[node] == tree.thresholds[node]:
        return int(low + (value > tree.thresholds[node]))
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if tree.levels[middle] <= value else (low, middle)
    return int(low) if tree.levels[low] == value else -1


@kernel
def spread(
    tree: Branches, rows: FloatArray, starts: IntArray, waiting: IntArray, parts: FloatArray, out: FloatArray
) -> None:
    """Add up the estimates that rows reach from their starts, which move down for as long as there is one way.

    A gap goes down every branch, by the branch's weight.
    """
    for row in range(len(rows)):
        waiting[0], parts[0], n_waiting = starts[row], 1.0, 1
        while n_waiting:
            n_waiting -= 1
            node, part, child = waiting[n_waiting], parts[n_waiting], -1
            if tree.columns[node] >= 0:
                value = rows[row, tree.columns[node]]
                if value != value:
                    for child in range(tree.firsts[node], tree.firsts[node + 1]):
                        waiting[n_waiting], parts[n_waiting] = child, part * tree.weights[child] / tree.weights[node]
                        n_waiting += 1
                    continue
                child = child_for(tree, node, value)
            if child >= 0:
                waiting[n_waiting] = child
                starts[row] = child if node == starts[row] else starts[row]
                n_waiting += 1
            else:
                for label in range(out.shape[1]):
                    out[row, label] += part * tree.estimates[node, label]
