"""The group `latentia network`, and its commands that write a network."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import App, Group, Parameter

from latentia.cli.network_flags import Encoding, Repeated, Source, files_of, sampling_settings
from latentia.cli.network_graph import compare, independent, show
from latentia.cli.network_inference import explain, query, sample
from latentia.cli.options import Common, Input, OneInput, Types, Weights, WeightsAre, keywords
from latentia.cli.runner import running
from latentia.report.result import PlainResult

app = App(name="network", help="Bayesian and Markov networks: independence, inference, sampling and learning.")
for command in query, explain, sample, independent, compare, show:
    app.command(command)


@Parameter(name="*", group=Group("The model", sort_key=1))
@dataclass(frozen=True)
class LearningFlags:
    graph: Annotated[str | None, Parameter(alias="--edges")] = None
    """The structure, typed as "A->B, C->B" or in a network file. By default it is learned."""
    structure: Literal["hill-climb", "chow-liu"] | None = None
    """How to learn the structure. Default hill-climb, a search over orders, which also starts from any --graph."""
    score: Literal["bic", "bdeu"] = "bic"
    """What the search maximises."""
    require: Repeated = ()
    """Edges that the structure must have, as "A->B, C->B"."""
    forbid: Repeated = ()
    """Edges that it must not have. A--B forbids both directions."""
    max_parents: int | None = None
    """The most parents of a variable."""
    prior: float = 1.0
    """The Dirichlet prior, as so many imagined rows spread over each table. Default 1."""
    smoothing: Annotated[float | None, Parameter(alias="--alpha")] = None
    """Instead, add this to every count."""
    hidden: Repeated = ()
    """A variable of the graph that has no column, with its number of states, as VAR=2."""
    weights: Weights = None
    weights_are: WeightsAre = None
    starts: int | None = None
    """The starts of the search, by default 4. With --graph those of EM: 16 with a hidden variable, and else 1."""
    bootstrap: int = 0
    """Say how often each edge is found in so many resamples, such as 200."""
    iterations: int = 1000
    """The most EM steps of one start. Default 1000."""
    figures: Literal["svg", "png"] | None = None
    """Also save the graph in the folder figures."""


@app.command
def fit(
    table: OneInput,
    /,
    *,
    model: LearningFlags = LearningFlags(),
    common: Common = Common(),
    reading: Input = Input(),
    types: Types = Types(),
) -> None:
    """Learn a Bayesian network from a table of categories and numbers, which may have gaps.

    Example: latentia network fit survey.csv -o out

    Parameters
    ----------
    table
        CSV, TSV, a workbook, JSON Lines, Parquet, or a file of SPSS, Stata, SAS or R.
    """
    from latentia.cli.network_input import hidden_of, open_network
    from latentia.data.dataset import Dataset, sheet_of
    from latentia.network.learning.fitting import learn
    from latentia.network.learning.settings import LearningSettings
    from latentia.network.result import NetworkResult

    files = ["edges.csv", "tables.csv", "network.bif", "graph.svg", *(["bootstrap.csv"] if model.bootstrap else [])]
    inputs = [table, *files_of(model.graph)]
    with running(common, "network", files, inputs, figures=model.figures) as run:
        learning = LearningSettings(
            structure=model.structure,
            score=model.score,
            required=model.require,
            forbidden=model.forbid,
            max_parents=model.max_parents,
            prior=model.prior,
            smoothing=model.smoothing,
            hidden=hidden_of(model.hidden),
            n_starts=model.starts,
            max_iter=model.iterations,
            bootstrap=model.bootstrap,
            seed=run.seed,
            search_seed=run.seed,
            threads=run.threads,
        )
        graph = None if model.graph is None else open_network(model.graph, None)
        sheet = sheet_of(
            Dataset(table, keywords(reading, types) | {"weights": model.weights, "weights_are": model.weights_are})
        )
        fitted = learn(sheet, graph, learning, run.terminal.watch)
        assert fitted.training
        fitted.training = fitted.training._replace(command=run.command)
        run.finish(NetworkResult(fitted, fitted.training, sampling_settings(run)))


@app.command
def convert(
    file: Source,
    target: Annotated[Path, Parameter(name="OUT")],
    /,
    *,
    encoding: Encoding = None,
    common: Common = Common(),
) -> None:
    """Write a network in another format.

    Parameters
    ----------
    file
        A network file or a saved model.
    target
        A name that ends in .bif, .xmlbif, .net, .xdsl or .uai, and then perhaps .gz; or in .latentia.
    """
    from latentia.cli.network_input import open_network
    from latentia.io.single_file import output_file
    from latentia.network.formats import write_network

    with running(common, compiles=False) as run:
        model = open_network(file, encoding)
        with output_file(target, files_of(file), common.overwrite):
            write_network(model, target)
        said = f"Wrote {target}."
        if ".uai" in target.name.lower() and not all(map(str.isdigit, model.names)):
            said += " That format numbers the variables and states, in their order."
        run.finish(PlainResult([said], {"path": str(target), "n_variables": len(model.names)}))
