"""`HMM`, the scikit-learn face of hidden Markov models."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from latentia.core.errors import InputError, warn_caller, whole_number
from latentia.core.random import Seed
from latentia.data.dataset import Dataset, as_dataset
from latentia.data.frames import as_labels
from latentia.data.levels import typed_levels
from latentia.data.sequences import Order
from latentia.data.terms import term_name
from latentia.emissions.gaussian import covariance_matrices
from latentia.emissions.observed import EmissionChoice
from latentia.emissions.registry import (
    CATEGORICAL,
)
from latentia.estimator import EMEstimator
from latentia.hmm import tables
from latentia.hmm.given.arrays import Given, given_arrays
from latentia.hmm.inference import passes
from latentia.hmm.learning.fitting import HMMSettings
from latentia.hmm.model import HiddenMarkovModel, as_given, from_given
from latentia.hmm.reading.covariates import CovariateChoice
from latentia.hmm.reading.sequences import Labels, Sequences, are_several, joined, plain_steps, python_source
from latentia.hmm.reading.steps import Steps
from latentia.hmm.storage import save_hmm
from latentia.hmm.training import fit_hmm, training_data
from latentia.hmm.waves import wave_table
from latentia.inference.comparison import Sizes, criteria
from latentia.inference.em import spreading
from latentia.io.source import PathLike
from latentia.report.result import FitResult


def _like(x: Any, values: Any, order: Order) -> Any:
    """Return a result for each step in the form of the input: one array, or a list of them."""
    values = order.unsort(values)
    return np.split(values, np.cumsum(list(map(len, x)))[:-1]) if are_several(x) else values


def _second_argument(x: Any, y: Any, lengths: Any) -> tuple[Any, Any]:
    """Return the labels and the lengths. hmmlearn has lengths in the second place, and they add up."""
    shorter = y is not None and lengths is None and not (are_several(x) or isinstance(x, Dataset)) and len(y) < len(x)
    return (None, y) if shorter and np.asarray(y).dtype.kind in "iu" and np.sum(y) == len(x) else (y, lengths)


class HMM(EMEstimator[HiddenMarkovModel]):
    """A hidden Markov model.

    A flat list, a string, an array or a DataFrame is one sequence, unless `lengths` cuts it. A list of lists
    or arrays is several, and gets a list of results. None or NaN is a missing step. A `Dataset` has its columns of
    sequence, time and known states, and gets results in the order of its rows.

    - `n_components`: a number of states, or a list of numbers of which BIC chooses one (see `comparison_`).
      By default 1 to 4, or as many as `init` or the labels have.
    - `emission`: the distribution of all columns, such as "gaussian", or of some, as {"visits": "negative-binomial"}.
      By default words, and integers with at most 10 values, are symbols, and other numbers Gaussian.
    - `covariance`: how Gaussian columns vary within a state: "diag" (independently), "tied" (correlated, with one
      matrix for all states) or "full". With "auto", BIC chooses (see `covariance_`), unless every step is labelled.
    - `covariates`: columns that govern the move out of each step, such as ["price", "a:b", "smooth(age)"]. They are
      not emitted. See `coefficient_table`; `transmat_` is then the average over the training steps.
    - `algorithm`: "baum-welch", or "viterbi" training, which counts along the best path.
    - `init`: starting values, as an `HMM` or a dictionary of any arguments of `from_parameters`. Zeros stay zero.
    - `fixed`: which of "start", "transition" and "emission" keep their starting values.
    - `transition_prior`: a count added to every transition, or a matrix of them.
    - `emission_prior`: a count added to every symbol; for numbers, so many average steps. Both priors are 0 by
      default, or 0.001 where every state is labelled.
    - `unknown`: for a new symbol, "error", "missing", or "guess" by its shape and ending, which is the
      default after training on labelled words.
    - `standard_errors`: whether the tables get them. By default they do, unless that would take long.
    - `n_init`, `max_iter`, `tol`: the number of starts, by default up to 192; the most steps of one; the
      gain for each observation below which it stops.
    - `quiet`: show no progress bar.

    The parameters have hmmlearn's names: `startprob_`, `transmat_`, and `emissionprob_` with `symbols_`,
    `means_` and `covars_`, or `lambdas_`. There are also `states_` and `expected_stay_`, and after `fit`
    `log_likelihood_`, `n_starts_`, `n_agreed_`, `converged_` and `trace_`.
    """

    def __init__(
        self,
        n_components: Sizes = None,
        *,
        emission: EmissionChoice = None,
        covariance: str = "auto",
        covariates: CovariateChoice = None,
        algorithm: str = "baum-welch",
        init: Any = None,
        fixed: Sequence[str] = (),
        transition_prior: ArrayLike | None = None,
        emission_prior: float | None = None,
        unknown: str | None = None,
        standard_errors: bool | None = None,
        n_init: int | None = None,
        max_iter: int = 5000,
        tol: float = 1e-9,
        random_state: Seed = None,
        n_jobs: int | None = -1,
        quiet: bool = False,
    ) -> None:
        self.n_components = n_components
        self.emission = emission
        self.covariance = covariance
        self.covariates = covariates
        self.algorithm = algorithm
        self.init = init
        self.fixed = fixed
        self.transition_prior = transition_prior
        self.emission_prior = emission_prior
        self.unknown = unknown
        self.standard_errors = standard_errors
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.quiet = quiet

    @classmethod
    def from_parameters(
        cls,
        start: ArrayLike,
        transition: ArrayLike,
        emission_probabilities: ArrayLike | None = None,
        *,
        means: ArrayLike | None = None,
        covariances: ArrayLike | None = None,
        rates: ArrayLike | None = None,
        states: Sequence[Any] | None = None,
        symbols: Sequence[Any] | None = None,
    ) -> "HMM":
        """Return a model with these parameters, each of which has a row for each state.

        Symbols are 0, 1, … unless they are named. `covariances` are variances, or whole matrices.
        """
        values = {"start": start, "transition": transition, "emission_probabilities": emission_probabilities}
        values |= {"means": means, "covariances": covariances, "rates": rates}
        return wrap(from_given(given_arrays(values, None, states, symbols)))

    def _given(self) -> Given | None:
        if isinstance(self.init, Mapping):
            values = dict(self.init)
            names = values.pop("states", None), values.pop("symbols", None)
            first: Any = next(iter(values.values()), None)
            return given_arrays(values, len(first) if hasattr(first, "__len__") else 1, *names)
        if self.init is not None and not isinstance(self.init, HMM):
            raise InputError("init must be an HMM, or a dictionary such as {'transition': [[0.9, 0.1], [0, 1]]}.")
        return None if self.init is None else as_given(self.init._fitted)

    def __sklearn_clone__(self) -> Self:
        return type(self)(**self.get_params(deep=False))  # a model given as `init` must stay fitted

    def fit(self, X: Any, y: Any = None, *, lengths: ArrayLike | None = None, client: Any = None) -> Self:
        """Fit the model. Steps that `y` labels are held in their state; with all labelled, it is counting.

        A dask `client` spreads the starts over its workers.
        """
        y, lengths = _second_argument(X, y, lengths)
        source = python_source(X, lengths)
        labels = None if y is None else Labels(*as_labels(joined(y), source.sheet.n_rows))
        settings = HMMSettings(
            covariance=self.covariance,
            algorithm=self.algorithm,
            n_init=self.n_init,
            max_iter=self.max_iter,
            tol=self.tol,
            transition_prior=self.transition_prior,
            emission_prior=self.emission_prior,
            fixed=(self.fixed,) if isinstance(self.fixed, str) else tuple(self.fixed),
            standard_errors=self.standard_errors,
            seed=self._seed(),
        )
        labels = labels if labels and len(labels.classes) else None
        data = training_data(source, self.emission, self._given(), labels, self.covariates)
        with spreading(client), self._progress() as watch:
            model = fit_hmm(data, self.n_components, settings, self._threads, watch)
        warn_caller([*source.sheet.warnings, *model.warnings])
        return self._adopt(model)

    def _describe(self, model: HiddenMarkovModel) -> None:
        emissions = model.parameters.emissions
        self.n_components_ = model.k
        self.states_ = model.states
        self.n_parameters_ = model.n_parameters
        self.startprob_ = model.parameters.start[0]
        self.transmat_ = model.transition
        self.expected_stay_ = model.stays
        self.covariance_ = model.joint.covariance
        if model.observed.distributions == (CATEGORICAL,):
            self.emissionprob_ = emissions["probabilities"].T
            self.symbols_ = typed_levels(model.observed.schema.variables[0].levels or ())
        if "means" in emissions:
            self.means_ = emissions["means"].T
            self.covars_ = covariance_matrices(emissions)
        if "rates" in emissions:
            self.lambdas_ = emissions["rates"].T
        if training := model.training:
            self.log_likelihood_ = training.chosen.log_likelihood
            self._describe_search(training.search)
            self._describe_comparison(model.comparison)

    def _read(self, X: Any, lengths: Any) -> Sequences:
        model = self._fitted
        found = model.read(python_source(X, lengths, model.observed.schema.columns), self.unknown)
        warn_caller(found.source.sheet.warnings)
        return found

    def _steps(self, X: Any, lengths: Any) -> tuple[Steps, Order]:
        if not self._fitted.design and (steps := plain_steps(self._fitted.observed, X, lengths)):
            return steps, Order(steps.offsets)
        found = self._read(X, lengths)
        return found.steps, found.order

    def _log_likelihood(self, steps: Steps) -> float:
        return float(passes.log_likelihoods(*self._model.problem(steps), self._threads).sum())

    def score(self, X: Any, y: Any = None, *, lengths: ArrayLike | None = None) -> float:
        """Return the log-likelihood of all the sequences: −inf if one is impossible."""
        return self._log_likelihood(self._steps(X, _second_argument(X, y, lengths)[1])[0])

    def predict_proba(self, X: Any, lengths: ArrayLike | None = None) -> Any:
        """Return p(state | the whole sequence) at each step, in the order of `states_`."""
        steps, order = self._steps(X, lengths)
        return _like(X, passes.posterior(*self._model.problem(steps), self._threads).states, order)

    def filter(self, X: Any, lengths: ArrayLike | None = None) -> Any:
        """Return p(state | the sequence so far) at each step."""
        steps, order = self._steps(X, lengths)
        return _like(X, passes.posterior(*self._model.problem(steps), self._threads, whole=True).filtered, order)

    def decode(self, X: Any, lengths: ArrayLike | None = None) -> tuple[float, Any]:
        """Return the log-probability of the most probable path together with the sequence, and that path."""
        (steps, order) = self._steps(X, lengths)
        model = self._model
        value, path = passes.best_path(*model.problem(steps), self._threads)
        return value, _like(X, model.states[path] if model.labels else path, order)

    def predict(self, X: Any, lengths: ArrayLike | None = None) -> Any:
        """Return the most probable path: the states' labels, or their numbers if they have none."""
        return self.decode(X, lengths)[1]

    def sample_paths(
        self, X: Any, n_paths: int = 1, *, lengths: ArrayLike | None = None, random_state: Seed = None
    ) -> Any:
        """Return paths drawn from the posterior, of shape (paths, steps)."""
        steps, order = self._steps(X, lengths)
        seed = self._seed(random_state)
        paths = self.states_[passes.drawn_paths(*self._model.problem(steps), whole_number(n_paths, "n_paths", 1), seed)]
        turned = _like(X, paths.T, order)
        return [part.T for part in turned] if are_several(X) else turned.T

    def forecast(self, X: Any, n_steps: int = 1) -> pd.DataFrame:
        """Return a row for each step after the last: the states' probabilities, and the symbols' or the mean and sd."""
        return self._fitted.forecast(self._read(X, None), n_steps)

    def sample(self, n_samples: int = 1, random_state: Seed = None) -> tuple[Any, Any]:
        """Return a sequence drawn from the model, and its states. With covariates, it moves by `transmat_`."""
        table, path = self._fitted.sample(n_samples, self._seed(random_state))
        plain = (table.iloc[:, 0] if table.shape[1] == 1 else table).to_numpy(copy=True)
        return plain if table.shape[1] == 1 or self._model.observed.schema.numbered else table, self.states_[path]

    def _criteria(self, X: Any, lengths: Any) -> tuple[float, float]:
        steps = self._steps(X, lengths)[0]
        return criteria(self._log_likelihood(steps), self.n_parameters_, steps.n_observed or 1)

    def aic(self, X: Any, lengths: ArrayLike | None = None) -> float:
        """Return Akaike's information criterion; lower is better."""
        return self._criteria(X, lengths)[0]

    def bic(self, X: Any, lengths: ArrayLike | None = None) -> float:
        """Return the Bayesian information criterion, whose n is the number of observed steps; lower is better."""
        return self._criteria(X, lengths)[1]

    def state_table(self) -> pd.DataFrame:
        """Return a row for each state, with its share of the steps, its expected stay and a description."""
        return tables.state_table(self._fitted)

    def emission_table(self) -> pd.DataFrame:
        """Return a row for each state and each parameter, such as a symbol's probability or a mean."""
        return tables.emission_table(self._fitted)

    def transition_table(self) -> pd.DataFrame:
        """Return a row for each pair of states, with the probability of that move."""
        return tables.transition_table(self._fitted)

    def coefficient_table(self) -> pd.DataFrame:
        """Return a row for each move and each term of the covariates: its effect on the log odds against staying."""
        if self._fitted.design is None:
            raise InputError("The model has no coefficients, since it was fitted without covariates.")
        return tables.coefficient_table(self._fitted)

    def wave_table(self, X: Any, lengths: ArrayLike | None = None) -> pd.DataFrame:
        """Return each state's share of the sequences at each time or, where there is no time, at each step."""
        return wave_table(self._fitted, self._fitted.decode(self._read(X, lengths), self._threads))

    def _save(self, model: HiddenMarkovModel, path: PathLike) -> None:
        save_hmm(model, path)

    def report(
        self, path: PathLike, data: Any = None, *, lengths: ArrayLike | None = None, figures: str | None = None
    ) -> None:
        """Write the report as one HTML file. The states over time need `data`, or its path."""
        self._write_report(self._result(data, lengths), path, figures)

    def _result(self, data: Any = None, lengths: ArrayLike | None = None) -> FitResult:
        from latentia.hmm.result import HMMResult

        if not (isinstance(data, str) and data.isalnum()):  # which is a sequence of characters
            data = as_dataset(data)
        sequences = None if data is None else self._read(data, lengths)
        return HMMResult(self._fitted, sequences, self._threads)


def wrap(model: HiddenMarkovModel) -> HMM:
    """Return a fitted estimator with the settings that this model was fitted with."""
    settings = dataclasses.asdict(model.settings)
    kinds = set(model.observed.distributions)
    seed = settings.pop("seed")
    settings["random_state"] = seed if model.training else None
    sizes = [trial.k for trial in model.training.trials] if model.training else []
    emission = kinds.pop() if len(kinds) == 1 else model.observed.by_name
    covariates = list(map(term_name, model.design.terms)) if model.design else None
    return HMM(sizes or model.k, emission=emission, covariates=covariates, **settings)._adopt(model)
