"""Giving each column of a table a type, once, for every kind of file and every model."""

import dataclasses
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from latentia.core.arrays import BoolArray, FloatArray
from latentia.core.errors import InputError
from latentia.core.parameters import parameter
from latentia.data.levels import with_gaps
from latentia.io.dates import counted_dates
from latentia.io.formats import Table
from latentia.io.numbers import DECIMALS, Readings, read_numbers, unmistakable
from latentia.io.table import name_list, require_column
from latentia.io.tidy import cell_text
from latentia.wording import counted, listed, shorten

NUMBER, CATEGORY, TEXT, DATE, ID, EMPTY, IGNORED = "number", "category", "text", "date", "id", "empty", "ignored"
ANSWER = "known grouping"
_ID_NAME = re.compile(r"(?i:(.*[\W_])?(id|uuid)|id[\W_].*)|.*[a-z]I[Dd]")
_KEY_NAME = re.compile(
    r"(user|cust|customer|client|patient|student|person|order|item|product|case|row|record|resp|subject|sample)id"
    r"|(.*[\W_])?(index|idx|row|no\.?|nr\.?|number|key|#)|unnamed: 0",
    re.IGNORECASE,
)
_TRUTHS = {"true": "1", "yes": "1", "false": "0", "no": "0"}
_DATE = re.compile(
    r"\d{4}[-/.]\d\d?[-/.]\d\d?\b|\d\d?[-/. ]+(\d\d?|[A-Za-z]{3,9})[-/. ]+\d\d|[A-Za-z]{3,9}\.? \d\d?, \d{4}"
)
_SMALL_WHOLE = re.compile("|0|-?[1-9][0-9]{0,3}")
_SAMPLE, _FEW_STEPS = 500, 10


@dataclasses.dataclass(frozen=True)
class Typing:
    """What the user says about the columns. Lists of names may be typed as A,B."""

    columns: Sequence[str] | None = None
    ignore: Sequence[str] | None = None
    numeric: Sequence[str] | None = None  # cells of these that are not numbers are gaps
    categorical: Sequence[str] | None = None
    decimal: str | None = None
    usual_decimal: str | None = None  # that of a model's training data
    missing: Sequence[str] | None = None  # cells that stand for a gap; see `data.sheet`

    @property
    def marks(self) -> tuple[str, ...]:
        """The cells named in `missing`."""
        return tuple(map(str.strip, name_list(self.missing or ())))


class Column(NamedTuple):
    """A column and its type. Only an empty cell is a gap in a category, so that None and NA can be levels."""

    name: Any
    kind: str
    numbers: FloatArray | None = None  # NaN for a gap
    remark: str = ""  # what was assumed
    decimal: str = "."


def _own_text(cell: object) -> str:
    return unmistakable(float(cell)) if isinstance(cell, float) and cell == cell else cell_text(cell)


