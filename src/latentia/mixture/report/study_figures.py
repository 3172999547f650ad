"""The charts of a mixture's covariates and outcomes."""

import numpy as np
import scipy

from latentia.core.arrays import FloatArray
from latentia.inference.regression import log_probabilities
from latentia.inference.uncertainty import normal_interval
from latentia.io.dates import Times
from latentia.mixture.model import Mixture
from latentia.mixture.report.figures import class_title, colours
from latentia.mixture.study_tables import outcome_intervals
from latentia.report.charts import Band, Chart, Dots, Line, Mark, number_axis, row_axis, segments, share_axis, time_axis
from latentia.wording import shorten

_CHARTS, _LEVELS, _POINTS = 8, 20, 50


def priors_along(model: Mixture, place: int, values: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return the (values, classes) probabilities along one covariate, with the others at their averages.

    The ends of their 95% intervals follow, by the delta method on the log odds. They are NaN if the model has none.
    """
    design, coefficients = model.features.design, model.parameters.coefficients
    assert design is not None and coefficients is not None
    rows = np.full((len(values), len(design.covariates)), np.nan)
    rows[:, place] = values
    matrix = design.matrix(rows)
    logs = log_probabilities(matrix, coefficients)
    priors = np.exp(logs)
    if model.study.errors is None or model.study.errors.covariance is None:
        return priors, np.full_like(priors, np.nan), np.full_like(priors, np.nan)
    is_own = np.eye(model.k, dtype=bool)
    others = np.where(is_own, -np.inf, logs[:, None])  # (values, class, any other class)
    by_score = is_own - scipy.special.softmax(others, axis=2)
    jacobian = np.einsum("vkj,vc->vkjc", by_score[..., 1:], matrix).reshape(*priors.shape, -1)
    variances = (jacobian @ model.study.errors.covariance * jacobian).sum(axis=2)
    low, high = normal_interval(logs - scipy.special.logsumexp(others, axis=2), np.sqrt(np.maximum(variances, 0)))
    return priors, scipy.special.expit(low), scipy.special.expit(high)


def covariate_charts(model: Mixture, shown: list[int]) -> list[Chart]:
    """Return each class's probability along each covariate."""
    design = model.features.design
    charts = []
    for place, covariate in enumerate(design.covariates[:_CHARTS] if design and model.k > 1 else ()):
        levels = covariate.variable.levels
        name = f"covariate-{place}"
        title = f"Classes by {covariate.variable.title}"
        first, last = model.features.spans[place]
        values = np.arange(len(levels), dtype=float)[:_LEVELS] if levels else np.linspace(first, last, _POINTS)
        priors, low, high = priors_along(model, place, values)
        shares = share_axis("probability of the class", np.fmax(priors, high)[:, shown].max())
        marks: list[Mark] = []
        for at, (k, colour) in enumerate(colours(shown).items()):
            if levels:
                rows = values + 0.7 * (at - (len(shown) - 1) / 2) / len(shown)  # equal values stay in sight
                marks.append(Line(segments(low[:, k], high[:, k]), segments(rows, rows), colour, 1.5))
                marks.append(Dots(priors[:, k], rows, colour, 9, label=class_title(model, k)))
            else:
                marks.insert(0, Band(values, low[:, k], high[:, k], colour, 0.13))  # under all lines
                marks.append(Line(values, priors[:, k], colour, label=class_title(model, k)))
        if levels:
            height = 70 + max(30, 14 * min(len(shown), 6)) * len(values)
            charts.append(Chart(name, title, shares, row_axis(levels[:_LEVELS]), marks, 400, height))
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
