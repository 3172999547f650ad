"""Choosing a tree's size and its shrinkage by cross-validation.

Each fold's tree is judged on the rows that it lacks, at every pruning and every shrinkage of a grid. The tree that is
kept is the smallest whose loss is within a standard error of the best.
"""

import dataclasses
import math
from typing import NamedTuple

import numpy as np

from latentia.core.arrays import FloatArray, IntArray
from latentia.core.threads import thread_map
from latentia.tree.kernels.sizes import HeldOut, Tests, Waiting, find_steps, held_out_losses
from latentia.tree.learning.data import TrainingData
from latentia.tree.learning.folds import Fold, Folds, deal
from latentia.tree.learning.growing import grow_tree
from latentia.tree.learning.settings import J48_CONFIDENCE, TreeSettings
from latentia.tree.predicting import Predictor
from latentia.tree.structure import TreeNodes

N_FOLDS = 10
FEW_ROWS = 50  # under this, the folds of classes are too small to tell trees apart
_USUAL_SHRINKAGE = 1.0  # where none can be learned
_ENOUGH_CASES, _ENOUGH_IN_MINORITY = 10_000, 2_000  # held out, after which further folds are not grown
_MOST_CASES, _MOST_FOR_SHRINKAGE = 200_000, 50_000  # in all the folds; the latter if the size is not to be chosen
_SHRINKAGES = tuple(2.0**power for power in range(-2, 11))  # rows
_N_PENALTIES, _LEAST_PENALTY = 100, 0.05  # the latter in units of one row's loss at the root


class Selection(NamedTuple):
    """The cross-validation that chose a tree. Its least loss is flattered by being the least."""

    n_folds: int  # that were grown, of `N_FOLDS`
    seed: int
    leaves: tuple[int, ...]  # of each pruning that was tried
    losses: tuple[float, ...]  # log loss, or squared error as a share of the variance
    error: float  # the standard error of the least
    share: float = 1.0  # of the table's weight that the folds had


def pruning_steps(tree: TreeNodes, penalties: FloatArray) -> IntArray:
    """Return the first of some falling penalties, for a unit of weight, that leaves each node its children."""
    removed = tree.weights / tree.weights[0] * tree.drops
    tests = Tests(np.flatnonzero(tree.attributes >= 0), tree.parents, removed, np.diff(tree.firsts) - 1)
    steps = np.full(len(tree), len(penalties))
    find_steps(tests, penalties, np.empty(len(tree)), steps)
    return steps


