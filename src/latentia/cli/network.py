"""The flags and help of `latentia network`. The work is in `network_graph`, `network_query` and `network_work`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import App, Group, Parameter

from latentia.cli.options import Common, Input, OneInput, Types

app = App(name="network", help="Bayesian and Markov networks: independence, inference, sampling and learning.")

Source = Annotated[str, Parameter(name="FILE")]
Repeated = Annotated[tuple[str, ...], Parameter(json_list=False)]
Version = Annotated[Literal["moral", "skeleton"] | None, Parameter(name="--as")]
Encoding = Annotated[str | None, Parameter(help="The file's text encoding, such as utf-8 or cp1252.")]


@Parameter(name="*", group=Group("Evidence", sort_key=1))
@dataclass(frozen=True)
class Known:
    given: Repeated = ()
    """An observation, as VAR=STATE. Repeat it for more."""
    likelihood: Repeated = ()
    """Uncertain evidence: a weight for each state, as VAR=0.8,0.2."""
    evidence: Path | None = None
    """A file of observations in the UAI format."""
    max_memory: float = 4.0
    """The most gigabytes for exact inference. Default 4."""


@Parameter(name="*", group=Group("Sampling", sort_key=2))
@dataclass(frozen=True)
class Sampling:
    samples: Annotated[int | None, Parameter(alias="-n")] = None
    """Draw so many. By default it runs until the standard errors are under the tolerance."""
    tolerance: float = 0.005
    """The standard error to reach. Default 0.005."""
    chains: int = 4
    """The number of Gibbs chains. Default 4."""
    start: Repeated = ()
    """A starting state for the chains, as VAR=STATE. Repeat it for more."""
    no_blocks: bool = False
    """Draw one variable at a time, even where zeros in the tables can trap a chain."""


@Parameter(name="*", group=Group("The model", sort_key=1))
@dataclass(frozen=True)
class Fitting:
    graph: Annotated[str | None, Parameter(alias="--edges")] = None
    """The structure, typed as "A->B, C->B" or in a network file. By default it is learned."""
    structure: Literal["hill-climb", "chow-liu"] | None = None
    """How to learn the structure. Default hill-climb, which starts from --graph if there is one."""
    score: Literal["bic", "bdeu"] = "bic"
    """What hill climbing maximises."""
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
    weights: str | None = None
    """The column of the rows' weights, or counts."""
    starts: int | None = None
    """The number of starts of EM. By default 16 with a hidden variable, and else 1."""
    iterations: int = 1000
    """The most EM steps of one start. Default 1000."""
    figures: Literal["svg", "png"] | None = None
    """Also save the graph in the folder figures."""


@app.command
def query(
    file: Source,
    /,
    *variables: str,
    method: Literal["exact", "gibbs", "weighting", "forward"] = "exact",
    joint: bool = False,
    encoding: Encoding = None,
    known: Known = Known(),
    sampling: Sampling = Sampling(),
    common: Common = Common(),
) -> None:
    """Give the probabilities of variables, after any evidence.

    Example: latentia network query student.bif S --given B=T --given H=T

    Parameters
    ----------
    file
        BIF, XMLBIF, Hugin .net, GeNIe .xdsl or UAI, gzipped or not; or a saved model.
    variables
        The variables to ask about. By default all.
    method
        A junction tree, Gibbs sampling, likelihood weighting, or forward sampling with rejection.
    joint
        Give the variables' joint distribution too.
    """
    from latentia.cli import network_query

    network_query.query(file, variables, method, joint, encoding, known, sampling, common)


@app.command
def explain(
    file: Source, /, *variables: str, encoding: Encoding = None, known: Known = Known(), common: Common = Common()
) -> None:
    """Give the most probable joint state of all unobserved variables, or of some.

    Parameters
    ----------
    file
        A network file or a saved model.
    variables
        Only these, with the others summed out (marginal MAP).
    """
    from latentia.cli import network_query

    network_query.explain(file, variables, encoding, known, common)


@app.command
def independent(
    file: Source,
    first: str | None = None,
    second: str | None = None,
    /,
    *,
    given: Repeated = (),
    version: Version = None,
    encoding: Encoding = None,
    common: Common = Common(),
) -> None:
    """Say whether the graph makes variables independent, and if not, why.

    Example: latentia network independent "A->B, C->B" A C --given B

    Parameters
    ----------
    file
        A network file, or a graph typed as "A->B, C->B" or "A--B, B--C".
    first
        A variable, or a set as A,B. Alone, it gets all that is independent of it. Without it, all pairs are listed.
    second
        Another variable or set.
    given
        A variable that is known. Repeat it, or type A,B.
    version
        Ask about an undirected version of the graph.
    """
    from latentia.cli import network_graph

    network_graph.independent(file, first, second, given, version, encoding, common)


@app.command
def compare(
    file: Source,
    /,
    *,
    given: Repeated = (),
    version: Version = None,
    encoding: Encoding = None,
    common: Common = Common(),
) -> None:
    """List the independences that a directed graph has and its undirected versions lack, and the reverse.

    Parameters
    ----------
    file
        A network file, or a graph typed as "A->B, C->B".
    given
        Compare all pairs given these variables, or given nothing with "". By default each gets a minimal set.
    version
        Compare with only this version.
    """
    from latentia.cli import network_graph

    network_graph.compare(file, given, version, encoding, common)


@app.command
def show(
    file: Source,
    /,
    *,
    version: Version = None,
    latex: bool = False,
    figures: Literal["svg", "png"] | None = None,
    encoding: Encoding = None,
    known: Known = Known(),
    common: Common = Common(),
) -> None:
    """Describe a network and its factorisation. With -o, draw it, in a report of its marginals.

    Parameters
    ----------
    file
        A network file, or a graph typed as "A->B, C->B".
    version
        Show an undirected version of the graph.
    latex
        Write the factorisation for LaTeX.
    figures
        Also save the graph in the folder figures.
    """
    from latentia.cli import network_graph

    network_graph.show(file, version, latex, figures, encoding, known, common)


@app.command
def sample(
    file: Source,
    /,
    *,
    n: Annotated[int, Parameter(name=["--rows", "-n"])] = 1000,
    method: Literal["exact", "gibbs"] = "exact",
    encoding: Encoding = None,
    known: Known = Known(),
    common: Common = Common(),
) -> None:
    """Draw rows from a network, after any evidence, as CSV.

    Parameters
    ----------
    file
        A network file or a saved model.
    n
        The number of rows. Default 1000.
    method
        Independent draws, or every tenth state of four Gibbs chains.
    """
    from latentia.cli import network_work

    network_work.sample(file, n, method, encoding, known, common)


@app.command
def fit(
    table: OneInput,
    /,
    *,
    model: Fitting = Fitting(),
    common: Common = Common(),
    reading: Input = Input(),
    types: Types = Types(),
) -> None:
    """Learn a Bayesian network from a table of categories, which may have gaps.

    Example: latentia network fit survey.csv -o out

    Parameters
    ----------
    table
        CSV, TSV, a workbook, JSON Lines or Parquet.
    """
    from latentia.cli import network_work

    network_work.fit(table, model, common, reading, types)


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
    from latentia.cli import network_graph

    network_graph.convert(file, target, encoding, common)
