"""A network in a model file. docs/model-files.md lists what is kept."""

import math

import numpy as np

from latentia.core.errors import InputError, whole_number
from latentia.data.schema import SCHEMA
from latentia.io.archive import Archive, open_archive, write_archive
from latentia.io.fields import TEXTS, Positional, Record, added, count, many, number
from latentia.io.source import PathLike
from latentia.network.graph.separation import Scope
from latentia.network.model import EdgeSupport, NetworkModel, Training, check_shape, check_states
from latentia.report.commands import stored_command

KIND = "network"
_SUPPORT = Positional(EdgeSupport, first=str, second=str, forward=count, backward=count, reversible=count)
_TRAINING = Record(
    Training,
    n_rows=lambda stored: whole_number(stored, "n_rows", 1),
    log_likelihood=number,
    bic=number,
    method=str,
    notes=TEXTS,
    warnings=TEXTS,
    missing=TEXTS,
    schema=added(SCHEMA, [[], [], False, []]),
    command=stored_command,
    searched=added(bool, False),
    n_resamples=added(count, 0),
    edge_support=added(many(_SUPPORT), []),
)


def save_network(model: NetworkModel, path: PathLike) -> None:
    """Write a model file. The network may lack tables."""
    fields = {
        "directed": model.directed,
        "name": model.name,
        "names": model.names,
        "states": model.states,
        "scopes": model.scopes,
        "lines": model.lines,
        "has_table": [table is not None for table in model.tables],
        "training": model.training and _TRAINING.write(model.training),
    }
    entries = np.concatenate([np.zeros(0), *(table.ravel() for table in model.tables if table is not None)])
    write_archive(path, Archive(KIND, fields, {"entries": entries}))


def _scope(variables: list[int], n_variables: int) -> Scope:
    if len(set(variables)) < len(variables):
        raise ValueError("a table names a variable twice")
    return tuple(whole_number(variable, "a variable", 0, n_variables - 1) for variable in variables)


def from_archive(archive: Archive) -> NetworkModel:
    """Rebuild a network, checking everything that a kernel would take on trust."""
    fields = archive.fields
    entries = archive.array("entries", "f", (None,), 1e306).astype(float)
    used = 0
    model = NetworkModel(bool(fields["directed"]), str(fields["name"]), list(map(str, fields["names"])))
    for name, states in zip(model.names, fields["states"], strict=True):
        model.states.append(check_states(name, list(map(str, states))) if states else ())
    model.scopes, model.lines = (
        [_scope(stored, len(model.names)) for stored in fields[key]] for key in ("scopes", "lines")
    )
    for scope, has_table in zip(model.scopes, fields["has_table"], strict=True):
        shape = model.shape(scope)
        if (has_table and not check_shape(shape, "a variable", used)) or not (has_table or model.directed):
            raise ValueError("a table has no entries")
        size = math.prod(shape) if has_table else 0
        model.tables.append(entries[used : used + size].reshape(shape) if has_table else None)
        used += size
    owners = [scope[-1] for scope in model.scopes] if model.directed else range(len(model.names))
    if used != len(entries) or len(model.places) < len(model.names) or [*owners] != [*range(len(model.names))]:
        raise ValueError("its tables do not add up")
    if model.directed:
        _ = model.graph
    model.training = _TRAINING.read(fields["training"]) if fields["training"] else None
    return model


def load_network(path: PathLike) -> NetworkModel:
    """Read a model file that must be a network's."""
    with open_archive(path) as archive:
        if archive.kind == KIND:
            return from_archive(archive)
    raise InputError(f"{path}: is a model of the kind {archive.kind!r}, and this needs a network.")
