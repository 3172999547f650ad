"""Reading a tree's rows from a table: its attributes, its classes and its weights."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from latentia.core.arrays import FloatArray, IntArray
from latentia.core.errors import InputError
from latentia.core.parameters import parameter
from latentia.data import columns as kinds
from latentia.data.columns import Column
from latentia.data.levels import match_levels, typed_levels
from latentia.data.sheet import Schema, Sheet, Variable
from latentia.io.numbers import read_numbers
from latentia.io.table import find_column
from latentia.tree.predicting import UNSEEN, Values
from latentia.wording import counted, listed, shorten

FEW_CLASSES = 20
_MANY_LEVELS, _FEW_ROWS = 100, 8
_FATE = "which get the distribution of the node that tests them"


class Rows(NamedTuple):
    """The input's rows."""

    values: Values
    table: pd.DataFrame | None = None  # the input's columns, to be carried along
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()
    name: str = ""


class Known(NamedTuple):
    """The rows' classes and weights."""

    classes: Any  # the distinct labels
    labels: IntArray  # negative where unknown
    weights: FloatArray
    target: str = ""


def is_measurement(numbers: FloatArray, n_rows: int) -> bool:
    """Say whether a target's distinct numbers are too many, and too fine, to be meant as classes."""
    return len(numbers) > min(FEW_CLASSES, max(n_rows / 2, 3)) and bool((numbers % 1).any())


def _check_classes(sheet: Sheet, name: Any, levels: Sequence[str], n_rows: int) -> None:
    place, numbers = f"{sheet.table.source}: the target {name!r}", np.fmax.reduce(read_numbers(list(levels)).values)
    numeric, unrepeated = bool(np.isfinite(numbers).mean() > 0.9), len(levels) > max(FEW_CLASSES, n_rows / 2)
    if numeric and (unrepeated or is_measurement(numbers[np.isfinite(numbers)], n_rows)):
        raise InputError(
            f"{place} is a number with {len(levels):,} values, and a tree predicts classes. Cut it into ranges in a "
            f"new column, choose another {parameter('target')}, "
            f"or name it in {parameter('categorical')} to make each value a class."
        )
    if unrepeated:
        raise InputError(
            f"{place} has {len(levels):,} values in {n_rows:,} rows, like an id. "
            f"Choose another {parameter('target')}, or name it "
            f"in {parameter('categorical')} to make each value a class."
        )
    if numeric and len(levels) > FEW_CLASSES:
        sheet.warnings.append(
            f"The target {name!r} is a number, and each of its {len(levels):,} values is taken as a class, in no "
            "order. If it is a measurement, cut it into a few ranges first."
        )


def _weights(sheet: Sheet, names: list[Any]) -> FloatArray:
    return sheet.weights(names[0]) if names else np.ones(len(sheet.table.cells))


def read_known(sheet: Sheet, target: str | None, weights: str | None) -> tuple[Known, list[Any]]:
    """Return the classes and weights in a file, and their columns. The target is by default the last column."""
    weights = weights or sheet.table.weights
    weighing = sheet.named([weights] if weights else None, parameter("weights"))
    if target is None:
        left_out = [*weighing, *sheet.named(sheet.typing.ignore, parameter("ignore"))]
        names = list(sheet.table.cells)
        target = str(next((name for name in reversed(names) if name not in left_out), names[-1]))
        sheet.notes.append(f"The target is the last column, {target!r} ({parameter('target')} chooses another).")
    name = sheet.named([target], parameter("target"))[0]
    if name in weighing:
        raise InputError(f"{name!r} cannot be both the target and the weights.")
    variable, labels = sheet.category(Column(name, kinds.CATEGORY))
    if not variable.levels:
        raise InputError(f"{sheet.table.source}: the target {name!r} is empty. A tree learns from rows with a class.")
    if name not in (*sheet.named(sheet.typing.categorical, parameter("categorical")), *sheet.table.categories):
        _check_classes(sheet, name, variable.levels, int((labels >= 0).sum()))
    known = Known(typed_levels(variable.levels), labels.astype(np.int32), _weights(sheet, weighing), variable.name)
    return known, [name, *weighing]


