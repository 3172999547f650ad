"""Networks, variables and evidence as they are typed. Neither Numba nor pandas is loaded."""

from collections.abc import Iterable, Sequence
from typing import Any

from latentia.cli.network_flags import EvidenceFlags, files_of
from latentia.core.errors import InputError
from latentia.network.formats import read_network
from latentia.network.formats.draft import numbers
from latentia.network.formats.notation import from_edges, is_typed_graph
from latentia.network.formats.uai import read_observed
from latentia.network.independence import undirected
from latentia.network.inference.evidence import Evidence, read_evidence
from latentia.network.intervention import read_intervention
from latentia.network.model import NetworkModel
from latentia.wording import listed


def open_network(source: str, encoding: str | None, version: str | None = None) -> NetworkModel:
    """Read a file or a typed graph, and return it or an undirected version of it."""
    if is_typed_graph(source) and not files_of(source):
        model = from_edges(source)
    elif not source.strip() or len(source) > 1000:
        raise InputError('Give a network file, or a graph typed as "A->B, C->B".')
    else:
        model = read_network(source, encoding)
    return undirected(model, version) if version else model


def names_of(model: NetworkModel, texts: Iterable[str | None]) -> list[str]:
    """Return the variables of arguments like A,B. A variable's own name may have a comma."""
    lists = ([text] if text in model.places else text.split(",") for text in texts if text)
    names = (name if name in model.places else name.strip() for parts in lists for name in parts)
    return list(dict.fromkeys(filter(None, names)))


def asked_of(model: NetworkModel, texts: Iterable[str]) -> list[int] | None:
    """Return the variables that a question is about, or None for all."""
    for name in (names := names_of(model, texts)):
        if "=" in name and name not in model.places:
            raise InputError(f"{name!r} is no variable. Each observation needs its flag: --given {name}.")
    return model.variables(names) or None


def _assignments(model: NetworkModel, text: str, flag: str) -> list[tuple[str, str]]:
    """Split VAR=STATE at the first `=` that ends a variable's name, as a state may be >=7.5."""
    signs = [at for at, letter in enumerate(text) if letter == "="]
    if not signs:
        raise InputError(f"{flag} takes VAR=STATE, not {text!r}.")
    cut = next((at for at in signs if text[:at].strip() in model.places), signs[0])
    name = text[:cut].strip()
    value = text[cut + 1 :]
    parts = text.split(",")
    if name in model.places and value in model.states[model.places[name]]:
        return [(name, value)]
    if len(parts) > 1 and all("=" in part for part in parts):
        return [pair for part in parts for pair in _assignments(model, part, flag)]
    return [(name, value.strip())]


def states_of(model: NetworkModel, texts: Iterable[str], flag: str, found: dict[str, Any]) -> dict[str, Any]:
    """Add each VAR=STATE to what was found so far."""
    for name, state in (pair for text in texts for pair in _assignments(model, text, flag)):
        if found.setdefault(name, state) != state:
            raise InputError(f"{name!r} is given as both {found[name]!r} and {state!r}, which is impossible.")
    return found


def evidence_of(model: NetworkModel, flags: EvidenceFlags) -> Evidence:
    """Return all the evidence of a command that needs tables."""
    model.factors()
    given = states_of(model, flags.given, "--given", read_observed(flags.evidence, model) if flags.evidence else {})
    for name, weights in states_of(model, flags.likelihood, "--likelihood", {}).items():
        if name in given:
            raise InputError(f"{name!r} has both a state and a likelihood. Give one of them.")
        try:
            given[name] = numbers(weights.replace(":", ","))
        except InputError:
            raise InputError(f"--likelihood takes a number for each state, in order, as {name}=0.8,0.2.") from None
    return read_evidence(model, given)


def intervention_of(model: NetworkModel, flags: EvidenceFlags, evidence: Evidence) -> dict[int, int]:
    """Return the variables that are set by force, with their states."""
    return read_intervention(model, states_of(model, flags.do, "--do", {}), evidence)


def hidden_of(texts: Sequence[str]) -> dict[str, int]:
    """Read the hidden variables, each typed with its number of states."""
    pairs = [part.rpartition("=") for text in texts for part in text.split(",")]
    if not all(name and size.strip().isdecimal() and len(size) < 10 for name, _, size in pairs):
        raise InputError(f"--hidden takes a variable and its number of states, as H=2, not {listed(texts)}.")
    return {name.strip(): int(size) for name, _, size in pairs}
