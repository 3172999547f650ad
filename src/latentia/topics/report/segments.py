"""The page of documents cut into passages, each in its topic's colour."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from latentia.core.arrays import FloatArray, IntArray
from latentia.report.charts import INK, Axis, Band, Chart, Line, Mark, colour_of, number_axis, segments
from latentia.report.drawing import tint
from latentia.report.result import Page
from latentia.topics.analysis.segmentation import Segments, labels
from latentia.topics.model import TopicModel
from latentia.wording import shorten

_DOCUMENTS, _PASSAGES, _LETTERS = 40, 500, 500_000  # on the page; the table has them all
_ROWS, _POINTS = 12, 800
_OTHER = "#8a929c"


class Shown(NamedTuple):
    """One document."""

    name: str
    length: int
    passages: pd.DataFrame
    colours: dict[int, str]
    chart: Chart | None


def _chart(shares: FloatArray, cuts: IntArray, rows: list[tuple[str, str]]) -> Chart:
    """Return a row for each label and colour, with its (sentences, rows) shares, and a line at each boundary."""
    edges = np.unique(np.linspace(0, len(shares), _POINTS + 1).astype(np.int64))
    means, x = np.add.reduceat(shares, edges[:-1]) / np.diff(edges)[:, None], np.repeat(edges, 2)[1:-1]
    marks: list[Mark] = [
        Band(x, 0 * x + row + 0.4, row + 0.4 - 0.85 * np.repeat(means[:, row], 2), colour, 0.85)
        for row, (_, colour) in enumerate(rows)
    ]
    ticks = [(row, label) for row, (label, _) in enumerate(rows)]
    y = Axis("", len(rows) - 0.4, -0.6, ticks)
    marks.append(Line(segments(cuts, cuts), segments(0 * cuts + y.low, 0 * cuts + y.high), INK, 1))
    axis = number_axis("sentence", [0, len(shares)], ticks=10)
    whole = [tick for tick in axis.ticks if float(tick[0]).is_integer() and tick[0] <= len(shares)]
    title, height = "Each topic's share of a passage, and the boundaries", 70 + 28 * len(rows)
    return Chart("passages", title, Axis(axis.label, 0, len(shares), whole), y, marks, 860, height)


def _show(found: Segments, number: int, name: str, names: list[str]) -> Shown:
    """The plot has the shares that colour the passages, so a passage's tallest bar is in its colour."""
    passages = found.table[found.table["document"] == number]
    shares = found.shares[passages.index] * (passages["n_tokens"].to_numpy() > 0)[:, None]
    leaders = passages.groupby("top_topic")["n_tokens"].sum().sort_values(ascending=False, kind="stable").index
    likely = [topic for topic in np.argsort(-shares.sum(axis=0)) if shares[:, topic].max() > 0.3]
    topics = sorted(list(dict.fromkeys([*leaders, *likely]))[:_ROWS], key=lambda topic: shares[:, topic].argmax())
    colours = {int(topic): colour_of(row) for row, topic in enumerate(topics)}
    rows, heights = [(f"{topic}: {names[topic]}", colour) for topic, colour in colours.items()], shares[:, topics]
    if len(leaders) > _ROWS:
        rows.append(("the largest other topic", _OTHER))
        heights = np.column_stack([heights, np.delete(shares, topics, axis=1).max(axis=1)])
    sizes = passages["n_sentences"].to_numpy()
    chart = _chart(np.repeat(heights, sizes, axis=0), sizes.cumsum()[:-1], rows) if rows else None
    return Shown(name, passages["end"].max(), passages[:_PASSAGES], colours, chart)


def passages_page(model: TopicModel, found: Segments, ids: list[str], source: str) -> Page:
    """Return the report, with the documents that were cut first. Its plot is that of the first."""
    by_document, names = found.table.groupby("document"), labels(model)
    sizes, lengths = by_document.size().to_numpy(), by_document["end"].max().to_numpy()
    order = np.argsort(sizes == 1, kind="stable")[:_DOCUMENTS]
    order = order[: np.searchsorted(lengths[order].cumsum(), _LETTERS) + 1]
    shown = [_show(found, number, ids[number], names) for number in order.tolist()]
    context = {
        "title": f"Passages of {source}" if source else "Passages",
        "sections": [(f"document-{at}", shorten(document.name, 20)) for at, document in enumerate(shown)],
        "sizes": sizes,
        "shown": shown,
        "shares": found.shares,
        "names": names,
        "other": _OTHER,
        "tint": tint,
    }
    return Page(
        __package__,
        "segments.html",
        context,
        plots=[document.chart for document in shown if document.chart][:1],
        plot_formats=("svg", "png"),
    )
