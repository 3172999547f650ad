"""Growing one tree from coded columns, and pruning it as C4.5 does."""

import statistics
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from latentia.core.arrays import FloatArray, IntArray, offsets_of, ranges
from latentia.core.memory import require_memory
from latentia.core.parameters import parameter
from latentia.tree.kernels import state
from latentia.tree.kernels.grow import grow
from latentia.tree.kernels.prune import prune
from latentia.tree.kernels.regress import FEW_ROWS, MEAN, VARIANCE, WEIGHT, Moments, grow_regression
from latentia.tree.kernels.state import N_NODES, N_SCORES, Columns, Growth, Limits, Scan, Sorting, Tally
from latentia.tree.kernels.walk import breadth_first
from latentia.tree.learning.data import TrainingData
from latentia.tree.learning.settings import J48_CONFIDENCE, TreeSettings
from latentia.tree.structure import TreeNodes

_WORK = 1 << 23  # cells read in one call of a kernel, after which Ctrl-C is seen
_FIRST_BYTES = 1 << 25  # the most that an array of nodes or scores starts with
_CROWDED = 0.3  # levels for each row


def _limits(settings: TreeSettings, levels: IntArray, entries: NDArray[np.void], keeps_scores: bool) -> Limits:
    by_class = np.bincount(entries["label"], entries["weight"])
    crowded = _CROWDED * float(by_class.sum())
    least = settings.least_leaf or min(1, entries["weight"].min())
    confidence = float(settings.confidence or J48_CONFIDENCE)
    return Limits(
        by_ratio=settings.by_ratio,
        reuse=settings.reuses,
        collapse=(settings.by_ratio or settings.prunes) and not settings.prunes_by_loss,
        max_depth=len(entries) if settings.max_depth is None else min(int(settings.max_depth), len(entries)),
        least=float(max(least, settings.min_weight_fraction_leaf * by_class.sum())),
        n_classes=int(np.count_nonzero(by_class)),
        crowded=np.inf if levels.min() >= crowded else crowded,
        confidence=confidence,
        deviate=statistics.NormalDist().inv_cdf(1 - confidence),
        keeps_scores=keeps_scores,
    )


def _sorting(columns: Columns, labels: IntArray, weights: FloatArray) -> Sorting:
    rows = np.flatnonzero(weights)
    entries = np.empty(len(rows), state.ENTRY)
    n_branches = max(int(columns.levels.max()), 2) + 1
    entries["row"] = rows
    entries["label"] = labels[rows]
    entries["weight"] = weights[rows]
    by_branch = np.empty(n_branches, np.uint32), np.empty(n_branches), np.empty(n_branches, np.int64)
    return Sorting(entries, np.empty_like(entries), np.empty(len(rows), np.uint32), *by_branch)


