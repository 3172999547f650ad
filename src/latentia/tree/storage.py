"""A tree in a model file. docs/model-files.md lists what is kept."""

import numpy as np
from numpy.typing import NDArray

from latentia.core.arrays import FloatArray, IntArray
from latentia.core.errors import amount, whole_number
from latentia.data.frames import label_array
from latentia.data.schema import SCHEMA
from latentia.io.archive import Archive, finite, write_archive
from latentia.io.fields import TEXTS, Positional, Record, added, count, many, number, optional
from latentia.io.source import PathLike
from latentia.report.commands import stored_command
from latentia.tree.kernels.state import SCORE
from latentia.tree.learning.scoring import Bin, Confusion, Curves, ProbabilityScores, Residuals
from latentia.tree.learning.selection import Selection
from latentia.tree.learning.settings import LEAST_SQUARES, TreeSettings
from latentia.tree.learning.validation import Validation
from latentia.tree.model import TreeModel, n_levels
from latentia.tree.structure import TreeNodes

KIND = "tree"
_NODES = "parents", "attributes", "levels", "counts", "searched", "first_scores"
_MEASURES = "gain", "charge", "split", "threshold", "slack"
_HUGE = 1e300


def _label(saved: object) -> object:
    """JSON has made lists of tuples."""
    if isinstance(saved, dict):
        raise ValueError("a class is an object")
    return tuple(map(_label, saved)) if isinstance(saved, list) else saved


_SETTINGS = Record(
    TreeSettings,
    algorithm=str,
    max_depth=optional(count),
    min_samples_leaf=optional(number),
    reuse_numbers=optional(bool),
    prune=optional(bool),
    confidence=optional(number),
    min_weight_fraction_leaf=number,
    shrinkage=added(optional(number), 0.0),
)
_NUMBERS = many(number)
_BINS = many(Positional(Bin, weight=number, predicted=number, observed=number, deviation=number))
_CURVES = Record(Curves, label=count, auc=number, false_rates=_NUMBERS, true_rates=_NUMBERS, bins=_BINS)
_PROBABILITIES = optional(Record(ProbabilityScores, log_loss=number, baseline=number, curves=many(_CURVES)))
_RESIDUALS = Record(Residuals, rmse=number, mae=number, baseline=number, bins=_BINS)
_SELECTION = Record(
    Selection, n_folds=count, seed=count, leaves=many(count), losses=_NUMBERS, error=number, share=added(number, 1.0)
)
_MODEL = Record(
    TreeModel,
    schema=SCHEMA,
    classes=lambda stored: label_array(list(map(_label, stored))),
    binary=many(count),
    n_rows=lambda stored: whole_number(stored, "n_rows", 1),
    weighted=bool,
    target=str,
    notes=TEXTS,
    cautions=TEXTS,
    name=str,
    command=stored_command,
    settings=_SETTINGS,
    selection=added(optional(_SELECTION), None),
)


def _confusion_arrays(confusion: Confusion, prefix: str) -> dict[str, np.ndarray]:
    return {
        f"{prefix}_actual": confusion.actual,
        f"{prefix}_predicted": confusion.predicted,
        f"{prefix}_weights": confusion.weights,
    }


def save_tree(model: TreeModel, path: PathLike) -> None:
    """Write a model file."""
    tree, validation = model.tree, model.validation
    fields = _MODEL.write(model) | {"shrinkage": tree.shrinkage, "validation": None}
    arrays = {
        **{name: getattr(tree, name) for name in _NODES},
        **{f"score_{name}": tree.scores[name] for name in ("attribute", *_MEASURES)},
        "thresholds": np.nan_to_num(tree.thresholds),
        "class_weights": model.class_weights,
    }
    if tree.moments is not None:
        arrays |= {"means": tree.moments[:, 0].copy(), "variances": tree.moments[:, 1].copy()}
    if isinstance(model.training, Residuals):
        fields["training"] = _RESIDUALS.write(model.training)
    else:
        arrays |= _confusion_arrays(model.training, "training")
    if validation and isinstance(validation.judged, Residuals):
        residuals = _RESIDUALS.write(validation.judged)
        fields["validation"] = {"rmses": validation.fold_scores, "seed": validation.seed, "residuals": residuals}
    elif validation and isinstance(validation.judged, Confusion):
        scores = _PROBABILITIES.write(validation.probabilities)
        fields["validation"] = {"accuracies": validation.fold_scores, "seed": validation.seed, "probabilities": scores}
        arrays |= _confusion_arrays(validation.judged, "validation")
    write_archive(path, Archive(KIND, fields, arrays))


def _scores(archive: Archive, n_attributes: int) -> NDArray[np.void]:
    attributes = archive.array("score_attribute", "i", (None,), n_attributes)
    scores = np.empty(len(attributes), SCORE)
    scores["attribute"] = attributes
    for name, least in zip(_MEASURES, (0, -_HUGE, 1e-12, -_HUGE, 0), strict=True):
        scores[name] = archive.array(f"score_{name}", "f", attributes.shape, _HUGE, least)
    return scores


