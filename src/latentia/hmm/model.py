"""A hidden Markov model with its names, and what it says of sequences."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from latentia.core.arrays import FloatArray, IntArray
from latentia.core.errors import InputError, one_of, whole_number
from latentia.core.memory import require_memory
from latentia.core.parameters import parameter
from latentia.data.design import Design
from latentia.data.frames import label_array
from latentia.data.levels import level_text
from latentia.data.schema import Roles, Schema, Variable
from latentia.data.spacing import Spacing
from latentia.emissions.items import Item, mixed_moments
from latentia.emissions.joint import JointEmission
from latentia.emissions.labels import class_labels
from latentia.emissions.observed import Observed
from latentia.emissions.registry import (
    CATEGORICAL,
    emission_type,
)
from latentia.hmm.given.arrays import Given, covariance_of, distributions_of, names_for
from latentia.hmm.inference import passes
from latentia.hmm.inference.tables import Table
from latentia.hmm.kernels.arrays import Chain
from latentia.hmm.kernels.exact import walk
from latentia.hmm.learning.errors import StandardErrors
from latentia.hmm.learning.fitting import HMMSettings, count_parameters
from latentia.hmm.learning.guessing import Guesser
from latentia.hmm.learning.problem import HMMParameters, table_of
from latentia.hmm.reading.files import SYMBOL, Source
from latentia.hmm.reading.ordering import with_usual_roles
from latentia.hmm.reading.sequences import Sequences, match_sequences, refuse_unknown_symbols
from latentia.hmm.reading.steps import Steps
from latentia.inference.comparison import Comparison, Measure, by_bic
from latentia.inference.em import Search
from latentia.report.fits import search_warnings
from latentia.wording import counted, listed

FATES = "error", "missing", "guess"  # of an unknown symbol


class HMMTrial(NamedTuple):
    """One number of states."""

    k: int
    log_likelihood: float
    n_parameters: int
    aic: float
    bic: float
    n_agreed: int
    covariance: str = ""  # the kind; empty in a file of an earlier release


class Training(NamedTuple):
    """How a model was fitted."""

    chosen: HMMTrial
    search: Search
    trials: tuple[HMMTrial, ...]  # if there were several
    n_steps: int
    n_sequences: int
    n_labelled: int
    without_covariates: float | None = None  # the best log-likelihood of constant transitions


class Decoded(NamedTuple):
    """Sequences with their states."""

    sequences: Sequences
    posterior: passes.Posterior
    path: passes.BestPath


@dataclasses.dataclass(frozen=True, eq=False)
class HiddenMarkovModel:
    """Parameters, given or fitted."""

    observed: Observed
    joint: JointEmission
    parameters: HMMParameters
    occupancy: FloatArray  # each state's share of the training steps, or of a long run
    n_parameters: int
    settings: HMMSettings = dataclasses.field(default_factory=HMMSettings)
    training: Training | None = None
    labels: Sequence[Any] = ()  # of the first states
    meanings: tuple[str, ...] = ()  # names for the symbols
    guesser: Guesser | None = None
    roles: Roles = dataclasses.field(default_factory=Roles)
    spacing: Spacing | None = None  # of the training data's times
    design: Design | None = None  # of the covariates of the transitions
    errors: StandardErrors | None = None
    notes: tuple[str, ...] = ()  # on the data
    remarks: tuple[str, ...] = ()  # on the fit
    name: str = ""
    command: str = ""

    @property
    def k(self) -> int:
        """The number of states."""
        return len(self.occupancy)

    @property
    def transition(self) -> FloatArray:
        """The probabilities of the next state; row = from. With covariates, their average in training."""
        return self.parameters.transition[0]

    @functools.cached_property
    def _chain(self) -> Chain:
        """The constant probabilities as the passes read them."""
        return Chain.of(self.parameters.start, self.parameters.transition)

    @functools.cached_property
    def states(self) -> Any:
        """The labels, and then numbers or names for the states that have none."""
        return class_labels(label_array(list(self.labels)) if self.labels else np.zeros(0, int), self.k, "state")

    @functools.cached_property
    def names(self) -> list[str]:
        """The states as text."""
        return list(map(level_text, self.states.tolist()))

    @functools.cached_property
    def items(self) -> list[Item]:
        """The emissions' parameters under their names."""
        found = self.joint.items(self.parameters.emissions, self.occupancy)
        return [found[0]._replace(rows=self.meanings)] if self.meanings else found

    @property
    def comparison(self) -> Comparison | None:
        """How each number of states did, if several were tried."""
        if not (self.training and self.training.trials):
            return None
        trials = self.training.trials
        if {trial.covariance for trial in trials} <= {"", "diag"}:
            return by_bic(trials, "state")._replace(unused=["covariance"])
        return by_bic(trials, "state", [Measure("covariance", "covariance", str)])

    @property
    def stays(self) -> FloatArray:
        """The expected number of steps in each state, once it is entered; infinite if it is never left."""
        leaves = (self.transition * ~np.eye(self.k, dtype=bool)).sum(axis=1)
        return np.where(leaves > 1e-12, 1 / np.maximum(leaves, 1e-12), np.inf)

    @property
    def warnings(self) -> list[str]:
        """What a reader must be told of the fit."""
        if self.training is None:
            return []
        size, search = self.training.n_steps, self.training.search
        lower = f"Lower {parameter('n_components')}."
        found = []
        if search.n_starts and self.n_parameters > size:
            found.append(
                f"The model has {self.n_parameters:,} parameters, more than {counted(size, 'step')} can identify. "
                f"{lower}"
            )
        if idle := [name for name, share in zip(self.names, self.occupancy, strict=True) if share * size < 1e-3]:
            found.append(f"No step is in state {listed(idle)}. {lower}")
        return [*found, *search_warnings(search, self.settings.algorithm == "baum-welch")]

    def named(self, states: Any = None, symbols: Any = None) -> "HiddenMarkovModel":
        """Return the model with these names for its states, and for its symbols."""
        size = self.observed.sizes[0] if self.observed.distributions == (CATEGORICAL,) else 0
        labels = names_for(states, self.k, "states")
        meanings = names_for(symbols, size, "symbols")
        return dataclasses.replace(self, labels=labels or self.labels, meanings=meanings or self.meanings)

    def read(self, source: Source, unknown: str | None = None) -> Sequences:
        """Find the model's variables in new data, and settle any unknown symbols."""
        fate = one_of(unknown or ("guess" if self.guesser else "error"), "unknown", FATES)
        if fate == "guess" and not self.guesser:
            raise InputError(
                "Only a model of one column of 50 or more words, trained with their states, can guess at unknown ones."
            )
        source.sheet.roles = with_usual_roles(source.sheet, self.roles)
        found = match_sequences(self.observed, self.meanings, source, self.spacing, self.design)
        if not found.unknown_symbols:
            return found
        if fate == "error":
            several = len(self.observed.distributions) > 1
            symbols = [
                f"{variable.name}={level}" if several else level
                for variable in self.observed.of(CATEGORICAL)
                for level in variable.levels or ()
            ]
            refuse_unknown_symbols(found, symbols)
        rows, words = zip(*found.unknown_symbols, strict=True)
        said = f"{counted(len(words), 'symbol')} unseen in training ({listed(words, 4)})"
        if fate == "missing" or not (self.guesser and self.training):
            source.sheet.warnings.append(f"{said} taken as missing.")
            return found
        source.sheet.notes.append(f"{said} judged by shape and ending ({parameter('unknown')}).")
        guesses = np.zeros((found.steps.data.n_rows, self.k))
        guesses[list(rows)] = self.guesser.log_likelihoods(words, self.occupancy, self.training.n_steps)
        return found._replace(steps=found.steps._replace(guesses=guesses))

    def problem(self, steps: Steps) -> tuple[Chain, Table]:
        """Return the first two arguments of any pass."""
        chain = self.parameters.chain(steps) if self.design else self._chain
        return chain, table_of(self.joint, steps, self.parameters)

    def decode(self, sequences: Sequences, threads: int) -> Decoded:
        """Return the posteriors and the most probable path."""
        problem = self.problem(sequences.steps)
        try:
            return Decoded(sequences, passes.posterior(*problem, threads), passes.best_path(*problem, threads))
        except passes.Impossible as error:
            raise passes.Impossible(error.step, sequences.order.offsets, sequences.order.names) from None

    def forecast(self, sequences: Sequences, n_steps: int) -> pd.DataFrame:
        """Return, for the steps after the last, the states' probabilities and what is expected to be seen."""
        states = passes.next_states(
            *self.problem(sequences.steps), whole_number(n_steps, "The steps to forecast", 1, 100_000)
        )
        columns = {f"p_{name}": chances for name, chances in zip(self.names, states.T, strict=True)}
        for item in self.items:
            if item.numeric:
                mean, variance = mixed_moments(item.numeric.means, item.numeric.variances, states)
                columns |= {f"{item.name}_mean": mean, f"{item.name}_sd": np.sqrt(variance)}
            else:
                columns |= {f"{item.name}={item.rows[at]}": states @ item.values[at] for at in item.commonest(100)}
        return pd.DataFrame(columns, pd.RangeIndex(1, n_steps + 1, name="ahead"))

    def sample(self, n_steps: int, seed: int) -> tuple[pd.DataFrame, IntArray]:
        """Return a sequence drawn from the model, and its states."""
        n_steps = whole_number(n_steps, "The number of steps", 1)
        generator = np.random.default_rng(seed)
        require_memory(n_steps * 40.0 * len(self.observed.distributions), f"{n_steps:,} steps", "Ask for fewer.")
        path = np.empty(n_steps, np.int64)
        walk(np.vstack([self.transition, self.parameters.start]).cumsum(axis=1), generator.random(n_steps), path)
        return pd.DataFrame(self.observed.cells(self.joint.draw(self.parameters.emissions, path, generator))), path


