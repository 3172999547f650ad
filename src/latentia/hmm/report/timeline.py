"""The charts of decoded sequences over time. `templates/hmm.js` draws the same ones for any other stretch."""

import itertools

import numpy as np

from latentia.core.arrays import BoolArray, FloatArray, IntArray
from latentia.data.identity import is_personal
from latentia.emissions.items import Item
from latentia.emissions.registry import CATEGORICAL
from latentia.hmm.model import Decoded, HiddenMarkovModel
from latentia.hmm.reading.sequences import Sequences
from latentia.hmm.report.figures import MOST_SYMBOLS, state_title
from latentia.io.dates import Times
from latentia.io.table import name_list
from latentia.report.charts import Axis, Band, Chart, Dots, Line, Mark, colour_of, number_axis, row_axis, time_axis
from latentia.wording import abridged, shorten

WIDTH = 860
POINTS, PATH_POINTS = 800, 400  # across a chart; a stretch of the path is two pixels wide
LEAST_BAR = 0.35  # of a bar's full height, for a state that holds at only one step of a stretch
OTHER = "#9aa2ab"  # the colour of states that the page does not show
MOST_COLUMNS, MOST_ROWS = 6, 40
_WORDS = 400
_GRID = 270, 60  # cells of a chart, in each of which one dot of a state is enough


def hides_names(sequences: Sequences) -> bool:
    """Say whether the sequences may be named after people, which no page shows."""
    cells = sequences.source.sheet.table.cells
    return any(
        is_personal(name, cells[name]) for name in name_list(sequences.order.roles.sequence or [], cells.columns)
    )


def sequence_names(sequences: Sequences, n: int) -> list[str]:
    """Return what the page calls the first n sequences."""
    order = sequences.order
    if order.names and not hides_names(sequences):
        column = shorten(order.roles.sequence or "Sequence", 12)
        return abridged([f"{column} {name}" if name.isdigit() else name for name in order.names[:n]], 40)
    return [f"Sequence {at}" for at in range(min(n, len(order.offsets) - 1))]


def usable_times(sequences: Sequences) -> Times | None:
    """Return the times, if each step has its own."""
    return sequences.order.times if sequences.order.has_whole_times else None


def leaning_symbols(model: HiddenMarkovModel, item: Item) -> tuple[IntArray, str]:
    """Return the symbols that the commonest state has in excess, and the label of their share."""
    chosen = np.flatnonzero(item.values[:, model.occupancy.argmax()] >= item.overall)
    return chosen, f"share of {shorten(', '.join(item.rows[at] for at in chosen), 60)}"


def column_title(model: HiddenMarkovModel, item: Item) -> str:
    """Return the title of a column's chart."""
    name = "The data" if len(model.items) == 1 and item.name in ("0", "symbol") else item.short_title
    return f"{name}, coloured by state"


def drawn_columns(model: HiddenMarkovModel) -> list[int]:
    """Return the places of the columns that get a chart."""
    return [at for at, item in enumerate(model.items[:MOST_COLUMNS]) if item.numeric or len(item.rows) <= MOST_SYMBOLS]


def _edges(x: FloatArray) -> FloatArray:
    """Return where each step begins, and then where the last ends."""
    around = np.pad(x, 1, "reflect", reflect_type="odd") if len(x) > 1 else x + np.array([-1e-3, 0, 1e-3])
    return (around[:-1] + around[1:]) / 2


def _axis(times: Times | None, low: float, high: float) -> Axis:
    axis = time_axis(times, [low, high], 10) if times else number_axis("step", [low, high], ticks=10)
    ticks = [tick for tick in axis.ticks if low <= tick[0] <= high and (times or float(tick[0]).is_integer())]
    return Axis(axis.label, low, high, ticks)


def _stretches(size: int, most: int) -> IntArray:
    return np.unique(np.linspace(0, size, most + 1).astype(np.int64))


def _means(values: FloatArray | BoolArray, bins: IntArray) -> FloatArray:
    return (np.add.reduceat(values, bins[:-1], dtype=float).T / np.diff(bins)).T


def _bars(edges: FloatArray, low: FloatArray, high: FloatArray, colour: str) -> Band:
    """Return a bar for each stretch that has a height. Equal neighbours are one bar."""
    firsts = np.flatnonzero(np.diff([low, high], prepend=np.inf).any(axis=0))
    x = np.repeat(edges[np.append(firsts, len(low))], 2)[1:-1]
    return Band(x, np.repeat(np.where(low == high, np.nan, low)[firsts], 2), np.repeat(high[firsts], 2), colour, 1)


