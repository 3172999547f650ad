"""Which rows of a table make a sequence, and in which order."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from latentia.core.arrays import IntArray, offsets_of
from latentia.core.errors import InputError
from latentia.core.parameters import parameter
from latentia.data.schema import Roles
from latentia.data.sheet import Sheet
from latentia.hmm.reading.files import Source
from latentia.io.dates import Times, read_times
from latentia.io.table import find_column

_SEQUENCE = re.compile(r"(seq|sequence|series|subject|session|sentence)([\W_]?(id|no\.?|number))?|id", re.IGNORECASE)
_TIME = re.compile(r"t|time|step|date|datum|datetime|timestamp|year|month|week|day|position", re.IGNORECASE)


def with_usual_roles(sheet: Sheet, usual: Roles) -> Roles:
    """Fill in the roles that the user has not given from a model's, where the table has those columns."""
    columns, given = sheet.table.cells.columns, sheet.roles
    return given._replace(
        sequence=given.sequence or (usual.sequence and find_column(columns, usual.sequence)),
        time=given.time or (usual.time and find_column(columns, usual.time)),
        target=given.target or (usual.target and find_column(columns, usual.target)),
        date_order=given.date_order or usual.date_order,
    )


class Order(NamedTuple):
    """The input's rows as sequences."""

    offsets: IntArray
    names: Sequence[str] = ()  # of the sequences
    places: IntArray | None = None  # each step's row of the input, if that is in another order
    times: Times | None = None  # by step
    roles: Roles = Roles()  # those that a new table is to be read by

    def sort(self, values: Any) -> Any:
        """Put what the input's rows have into the order of the steps."""
        return values if self.places is None else values[self.places]

    def unsort(self, values: Any) -> Any:
        """Put what the steps have into the order of the input's rows."""
        return values if self.places is None else values[np.argsort(self.places)]


def _guess(sheet: Sheet, pattern: re.Pattern[str]) -> list[Any]:
    """Return the columns of a file that are named like this, and that the user has given no other part."""
    typing, cells = sheet.typing, sheet.table.cells
    lists = typing.columns, typing.ignore, typing.numeric, typing.categorical
    taken = {name for names in lists for name in sheet.named(names, "columns")}
    return [
        name
        for name in cells
        if pattern.fullmatch(str(name))
        and name not in taken
        and name != sheet.role("target")
        and cells.shape[1] > 1
        and not sheet.exact
    ]


def _groups(sheet: Sheet, given: str | None) -> tuple[Any, IntArray, list[str]]:
    names = sheet.named([given], "sequence") if given else _guess(sheet, _SEQUENCE)
    for name in names:
        coded = sheet.coded(name)
        ids, texts = pd.factorize(np.array([*coded.texts, ""], object)[coded.codes])
        if given and "" in texts:
            raise InputError(
                f"{sheet.table.source}: data row {int((texts[ids] == '').argmax()) + 1:,} has no {name!r}. Every step "
                f"needs its sequence."
            )
        if given or (2 * len(texts) <= len(ids) and "" not in texts):
            if not given:
                sheet.notes.append(f"Column {name!r} is taken to tell the sequences apart ({parameter('sequence')}).")
            return name, ids, list(texts)
    return None, np.zeros(len(sheet.table.cells), np.int64), []


def _clock(sheet: Sheet, name: Any, places: IntArray, continues: Any) -> Times | None:
    """Return a column that only looks like the time if it runs one way. Backwards, it draws a warning."""
    try:
        times = read_times(sheet.table.cells[name], str(name))
    except InputError:
        return None
    pace = np.diff(times.values[places])[continues]
    if np.isnan(times.values).any() or not len(pace):
        return None
    if (pace >= 0).all() or (pace <= 0).all() or times.are_dates:
        if (pace < 0).any():
            sheet.warnings.append(
                f"The rows are not in the order of {name!r}, and were taken as they stand. "
                f"{parameter('time')} sorts them."
            )
        return times
    return None


def arrange(source: Source) -> Order:
    """Group the rows by their sequence, in the order in which those first occur, and sort them by any time."""
    sheet = source.sheet
    roles = source.sheet.roles
    n_rows = source.sheet.n_rows
    if (weights := sheet.weights_column) is not None:
        raise InputError(
            f"{sheet.table.source}: its rows have weights ({weights!r}), and the steps of a sequence cannot be "
            f"weighted. To take each once, leave them out with {parameter('ignore', weights)}."
        )
    if source.offsets is not None and sheet.exact and not (roles.sequence or roles.time):
        return Order(source.offsets, source.names, roles=roles)
    name, ids, names = _groups(sheet, roles.sequence)
    if name is None and source.offsets is not None:
        ids = np.repeat(np.arange(len(source.offsets) - 1), np.diff(source.offsets))
    places = np.argsort(ids, kind="stable")
    times = None
    reserved = [] if name is None else [name]
    if roles.time:
        reserved += sheet.named([roles.time], "time")
        times = read_times(sheet.table.cells[reserved[-1]], str(reserved[-1]), roles.date_order)
        if (gaps := np.isnan(times.values)).any():
            raise InputError(
                f"{sheet.table.source}: data row {gaps.argmax() + 1:,} has no readable {times.column!r}, so it cannot "
                f"be put in order."
            )
        places = np.lexsort((times.values, ids))
    continues = np.diff(ids[places]) == 0
    for column in _guess(sheet, _TIME) if not roles.time else ():
        if clock := _clock(sheet, column, places, continues):
            reserved.append(column)
            times = times or clock
            sheet.notes.append(f"Column {column!r} is taken as the time, and not modelled ({parameter('columns')}).")
    times = times and times._replace(values=times.values[places])
    moved = None if np.array_equal(places, np.arange(n_rows)) else places
    sheet.taken += reserved
    return Order(offsets_of(np.bincount(ids)), names, moved, times, roles._replace(sequence=name))
