"""The commands of `latentia cluster`."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal

from cyclopts import App, Group, Parameter

from latentia.cli.options import (
    Common,
    Input,
    OneInput,
    Types,
    Weights,
    WeightsAre,
    Words,
    compares,
    keywords,
    parse_sizes,
)
from latentia.cli.runner import running
from latentia.wording import counted

app = App(name="cluster", help="k-means and k-medians.")


@Parameter(name="*", group=Group("The model", sort_key=1))
@dataclass(frozen=True)
class ClusterFlags:
    k: Annotated[str | None, Parameter(name=["--clusters", "-k"], allow_leading_hyphen=True)] = None
    """The number of clusters; or several to compare, as 2..20 or 5,10,20. By default 2..10."""
    metric: Literal["euclidean", "l1", "cosine"] | None = None
    """euclidean is k-means; l1 is k-medians, which resists outliers; cosine suits text, and is the default for it."""
    standardize: Annotated[bool, Parameter(alias="--standardise")] = False
    """Give every column a standard deviation of 1, even where they are alike. Centres stay in the original units."""
    raw: bool = False
    """Take only the numbers, exactly as they are: no scaling, logarithms, categories, or rows with gaps."""
    weights: Weights = None
    weights_are: WeightsAre = None
    starts: int = 1
    """Independent starts, each with its local search. Default 1."""
    iterations: int = 1000
    """The most steps of Lloyd's iteration. Default 1000."""
    bootstrap: int | None = None
    """The resamples on which each cluster's stability is measured. By default up to 20; 0 for none."""
    figures: Literal["svg", "png"] | None = None
    """Also save every figure as a file."""


@app.command
def fit(
    table: OneInput,
    /,
    *,
    model: ClusterFlags = ClusterFlags(),
    words: Words = Words(),
    common: Common = Common(),
    reading: Input = Input(),
    types: Types = Types(),
) -> None:
    """Put the rows of a table, or documents, into clusters.

    Example: latentia cluster fit customers.csv -k 2..12 -o out

    Parameters
    ----------
    table
        CSV, TSV, a workbook, JSON Lines, Parquet, or a file of SPSS, Stata, SAS or R;
        or documents, in any form that `topics fit` reads.
    """
    from latentia.cli.word_lists import text_keywords
    from latentia.cluster.fitting import ClusterSettings
    from latentia.cluster.model import fit_clusters, usual_metric
    from latentia.cluster.result import ClusterResult, table_names
    from latentia.cluster.sources import training_data
    from latentia.data.dataset import Dataset

    sizes = parse_sizes(model.k)
    with running(common, "cluster", table_names(False, compares(sizes)), [table], figures=model.figures) as run:
        settings = ClusterSettings(n_init=model.starts, max_iter=model.iterations, seed=run.seed)
        options = (
            keywords(reading, types)
            | text_keywords(words, run.threads)
            | {"weights": model.weights, "weights_are": model.weights_are}
        )
        data = training_data(Dataset(table, options), model.metric, raw=model.raw)
        run.expect(*table_names(has_words=bool(data.features.rules), compares=False))
        size = [] if data.features.rules else [f"{counted(len(data.rows.used), 'row')}."]
        run.terminal.summary(*size, *data.rows.notes)
        settings = replace(settings, metric=model.metric or usual_metric(data.features))
        fitted = fit_clusters(
            data,
            sizes,
            settings,
            run.threads,
            run.terminal.watch,
            standardize=model.standardize,
            n_resamples=model.bootstrap,
        )
        run.terminal.summary(*fitted.notes[len(data.rows.notes) :], "")
        placed = fitted.place(data.rows, run.threads) if run.folder else None
        run.finish(ClusterResult(replace(fitted, command=run.command), placed))