def _doubts(sheet: Sheet, columns: list[Column], variables: list[Variable]) -> list[str]:
    """Warn of columns that name the rows, or nearly do. They have the highest gain and say nothing of new rows."""
    n_rows, found = len(sheet.table.cells), []
    ids = [column.name for column in columns if column.kind == kinds.ID]
    if ids and not sheet.exact:
        found.append(
            f"Left out, as looking like an id: {listed(ids)}. "
            f"{parameter('numeric')} or {parameter('categorical')} uses such a column."
        )
    for name, levels, _ in variables:
        if levels and n_rows >= _FEW_ROWS and len(levels) > n_rows / 2:
            found.append(
                f"{name!r} looks like an id, with {len(levels):,} levels in {n_rows:,} rows. A split on it fits these "
                f"rows and says nothing of new ones. Leave it out ({parameter('ignore')})."
            )
        elif levels and len(levels) > _MANY_LEVELS:
            found.append(
                f"{name!r} has {len(levels):,} levels, and a split on it as many branches. Group the rare ones."
            )
    return found


def learn_rows(sheet: Sheet, reserved: Sequence[Any] = ()) -> tuple[Schema, Rows]:
    """Take every column of numbers or categories that is not reserved as an attribute."""
    columns, variables, values, used = sheet.candidates(reserved), list[Variable](), list[Any](), {}
    for column in columns:
        if column.kind == kinds.NUMBER:
            variables.append(Variable(str(column.name), None, column.decimal))
            values.append(sheet.numbers(column))
            used[column.name] = "numbers"
        elif column.kind == kinds.CATEGORY and (found := sheet.category(column))[0].levels:
            variables.append(found[0])
            values.append(found[1])
            used[column.name] = "categories"
    if not variables:
        why = ", ".join(f"{shorten(str(column.name), 30)!r} is {column.kind}" for column in columns[:8])
        raise InputError(
            f"{sheet.table.source}: no column is left to split on ({why or 'there is only the target'}). "
            f"Name some with {parameter('numeric')} or {parameter('categorical')}."
        )
    sheet.describe(columns, used)
    warnings = [*sheet.warnings, *_doubts(sheet, columns, variables)]
    return sheet.schema(variables, reserved), Rows(values, sheet.table.cells, sheet.notes, warnings, sheet.name)


def match_rows(sheet: Sheet, schema: Schema, used: Sequence[int], owner: str = "the model") -> Rows:
    """Find the attributes `used` in a new table. The others need not be there, and count as gaps."""
    n_rows, wanted = len(sheet.table.cells), tuple(schema.variables[at] for at in used)
    found = dict(zip(used, sheet.match(schema._replace(variables=wanted), _FATE, owner, UNSEEN), strict=True))
    values = [
        found[at] if at in found else np.broadcast_to(-1 if variable.levels else np.nan, n_rows)
        for at, variable in enumerate(schema.variables)
    ]
    return Rows(values, sheet.table.cells, sheet.notes, sheet.warnings, sheet.name)


def match_known(sheet: Sheet, target: str, classes: Any, names: Sequence[str]) -> Known | None:
    """Return the classes in a new table, if it has any. One that the tree does not know is `UNSEEN`."""
    if not target or (name := find_column(sheet.table.cells.columns, target)) is None:
        return None
    labels, unseen = match_levels(sheet.coded(name), names, UNSEEN)
    if unseen:
        sheet.warnings.append(
            f"{target!r} has {counted(len(unseen), 'class')} unseen in training ({listed(unseen, 4)}), "
            "and those rows count as errors."
        )
    weights = _weights(sheet, [sheet.table.weights] if sheet.table.weights else [])
    return Known(classes, labels.astype(np.int32), weights, target) if weights[labels != -1].any() else None
