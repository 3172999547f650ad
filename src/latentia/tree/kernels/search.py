"""Scoring the attributes at a node, and choosing one (Quinlan, "C4.5: Programs for Machine Learning", 1993).

With f(x) = x log x, rows of weight n in classes n_c hold f(n) − Σ f(n_c) nats. Moving one cell across a
threshold changes four such terms, whatever the number of classes, and all the logarithms are taken as vectors.
"""

import math
from typing import Any

import numpy as np

from latentia.core.compile import inline
from latentia.core.elementary import take_logs
from latentia.core.vector import Index
from latentia.tree.kernels.cells import list_cells
from latentia.tree.kernels.state import N_SCORES, NEVER, TIE, Columns, Growth, Limits, Scan, Tally

_BIT = math.log(2)
_TINY = 1e-300
_BLOCK = 256  # cells whose terms stay in the first cache
_NEAR_AVERAGE = 1e-3  # bits
_POWERS = np.array([float(10**power) for power in range(23)])  # those of ten that a double holds exactly
_SIDE_SHARE, _SIDE_MOST = 0.1, 25.0  # C4.5 wants a tenth of a class's mean weight on each side, or this much


@inline
def _term(x: float) -> float:
    return x * math.log(x) if x > 0 else 0.0


@inline
def _take_logs(scan: Scan, size: int) -> None:
    size = (size + 7) // 8 * 8  # whole vectors
    for at in range(size):
        scan.logs[at] = max(scan.amounts[at], _TINY)
    take_logs(scan.logs, Index(size))
    for at in range(size):
        scan.logs[at] *= scan.amounts[at]


@inline
def midway(low: float, high: float) -> float:
    """Return the middle as people would write it: 0.15 and not 0.15000000000000002."""
    middle = (low + high) / 2
    if low + high == np.rint(low + high) and low < middle < high:  # as between whole numbers: no logarithm is needed
        return middle
    power = 14 - math.floor(math.log10(max(abs(low), abs(high))))
    if 0 <= power <= 22:
        written = np.rint(middle * _POWERS[power]) / _POWERS[power]
        middle = written if low < written < high else middle
    return middle if middle < high else low


@inline
def _by_level(tally: Tally, n_cells: int, scan: Scan, least: float, score: Any) -> float:
    """Return the nats left after a branch for each level, or infinity if under two are heavy enough."""
    size, weight, n_heavy = n_cells, 0.0, 0
    for at in range(n_cells):
        scan.amounts[at] = tally.weights[at]
        weight += tally.weights[at]
        if at + 1 == n_cells or tally.values[at + 1] != tally.values[at]:
            scan.amounts[size] = weight
            size, n_heavy, weight = size + 1, n_heavy + (weight >= least), 0.0
    if n_heavy < 2:
        return math.inf
    _take_logs(scan, size)
    cells, branches = 0.0, 0.0
    for term in scan.logs[:n_cells]:
        cells += term
    for term in scan.logs[n_cells:size]:
        branches += term
    score.split, score.charge, score.threshold, score.slack = branches, 0.0, 0.0, 0.0
    return branches - cells


@inline
def _move_left(weights: Any, labels: Any, scan: Scan, below: float, known: float) -> float:
    """Take some cells to the lower side, and find the terms of each one's class and of the two sides' weights."""
    for at in range(len(weights)):
        left, below = scan.left[labels[at]] + weights[at], below + weights[at]
        scan.left[labels[at]] = left
        scan.amounts[4 * at], scan.amounts[4 * at + 1] = left, scan.known[labels[at]] - left
        scan.amounts[4 * at + 2], scan.amounts[4 * at + 3] = below, known - below
    _take_logs(scan, 4 * len(weights))
    return below


@inline
def _by_threshold(
    tally: Tally, n_cells: int, scan: Scan, known: float, terms: float, least: float, score: Any
) -> float:
    """Return the nats left after the best threshold, or infinity if there is none. `terms` is Σ f(n_c)."""
    amounts, logs, below = scan.amounts, scan.logs, 0.0
    lowest, best, n_thresholds = math.inf, 0, 0
    for first in range(0, n_cells - 1, _BLOCK):
        stop = min(first + _BLOCK, n_cells - 1)
        labels, values, following = tally.labels[first:stop], tally.values[first:], tally.values[first + 1 :]
        below = _move_left(tally.weights[first:stop], labels, scan, below, known)
        for at in range(len(labels)):
            own, sides = logs[4 * at] + logs[4 * at + 1], logs[4 * at + 2] + logs[4 * at + 3]
            terms += own - scan.terms[labels[at]]
            scan.terms[labels[at]] = own
            allowed = (values[at] < following[at]) & (min(amounts[4 * at + 2], amounts[4 * at + 3]) >= least)
            n_thresholds += allowed
            if allowed & (sides - terms < lowest - TIE * known):
                lowest, best, score.split = sides - terms, first + at, sides
    if n_thresholds:
        low, high = tally.values[best], tally.values[best + 1]
        score.charge = math.log2(n_thresholds)
        score.threshold, score.slack = midway(low, high), (high - low) / 2
    return lowest


