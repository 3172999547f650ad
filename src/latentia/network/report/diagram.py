"""The graph in layers, from parents to children, with each variable's marginal in its box if there is room."""

import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from latentia.core.arrays import FloatArray
from latentia.network.graph.layers import LayeredGraph, layered
from latentia.network.model import NetworkModel
from latentia.report.charts import BLUE, GREY, INK, RED, RULE
from latentia.report.drawing import Box, Drawing, Label, Shape, Stroke, arrow, curve, text_width, tint
from latentia.wording import abridged

if TYPE_CHECKING:
    from latentia.network.report.beliefs import Beliefs

MOST_DRAWN = 500  # variables; and twice as many edges
MOST_WITH_BARS, _MOST_ROWS = 40, 8
_STATE = 18  # characters
_GREEN = "#007d5c"
# The line and the ground of each kind of box; and the colours of the marks of "before", of arrows and of cut ones.
BOX_COLOURS = {
    "free": (BLUE, tint(BLUE, 0.05)),
    "observed": (RED, tint(RED, 0.12)),
    "set": (_GREEN, tint(_GREEN, 0.14)),
}
LINE_COLOURS = {"mark": INK, "arrow": GREY, "cut": tint(GREY, 0.2)}
_TURNS, _PAGE = 13, 1500  # a wider drawing would have to be scrolled
_HEAD, _ROW, _BAR, _GAP, _RISE, _MARGIN = 24, 15, 46, 16, 46, 8


class _Piece(NamedTuple):
    """A connected part. Nodes past the variables' numbers are bends in edges that cross a layer."""

    places: dict[int, tuple[float, float]]
    bands: dict[int, float]  # the height of each node's layer
    routes: list[list[int]]
    width: float
    height: float


def _spaced(wanted: FloatArray, widths: FloatArray) -> FloatArray:
    """Return the places nearest to those wanted at which boxes keep their order and do not touch.

    Boxes that would collide move as one. SciPy has this as isotonic regression, but is slow to import for a query.
    """
    least = np.cumsum(widths + _GAP) - widths / 2
    sums: list[float] = []
    counts: list[int] = []
    for total in (wanted - least).tolist():
        count = 1
        while sums and sums[-1] / counts[-1] > total / count:
            total, count = total + sums.pop(), count + counts.pop()
        sums.append(total)
        counts.append(count)
    return least + np.repeat(np.divide(sums, counts), counts)


def _straighten(
    x: dict[int, float], layers: list[list[int]], widths: dict[int, float], routes: list[list[int]]
) -> None:
    """Put as many of a long edge's bends in one line as the room beside them allows."""
    ends = (min(x.values()), max(x.values()))
    beside: dict[tuple[int, int], int] = {}
    for one, other in itertools.chain(*map(itertools.pairwise, layers)):
        beside[one, 1], beside[other, -1] = other, one

    def wall(bend: int, side: int) -> float:
        other = beside.get((bend, side))
        return ends[side > 0] if other is None else x[other] - side * (widths[other] / 2 + _GAP)

    for bends in [route[1:-1] for route in sorted(routes, key=len, reverse=True)] * 3:
        runs: list[tuple[list[int], float, float]] = []  # bends, and the room that they all have
        for bend in bends:
            run: list[int] = []
            low, high = wall(bend, -1), wall(bend, 1)
            if runs and max(low, runs[-1][1]) <= min(high, runs[-1][2]) + 1e-6:
                run, run_low, run_high = runs.pop()
                low, high = max(low, run_low), min(high, run_high)
            runs.append(([*run, bend], low, high))
        for run, low, high in runs:
            x |= dict.fromkeys(run, min(max(sum(x[bend] for bend in run) / len(run), low), high))


