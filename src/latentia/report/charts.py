"""Charts as plain data. `svg` draws one into a page, and `pictures` into a file."""

import datetime
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from latentia.core.arrays import FloatArray
from latentia.io.dates import Times, to_date, to_years
from latentia.wording import abridged

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
_DARKER = "#332288", "#882255", "#999933", "#44403c", "#117733", "#aa4499"
_SHADES = "#0b4f7c", "#64a9d3", "#e4e1da", "#efa862", "#9c4500"  # from one end of a scale to the other
# Paul Tol's muted colours, for levels without an order. The first four are unlike any of the shades.
_HUES = "#117733", "#aa4499", "#999933", "#44aa99", "#332288", "#cc6677", "#88ccee", "#882255", "#ddcc77"
_OTHER = "#8b929b"
BLUE, RED = PALETTE[:2]
INK, GREY, RULE = "#1d2530", "#69727d", "#e2e6ea"
FONT_SIZE = 12
_LONGEST_ROW = 56  # characters, which are drawn in several lines


class Axis(NamedTuple):
    """A linear scale and its labels. `high` may lie below `low`."""

    label: str
    low: float
    high: float
    ticks: Sequence[tuple[float, str]] = ()


class Line(NamedTuple):
    """Points joined in order. NaN breaks the line."""

    x: ArrayLike
    y: ArrayLike
    color: str = BLUE
    width: float = 2
    label: str = ""


class Band(NamedTuple):
    """A shaded range."""

    x: ArrayLike
    low: ArrayLike
    high: ArrayLike
    color: str = BLUE
    opacity: float = 0.16


class Dots(NamedTuple):
    """Points of one size, in pixels."""

    x: ArrayLike
    y: ArrayLike
    color: str = BLUE
    size: float = 4
    opacity: float = 1
    label: str = ""


class Bubble(NamedTuple):
    """A numbered circle that leads to a part of the page."""

    x: float
    y: float
    radius: float  # pixels
    text: str
    tip: str
    target: str
    color: str = BLUE
    solid: bool = False  # white inside, to be read on top of dots


Mark = Line | Band | Dots | Bubble


class Chart(NamedTuple):
    """One figure."""

    name: str  # for its file
    title: str
    x: Axis
    y: Axis
    marks: Sequence[Mark]
    width: int = 440
    height: int = 250
    margin: float = 0  # the least room for the labels on the left

    @property
    def legend(self) -> list[tuple[str, str]]:
        """The label and colour of each mark that has a label."""
        return [(mark.label, mark.color) for mark in self.marks if isinstance(mark, Line | Dots) and mark.label]


def _plain(value: float) -> str:
    return f"{value + 0:,.10g}".replace("-", "−")


