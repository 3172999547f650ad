"""What the page needs to show any sequence and any stretch of time. The steps travel as arrays of bytes."""

import base64
from typing import Any, NamedTuple

import numpy as np

from latentia.core.arrays import ranges
from latentia.hmm.report import timeline as drawn
from latentia.hmm.report.figures import state_title
from latentia.hmm.report.timeline import Timeline
from latentia.io.dates import to_moments
from latentia.wording import abridged

MOST_SEQUENCES = 2000
MOST_BYTES = 3_000_000  # of the steps; beyond that, neighbours are pooled


class Explorer(NamedTuple):
    """The script's data, and what a reader is told of its limits."""

    data: dict[str, Any]
    remarks: list[str]


def _packed(values: Any, dtype: str) -> str:
    return base64.b64encode(np.ascontiguousarray(values, dtype).tobytes()).decode()


def _columns(timeline: Timeline, rows: Any) -> list[dict[str, Any]]:
    """Numbers are sent as single-precision shares of their range, which keeps the digits that a chart can show."""
    model = timeline.model
    found = []
    for at in drawn.drawn_columns(model):
        item = model.items[at]
        values = timeline.decoded.sequences.steps.data.columns[at][rows].astype(float)
        column: dict[str, Any] = {"name": f"data-{at}", "title": drawn.column_title(model, item), "low": 0, "range": 1}
        if item.numeric:
            known = np.append(values[~np.isnan(values)], item.overall[0])
            column |= {"low": float(known.min()), "range": float(np.ptp(known)) or 1}
        else:
            values[values < 0] = np.nan
            leaning, label = drawn.leaning_symbols(model, item)
            column |= {"levels": abridged(item.rows, 22), "leaning": leaning.tolist(), "label": label}
        found.append(column | {"values": _packed((values - column["low"]) / column["range"], "<f4")})
    return found


def explorer_of(timeline: Timeline, margin: float) -> Explorer:
    """Return the first sequences in cells of `stride` steps. `margin` is that of the charts on the left."""
    model, decoded, shown, times = timeline.model, timeline.decoded, timeline.shown, timeline.times
    offsets = timeline.offsets[: MOST_SEQUENCES + 1]
    lengths = np.diff(offsets)
    size = int(offsets[-1])
    cell_bytes = 1 + 2 * len(shown) + 4 * len(drawn.drawn_columns(model)) + (8 if times else 0)
    stride = -(-size * cell_bytes // MOST_BYTES)
    n_cells = -(-lengths // stride)
    firsts = np.repeat(offsets[:-1], n_cells) + stride * ranges(0 * n_cells, n_cells)
    sizes = np.diff(firsts, append=size)
    path = decoded.path.states[:size]
    places = np.full(model.k, 255)
    places[shown] = range(len(shown))
    posterior = [np.add.reduceat(decoded.posterior.states[:size, k], firsts) / sizes for k in shown]
    shares = [np.add.reduceat(path == k, firsts, dtype=float) / sizes for k in shown]
    data = {
        "sequences": drawn.sequence_names(decoded.sequences, MOST_SEQUENCES),
        "lengths": lengths.tolist(),
        "stride": stride,
        "states": [{"title": state_title(model, k), "colour": timeline.colours[k]} for k in shown],
        "path": _packed(places[path[firsts]], "u1"),
        "posterior": _packed(np.rint(255 * np.array(posterior)), "u1"),
        "shares": _packed(np.ceil(255 * np.array(shares)), "u1"),
        "columns": _columns(timeline, decoded.sequences.steps.rows[firsts]),
        "time": None,
        "layout": {
            "width": drawn.WIDTH,
            "margin": margin,
            "points": drawn.POINTS,
            "pathPoints": drawn.PATH_POINTS,
            "leastBar": drawn.LEAST_BAR,
            "other": drawn.OTHER,
        },
    }
    if times:
        values = to_moments(times.values[firsts]).astype(np.int64) if times.are_dates else times.values[firsts]
        data["time"] = {"label": times.column, "areDates": times.are_dates, "values": _packed(values, "<f8")}
    remarks = []
    if len(offsets) < len(timeline.offsets):
        remarks.append(f"The list has the first {MOST_SEQUENCES:,} of {len(timeline.offsets) - 1:,} sequences.")
    if stride > 1:
        remarks.append(
            f"To keep the page small, a closer look pools every {stride:,} steps, and draws the data of the first. "
            "steps.csv has them all."
        )
    if drawn.hides_names(decoded.sequences):
        remarks.append(
            "The sequences are numbered, since their names may be people's. runs.csv has the names, in this order."
        )
    return Explorer(data, remarks)
