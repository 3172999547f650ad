"""The results of growing a tree, of applying one, and of looking into one."""

import dataclasses
import functools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from latentia.core.arrays import FloatArray, IntArray
from latentia.data.dataset import one_dataset, sheet_of
from latentia.data.known import Known
from latentia.families import FAMILIES
from latentia.io.output import write_text
from latentia.report.result import Finding, FitResult, NamedFile, NamedTable, Page, Result
from latentia.report.text import and_more
from latentia.tree.explaining import picture, quality, tables, wording
from latentia.tree.learning.scoring import Confusion, Probabilities, ProbabilityScores, Residuals, curved_classes
from latentia.tree.model import TreeModel
from latentia.tree.report import tree_page
from latentia.tree.sources import Measured, TreeRows, match_known, match_measured, match_rows
from latentia.tree.storage import save_tree
from latentia.wording import counted, figure, percent

TABLES = "rows.csv", "rules.csv", "nodes.csv", "gains.csv", "importance.csv", "confusion.csv"
PICTURES = "tree.txt", "tree.dot", "tree.svg"
_MOST_LINES = 50
_MOST_BRANCHES = 16
_MOST_GAINS = 10
_MOST_CLASSES = 50
_NODES_WITH_GAINS = 10_000  # in gains.csv


def _gains(model: TreeModel, node: int, most: int | None = None) -> Iterator[Finding]:
    yield tables.gain_heading(model, node)
    if n_scores := len(model.tree.scores_at(node)):
        cells = tables.gain_cells(model, node, most)
        yield cells
        yield from and_more(n_scores, len(cells) - 1)


@dataclasses.dataclass(frozen=True)
class TreeResult(FitResult):
    """A tree, with the rows that it was grown on."""

    model: TreeModel
    rows: TreeRows | None = None
    threads: int = 1

    def findings(self) -> Iterator[Finding]:
        model = self.model
        yield from (*_gains(model, 0, _MOST_GAINS), "")
        yield from (*wording.outline(model, model.tree.top(_MOST_LINES, None, _MOST_BRANCHES)), "")
        yield from quality.summary(model)
        leading = tables.importance_table(model).query("importance > 0")["importance"][:6]
        if shares := [f"{wording.attribute_text(model, at)} {percent(share)}" for at, share in leading.items()]:
            yield f"Importance: {', '.join(shares)}."

    def warnings(self) -> Sequence[str]:
        return self.model.warnings

    def as_json(self) -> dict[str, Any]:
        return tables.as_json(self.model)

    def tables(self) -> Iterator[NamedTable]:
        model = self.model
        if self.rows:
            yield "rows.csv", tables.row_table(model, self.rows, self.threads)
        yield "rules.csv", tables.rule_table(model)
        yield "nodes.csv", tables.node_table(model)
        yield "gains.csv", tables.gain_table(model, 0, _NODES_WITH_GAINS)
        yield "importance.csv", tables.importance_table(model)
        judged = model.validation.judged if model.validation else model.training
        if isinstance(judged, Confusion):
            yield "confusion.csv", tables.confusion_table(model, judged)

    def files(self) -> Iterator[NamedFile]:
        outline = wording.outline(self.model, self.model.tree.top(None))
        yield "tree.txt", functools.partial(write_text, text="\n".join(outline) + "\n")
        yield "tree.dot", functools.partial(write_text, text=picture.to_dot(self.model))
        yield "tree.svg", functools.partial(picture.plot, self.model)

    def page(self) -> Page:
        return tree_page(self.model)

    def save_model(self, path: Path) -> None:
        save_tree(self.model, path)


@dataclasses.dataclass(frozen=True)
class TreeView(Result):
    """The parts of a saved tree that the user asks to see; by default, its outline."""

    model: TreeModel
    nodes: Sequence[int]  # whose rows and gains are shown
    rules: bool
    most: int | None  # nodes or rules
    drawing: Path | None  # that has been written

    def findings(self) -> Iterator[Finding]:
        model = self.model
        for node in self.nodes:
            yield f"Node {node}: {' and '.join(wording.conditions_of(model, [node])[0]) or 'all rows'}."
            if not model.is_regression:
                counts = model.tree.counts[node]
                yield [[wording.amount_text(counts[at]), wording.class_text(model, at)] for at in counts.nonzero()[0]]
            yield from (*_gains(model, node), "")
        if self.rules:
            yield from wording.rules(model, self.most)
        if self.drawing:
            yield f"Wrote {self.drawing}."
        if not (self.nodes or self.rules or self.drawing):
            yield from (*wording.outline(model, model.tree.top(self.most)), "", *quality.summary(model))

    def as_json(self) -> dict[str, Any]:
        nodes = [tables.node_record(self.model, node) for node in self.nodes]
        return tables.as_json(self.model, self.most) | {"nodes": nodes}


