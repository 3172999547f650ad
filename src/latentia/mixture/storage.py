"""A mixture in a model file. docs/model-files.md lists what is kept."""

from typing import Any

import numpy as np

from latentia.core.arrays import FloatArray
from latentia.core.errors import whole_number
from latentia.core.random import resolve_seed
from latentia.data.design import DESIGN
from latentia.data.frames import label_array
from latentia.data.schema import SCHEMA, VARIABLE
from latentia.emissions.observed import Observed
from latentia.emissions.storage import constant_arrays, parameter_arrays, read_joint, read_parameters
from latentia.inference.storage import SEARCH
from latentia.io.archive import Archive, finite, optional_text, write_archive
from latentia.io.fields import TEXTS, Field, Positional, Record, added, count, many, number, optional
from latentia.io.source import PathLike
from latentia.mixture.features import Features
from latentia.mixture.fitting import MixtureSettings, check_classes
from latentia.mixture.model import Extras, Mixture
from latentia.mixture.outcomes import Outcome
from latentia.mixture.problem import MixtureParameters
from latentia.mixture.residuals import Residual
from latentia.mixture.selection import MixtureTrial
from latentia.mixture.standard_errors import StandardErrors
from latentia.mixture.study import ClassStudy, DeferredStudy
from latentia.mixture.wald import ChiSquaredTest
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
    covariance=added(optional(str), None),
    adjusted_bic=added(optional(number), None),
    g_squared=added(optional(number), None),
    chi_squared=added(optional(number), None),
    df=added(optional(count), None),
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
    choices=added(TEXTS, []),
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
_COVARIATES: Record[Any] = Record(dict, design=added(optional(DESIGN), None), spans=added(many(many(number)), []))
_UNDETERMINED = -1.0  # how an infinite standard error is stored


def _finite_array(stored: Any) -> FloatArray:
    return finite(stored, *np.shape(stored))


def _read_errors(stored: Any) -> FloatArray:
    errors = _finite_array(stored)
    return np.where(errors < 0, np.inf, errors)


_NUMBERS = Field(_finite_array)
_ERRORS = Field(_read_errors, lambda errors: np.where(np.isfinite(errors), errors, _UNDETERMINED))
_TEST = optional(Positional(ChiSquaredTest, statistic=number, df=lambda df: whole_number(df, "a test's df", 1)))
_STUDY = Record(
    ClassStudy,
    errors=optional(
        Record(
            StandardErrors,
            weights=_ERRORS,
            items=_ERRORS,
            coefficients=optional(_ERRORS),
            terms=many(_TEST),
            covariance=added(optional(_NUMBERS), None),
        )
    ),
    robust=bool,
    residuals=many(Positional(Residual, first=str, second=str, residual=number, df=count, p=number, dependent=bool)),
    outcomes=many(Record(Outcome, variable=VARIABLE, estimates=_NUMBERS, errors=_ERRORS, sizes=_NUMBERS, test=_TEST)),
    notes=TEXTS,
)


def save_mixture(model: Mixture, path: PathLike) -> None:
    """Write a model file."""
    features = model.features
    fields = _MIXTURE.write(model) | _FEATURES.write(features) | _COVARIATES.write(features)
    fields |= {"n_words": len(features.words), "study": _STUDY.write(model.study)}
    arrays = constant_arrays(model.joint)
    for prefix, own in zip(_PREFIXES, (model.parameters, *(model.bounds or ())), strict=False):
        arrays |= {f"{prefix}weights": own.weights, **parameter_arrays(own.emissions, model.k, prefix)}
    extra = {"coefficients": model.parameters.coefficients, "classification": model.study.classification}
    arrays |= {name: array for name, array in extra.items() if array is not None}
    write_archive(path, Archive(KIND, fields, arrays))


def _study(archive: Archive, k: int) -> ClassStudy:
    if "study" not in archive.fields:
        return ClassStudy()
    classification = archive.array("classification", "f", (k, k), 1.001) if "classification" in archive.arrays else None
    return _STUDY.read(archive.fields["study"], classification=classification)


def _check_study(model: Mixture) -> None:
    design = model.features.design
    shapes: list[tuple[tuple[int, ...], tuple[int, ...]]] = []  # as found, and as they should be
    if errors := model.study.errors:
        shapes.append((errors.weights.shape, (model.k,)))
        shapes.append((errors.items.shape, (sum(item.values.size for item in model.items),)))
        pairs = () if errors.coefficients is None else errors.coefficients.shape
        shapes.append((pairs, (len(design.names), model.k, model.k) if design else ()))
        shapes.append(((len(errors.terms),), (len(design.terms) if design else 0,)))
        if errors.covariance is not None:
            n_free = len(design.names) * (model.k - 1) if design else 0
            shapes.append((errors.covariance.shape, (n_free, n_free)))
    for outcome in model.study.outcomes:
        shape = len(outcome.variable.levels or [0]), model.k
        shapes += [(outcome.estimates.shape, shape), (outcome.errors.shape, shape), (outcome.sizes.shape, shape[1:])]
    if design:
        shapes.append((np.shape(model.features.spans), (len(design.covariates), 2)))
    if any(found != wanted for found, wanted in shapes):
        raise ValueError("its standard errors, covariates or outcomes do not add up")


def _features(archive: Archive) -> Features:
    fields: Any = archive.fields
    observed = Observed.from_fields(fields)
    rules = fields["rules"] and RULES.read(fields["rules"])
    n_words = len(archive.array("words", "f", (fields["n_words"], None)))
    words = rules.vocabulary if rules else list(map(str, range(n_words)))
    text_column = optional_text(fields["text_column"])
    return Features(
        observed.schema, observed.distributions, words, rules or None, text_column, **_COVARIATES.read(fields)
    )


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
    if features.design:
        shape = len(features.design.names), k
        estimates = estimates._replace(coefficients=archive.array("coefficients", "f", shape, 1e100, -1e100))
    model = _MIXTURE.read(
        fields,
        features=features,
        joint=joint,
        parameters=estimates,
        bounds=tuple(bounds) or None,
        deferred=DeferredStudy(_study(archive, k)),
    )
    _check_study(model)
    if len(model.labels) > k or not model.n_rows or (features.words and not model.length):
        raise ValueError("its sizes do not add up")
    return model
