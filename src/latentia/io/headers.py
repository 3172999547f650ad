"""Finding the table in rows of cells: past titles, under its header, and without its totals."""

import itertools
import re
import statistics
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from latentia.core.errors import InputError
from latentia.core.parameters import parameter
from latentia.io.delimited import Row
from latentia.io.numbers import GAPS, read_numbers
from latentia.io.table import find_column
from latentia.wording import counted, listed

_NUMERAL = re.compile(r"[+-]?[.,]?\d[\d.,]*([eE][+-]?\d+)?")
_TOTAL = re.compile(r"(grand )?(totals?|totale|totaal|sum|summe|gesamt|合計|合计|итого) ?:?", re.IGNORECASE)
_MEAN = re.compile(r"(average|mean) ?:?", re.IGNORECASE)
_RULE = re.compile(r":?[-–—]*:?")
_NUMBERED = re.compile(r"column_[0-9]+")
_SAMPLE, _FOOT = 200, 5  # rows that are looked at, at the top and at the bottom
_CELLS_AT_ONCE = 100_000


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


def _are_labels(cells: list[str], below: list[str]) -> bool:
    """Tell numbers that name columns from a row of data: they are years, or count up as pandas' names do."""
    numbers = [int(cell) for cell in cells if re.fullmatch("[0-9]{1,9}", cell)]
    if len(numbers) < 2 or len(numbers) < sum(bool(_NUMERAL.fullmatch(cell)) for cell in cells):
        return False
    steps = {later - earlier for earlier, later in itertools.pairwise(numbers)}
    if min(steps) > 0 and numbers[0] >= 1800 and numbers[-1] <= 2100 and len(steps) == 1:
        return True
    has_name, whole = len(numbers) < len(cells), "".join(below).isdigit()
    return steps == {1} and ((numbers[0] == 0 and not whole) or (len(numbers) > 2 and (has_name or numbers[0] == 0)))


def are_numbered(names: Iterable[Any]) -> bool:
    """Say whether these are the names that the columns of a file without a header get."""
    return {bool(_NUMBERED.fullmatch(str(name))) for name in names} == {True}


def _is_data(first: list[str], rest: list[list[str]], expected: Sequence[str]) -> bool:
    """Tell a first row of data from a header: it has numbers above numbers, or its cells recur below it.

    Where that does not tell, a file is taken to be like the one that had the `expected` columns.
    """
    if expected and all(find_column(first, name) is not None for name in expected):
        return False
    presumed = are_numbered(expected)
    if not presumed and (find_column(first, "text") is not None or _are_labels(first, rest[0] if rest else first)):
        return False
    if not rest:
        return presumed or any(map(_NUMERAL.fullmatch, first))
    if len(first) == 1 and len(first[0].split()) > 4 and not first[0].endswith(("?", ":")):
        return True  # a sentence, and not a survey's question
    rest = [cells for cells in rest if cells != first]
    columns = [[cell for cell in own if cell.lower() not in GAPS] for own in itertools.zip_longest(*rest, fillvalue="")]
    above = [
        cell for cell, own in zip(first, columns, strict=False) if cell and own and all(map(_NUMERAL.fullmatch, own))
    ]
    if above:
        return all(map(_NUMERAL.fullmatch, above))
    return presumed or any(cell in own for cell, own in zip(first, columns, strict=False))


def _total_rows(body: Any) -> list[int]:
    """Return the last rows that are labelled as totals or means, and hold that of some column above them."""
    foot = range(max(len(body) - _FOOT, 2), len(body))
    sums, means = ([row for row in foot if any(map(label.fullmatch, body[row]))] for label in (_TOTAL, _MEAN))
    found: set[int] = set()
    for cells in body.T if sums or means else ():
        for numbers in read_numbers(list(cells)).values:
            if np.isfinite(above := numbers[: min(sums + means)]).any():
                claims = [(row, np.nansum(above)) for row in sums] + [(row, np.nanmean(above)) for row in means]
                found.update(row for row, value in claims if np.isclose(numbers[row], value, rtol=0.005))
    return sorted(found)


def _unique_names(header: list[str]) -> list[str]:
    names: dict[str, None] = {}
    for column, cell in enumerate(header):
        name = " ".join(cell.split()) or f"column_{column}"
        names[f"{name}_{column}" if name in names else name] = None
    return list(names)


def _filled_rows(rows: Iterable[Row], first_line: int) -> Iterator[Row]:
    for line, cells in rows:
        if line >= first_line and any(stripped := list(map(str.strip, cells))):
            yield line, stripped


def _body(rows: Iterator[Row], header: list[str], path: Path, notes: list[str]) -> Any:
    """Return the cells as an array in which equal texts are mostly one object, for categories repeat."""
    width, blocks, n_repeats = len(header), [np.empty(0, object)], 0
    may_repeat = width > 1 and any(map(str.isalpha, "".join(header)))
    while True:
        flat, line = list[str](), None
        for line, cells in itertools.islice(rows, _CELLS_AT_ONCE // width + 1):
            if may_repeat and cells == header:
                n_repeats += 1
            elif len(cells) == width:
                flat += cells
            elif not any(cells[width:]):
                flat += (cells + [""] * width)[:width]
            else:
                raise InputError(
                    f"{path}, line {line}: has {len(cells)} cells, but the table has {counted(width, 'column')}. "
                    f"Put quotes around cells that hold the separator, "
                    f"or pass {parameter('separator')} or {parameter('header_row')}."
                )
        if line is None:
            break
        blocks.append(np.fromiter(map(dict[str, str]().setdefault, flat, flat), object, len(flat)))
    if n_repeats:
        notes.append(f"Skipped {counted(n_repeats, 'repeat')} of the header row.")
    return np.concatenate(blocks).reshape(-1, width)


def name_columns(
    rows: Iterable[Row], path: Path, header_row: int | None, notes: list[str], expected: Sequence[str] = ()
) -> pd.DataFrame:
    """Return the rows below the header as a table of text cells, without empty rows and columns."""
    rest = _filled_rows(rows, header_row or 0)
    head = list(itertools.islice(rest, 2 * _SAMPLE))
    if not head:
        raise InputError(f"{path}: has no rows{f' from line {header_row} on' if header_row else ''}.")
    if header_row is None:
        if titles := _count_titles(head):
            head = head[titles:]
            notes.append(f"Skipped {counted(titles, 'title row')} above line {head[0][0]} ({parameter('header_row')}).")
        if _is_data(head[0][1], [cells for _, cells in head[1:_SAMPLE]], expected):
            header_row = 0
            notes.append(f"The first row looks like data, so the columns are numbered ({parameter('header_row')}).")
    header = [""] * len(head[0][1]) if header_row == 0 else head.pop(0)[1]
    if header_row != 0 and head and len(header) > 1 and all(map(_RULE.fullmatch, head[0][1])):
        notes.append(f"Skipped line {head.pop(0)[0]}, which has only dashes.")
    body = _body(itertools.chain(head, rest), header, path, notes)
    if totals := _total_rows(body):
        notes += [
            f"Skipped a row that sums up those above it: {listed(filter(None, body[row]), 3)}." for row in totals[::-1]
        ]
        body = np.delete(body, totals, axis=0)
    names = dict(
        enumerate(_unique_names(header))
    )  # by their places, so that an empty column does not shift those after it
    used = [at for at, name in names.items() if header[at] or name in expected or any(body[:, at])]
    if any(header):
        names = dict(zip(used, _unique_names([header[at] for at in used]), strict=True))
    body = body if len(used) == len(header) else body[:, used]
    return pd.DataFrame(body, columns=[names[at] for at in used], dtype=object, copy=False)
