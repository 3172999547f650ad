"""Topics' names, typed after `--names` or kept in a list or a table."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from latentia.cli.word_lists import is_file, lines_of
from latentia.core.errors import InputError
from latentia.io.delimited import Row, read_delimited
from latentia.io.formats import Reading
from latentia.io.numbers import GAPS
from latentia.io.source import read_bytes, read_text
from latentia.io.table import loose
from latentia.io.workbook import read_workbook
from latentia.wording import shorten

_NUMBER = r"\s*(?:topic[ _]?)?([0-9]{1,9})"
_NAMED = re.compile(_NUMBER + r"\s*[=:,;\t]\s*(.*)", re.IGNORECASE)
_TOPIC_CELL = re.compile(_NUMBER + r"(?:[.,]0+)?", re.IGNORECASE)
_HEADER = re.compile(r"(?im)^\W*(topic\W+name|name\W+topic)\b")


def _unquoted(name: str) -> str:
    """Take off one pair of quotes around the whole name. Any others are part of it."""
    name = name.strip()
    return name[1:-1] if len(name) > 1 and name[0] == name[-1] == '"' else name


def _listed_names(entries: Sequence[str], value: str, first: int) -> dict[int, str]:
    """Read entries that all have their topics' numbers, or else name the topics from `first` on."""
    numbered = [match for entry in entries if (match := _NAMED.fullmatch(entry))]
    if not numbered:
        return dict(enumerate(map(_unquoted, entries), first))
    if len(numbered) < len(entries):
        raise InputError(f"--names {value!r}: give every name its topic's number, as 3=Tax, or none.")
    return {int(match[1]): _unquoted(match[2]) for match in numbered}


def _is_comment(cells: Sequence[str]) -> bool:
    return cells[0].startswith("#") and not any(cells[1:])


def _table_rows(path: Path) -> list[Row] | None:
    """Return a table's rows that hold anything, or None if the file is a list."""
    kind = Reading().format_of(path)
    rows: Iterable[Row]
    if kind == "workbook":
        rows = read_workbook(read_bytes(path), path, None, [])
    else:
        text = read_text(path)
        if kind != "csv" and not _HEADER.search(text):
            return None
        rows = read_delimited(text, path)[0]
    stripped = ((line, [cell.strip() for cell in cells]) for line, cells in rows)
    return [(line, cells) for line, cells in stripped if any(cells) and not _is_comment(cells)]


def _is_header(cells: Sequence[str]) -> bool:
    """Tell titles such as "number" and "label" from a first row whose number is damaged."""
    first, *others = map(loose, cells)
    return "name" in others or (first.replace(" ", "").isalpha() and first not in GAPS)


def _numbers_and_names(rows: Sequence[Row], path: Path) -> list[Row]:
    """Return each row's two cells: those under 'topic' and 'name', or else its only two."""
    for at, (_, header) in enumerate(rows):
        titles = list(map(loose, header))
        if "topic" in titles and "name" in titles:
            places = titles.index("topic"), titles.index("name")
            below = [(line, cells + [""] * len(header)) for line, cells in rows[at:] if cells != header]
            return [(line, [cells[place] for place in places]) for line, cells in below]
    if any(any(cells[2:]) for _, cells in rows):
        raise InputError(f"{path}: needs a column 'topic' of numbers, and a column 'name'.")
    has_header = len(rows) > 1 and _is_header(rows[0][1])
    return [(line, [*cells, ""][:2]) for line, cells in (rows[1:] if has_header else rows)]


def _names_in_table(rows: Sequence[Row], path: Path, first: int) -> dict[int, str]:
    filled = [[cell for cell in cells if cell] for _, cells in rows]
    if all(len(cells) == 1 for cells in filled):
        entries = [cells[0] for cells in filled]
        if all(loose(entry) == "topic" or entry.isdigit() for entry in entries):
            raise InputError(f"{path}: holds no names.")
        return _listed_names(entries[1:] if loose(entries[0]) == "name" else entries, str(path), first)
    names = {}
    for line, (topic, name) in _numbers_and_names(rows, path):
        if not (number := _TOPIC_CELL.fullmatch(topic)):
            raise InputError(
                f"{path}, line {line}: {shorten(topic, 30)!r} is not a topic's number. "
                "Give each row a number from 0, and a name."
            )
        names[int(number[1])] = name
    return names


def topic_names(values: Sequence[str]) -> dict[int, str]:
    """Return the names of `--names`. A plain list names topics 0, 1 and so on."""
    names: dict[int, str] = {}
    for value in values:
        if not is_file(value):
            between = r",(?=\s*[0-9]+\s*[=:])" if re.match(r"\s*[0-9]+\s*[=:]", value) else ","
            names |= _listed_names(re.split(between, value), value, len(names))
        elif (rows := _table_rows(Path(value))) is not None:
            names |= _names_in_table(rows, Path(value), len(names))
        else:
            names |= _listed_names(list(lines_of([value])), value, len(names))
    return names
