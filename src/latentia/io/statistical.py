"""The files of SPSS, Stata, SAS and R, with their value labels, variable labels and declared missing values."""

import bz2
import io
import lzma
import re
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from latentia.core.errors import InputError
from latentia.core.parameters import parameter
from latentia.io.source import unpacked_limit
from latentia.io.table import Table, find_column, typed_cell
from latentia.wording import listed

PROGRAMS = {"spss": "SPSS", "stata": "Stata", "sas": "SAS", "r": "R"}
NO_ANSWER = re.compile(
    r"(do ?n[o'’]?t know|dk|not sure|unsure|no opinion|can[’']?t (say|choose)|unknown|refus(ed|al)|no (answer|response)"
    r"|not (applicable|answered|asked|stated|ascertained)|prefer not to \w+|does not apply|n/?a|missing|skipped|iap"
    r"|inapplicable)( ?[/,;] ?.*)?",
    re.IGNORECASE,
)
_LEADING_CODE = re.compile(r"^[\[(]?-?\d+[.):\]]? +")  # as in "-9. Refused"
_GAP_CODE = re.compile(r"-[1-9]\d*|9+[5-9]|8{2,}|7{2,}|6{3,}")
_AMOUNT = re.compile(r"\d|\b(more|over|above|older|less|under|below|top.?cod\w+)\b", re.IGNORECASE)
_LONGEST_SCALE = 11  # points, as from 0 to 10


class _Column(NamedTuple):
    name: str
    cells: Any
    label: str = ""
    value_labels: Mapping[Any, str] = {}  # by code


def _catalog(path: Path) -> Path | None:
    """SAS keeps value labels in a file of their own."""
    return next(filter(Path.is_file, (path.parent / f"{stem}.sas7bcat" for stem in (path.stem, "formats"))), None)


def _readstat_columns(data: bytes, path: Path, kind: str, encoding: str | None) -> Iterator[_Column]:
    import pyreadstat

    file = io.BytesIO(data)
    if kind == "stata":
        frame, about = pyreadstat.read_dta(file, encoding=encoding)
    elif kind == "spss":
        frame, about = pyreadstat.read_sav(file, encoding=encoding) if data[:1] == b"$" else pyreadstat.read_por(file)
    elif data.startswith(b"HEADER"):
        if len(data) % 80:  # the format has records of this length, and no count of rows
            raise ValueError("it is cut short")
        frame, about = pyreadstat.read_xport(file, encoding=encoding)
    else:
        frame, about = pyreadstat.read_sas7bdat(file, catalog_file=_catalog(path), encoding=encoding)
    for name, cells in frame.items():
        label = about.column_names_to_labels.get(name) or ""
        yield _Column(name, cells, label, about.variable_value_labels.get(name, {}))


def _unpacked(data: bytes, path: Path) -> bytes:
    """R packs its files with gzip, which has been undone, or with one of these."""
    if not data.startswith((b"BZh", b"\xfd7zXZ")):
        return data
    unpacker = bz2.BZ2Decompressor() if data.startswith(b"BZh") else lzma.LZMADecompressor()
    content = unpacker.decompress(data, unpacked_limit(len(data)))
    if not unpacker.eof:
        raise InputError(f"{path}: is cut short, or unpacks to far more than a real table would. Save it as CSV.")
    return content


def _r_column(name: str, values: Any, attributes: Mapping[str, Any]) -> _Column:
    classes, label = set(attributes.get("class", ())), " ".join(map(str, attributes.get("label", ())))
    if isinstance(values, list | dict) or np.ndim(values) != 1:
        raise ValueError(f"its column {name!r} is a list or a matrix")
    values = values if isinstance(values, np.ndarray) else np.asarray(values)
    cells = pd.Series(np.ma.getdata(values), dtype=object if values.dtype.kind in "OU" else None)
    if "integer64" in classes:  # kept in the bits of a double
        cells = pd.Series(np.ma.getdata(values).view(np.int64), dtype="Int64").replace(-(2**63), pd.NA)
    cells = cells.mask(np.ma.getmaskarray(values) | cells.isin(attributes.get("na_values", ())))
    if "na_range" in attributes:
        cells = cells.mask(cells.between(*attributes["na_range"]))
    if "factor" in classes:
        levels = [level or "" for level in attributes["levels"]]
        cells = pd.Categorical.from_codes(cells.fillna(0).astype(int) - 1, levels, ordered="ordered" in classes)
    elif classes & {"Date", "POSIXct"}:
        cells = pd.to_datetime(cells, unit="D" if "Date" in classes else "s")
        if zone := next(iter(attributes.get("tzone", ())), ""):
            cells = cells.dt.tz_localize("UTC").dt.tz_convert(str(zone)).dt.tz_localize(None)
    named = attributes.get("labels")  # haven's value labels: a vector of codes, with the labels as its names
    if named is None or not hasattr(named, "coords"):
        return _Column(name, pd.Series(cells), label)
    texts = named.coords[named.dims[0]].values.tolist()
    return _Column(name, pd.Series(cells), label, dict(zip(named.values.tolist(), texts, strict=True)))


