"""`DecisionTree`, the scikit-learn face of trees."""

import dataclasses
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.exceptions import DataConversionWarning
from sklearn.utils import Tags

from latentia.core.arrays import FloatArray, IntArray, sample_weights
from latentia.core.errors import InputError, warn_caller, whole_number
from latentia.core.parameters import parameter
from latentia.core.random import Seed
from latentia.data.dataset import Dataset, as_dataset, sheet_of
from latentia.data.frames import as_array
from latentia.data.known import Known, given_known
from latentia.data.sheet import Sheet
from latentia.data.weights import weights_of
from latentia.estimator import Estimator
from latentia.io.foreign import as_pandas
from latentia.io.source import PathLike
from latentia.report.result import FitResult
from latentia.tree.explaining import paths, picture, tables, wording
from latentia.tree.learning.growing import TreeSettings
from latentia.tree.learning.validation import Confusion, ValidationSettings
from latentia.tree.model import ClassWeight, TreeModel, fit_model
from latentia.tree.predicting import Values
from latentia.tree.sources import is_measurement, learn_rows, match_known, match_rows, read_known
from latentia.tree.storage import save_tree

TableLike: TypeAlias = Dataset | pd.DataFrame | ArrayLike


def _known(y: ArrayLike | None, weights: FloatArray) -> Known:
    """Read the classes. scikit-learn's checks fix some of the wording."""
    if y is None:
        raise InputError("DecisionTree requires y to be passed, but the target y is None.")
    y = as_pandas(y)
    if isinstance(y, pd.DataFrame) and y.shape[1] == 1:
        y = y.iloc[:, 0]
    elif isinstance(y, np.ndarray) and y.shape[1:] == (1,):
        warnings.warn("A column-vector y was passed when a 1d array was expected.", DataConversionWarning, 3)
    known = given_known(y, weights)
    classes = known.classes
    if not len(classes):
        raise InputError("Input y contains NaN or None in every row. A tree learns from rows with a class.")
    if classes.dtype.kind == "f" and np.isinf(classes).any():
        raise InputError("Input y contains infinity, which is no class. Use NaN for a gap.")
    if classes.dtype.kind == "f" and is_measurement(classes, len(weights)):
        raise InputError(
            f"Unknown label type: continuous. y is a number with {len(classes):,} values, and a tree predicts classes. "
            "Cut it into ranges (pandas.cut), or pass it as text to make each value a class."
        )
    return known


