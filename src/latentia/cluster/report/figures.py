"""The charts of a clustering."""

import numpy as np

from latentia.cluster import tables
from latentia.cluster.categories import OTHER
from latentia.cluster.features import Matrix, is_sparse
from latentia.cluster.model import Assignment, Clustering
from latentia.core.arrays import FloatArray
from latentia.report.charts import (
    BLUE,
    GREY,
    INK,
    PALETTE,
    Axis,
    Bubble,
    Chart,
    Dots,
    Line,
    Mark,
    choice_chart,
    number_axis,
    row_axis,
    segments,
    stacked_bars,
)
from latentia.wording import abridged, counted

_MOST_DOTS = 5000
_BARS = 10
_CATEGORIES, _LEVELS = 12, 8


def _components(matrix: Matrix) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return the rows' mean, their first two principal axes, and the share of the variance along each."""
    mean = np.asarray(matrix.mean(axis=0, dtype=float))
    matrix, offset = (matrix, mean) if is_sparse(matrix) else (matrix - mean, 0 * mean)
    axes = np.random.default_rng(0).normal(size=(matrix.shape[1], min(12, matrix.shape[1])))
    for _ in range(20):  # subspace iteration, which never makes sparse rows dense
        axes = np.linalg.qr(matrix.T @ (matrix @ axes - offset @ axes))[0]
    turned = matrix @ axes - offset @ axes
    variances, turn = np.linalg.eigh(turned.T @ turned)
    axes = axes @ turn[:, :-3:-1]
    total = (matrix**2).sum() - matrix.shape[0] * offset @ offset
    axes *= np.sign(axes[np.abs(axes).argmax(axis=0), [0, 1]])
    return mean, axes, np.maximum(variances[:-3:-1], 0) / (total if total > 0 else 1)


def _colours(centres: FloatArray) -> list[str]:
    """Give each cluster the colour that is farthest away among those before it."""
    colours: list[int] = []
    for centre in (unit := centres / (np.ptp(centres, axis=0) + 1e-300)):
        apart = np.linalg.norm(unit[: len(colours)] - centre, axis=1)
        colours.append(
            max(range(len(PALETTE)), key=lambda colour: apart[np.equal(colours, colour)].min(initial=np.inf))
        )
    return [PALETTE[colour] for colour in colours]


def scatter(model: Clustering, placed: Assignment, shown: list[int]) -> tuple[Chart, str]:
    """Return the rows in the plane, with a caption."""
    n_rows = len(placed.labels)
    names = abridged(model.features.titles, 70) if len(model.features.names) <= 2 else model.features.names
    keys = np.random.default_rng(0).random(n_rows)
    rows = np.flatnonzero(keys < _MOST_DOTS / n_rows + 5 / np.bincount(placed.labels)[placed.labels])  # small ones too
    matrix = placed.points.matrix[rows]
    labels = placed.labels[rows]
    caption = ""
    centres = model.deviation.means if model.settings.metric == "cosine" else model.centres
    if len(names) > 2:
        mean, axes, shares = _components(matrix)
        points, centres = matrix @ axes - mean @ axes, (centres - mean) @ axes
        titles = [f"principal component {number + 1} ({share:.0%})" for number, share in enumerate(shares)]
        caption = f" The plane holds {shares.sum():.0%} of the variance: clusters that overlap here may lie apart."
    else:
        matrix = matrix.toarray() if is_sparse(matrix) else matrix
        points = model.features.original(matrix)
        centres = model.features.original(centres)
        titles = [*names, ""]
        if placed.wild:
            caption += " A wild value is drawn at the end of the usual range."
        if np.min(placed.coverage) < 1:
            caption += " A gap is drawn at the centre's value."
    if len(names) == 1:
        points, centres = np.c_[points, keys[::-1][rows]], np.c_[centres, np.full(len(centres), 0.5)]
        caption += " The rows are spread upwards at random, so that they can be seen."
    colours = dict(zip(shown, _colours(centres[shown]), strict=True))
    descriptions = tables.descriptions(model)
    painted = np.array([colours.get(k, GREY) for k in range(model.k)])[labels]
    size = 5 if len(rows) < 600 else 3
    groups = ((colour, points[painted == colour]) for colour in (GREY, *PALETTE))
    marks: list[Mark] = [Dots(dots[:, 0], dots[:, 1], colour, size, 0.65) for colour, dots in groups]
    for k, (across, up) in zip(shown, centres[shown].tolist(), strict=True):
        radius = 10 if len(shown) <= 30 else 8
        marks.append(Bubble(across, up, radius, str(k), descriptions[k], f"cluster-{k}", colours[k], solid=True))
    x, y = (number_axis(titles[at], np.append(points[:, at], centres[shown, at])) for at in (0, 1))
    chart = Chart("scatter", "The rows by cluster", x, y if len(names) > 1 else Axis("", -0.1, 1.1), marks, 620, 480)
    if model.k > len(PALETTE):
        caption = f" Colours repeat.{caption}"
    if len(rows) < n_rows:
        caption += f" {counted(len(rows), 'row')} of the {n_rows:,} are shown."
    return chart, f"Numbered circles are the centres.{caption}"


