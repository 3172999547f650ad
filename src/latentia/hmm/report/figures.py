"""The charts of what the states emit, of the covariates' effects, and of a panel's waves."""

import numpy as np

from latentia.emissions.items import Item
from latentia.emissions.registry import (
    CATEGORICAL,
)
from latentia.hmm.learning.transitions import transition_matrices
from latentia.hmm.model import Decoded, HiddenMarkovModel
from latentia.hmm.reading.steps import StepCovariates
from latentia.hmm.waves import Waves
from latentia.io.dates import Times
from latentia.io.tidy import cell_text
from latentia.report.charts import (
    Chart,
    Dots,
    Line,
    Mark,
    colour_of,
    number_axis,
    row_axis,
    segments,
    share_axis,
    time_axis,
)
from latentia.wording import abridged, shorten

MOST_SYMBOLS = 12  # that get a row of a chart each
_COVARIATES, _MOVES, _SAMPLE = 6, 6, 300


def state_title(model: HiddenMarkovModel, k: int) -> str:
    """Return what a chart calls a state."""
    return abridged(model.names, 24)[k] if model.states.dtype == object else f"State {model.names[k]}"


def _densities(model: HiddenMarkovModel, item: Item, shown: list[int], number: int) -> Chart:
    assert item.numeric is not None
    means, variances, log_density, counts = item.numeric
    spreads = np.sqrt(variances[shown]) + (0.3 if counts else 0)
    x = np.unique(means[shown] + spreads * np.linspace(-3.5, 3.5, 57)[:, None])
    if counts:
        x = np.unique(np.maximum(x.round(), 0))
    logs = log_density(x[:, None])[:, shown]
    heights = np.exp(np.minimum(logs, 0) if counts else logs)  # rounding must not lift a huge count's above 1
    marks: list[Mark] = [
        Line(x, heights[:, at], colour_of(at), label=state_title(model, k)) for at, k in enumerate(shown)
    ]
    y = number_axis("probability" if counts else "density", [0, heights.max()])
    title = "" if item.name == "0" and len(model.items) == 1 else item.title
    return Chart(f"emission-{number}", title, number_axis("", x), y, marks, 400)


def emissions(model: HiddenMarkovModel, shown: list[int]) -> list[Chart]:
    """Return a chart of densities for each column of numbers, and for a lone column of symbols one for each state."""
    charts = [_densities(model, item, shown, at) for at, item in enumerate(model.items[:MOST_SYMBOLS]) if item.numeric]
    if model.observed.distributions != (CATEGORICAL,):
        return charts
    item = model.items[0]
    few = len(model.items[0].rows) <= MOST_SYMBOLS
    for at, k in enumerate(shown):
        best = np.arange(len(item.rows)) if few else np.argsort(-item.values[:, k], kind="stable")[:8]
        values = item.values[best, k]
        rows = np.arange(len(best))
        bars = Line(segments(0 * rows, values), segments(rows, rows), colour_of(at), 12)
        x = share_axis("", item.values.max() if few else values.max())
        y = row_axis([item.rows[level] for level in best])
        charts.append(Chart(f"state-{k}", state_title(model, k), x, y, [bars], 400, 52 + 20 * len(best)))
    return charts


def _effect(model: HiddenMarkovModel, covariates: StepCovariates, place: int, moves: list[tuple[int, int]]) -> Chart:
    """Set one covariate to each of its values at a sample of the steps, and average the moves' probabilities."""
    assert model.parameters.coefficients is not None
    covariate = covariates.design.covariates[place]
    levels = covariate.variable.levels
    grid = np.arange(min(len(levels), MOST_SYMBOLS)) if levels else np.unique(covariates.values[:, place])
    grid = grid[~np.isnan(grid)]
    if len(grid) > MOST_SYMBOLS:
        grid = np.linspace(grid[0], grid[-1], 40)
    values = covariates.values[np.random.default_rng(0).choice(covariates.kinds, _SAMPLE)]
    curves = []
    for value in grid:
        values[:, place] = value
        matrix = covariates.design.matrix(values)
        curves.append(transition_matrices(matrix, model.parameters.coefficients, model.transition > 0).mean(axis=0))
    chances = np.array([[curve[move] for curve in curves] for move in moves])
    names = abridged(model.names, 12)
    labels = [f"{names[source]} to {names[target]}" for source, target in moves]
    title = covariate.variable.title
    shares = share_axis("probability of the move", chances.max())
    if levels:
        rows = row_axis(levels[:MOST_SYMBOLS])
        dots: list[Mark] = [Dots(own, grid, colour_of(at), 9, 0.85, labels[at]) for at, own in enumerate(chances)]
        return Chart(f"covariate-{place}", title, shares, rows, dots, 400, 90 + 24 * len(grid))
    x = time_axis(Times("", np.asarray(grid, float), True), grid) if covariate.are_dates else number_axis("", grid)
    if len(grid) == 2 and not covariate.are_dates:
        x = x._replace(ticks=[(value, f"{value:g}") for value in grid.tolist()])
    lines: list[Mark] = [Line(grid, own, colour_of(at), label=labels[at]) for at, own in enumerate(chances)]
    return Chart(f"covariate-{place}", title, x, shares, lines, 400)


def covariate_effects(model: HiddenMarkovModel, covariates: StepCovariates) -> list[Chart]:
    """Return, for each of the first covariates, how the commonest moves change with it."""
    flows = model.occupancy[:, None] * model.transition * ~np.eye(model.k, dtype=bool)
    commonest = np.argsort(-flows, axis=None, kind="stable")[:_MOVES]
    moves = sorted(divmod(at, model.k) for at in commonest.tolist() if flows.flat[at] > 0)
    if not moves:
        return []
    known = np.flatnonzero(~np.isnan(covariates.values).all(axis=0))
    return [_effect(model, covariates, place, moves) for place in known[:_COVARIATES].tolist()]


def wave_shares(model: HiddenMarkovModel, decoded: Decoded, waves: Waves, shown: list[int]) -> Chart:
    """Return each state's share of a panel over its waves."""
    order = decoded.sequences.order
    shares = waves.shares(decoded)[:, shown]
    x = waves.times
    if order.times and order.has_whole_times:
        axis = time_axis(order.times, x)
    else:
        x = np.arange(len(x), dtype=float)
        ticks = [(at, shorten(cell_text(waves.labels[at]), 12)) for at in range(0, len(x), len(x) // 8 + 1)]
        axis = number_axis("wave" if order.times else "step", x)._replace(ticks=ticks)
    marks: list[Mark] = [
        Line(x, shares[:, at], colour_of(at), label=state_title(model, k)) for at, k in enumerate(shown)
    ]
    return Chart("waves", "Each state's share, by wave", axis, share_axis("", shares.max()), marks, 640, 280)
