"""Marking the places where a chart's lines and bands go past the end of a scale."""

import numpy as np

from latentia.core.arrays import FloatArray
from latentia.report.charts import INK, Axis, Band, Chart, Line

_SIZE, _SPACING = 4, 11  # pixels
_ARROWHEAD = np.array([[-1, -1], [0, 0], [1, -1], [np.nan, np.nan]])  # along the edge, and outwards


def _arrowheads(places: FloatArray, edge: Axis, outwards: Axis, pixels: tuple[int, int]) -> FloatArray:
    """Return the points of arrowheads at the high end of an axis, thinned so that none overlap."""
    along, across = (edge.high - edge.low) / pixels[0], (outwards.high - outwards.low) / pixels[1]
    kept: list[float] = []
    for place in np.sort(places).tolist():
        if not kept or place - kept[-1] >= _SPACING * abs(along):
            kept.append(place)
    tips = np.column_stack([kept, np.full(len(kept), outwards.high)])
    return (tips[:, None] + _SIZE * _ARROWHEAD * (along, across)).reshape(-1, 2)


def with_overflow_marked(chart: Chart, sideways: bool = False) -> Chart:
    """Return the chart with arrowheads where a line or a band is cut off at the top, or else at the right."""
    outlines = [(mark.x, mark.high) for mark in chart.marks if isinstance(mark, Band)]
    outlines += [(mark.x, mark.y) for mark in chart.marks if isinstance(mark, Line)]
    x, y = np.hstack([np.array(outline, float) for outline in outlines])
    width, height = chart.width - 40, chart.height - 40  # of the plot, near enough
    if sideways and (x > chart.x.high).any():
        y, x = _arrowheads(y[x > chart.x.high], chart.y, chart.x, (height, width)).T
    elif not sideways and (y > chart.y.high).any():
        x, y = _arrowheads(x[y > chart.y.high], chart.x, chart.y, (width, height)).T
    else:
        return chart
    return chart._replace(marks=[*chart.marks, Line(x, y, INK, 1.2)])
