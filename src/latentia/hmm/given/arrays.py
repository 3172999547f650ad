"""Parameters that a user gives as arrays."""

from typing import Any, NamedTuple

import numpy as np

from latentia.core.arrays import FloatArray
from latentia.core.errors import InputError, nearest
from latentia.data.levels import level_text
from latentia.emissions.full_gaussian import is_covariance
from latentia.emissions.registry import DISTRIBUTIONS, emission_type
from latentia.hmm.inference.checks import as_numbers, check_states, probabilities
from latentia.wording import counted, listed

PARAMETERS = "start", "transition", "emission_probabilities", "means", "covariances", "rates"


class Given(NamedTuple):
    """Checked parameters, under the names that `Constraints` has for them."""

    k: int
    arrays: dict[str, FloatArray]
    states: tuple[Any, ...] = ()
    symbols: tuple[str, ...] = ()  # as they stand in the data
    meanings: tuple[str, ...] = ()  # names for symbols that are numbers
    covariance: str = ""  # the kind, if they are a model's


def distributions_of(arrays: dict[str, FloatArray]) -> list[str]:
    """Return the distributions that any of these parameters belong to."""
    return [name for name in DISTRIBUTIONS if arrays.keys() & emission_type(name).ranges.keys()]


def covariance_of(variances: FloatArray, n_columns: int) -> str:
    """Return the kind of covariance that given variances have. Equal matrices are free to part, so they are full."""
    return "full" if len(variances) > max(n_columns, 1) else "diag"


def names_for(names: Any, size: int, what: str) -> tuple[Any, ...]:
    """Return so many different names, or none if None is given."""
    if names is None:
        return ()
    names = tuple(names.tolist() if isinstance(names, np.ndarray) else names)
    if len(names) != size or len(set(map(level_text, names)) - {""}) != size:
        raise InputError(f"There are {size:,} {what}, so they need {size:,} different names, not {listed(names)}.")
    return names


def _by_state(given: Any, name: str, k: int, least: float) -> FloatArray:
    values = as_numbers(given, name)
    if values.shape[:1] != (k,) or values.ndim > 2 or not values.size:
        raise InputError(f"{name} has the shape {values.shape}; it needs a number, or a row, for each of {k} states.")
    if not (fine := (values >= least) & (values < 1e100)).all():
        raise InputError(f"{name} holds {values.flat[fine.argmin()]:g}, which is out of range.")
    return values.reshape(k, -1).T


def _variances(given: Any, k: int, size: int | None) -> FloatArray:
    matrices = as_numbers(given, "covariances")
    if matrices.ndim < 3:
        variances = _by_state(matrices, "covariances", k, 1e-200)
        if len(variances) not in (1, size or len(variances)):
            raise InputError(f"covariances has {counted(len(variances), 'column')}, and means has {size}.")
        return np.repeat(variances, (size or len(variances)) // len(variances), axis=0)
    if matrices.shape != (k, *[size or matrices.shape[1]] * 2):
        raise InputError(
            f"covariances has the shape {matrices.shape}; it needs a square matrix for each of {k} states."
        )
    if not is_covariance(matrices):
        raise InputError("Each matrix in covariances must be symmetric and positive definite.")
    return matrices.reshape(k, -1).T


def given_arrays(values: dict[str, Any], k: int | None = None, states: Any = None, symbols: Any = None) -> Given:
    """Check any of the PARAMETERS. Unless `k` is given, `start` tells the number of states."""
    if unknown := sorted(map(str, values.keys() - set(PARAMETERS))):
        raise InputError(
            f"There is no parameter {unknown[0]!r}.{nearest(unknown[0], PARAMETERS)} They are {listed(PARAMETERS)}."
        )
    values = {name: value for name, value in values.items() if value is not None}
    arrays: dict[str, FloatArray] = {}
    k = check_states(len(probabilities(values.get("start"), "start", (None,))) if k is None else k)
    for name, shape in ("start", (k,)), ("transition", (k, k)):
        if name in values:
            arrays[name] = probabilities(values[name], name, shape)
    if "emission_probabilities" in values:
        arrays["probabilities"] = probabilities(values["emission_probabilities"], "emission_probabilities", (k, None)).T
    for name, least in ("means", -1e100), ("rates", 0):
        if name in values:
            arrays[name] = _by_state(values[name], name, k, least)
    if "covariances" in values:
        arrays["variances"] = _variances(values["covariances"], k, len(arrays.get("means", ())) or None)
    if len(distributions_of(arrays)) > 1:
        raise InputError("Give one kind of emission: emission_probabilities, or means and covariances, or rates.")
    size = len(arrays.get("probabilities", ()))
    levels = names_for(range(size) if symbols is None else symbols, size, "symbols")
    return Given(k, arrays, names_for(states, k, "states"), tuple(map(level_text, levels)))
