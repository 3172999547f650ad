"""The commands of `latentia tree`."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import App, Group, Parameter

from latentia.cli.options import Common, Input, OneInput, Types, Weights, WeightsAre, keywords
from latentia.cli.runner import running
from latentia.core.errors import InputError, whole_number
from latentia.report.result import PlainResult
from latentia.wording import counted

app = App(name="tree", help="Decision trees that people can read: C4.5, ID3 and regression trees.")


@Parameter(name="*", group=Group("The model", sort_key=1))
@dataclass(frozen=True)
class TreeFlags:
    target: str | None = None
    """The column to predict, by default the last. A number with many values grows a regression tree."""
    algorithm: Literal["c4.5", "id3"] | None = None
    """For classes: c4.5, the default, chooses by gain ratio and prunes; id3 chooses by gain and does not."""
    max_depth: int | None = None
    """The most tests on a path."""
    min_leaf: Annotated[float | None, Parameter(alias="--min-samples-leaf")] = None
    """The rows that at least two branches of a test must have. By default 2, and for id3 1."""
    reuse_numbers: Annotated[bool | None, Parameter(negative="--no-reuse-numbers")] = None
    """Whether a number may be tested again lower down. By default yes, but for id3."""
    prune: Annotated[bool | None, Parameter(negative="--no-prune")] = None
    """Whether to prune. By default yes, but for id3."""
    confidence: float | None = None
    """Prune as Weka's J48 does (its default is 0.25; lower prunes more), and not by cross-validation."""
    shrinkage: float | None = None
    """The rows that a parent's estimate counts for in its child's; 0 for none. By default learned, and for id3 0."""
    weights: Weights = None
    weights_are: WeightsAre = None
    class_weight: tuple[str, ...] = ()
    """balanced, or CLASS=WEIGHT, once for each class to weigh."""
    folds: int = 10
    """The folds of the cross-validation that judges the tree; 0 for none. Default 10."""
    figures: Literal["svg", "png"] | None = None
    """Also save every figure as a file."""


@Parameter(name="*", group=Group("What to show", sort_key=1))
@dataclass(frozen=True)
class ViewFlags:
    node: int | None = None
    """Show this node's rows, and the gain of each attribute there."""
    gains: bool = False
    """Show the gains at every node."""
    rules: bool = False
    """Show the rules."""
    plot: Path | None = None
    """Draw the tree into a .svg, .png or .dot file."""
    max_nodes: int | None = None
    """Show or draw only so many nodes, those with the most rows. By default all are shown, and a page drawn."""


def _class_weight(given: tuple[str, ...]) -> dict[str, float] | str | None:
    if given in ((), ("balanced",)):
        return given[0] if given else None
    try:
        return {label.strip(): float(weight) for label, _, weight in (text.rpartition("=") for text in given)}
    except ValueError:
        raise InputError("--class-weight takes balanced, or CLASS=WEIGHT once for each class to weigh.") from None


def _algorithm(flags: TreeFlags, target: str, is_number: bool) -> str:
    from latentia.tree.learning.settings import C45, LEAST_SQUARES

    if not is_number:
        return flags.algorithm or C45
    for_classes = {
        "--algorithm": flags.algorithm,
        "--confidence": flags.confidence,
        "--class-weight": flags.class_weight,
    }
    for flag, given in for_classes.items():
        if given not in (None, ()):
            raise InputError(
                f"{flag} is for classes, and the target {target!r} is a number. Leave it out to grow a regression "
                "tree, or name the target in --categorical to make each value a class."
            )
    return LEAST_SQUARES


def _given_cells(columns: tuple[str, ...], given: tuple[str, ...]) -> dict[str, str]:
    """Read COLUMN=VALUE, where the column's name may hold an equals sign too."""
    from latentia.io.table import require_column

    cells = dict.fromkeys(columns, "")
    for text in given:
        known = [name for name in cells if text.startswith(f"{name}=")]
        name = max(known, key=len, default=text.partition("=")[0])
        if name == text:
            raise InputError(f"--given takes COLUMN=VALUE, not {text!r}.")
        cells[require_column(cells, name, "--given")] = text[len(name) + 1 :]
    return cells


