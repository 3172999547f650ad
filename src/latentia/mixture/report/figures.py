"""The charts of a mixture."""

from collections.abc import Callable
from typing import Any

import numpy as np

from latentia.core.arrays import FloatArray
from latentia.emissions.items import Item, mixed_moments
from latentia.mixture import tables
from latentia.mixture.model import Mixture
from latentia.report.charts import (
    Axis,
    Chart,
    Dots,
    Line,
    Mark,
    choice_chart,
    colour_of,
    criteria_charts,
    number_axis,
    row_axis,
    segments,
    share_axis,
    stacked_bars,
)
from latentia.wording import abridged

_ITEMS, _WORDS, _LEVELS = 20, 10, 8
Bounds = list[dict[str, FloatArray]]  # the items' low and high ends, if they have any


def colours(shown: list[int]) -> dict[int, str]:
    """Give each class its colour."""
    return {k: colour_of(at) for at, k in enumerate(shown)}


def class_title(model: Mixture, k: int) -> str:
    """Name a class in a chart."""
    name = abridged(model.names, 24)[k]
    return f"Class {name}" if k >= len(model.labels) and model.classes.dtype != object else name


def _lines(
    model: Mixture,
    shown: list[int],
    bounds: Bounds,
    chosen: list[tuple[Item, str]],
    read: Callable[[Item, FloatArray], FloatArray],
) -> tuple[list[Mark], Axis, list[Any]]:
    """Return a line for each class down the items, with whiskers where there are intervals."""
    values = np.array([read(item, item.values) for item, _ in chosen])
    ends = [np.array([read(item, bound[item.name]) for item, _ in chosen]) for bound in bounds]
    marks: list[Mark] = []
    for at, (k, colour) in enumerate(colours(shown).items()):
        rows = np.arange(len(chosen)) + 0.4 * (at - (len(shown) - 1) / 2) / len(shown)  # equal values stay in sight
        marks += [
            Line(values[:, k], rows, colour, 1.2),
            Dots(values[:, k], rows, colour, 8, label=class_title(model, k)),
        ]
        if ends:
            marks.append(Line(segments(ends[0][:, k], ends[1][:, k]), segments(rows, rows), colour, 2.5))
    return marks, row_axis([label for _, label in chosen]), [values, *ends]


def _bars(model: Mixture, shown: list[int], item: Item, number: int) -> Chart:
    levels = item.commonest(_LEVELS if len(item.rows) <= _LEVELS else _LEVELS - 1)
    names = [item.rows[level] for level in levels]
    rows = [class_title(model, k) for k in shown]
    n_ordered = sum(level < item.variable.n_ordered for level in levels) if item.variable else 0
    return stacked_bars(f"item-{number}", item.title, rows, names, item.values[levels][:, shown].T, n_ordered)


def profiles(model: Mixture, shown: list[int], bounds: Bounds) -> list[tuple[Chart, str]]:
    """Return charts with their captions: lines for two-level items and for numbers, and bars for other items."""
    found = tables.telling_items(model, _ITEMS)
    charts = []
    whiskers = " Thick lines are 95% intervals." if bounds else ""
    if binary := [item for item in found if not item.numeric and len(item.rows) == 2]:
        labels = [(item, f"{item.short_title} = {item.rows[1]}") for item in binary]
        marks, y, _ = _lines(model, shown, bounds, labels, lambda _, values: values[1])
        x = share_axis("probability in the class", 1)._replace(low=-0.03)
        charts.append((Chart("profile", "Items with two levels", x, y, marks, 400, 70 + 24 * len(binary)), whiskers))
    if numbers := [(item, item.title) for item in found if item.numeric]:

        def score(item: Item, values: FloatArray) -> FloatArray:
            assert item.numeric is not None
            mean, variance = mixed_moments(item.numeric.means, item.numeric.variances, model.parameters.weights)
            return (values[0] - mean) / (np.sqrt(variance) or 1)

        marks, y, values = _lines(model, shown, bounds, numbers, score)
        reach = np.append(np.array(values)[..., shown], [-1, 1])
        x = number_axis("standard deviations from the overall mean", reach[~np.isnan(reach)])
        charts.append((Chart("means", "Means", x, y, marks, 400, 70 + 24 * len(numbers)), whiskers))
    others = [item for item in found if not item.numeric and len(item.rows) > 2]
    return charts + [(_bars(model, shown, item, number), "") for number, item in enumerate(others)]


def words(model: Mixture, shown: list[int]) -> dict[int, Chart]:
    """Return each class's most telling words."""
    if not model.features.words:
        return {}
    telling = tables.telling_words(model, _WORDS)
    chances = model.parameters.emissions["words"]
    charts = {}
    for k, colour in colours(shown).items():
        values = chances[telling[k], k]
        rows = np.arange(telling.shape[1])
        overall = Dots(chances[telling[k]] @ model.parameters.weights, rows, "#1d2530", 5)
        marks: list[Mark] = [Line(segments(0 * rows, values), segments(rows, rows), colour, 11), overall]
        x = share_axis("share of the words", values.max())
        y = row_axis([model.features.words[at] for at in telling[k]])
        charts[k] = Chart(f"class-{k}", class_title(model, k), x, y, marks, 400, 68 + 19 * len(rows))
    return charts


def comparison(model: Mixture) -> list[Chart]:
    """Return a chart of each measure against the number of classes."""
    charts = criteria_charts(model.trials, "classes", model.k)
    if len(points := [(trial.k, trial.entropy) for trial in model.trials if trial.entropy is not None]) > 1:
        (k, values) = np.array(points, float).T
        labels = ("classes", "1 means that every row is sure of its class")
        charts.append(choice_chart("entropy", "Entropy", labels, k, values, 0 * k, model.k))
    return charts
