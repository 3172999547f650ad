"""Drawing a chart or a diagram into a file: SVG as the page has it, or PNG with Matplotlib."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import numpy as np

from latentia.core.errors import InputError
from latentia.io.output import replacing, write_text
from latentia.report.charts import FONT_SIZE, GREY, INK, RULE, Band, Chart, Dots, Line, Mark
from latentia.report.drawing import Box, Drawing, Label, Stroke
from latentia.report.svg import to_svg_file
from latentia.report.wrapping import with_lines

_SIDES = {"start": "left", "middle": "center", "end": "right"}
_MOST_PIXELS = 12e6
_STYLE = {
    "font.size": FONT_SIZE - 1,
    "text.parse_math": False,  # a dollar sign in a user's word is a dollar sign
    **dict.fromkeys(("xtick.color", "ytick.color", "axes.labelcolor"), GREY),
    **{f"axes.spines.{side}": False for side in ("top", "right", "bottom", "left")},
}


def check_picture_format(kind: str | None) -> None:
    """Raise unless `kind` is a format that figures can be saved in, or None."""
    if kind not in (None, "svg", "png"):
        raise InputError(f"Figures can be saved as svg or png, not {kind!r}.")


def _draw(axes: Any, mark: Mark, chart: Chart) -> None:
    if isinstance(mark, Line):
        axes.plot(mark.x, mark.y, color=mark.color, linewidth=mark.width, label=mark.label, solid_capstyle="butt")
    elif isinstance(mark, Band):
        axes.fill_between(mark.x, mark.low, mark.high, color=mark.color, alpha=mark.opacity, linewidth=0)
    elif isinstance(mark, Dots):
        x, y = np.clip(np.column_stack([mark.x, mark.y]), *np.sort([chart.x[1:3], chart.y[1:3]]).T).T
        style = {"color": mark.color, "ms": mark.size, "mew": 0, "alpha": mark.opacity, "label": mark.label}
        axes.plot(x, y, "o", clip_on=False, in_layout=False, **style)  # else an empty set of dots claims a margin
    else:
        fill = "#ffffffd9" if mark.solid else mark.color + "33"
        axes.plot(mark.x, mark.y, "o", ms=1.9 * mark.radius, mec=mark.color, mfc=fill, clip_on=False)
        axes.text(mark.x, mark.y, mark.text, ha="center", va="center", size=min(FONT_SIZE, max(7, mark.radius)))


def _plot(chart: Chart, figure: Any) -> None:
    figure.set(
        size_inches=(chart.width / 72, (chart.height + 30 * bool(chart.legend)) / 72), layout_engine="constrained"
    )
    axes = figure.add_subplot(xlabel=chart.x.label, ylabel=chart.y.label, axisbelow=True)
    for mark in chart.marks:
        _draw(axes, mark, chart)
    for side, axis in (axes.xaxis, chart.x), (axes.yaxis, chart.y):
        side.set_ticks([value for value, _ in axis.ticks], [text for _, text in axis.ticks])
    axes.set(xlim=chart.x[1:3], ylim=chart.y[1:3])
    axes.tick_params(length=0)
    axes.grid(color=RULE)
    figure.suptitle(chart.title, x=0.01, ha="left", color=INK, weight="bold", size=FONT_SIZE)
    if chart.legend:
        labelled = [line for line in axes.lines if line.get_label() in dict(chart.legend)]
        n_columns = chart.width // 130  # Matplotlib fills columns first, and a scale is read along the rows
        labelled = [line for column in range(n_columns) for line in labelled[column::n_columns]]
        names = [line.get_label() for line in labelled]  # given outright, or one that starts with _ is left out
        legend = figure.legend(labelled, names, loc="outside lower center", ncols=n_columns, frameon=False, fontsize=9)
        for line in legend.get_lines():
            line.set(markersize=7, linewidth=min(line.get_linewidth(), 8), alpha=1)


def _sketch(drawing: Drawing, figure: Any) -> None:
    from matplotlib.lines import Line2D
    from matplotlib.patches import FancyBboxPatch, Polygon

    figure.set_size_inches(drawing.width / 72, drawing.height / 72)
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, drawing.width), ylim=(drawing.height, 0))
    axes.set_axis_off()
    for order, shape in enumerate(drawing.shapes):
        if isinstance(shape, Box):
            corner, style = (
                (shape.x - shape.width / 2, shape.y - shape.height / 2),
                f"round,pad=0,rounding_size={shape.radius}",
            )
            axes.add_artist(
                FancyBboxPatch(corner, shape.width, shape.height, style, fc=shape.fill, ec=shape.stroke, zorder=order)
            )
        elif isinstance(shape, Label):
            font = {"size": 0.92 * shape.size, "weight": "bold" if shape.bold else "normal", "color": shape.color}
            axes.text(shape.x, shape.y + 0.35 * shape.size, shape.text, ha=_SIDES[shape.anchor], zorder=order, **font)
        elif isinstance(shape, Stroke) and shape.width:
            axes.add_artist(
                Line2D(*shape.points.T, color=shape.color, lw=shape.width, solid_capstyle="butt", zorder=order)
            )
        elif isinstance(shape, Stroke):
            axes.add_artist(Polygon(shape.points, fc=shape.color, lw=0, zorder=order))


def chart_style() -> AbstractContextManager[None]:
    """Return the context in which Matplotlib draws as the page does."""
    import matplotlib
    from matplotlib.font_manager import fontManager

    wide = sorted({font.name for font in fontManager.ttflist if "CJK" in font.name or "Unicode" in font.name})
    return matplotlib.rc_context(_STYLE | {"font.family": ["sans-serif", *wide[:1]]})


def draw_figure(chart: Chart | Drawing, figure: Any) -> None:
    """Draw into an empty Matplotlib figure."""
    if isinstance(chart, Drawing):
        _sketch(chart, figure)
    else:
        _plot(with_lines(chart), figure)


def write_picture(chart: Chart | Drawing, path: Path, kind: str) -> None:
    """Write the figure as a file of this format."""
    if kind == "svg":
        write_text(path, to_svg_file(chart))
        return
    from matplotlib.figure import Figure

    with chart_style():
        figure = Figure()
        detail = min(3, (_MOST_PIXELS / chart.width / chart.height) ** 0.5, 3e4 / max(chart.width, chart.height))
        draw_figure(chart, figure)
        with replacing(path) as file:
            figure.savefig(file, format=kind, dpi=72 * detail)


def save_picture(chart: Chart | Drawing, folder: Path, kind: str) -> None:
    """Write the figure as `folder/name.kind`."""
    write_picture(chart, folder / f"{chart.name}.{kind}", kind)
