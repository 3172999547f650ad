"""Writing tidy tables as CSV, in which users' text stays text."""

import io
import itertools
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, TextIO

import numpy as np
import pandas as pd

from latentia.io.output import replacing
from latentia.io.share_text import are_rounded_shares, share_rows
from latentia.io.source import PathLike
from latentia.wording import printable

_FORMULA = re.compile(r"\s*[=@]|\s*[+-](?![\d.,]*(?:[eE][+-]?\d+)?%?$)|[\t\r]")
_NEEDS_QUOTES = re.compile(r'[,"\r\n]')
_ROWS_AT_ONCE = 4096
_JSON = json.JSONEncoder(ensure_ascii=False, default=str)


def cell_text(value: object) -> str:
    """Return a cell of any type as text: nothing for a gap, JSON for a list or an object."""
    if isinstance(value, str):
        return value
    if isinstance(value, list | dict):
        return _JSON.encode(value)
    return "" if pd.isna(value) is True else str(value)


def _safe(value: object) -> str:
    """Return a CSV field. Control characters are shown, and what a spreadsheet would run gets an apostrophe."""
    text = printable(cell_text(value))
    if _FORMULA.match(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _column_text(column: pd.Series) -> list[str]:
    if column.dtype.kind != "f":
        cells = column.tolist()
        kinds = set(map(type, cells))
        if kinds == {int}:
            return list(map(str, cells))
        if kinds != {str}:
            return list(map(_safe, cells))
        return list(map({cell: _safe(cell) for cell in set(cells)}.__getitem__, cells))  # categories repeat
    values, places = np.unique(column.to_numpy(), return_inverse=True)  # measurements often repeat
    texts = ["" if value != value else repr(value) for value in values.tolist()]
    return np.array(texts, object)[places].tolist()


def _fields(rows: pd.DataFrame, are_shares: list[bool]) -> Iterator[list[str]]:
    """Yield the fields of each column. Columns of shares that stand side by side come as one."""
    for is_shares, run in itertools.groupby(range(len(are_shares)), are_shares.__getitem__):
        columns = rows.iloc[:, list(run)]
        if is_shares:
            yield share_rows(columns.to_numpy())
        else:
            yield from (_column_text(column) for _, column in columns.items())


def _lines(columns: list[list[str]], line_end: str) -> str:
    """Join fields into lines. A lone empty field is quoted, since readers skip empty lines."""
    return "".join((",".join(row) or '""') + line_end for row in zip(*columns, strict=True))


def beside(theirs: pd.DataFrame, own: pd.DataFrame, own_first: bool = False) -> pd.DataFrame:
    """Join the input's columns and a result's. One of the input's gets a prefix if its name is taken."""
    taken, names = {*own.columns, *theirs.columns}, {}
    for name in own.columns.intersection(theirs.columns):
        names[name] = f"input_{name}"
        while names[name] in taken:
            names[name] = f"input_{names[name]}"
    return pd.concat([theirs.rename(columns=names), own][:: -1 if own_first else 1], axis=1)


def json_rows(table: pd.DataFrame) -> list[dict[Any, Any]]:
    """Return a table's rows as JSON can hold them, with None for a gap."""
    return table.astype(object).where(table.notna(), None).to_dict("records")


def print_csv(stream: TextIO, table: pd.DataFrame, line_end: str = "\n", header: bool = True) -> None:
    """Write a table to an open stream."""
    if header:
        stream.write(_lines([[_safe(name)] for name in table.columns], line_end))
    are_shares = [are_rounded_shares(column) for _, column in table.items()]
    for start in range(0, len(table), _ROWS_AT_ONCE):
        stream.write(_lines(list(_fields(table.iloc[start : start + _ROWS_AT_ONCE], are_shares)), line_end))


def write_csv(path: PathLike, table: pd.DataFrame | Iterable[pd.DataFrame]) -> None:
    """Write a table, whole or in parts, as UTF-8 CSV."""
    with replacing(path) as file:
        text = io.TextIOWrapper(file, "utf-8", "replace", newline="")
        for number, part in enumerate([table] if isinstance(table, pd.DataFrame) else table):
            print_csv(text, part, "\r\n", header=not number)
        text.detach()
