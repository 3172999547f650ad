"""Tables: finding the header in rows of cells, reading workbooks, and looking up columns by name."""

import datetime
import io
import re
import statistics
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd
import python_calamine

from latentia.core.errors import InputError, nearest
from latentia.core.wording import counted, listed
from latentia.io.delimited import Row

NUMBER = re.compile(r"[+-]?\d+([.,]\d+)?")
_NUMERAL = re.compile(r"[+-]?[.,]?\d[\d.,]*([eE][+-]?\d+)?")
_SAMPLE = 200
_TOTAL = re.compile(
    r"(grand )?(totals?|totale|totaal|sum|summe|gesamt|average|mean|合計|合计|итого) ?:?", re.IGNORECASE
)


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


def name_list(names: str | Iterable[str]) -> list[str]:
    """Return the columns that a flag names as A,B, or a keyword as a list."""
    return [name for name in names.split(",") if name.strip()] if isinstance(names, str) else list(names)


def _workbook_cell(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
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
            name: [list(map(_workbook_cell, row)) for row in book.get_sheet_by_name(name).to_python(False)]
            for name in ([chosen] if chosen else book.sheet_names)
        }
    except python_calamine.CalamineError as error:
        raise InputError(f"{path}: cannot be opened as a workbook ({error}). Save it again, or as CSV.") from None
    sizes = {name: sum(len(cell) for row in rows for cell in row) for name, rows in sheets.items()}
    fullest = max(sizes, key=sizes.__getitem__)
    if sum(map(bool, sizes.values())) > 1:
        notes.append(f"Read the sheet {fullest!r}, the fullest of {listed(sizes)} (--sheet chooses another).")
    return list(enumerate(sheets[fullest], 1))


def _filled(cells: list[str]) -> list[int]:
    return [column for column, cell in enumerate(cells) if cell]


def _count_titles(rows: list[Row]) -> int:
    """Count the rows above the header: they are mostly empty and stop short of the last column."""
    sample = [_filled(cells) for _, cells in rows[:_SAMPLE]]
    usual_count = statistics.median_high(map(len, sample))
    usual_end = statistics.median_high(filled[-1] for filled in sample)
    for titles, filled in enumerate(sample):
        below = sample[min(titles + 1, len(sample) - 1)]
        alone = len(filled) == 1 and len(below) > 1 and filled[-1] < below[-1]
        if not alone and (2 * len(filled) > usual_count or filled[-1] >= usual_end):
            return titles
    return 0


def _is_data(first: list[str], rest: list[list[str]]) -> bool:
    """Tell a first row of data from a header: its cells recur below it, or it starts with an id."""
    if find_column(first, "text") is not None or not rest:
        return False
    if len(first) == 1 and len(first[0].split()) > 4 and not first[0].endswith(("?", ":")):
        return True  # a sentence, and not a survey's question
    if len(first) > 1 and first == list(map(str, range(len(first)))) and not "".join(rest[0]).isdigit():
        return False  # pandas' names for unnamed columns
    rest = [cells for cells in rest if cells != first]
    recurs = any(cell and cells[at : at + 1] == [cell] for cells in rest for at, cell in enumerate(first))
    return recurs or all(_NUMERAL.fullmatch(cells[0]) for cells in [first, *rest] if cells is first or cells[0])


def _ends_in_total(body: list[list[str]]) -> bool:
    """Tell a row of totals from data: it has such a label, which no other row has, and otherwise only numbers."""
    labels = [cell for cell in body[-1] if any(map(str.isalpha, cell))]
    is_total = len(labels) == 1 and _TOTAL.fullmatch(labels[0]) and len(_filled(body[-1])) > 1
    return bool(is_total) and not any(labels[0] in cells for cells in body[:-1])


def _unique_names(header: list[str]) -> list[str]:
    names: dict[str, None] = {}
    for column, cell in enumerate(header):
        name = " ".join(cell.split()) or f"column_{column}"
        names[f"{name}_{column}" if name in names else name] = None
    return list(names)


def name_columns(rows: list[Row], path: Path, header_row: int | None, notes: list[str]) -> pd.DataFrame:
    """Return the rows below the header as a table of text cells, without empty rows and columns."""
    rows = [(line, [cell.strip() for cell in cells]) for line, cells in rows]
    rows = [(line, cells) for line, cells in rows if any(cells) and line >= (header_row or 0)]
    if len(rows) > 2 and all(re.fullmatch(r"```\w*", "".join(cells)) for _, cells in (rows[0], rows[-1])):
        rows = rows[1:-1]  # copied from Markdown
    if not rows:
        raise InputError(f"{path}: has no rows{f' from line {header_row} on' if header_row else ''}.")
    if header_row is None:
        if titles := _count_titles(rows):
            rows = rows[titles:]
            notes.append(f"Skipped {counted(titles, 'title row')} above line {rows[0][0]} (--header-row).")
        if _is_data(rows[0][1], [cells for _, cells in rows[1:_SAMPLE]]):
            header_row = 0
            notes.append("The first row looks like data, so the columns are numbered (--header-row).")
    header = [""] * len(rows[0][1]) if header_row == 0 else rows.pop(0)[1]
    width = len(header)
    for line, cells in rows:
        if any(cells[width:]):
            raise InputError(
                f"{path}, line {line}: has {len(cells)} cells, but the table has {counted(width, 'column')}. "
                "Put quotes around cells that hold the separator, or pass --separator or --header-row."
            )
    body = [(cells + [""] * width)[:width] for _, cells in rows if width == 1 or cells != header]
    if len(body) < len(rows):
        notes.append(f"Skipped {counted(len(rows) - len(body), 'repeat')} of the header row.")
    if len(body) > 2 and _ends_in_total(body):
        notes.append(f"Skipped the last row, which holds totals: {listed(filter(None, body.pop()), 3)}.")
    used = [column for column in range(width) if header[column] or any(cells[column] for cells in body)]
    names = _unique_names([header[column] for column in used])
    return pd.DataFrame([[cells[column] for column in used] for cells in body], columns=names, dtype=object)
