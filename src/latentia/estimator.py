"""What every scikit-learn face has in common."""

import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from latentia.core.progress import Watcher
from latentia.core.random import Seed, resolve_seed
from latentia.core.threads import resolve_threads
from latentia.inference.comparison import Comparison
from latentia.inference.em import Search
from latentia.io.source import PathLike
from latentia.report.progress import shown_progress
from latentia.report.result import FitResult
from latentia.report.text import for_notebook

if TYPE_CHECKING:
    from latentia.report.notebook import Figures

Model = TypeVar("Model")


class Estimator(BaseEstimator, Generic[Model]):
    """Holds a family's model. A subclass's `fit` ends with `_adopt`, and its `report` writes `_result`."""

    random_state: Seed
    n_jobs: int | None
    quiet: bool

    def _describe(self, model: Model) -> None:
        """Set the fitted attributes."""
        raise NotImplementedError

    def _save(self, model: Model, path: PathLike) -> None:
        raise NotImplementedError

    def _result(self, data: Any = None) -> FitResult:
        """Return what the report shows. A subclass adds the keywords of its `report`."""
        raise NotImplementedError

    def _adopt(self, model: Model) -> Self:
        """Become this model's face, and keep nothing of an earlier one."""
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)
        self._model = model
        self._describe(model)
        return self

    def _describe_columns(self, names: Sequence[str], numbered: bool) -> None:
        self.n_features_in_ = len(names)
        if not numbered:
            self.feature_names_in_ = np.array(names, object)

    def _describe_comparison(self, comparison: Comparison | None) -> None:
        self.comparison_ = comparison.table() if comparison else None
        self.recommendation_ = comparison.reason if comparison else None

    @property
    def _fitted(self) -> Model:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)  # which raises scikit-learn's own error, and is slow
        return self._model

    @property
    def _threads(self) -> int:
        return resolve_threads(self.n_jobs)

    def _seed(self, given: Seed = None) -> int:
        return resolve_seed(self.random_state if given is None else given)

    def _progress(self) -> contextlib.AbstractContextManager[Watcher | None]:
        return shown_progress(self.quiet)

    def _write_report(self, result: FitResult, path: PathLike, figures: str | None) -> None:
        from latentia.report.page import write_page

        write_page(result.page(), Path(path), figures)

    def figures(self, data: Any = None, **options: Any) -> "Figures":
        """Return the report's charts by name, as Matplotlib figures. `data` and `options` are those of `report`."""
        from latentia.report.notebook import Figures

        return Figures(self._result(data, **options).page())

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        if not self.__sklearn_is_fitted__():
            return super()._repr_mimebundle_(**options)
        return for_notebook(repr(self), self._result().findings())

    def _repr_html_inner(self) -> str:
        """Serve scikit-learn's `_repr_html_`, for the notebooks that ask for it alone."""
        return self._repr_mimebundle_()["text/html"]

    def save(self, path: PathLike) -> None:
        """Write a model file, which `latentia.load` opens."""
        self._save(self._fitted, path)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")


class EMEstimator(Estimator[Model]):
    """The face of a model that is fitted by a race of EM starts."""

    def _describe_search(self, search: Search) -> None:
        self.n_starts_ = search.n_starts
        self.n_agreed_ = search.n_agreed
        self.n_iter_ = search.n_steps
        self.converged_ = search.converged
        self.trace_ = pd.Series({int(step): value for step, value in search.trace}, dtype=float, name="objective")
