"""A clustering in a model file. docs/model-files.md lists what is kept."""

import dataclasses
from typing import Any

import numpy as np

from latentia.cluster.deviation import Deviation
from latentia.cluster.features import Features
from latentia.cluster.fitting import Settings, check_clusters
from latentia.cluster.kernels.points import finite_range
from latentia.cluster.model import Clustering
from latentia.cluster.selection import Trial
from latentia.core.errors import whole_number
from latentia.core.random import resolve_seed
from latentia.io.archive import Archive, finite, optional_text, write_archive
from latentia.io.source import PathLike
from latentia.text.preparation import Preparation

KIND = "clusters"
_PLAIN = "asked", "inertia", "steps", "converged", "notes", "types", "name", "command"
_OF_FEATURES = "names", "numbered", "text_column", "decimal", "missing"


def save_clustering(model: Clustering, path: PathLike) -> None:
    """Write a model file."""
    features, init = model.features, model.settings.init
    fields = {
        **{name: getattr(model, name) for name in _PLAIN},
        "settings": vars(model.settings) | {"init": init if isinstance(init, str) else None},
        "features": {name: getattr(features, name) for name in _OF_FEATURES},
        "rules": features.rules and dataclasses.asdict(features.rules),
        "trials": [trial._asdict() for trial in model.trials],
    }
    optional = {"shift": features.shift, "scale": features.scale, "init": None if isinstance(init, str) else init}
    arrays = {"centres": model.centres, "labels": model.labels, **model.deviation._asdict(), **optional}
    write_archive(path, Archive(KIND, fields, {name: array for name, array in arrays.items() if array is not None}))


def _signed(archive: Archive, name: str, *shape: int | None) -> Any:
    if name not in archive.arrays and name in ("shift", "scale"):
        return None
    array = archive.array(name, "f", shape, least=-np.inf)
    finite_range(np.atleast_2d(array), name)
    return array if array.dtype == np.float32 else array.astype(float)


def _features(archive: Archive) -> Features:
    fields, rules = archive.fields["features"], archive.fields["rules"]
    names, rules = list(map(str, fields["names"])), rules and Preparation.from_fields(rules)
    shift, scale = (_signed(archive, name, len(names)) for name in ("shift", "scale"))
    if not names or (scale is None) != (shift is None and not rules) or (rules and rules.vocabulary != names):
        raise ValueError("its features do not add up")
    if scale is not None and scale.min() <= 0:
        raise ValueError("scale holds values out of range")
    reading = optional_text(fields["text_column"]), str(fields["decimal"]), tuple(map(str, fields.get("missing", ())))
    return Features(names, bool(fields["numbered"]), shift, scale, rules or None, *reading)


def _trial(fields: dict[str, Any]) -> Trial:
    measures = {name: float(finite(fields[name])) for name in ("inertia", "gap", "gap_error")}
    optional: dict[str, Any] = {
        name: None if fields[name] is None else float(finite(fields[name]))
        for name in ("silhouette", "calinski_harabasz")
    }
    return Trial(check_clusters(fields["k"]), **measures, **optional)


def from_archive(archive: Archive) -> Clustering:
    """Rebuild a model, checking everything that a kernel would take on trust."""
    fields, features = archive.fields, _features(archive)
    centres, asked = _signed(archive, "centres", None, len(features.names)), check_clusters(fields["asked"])
    k, saved = check_clusters(len(centres), asked), fields["settings"]
    init = _signed(archive, "init", asked, len(features.names)) if saved["init"] is None else str(saved["init"])
    return Clustering(
        features,
        Settings(**saved | {"init": init, "seed": resolve_seed(saved["seed"])}),
        asked,
        centres,
        archive.array("labels", "i", (None,), k, least=-1).astype(np.int32),
        float(finite(fields["inertia"])),
        Deviation(
            archive.array("weights", "f", (k,), least=np.finfo(float).smallest_subnormal),
            _signed(archive, "means", *centres.shape),
            archive.array("variances", "f", centres.shape),
        ),
        whole_number(fields["steps"], "steps", 0),
        bool(fields["converged"]),
        tuple(map(_trial, fields["trials"])),
        tuple(map(str, fields["notes"])),
        tuple((str(name), str(kind), str(remark)) for name, kind, remark in fields["types"]),
        str(fields["name"]),
        str(fields["command"]),
    )
