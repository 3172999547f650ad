"""A mixture in a model file. docs/model-files.md lists what is kept."""

from typing import Any

from latentia.core.random import resolve_seed
from latentia.data.frames import label_array
from latentia.data.schema import SCHEMA
from latentia.emissions.observed import Observed
from latentia.emissions.storage import constant_arrays, parameter_arrays, read_joint, read_parameters
from latentia.inference.storage import SEARCH
from latentia.io.archive import Archive, optional_text, write_archive
from latentia.io.fields import TEXTS, Record, added, count, many, number, optional
from latentia.io.source import PathLike
from latentia.mixture.features import Features
from latentia.mixture.fitting import MixtureSettings, check_classes
from latentia.mixture.model import Extras, Mixture
from latentia.mixture.problem import MixtureParameters
from latentia.mixture.selection import MixtureTrial
from latentia.report.commands import stored_command
from latentia.text.preparation import RULES

KIND = "mixture"
_PREFIXES = "", "low_", "high_"
_SETTINGS = Record(
    MixtureSettings,
    assignment=str,
    n_init=optional(count),
    max_iter=count,
    tol=number,
    alpha=optional(number),
    seed=resolve_seed,
    covariance=added(str, "diag"),
)
_TRIAL = Record(
    MixtureTrial,
    k=check_classes,
    log_likelihood=number,
    n_parameters=count,
    aic=number,
    bic=number,
    entropy=optional(number),
    smallest=number,
    n_agreed=count,
    p_value=optional(number),
)
_MIXTURE = Record(
    Mixture,
    labels=lambda stored: label_array(list(stored)),
    n_rows=count,
    n_labelled=count,
    size=number,
    length=count,
    target=str,
    notes=TEXTS,
    name=str,
    command=stored_command,
    chosen=_TRIAL,
    search=SEARCH,
    extras=Record(Extras, bootstrap=count, lr_test=count),
    settings=_SETTINGS,
    trials=many(_TRIAL),
)
_FEATURES: Record[Any] = Record(
    dict, schema=SCHEMA, distributions=TEXTS, text_column=optional(str), rules=optional(RULES)
)


def save_mixture(model: Mixture, path: PathLike) -> None:
    """Write a model file."""
    fields = _MIXTURE.write(model) | _FEATURES.write(model.features) | {"n_words": len(model.features.words)}
    arrays = constant_arrays(model.joint)
    for prefix, (weights, emissions) in zip(_PREFIXES, (model.parameters, *(model.bounds or ())), strict=False):
        arrays |= {f"{prefix}weights": weights, **parameter_arrays(emissions, model.k, prefix)}
    write_archive(path, Archive(KIND, fields, arrays))


def _features(archive: Archive) -> Features:
    fields: Any = archive.fields
    observed = Observed.from_fields(fields)
    rules = fields["rules"] and RULES.read(fields["rules"])
    n_words = len(archive.array("words", "f", (fields["n_words"], None)))
    words = rules.vocabulary if rules else list(map(str, range(n_words)))
    return Features(observed.schema, observed.distributions, words, rules or None, optional_text(fields["text_column"]))


def from_archive(archive: Archive) -> Mixture:
    """Rebuild a model, checking everything that a kernel would take on trust."""
    fields = archive.fields
    features = _features(archive)
    joint = read_joint(archive, features, _SETTINGS.read(fields["settings"]).covariance, len(features.words))
    k = check_classes(fields["chosen"]["k"])
    estimates, *bounds = (
        MixtureParameters(
            archive.array(f"{prefix}weights", "f", (k,), 1.001), read_parameters(archive, joint, k, prefix)
        )
        for prefix in (_PREFIXES if "low_weights" in archive.arrays else _PREFIXES[:1])
    )
    if abs(estimates.weights.sum() - 1) > 1e-6 or (bounds and not bounds[1].weights.any()):
        raise ValueError("its weights do not add up")
    model = _MIXTURE.read(fields, features=features, joint=joint, parameters=estimates, bounds=tuple(bounds) or None)
    if len(model.labels) > k or not model.n_rows or (features.words and not model.length):
        raise ValueError("its sizes do not add up")
    return model
