"""The flags and help of `latentia tree`. The work is in `tree_work`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import App, Group, Parameter

from latentia.cli.options import Common, Input, OneInput, Types

app = App(name="tree", help="Decision trees that people can read: C4.5 and ID3.")


@Parameter(name="*", group=Group("The model", sort_key=1))
@dataclass(frozen=True)
class Model:
    target: str | None = None
    """The column of classes. By default the last."""
    algorithm: Literal["c4.5", "id3"] = "c4.5"
    """c4.5, the default, chooses by gain ratio and prunes; id3 chooses by gain and does not."""
    max_depth: int | None = None
    """The most tests on a path."""
    min_leaf: Annotated[float | None, Parameter(alias="--min-samples-leaf")] = None
    """The rows that at least two branches of a test must have. By default 2, and for id3 1."""
    reuse_numbers: Annotated[bool | None, Parameter(negative="--no-reuse-numbers")] = None
    """Whether a number may be tested again lower down. By default only in c4.5."""
    prune: Annotated[bool | None, Parameter(negative="--no-prune")] = None
    """Whether to prune. By default only in c4.5."""
    confidence: float = 0.25
    """The confidence of pruning, up to 0.5; lower prunes more. Default 0.25."""
    weights: str | None = None
    """The column of the rows' weights, or counts."""
    class_weight: tuple[str, ...] = ()
    """balanced, or CLASS=WEIGHT, once for each class to weigh."""
    folds: int = 10
    """The folds of the cross-validation; 0 for none. Default 10."""
    figures: Literal["svg", "png"] | None = None
    """Also save every figure as a file."""


@Parameter(name="*", group=Group("What to show", sort_key=1))
@dataclass(frozen=True)
class View:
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


@app.command
def fit(
    table: OneInput,
    /,
    *,
    model: Model = Model(),
    common: Common = Common(),
    reading: Input = Input(),
    types: Types = Types(),
) -> None:
    """Grow a tree that predicts one column of a table from the others.

    Example: latentia tree fit patients.csv --target outcome -o out

    Parameters
    ----------
    table
        CSV, TSV, ARFF, a workbook, JSON Lines or Parquet.
    """
    from latentia.cli import tree_work

    tree_work.fit(table, model, common, reading, types)


@app.command
def show(model: Path, /, *, view: View = View(), common: Common = Common()) -> None:
    """Print a saved tree whole, its rules or its gains, or draw it.

    Parameters
    ----------
    model
        A model file.
    """
    from latentia.cli import tree_work

    tree_work.show(model, view, common)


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
    from latentia.cli import tree_work

    tree_work.explain(model, table, row, given, common, reading, types)
