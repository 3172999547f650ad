"""Judging a tree's settings on rows that it has not seen, by stratified cross-validation.

Each fold's tree chooses its own size and shrinkage from its own rows, so the rows that judge it have had no say.
"""

import dataclasses
from typing import NamedTuple

import numpy as np

from latentia.core.arrays import FloatArray, IntArray
from latentia.core.errors import InputError, whole_number
from latentia.core.progress import Progress, Watcher
from latentia.core.threads import thread_map
from latentia.data.known import Known
from latentia.tree.learning.data import TrainingData
from latentia.tree.learning.folds import Fold, deal
from latentia.tree.learning.scoring import Confusion, Probabilities, ProbabilityScores, Residuals, curved_classes
from latentia.tree.learning.selection import learn_tree
from latentia.tree.learning.settings import TreeSettings
from latentia.tree.predicting import Predictor
from latentia.tree.structure import likeliest


class Validation(NamedTuple):
    """The result of predicting each fold by a tree grown on the others."""

    judged: Confusion | Residuals
    fold_scores: tuple[float, ...]  # the accuracy of each, or its RMSE
    seed: int
    probabilities: ProbabilityScores | None = None

    @property
    def standard_error(self) -> float:
        """The standard deviation of the folds' scores, over the root of their number."""
        return float(np.std(self.fold_scores, ddof=1) / np.sqrt(len(self.fold_scores)))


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


class _Predicted(NamedTuple):
    """A fold, and what the tree of the other folds makes of it."""

    fold: Fold
    answers: np.ndarray  # classes or numbers
    probabilities: Probabilities


def _joined(parts: list[_Predicted]) -> tuple[IntArray, FloatArray, np.ndarray]:
    """Return the rows of all folds, their weights and their answers."""
    rows = np.concatenate([part.fold.rows for part in parts])
    weights = np.concatenate([part.fold.weights for part in parts])
    return rows, weights, np.concatenate([part.answers for part in parts])


def _judge_numbers(numbers: FloatArray, parts: list[_Predicted], seed: int) -> Validation:
    rows, weights, answers = _joined(parts)
    errors = (Residuals.of(numbers[part.fold.rows], part.answers, part.fold.weights).rmse for part in parts)
    return Validation(Residuals.of(numbers[rows], answers, weights, binned=True), tuple(errors), seed)


def _judge_classes(data: TrainingData, parts: list[_Predicted], shown: IntArray, seed: int) -> Validation:
    rows, weights, answers = _joined(parts)
    labels = data.labels[rows]
    confusion = Confusion.of(Known(range(len(data.class_weights)), labels, weights), answers)
    accuracies = (np.average(part.answers == data.labels[part.fold.rows], weights=part.fold.weights) for part in parts)
    own = np.concatenate([part.probabilities.own for part in parts])
    columns = np.concatenate([part.probabilities.columns for part in parts])
    scores = ProbabilityScores.of(Probabilities(own, columns), shown, labels, weights)
    return Validation(confusion, tuple(map(float, accuracies)), seed, scores)


def cross_validate(
    data: TrainingData, weights: FloatArray, settings: TreeSettings, plan: ValidationSettings
) -> Validation | None:
    """Return the judgement, unless there are too few rows for two folds. The classes' weights only shape the trees."""
    folds = deal(data, weights, plan.folds, plan.seed)
    if folds.n_folds < 2:
        return None
    shown = curved_classes(np.bincount(np.maximum(data.labels, 0), weights))

    def predict(number: int) -> _Predicted:
        fold = folds.fold(number)
        tree = learn_tree(data, folds.without(fold), settings, plan.seed, keeps_scores=False)[0]
        estimates = Predictor(tree, data.levels).estimates(data.values_of(fold.rows))
        answers = likeliest(estimates) if data.numbers is None else estimates[:, 0]
        return _Predicted(fold, answers, Probabilities.of(estimates, data.labels[fold.rows], shown))

    parts: list[_Predicted] = []
    for first in range(0, folds.n_folds, plan.threads):
        parts += thread_map(predict, range(first, min(first + plan.threads, folds.n_folds)), plan.threads)
        if plan.watch:
            plan.watch(Progress("Cross-validating", len(parts), folds.n_folds, minor=True, unit="folds"))
    if data.numbers is None:
        return _judge_classes(data, parts, shown, plan.seed)
    return _judge_numbers(data.numbers, parts, plan.seed)
