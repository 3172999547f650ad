"""A workbook's cells, as its owner sees them: merged cells filled in, and hidden sheets and stray cells left out."""

import io
import itertools
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import python_calamine
from defusedxml import ElementTree

from latentia.core.arrays import BoolArray, IntArray
from latentia.core.errors import InputError
from latentia.core.memory import require_memory
from latentia.core.parameters import parameter
from latentia.io.delimited import Row
from latentia.io.table import find_column, typed_cell
from latentia.wording import counted, listed

Range = tuple[tuple[int, int], tuple[int, int]]  # the first and the last cell, as row and column from 0

_FAR_ROWS, _FAR_COLUMNS = 100, 20  # so many empty ones part a stray cell from the table
_MOST_STRAYS = 5  # cells in one place
_ALWAYS_FINE, _MOST_CELLS = 1_000_000, 100_000_000  # in the rectangle around a sheet's cells, which is held whole
_CELL_BYTES = 48
_CELL = re.compile(rb"""<(?:\w+:)?c\s[^>]*?\br=["']([A-Z]{1,3})([0-9]{1,9})["'][^>]*(?<!/)>""")
_CELL_END = re.compile(rb"</(?:\w+:)?c>")
_ERROR = re.compile(r"#(DIV/0!|N/A|NAME\?|NULL!|NUM!|REF!|VALUE!|SPILL!|CALC!|GETTING_DATA)|Err:5\d\d")
_ODF = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_DIMENSIONS = re.compile(rb"\x94\x01\x10(.{16})", re.DOTALL)  # the record BrtWsDim of a binary sheet


class _Sheet(NamedTuple):
    rows: list[Row]
    n_errors: int = 0
    n_strays: int = 0


def _far_along(places: IntArray, distance: int) -> BoolArray:
    distinct, codes, counts = np.unique(places, return_inverse=True, return_counts=True)
    groups = np.cumsum(np.diff(distinct, prepend=distinct[0]) > distance)
    sizes = np.bincount(groups, counts)
    return ((sizes <= _MOST_STRAYS) & (sizes < sizes.max()))[groups[codes]]


def _are_strays(rows: IntArray, columns: IntArray) -> BoolArray:
    """Say which cells lie, alone or with a few others, far from the rest."""
    return _far_along(rows, _FAR_ROWS) | _far_along(columns, _FAR_COLUMNS)


def _require_room(area: int, path: Path) -> None:
    remedy = "Delete what lies outside the table, or save it as CSV."
    if area > _MOST_CELLS:
        raise InputError(f"{path}: a sheet spans {area:,} cells, and the limit is {_MOST_CELLS:,}. {remedy}")
    require_memory(area * _CELL_BYTES, f"{path}: a sheet that spans {area:,} cells", remedy)


def _area(rows: IntArray, columns: IntArray) -> int:
    return (int(np.ptp(rows)) + 1) * (int(np.ptp(columns)) + 1)


def _without_strays(xml: bytes, path: Path) -> tuple[bytes, int]:
    """The library would allocate the whole rectangle, and abort if it cannot, so far cells go before it sees them."""
    found = _CELL.findall(xml)
    if not found:
        return xml, 0
    numbers = {
        name: sum((letter - 64) * 26**at for at, letter in enumerate(name[::-1]))
        for name in {name for name, _ in found}
    }
    rows = np.array([int(row) for _, row in found])
    columns = np.array([numbers[name] for name, _ in found])
    if _area(rows, columns) <= max(_ALWAYS_FINE, 2 * len(found)):
        return xml, 0
    is_stray = _are_strays(rows, columns)
    _require_room(_area(rows[~is_stray], columns[~is_stray]) if not is_stray.all() else _area(rows, columns), path)
    kept, start = [], 0
    for cell in itertools.compress(_CELL.finditer(xml), is_stray):
        if end := _CELL_END.search(xml, cell.end()):
            kept.append(xml[start : cell.start()])
            start = end.end()
    return b"".join([*kept, xml[start:]]), len(kept)


def _prepared(data: bytes, path: Path) -> tuple[bytes, int]:
    """Return a workbook that is safe to open, and how many far cells were taken out."""
    if not zipfile.is_zipfile(io.BytesIO(data)):
        return data, 0
    changed, n_strays, copy = {}, 0, io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as bundle:
        for name in bundle.namelist():
            if name.lower().endswith(".xml") and b"sheetData" in (xml := bundle.read(name)):
                kept, n_far = _without_strays(xml, path)
                n_strays += n_far
                if n_far:
                    changed[name] = kept
            elif re.search(r"worksheets/[^/]+\.bin$", name) and (record := _DIMENSIONS.search(bundle.read(name))):
                corners = np.frombuffer(record[1], "<u4")
                _require_room(_area(corners[:2], corners[2:]), path)
        if not changed:
            return data, 0
        with zipfile.ZipFile(copy, "w") as mended:
            for name in dict.fromkeys(bundle.namelist()):
                mended.writestr(name, changed.get(name) or bundle.read(name))
    return copy.getvalue(), n_strays


def _ods_merged(data: bytes, sheet: str) -> Iterator[Range]:
    """Yield an OpenDocument sheet's merged ranges, which the library does not tell."""
    with zipfile.ZipFile(io.BytesIO(data)) as bundle:
        xml = bundle.read("content.xml")
    for table in ElementTree.fromstring(xml).iter(f"{_ODF}table") if b"-spanned" in xml else ():
        top = 0
        for row in table.iter(f"{_ODF}table-row") if table.get(f"{_ODF}name") == sheet else ():
            left = 0
            for cell in row:
                height, width = (int(cell.get(f"{_ODF}number-{axis}-spanned", 1)) for axis in ("rows", "columns"))
                if height * width > 1:
                    yield (top, left), (top + height - 1, left + width - 1)
                left += int(cell.get(f"{_ODF}number-columns-repeated", 1))
            top += int(row.get(f"{_ODF}number-rows-repeated", 1))


