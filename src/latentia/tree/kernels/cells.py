"""Numbering a column's cells once, and listing those of a node in order without sorting.

The keys of a node's rows are marked in a bitmap, whose set bits are then read from left to right. A row's
place among them is the number of set bits before its own, so no table as long as the column is touched.
"""

from typing import Any

import numpy as np
from numba import types
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic

from latentia.core.arrays import FloatArray, IntArray
from latentia.core.compile import inline, kernel
from latentia.core.vector import ONE, ZERO, Index
from latentia.tree.kernels.state import Columns, Tally

_SIX, _LOW, _COPIES = Index(6), Index(63), Index(4)


@kernel
def number_cells(order: IntArray, values: FloatArray, labels: IntArray, latest: IntArray, keys: IntArray) -> int:
    """Key the rows, whose values and classes come in `order`, and leave the cells' own in their place.

    `latest` starts as −1 for each class.
    """
    n_cells, first, previous = 0, 0, -np.inf
    for at in range(len(order)):
        value, label = values[at], labels[at]
        if value != previous:
            first, previous = n_cells, value
        if latest[label] < first:
            latest[label], values[n_cells], labels[n_cells] = n_cells, value, label
            n_cells += 1
        keys[order[at]] = latest[label]
    return n_cells


@intrinsic
def _count_bits(typing: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.ctpop(values[0])

    return types.uint64(types.uint64), emit


@inline
def _sum_densely(keys: IntArray, entries: Any, n_keys: Any, tally: Tally) -> Any:
    """Rows take turns among four copies of the table, since an addition waits for the last one to its cell."""
    table, found = tally.table, ZERO
    for at in range(Index(len(entries))):
        table[_COPIES * keys[entries[at].row] + at % _COPIES] += entries[at].weight
    for key in range(n_keys):
        weight = 0.0
        for at in range(_COPIES):
            weight += table[_COPIES * key + at]
            table[_COPIES * key + at] = 0
        tally.keys[found], tally.weights[found] = key, weight
        found += Index(weight > 0)
    return found


@inline
def sort_keys(keys: IntArray, entries: Any, n_keys: Any, tally: Tally) -> Any:
    """List the entries' distinct keys in order, and return their number."""
    words, summary, size, found = tally.words, tally.summary, Index(len(entries)), ZERO
    is_thick = size > n_keys >> _SIX  # then it is quicker to look at every word than to mark them
    for at in range(size):  # alone in a loop, these scattered loads overlap
        tally.entry_keys[at] = keys[entries[at].row]
    for at in range(size):
        key = Index(tally.entry_keys[at])
        words[key >> _SIX] |= ONE << (key & _LOW)
        if not is_thick:
            summary[key >> _SIX >> _SIX] |= ONE << (key >> _SIX & _LOW)
    for word in range((n_keys >> _SIX) + ONE if is_thick else ZERO):
        summary[word >> _SIX] |= Index(words[word] != ZERO) << (word & _LOW)
    for group in range((n_keys >> _SIX >> _SIX) + ONE):
        marks, summary[group] = summary[group], ZERO
        while marks:
            word = (group << _SIX) + trailing_zeros(marks)
            bits, words[word] = words[word], ZERO
            tally.ranks[word + word], tally.ranks[word + word + ONE] = bits, found
            marks &= marks - ONE
            while bits:
                tally.keys[found] = (word << _SIX) + trailing_zeros(bits)
                bits &= bits - ONE
                found += ONE
    return found


@inline
def place_of(ranks: IntArray, key: Any) -> Any:
    """Return a key's place among those that were last sorted."""
    at = Index(key) >> _SIX << ONE
    return ranks[at + ONE] + _count_bits(ranks[at] & ((ONE << (Index(key) & _LOW)) - ONE))


@inline
def _sum_sparsely(keys: IntArray, entries: Any, n_keys: Any, tally: Tally) -> Any:
    found = sort_keys(keys, entries, n_keys, tally)
    for at in range(found):
        tally.weights[at] = 0.0
    for at in range(Index(len(entries))):  # apart from the additions, which would hold these loads up
        tally.entry_keys[at] = place_of(tally.ranks, tally.entry_keys[at])
    for at in range(Index(len(entries))):
        tally.weights[tally.entry_keys[at]] += entries[at].weight
    return found


@inline
def list_cells(columns: Columns, attribute: int, entries: Any, tally: Tally) -> int:
    """Put the entries' cells into `tally`, and return how many are not gaps."""
    first, keys = Index(columns.starts[attribute]), columns.keys[attribute]
    n_keys = Index(columns.starts[attribute + 1]) - first
    if n_keys <= Index(len(entries) // 2 + 16):
        found = np.int64(_sum_densely(keys, entries, n_keys, tally))
    else:
        found = np.int64(_sum_sparsely(keys, entries, n_keys, tally))
    while found and tally.keys[found - 1] >= columns.first_gaps[attribute]:
        found -= 1
    for at in range(found):
        tally.values[at] = columns.values[first + tally.keys[at]]
        tally.labels[at] = columns.labels[first + tally.keys[at]]
    return int(found)