@app.command
def fit(
    table: OneInput,
    /,
    *,
    model: TreeFlags = TreeFlags(),
    common: Common = Common(),
    reading: Input = Input(),
    types: Types = Types(),
) -> None:
    """Grow a tree that predicts one column of a table from the others.

    Example: latentia tree fit patients.csv --target outcome -o out

    Parameters
    ----------
    table
        CSV, TSV, ARFF, a workbook, JSON Lines, Parquet, or a file of SPSS, Stata, SAS or R.
    """
    from latentia.data.dataset import Dataset, sheet_of
    from latentia.tree.explaining.wording import one_line
    from latentia.tree.learning.settings import TreeSettings
    from latentia.tree.learning.validation import ValidationSettings
    from latentia.tree.model import fit_model
    from latentia.tree.result import PICTURES, TABLES, TreeResult
    from latentia.tree.sources import Measured, learn_rows, read_target

    settings = TreeSettings(
        max_depth=model.max_depth,
        min_samples_leaf=model.min_leaf,
        reuse_numbers=model.reuse_numbers,
        prune=model.prune,
        confidence=model.confidence,
        shrinkage=model.shrinkage,
    )
    class_weight = _class_weight(model.class_weight)
    with running(common, "tree", [*TABLES, *PICTURES], [table], figures=model.figures) as run:
        plan = ValidationSettings(folds=model.folds, seed=run.seed, threads=run.threads, watch=run.terminal.watch)
        sheet = sheet_of(
            Dataset(
                table,
                keywords(reading, types)
                | {"target": model.target, "weights": model.weights, "weights_are": model.weights_are},
            )
        )
        truth = read_target(sheet)
        settings = replace(settings, algorithm=_algorithm(model, truth.target, isinstance(truth, Measured)))
        schema, rows = learn_rows(sheet)
        kind = "the number" if isinstance(truth, Measured) else f"{counted(len(truth.classes), 'class')} of"
        run.terminal.summary(f"{counted(sheet.n_rows, 'row')}, {kind} {one_line(truth.target)!r}.", *rows.notes, "")
        fitted = fit_model(schema, rows, truth, settings, class_weight, plan)
        run.finish(TreeResult(replace(fitted, command=run.command), rows, run.threads))


@app.command
def show(model: Path, /, *, view: ViewFlags = ViewFlags(), common: Common = Common()) -> None:
    """Print a saved tree whole, its rules or its gains, or draw it.

    Parameters
    ----------
    model
        A model file.
    """
    from latentia.io.single_file import output_file
    from latentia.loading import load_kind
    from latentia.tree.explaining import picture
    from latentia.tree.result import TreeView

    fitted = load_kind(model, "tree")
    most = None if view.max_nodes is None else whole_number(view.max_nodes, "--max-nodes", 1)
    if common.output:
        raise InputError("`tree show` prints its result. To save a drawing, name the file with --plot.")
    with running(common) as run:
        nodes = [] if view.node is None else [fitted.node(view.node)]
        if view.gains and not nodes:
            nodes = (fitted.tree.top(most) & (fitted.tree.attributes >= 0)).nonzero()[0].tolist() or [0]
        if view.plot:
            with output_file(view.plot, [model], common.overwrite):
                picture.plot(fitted, view.plot, most)
        run.finish(TreeView(fitted, nodes, rules=view.rules, most=most, drawing=view.plot))


@app.command
def explain(
    model: Path,
    table: OneInput | None = None,
    /,
    *,
    row: int = 0,
    given: tuple[str, ...] = (),
    common: Common = Common(),
    reading: Input = Input(),
    types: Types = Types(),
) -> None:
    """Print the path by which a saved tree predicts one row.

    Example: latentia tree explain out --given Age=8 --given Vaccination=0

    Parameters
    ----------
    model
        A model file.
    table
        The table that has the row.
    row
        The row of data, from 0. Default 0.
    given
        COLUMN=VALUE, in place of a table. Columns that are not given are gaps.
    """
    import pandas as pd

    from latentia.data.columns import Typing
    from latentia.data.dataset import Dataset, sheet_of
    from latentia.data.sheet import Sheet
    from latentia.io.table import Table
    from latentia.loading import load_kind
    from latentia.tree.explaining import paths, tables
    from latentia.tree.sources import match_rows

    fitted = load_kind(model, "tree")
    if (table is None) == (not given):
        raise InputError("Name either a table, with --row, or the row's values, as --given COLUMN=VALUE.")
    with running(common) as run:
        if table:
            sheet = sheet_of(Dataset(table, keywords(reading, types)), fitted.schema.columns)
        else:
            cells = pd.DataFrame([_given_cells(fitted.schema.columns, given)], dtype=object)
            sheet = Sheet(Table(cells, "--given", []), Typing(**keywords(types)))
        rows = match_rows(sheet, fitted.schema, fitted.predictor.used)
        path = paths.explain(fitted, rows.values, whole_number(row, "--row", 0, sheet.n_rows - 1))
        as_json = path if fitted.is_regression else path | {"label": tables.json_label(path["label"])}
        run.finish(PlainResult(path["steps"], as_json, rows.warnings if given else ()))
