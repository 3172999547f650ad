"""Growing a regression tree by least squares (Breiman, Friedman, Olshen and Stone, 1984, chapter 8).

Take the targets as differences from their node's mean. A branch of weight w whose differences add up to s then removes
s² / w of the squared error, so a test is scored from two sums for each value. There is one class, so a key is the rank
of a value, and no value is read but the two beside the best threshold.
"""

from typing import Any, NamedTuple

import numpy as np

from latentia.core.arrays import FloatArray, IntArray
from latentia.core.compile import inline, kernel
from latentia.core.vector import LANES, ONE, VECTOR, ZERO, Index, count, load
from latentia.tree.kernels.cells import place_of, sort_keys
from latentia.tree.kernels.search import midway
from latentia.tree.kernels.state import N_SCORES, NEVER, TIE, Columns, Growth, Limits, Sorting, Tally
from latentia.tree.kernels.walk import advance, divide, is_full

WEIGHT, MEAN, VARIANCE = range(3)  # the columns of `Growth.counts`
FEW_ROWS = 3 * LANES  # up to which a node's rows are ranked by comparing all pairs
_NO_KEY = 2**31 - 1
_TWO, _COPIES = Index(2), Index(4)


class Moments(NamedTuple):
    """The targets, and room to sum them."""

    targets: FloatArray
    differences: FloatArray  # of each of a node's entries from its mean, times the entry's weight
    sums: FloatArray  # of those, for each value that the tally lists
    spent: IntArray  # as in `Scan`


@inline
def _describe(entries: Any, moments: Moments, found: FloatArray) -> None:
    """Find a node's weight, mean and variance. Starting from a target makes the variance of equal ones exactly 0."""
    differences, origin = moments.differences, moments.targets[entries[0].row]
    weight, shift, squares = 0.0, 0.0, 0.0
    for at in range(len(entries)):
        differences[at] = moments.targets[entries[at].row] - origin
        weight += entries[at].weight
        shift += entries[at].weight * differences[at]
    shift /= weight
    for at in range(len(entries)):
        difference = differences[at] - shift
        differences[at] = entries[at].weight * difference
        squares += differences[at] * difference
    found[WEIGHT], found[MEAN], found[VARIANCE] = weight, origin + shift, squares / weight


@inline
def _sum_few(keys: IntArray, entries: Any, tally: Tally, moments: Moments) -> Any:
    """Most nodes are small. Counting the smaller keys runs as vectors, and needs no bitmap."""
    size, few_keys, found = Index(len(entries)), tally.entry_keys, ZERO
    for at in range(FEW_ROWS):
        few_keys[at] = _NO_KEY
        tally.weights[at] = moments.sums[at] = 0.0
    for at in range(size):
        few_keys[at] = keys[entries[at].row]
    first, second, third = load(few_keys, ZERO), load(few_keys, VECTOR), load(few_keys, VECTOR + VECTOR)
    for at in range(size):
        key = few_keys[at]
        place = count(first < key) + count(second < key) + count(third < key)
        tally.keys[place] = key
        tally.weights[place] += entries[at].weight
        moments.sums[place] += moments.differences[at]
    for at in range(size):  # equal keys have shared a place, and left the next ones empty
        weight = tally.weights[at]
        tally.keys[found], tally.weights[found], moments.sums[found] = tally.keys[at], weight, moments.sums[at]
        found += Index(weight > 0)
    return found


@inline
def _sum_densely(keys: IntArray, entries: Any, n_keys: Any, tally: Tally, moments: Moments) -> Any:
    """Rows take turns among four copies of the table, since an addition waits for the last one to its cell."""
    table, differences, found = tally.table, moments.differences, ZERO
    for at in range(Index(len(entries))):
        place = _TWO * (_COPIES * keys[entries[at].row] + at % _COPIES)
        weight, total = table[place] + entries[at].weight, table[place + ONE] + differences[at]
        table[place], table[place + ONE] = weight, total
    for key in range(n_keys):
        weight, total = 0.0, 0.0
        for at in range(_COPIES):
            place = _TWO * (_COPIES * key + at)
            weight += table[place]
            total += table[place + ONE]
            table[place] = table[place + ONE] = 0.0
        tally.keys[found], tally.weights[found], moments.sums[found] = key, weight, total
        found += Index(weight > 0)
    return found


@inline
def _sum_sparsely(keys: IntArray, entries: Any, n_keys: Any, tally: Tally, moments: Moments) -> Any:
    found = sort_keys(keys, entries, n_keys, tally)
    for at in range(found):
        tally.weights[at] = moments.sums[at] = 0.0
    for at in range(Index(len(entries))):
        tally.entry_keys[at] = place_of(tally.ranks, tally.entry_keys[at])
    for at in range(Index(len(entries))):
        place = tally.entry_keys[at]
        tally.weights[place] += entries[at].weight
        moments.sums[place] += moments.differences[at]
    return found


