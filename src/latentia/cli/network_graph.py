"""The commands of `latentia network` that need no probabilities, and load neither Numba nor pandas for them."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from latentia.cli.network import Known
from latentia.cli.network_input import evidence_of, files_of, names_of, open_network, plain_warnings
from latentia.cli.options import COMMAND_LINE, REPORT, Common
from latentia.cli.terminal import Terminal
from latentia.core.errors import InputError
from latentia.network import independence
from latentia.network.formats import write_network
from latentia.network.model import Model
from latentia.network.notation import factorization
from latentia.wording import counted, shorten

_MOST_LINES = 200
_VERSIONS = {"moral": "the moral graph", "skeleton": "the skeleton"}


def _open(source: str, version: str | None, encoding: str | None, terminal: Terminal) -> Model:
    model = open_network(source, encoding, terminal)
    return independence.undirected(model, version) if version else model


def _only_prints(common: Common) -> Terminal:
    if common.output:
        raise InputError("This command has no folder of results, so -o has no use. --json prints them for programs.")
    return Terminal(common)


def _given(names: Sequence[str]) -> str:
    return f" given {', '.join(names)}" if names else ""


def some(lines: list[str]) -> list[str]:
    """Return the lines that are worth printing."""
    n_more = len(lines) - _MOST_LINES
    return [*lines[:_MOST_LINES], f"and {n_more:,} more (--json has all)"] if n_more > 0 else lines


def _two_sets(model: Model, first: list[str], second: list[str], given: list[str], terminal: Terminal) -> None:
    path, sides = independence.active_path(model, first, second, given), [", ".join(first), ", ".join(second)]
    subject = " and ".join(f"{{{side}}}" if len(first + second) > 2 else side for side in sides)
    terminal.summary(f"{subject} are {'not ' * bool(path)}independent{_given(given)}.")
    if path:
        terminal.summary(f"This path is active: {model.graph.written(path)}")
    for collider in model.graph.colliders(path):
        opener = next(
            own
            for own in [model.names[collider], *given]
            if own in given and collider in model.graph.ancestors([model.places[own]])
        )
        why = "it" if opener == model.names[collider] else f"its descendant {opener}"
        terminal.summary(f"The collider {model.names[collider]} is open because {why} is given.")
    terminal.result({"independent": not path, "path": model.named(path) or None, "given": given})


def independent(
    source: str,
    first: str | None,
    second: str | None,
    known: Sequence[str],
    version: str | None,
    encoding: str | None,
    common: Common,
) -> None:
    """Run `network independent`."""
    model = _open(source, version, encoding, terminal := _only_prints(common))
    given, names = names_of(model, known), names_of(model, [first])
    given = [name if name in model.places else name.partition("=")[0] for name in given]  # the state does not matter
    if second is not None:
        _two_sets(model, names, names_of(model, [second]), given, terminal)
    elif first is not None:
        others = independence.independent_of(model, names, given)
        asked = model.variables(names)
        blanket = model.named(sorted(set().union(*map(model.graph.blanket, asked)) - {*asked}))
        terminal.summary(f"Independent of {', '.join(names)}{_given(given)}: {', '.join(others) or 'nothing'}.")
        terminal.summary(f"Markov blanket: {', '.join(blanket) or 'empty'}.")
        terminal.result({"independent_of": others, "markov_blanket": blanket, "given": given})
    else:
        pairs = independence.independent_pairs(model, given)
        terminal.summary(f"{counted(len(pairs), 'independent pair')}{_given(given)}.", *some([*map(" ⊥ ".join, pairs)]))
        terminal.result({"independent_pairs": pairs, "given": given})


def _difference(own: independence.Difference) -> str:
    condition, noun = f" | {', '.join(own.given)}" * bool(own.given), "colliders" if own.colliders[1:] else "collider"
    return f"  {own.first} ⊥ {own.second}{condition}    ({noun} {', '.join(own.colliders)}; else {own.path})"


def compare(source: str, known: Sequence[str], version: str | None, encoding: str | None, common: Common) -> None:
    """Run `network compare`."""
    model, found = open_network(source, encoding, terminal := _only_prints(common)), dict[str, Any]()
    for kind in [version] if version else _VERSIONS:
        differences = independence.compare(model, kind, names_of(model, known) if known else None)
        for side, has, lacks in (
            ("directed", "the directed graph", _VERSIONS[kind]),
            ("undirected", _VERSIONS[kind], "the directed graph"),
        ):
            lines = [_difference(own) for own in differences if own.holds_in == side]
            terminal.summary(f"In {has}, and not in {lacks}:", *some(lines or ["  nothing"]))
        found[kind] = [own._asdict() for own in differences]
    if not known and len(model.names) > independence.ALL_PAIRS:
        terminal.note(f"With over {independence.ALL_PAIRS} variables, only pairs with a common child are compared.")
    terminal.result(found)


def outline(model: Model) -> list[str]:
    """Return a line about the whole network, and one for each variable."""
    graph, lines = model.graph, []
    sizes = [counted(len(model.names), "variable"), counted(len(graph.edges), "edge")]
    sizes += [counted(model.n_parameters, "parameter")] if model.has_tables else []
    width = min(max(map(len, model.names), default=0), 40)
    for variable in graph.order if model.directed else range(len(model.names)):
        others = graph.parents[variable] if model.directed else sorted(graph.neighbours[variable])
        links = f"{'<-' if model.directed else '--'} {shorten(', '.join(model.named(others)), 200)}  " * bool(others)
        states = f"({shorten(', '.join(model.states[variable]), 60)})" * bool(model.states[variable])
        lines.append(f"  {model.names[variable]:{width}}  {links}{states}".rstrip())
    return [f"A {'Bayesian' if model.directed else 'Markov'} network of {', '.join(sizes)}.", *some(lines)]


def as_json(model: Model) -> dict[str, Any]:
    """Return a network's graph."""
    return {
        "directed": model.directed,
        "variables": dict(zip(model.names, model.states, strict=True)),
        "edges": list(map(model.named, model.graph.edges)),
        "factorization": factorization(model),
        "latex": factorization(model, latex=True),
    }


