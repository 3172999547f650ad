"""Which rows of a table make a sequence, in which order, and which steps are missing between them."""

import calendar
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from latentia.core.arrays import BoolArray, IntArray, offsets_of
from latentia.core.errors import InputError
from latentia.core.parameters import parameter
from latentia.data.levels import natural_key
from latentia.data.panels import holds_dates, holds_years, is_cycle, subject_columns, time_rank
from latentia.data.schema import Roles, Schema
from latentia.data.sheet import Sheet
from latentia.data.spacing import IRREGULAR, Spacing, find_spacing, intervals
from latentia.io.dates import Times, UnclearDates, read_times
from latentia.io.exports import platform_columns
from latentia.io.tidy import cell_text
from latentia.wording import counted, listed

LONGEST_GAP = 1000  # steps that one gap adds; by then a chain has all but forgotten its state
MOST_ADDED = 10  # steps for each row, in all gaps together
_ALWAYS_FINE = 100_000  # steps
_SEQUENCE = re.compile(
    r"(seq|sequence|series|subject|session|sentence|participant|patient|person|respondent)([\W_]?(id|no\.?|number))?|id",
    re.IGNORECASE,
)
_YEAR_WORD = re.compile(r"year|yr|fy|season|jahr|année|año", re.IGNORECASE)
_MONTHS = {
    name.lower(): str(month)
    for names in (calendar.month_name, calendar.month_abbr)
    for month, name in enumerate(names)
    if name
}
_QUARTERS = {f"q{quarter}": quarter for quarter in "1234"}
_YEAR, _QUARTER, _MONTH, _WEEK, _DATE, _DAY, _HOUR, _TIME, _MINUTE = range(9)  # the values of `time_rank`


class Order(NamedTuple):
    """The input's rows as sequences of steps."""

    offsets: IntArray
    names: Sequence[str] = ()  # of the sequences
    places: IntArray | None = None  # each step's row of the input, or −1 for a missing step; None if they are the same
    times: Times | None = None  # by step
    roles: Roles = Roles()  # those that a new table is to be read by
    spacing: Spacing | None = None  # and the grid of its times
    has_whole_times: bool = True  # False if `times` has only the first of several columns, such as a year and a week

    def sort(self, values: Any) -> Any:
        """Put the rows' numbers or levels into the order of the steps, with a gap for a missing step."""
        if self.places is None:
            return values
        found = values[self.places]
        found[self.places < 0] = -1 if found.dtype.kind == "i" else np.nan if found.dtype.kind == "f" else 0
        return found

    def unsort(self, values: Any) -> Any:
        """Put what the steps have into the order of the input's rows."""
        if self.places is None:
            return values
        return values[np.argsort(self.places)[np.count_nonzero(self.places < 0) :]]


class _Groups(NamedTuple):
    columns: list[Any]
    ids: IntArray
    names: list[str]


class _Clock(NamedTuple):
    """The columns that give the time."""

    columns: list[Any]
    ticks: IntArray  # each row's place among the distinct times
    times: Times  # of the first column alone, unless they are `complete`
    complete: bool = True


def _free(sheet: Sheet, schema: Schema | None) -> list[Any]:
    """Return the columns of a file that neither the user nor a model has given a part."""
    if sheet.exact or sheet.table.cells.shape[1] < 2:
        return []
    taken = {name for keyword in ("columns", "ignore", "numeric", "categorical") for name in sheet.listed_in(keyword)}
    taken |= {*sheet.reserved, *(variable.name for variable in (schema.variables if schema else ()))}
    return [name for name in sheet.table.cells if name not in taken]


def _groups(sheet: Sheet, columns: list[Any]) -> _Groups:
    """Number the sequences in the order in which they first occur."""
    texts = [np.array([*(coded := sheet.coded(name)).texts, ""], object)[coded.codes] for name in columns]
    for name, own in zip(columns, texts, strict=True):
        if (is_empty := own == "").any():
            raise InputError(
                f"{sheet.table.source}: data row {is_empty.argmax() + 1:,} has no {name!r}. "
                f"Every step needs its sequence."
            )
    ids, names = pd.factorize(texts[0] if len(texts) == 1 else pd.MultiIndex.from_arrays(texts))
    return _Groups(columns, ids, [name if len(texts) == 1 else " / ".join(name) for name in names])


