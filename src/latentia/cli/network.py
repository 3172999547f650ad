"""The commands of `latentia network`."""

import contextlib
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import App, Group, Parameter

from latentia.cli.options import Common, Input, OneInput, Types, keywords
from latentia.cli.runner import Run, running
from latentia.core.errors import InputError
from latentia.io.ledger import REPORT
from latentia.report.result import SAMPLE, PlainResult, TableResult

if TYPE_CHECKING:
    from latentia.network.inference.evidence import Evidence
    from latentia.network.inference.sampling import SamplingSettings
    from latentia.network.model import NetworkModel

app = App(name="network", help="Bayesian and Markov networks: independence, inference, sampling and learning.")

Source = Annotated[str, Parameter(name="FILE")]
Repeated = Annotated[tuple[str, ...], Parameter(json_list=False)]
Version = Annotated[Literal["moral", "skeleton"] | None, Parameter(name="--as")]
Encoding = Annotated[str | None, Parameter(help="The file's text encoding, such as utf-8 or cp1252.")]


@Parameter(name="*", group=Group("Evidence", sort_key=1))
@dataclass(frozen=True)
class EvidenceFlags:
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
class SamplingFlags:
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
class LearningFlags:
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


def _open(source: str, encoding: str | None, version: str | None = None) -> "NetworkModel":
    from latentia.cli.network_input import open_network
    from latentia.network.independence import undirected

    model = open_network(source, encoding)
    return undirected(model, version) if version else model


def _evidence(model: "NetworkModel", known: EvidenceFlags) -> "Evidence":
    from latentia.cli.network_input import evidence_of

    return evidence_of(model, known.given, known.likelihood, known.evidence)


def _settings(run: Run, flags: SamplingFlags = SamplingFlags(), start: Any = None) -> "SamplingSettings":
    from latentia.network.inference.sampling import SamplingSettings

    return SamplingSettings(
        flags.samples, flags.tolerance, flags.chains, start, not flags.no_blocks, run.seed, run.threads
    )


def _asking(
    name: str, source: str, files: list[str], common: Common, **options: Any
) -> contextlib.AbstractContextManager[Run]:
    """Run a command that asks something of a network, which may be the output folder's own."""
    from latentia.cli.network_input import files_of

    inputs = files_of(source)
    return running(common, "network", files, inputs, run=name, model=inputs[0] if inputs else None, **options)


