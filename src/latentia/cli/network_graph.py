"""The commands of `latentia network` that a graph without tables can answer."""

from typing import Literal

from latentia.cli.network_flags import Encoding, EvidenceFlags, Repeated, Source, Version, asking, sampling_settings
from latentia.cli.options import Common
from latentia.cli.runner import running
from latentia.core.errors import InputError
from latentia.io.ledger import REPORT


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
    from latentia.cli.network_input import names_of, open_network
    from latentia.network.answers.graph import all_pairs, one_set, two_sets

    with running(common, compiles=False) as run:
        model = open_network(file, encoding, version)
        known = [name if name in model.places else name.partition("=")[0] for name in names_of(model, given)]
        if second is not None:
            run.finish(two_sets(model, names_of(model, [first]), names_of(model, [second]), known))
        elif first is not None:
            run.finish(one_set(model, names_of(model, [first]), known))
        else:
            run.finish(all_pairs(model, known))


def compare(
    file: Source,
    other: str | None = None,
    /,
    *,
    given: Repeated = (),
    version: Version = None,
    encoding: Encoding = None,
    common: Common = Common(),
) -> None:
    """List how two networks differ; or how one graph's independences differ from its undirected versions'.

    Example: latentia network compare learned/model.latentia "A->B, C->B"

    Parameters
    ----------
    file
        A network file, or a graph typed as "A->B, C->B".
    other
        A second one.
    given
        Of one graph, compare all pairs given these, or given nothing with "". By default each gets a minimal set.
    version
        Compare with only this version; of two networks, compare these versions.
    """
    from latentia.cli.network_input import names_of, open_network
    from latentia.network.answers.graph import differences, two_networks

    with running(common, compiles=False) as run:
        if other is None:
            model = open_network(file, encoding)
            run.finish(differences(model, version, names_of(model, given) if given else None))
        elif given:
            raise InputError("--given is for the independences of one graph. Leave it out to compare two networks.")
        else:
            run.finish(two_networks(open_network(file, encoding, version), open_network(other, encoding, version)))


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
    from latentia.cli.network_input import evidence_of, intervention_of, open_network
    from latentia.network.answers.graph import Description

    has_evidence = bool(known.given or known.do or known.likelihood or known.evidence)
    compiles = common.output is not None
    with asking("network", file, ["graph.svg", REPORT], common, figures=figures, compiles=compiles) as run:
        model = open_network(file, encoding, version)
        beliefs = None
        if has_evidence or (run.folder and model.has_tables):
            evidence = evidence_of(model, known)
            if not run.folder:
                raise InputError("Evidence is for the report. Say where to write it with -o FOLDER.")
            from latentia.network.inference.exact import ExactInference
            from latentia.network.report.beliefs import beliefs_of

            exact = ExactInference(model, known.max_memory, once=True)
            beliefs = beliefs_of(exact, evidence, sampling_settings(run), do=intervention_of(model, known, evidence))
        run.finish(Description(model, latex, beliefs, run.command))
