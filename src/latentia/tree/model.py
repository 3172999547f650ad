"""A fitted tree with the names of its attributes and classes, and making one from rows."""

import dataclasses
import functools
from collections.abc import Mapping
from typing import Any

import numpy as np

from latentia.core.arrays import FloatArray, IntArray
from latentia.core.errors import InputError, amount, nearest, whole_number
from latentia.core.parameters import parameter
from latentia.data.known import Known
from latentia.data.levels import level_text
from latentia.data.schema import Schema
from latentia.tree.kernels.state import Columns
from latentia.tree.learning.coding import code_columns
from latentia.tree.learning.data import TrainingData
from latentia.tree.learning.scoring import Confusion, Residuals
from latentia.tree.learning.selection import Selection, learn_tree
from latentia.tree.learning.settings import TreeSettings
from latentia.tree.learning.validation import Validation, ValidationSettings, cross_validate
from latentia.tree.predicting import UNSEEN, Predictor
from latentia.tree.sources import Measured, TreeRows
from latentia.tree.structure import TreeNodes
from latentia.wording import counted, figure, listed, percent

ClassWeight = Mapping[Any, float] | str | None

_NEGLIGIBLE = 1e-30  # of the greatest weight; shares of less could underflow


def n_levels(schema: Schema) -> list[int]:
    """Return each attribute's number of levels, or 0 for a number."""
    return [len(variable.levels or ()) for variable in schema.variables]


def _places(classes: np.ndarray) -> dict[object, int]:
    """Return each class's number, by its label and by its name."""
    labels = classes.tolist()
    return {key: at for keys in (map(level_text, labels), labels) for at, key in enumerate(keys)}


@dataclasses.dataclass(frozen=True, eq=False)
class TreeModel:
    """A tree, with what is known about how it was grown."""

    schema: Schema
    settings: TreeSettings
    tree: TreeNodes
    classes: np.ndarray  # none in a regression
    class_weights: FloatArray
    binary: tuple[int, ...]  # the attributes that are numbers, but only ever 0 or 1
    n_rows: int
    weighted: bool  # a node's weight is not its number of rows
    training: Confusion | Residuals
    validation: Validation | None = None
    selection: Selection | None = None
    target: str = ""
    notes: tuple[str, ...] = ()
    cautions: tuple[str, ...] = ()  # about the input
    name: str = ""
    command: str = ""

    @property
    def is_regression(self) -> bool:
        """Whether the target is a number."""
        return self.tree.moments is not None

    @functools.cached_property
    def predictor(self) -> Predictor:
        """What gives rows their classes or numbers."""
        return Predictor(self.tree, n_levels(self.schema))

    @functools.cached_property
    def names(self) -> list[str]:
        """The classes as text."""
        return list(map(level_text, self.classes.tolist()))

    @property
    def attributes(self) -> list[str]:
        """The attributes' names."""
        return [variable.name for variable in self.schema.variables]

    @functools.cached_property
    def plain_width(self) -> int | None:
        """The number of columns, if all are attributes and numbers, so that a matrix needs no preparing."""
        is_plain = len(self.schema.columns) == len(self.schema.variables) and not any(n_levels(self.schema))
        return len(self.schema.columns) if is_plain and not (self.schema.missing or self.schema.boxes) else None

    @property
    def warnings(self) -> list[str]:
        """What a reader must be told."""
        found = list(self.cautions)
        judged = self.validation and self.validation.judged
        if self.is_regression:
            if not self.tree.impurities[0]:
                found.append(
                    f"Every row has the one value {figure(self.tree.estimates[0, 0])}, so there is nothing to learn."
                )
            elif isinstance(judged, Residuals) and judged.r2 <= 0:
                found.append("On rows that it has not seen, the tree is no better than always answering with the mean.")
        elif np.count_nonzero(self.tree.counts[0]) == 1:
            found.append(
                f"Every row has the one class {self.names[self.tree.labels[0]]!r}, so there is nothing to learn."
            )
        elif isinstance(judged, Confusion) and judged.accuracy <= judged.baseline and (self.class_weights == 1).all():
            scores = self.validation and self.validation.probabilities
            found.append(
                f"On rows that it has not seen, the tree is right for {percent(judged.accuracy)}: no better than "
                f"always answering with the commonest class ({percent(judged.baseline)})."
                + (" Its probabilities do tell the rows apart." if scores and scores.are_informative else "")
            )
        return found

    def node(self, number: object) -> int:
        """Return the number of a node that the user asks for."""
        return whole_number(number, "The node", 0, len(self.tree) - 1)

    def matched(self, known: Known) -> Known:
        """Number other rows' classes as the model's are. One that it does not know is `UNSEEN`."""
        places = _places(self.classes)
        numbers = [places.get(label, places.get(level_text(label), UNSEEN)) for label in known.classes.tolist()]
        labels = np.array([*numbers, -1], np.int32)[known.labels]
        if not known.weights[labels != -1].any():
            raise InputError("Every row that has a class has a weight of zero.")
        return known._replace(classes=self.classes, labels=labels)

    def validated(self, rows: TreeRows, truth: Known | Measured, plan: ValidationSettings) -> "TreeModel":
        """Return the model with a cross-validation of its settings on these rows."""
        if isinstance(truth, Known) and truth.labels.max() < 0:
            raise InputError(f"No row of the data has one of the tree's classes, {listed(self.names)}.")
        data, weights = _training_data(self.schema, rows, truth, self.class_weights, plan.threads)
        return dataclasses.replace(self, validation=cross_validate(data, weights, self.settings, plan))


