"""A tree's results as tables and as JSON."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from latentia.core.arrays import FloatArray
from latentia.io.tidy import beside, json_rows
from latentia.tree.explaining import wording
from latentia.tree.learning.scoring import Confusion, ProbabilityScores, Residuals
from latentia.tree.model import TreeModel
from latentia.tree.sources import TreeRows

_MOST_CLASSES = 100  # for which a table has a column each


def _by_class(model: TreeModel, prefix: str, values: Callable[[], FloatArray]) -> dict[str, FloatArray]:
    if len(model.names) > _MOST_CLASSES:
        return {}
    return {f"{prefix}_{name}": column for name, column in zip(model.names, values().T, strict=True)}


def row_table(model: TreeModel, rows: TreeRows, threads: int) -> pd.DataFrame:
    """Return the input, with each row's number, or class and probabilities, and the node at which it stops."""
    predictor = model.predictor
    given = (rows.values, threads)
    added: dict[str, np.ndarray]
    if model.is_regression:
        added = {"predicted": predictor.numbers(*given), "node": predictor.ends(*given)}
    else:
        added = {
            "predicted": model.classes[predictor.labels(*given)],
            "probability": _rounded(predictor.certainties(*given)),
            "node": predictor.ends(*given),
            **_by_class(model, "p", lambda: _rounded(predictor.estimates(*given))),
        }
    return beside(pd.DataFrame() if rows.table is None else rows.table, pd.DataFrame(added))


def _rounded(probabilities: FloatArray) -> FloatArray:
    """Keep six decimals, unless that would make a certainty of what is none."""
    rounded = probabilities.round(6)
    return np.where(rounded % 1 == 0, probabilities.clip(0, 1), rounded)


def node_table(model: TreeModel) -> pd.DataFrame:
    """Return a row for each node."""
    tree = model.tree
    nodes = range(len(model.tree))
    columns = {
        "node": nodes,
        "parent": pd.array([None, *tree.parents[1:].tolist()], "Int64"),
        "depth": tree.depths,
        "condition": [wording.condition_text(model, node) for node in nodes],
        "attribute": np.array([*model.attributes, None], object)[tree.attributes],
        "threshold": tree.thresholds,
        "gain": [tree.gain(node) if tree.attributes[node] >= 0 else np.nan for node in nodes],
    }
    if tree.moments is not None:
        means, variances = tree.moments.T
        numbers = {
            "value": tree.estimates[:, 0],
            "support": tree.weights,
            "mean": means,
            "deviation": np.sqrt(variances),
        }
        return pd.DataFrame(columns | numbers)
    columns |= {
        "entropy": tree.impurities,
        "class": model.classes[tree.labels],
        "support": tree.weights,
        "accuracy": tree.accuracies,
    }
    return pd.DataFrame(columns | _by_class(model, "n", lambda: tree.counts) | {"probability": tree.certainties})


def gain_table(model: TreeModel, first: int, stop: int) -> pd.DataFrame:
    """Return a row for each attribute that could split each of a range of nodes."""
    tree = model.tree
    stop = min(stop, len(model.tree))
    scores = tree.scores[tree.first_scores[first] : tree.first_scores[stop]]
    nodes = np.repeat(np.arange(first, stop), np.diff(tree.first_scores[first : stop + 1]))
    is_number = np.array([variable.levels is None for variable in model.schema.variables])[scores["attribute"]]
    columns = {
        "node": nodes,
        "attribute": np.array(model.attributes, object)[scores["attribute"]],
        "threshold": np.where(is_number, scores["threshold"], np.nan),
        "gain": scores["gain"],
        "charge": scores["charge"],
        "split_information": scores["split"],
        "gain_ratio": (scores["gain"] - scores["charge"]) / scores["split"],
        "chosen": scores["attribute"] == tree.attributes[nodes],
    }
    return pd.DataFrame(columns).drop(columns=["split_information", "gain_ratio"] if model.is_regression else [])


