"""The charts of a topic study."""

from typing import NamedTuple

import numpy as np

from latentia.core.arrays import BoolArray, FloatArray, IntArray
from latentia.io.dates import Times
from latentia.report.charts import (
    BLUE,
    FONT_SIZE,
    GREY,
    INK,
    PALETTE,
    Axis,
    Band,
    Bubble,
    Chart,
    Dots,
    Line,
    Mark,
    choice_chart,
    number_axis,
    row_axis,
    segments,
    share_axis,
    time_axis,
)
from latentia.report.drawing import Drawing, Label, Shape, Stroke, text_width, tint
from latentia.report.overflow import with_overflow_marked
from latentia.report.wrapping import LINE
from latentia.text.grouping import Grouping
from latentia.topics.analysis.comparison import recommend
from latentia.topics.analysis.groups import Contrasts
from latentia.topics.analysis.study import Study
from latentia.topics.analysis.trends import Trends
from latentia.topics.model import TopicModel
from latentia.topics.report.explorer import BARS
from latentia.topics.report.topic_map import place_topics
from latentia.wording import percent, shorten

_MOST_DOTS = 400  # in one chart
_SLICES = 120  # of time, when there are too many documents to show each
_SHORT = 60  # tokens; up to here each length has a bar, since a log scale would leave gaps between whole numbers


def topic_title(study: Study, topic: int, what: str) -> str:
    return f"Topic {topic} ({study.label(topic)}) {shorten(what, 40)}"


def _map(study: Study, shown: list[int]) -> Chart:
    width, height = 400, 300 if len(shown) <= 60 else 400
    shares = study.model.estimates.shares[shown]
    radii = np.maximum(np.sqrt(shares * min(0.25, 0.03 * len(shown)) * width * height / np.pi), 7)
    points = place_topics(study.model.estimates.phi[shown], radii, width - 4, height - 30)
    bubbles = [
        Bubble(x, y, radius, str(topic), f"{study.label(topic)}: {percent(share)}", f"topic-{topic}", color)
        for topic, (x, y), radius, share in zip(shown, points.tolist(), radii.tolist(), shares.tolist(), strict=True)
        for color in [GREY if topic in study.flags else BLUE]
    ]
    return Chart("map", "Map of topics", Axis("", 0, width - 4), Axis("", 0, height - 30), bubbles, width, height)


def map_with_key(study: Study, chart: Chart) -> Drawing:
    """Return the map as it is saved. It has no list of topics beside it there, so it gets their labels."""
    bubbles = sorted((mark for mark in chart.marks if isinstance(mark, Bubble)), key=lambda bubble: int(bubble.text))
    shapes: list[Shape] = [Label(2, 9, chart.title, INK, 13, bold=True, anchor="start")]
    angles = np.linspace(0, 2 * np.pi, 61)
    for bubble in bubbles:
        x, y = 2 + bubble.x, chart.height - 4 - bubble.y
        outline = bubble.radius * np.column_stack([np.cos(angles), np.sin(angles)]) + (x, y)
        shapes += [Stroke(outline, tint(bubble.color, 0.2), 0), Stroke(outline, bubble.color, 1)]
        shapes.append(Label(x, y, bubble.text, size=min(FONT_SIZE, max(8, round(1.2 * bubble.radius)))))
    lines = [f"{bubble.text} {study.label(int(bubble.text))}" for bubble in bubbles]
    right, n_rows = float(chart.width), (chart.height - 24) // LINE
    for column in (lines[first : first + n_rows] for first in range(0, len(lines), n_rows)):
        shapes += [Label(right + 12, 30 + LINE * row, line, anchor="start") for row, line in enumerate(column)]
        right += 12 + max(map(text_width, column))
    return Drawing(chart.name, chart.title, right, chart.height, shapes)