@dataclasses.dataclass(frozen=True)
class _AppliedRows(Result):
    """New rows with a tree's answers."""

    model: TreeModel
    rows: TreeRows
    threads: int
    unsaved = "a table"

    def warnings(self) -> Sequence[str]:
        return self.rows.warnings

    def tables(self) -> Iterator[NamedTable]:
        yield FAMILIES["tree"].applied, tables.row_table(self.model, self.rows, self.threads)


@dataclasses.dataclass(frozen=True)
class AppliedTree(_AppliedRows):
    """New rows with their predicted classes, and any true ones."""

    known: Known | None

    @functools.cached_property
    def _labels(self) -> IntArray:
        return self.model.predictor.labels(self.rows.values, self.threads)

    @functools.cached_property
    def _probabilities(self) -> FloatArray:
        return self.model.predictor.estimates(self.rows.values, self.threads)

    @functools.cached_property
    def _scores(self) -> ProbabilityScores | None:
        if not self.known:
            return None
        kept = (self.known.labels != -1) & (self.known.weights > 0)
        labels, weights = self.known.labels[kept], self.known.weights[kept]
        shown = curved_classes(np.bincount(labels[labels >= 0], weights[labels >= 0]))
        return ProbabilityScores.of(Probabilities.of(self._probabilities[kept], labels, shown), shown, labels, weights)

    @property
    def _sizes(self) -> IntArray:
        return np.bincount(self._labels, minlength=len(self.model.names))

    def findings(self) -> Iterator[Finding]:
        model, sizes = self.model, self._sizes
        yield from (f"{counted(len(self._labels), 'row')}.", *self.rows.notes, "")
        filled = np.flatnonzero(sizes)[:_MOST_CLASSES]
        yield [["rows", "predicted"], *([f"{sizes[at]:,}", wording.class_text(model, at)] for at in filled)]
        if self.known:
            judged = Confusion.of(self.known, self._labels)
            yield ""
            yield (
                f"Accuracy against the column {wording.one_line(model.target)!r}: {judged.accuracy:.2%}, an error of "
                f"{judged.error:.2%}. Its majority class has {percent(judged.baseline)}."
            )
        if self._scores:
            yield quality.probability_text(self._scores)

    def as_json(self) -> dict[str, Any]:
        classes = list(map(tables.json_label, self.model.classes.tolist()))
        return {
            "n_rows": len(self._labels),
            "classes": classes,
            "labels": [classes[at] for at in self._labels.tolist()],
            "probabilities": self._probabilities.tolist(),
            "sizes": self._sizes.tolist(),
            "accuracy": Confusion.of(self.known, self._labels).accuracy if self.known else None,
            **tables.probability_record(self._scores),
            "notes": [*self.rows.notes, *self.rows.warnings],
        }


@dataclasses.dataclass(frozen=True)
class AppliedRegression(_AppliedRows):
    """New rows with their predicted numbers, and any true ones."""

    measured: Measured | None

    @functools.cached_property
    def _numbers(self) -> FloatArray:
        return self.model.predictor.numbers(self.rows.values, self.threads)

    @property
    def _residuals(self) -> Residuals | None:
        return Residuals.of(self.measured.numbers, self._numbers, self.measured.weights) if self.measured else None

    def findings(self) -> Iterator[Finding]:
        model, numbers = self.model, self._numbers
        yield from (f"{counted(len(numbers), 'row')}.", *self.rows.notes, "")
        low, mean, high = (wording.number_text(model, own) for own in (numbers.min(), numbers.mean(), numbers.max()))
        yield f"The predictions run from {low} to {high}, with a mean of {mean}."
        if judged := self._residuals:
            yield (
                f"Against the column {wording.one_line(model.target)!r}: {quality.residual_text(judged)}. "
                f"Its own mean has an RMSE of {figure(judged.baseline, 3)}."
            )

    def as_json(self) -> dict[str, Any]:
        return {
            "n_rows": len(self._numbers),
            "predictions": self._numbers.tolist(),
            **tables.residual_record(self._residuals),
            "notes": [*self.rows.notes, *self.rows.warnings],
        }


def apply_model(model: TreeModel, paths: Sequence[Path], options: dict[str, Any], threads: int) -> Result:
    """Give new rows their classes or numbers, and judge them if the table has the target."""
    sheet = sheet_of(one_dataset(paths, options), model.schema.columns)
    rows = match_rows(sheet, model.schema, model.predictor.used)
    if model.is_regression:
        return AppliedRegression(model, rows, threads, match_measured(sheet, model.target))
    return AppliedTree(model, rows, threads, match_known(sheet, model.target, model.classes, model.names))
