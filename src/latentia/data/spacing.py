"""The grid on which a table's times lie, by which an absent wave or day is known to be a missing step."""

from typing import NamedTuple

import numpy as np

from latentia.core.arrays import BoolArray, FloatArray, IntArray
from latentia.core.errors import one_of
from latentia.io.dates import Times, to_moments
from latentia.io.fields import Record, count, many, number

IRREGULAR, NUMBER, SECOND, MONTH, SLOT, WAVE = UNITS = "irregular", "number", "second", "month", "slot", "wave"
_JITTER = 0.1  # of a step
_COMMON = 0.3  # the least share of the intervals that are one step long
_WEEKEND = 5, 6


class Spacing(NamedTuple):
    """A grid. A slot is a time of day on a day of the week, among those on which anything is ever recorded."""

    unit: str = IRREGULAR
    size: float = 1  # of a step, in units
    weekdays: tuple[int, ...] = ()  # of slots; Monday is 0
    marks: tuple[float, ...] = ()  # the slots' seconds of the day, or the waves' times


def _checked(unit: str, size: float, weekdays: tuple[int, ...], marks: tuple[float, ...]) -> Spacing:
    if size <= 0 or max(weekdays, default=0) > 6 or (unit == SLOT and not weekdays):
        raise ValueError("its grid of times does not add up")
    return Spacing(one_of(unit, "a unit of time", UNITS), size, weekdays, marks)


SPACING = Record(_checked, unit=str, size=number, weekdays=many(count), marks=many(number))


def _places(values: FloatArray, marks: tuple[float, ...]) -> FloatArray | None:
    return np.searchsorted(marks, values).astype(float) if np.isin(values, marks).all() else None


def _in_units(times: Times, spacing: Spacing) -> FloatArray | None:
    """Return the times in a grid's unit, or None if they cannot be put so."""
    if spacing.unit == WAVE:
        return _places(times.values, spacing.marks)
    if spacing.unit == IRREGULAR or times.are_dates == (spacing.unit == NUMBER):
        return None
    if spacing.unit == NUMBER:
        return times.values
    moments = to_moments(times.values)
    if spacing.unit == SECOND:
        return moments.astype(np.int64) / 1000
    days = moments.astype("M8[D]")
    if spacing.unit == MONTH:
        months = moments.astype("M8[M]")
        is_one_day = min(np.ptp((days - edge).astype(int)) for edge in (months, months + 1)) <= 4
        return months.astype(float) if is_one_day else None
    is_open = [day in spacing.weekdays for day in range(7)]
    slots = _places((moments - days).astype(np.int64) / 1000, spacing.marks)
    if slots is None or not np.is_busday(days, is_open).all():
        return None
    return np.busday_count(days.min(), days, is_open) * len(spacing.marks) + slots


def intervals(times: Times, continues: BoolArray, spacing: Spacing) -> IntArray | None:
    """Return how many steps lie between each row and the next of its sequence, or None if they are off this grid."""
    if (places := _in_units(times, spacing)) is None:
        return None
    steps = np.diff(places)[continues] / spacing.size
    whole = np.rint(steps)
    if (np.abs(steps - whole) > _JITTER).any() or (whole < 1).any():
        return None
    return np.minimum(whole, 2**40).astype(np.int64)


def _slots(times: Times) -> Spacing | None:
    """Weekends and nights are no gaps where nothing is ever recorded in them."""
    moments = to_moments(times.values)
    days = moments.astype("M8[D]")
    marks = np.unique((moments - days).astype(np.int64) / 1000)
    weekdays = set(np.unique((days.astype(np.int64) + 3) % 7).tolist())  # 1970 began on a Thursday
    if len(np.unique(moments)) < 2 * len(marks):
        return None
    if np.ptp(days.astype(np.int64)) < 20:  # too short to tell a closed day from a lost one
        weekdays |= set(range(7)) - set(_WEEKEND)
    if len(marks) > 2:  # a slot that is lost on every day is still one
        steps = np.diff(marks) / np.diff(marks).min()
        if (np.abs(steps - np.rint(steps)) > _JITTER).any():
            return None
    return Spacing(SLOT, 1, tuple(sorted(weekdays)), tuple(marks.tolist()))


def _sized(times: Times, continues: BoolArray, spacing: Spacing) -> Spacing | None:
    """Return the grid whose step is the shortest interval, if that is also the commonest and divides the others."""
    if (places := _in_units(times, spacing)) is None or (lengths := np.diff(places)[continues]).min() <= 0:
        return None
    sized = spacing._replace(size=float(np.median(lengths[lengths < 1.5 * lengths.min()])))
    if (steps := intervals(times, continues, sized)) is None:
        return None
    counts = np.unique(steps, return_counts=True)[1]
    return sized if counts[0] == counts.max() and counts[0] >= _COMMON * len(steps) else None


def _calendar(times: Times, continues: BoolArray) -> Spacing | None:
    units = [Spacing(MONTH), _slots(times), Spacing(SECOND)] if times.are_dates else [Spacing(NUMBER)]
    return next(filter(None, (_sized(times, continues, unit) for unit in units if unit)), None)


def find_spacing(times: Times, continues: BoolArray) -> Spacing:
    """Return the grid of times that are sorted within their sequences. `continues` is false between two of those."""
    if not continues.any():
        return Spacing()
    waves, n_sequences = np.unique(times.values), int((~continues).sum()) + 1
    if found := _calendar(times, continues):
        return found
    if n_sequences < 3 or len(times.values) < max(0.2 * n_sequences, 2) * len(waves):
        return Spacing()
    # The subjects share their waves, which may be unevenly spaced, and each may have missed most.
    return _calendar(times._replace(values=waves), np.ones(len(waves) - 1, bool)) or Spacing(
        WAVE, marks=tuple(waves.tolist())
    )
