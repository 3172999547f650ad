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
from latentia.data.frames import label_array
from latentia.data.levels import level_text
from latentia.data.schema import Roles, Schema, Variable
from latentia.emissions.distributions import Emissions, Layout
from latentia.emissions.observed import CATEGORICAL, GAUSSIAN, POISSON, Item, Observed
from latentia.hmm.emitters import Independent, covariances, emitter_of
from latentia.hmm.given.arrays import Given, names_for
from latentia.hmm.inference import passes
from latentia.hmm.kernels.arrays import Chain
from latentia.hmm.kernels.exact import walk
from latentia.hmm.learning.fitting import HMMSettings, count_parameters
from latentia.hmm.learning.guessing import Guesser
from latentia.hmm.learning.problem import HMMParameters, table_of
from latentia.hmm.reading.files import SYMBOL, Source
from latentia.hmm.reading.ordering import with_usual_roles
from latentia.hmm.reading.sequences import Sequences, match_sequences, refuse_unknown_symbols
from latentia.hmm.reading.steps import Steps
from latentia.inference.comparison import Comparison, by_bic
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


class Training(NamedTuple):
    """How a model was fitted."""

    chosen: HMMTrial
    search: Search
    trials: tuple[HMMTrial, ...]  # if there were several
    n_steps: int
    n_sequences: int
    n_labelled: int


class Decoded(NamedTuple):
    """Sequences with their states."""

    sequences: Sequences
    posterior: passes.Posterior
    path: passes.BestPath


@dataclasses.dataclass(frozen=True, eq=False)
class HiddenMarkovModel:
    """Parameters, given or fitted."""

    observed: Observed
    layout: Layout
    parameters: HMMParameters
    occupancy: FloatArray  # each state's share of the training steps, or of a long run
    n_parameters: int
    settings: HMMSettings = dataclasses.field(default_factory=HMMSettings)
    training: Training | None = None
    labels: Sequence[Any] = ()  # of the first states
    meanings: tuple[str, ...] = ()  # names for the symbols
    guesser: Guesser | None = None
    roles: Roles = dataclasses.field(default_factory=Roles)
    notes: tuple[str, ...] = ()
    name: str = ""
    command: str = ""

    @property
    def k(self) -> int:
        """The number of states."""
        return len(self.occupancy)

    @property
    def transition(self) -> FloatArray:
        """The probabilities of the next state; row = from."""
        return self.parameters.transition[0]

    @functools.cached_property
    def chain(self) -> Chain:
        """The probabilities as the passes read them."""
        return self.parameters.chain

    @functools.cached_property
    def emitter(self) -> Independent:
        """What turns steps into log-likelihoods."""
        return emitter_of(self.layout, len(self.parameters.emissions.variances) > len(self.layout.rulers))

    @functools.cached_property
    def states(self) -> Any:
        """The labels, and then numbers or names for the states that have none."""
        more, labels = range(len(self.labels), self.k), label_array(list(self.labels) or [0])[: len(self.labels)]
        if labels.dtype.kind in "iuf":
            return np.append(labels, labels.max(initial=-1) + 1 + np.arange(len(more)))
        return label_array([*self.labels, *(f"state {k}" + "*" * (f"state {k}" in self.labels) for k in more)])

    @functools.cached_property
    def names(self) -> list[str]:
        """The states as text."""
        return list(map(level_text, self.states.tolist()))

    @functools.cached_property
    def items(self) -> list[Item]:
        """The emissions' parameters under their names."""
        emissions = self.parameters.emissions
        variances = np.diagonal(covariances(emissions), axis1=1, axis2=2).T
        found = self.observed.items(self.occupancy, emissions._replace(variances=variances))
        return [found[0]._replace(rows=self.meanings)] if self.meanings else found

    @property
    def comparison(self) -> Comparison | None:
        """How each number of states did, if several were tried."""
        return by_bic(self.training.trials, "state") if self.training and self.training.trials else None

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
        idle = [name for name, share in zip(self.names, self.occupancy, strict=True) if share * size < 1e-3]
        many = (
            f"The model has {self.n_parameters:,} parameters, more than {counted(size, 'step')} can identify. "
            f"Lower {parameter('n_components')}."
        )
        return [
            *[many] * bool(search.n_starts and self.n_parameters > size),
            *[f"No step is in state {listed(idle)}. Lower {parameter('n_components')}."] * bool(idle),
            *search_warnings(search, self.settings.algorithm == "baum-welch"),
        ]

    def named(self, states: Any = None, symbols: Any = None) -> "HiddenMarkovModel":
        """Return the model with these names for its states, and for its symbols."""
        size = self.observed.sizes[0] if self.observed.distributions == (CATEGORICAL,) else 0
        labels, meanings = names_for(states, self.k, "states"), names_for(symbols, size, "symbols")
        return dataclasses.replace(self, labels=labels or self.labels, meanings=meanings or self.meanings)

    def read(self, source: Source, unknown: str | None = None) -> Sequences:
        """Find the model's variables in new data, and settle any unknown symbols."""
        fate = one_of(unknown or ("guess" if self.guesser else "error"), "unknown", FATES)
        if fate == "guess" and not self.guesser:
            raise InputError(
                "Only a model of one column of 50 or more words, trained with their states, can guess at unknown ones."
            )
        source.sheet.roles = with_usual_roles(source.sheet, self.roles)
        found = match_sequences(self.observed, self.meanings, source)
        if not found.unknown_symbols:
            return found
        if fate == "error":
            several, columns = len(self.observed.distributions) > 1, self.observed.of(CATEGORICAL)
            refuse_unknown_symbols(
                found, [f"{own.name}=" * several + level for own in columns for level in own.levels or ()]
            )
        rows, words = zip(*found.unknown_symbols, strict=True)
        said = f"{counted(len(words), 'symbol')} unseen in training ({listed(words, 4)})"
        if fate == "missing" or not (self.guesser and self.training):
            source.sheet.warnings.append(f"{said} taken as missing.")
            return found
        source.sheet.notes.append(f"{said} judged by shape and ending ({parameter('unknown')}).")
        guesses = np.zeros((found.steps.data.n_rows, self.k))
        guesses[list(rows)] = self.guesser.log_likelihoods(words, self.occupancy, self.training.n_steps)
        return found._replace(steps=found.steps._replace(guesses=guesses))

    def problem(self, steps: Steps) -> tuple[Chain, passes.Table]:
        """Return the first two arguments of any pass."""
        return self.chain, table_of(self.emitter, steps, self.parameters.emissions)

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
        columns = {f"p_{name}": own for name, own in zip(self.names, states.T, strict=True)}
        for item in self.items:
            if item.distribution == CATEGORICAL:
                columns |= {f"{item.name}={item.rows[at]}": states @ item.values[at] for at in item.commonest(100)}
                continue
            mean, within = (
                states @ item.values[0],
                item.values[1] ** 2 if item.distribution == GAUSSIAN else item.values[0],
            )
            spread = np.sqrt((states * (within + (item.values[0] - mean[:, None]) ** 2)).sum(axis=1))
            columns |= {f"{item.name}_mean": mean, f"{item.name}_sd": spread}
        return pd.DataFrame(columns, pd.RangeIndex(1, n_steps + 1, name="ahead"))

    def sample(self, n_steps: int, seed: int) -> tuple[pd.DataFrame, IntArray]:
        """Return a sequence drawn from the model, and its states."""
        n_steps, generator = whole_number(n_steps, "The number of steps", 1), np.random.default_rng(seed)
        require_memory(n_steps * 40.0 * len(self.observed.distributions), f"{n_steps:,} steps", "Ask for fewer.")
        path = np.empty(n_steps, np.int64)
        walk(np.vstack([self.transition, self.parameters.start]).cumsum(axis=1), generator.random(n_steps), path)
        return pd.DataFrame(self.observed.cells(self.emitter.draw(self.parameters.emissions, path, generator))), path


