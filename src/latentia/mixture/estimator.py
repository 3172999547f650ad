"""`NaiveBayesMixture`, the scikit-learn face of mixtures."""

import dataclasses
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import DensityMixin
from sklearn.utils import ClassifierTags

from latentia.core.arrays import FloatArray
from latentia.core.errors import InputError, warn_caller
from latentia.core.random import Seed
from latentia.data.covariates import is_complete
from latentia.data.dataset import Dataset, as_dataset, row_weights, sheet_of
from latentia.data.known import known_of
from latentia.data.terms import term_name
from latentia.emissions.gaussian import covariance_matrices
from latentia.emissions.observed import EmissionChoice
from latentia.emissions.registry import (
    CATEGORICAL,
    FOR_COUNTS,
    GAUSSIAN,
)
from latentia.estimator import EMEstimator
from latentia.inference.comparison import Sizes, criteria
from latentia.inference.em import spreading
from latentia.io.source import PathLike
from latentia.mixture import study_tables, tables
from latentia.mixture.fitting import MixtureSettings
from latentia.mixture.model import Extras, Mixture, Placed
from latentia.mixture.sources import new_rows, training_data
from latentia.mixture.storage import save_mixture
from latentia.mixture.training import fit_mixture
from latentia.report.result import FitResult
from latentia.wording import listed


