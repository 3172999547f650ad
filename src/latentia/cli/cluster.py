"""The flags and help of `latentia cluster`. The work is in `cluster_work`."""

from dataclasses import dataclass
from typing import Annotated, Literal

from cyclopts import App, Group, Parameter

from latentia.cli.options import Common, Input, OneInput, Types, Words

app = App(name="cluster", help="k-means and k-medians.")


@Parameter(name="*", group=Group("The model", sort_key=1))
@dataclass(frozen=True)
class Model:
    k: Annotated[str | None, Parameter(name=["--clusters", "-k"], allow_leading_hyphen=True)] = None
    """The number of clusters; or several to compare, as 2..20 or 5,10,20. By default 2..10."""
    metric: Literal["euclidean", "l1", "cosine"] | None = None
    """euclidean is k-means; l1 is k-medians, which resists outliers; cosine suits text, and is the default for it."""
    standardize: Annotated[bool, Parameter(alias="--standardise")] = False
    """Give every column a standard deviation of 1. Centres stay in the original units."""
    starts: int = 1
    """Independent starts, each with its local search. Default 1."""
    iterations: int = 1000
    """The most steps of Lloyd's iteration. Default 1000."""
    figures: Literal["svg", "png"] | None = None
    """Also save every figure as a file."""


@app.command
def fit(
    table: OneInput,
    /,
    *,
    model: Model = Model(),
    words: Words = Words(),
    common: Common = Common(),
    reading: Input = Input(),
    types: Types = Types(),
) -> None:
    """Put the rows of a table, or documents, into clusters.

    Example: latentia cluster fit customers.csv -k 2..12 --standardize -o out

    Parameters
    ----------
    table
        CSV, TSV, a workbook, JSON Lines or Parquet; or documents, in any form that `topics fit` reads.
    """
    from latentia.cli import cluster_work

    cluster_work.fit(table, model, words, common, reading, types)
