"""Reading a tree's rows from a table: its attributes, its classes and its weights."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from latentia.core.arrays import FloatArray
from latentia.core.errors import InputError
from latentia.core.parameters import parameter
from latentia.data import columns as kinds
from latentia.data.choosing import Needs, choose_variables, describe_choice
from latentia.data.columns import Column
from latentia.data.known import Known, known_of
from latentia.data.levels import level_text, match_levels
from latentia.data.schema import Schema, Variable
from latentia.data.sheet import Sheet
from latentia.data.weights import weights_of
from latentia.io.exports import platform_columns
from latentia.io.numbers import read_numbers
from latentia.io.table import find_column
from latentia.tree.predicting import UNSEEN, Values
from latentia.wording import counted, listed

FEW_CLASSES = 20
_MANY_LEVELS, _FEW_ROWS = 100, 8
_FATE = "which get the distribution of the node that tests them"


class TreeRows(NamedTuple):
    """The input's rows."""

    values: Values
    table: pd.DataFrame | None = None  # the input's columns, to be carried along
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()
    name: str = ""


def is_measurement(numbers: FloatArray, n_rows: int) -> bool:
    """Say whether a target's distinct numbers are too many, and too fine, to be meant as classes."""
    return len(numbers) > min(FEW_CLASSES, max(n_rows / 2, 3)) and bool((numbers % 1).any())


def _check_classes(sheet: Sheet, name: str, levels: Sequence[str], n_rows: int) -> None:
    place = f"{sheet.table.source}: the target {name!r}"
    numbers = np.fmax.reduce(read_numbers(list(levels)).values)
    numeric = bool(np.isfinite(numbers).mean() > 0.9)
    unrepeated = len(levels) > max(FEW_CLASSES, n_rows / 2)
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


def read_known(sheet: Sheet, sample_weight: ArrayLike | None = None) -> Known:
    """Return a table's classes and weights. The target is by default the last column."""
    if sheet.role("target") is None:
        left_out = {*sheet.reserved, *sheet.listed_in("ignore")}
        names = list(sheet.table.cells)
        left_out.update(platform_columns(names, sheet.platform))
        last = next((name for name in reversed(names) if name not in left_out), names[-1])
        sheet.roles = sheet.roles._replace(target=last)
        sheet.notes.append(f"The target is the last column, {last!r} ({parameter('target')} chooses another).")
    sheet.find_boxes([sheet.role("target")], lists=False)  # a tree has nothing to learn from one class
    known = known_of(sheet, None, sample_weight)
    if known.target not in (*sheet.listed_in("categorical"), *sheet.table.categories):
        levels = list(map(level_text, known.classes.tolist()))
        _check_classes(sheet, known.target, levels, int((known.labels >= 0).sum()))
    return known


def _id_warnings(sheet: Sheet, columns: list[Column], variables: Sequence[Variable]) -> list[str]:
    """Warn of columns that name the rows, or nearly do. They have the highest gain and say nothing of new rows."""
    n_rows = len(sheet.table.cells)
    found = []
    ids = [column.name for column in columns if column.kind == kinds.ID]
    if ids and not sheet.exact:
        found.append(
            f"Left out, as looking like an id: {listed(ids)}. "
            f"{parameter('numeric')} or {parameter('categorical')} uses such a column."
        )
    for name, levels in ((variable.name, variable.levels) for variable in variables):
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


def learn_rows(sheet: Sheet) -> tuple[Schema, TreeRows]:
    """Take every column of numbers or categories that has no other role as an attribute."""
    chosen = choose_variables(sheet, Needs())
    describe_choice(sheet, chosen)
    warnings = [*sheet.warnings, *_id_warnings(sheet, chosen.columns, chosen.schema.variables)]
    return chosen.schema, TreeRows(chosen.values, sheet.table.cells, sheet.notes, warnings, sheet.name)


def match_rows(sheet: Sheet, schema: Schema, used: Sequence[int], owner: str = "the model") -> TreeRows:
    """Find the attributes `used` in a new table. The others need not be there, and count as gaps."""
    n_rows = len(sheet.table.cells)
    wanted = tuple(schema.variables[at] for at in used)
    found = dict(zip(used, sheet.match(schema._replace(variables=wanted), _FATE, owner, UNSEEN), strict=True))
    values = [
        found[at] if at in found else np.broadcast_to(-1 if variable.levels else np.nan, n_rows)
        for at, variable in enumerate(schema.variables)
    ]
    return TreeRows(values, sheet.table.cells, sheet.notes, sheet.warnings, sheet.name)


def match_known(sheet: Sheet, target: str, classes: np.ndarray, names: Sequence[str]) -> Known | None:
    """Return the classes in a new table, if it has any. One that the tree does not know is `UNSEEN`."""
    if not target or (name := find_column(sheet.table.cells.columns, target)) is None:
        return None
    labels, unseen = match_levels(sheet.coded(name), names, UNSEEN, sheet.table.codes.get(name))
    if unseen:
        sheet.warnings.append(
            f"{target!r} has {counted(len(unseen), 'class')} unseen in training ({listed(unseen, 4)}), "
            "and those rows count as errors."
        )
    weights = weights_of(sheet)
    return Known(classes, labels.astype(np.int32), weights, target) if weights[labels != -1].any() else None
