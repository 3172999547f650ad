"""Giving each column of a table a type, once, for every kind of file and every model."""

import dataclasses
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from latentia.core.arrays import BoolArray, FloatArray, IntArray
from latentia.core.errors import InputError
from latentia.core.parameters import parameter
from latentia.data.identity import ID_NAME, are_addresses, numbers_are_ids, words_are_ids
from latentia.data.levels import with_gaps
from latentia.io.dates import counted_dates
from latentia.io.numbers import DECIMALS, Readings, read_numbers, unmistakable
from latentia.io.packed import PackedDtype, on_all_cores, pick, shared_texts
from latentia.io.table import Table, name_list, require_column
from latentia.io.tidy import cell_text
from latentia.wording import counted, listed, shorten

NUMBER = "number"
CATEGORY = "category"
TEXT = "text"
DATE = "date"
ID = "id"
EMPTY = "empty"
IGNORED = "ignored"
ANSWER = "known grouping"
TIME = "time"
PLATFORM = "the platform's own"
WRITE_IN = "written in"
CONSTANT = "constant"
_TRUTHS = {"true": "1", "yes": "1", "false": "0", "no": "0"}
_DATE = re.compile(
    r"\d{4}[-/.]\d\d?[-/.]\d\d?\b|\d\d?[-/. ]+(\d\d?|[A-Za-z]{3,9})[-/. ]+\d\d|[A-Za-z]{3,9}\.? \d\d?, \d{4}"
)
_SAMPLE, _FEW_STEPS = 500, 10
_MOST_ANSWERS, _LONGEST_ANSWER = 20, 300  # of a closed question: how many, and their characters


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
    order: Mapping[str, str | Sequence[str]] | Sequence[str] | None = None  # columns' levels, or as typed: COLUMN=a,b,c
    weights_are: str | None = None  # see `data.weights`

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


