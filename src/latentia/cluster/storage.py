"""A clustering in a model file. docs/model-files.md lists what is kept."""

from typing import Any

import numpy as np

from latentia.cluster.deviation import Deviation
from latentia.cluster.features import Features
from latentia.cluster.fitting import ClusterSettings, check_clusters
from latentia.cluster.kernels.points import finite_range
from latentia.cluster.model import Clustering
from latentia.cluster.selection import ClusterTrial, Evidence
from latentia.cluster.stability import Stability
from latentia.cluster.treatments import Treatment
from latentia.core.random import resolve_seed
from latentia.data.schema import SCHEMA
from latentia.io.archive import Archive, write_archive
from latentia.io.fields import TEXTS, Record, added, count, many, number, optional
from latentia.io.source import PathLike
from latentia.report.commands import stored_command
from latentia.text.preparation import RULES

KIND = "clusters"
_SETTINGS = Record(
    ClusterSettings,
    metric=str,
    n_init=count,
    max_iter=count,
    tol=number,
    empty=str,
    local_search=bool,
    seed=resolve_seed,
)
_TRIAL = Record(
    ClusterTrial,
    k=check_clusters,
    inertia=number,
    silhouette=optional(number),
    calinski_harabasz=optional(number),
    gap=number,
    gap_error=number,
)
_EVIDENCE = Record(Evidence, gap=number, humps=str)
_STABILITY = Record(Stability, jaccard=many(number), n_resamples=count, n_rows=count)
_TREATMENT = Record(Treatment, offset=optional(number), low=number, high=number)
_FEATURES = Record(
    Features,
    names=many(str, list),
    numbered=bool,
    text_column=optional(str),
    decimal=str,
    missing=added(TEXTS, ()),
    table=added(optional(SCHEMA), None),
    treatments=added(optional(many(_TREATMENT)), None),
)
_CLUSTERING = Record(
    Clustering,
    asked=check_clusters,
    inertia=number,
    steps=count,
    converged=bool,
    notes=TEXTS,
    types=many(lambda stored: (str(stored[0]), str(stored[1]), str(stored[2]))),
    name=str,
    command=stored_command,
    trials=many(_TRIAL),
    evidence=added(optional(_EVIDENCE), None),
    stability=added(optional(_STABILITY), None),
    wild_rows=added(many(count), []),
)


def save_clustering(model: Clustering, path: PathLike) -> None:
    """Write a model file."""
    features = model.features
    deviation = model.deviation
    init = model.settings.init
    fields = _CLUSTERING.write(model) | {
        "settings": _SETTINGS.write(model.settings) | {"init": init if isinstance(init, str) else None},
        "features": _FEATURES.write(features),
        "rules": features.rules and RULES.write(features.rules),
    }
    arrays = {
        "centres": model.centres,
        "labels": model.labels,
        "weights": deviation.weights,
        "means": deviation.means,
        "variances": deviation.variances,
        "shift": features.shift,
        "scale": features.scale,
        "init": None if isinstance(init, str) else init,
    }
    write_archive(path, Archive(KIND, fields, {name: array for name, array in arrays.items() if array is not None}))


def _signed(archive: Archive, name: str, *shape: int | None) -> Any:
    if name not in archive.arrays and name in ("shift", "scale"):
        return None
    array = archive.array(name, "f", shape, least=-np.inf)
    finite_range(np.atleast_2d(array), name)
    return array if array.dtype == np.float32 else array.astype(float)


def _are_treatments_fine(features: Features) -> bool:
    if features.treatments is None:
        return not features.categories
    is_scaled = features.shift is not None or not (features.categories or features.logarithms)
    are_ordered = all(
        own.low <= own.high and (own.offset is None or 0 < own.low + own.offset < own.high + own.offset)
        for own in features.treatments
    )
    return is_scaled and are_ordered and not features.rules and len(features.treatments) == features.n_numbers


def _features(archive: Archive) -> Features:
    fields, rules = archive.fields["features"], archive.fields["rules"]
    names = list(map(str, fields["names"]))
    rules = rules and RULES.read(rules)
    shift, scale = (_signed(archive, name, len(names)) for name in ("shift", "scale"))
    if not names or (scale is None) != (shift is None and not rules) or (rules and rules.vocabulary != names):
        raise ValueError("its features do not add up")
    if scale is not None and scale.min() <= 0:
        raise ValueError("scale holds values out of range")
    features = _FEATURES.read(fields, shift=shift, scale=scale, rules=rules or None)
    if len(features.titles) != len(names) or not _are_treatments_fine(features):
        raise ValueError("its features do not add up")
    return features


def from_archive(archive: Archive) -> Clustering:
    """Rebuild a model, checking everything that a kernel would take on trust."""
    fields = archive.fields
    features = _features(archive)
    centres = _signed(archive, "centres", None, len(features.names))
    asked = check_clusters(fields["asked"])
    k = check_clusters(len(centres), asked)
    init = fields["settings"]["init"]
    init = _signed(archive, "init", asked, len(features.names)) if init is None else str(init)
    model = _CLUSTERING.read(
        fields,
        features=features,
        settings=_SETTINGS.read(fields["settings"], init=init),
        centres=centres,
        labels=archive.array("labels", "i", (None,), k, least=-1).astype(np.int32),
        deviation=Deviation(
            weights=archive.array("weights", "f", (k,), least=np.finfo(float).smallest_subnormal),
            means=_signed(archive, "means", *centres.shape),
            variances=archive.array("variances", "f", centres.shape),
        ),
    )
    if model.stability and len(model.stability.jaccard) != k:
        raise ValueError("its stabilities do not add up")
    return model