def _check_shape(tree: TreeNodes, levels: IntArray) -> None:
    """Raise unless the arrays are a tree whose branches fit its tests, and each test has its score."""
    parents = tree.parents
    is_test = tree.attributes >= 0
    ordered = parents[0] == -1 and (parents[1:] >= 0).all() and (np.diff(parents) >= 0).all()
    if not (ordered and (parents < np.arange(len(tree))).all()):
        raise ValueError("its nodes are not a tree")
    n_children = np.diff(tree.firsts)
    tested_levels = levels[tree.attributes]
    fitting = (
        ((n_children > 0) == is_test).all()
        and (n_children[is_test & (tested_levels == 0)] == 2).all()
        and (tree.levels[1:] < np.where(tested_levels > 0, tested_levels, 2)[parents[1:]]).all()
        and ((np.diff(tree.levels) > 0) | (np.diff(parents) > 0)).all()
    )
    if not fitting or tree.weights.min() <= 0:
        raise ValueError("its branches do not fit its tests")
    below = np.bincount(parents[1:], tree.weights[1:], len(tree))
    if not np.allclose(below[is_test], tree.weights[is_test], 1e-6, 0):
        raise ValueError("its counts do not add up")
    if tree.first_scores[0] or tree.first_scores[-1] != len(tree.scores) or (np.diff(tree.first_scores) < 0).any():
        raise ValueError("its scores do not add up")
    scored = np.repeat(np.arange(len(tree)), np.diff(tree.first_scores)) * len(levels) + tree.scores["attribute"]
    tested = (np.arange(len(tree)) * len(levels) + tree.attributes)[is_test]
    if (np.diff(scored) <= 0).any() or not np.isin(tested, scored).all():
        raise ValueError("its scores do not fit its tests")


def _moments(archive: Archive, size: int) -> FloatArray:
    means = archive.array("means", "f", (size,), _HUGE, -_HUGE)
    return np.column_stack([means, archive.array("variances", "f", (size,), _HUGE)]).astype(float)


def _tree(archive: Archive, levels: IntArray, k: int, is_regression: bool) -> TreeNodes:
    size = whole_number(len(archive.arrays["parents"]), "the number of nodes", 1)
    scores = _scores(archive, len(levels))
    attributes = archive.array("attributes", "i", (size,), len(levels), -1).astype(np.int64)
    thresholds = archive.array("thresholds", "f", (size,), _HUGE, -_HUGE).astype(float)
    tree = TreeNodes(
        parents=archive.array("parents", "i", (size,), size, -1).astype(np.int64),
        attributes=attributes,
        levels=archive.array("levels", "i", (size,), max(levels.max(), 2)).astype(np.int64),
        thresholds=np.where((attributes >= 0) & (levels[attributes] == 0), thresholds, np.nan),
        counts=archive.array("counts", "f", (size, k), _HUGE).astype(float),
        searched=archive.array("searched", "f", (size,), _HUGE).astype(float),
        first_scores=archive.array("first_scores", "i", (size + 1,), len(scores) + 1).astype(np.int64),
        scores=scores,
        moments=_moments(archive, size) if is_regression else None,
        shrinkage=float(amount(archive.fields.get("shrinkage", 0), "the shrinkage")),
    )
    _check_shape(tree, levels)
    return tree


def _confusion(archive: Archive, prefix: str, k: int) -> Confusion:
    weights = archive.array(f"{prefix}_weights", "f", (None,), _HUGE)
    if not weights.any():
        raise ValueError("it was judged on no rows")
    actual, predicted = (archive.array(f"{prefix}_{name}", "i", weights.shape, k) for name in ("actual", "predicted"))
    return Confusion(actual, predicted, weights)


def _validation(archive: Archive, k: int, is_regression: bool) -> Validation | None:
    if not (fields := archive.fields["validation"]):
        return None
    stored = fields["rmses" if is_regression else "accuracies"]
    fold_scores = tuple(finite(stored, whole_number(len(stored), "the number of folds", 2)).tolist())
    seed = whole_number(fields["seed"], "the seed", 0)
    if is_regression:
        return Validation(_RESIDUALS.read(fields["residuals"]), fold_scores, seed)
    scores = _PROBABILITIES.read(fields.get("probabilities"))
    if scores and any(own.label >= k or len(own.false_rates) != len(own.true_rates) for own in scores.curves):
        raise ValueError("its curves do not fit its classes")
    return Validation(_confusion(archive, "validation", k), fold_scores, seed, scores)


def from_archive(archive: Archive) -> TreeModel:
    """Rebuild a model, checking everything that a kernel would take on trust."""
    fields = archive.fields
    levels = np.array(n_levels(SCHEMA.read(fields["schema"])), np.int64)
    is_regression = _SETTINGS.read(fields["settings"]).algorithm == LEAST_SQUARES
    k = 1 if is_regression else len(fields["classes"])
    return _MODEL.read(
        fields,
        tree=_tree(archive, levels, k, is_regression),
        class_weights=archive.array("class_weights", "f", (k,), _HUGE),
        training=_RESIDUALS.read(fields["training"]) if is_regression else _confusion(archive, "training", k),
        validation=_validation(archive, k, is_regression),
    )