def number_axis(label: str, values: ArrayLike, write: Callable[[float], str] = _plain, ticks: int = 5) -> Axis:
    """Return an axis that holds the values, with round numbers on it."""
    low, high = float(np.min(values)), float(np.max(values))
    if high - low < 1e-9 * max(abs(high), 1e-200):
        low, high = low - max(abs(low), 1) / 100, high + max(abs(high), 1) / 100
    power = 10 ** math.floor(math.log10((high - low) / ticks))
    step = next(step * power for step in (1, 2, 5, 10) if step * power * ticks >= high - low)
    margin = 0.04 * (high - low)
    low, high = low - margin * (low != 0), high + margin
    return Axis(
        label, low, high, [(n * step, write(n * step)) for n in range(math.ceil(low / step), int(high // step) + 1)]
    )


def share_axis(label: str, most: float, ticks: int = 5) -> Axis:
    """Return an axis of percentages from zero."""
    return number_axis(label, [0, max(most, 1e-4)], lambda share: f"{_plain(100 * share)}%", ticks)


def time_axis(times: Times, values: ArrayLike, ticks: int = 6) -> Axis:
    """Return an axis of years, months, days or hours, or of plain numbers."""
    span = float(np.ptp(np.asarray(values)))
    axis = number_axis(times.column, values, lambda value: _plain(value).replace(",", ""), ticks)
    if not times.are_dates or span > 0.6 * ticks:
        whole = [tick for tick in axis.ticks if float(tick[0]).is_integer()]
        return axis._replace(ticks=whole) if len(whole) > 1 else axis
    first, last = to_date(axis.low), to_date(axis.high)
    if span > 0.2:
        months = range(first.year * 12 + first.month, last.year * 12 + last.month)
        moments, form = [datetime.datetime(month // 12, month % 12 + 1, 1) for month in months], "%b %Y"
    else:
        unit, form = (
            (datetime.timedelta(days=1), "%d %b %Y") if span > 0.006 else (datetime.timedelta(hours=1), "%d %b %H:%M")
        )
        start = first.ceil(unit)
        moments = [start + step * unit for step in range((last - start) // unit + 1)]
    chosen = moments[:: len(moments) // max(ticks - 1, 2) + 1]
    return axis._replace(ticks=[(to_years(moment), moment.strftime(form)) for moment in chosen])


def row_axis(names: Sequence[str]) -> Axis:
    """Return an axis with a row for each name, the first on top."""
    return Axis("", len(names) - 0.4, -0.6, list(enumerate(abridged(names, _LONGEST_ROW))))


def segments(starts: ArrayLike, ends: ArrayLike) -> ArrayLike:
    """Return one coordinate of a `Line` made of separate strokes."""
    return np.column_stack([starts, ends, np.full(np.shape(starts), np.nan)]).ravel()


def choice_chart(
    name: str, title: str, labels: tuple[str, str], k: FloatArray, values: FloatArray, margins: FloatArray, chosen: int
) -> Chart:
    """Return a measure against a model's size, with whiskers, and the recommended size marked."""
    x = number_axis(labels[0], k)._replace(ticks=[(size, f"{size:.0f}") for size in k[:: len(k) // 11 + 1]])
    low, high, best = values - margins, values + margins, k == chosen
    dots = Dots(k, values, size=7), Dots(k[best], values[best], RED, 11, label="recommended")
    marks: list[Mark] = [Line(k, values), Line(segments(k, k), segments(low, high), width=1.5), *dots]
    return Chart(name, title, x, number_axis(labels[1], [low, high]), marks)


def colour_of(number: int) -> str:
    """Return the colour of a class or a state. Past twelve they repeat."""
    return (*PALETTE, *_DARKER)[number % 12]


def level_colours(n_levels: int, n_ordered: int) -> list[str]:
    """Return shades from blue to orange for the first levels, which have an order, and unrelated hues for the rest."""
    anchors = np.array([list(bytes.fromhex(shade[1:])) for shade in _SHADES])
    places = np.linspace(0, len(anchors) - 1, n_ordered)
    mixed = np.column_stack([np.interp(places, range(len(anchors)), channel) for channel in anchors.T])
    shades = [f"#{bytes(shade).hex()}" for shade in mixed.round().astype(int).tolist()]
    return shades + [_HUES[at % len(_HUES)] for at in range(n_levels - n_ordered)]


def stacked_bars(
    name: str, title: str, rows: Sequence[str], parts: Sequence[str], shares: FloatArray, n_ordered: int = 0
) -> Chart:
    """Return a bar for each row, cut into the (rows, parts) shares. What they leave of 1 is called other.

    The first `n_ordered` parts run from one end of a scale to the other.
    """
    shades = level_colours(len(parts), n_ordered)
    if (rest := 1 - shares.sum(axis=1)).max() > 1e-6:
        parts, shades, shares = [*parts, "other"], [*shades, _OTHER], np.column_stack([shares, rest])
    ends, places = np.cumsum(shares, axis=1), np.arange(len(rows))
    marks = [
        Line(segments(end - own, end), segments(places, places), shade, 15, part)
        for part, shade, own, end in zip(abridged(parts, 30), shades, shares.T, ends.T, strict=True)
    ]
    return Chart(name, title, share_axis("", 1), row_axis(rows), marks, 400, 52 + 22 * len(rows))


def trace_chart(trace: Sequence[Sequence[float]], label: str) -> Chart | None:
    """Return the objective by step, but for a first step that lies far below the others."""
    if len(trace) < 3:
        return None
    steps, values = np.array(trace[len(trace) > 4 :], float).T
    x = number_axis("iteration", np.append(steps, 0))
    x = x._replace(ticks=[tick for tick in x.ticks if float(tick[0]).is_integer()])
    return Chart("trace", "Convergence", x, number_axis(label, values), [Line(steps, values)])


def criteria_charts(trials: Sequence[Any], unit: str, chosen: int) -> list[Chart]:
    """Return BIC and AIC against the number of classes or states, if several were tried."""
    k = np.array([trial.k for trial in trials], float)
    values = {name: np.array([getattr(trial, name) for trial in trials]) for name in ("bic", "aic") if trials}
    labels = unit, "lower is better"
    return [choice_chart(name, name.upper(), labels, k, own, 0 * k, chosen) for name, own in values.items()]
