"""A tree as a drawing, and as Graphviz's DOT.

Each subtree gets a strip as broad as its leaves, and a node stands midway between its children. A small tree
hangs from the top. A larger one would be too wide, and grows from the left.
"""

import re
from collections.abc import Container, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from latentia.core.errors import InputError, whole_number
from latentia.core.parameters import parameter
from latentia.io.output import write_text
from latentia.report.charts import BLUE, GREY, INK, colour_of
from latentia.report.drawing import Box, Drawing, Label, Link, Shape, Stroke, text_width, tint
from latentia.report.pictures import write_picture
from latentia.report.svg import to_svg_file
from latentia.tree.explaining import wording
from latentia.tree.model import TreeModel

_WHOLE, _PART = (45, 8), (32, 5)  # nodes and depth: up to which a tree is drawn whole, and of the part of a larger one
_WIDEST, _MOST_ASKED = 16, 20_000  # branches of a node in a part; nodes
_HEIGHT = 44
_MARGIN = 12
_SPACE = 10
_LEVEL_HEIGHT = 98
_BROADEST = 1100  # pixels, of a tree that hangs from the top
_SMALL, _LENGTH, _MOST_KEYS = 10.5, 28, 12
_THINNEST = 0.004  # share of a bar
_LINE = "#9aa3ad"
_CONTROL = re.compile("[\x00-\x1f\x7f]")


class Picture(str):
    """The text of an SVG file, which a notebook shows as a picture."""

    def _repr_svg_(self) -> str:
        return str(self)


class _Card(NamedTuple):
    """The words of a node."""

    branch: str
    title: str
    detail: str

    @property
    def width(self) -> float:
        return max(1.06 * text_width(self.title), text_width(self.detail, _SMALL)) + 14


_Places = dict[int, tuple[float, float]]
_Children = dict[int, list[int]]  # the nodes in reading order, with their children


def _card(model: TreeModel, node: int, hidden: int) -> _Card:
    tree = model.tree
    text = ""
    if node:
        sign, value = wording.branch(model, node)
        text = wording.one_line(value, _LENGTH) if sign == "=" else f"{sign.replace('<=', '≤')} {value}"
    if tree.attributes[node] < 0:
        if model.is_regression:
            fit = f"SD {wording.deviation_text(model, node)}"
        else:
            fit = wording.share_text(tree.certainties[node])
        detail = f"#{node}: {wording.size_text(model, node)}, {fit}"
        return _Card(text, wording.answer_text(model, node, _LENGTH), detail)
    detail = f"+ {wording.leaves_text(hidden)}" if hidden else f"gain {tree.gain(node):.3f}"
    title = wording.attribute_text(model, tree.attributes[node], _LENGTH)
    return _Card(text, f"{title}?", f"{wording.size_text(model, node)}, {detail}")


def _across(outline: _Children, breadths: dict[int, float]) -> tuple[dict[int, float], float]:
    """Return each node's middle along the row of leaves, and the whole breadth."""
    strips = dict(breadths)
    starts = {0: 0.0}
    middles: dict[int, float] = {}
    for node, children in reversed(outline.items()):
        strips[node] = max(strips[node], sum(strips[child] for child in children))
    for node, children in outline.items():
        start = starts[node] + (strips[node] - sum(strips[child] for child in children)) / 2
        for child in children:
            starts[child] = start
            start = start + strips[child]
    for node, children in reversed(outline.items()):
        low, high = starts[node] + breadths[node] / 2, starts[node] + strips[node] - breadths[node] / 2
        middle = (middles[children[0]] + middles[children[-1]]) / 2 - _MARGIN if children else low
        middles[node] = _MARGIN + min(max(middle, low), high)
    return middles, strips[0] + 2 * _MARGIN