def _named_groups(sheet: Sheet, free: list[Any]) -> _Groups | None:
    for name in free:
        if _SEQUENCE.fullmatch(str(name)):
            coded = sheet.coded(name)
            if 2 * len(coded.texts) <= sheet.n_rows and "" not in coded.texts and coded.codes.min() >= 0:
                return _groups(sheet, [name])
    return None


def _texts(sheet: Sheet, name: Any) -> pd.Series:
    cells = sheet.table.cells[name]
    if time_rank(name) not in (_MONTH, _QUARTER):
        return cells
    return cells.map(cell_text).str.strip().str.lower().map(lambda text: _MONTHS.get(text, _QUARTERS.get(text, text)))


def _as_dates(sheet: Sheet, columns: list[Any]) -> pd.Series | None:
    """Join a year, a month and a day, or a date and a time of day, into one column of dates."""
    parts = {time_rank(name): _texts(sheet, name).map(cell_text).str.strip() for name in columns}
    if len(parts) < len(columns):
        return None
    if _DATE in parts:
        dates = parts[_DATE]
    elif _YEAR in parts and parts[_YEAR].str.fullmatch(r"\d{4}").all() and _WEEK not in parts:
        quarters = parts.get(_QUARTER, pd.Series(dtype=object)).map({"1": "1", "2": "4", "3": "7", "4": "10"})
        months = parts.get(_MONTH, quarters)
        if not len(months) or not months.fillna("").str.fullmatch(r"0?[1-9]|1[0-2]").all():
            return None
        dates = parts[_YEAR] + "-" + months + "-" + parts.get(_DAY, "1")
    else:
        return None
    if _HOUR in parts:
        return (
            dates + " " + parts[_HOUR] + ":" + parts.get(_MINUTE, "00")
            if parts[_HOUR].str.fullmatch(r"1?\d|2[0-3]|0\d").all()
            else None
        )
    if _TIME in parts:
        return dates + " " + parts[_TIME] if parts[_TIME].str.match(r"\d\d?:\d\d").all() else None
    return dates


def _read_clock(sheet: Sheet, columns: list[Any]) -> _Clock:
    order = sheet.roles.date_order
    dates = _as_dates(sheet, columns) if len(columns) > 1 else None
    if dates is not None:
        parts = [read_times(dates, ", ".join(map(str, columns)), order)]
    else:
        parts = [read_times(_texts(sheet, name), str(name), order) for name in columns]
    for times in parts:
        if (gaps := np.isnan(times.values)).any():
            raise UnclearDates(
                f"{sheet.table.source}: data row {gaps.argmax() + 1:,} has no readable {times.column!r}, so it cannot "
                f"be put in order. Mend it, or take the rows as they stand with {parameter('ignore', columns)}."
            )
    ticks = np.zeros(sheet.n_rows, np.int64)
    for times in parts:
        places = np.unique(times.values, return_inverse=True)[1]
        ticks = np.unique(ticks * (places.max() + 1) + places, return_inverse=True)[1]
    return _Clock(columns, ticks, parts[0], len(parts) == 1)


def _repeated(ticks: IntArray, ids: IntArray) -> BoolArray:
    return pd.Series(ids * (ticks.max() + 1) + ticks).duplicated().to_numpy()


def _is_time(clock: _Clock, ids: IntArray) -> bool:
    """Tell numbers that are called like a time from a measurement: they run one way, or count the steps."""
    if clock.times.are_dates:
        return True
    places = np.argsort(ids, kind="stable")
    pace = np.diff(clock.ticks[places])[np.diff(ids[places]) == 0]
    if pace.any() and ((pace >= 0).all() or (pace <= 0).all()):
        return True
    if not len(pace) or _repeated(clock.ticks, ids).mean() > 0.01:
        return False
    places = np.lexsort((clock.ticks, ids))
    by_step = clock.times._replace(values=clock.times.values[places])
    return not clock.complete or find_spacing(by_step, np.diff(ids[places]) == 0).unit != IRREGULAR


