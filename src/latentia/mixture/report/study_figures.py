"""The charts of a mixture's covariates and outcomes."""

import numpy as np

from latentia.core.arrays import FloatArray
from latentia.inference.regression import log_probabilities
from latentia.io.dates import Times
from latentia.mixture.model import Mixture
from latentia.mixture.report.figures import class_title, colours
from latentia.mixture.study_tables import outcome_intervals
from latentia.report.charts import Chart, Dots, Line, Mark, number_axis, row_axis, share_axis, time_axis
from latentia.wording import shorten

_CHARTS, _LEVELS, _POINTS = 8, 20, 50


def _priors(model: Mixture, place: int, values: FloatArray) -> FloatArray:
    """Return the classes' probabilities at these values of one covariate, with the others at their averages."""
    design, coefficients = model.features.design, model.parameters.coefficients
    assert design is not None and coefficients is not None
    rows = np.full((len(values), len(design.covariates)), np.nan)
    rows[:, place] = values
    return np.exp(log_probabilities(design.matrix(rows), coefficients))


def covariate_charts(model: Mixture, shown: list[int]) -> list[Chart]:
    """Return each class's probability along each covariate."""
    design = model.features.design
    charts = []
    for place, covariate in enumerate(design.covariates[:_CHARTS] if design and model.k > 1 else ()):
        levels = covariate.variable.levels
        name = f"covariate-{place}"
        title = f"Classes by {covariate.variable.title}"
        low, high = model.features.spans[place]
        values = np.arange(len(levels), dtype=float)[:_LEVELS] if levels else np.linspace(low, high, _POINTS)
        priors = _priors(model, place, values)
        shares = share_axis("probability of the class", priors[:, shown].max())
        marks: list[Mark] = []
        for at, (k, colour) in enumerate(colours(shown).items()):
            if levels:
                rows = values + 0.5 * (at - (len(shown) - 1) / 2) / len(shown)  # equal values stay in sight
                marks.append(Dots(priors[:, k], rows, colour, 9, label=class_title(model, k)))
            else:
                marks.append(Line(values, priors[:, k], colour, label=class_title(model, k)))
        if levels:
            charts.append(Chart(name, title, shares, row_axis(levels[:_LEVELS]), marks, 400, 70 + 30 * len(values)))
        else:
            x = time_axis(Times(shorten(covariate.name, 40), values, covariate.are_dates), values)
            charts.append(Chart(name, title, x, shares, marks, 400))
    return charts


def outcome_charts(model: Mixture, shown: list[int]) -> list[Chart]:
    """Return each class's estimate and interval, for outcomes that are numbers or have two levels."""
    charts = []
    simple = [outcome for outcome in model.study.outcomes if len(outcome.estimates) <= 2]
    for number, outcome in enumerate(simple[:_CHARTS]):
        estimates = outcome.estimates[-1, shown]
        ends = np.array([end[-1, shown] for end in outcome_intervals(outcome)])
        ends[~np.isfinite(ends)] = np.nan
        marks: list[Mark] = []
        for row, colour in enumerate(colours(shown).values()):
            marks += [Line(ends[:, row], [row, row], colour, 2.5), Dots([estimates[row]], [row], colour, 9)]
        reach = np.append(estimates, ends[np.isfinite(ends)])
        levels = outcome.variable.levels
        x = (
            share_axis(f"probability of {shorten(levels[-1], 30)}", reach.max())
            if levels
            else number_axis("mean", reach)
        )
        y = row_axis([class_title(model, k) for k in shown])
        title = outcome.variable.title
        charts.append(Chart(f"outcome-{number}", title, x, y, marks, 400, 70 + 24 * len(shown)))
    return charts
