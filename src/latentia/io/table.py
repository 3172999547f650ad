"""A table as it was read, and looking up its columns by name."""

import datetime
import re
import unicodedata
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from latentia.core.errors import InputError, nearest
from latentia.io.numbers import unmistakable
from latentia.io.source import PathLike
from latentia.wording import listed

NUMBER = re.compile(r"[+-]?\d+([.,]\d+)?")


def input_name(path: PathLike) -> str:
    """Return what to call a file in a title."""
    return "standard input" if str(path) == "-" else Path(path).name


class Table(NamedTuple):
    """A table as it was read."""

    cells: pd.DataFrame  # text, but for formats that have types of their own
    source: str
    notes: list[str]
    separator: str = ""  # of delimited text, where it hints at the decimal sign
    categories: tuple[str, ...] = ()  # the columns that the file declares as such
    weights: str = ""  # the column made of weights that the file gives its rows
    headed: bool = True  # False where the file has no header, and its columns are named by their places
    numbered: bool = False  # an array, whose columns have no names at all
    labels: Mapping[str, str] = {}  # the wording of a column's question, or its name with its unit
    codes: Mapping[str, Mapping[str, str]] = {}  # of a column's levels, where those are value labels
    platform: str = ""  # the survey platform that wrote the file

    @property
    def name(self) -> str:
        """What to call the file in a title."""
        return input_name(self.source)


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
