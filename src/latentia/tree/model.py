"""A fitted tree with the names of its attributes and classes, and making one from rows."""

import dataclasses
import functools
from collections.abc import Mapping
from typing import Any

import numpy as np

from latentia.core.arrays import FloatArray
from latentia.core.errors import InputError, amount, nearest, whole_number
from latentia.core.parameters import parameter
from latentia.data.known import Known
from latentia.data.levels import level_text
from latentia.data.schema import Schema
from latentia.tree.kernels.state import Columns
from latentia.tree.learning.coding import code_columns
from latentia.tree.learning.growing import TreeSettings, grow_tree
from latentia.tree.learning.validation import Confusion, Validation, ValidationSettings, cross_validate
from latentia.tree.predicting import UNSEEN, Predictor
from latentia.tree.sources import TreeRows
from latentia.tree.structure import TreeNodes
from latentia.wording import counted, listed, percent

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
    classes: np.ndarray
    class_weights: FloatArray
    binary: tuple[int, ...]  # the attributes that are numbers, but only ever 0 or 1
    n_rows: int
    weighted: bool  # a node's weight is not its number of rows
    training: Confusion
    validation: Validation | None = None
    target: str = ""
    notes: tuple[str, ...] = ()
    cautions: tuple[str, ...] = ()  # about the input
    name: str = ""
    command: str = ""

    @functools.cached_property
    def predictor(self) -> Predictor:
        """What gives rows their classes."""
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
        judged = self.validation and self.validation.confusion
        if np.count_nonzero(self.tree.counts[0]) == 1:
            found.append(
                f"Every row has the one class {self.names[self.tree.labels[0]]!r}, so there is nothing to learn."
            )
        elif judged and judged.accuracy <= judged.baseline and (self.class_weights == 1).all():
            found.append(
                f"On rows that it has not seen, the tree is right for {percent(judged.accuracy)}: no better than "
                f"always answering with the commonest class ({percent(judged.baseline)})."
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

    def validated(self, rows: TreeRows, known: Known, plan: ValidationSettings) -> "TreeModel":
        """Return the model with a cross-validation of its settings on these rows."""
        if known.labels.max() < 0:
            raise InputError(f"No row of the data has one of the tree's classes, {listed(self.names)}.")
        values = list(rows.values)
        columns = code_columns(values, n_levels(self.schema), known.labels, len(self.classes), plan.threads)
        validation = cross_validate(columns, values, known, _weights(known, self.class_weights), self.settings, plan)
        return dataclasses.replace(self, validation=validation)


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


def _weights(known: Known, class_weights: FloatArray) -> FloatArray:
    """Return the weights that a tree is grown with."""
    weights = np.where(known.labels >= 0, known.weights * class_weights[np.maximum(known.labels, 0)], 0)
    if weights.max() < _NEGLIGIBLE:
        raise InputError(
            "Every row that has a class has a weight of zero, or next to it. There is nothing to learn from."
        )
    return np.where(weights > _NEGLIGIBLE * weights.max(), weights, 0)


def _binary(columns: Columns) -> tuple[int, ...]:
    def is_binary(at: int) -> bool:
        values = columns.values[columns.starts[at] :][: columns.first_gaps[at]]
        return len(values) > 1 and values[0] == 0 and values[-1] == 1 and not (values % 1).any()

    return tuple(filter(is_binary, np.flatnonzero(columns.levels == 0).tolist()))


def _cautions(known: Known, weights: FloatArray, settings: TreeSettings) -> list[str]:
    found = []
    used = weights[weights > 0]
    if lacking := int((known.labels < 0).sum()):
        found.append(f"Left out {counted(lacking, 'row')} with no class, of {len(weights):,}.")
    if used.mean() < 0.5 and (settings.by_ratio or settings.prunes or settings.min_samples_leaf):
        found.append(
            f"The weights count as rows, and these {len(used):,} add up to only {used.sum():.3g}, so the tree stays "
            "small. Multiply them to a mean of 1 if they are only relative."
        )
    return found


def fit_model(
    schema: Schema,
    rows: TreeRows,
    known: Known,
    settings: TreeSettings,
    class_weight: ClassWeight,
    plan: ValidationSettings,
) -> TreeModel:
    """Grow the tree of the rows that have a class, and judge it."""
    class_weights = _class_weights(class_weight, known)
    values = list(rows.values)
    k = len(known.classes)
    weights = _weights(known, class_weights)
    levels = n_levels(schema)
    columns = code_columns(values, levels, known.labels, k, plan.threads)
    tree = grow_tree(columns, known.labels, weights, k, settings)
    return TreeModel(
        schema=schema,
        settings=settings,
        tree=tree,
        classes=known.classes,
        class_weights=class_weights,
        binary=_binary(columns),
        n_rows=int(np.count_nonzero(weights)),
        weighted=bool(((weights != 0) & (weights != 1)).any()),
        training=Confusion.of(known, Predictor(tree, levels).labels(values, plan.threads)),
        validation=cross_validate(columns, values, known, weights, settings, plan) if plan.folds else None,
        target=known.target,
        notes=tuple(rows.notes),
        cautions=(*rows.warnings, *_cautions(known, weights, settings)),
        name=rows.name,
    )