def _prunings(tree: TreeNodes) -> tuple[FloatArray, IntArray]:
    """Return a penalty for each distinct pruning, from the middle of those that give it, and the pruning's leaves."""
    least = min(_LEAST_PENALTY / tree.weights[0], 1e-3)
    grid = tree.impurities[0] * np.geomspace(1, least, _N_PENALTIES)
    added = np.bincount(pruning_steps(tree, grid), np.maximum(np.diff(tree.firsts) - 1, 0), len(grid) + 1)[:-1]
    leaves, firsts, lengths = np.unique(1 + added.cumsum().astype(int), return_index=True, return_counts=True)
    penalties = grid[firsts + lengths // 2]
    if leaves[0] == 1:
        penalties[0] = 2 * grid[0]  # so that every fold's tree is a leaf too
    return penalties, leaves


class _Trial:
    """A fold's tree, ready to be judged on the rows that it lacks."""

    def __init__(self, data: TrainingData, tree: TreeNodes, fold: Fold, penalties: FloatArray | None, unit: float):
        labels = data.labels[fold.rows].astype(np.int64)
        is_judged = tree.counts[0, labels] > 0  # a class that the tree has never met tells nothing of its size
        rows = fold.rows[is_judged]
        self.labels = labels[is_judged]
        self.n_cases = fold.n_cases[is_judged]
        self.weights = fold.weights[is_judged] * data.class_weights[self.labels]
        self._branches, matrix = Predictor(tree, data.levels).laid_out(data.values_of(rows))
        targets = np.zeros(0) if data.numbers is None else data.numbers[rows]
        self._held = HeldOut(matrix, self.labels, targets, self.weights, unit)
        if penalties is None:  # one step, which has all the tests
            self._steps: IntArray = (tree.attributes < 0).astype(np.int64)
        else:
            self._steps = pruning_steps(tree, penalties)

    def losses(self, shrinkage: float, n_steps: int) -> tuple[FloatArray, FloatArray]:
        """Return the total loss of each of the first prunings, and each row's loss at the last of them."""
        room = len(self._steps)
        waiting = Waiting(np.empty(room, np.int64), np.empty(room), np.empty(room), np.empty(n_steps))
        totals = np.zeros(n_steps)
        last = np.empty(len(self.weights))
        held_out_losses(self._branches, self._steps, shrinkage, self._held, waiting, totals, last)
        return totals, last


def _most_cases(data: TrainingData, weights: FloatArray, settings: TreeSettings) -> int:
    """Return the size of the sample that stands for a very large table. It is larger if nearly all have one class."""
    by_class = np.bincount(np.maximum(data.labels, 0), weights)
    minority = 1 - by_class.max() / by_class.sum()
    most = _MOST_CASES if settings.prunes_by_loss else _MOST_FOR_SHRINKAGE
    return max(most, int(N_FOLDS * _ENOUGH_IN_MINORITY / minority)) if minority > 0 else most


def _folds_to_grow(data: TrainingData, folds: Folds) -> list[Fold]:
    """A large table holds out enough cases in a few folds, unless nearly all are of one class."""
    by_class = np.bincount(data.labels[folds.cases])
    share = _ENOUGH_CASES / by_class.sum()
    if data.numbers is None:
        share = max(share, _ENOUGH_IN_MINORITY / max(by_class.sum() - by_class.max(), 1))
    n_folds = min(math.ceil(share * N_FOLDS), folds.n_folds) if folds.n_folds > 1 else 0
    return list(map(folds.fold, range(n_folds)))


def _standard_error(trials: list[_Trial], shrinkage: float, step: int) -> float:
    """Return the standard error of one pruning's mean loss.

    Every fold has the classes in the same shares, so only the differences within a class count.
    """
    losses = np.concatenate([trial.losses(shrinkage, step + 1)[1] for trial in trials])
    labels = np.unique(np.concatenate([trial.labels for trial in trials]), return_inverse=True)[1]
    n_cases = np.concatenate([trial.n_cases for trial in trials])
    weights = np.concatenate([trial.weights for trial in trials])
    shares = weights / weights.sum()
    means = np.bincount(labels, shares * losses) / np.bincount(labels, shares)
    return math.sqrt((shares**2 / n_cases * (losses - means[labels]) ** 2).sum())


def _shrunk(tree: TreeNodes, shrinkage: float | None) -> TreeNodes:
    return dataclasses.replace(tree, shrinkage=_USUAL_SHRINKAGE if shrinkage is None else float(shrinkage))


def _shrinkages(data: TrainingData, given: float | None) -> tuple[float, ...]:
    """Return those to try. A mean may go unshrunk, but no probability may be 0."""
    if given is not None:
        return (float(given),)
    return _SHRINKAGES if data.numbers is None else (0.0, *_SHRINKAGES[2:])


def learn_tree(
    data: TrainingData,
    weights: FloatArray,
    settings: TreeSettings,
    seed: int,
    threads: int = 1,
    keeps_scores: bool = True,
) -> tuple[TreeNodes, Selection | None]:
    """Grow a tree, and choose whichever of its size and its shrinkage the settings leave open."""
    given = settings.fixed_shrinkage
    is_small = data.numbers is None and max(weights.sum(), np.count_nonzero(weights)) < FEW_ROWS
    if is_small:
        settings = dataclasses.replace(settings, confidence=settings.confidence or J48_CONFIDENCE)
    if is_small or (given is not None and not settings.prunes_by_loss):
        return _shrunk(grow_tree(data, weights, settings, keeps_scores), given), None

    folds = deal(data, weights, N_FOLDS, seed, _most_cases(data, weights, settings))
    held = _folds_to_grow(data, folds)

    def grow(fold: Fold | None) -> TreeNodes:
        if fold is None:
            return grow_tree(data, weights, settings, keeps_scores)
        return grow_tree(data, folds.without(fold), settings, keeps_scores=False)

    tree, *fold_trees = thread_map(grow, [None, *held], threads)
    if len(tree) == 1:
        return _shrunk(tree, given), None
    penalties, leaves = _prunings(tree) if settings.prunes_by_loss else (None, np.array([len(tree.leaves)]))
    unit = math.sqrt(tree.impurities[0])
    share = round(float(folds.weights.sum() / weights.sum()), 9) or 1.0
    fold_penalties = None if penalties is None else penalties / share  # a leaf costs a sample as much as the table
    trials = [_Trial(data, own, fold, fold_penalties, unit) for own, fold in zip(fold_trees, held, strict=True)]
    total = sum(trial.weights.sum() for trial in trials)
    if not total:
        return _shrunk(tree, given), None

    def mean_losses(shrinkage: float) -> FloatArray:
        return np.sum([trial.losses(shrinkage, len(leaves))[0] / total for trial in trials], axis=0)

    shrinkages = _shrinkages(data, given)
    table = np.array(thread_map(mean_losses, shrinkages, threads)).round(12)  # so that rounding breaks no tie
    best_shrinkage, best = divmod(int(table.argmin()), len(leaves))
    losses = table.min(axis=0)
    error = _standard_error(trials, shrinkages[best_shrinkage], best)
    chosen = int(np.argmax(losses <= losses[best] + error))
    if penalties is not None:
        tree = tree.pruned(pruning_steps(tree, penalties) <= chosen)
    selection = Selection(len(held), seed, tuple(leaves.tolist()), tuple(losses.tolist()), error, share)
    return _shrunk(tree, shrinkages[int(table[:, chosen].argmin())]), selection
