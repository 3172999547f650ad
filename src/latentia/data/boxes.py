"""Tick boxes: a column of one mark or nothing, and a column whose cells list several choices."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from latentia.core.arrays import BoolArray, IntArray
from latentia.data.levels import Coded, distinct_cells, natural_key, spelling
from latentia.data.schema import Boxes
from latentia.io.exports import QUALTRICS, platform_of
from latentia.io.numbers import GAPS, read_numbers

NO_YES = "no", "yes"
_TICKS = {"x", "✓", "✔", "✔️", "☑", "☒", "✅", "×", "✗", "√", "*", "1", "y", "yes", "true", "on", "checked", "selected"}
_CHECKS = {"✓", "✔", "✔️", "☑", "✅", "√", "1", "y", "yes", "true"}  # beside one of these, a cross may mean no
_NOT_TICKS = {"0", "n", "no", "false", "off", "unchecked", "not selected"}
_SEPARATORS = ";|\n,"
_UNKNOWN = {"?", "#n/a"}  # these stay gaps
_CHOICE_NUMBER = re.compile(r"_\d+$")  # Q2_1 and Q2_2 are boxes of one question
_MOST_CHOICES = 60
_SAMPLE = 1000  # rows in which choices are looked for first
_GLANCE, _FEW = 100, 10  # rows; and the distinct cells among them, in a column that may be a box
_NEARLY_ALL = 0.85


def _is_nothing(text: str) -> bool:
    """Say whether a cell is empty, or what a program writes for an empty one. None may be a choice."""
    return text.lower() in GAPS - _UNKNOWN and text != "None"


def _only_mark(counts: Mapping[str, int]) -> str | None:
    """Return the one text that a column holds, if it has empty cells too. `counts` are those of its cells."""
    marks = [text for text in counts if not _is_nothing(text) and text.lower() not in _UNKNOWN]
    spellings = set(map(spelling, marks))
    is_one_mark = len(spellings) == 1 or (bool(spellings) and spellings <= _CHECKS)
    if not any(map(_is_nothing, counts)) or not is_one_mark or spellings & _NOT_TICKS:
        return None
    return max(marks, key=counts.__getitem__)


def _is_tick(name: Any, mark: str, counts: Mapping[str, int], beside_boxes: bool) -> bool:
    """Tell a mark from a measurement that was seldom taken, a constant with a few gaps, and one person's remark."""
    if spelling(mark) in _TICKS:
        return True
    if np.isfinite(read_numbers([mark]).values).any():
        return beside_boxes and bool(re.fullmatch("[0-9]{1,2}", mark))  # a choice's code
    if counts[mark] == 1 and not beside_boxes and spelling(mark) not in spelling(str(name)):
        return False
    n_empty = sum(count for text, count in counts.items() if _is_nothing(text))
    return beside_boxes or n_empty > 0.1 * sum(counts.values())


