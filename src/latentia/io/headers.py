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
from latentia.io.delimited import QuotedRows, Row
from latentia.io.exports import Header, export_header, plain_header, without_previews
from latentia.io.numbers import GAPS
from latentia.io.packed import shared_texts, unpacked
from latentia.io.table import Table, find_column
from latentia.io.totals import footnote_rows, total_rows
from latentia.wording import counted, listed

_NUMERAL = re.compile(r"[+-]?[.,]?\d[\d.,]*([eE][+-]?\d+)?")
_RULE = re.compile(r":?[-–—]*:?")
_NUMBERED = re.compile(r"column_[0-9]+")
_SAMPLE = 200  # rows that are looked at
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

    def is_box(cell: str, own: list[str]) -> bool:  # some platforms tick a box by repeating its name
        return set(own) == {cell} and len(own) < len(rest) and first.count(cell) == 1

    return presumed or any(cell in own and not is_box(cell, own) for cell, own in zip(first, columns, strict=False))


def _unique_names(header: list[str]) -> list[str]:
    names: dict[str, None] = {}
    for column, cell in enumerate(header):
        name = " ".join(cell.split()) or f"column_{column}"
        names[f"{name}_{column}" if name in names else name] = None
    return list(names)


def _stripped_rows(rows: Iterable[Row], first_line: int) -> Iterator[Row]:
    return ((line, list(map(str.strip, cells))) for line, cells in rows if line >= first_line and cells)


def _first_rows(rows: Iterator[Row]) -> list[Row]:
    """Take rows until there are enough that hold anything."""
    taken, n_filled = [], 0
    for row in rows:
        taken.append(row)
        n_filled += any(row[1])
        if n_filled == 2 * _SAMPLE:
            break
    return taken