def _clocks(sheet: Sheet, free: list[Any]) -> list[_Clock]:
    """Return what may be the time: all the columns that are called so together, or any one of them, or of dates."""
    named = sorted((name for name in free if time_rank(name) is not None), key=lambda name: time_rank(name) or 0)
    logged = platform_columns(free, sheet.platform)
    dated = [name for name in free if name not in (*named, *logged) and holds_dates(sheet, name)]
    years = [name for name in free if name not in named and _YEAR_WORD.search(str(name)) and holds_years(sheet, name)]
    found, unclear = [], None
    for columns in [
        *([name] for name in [*named, *dated, *years]),
        *(named[:size] for size in range(2, len(named) + 1)),
    ]:
        try:
            found.append(_read_clock(sheet, columns))
        except UnclearDates as error:
            if len(columns) == 1 and holds_dates(sheet, columns[0]) and (columns[0] in named or dated == columns):
                unclear = unclear or error
        except InputError:
            continue
    if unclear and not any(clock.columns[0] in named and not is_cycle(clock.columns[0]) for clock in found):
        raise unclear
    return found


def _parted(sheet: Sheet, clock: _Clock, groups: _Groups, free: list[Any]) -> _Groups | None:
    """Return the sequences, if another column parts the rows that have one time."""
    others = [name for name in free if name not in (*clock.columns, *groups.columns)]
    ticks = pd.factorize(groups.ids * (clock.ticks.max() + 1) + clock.ticks)[0]
    if sheet.roles.sequence or (groups.ids.any() and not groups.columns):
        return None
    if len({*sheet.table.cells} - {*clock.columns, *groups.columns, *sheet.listed_in("ignore")}) < 2:
        return None  # the only other column is what was observed
    subjects = subject_columns(sheet, ticks, others)
    sheet.taken += subjects
    return _groups(sheet, [*groups.columns, subjects[0]]) if subjects else None


def _guess_clock(
    sheet: Sheet, free: list[Any], groups: _Groups, schema: Schema | None
) -> tuple[_Clock | None, _Groups]:
    """Prefer a time that needs no more sequences. A model's table must not have had it as an ordinary column."""
    clocks = _clocks(sheet, [name for name in free if name not in (schema.columns if schema else ())])
    timely = [clock for clock in clocks if _is_time(clock, groups.ids)]
    found = next((clock for clock in timely if not _repeated(clock.ticks, groups.ids).any()), None)
    for clock in clocks if found is None else ():
        n_taken = len(sheet.taken)
        if (parted := _parted(sheet, clock, groups, free)) and _is_time(clock, parted.ids):
            found, groups = clock, parted
            break
        del sheet.taken[n_taken:]
    if found is None:  # the time repeats, and the user will be asked
        counters = [
            clock
            for clock in clocks
            if time_rank(clock.columns[0]) == _YEAR or str(clock.columns[0]).lower() in ("t", "step")
        ]
        doubtful = [*timely, *(clock for clock in counters if not (clock.times.values % 1).any())]
        found = next((clock for clock in doubtful if clock.ticks.any()), None)
    if found is not None:  # such as the year beside a date
        coarser = [clock for clock in clocks if len(clock.columns) == 1 and _is_time(clock, groups.ids)]
        sheet.taken += [clock.columns[0] for clock in coarser]
    return found, groups


def _require_distinct(sheet: Sheet, clock: _Clock, groups: _Groups) -> None:
    if (repeated := _repeated(clock.ticks, groups.ids)).any():
        row = int(repeated.argmax())
        first = int(((clock.ticks == clock.ticks[row]) & (groups.ids == groups.ids[row])).argmax())
        when = " ".join(cell_text(sheet.table.cells[name].iloc[row]) for name in clock.columns)
        within = f" within one {listed(groups.columns)}" if groups.columns else ""
        raise InputError(
            f"{sheet.table.source}: data rows {first + 1:,} and {row + 1:,} have the same {listed(clock.columns)} "
            f"({when}){within}, so their order is unknown. "
            f"If they belong to different sequences, name the columns that "
            f"part them in {parameter('sequence')}. Or remove one, name a finer {parameter('time')}, or take the rows "
            f"as they stand, without a time, with {parameter('ignore', clock.columns)}."
        )


