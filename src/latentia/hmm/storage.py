"""A hidden Markov model in a model file. docs/model-files.md lists what is kept."""

from typing import Any

import numpy as np

from latentia.core.errors import whole_number
from latentia.core.random import resolve_seed
from latentia.data.frames import label_array
from latentia.data.schema import SCHEMA, Roles
from latentia.data.spacing import SPACING
from latentia.emissions.observed import Observed
from latentia.emissions.storage import constant_arrays, parameter_arrays, read_joint, read_parameters
from latentia.hmm.inference.checks import check_states, probabilities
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
    seed=resolve_seed,
)
_TRIAL = Record(HMMTrial, k=count, log_likelihood=number, n_parameters=count, aic=number, bic=number, n_agreed=count)
_TRAINING = Record(
    Training, chosen=_TRIAL, search=SEARCH, trials=many(_TRIAL), n_steps=count, n_sequences=count, n_labelled=count
)
_MODEL = Record(
    HiddenMarkovModel,
    n_parameters=count,
    labels=lambda stored: label_array(stored).tolist(),
    meanings=TEXTS,
    notes=TEXTS,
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
    start, transition, emissions = model.parameters
    fields = _MODEL.write(model) | _OBSERVED.write(model.observed) | {"keys": model.guesser and model.guesser.keys}
    arrays = {"start": start[0], "transition": transition[0], "occupancy": model.occupancy}
    arrays |= constant_arrays(model.joint) | parameter_arrays(emissions, model.k)
    if model.guesser:
        arrays["key_counts"] = model.guesser.counts
    write_archive(path, Archive(KIND, fields, arrays))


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
    return model.named(symbols=list(model.meanings) or None)
