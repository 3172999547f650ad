"""Growing a tree from the root, a little at a call."""

from latentia.core.compile import inline, kernel
from latentia.tree.kernels.search import search
from latentia.tree.kernels.state import N_NODES, N_SCORES, Columns, Growth, Limits, Scan, Sorting, Tally
from latentia.tree.kernels.walk import advance, count_classes, divide, is_full, minority

_NO_BETTER = 1e-3  # errors


@inline
def _finish(growth: Growth, at: int, collapse: bool) -> None:
    """Sum a subtree's errors. One that makes no fewer than a leaf may become a leaf, and its room is used again."""
    node = growth.nodes[at]
    as_leaf, node.errors, child = node.errors, 0.0, node.child
    while child >= 0:
        node.errors += growth.nodes[child].errors
        last, child = child, growth.nodes[child].sibling
    if collapse and node.errors >= as_leaf - _NO_BETTER:
        growth.filled[N_NODES], growth.filled[N_SCORES] = last, node.first_score + node.n_scores  # it was made first
        node.attribute = node.child = -1


@kernel
def grow(
    columns: Columns, limits: Limits, growth: Growth, sorting: Sorting, tally: Tally, scan: Scan, work: int
) -> None:
    """Go on until the tree is whole, its arrays may be too short for another node, or `work` cells were read."""
    cursor, n_attributes = growth.cursors[0], len(columns.levels)
    while cursor.node >= 0 and work > 0:
        if is_full(growth, sorting, n_attributes):
            return
        at = cursor.node
        node, counts = growth.nodes[at], growth.counts[at]
        if cursor.entering:
            entries = sorting.entries[node.start : node.stop]
            node.weight = count_classes(entries, counts, counts, False)
            node.errors = minority(counts)
            search(columns, limits, growth, at, entries, tally, scan)
            work -= len(entries) * n_attributes
            cursor.entering = node.attribute >= 0
            if cursor.entering:
                divide(columns, growth, at, sorting, False)
        else:
            _finish(growth, at, limits.collapse)
        advance(columns, growth.nodes, cursor, sorting)
