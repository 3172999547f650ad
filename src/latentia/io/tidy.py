"""Writing tidy tables as CSV, in which users' text stays text."""

import csv
import io
import json
import re
from collections.abc import Iterable
from typing import Any, TextIO

import numpy as np
import pandas as pd

from latentia.io.output import replacing
from latentia.io.source import PathLike
from latentia.wording import printable

_FORMULA = re.compile(r"\s*[=@]|\s*[+-](?![\d.,]*(?:[eE][+-]?\d+)?%?$)|[\t\r]")
_ROWS_AT_ONCE = 4096


def cell_text(value: object) -> str:
    """Return a cell of any type as text: nothing for a gap, JSON for a list or an object."""
    if isinstance(value, str):
        return value
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return "" if pd.isna(value) is True else str(value)


def _safe(value: object) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula, and show control characters."""
    text = printable(cell_text(value))
    return "'" + text if _FORMULA.match(text) else text


def _column_text(column: pd.Series) -> list[str]:
    if column.dtype.kind != "f":
        cells = column.tolist()
        if set(map(type, cells)) not in ({str}, {int}):
            return list(map(_safe, cells))
        return list(map({cell: _safe(cell) for cell in set(cells)}.__getitem__, cells))  # categories repeat
    values, places = np.unique(column.to_numpy(), return_inverse=True)  # shares repeat a great deal
    texts = ["" if value != value else repr(value) for value in values.tolist()]
    return np.array(texts, object)[places].tolist()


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
    writer = csv.writer(stream, lineterminator=line_end)
    if header:
        writer.writerow(map(_safe, table.columns))
    for start in range(0, len(table), _ROWS_AT_ONCE):
        columns = (_column_text(column) for _, column in table.iloc[start : start + _ROWS_AT_ONCE].items())
        writer.writerows(zip(*columns, strict=True))


def write_csv(path: PathLike, table: pd.DataFrame | Iterable[pd.DataFrame]) -> None:
    """Write a table, whole or in parts, as UTF-8 CSV."""
    with replacing(path) as file:
        text = io.TextIOWrapper(file, "utf-8", "replace", newline="")
        for number, part in enumerate([table] if isinstance(table, pd.DataFrame) else table):
            print_csv(text, part, "\r\n", header=not number)
        text.detach()
