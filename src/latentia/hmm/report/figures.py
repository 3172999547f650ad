"""The charts of a hidden Markov model."""

from typing import Any

import numpy as np
import scipy

from latentia.core.arrays import FloatArray
from latentia.emissions.observed import CATEGORICAL, GAUSSIAN, Item
from latentia.hmm.model import Decoded, HiddenMarkovModel
from latentia.report.charts import (
    Axis,
    Band,
    Chart,
    Dots,
    Line,
    Mark,
    colour_of,
    number_axis,
    row_axis,
    segments,
    share_axis,
    time_axis,
)
from latentia.wording import shorten

_WIDTH, _POINTS, _DOTS = 860, 800, 3000
_SEQUENCES, _OPENING = 30, 120  # of more sequences than that, so many steps are shown
_COLUMNS, _SYMBOLS, _WORDS = 6, 12, 400


def _title(model: HiddenMarkovModel, k: int) -> str:
    return shorten(model.names[k], 24) if model.states.dtype == object else f"State {model.names[k]}"


def _commonest(parts: list[Any]) -> Any:
    return np.array([np.bincount(part).argmax() for part in parts])


class Timeline:
    """Decoded sequences, end to end. Long ones are averaged over equal stretches."""

    def __init__(self, model: HiddenMarkovModel, decoded: Decoded, shown: list[int]) -> None:
        offsets, times, n_sequences = (
            decoded.sequences.order.offsets,
            decoded.sequences.order.times,
            len(decoded.sequences.order.offsets) - 1,
        )
        last = min(int(np.searchsorted(offsets, _OPENING)), n_sequences) if n_sequences > _SEQUENCES else n_sequences
        self.model, self.decoded, self.offsets, self.size = model, decoded, offsets[: last + 1], int(offsets[last])
        self.colours, self.states = {k: colour_of(at) for at, k in enumerate(shown)}, decoded.path.states[: self.size]
        times = times if times and last == 1 < self.size and (np.diff(times.values[: self.size]) > 0).all() else None
        self.x = times.values[: self.size] if times else np.arange(self.size, dtype=float)
        around = np.pad(self.x, 1, "reflect", reflect_type="odd") if times else np.arange(-1.0, self.size + 1)
        self.edges = (around[:-1] + around[1:]) / 2
        axis = time_axis(times, self.x, 10) if times else number_axis("step", self.edges, ticks=10)
        ticks = [
            tick
            for tick in axis.ticks
            if self.edges[0] <= tick[0] <= self.edges[-1] and (times or float(tick[0]).is_integer())
        ]
        self.axis = Axis(axis.label, self.edges[0], self.edges[-1], ticks)
        self.bins = np.unique(np.linspace(0, self.size, _POINTS + 1).astype(np.int64))
        self.caption = " ".join(
            [f"The first {last:,} of {n_sequences:,} sequences."] * (last < n_sequences)
            + ["Grey lines part the sequences."] * (last > 1)
            + [f"Each point is the mean of about {self.size / _POINTS:,.0f} steps."] * (self.size > 2 * _POINTS)
        )

    def _means(self, values: FloatArray) -> FloatArray:
        return (np.add.reduceat(values[: self.size], self.bins[:-1]).T / np.diff(self.bins)).T

    def _chart(self, name: str, title: str, y: Axis, marks: list[Mark], height: int) -> Chart:
        cuts = self.edges[self.offsets[1:-1]]
        lines = Line(segments(cuts, cuts), segments(0 * cuts + y.low, 0 * cuts + y.high), "#9aa2ab", 1)
        return Chart(name, title, self.axis, y, [lines, *marks], _WIDTH, height)

    def posterior(self) -> Chart:
        """Return each state's probability over time: as lines, or as a row for each state."""
        x, values, model = self._means(self.x), self._means(self.decoded.posterior.states), self.model
        title, colours = "Posterior probability of each state", self.colours.items()
        if len(colours) <= 6 and (np.diff(values.argmax(axis=1)) != 0).sum() < 50:  # or the lines would tangle
            marks: list[Mark] = [
                (Line if len(x) > 1 else Dots)(x, values[:, k], colour, label=_title(model, k)) for k, colour in colours
            ]
            y = Axis("p(state | all the steps)", -0.03, 1.03, [(n / 4, f"{n / 4:g}") for n in range(5)])
            return self._chart("posterior", title, y, marks, 260)
        x = np.repeat(self.edges[self.bins], 2)[1:-1]
        marks = [
            Band(x, 0 * x + row + 0.4, row + 0.4 - 0.9 * np.repeat(values[:, k], 2), colour, 0.9)
            for row, (k, colour) in enumerate(colours)
        ]
        return self._chart(
            "posterior",
            title,
            row_axis([_title(model, k) for k in self.colours]),
            marks,
            70 + max(20 * len(colours), 140),
        )

    def path(self) -> Chart:
        """Return the most probable path."""
        rows, marks, edges = np.full(self.model.k, np.nan), list[Mark](), self.edges[self.bins]
        rows[list(self.colours)], leaders = range(len(self.colours)), _commonest(np.split(self.states, self.bins[1:-1]))
        if (np.diff(leaders) != 0).sum() < 80:
            marks.append(Line(np.repeat(edges, 2)[1:-1], np.repeat(rows[leaders], 2), "#b6bcc4", 1))
        for k, colour in self.colours.items():
            starts, ends = edges[np.diff(leaders == k, prepend=False, append=False)].reshape(-1, 2).T
            marks.append(Line(segments(starts, ends), segments(0 * starts + rows[k], 0 * starts + rows[k]), colour, 11))
        y, height = (
            row_axis([_title(self.model, k) for k in self.colours]),
            70 + (30 if len(self.colours) <= 6 else 20) * len(self.colours),
        )
        return self._chart("viterbi", "Most probable path (Viterbi)", y, marks, height)

    def _leanings(self, item: Item, codes: FloatArray) -> tuple[FloatArray, Any, FloatArray, Axis]:
        """Return, by stretch, the share of the symbols that the commonest state has in excess."""
        chosen = np.flatnonzero(item.values[:, self.model.occupancy.argmax()] >= item.overall)
        x, states, hits = (np.array_split(own, 200) for own in (self.x, self.states, np.isin(codes, chosen)))
        values, label = np.array(list(map(np.mean, hits))), shorten(", ".join(item.rows[at] for at in chosen), 60)
        return np.array(list(map(np.mean, x))), _commonest(states), values, number_axis(f"share of {label}", values)

    def _column(self, item: Item, values: FloatArray, number: int) -> Chart | None:
        symbols, kept, height = item.distribution == CATEGORICAL, slice(None, None, self.size // _DOTS + 1), 240
        values = np.where(values < 0, np.nan, values) if symbols else values
        if np.isnan(values).all() or (symbols and len(item.rows) > _SYMBOLS):
            return None
        x, states, drawn = self.x[kept], self.states[kept], values[kept]
        if not symbols:
            y = number_axis("", values[~np.isnan(values)])
        elif self.size > _POINTS:
            x, states, drawn, y = self._leanings(item, values)
        else:
            y, height = row_axis(item.rows), 70 + 22 * len(item.rows)
        marks: list[Mark] = [Line(x, drawn, "#cfd4da", 1)] * (len(x) <= 400 and y.low < y.high)
        for k, colour in self.colours.items():
            own = (states == k) & ~np.isnan(drawn)
            marks.append(Dots(x[own], drawn[own], colour, 6 if len(x) <= 400 else 3, label=_title(self.model, k)))
        name = "The data" if len(self.model.items) == 1 and item.name in ("0", "symbol") else shorten(item.name, 40)
        return self._chart(f"data-{number}", f"{name}, coloured by state", y, marks, height)

    def data(self) -> list[Chart]:
        """Return each column over time, in the colours of the path."""
        steps = self.decoded.sequences.steps
        columns = zip(self.model.items[:_COLUMNS], self.model.observed.values(steps.data), strict=False)
        return [
            chart
            for at, (item, own) in enumerate(columns)
            if (chart := self._column(item, own[steps.rows[: self.size]], at))
        ]

    def words(self) -> list[list[tuple[str, int]]]:
        """Return the first sequences as tokens with their states, where the symbols are too many to plot."""
        if self.model.observed.distributions != (CATEGORICAL,) or len(self.model.items[0].rows) <= _SYMBOLS:
            return []
        steps, size = self.decoded.sequences.steps, min(self.size, _WORDS)
        unknown_symbols, names = dict(self.decoded.sequences.unknown_symbols), [*self.model.items[0].rows, "·"]
        words = [unknown_symbols.get(row) or names[steps.data.categories[0][row]] for row in steps.rows[:size].tolist()]
        pairs = list(zip(words, self.states[:size].tolist(), strict=True))
        return [
            pairs[start:end] for start, end in zip(self.offsets[:12], self.offsets[1:], strict=False) if start < size
        ]


def _densities(model: HiddenMarkovModel, item: Item, shown: list[int], number: int) -> Chart:
    means = item.values[0, shown]
    spreads = item.values[1, shown] if item.distribution == GAUSSIAN else np.sqrt(means) + 0.3
    x = np.unique(means + spreads * np.linspace(-3.5, 3.5, 57)[:, None])
    if item.distribution == GAUSSIAN:
        heights = np.exp(-0.5 * ((x[:, None] - means) / spreads) ** 2) / spreads / np.sqrt(2 * np.pi)
    else:
        x = np.unique(np.maximum(x.round(), 0))
        heights = np.exp(
            np.minimum(scipy.special.xlogy(x[:, None], means) - means - scipy.special.gammaln(x[:, None] + 1), 0)
        )
    marks: list[Mark] = [
        Line(x, own, colour_of(at), label=_title(model, k))
        for at, (k, own) in enumerate(zip(shown, heights.T, strict=True))
    ]
    y = number_axis("density" if item.distribution == GAUSSIAN else "probability", [0, heights.max()])
    return Chart(
        f"emission-{number}",
        shorten(item.name, 44) * (item.name != "0" or len(model.items) > 1),
        number_axis("", x),
        y,
        marks,
        400,
    )


def emissions(model: HiddenMarkovModel, shown: list[int]) -> list[Chart]:
    """Return a chart of densities for each column of numbers, and for a lone column of symbols one for each state."""
    charts = [
        _densities(model, item, shown, at)
        for at, item in enumerate(model.items[:_SYMBOLS])
        if item.distribution != CATEGORICAL
    ]
    if model.observed.distributions != (CATEGORICAL,):
        return charts
    item, few = model.items[0], len(model.items[0].rows) <= _SYMBOLS
    for at, k in enumerate(shown):
        best = np.arange(len(item.rows)) if few else np.argsort(-item.values[:, k], kind="stable")[:8]
        values, rows = item.values[best, k], np.arange(len(best))
        bars, x = (
            Line(segments(0 * rows, values), segments(rows, rows), colour_of(at), 12),
            share_axis("", item.values.max() if few else values.max()),
        )
        charts.append(
            Chart(
                f"state-{k}",
                _title(model, k),
                x,
                row_axis([item.rows[own] for own in best]),
                [bars],
                400,
                52 + 20 * len(best),
            )
        )
    return charts
