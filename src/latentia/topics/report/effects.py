"""The charts of effects, of curves along a number, and of each group's trend."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from latentia.core.arrays import FloatArray
from latentia.io.dates import Times
from latentia.report.charts import (
    BLUE,
    GREY,
    INK,
    PALETTE,
    Axis,
    Band,
    Chart,
    Dots,
    Line,
    Mark,
    number_axis,
    segments,
    share_axis,
    time_axis,
)
from latentia.report.overflow import with_overflow_marked
from latentia.topics.analysis.effects import Change, Curves, Effects
from latentia.topics.analysis.study import Study
from latentia.topics.analysis.trends import SIGNIFICANT, Trends
from latentia.topics.report.figures import topic_title, with_breaks
from latentia.wording import points, shorten

MOST_TERMS, MOST_ROWS, MOST_NUMBERS = 24, 30, 6  # that get a chart; the tables have them all
_MANY_POINTS = 20  # on a curve; fewer may be single times, and all are drawn


class TermFigure(NamedTuple):
    """One change's effects on the topics."""

    effects: Effects
    place: int
    change: Change
    chart: Chart


class Pair(NamedTuple):
    """A topic's chart, and a small one for an overview."""

    large: Chart
    small: Chart


class CurveFigures(NamedTuple):
    """The topics' curves along one number, those that clearly move first."""

    curves: Curves
    charts: dict[int, Pair]

    @property
    def key(self) -> list[tuple[str, str]]:
        """The groups, with their colours."""
        return [(name, colour) for name, colour in zip(self.curves.groups, PALETTE, strict=False) if name]


class _Series(NamedTuple):
    label: str
    x: FloatArray
    share: FloatArray
    low: FloatArray
    high: FloatArray


def _forest(study: Study, effects: Effects, place: int, number: int, shown: list[int]) -> Chart:
    estimate, low, high, q = (values[place] for values in (effects.estimate, effects.low, effects.high, effects.q))
    clearest = sorted(shown, key=lambda topic: (q[topic] > SIGNIFICANT, -abs(estimate[topic])))[:MOST_ROWS]
    topics = np.array(sorted(clearest, key=lambda topic: -estimate[topic]))
    rows, is_clear = np.arange(len(topics)), q[topics] <= SIGNIFICANT
    marks: list[Mark] = [Line([0, 0], [-0.6, len(rows) - 0.4], GREY, 1)]
    for chosen, colour in (~is_clear, GREY), (is_clear, BLUE):
        own, at = topics[chosen], rows[chosen]
        marks += [Line(segments(low[own], high[own]), segments(at, at), colour), Dots(estimate[own], at, colour, 7)]
    change = effects.changes[place]
    x = number_axis(f"points, {shorten(change.scale, 40)}", [0, *low[topics], *high[topics]], points)
    y = Axis("", len(rows) - 0.4, -0.6, [(row, f"{topic} {study.label(topic)}") for row, topic in enumerate(topics)])
    return Chart(f"effect-{number}", f"Effect of {change.term}", x, y, marks, height=80 + 17 * len(rows))


def _for_overview(mark: Mark) -> Mark:
    """Return a mark without its label, and with fewer points: hundreds of small charts would fill the page."""
    if not isinstance(mark, Band | Line):
        return mark
    x = np.asarray(mark.x)
    is_gap = np.isnan(np.concatenate([[np.nan], x, [np.nan]]))
    step = 1 if len(x) < _MANY_POINTS else 3 if isinstance(mark, Band) else 2
    kept = (np.arange(len(x)) % step == 0) | is_gap[:-2] | is_gap[1:-1] | is_gap[2:]
    if isinstance(mark, Band):
        return mark._replace(x=x[kept], low=np.asarray(mark.low)[kept], high=np.asarray(mark.high)[kept])
    return mark._replace(x=x[kept], y=np.asarray(mark.y)[kept], label="")


