"""From a model file to its family's model, and its estimator. Only that family is imported."""

import importlib
from typing import Any

from latentia.core.errors import InputError
from latentia.io.archive import open_archive
from latentia.io.source import PathLike

_FAMILIES = {"lda": "topics", "clusters": "cluster"} | {kind: kind for kind in ("mixture", "hmm", "tree", "network")}


def load_family(path: PathLike) -> tuple[str, Any]:
    """Read a model file of any kind, and return its family's name too."""
    with open_archive(path) as archive:
        if archive.kind not in _FAMILIES:
            raise ValueError(f"this release knows no model of the kind {archive.kind!r}")
        family = _FAMILIES[archive.kind]
        model = importlib.import_module(f"latentia.{family}.storage").from_archive(archive)
    return family, model


def load_kind(path: PathLike, family: str) -> Any:
    """Read a model file that must be of one family."""
    found, model = load_family(path)
    if found != family:
        raise InputError(
            f"{path}: was made by `latentia {found}`, and this command needs a model of `latentia {family} fit`."
        )
    return model


def load(path: PathLike) -> Any:
    """Open a saved model. Nothing in the file is run."""
    family, model = load_family(path)
    return importlib.import_module(f"latentia.{family}.estimator").wrap(model)