def _tally(columns: Columns, n_rows: int, sums_per_key: int) -> Tally:
    n_keys = int(np.diff(columns.starts).max())
    n_words = n_keys // 64 + 1
    size = max(min(n_keys, n_rows) + 2, FEW_ROWS)
    return Tally(
        table=np.zeros(4 * sums_per_key * min(n_keys, n_rows // 2 + 16)),
        words=np.zeros(n_words, np.uint64),
        summary=np.zeros(n_words // 64 + 1, np.uint64),
        ranks=np.empty(2 * n_words, np.uint64),
        entry_keys=np.empty(max(n_rows, FEW_ROWS), np.uint32),
        keys=np.empty(size, np.uint32),
        weights=np.empty(size),
        values=np.empty(size),
        labels=np.empty(size, np.uint32),
    )


def _scan(columns: Columns, tally: Tally, k: int) -> Scan:
    (amounts, logs), (known, left, terms) = np.zeros((2, 4 * len(tally.weights))), np.zeros((3, k))
    return Scan(amounts, logs, np.empty(k, np.uint32), known, left, terms, np.zeros_like(columns.levels))


def _with_room(array: np.ndarray, needed: int) -> np.ndarray:
    if needed <= len(array):
        return array
    require_memory(
        4 * needed * array[:1].nbytes,
        "This tree",
        f"Limit it with {parameter('max_depth')} or {parameter('min_samples_leaf')}.",
    )
    longer = np.zeros((2 * needed, *array.shape[1:]), array.dtype)
    longer[: len(array)].view(np.uint8)[:] = array.view(np.uint8)
    return longer


def _walk(growth: Growth, columns: Columns, sorting: Sorting, step: Callable[[Growth], None]) -> Growth:
    """Call a kernel until its walk from the root is over, with room for one more node's children and scores."""
    growth.cursors[:] = [(0, 0, True, False, 0), (-1, -1, False, False, 0)]
    while growth.cursors["node"][0] >= 0:
        n_nodes = growth.filled[N_NODES] + len(sorting.places)
        growth = growth._replace(
            nodes=_with_room(growth.nodes, n_nodes),
            counts=_with_room(growth.counts, n_nodes),
            scores=_with_room(growth.scores, growth.filled[N_SCORES] + len(columns.levels)),
        )
        step(growth)
    return growth


def _finished(growth: Growth, levels: IntArray, is_regression: bool) -> TreeNodes:
    order, parents = np.empty((2, growth.filled[N_NODES]), np.int64)
    order = order[: breadth_first(growth.nodes, order, parents)]
    nodes = growth.nodes.take(order)
    attributes = nodes["attribute"].astype(np.int64)
    counts = growth.counts[order]
    return TreeNodes(
        parents=parents[: len(order)].copy(),
        attributes=attributes,
        levels=nodes["level"].astype(np.int64),
        thresholds=np.where((attributes >= 0) & (levels[attributes] == 0), nodes["threshold"], np.nan),
        counts=counts[:, [WEIGHT]] if is_regression else counts,
        moments=counts[:, [MEAN, VARIANCE]] if is_regression else None,
        searched=nodes["searched"].copy(),
        first_scores=offsets_of(nodes["n_scores"]),
        scores=growth.scores.take(ranges(nodes["first_score"], nodes["n_scores"])),
    )


def _root(n_rows: int, n_attributes: int, width: int) -> Growth:
    """Return a tree of one leaf. Room that is never written to costs nothing, and saves copying into longer arrays."""
    n_nodes = min(2 * n_rows, _FIRST_BYTES // max(state.NODE.itemsize, 8 * width)) + 1
    n_scores = min(n_rows * n_attributes, _FIRST_BYTES // state.SCORE.itemsize)
    growth = Growth(
        nodes=np.empty(n_nodes, state.NODE),
        counts=np.empty((n_nodes, width)),
        scores=np.empty(n_scores, state.SCORE),
        filled=np.array([1, 0]),
        cursors=np.zeros(2, state.CURSOR),
    )
    growth.nodes[0] = 0
    root = growth.nodes[0]
    root["attribute"] = -1
    root["child"] = -1
    root["stop"] = n_rows
    return growth


def _grow_for_numbers(columns: Columns, numbers: FloatArray, sorting: Sorting, limits: Limits) -> Growth:
    tally = _tally(columns, len(numbers), sums_per_key=2)
    moments = Moments(
        targets=numbers,
        differences=np.empty(len(sorting.entries)),
        sums=np.empty_like(tally.weights),
        spent=np.zeros_like(columns.levels),
    )

    def step(growth: Growth) -> None:
        grow_regression(columns, limits, growth, sorting, tally, moments, _WORK)

    return _walk(_root(len(sorting.entries), len(columns.levels), 3), columns, sorting, step)


def _grow_for_classes(data: TrainingData, sorting: Sorting, limits: Limits) -> Growth:
    columns = data.columns
    k = len(data.class_weights)
    tally = _tally(columns, len(data.labels), sums_per_key=1)
    scan = _scan(columns, tally, k)

    def step(growth: Growth) -> None:
        grow(columns, limits, growth, sorting, tally, scan, _WORK)

    return _walk(_root(len(sorting.entries), len(columns.levels), k), columns, sorting, step)


def grow_tree(data: TrainingData, weights: FloatArray, settings: TreeSettings, keeps_scores: bool = True) -> TreeNodes:
    """Return the tree of the rows that have any weight, of which there must be one. It is not pruned by loss."""
    columns = data.columns
    weights = data.weighted(weights)
    sorting = _sorting(columns, data.labels, weights)
    limits = _limits(settings, columns.levels, sorting.entries, keeps_scores)
    if data.numbers is not None:
        return _finished(_grow_for_numbers(columns, data.numbers, sorting, limits), columns.levels, is_regression=True)
    growth = _grow_for_classes(data, sorting, limits)
    if settings.prunes and not settings.prunes_by_loss:
        sorting = _sorting(columns, data.labels, weights)
        counts = np.zeros(len(data.class_weights))
        growth = _walk(
            growth, columns, sorting, lambda current: prune(columns, limits, current, sorting, counts, _WORK)
        )
    return _finished(growth, columns.levels, is_regression=False)
