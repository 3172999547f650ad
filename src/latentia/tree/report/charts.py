"""The charts of a tree's report. Each is None where the model has nothing to show."""

import numpy as np

from latentia.core.arrays import FloatArray
from latentia.report.charts import (
    BLUE,
    RED,
    Axis,
    Chart,
    Dots,
    Line,
    Mark,
    colour_of,
    number_axis,
    row_axis,
    segments,
    share_axis,
)
from latentia.tree.explaining import tables, wording
from latentia.tree.learning.scoring import Curves, Residuals
from latentia.tree.model import TreeModel

_ATTRIBUTES, _CURVES = 20, 6
_GUIDE = "#b4bbc3"
_WIDTH, _HEIGHT = 440, 330
_Z = 1.96


def importance(model: TreeModel) -> Chart | None:
    """Return a bar for each attribute that the tree tests."""
    table = tables.importance_table(model).query("importance > 0")[:_ATTRIBUTES]
    if not len(table):
        return None
    shares = table["importance"].to_numpy()
    places = np.arange(len(table))
    names = [wording.attribute_text(model, at) for at in table.index]
    bars = Line(segments(0 * shares, shares), segments(places, places), BLUE, 13)
    title = f"Share of the {'variance' if model.is_regression else 'entropy'} that the tree removes"
    return Chart("importance", title, share_axis("", shares.max()), row_axis(names), [bars], 440, 52 + 21 * len(names))


def _curves(model: TreeModel) -> tuple[list[Curves], str]:
    """Return the curves of the commonest classes, and what a title must add if there are others."""
    scores = model.validation and model.validation.probabilities
    curves = sorted(scores.curves, key=lambda own: -model.tree.counts[0, own.label]) if scores else []
    return curves[:_CURVES], f", for the {_CURVES} commonest classes" if len(curves) > _CURVES else ""


def roc(model: TreeModel) -> Chart | None:
    """Return each class's ROC curve."""
    curves, selection = _curves(model)
    if not curves:
        return None
    marks = [Line([0, 1], [0, 1], _GUIDE, 1)]
    for own in curves:
        label = f"{wording.class_text(model, own.label, 24)} (AUC {own.auc:.3f})"
        marks.append(Line(own.false_rates, own.true_rates, colour_of(own.label), label=label))
    axes = share_axis("other rows taken for the class", 1), share_axis("rows of the class found", 1)
    return Chart("roc", f"ROC curve{selection}", *axes, marks, _WIDTH, _HEIGHT)


def _wilson(shares: FloatArray, sizes: FloatArray) -> tuple[FloatArray, FloatArray]:
    middle = shares * sizes + _Z**2 / 2
    margin = _Z * np.sqrt(np.maximum(shares * (1 - shares), 0) * sizes + _Z**2 / 4)
    return (middle - margin) / (sizes + _Z**2), (middle + margin) / (sizes + _Z**2)


def _number_calibration(model: TreeModel, residuals: Residuals) -> Chart:
    _, predicted, observed, deviations = np.array(residuals.bins).reshape(-1, 4).T
    low, high = observed - deviations, observed + deviations
    subject = wording.one_line(wording.subject_text(model), 40)
    x = number_axis(f"predicted {subject}", np.concatenate([low, high, predicted]), ticks=6)
    marks: list[Mark] = [
        Line([x.low, x.high], [x.low, x.high], _GUIDE, 1),
        Line(segments(predicted, predicted), segments(low, high), width=1.2),
        Dots(predicted, observed, size=7),
    ]
    return Chart("calibration", "Calibration", x, x._replace(label=f"true {subject}"), marks, _WIDTH, _HEIGHT)


def calibration(model: TreeModel) -> Chart | None:
    """Return what came true against what was predicted."""
    if model.validation and isinstance(model.validation.judged, Residuals) and model.validation.judged.bins:
        return _number_calibration(model, model.validation.judged)
    curves, selection = _curves(model)
    if not curves:
        return None
    marks: list[Mark] = [Line([0, 1], [0, 1], _GUIDE, 1)]
    for own in curves:
        sizes, predicted, observed, _ = np.array(own.bins).reshape(-1, 4).T
        colour = colour_of(own.label)
        marks.append(Line(segments(predicted, predicted), segments(*_wilson(observed, sizes)), colour, 1))
        marks.append(Dots(predicted, observed, colour, 7, label=wording.class_text(model, own.label, 24)))
    axes = share_axis("predicted probability", 1), share_axis("rows that had the class", 1)
    return Chart("calibration", f"Calibration{selection}", *axes, marks, _WIDTH, _HEIGHT)


def sizes(model: TreeModel) -> Chart | None:
    """Return the cross-validated loss of each pruning, against its leaves on a scale of logarithms."""
    selection = model.selection
    if not selection or len(selection.leaves) < 2:
        return None
    leaves, losses = np.array(selection.leaves), np.array(selection.losses)
    places = np.log10(leaves)
    steps = (1, 2, 5) if leaves[-1] < 2000 else (1,)
    rounds = [step * 10**power for power in range(10) for step in steps if step * 10**power <= leaves[-1]]
    x = Axis("leaves", -0.04 * places[-1], 1.04 * places[-1], [(np.log10(own), f"{own:,}") for own in rounds])
    limit = losses.min() + selection.error
    kept = leaves == len(model.tree.leaves)
    marks: list[Mark] = [
        Line([x.low, x.high], [limit, limit], _GUIDE, 1.2),
        Line(places, losses),
        Dots(places[kept], losses[kept], RED, 10, label="this tree"),
    ]
    label = "squared error, as a share of the variance" if model.is_regression else "log loss"
    return Chart("sizes", "Cross-validated loss by size", x, number_axis(label, np.append(losses, limit)), marks)
