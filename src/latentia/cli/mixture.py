"""The commands of `latentia mixture`."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import App, Group, Parameter

from latentia.cli.emissions import CovarianceFlag, EmissionFlag, parse_emission
from latentia.cli.options import (
    Common,
    Covariates,
    DateOrder,
    Input,
    OneInput,
    Scheduler,
    Types,
    Weights,
    WeightsAre,
    Words,
    compares,
    keywords,
    parse_sizes,
)
from latentia.cli.runner import running
from latentia.report.result import SAMPLE
from latentia.wording import counted

app = App(name="mixture", help="Latent classes and naive Bayes, with all, some or no labels.")


@Parameter(name="*", group=Group("The model", sort_key=1))
@dataclass(frozen=True)
class MixtureFlags:
    k: Annotated[str | None, Parameter(name=["--classes", "-k"], allow_leading_hyphen=True)] = None
    """The number of classes; or several to compare, as 1..6. By default 1..6, or as many as there are labels."""
    target: str | None = None
    """The column of known classes. An empty cell is an unknown one."""
    weights: Weights = None
    weights_are: WeightsAre = None
    poisson: str | None = None
    """Take these columns as Poisson counts, as A,B. --numeric makes columns Gaussian."""
    emission: EmissionFlag = None
    covariance: CovarianceFlag = "auto"
    covariates: Covariates = None
    date_order: DateOrder = None
    outcomes: str | None = None
    """Compare the classes on these columns, as a,b. They do not shape the classes."""
    assignment: Literal["soft", "hard"] = "soft"
    """soft shares each row among the classes; hard gives it to the most likely one."""
    smoothing: Annotated[float | None, Parameter(alias="--alpha")] = None
    """Added to the count of each level and word. By default 0; with text learned, or 1 if all rows have labels."""
    starts: int | None = None
    """The number of starts. By default up to 256, as the size of the data allows."""
    iterations: int = 5000
    """The most EM steps of one start. Default 5000."""
    bootstrap: int = 0
    """Take the 95% intervals from so many resamples, such as 200, and not from the standard errors."""
    lr_test: int = 0
    """Test each number of classes against one fewer with so many simulated tables, such as 99."""
    figures: Literal["svg", "png"] | None = None
    """Also save every figure as a file."""
    scheduler: Scheduler = None


@app.command
def fit(
    table: OneInput,
    /,
    *,
    model: MixtureFlags = MixtureFlags(),
    words: Words = Words(),
    common: Common = Common(),
    reading: Input = Input(),
    types: Types = Types(),
) -> None:
    """Find latent classes in the rows of a table, or in documents.

    Example: latentia mixture fit survey.csv -k 1..6 -o out

    Parameters
    ----------
    table
        CSV, TSV, a workbook, JSON Lines, Parquet, or a file of SPSS, Stata, SAS or R; or a folder of documents.
    """
    from latentia.cli.word_lists import text_keywords
    from latentia.core.workers import connected
    from latentia.data.dataset import Dataset
    from latentia.inference.em import spreading
    from latentia.mixture.fitting import MixtureSettings
    from latentia.mixture.model import Extras
    from latentia.mixture.result import MixtureResult, table_names
    from latentia.mixture.sources import training_data
    from latentia.mixture.training import fit_mixture

    sizes = parse_sizes(model.k)
    with running(common, "mixture", ["rows.csv", "classes.csv"], [table], figures=model.figures) as run:
        settings = MixtureSettings(
            assignment=model.assignment,
            n_init=model.starts,
            max_iter=model.iterations,
            alpha=model.smoothing,
            seed=run.seed,
            covariance=model.covariance,
        )
        options = keywords(reading, types) | text_keywords(words, run.threads)
        options |= {
            "target": model.target,
            "date_order": model.date_order,
            "weights": model.weights,
            "weights_are": model.weights_are,
        }
        data = training_data(
            Dataset(table, options),
            emission=parse_emission(model.emission),
            poisson=model.poisson,
            covariates=model.covariates,
            outcomes=model.outcomes,
        )
        run.expect(*table_names(data, compares(sizes) and bool(sizes or not model.target)))
        labelled = f", {int((data.known.labels >= 0).sum()):,} of them labelled" if model.target else ""
        run.terminal.summary(f"{counted(data.rows.data.n_rows, 'row')}{labelled}.", *data.rows.notes, "")
        extras = Extras(model.bootstrap, model.lr_test)
        with connected(model.scheduler) as client, spreading(client):
            fitted = fit_mixture(data, sizes, settings, extras, run.threads, run.terminal.watch)
        fitted.deferred.get()  # now, since saving holds Ctrl-C back
        placed = fitted.place(data.rows) if run.folder else None
        run.finish(MixtureResult(replace(fitted, command=run.command), placed, data.known.weights, data.rows.warnings))


@app.command
def sample(
    model: Path, /, *, n: Annotated[int, Parameter(name=["--rows", "-n"])] = 1000, common: Common = Common()
) -> None:
    """Draw rows from a saved mixture, as CSV.

    Parameters
    ----------
    model
        A model file.
    n
        The number of rows. Default 1000.
    """
    from latentia.io.archive import model_path
    from latentia.loading import load_kind
    from latentia.mixture.result import drawn_rows

    with running(common, "mixture", [SAMPLE], [model], run="sample", model=model_path(model)) as run:
        run.finish(drawn_rows(load_kind(model, "mixture"), n, run.seed))
