"""What is known: observed states, and likelihoods over the states of other variables."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from latentia.core.arrays import FloatArray, IntArray
from latentia.core.errors import InputError
from latentia.network.model import Factor, NetworkModel
from latentia.wording import shorten

Given = Mapping[Any, object] | None  # {variable: its state, or a likelihood for each state}; or a Series
Intervention = Mapping[int, int]  # the state that each variable is set to by force
_BOUND = re.compile(r"[<>]=?-?[0-9]")


class Evidence(NamedTuple):
    """By the numbers of variables and states."""

    hard: dict[int, int]
    soft: dict[int, FloatArray]

    @property
    def variables(self) -> list[int]:
        """Those of which something is known."""
        return [*self.hard, *self.soft]

    def phrases(self, model: NetworkModel) -> list[str]:
        """Return each piece as it would be typed, but as Age>=40 for a state like >=40."""
        hard = ((model.names[variable], model.states[variable][state]) for variable, state in self.hard.items())
        soft = {variable: ":".join(f"{value:g}" for value in weights) for variable, weights in self.soft.items()}
        return [
            *(f"{name}{'' if _BOUND.match(state) else '='}{state}" for name, state in hard),
            *(f"{model.names[variable]} with the likelihoods {text}" for variable, text in soft.items()),
        ]

    def impossible(self, model: NetworkModel) -> InputError:
        """Return the error for evidence that no state of the network agrees with."""
        if not self.variables:
            return InputError("The network is impossible: its tables give every joint state the weight 0.")
        return InputError(
            f"The evidence is impossible: {shorten(', '.join(self.phrases(model)), 300)} has probability 0 in this "
            "network. Check the states, or leave some of it out."
        )


def _likelihood(model: NetworkModel, variable: int, value: Iterable[float] | Mapping[Any, float]) -> FloatArray:
    size = len(model.states[variable])
    name = model.names[variable]
    if hasattr(value, "items"):  # a dict or a Series
        by_state = {model.state(variable, state): weight for state, weight in value.items()}
        value = [by_state[state] for state in sorted(by_state)]
    try:
        weights = np.array(value, float)
    except (TypeError, ValueError):
        weights = np.zeros(0)
    if weights.shape != (size,) or not (weights.min() >= 0 and 0 < weights.max() < np.inf):
        raise InputError(
            f"A likelihood for {name!r} needs a number of at least 0 for each of its {size:,} states, not all 0."
        )
    return weights


def read_evidence(model: NetworkModel, given: Given) -> Evidence:
    """Read {variable: state or likelihoods}. None or NaN says nothing, so that a row with gaps can be given."""
    evidence = Evidence({}, {})
    if given is None:
        return evidence
    if not hasattr(given, "items"):
        raise InputError(f"Evidence is a dict, as {{'B': 'T'}}, not {shorten(repr(given), 60)}.")
    for name, value in given.items():
        variable = model.variable(name)
        if isinstance(value, str):
            evidence.hard[variable] = model.state(variable, value)
        elif isinstance(value, Iterable):
            evidence.soft[variable] = _likelihood(model, variable, value)
        elif not (value is None or str(value) == "<NA>" or (isinstance(value, float) and math.isnan(value))):
            evidence.hard[variable] = model.state(variable, value)
    return evidence


def observed(row: IntArray) -> Evidence:
    """Return a row of states, with −1 for a gap, as evidence."""
    return Evidence({variable: state for variable, state in enumerate(row.tolist()) if state >= 0}, {})


def sliced(factors: Iterable[Factor], fixed: Mapping[int, int]) -> list[Factor]:
    """Return the factors at these states, without their axes."""
    if not fixed:
        return list(factors)
    found = []
    for scope, table in factors:
        if not fixed.keys().isdisjoint(scope):
            table = np.asarray(table[tuple(fixed.get(variable, slice(None)) for variable in scope)])
            scope = tuple(variable for variable in scope if variable not in fixed)
        found.append(Factor(scope, table))
    return found


def simplified_factors(model: NetworkModel) -> list[Factor]:
    """Return tables with the same product, in which a variable whose state is certain is nobody's parent."""
    factors = model.factors()
    if not model.directed or all(np.count_nonzero(table) > 1 for table in model.tables if table.ndim == 1):
        return factors  # certainty starts from a variable without parents
    certain: dict[int, int] = {}
    for variable in model.graph.order:
        factors[variable] = factor = sliced([factors[variable]], certain)[0]
        rows = factor.table.reshape(-1, factor.table.shape[-1])
        if np.count_nonzero(rows[0]) == 1 and np.count_nonzero(rows.any(axis=0)) == 1:
            certain[variable] = int(rows[0].argmax())
    return factors


def constants(sizes: Sequence[int]) -> dict[int, int]:
    """Return the state of each variable that has only one."""
    return {variable: 0 for variable, size in enumerate(sizes) if size == 1}
