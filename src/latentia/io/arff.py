"""Weka's ARFF files: dense and sparse rows, quoted values, comments and the rows' weights."""

import datetime
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from latentia.core.errors import InputError
from latentia.core.memory import require_memory
from latentia.io.source import split_lines
from latentia.io.table import typed_cell
from latentia.wording import listed, shorten

ARFF_START = re.compile(r"(?:\s*+%.*+)*+\s*+@relation\s", re.IGNORECASE)
_TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|[{}]|%.*|['"]|[^\s,{}%'"][^\s,{}%]*+""")
_SPECIAL = re.compile(r"""['"{}%]""")
_ESCAPE = re.compile(r"\\([0-3][0-7]{2}|u[0-9a-fA-F]{4}|.)")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t"}
_NUMERIC = "numeric", "real", "integer"
_DATE_PARTS = {
    "y": "%Y",
    "yy": "%y",
    "M": "%m",
    "MMM": "%b",
    "MMMM": "%B",
    "d": "%d",
    "D": "%j",
    "E": "%a",
    "EEEE": "%A",
}
_DATE_PARTS |= {"H": "%H", "h": "%I", "a": "%p", "m": "%M", "s": "%S", "SSS": "%f", "Z": "%z", "X": "%z"}
_GAP, _WEIGHTS = "?", "instance_weight"

Line = tuple[int, list[str]]  # its number, and its tokens with their quotes


class _Attribute(NamedTuple):
    name: str
    kind: str
    levels: tuple[str, ...] = ()
    pattern: str = ""  # of a date, as Java's SimpleDateFormat writes it


def _unescape(match: re.Match[str]) -> str:
    code = match[1]
    if len(code) == 1:
        return _ESCAPED.get(code, code)
    return chr(int(code[1:], 16) if code[0] == "u" else int(code, 8))


def _unquoted(token: str) -> str:
    return _ESCAPE.sub(_unescape, token[1:-1]) if token[0] in "'\"" else token


def _lines(text: str, path: Path) -> Iterator[Line]:
    """Yield the lines that say anything. Commas and spaces both separate."""
    for number, line in enumerate(split_lines(text), 1):
        if not _SPECIAL.search(line):
            tokens = line.replace(",", " ").split()
        else:
            tokens = [token for token in _TOKEN.findall(line) if token[0] != "%"]
            if "'" in tokens or '"' in tokens:
                raise InputError(f"{path}, line {number}: a quote is not closed.")
        if tokens:
            yield number, tokens


def _attribute(tokens: list[str], place: str) -> _Attribute:
    if len(tokens) < 3:
        raise InputError(f"{place}: an @attribute needs a name and a type.")
    name = _unquoted(tokens[1])
    kind = tokens[2].lower()
    if kind == "{" and tokens[-1] == "}":
        return _Attribute(name, "nominal", tuple(dict.fromkeys(map(_unquoted, tokens[3:-1]))))
    if kind == "date":
        return _Attribute(name, kind, pattern=" ".join(map(_unquoted, tokens[3:])))
    if kind.partition("[")[0] in _NUMERIC or kind == "string":
        return _Attribute(name, kind if kind == "string" else "numeric")
    raise InputError(
        f"{place}: attribute {name!r} has the type {shorten(' '.join(tokens[2:]), 40)!r}. Those read are numeric, "
        "string, date and {a list} on one line. Put a name with spaces in quotes."
    )


def _header(lines: Iterator[Line], path: Path) -> list[_Attribute]:
    attributes: dict[str, _Attribute] = {}
    for number, tokens in lines:
        word = tokens[0].lower()
        place = f"{path}, line {number}"
        if word == "@data" and attributes:
            return list(attributes.values())
        if word == "@attribute":
            own = _attribute(tokens, place)
            if attributes.setdefault(own.name, own) is not own:
                raise InputError(f"{place}: two attributes are called {own.name!r}. Rename one.")
        elif word != "@relation":
            raise InputError(f"{place}: expected @attribute, and found {shorten(tokens[0], 40)!r}. Is the file ARFF?")
    raise InputError(f"{path}: has no @data line. Is the file whole, and ARFF?")


def _sparse_row(tokens: list[str], zeros: list[str], place: str) -> list[str]:
    """Fill in what {1 X, 3 Y} leaves out: 0, which of a nominal attribute is its first level."""
    row = zeros.copy()
    pairs = tokens[1:-1]
    if tokens[-1] != "}" or len(pairs) % 2:
        raise InputError(f"{place}: a sparse row is pairs of an index and a value, within braces.")
    for index, value in zip(pairs[::2], pairs[1::2], strict=True):
        if not (index.isdecimal() and len(index) < 10 and int(index) < len(row)):
            raise InputError(f"{place}: {shorten(index, 20)!r} is no attribute's index, from 0 to {len(row) - 1}.")
        row[int(index)] = value
    return row


