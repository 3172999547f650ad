"""A column of years, numbers or dates, as numbers on one axis."""

import datetime
import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from latentia.core.arrays import FloatArray
from latentia.core.errors import InputError
from latentia.core.parameters import parameter
from latentia.io.numbers import GAPS
from latentia.io.table import NUMBER
from latentia.io.tidy import cell_text
from latentia.wording import listed

_NUMERIC_DATE = re.compile(r"(\d{1,2})([./-]) ?(\d{1,2})\2 ?(\d{4}|\d{2})(?!\d)(.*)")
_COMPACT_DATE = re.compile(r"(1[5-9]|20)\d\d(0[1-9]|1[0-2])([0-2]\d|3[01])")
_COMPACT_MONTH = re.compile(r"((?:1[5-9]|20)\d\d)(0[1-9]|1[0-2])")
_MONTH_YEAR = re.compile(r"[A-Za-z]{3,9}(?:[-/]| ?')\d\d")  # as spreadsheets show a month: Jan-22
_QUARTER = re.compile(r"(?=.*\d{4})(\d{4})?[-/: ]?Q([1-4])[-/, ]*(\d{4})?", re.IGNORECASE)
_MONTH = re.compile(r"((?:19|20)\d\d)(?:[-/](?=\d\d)|[- ]?M)(0?[1-9]|1[0-2])", re.IGNORECASE)
_WEEK = re.compile(r"((?:19|20)\d\d)[- ]?W(0?[1-9]|[1-4]\d|5[0-3])", re.IGNORECASE)
_WAVE = re.compile(r"(wave|round|visit|period|year|month|week|day|time|step|trial|[wtv])[ _]?(\d+)", re.IGNORECASE)
_TIME_OF_DAY = re.compile(r" ([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d)(?:\.(\d{1,3}))?)?$", re.ASCII)
_TWO_YEARS = re.compile(r"(\d{4}) ?[-/–] ?(?:\d\d)?(\d\d)")
_DATE_NAME = re.compile(r"(?i:(?<![a-z])(date|datum|time$|timestamp|created|posted|published|joined))|[a-z]Date")
_COUNTED_DATES = (  # the range of the numbers, the number of 1970, and how many make a day
    ("a spreadsheet's day numbers", 10_000, 73_000, 25_569, 1),
    ("Unix seconds", 1e8, 4e9, 0, 86_400),
    ("Unix milliseconds", 1e11, 4e12, 0, 86_400_000),
)
_EPOCH = pd.Timestamp(0, tz="UTC").as_unit("s")
_YEAR = pd.Timedelta(days=365.2425).as_unit("s")


class UnclearDates(InputError):
    """A column holds dates, and they cannot all be told."""


class Times(NamedTuple):
    """Where each row stands in time."""

    column: str
    values: FloatArray  # NaN for a gap; dates are years with a fraction
    are_dates: bool
    counted_as: str = ""  # what numbers were taken for, if they stood for dates

    def cells(self, values: FloatArray) -> list[Any]:
        """Return points of the axis as a table would hold them."""
        if not self.are_dates:
            return [int(value) if value.is_integer() else round(value, 4) for value in values.tolist()]
        daily = np.nanmax(self.values) - np.nanmin(self.values) > 0.25
        return [to_date(value).strftime("%Y-%m-%d" if daily else "%Y-%m-%d %H:%M") for value in values.tolist()]


def to_date(years: float) -> pd.Timestamp:
    """Return the date that a value of `Times` stands for."""
    return (_EPOCH + pd.Timedelta(round((years - 1970) * _YEAR.total_seconds()), "s")).tz_localize(None)


def to_moments(years: FloatArray) -> Any:
    """Return the dates that values of `Times` stand for, to the millisecond."""
    return np.rint((years - 1970) * _YEAR.total_seconds() * 1000).astype(np.int64).astype("M8[ms]")


def to_years(moment: datetime.datetime) -> float:
    """Return the value of `Times` that stands for a date."""
    return (pd.Timestamp(moment, tz="UTC").as_unit("s") - _EPOCH) / _YEAR + 1970


