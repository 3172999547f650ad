"""Drawing a chart or a diagram as SVG that needs no style sheet, so that it can be saved from the page as it is."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator

import numpy as np
from markupsafe import Markup, escape
from numpy.typing import ArrayLike

from latentia.core.arrays import FloatArray
from latentia.report.charts import FONT_SIZE, GREY, INK, RULE, Axis, Band, Bubble, Chart, Dots, Line, Mark
from latentia.report.drawing import Box, Drawing, Label, Link, Shape, text_width
from latentia.report.wrapping import LINE, with_lines

Scale = Callable[[ArrayLike], FloatArray]

_ROW = FONT_SIZE + 5
_NOT_XML = re.compile("[\x00-\x1f\ufffe\uffff]")


def _safe(text: str) -> str:
    return str(escape(_NOT_XML.sub(" ", text)))


def _text(x: float, y: float, text: str, more: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}"{more and " " + more}>{_safe(text)}</text>'


def _lines(x: float, y: float, text: str, more: str) -> str:
    """Return one element, however many lines there are, so that a page's script can replace the label."""
    if "\n" not in text:
        return _text(x, y, text, more)
    lines = (_text(x, y + at * LINE, line) for at, line in enumerate(text.split("\n")))
    return f"<g {more}>{''.join(lines)}</g>"


def _scale(axis: Axis, start: float, end: float) -> Scale:
    return lambda values: (
        start + np.minimum(np.maximum((np.asarray(values) - axis.low) / (axis.high - axis.low), 0), 1) * (end - start)
    )


def _runs(*columns: FloatArray) -> Iterator[FloatArray]:
    """Yield the stretches between rows that have a NaN."""
    rows = np.column_stack(columns).round(1)
    gaps = np.flatnonzero(np.isnan(rows).any(axis=1)).tolist()
    for before, after in itertools.pairwise([-1, *gaps, len(rows)]):
        if after > before + 1:
            yield rows[before + 1 : after]


def _through(points: FloatArray) -> str:
    return "M" + " ".join(["%g"] * points.size) % tuple(points.ravel().tolist())


def _draw(mark: Mark, x: Scale, y: Scale) -> str:
    if isinstance(mark, Line):
        path = "".join(map(_through, _runs(x(mark.x), y(mark.y))))
        style = f'fill="none" stroke="{mark.color}" stroke-width="{mark.width:g}" stroke-linejoin="round"'
        return f'<path d="{path}" {style}/>'
    if isinstance(mark, Band):
        outlines = (np.vstack([run[:, :2], run[::-1, ::2]]) for run in _runs(x(mark.x), y(mark.low), y(mark.high)))
        return f'<path d="{"".join(map(_through, outlines))}" fill="{mark.color}" opacity="{mark.opacity:g}"/>'
    if isinstance(mark, Dots):  # strokes of no length with round ends: a third of the bytes of circles
        points = np.column_stack([x(mark.x), y(mark.y)])
        path = "M%.0f %.0fh.1" * len(points) % tuple(points.ravel().tolist())
        style = f'stroke="{mark.color}" stroke-width="{mark.size:g}" stroke-linecap="round" opacity="{mark.opacity:g}"'
        return f'<path d="{path}" {style}/>'
    return _bubble(mark, float(x(mark.x)), float(y(mark.y)))


def _bubble(mark: Bubble, x: float, y: float) -> str:
    fill = 'fill="#fff" fill-opacity=".85"' if mark.solid else f'fill="{mark.color}" fill-opacity=".2"'
    style = f'{fill} stroke="{mark.color}"'
    circle = f'<circle cx="{x:.0f}" cy="{y:.0f}" r="{mark.radius:.1f}" {style}/>'
    size = min(FONT_SIZE, max(8, 1.2 * mark.radius))
    number = _text(x, y + 0.35 * size, mark.text, f'fill="{INK}" font-size="{size:.0f}"')
    return f'<a href="#{_safe(mark.target)}"><title>{_safe(mark.tip)}</title>{circle}{number}</a>'


def _legend(chart: Chart, left: float, top: float) -> tuple[list[str], float]:
    """Lay the legend out in rows from `top`, and return where it ends."""
    parts, x = [], left
    for label, color in chart.legend:
        if x > left and x + 12 + text_width(label) > chart.width:
            x, top = left, top + _ROW
        parts.append(f'<circle cx="{x + 4:.0f}" cy="{top + 6:.0f}" r="4" fill="{color}"/>')
        parts.append(_text(x + 12, top + 10, label, 'text-anchor="start"'))
        x += 22 + text_width(label)
    return parts, top + _ROW * bool(parts)


