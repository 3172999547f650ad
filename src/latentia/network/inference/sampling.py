"""What the samplers share: their settings, the part of the network that they draw, and their result."""

import dataclasses
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from latentia.core.arrays import FloatArray, offsets_of
from latentia.core.errors import InputError, fraction, whole_number
from latentia.core.memory import require_memory
from latentia.core.parameters import parameter
from latentia.network.inference.evidence import Evidence, Given, sliced
from latentia.network.inference.exact import Marginals, by_name
from latentia.network.model import Factor, NetworkModel

_MOST_JOINT = 100_000


@dataclasses.dataclass(frozen=True)
class SamplingSettings:
    """How long and how to sample."""

    n_samples: int | None = None  # None runs until the standard errors are under `tol`
    tol: float = 0.005
    n_chains: int = 4
    start: Given = None
    blocks: bool = True
    seed: int = 0
    threads: int = 1

    def __post_init__(self) -> None:
        if self.n_samples is not None:
            whole_number(self.n_samples, parameter("n_samples"), 1, 10**12)
        whole_number(self.n_chains, parameter("n_chains"), 1, 256)
        if not fraction(self.tol, parameter("tol")):
            raise InputError(f"{parameter('tol')} must be above 0.")


class Estimate(NamedTuple):
    """Marginals from a sampler, and how far they can be trusted."""

    marginals: Marginals
    standard_errors: Marginals
    r_hat: dict[str, float]  # of each variable's worst state; only chains have it
    n_samples: int
    converged: bool  # the standard errors are under the tolerance, and the chains agree
    method: str  # in a sentence
    warnings: list[str]
    joint: tuple[FloatArray, FloatArray] | None = None  # if it was asked for, with its standard errors

    @property
    def largest_error(self) -> float:
        """The largest standard error."""
        errors = (error for by_state in self.standard_errors.values() for error in by_state.values())
        return max(*errors, float(self.joint[1].max()) if self.joint else 0.0)


class SamplingQuery:
    """A tally has a column for each state, a spare one, and one for each entry of the joint that is asked for."""

    def __init__(self, model: NetworkModel, evidence: Evidence, variables: Sequence[int] | None, joint: bool) -> None:
        self.model = model
        self.evidence = evidence
        self.factors = model.factors()
        self.variables = list(range(len(model.names)) if variables is None else variables)
        self.joint = self.variables if joint else []
        self.columns = offsets_of([*model.sizes, 1])
        self.n_states = int(self.columns[-1])
        shape = model.shape(self.joint)
        if math.prod(shape) > _MOST_JOINT:
            raise InputError(f"A sampled joint can have up to {_MOST_JOINT:,} entries. Ask about fewer variables.")
        self.width = self.n_states + math.prod(shape)
        self.strides = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
        self.needed = list(range(len(model.names)))
        if model.directed:
            kept = model.graph.ancestors([*self.variables, *evidence.variables, *model.unnormalised()])
            self.needed = [variable for variable in model.graph.order if variable in kept]
            self.factors = [self.factors[variable] for variable in self.needed]
        spans = [np.arange(*self.columns[variable : variable + 2]) for variable in self.variables]
        self.watched = np.concatenate([*spans, np.arange(self.n_states, self.width)])

    def conditioned_factors(self) -> list[Factor]:
        """Return the tables and the likelihoods, at the observed states."""
        likelihoods = [Factor((variable,), weights) for variable, weights in self.evidence.soft.items()]
        return sliced([*self.factors, *likelihoods], self.evidence.hard)

    def largest(self, values: FloatArray) -> dict[str, float]:
        """Return the largest value among the states of each variable that is asked about."""
        peaks = np.maximum.reduceat(values[: self.n_states], self.columns[:-1])
        return {self.model.names[variable]: float(peaks[variable]) for variable in self.variables}

    def estimate(self, means: FloatArray, errors: FloatArray, n_samples: int, method: str) -> Estimate:
        """Return a tally's columns by name."""
        means = np.clip(means, 0, 1)
        columns = self.columns.tolist()
        marginals, named_errors = (by_name(self.model, tally, self.variables, columns) for tally in (means, errors))
        tables = [tally[self.n_states :].reshape(self.model.shape(self.joint)) for tally in (means, errors)]
        joint = (tables[0], tables[1]) if self.joint else None
        return Estimate(marginals, named_errors, {}, n_samples, converged=True, method=method, warnings=[], joint=joint)


def budget_warning(error: float, settings: SamplingSettings) -> list[str]:
    """Say so, if a run that chose its own length stopped short of the tolerance."""
    if settings.n_samples is not None or error < settings.tol:
        return []
    return [
        f"The budget ran out with a standard error of {error:.2g}, above {settings.tol:g}. "
        f"Ask for more samples with {parameter('n_samples')}."
    ]


def check_rows(n_rows: int, model: NetworkModel) -> int:
    """Return a number of rows to draw, if they fit in memory."""
    n_rows = whole_number(n_rows, "The number of rows", 1, 2**31 - 1)
    require_memory(12.0 * n_rows * (len(model.names) + 4), f"A sample of {n_rows:,} rows", "Draw fewer.")
    return n_rows
