"""How good predictions are: of classes, of their probabilities, and of numbers."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from latentia.core.arrays import FloatArray, IntArray
from latentia.data.known import Known
from latentia.tree.kernels.sizes import LEAST_PROBABILITY

MOST_CURVES = 20  # classes, the commonest, that have an AUC
_ROC_POINTS, _BINS = 200, 10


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


class Bin(NamedTuple):
    """Rows with similar predictions: a point of a calibration plot."""

    weight: float
    predicted: float
    observed: float
    deviation: float  # the standard one, of what was observed


def _bins(predicted: FloatArray, observed: FloatArray, weights: FloatArray, places: IntArray) -> tuple[Bin, ...]:
    found = []
    for place in np.unique(places):
        inside = places == place
        own = weights[inside]
        mean = np.average(observed[inside], weights=own)
        variance = np.average((observed[inside] - mean) ** 2, weights=own)
        expected = np.average(predicted[inside], weights=own)
        found.append(Bin(float(own.sum()), float(expected), float(mean), math.sqrt(variance)))
    return tuple(found)


class Curves(NamedTuple):
    """How well the probability of one class tells it from the others."""

    label: int
    auc: float
    false_rates: tuple[float, ...]  # this and the next are the ROC curve
    true_rates: tuple[float, ...]
    bins: tuple[Bin, ...]  # by tenths of the probability

    @classmethod
    def of(cls, label: int, probabilities: FloatArray, labels: IntArray, weights: FloatArray) -> "Curves":
        """Judge rows of which some have the class and some do not. Equal probabilities are half right."""
        is_own = (labels == label).astype(float)
        places = np.unique(-probabilities, return_inverse=True)[1]
        rates = []
        for side in 1 - is_own, is_own:
            passed = np.append(0, np.bincount(places, weights * side).cumsum())
            rates.append(passed / passed[-1])
        false, true = rates
        auc = float((np.diff(false) * (true[1:] + true[:-1])).sum() / 2)
        kept = np.unique(np.floor((false + true) / 2 * _ROC_POINTS), return_index=True)[1]
        tenths = np.minimum(probabilities * _BINS, _BINS - 1).astype(np.int64)
        points = tuple(false[kept].round(4).tolist()), tuple(true[kept].round(4).tolist())
        return cls(label, auc, *points, _bins(probabilities, is_own, weights, tenths))


class Probabilities(NamedTuple):
    """The part of some rows' probabilities by which they are judged."""

    own: FloatArray  # of each row's true class
    columns: FloatArray  # (rows, the classes that get curves)

    @classmethod
    def of(cls, table: FloatArray, labels: IntArray, shown: IntArray) -> "Probabilities":
        """Take them from a table of all classes. A class that the tree does not know has none."""
        own = table[np.arange(len(table)), np.maximum(labels, 0)]
        return cls(np.where(labels >= 0, own, 0), table[:, shown])


def curved_classes(totals: np.ndarray) -> IntArray:
    """Return the classes that get curves, given the weight of each. Of two, only the rarer needs them."""
    commonest = np.argsort(-totals, kind="stable")[: np.count_nonzero(totals)]
    return commonest[1:] if len(commonest) <= 2 else np.sort(commonest[:MOST_CURVES])


class ProbabilityScores(NamedTuple):
    """How good a tree's probabilities are."""

    log_loss: float
    baseline: float  # the log loss of giving every row the classes' shares
    curves: tuple[Curves, ...]

    @classmethod
    def of(cls, found: Probabilities, shown: IntArray, labels: IntArray, weights: FloatArray) -> "ProbabilityScores":
        """Judge rows that have a class and a weight."""
        log_loss = np.average(-np.log(np.clip(found.own, LEAST_PROBABILITY, 1)), weights=weights)
        totals = np.bincount(np.maximum(labels, -1) + 1, weights)
        shares = totals[totals > 0] / totals.sum()
        curves = (
            Curves.of(label, own, labels, weights) for label, own in zip(shown.tolist(), found.columns.T, strict=True)
        )
        return cls(float(log_loss) + 0.0, float(-(shares * np.log(shares)).sum()) + 0.0, tuple(curves))

    @property
    def are_informative(self) -> bool:
        """Whether the log loss is at least a hundredth below the baseline's."""
        return self.log_loss < 0.99 * self.baseline

    @property
    def auc(self) -> float | None:
        """The mean of the classes' areas under the ROC curve; None if there is only one class."""
        return float(np.mean([own.auc for own in self.curves])) if self.curves else None


class Residuals(NamedTuple):
    """How far predicted numbers lie from the true ones."""

    rmse: float
    mae: float
    baseline: float  # the RMSE of always answering with the mean
    bins: tuple[Bin, ...] = ()  # by tenths of the rows, in order of prediction

    @classmethod
    def of(cls, numbers: FloatArray, predicted: FloatArray, weights: FloatArray, binned: bool = False) -> "Residuals":
        """Judge the rows that have a number and a weight."""
        kept = ~np.isnan(numbers) & (weights > 0)
        numbers, predicted, weights = numbers[kept], predicted[kept], weights[kept]
        shares = weights / weights.sum()
        errors = numbers - predicted
        shifted = numbers - numbers[0]  # so that equal numbers have a variance of exactly 0
        variance = (shares * (shifted - (shares * shifted).sum()) ** 2).sum()
        bins: tuple[Bin, ...] = ()
        if binned:
            places = np.unique(predicted, return_inverse=True)[1]
            sizes = np.bincount(places, shares)
            tenths = ((sizes.cumsum() - sizes / 2) * _BINS).astype(np.int64)
            bins = _bins(predicted, numbers, weights, tenths[places])
        rmse = math.sqrt((shares * errors**2).sum())
        return cls(rmse, float((shares * np.abs(errors)).sum()), math.sqrt(variance), bins)

    @property
    def r2(self) -> float:
        """The share of the variance that is explained. With no variance, 1 if there is no error either, and else 0."""
        if not self.baseline:
            return float(self.rmse == 0)
        return 1 - min(self.rmse / self.baseline, 1e100) ** 2
