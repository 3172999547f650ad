"""JSON Lines and JSON arrays to a table."""

import itertools
import json
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from latentia.core.errors import InputError
from latentia.io.delimited import Row, is_headed_table
from latentia.io.source import MOST_BYTES, too_large
from latentia.io.table import typed_cell
from latentia.wording import listed

MOST_FIELDS = 10_000
_CUT = 16  # an error so near a block's end may be in a word that the next block completes
_BETWEEN = re.compile(r"[\s,]*")


def _decoder() -> json.JSONDecoder:
    return json.JSONDecoder(strict=False, parse_constant=lambda name: None)


def _values(text: str, path: Path, n_lines: int = 0, goes_on: bool = False) -> Iterator[tuple[Any, int]]:
    """Yield the JSON values that follow one another, on a line each or spread over many, and where each ends."""
    decoder, position = _decoder(), 0
    while (position := _BETWEEN.match(text, position).end()) < len(text):  # type: ignore[union-attr]
        try:
            value, position = decoder.raw_decode(text, position)
        except json.JSONDecodeError as error:
            if goes_on and (error.msg.startswith("Unterminated") or len(text[error.pos :].rstrip()) < _CUT):
                return
            raise InputError(
                f"{path}, line {n_lines + error.lineno}, column {error.colno}: not valid JSON ({error.msg}). "
                "Mend or remove that record."
            ) from None
        except (RecursionError, ValueError):
            line = n_lines + text.count("\n", 0, position) + 1
            raise InputError(f"{path}, line {line}: nested too deeply, or a number too long, to be a record.") from None
        yield value, position


def _unwrap(value: Any, path: Path) -> list[Any]:
    """Return the records of a file that is a single JSON value."""
    if isinstance(value, list):
        return value
    if not isinstance(value, dict):
        return [value]
    nested = [key for key, item in value.items() if isinstance(item, list) and item and isinstance(item[0], dict)]
    if len(nested) > 1:
        raise InputError(f"{path}: holds several lists of records ({listed(nested)}). Save one as its own file.")
    if nested and not isinstance(value.get("text"), str):
        return value[nested[0]]  # {"data": [{...}, ...]}
    if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):  # pandas' orient="split"
        return [dict(zip(map(str, value["columns"]), row, strict=False)) for row in value["data"] if type(row) is list]
    if all(isinstance(item, list) for item in value.values()):  # a list for each column
        if len(set(map(len, value.values()))) > 1:
            raise InputError(f"{path}: its lists {listed(value)} differ in length, so they are not a table's columns.")
        return [dict(zip(value, row, strict=True)) for row in zip(*value.values(), strict=True)]
    if all(isinstance(item, dict) for item in value.values()):
        return pd.DataFrame(value, dtype=object).to_dict("records")  # pandas' default: column, row, cell
    return [value]


def _flatten(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict) and value:
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key.strip(), value


def read_records(text: str, path: Path) -> pd.DataFrame:
    """Return a row for each record. Nested objects become dotted columns; a bare value is the `text`."""
    values = [value for value, _ in _values(text, path)]
    return _table(_unwrap(values[0], path) if len(values) == 1 else values, path)


def has_many_records(head: str) -> bool:
    """Say whether a text that starts so is an array of records, or records one after another."""
    if re.match(r'\s*\[\s*["{]', head):
        return True
    try:
        return bool(head[_decoder().raw_decode(head, len(head) - len(head.lstrip()))[1] :].strip())
    except (RecursionError, ValueError):
        return False


def record_tables(blocks: Iterable[str], path: Path) -> Iterator[pd.DataFrame]:
    """Yield such a text's records a block at a time. A record may go on in the next block."""
    text, n_lines, is_array, names = "", 0, None, set[str]()
    for block in itertools.chain(blocks, [""]):
        text += block
        if is_array is None and (is_array := text.lstrip().startswith("[")):
            text = text.replace("[", " ", 1)
        if is_array and not block:
            if not text.rstrip().endswith("]"):
                raise InputError(f"{path}: its array of records does not end. Check that the file is whole.")
            text = text.rstrip()[:-1]
        found = list(_values(text, path, n_lines, goes_on=bool(block)))
        if found:
            yield (table := _table([value for value, _ in found], path, names))
            names.update(table.columns)
            n_lines, text = n_lines + text.count("\n", 0, found[-1][1]), text[found[-1][1] :]
        elif len(text) > MOST_BYTES:
            raise too_large(path)


def _table(records: list[Any], path: Path, earlier: Collection[str] = ()) -> pd.DataFrame:
    try:
        rows = [dict(_flatten(record)) if isinstance(record, dict) else {"text": record} for record in records]
    except RecursionError:
        raise InputError(f"{path}: nested too deeply to be a list of records.") from None
    names = dict.fromkeys(name for row in rows for name in row)
    if len({*names, *earlier}) > MOST_FIELDS:
        raise InputError(f"{path}: its records have over {MOST_FIELDS:,} different fields. Keep those you need.")
    return pd.DataFrame({name: pd.Series([row.get(name) for row in rows], dtype=object) for name in names})


def flat_arrays(records: pd.DataFrame) -> list[list[Any]]:
    """Return the records if all are arrays of plain values, and else none."""
    arrays = records["text"].tolist() if list(records) == ["text"] else []
    return arrays if all(type(own) is list and not {list, dict} & set(map(type, own)) for own in arrays) else []


def array_rows(arrays: list[list[Any]]) -> list[Row]:
    """Return arrays of one length as a table's rows, unless they look like documents' tokens."""
    if len(set(map(len, arrays))) != 1:
        return []
    if all(type(cell) is str for array in arrays for cell in array) and not is_headed_table(arrays):
        return []
    return [(number, list(map(typed_cell, array))) for number, array in enumerate(arrays, 1)]
