"""A hidden Markov model in a model file. docs/model-files.md lists what is kept."""

import dataclasses
from typing import Any

import numpy as np

from latentia.core.errors import whole_number
from latentia.core.random import resolve_seed
from latentia.data.design import DESIGN
from latentia.data.frames import label_array
from latentia.data.schema import SCHEMA, Roles
from latentia.data.spacing import SPACING
from latentia.emissions.observed import Observed
from latentia.emissions.storage import constant_arrays, parameter_arrays, read_joint, read_parameters
from latentia.hmm.inference.checks import check_states, probabilities
from latentia.hmm.learning.errors import StandardErrors
from latentia.hmm.learning.fitting import HMMSettings
from latentia.hmm.learning.guessing import Guesser
from latentia.hmm.learning.problem import HMMParameters
from latentia.hmm.model import HiddenMarkovModel, HMMTrial, Training
from latentia.inference.storage import SEARCH
from latentia.io.archive import Archive, write_archive
from latentia.io.fields import TEXTS, Record, added, count, many, number, optional
from latentia.io.source import PathLike
from latentia.report.commands import stored_command

KIND = "hmm"


def _prior(stored: Any) -> Any:
    """Check one count for all transitions, or a matrix of them."""
    return list(map(_prior, stored)) if isinstance(stored, list) else number(stored)


_SETTINGS = Record(
    HMMSettings,
    covariance=str,
    algorithm=str,
    n_init=optional(count),
    max_iter=count,
    tol=number,
    transition_prior=optional(_prior),
    emission_prior=optional(number),
    fixed=TEXTS,
    standard_errors=added(optional(bool), None),
    seed=resolve_seed,
)
_TRIAL = Record(
    HMMTrial,
    k=count,
    log_likelihood=number,
    n_parameters=count,
    aic=number,
    bic=number,
    n_agreed=count,
    covariance=added(str, ""),
)
_TRAINING = Record(
    Training,
    chosen=_TRIAL,
    search=SEARCH,
    trials=many(_TRIAL),
    n_steps=count,
    n_sequences=count,
    n_labelled=count,
    without_covariates=added(optional(number), None),
)
_MODEL = Record(
    HiddenMarkovModel,
    n_parameters=count,
    labels=lambda stored: label_array(stored).tolist(),
    meanings=TEXTS,
    notes=TEXTS,
    remarks=added(TEXTS, ()),
    design=added(optional(DESIGN), None),
    name=str,
    command=stored_command,
    settings=_SETTINGS,
    roles=Record(
        Roles, sequence=optional(str), time=optional(str), target=optional(str), date_order=added(optional(str), None)
    ),
    spacing=added(optional(SPACING), None),
    training=optional(_TRAINING),
)
_OBSERVED: Record[Any] = Record(dict, schema=SCHEMA, distributions=TEXTS)


def save_hmm(model: HiddenMarkovModel, path: PathLike) -> None:
    """Write a model file."""
    start, transition, emissions, coefficients = model.parameters
    fields = _MODEL.write(model) | _OBSERVED.write(model.observed) | {"keys": model.guesser and model.guesser.keys}
    arrays = {"start": start[0], "transition": transition[0], "occupancy": model.occupancy}
    arrays |= constant_arrays(model.joint) | parameter_arrays(emissions, model.k)
    if coefficients is not None:
        arrays["coefficients"] = coefficients
    if model.errors:
        arrays |= {f"se_{name}": np.where(np.isinf(own), -1, own) for name, own in model.errors._asdict().items()}
    if model.guesser:
        arrays["key_counts"] = model.guesser.counts
    write_archive(path, Archive(KIND, fields, arrays))


def _with_estimates(model: HiddenMarkovModel, archive: Archive) -> HiddenMarkovModel:
    """Add any coefficients and standard errors. An error of −1 stands for one that is not determined."""
    k = model.k
    n_columns = len(model.design.whitening) if model.design else 0
    if model.design:
        coefficients = archive.array("coefficients", "f", (k, n_columns, k), 1e100, -1e100).astype(float)
        model = dataclasses.replace(model, parameters=model.parameters._replace(coefficients=coefficients))
    if "se_start" not in archive.arrays:
        return model
    n_estimates = sum(item.values.size for item in model.items)
    shapes = {"start": (k,), "transition": (k, k), "items": (n_estimates,), "coefficients": (k, n_columns, k)}
    stored = {name: archive.array(f"se_{name}", "f", shape, least=-1) for name, shape in shapes.items()}
    errors = StandardErrors(**{name: np.where(own < 0, np.inf, own) for name, own in stored.items()})
    return dataclasses.replace(model, errors=errors)


def from_archive(archive: Archive) -> HiddenMarkovModel:
    """Rebuild a model, checking everything that a kernel would take on trust."""
    fields = archive.fields
    start = archive.array("start", "f", (None,)).astype(float)
    k = check_states(len(start))
    transition = archive.array("transition", "f", (k, k)).astype(float)
    probabilities(np.vstack([start, transition]), "the chain", (None, k))
    observed = Observed.from_fields(fields)
    joint = read_joint(archive, observed, fields["settings"]["covariance"])
    emissions = read_parameters(archive, joint, k)
    guesser = None
    if keys := fields["keys"]:
        guesser = Guesser(list(map(str, keys)), archive.array("key_counts", "f", (len(keys), k)))
    model = _MODEL.read(
        fields,
        observed=observed,
        joint=joint,
        parameters=HMMParameters(start[None], transition[None], emissions),
        occupancy=archive.array("occupancy", "f", (k,), 1.001).astype(float),
        guesser=guesser,
    )
    whole_number(len(model.labels), "the number of labels", 0, k)
    return _with_estimates(model, archive).named(symbols=list(model.meanings) or None)
