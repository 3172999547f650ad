"""The settings of a tree, and growing and pruning one from coded columns."""

import dataclasses
import statistics
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from latentia.core.arrays import FloatArray, IntArray, offsets_of, ranges
from latentia.core.errors import InputError, amount, fraction, one_of, whole_number
from latentia.core.memory import require_memory
from latentia.core.parameters import parameter
from latentia.tree.kernels import state
from latentia.tree.kernels.grow import grow
from latentia.tree.kernels.prune import prune
from latentia.tree.kernels.state import N_NODES, N_SCORES, Columns, Growth, Limits, Scan, Sorting, Tally
from latentia.tree.kernels.walk import breadth_first
from latentia.tree.structure import TreeNodes

ID3, C45 = ALGORITHMS = "id3", "c4.5"
_WORK = 1 << 23  # cells read in one call of a kernel, after which Ctrl-C is seen
_CROWDED = 0.3  # levels for each row


@dataclasses.dataclass(frozen=True)
class TreeSettings:
    """How to grow a tree. None leaves a choice to the algorithm."""

    algorithm: str = C45
    max_depth: int | None = None
    min_samples_leaf: float | None = None
    reuse_numbers: bool | None = None
    prune: bool | None = None
    confidence: float = 0.25
    min_weight_fraction_leaf: float = 0.0

    def __post_init__(self) -> None:
        one_of(self.algorithm, "algorithm", ALGORITHMS)
        if self.max_depth is not None:
            whole_number(self.max_depth, parameter("max_depth"), 0)
        if self.min_samples_leaf is not None and not amount(self.min_samples_leaf, parameter("min_samples_leaf")):
            raise InputError(f"{parameter('min_samples_leaf')} must be above 0.")
        fraction(self.min_weight_fraction_leaf, "min_weight_fraction_leaf")
        if not 1e-12 <= amount(self.confidence, parameter("confidence")) <= 0.5:
            raise InputError(
                f"{parameter('confidence')} must be above 0 and at most 0.5, not {self.confidence!r}. "
                f"Lower prunes more."
            )
        for name in "reuse_numbers", "prune":
            if not isinstance(getattr(self, name), bool | np.bool_ | None):
                raise InputError(f"{name} must be True, False or None, not {getattr(self, name)!r}.")

    @property
    def by_ratio(self) -> bool:
        """Whether tests are chosen as C4.5 chooses them."""
        return self.algorithm == C45

    @property
    def reuses(self) -> bool:
        """Whether a number may be tested again below its first test."""
        return self.by_ratio if self.reuse_numbers is None else bool(self.reuse_numbers)

    @property
    def prunes(self) -> bool:
        """Whether the tree is pruned."""
        return self.by_ratio if self.prune is None else bool(self.prune)


def _limits(settings: TreeSettings, levels: IntArray, entries: NDArray[np.void]) -> Limits:
    by_class = np.bincount(entries["label"], entries["weight"])
    crowded = _CROWDED * float(by_class.sum())
    least = settings.min_samples_leaf or (2 if settings.by_ratio else min(1, entries["weight"].min()))
    return Limits(
        by_ratio=settings.by_ratio,
        reuse=settings.reuses,
        collapse=settings.by_ratio or settings.prunes,
        max_depth=len(entries) if settings.max_depth is None else min(int(settings.max_depth), len(entries)),
        least=float(max(least, settings.min_weight_fraction_leaf * by_class.sum())),
        n_classes=int(np.count_nonzero(by_class)),
        crowded=np.inf if levels.min() >= crowded else crowded,
        confidence=float(settings.confidence),
        deviate=statistics.NormalDist().inv_cdf(1 - settings.confidence),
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


def _room_to_search(columns: Columns, n_rows: int, k: int) -> tuple[Tally, Scan]:
    n_keys = int(np.diff(columns.starts).max())
    bitmaps = np.zeros(n_keys // 64 + 1, np.uint64), np.zeros(n_keys // 4096 + 1, np.uint64)
    table = np.zeros(max(n_keys, 4 * min(n_keys, n_rows // 2 + 16)))
    size = min(n_keys, n_rows) + 2
    keys, (weights, values) = np.empty(n_rows + 1, np.uint32), np.empty((2, size))
    tally = Tally(table, *bitmaps, keys, weights, values, np.empty(size, np.uint32))
    (amounts, logs), (known, left, terms) = np.zeros((2, 4 * size)), np.zeros((3, k))
    return tally, Scan(amounts, logs, np.empty(k, np.uint32), known, left, terms, np.zeros_like(columns.levels))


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


def _finished(growth: Growth, levels: IntArray) -> TreeNodes:
    order, parents = np.empty((2, growth.filled[N_NODES]), np.int64)
    order = order[: breadth_first(growth.nodes, order, parents)]
    nodes = growth.nodes.take(order)
    attributes = nodes["attribute"].astype(np.int64)
    return TreeNodes(
        parents=parents[: len(order)].copy(),
        attributes=attributes,
        levels=nodes["level"].astype(np.int64),
        thresholds=np.where((attributes >= 0) & (levels[attributes] == 0), nodes["threshold"], np.nan),
        counts=growth.counts[order],
        searched=nodes["searched"].copy(),
        first_scores=offsets_of(nodes["n_scores"]),
        scores=growth.scores.take(ranges(nodes["first_score"], nodes["n_scores"])),
    )


def grow_tree(columns: Columns, labels: IntArray, weights: FloatArray, k: int, settings: TreeSettings) -> TreeNodes:
    """Return the tree of the rows that have any weight, of which there must be one."""
    sorting = _sorting(columns, labels, weights)
    limits = _limits(settings, columns.levels, sorting.entries)
    tally, scan = _room_to_search(columns, len(labels), k)
    arrays = np.zeros(1024, state.NODE), np.zeros((1024, k)), np.zeros(4096, state.SCORE)
    growth = Growth(*arrays, np.array([1, 0]), np.zeros(2, state.CURSOR))
    root = growth.nodes[0]
    root["attribute"] = -1
    root["child"] = -1
    root["stop"] = len(sorting.entries)
    growth = _walk(
        growth, columns, sorting, lambda current: grow(columns, limits, current, sorting, tally, scan, _WORK)
    )
    if settings.prunes:
        sorting = _sorting(columns, labels, weights)
        growth = _walk(
            growth, columns, sorting, lambda current: prune(columns, limits, current, sorting, scan.known, _WORK)
        )
    return _finished(growth, columns.levels)