class NaiveBayesMixture(DensityMixin, EMEstimator[Mixture]):
    """Latent classes and Gaussian mixtures: naive Bayes with all, some or no labels.

    X is a `Dataset`, a DataFrame or an array with gaps and mixed columns, or a `Corpus` or sparse matrix
    of word counts.

    - `n_components`: a number, or a list of numbers of which BIC chooses one (see `comparison_`).
      By default 1 to 6, or as many as there are labels.
    - `assignment`: "soft" EM, or "hard", which takes each row's most likely class.
    - `categorical`, `numeric`, `poisson`: columns, by name or place, that are categories, Gaussian or counts.
      Otherwise text, and integers with at most 10 values, are categories, and other numbers Gaussian.
    - `emission`: the distribution of all columns of numbers, or of some, as {"visits": "negative-binomial"}.
    - `covariance`: of the Gaussian columns within a class: "diag" (independent), "tied" (one matrix for all classes)
      or "full". "auto" chooses by BIC (see `covariance_`), but is "diag" if every row has a label.
    - `covariates`: columns on which the classes' weights depend, such as ["age", "age:sex", "smooth(income)"]. They
      are no items, and new rows need them too. See `coefficient_table`.
    - `outcomes`: columns on which the classes are compared, and which do not shape them. See `outcome_table`.
    - `text_column`: a DataFrame's column of documents. Beside it, only the columns named above are used.
    - `alpha`: added to the count of each level and word. By default 0. With words it is learned (see `alpha_`),
      or 1 if every row has a label.
    - `n_init`: the number of starts; by default up to 256, as the data's size allows.
    - `max_iter`, `tol`: the most EM steps of a start, and the gain for each row below which it stops.
    - `bootstrap`: resamples for percentile intervals, in place of those from the standard errors.
    - `lr_test`: replicas for the likelihood-ratio test of each size against one class fewer (`p_value_`).
    - `quiet`: show no progress bar.

    After `fit` there are `classes_`, `weights_`, `log_likelihood_`, `n_parameters_`, `entropy_`, `n_starts_`,
    `n_agreed_`, `converged_`, and `trace_`: the best start's objective by step. Gaussian columns have `means_`
    and, unless they are independent, `covariances_`; both are None otherwise. `adjusted_bic_`, `g_squared_`,
    `chi_squared_` and `df_` measure the fit; the last three are None unless all items are categories.

    Standard errors are worked out when a table, a report or a file first needs them. Until then the estimator
    holds its training rows.
    """

    def __init__(
        self,
        n_components: Sizes = None,
        *,
        assignment: str = "soft",
        categorical: Sequence[str | int] | None = None,
        numeric: Sequence[str | int] | None = None,
        poisson: Sequence[str | int] | None = None,
        emission: EmissionChoice = None,
        covariance: str = "auto",
        covariates: str | Sequence[str | int] | None = None,
        outcomes: str | Sequence[str | int] | None = None,
        text_column: str | None = None,
        alpha: float | None = None,
        n_init: int | None = None,
        max_iter: int = 5000,
        tol: float = 1e-9,
        bootstrap: int = 0,
        lr_test: int = 0,
        random_state: Seed = None,
        n_jobs: int | None = -1,
        quiet: bool = False,
    ) -> None:
        self.n_components = n_components
        self.assignment = assignment
        self.categorical = categorical
        self.numeric = numeric
        self.poisson = poisson
        self.emission = emission
        self.covariance = covariance
        self.covariates = covariates
        self.outcomes = outcomes
        self.text_column = text_column
        self.alpha = alpha
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.bootstrap = bootstrap
        self.lr_test = lr_test
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.quiet = quiet

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, *, client: Any = None) -> Self:
        """Fit the classes. Rows that `y` labels are held in their class; None or NaN leaves a row free.

        A `Dataset` brings its own target and weights. A dask `client` spreads the starts over its workers.
        """
        settings = MixtureSettings(
            assignment=self.assignment,
            n_init=self.n_init,
            max_iter=self.max_iter,
            tol=self.tol,
            alpha=self.alpha,
            seed=self._seed(),
            covariance=self.covariance,
        )
        data = training_data(
            X,
            y,
            sample_weight,
            emission=self.emission,
            poisson=self.poisson,
            text_column=self.text_column,
            covariates=self.covariates,
            outcomes=self.outcomes,
            numeric=self.numeric,
            categorical=self.categorical,
        )
        extras = Extras(self.bootstrap, self.lr_test)
        with spreading(client), self._progress() as watch:
            model = fit_mixture(data, self.n_components, settings, extras, self._threads, watch)
        warn_caller([*data.rows.warnings, *model.warnings])
        return self._adopt(model)

    def _describe(self, model: Mixture) -> None:
        features = model.features
        self.classes_ = model.classes
        self.weights_ = model.parameters.weights
        self.n_components_ = model.k
        self.log_likelihood_ = model.chosen.log_likelihood
        self.n_parameters_ = model.chosen.n_parameters
        self.entropy_ = model.chosen.entropy
        self.p_value_ = model.chosen.p_value
        self.adjusted_bic_ = model.chosen.adjusted_bic
        self.g_squared_ = model.chosen.g_squared
        self.chi_squared_ = model.chosen.chi_squared
        self.df_ = model.chosen.df
        self.alpha_ = model.settings.alpha
        self.covariance_ = model.joint.covariance
        emissions = model.parameters.emissions
        self.word_probabilities_ = emissions["words"].T if features.words else None
        self.means_ = emissions["means"].T if "means" in emissions else None
        self.covariances_ = None if model.joint.covariance == "diag" else covariance_matrices(emissions)
        self._describe_search(model.search)
        self._describe_comparison(model.comparison)
        if features.schema.columns:
            self._describe_columns(features.schema.columns, features.schema.numbered)
        else:
            self._describe_columns(features.words, numbered=not features.rules)

    def _place(self, X: Any) -> Placed:
        placed = self._fitted.place(new_rows(self._model.features, X, type(self).__name__))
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
        return float(np.average(found, weights=row_weights(X, sample_weight, len(found))))

    def _criteria(self, X: Any, sample_weight: Any) -> tuple[float, float]:
        placed = self._place(X)
        log_likelihoods = placed.log_likelihoods
        is_informative = ~placed.rows.data.blank()
        if isinstance(X, Dataset) and X.roles.target:  # as in the fit, a row's known class is part of its likelihood
            classes = self._model.places_of(known_of(sheet_of(X, with_text=True)))
            shares = np.where(classes >= 0, placed.shares[np.arange(len(classes)), classes], 1)
            log_likelihoods = log_likelihoods + np.log(np.maximum(shares, np.finfo(float).tiny))
            is_informative |= classes >= 0
        if placed.rows.covariates is not None:
            is_informative &= is_complete(placed.rows.covariates)
        weights = row_weights(X, sample_weight, len(placed.shares)) * is_informative
        return criteria(float(weights @ log_likelihoods), self.n_parameters_, float(weights.sum()) or 1)

    def aic(self, X: Any, sample_weight: Any = None) -> float:
        """Return Akaike's information criterion on these rows; lower is better."""
        return self._criteria(X, sample_weight)[0]

    def bic(self, X: Any, sample_weight: Any = None) -> float:
        """Return the Bayesian information criterion on these rows; lower is better."""
        return self._criteria(X, sample_weight)[1]

    def sample(self, n_samples: int = 1, random_state: Seed = None) -> tuple[Any, Any]:
        """Return rows drawn from the model, in the form that it takes, and their classes."""
        return self._fitted.sample(n_samples, self._seed(random_state))

    def class_table(self) -> pd.DataFrame:
        """Return a row for each class, with its weight, that weight's error and interval, and a description."""
        return tables.class_table(self._fitted)

    def item_table(self) -> pd.DataFrame:
        """Return a row for each class and each parameter, such as a level's probability, with its error."""
        return tables.item_table(self._fitted)

    def coefficient_table(self, reference: Any = None) -> pd.DataFrame:
        """Return the covariates' log odds and odds ratios, for each class against the first or against `reference`."""
        classes = self._fitted.classes.tolist()
        if reference is not None and reference not in classes:
            raise InputError(f"The reference must be one of the classes {listed(classes)}, not {reference!r}.")
        place = 0 if reference is None else classes.index(reference)
        return study_tables.coefficient_table(self._model, place)

    def outcome_table(self) -> pd.DataFrame:
        """Return each outcome's mean, or its levels' probabilities, in each class, corrected for misclassification."""
        return study_tables.outcome_table(self._fitted)

    def test_table(self) -> pd.DataFrame:
        """Return the tests that a covariate makes no difference, and that an outcome is the same in all classes."""
        return study_tables.test_table(self._fitted)

    def residual_table(self) -> pd.DataFrame:
        """Return the bivariate residuals, the worst first, and whether each pair is dependent within the classes."""
        return study_tables.residual_table(self._fitted)

    def _save(self, model: Mixture, path: PathLike) -> None:
        save_mixture(model, path)

    def report(self, path: PathLike, data: Any = None, *, figures: str | None = None) -> None:
        """Write the report as one HTML file. How sure the rows are of their classes needs `data`, or its path."""
        self._write_report(self._result(data), path, figures)

    def _result(self, data: Any = None) -> FitResult:
        from latentia.mixture.result import MixtureResult

        return MixtureResult(self._fitted, None if data is None else self._place(as_dataset(data)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.classifier_tags = ClassifierTags()  # read wherever there is a predict_proba
        return tags


def wrap(model: Mixture) -> NaiveBayesMixture:
    """Return a fitted estimator whose parameters would fit this model again."""
    features = model.features
    settings = dataclasses.asdict(model.settings) | model.extras._asdict()
    settings["random_state"] = settings.pop("seed")
    keywords = {CATEGORICAL: "categorical", GAUSSIAN: "numeric", FOR_COUNTS: "poisson"}
    for kind, keyword in keywords.items():
        settings[keyword] = [variable.name for variable in features.of(kind)] or None
    settings["emission"] = {name: kind for name, kind in features.by_name.items() if kind not in keywords} or None
    others = [outcome.variable for outcome in model.study.outcomes]
    settings["outcomes"] = [variable.name for variable in others] or None
    if features.design:
        settings["covariates"] = list(map(term_name, features.design.terms))
        others += [covariate.variable for covariate in features.design.covariates]
    if categories := [variable.name for variable in others if variable.levels]:
        settings["categorical"] = [*(settings["categorical"] or ()), *categories]
    sizes = [trial.k for trial in model.trials] or model.k
    return NaiveBayesMixture(sizes, text_column=features.text_column, **settings)._adopt(model)