def _are_words(texts: Sequence[str]) -> bool:
    """Say whether a sample of many texts holds no number, so that the rest need not be read."""
    sample = texts[:: len(texts) // _SAMPLE + 1]
    if read_numbers(sample[:1]).are_numbers.any():
        return False
    readings = read_numbers(sample)
    return not readings.are_numbers.any() and bool((~readings.gaps).sum() > _SAMPLE / 10)


class _Cells(NamedTuple):
    """A column, in which a text that many rows share is read once."""

    name: Any
    texts: Sequence[str]  # empty for a column that came as numbers
    readings: Readings  # of the texts
    counts: IntArray  # the rows that have each
    codes: IntArray | None = None  # each row's text, unless it has its own

    @classmethod
    def of(cls, name: Any, cells: pd.Series, forced: bool) -> "_Cells":
        if cells.dtype.kind in "iuf":
            values = cells.to_numpy(float, na_value=np.nan)
            if not np.isinf(values).any():
                gaps = np.isnan(values)
                return cls(name, [], Readings(np.array([values, values]), gaps, ~gaps), np.ones(len(values), np.int64))
        if isinstance(cells.dtype, PackedDtype):
            places, texts = shared_texts(cells.array)
        else:
            own = [cell if type(cell) is str else _own_text(cell) for cell in cells.tolist()]
            places, texts = shared_texts(np.fromiter(own, object, len(own)))
        codes = None if len(texts) == len(places) else places
        counts = np.broadcast_to(1, len(texts)) if codes is None else np.bincount(codes)
        texts = [_TRUTHS.get(text.strip().lower(), text) for text in texts] if forced else texts
        if len(texts) > _SAMPLE and _are_words(texts):
            gaps = np.array([not text.strip() for text in texts])
            return cls(
                name, texts, Readings(np.full((2, len(texts)), np.nan), gaps, np.zeros_like(gaps)), counts, codes
            )
        return cls(name, texts, read_numbers(texts, counts), counts, codes)

    def by_row(self, values: Any) -> Any:
        return values if self.codes is None else values[self.codes]

    def n_rows(self, which: BoolArray) -> int:
        return int(np.count_nonzero(which) if self.codes is None else self.counts @ which)

    def tally(self, which: BoolArray) -> Counter[str]:
        found = Counter[str]()
        for text, count in zip(pick(self.texts, np.flatnonzero(which)), self.counts[which].tolist(), strict=True):
            found[text] += count
        return found

    def votes(self) -> list[int]:
        """Count the rows that can be read only with a point, and those only with a comma."""
        point, comma = np.isfinite(self.readings.values)
        return [self.n_rows(point & ~comma), self.n_rows(comma & ~point)]

    def name_cells(self, which: BoolArray) -> str:
        rows = np.flatnonzero(self.by_row(which))
        texts = [self.texts[row if self.codes is None else self.codes[row]].strip() for row in rows[:5]]
        shown = ", ".join(f"{shorten(text, 30)!r} in row {row + 1:,}" for text, row in zip(texts, rows, strict=False))
        return shown + (f" and {len(rows) - 5:,} more" if len(rows) > 5 else "")


def _decimal(cells: _Cells, votes: list[int], table: Table, in_table: list[int], typing: Typing) -> int | None:
    """Return 0 if the column has a decimal point and 1 if a comma, or None if that matters and nothing tells."""
    if any(votes) or not (two_faced := cells.readings.two_faced).any():
        return int(votes[1] > votes[0])
    if typing.decimal:
        return DECIMALS.index(typing.decimal)
    if bool(in_table[0]) != bool(in_table[1]) and (table.separator or in_table[1]):
        return int(bool(in_table[1]))
    if typing.usual_decimal == "," and table.separator != ",":
        return 1
    has_comma = any("," in text for text in pick(cells.texts, np.flatnonzero(two_faced)))
    return 0 if table.separator == "," or not (table.separator == ";" or has_comma or in_table[1]) else None


def are_dates(texts: Sequence[str]) -> bool:
    """Say whether these filled cells are written like dates."""
    sample = texts[:: len(texts) // _SAMPLE + 1]
    return sum(bool(_DATE.match(text)) for text in sample) > 0.9 * len(sample)


def _are_answers(name: Any, counts: Counter[str]) -> bool:
    """Tell the long answers to a closed question from prose: a few of them make up nearly all the cells."""
    common = [count for text, count in counts.most_common(_MOST_ANSWERS) if count > 2 and len(text) <= _LONGEST_ANSWER]
    return len(common) > 1 and sum(common) >= 0.8 * counts.total() and str(name).lower() != "text"


def _word_kind(cells: _Cells) -> Column:
    name = cells.name
    counts = cells.tally(~cells.readings.gaps)
    filled = list(counts)
    if are_addresses(filled):
        return Column(name, ID, remark="it holds addresses")
    if are_dates(filled):
        return Column(name, DATE)
    sample = filled[:: len(filled) // _SAMPLE + 1]
    n_words = sum(counts[text] * (text.count(" ") + (0 if text.isascii() else len(text) / 8)) for text in sample)
    if n_words > 5 * sum(map(counts.__getitem__, sample)) and not _are_answers(name, counts):
        return Column(name, TEXT)
    is_id = words_are_ids(name, len(counts), counts.total(), n_rows=int(cells.counts.sum()))
    return Column(name, ID if is_id else CATEGORY)


def _has_zero_first(cells: _Cells) -> bool:
    doubtful = pick(cells.texts, np.flatnonzero(~(cells.readings.plain | cells.readings.gaps)))
    return any(text[:1] == "0" and text[1:].isdigit() for text in doubtful)


def _not_numbers(cells: _Cells, strays: BoolArray) -> Column | None:
    """Return the type of a column whose cells are not all numbers, unless so few are not that they look like slips."""
    name, is_filled = cells.name, ~cells.readings.gaps
    share = cells.n_rows(strays) / cells.n_rows(is_filled)
    sample = pick(cells.texts, np.flatnonzero(is_filled)[:_SAMPLE])
    if share == 1 or ID_NAME.fullmatch(str(name)) or are_addresses(sample):
        return _word_kind(cells)
    words = cells.tally(strays)
    if share > 0.1 and words.total() > 2 * len(words) and len(set(cells.texts)) <= _FEW_STEPS:  # 2, 3, 4, 5more
        return Column(name, CATEGORY, remark=f"it mixes numbers with {listed(words, 4)}")
    if share > (0.34 if len(words) <= 3 else 0.1):
        if (typed := _word_kind(cells)).kind == ID:
            return typed
        row = int(cells.by_row(strays).argmax()) + 1  # a remark reaches the page, so it quotes no cell that is rare
        return Column(name, CATEGORY, remark=f"it mixes numbers with other cells, first in row {row:,}")
    return None


def _type_column(cells: _Cells, decimal: int | None, table: Table, forced: bool, chosen: bool) -> Column:
    name, gaps, place = cells.name, cells.readings.gaps, f"{table.source}: column {cells.name!r}"
    values = cells.readings.values[decimal or 0]
    numbers = cells.by_row(values)
    strays = np.isnan(values) & ~gaps
    if not forced:
        if gaps.all() and not chosen:
            return Column(name, CATEGORY if len({text.strip() for text in cells.texts} - {""}) > 1 else EMPTY)
        if decimal and are_addresses(pick(cells.texts, np.flatnonzero(~gaps)[:_SAMPLE])):  # 192.168.100.200
            return _word_kind(cells)
        if strays.any() and (typed := _not_numbers(cells, strays)):
            return typed
        if not chosen and _has_zero_first(cells):
            is_id = numbers_are_ids(name, numbers, table.headed) or _word_kind(cells).kind == ID
            return Column(name, ID if is_id else CATEGORY, remark="it holds codes, by their leading zeros")
        if strays.any():
            is_first = not cells.by_row(strays)[1:].any()
            advice = f" If that row has the names or units, pass {parameter('header_row')} or remove it."
            raise InputError(
                f"{place} holds numbers, but for {cells.name_cells(strays)} (rows of data, from 1). Mend those cells, "
                f"or name the column in {parameter('numeric')} to take them as gaps, "
                f"in {parameter('categorical')} or in {parameter('ignore')}.{advice if is_first else ''}"
            )
        if not chosen and (dates := counted_dates(values, str(name))):
            return Column(name, DATE, numbers, f"it looks like {dates[1]}")
        if not chosen and numbers_are_ids(name, numbers, table.headed):
            return Column(name, ID, numbers, "it looks like an id")
    if decimal is None:
        raise InputError(
            f"{place} has {cells.name_cells(cells.readings.two_faced)}, where the sign could mark decimals or "
            f"thousands, and no other cell tells which. Pass {parameter('decimal', '.')} or {parameter('decimal', ',')}"
        )
    remarks = ["it has decimal commas"] if decimal else []
    if strays.any():
        remarks.append(f"{counted(cells.n_rows(strays), 'cell')} taken as gaps: {cells.name_cells(strays)}")
    return Column(name, NUMBER, numbers, "; ".join(remarks), DECIMALS[decimal])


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
    is_packed = any(isinstance(dtype, PackedDtype) for dtype in frame.dtypes)
    each: Callable[..., Iterable[Any]] = on_all_cores if is_packed else map
    columns = {name: cells for name, cells in frame.items() if name not in ignored | categorical}
    found = each(lambda name: _Cells.of(name, with_gaps(columns[name], typing.marks), name in numeric), columns)
    read = dict(zip(columns, found, strict=True))
    votes = dict(zip(read, each(_Cells.votes, read.values()), strict=True))
    numbers = [name for name, cells in read.items() if 2 * cells.n_rows(cells.readings.are_numbers) > len(frame)]
    in_table = np.sum([[0, 0], *(votes[name] for name in numbers)], axis=0).tolist()

    def typed(name: Any) -> Column | InputError:
        if name not in read:
            return Column(name, IGNORED if name in ignored else CATEGORY)
        decimal = _decimal(read[name], votes[name], table, in_table, typing)
        try:
            return _type_column(read[name], decimal, table, name in numeric, name in chosen)
        except InputError as error:  # the first column's is raised, whichever thread finds its own first
            return error

    outcomes = list(each(typed, frame.columns))
    if errors := [outcome for outcome in outcomes if isinstance(outcome, InputError)]:
        raise errors[0]
    return outcomes
