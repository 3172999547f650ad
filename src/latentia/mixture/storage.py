"""A mixture in a model file. docs/model-files.md lists what is kept."""

import dataclasses
from typing import Any

from latentia.core.em import Search
from latentia.core.errors import whole_number
from latentia.core.random import resolve_seed
from latentia.io.archive import Archive, finite, optional_text, record, write_archive
from latentia.io.emissions import emission_arrays, read_emissions, read_layout
from latentia.io.frames import label_array
from latentia.io.observed import Observed
from latentia.io.source import PathLike
from latentia.mixture.features import Features
from latentia.mixture.fitting import Settings, check_classes
from latentia.mixture.model import Extras, Mixture
from latentia.mixture.problem import Parameters
from latentia.mixture.selection import Trial
from latentia.text.preparation import Preparation

KIND = "mixture"
_PLAIN = "labels", "n_rows", "n_labelled", "size", "length", "target", "notes", "name", "command"
_PREFIXES = "", "low_", "high_"


def save_mixture(model: Mixture, path: PathLike) -> None:
    """Write a model file."""
    features, arrays = model.features, {"rulers": model.layout.rulers}
    fields = {
        **{name: getattr(model, name) for name in _PLAIN},
        **{name: getattr(model, name)._asdict() for name in ("chosen", "search", "extras")},
        **{name: getattr(features, name) for name in ("schema", "distributions", "text_column")},
        "n_words": len(features.words),
        "rules": features.rules and dataclasses.asdict(features.rules),
        "settings": vars(model.settings),
        "trials": [trial._asdict() for trial in model.trials],
    }
    for prefix, (weights, emissions) in zip(_PREFIXES, (model.parameters, *(model.bounds or ())), strict=False):
        arrays |= {f"{prefix}weights": weights, **emission_arrays(emissions, prefix)}
    write_archive(path, Archive(KIND, fields, arrays))


def _features(archive: Archive) -> Features:
    fields: Any = archive.fields
    observed, rules = Observed.from_fields(fields), fields["rules"] and Preparation.from_fields(fields["rules"])
    n_words = len(archive.array("words", "f", (fields["n_words"], None)))
    words = rules.vocabulary if rules else list(map(str, range(n_words)))
    if not (words or observed.distributions):
        raise ValueError("its features do not add up")
    return Features(observed.schema, observed.distributions, words, rules or None, optional_text(fields["text_column"]))


def from_archive(archive: Archive) -> Mixture:
    """Rebuild a model, checking everything that a kernel would take on trust."""
    fields, features = archive.fields, _features(archive)
    layout = read_layout(archive, features, len(features.words))
    chosen, labels = record(Trial, fields["chosen"]), label_array(list(fields["labels"]))
    k = check_classes(chosen.k)
    whole_number(len(labels), "the number of labels", 0, k)
    own, *bounds = (
        Parameters(archive.array(f"{prefix}weights", "f", (k,), 1.001), read_emissions(archive, layout, k, prefix))
        for prefix in (_PREFIXES if "low_weights" in archive.arrays else _PREFIXES[:1])
    )
    if abs(own.weights.sum() - 1) > 1e-6 or (bounds and not bounds[1].weights.any()):
        raise ValueError("its weights do not add up")
    return Mixture(
        features,
        layout,
        Settings(**fields["settings"] | {"seed": resolve_seed(fields["settings"]["seed"])}),
        own,
        labels,
        chosen,
        record(Search, fields["search"]),
        whole_number(fields["n_rows"], "n_rows", 1),
        whole_number(fields["n_labelled"], "n_labelled", 0),
        float(finite(fields["size"])),
        whole_number(fields["length"], "length", int(bool(features.words))),
        tuple(record(Trial, trial) for trial in fields["trials"]),
        record(Extras, fields["extras"]),
        (bounds[0], bounds[1]) if bounds else None,
        str(fields["target"]),
        tuple(map(str, fields["notes"])),
        str(fields["name"]),
        str(fields["command"]),
    )
