"""Growing a regression tree by least squares (Breiman, Friedman, Olshen and Stone, 1984, chapter 8).

Take the targets as differences from their node's mean. A branch of weight w whose differences add up to s then removes
s² / w of the squared error, so a test is scored from two sums for each value. There is one class, so a key is the rank
of a value, and no value is read but the two beside the best threshold.
"""

from typing import Any, NamedTuple

import numpy as np

from latentia.core.arrays import FloatArray, IntArray
from latentia.core.compile import inline, kernel
from latentia.core.vector import ONE, ZERO, Index
from latentia.tree.kernels.cells import sort_keys
from latentia.tree.kernels.search import midway
from latentia.tree.kernels.state import N_NODES, N_SCORES, TIE, Columns, Growth, Limits, Sorting, Tally
from latentia.tree.kernels.walk import advance, divide

WEIGHT, MEAN, VARIANCE = range(3)  # the columns of `Growth.counts`
FEW_ROWS = 48  # up to which a node's rows are ranked by comparing all pairs
_TWO = Index(2)


class Moments(NamedTuple):
    """The targets, and room to sum them."""

    targets: FloatArray
    differences: FloatArray  # of each of a node's entries from its mean, times the entry's weight
    sums: FloatArray  # of those, for each value that the tally lists
    few_keys: IntArray
    uses: IntArray  # of each attribute, on the path from the root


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
    """Most nodes are small. Counting the smaller keys runs as vectors, and touches no table as long as the column."""
    size, few_keys, found = Index(len(entries)), moments.few_keys, ZERO
    for at in range(size):
        few_keys[at] = keys[entries[at].row]
        tally.weights[at] = moments.sums[at] = 0.0
    for at in range(size):
        key, place = few_keys[at], np.uint32(0)
        for other in range(size):
            place = np.uint32(place + np.uint32(few_keys[other] < key))
        tally.keys[place] = key
        tally.weights[place] += entries[at].weight
        moments.sums[place] += moments.differences[at]
    for at in range(size):  # equal keys have shared a place, and left the next ones empty
        weight = tally.weights[at]
        tally.keys[found], tally.weights[found], moments.sums[found] = tally.keys[at], weight, moments.sums[at]
        found += Index(weight > 0)
    return found


@inline
def _sum_many(keys: IntArray, entries: Any, n_keys: Any, tally: Tally, moments: Moments) -> Any:
    table, size, found = tally.table, Index(len(entries)), ZERO  # a key's two sums are adjacent in the table
    for at in range(size):  # alone in a loop, these scattered loads overlap
        tally.keys[at] = keys[entries[at].row]
    for at in range(size):
        table[_TWO * tally.keys[at]] += entries[at].weight
        table[_TWO * tally.keys[at] + ONE] += moments.differences[at]
    if n_keys <= size:
        for key in range(n_keys):
            tally.keys[found] = key
            found += Index(table[_TWO * key] > 0)
    else:
        found = sort_keys(tally, size, n_keys)
    for at in range(found):
        place = _TWO * tally.keys[at]
        tally.weights[at], moments.sums[at] = table[place], table[place + ONE]
        table[place] = table[place + ONE] = 0.0
    return found


@inline
def _list_values(columns: Columns, attribute: int, entries: Any, tally: Tally, moments: Moments) -> int:
    """List the entries' values in order, each with its weight and its sum. Return how many are not gaps."""
    keys, n_keys = columns.keys[attribute], Index(columns.starts[attribute + 1] - columns.starts[attribute])
    if len(entries) <= FEW_ROWS and n_keys > Index(len(entries)):
        found = np.int64(_sum_few(keys, entries, tally, moments))
    else:
        found = np.int64(_sum_many(keys, entries, n_keys, tally, moments))
    if found and tally.keys[found - 1] >= columns.first_gaps[attribute]:
        found -= 1
    return int(found)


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
    columns: Columns, n_values: int, tally: Tally, moments: Moments, found: FloatArray, least: float, score: Any
) -> bool:
    """Fill in the score of the attribute whose values are listed, and say whether it can split the node."""
    weights, sums = tally.weights[:n_values], moments.sums[:n_values]
    known, total, squares = 0.0, 0.0, found[WEIGHT] * found[VARIANCE]
    for at in range(n_values):
        known += weights[at]
        total += sums[at]
    score.charge, score.split, score.threshold, score.slack = 0.0, 1.0, 0.0, 0.0
    if columns.levels[score.attribute]:
        removed = _by_level(weights, sums, total / known, least)
        score.charge = (n_values - 2) / found[WEIGHT]  # what the branches after the second would remove by chance
    else:
        removed, best = _by_threshold(weights, sums, known, total / known, least, TIE * squares)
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
        if moments.uses[attribute] and (columns.levels[attribute] or not limits.reuse):
            continue
        score = growth.scores[node.first_score + node.n_scores]
        score.attribute = attribute
        n_values = _list_values(columns, attribute, entries, tally, moments)
        if n_values >= 2 and _score(columns, n_values, tally, moments, found, least, score):
            node.n_scores += 1
            if score.gain - score.charge > highest + TIE:
                highest, node.attribute, node.threshold = score.gain - score.charge, attribute, score.threshold
    node.n_scores *= limits.keeps_scores
    growth.filled[N_SCORES] += node.n_scores


@kernel
def grow_regression(
    columns: Columns, limits: Limits, growth: Growth, sorting: Sorting, tally: Tally, moments: Moments, work: int
) -> None:
    """Go on until the tree is whole, its arrays may be too short for another node, or `work` cells were read."""
    cursor, n_attributes = growth.cursors[0], len(columns.levels)
    most_nodes, most_scores = len(growth.nodes) - len(sorting.places), len(growth.scores) - n_attributes
    while cursor.node >= 0 and work > 0:
        if growth.filled[N_NODES] > most_nodes or growth.filled[N_SCORES] > most_scores:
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
                moments.uses[node.attribute] += 1
                divide(columns, growth, at, sorting, False)
        else:
            moments.uses[node.attribute] -= 1
        advance(columns, growth.nodes, cursor, sorting)
