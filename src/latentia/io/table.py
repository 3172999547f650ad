"""Looking up a table's columns by name, and reading a workbook's cells."""

import datetime
import io
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd
import python_calamine

from latentia.core.errors import InputError, nearest
from latentia.core.parameters import parameter
from latentia.io.delimited import Row
from latentia.io.numbers import unmistakable
from latentia.wording import listed

NUMBER = re.compile(r"[+-]?\d+([.,]\d+)?")


def loose(text: str) -> str:
    """Return what is left of a name or a category without the ways in which one may be typed."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).removesuffix(".")


def find_column(names: Iterable[Any], wanted: str) -> Any:
    """Return the column called `wanted`, or so called but for letter case and spaces, or None."""
    names = list(names)
    if wanted in names:
        return wanted
    return next((name for name in names if loose(str(name)) == loose(wanted)), None)


def require_column(names: Iterable[Any], wanted: str, flag: str) -> Any:
    """Return the column that `flag` names, or raise."""
    names = list(names)
    if (name := find_column(names, wanted)) is None:
        raise InputError(
            f"{flag}: there is no column {wanted!r}.{nearest(wanted, map(str, names))} "
            f"The columns are {listed(names, 20)}."
        )
    return name


def name_list(names: str | Iterable[str], known: Iterable[Any] = ()) -> list[str]:
    """Return the columns that a flag names as A,B, or a keyword as a list. A known name may have a comma."""
    if isinstance(names, str) and find_column(known, names) is not None:
        return [names]
    return [name for name in names.split(",") if name.strip()] if isinstance(names, str) else list(names)


def index_as_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """Number the rows from 0. An index that has a name of its own becomes a column."""
    named = all(frame.index.names) and not frame.columns.isin(frame.index.names).any()
    return frame.reset_index(drop=not named)


def typed_cell(value: Any) -> str:
    """Write a cell of a file that has types of its own as text."""
    if value is None:
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, float):
        return unmistakable(value)
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    return str(value)


def read_workbook(data: bytes, path: Path, sheet: str | None, notes: list[str]) -> list[Row]:
    """Return the rows of one sheet: the one named, or else the one with the most in it."""
    try:
        book = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
        chosen = find_column(book.sheet_names, sheet) if sheet else None
        if sheet and chosen is None:
            raise InputError(f"{path}: has no sheet {sheet!r}. Its sheets are {listed(book.sheet_names)}.")
        sheets = {
            name: [list(map(typed_cell, row)) for row in book.get_sheet_by_name(name).to_python(False)]
            for name in ([chosen] if chosen else book.sheet_names)
        }
    except python_calamine.CalamineError as error:
        raise InputError(f"{path}: cannot be opened as a workbook ({error}). Save it again, or as CSV.") from None
    sizes = {name: sum(len(cell) for row in rows for cell in row) for name, rows in sheets.items()}
    fullest = max(sizes, key=sizes.__getitem__)
    if sum(map(bool, sizes.values())) > 1:
        notes.append(
            f"Read the sheet {fullest!r}, the fullest of {listed(sizes)} ({parameter('sheet')} chooses another)."
        )
    return list(enumerate(sheets[fullest], 1))
