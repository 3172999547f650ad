"""`KMeans` and `KMedians`, the scikit-learn faces of clustering."""

import dataclasses
import functools
import os
import warnings
from collections.abc import Callable
from typing import Any, Self

import numpy as np
import pandas as pd
import scipy.sparse
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from latentia.cluster import tables
from latentia.cluster.features import ClusterRows, Features, is_sparse
from latentia.cluster.fitting import ClusterSettings
from latentia.cluster.model import Assignment, Clustering, fit_clusters, in_input_order, usual_metric, working_centres
from latentia.cluster.sources import ClusterInput, TrainingData, new_rows, training_data
from latentia.cluster.storage import save_clustering
from latentia.core.arrays import FloatArray, IntArray, sample_weights
from latentia.core.errors import InputError, one_of, warn_caller
from latentia.core.random import Seed
from latentia.data.dataset import Dataset, as_dataset, row_weights
from latentia.estimator import Estimator
from latentia.inference.comparison import Sizes
from latentia.io.foreign import as_pandas
from latentia.io.source import PathLike
from latentia.report.result import FitResult
from latentia.text.corpus import Corpus


def _has_names(X: ClusterInput) -> bool:
    return isinstance(X, pd.DataFrame) and X.size > 0 and all(isinstance(name, str) for name in X.columns)


