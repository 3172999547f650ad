"""From a model file to its family's model, and its estimator. Only that family is imported."""

from typing import Any

from latentia.core.errors import InputError
from latentia.families import FAMILIES, Family
from latentia.io.archive import open_archive
from latentia.io.source import PathLike


def load_family(path: PathLike) -> tuple[Family, Any]:
    """Read a model file of any kind, and return its family too."""
    with open_archive(path) as archive:
        family = next((family for family in FAMILIES.values() if family.kind == archive.kind), None)
        if family is None:
            raise ValueError(f"this release knows no model of the kind {archive.kind!r}")
        model = family.module("storage").from_archive(archive)
    return family, model


def load_kind(path: PathLike, name: str) -> Any:
    """Read a model file that must be of one family."""
    family, model = load_family(path)
    if family.name != name:
        raise InputError(
            f"{path}: was made by `latentia {family.name}`, and this command needs a model of `latentia {name} fit`."
        )
    return model


def load(path: PathLike) -> Any:
    """Open a saved model. Nothing in the file is run."""
    family, model = load_family(path)
    return family.module("estimator").wrap(model)
