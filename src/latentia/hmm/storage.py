"""A hidden Markov model in a model file. docs/model-files.md lists what is kept."""

import numpy as np

from latentia.core.em import Search
from latentia.core.errors import whole_number
from latentia.core.random import resolve_seed
from latentia.hmm.checks import check_states, probabilities
from latentia.hmm.emitters import covariances
from latentia.hmm.fitting import Settings
from latentia.hmm.given import is_covariance
from latentia.hmm.guessing import Guesser
from latentia.hmm.model import Model, Training, Trial
from latentia.hmm.ordering import Roles
from latentia.hmm.problem import Parameters
from latentia.io.archive import Archive, record, write_archive
from latentia.io.emissions import emission_arrays, read_emissions, read_layout
from latentia.io.frames import label_array
from latentia.io.observed import Observed
from latentia.io.source import PathLike

KIND = "hmm"


def save_hmm(model: Model, path: PathLike) -> None:
    """Write a model file."""
    (start, transition, emissions), training = model.parameters, model.training
    fields = {
        **vars(model.observed),
        **{name: getattr(model, name) for name in ("n_parameters", "labels", "meanings", "notes", "name", "command")},
        "settings": vars(model.settings),
        "roles": model.roles._asdict(),
        "keys": model.guesser and model.guesser.keys,
        "training": training
        and training._asdict()
        | {
            "chosen": training.chosen._asdict(),
            "search": training.search._asdict(),
            "trials": [own._asdict() for own in training.trials],
        },
    }
    arrays = {
        "start": start[0],
        "transition": transition[0],
        "occupancy": model.occupancy,
        "rulers": model.layout.rulers,
    }
    arrays |= emission_arrays(emissions) | ({"key_counts": model.guesser.counts} if model.guesser else {})
    write_archive(path, Archive(KIND, fields, arrays))


def from_archive(archive: Archive) -> Model:
    """Rebuild a model, checking everything that a kernel would take on trust."""
    fields, start = archive.fields, archive.array("start", "f", (None,)).astype(float)
    observed, k, own = Observed.from_fields(fields), check_states(len(start)), fields["training"] or None
    layout, transition = read_layout(archive, observed), archive.array("transition", "f", (k, k)).astype(float)
    probabilities(np.vstack([start, transition]), "the chain", (None, k))
    checked = {"seed": resolve_seed(fields["settings"]["seed"]), "fixed": tuple(fields["settings"]["fixed"])}
    settings = Settings(**fields["settings"] | checked)
    emissions = read_emissions(archive, layout, k, full=settings.covariance == "full")
    if not observed.distributions or (len(layout.rulers) and not is_covariance(covariances(emissions))):
        raise ValueError("its emissions do not add up")
    counts = [whole_number(own[name], name, 0) for name in Training._fields[3:]] if own else []
    model = Model(
        observed,
        layout,
        Parameters(start[None], transition[None], emissions),
        archive.array("occupancy", "f", (k,), 1.001).astype(float),
        whole_number(fields["n_parameters"], "n_parameters", 0),
        settings,
        own
        and Training(
            record(Trial, own["chosen"]),
            record(Search, own["search"]),
            tuple(record(Trial, trial) for trial in own["trials"]),
            *counts,
        ),
        label_array(fields["labels"][:k]).tolist(),
        (),
        fields["keys"]
        and Guesser(list(map(str, fields["keys"])), archive.array("key_counts", "f", (len(fields["keys"]), k))),
        Roles(**{role: name and str(name) for role, name in fields["roles"].items()}),
        tuple(map(str, fields["notes"])),
        str(fields["name"]),
        str(fields["command"]),
    )
    return model.named(symbols=list(map(str, fields["meanings"])) or None)
