"""Finding the time in a table, and the column that tells a panel's subjects apart, whatever it is called."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from latentia.core.arrays import IntArray
from latentia.data.columns import are_dates
from latentia.data.identity import ID_NAME, is_personal
from latentia.data.levels import distinct_cells
from latentia.data.sheet import Sheet
from latentia.io.dates import are_periods

# From the coarsest to the finest, which is how several of them order the rows together.
_TIME_NAMES = [
    re.compile(names, re.IGNORECASE)
    for names in (
        "year|yr|syear|jahr|année|año|wave|round|period|visit|occasion",
        "quarter|qtr",
        "month|monat",
        "week",
        "date|datum|fecha|datetime|timestamp",
        "day",
        "hour",
        "t|time|timepoint|step|trial|position",
        "minute",
    )
]
_CYCLE = re.compile("quarter|qtr|month|monat|week|day|hour|minute|position", re.IGNORECASE)
_MEASURE = re.compile(
    r"age([\W_]?(group|band))?|dose|size|depth|temperature", re.IGNORECASE
)  # tables cross time with these
_FRACTION = re.compile(r"[-+]?\d*[.,]\d*[1-9]\d*([eE][-+]?\d+)?")
_HEAD, _SAMPLE = 2000, 300  # rows
_FEWEST_SUBJECTS = 11  # fewer are the levels of a category
_UNLIKELY = 7  # collisions, so that chance gives none about once in a thousand tables


class Panel(NamedTuple):
    """The columns of subjects that were observed again and again."""

    subjects: list[Any]  # each tells the same subjects apart
    time: Any


def time_rank(name: Any) -> int | None:
    """Return how fine the time is that a column is called after, or None if it has no such name."""
    return next((rank for rank, names in enumerate(_TIME_NAMES) if names.fullmatch(str(name))), None)


def is_cycle(name: Any) -> bool:
    """Say whether a column is called after a time that comes round again, such as the month."""
    return bool(_CYCLE.fullmatch(str(name)))


def _head(sheet: Sheet, name: Any) -> list[str]:
    return list(filter(None, distinct_cells(sheet.table.cells[name].iloc[:_SAMPLE]).texts))


def holds_dates(sheet: Sheet, name: Any) -> bool:
    """Say whether a column's first cells are written like dates."""
    texts = _head(sheet, name)
    return are_dates(texts) or are_periods(texts, str(name))


def holds_years(sheet: Sheet, name: Any) -> bool:
    """Say whether a column's first cells could all be years."""
    texts = _head(sheet, name)
    return len(texts) > 1 and all(re.fullmatch(r"19\d\d|20\d\d", text) for text in texts)


def _codes(cells: pd.Series) -> IntArray:
    return distinct_cells(cells).codes.astype(np.int64) + 1


def _n_repeats(one: IntArray, other: IntArray) -> int:
    return len(one) - len(pd.unique(one * (other.max() + 1) + other))


def _n_pairs(codes: IntArray) -> float:
    counts = np.bincount(codes).astype(float)
    return float(counts @ (counts - 1)) / 2


def subject_columns(sheet: Sheet, times: IntArray, names: Iterable[Any]) -> list[Any]:
    """Return those of some columns within whose values the (numbered) times do not repeat, where chance would.

    Those that are returned all part the rows in one way, which is the coarsest. If there are two such ways, none is.
    """
    found, n_rows = [], len(times)
    for name in names:
        cells = sheet.table.cells[name]
        if time_rank(name) is not None or _n_repeats(_codes(cells.iloc[:_HEAD]), times[:_HEAD]) > 0.01 * n_rows:
            continue
        if holds_dates(sheet, name) or any(map(_FRACTION.fullmatch, _head(sheet, name))):
            continue
        codes = _codes(cells)
        by_chance = _n_pairs(codes) * _n_pairs(times) / max(n_rows * (n_rows - 1) / 2, 1)
        is_parted = _n_repeats(codes, times) <= min(0.01 * n_rows, 0.05 * by_chance)  # a row may have come twice
        if is_parted and by_chance >= min(_UNLIKELY, n_rows / 6) and 1 < codes.max() <= n_rows / 1.5:
            found.append((int(codes.max()), name, codes))
    fewest = min((size for size, _, _ in found), default=0)
    best = [(name, codes) for size, name, codes in found if size == fewest]
    if any(n_rows - _n_repeats(codes, best[0][1]) > fewest for _, codes in best):
        return []
    return sorted(
        (name for name, _ in best),
        key=lambda name: (is_personal(name, sheet.table.cells[name]), not ID_NAME.fullmatch(str(name))),
    )


def find_panel(sheet: Sheet) -> Panel | None:
    """Return the columns of a panel of many subjects, if the table is one."""
    cells = sheet.table.cells
    if sheet.n_rows < 2 * _FEWEST_SUBJECTS or not cells.columns.is_unique:
        return None
    named = [name for name in cells if time_rank(name) is not None and not is_cycle(name)]
    for time in named or [name for name in cells if holds_dates(sheet, name) or holds_years(sheet, name)][:3]:
        others = (name for name in cells if name != time and not _MEASURE.fullmatch(str(name)))
        subjects = subject_columns(sheet, _codes(cells[time]), others)
        if subjects and len(sheet.coded(subjects[0]).texts) >= _FEWEST_SUBJECTS:
            return Panel(subjects, time)
    return None