def _class_weights(given: ClassWeight, known: Known) -> FloatArray:
    weights = np.ones(len(known.classes))
    names = list(map(level_text, known.classes.tolist()))
    if isinstance(given, str) and given == "balanced":
        totals = np.bincount(known.labels + 1, known.weights, len(names) + 1)[1:]
        return np.divide(totals.sum() / max(np.count_nonzero(totals), 1), totals, out=weights, where=totals > 0)
    if given is not None and not isinstance(given, Mapping):
        raise InputError(f"class_weight must be None, 'balanced' or a dict from class to weight, not {given!r}.")
    places = _places(known.classes)
    given = given or {}
    for label, weight in given.items():
        if label in places:
            weights[places[label]] = amount(weight, f"The weight of class {label!r}")
        elif len({places[key] for key in given if key in places}) < len(names):  # else a fold may just lack it
            raise InputError(
                f"{parameter('class_weight')}: there is no class {label!r}.{nearest(str(label), names)} "
                f"The classes are {listed(names)}."
            )
    return weights


def _training_data(
    schema: Schema, rows: TreeRows, truth: Known | Measured, class_weights: FloatArray, threads: int
) -> tuple[TrainingData, FloatArray]:
    """Return the coded table, and the rows' weights, which are 0 for those that a tree cannot learn from."""
    labels: IntArray
    if isinstance(truth, Measured):
        labels = -np.isnan(truth.numbers).astype(np.int32)
        numbers = np.require(truth.numbers, float, ["C", "W", "A"])
    else:
        labels, numbers = truth.labels, None
    weights = np.where(labels >= 0, truth.weights * class_weights[np.maximum(labels, 0)], 0)
    if weights.max() < _NEGLIGIBLE:
        raise InputError(
            "Every row that has a target has a weight of zero, or next to it. There is nothing to learn from."
        )
    values = list(rows.values)
    columns = code_columns(values, n_levels(schema), labels, len(class_weights), threads)
    data = TrainingData(columns, values, labels, class_weights, numbers)
    return data, np.where(weights > _NEGLIGIBLE * weights.max(), truth.weights, 0.0)


def _binary(columns: Columns) -> tuple[int, ...]:
    def is_binary(at: int) -> bool:
        values = columns.values[columns.starts[at] :][: columns.first_gaps[at]]
        return len(values) > 1 and values[0] == 0 and values[-1] == 1 and not (values % 1).any()

    return tuple(filter(is_binary, np.flatnonzero(columns.levels == 0).tolist()))


def _cautions(data: TrainingData, weights: FloatArray, settings: TreeSettings) -> list[str]:
    found = []
    used = weights[weights > 0]
    if lacking := int((data.labels < 0).sum()):
        lacked = "class" if data.numbers is None else "target"
        found.append(f"Left out {counted(lacking, 'row')} with no {lacked}, of {len(weights):,}.")
    if used.mean() < 0.5 and (settings.prunes or settings.least_leaf):
        found.append(
            f"The weights count as rows, and these {len(used):,} add up to only {used.sum():.3g}, so the tree stays "
            "small. Multiply them to a mean of 1 if they are only relative."
        )
    return found


def fit_model(
    schema: Schema,
    rows: TreeRows,
    truth: Known | Measured,
    settings: TreeSettings,
    class_weight: ClassWeight,
    plan: ValidationSettings,
) -> TreeModel:
    """Grow the tree of the rows that have a target, and judge it."""
    class_weights = _class_weights(class_weight, truth) if isinstance(truth, Known) else np.ones(1)
    data, weights = _training_data(schema, rows, truth, class_weights, plan.threads)
    tree, selection = learn_tree(data, weights, settings, plan.seed, plan.threads)
    predictor = Predictor(tree, data.levels)
    training: Confusion | Residuals
    if isinstance(truth, Known):
        training = Confusion.of(truth, predictor.labels(data.values, plan.threads))
    else:
        training = Residuals.of(truth.numbers, predictor.numbers(data.values, plan.threads), weights)
    grown_with = data.weighted(weights)
    return TreeModel(
        schema=schema,
        settings=settings,
        tree=tree,
        classes=truth.classes if isinstance(truth, Known) else np.zeros(0),
        class_weights=class_weights,
        binary=_binary(data.columns),
        n_rows=int(np.count_nonzero(weights)),
        weighted=bool(((grown_with != 0) & (grown_with != 1)).any()),
        training=training,
        validation=cross_validate(data, weights, settings, plan) if plan.folds else None,
        selection=selection,
        target=truth.target,
        notes=tuple(rows.notes),
        cautions=(*rows.warnings, *_cautions(data, grown_with, settings)),
        name=rows.name,
    )