def _piece(part: LayeredGraph, sizes: list[tuple[float, float]]) -> _Piece:
    """Keep the layers and their order, and move each node towards its neighbours."""
    layers, routes = part
    around: dict[int, list[int]] = {}
    for one, other in itertools.chain(*map(itertools.pairwise, routes)):
        around.setdefault(one, []).append(other)
        around.setdefault(other, []).append(one)
    boxes = [np.array([sizes[node] if node < len(sizes) else (0, 0) for node in layer], float) for layer in layers]
    rows = list(zip(layers, boxes, strict=True))
    x: dict[int, float] = {}
    for turn in range(_TURNS if routes else 1):
        for layer, extents in reversed(rows) if turn % 2 else rows:
            wanted = [sum(x[other] for other in around[node]) / len(around[node]) if turn else 0 for node in layer]
            x |= zip(layer, _spaced(np.array(wanted), extents[:, 0]).tolist(), strict=True)
    _straighten(x, layers, {node: sizes[node][0] if node < len(sizes) else 0 for node in x}, routes)
    left = min(x[layer[0]] - extents[0, 0] / 2 for layer, extents in rows)
    right = max(x[layer[-1]] + extents[-1, 0] / 2 for layer, extents in rows)
    rise = max(_RISE, min((right - left) / 20, 3 * _RISE))
    places: dict[int, tuple[float, float]] = {}
    bands: dict[int, float] = {}
    top = 0.0
    for layer, extents in rows:
        band = extents[:, 1].max()
        places |= {node: (x[node] - left, top + band / 2) for node in layer}
        bands |= dict.fromkeys(layer, band)
        top += band + rise
    return _Piece(places, bands, routes, right - left, top - rise)


def _edge(piece: _Piece, route: list[int], sizes: list[tuple[float, float]], directed: bool) -> FloatArray:
    """Return a line that goes straight down through each layer, and bends between them."""
    spots = np.array([piece.places[node] for node in route])
    points = []
    for tip, toward, sign in (0, 1, 1), (-1, -2, -1):  # edges fan out along a box's side
        width, height = sizes[route[tip]]
        across = piece.places[route[toward]][0] - spots[tip, 0]
        spots[tip] += 0.42 * width * np.tanh(across / width / 1.5), sign * height / 2
    for step, (one, other) in enumerate(itertools.pairwise(route)):
        start = np.array([spots[step, 0], piece.places[one][1] + piece.bands[one] / 2])
        end = np.array([spots[step + 1, 0], piece.places[other][1] - piece.bands[other] / 2])
        reach = np.array([0, (0.4 if directed or route[2:] else 0) * (end[1] - start[1])])
        points.append(curve(start, start + reach, end - reach, end)[::2])
    return np.vstack([spots[0], *points, np.linspace(points[-1][-1], spots[-1], 9)])


class _Boxes:
    """What each variable's box shows."""

    def __init__(self, model: NetworkModel, beliefs: "Beliefs | None") -> None:
        self.model = model
        self.beliefs = beliefs
        self.rows = [list[str]() for _ in model.names]
        self.names = abridged(model.names, 32)
        if beliefs and len(model.names) <= MOST_WITH_BARS:
            for rows, name in zip(self.rows, model.names, strict=True):
                after = beliefs.after[name]
                shown = sorted(after, key=lambda state: -after[state])[:_MOST_ROWS]
                rows += [state for state in after if state in shown]
        self.sizes = list(map(self._size, range(len(model.names))))

    def kind_of(self, variable: int) -> str:
        return self.beliefs.kind_of(variable) if self.beliefs else "free"

    def _is_cut(self, variable: int) -> bool:
        return 0 < len(self.rows[variable]) < len(self.model.states[variable])

    def _size(self, variable: int) -> tuple[float, float]:
        rows = self.rows[variable]
        width = max((text_width(state, 10) + _BAR + 61 for state in abridged(rows, _STATE)), default=34)
        height = _HEAD + _ROW * (len(rows) + self._is_cut(variable)) + (4 if rows else 0)
        return max(width, 1.08 * text_width(self.names[variable]) + 16), height

    def shapes(self, variable: int, x: float, y: float) -> Iterator[Shape]:
        """The page's script counts on this order: two shapes for the head, and five for each row."""
        width, height = self.sizes[variable]
        name = self.model.names[variable]
        colour, ground = BOX_COLOURS[self.kind_of(variable)]
        top = y - height / 2
        right = x + width / 2 - 7
        yield Box(x, y, width, height, ground, colour, 7)
        yield Label(x, top + _HEAD / 2, self.names[variable], bold=True)
        for number, state in enumerate(self.rows[variable]):
            assert self.beliefs
            level = top + _HEAD + _ROW * (number + 0.4)
            start = right - 36 - _BAR
            after = self.beliefs.after[name][state]
            before = self.beliefs.before[name][state]
            yield Label(start - 5, level, abridged(self.rows[variable], _STATE)[number], INK, 10, anchor="end")
            yield Box(start + _BAR / 2, level, _BAR, 8, RULE)
            yield Box(start + after * _BAR / 2, level, after * _BAR, 8, colour)
            yield Box(start + before * _BAR, level, 1.5, 12, INK if self.beliefs.are_changed else "none")
            yield Label(right, level, chance(after), INK, 10, anchor="end")
        if self._is_cut(variable):
            yield Label(x, y + height / 2 - 12, f"and {len(self.model.states[variable]) - _MOST_ROWS:,} more", GREY, 10)