def _from_top(model: TreeModel, outline: _Children, cards: dict[int, _Card]) -> tuple[_Places, list[Shape]] | None:
    breadths = {node: max(card.width, text_width(card.branch)) + _SPACE for node, card in cards.items()}
    middles, breadth = _across(outline, breadths)
    if breadth > _BROADEST:
        return None
    places = {
        node: (middles[node], _MARGIN + _HEIGHT / 2 + _LEVEL_HEIGHT * int(model.tree.depths[node])) for node in outline
    }
    shapes: list[Shape] = []
    for node in list(outline)[1:]:
        (x, y), (above_x, above_y) = places[node], places[int(model.tree.parents[node])]
        fork = above_y + _HEIGHT / 2 + 14
        top = y - _HEIGHT / 2
        shapes.append(Stroke(np.array([(above_x, above_y), (above_x, fork), (x, fork), (x, top - 28)]), _LINE))
        shapes += [Stroke(np.array([(x, top - 10), (x, top)]), _LINE), Label(x, top - 19, cards[node].branch)]
    return places, shapes


def _from_left(outline: _Children, cards: dict[int, _Card]) -> tuple[_Places, list[Shape]]:
    middles = _across(outline, dict.fromkeys(outline, _HEIGHT + 6.0))[0]
    places = {0: (_MARGIN + cards[0].width / 2, middles[0])}
    shapes: list[Shape] = []
    for node, children in outline.items():
        fork = places[node][0] + cards[node].width / 2 + 10
        left = fork + max((text_width(cards[child].branch) for child in children), default=0) + 12
        for child in children:
            places[child] = left + cards[child].width / 2, (y := middles[child])
            shapes.append(Stroke(np.array([places[node], (fork, places[node][1]), (fork, y), (left, y)]), _LINE))
            shapes.append(Label(fork + 6, y - 9, cards[child].branch, anchor="start"))
    return places, shapes


def colour(model: TreeModel, node: int) -> str:
    """Return the colour of a node's class, or the one colour of numbers."""
    return BLUE if model.is_regression else colour_of(int(model.tree.labels[node]))


def _range(model: TreeModel) -> tuple[float, float]:
    """Return the lowest and the highest number that a regression tree answers."""
    return float(model.tree.estimates.min()), float(model.tree.estimates.max())


def bars(model: TreeModel, nodes: Iterable[int]) -> dict[int, list[tuple[str, float]]]:
    """Return the colours and shares of each node's bar: its classes, or its number's place in the tree's range."""
    estimates = model.tree.estimates
    if model.is_regression:
        low, high = _range(model)
        return {node: [(BLUE, (estimates[node, 0] - low) / (high - low or 1))] for node in nodes}
    return {
        node: [(colour_of(at), estimates[node, at]) for at in np.flatnonzero(estimates[node] >= _THINNEST).tolist()]
        for node in nodes
    }


def _box(
    model: TreeModel, node: int, card: _Card, bar: list[tuple[str, float]], place: tuple[float, float], target: str
) -> Iterator[Shape]:
    """Yield a node's box, its words and its bar."""
    x, y = place
    own = colour(model, node)
    fill, stroke = (tint(own, 0.16), own) if model.tree.attributes[node] < 0 else ("#ffffff", _LINE)
    yield Box(x, y, card.width, _HEIGHT, fill, stroke, 6)
    yield Label(x, y - 11, card.title, INK, bold=True)
    yield Label(x, y + 4, card.detail, GREY, _SMALL)
    left = x - card.width / 2 + 7
    length = card.width - 14
    if model.is_regression:
        yield Box(x, y + 15, length, 4, tint(_LINE, 0.5))
    for own, share in bar:
        yield Box(left + share * length / 2, y + 15, share * length, 4, own)
        left += share * length
    if target:
        yield Link(x, y, card.width, _HEIGHT, target, f"The rule of node {node}")


