"""The commands of `latentia network` that need probabilities."""

from typing import Annotated, Literal

from cyclopts import Parameter

from latentia.cli.network_flags import Encoding, EvidenceFlags, SamplingFlags, Source, asking, sampling_settings
from latentia.cli.options import Common
from latentia.core.errors import InputError
from latentia.io.ledger import REPORT
from latentia.report.result import SAMPLE, TableResult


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
    """Give the probabilities of variables, after any evidence or intervention.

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
    from latentia.cli.network_input import asked_of, evidence_of, intervention_of, open_network, states_of
    from latentia.network.answers.query import QueryResult
    from latentia.network.inference.exact import ExactInference

    if method == "exact" and sampling != SamplingFlags():
        raise InputError("The flags for sampling need a sampler. Add --method gibbs.")
    files = ["marginals.csv", "graph.svg", REPORT, *(["joint.csv"] if joint else [])]
    with asking("query", file, files, common) as run:
        model = open_network(file, encoding)
        evidence = evidence_of(model, known)
        asked = asked_of(model, variables)
        if joint and not asked:
            raise InputError("--joint needs the variables, as: query FILE A B --joint.")
        settings = sampling_settings(run, sampling, states_of(model, sampling.start, "--start", {}))
        exact = ExactInference(model, known.max_memory, once=True)
        do = intervention_of(model, known, evidence)
        answer = QueryResult(exact, evidence, do=do, asked=asked, joint=joint, settings=settings, command=run.command)
        run.finish(answer.compute(method, run.terminal.watch))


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
    from latentia.cli.network_input import asked_of, evidence_of, intervention_of, open_network
    from latentia.network.answers.query import Explanation
    from latentia.network.inference.exact import ExactInference

    with asking("explanation", file, ["explanation.csv"], common) as run:
        model = open_network(file, encoding)
        evidence = evidence_of(model, known)
        exact = ExactInference(model, known.max_memory, once=True)
        run.finish(Explanation(exact, evidence, intervention_of(model, known, evidence), asked_of(model, variables)))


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
    """Draw rows from a network, after any evidence or intervention, as CSV.

    Parameters
    ----------
    file
        A network file or a saved model.
    n
        The number of rows. Default 1000.
    method
        Independent draws, or every tenth state of four Gibbs chains.
    """
    from latentia.cli.network_input import evidence_of, intervention_of, open_network
    from latentia.network.inference.cases import as_frame
    from latentia.network.inference.exact import ExactInference
    from latentia.network.inference.methods import draw_rows
    from latentia.network.intervention import cautions

    with asking("sample", file, [SAMPLE], common) as run:
        model = open_network(file, encoding)
        evidence = evidence_of(model, known)
        do = intervention_of(model, known, evidence)
        exact = ExactInference(model, known.max_memory, once=True).doing(do)
        codes, warnings = draw_rows(exact, evidence, n, method, sampling_settings(run))
        run.finish(TableResult(SAMPLE, as_frame(model, codes).astype(object), [*cautions(model, do), *warnings]))