def gain_cells(model: TreeModel, node: int, most: int | None = None) -> list[list[str]]:
    """Return a header and a node's best scores as text. The last cell is the attribute."""
    scores = model.tree.scores_at(node)
    by_ratio = model.settings.by_ratio
    ratios = (scores["gain"] - scores["charge"]) / scores["split"]
    chosen = scores["attribute"] == model.tree.attributes[node]
    columns = {"gain": scores["gain"]}
    if scores["charge"].any():
        columns["charge"] = scores["charge"]
    if by_ratio:
        columns |= {"split information": scores["split"], "gain ratio": ratios}
    cells = [[*columns, "attribute"]]
    for at in np.lexsort((-(ratios if by_ratio else scores["gain"] - scores["charge"]).round(9), ~chosen))[:most]:
        attribute = int(scores["attribute"][at])
        name = wording.attribute_text(model, attribute)
        if model.schema.variables[attribute].levels is None and attribute not in model.binary:
            name += f" at {wording.threshold_text(scores['threshold'][at], scores['slack'][at])}"
        if chosen[at]:
            name += " (chosen)"
        cells.append([*(f"{column[at]:.4f}" for column in columns.values()), name])
    return cells


def gain_heading(model: TreeModel, node: int) -> str:
    """Say what a node's scores were taken on, or that it has none."""
    tree = model.tree
    text = f"Node {node} ({wording.size_text(model, node)}) has "
    if tree.moments is None:
        text += f"entropy {tree.impurities[node]:.4f} bits."
    else:
        mean = wording.number_text(model, tree.moments[node, 0])
        deviation = wording.deviation_text(model, node)
        text += f"mean {mean} and standard deviation {deviation}."
    if not len(tree.scores_at(node)):
        if tree.impurities[node] > 0:
            return f"{text} No split is allowed or possible."
        return f"{text} It has one {'value' if model.is_regression else 'class'}."
    if model.is_regression:
        text += " A gain is the share of its variance that a test removes."
    if tree.is_raised(node):
        earlier = wording.amount_text(float(tree.searched[node]))
        return f"{text} The gains are those of the {earlier} that it had before pruning sent it more."
    return f"{text} No split was worth keeping." if tree.attributes[node] < 0 else text


def rule_table(model: TreeModel) -> pd.DataFrame:
    """Return a row for each leaf."""
    rules = wording.rules(model)
    supports = np.array([rule.support for rule in rules])
    columns: dict[str, Any] = {
        "node": [rule.node for rule in rules],
        "conditions": [" and ".join(rule.conditions) for rule in rules],
    }
    sizes = {"support": supports, "share": supports / model.tree.weights[0]}
    if model.is_regression:
        columns |= {"value": [rule.value for rule in rules], **sizes, "deviation": [rule.deviation for rule in rules]}
    else:
        columns |= {
            "class": [rule.label for rule in rules],
            **sizes,
            "accuracy": [rule.accuracy for rule in rules],
            "probability": [rule.probability for rule in rules],
        }
    return pd.DataFrame(columns)


def importance_table(model: TreeModel) -> pd.DataFrame:
    """Return a row for each attribute, the most important first."""
    size = len(model.attributes)
    tests = np.bincount(model.tree.attributes + 1, minlength=size + 1)[1:]
    table = pd.DataFrame({"attribute": model.attributes, "importance": model.tree.importances(size), "tests": tests})
    return table.sort_values("importance", ascending=False, kind="stable")


def confusion_table(model: TreeModel, confusion: Confusion) -> pd.DataFrame:
    """Return a row for each pair of a true and a predicted class that occurs."""
    names = np.array([*model.names, "(another)"], object)
    return pd.DataFrame(
        {"actual": names[confusion.actual], "predicted": names[confusion.predicted], "rows": confusion.weights}
    )


