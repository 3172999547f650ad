"""What the scikit-learn faces of the two kinds of tree share: all but the target."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from latentia.core.arrays import IntArray
from latentia.core.errors import InputError, warn_caller, whole_number
from latentia.data.dataset import Dataset, as_dataset, sheet_of
from latentia.data.frames import as_array
from latentia.data.known import Known
from latentia.data.sheet import Sheet
from latentia.estimator import Estimator
from latentia.io.foreign import as_pandas
from latentia.io.source import PathLike
from latentia.report.result import FitResult
from latentia.tree.explaining import paths, picture, tables, wording
from latentia.tree.learning.settings import TreeSettings
from latentia.tree.learning.validation import ValidationSettings
from latentia.tree.model import ClassWeight, TreeModel, fit_model
from latentia.tree.predicting import Values
from latentia.tree.sources import Measured, learn_rows, match_rows
from latentia.tree.storage import save_tree

TableLike: TypeAlias = Dataset | pd.DataFrame | ArrayLike


class TreeEstimator(Estimator[TreeModel]):
    """A fitted tree, to be read, drawn and reported."""

    categorical: Sequence[str | int] | None
    numeric: Sequence[str | int] | None

    def _truth(self, sheet: Sheet, y: ArrayLike | None, sample_weight: ArrayLike | None) -> Known | Measured | None:
        """Return the target that is given, or else the table's column of its name."""
        raise NotImplementedError

    def _training_sheet(self, X: TableLike, y: ArrayLike | None) -> Sheet:
        sheet = sheet_of(X, numeric=self.numeric, categorical=self.categorical)
        if y is not None and sheet.role("target") is not None:
            raise InputError("The Dataset has its target, so give no y.")
        return sheet

    def _grow(
        self, sheet: Sheet, truth: Known | Measured, settings: TreeSettings, class_weight: ClassWeight = None
    ) -> Self:
        plan = ValidationSettings(seed=self._seed(), threads=self._threads)
        model = fit_model(*learn_rows(sheet), truth, settings, class_weight, plan)
        warn_caller(model.warnings)
        return self._adopt(model)

    def _describe(self, model: TreeModel) -> None:
        tree = model.tree
        self.shrinkage_ = tree.shrinkage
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

    def apply(self, X: TableLike) -> IntArray:
        """Return each row's leaf, or the node at which it meets a gap or an unseen level."""
        return self._fitted.predictor.ends(self._values(X), self._threads)

    def rules(self) -> list[wording.Rule]:
        """Return a sentence for each leaf, with the attributes `node`, `conditions` and `support`.

        A rule of a class also has `label`, `probability` and `accuracy`, and one of a number `value` and `deviation`.
        """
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
        """Return the gain of each attribute that could split a node: in bits, or as a share of the node's variance."""
        node = self._fitted.node(node)
        return tables.gain_table(self._model, node, node + 1).drop(columns="node").set_index("attribute")

    def node_table(self) -> pd.DataFrame:
        """Return a row for each node, with its condition, its test and its answer."""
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

        Cross-validation needs `data`, or its path, and the target: as `y`, or in a column named as `y` was in `fit`.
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
            if truth := self._truth(sheet, y, sample_weight):
                with self._progress() as watch:
                    model = model.validated(
                        rows, truth, ValidationSettings(folds=10, seed=self._seed(), threads=self._threads, watch=watch)
                    )
            else:
                warn_caller(["The data has no target, so the report has no cross-validation. Pass it as y."])
        return TreeResult(model)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags
