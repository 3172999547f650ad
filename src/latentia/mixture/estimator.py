"""`NaiveBayesMixture`, the scikit-learn face of mixtures."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import scipy.sparse
from sklearn.base import BaseEstimator, DensityMixin
from sklearn.utils import ClassifierTags
from sklearn.utils.validation import check_is_fitted

from latentia.core.arrays import FloatArray, sample_weights
from latentia.core.errors import InputError, warn_caller
from latentia.core.random import Seed, resolve_seed
from latentia.core.threads import resolve_threads
from latentia.data.columns import Typing
from latentia.data.frames import as_labels, as_sheet, name_features
from latentia.emissions.observed import CATEGORICAL, GAUSSIAN, POISSON
from latentia.inference.comparison import criteria
from latentia.inference.em import spreading
from latentia.io.formats import Reading
from latentia.io.source import PathLike
from latentia.mixture import tables
from latentia.mixture.features import (
    Features,
    Known,
    Rows,
    count_rows,
    rows_of,
    word_features,
)
from latentia.mixture.fitting import Settings
from latentia.mixture.model import Extras, Mixture, Placed, fit_rows
from latentia.mixture.selection import recommend
from latentia.mixture.sources import Roles, document_rows, learn_sheet, read_rows, sheet_rows
from latentia.mixture.storage import save_mixture
from latentia.text.corpus import Corpus, as_documents, unwrap
from latentia.text.preparation import Options


class NaiveBayesMixture(DensityMixin, BaseEstimator):
    """Latent classes, in which the features are independent: naive Bayes with all, some or no labels.

    X is a DataFrame or an array with gaps and mixed columns, or a `Corpus` or sparse matrix of word counts.

    - `n_components`: a number, or a list of numbers of which BIC chooses one (see `comparison_`).
    - `assignment`: "soft" EM, or "hard", which takes each row's most likely class.
    - `categorical`, `numeric`, `poisson`: columns, by name or place, that are categories, Gaussian or counts.
      Otherwise text, and integers with at most 10 values, are categories, and other numbers Gaussian.
    - `text_column`: a DataFrame's column of documents. Beside it, only the columns named above are used.
    - `alpha`: added to the count of each level and word. By default 0, and with words 1.
    - `n_init`: the number of starts; by default up to 256, as the data's size allows.
    - `max_iter`, `tol`: the most EM steps of a start, and the gain for each row below which it stops.
    - `bootstrap`: resamples for 95% intervals, which `class_table` and `item_table` then have.
    - `lr_test`: replicas for the likelihood-ratio test of each size against one class fewer (`p_value_`).

    After `fit` there are `classes_`, `weights_`, `log_likelihood_`, `n_parameters_`, `entropy_`, `n_starts_`,
    `n_agreed_`, `converged_`, and `trace_`: the best start's objective by step.
    """

    def __init__(
        self,
        n_components: int | Sequence[int] = 2,
        *,
        assignment: str = "soft",
        categorical: Sequence[str | int] | None = None,
        numeric: Sequence[str | int] | None = None,
        poisson: Sequence[str | int] | None = None,
        text_column: str | None = None,
        alpha: float | None = None,
        n_init: int | None = None,
        max_iter: int = 5000,
        tol: float = 1e-9,
        bootstrap: int = 0,
        lr_test: int = 0,
        random_state: Seed = None,
        n_jobs: int | None = -1,
    ) -> None:
        self.n_components = n_components
        self.assignment = assignment
        self.categorical = categorical
        self.numeric = numeric
        self.poisson = poisson
        self.text_column = text_column
        self.alpha = alpha
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.bootstrap = bootstrap
        self.lr_test = lr_test
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _learn(self, X: Any) -> tuple[Features, Rows]:
        if scipy.sparse.issparse(X):
            rows = count_rows(X)
            return Features(words=list(map(str, range(X.shape[1])))), rows
        if isinstance(X, list | tuple | pd.Series) and any(isinstance(text, str) for text in X):
            X = Corpus.from_texts(X)
        if isinstance(X, Corpus):
            features = word_features(Features(), unwrap(X))
            return features, rows_of(features, None, [], unwrap(X))
        named: Any = {"numeric": self.numeric, "categorical": self.categorical}
        roles = Roles(poisson=self.poisson, text_column=self.text_column)
        return learn_sheet(as_sheet(X, Typing(**named)), roles, Options())[:2]

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, *, client: Any = None) -> Self:
        """Fit the classes. Rows that `y` labels are held in their class; None or NaN leaves a row free.

        A dask `client` spreads the starts over its workers.
        """
        seed = resolve_seed(self.random_state)
        settings = Settings(self.assignment, self.n_init, self.max_iter, self.tol, self.alpha, seed)
        features, rows = self._learn(X)
        n_rows = rows.data.n_rows
        classes, labels = as_labels(np.full(n_rows, np.nan) if y is None else y, n_rows)
        known = Known(sample_weights(sample_weight, n_rows), classes, labels, str(getattr(y, "name", None) or ""))
        sizes: Any = self.n_components if np.ndim(self.n_components) == 1 else [self.n_components]
        extras = Extras(self.bootstrap, self.lr_test)
        with spreading(client):
            model = fit_rows(features, rows, known, sizes, settings, extras, resolve_threads(self.n_jobs))
        warn_caller([*rows.warnings, *model.warnings])
        return self._adopt(model)

    def _adopt(self, model: Mixture) -> Self:
        self._model, chosen, search = model, model.chosen, model.search
        self.classes_, self.weights_, self.n_components_ = model.classes, model.parameters.weights, model.k
        self.log_likelihood_, self.n_parameters_ = chosen.log_likelihood, chosen.n_parameters
        self.entropy_, self.p_value_ = chosen.entropy, chosen.p_value
        self.n_starts_, self.n_agreed_ = search.n_starts, search.n_agreed
        self.n_iter_, self.converged_ = search.n_steps, search.converged
        self.trace_ = pd.Series({int(step): value for step, value in search.trace}, dtype=float, name="objective")
        self.comparison_ = tables.trial_table(model.trials) if model.trials else None
        self.recommendation_ = recommend(model.trials).reason if model.trials else None
        self.word_probabilities_ = model.parameters.emissions.words.T if model.features.words else None
        words, schema = model.features.words, model.features.schema
        name_features(
            self, schema if schema.columns else schema._replace(columns=tuple(words), numbered=not model.features.rules)
        )
        return self

    @property
    def _fitted(self) -> Mixture:
        check_is_fitted(self)
        return self._model

    def _place(self, X: Any) -> Placed:
        features = self._fitted.features
        if features.rules:
            if (documents := as_documents(X, features.text_column)) is None:
                raise InputError("The model was fitted on text, so it takes a Corpus, strings or a table with text.")
            rows = document_rows(features, documents, Typing(), exact=True)
        elif features.words:
            rows = count_rows(X)
            if (width := rows.data.words.shape[1]) != len(features.words):
                raise InputError(f"The counts have {width:,} columns, and the model has {len(features.words):,} words.")
        else:
            rows = sheet_rows(features, as_sheet(X, Typing()), type(self).__name__)
        placed = self._model.place(rows)
        warn_caller(placed.rows.warnings)
        return placed

    def predict_proba(self, X: Any) -> FloatArray:
        """Return each row's posterior, in the order of `classes_`."""
        return self._place(X).shares

    def predict(self, X: Any) -> Any:
        """Return each row's most likely class."""
        best = self._place(X).shares.argmax(axis=1)
        return self.classes_[best]

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """Fit, and return each row's most likely class."""
        return self.fit(X, y, sample_weight).predict(X)

    def score_samples(self, X: Any) -> FloatArray:
        """Return each row's log-likelihood."""
        return self._place(X).log_likelihoods

    def score(self, X: Any, y: object = None, sample_weight: Any = None) -> float:
        """Return the mean log-likelihood of a row."""
        found = self._place(X).log_likelihoods
        return float(np.average(found, weights=sample_weights(sample_weight, len(found))))

    def _criteria(self, X: Any, sample_weight: Any) -> tuple[float, float]:
        placed = self._place(X)
        weights = sample_weights(sample_weight, len(placed.shares)) * ~placed.rows.data.blank()
        return criteria(float(weights @ placed.log_likelihoods), self.n_parameters_, float(weights.sum()) or 1)

    def aic(self, X: Any, sample_weight: Any = None) -> float:
        """Return Akaike's information criterion on these rows; lower is better."""
        return self._criteria(X, sample_weight)[0]

    def bic(self, X: Any, sample_weight: Any = None) -> float:
        """Return the Bayesian information criterion on these rows; lower is better."""
        return self._criteria(X, sample_weight)[1]

    def sample(self, n_samples: int = 1, random_state: Seed = None) -> tuple[Any, Any]:
        """Return rows drawn from the model, in the form that it takes, and their classes."""
        return self._fitted.sample(n_samples, resolve_seed(self.random_state if random_state is None else random_state))

    def class_table(self) -> pd.DataFrame:
        """Return a row for each class, with its weight and a description."""
        return tables.class_table(self._fitted)

    def item_table(self) -> pd.DataFrame:
        """Return a row for each class and each level's probability, Gaussian mean and sd, or Poisson rate."""
        return tables.item_table(self._fitted)

    def save(self, path: PathLike) -> None:
        """Write a model file, which `latentia.load` opens."""
        save_mixture(self._fitted, path)

    def report(self, path: PathLike, data: Any = None, *, figures: str | None = None) -> None:
        """Write the report as one HTML file. How sure the rows are of their classes needs `data`, or its path."""
        from latentia.mixture.report import write_report

        model, placed = self._fitted, None
        if isinstance(data, str | os.PathLike):
            placed = model.place(read_rows(model.features, Path(data), Reading(), Typing()))
        elif data is not None:
            placed = self._place(data)
        write_report(model, placed, Path(path), figures)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.classifier_tags = ClassifierTags()  # read wherever there is a predict_proba
        return tags


def wrap(model: Mixture) -> NaiveBayesMixture:
    """Return a fitted estimator whose parameters would fit this model again."""
    settings, features = dict(vars(model.settings)), model.features
    settings["random_state"] = settings.pop("seed")
    for name, kind in ("categorical", CATEGORICAL), ("numeric", GAUSSIAN), ("poisson", POISSON):
        settings[name] = [variable.name for variable in features.of(kind)] or None
    sizes = [trial.k for trial in model.trials] or model.k
    return NaiveBayesMixture(sizes, text_column=features.text_column, **settings, **model.extras._asdict())._adopt(
        model
    )