def _zero(attribute: _Attribute) -> str:
    if attribute.levels:
        return "'" + attribute.levels[0].replace("\\", "\\\\") + "'"
    return "0" if attribute.kind == "numeric" else _GAP


def _number(token: str) -> float | None:
    try:
        number = float(_unquoted(token))
    except ValueError:
        return None
    return None if np.isinf(number) or "_" in token else number


def _date_format(pattern: str) -> str | None:
    """Translate a date's pattern for `strptime`, or return None if there is none, or a part has no equivalent."""
    parts = []
    for match in re.finditer(r"'([^']*)'|([A-Za-z])\2*|.", pattern):
        if match[2] is None:
            parts.append((match[0] if match[1] is None else match[1] or "'").replace("%", "%%"))
        elif directive := _DATE_PARTS.get(match[0][:4]) or _DATE_PARTS.get(match[2]):
            parts.append(directive)
        else:
            return None
    return "".join(parts) or None


def _date(token: str, form: str) -> str | None:
    try:
        return typed_cell(datetime.datetime.strptime(_unquoted(token), form))
    except (ValueError, re.error):
        return None


def _column(attribute: _Attribute, tokens: Any, numbers: list[int], path: Path) -> Any:
    codes, distinct = pd.factorize(tokens)
    if attribute.kind == "numeric":
        values: list[Any] = [np.nan if token == _GAP else _number(token) for token in distinct]
    elif attribute.kind == "nominal":
        places = {level: at for at, level in enumerate(attribute.levels)}
        values = [-1 if token == _GAP else places.get(_unquoted(token)) for token in distinct]
    elif form := _date_format(attribute.pattern):
        values = ["" if token == _GAP else _date(token, form) for token in distinct]
    else:
        return np.array(["" if token == _GAP else _unquoted(token) for token in distinct], object)[codes]
    if None in values:
        kinds = {"numeric": "a number", "date": f"a date like {attribute.pattern!r}"}
        wanted = kinds.get(attribute.kind, f"one of its levels ({listed(attribute.levels)})")
        row = int((codes == values.index(None)).argmax())
        raise InputError(
            f"{path}, line {numbers[row]}: {attribute.name!r} is {shorten(_unquoted(tokens[row]), 40)!r}, which is "
            f"not {wanted}. A gap is written ?."
        )
    if attribute.kind == "date":
        return np.array(values, object)[codes]
    if attribute.kind == "numeric":
        own = np.array(values, float)
        return (own.astype(np.int64) if (np.abs(own) < 1e15).all() and not (own % 1).any() else own)[codes]
    return pd.Categorical.from_codes(np.array(values, int)[codes], attribute.levels)


def read_arff(text: str, path: Path) -> tuple[pd.DataFrame, tuple[str, ...], str]:
    """Return the table, its nominal columns, and the name of a last column of weights, if any row has one."""
    lines = _lines(text, path)
    attributes = _header(lines, path)
    data = list(lines)
    require_memory(24.0 * len(data) * len(attributes), f"{path}, as a dense table,", "Use fewer attributes.")
    cells = np.empty((len(data), len(attributes) + 1), object)
    zeros = list(map(_zero, attributes))
    for row, (number, tokens) in zip(cells, data, strict=True):
        weighted = len(tokens) > 3 and tokens[-3] == "{" and tokens[-1] == "}"
        tokens, weight = (tokens[:-3], tokens[-2]) if weighted else (tokens, "1")
        tokens = _sparse_row(tokens, zeros, f"{path}, line {number}") if tokens[0] == "{" else tokens
        if len(tokens) != len(attributes):
            raise InputError(
                f"{path}, line {number}: has {len(tokens):,} values for {len(attributes):,} attributes. "
                "A gap is written ?, and a value with a space or a comma in quotes."
            )
        row[:] = [*tokens, weight]
    weights = ""
    wanted = list(attributes)
    if (cells[:, -1] != "1").any():
        weights = _WEIGHTS
        while any(own.name == weights for own in attributes):
            weights += "_"
        wanted.append(_Attribute(weights, "numeric"))
    numbers = [number for number, _ in data]
    columns = {own.name: _column(own, cells[:, at], numbers, path) for at, own in enumerate(wanted)}
    return pd.DataFrame(columns), tuple(own.name for own in attributes if own.kind == "nominal"), weights
