"""What is known of a table's rows besides their variables: their weights, and any classes."""

from typing import Any, NamedTuple

import numpy as np

from latentia.core.arrays import FloatArray, IntArray
from latentia.core.errors import InputError
from latentia.core.parameters import parameter
from latentia.data import columns as kinds
from latentia.data.columns import Column
from latentia.data.frames import as_labels
from latentia.data.levels import typed_levels
from latentia.data.sheet import Sheet
from latentia.data.weights import weights_of


class Known(NamedTuple):
    """The rows' classes and weights."""

    classes: Any  # the distinct labels
    labels: IntArray  # int32; negative where the class is unknown
    weights: FloatArray
    target: str = ""


def given_known(y: Any, weights: FloatArray) -> Known:
    """Return the classes that an estimator is given, if any."""
    if y is None:
        return Known(np.zeros(0, int), np.full(len(weights), -1, np.int32), weights)
    name = getattr(y, "name", None)
    return Known(*as_labels(y, len(weights)), weights, "" if name is None else str(name))


def known_of(sheet: Sheet, y: Any = None, sample_weight: Any = None) -> Known:
    """Return the classes of the table's target, or else any that are given, and the weights."""
    name, weights = sheet.role("target"), weights_of(sheet, sample_weight)
    if name is None:
        return given_known(y, weights)
    if y is not None:
        raise InputError(f"The rows have their classes in the column {name!r}, so give no y.")
    if name == sheet.weights_column:
        raise InputError(f"{name!r} cannot be both the target and the weights.")
    if sheet.exact:
        known = given_known(sheet.cells(name), weights)
    else:
        variable, labels = sheet.category(Column(name, kinds.CATEGORY))
        known = Known(typed_levels(variable.levels or ()), labels.astype(np.int32), weights, variable.name)
    if not len(known.classes):
        raise InputError(
            f"{sheet.table.source}: the target {name!r} is empty. Label some rows, or change {parameter('target')}."
        )
    return known