def _long_run(start: FloatArray, transition: FloatArray) -> FloatArray:
    """Return the share of the first 1,024 steps that each state can expect."""
    shares, power = start, transition
    for _ in range(10):
        shares, power = (shares + shares @ power) / 2, power @ power
    return shares


def from_given(given: Given) -> HiddenMarkovModel:
    """Return the model that has these parameters."""
    arrays, k = given.arrays, given.k
    if not {"start", "transition"} <= arrays.keys() or len(arrays) != 3 + bool(arrays.keys() & {"means", "variances"}):
        raise InputError(
            "A model needs start, transition, and emission_probabilities, or means and covariances, or rates."
        )
    emissions = Emissions(*(arrays.get(name, np.zeros((0, k))) for name in Emissions._fields))
    kind = CATEGORICAL if given.symbols else GAUSSIAN if "means" in arrays else POISSON
    columns = tuple(map(str, range(len(emissions.means) + len(emissions.rates)))) or (SYMBOL,)
    schema = Schema(tuple(Variable(name, given.symbols or None) for name in columns), columns, True)
    spreads = np.sqrt(np.diagonal(covariances(emissions), axis1=1, axis2=2).max(axis=0))
    rulers = np.column_stack([emissions.means.mean(axis=1), spreads, np.full(len(spreads), 1e-300)])
    layout = Layout(np.array([len(given.symbols)] * bool(given.symbols), np.int64), rulers, len(emissions.rates))
    emitter = emitter_of(layout, len(emissions.variances) > len(rulers))
    return HiddenMarkovModel(
        Observed(schema, (kind,) * len(columns)),
        layout,
        HMMParameters(arrays["start"][None], arrays["transition"][None], emissions),
        _long_run(arrays["start"], arrays["transition"]),
        count_parameters(emitter, HMMSettings().constraints(k, arrays, False, False)),
        HMMSettings("full" if type(emitter) is not Independent else "diag"),
        labels=given.states,
        meanings=given.meanings,
    )


def as_given(model: HiddenMarkovModel) -> Given:
    """Return a model's parameters, to start a fit from."""
    start, transition, emissions = model.parameters
    arrays = {name: own for name, own in emissions._asdict().items() if len(own)}
    symbols = model.observed.schema.variables[0].levels if model.observed.distributions == (CATEGORICAL,) else None
    return Given(
        model.k,
        arrays | {"start": start[0], "transition": transition[0]},
        tuple(model.labels),
        symbols or (),
        model.meanings,
    )
