"""A metadata column as groups of documents."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from latentia.core.arrays import IntArray
from latentia.core.errors import InputError
from latentia.io.table import loose, require_column
from latentia.io.tidy import cell_text


class Grouping(NamedTuple):
    """Groups, largest first."""

    column: str
    codes: IntArray  # (documents,): -1 where the cell is empty
    names: list[str]

    @property
    def sizes(self) -> IntArray:
        """The number of documents in each group."""
        return np.bincount(self.codes + 1, minlength=len(self.names) + 1)[1:]


def _label(cell: object) -> str:
    if isinstance(cell, list) and all(isinstance(item, str) for item in cell):
        cell = ", ".join(cell)
    if isinstance(cell, float) and cell.is_integer():  # pandas turns whole numbers to floats beside a gap
        cell = int(cell)
    return " ".join(cell_text(cell).split())


def read_grouping(metadata: pd.DataFrame, column: str, flag: str) -> Grouping:
    """Group documents by a column. Cells that differ only in how they were typed are one group."""
    name = require_column(metadata.columns, column, flag)
    labels = pd.Series([_label(cell) for cell in metadata[name]], dtype=object)
    spellings: dict[str, str] = {}
    for label in labels[labels != ""].value_counts(sort=False).sort_values(ascending=False, kind="stable").index:
        spellings.setdefault(loose(label), label)
    if not spellings:
        raise InputError(f"{flag}: column {name!r} is empty. Name another.")
    keys = labels.map(loose)
    sizes = keys.value_counts().to_dict()
    order = {key: code for code, key in enumerate(sorted(spellings, key=lambda key: (-sizes[key], key)))}
    return Grouping(str(name), np.array([order.get(key, -1) for key in keys]), [spellings[key] for key in order])
