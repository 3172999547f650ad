"""How often a tree is right: on given rows, and by stratified cross-validation."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from latentia.core.arrays import FloatArray, IntArray
from latentia.core.errors import InputError, whole_number
from latentia.core.progress import Progress, Watcher
from latentia.core.threads import thread_map
from latentia.data.known import Known
from latentia.tree.kernels.state import Columns
from latentia.tree.learning.growing import TreeSettings, grow_tree
from latentia.tree.predicting import Predictor


class Confusion(NamedTuple):
    """The weight of each pair of a true and a predicted class that occurs. True class k is any unknown one."""

    actual: IntArray
    predicted: IntArray
    weights: FloatArray

    @classmethod
    def of(cls, known: Known, predicted: IntArray) -> "Confusion":
        """Count the rows that have a class and a weight."""
        kept = (known.labels != -1) & (known.weights > 0)
        k = len(known.classes)
        pairs = (np.where(known.labels < 0, k, known.labels).astype(np.int64) * k + predicted)[kept]
        if k * k > len(pairs):
            found, pairs = np.unique(pairs, return_inverse=True)
        else:
            found = np.arange(k * k + k)
        weights: np.ndarray = np.bincount(pairs, known.weights[kept], len(found))
        return cls(found[weights > 0] // k, found[weights > 0] % k, weights[weights > 0])

    @property
    def error(self) -> float:
        """The share of the weight that got a wrong class."""
        return float(self.weights[self.actual != self.predicted].sum() / self.weights.sum())

    @property
    def accuracy(self) -> float:
        """The share of the weight that got its class."""
        return 1 - self.error

    @property
    def baseline(self) -> float:
        """The accuracy of always answering with the commonest class."""
        return float(np.bincount(self.actual, self.weights).max() / self.weights.sum())

    def by_class(self, k: int) -> tuple[np.ndarray, ...]:
        """Return each class's weight, the weight predicted as it, and the weight rightly so."""
        right = self.weights * (self.actual == self.predicted)
        return (
            np.bincount(self.actual, self.weights, k)[:k],
            np.bincount(self.predicted, self.weights, k),
            np.bincount(self.predicted, right, k),
        )

    def matrix(self, shown: Sequence[int]) -> FloatArray:
        """Return the table of some classes, in order, with a row for each true one."""
        kept = np.isin(self.actual, shown) & np.isin(self.predicted, shown)
        table = np.zeros((len(shown), len(shown)))
        cells = np.searchsorted(shown, self.actual[kept]), np.searchsorted(shown, self.predicted[kept])
        table[cells] = self.weights[kept]
        return table


class Validation(NamedTuple):
    """The result of predicting each fold by a tree grown on the others."""

    confusion: Confusion
    accuracies: tuple[float, ...]  # of the folds
    seed: int

    @property
    def standard_error(self) -> float:
        """The standard deviation of the folds' accuracies, over the root of their number."""
        return float(np.std(self.accuracies, ddof=1) / np.sqrt(len(self.accuracies)))


@dataclasses.dataclass(frozen=True)
class ValidationSettings:
    """How to run a fit and its cross-validation, of which there is none with 0 folds."""

    folds: int = 0
    seed: int = 0
    threads: int = 1
    watch: Watcher | None = None

    def __post_init__(self) -> None:
        if whole_number(self.folds, "The number of folds", 0) == 1:
            raise InputError("The number of folds must be at least 2, or 0 for no cross-validation.")


def cross_validate(
    columns: Columns,
    values: Sequence[np.ndarray],
    known: Known,
    weights: FloatArray,
    settings: TreeSettings,
    plan: ValidationSettings,
) -> Validation | None:
    """Deal each class's rows out to the folds at random. `weights` are for growing, and `known.weights` for judging."""
    rows = np.random.default_rng(plan.seed).permutation(np.flatnonzero(weights))
    rows = rows[known.labels[rows].argsort(kind="stable")]
    n_folds = min(plan.folds, len(rows))
    if n_folds < 2:
        return None
    predicted = np.zeros(len(weights), np.int64)
    accuracies: list[float] = []

    def judge(fold: int) -> float:
        held = np.sort(rows[fold::n_folds])
        others = weights.copy()
        others[held] = 0
        tree = grow_tree(columns, known.labels, others, len(known.classes), settings)
        predicted[held] = Predictor(tree, columns.levels.tolist()).labels([column[held] for column in values])
        return float(np.average(predicted[held] == known.labels[held], weights=known.weights[held]))

    for first in range(0, n_folds, plan.threads):
        accuracies += thread_map(judge, range(first, min(first + plan.threads, n_folds)), plan.threads)
        if plan.watch:
            plan.watch(Progress("Cross-validating", len(accuracies), n_folds, minor=True, unit="folds"))
    judged = known._replace(weights=np.where(weights > 0, known.weights, 0))
    return Validation(Confusion.of(judged, predicted), tuple(accuracies), plan.seed)