def _key(model: TreeModel, top: float, width: float) -> tuple[list[Shape], float]:
    """Return the classes' colours in rows from `top`, or what the bars measure, and where that ends."""
    if len(model.names) > _MOST_KEYS or (model.is_regression and len(model.tree) == 1):
        return [], top
    if model.is_regression:
        low, high = (wording.number_text(model, end) for end in _range(model))
        text = f"Bars: {wording.one_line(wording.subject_text(model), _LENGTH)}, from {low} to {high}"
        return [Label(_MARGIN, top + 8, text, GREY, anchor="start")], top + 16 + _MARGIN
    title = f"{wording.one_line(model.target, _LENGTH) or 'Class'}:"
    shapes = list[Shape]([Label(_MARGIN, top + 8, title, GREY, anchor="start")])
    x = _MARGIN + text_width(title) + 8
    for label in range(len(model.names)):
        name = wording.class_text(model, label, _LENGTH)
        if x + text_width(name) + 14 > width:
            x = _MARGIN
            top = top + 18
        shapes += [
            Box(x + 5, top + 8, 10, 10, colour_of(label), radius=2),
            Label(x + 14, top + 8, name, anchor="start"),
        ]
        x += text_width(name) + 26
    return shapes, top + 16 + _MARGIN


def is_small(model: TreeModel) -> bool:
    """Say whether a tree is drawn whole by default."""
    return len(model.tree) <= _WHOLE[0] and bool(model.tree.depths[-1] <= _WHOLE[1])


def draw(model: TreeModel, most: int | None = None, linked: Container[int] = ()) -> Drawing:
    """Return the `most` nodes with the most rows; by default, as many as can be read on a page.

    The `linked` leaves lead to their rules in the report.
    """
    shown = model.tree.top(most, None, _WIDEST) if most or is_small(model) else model.tree.top(*_PART, _WIDEST)
    outline = dict(model.tree.outline(shown))
    below = wording.sizes_below(model)
    cards = {
        node: _card(model, node, below[node] - sum(below[at] for at in children)) for node, children in outline.items()
    }
    places, shapes = _from_top(model, outline, cards) or _from_left(outline, cards)
    for node, bar in bars(model, cards).items():
        shapes += _box(model, node, cards[node], bar, places[node], f"rule-{node}" if node in linked else "")
    width = max(x + max(cards[node].width, text_width(cards[node].branch)) / 2 for node, (x, _) in places.items())
    width = max(width + _MARGIN, 420 if model.is_regression else 260)
    key, height = _key(model, max(y for _, y in places.values()) + _HEIGHT / 2 + _MARGIN, width)
    return Drawing("tree", "The tree", width, height, shapes + key)


def _quoted(*lines: str) -> str:
    """Return a DOT string. Graphviz reads backslashes and HTML entities in it."""
    safe = (_CONTROL.sub(" ", line).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for line in lines)
    return '"' + "\\n".join(safe) + '"'


def to_dot(model: TreeModel) -> str:
    """Return the whole tree for Graphviz."""
    tree = model.tree
    lines = [
        "digraph tree {",
        'node [shape=box, style="rounded,filled", fontname=Helvetica];',
        "edge [fontname=Helvetica];",
    ]
    for node in range(len(tree)):
        card = _card(model, node, 0)
        is_leaf = tree.attributes[node] < 0
        title = wording.answer_text(model, node) if is_leaf else wording.attribute_text(model, tree.attributes[node])
        fill = tint(colour(model, node), 0.16) if is_leaf else "white"
        lines.append(f'{node} [label={_quoted(title, card.detail)}, fillcolor="{fill}"];')
        if node:
            lines.append(f"{tree.parents[node]} -> {node} [label={_quoted(' '.join(wording.branch(model, node)))}];")
    return "\n  ".join(lines) + "\n}\n"


def plot(model: TreeModel, path: Path | None, most: int | None = None) -> Picture:
    """Return the drawing, and save it in the format that a path's ending names."""
    drawing = draw(model, None if most is None else whole_number(most, parameter("max_nodes"), 1, _MOST_ASKED))
    svg = Picture(to_svg_file(drawing))
    kind = path and path.suffix.lower()
    if path and kind == ".png":
        write_picture(drawing, path, "png")
    elif path and kind in (".svg", ".dot", ".gv"):
        write_text(path, svg if kind == ".svg" else to_dot(model))
    elif path:
        raise InputError(f"{path}: a tree is drawn as .svg, .png or .dot. End the name with one of those.")
    return svg