def _plain_codes(cells: pd.Series) -> Any:
    """Read a long column of small whole numbers by reading each distinct cell once; of any other, return None."""

    def are_plain(texts: Any) -> bool:
        return all(type(text) is str and _SMALL_WHOLE.fullmatch(text) for text in texts)

    if len(cells) < 10 * _SAMPLE or not are_plain(cells.iloc[:: len(cells) // _SAMPLE]):
        return None
    try:
        codes, distinct = pd.factorize(cells)
    except TypeError:  # a list in a cell
        return None
    return (
        np.array([text or "nan" for text in distinct], float)[codes]
        if are_plain(distinct) and codes.min() >= 0
        else None
    )


class _Cells(NamedTuple):
    name: Any
    texts: list[str]  # empty for a column that came as numbers
    readings: Readings

    @classmethod
    def of(cls, name: Any, cells: pd.Series, forced: bool) -> "_Cells":
        if cells.dtype.kind in "iuf":
            values = cells.to_numpy(float, na_value=np.nan)
            if not np.isinf(values).any():
                return cls(name, [], Readings(np.array([values, values]), np.isnan(values)))
        if (values := _plain_codes(cells)) is not None:
            return cls(name, [], Readings(np.broadcast_to(values, (2, len(values))), np.isnan(values)))
        texts = [cell.strip() if type(cell) is str else _own_text(cell) for cell in cells.tolist()]
        texts = [_TRUTHS.get(text.lower(), text) for text in texts] if forced else texts
        sample = read_numbers(texts[:: len(texts) // _SAMPLE + 1])
        if len(texts) > _SAMPLE and np.isnan(sample.values).all() and (~sample.gaps).sum() > _SAMPLE / 10:
            return cls(name, texts, Readings(np.full((2, len(texts)), np.nan), np.array([not text for text in texts])))
        return cls(name, texts, read_numbers(texts))

    def name_cells(self, which: BoolArray) -> str:
        rows = np.flatnonzero(which).tolist()
        shown = ", ".join(f"{shorten(self.texts[row], 30)!r} in row {row + 1:,}" for row in rows[:5])
        return shown + (f" and {len(rows) - 5:,} more" if len(rows) > 5 else "")


def _decimal(cells: _Cells, table: Table, in_table: list[int], typing: Typing) -> int | None:
    """Return 0 if the column has a decimal point and 1 if a comma, or None if that matters and nothing tells."""
    votes, two_faced = cells.readings.votes, cells.readings.two_faced
    if any(votes) or not two_faced.any():
        return int(votes[1] > votes[0])
    if typing.decimal:
        return DECIMALS.index(typing.decimal)
    if bool(in_table[0]) != bool(in_table[1]) and (table.separator or in_table[1]):
        return int(bool(in_table[1]))
    if typing.usual_decimal == "," and table.separator != ",":
        return 1
    has_comma = any("," in cells.texts[row] for row in np.flatnonzero(two_faced))
    return 0 if table.separator == "," or not (table.separator == ";" or has_comma or in_table[1]) else None


def _is_id(name: Any, numbers: FloatArray, headed: bool) -> bool:
    """Tell an id by its name, or by its numbering the rows."""
    present = numbers[~np.isnan(numbers)]
    if (present != np.floor(present)).any():
        return False
    distinct = all(len(np.unique(part)) == len(part) > 2 for part in (present[:_SAMPLE], present))
    is_run = distinct and np.ptp(present) == len(present) - 1 and len(present) >= (8 if present.min() in (0, 1) else 20)
    is_index = name == "column_0" and (  # pandas and R leave it unnamed
        distinct if headed else len(present) >= 8 and (np.diff(present) > 0).all()
    )
    return bool(is_run or is_index or _ID_NAME.fullmatch(str(name)) or (distinct and _KEY_NAME.fullmatch(str(name))))


def _word_kind(name: Any, texts: list[str]) -> str:
    filled = [text for text in texts if text]
    sample = filled[:: len(filled) // _SAMPLE + 1]
    if sum(bool(_DATE.match(text)) for text in sample) > 0.9 * len(sample):
        return DATE
    if sum(text.count(" ") + (0 if text.isascii() else len(text) / 8) for text in sample) > 5 * len(sample):
        return TEXT
    return ID if len(set(filled)) == len(filled) and (len(filled) >= 20 or _ID_NAME.fullmatch(str(name))) else CATEGORY


def _type_column(cells: _Cells, decimal: int | None, table: Table, forced: bool, chosen: bool) -> Column:
    (name, texts, (values, gaps)), place = cells, f"{table.source}: column {cells.name!r}"
    numbers = values[decimal or 0]
    strays, n_numbers = np.isnan(numbers) & ~gaps, int(np.isfinite(numbers).sum())
    if not forced:
        if gaps.all() and not chosen:
            return Column(name, CATEGORY if len(set(texts) - {""}) > 1 else EMPTY)
        if (not n_numbers and strays.any()) or (strays.any() and _ID_NAME.fullmatch(str(name))):
            return Column(name, _word_kind(name, texts))
        n_kinds, share = len({texts[row] for row in np.flatnonzero(strays)}), strays.sum() / max((~gaps).sum(), 1)
        if share > 0.1 and strays.sum() > 2 * n_kinds and len(set(texts)) <= _FEW_STEPS:  # a scale: 2, 3, 4, 5more
            words = dict.fromkeys(texts[row] for row in np.flatnonzero(strays))
            return Column(name, CATEGORY, remark=f"it mixes numbers with {listed(words, 4)}")
        if share > (0.34 if n_kinds <= 3 else 0.1):
            return Column(name, CATEGORY, remark=f"it mixes numbers with {cells.name_cells(strays)}")
        if not chosen and (code := next((text for text in texts if text[:1] == "0" and text[1:].isdigit()), None)):
            return Column(
                name, ID if _is_id(name, numbers, table.headed) else CATEGORY, remark=f"{code!r} is a code, by its zero"
            )
        if strays.any():
            raise InputError(
                f"{place} holds numbers, but for {cells.name_cells(strays)} (rows of data, from 1). Mend those cells, "
                f"or name the column in {parameter('numeric')} to take them as gaps, "
                f"in {parameter('categorical')} or in {parameter('ignore')}."
                + f" If that row has the names or units, pass {parameter('header_row')} or remove it."
                * (not strays[1:].any())
            )
        if not chosen and (dates := counted_dates(numbers, str(name))):
            return Column(name, DATE, numbers, f"it looks like {dates[1]}")
        if not chosen and _is_id(name, numbers, table.headed):
            return Column(name, ID, numbers, "it looks like an id")
    if decimal is None:
        raise InputError(
            f"{place} has {cells.name_cells(cells.readings.two_faced)}, where the sign could mark decimals or "
            f"thousands, and no other cell tells which. Pass {parameter('decimal', '.')} or {parameter('decimal', ',')}"
        )
    remarks = [
        "it has decimal commas" * decimal,
        f"{counted(int(strays.sum()), 'cell')} taken as gaps: {cells.name_cells(strays)}" if strays.any() else "",
    ]
    return Column(name, NUMBER, numbers, "; ".join(filter(None, remarks)), DECIMALS[decimal])


def type_columns(table: Table, typing: Typing) -> list[Column]:
    """Return every column with its type."""
    frame = table.cells
    if not len(frame):
        raise InputError(f"{table.source}: has no rows of data.")
    if not frame.columns.is_unique:
        raise InputError(f"{table.source}: two columns are called {frame.columns[frame.columns.duplicated()][0]!r}.")
    if typing.decimal not in (None, *DECIMALS):
        raise InputError(f"{parameter('decimal')} must be . or , and not {typing.decimal!r}.")
    chosen, ignored, numeric, categorical = (
        {require_column(frame.columns, name, parameter(flag)) for name in name_list(getattr(typing, flag) or (), frame)}
        for flag in ("columns", "ignore", "numeric", "categorical")
    )
    if both := numeric & categorical:
        raise InputError(f"Both {parameter('numeric')} and {parameter('categorical')} name {listed(both)}. Choose one.")
    categorical |= set(table.categories).intersection(frame.columns) - numeric
    ignored |= set(frame.columns) - chosen - numeric if chosen else set()
    read = {
        name: _Cells.of(name, with_gaps(cells, typing.marks), name in numeric)
        for name, cells in frame.items()
        if name not in ignored | categorical
    }
    numbers = (cells.readings for cells in read.values() if np.isfinite(cells.readings.values).any(axis=0).mean() > 0.5)
    in_table = np.sum([[0, 0], *(readings.votes for readings in numbers)], axis=0).tolist()

    def typed(name: Any) -> Column:
        if name not in read:
            return Column(name, IGNORED if name in ignored else CATEGORY)
        decimal = _decimal(read[name], table, in_table, typing)
        return _type_column(read[name], decimal, table, name in numeric, name in chosen)

    return list(map(typed, frame.columns))