def _r_columns(data: bytes, path: Path, wanted: str | None, encoding: str | None) -> Iterator[_Column]:
    """The file is parsed as data. Only the columns of one data frame are converted, and nothing is evaluated."""
    import rdata

    parsed = rdata.parser.parse_data(_unpacked(data, path))
    default_encoding = encoding or parsed.extra.encoding or "utf-8"
    convert = rdata.conversion.SimpleConverter({}, default_encoding=default_encoding).convert

    def attributes(item: Any) -> Mapping[str, Any]:
        return rdata.conversion.convert_attrs(item, convert)

    items, rest = {path.stem: parsed.object}, parsed.object
    while rest.info.type == rdata.parser.RObjectType.LIST and rest.tag:  # a workspace is a linked list of named objects
        items[str(convert(rest.tag))], rest = rest.value
    frames = {name: item for name, item in items.items() if "data.frame" in (attributes(item) or {}).get("class", ())}
    if not frames:
        raise InputError(f"{path}: holds no data frame. In R, save one with saveRDS(as.data.frame(x), file).")
    chosen = next(iter(frames)) if len(frames) == 1 and not wanted else find_column(frames, wanted or "")
    if chosen is None:
        raise InputError(f"{path}: holds the data frames {listed(frames)}. Name one with {parameter('sheet')}.")
    own = attributes(frames[chosen])
    if np.asarray(own.get("row.names")).dtype.kind == "U":
        yield _Column("row_id", pd.Series(own["row.names"], dtype=object))
    for name, column in zip(own.get("names", ()), frames[chosen].value, strict=True):
        yield _r_column(str(name), convert(column), attributes(column))


def _as_levels(cells: pd.Series, value_labels: Mapping[Any, str]) -> tuple[pd.Categorical, dict[str, str]]:
    """Return a column as its labels in the order of their codes, and each level's code."""
    values = sorted({*cells.dropna().unique().tolist(), *value_labels})
    texts = [value_labels.get(value, "").strip() or typed_cell(value) for value in values]
    uses = Counter(texts)
    levels = [
        f"{text} ({typed_cell(value)})" if uses[text] > 1 else text for text, value in zip(texts, values, strict=True)
    ]
    places = pd.Index(values).get_indexer(cells)
    return pd.Categorical.from_codes(places, levels), dict(zip(levels, map(typed_cell, values), strict=True))


def _refusals(value_labels: Mapping[Any, str], values: set[Any]) -> set[Any]:
    """Return the codes that stand for no answer, by their labels or, in any language, by their look.

    Such a code is like −9 or 998, lies outside the unlabelled numbers, and is not labelled like "97 or older".
    """
    texts = {code: _LEADING_CODE.sub("", text.strip()) for code, text in value_labels.items()}
    found = {code for code, text in texts.items() if NO_ANSWER.fullmatch(text)}
    plain = [value for value in values - texts.keys() if not isinstance(value, str)]
    if len(plain) <= _LONGEST_SCALE:
        return found
    low, high = min(plain), max(plain)
    for code, text in texts.items():
        is_outside = code < 0 <= low or code > max(high, 0)
        if is_outside and _GAP_CODE.fullmatch(typed_cell(code)) and not _AMOUNT.search(text):
            found.add(code)
    return found


def _labelled(column: _Column, notes: list[str]) -> tuple[Any, dict[str, str]]:
    """A column is a category if its labels name its values, or the ends of a scale. Else they mark a few numbers."""
    cells, is_text = column.cells, column.cells.dtype.kind == "O"
    if is_text:
        cells = cells.mask(cells == "")
    # Stata's and SAS's missing values, .a to .z, have labels under their letters.
    value_labels = {
        code: text for code, text in column.value_labels.items() if isinstance(code, str) == is_text and code == code
    }
    values = set(cells.dropna().unique().tolist())
    refusals = _refusals(value_labels, values)
    answers, named = values - refusals, value_labels.keys() - refusals
    if value_labels and (
        is_text or (named and (len(answers) <= _LONGEST_SCALE or 2 * len(answers & named) > len(answers)))
    ):
        return _as_levels(cells, value_labels)
    if found := sorted(refusals & values):
        notes.append(
            f"{column.name!r}: the codes labelled {listed(value_labels[code] for code in found)} are taken as gaps."
        )
    return cells.mask(cells.isin(found)), {}


def _plain(cells: Any) -> Any:
    """These programs keep whole numbers as doubles, and dates as objects."""
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return cells
    if cells.dtype.kind in "OM":
        return pd.Series(["" if pd.isna(cell) else typed_cell(cell) for cell in cells], dtype=object)
    is_whole = cells.dtype.kind == "f" and (cells.abs() < 1e15).all() and not (cells % 1).any()
    return cells.astype(np.int64) if is_whole else cells


def read_statistical(data: bytes, path: Path, kind: str, frame: str | None, encoding: str | None) -> Table:
    """Read a file of one of the `PROGRAMS`. `frame` chooses among the data frames of an R workspace."""
    try:
        with warnings.catch_warnings(action="ignore"):  # about R's classes, which are dealt with here
            found = list(
                _r_columns(data, path, frame, encoding)
                if kind == "r"
                else _readstat_columns(data, path, kind, encoding)
            )
    except InputError:
        raise
    except Exception as error:  # the parsers meet damage with errors of every type
        raise InputError(
            f"{path}: cannot be read as a file of {PROGRAMS[kind]} ({error or type(error).__name__}). "
            "Copy it again, or save it as CSV."
        ) from None
    if twice := [name for name, uses in Counter(column.name for column in found).items() if uses > 1]:
        raise InputError(f"{path}: two columns are called {twice[0]!r}.")
    notes, columns, codes = list[str](), {}, {}
    for column in found:
        cells, codes[column.name] = _labelled(column, notes) if column.value_labels else (column.cells, {})
        columns[column.name] = _plain(cells)
    return Table(
        pd.DataFrame(columns),
        str(path),
        notes,
        categories=tuple(name for name, cells in columns.items() if isinstance(cells.dtype, pd.CategoricalDtype)),
        labels={column.name: " ".join(column.label.split()) for column in found if column.label},
        codes={name: own for name, own in codes.items() if own},
    )