def _day_comes_first(dates: list[re.Match[str]], column: str, order: str | None) -> bool:
    """Settle 01/02/2024 from the other dates of the column, or from `order`."""
    if order not in (None, "dmy", "mdy"):
        raise InputError(f"{parameter('date_order')} must be dmy or mdy, not {order!r}.")
    day_first = next((date[0] for date in dates if int(date[1]) > 12), None)
    month_first = next((date[0] for date in dates if int(date[3]) > 12), None)
    if day_first and month_first:
        raise UnclearDates(
            f"Column {column!r} has the day first in {day_first!r} and the month first in {month_first!r}. "
            "Write its dates one way."
        )
    if order or day_first or month_first:
        return order == "dmy" if order else bool(day_first)
    unclear = next((date[0] for date in dates if int(date[1]) != int(date[3]) and date[2] != "."), None)
    if unclear:
        raise UnclearDates(
            f"Column {column!r}: {unclear!r} could have the day or the month first, and no other date "
            f"settles it. Pass {parameter('date_order', 'dmy')} or {parameter('date_order', 'mdy')}."
        )
    return True  # nobody writes month.day.year


def _at_midnight(text: str) -> tuple[str, int]:
    """Return a date with its time of day set to midnight, and the milliseconds that this took from it."""
    if not (time := _TIME_OF_DAY.search(text)):
        return text, 0
    hours, minutes, seconds, fraction = time.groups("0")
    milliseconds = 1000 * (3600 * int(hours) + 60 * int(minutes) + int(seconds)) + int(fraction.ljust(3, "0"))
    return text[: time.start()] + " 00:00:00", milliseconds


def _to_dates(texts: list[str]) -> pd.Series:
    """Parse each day once: any spelling but ISO's is slow, and many times of day share few days."""
    parts = list(map(_at_midnight, texts))
    places, days = pd.factorize(pd.Series([day for day, _ in parts], dtype=object))
    dates = pd.to_datetime(days, format="mixed", errors="coerce", utc=True).as_unit("ms")
    return pd.Series(dates[places] + np.array([milliseconds for _, milliseconds in parts], "m8[ms]"))


def _parse_dates(texts: list[str], column: str, order: str | None) -> FloatArray:
    numeric = {text: match for text in texts if (match := _NUMERIC_DATE.fullmatch(text))}
    day_first = _day_comes_first(list(numeric.values()), column, order)
    template = r"\3/\1/\4\5" if day_first else r"\1/\3/\4\5"  # pandas takes the month first
    texts = [numeric[text].expand(template) if text in numeric else text for text in texts]
    texts = [f"1 {text[:3]} {text[-2:]}" if _MONTH_YEAR.fullmatch(text) else text for text in texts]
    dates = _to_dates(texts).copy()
    failed = np.flatnonzero(dates.isna() | (dates.dt.year == 1))  # "May" or "10:30" is given the year 1, or this one
    dates.iloc[failed] = _to_dates([texts[at].split()[0] for at in failed])  # a date before a damaged time of day
    short = np.array([not re.search(r"\d{4}", text) for text in texts], bool)
    future = short & (dates > pd.Timestamp.now("UTC") + _YEAR)
    dates[future] -= pd.DateOffset(years=100)
    has_year = np.array([bool(re.search(r"\d{4}|[-/ .']\d\d(?![\d:])", text)) for text in texts])
    return np.where(
        has_year & (dates.dt.year > 1), ((dates - _EPOCH) / _YEAR).to_numpy(float, na_value=np.nan) + 1970, np.nan
    )


def _dates_by_range(numbers: FloatArray) -> tuple[FloatArray, str] | None:
    for name, least, most, epoch, per_day in _COUNTED_DATES:
        if least <= np.nanmin(numbers) and np.nanmax(numbers) <= most:
            return 1970 + (numbers - epoch) / per_day / (_YEAR / pd.Timedelta(days=1)), name
    return None