def _trace(model: TopicModel) -> Chart | None:
    if len(model.trace) < 2:
        return None
    traces = [trace / (1, model.estimates.n_tokens) for trace in (model.trace, *(r.trace for r in model.other_chains))]
    traces = [trace[:: len(trace) // 300 + 1] for trace in traces]
    settled = np.concatenate([trace[len(trace) // 20 :, 1] for trace in traces])
    y, sampled = number_axis("log p(w, z) per token", settled), model.estimates.sample_sweeps[[0, -1]]
    lines = [
        Line(
            trace[:, 0],
            np.where(trace[:, 1] >= y.low, trace[:, 1], np.nan),
            GREY if chain else BLUE,
            1 if chain else 2,
            label,
        )
        for chain, trace in enumerate(traces)
        for label in [{0: "this model", 1: "other chains"}.get(chain, "") if model.other_chains else ""]
    ]
    marks: list[Mark] = [Band(sampled, [y.low] * 2, [y.high] * 2, BLUE, 0.08), *lines[::-1]]
    end = max(model.sweeps, *(trace[-1, 0] for trace in traces))  # another chain may have needed more sweeps
    return Chart("trace", "Log-likelihood trace", number_axis("sweep", [0, end]), y, marks)


def _comparison(model: TopicModel) -> list[Chart]:
    if not model.trials:
        return []
    k, perplexity, error, npmi = np.array([(own.k, own.perplexity, own.error, own.npmi) for own in model.trials]).T
    comparison = recommend(model.trials, model.beats_noise)
    best = comparison.k if comparison.supported else 0
    measures = [
        ("perplexity", "Prediction of held-out documents", "perplexity (lower is better)", perplexity, error),
        ("coherence", "Coherence of the top words", "mean NPMI (higher is better)", npmi, 0 * error),
    ]
    return [
        choice_chart(name, title, ("topics", label), k, values, np.abs(values) * relative_error, best)
        for name, title, label, values, relative_error in measures
    ]


def _lengths(model: TopicModel) -> Chart | None:
    if not model.has_chain:
        return None
    lengths = model.corpus.lengths[model.corpus.lengths > 0]
    if lengths.max() <= _SHORT:
        counts, edges = np.histogram(lengths, np.arange(lengths.max() + 1) + 0.5)
        x = number_axis("tokens kept", edges)
        x = x._replace(ticks=[tick for tick in x.ticks if float(tick[0]).is_integer()])
    else:
        counts, edges = np.histogram(np.log10(lengths), 24)
        x = _log_axis(edges)
    bars = Band(np.repeat(edges, 2)[1:-1], np.zeros(2 * len(counts)), np.repeat(counts, 2), opacity=0.75)
    return Chart("lengths", "Lengths of the documents", x, number_axis("documents", [0, max(counts.max(), 4)]), [bars])


def _log_axis(edges: FloatArray) -> Axis:
    x = number_axis("tokens kept (log scale)", edges)
    marks = (1, 2, 5) if x.high - x.low < 2.6 else (1,)
    ticks = [(np.log10(n), f"{n:,}") for power in range(10) for n in np.multiply(marks, 10**power).tolist()]
    return x._replace(
        ticks=[tick for tick in ticks if x.low <= tick[0] <= x.high] or [(edges[12], f"{10 ** edges[12]:,.0f}")]
    )


class TrendPoints(NamedTuple):
    """The raw points under the trends."""

    times: FloatArray
    shares: FloatArray  # (points, topics)
    series: list[tuple[str, str, BoolArray]]  # label, colour and mask
    caption: str
    documents: IntArray  # those that have a time
    dots: IntArray  # the point that each of them belongs to
    stretches: list[str]  # each point's span of time, unless a point is a document


def _points(study: Study, times: Times) -> TrendPoints:
    timed, groups = study.design.timed, study.design.groups
    values, shares = times.values[timed], study.model.documents.theta[timed]
    documents = np.flatnonzero(timed)
    if len(values) > _MOST_DOTS:
        _, slices, sizes = np.unique(((values - values.min()) / np.ptp(values) * _SLICES).round(), False, True, True)
        means = np.array([np.bincount(slices, column) / sizes for column in (values, *shares.T)]).T
        series = [("", GREY, sizes > 0)]
        ordered, ends = np.sort(values), np.cumsum(sizes)
        spans = zip(times.cells(ordered[ends - sizes]), times.cells(ordered[ends - 1]), strict=True)
        stretches = [" to ".join(map(str, dict.fromkeys(span))) for span in spans]
        caption = "A dot is the mean of the documents in a short stretch of time."
        return TrendPoints(means[:, 0], means[:, 1:], series, caption, documents, slices, stretches)
    codes = groups.codes[timed] if groups else np.full(len(values), -1)
    names = groups.names[: len(PALETTE) - (len(groups.names) > len(PALETTE))] if groups else []
    series = [(shorten(name, 24), PALETTE[code], codes == code) for code, name in enumerate(names)]
    if (rest := (codes < 0) | (codes >= len(names))).any():
        series.append(("others" if groups else "", GREY, rest))
    return TrendPoints(values, shares, series, "A dot is a document.", documents, np.arange(len(values)), [])


def with_breaks(trends: Trends, topic: int) -> list[FloatArray]:
    """Return a curve's times, mean, low and high, with NaN where it has no documents to go by."""
    steps = np.diff(trends.times)
    gaps = np.flatnonzero(steps > 1.5 * steps.min(initial=np.inf)) + 1 if trends.bandwidth else np.zeros(0, int)
    curve = trends.times, trends.mean[:, topic], trends.low[:, topic], trends.high[:, topic]
    return [np.insert(values, gaps, np.nan) for values in curve]


def _curve(trends: Trends, topic: int) -> list[Mark]:
    x, mean, low, high = with_breaks(trends, topic)
    if not trends.bandwidth:
        return [Line(x, mean, INK, 1), Line(segments(x, x), segments(low, high), INK, 1.5), Dots(x, mean, INK, 6)]
    return [Band(x, low, high, GREY, 0.2), Line(x, mean, INK)]


def _trend(
    study: Study, trends: Trends, x: Axis, small_x: Axis, points: TrendPoints, topic: int
) -> tuple[Chart, Chart]:
    """Return a topic's chart, and a small one for the overview."""
    shares, curve = points.shares[:, topic], _curve(trends, topic)
    top = max(
        np.minimum(trends.high[:, topic], 1.5 * trends.mean[:, topic].max()).max(), float(np.quantile(shares, 0.995))
    )
    dots = [Dots(points.times[mask], shares[mask], color, 4, 0.7, label) for label, color, mask in points.series]
    title = topic_title(study, topic, "over time")
    large = Chart(f"topic-{topic}-time", title, x, share_axis("share of a document", top), [*dots, *curve])
    small = Chart(title, "", small_x, share_axis("", 1.3 * trends.mean[:, topic].max(), 3), curve, 205, 108)
    return with_overflow_marked(large), with_overflow_marked(small)


def _groups(study: Study, contrasts: Contrasts, groups: Grouping, topic: int) -> Chart:
    rows = np.arange(len(groups.names))
    members = (np.flatnonzero(contrasts.groups == group) for group in rows)
    shown = np.concatenate([each[:: len(each) * len(rows) // _MOST_DOTS + 1] for each in members])
    shares, jitter = contrasts.shares[shown, topic], np.arange(len(shown)) * 0.618 % 1 - 0.5
    mean, low, high = (values[:, topic] for values in (contrasts.mean, contrasts.low, contrasts.high))
    tested = contrasts.tested
    marks: list[Mark] = [
        Dots(shares, contrasts.groups[shown] + 0.5 * jitter, BLUE, 4, 0.45),
        Line(segments(low[tested], high[tested]), segments(rows[tested], rows[tested]), INK),
        Dots(mean, rows, INK, 8),
    ]
    x = share_axis("share of a document", max(np.quantile(shares, 0.98), 1.3 * mean.max()))
    title = topic_title(study, topic, f"by {groups.column}")
    height = 66 + max(16 * len(rows), min(34 * len(rows), 200))
    chart = Chart(f"topic-{topic}-groups", title, x, row_axis(groups.names), marks, height=height)
    return with_overflow_marked(chart, sideways=True)


def word_charts(study: Study, shown: list[int]) -> list[Chart]:
    """Return a chart of each topic's top words. On the page the script draws these, to follow the slider."""
    words = study.top_ids[:, :BARS]
    (low, high), rows = study.model.estimates.word_interval(words), np.arange(words.shape[1])
    charts = []
    for topic in shown:
        bars = Line(segments(0 * rows, study.model.estimates.phi[topic, words[topic]]), segments(rows, rows), BLUE, 11)
        marks = [bars, Line(segments(low[topic], high[topic]), segments(rows, rows), INK, 1.5)]
        axes = share_axis("share of the topic's tokens", high[topic].max()), row_axis(study.top_words[topic][:BARS])
        charts.append(
            Chart(f"topic-{topic}-words", topic_title(study, topic, ""), *axes, marks, height=70 + 18 * len(rows))
        )
    return charts


class Figures(NamedTuple):
    """The charts on the page."""

    map: Chart
    lengths: Chart | None
    trace: Chart | None
    comparison: list[Chart]
    trends: dict[int, tuple[Chart, Chart]]
    groups: dict[int, Chart]
    points: TrendPoints | None

    @classmethod
    def of(cls, study: Study, shown: list[int]) -> "Figures":
        """Make the charts for these topics."""
        model, design = study.model, study.design
        trends, contrasts = study.prevalence.trends, study.prevalence.contrasts
        over_time, by_group, points = {}, {}, None
        if trends and design.times:
            points = _points(study, design.times)
            span = np.concatenate([points.times, trends.times])
            x, small_x = time_axis(design.times, span), time_axis(design.times, span, 3)._replace(label="")
            over_time = {topic: _trend(study, trends, x, small_x, points, topic) for topic in shown}
        if contrasts and design.groups:
            by_group = {topic: _groups(study, contrasts, design.groups, topic) for topic in shown}
        return cls(_map(study, shown), _lengths(model), _trace(model), _comparison(model), over_time, by_group, points)

    def all(self) -> list[Chart]:
        """Return the charts that are saved as they are."""
        single = [*filter(None, [self.lengths, self.trace]), *self.comparison]
        return [*single, *(large for large, _ in self.trends.values()), *self.groups.values()]
