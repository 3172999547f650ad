"""Reading a tree's rows from a table: its attributes, its target and its weights."""

from collections.abc import Sequence
from typing import Any, NamedTuple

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
_FATE = "which get the answer of the node that tests them"


class TreeRows(NamedTuple):
    """The input's rows."""

    values: Values
    table: pd.DataFrame | None = None  # the input's columns, to be carried along
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()
    name: str = ""


class Measured(NamedTuple):
    """The rows' numbers to predict, and their weights: what `Known` is for classes."""

    numbers: FloatArray  # NaN where one is unknown
    weights: FloatArray
    target: str = ""


def _are_many(n_values: int, n_rows: int) -> bool:
    return n_values > min(FEW_CLASSES, max(n_rows / 2, 3))


def is_measurement(numbers: FloatArray, n_rows: int) -> bool:
    """Say whether a target's distinct numbers are too many, and too fine, to be meant as classes."""
    return _are_many(len(numbers), n_rows) and bool((numbers % 1).any())


def _as_numbers(known: Known) -> FloatArray | None:
    """Return the classes that are numbers, if nearly all are."""
    numbers = np.fmax.reduce(read_numbers(list(map(level_text, known.classes.tolist()))).values)
    return numbers[np.isfinite(numbers)] if np.isfinite(numbers).mean() > 0.9 else None


def _check_classes(sheet: Sheet, known: Known) -> None:
    place = f"{sheet.table.source}: the target {known.target!r}"
    n_classes = len(known.classes)
    n_rows = int((known.labels >= 0).sum())
    numbers = _as_numbers(known)
    unrepeated = n_classes > max(FEW_CLASSES, n_rows / 2)
    if numbers is not None and (unrepeated or is_measurement(numbers, n_rows)):
        raise InputError(
            f"{place} is a number with {n_classes:,} values, and a DecisionTree predicts classes. Use RegressionTree, "
            f"or name it in {parameter('categorical')} to make each value a class."
        )
    if unrepeated:
        raise InputError(
            f"{place} has {n_classes:,} values in {n_rows:,} rows, like an id. "
            f"Choose another {parameter('target')}, or name it "
            f"in {parameter('categorical')} to make each value a class."
        )
    if numbers is not None and n_classes > FEW_CLASSES:
        sheet.warnings.append(
            f"The target {known.target!r} is a number, and each of its {n_classes:,} values is taken as a class, in no "
            "order. If it is a measurement or a count, use RegressionTree."
        )


def _target_column(sheet: Sheet) -> Any:
    """Return the target, which is by default the last column."""
    if sheet.role("target") is None:
        left_out = {*sheet.reserved, *sheet.listed_in("ignore")}
        names = list(sheet.table.cells)
        left_out.update(platform_columns(names, sheet.platform))
        last = next((name for name in reversed(names) if name not in left_out), names[-1])
        sheet.roles = sheet.roles._replace(target=last)
        sheet.notes.append(f"The target is the last column, {last!r} ({parameter('target')} chooses another).")
    return sheet.role("target")


def _is_declared_category(sheet: Sheet, name: Any) -> bool:
    return name in (*sheet.listed_in("categorical"), *sheet.table.categories)


def _classes(sheet: Sheet, sample_weight: ArrayLike | None) -> Known:
    sheet.find_boxes([_target_column(sheet)], lists=False)  # a tree has nothing to learn from one class
    return known_of(sheet, None, sample_weight)


def read_known(sheet: Sheet, sample_weight: ArrayLike | None = None) -> Known:
    """Return a table's classes and weights."""
    known = _classes(sheet, sample_weight)
    if not _is_declared_category(sheet, known.target):
        _check_classes(sheet, known)
    return known


def _numbers(sheet: Sheet, name: Any) -> FloatArray:
    """Read a column as numbers. A cell that is none is a gap, and a note says so."""
    column = sheet.typed([name], [name], want_numbers=True)[0]
    if column.remark:
        sheet.note(f"{name!r}: {column.remark}.")
    return sheet.numbers(column)


def read_measured(sheet: Sheet, sample_weight: ArrayLike | None = None) -> Measured:
    """Return a table's target as numbers, and its weights."""
    name = _target_column(sheet)
    if name == sheet.weights_column:
        raise InputError(f"{name!r} cannot be both the target and the weights.")
    numbers = _numbers(sheet, name)
    if np.isnan(numbers).all():
        raise InputError(
            f"{sheet.table.source}: the target {name!r} holds no numbers. Choose another {parameter('target')}, "
            "or grow a tree of classes."
        )
    return Measured(numbers, weights_of(sheet, sample_weight), str(name))


def read_target(sheet: Sheet) -> Known | Measured:
    """Return a table's target as numbers if it is declared so or has many, and otherwise as classes."""
    name = _target_column(sheet)
    if name in sheet.listed_in("numeric"):
        return read_measured(sheet)
    if _is_declared_category(sheet, name):
        return read_known(sheet)
    numbers = sheet.typed([name])[0].numbers
    if numbers is not None:
        numbers = numbers[~np.isnan(numbers)]
    if numbers is None or not _are_many(len(pd.unique(numbers)), len(numbers)):
        known = _classes(sheet, None)
        numbers = _as_numbers(known)
        if numbers is None or not _are_many(len(numbers), int((known.labels >= 0).sum())):
            _check_classes(sheet, known)
            if numbers is not None and len(numbers) > 2:
                sheet.note(
                    f"The {len(numbers)} numbers of {name!r} are taken as classes "
                    f"({parameter('numeric', name)} grows a regression tree)."
                )
            return known
    sheet.note(f"{name!r} is predicted as a number ({parameter('categorical', name)} makes each value a class).")
    return read_measured(sheet)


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


def match_measured(sheet: Sheet, target: str) -> Measured | None:
    """Return the true numbers in a new table, if it has any."""
    if not target or (name := find_column(sheet.table.cells.columns, target)) is None:
        return None
    numbers = _numbers(sheet, name)
    weights = weights_of(sheet)
    return Measured(numbers, weights, target) if weights[~np.isnan(numbers)].any() else None
