"""The page of documents cut into passages, each in its topic's colour."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from latentia.core.arrays import FloatArray, IntArray
from latentia.report.charts import INK, Axis, Band, Chart, Line, Mark, colour_of, number_axis, segments
from latentia.report.drawing import tint
from latentia.report.result import Page
from latentia.topics.analysis.segmentation import Segments, labels, sentence_topics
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


def _chart(posterior: FloatArray, cuts: IntArray, colours: dict[int, str], names: list[str]) -> Chart:
    """Return a row for each topic, with its probability at each sentence, and a line at each boundary."""
    edges = np.unique(np.linspace(0, len(posterior), _POINTS + 1).astype(np.int64))
    means, x = np.add.reduceat(posterior, edges[:-1]) / np.diff(edges)[:, None], np.repeat(edges, 2)[1:-1]
    marks: list[Mark] = [
        Band(x, 0 * x + row + 0.4, row + 0.4 - 0.85 * np.repeat(means[:, topic], 2), colour, 0.85)
        for row, (topic, colour) in enumerate(colours.items())
    ]
    ticks = [(row, shorten(f"{topic}: {names[topic]}", 28)) for row, topic in enumerate(colours)]
    y = Axis("", len(colours) - 0.4, -0.6, ticks)
    marks.append(Line(segments(cuts, cuts), segments(0 * cuts + y.low, 0 * cuts + y.high), INK, 1))
    axis = number_axis("sentence", [0, len(posterior)], ticks=10)
    whole = [tick for tick in axis.ticks if float(tick[0]).is_integer() and tick[0] <= len(posterior)]
    title, height = "Probability of each topic, and the boundaries", 70 + 28 * len(colours)
    return Chart("passages", title, Axis(axis.label, 0, len(posterior), whole), y, marks, 860, height)


def _show(model: TopicModel, found: Segments, number: int, name: str, names: list[str]) -> Shown:
    passages = found.table[found.table["document"] == number]
    posterior = sentence_topics(model, found.sentences, number)
    leaders = passages.groupby("top_topic")["n_tokens"].sum().sort_values(ascending=False, kind="stable").index
    likely = [topic for topic in np.argsort(-posterior.sum(axis=0)) if posterior[:, topic].max() > 0.3]
    rows = sorted(list(dict.fromkeys([*leaders, *likely]))[:_ROWS], key=lambda topic: posterior[:, topic].argmax())
    colours = {int(topic): colour_of(row) for row, topic in enumerate(rows)}
    cuts = passages["n_sentences"].to_numpy().cumsum()[:-1]
    chart = _chart(posterior, cuts, colours, names) if rows else None
    return Shown(name, passages["end"].max(), passages[:_PASSAGES], colours, chart)


def passages_page(model: TopicModel, found: Segments, ids: list[str], source: str) -> Page:
    """Return the report, with the documents that were cut first. Its plot is that of the first."""
    by_document, names = found.table.groupby("document"), labels(model)
    sizes, lengths = by_document.size().to_numpy(), by_document["end"].max().to_numpy()
    order = np.argsort(sizes == 1, kind="stable")[:_DOCUMENTS]
    order = order[: np.searchsorted(lengths[order].cumsum(), _LETTERS) + 1]
    shown = [_show(model, found, number, ids[number], names) for number in order.tolist()]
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
