"""`DecisionTree` and `RegressionTree`, the scikit-learn faces of trees."""

import dataclasses
import warnings
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.exceptions import DataConversionWarning

from latentia.core.arrays import FloatArray, sample_weights
from latentia.core.errors import InputError, one_of
from latentia.core.parameters import parameter
from latentia.core.random import Seed
from latentia.data.dataset import Dataset, sheet_of
from latentia.data.frames import as_array
from latentia.data.known import Known, given_known
from latentia.data.sheet import LARGEST, Sheet
from latentia.data.weights import weights_of
from latentia.io.foreign import as_pandas
from latentia.tree.face import TableLike, TreeEstimator
from latentia.tree.learning.scoring import Confusion, Residuals
from latentia.tree.learning.settings import ALGORITHMS, LEAST_SQUARES, TreeSettings
from latentia.tree.model import ClassWeight, TreeModel
from latentia.tree.sources import Measured, is_measurement, match_known, match_measured, read_known, read_measured

_REGRESSION_SETTINGS = (
    "max_depth",
    "min_samples_leaf",
    "min_weight_fraction_leaf",
    "reuse_numbers",
    "prune",
    "shrinkage",
)


def _one_column(y: ArrayLike | None) -> Any:
    """Take a table of one column as that column. scikit-learn's checks fix some of the wording, here and below."""
    if y is None:
        raise InputError("A tree requires y to be passed, but the target y is None.")
    y = as_pandas(y)
    if isinstance(y, pd.DataFrame) and y.shape[1] == 1:
        return y.iloc[:, 0]
    if isinstance(y, np.ndarray) and y.shape[1:] == (1,):
        warnings.warn("A column-vector y was passed when a 1d array was expected.", DataConversionWarning, 4)
    return y


def _measured(y: ArrayLike | None, weights: FloatArray) -> Measured:
    column = _one_column(y)
    name = getattr(column, "name", None)
    if not isinstance(column, pd.Series):
        column = as_array(column)
        column = column[:, 0] if column.shape[1:] == (1,) else column
    if column.shape != weights.shape:
        raise InputError(
            f"y should be a 1d array with a number for each of {len(weights):,} rows; it has the shape {column.shape}."
        )
    if column.dtype.kind in "cmM":
        raise InputError(f"y must hold real numbers, not {column.dtype}. Complex data not supported, nor dates.")
    try:
        numbers = pd.Series(column).to_numpy(float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"y must hold numbers ({error}). DecisionTree predicts classes.") from None
    if np.isnan(numbers).all():
        raise InputError("Input y contains NaN or None in every row. A tree learns from rows with a target.")
    if np.nanmax(np.abs(numbers)) > LARGEST:
        raise InputError(f"Input y contains infinity or a value above {LARGEST:g}. Use NaN for a gap.")
    return Measured(numbers, weights, "" if name is None else str(name))


def _known(y: ArrayLike | None, weights: FloatArray) -> Known:
    known = given_known(_one_column(y), weights)
    classes = known.classes
    if not len(classes):
        raise InputError("Input y contains NaN or None in every row. A tree learns from rows with a class.")
    if classes.dtype.kind == "f" and np.isinf(classes).any():
        raise InputError("Input y contains infinity, which is no class. Use NaN for a gap.")
    if classes.dtype.kind == "f" and is_measurement(classes, len(weights)):
        raise InputError(
            f"Unknown label type: continuous. y is a number with {len(classes):,} values, and a DecisionTree "
            "predicts classes. Use RegressionTree, or pass it as text to make each value a class."
        )
    return known


