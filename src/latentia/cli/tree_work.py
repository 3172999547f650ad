"""What `tree fit`, `tree show`, `tree explain` and `apply` do with a tree: read, fit, save and say."""

import dataclasses
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from latentia.cli import tree as flags_of
from latentia.cli.files import check_figures, one_input, open_output, read_sheet, typing_of, warn_of_leftovers
from latentia.cli.options import COMMAND_LINE, REPORT, Common, Input, Types
from latentia.cli.terminal import Terminal, aligned
from latentia.core.errors import InputError, whole_number
from latentia.core.random import resolve_seed
from latentia.core.threads import resolve_threads
from latentia.data.sheet import Sheet
from latentia.io.archive import MODEL_FILE
from latentia.io.formats import Table
from latentia.io.output import write_text
from latentia.io.table import require_column
from latentia.io.tidy import write_csv
from latentia.loading import load_kind
from latentia.tree import paths, picture, tables, wording
from latentia.tree.growing import Settings
from latentia.tree.model import Model, fit_model
from latentia.tree.report import write_report
from latentia.tree.sources import Rows, learn_rows, match_known, match_rows, read_known
from latentia.tree.storage import save_tree
from latentia.tree.validation import Confusion, Plan
from latentia.wording import counted, percent

_TABLES = "rows.csv", "rules.csv", "nodes.csv", "gains.csv", "importance.csv", "confusion.csv"
_TEXT, _SVG, _DOT = _PICTURES = "tree.txt", "tree.svg", "tree.dot"
_APPLIED = "applied_classes.csv"
_MOST_LINES, _MOST_BRANCHES, _MOST_GAINS, _MOST_CLASSES = 50, 16, 10, 50
_NODES_WITH_GAINS = 10_000  # in gains.csv


def _class_weight(given: Sequence[str]) -> Any:
    if list(given) in ([], ["balanced"]):
        return given[0] if given else None
    try:
        return {label.strip(): float(weight) for label, _, weight in (text.rpartition("=") for text in given)}
    except ValueError:
        raise InputError("--class-weight takes balanced, or CLASS=WEIGHT once for each class to weigh.") from None


def _gains(model: Model, node: int, most: int | None = None) -> list[str]:
    cells, n_scores = tables.gain_cells(model, node, most), len(model.tree.scores_at(node))
    more = [f"and {n_scores - len(cells) + 1:,} more"] * (n_scores >= len(cells))
    return [tables.gain_heading(model, node), *(aligned(cells) if n_scores else []), *more]


def _accuracy(model: Model) -> list[str]:
    training, validation = model.training, model.validation
    wrong, total = (wording.amount_text(share * training.weights.sum()) for share in (training.error, 1))
    lines = [f"{wording.shape_text(model)}. Training error {percent(training.error)} ({wrong} of {total})."]
    baseline = f"Always answering with the majority class gives {percent(training.baseline)}."
    if not validation:
        return [*lines, baseline]
    accuracy = f"{percent(validation.confusion.accuracy)} (standard error {100 * validation.standard_error:.1f})"
    return [*lines, f"Accuracy by {len(validation.accuracies)}-fold cross-validation: {accuracy}. {baseline}"]


def _summary(model: Model) -> list[str]:
    outline = wording.outline(model, model.tree.top(_MOST_LINES, None, _MOST_BRANCHES))
    leading = tables.importance_table(model).query("importance > 0")["importance"][:6]
    shares = ", ".join(f"{wording.attribute_text(model, at)} {percent(share)}" for at, share in leading.items())
    return [
        *_gains(model, 0, _MOST_GAINS),
        "",
        *outline,
        "",
        *_accuracy(model),
        *[f"Importance: {shares}."] * bool(shares),
    ]


def _write(model: Model, rows: Rows, folder: Path, figures: str | None, threads: int) -> None:
    save_tree(model, folder / MODEL_FILE)
    found = (
        tables.row_table(model, rows, threads),
        tables.rule_table(model),
        tables.node_table(model),
        tables.gain_table(model, 0, _NODES_WITH_GAINS),
        tables.importance_table(model),
        tables.confusion_table(model, model.validation.confusion if model.validation else model.training),
    )
    for name, table in zip(_TABLES, found, strict=True):
        write_csv(folder / name, table)
    write_text(folder / _TEXT, "\n".join(wording.outline(model, model.tree.top(None))) + "\n")
    write_text(folder / _DOT, picture.to_dot(model))
    picture.plot(model, folder / _SVG)
    write_report(model, folder / REPORT, figures)


def fit(path: Path, flags: flags_of.Model, common: Common, reading: Input, types: Types) -> None:
    """Run `tree fit`."""
    check_figures(flags.figures, common)
    settings = Settings(
        flags.algorithm, flags.max_depth, flags.min_leaf, flags.reuse_numbers, flags.prune, flags.confidence
    )
    class_weight, outputs = _class_weight(flags.class_weight), [*_TABLES, *_PICTURES, REPORT]
    with Terminal(common).speaking() as terminal, open_output(common.output, outputs, [path]):
        plan = Plan(flags.folds, resolve_seed(common.seed), resolve_threads(common.threads), terminal.watch)
        sheet = read_sheet(path, reading, types)
        known, reserved = read_known(sheet, flags.target, flags.weights)
        schema, rows = learn_rows(sheet, reserved)
        classes = f"{counted(len(known.classes), 'class')} of {wording.one_line(known.target)!r}"
        terminal.summary(f"{counted(len(known.labels), 'row')}, {classes}.", *rows.notes, "")
        model = fit_model(schema, rows, known, settings, class_weight, plan)
        model = dataclasses.replace(model, command=shlex.join(COMMAND_LINE.get()))
        if folder := common.output:
            _write(model, rows, folder, flags.figures, plan.threads)
            warn_of_leftovers(terminal, folder, [_APPLIED, "figures/tree.*", "figures/importance.*"])
        terminal.summary(*_summary(model))
        terminal.cautions(model.warnings)
        terminal.conclude(folder)
        terminal.result(tables.as_json(model) if common.json else {})


