"""Drawing a chart into an SVG or PNG file, with Matplotlib."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np

from latentia.core.errors import InputError
from latentia.io.output import replacing
from latentia.report.charts import FONT_SIZE, GREY, INK, RULE, Band, Chart, Dots, Line, Mark

_STYLE = {
    "font.size": FONT_SIZE - 1,
    "text.parse_math": False,  # a dollar sign in a user's word is a dollar sign
    "svg.fonttype": "none",
    "svg.hashsalt": "latentia",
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
        axes.plot(x, y, "o", color=mark.color, ms=mark.size, mew=0, alpha=mark.opacity, label=mark.label, clip_on=False)
    else:
        fill = "#ffffffd9" if mark.solid else mark.color + "33"
        axes.plot(mark.x, mark.y, "o", ms=1.9 * mark.radius, mec=mark.color, mfc=fill, clip_on=False)
        axes.text(mark.x, mark.y, mark.text, ha="center", va="center", size=min(FONT_SIZE, max(7, mark.radius)))


def save_picture(chart: Chart, folder: Path, kind: str) -> None:
    """Write the chart as `folder/name.kind`."""
    import matplotlib
    from matplotlib.figure import Figure
    from matplotlib.font_manager import fontManager

    wide = sorted({font.name for font in fontManager.ttflist if "CJK" in font.name or "Unicode" in font.name})
    with matplotlib.rc_context(_STYLE | {"font.family": ["sans-serif", *wide[:1]]}), warnings.catch_warnings():
        if kind == "svg":  # its viewer chooses the fonts
            warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure((chart.width / 72, (chart.height + 30 * bool(chart.legend)) / 72), layout="constrained")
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
            figure.legend(loc="outside lower center", ncols=3, frameon=False, fontsize=FONT_SIZE - 3)
        with replacing(folder / f"{chart.name}.{kind}") as file:
            figure.savefig(file, format=kind, dpi=216, metadata={"Date": None} if kind == "svg" else None)