class _Centres(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, Estimator[Clustering]):
    n_clusters: Sizes
    init: Any
    n_init: int | str
    max_iter: int
    tol: float
    empty: str
    local_search: bool
    standardize: bool
    raw: bool
    bootstrap: int | None

    def _metric(self) -> str | None:
        raise NotImplementedError

    def _settings(self, rows: ClusterRows, metric: str) -> ClusterSettings:
        seed = self._seed()
        init = self.init
        starts: Any = self.n_init
        if isinstance(starts, str) and starts == "auto":
            starts = 10 if callable(init) or (str(init) == "random" and not self.local_search) else 1
        if callable(init):
            state = np.random.RandomState(seed % 2**32)
            init = functools.partial(self.init, rows.matrix, self.n_clusters, random_state=state)
        return ClusterSettings(
            metric=metric,
            init=init,
            n_init=starts,
            max_iter=self.max_iter,
            tol=self.tol,
            empty=self.empty,
            local_search=bool(self.local_search),
            seed=seed,
        )

    def _matrix(self, X: ClusterInput, reset: bool) -> ClusterRows:
        try:
            options = {"dtype": [np.float64, np.float32], "order": "C", "ensure_all_finite": False}
            X = validate_data(self, X, reset=reset, accept_sparse="csr", **options)
        except ValueError as error:
            raise InputError(str(error)) from None
        return ClusterRows.of(scipy.sparse.csr_array(X) if scipy.sparse.issparse(X) else X)

    def _rows(self, X: ClusterInput) -> ClusterRows:
        X = as_pandas(X)
        features = self._model.features
        is_table = isinstance(X, Dataset) or (_has_names(X) and not features.numbered)
        if not (features.rules or features.categories or is_table):
            rows = self._matrix(X, reset=False)
            if features.treatments is not None and is_sparse(rows.matrix):
                return ClusterRows.of(rows.matrix.toarray())
            return rows
        rows = new_rows(features, X)
        warn_caller(rows.warnings)
        return rows

    def fit(self, X: ClusterInput, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the rows of a `Dataset`, a `Corpus`, a DataFrame, an array or a sparse matrix."""
        X = as_pandas(X)
        metric = self._metric()
        if isinstance(X, Dataset | Corpus | str | os.PathLike) or _has_names(X):
            data = training_data(X, metric, sample_weight, self.raw)
            warn_caller(data.rows.warnings)
        else:
            rows = self._matrix(X, reset=True)
            features = Features(list(map(str, range(rows.matrix.shape[1]))), numbered=True)
            data = TrainingData(features, rows, sample_weights(sample_weight, len(rows.used)))
        settings = self._settings(data.rows, metric or usual_metric(data.features))
        n_resamples = self.bootstrap
        if n_resamples is None and not isinstance(X, Dataset | Corpus):
            n_resamples = 0
        with self._progress() as watch:
            model = fit_clusters(
                data,
                self.n_clusters,
                settings,
                self._threads,
                watch,
                standardize=self.standardize,
                n_resamples=n_resamples,
            )
        if model.shortfall:
            warnings.warn(model.shortfall, ConvergenceWarning, stacklevel=2)
        return self._adopt(model)

    def _describe(self, model: Clustering) -> None:
        features, deviation = model.features, model.deviation
        self.cluster_centers_ = features.original(model.centres)
        self.labels_ = model.labels
        self.inertia_ = model.inertia
        self.n_iter_ = model.steps
        self.n_clusters_ = model.k
        self.sizes_ = model.sizes
        self.total_ = deviation.total
        self.within_ = deviation.within
        self.between_ = deviation.between
        self.within_by_cluster_ = deviation.within_by_cluster
        self._describe_comparison(model.comparison)
        self.has_clusters_ = model.comparison.supported if model.comparison else None
        self.stability_ = np.array(model.stability.jaccard) if model.stability else None
        self.wild_rows_ = np.array(model.wild_rows, int)
        self.notes_ = list(model.notes)
        self._describe_columns(features.schema.columns if features.categories else features.names, features.numbered)

    @property
    def _fitted(self) -> Clustering:
        model = super()._fitted
        if np.array_equal(self.cluster_centers_, model.features.original(model.centres)):
            return model
        centres = working_centres(self.cluster_centers_, model.k, model.features, model.settings.metric)
        return dataclasses.replace(model, centres=centres)  # which the user has set

    def _place(self, X: ClusterInput, sample_weight: ArrayLike | None = None) -> Assignment:
        model = self._fitted
        rows = self._rows(X)
        weights = row_weights(X, sample_weight, len(rows.used))
        return model.place(rows, self._threads, weights)

    def predict(self, X: ClusterInput) -> IntArray:
        """Return each row's nearest centre, or −1 if it has none: a frame's row with a gap, or an empty row."""
        placed = self._place(X)
        return in_input_order(placed.labels, placed.rows.used, -1)

    def transform(self, X: ClusterInput) -> FloatArray:
        """Return each row's distance from each centre."""
        model = self._fitted
        rows = self._rows(X)
        if model.features.treatments is not None:
            rows = rows.under(model.settings.metric, model.features)
        if not rows.used.all():
            raise InputError(f"Row {rows.used.argmin()} has a gap or no words, and so no distances. Drop such rows.")
        return model.distances(rows)

    def score(self, X: ClusterInput, y: object = None, sample_weight: ArrayLike | None = None) -> float:
        """Return minus the J of these rows."""
        placed = self._place(X, sample_weight)
        return -float((placed.costs * placed.points.weights[: len(placed.costs)]).sum())

    def cluster_table(self) -> pd.DataFrame:
        """Return a row for each cluster: its size, its W_j, a description and its centre."""
        return tables.cluster_table(self._fitted)

    def _save(self, model: Clustering, path: PathLike) -> None:
        save_clustering(model, path)

    def report(
        self, path: PathLike, data: ClusterInput | PathLike | None = None, *, figures: str | None = None
    ) -> None:
        """Write the report as one HTML file. The scatter plot and the example rows need `data`, or its path."""
        self._write_report(self._result(data), path, figures)

    def _result(self, data: ClusterInput | PathLike | None = None) -> FitResult:
        from latentia.cluster.result import ClusterResult

        return ClusterResult(self._fitted, None if data is None else self._place(as_dataset(data)))

    @property
    def _n_features_out(self) -> int:
        return self.n_clusters_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class KMeans(_Centres):
    """k-means: the centres with the least sum of squared distances. It takes scikit-learn's parameters.

    - `n_clusters`: a number, or a list of numbers to compare (see `comparison_` and `recommendation_`).
      By default 2 to 10, or as many as `init` has centres.
    - `init`: "k-means++", "random", a function, or centres. From given centres the fit is plain Lloyd.
    - `n_init`: independent starts. With the local search, one is usually enough.
    - `tol`: stop once the centres' squared moves are below this share of the columns' mean variance.
      By default it goes on until no label changes.
    - `metric`: "euclidean", or "cosine", where J is the sum of 1 − cosine. That suits shares, and is the
      default for text.
    - `empty`: "relocate" or "drop" a cluster that loses all its rows.
    - `local_search`: after seeding, move centres from where there are too many to where there are too few.
    - `standardize`: measure distances in standard deviations. The centres stay in the original units.
    - `raw`: take only the numbers of a `Dataset`, exactly as they are, as those of an array or a frame always are.
      Otherwise its categories and its rows with gaps take part, and its numbers are prepared as `notes_` says.
    - `bootstrap`: the resamples behind each cluster's `stability_`. By default up to 20 for a `Dataset` or a
      `Corpus`, and none for other input.
    - `quiet`: show no progress bar.
    - `verbose`, `copy_x`, `algorithm`: accepted, and without effect. The data is never changed.

    After `fit` there are also `sizes_`, and `total_ = within_ + between_` with `within_by_cluster_`;
    `wild_rows_`; and after a comparison `has_clusters_`. With categories, a centre has the numbers and then each
    level's share, as `cluster_table` names them.
    """

    def __init__(
        self,
        n_clusters: Sizes = None,
        *,
        init: str | ArrayLike | Callable[..., ArrayLike] = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 1000,
        tol: float = 0.0,
        verbose: int = 0,
        random_state: Seed = None,
        copy_x: bool = True,
        algorithm: str = "lloyd",
        metric: str | None = None,
        empty: str = "relocate",
        local_search: bool = True,
        standardize: bool = False,
        raw: bool = False,
        bootstrap: int | None = None,
        n_jobs: int | None = -1,
        quiet: bool = False,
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
        self.raw = raw
        self.bootstrap = bootstrap
        self.n_jobs = n_jobs
        self.quiet = quiet

    def _metric(self) -> str | None:
        one_of(self.algorithm, "algorithm", ("lloyd", "elkan"))
        return self.metric and one_of(self.metric, "metric (for L1, use KMedians)", ("euclidean", "cosine"))


class KMedians(_Centres):
    """k-medians: the centres with the least sum of L1 distances, which outliers do not drag away.

    The parameters and the results are those of `KMeans`. Sparse input is made dense.
    """

    def __init__(
        self,
        n_clusters: Sizes = None,
        *,
        init: str | ArrayLike | Callable[..., ArrayLike] = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 1000,
        tol: float = 0.0,
        random_state: Seed = None,
        empty: str = "relocate",
        local_search: bool = True,
        standardize: bool = False,
        raw: bool = False,
        bootstrap: int | None = None,
        n_jobs: int | None = -1,
        quiet: bool = False,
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
        self.raw = raw
        self.bootstrap = bootstrap
        self.n_jobs = n_jobs
        self.quiet = quiet

    def _metric(self) -> str | None:
        return "l1"


def wrap(model: Clustering) -> KMeans | KMedians:
    """Return a fitted estimator whose parameters would fit this model again."""
    settings = dict(vars(model.settings))
    metric, settings["random_state"] = settings.pop("metric"), settings.pop("seed")
    settings["standardize"] = model.features.is_standardized
    settings["raw"] = (
        model.features.treatments is None and model.features.table is not None and not model.features.rules
    )
    settings["bootstrap"] = model.stability.n_resamples if model.stability else None
    if not isinstance(settings["init"], str):
        settings["init"] = model.features.original(settings["init"])
    sizes = [trial.k for trial in model.trials] or model.asked
    return (KMedians(sizes, **settings) if metric == "l1" else KMeans(sizes, metric=metric, **settings))._adopt(model)