def json_label(label: object) -> object:
    """Return a class as JSON can hold it."""
    return label if isinstance(label, str | int | float) else str(label)


def gain_records(model: TreeModel, node: int) -> list[dict[str, Any]]:
    """Return a node's scores for JSON."""
    return json_rows(gain_table(model, node, node + 1).drop(columns="node"))


def _node_summary(model: TreeModel, node: int) -> dict[str, float]:
    if model.tree.moments is None:
        return {"entropy": float(model.tree.impurities[node])}
    mean, variance = model.tree.moments[node].tolist()
    return {"mean": mean, "deviation": math.sqrt(variance)}


def node_record(model: TreeModel, node: int) -> dict[str, Any]:
    """Return a node and its scores for JSON."""
    found: dict[str, Any] = {"node": node, "conditions": wording.conditions_of(model, [node])[0]}
    if model.is_regression:
        found["support"] = float(model.tree.weights[node])
    else:
        found["counts"] = model.tree.counts[node].tolist()
    return found | _node_summary(model, node) | {"gains": gain_records(model, node)}


def _rule_record(rule: wording.Rule) -> dict[str, object]:
    return {name: json_label(part) if name == "label" else part for name, part in vars(rule).items()}


def probability_record(scores: ProbabilityScores | None) -> dict[str, float | None]:
    """Return the log loss and the AUC for JSON."""
    return {"log_loss": scores.log_loss if scores else None, "auc": scores.auc if scores else None}


def residual_record(residuals: Residuals | None) -> dict[str, float | None]:
    """Return R² and the errors for JSON."""
    return {name: getattr(residuals, name) if residuals else None for name in ("r2", "rmse", "mae")}


def _quality(model: TreeModel) -> dict[str, Any]:
    """Return how good the tree is. A figure is cross-validated, unless its name says that it is of training."""
    training, validation = model.training, model.validation
    judged = validation and validation.judged
    held_out: dict[str, Any]
    if isinstance(training, Residuals):
        held_out = residual_record(judged if isinstance(judged, Residuals) else None)
        found = {"training_r2": training.r2, "training_rmse": training.rmse, "baseline_rmse": training.baseline}
    else:
        scores = validation.probabilities if validation else None
        held_out = {
            "accuracy": judged.accuracy if isinstance(judged, Confusion) else None,
            **probability_record(scores),
        }
        found = {
            "training_error": training.error,
            "baseline_accuracy": training.baseline,
            "baseline_log_loss": float(model.tree.impurities[0]) * math.log(2) if scores is None else scores.baseline,
        }
    folds = validation and {
        "folds": len(validation.fold_scores),
        **held_out,
        "standard_error": validation.standard_error,
    }
    return found | held_out | {"cross_validation": folds}


def as_json(model: TreeModel, most_rules: int | None = 1000) -> dict[str, Any]:
    """Return the tree, its quality and its rules for JSON."""
    tree = model.tree
    root = int(model.tree.attributes[0])
    threshold = None if np.isnan(tree.thresholds[0]) else float(tree.thresholds[0])
    return {
        "n_rows": model.n_rows,
        "target": model.target,
        "classes": None if model.is_regression else list(map(json_label, model.classes.tolist())),
        "algorithm": model.settings.algorithm,
        **_node_summary(model, 0),
        "root": {
            "attribute": model.attributes[root] if root >= 0 else None,
            "gain": tree.gain(0),
            "threshold": threshold,
        },
        "gains": gain_records(model, 0),
        "n_leaves": len(tree.leaves),
        "n_nodes": len(tree),
        "depth": int(tree.depths[-1]),
        "shrinkage": tree.shrinkage,
        **_quality(model),
        "importance": dict(zip(model.attributes, tree.importances(len(model.attributes)).tolist(), strict=True)),
        "rules": [_rule_record(rule) for rule in wording.rules(model, most_rules)],
        "notes": list(model.notes),
        "warnings": model.warnings,
    }