@app.command
def query(
    file: Source,
    /,
    *variables: str,
    method: Literal["exact", "gibbs", "weighting", "forward"] = "exact",
    joint: bool = False,
    encoding: Encoding = None,
    known: EvidenceFlags = EvidenceFlags(),
    sampling: SamplingFlags = SamplingFlags(),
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
    from latentia.cli.network_input import asked_of, states_of
    from latentia.network.answers.query import QueryResult
    from latentia.network.inference.exact import ExactInference

    if method == "exact" and sampling != SamplingFlags():
        raise InputError("The flags for sampling need a sampler. Add --method gibbs.")
    files = ["marginals.csv", "graph.svg", REPORT, *(["joint.csv"] if joint else [])]
    with _asking("query", file, files, common) as run:
        model = _open(file, encoding)
        evidence, asked = _evidence(model, known), asked_of(model, variables)
        if joint and not asked:
            raise InputError("--joint needs the variables, as: query FILE A B --joint.")
        settings = _settings(run, sampling, states_of(model, sampling.start, "--start", {}))
        answer = QueryResult(
            ExactInference(model, known.max_memory, once=True), evidence, asked, joint, settings, run.command
        )
        run.finish(answer.compute(method, run.terminal.watch))


@app.command
def explain(
    file: Source,
    /,
    *variables: str,
    encoding: Encoding = None,
    known: EvidenceFlags = EvidenceFlags(),
    common: Common = Common(),
) -> None:
    """Give the most probable joint state of all unobserved variables, or of some.

    Parameters
    ----------
    file
        A network file or a saved model.
    variables
        Only these, with the others summed out (marginal MAP).
    """
    from latentia.cli.network_input import asked_of
    from latentia.network.answers.query import Explanation
    from latentia.network.inference.exact import ExactInference

    with _asking("explanation", file, ["explanation.csv"], common) as run:
        model = _open(file, encoding)
        evidence = _evidence(model, known)
        run.finish(
            Explanation(ExactInference(model, known.max_memory, once=True), evidence, asked_of(model, variables))
        )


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
    from latentia.cli.network_input import names_of
    from latentia.network.answers.graph import all_pairs, one_set, two_sets

    with running(common, compiles=False) as run:
        model = _open(file, encoding, version)
        known = [name if name in model.places else name.partition("=")[0] for name in names_of(model, given)]
        if second is not None:
            run.finish(two_sets(model, names_of(model, [first]), names_of(model, [second]), known))
        elif first is not None:
            run.finish(one_set(model, names_of(model, [first]), known))
        else:
            run.finish(all_pairs(model, known))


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
    from latentia.cli.network_input import names_of
    from latentia.network.answers.graph import differences

    with running(common, compiles=False) as run:
        model = _open(file, encoding)
        run.finish(differences(model, version, names_of(model, given) if given else None))


@app.command
def show(
    file: Source,
    /,
    *,
    version: Version = None,
    latex: bool = False,
    figures: Literal["svg", "png"] | None = None,
    encoding: Encoding = None,
    known: EvidenceFlags = EvidenceFlags(),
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
    from latentia.network.answers.graph import Description

    has_evidence = bool(known.given or known.likelihood or known.evidence)
    compiles = common.output is not None
    with _asking("network", file, ["graph.svg", REPORT], common, figures=figures, compiles=compiles) as run:
        model, beliefs = _open(file, encoding, version), None
        if has_evidence or (run.folder and model.has_tables):
            evidence = _evidence(model, known)
            if not run.folder:
                raise InputError("Evidence is for the report. Say where to write it with -o FOLDER.")
            from latentia.network.inference.exact import ExactInference
            from latentia.network.report.beliefs import beliefs_of

            beliefs = beliefs_of(ExactInference(model, known.max_memory, once=True), evidence, _settings(run))
        run.finish(Description(model, latex, beliefs, run.command))


@app.command
def sample(
    file: Source,
    /,
    *,
    n: Annotated[int, Parameter(name=["--rows", "-n"])] = 1000,
    method: Literal["exact", "gibbs"] = "exact",
    encoding: Encoding = None,
    known: EvidenceFlags = EvidenceFlags(),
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
    from latentia.network.inference.cases import as_frame
    from latentia.network.inference.exact import ExactInference
    from latentia.network.inference.methods import draw_rows

    with _asking("sample", file, [SAMPLE], common) as run:
        model = _open(file, encoding)
        exact = ExactInference(model, known.max_memory, once=True)
        codes, warnings = draw_rows(exact, _evidence(model, known), n, method, _settings(run))
        run.finish(TableResult(SAMPLE, as_frame(model, codes).astype(object), warnings))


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
    """Learn a Bayesian network from a table of categories, which may have gaps.

    Example: latentia network fit survey.csv -o out

    Parameters
    ----------
    table
        CSV, TSV, a workbook, JSON Lines or Parquet.
    """
    from latentia.cli.network_input import files_of, hidden_of
    from latentia.data.dataset import Dataset, sheet_of
    from latentia.network.learning.fitting import LearningSettings, learn
    from latentia.network.result import NetworkResult

    files, inputs = ["edges.csv", "tables.csv", "network.bif", "graph.svg"], [table, *files_of(model.graph)]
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
            seed=run.seed,
            threads=run.threads,
        )
        graph = None if model.graph is None else _open(model.graph, None)
        sheet = sheet_of(Dataset(table, keywords(reading, types) | {"weights": model.weights}))
        fitted = learn(sheet, graph, learning, run.terminal.watch)
        assert fitted.training
        fitted.training = fitted.training._replace(command=run.command)
        run.finish(NetworkResult(fitted, fitted.training, _settings(run)))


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
    from latentia.cli.network_input import files_of
    from latentia.io.single_file import output_file
    from latentia.network.formats import write_network

    with running(common, compiles=False) as run:
        model = _open(file, encoding)
        with output_file(target, files_of(file), common.overwrite):
            write_network(model, target)
        said = f"Wrote {target}."
        if ".uai" in target.name.lower() and not all(map(str.isdigit, model.names)):
            said += " That format numbers the variables and states, in their order."
        run.finish(PlainResult([said], {"path": str(target), "n_variables": len(model.names)}))