def counted_dates(numbers: FloatArray, column: str) -> tuple[FloatArray, str] | None:
    """If a column's name and range say that its numbers stand for dates, return those and how they are counted."""
    return _dates_by_range(numbers) if _DATE_NAME.search(column) else None


def _first_day(text: str) -> str | None:
    """Return the date on which a period like Q3 2023, 2023M07 or 2023-W27 begins."""
    if quarter := _QUARTER.fullmatch(text):
        return f"{quarter[1] or quarter[3]}-{3 * int(quarter[2]) - 2:02}-01"
    if month := _MONTH.fullmatch(text):
        return f"{month[1]}-{int(month[2]):02}-01"
    if week := _WEEK.fullmatch(text):
        first_monday = datetime.date.fromisocalendar(int(week[1]), 1, 1)
        return str(first_monday + datetime.timedelta(weeks=int(week[2]) - 1))
    return None


def are_periods(texts: list[str], column: str) -> bool:
    """Say whether cells are all quarters, months or weeks, or are like 20231231 in a column called like a date."""
    if _DATE_NAME.search(column) and all(map(_COMPACT_DATE.fullmatch, texts)):
        return bool(texts)
    return bool(texts) and all(map(_first_day, texts))


def _plainly(texts: list[str]) -> list[str]:
    """Respell periods as dates, a whole column of 2009-10, 2010-11 as their first years, and Wave 3 as 3."""
    if all(map(_COMPACT_MONTH.fullmatch, texts)):
        return [f"{text[:4]}-{text[4:]}" for text in texts]
    if all((span := _TWO_YEARS.fullmatch(text)) and (int(span[1]) + 1) % 100 == int(span[2]) for text in texts):
        return [text[:4] for text in texts]
    waves = [wave for text in texts if (wave := _WAVE.fullmatch(text))]
    if len(waves) == len(texts) and len({wave[1].lower() for wave in waves}) == 1:
        return [wave[2] for wave in waves]
    return [_first_day(text) or text for text in texts]


def read_times(cells: pd.Series, column: str, date_order: str | None = None) -> Times:
    """Read a column in any usual spelling. A few unreadable cells are gaps; many are an error."""
    places, distinct = pd.factorize(cells.astype(object).map(cell_text).str.strip())
    present = [index for index, text in enumerate(distinct) if text.lower() not in GAPS]
    texts = _plainly([distinct[index] for index in present])
    numbers = [bool(NUMBER.fullmatch(text)) and not _COMPACT_DATE.fullmatch(text) for text in texts]
    values = np.full(len(distinct), np.nan)
    are_dates = not sum(numbers) or any(re.search(r"\d[-/. ]+\w+[-/., ]+\d|\d{4}-\d\d$", text) for text in texts)
    if are_dates:
        values[present] = _parse_dates(texts, column, date_order)
    else:
        values[present] = [
            float(text.replace(",", ".")) if number else np.nan for text, number in zip(texts, numbers, strict=True)
        ]
    bad = [index for index in present if np.isnan(values[index])]
    if np.isin(places, bad).sum() > 0.1 * np.isin(places, present).sum() or not present:
        raise InputError(
            f"Column {column!r} should hold years or dates, and holds {listed(distinct[bad], 3) or 'nothing'}. "
            "Write its dates like 2024-01-31, or name another column."
        )
    if not are_dates and (dates := counted_dates(values, column)):
        return Times(column, dates[0][places], True, dates[1])
    return Times(column, values[places], are_dates)


def read_dates(cells: pd.Series, column: str, date_order: str | None = None) -> FloatArray:
    """Read a column that is known to hold dates, whatever its name. Numbers must be years, or counted dates."""
    times = read_times(cells, column, date_order)
    least, most = np.nanmin(times.values), np.nanmax(times.values)
    if times.are_dates or 1000 <= least <= most < 3000:
        return times.values
    if dates := _dates_by_range(times.values):
        return dates[0]
    raise InputError(
        f"Column {column!r} should hold dates, and holds numbers from {least:g} to {most:g}. "
        "Write its dates like 2024-01-31."
    )