@inline
def _score(
    tally: Tally, n_cells: int, scan: Scan, n_present: int, weight: float, numeric: bool, limits: Limits, score: Any
) -> bool:
    """Fill in the score of the attribute whose cells are listed, and say whether it can split the node."""
    known, terms, least = 0.0, 0.0, limits.least
    for label in scan.present[:n_present]:
        scan.known[label] = scan.left[label] = 0
    for at in range(n_cells):
        scan.known[tally.labels[at]] += tally.weights[at]
    for label in scan.present[:n_present]:
        scan.terms[label] = _term(scan.known[label])
        known, terms = known + scan.known[label], terms + scan.terms[label]
    if numeric:
        if limits.by_ratio:
            least = max(least, min(_SIDE_SHARE * known / limits.n_classes, _SIDE_MOST))
        left = _by_threshold(tally, n_cells, scan, known, terms, least * (1 - TIE), score)
    else:
        left = _by_level(tally, n_cells, scan, least * (1 - TIE), score)
    if left == math.inf:
        return False
    score.gain = max(_term(known) - terms - left, 0.0) / (weight * _BIT)
    score.split = max((_term(weight) - score.split - _term(weight - known)) / (weight * _BIT), TIE)
    score.charge = score.charge / weight if limits.by_ratio else 0.0
    return True


@inline
def _choose(scores: Any, levels: Any, limits: Limits) -> int:
    """ID3 takes the highest gain, even of zero. C4.5 takes the highest ratio among gains of at least the average."""
    best, highest, total, n_counted = -1, 0.0 if limits.by_ratio else -1.0, 0.0, 0
    for score in scores:
        n_levels = levels[score.attribute]
        if 0 < n_levels < limits.crowded or (n_levels == 0 and score.gain - score.charge > TIE):
            total, n_counted = total + score.gain - score.charge, n_counted + 1
    for at in range(len(scores)):
        merit = scores[at].gain - scores[at].charge
        if limits.by_ratio:
            eligible = n_counted > 0 and merit > TIE and merit >= total / n_counted - _NEAR_AVERAGE
            merit = merit / scores[at].split if eligible else 0.0
        if merit > highest + TIE:
            best, highest = at, merit
    return best


@inline
def search(columns: Columns, limits: Limits, growth: Growth, at: int, entries: Any, tally: Tally, scan: Scan) -> None:
    """Score the attributes at a node whose classes are counted, and give it the best test, if there is one."""
    node, n_present = growth.nodes[at], 0
    for label in range(growth.counts.shape[1]):
        scan.present[n_present] = label
        n_present += growth.counts[at, label] > 0
    node.first_score, node.searched = growth.filled[N_SCORES], node.weight
    if n_present < 2 or node.depth >= limits.max_depth or node.weight < 2 * limits.least * (1 - TIE):
        return
    scores = growth.scores[node.first_score :]
    for attribute in range(len(columns.levels)):
        if scan.spent[attribute] < node.depth:
            continue
        n_cells = list_cells(columns, attribute, entries, tally)
        if n_cells < 2 or tally.values[0] == tally.values[n_cells - 1]:
            scan.spent[attribute] = node.depth  # it has one value here, and so in every node below
            continue
        scan.spent[attribute] = NEVER
        numeric, score = columns.levels[attribute] == 0, scores[node.n_scores]
        score.attribute = attribute
        node.n_scores += _score(tally, n_cells, scan, n_present, node.weight, numeric, limits, score)
    best = _choose(scores[: node.n_scores], columns.levels, limits)
    if best >= 0:
        node.attribute, node.threshold = scores[best].attribute, scores[best].threshold
        if columns.levels[node.attribute] or not limits.reuse:
            scan.spent[node.attribute] = node.depth
    node.n_scores *= limits.keeps_scores
    growth.filled[N_SCORES] += node.n_scores
