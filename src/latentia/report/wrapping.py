"""Breaking a chart's long title, and the long names of its rows, into lines."""

import re

from latentia.report.charts import FONT_SIZE, Chart
from latentia.report.drawing import text_width
from latentia.wording import shorten

LINE = FONT_SIZE + 2  # pixels from one line to the next
_ROW_WIDTH = 170
_AROUND_ROWS = 70  # pixels, for a title and an axis
_LONGEST_TITLE = 200
_PIECE = re.compile(r"[^\s_/…\u2e80-\uffff-]{1,14}[\s_/…-]*|.", re.DOTALL)  # a line may end after each


def wrapped(text: str, width: float) -> str:
    """Return text in lines of about so many pixels at most."""
    lines = [""]
    for piece in _PIECE.findall(" ".join(text.split())):
        if lines[-1] and text_width(lines[-1] + piece.rstrip()) > width:
            lines.append("")
        lines[-1] += piece
    return "\n".join(line.strip() for line in lines)


def with_lines(chart: Chart) -> Chart:
    """Return the chart with line breaks in its labels, and high enough for them."""
    title = wrapped(shorten(chart.title, _LONGEST_TITLE), 0.94 * chart.width)  # it is bold
    ticks = [(place, wrapped(text, _ROW_WIDTH)) for place, text in chart.y.ticks]
    height = chart.height
    if n_breaks := max((text.count("\n") for _, text in ticks), default=0):
        height = max(height, _AROUND_ROWS + len(ticks) * ((n_breaks + 1) * LINE + 5))
    return chart._replace(title=title, y=chart.y._replace(ticks=ticks), height=height + title.count("\n") * LINE)
