"""The path that explains one prediction."""

from typing import Any

import numpy as np

from latentia.core.arrays import FloatArray
from latentia.tree.explaining import wording
from latentia.tree.model import TreeModel
from latentia.tree.predicting import UNSEEN, Values
from latentia.tree.structure import likeliest

_MOST_CLASSES = 5


def _distribution(model: TreeModel, shares: FloatArray) -> str:
    order = [at for at in np.argsort(-shares, kind="stable")[:_MOST_CLASSES].tolist() if shares[at] > 0]
    return ", ".join(f"{wording.class_text(model, at)}: {wording.share_text(shares[at])}" for at in order)


def _standing(model: TreeModel, node: int) -> str:
    if model.is_regression:
        answer = f"about {wording.answer_text(model, node)}"
    else:
        answer = _distribution(model, model.tree.estimates[node])
    return f"node {node}, {wording.size_text(model, node)} ({answer})"


def _step(model: TreeModel, node: int, row: list[float]) -> str:
    attribute = model.tree.attributes[model.tree.parents[node]]
    sign, value = wording.branch(model, node)
    if sign != "=":
        value = f"{row[attribute]:.15g}, {'above' if sign == '>' else 'at most'} {value}"
    elif attribute in model.binary:
        value = f"{row[attribute]:.15g}"
    return f"{wording.attribute_text(model, attribute)} is {value}: {_standing(model, node)}."


def _halt(model: TreeModel, node: int, row: list[float]) -> str:
    """Say why a row does not go down one branch of a node."""
    attribute = model.tree.attributes[node]
    name = wording.attribute_text(model, attribute)
    levels = model.schema.variables[attribute].levels
    if not levels or row[attribute] == -1:
        return f"{name} is missing, so the row goes down every branch, in the shares that the training rows did."
    level = "a new level" if row[attribute] == UNSEEN else wording.one_line(levels[int(row[attribute])])
    answer = "number" if model.is_regression else "distribution"
    return f"{name} is {level}, which no training row had here, so this node's {answer} is used."


def explain(model: TreeModel, values: Values, at: int) -> dict[str, Any]:
    """Return a row's nodes, a sentence for each step, and its probabilities and class, or its number."""
    one: Values = values[at : at + 1] if isinstance(values, np.ndarray) else [column[at : at + 1] for column in values]
    row = one[0].tolist() if isinstance(one, np.ndarray) else [column[0].item() for column in one]
    end = int(model.predictor.ends(one)[0])
    shares = model.predictor.estimates(one)
    nodes = model.tree.path(end)
    steps = [f"Start at {_standing(model, 0)}.", *(_step(model, node, row) for node in nodes)]
    if model.tree.attributes[end] >= 0:
        steps.append(_halt(model, end, row))
    subject = wording.subject_text(model)
    if model.is_regression:
        steps.append(f"So {subject} is about {wording.number_text(model, shares[0, 0])}.")
        return {"nodes": [0, *nodes], "steps": steps, "value": float(shares[0, 0])}
    label = int(likeliest(shares)[0])
    steps.append(f"So {subject} is {wording.class_text(model, label)} ({_distribution(model, shares[0])}).")
    return {
        "nodes": [0, *nodes],
        "steps": steps,
        "probabilities": shares[0].tolist(),
        "label": model.classes.tolist()[label],
    }