def apply(model: Model, inputs: list[Path], common: Common, reading: Input, types: Types) -> None:
    """Give new rows their classes, and judge them if the table has the target."""
    with Terminal(common).speaking() as terminal, open_output(common.output, [_APPLIED], inputs):
        sheet = read_sheet(one_input(inputs), reading, types, model.schema.columns)
        rows, threads = match_rows(sheet, model.schema, model.predictor.used), resolve_threads(common.threads)
        known, labels = (
            match_known(sheet, model.target, model.classes, model.names),
            model.predictor.labels(rows.values, threads),
        )
        if common.output:
            write_csv(common.output / _APPLIED, tables.row_table(model, rows, threads))
        sizes, judged = np.bincount(labels, minlength=len(model.names)), known and Confusion.of(known, labels)
        lines = [[f"{sizes[at]:,}", wording.class_text(model, at)] for at in np.flatnonzero(sizes)[:_MOST_CLASSES]]
        terminal.summary(f"{counted(len(labels), 'row')}.", *rows.notes, "", *aligned([["rows", "predicted"], *lines]))
        if judged:
            terminal.summary(
                "",
                f"Accuracy against the column {wording.one_line(model.target)!r}: {judged.accuracy:.2%}, an error of "
                f"{judged.error:.2%}. Its majority class has {percent(judged.baseline)}.",
            )
        terminal.cautions(sheet.warnings)
        terminal.conclude_table(common.output, _APPLIED)
        if common.json:
            classes = list(map(tables.json_label, model.classes.tolist()))
            found = {"n_rows": len(labels), "classes": classes, "labels": [classes[at] for at in labels.tolist()]}
            found |= {"probabilities": model.predictor.shares(rows.values, threads).tolist(), "sizes": sizes.tolist()}
            terminal.result(found | {"accuracy": judged and judged.accuracy, "notes": [*rows.notes, *sheet.warnings]})


def _node_lines(model: Model, node: int, terminal: Terminal) -> None:
    conditions = " and ".join(wording.conditions_of(model, [node])[0]) or "all rows"
    counts = [
        [wording.amount_text(count), wording.class_text(model, at)]
        for at, count in enumerate(model.tree.counts[node])
        if count
    ]
    terminal.summary(f"Node {node}: {conditions}.", *aligned(counts), *_gains(model, node), "")


def show(path: Path, view: flags_of.View, common: Common) -> None:
    """Run `tree show`."""
    model: Model = load_kind(path, "tree")
    most = None if view.max_nodes is None else whole_number(view.max_nodes, "--max-nodes", 1)
    if common.output:
        raise InputError("`tree show` prints its result. To save a drawing, name the file with --plot.")
    with Terminal(common).speaking() as terminal:
        shown, nodes = model.tree.top(most), [] if view.node is None else [model.node(view.node)]
        nodes = nodes or (np.flatnonzero(shown & (model.tree.attributes >= 0)).tolist() or [0]) * view.gains
        for node in nodes:
            _node_lines(model, node, terminal)
        if view.rules:
            terminal.summary(*wording.rules(model, most))
        if view.plot:
            picture.plot(model, view.plot, most)
            terminal.summary(f"Wrote {view.plot}.")
        if not (nodes or view.rules or view.plot):
            terminal.summary(*wording.outline(model, shown), "", *_accuracy(model))
        if common.json:
            terminal.result(
                tables.as_json(model, most) | {"nodes": [tables.node_record(model, node) for node in nodes]}
            )


def _given_table(model: Model, given: Sequence[str]) -> Table:
    cells = dict.fromkeys(model.schema.columns, "")
    for text in given:
        known = [name for name in cells if text.startswith(f"{name}=")]
        name = max(known, key=len, default=text.partition("=")[0])
        if name == text:
            raise InputError(f"--given takes COLUMN=VALUE, not {text!r}.")
        cells[require_column(cells, name, "--given")] = text[len(name) + 1 :]
    return Table(pd.DataFrame([cells], dtype=object), "--given", [])


def explain(
    path: Path, source: Path | None, row: int, given: Sequence[str], common: Common, reading: Input, types: Types
) -> None:
    """Run `tree explain`."""
    model: Model = load_kind(path, "tree")
    if (source is None) == (not given):
        raise InputError("Name either a table, with --row, or the row's values, as --given COLUMN=VALUE.")
    with Terminal(common).speaking() as terminal:
        if source:
            sheet = read_sheet(source, reading, types, model.schema.columns)
        else:
            sheet = Sheet(_given_table(model, given), typing_of(reading, types))
        rows = match_rows(sheet, model.schema, model.predictor.used)
        found = paths.explain(model, rows.values, whole_number(row, "--row", 0, len(sheet.table.cells) - 1))
        terminal.summary(*found["steps"])
        terminal.cautions(rows.warnings if given else ())
        terminal.result(found | {"label": tables.json_label(found["label"])})