def profiles(model: Clustering, shown: list[int]) -> dict[int, Chart]:
    """Return for each cluster the numbers in which it stands out, or its words."""
    names = model.features.titles[: model.features.n_numbers]
    if not names:
        return {}
    deviation = model.deviation
    scores = tables.scores(model)
    telling = tables.telling_columns(model, _BARS)
    excess = tables.excess(model)
    charts = {}
    spreads = np.sqrt(deviation.variances / np.where(scores.any(axis=0), deviation.total_by_column, np.inf))
    reach = np.take_along_axis(np.abs(scores) + spreads, telling, axis=1)[shown].max(axis=1)
    for k, cluster_reach in zip(shown, reach, strict=True):
        columns = telling[k] if len(names) > _BARS or model.features.rules else np.arange(len(names))
        rows = np.arange(len(columns))
        marks: list[Mark] = []
        if model.features.rules:
            values = np.maximum(excess[k, columns], 0)
            x = number_axis("mean weight, above that in all documents", [0, values.max()])
            marks += [Line(segments(0 * rows, values), segments(rows, rows), BLUE, 11)]
        else:
            values = scores[k, columns]
            spread = spreads[k, columns]
            edge = max(cluster_reach, np.median(reach), 1)
            x = number_axis("standard deviations from the overall mean", [-edge, edge], ticks=7)
            whiskers = Line(segments(values - spread, values + spread), segments(rows, rows), BLUE)
            marks += [Line([0, 0], [-0.6, len(rows) - 0.4], INK, 1), whiskers, Dots(values, rows, BLUE, 9)]
        y = row_axis([names[column] for column in columns])
        charts[k] = Chart(f"cluster-{k}", f"Cluster {k}", x, y, marks, 400, 68 + 19 * len(rows))
    return charts


def categories(model: Clustering, shown: list[int]) -> list[Chart]:
    """Return the clusters' shares of the levels, for the categories that separate them best."""
    features = model.features
    if not features.categories:
        return []
    shares = tables.level_shares(model)
    rows = [*(f"Cluster {k}" for k in shown), "All"]
    charts = []
    for at in np.argsort(-tables.separation(model)[features.n_numbers :], kind="stable")[:_CATEGORIES].tolist():
        variable = features.categories[at][0]
        levels = variable.levels or ()
        peaks = np.where([level == OTHER for level in levels], -1, shares[at][shown].max(axis=0))
        kept = sorted(own for own in np.argsort(-peaks, kind="stable")[:_LEVELS].tolist() if peaks[own] >= 0)
        parts = [levels[own] for own in kept]
        n_ordered = sum(own < variable.n_ordered for own in kept)
        charts.append(
            stacked_bars(f"category-{at}", variable.title, rows, parts, shares[at][[*shown, -1]][:, kept], n_ordered)
        )
    return charts


def comparison(model: Clustering) -> list[Chart]:
    """Return a chart of each measure against the number of clusters."""
    if not model.comparison:
        return []
    (k, inertia, silhouette, harabasz, gap, error), best = np.array(model.trials, float).T, model.comparison.k
    measures = [
        ("inertia", "J, the spread within the clusters", "it can only fall: look for a bend", inertia, 0 * k),
        ("silhouette", "Silhouette", "higher is better", silhouette, 0 * k),
        ("calinski-harabasz", "Calinski–Harabasz", "higher is better", harabasz, 0 * k),
        ("gap", "Gap statistic", "above one cluster's; higher is better", gap, error),
    ]
    return [
        choice_chart(name, title, ("clusters", label), k[defined], values[defined], margins[defined], best)
        for name, title, label, values, margins in measures
        if (defined := ~np.isnan(values)).any()
    ]