def _heights(states: IntArray, shown: list[int], bins: IntArray) -> FloatArray:
    """Return a bar's height for each state and stretch. However short a run is, it can be seen."""
    shares = np.array([_means(states == k, bins) for k in shown])
    return np.where(shares > 0, LEAST_BAR + (1 - LEAST_BAR) * shares, 0)


class Timeline:
    """The first sequence in full, and the paths of the first few side by side."""

    def __init__(self, model: HiddenMarkovModel, decoded: Decoded, shown: list[int]) -> None:
        self.model = model
        self.decoded = decoded
        self.shown = shown
        self.colours = {k: colour_of(at) for at, k in enumerate(shown)}
        self.offsets = decoded.sequences.order.offsets
        self.names = sequence_names(decoded.sequences, MOST_ROWS)
        self.times = usable_times(decoded.sequences)
        self.size = int(self.offsets[1])
        self.states = decoded.path.states[: self.size]
        self.x, self.edges = self._places(0)
        self.axis = _axis(self.times, self.edges[0], self.edges[-1])

    def _places(self, sequence: int) -> tuple[FloatArray, FloatArray]:
        first, last = self.offsets[sequence : sequence + 2]
        if self.times is None:
            return np.arange(last - first, dtype=float), np.arange(last - first + 1) - 0.5
        return self.times.values[first:last], _edges(self.times.values[first:last])

    def _chart(self, name: str, title: str, y: Axis, marks: list[Mark], height: int) -> Chart:
        title = f"{self.names[0]}: {title}" if len(self.names) > 1 else title
        return Chart(name, title, self.axis, y, marks, WIDTH, height)

    def _state_axis(self) -> Axis:
        return row_axis([state_title(self.model, k) for k in self.shown])

    def posterior(self) -> Chart:
        """Return each state's probability over time: as lines, or as a row for each state."""
        bins = _stretches(self.size, POINTS)
        values = _means(self.decoded.posterior.states[: self.size], bins)
        title = "Posterior probability of each state"
        if self.size > 1.5 * POINTS:
            title += f", as means of about {round(self.size / POINTS):,} steps"
        colours = self.colours.items()
        if len(colours) <= 6 and (np.diff(values.argmax(axis=1)) != 0).sum() < 50:  # or the lines would tangle
            x = _means(self.x, bins)
            kind = Line if len(x) > 1 else Dots
            marks: list[Mark] = [
                kind(x, values[:, k], colour, label=state_title(self.model, k)) for k, colour in colours
            ]
            y = Axis("p(state | all the steps)", -0.03, 1.03, [(n / 4, f"{n / 4:g}") for n in range(5)])
            return self._chart("posterior", title, y, marks, 260)
        marks = [
            _bars(self.edges[bins], row + 0.4 - 0.9 * values[:, k].round(2), np.full(len(values), row + 0.4), colour)
            for row, (k, colour) in enumerate(colours)
        ]
        return self._chart("posterior", title, self._state_axis(), marks, 70 + max(20 * len(colours), 140))

    def path(self) -> Chart:
        """Return the most probable path, with a row for each state."""
        bins = _stretches(self.size, PATH_POINTS)
        heights = 0.3 * _heights(self.states, self.shown, bins)
        marks: list[Mark] = [
            _bars(self.edges[bins], row - heights[row], row + heights[row], colour)
            for row, colour in enumerate(self.colours.values())
        ]
        height = 70 + (30 if len(self.shown) <= 6 else 20) * len(self.shown)
        name = "path" if len(self.names) > 1 else "viterbi"
        return self._chart(name, "Most probable path (Viterbi)", self._state_axis(), marks, height)

    def all_paths(self) -> Chart | None:
        """Return a row for each of the first sequences, if there are several."""
        if len(self.names) < 2:
            return None
        marks: list[Mark] = []
        ends = []
        for row in range(len(self.names)):
            states = self.decoded.path.states[self.offsets[row] : self.offsets[row + 1]]
            bins = _stretches(len(states), min(PATH_POINTS, 6000 // len(self.names)))
            edges = self._places(row)[1][bins]
            heights = _heights(states, self.shown, bins)
            heights = np.vstack([heights, _means(~np.isin(states, self.shown), bins)])
            tops = row - 0.36 + 0.72 * np.vstack([0 * heights[0], heights.cumsum(axis=0)]) / heights.sum(axis=0)
            colours = enumerate([*self.colours.values(), OTHER])
            marks += [_bars(edges, tops[at], tops[at + 1], colour) for at, colour in colours if heights[at].any()]
            ends += [edges[0], edges[-1]]
        marks += [Dots([], [], colour, label=state_title(self.model, k)) for k, colour in self.colours.items()]
        n_sequences = len(self.offsets) - 1
        which = "each sequence" if n_sequences <= MOST_ROWS else f"the first {MOST_ROWS} of {n_sequences:,} sequences"
        x = _axis(self.times, min(ends), max(ends))
        height = 70 + (26 if len(self.names) <= 10 else 15) * len(self.names)
        return Chart("viterbi", f"Most probable path of {which}", x, row_axis(self.names), marks, WIDTH, height)

    def _leanings(self, item: Item, codes: FloatArray) -> tuple[FloatArray, IntArray, FloatArray, Axis]:
        """Return, by stretch, the place, the commonest state and the share of the `leaning_symbols`."""
        chosen, label = leaning_symbols(self.model, item)
        bins = _stretches(self.size, 200)
        values = _means(np.isin(codes, chosen), bins)
        states = np.array([np.bincount(part).argmax() for part in np.split(self.states, bins[1:-1])])
        return _means(self.x, bins), states, values, number_axis(label, values)

    def _column(self, item: Item, values: FloatArray, number: int) -> Chart:
        x, states, height = self.x, self.states, 240
        if item.numeric:
            y = number_axis("", item.numeric.means if np.isnan(values).all() else values[~np.isnan(values)])
        elif self.size > POINTS:
            x, states, values, y = self._leanings(item, values)
        else:
            values = np.where(values < 0, np.nan, values)
            y = row_axis(item.rows)
            height = 70 + 22 * len(item.rows)
        is_sparse = len(x) <= 400
        marks: list[Mark] = [Line(x, values, "#cfd4da", 1)] if is_sparse and y.low < y.high else []
        across = ((x - self.axis.low) / (self.axis.high - self.axis.low) * _GRID[0]).astype(np.int64)
        cells = across * (_GRID[1] + 1) + (np.nan_to_num((values - y.low) / (y.high - y.low)) * _GRID[1]).astype(
            np.int64
        )
        for k in sorted(self.shown, key=lambda k: -np.count_nonzero(states == k)):  # a rare state lies on top
            steps = np.flatnonzero((states == k) & ~np.isnan(values))
            steps = steps if is_sparse else steps[np.unique(cells[steps], return_index=True)[1]]
            marks.append(Dots(x[steps], values[steps], self.colours[k], 6 if is_sparse else 3))
        marks += [Dots([], [], colour, label=state_title(self.model, k)) for k, colour in self.colours.items()]
        return self._chart(f"data-{number}", column_title(self.model, item), y, marks, height)

    def data(self) -> list[Chart]:
        """Return each column over time, in the colours of the path."""
        steps = self.decoded.sequences.steps
        rows = steps.rows[: self.size]
        return [
            self._column(self.model.items[at], steps.data.columns[at][rows], at) for at in drawn_columns(self.model)
        ]

    def words(self) -> list[list[tuple[str, int]]]:
        """Return the first sequences as tokens with their states, where the symbols are too many to plot."""
        if self.model.observed.distributions != (CATEGORICAL,) or len(self.model.items[0].rows) <= MOST_SYMBOLS:
            return []
        steps = self.decoded.sequences.steps
        offsets = self.offsets[: min(int(np.searchsorted(self.offsets, _WORDS // 3)), 12) + 1].tolist()
        size = min(offsets[-1], _WORDS)
        unknown_symbols = dict(self.decoded.sequences.unknown_symbols)
        names = [*self.model.items[0].rows, "·"]
        words = [unknown_symbols.get(row) or names[steps.data.columns[0][row]] for row in steps.rows[:size].tolist()]
        pairs = list(zip(words, self.decoded.path.states[:size].tolist(), strict=True))
        return [pairs[start:end] for start, end in itertools.pairwise(offsets)]