def chance(value: float) -> str:
    """Write a probability so that it is not rounded to 0 or 1."""
    if value < 1e-15 or value > 1 - 1e-12:
        return f"{value:.0f}"
    return "<.001" if value < 0.0005 else ">.999" if value >= 0.9995 else f"{value:.3f}"


class _Arrangement(NamedTuple):
    size: FloatArray
    places: dict[int, FloatArray]
    lines: list[tuple[int, FloatArray]]  # each with the variable that it ends at


def _arranged(
    parts: list[LayeredGraph], sizes: list[tuple[float, float]], directed: bool, sideways: bool
) -> _Arrangement:
    """Put the parts side by side, in rows. A sideways graph is one of turned boxes, turned back."""
    turn = slice(None, None, -1 if sideways else 1)
    places: dict[int, FloatArray] = {}
    lines: list[tuple[int, FloatArray]] = []
    sizes = [(height, width) for width, height in sizes] if sideways else sizes
    pieces = sorted((_piece(part, sizes) for part in parts), key=lambda piece: (-piece.height, min(piece.places)))
    extents = [np.array([piece.width, piece.height])[turn] for piece in pieces]
    most = max(760, *(extent[0] for extent in extents))
    corner = np.full(2, float(_MARGIN))
    size = np.zeros(2)
    for piece, extent in zip(pieces, extents, strict=True):
        if corner[0] + extent[0] > most + _MARGIN + 1:
            corner = np.array([_MARGIN, size[1] + 2 * _GAP])
        lines += [(route[-1], corner + _edge(piece, route, sizes, directed)[:, turn]) for route in piece.routes]
        places |= {node: corner + place[turn] for node, place in piece.places.items() if node < len(sizes)}
        size = np.maximum(size, corner + extent)
        corner[0] += extent[0] + 2 * _GAP
    return _Arrangement(size + _MARGIN, places, lines)


class Diagram(NamedTuple):
    """A drawing, and where its parts start among its shapes."""

    drawing: Drawing
    boxes: list[dict[str, object]]  # the shape, the variable and the states that it shows
    arrows: list[dict[str, int]]  # the shape and the child


def draw_graph(model: NetworkModel, beliefs: "Beliefs | None", name: str = "graph") -> Diagram | None:
    """Return the drawing, unless the graph is too large to read. One too wide for the page may run left to right."""
    if not 0 < len(model.names) <= MOST_DRAWN or len(model.graph.edges) > 2 * MOST_DRAWN:
        return None
    boxes = _Boxes(model, beliefs)
    shapes: list[Shape] = []
    parts = layered(model.graph)
    found = _arranged(parts, boxes.sizes, model.directed, sideways=False)
    if found.size[0] > _PAGE:
        turned = _arranged(parts, boxes.sizes, model.directed, sideways=True)
        found = min(found, turned, key=lambda arrangement: arrangement.size[0])
    diagram = Diagram(Drawing(name, "The network's graph", found.size[0], found.size[1], shapes), [], [])
    for child, points in found.lines:
        if model.directed:
            diagram.arrows.append({"shape": len(shapes), "child": child})
            shapes += arrow(points, LINE_COLOURS["cut" if boxes.kind_of(child) == "set" else "arrow"])
        else:
            shapes.append(Stroke(points))
    for variable, place in found.places.items():
        states = list(map(model.states[variable].index, boxes.rows[variable]))
        diagram.boxes.append({"shape": len(shapes), "variable": variable, "states": states})
        shapes += boxes.shapes(variable, *place)
    return diagram