def _draw(model: Model, source: str, figures: str | None, known: Known, common: Common, folder: Path) -> None:
    from latentia.cli.files import open_output
    from latentia.network.report import write_report

    with open_output(folder, [REPORT], files_of(source)):
        beliefs = None
        if model.has_tables:
            from latentia.cli.network_query import beliefs_for

            with Terminal(common).speaking() as terminal:
                beliefs = beliefs_for(model, known, common)
                terminal.cautions(beliefs.warnings)
        with plain_warnings(Terminal(common)):
            write_report(model, beliefs, folder / REPORT, figures, command=shlex.join(COMMAND_LINE.get()))


def show(
    source: str,
    version: str | None,
    latex: bool,
    figures: str | None,
    encoding: str | None,
    known: Known,
    common: Common,
) -> None:
    """Run `network show`."""
    model = _open(source, version, encoding, terminal := Terminal(common))
    if has_evidence := bool(known.given or known.likelihood or known.evidence):
        evidence_of(model, known)
    if common.output:
        _draw(model, source, figures, known, common, common.output)
    elif figures or has_evidence:
        raise InputError("Evidence and figures are for the report. Say where to write it with -o FOLDER.")
    formula = factorization(model, latex)
    terminal.summary(*outline(model), "", formula if latex else shorten(formula, 5000), "")
    terminal.summary(f"Open the report: {common.output / REPORT}" if common.output else "Add -o FOLDER for a drawing.")
    terminal.result(as_json(model) if common.json else {})


def convert(source: str, target: Path, encoding: str | None, common: Common) -> None:
    """Run `network convert`."""
    model = open_network(source, encoding, terminal := _only_prints(common))
    if files_of(str(target)) and any(map(target.samefile, files_of(source))):
        raise InputError(f"{target}: is the input, and would be replaced. Choose another name.")
    with plain_warnings(terminal):
        write_network(model, target)
    numbered = ".uai" in target.name.lower() and not all(map(str.isdigit, model.names))
    terminal.summary(f"Wrote {target}." + " That format numbers the variables and states, in their order." * numbered)
    terminal.result({"path": str(target), "n_variables": len(model.names)})