def _long_run(start: FloatArray, transition: FloatArray) -> FloatArray:
    """Return the share of the first 1,024 steps that each state can expect."""
    shares = np.zeros_like(start)
    now = start
    for step in range(1024):
        following = now @ transition
        if np.abs(following - now).max() < 1e-15:
            return shares + now * (1 - step / 1024)
        shares += now / 1024
        now = following
    return shares


def from_given(given: Given) -> HiddenMarkovModel:
    """Return the model that has these parameters."""
    arrays = given.arrays
    kinds = distributions_of(arrays)
    if len(kinds) != 1 or arrays.keys() != {"start", "transition", *emission_type(kinds[0]).ranges}:
        raise InputError(
            "A model needs start, transition, and emission_probabilities, or means and covariances, or rates."
        )
    emissions = {name: arrays[name] for name in emission_type(kinds[0]).ranges}
    location = emission_type(kinds[0]).location
    columns = tuple(map(str, range(len(emissions[location])))) if location else (SYMBOL,)
    schema = Schema(tuple(Variable(name, given.symbols or None) for name in columns), columns, True)
    observed = Observed(schema, (kinds[0],) * len(columns))
    joint = JointEmission(observed, covariance_of(emissions.get("variances", np.zeros(0)), len(columns)))
    joint.emissions[0].assume_constants(emissions)
    settings = HMMSettings(covariance=joint.covariance)
    return HiddenMarkovModel(
        observed=observed,
        joint=joint,
        parameters=HMMParameters(arrays["start"][None], arrays["transition"][None], emissions),
        occupancy=_long_run(arrays["start"], arrays["transition"]),
        n_parameters=count_parameters(joint, settings.constraints(given.k, arrays, counting=False, symbols=False)),
        settings=settings,
        labels=given.states,
        meanings=given.meanings,
    )


def as_given(model: HiddenMarkovModel) -> Given:
    """Return a model's parameters, to start a fit from."""
    start, transition, emissions, _ = model.parameters
    symbols = model.observed.schema.variables[0].levels if model.observed.distributions == (CATEGORICAL,) else None
    arrays = emissions | {"start": start[0], "transition": transition[0]}
    return Given(model.k, arrays, tuple(model.labels), symbols or (), model.meanings, model.joint.covariance)