def _by_name(groups: _Groups) -> _Groups:
    """Renumber the sequences in the order of their names, so that the rows' order changes nothing."""
    order = sorted(range(len(groups.names)), key=lambda at: natural_key(groups.names[at]))
    return (
        _Groups(groups.columns, np.argsort(order)[groups.ids], [groups.names[at] for at in order]) if order else groups
    )


def _missing_steps(sheet: Sheet, steps: IntArray) -> IntArray:
    """Return how many steps each interval adds, within the limits."""
    longest = LONGEST_GAP
    most = max(MOST_ADDED * sheet.n_rows, _ALWAYS_FINE)
    while np.minimum(steps - 1, longest).sum() > most:
        longest //= 2
    added = np.minimum(steps - 1, longest)
    if added.any():
        n_cut = int((steps - 1 > longest).sum())
        cut = f" {counted(n_cut, 'gap')} of over {longest:,} steps got that many." if n_cut else ""
        sheet.note(f"The times lie on a grid, and {counted(int(added.sum()), 'absent step')} taken as missing.{cut}")
    return added


def _timed_order(sheet: Sheet, clock: _Clock, groups: _Groups, usual: Spacing | None) -> Order:
    rows = np.lexsort((clock.ticks, groups.ids))
    times = clock.times._replace(values=clock.times.values[rows])
    continues = np.diff(groups.ids[rows]) == 0
    spacing = usual or (find_spacing(times, continues) if clock.complete else Spacing())
    steps = intervals(times, continues, spacing) if clock.complete else None
    if steps is None and usual and usual.unit != IRREGULAR and clock.complete:
        sheet.warnings.append(f"The times in {times.column!r} are off the grid of the model's training data.")
        spacing = find_spacing(times, continues)
        steps = intervals(times, continues, spacing)
    added = np.zeros(len(rows), np.int64)  # before each row
    if steps is not None:
        added[1:][continues] = _missing_steps(sheet, steps)
    own_steps = np.arange(len(rows)) + np.cumsum(added)
    places = np.full(own_steps[-1] + 1, -1)
    places[own_steps] = rows
    times = times._replace(values=np.interp(np.arange(len(places)), own_steps, times.values))
    lengths = np.bincount(groups.ids[rows], added + 1).astype(np.int64)
    return Order(offsets_of(lengths), groups.names, places, times, spacing=spacing, has_whole_times=clock.complete)


def arrange(
    sheet: Sheet, offsets: IntArray | None = None, schema: Schema | None = None, spacing: Spacing | None = None
) -> Order:
    """Group a table's rows into sequences, sort them by any time, and add the steps that the time shows to be missing.

    `offsets` are where the file itself has cut its rows. The `schema` and `spacing` are those of a fitted model.
    """
    free = _free(sheet, schema)
    sequence = sheet.roles_of("sequence")
    time = sheet.roles_of("time")
    groups = _groups(sheet, sequence) if sequence else _named_groups(sheet, free)
    if groups is None:
        lengths = [sheet.n_rows] if offsets is None else np.diff(offsets)
        groups = _Groups([], np.repeat(np.arange(len(lengths)), lengths), [])
    if time:
        clock: _Clock | None = _read_clock(sheet, time)
        if clock and _repeated(clock.ticks, groups.ids).any():
            groups = _parted(sheet, clock, groups, free) or groups
    else:
        clock, groups = _guess_clock(sheet, [name for name in free if name not in groups.columns], groups, schema)
    if groups.columns and not sequence:
        sheet.note(f"Column {listed(groups.columns)} is taken to tell the sequences apart ({parameter('sequence')}).")
    if clock is None:
        order = Order(offsets_of(np.bincount(groups.ids)), groups.names, np.argsort(groups.ids, kind="stable"))
    else:
        _require_distinct(sheet, clock, groups)
        if not time:
            sheet.note(
                f"Column {listed(clock.columns)} is taken as the time, and orders the rows ({parameter('time')})."
            )
        order = _timed_order(sheet, clock, _by_name(groups), spacing)
    timing = clock.columns if clock else []
    sheet.taken += [*groups.columns, *timing]
    roles = sheet.roles._replace(sequence=",".join(groups.columns) or None, time=",".join(timing) or None)
    is_unmoved = order.places is not None and np.array_equal(order.places, np.arange(sheet.n_rows))
    return order._replace(places=None if is_unmoved else order.places, roles=roles)
