"""The charts of a hidden Markov model."""

from typing import Any

import numpy as np

from latentia.core.arrays import FloatArray
from latentia.emissions.items import Item
from latentia.emissions.registry import (
    CATEGORICAL,
)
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
from latentia.wording import abridged, shorten

_WIDTH, _POINTS, _DOTS = 860, 800, 3000
_SEQUENCES, _OPENING = 30, 120  # of more sequences than that, so many steps are shown
_COLUMNS, _SYMBOLS, _WORDS = 6, 12, 400


def _title(model: HiddenMarkovModel, k: int) -> str:
    return abridged(model.names, 24)[k] if model.states.dtype == object else f"State {model.names[k]}"


def _commonest(parts: list[Any]) -> Any:
    return np.array([np.bincount(part).argmax() for part in parts])


class Timeline:
    """Decoded sequences, end to end. Long ones are averaged over equal stretches."""

    def __init__(self, model: HiddenMarkovModel, decoded: Decoded, shown: list[int]) -> None:
        offsets = decoded.sequences.order.offsets
        times = decoded.sequences.order.times
        n_sequences = len(offsets) - 1
        last = min(int(np.searchsorted(offsets, _OPENING)), n_sequences) if n_sequences > _SEQUENCES else n_sequences
        self.model = model
        self.decoded = decoded
        self.offsets = offsets[: last + 1]
        self.size = int(offsets[last])
        self.colours = {k: colour_of(at) for at, k in enumerate(shown)}
        self.states = decoded.path.states[: self.size]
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
        sentences = []
        if last < n_sequences:
            sentences.append(f"The first {last:,} of {n_sequences:,} sequences.")
        if last > 1:
            sentences.append("Grey lines part the sequences.")
        if self.size > 2 * _POINTS:
            sentences.append(f"Each point is the mean of about {self.size / _POINTS:,.0f} steps.")
        self.caption = " ".join(sentences)

    def _means(self, values: FloatArray) -> FloatArray:
        return (np.add.reduceat(values[: self.size], self.bins[:-1]).T / np.diff(self.bins)).T

    def _chart(self, name: str, title: str, y: Axis, marks: list[Mark], height: int) -> Chart:
        cuts = self.edges[self.offsets[1:-1]]
        lines = Line(segments(cuts, cuts), segments(0 * cuts + y.low, 0 * cuts + y.high), "#9aa2ab", 1)
        return Chart(name, title, self.axis, y, [lines, *marks], _WIDTH, height)

    def posterior(self) -> Chart:
        """Return each state's probability over time: as lines, or as a row for each state."""
        x = self._means(self.x)
        values = self._means(self.decoded.posterior.states)
        model = self.model
        title = "Posterior probability of each state"
        colours = self.colours.items()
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
        rows = np.full(self.model.k, np.nan)
        marks = list[Mark]()
        edges = self.edges[self.bins]
        rows[list(self.colours)], leaders = range(len(self.colours)), _commonest(np.split(self.states, self.bins[1:-1]))
        if (np.diff(leaders) != 0).sum() < 80:
            marks.append(Line(np.repeat(edges, 2)[1:-1], np.repeat(rows[leaders], 2), "#b6bcc4", 1))
        for k, colour in self.colours.items():
            starts, ends = edges[np.diff(leaders == k, prepend=False, append=False)].reshape(-1, 2).T
            marks.append(Line(segments(starts, ends), segments(0 * starts + rows[k], 0 * starts + rows[k]), colour, 11))
        y = row_axis([_title(self.model, k) for k in self.colours])
        height = 70 + (30 if len(self.colours) <= 6 else 20) * len(self.colours)
        return self._chart("viterbi", "Most probable path (Viterbi)", y, marks, height)

    def _leanings(self, item: Item, codes: FloatArray) -> tuple[FloatArray, Any, FloatArray, Axis]:
        """Return, by stretch, the share of the symbols that the commonest state has in excess."""
        chosen = np.flatnonzero(item.values[:, self.model.occupancy.argmax()] >= item.overall)
        x, states, hits = (np.array_split(series, 200) for series in (self.x, self.states, np.isin(codes, chosen)))
        values = np.array(list(map(np.mean, hits)))
        label = shorten(", ".join(item.rows[at] for at in chosen), 60)
        return np.array(list(map(np.mean, x))), _commonest(states), values, number_axis(f"share of {label}", values)

    def _column(self, item: Item, values: FloatArray, number: int) -> Chart | None:
        symbols = not item.numeric
        kept = slice(None, None, self.size // _DOTS + 1)
        height = 240
        values = np.where(values < 0, np.nan, values) if symbols else values
        if np.isnan(values).all() or (symbols and len(item.rows) > _SYMBOLS):
            return None
        x = self.x[kept]
        states = self.states[kept]
        drawn = values[kept]
        if not symbols:
            y = number_axis("", values[~np.isnan(values)])
        elif self.size > _POINTS:
            x, states, drawn, y = self._leanings(item, values)
        else:
            y = row_axis(item.rows)
            height = 70 + 22 * len(item.rows)
        marks: list[Mark] = [Line(x, drawn, "#cfd4da", 1)] if len(x) <= 400 and y.low < y.high else []
        for k, colour in self.colours.items():
            inside = (states == k) & ~np.isnan(drawn)
            marks.append(Dots(x[inside], drawn[inside], colour, 6 if len(x) <= 400 else 3, label=_title(self.model, k)))
        name = "The data" if len(self.model.items) == 1 and item.name in ("0", "symbol") else item.short_title
        return self._chart(f"data-{number}", f"{name}, coloured by state", y, marks, height)

    def data(self) -> list[Chart]:
        """Return each column over time, in the colours of the path."""
        steps = self.decoded.sequences.steps
        columns = zip(self.model.items[:_COLUMNS], steps.data.columns, strict=False)
        return [
            chart
            for at, (item, values) in enumerate(columns)
            if (chart := self._column(item, values[steps.rows[: self.size]], at))
        ]

    def words(self) -> list[list[tuple[str, int]]]:
        """Return the first sequences as tokens with their states, where the symbols are too many to plot."""
        if self.model.observed.distributions != (CATEGORICAL,) or len(self.model.items[0].rows) <= _SYMBOLS:
            return []
        steps = self.decoded.sequences.steps
        size = min(self.size, _WORDS)
        unknown_symbols = dict(self.decoded.sequences.unknown_symbols)
        names = [*self.model.items[0].rows, "·"]
        words = [unknown_symbols.get(row) or names[steps.data.columns[0][row]] for row in steps.rows[:size].tolist()]
        pairs = list(zip(words, self.states[:size].tolist(), strict=True))
        return [
            pairs[start:end] for start, end in zip(self.offsets[:12], self.offsets[1:], strict=False) if start < size
        ]


def _densities(model: HiddenMarkovModel, item: Item, shown: list[int], number: int) -> Chart:
    assert item.numeric is not None
    means, variances, log_density, counts = item.numeric
    spreads = np.sqrt(variances[shown]) + (0.3 if counts else 0)
    x = np.unique(means[shown] + spreads * np.linspace(-3.5, 3.5, 57)[:, None])
    if counts:
        x = np.unique(np.maximum(x.round(), 0))
    logs = log_density(x[:, None])[:, shown]
    heights = np.exp(np.minimum(logs, 0) if counts else logs)  # rounding must not lift a huge count's above 1
    marks: list[Mark] = [Line(x, heights[:, at], colour_of(at), label=_title(model, k)) for at, k in enumerate(shown)]
    y = number_axis("probability" if counts else "density", [0, heights.max()])
    title = "" if item.name == "0" and len(model.items) == 1 else item.title
    return Chart(f"emission-{number}", title, number_axis("", x), y, marks, 400)


def emissions(model: HiddenMarkovModel, shown: list[int]) -> list[Chart]:
    """Return a chart of densities for each column of numbers, and for a lone column of symbols one for each state."""
    charts = [_densities(model, item, shown, at) for at, item in enumerate(model.items[:_SYMBOLS]) if item.numeric]
    if model.observed.distributions != (CATEGORICAL,):
        return charts
    item = model.items[0]
    few = len(model.items[0].rows) <= _SYMBOLS
    for at, k in enumerate(shown):
        best = np.arange(len(item.rows)) if few else np.argsort(-item.values[:, k], kind="stable")[:8]
        values = item.values[best, k]
        rows = np.arange(len(best))
        bars = Line(segments(0 * rows, values), segments(rows, rows), colour_of(at), 12)
        x = share_axis("", item.values.max() if few else values.max())
        y = row_axis([item.rows[level] for level in best])
        charts.append(Chart(f"state-{k}", _title(model, k), x, y, [bars], 400, 52 + 20 * len(best)))
    return charts
