"""Diagrams as plain data: boxes, arrows and text, in pixels from the top left corner."""

import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from latentia.core.arrays import FloatArray
from latentia.report.charts import FONT_SIZE, GREY, INK


class Box(NamedTuple):
    """A rectangle with round corners, given by its middle."""

    x: float
    y: float
    width: float
    height: float
    fill: str = "#ffffff"
    stroke: str = "none"
    radius: float = 0


class Label(NamedTuple):
    """A line of text, centred in its height."""

    x: float
    y: float
    text: str
    color: str = INK
    size: float = FONT_SIZE
    bold: bool = False
    anchor: str = "middle"  # or start, or end


class Stroke(NamedTuple):
    """Points joined in order, or the filled outline of an arrow's head if the width is 0."""

    points: FloatArray
    color: str = GREY
    width: float = 1.2


class Link(NamedTuple):
    """An unseen rectangle, given by its middle, that leads to a part of the page."""

    x: float
    y: float
    width: float
    height: float
    target: str
    tip: str


Shape = Box | Label | Stroke | Link


class Drawing(NamedTuple):
    """One diagram. Later shapes lie on top."""

    name: str  # for its file
    title: str  # not drawn
    width: float
    height: float
    shapes: Sequence[Shape]


def text_width(text: str, size: float = FONT_SIZE) -> float:
    """Estimate the width of text, on the generous side."""
    widths = (
        1 if letter in "mwMW%@" or unicodedata.east_asian_width(letter) in "WF" else 0.72 if letter.isupper() else 0.58
        for letter in text
    )
    return size * sum(widths)


def tint(color: str, strength: float) -> str:
    """Return a colour mixed with white."""
    return "#" + "".join(f"{round(255 - strength * (255 - part)):02x}" for part in bytes.fromhex(color[1:]))


def curve(*controls: ArrayLike) -> FloatArray:
    """Return points along a Bézier curve."""
    points, along = np.array(controls, float)[:, None], np.linspace(0, 1, 41)[:, None]
    while len(points) > 1:
        points = points[:-1] * (1 - along) + points[1:] * along
    return points[0]


def arrow(points: FloatArray, color: str = GREY, width: float = 1.2) -> list[Shape]:
    """Return a line with a head at its last point."""
    tip, length = points[-1], 7 + 1.5 * width
    shaft = points[: max(int((np.hypot(*(points - tip).T) > length).sum()), 1)]
    along = (tip - shaft[-1]) / max(float(np.hypot(*(tip - shaft[-1]))), 1e-9) * length
    across = along[::-1] * [0.42, -0.42]
    head = np.array([tip, tip - along + across, tip - along - across])
    return [Stroke(np.vstack([shaft, tip - 0.9 * along]), color, width), Stroke(head, color, 0)]


def caption(x: float, y: float, text: str, color: str = INK, size: float = FONT_SIZE - 1) -> list[Shape]:
    """Return text on a white ground, to be read on top of lines."""
    return [Box(x, y, text_width(text, size) + 4, size + 3, radius=3), Label(x, y, text, color, size)]
