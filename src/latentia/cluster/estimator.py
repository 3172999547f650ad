"""`KMeans` and `KMedians`, the scikit-learn faces of clustering."""

import dataclasses
import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import scipy.sparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from latentia.cluster import tables
from latentia.cluster.features import Features, Rows, document_rows, learn_table, learn_text, table_rows
from latentia.cluster.fitting import Settings
from latentia.cluster.kernels.points import finite_range
from latentia.cluster.model import Clustering, Placed, fit_rows, in_input_order, working_centres
from latentia.cluster.selection import distances, recommend
from latentia.cluster.sources import read_rows
from latentia.cluster.storage import save_clustering
from latentia.core.arrays import FloatArray, IntArray, sample_weights
from latentia.core.errors import InputError, one_of, warn_caller
from latentia.core.random import Seed, resolve_seed
from latentia.core.threads import resolve_threads
from latentia.data.columns import Typing, type_columns
from latentia.io.formats import Reading, Table
from latentia.io.source import PathLike
from latentia.text.corpus import Corpus, as_documents, unwrap


def _frame_rows(frame: pd.DataFrame, features: Features | None) -> tuple[Features, Rows]:
    """Take a DataFrame's numbers, as scikit-learn would: none is left out for looking like an id."""
    table = Table(frame.reset_index(drop=True), "The DataFrame", [])
    for name, cells in frame.select_dtypes("floating").items():
        if np.isinf(values := cells.to_numpy(float, na_value=0)).any():
            raise InputError(f"Column {name!r} has infinity at row {np.isinf(values).argmax()}. Mend or drop the row.")
    typing = Typing(numeric=list(frame.select_dtypes(["number", "bool"]).columns))
    found = (features, table_rows(features, table, typing)) if features else None
    features, rows = found or learn_table(table, type_columns(table, typing), typing)
    if not rows.used.all():
        warn_caller([f"{rows.notes[-1]} Their label is -1."])
    single = all(kind == np.float32 for kind in frame.dtypes)
    return features, rows._replace(matrix=rows.matrix.astype(np.float32) if single else rows.matrix, name="")


class _Centres(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):
    n_clusters: Any
    init: Any
    n_init: int | str
    max_iter: int
    tol: float
    random_state: Seed
    empty: str
    local_search: bool
    standardize: bool
    n_jobs: int | None

    def _metric(self) -> str:
        raise NotImplementedError

    def _settings(self, rows: Rows) -> Settings:
        seed, init = resolve_seed(self.random_state), self.init
        starts: Any = self.n_init
        if isinstance(starts, str) and starts == "auto":
            starts = 10 if callable(init) or (str(init) == "random" and not self.local_search) else 1
        if callable(init):
            state = np.random.RandomState(seed % 2**32)
            init = lambda: self.init(rows.matrix, self.n_clusters, random_state=state)  # noqa: E731
        return Settings(
            self._metric(), init, starts, self.max_iter, self.tol, self.empty, bool(self.local_search), seed
        )

    def _rows(self, X: Any, known: Features | None) -> tuple[Features, Rows]:
        if known and known.rules:
            if (documents := as_documents(X, known.text_column)) is None:
                raise InputError("The model was fitted on text, so it takes a Corpus, strings or a table with text.")
            return known, document_rows(known.rules, documents)
        if isinstance(X, Corpus) and not known:
            return learn_text(unwrap(X))
        named = isinstance(X, pd.DataFrame) and X.size and all(isinstance(name, str) for name in X.columns)
        if named and not (known and known.numbered):
            return _frame_rows(X, known)
        try:
            options = {"dtype": [np.float64, np.float32], "order": "C", "ensure_all_finite": False}
            X = validate_data(self, X, reset=not known, accept_sparse="csr", **options)
        except ValueError as error:
            raise InputError(str(error)) from None
        X = scipy.sparse.csr_array(X) if scipy.sparse.issparse(X) else X
        return known or Features(list(map(str, range(X.shape[1]))), numbered=True), Rows.of(X)

    def fit(self, X: Any, y: object = None, sample_weight: Any = None) -> Self:
        """Cluster the rows of an array, a sparse matrix, a DataFrame or a `Corpus`."""
        features, rows = self._rows(X, None)
        weights, settings = sample_weights(sample_weight, len(rows.used)), self._settings(rows)
        if self.standardize:
            finite_range(rows.matrix)
            features = features.standardized(rows.matrix, weights[rows.used])
        sizes = self.n_clusters if np.ndim(self.n_clusters) == 1 else [self.n_clusters]
        model = fit_rows(features, rows, sizes, settings, resolve_threads(self.n_jobs), weights)
        if model.shortfall:
            warnings.warn(model.shortfall, ConvergenceWarning, stacklevel=2)
        return self._adopt(model)

    def _adopt(self, model: Clustering) -> Self:
        self._model, features, deviation = model, model.features, model.deviation
        self.cluster_centers_, self.labels_ = features.original(model.centres), model.labels
        self.inertia_, self.n_iter_, self.n_clusters_, self.sizes_ = model.inertia, model.steps, model.k, model.sizes
        self.total_, self.within_, self.between_ = deviation.total, deviation.within, deviation.between
        self.within_by_cluster_ = deviation.within_by_cluster
        self.comparison_ = tables.trial_table(model.trials) if model.trials else None
        self.recommendation_ = recommend(model.trials).reason if model.trials else None
        self.n_features_in_ = len(features.names)
        self.__dict__.pop("feature_names_in_", None)
        if not features.numbered:
            self.feature_names_in_ = np.array(features.names, object)
        return self

    @property
    def _fitted(self) -> Clustering:
        check_is_fitted(self)
        model, features = self._model, self._model.features
        if np.array_equal(self.cluster_centers_, features.original(model.centres)):
            return model
        centres = working_centres(self.cluster_centers_, model.k, features, model.settings.metric)  # set by the user
        return dataclasses.replace(model, centres=centres)

    def _place(self, X: Any, sample_weight: Any = None) -> Placed:
        model = self._fitted
        rows = self._rows(X, model.features)[1]
        weights = sample_weights(sample_weight, len(rows.used))
        return model.place(rows, resolve_threads(self.n_jobs), weights)

    def predict(self, X: Any) -> IntArray:
        """Return each row's nearest centre, or −1 for a DataFrame's row that has a gap."""
        placed = self._place(X)
        return in_input_order(placed.labels, placed.rows.used, -1)

    def transform(self, X: Any) -> FloatArray:
        """Return each row's distance from each centre."""
        model = self._fitted
        rows = self._rows(X, model.features)[1]
        if not rows.used.all():
            raise InputError(f"Row {rows.used.argmin()} has a gap or no words, and so no distances. Drop such rows.")
        points = model.points(rows)
        return distances(points.matrix, model.centres, points.metric).astype(points.values.dtype)

    def score(self, X: Any, y: object = None, sample_weight: Any = None) -> float:
        """Return minus the J of these rows."""
        placed = self._place(X, sample_weight)
        return -float((placed.costs * placed.points.weights[: len(placed.costs)]).sum())

    def cluster_table(self) -> pd.DataFrame:
        """Return a row for each cluster: its size, its W_j, a description and its centre."""
        return tables.cluster_table(self._fitted)

    def save(self, path: PathLike) -> None:
        """Write a model file, which `latentia.load` opens."""
        save_clustering(self._fitted, path)

    def report(self, path: PathLike, data: Any = None, *, figures: str | None = None) -> None:
        """Write the report as one HTML file. The scatter plot and the example rows need `data`, or its path."""
        from latentia.cluster.report import write_report

        model, placed = self._fitted, None
        if isinstance(data, str | os.PathLike):
            placed = model.place(read_rows(model.features, Path(data), Reading(), Typing()), 1)
        elif data is not None:
            placed = self._place(data)
        write_report(model, placed, Path(path), figures)

    @property
    def _n_features_out(self) -> int:
        return self.n_clusters_

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse, tags.transformer_tags.preserves_dtype = True, ["float64", "float32"]
        return tags