def _fill(rows: dict[int, list[str]], merged: list[Range], left: int) -> None:
    """Copy each merged cell to its range, in the rows that hold anything. A title stays one cell."""
    numbers = np.array(list(rows))
    for (top, first), (bottom, last) in sorted(merged):
        if top not in rows or not 0 <= first - left < len(rows[top]) or not (text := rows[top][first - left]):
            continue
        if last > first and sum(map(bool, rows[top])) == 1:
            continue
        for number in numbers[np.searchsorted(numbers, top) : np.searchsorted(numbers, bottom, "right")].tolist():
            span = slice(first - left, last - left + 1)
            rows[number][span] = [cell or text for cell in rows[number][span]]


def _with_merged(
    book: python_calamine.CalamineWorkbook, name: str, data: bytes
) -> tuple[python_calamine.CalamineSheet, list[Range]]:
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
    except python_calamine.MergedCellsNotSupported:
        return book.get_sheet_by_name(name, load_merged_cells=False), list(_ods_merged(data, name))
    return sheet, sheet.merged_cell_ranges


def _cell_text(cell: object) -> str:
    return "#N/A" if isinstance(cell, python_calamine.CellError) else typed_cell(cell)


def _read_sheet(sheet: python_calamine.CalamineSheet, merged: list[Range]) -> _Sheet:
    if sheet.start is None or sheet.end is None:
        return _Sheet([])
    top, left = sheet.start
    width = sheet.end[1] - left + 1
    values: Sequence[Sequence[object]] = sheet.to_python(skip_empty_area=True, preserve_errors=True)
    rows = {number: list(map(_cell_text, cells)) for number, cells in enumerate(values, top) if cells.count("") < width}
    if not rows:
        return _Sheet([])
    numbers = np.array(list(rows))
    places, columns = np.nonzero([list(map(bool, cells)) for cells in rows.values()])
    is_stray = _are_strays(numbers[places], columns)
    for number, column in zip(numbers[places[is_stray]].tolist(), columns[is_stray].tolist(), strict=True):
        rows[number][column] = ""
    _fill(rows, merged, left)
    n_errors, found = 0, list[Row]()
    for number, cells in rows.items():
        errors = [at for at, cell in enumerate(cells) if cell[:1] in "#E" and _ERROR.fullmatch(cell)]
        n_errors += len(errors)
        for at in errors:
            cells[at] = "#N/A"
        if found and number - found[-1][0] < _FAR_ROWS:  # an empty row may be data, as among tick boxes
            found += [(line, [""]) for line in range(found[-1][0] + 1, number + 1)]
        found.append((number + 1, [""] * left + cells if left < _FAR_COLUMNS else cells))
    return _Sheet(found, n_errors, int(is_stray.sum()))


def _worksheets(book: python_calamine.CalamineWorkbook, visible: bool) -> list[str]:
    """Return the visible or the hidden sheets of cells. A chart may be a sheet too."""
    return [
        own.name
        for own in book.sheets_metadata
        if own.typ == python_calamine.SheetTypeEnum.WorkSheet
        and (own.visible == python_calamine.SheetVisibleEnum.Visible) == visible
    ]


def _sheets_to_read(book: python_calamine.CalamineWorkbook, path: Path, wanted: str | None) -> list[str]:
    if wanted:
        if (chosen := find_column(book.sheet_names, wanted)) is None:
            raise InputError(f"{path}: has no sheet {wanted!r}. Its sheets are {listed(book.sheet_names)}.")
        return [chosen]
    return _worksheets(book, visible=True)


def read_workbook(data: bytes, path: Path, wanted: str | None, notes: list[str]) -> list[Row]:
    """Return the rows of one sheet: the one named, or else the visible one with the most in it."""
    try:
        data, n_far = _prepared(data, path)
        book = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = {name: _read_sheet(*_with_merged(book, name, data)) for name in _sheets_to_read(book, path, wanted)}
    except InputError:
        raise
    except (
        python_calamine.CalamineError,
        zipfile.BadZipFile,
        zlib.error,
        ElementTree.ParseError,
        ValueError,
        EOFError,
        OSError,
        RuntimeError,
    ) as error:
        raise InputError(f"{path}: cannot be opened as a workbook ({error}). Save it again, or as CSV.") from None
    sizes = {name: sum(len(cell) for _, cells in sheet.rows for cell in cells) for name, sheet in sheets.items()}
    hidden = [] if wanted else _worksheets(book, visible=False)
    if hidden and not any(sizes.values()):
        raise InputError(
            f"{path}: has nothing but hidden sheets, {listed(hidden)}. Name one with {parameter('sheet')}."
        )
    if not sizes:
        return []
    fullest = max(sizes, key=sizes.__getitem__)
    if sum(map(bool, sizes.values())) > 1:
        notes.append(
            f"Read the sheet {fullest!r}, the fullest of {listed(sizes)} ({parameter('sheet')} chooses another)."
        )
    if hidden:
        notes.append(f"Hidden, and not read: {listed(hidden)} ({parameter('sheet')} reads such a sheet).")
    sheet = sheets[fullest]
    if sheet.n_errors:
        notes.append(f"{counted(sheet.n_errors, 'cell')} with an error such as #DIV/0! taken as gaps.")
    if n_strays := n_far + sheet.n_strays:
        notes.append(f"Skipped {counted(n_strays, 'stray cell')} far from the table.")
    return sheet.rows