class DecisionTree(ClassifierMixin, TreeEstimator):
    """A decision tree by C4.5 or ID3, on a `Dataset`, a DataFrame or an array of categories, numbers and gaps.

    - `algorithm`: "c4.5" chooses by gain ratio, tests a number again lower down, and prunes. "id3" chooses by
      information gain, tests each attribute at most once on a path, and does not prune.
    - `max_depth`: the most tests on a path.
    - `min_samples_leaf`: the rows, or weight, that at least two branches of a test must have. By default 2 for
      C4.5 and 1 for ID3. `min_weight_fraction_leaf` asks the same as a share of all the weight.
    - `reuse_numbers`, `prune`: override the algorithm's choice.
    - `confidence`: prune as Weka's J48 does, whose default is 0.25; lower prunes more. Without it, C4.5 keeps the
      smallest tree within a standard error of the best cross-validated log loss.
    - `shrinkage`: the rows that a parent's probabilities count for in its child's. By default it is learned by
      cross-validation, and for ID3 it is 0.
    - `class_weight`: "balanced", or a dict from class to weight. Weights count as rows.
    - `categorical`, `numeric`: columns, by name or place, to take as such. Otherwise numbers are numbers.
    - `random_state`: deals the folds.
    - `quiet`: show no progress bar.

    After `fit` there are `classes_`, `n_leaves_`, `n_nodes_`, `depth_`, `entropy_`, `training_error_`,
    `shrinkage_` and `feature_importances_`. Nodes are numbered level by level from the root, 0.
    """

    def __init__(
        self,
        algorithm: str = "c4.5",
        *,
        max_depth: int | None = None,
        min_samples_leaf: float | None = None,
        min_weight_fraction_leaf: float = 0.0,
        reuse_numbers: bool | None = None,
        prune: bool | None = None,
        confidence: float | None = None,
        shrinkage: float | None = None,
        class_weight: ClassWeight = None,
        categorical: Sequence[str | int] | None = None,
        numeric: Sequence[str | int] | None = None,
        random_state: Seed = 0,
        n_jobs: int | None = -1,
        quiet: bool = False,
    ) -> None:
        self.algorithm = algorithm
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.reuse_numbers = reuse_numbers
        self.prune = prune
        self.confidence = confidence
        self.shrinkage = shrinkage
        self.class_weight = class_weight
        self.categorical = categorical
        self.numeric = numeric
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.quiet = quiet

    def fit(self, X: TableLike, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Grow the tree. Rows whose class is None or NaN are left out, with a warning.

        A `Dataset` brings its own weights, and its target, which is by default its last column.
        """
        one_of(self.algorithm, "algorithm", ALGORITHMS)
        settings = TreeSettings(**{field.name: getattr(self, field.name) for field in dataclasses.fields(TreeSettings)})
        sheet = self._training_sheet(X, y)
        if isinstance(X, Dataset) and y is None:
            known = read_known(sheet, sample_weight)
        else:
            known = _known(y, weights_of(sheet, sample_weight))
        return self._grow(sheet, known, settings, self.class_weight)

    def _describe(self, model: TreeModel) -> None:
        super()._describe(model)
        assert isinstance(model.training, Confusion)
        self.classes_ = model.classes
        self.entropy_ = float(model.tree.impurities[0])
        self.training_error_ = model.training.error

    def predict_proba(self, X: TableLike) -> FloatArray:
        """Return each row's distribution of classes, in the order of `classes_`."""
        return self._fitted.predictor.estimates(self._values(X), self._threads)

    def predict(self, X: TableLike) -> np.ndarray:
        """Return each row's most probable class. Of a DataFrame, only the columns that the tree tests are needed."""
        labels = self._fitted.predictor.labels(self._values(X), self._threads)
        return self.classes_.take(labels)

    def _truth(self, sheet: Sheet, y: ArrayLike | None, sample_weight: ArrayLike | None) -> Known | None:
        """Return the classes that are given, or else those in the table's column of the target's name."""
        model = self._fitted
        weights = weights_of(sheet, sample_weight)
        if y is not None:
            return model.matched(_known(y, weights))
        known = match_known(sheet, sheet.role("target") or model.target, model.classes, model.names)
        return known._replace(weights=weights) if known else None

    def score(self, X: TableLike, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None) -> float:
        """Return the accuracy on the rows that have a class. A `Dataset` may hold the classes itself."""
        labels = self._fitted.predictor.labels(self._values(X), self._threads)
        if isinstance(X, Dataset):
            known = self._truth(sheet_of(X, self._model.schema.columns), y, sample_weight)
        else:
            known = self._model.matched(_known(y, sample_weights(sample_weight, len(labels))))
        if known is None:
            raise InputError(f"The data has no classes. Name their column with {parameter('target')}, or give y.")
        return Confusion.of(known, labels).accuracy


class RegressionTree(RegressorMixin, TreeEstimator):
    """A tree that predicts a number by least squares, from categories, numbers and gaps.

    By default it is the smallest tree within a standard error of the best cross-validated squared error.

    - `max_depth`: the most tests on a path.
    - `min_samples_leaf`: the rows, or weight, that at least two branches of a test must have. By default 2.
      `min_weight_fraction_leaf` asks the same as a share of all the weight.
    - `reuse_numbers`: False tests a number at most once on a path.
    - `prune`: False keeps the whole tree.
    - `shrinkage`: the rows that a parent's estimate counts for in its child's. By default it is learned by
      cross-validation. With 0, a leaf answers with the mean of its rows.
    - `categorical`, `numeric`: columns, by name or place, to take as such. Otherwise numbers are numbers.
    - `random_state`: deals the folds.
    - `quiet`: show no progress bar.

    After `fit` there are `n_leaves_`, `n_nodes_`, `depth_`, `training_rmse_`, `shrinkage_` and
    `feature_importances_`. Nodes are numbered level by level from the root, 0.
    """

    def __init__(
        self,
        *,
        max_depth: int | None = None,
        min_samples_leaf: float | None = None,
        min_weight_fraction_leaf: float = 0.0,
        reuse_numbers: bool | None = None,
        prune: bool | None = None,
        shrinkage: float | None = None,
        categorical: Sequence[str | int] | None = None,
        numeric: Sequence[str | int] | None = None,
        random_state: Seed = 0,
        n_jobs: int | None = -1,
        quiet: bool = False,
    ) -> None:
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.reuse_numbers = reuse_numbers
        self.prune = prune
        self.shrinkage = shrinkage
        self.categorical = categorical
        self.numeric = numeric
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.quiet = quiet

    def fit(self, X: TableLike, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Grow the tree. Rows whose number is None or NaN are left out, with a warning.

        A `Dataset` brings its own weights, and its target, which is by default its last column.
        """
        settings = TreeSettings(LEAST_SQUARES, **{name: getattr(self, name) for name in _REGRESSION_SETTINGS})
        sheet = self._training_sheet(X, y)
        if isinstance(X, Dataset) and y is None:
            measured = read_measured(sheet, sample_weight)
        else:
            measured = _measured(y, weights_of(sheet, sample_weight))
        return self._grow(sheet, measured, settings)

    def _describe(self, model: TreeModel) -> None:
        super()._describe(model)
        assert isinstance(model.training, Residuals)
        self.training_rmse_ = model.training.rmse

    def predict(self, X: TableLike) -> FloatArray:
        """Return each row's number. Of a DataFrame, only the columns that the tree tests are needed."""
        return self._fitted.predictor.numbers(self._values(X), self._threads)

    def _truth(self, sheet: Sheet, y: ArrayLike | None, sample_weight: ArrayLike | None) -> Measured | None:
        weights = weights_of(sheet, sample_weight)
        if y is not None:
            return _measured(y, weights)
        measured = match_measured(sheet, sheet.role("target") or self._fitted.target)
        return measured._replace(weights=weights) if measured else None

    def score(self, X: TableLike, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None) -> float:
        """Return R² on the rows that have a number. A `Dataset` may hold the numbers itself."""
        predicted = self.predict(X)
        if isinstance(X, Dataset):
            measured = self._truth(sheet_of(X, self._model.schema.columns), y, sample_weight)
        else:
            measured = _measured(y, sample_weights(sample_weight, len(predicted)))
        if measured is None:
            raise InputError(f"The data has no target. Name its column with {parameter('target')}, or give y.")
        if not measured.weights[~np.isnan(measured.numbers)].any():
            raise InputError("Every row that has a target has a weight of zero.")
        return Residuals.of(measured.numbers, predicted, measured.weights).r2


def wrap(model: TreeModel) -> DecisionTree | RegressionTree:
    """Return a fitted estimator whose parameters would fit this model again."""
    settings = dataclasses.asdict(model.settings)
    shared: dict[str, Any] = {
        "categorical": [variable.name for variable in model.schema.variables if variable.levels] or None,
        "random_state": model.selection.seed if model.selection else 0,
    }
    if model.is_regression:
        return RegressionTree(**{name: settings[name] for name in _REGRESSION_SETTINGS}, **shared)._adopt(model)
    weights = dict(zip(model.classes.tolist(), model.class_weights.tolist(), strict=True))
    class_weight = weights if set(weights.values()) != {1} else None
    return DecisionTree(**settings, class_weight=class_weight, **shared)._adopt(model)