def _columns(rows: Iterator[Row], width: int, path: Path) -> list[Any]:
    """Return the cells as arrays in which equal texts are mostly one object, for categories repeat."""
    blocks = [np.empty(0, object)]
    while True:
        flat, line = list[str](), None
        for line, cells in itertools.islice(rows, _CELLS_AT_ONCE // width + 1):
            if len(cells) == width:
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
    return list(np.concatenate(blocks).reshape(-1, width).T)


def _rows_like(columns: list[Any], cells: list[str]) -> list[int]:
    rows = np.flatnonzero(columns[0] == cells[0])
    for column, cell in zip(columns, cells, strict=True):
        rows = rows[np.asarray(column[rows]) == cell] if len(rows) else rows
    return rows.tolist()


def _without(columns: list[Any], rows: list[int]) -> list[Any]:
    kept = np.delete(np.arange(len(columns[0])), rows)
    return [column[kept] for column in columns] if rows else columns


def _are_tick_boxes(columns: list[Any], names: list[str], is_new_data: bool) -> bool:
    """Say whether every column has one mark or nothing, so that an empty row is someone who ticked no box.

    A few rows must all use one mark, or their columns' names. In a model's new data, nobody need have ticked any.
    """
    if len(columns) < 2 or any(len(set(shared_texts(column)[1]) - {""}) > 1 for column in columns):
        return False
    marks = {text for column in columns for text in shared_texts(column)[1]} - {""}
    if not marks:
        return is_new_data
    return len(marks) == 1 or marks <= set(names) or len(set(zip(*columns, strict=True))) > 3


def _only_data(columns: list[Any], headings: list[list[str]], notes: list[str], is_new_data: bool) -> list[Any]:
    """Take out empty rows, footnotes, totals, and the header where it comes again, as in files that were joined."""
    width = len(columns)
    headings = [
        (cells + [""] * width)[:width] for cells in headings if width > 1 and any(map(str.isalpha, "".join(cells)))
    ]
    repeats = [row for cells in headings[:1] for row in _rows_like(columns, cells)]
    empty = _rows_like(columns, [""] * width)
    if (repeats or empty) and _are_tick_boxes(columns, headings[0] if headings else [], is_new_data):
        return columns  # a row like the header is someone who ticked every box
    if repeats:
        notes.append(f"Skipped {counted(len(repeats), 'repeat')} of the header row.")
        repeats += [row for cells in headings[1:] for row in _rows_like(columns, cells)]
    columns = _without(columns, repeats + empty)
    if footnotes := footnote_rows(columns):
        notes.append(f"Skipped {counted(len(footnotes), 'footnote')} under the table.")
        columns = _without(columns, footnotes)
    if totals := total_rows(columns):
        first = listed(filter(None, (column[totals[0]] for column in columns)), 3)
        notes.append(
            f"Skipped a row that sums up others: {first}."
            if len(totals) == 1
            else f"Skipped {len(totals):,} rows of totals and subtotals, such as {first}."
        )
    return _without(columns, totals)


def _find_header(
    head: list[Row], header_row: int | None, notes: list[str], expected: Sequence[str]
) -> tuple[int, Header]:
    """Return how many rows stand above the header, and the header. One of no rows has empty names."""
    rows, n_titles = [cells for _, cells in head], 0
    header = None if header_row == 0 else export_header(rows[:_SAMPLE])
    if header is None and header_row is None:
        n_titles = _count_titles(head)
        # The first row of an export may be as empty as a title.
        exports = ((at, export_header(rows[at : at + _SAMPLE])) for at in range(1, n_titles + 1))
        n_titles, header = next(((at, found) for at, found in exports if found), (n_titles, None))
        if n_titles:
            line = head[n_titles][0]
            notes.append(f"Skipped {counted(n_titles, 'title row')} above line {line} ({parameter('header_row')}).")
    rows = rows[n_titles : n_titles + _SAMPLE]
    plain = plain_header(rows)
    has_two_rows = plain.n_rows > 1 and not any(map(_NUMERAL.fullmatch, rows[0]))
    if header is None and header_row is None and not has_two_rows and _is_data(rows[0], rows[1:], expected):
        header_row = 0
        notes.append(f"The first row looks like data, so the columns are numbered ({parameter('header_row')}).")
    if header_row == 0:
        return n_titles, Header([""] * len(rows[0]), [""] * len(rows[0]), 0)
    if header is None and len(rows) > 1 and len(rows[0]) > 1 and all(map(_RULE.fullmatch, rows[1])):
        notes.append(f"Skipped line {head[n_titles + 1][0]}, which has only dashes.")
        return n_titles, Header(rows[0], [""] * len(rows[0]), 2)
    header = header or plain
    if header.holds:
        notes.append(f"The header has {header.n_rows} rows, with {header.holds} on line {head[n_titles + 1][0]}.")
    return n_titles, header


def find_table(
    rows: Iterable[Row], path: Path, header_row: int | None, notes: list[str], expected: Sequence[str] = ()
) -> Table:
    """Return the rows below the header as a table of text cells, without empty rows and columns."""
    rest = _stripped_rows(rows, header_row or 0)
    first_rows = _first_rows(rest)
    head = [row for row in first_rows if any(row[1])]
    if not head:
        raise InputError(f"{path}: has no rows{f' from line {header_row} on' if header_row else ''}.")
    n_titles, header = _find_header(head, header_row, notes, expected)
    headings = head[n_titles : n_titles + header.n_rows]
    first_line = headings[-1][0] + 1 if headings else head[n_titles][0]
    body = [row for row in first_rows if row[0] >= first_line]
    width = len(header.names)
    columns: list[Any] | None = rows.columns(body[0][0], width) if body and isinstance(rows, QuotedRows) else None
    columns = columns or _columns(itertools.chain(body, rest), width, path)
    columns = _only_data(columns, [cells for _, cells in headings], notes, is_new_data=bool(expected))
    names = dict(enumerate(_unique_names(header.names)))  # by place, so that an empty column does not shift the rest
    used = [at for at, name in names.items() if header.names[at] or name in expected or any(columns[at])]
    if any(header.names):
        names = dict(zip(used, _unique_names([header.names[at] for at in used]), strict=True))
    cells = pd.DataFrame(
        {names[at]: pd.Series(columns[at], dtype=columns[at].dtype, copy=False) for at in used}, copy=False
    )
    labels = {names[at]: " ".join(header.labels[at].split()) for at in used if header.labels[at]}
    headed = not are_numbered(cells.columns)
    return without_previews(Table(cells, str(path), notes, headed=headed, labels=labels, platform=header.platform))


def name_columns(rows: Iterable[Row], path: Path, header_row: int | None, notes: list[str]) -> pd.DataFrame:
    """Return only the cells of `find_table`."""
    return unpacked(find_table(rows, path, header_row, notes).cells)
