"""The names of input files as documents' ids, without the layout of the user's disk."""

import os
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from latentia.text.documents import Documents


def short_names(paths: Sequence[Path]) -> dict[str, str]:
    """Name each file that was given by an absolute path from the deepest folder that holds them all."""
    names: dict[str, str] = {}
    for anchor in {path.anchor for path in paths if path.is_absolute()}:  # Windows has one for each drive
        files = [path for path in paths if path.anchor == anchor]
        root = os.path.commonpath([path.parent for path in files])
        names |= {path.as_posix(): Path(os.path.relpath(path, root)).as_posix() for path in files}
    return names


def without_absolute_paths(documents: Documents, paths: Sequence[Path]) -> Documents:
    """Give the files their short names in the metadata."""
    names = short_names(paths)
    metadata = documents.metadata
    if not names or (len(paths) == 1 and len(metadata) > 1):
        return documents
    renamed = {
        column: pd.Series([names.get(str(cell), cell) for cell in metadata[column]], metadata.index, object)
        for column in ("id", "file")
        if column in metadata
    }
    return documents._replace(metadata=metadata.assign(**renamed))