class DecisionTree(ClassifierMixin, Estimator[TreeModel]):
    """A decision tree by C4.5 or ID3, on a `Dataset`, a DataFrame or an array of categories, numbers and gaps.

    - `algorithm`: "c4.5" chooses by gain ratio, tests a number again lower down, and prunes. "id3" chooses by
      information gain, tests each attribute at most once on a path, and does not prune.
    - `max_depth`: the most tests on a path.
    - `min_samples_leaf`: the rows, or weight, that at least two branches of a test must have. By default 2 for
      C4.5 and 1 for ID3. `min_weight_fraction_leaf` asks the same as a share of all the weight.
    - `reuse_numbers`, `prune`: override the algorithm's choice.
    - `confidence`: of the pruning's estimate of the error; lower prunes more.
    - `class_weight`: "balanced", or a dict from class to weight. Weights count as rows.
    - `categorical`, `numeric`: columns, by name or place, to take as such. Otherwise numbers are numbers.
    - `random_state`: only deals the folds of the report. Growing a tree involves no chance.
    - `quiet`: show no progress bar.

    After `fit` there are `classes_`, `n_leaves_`, `n_nodes_`, `depth_`, `entropy_`, `training_error_` and
    `feature_importances_`. Nodes are numbered level by level from the root, 0.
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
        confidence: float = 0.25,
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
        settings = TreeSettings(**{field.name: getattr(self, field.name) for field in dataclasses.fields(TreeSettings)})
        sheet = sheet_of(X, numeric=self.numeric, categorical=self.categorical)
        if isinstance(X, Dataset) and y is None:
            known = read_known(sheet, sample_weight)
        elif sheet.role("target") is not None:
            raise InputError("The Dataset has its target, so give no y.")
        else:
            known = _known(y, weights_of(sheet, sample_weight))
        model = fit_model(
            *learn_rows(sheet), known, settings, self.class_weight, ValidationSettings(threads=self._threads)
        )
        warn_caller(model.warnings)
        return self._adopt(model)

    def _describe(self, model: TreeModel) -> None:
        tree = model.tree
        self.classes_ = model.classes
        self.entropy_ = float(tree.entropies[0])
        self.training_error_ = model.training.error
        self.n_leaves_ = len(tree.leaves)
        self.n_nodes_ = len(tree)
        self.depth_ = int(tree.depths[-1])
        importances = dict(zip(model.attributes, tree.importances(len(model.attributes)), strict=True))
        self.feature_importances_ = np.array([importances.get(name, 0.0) for name in model.schema.columns])
        self._describe_columns(model.schema.columns, model.schema.numbered)

    def _values(self, X: TableLike) -> Values:
        model = self._fitted
        if type(X) is np.ndarray and X.dtype.kind in "iuf" and X.size and X.shape[1:] == (model.plain_width,):
            return X
        rows = match_rows(sheet_of(X, model.schema.columns), model.schema, model.predictor.used, type(self).__name__)
        warn_caller(rows.warnings)
        return rows.values

    def predict_proba(self, X: TableLike) -> FloatArray:
        """Return each row's distribution of classes, in the order of `classes_`."""
        return self._fitted.predictor.shares(self._values(X), self._threads)

    def predict(self, X: TableLike) -> np.ndarray:
        """Return each row's most probable class. Of a DataFrame, only the columns that the tree tests are needed."""
        labels = self._fitted.predictor.labels(self._values(X), self._threads)
        return self.classes_.take(labels)

    def apply(self, X: TableLike) -> IntArray:
        """Return each row's leaf, or the node at which it meets a gap or an unseen level."""
        return self._fitted.predictor.ends(self._values(X), self._threads)

    def _true_classes(self, sheet: Sheet, y: ArrayLike | None, sample_weight: ArrayLike | None) -> Known | None:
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
            known = self._true_classes(sheet_of(X, self._model.schema.columns), y, sample_weight)
        else:
            known = self._model.matched(_known(y, sample_weights(sample_weight, len(labels))))
        if known is None:
            raise InputError(f"The data has no classes. Name their column with {parameter('target')}, or give y.")
        return Confusion.of(known, labels).accuracy

    def rules(self) -> list[wording.Rule]:
        """Return a sentence for each leaf, with the attributes `conditions`, `label`, `support`, `accuracy`, `node`."""
        return wording.rules(self._fitted)

    def explain(self, row: Mapping[str, object] | pd.Series | TableLike) -> str:
        """Return the path of one row, in words. It is a dict, a Series, a list of values or a table of one row."""
        model = self._fitted
        row = as_pandas(row)
        if isinstance(row, Mapping | pd.Series):
            row = pd.DataFrame([dict(row)])
        elif not isinstance(row, pd.DataFrame):
            row = np.atleast_2d(as_array(row))
        if len(row) != 1:
            raise InputError(f"explain takes one row, not {len(row):,}.")
        return "\n".join(paths.explain(model, self._values(row), 0)["steps"])

    def gains(self, node: int = 0) -> pd.DataFrame:
        """Return the gain, in bits, of each attribute that could split a node, and what C4.5 makes of it."""
        node = self._fitted.node(node)
        return tables.gain_table(self._model, node, node + 1).drop(columns="node").set_index("attribute")

    def node_table(self) -> pd.DataFrame:
        """Return a row for each node, with its condition, its test and its counts."""
        return tables.node_table(self._fitted)

    def to_text(self, max_nodes: int | None = None) -> str:
        """Return the tree as indented lines, each after its node's number."""
        most = None if max_nodes is None else whole_number(max_nodes, "max_nodes", 1)
        return "\n".join(wording.outline(self._fitted, self._model.tree.top(most)))

    def to_dot(self) -> str:
        """Return the tree in Graphviz's language."""
        return picture.to_dot(self._fitted)

    def plot(self, path: PathLike | None = None, max_nodes: int | None = None) -> picture.Picture:
        """Return the drawing as SVG, which a notebook shows, and save it if given a .svg, .png or .dot path.

        Of a large tree, the part with the most rows is drawn: `max_nodes`, or by default what fits a page.
        """
        return picture.plot(self._fitted, None if path is None else Path(path), max_nodes)

    def _save(self, model: TreeModel, path: PathLike) -> None:
        save_tree(model, path)

    def report(
        self,
        path: PathLike,
        data: TableLike | PathLike | None = None,
        y: ArrayLike | None = None,
        *,
        sample_weight: ArrayLike | None = None,
        figures: str | None = None,
    ) -> None:
        """Write the report as one HTML file.

        Cross-validation needs `data`, or its path, and the classes: as `y`, or in a column named as `y` was in `fit`.
        """
        self._write_report(self._result(data, y, sample_weight), path, figures)

    def _result(
        self,
        data: TableLike | PathLike | None = None,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> FitResult:
        from latentia.tree.result import TreeResult

        model = self._fitted
        if data is not None:
            sheet = sheet_of(as_dataset(data), model.schema.columns)
            rows = match_rows(sheet, model.schema, range(len(model.attributes)))
            if known := self._true_classes(sheet, y, sample_weight):
                with self._progress() as watch:
                    model = model.validated(
                        rows, known, ValidationSettings(folds=10, seed=self._seed(), threads=self._threads, watch=watch)
                    )
            else:
                warn_caller(["The data has no classes, so the report has no cross-validation. Pass them as y."])
        return TreeResult(model)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


def wrap(model: TreeModel) -> DecisionTree:
    """Return a fitted estimator whose parameters would fit this model again."""
    weights = dict(zip(model.classes.tolist(), model.class_weights.tolist(), strict=True))
    return DecisionTree(
        **dataclasses.asdict(model.settings),
        class_weight=weights if set(weights.values()) != {1} else None,
        categorical=[variable.name for variable in model.schema.variables if variable.levels] or None,
    )._adopt(model)
