"""JSON Lines and JSON arrays to a table."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from latentia.core.errors import InputError
from latentia.core.wording import listed
from latentia.io.delimited import Row, is_headed_table
from latentia.io.table import typed_cell

MOST_FIELDS = 10_000
_BETWEEN = re.compile(r"[\s,]*")


def _values(text: str, path: Path) -> Iterator[Any]:
    """Yield the JSON values that follow one another in the text, on a line each or spread over many."""
    decoder, position = json.JSONDecoder(strict=False, parse_constant=lambda name: None), 0
    while (position := _BETWEEN.match(text, position).end()) < len(text):  # type: ignore[union-attr]
        try:
            value, position = decoder.raw_decode(text, position)
        except json.JSONDecodeError as error:
            raise InputError(
                f"{path}, line {error.lineno}, column {error.colno}: not valid JSON ({error.msg}). "
                "Mend or remove that record."
            ) from None
        except (RecursionError, ValueError):
            line = text.count("\n", 0, position) + 1
            raise InputError(f"{path}, line {line}: nested too deeply, or a number too long, to be a record.") from None
        yield value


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
    values = list(_values(text, path))
    records = _unwrap(values[0], path) if len(values) == 1 else values
    try:
        rows = [dict(_flatten(record)) if isinstance(record, dict) else {"text": record} for record in records]
    except RecursionError:
        raise InputError(f"{path}: nested too deeply to be a list of records.") from None
    names = dict.fromkeys(name for row in rows for name in row)
    if len(names) > MOST_FIELDS:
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