@inline
def _list_values(columns: Columns, attribute: int, entries: Any, tally: Tally, moments: Moments) -> tuple[int, bool]:
    """List the entries' values in order, with weights and sums. Return how many are not gaps, and if there are gaps."""
    keys, n_keys = columns.keys[attribute], Index(columns.starts[attribute + 1] - columns.starts[attribute])
    if n_keys <= Index(len(entries) // 2 + 2):
        found = np.int64(_sum_densely(keys, entries, n_keys, tally, moments))
    elif len(entries) <= FEW_ROWS:
        found = np.int64(_sum_few(keys, entries, tally, moments))
    else:
        found = np.int64(_sum_sparsely(keys, entries, n_keys, tally, moments))
    has_gaps = tally.keys[found - 1] >= columns.first_gaps[attribute]
    return int(found - has_gaps), has_gaps


@inline
def _by_level(weights: FloatArray, sums: FloatArray, mean: float, least: float) -> float:
    """Return what a branch for each level removes, or −1 if under two are heavy enough."""
    removed, n_heavy = 0.0, 0
    for at in range(len(weights)):
        removed += (sums[at] / weights[at] - mean) ** 2 * weights[at]
        n_heavy += weights[at] >= least
    return removed if n_heavy >= 2 else -1.0


@inline
def _by_threshold(
    weights: FloatArray, sums: FloatArray, known: float, mean: float, least: float, tie: float
) -> tuple[float, int]:
    """Return what the best threshold removes, and the last value below it; or −1 if there is none.

    The sums of the two sides are s and −s, so together they remove s² / (w × (1 − w / known)): one division, not two.
    """
    below, left, most, best = 0.0, 0.0, -np.inf, -1
    inverse = 1 / known
    for at in range(len(weights) - 1):
        below += weights[at]
        left += sums[at] - mean * weights[at]
        removed = left / (below * ((known - below) * inverse)) * left
        if (removed > most + tie) & (min(below, known - below) >= least):
            most, best = removed, at
    return max(most, -1.0), best


@inline
def _score(
    columns: Columns,
    n_values: int,
    has_gaps: bool,
    tally: Tally,
    moments: Moments,
    found: FloatArray,
    least: float,
    score: Any,
) -> bool:
    """Fill in the score of the attribute whose values are listed, and say whether it can split the node."""
    weights, sums = tally.weights[:n_values], moments.sums[:n_values]
    known, mean, squares = found[WEIGHT], 0.0, found[WEIGHT] * found[VARIANCE]
    if has_gaps:  # the other rows then have a mean of their own
        known, total = 0.0, 0.0
        for at in range(n_values):
            known += weights[at]
            total += sums[at]
        mean = total / known
    score.charge, score.split, score.threshold, score.slack = 0.0, 1.0, 0.0, 0.0
    if columns.levels[score.attribute]:
        removed = _by_level(weights, sums, mean, least)
        score.charge = (n_values - 2) / found[WEIGHT]  # what the branches after the second would remove by chance
    else:
        removed, best = _by_threshold(weights, sums, known, mean, least, TIE * squares)
        if best >= 0:
            values = columns.values[columns.starts[score.attribute] :]
            low, high = values[tally.keys[best]], values[tally.keys[best + 1]]
            score.threshold, score.slack = midway(low, high), (high - low) / 2
    if removed < 0:
        return False
    score.gain = removed / squares
    return True


@inline
def _search(
    columns: Columns, limits: Limits, growth: Growth, at: int, entries: Any, tally: Tally, moments: Moments
) -> None:
    """Score the attributes at a node, and give it the test with the highest gain after its charge, if that is any."""
    node, found, least = growth.nodes[at], growth.counts[at], limits.least * (1 - TIE)
    node.first_score, node.searched = growth.filled[N_SCORES], node.weight
    if found[VARIANCE] == 0 or node.depth >= limits.max_depth or node.weight < 2 * least:
        return
    highest = 0.0
    for attribute in range(len(columns.levels)):
        if moments.spent[attribute] < node.depth:
            continue
        score = growth.scores[node.first_score + node.n_scores]
        score.attribute = attribute
        n_values, has_gaps = _list_values(columns, attribute, entries, tally, moments)
        moments.spent[attribute] = NEVER if n_values >= 2 else node.depth
        if n_values >= 2 and _score(columns, n_values, has_gaps, tally, moments, found, least, score):
            node.n_scores += 1
            if score.gain - score.charge > highest + TIE:
                highest, node.attribute, node.threshold = score.gain - score.charge, attribute, score.threshold
    if node.attribute >= 0 and (columns.levels[node.attribute] or not limits.reuse):
        moments.spent[node.attribute] = node.depth
    node.n_scores *= limits.keeps_scores
    growth.filled[N_SCORES] += node.n_scores


@kernel
def grow_regression(
    columns: Columns, limits: Limits, growth: Growth, sorting: Sorting, tally: Tally, moments: Moments, work: int
) -> None:
    """Go on until the tree is whole, its arrays may be too short for another node, or `work` cells were read."""
    cursor, n_attributes = growth.cursors[0], len(columns.levels)
    while cursor.node >= 0 and work > 0:
        if is_full(growth, sorting, n_attributes):
            return
        at = cursor.node
        node = growth.nodes[at]
        if cursor.entering:
            entries = sorting.entries[node.start : node.stop]
            _describe(entries, moments, growth.counts[at])
            node.weight = growth.counts[at, WEIGHT]
            _search(columns, limits, growth, at, entries, tally, moments)
            work -= len(entries) * n_attributes
            cursor.entering = node.attribute >= 0
            if cursor.entering:
                divide(columns, growth, at, sorting, False)
        advance(columns, growth.nodes, cursor, sorting)