def _shape(shape: Shape) -> str:
    if isinstance(shape, Box):
        corner = f'x="{shape.x - shape.width / 2:.1f}" y="{shape.y - shape.height / 2:.1f}" rx="{shape.radius:g}"'
        style = f'fill="{shape.fill}" stroke="{shape.stroke}"'
        return f'<rect {corner} width="{shape.width:.1f}" height="{shape.height:.1f}" {style}/>'
    if isinstance(shape, Link):
        area = _shape(Box(shape.x, shape.y, shape.width, shape.height, "none"))
        return f'<a href="#{_safe(shape.target)}" pointer-events="all"><title>{_safe(shape.tip)}</title>{area}</a>'
    if isinstance(shape, Label):
        style = f'fill="{shape.color}" font-size="{shape.size:g}" text-anchor="{shape.anchor}"'
        return _text(shape.x, shape.y + 0.35 * shape.size, shape.text, style + ' font-weight="600"' * shape.bold)
    line = f'fill="none" stroke="{shape.color}" stroke-width="{shape.width:.1f}"'
    style = line if shape.width else f'fill="{shape.color}"'
    return f'<path d="{_through(shape.points.round(1))}" {style}/>'


def _element(figure: Chart | Drawing, height: float, parts: Iterable[str]) -> Markup:
    return Markup(
        f'<svg viewBox="0 0 {figure.width:.0f} {height:.0f}" role="group" '
        f'aria-label="{_safe(figure.title or figure.name)}" font-family="sans-serif" font-size="{FONT_SIZE}" '
        f'fill="{GREY}" text-anchor="middle">{"".join(parts)}</svg>'
    )


def _left(chart: Chart) -> float:
    return max([chart.margin, 2, *(text_width(line) + 10 for _, text in chart.y.ticks for line in text.split("\n"))])


def stacked(charts: list[Chart]) -> list[Chart]:
    """Return charts whose horizontal axes line up when one stands above another."""
    margin = max((_left(with_lines(chart)) for chart in charts), default=0)
    return [chart._replace(margin=margin) for chart in charts]


def to_svg_file(figure: Chart | Drawing) -> str:
    """Return the text of a file that holds the figure on a white ground."""
    opening, _, rest = str(to_svg(figure)).partition(">")
    ground = '<rect width="100%" height="100%" fill="#fff"/>'
    return f'{opening} xmlns="http://www.w3.org/2000/svg" width="{figure.width:.0f}">{ground}{rest}'


def to_svg(chart: Chart | Drawing) -> Markup:
    """Return the figure as an `<svg>` element."""
    if isinstance(chart, Drawing):
        return _element(chart, chart.height, map(_shape, chart.shapes))
    given, chart = chart, with_lines(chart)
    left = _left(chart)
    right = chart.width - (14 if chart.x.ticks else 2)
    top = _ROW * (bool(chart.title) + bool(chart.y.label)) + LINE * chart.title.count("\n") + 8
    bottom = chart.height - _ROW * (bool(chart.x.ticks) + bool(chart.x.label)) - 4
    x, y = _scale(chart.x, left, right), _scale(chart.y, bottom, top)
    rules = "".join(f"M{left:.0f} {y(value):.1f}H{right}" for value, _ in chart.y.ticks)
    rules += "".join(f"M{x(value):.1f} {top}V{bottom + 3}" for value, _ in chart.x.ticks)
    legend, end = _legend(chart, left, chart.height)
    parts = [
        _lines(2, FONT_SIZE + 1, chart.title, f'text-anchor="start" font-weight="600" font-size="13" fill="{INK}"'),
        _text(2, top - 11, chart.y.label, 'text-anchor="start"'),
        _text(
            min((left + right) / 2, max(chart.width - text_width(chart.x.label) / 2, chart.width / 2)),
            chart.height - 4,
            chart.x.label,
        ),
        f'<path d="{rules}" stroke="{RULE}"/>',
        *(
            _lines(left - 6, float(y(value)) + 4 - LINE * text.count("\n") / 2, text, 'text-anchor="end"')
            for value, text in chart.y.ticks
        ),
        *(
            _text(min(float(x(at)), chart.width - text_width(text) / 2), bottom + _ROW - 1, text)
            for at, text in chart.x.ticks
        ),
        *(_draw(mark, x, y) for mark in chart.marks),
        *legend,
    ]
    return _element(given, end, parts)