class KMeans(_Centres):
    """k-means: the centres with the least sum of squared distances. It takes scikit-learn's parameters.

    - `n_clusters`: a number, or a list of numbers to compare (see `comparison_` and `recommendation_`).
    - `init`: "k-means++", "random", a function, or centres. From given centres the fit is plain Lloyd.
    - `n_init`: independent starts. With the local search, one is usually enough.
    - `tol`: stop once the centres' squared moves are below this share of the columns' mean variance.
      By default it goes on until no label changes.
    - `metric`: "euclidean", or "cosine" for text and shares, where J is the sum of 1 − cosine.
    - `empty`: "relocate" or "drop" a cluster that loses all its rows.
    - `local_search`: after seeding, move centres from where there are too many to where there are too few.
    - `standardize`: measure distances in standard deviations. The centres stay in the original units.
    - `verbose`, `copy_x`, `algorithm`: accepted, and without effect. The data is never changed.

    After `fit` there are also `sizes_`, and `total_ = within_ + between_` with `within_by_cluster_`.
    """

    def __init__(
        self,
        n_clusters: int | Sequence[int] = 8,
        *,
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 0.0,
        verbose: int = 0,
        random_state: Seed = None,
        copy_x: bool = True,
        algorithm: str = "lloyd",
        metric: str = "euclidean",
        empty: str = "relocate",
        local_search: bool = True,
        standardize: bool = False,
        n_jobs: int | None = -1,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state
        self.copy_x = copy_x
        self.algorithm = algorithm
        self.metric = metric
        self.empty = empty
        self.local_search = local_search
        self.standardize = standardize
        self.n_jobs = n_jobs

    def _metric(self) -> str:
        one_of(self.algorithm, "algorithm", ("lloyd", "elkan"))
        return one_of(self.metric, "metric (for L1, use KMedians)", ("euclidean", "cosine"))


class KMedians(_Centres):
    """k-medians: the centres with the least sum of L1 distances, which outliers do not drag away.

    The parameters and the results are those of `KMeans`. Sparse input is made dense.
    """

    def __init__(
        self,
        n_clusters: int | Sequence[int] = 8,
        *,
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 0.0,
        random_state: Seed = None,
        empty: str = "relocate",
        local_search: bool = True,
        standardize: bool = False,
        n_jobs: int | None = -1,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.empty = empty
        self.local_search = local_search
        self.standardize = standardize
        self.n_jobs = n_jobs

    def _metric(self) -> str:
        return "l1"


def wrap(model: Clustering) -> KMeans | KMedians:
    """Return a fitted estimator whose parameters would fit this model again."""
    settings = dict(vars(model.settings))
    metric, settings["random_state"] = settings.pop("metric"), settings.pop("seed")
    settings["standardize"] = model.features.shift is not None
    if not isinstance(settings["init"], str):
        settings["init"] = model.features.original(settings["init"])
    sizes = [trial.k for trial in model.trials] or model.asked
    return (KMedians(sizes, **settings) if metric == "l1" else KMeans(sizes, metric=metric, **settings))._adopt(model)