def _sample(cells: pd.Series, n_rows: int) -> dict[str, int]:
    """Count some of a column's cells; or none, if its file declares several levels for it."""
    if isinstance(cells.dtype, pd.CategoricalDtype) and len(cells.cat.categories) > 1:
        return {}
    return distinct_cells(cells.iloc[:: len(cells) // n_rows + 1]).counts()


def single_boxes(columns: Mapping[Any, pd.Series], coded: Callable[[Any], Coded]) -> list[Boxes]:
    """Return the columns that hold one mark or nothing. `coded` gives a column's distinct cells."""
    counts = {name: coded(name).counts() for name, cells in columns.items() if 0 < len(_sample(cells, _GLANCE)) < _FEW}
    marks = {name: mark for name, own in counts.items() if (mark := _only_mark(own))}
    names, found = list(columns), []
    for at, name in enumerate(names):
        beside_boxes = any(other in marks for other in names[max(at - 1, 0) : at + 2] if other != name)
        if name in marks and _is_tick(name, marks[name], counts[name], beside_boxes):
            found.append(Boxes(name, (marks[name],)))
    return found


def has_empty_cells(cells: pd.Series, missing: Collection[str]) -> bool:
    """Say whether a column has empty cells, besides those that the user has called gaps."""
    return any(_is_nothing(text) and text not in missing for text in distinct_cells(cells).counts())


def unreached(table: pd.DataFrame, name: Any) -> BoolArray:
    """Say who broke off a Qualtrics survey, and ticked no box of a column's question. They may never have seen it."""

    def holds(column: Any, is_so: Callable[[str], bool]) -> BoolArray:
        codes, texts = distinct_cells(table[column])
        return np.array([*map(is_so, texts), is_so("")])[codes]

    if "Finished" not in table or platform_of(table.columns) != QUALTRICS:
        return np.zeros(len(table), bool)
    rows = holds("Finished", lambda text: text.lower() in ("false", "0"))
    question = _CHOICE_NUMBER.sub("", str(name))
    for column in table if rows.any() else ():
        if _CHOICE_NUMBER.sub("", str(column)) == question:
            rows &= holds(column, _is_nothing)
    return rows


def _rejoined(lists: dict[str, list[str]], separator: str) -> dict[str, list[str]]:
    """Join parts that only ever follow one another: they are one choice that has the separator in it."""
    after, before = defaultdict[str, set[str]](set), defaultdict[str, set[str]](set)
    for parts in lists.values():
        for earlier, later in zip(["", *parts], [*parts, ""], strict=True):
            after[earlier.strip()].add(later.strip())
            before[later.strip()].add(earlier.strip())
    found = {}
    for text, parts in lists.items():
        joined = parts[:1]
        for earlier, later in itertools.pairwise(parts):
            if after[earlier.strip()] == {later.strip()} and before[later.strip()] == {earlier.strip()}:
                joined[-1] += separator + later
            else:
                joined.append(later)
        found[text] = [part.strip() for part in joined]
    return found


def _choices(counts: Mapping[str, int], separator: str) -> list[str]:
    """Return the choices that the cells list, or none if they are something else.

    Choices are few, most occur in several combinations, and some stand now first and now later. That is not so of
    prose, of "Lyon, France", or of "Yes, often".
    """
    lists = _rejoined({text: [part for part in text.split(separator) if part.strip()] for text in counts}, separator)
    mentions, combinations = Counter[str](), Counter[str]()
    for text, parts in lists.items():
        for part in set(parts):
            mentions[part] += counts[text]
            combinations[part] += 1
    choices = [part for part, count in mentions.items() if count > 1]  # the others were written in
    if (
        not 2 <= len(choices) <= _MOST_CHOICES
        or sum(map(mentions.__getitem__, choices)) < _NEARLY_ALL * mentions.total()
    ):
        return []
    first = {parts[0] for parts in lists.values() if parts}
    later = {part for parts in lists.values() for part in parts[1:]}
    n_combined = sum(combinations[part] > 1 for part in choices)
    is_ranking = all(combinations[part] == len(lists) for part in choices)
    has_fields = len(set(map(len, lists.values()))) == 1 and len(choices) > max(3, 3 * len(first & later) - 1)
    if is_ranking or has_fields or n_combined < max(2, 0.6 * len(choices)) or not first & later & set(choices):
        return []
    return sorted(choices, key=natural_key)


def _listed(name: str, counts: Mapping[str, int], is_export: bool) -> Boxes | None:
    if not any(separator in "".join(counts) for separator in _SEPARATORS):
        return None
    counts = {text: count for text, count in counts.items() if not _is_nothing(text) and text.lower() not in _UNKNOWN}
    joined = "".join(counts)
    separators = [separator for separator in _SEPARATORS if separator in joined]
    if not separators or re.search(r"""[\[{]["']""", joined):  # JSON
        return None
    is_number = np.isfinite(read_numbers(list(counts)).values).any(axis=0)
    if is_number.mean() > 0.9 and not is_export:
        return None
    for separator in separators:
        if choices := _choices(counts, separator):
            return Boxes(name, tuple(choices), separator)
    return None


def listed_choices(name: str, cells: pd.Series, is_export: bool) -> Boxes | None:
    """Return a column's choices, if its cells list several. Outside a platform's export, 1,5 is a number."""
    if not _listed(name, _sample(cells, _SAMPLE), is_export):
        return None
    return _listed(name, distinct_cells(cells).counts(), is_export)


def _lists(text: str, choice: str, separator: str) -> bool:
    def padded(cell: str) -> str:
        return separator.join(["", *map(spelling, map(str.strip, cell.split(separator))), ""])

    return padded(choice) in padded(text)


def ticks(coded: Coded, boxes: Boxes, mark: str) -> tuple[IntArray, list[str]]:
    """Return each row's place in `NO_YES`, and the texts that are neither, which are −1."""

    def place(text: str) -> int:
        if _is_nothing(text):
            return 0
        if text.lower() in _UNKNOWN:
            return -1
        if boxes.separator:
            return int(_lists(text, mark, boxes.separator))
        own = spelling(text)
        return 1 if own == spelling(mark) or own in _TICKS else 0 if own in _NOT_TICKS else -1

    places = list(map(place, coded.texts))
    strangers = [
        text for text, own in zip(coded.texts, places, strict=True) if own < 0 and text.lower() not in _UNKNOWN
    ]
    return np.array([*places, 0], np.int8)[coded.codes], strangers