def _pair(name: str, title: str, axis: Times, series: Sequence[_Series]) -> Pair:
    colours = PALETTE if series[0].label else (INK,)
    marks: list[Mark] = []
    for own, colour in zip(series, colours, strict=False):
        marks += [
            Band(own.x, own.low, own.high, colour, 0.13),
            Line(own.x, own.share, colour, 2, shorten(own.label, 24)),
        ]
    span = np.concatenate([own.x[np.isfinite(own.x)] for own in series])
    top = float(max(min(np.nanmax(own.high), 1.5 * np.nanmax(own.share)) for own in series))
    large = Chart(name, title, time_axis(axis, span), share_axis("share of a document", top), marks)
    plain = list(map(_for_overview, marks))
    small_x = time_axis(axis, span, 3)._replace(label="")
    small = Chart(title, "", small_x, share_axis("", top, 3), plain, 205, 108)
    return Pair(with_overflow_marked(large), with_overflow_marked(small))


def _curve_figures(study: Study, curves: Curves, number: int, shown: list[int]) -> CurveFigures:
    charts = {}
    for topic in dict.fromkeys([*filter(shown.__contains__, curves.varying()), *shown]):
        series = [
            _Series(
                name,
                curves.axis.values,
                *(values[group, :, topic] for values in (curves.share, curves.low, curves.high)),
            )
            for group, name in enumerate(curves.groups)
        ]
        title = topic_title(study, topic, f"by {curves.axis.column}")
        charts[topic] = _pair(f"topic-{topic}-curve-{number}", title, curves.axis, series)
    return CurveFigures(curves, charts)


def _small_groups(study: Study) -> list[str]:
    groups, contrasts = study.design.groups, study.prevalence.contrasts
    if groups is None or contrasts is None:
        return []
    return [name for name, is_tested in zip(groups.names, contrasts.tested, strict=True) if not is_tested]


def _group_trend(study: Study, times: Times, trends: dict[str, Trends], topic: int) -> Pair:
    """A group of too few units gets no interval, which would fill the chart from top to bottom."""
    small = _small_groups(study)
    series = [_Series(name, *with_breaks(own, topic)) for name, own in trends.items()]
    series = [own._replace(low=own.share, high=own.share) if own.label in small else own for own in series]
    return _pair(f"topic-{topic}-group-time", topic_title(study, topic, "for each group"), times, series)


class EffectFigures(NamedTuple):
    """Those charts."""

    terms: list[TermFigure]
    untested: list[str]  # the terms that rest on too few units: their intervals allow anything, and are not drawn
    curves: list[CurveFigures]
    group_trends: dict[int, Pair]
    group_names: list[tuple[str, str]]  # with their colours
    has_small_groups: bool  # among those, with a curve and no interval

    @classmethod
    def of(cls, study: Study, shown: list[int]) -> "EffectFigures":
        """Make the charts for these topics."""
        found = study.effects(with_groups=False)
        places = [(effects, place) for effects in found for place in range(len(effects.changes))]
        tested = [(effects, place) for effects, place in places if effects.tested[place]]
        untested = [effects.changes[place].term for effects, place in places if not effects.tested[place]]
        terms = [
            TermFigure(effects, place, effects.changes[place], _forest(study, effects, place, number, shown))
            for number, (effects, place) in enumerate(tested[:MOST_TERMS])
        ]
        numbers = [curves for effects in found for curves in effects.curves][:MOST_NUMBERS]
        curves = [_curve_figures(study, own, number, shown) for number, own in enumerate(numbers)]
        times, trends = study.design.times, study.prevalence.group_trends or {}
        by_group = {topic: _group_trend(study, times, trends, topic) for topic in shown} if times and trends else {}
        has_small_groups = not set(trends).isdisjoint(_small_groups(study))
        return cls(terms, untested, curves, by_group, list(zip(trends, PALETTE, strict=False)), has_small_groups)

    def all(self) -> Iterator[Chart]:
        """Yield the charts that are worth a file."""
        yield from (term.chart for term in self.terms)
        for pairs in *(own.charts for own in self.curves), self.group_trends:
            yield from (pair.large for pair in pairs.values())
