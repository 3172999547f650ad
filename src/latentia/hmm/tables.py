"""What is said about a hidden Markov model: its tidy tables, its JSON, and each state in a few words."""

from typing import Any

import numpy as np
import pandas as pd

from latentia.core.arrays import ranges
from latentia.data.levels import level_text, typed_levels
from latentia.emissions.gaussian import covariance_matrices
from latentia.emissions.items import Item, describe_class, item_json
from latentia.emissions.registry import (
    CATEGORICAL,
)
from latentia.hmm.model import Decoded, HiddenMarkovModel
from latentia.io.tidy import beside
from latentia.wording import shorten


def _likeliest_symbols(item: Item, k: int) -> str:
    chances = item.values[:, k]
    first, *others = np.argsort(-chances.round(9), kind="stable")[:4]
    shown = [first, *(at for at in others if chances[at] >= 0.005)]
    return ", ".join(f"{shorten(item.rows[at], 20)} ({chances[at]:.0%})" for at in shown)


def descriptions(model: HiddenMarkovModel) -> list[str]:
    """Describe each state by what it emits."""
    items = model.items
    states = range(model.k)
    if model.observed.distributions == (CATEGORICAL,):
        return [_likeliest_symbols(items[0], k) for k in states]
    if len(items) > 3 or model.observed.sizes:
        return [describe_class(items, k) for k in states]
    if len(items) == 1 and model.observed.schema.numbered:
        return [items[0].summary(k) for k in states]
    return ["; ".join(f"{shorten(item.name, 24)} {item.summary(k)}" for item in items) for k in states]


def state_table(model: HiddenMarkovModel) -> pd.DataFrame:
    """Return a row for each state. One that is never left has no expected stay."""
    stays = pd.array([None if stay == np.inf else stay for stay in model.stays.tolist()], "Float64")
    columns = {"state": model.states, "start": model.parameters.start[0], "share": model.occupancy}
    return pd.DataFrame(columns | {"expected_stay": stays, "description": descriptions(model)})


def transition_table(model: HiddenMarkovModel) -> pd.DataFrame:
    """Return a row for each pair of states."""
    pairs = {"from": np.repeat(model.states, model.k), "to": np.tile(model.states, model.k)}
    return pd.DataFrame(pairs | {"probability": model.transition.ravel()})


def step_table(model: HiddenMarkovModel, decoded: Decoded) -> pd.DataFrame:
    """Return the input's rows in their own order, each with its state on the best path and its posterior."""
    source, order = decoded.sequences[:2]
    results = pd.DataFrame(
        order.unsort(decoded.posterior.states).round(6), columns=[f"p_{name}" for name in model.names]
    )
    results.insert(0, "state", model.states[order.unsort(decoded.path.states)])
    cells = source.sheet.table.cells
    lengths = np.diff(order.offsets)
    if source.tokens:
        names = np.array(order.names, object) if order.names else np.arange(len(lengths))
        whole = {
            name: column.astype("Int64")
            for name, column in cells.items()
            if column.dtype.kind == "f" and not (column % 1 > 0).any() and column.abs().max() < 1e15
        }
        cells = pd.DataFrame({"sequence": np.repeat(names, lengths), "step": ranges(0 * lengths, lengths)}).join(
            cells.assign(**whole)
        )
    if model.meanings:
        codes = decoded.sequences.steps.data.columns[0][decoded.sequences.steps.rows]
        results.insert(0, "name", np.array([*model.meanings, ""], object)[order.unsort(codes)])
    return beside(cells, results)


def run_table(model: HiddenMarkovModel, decoded: Decoded) -> pd.DataFrame:
    """Return a row for each stretch that the best path spends in one state."""
    order, path = decoded.sequences.order, decoded.path.states
    edges = np.union1d(np.flatnonzero(np.diff(path)) + 1, order.offsets)
    owners = np.searchsorted(order.offsets, edges[:-1], "right") - 1
    table = pd.DataFrame({"sequence": typed_levels(order.names)[owners] if order.names else owners})
    return table.assign(
        start=edges[:-1] - order.offsets[owners], length=np.diff(edges), state=model.states[path[edges[:-1]]]
    )


def agreement(model: HiddenMarkovModel, decoded: Decoded) -> float | None:
    """Return the share of the labelled steps whose state on the best path is their label."""
    labels = decoded.sequences.labels
    places = {name: at for at, name in enumerate(model.names)}
    known = [places.get(level_text(label), -1) for label in labels.classes.tolist()] if labels else []
    if labels is None or not model.labels or max(known, default=-1) < 0:
        return None
    return float((np.array(known)[labels.codes] == decoded.path.states)[labels.codes >= 0].mean())


def model_json(model: HiddenMarkovModel) -> dict[str, Any]:
    """Return the parameters, and how they were fitted."""
    result: dict[str, Any] = {
        "k": model.k,
        "states": model.states.tolist(),
        "start": model.parameters.start[0].tolist(),
        "transition": model.transition.tolist(),
        "emissions": item_json(model.items),
        "distributions": model.observed.by_name,
        "covariance": model.joint.covariance,
        "expected_stay": [None if stay == np.inf else stay for stay in model.stays.tolist()],
        "n_parameters": model.n_parameters,
    }
    if model.joint.covariance != "diag":
        result["covariances"] = covariance_matrices(model.parameters.emissions).tolist()
    if training := model.training:
        result |= {name: getattr(training.chosen, name) for name in ("log_likelihood", "aic", "bic")}
        result |= {name: getattr(training, name) for name in ("n_steps", "n_sequences", "n_labelled")}
        result |= {name: getattr(training.search, name) for name in ("n_starts", "n_finished", "n_agreed", "converged")}
    if model.comparison:
        result |= model.comparison.as_json()
    return result


def decoded_json(model: HiddenMarkovModel, decoded: Decoded) -> dict[str, Any]:
    """Return what is known of each of the input's rows. `path` holds places in `states`."""
    order = decoded.sequences.order
    return {
        "log_likelihood": decoded.posterior.log_likelihood,
        "path_log_probability": decoded.path.log_probability,
        "states": model.states.tolist(),
        "n_steps": len(decoded.path.states),
        "lengths": np.diff(order.offsets).tolist(),
        "path": order.unsort(decoded.path.states).tolist(),
        "posterior": order.unsort(decoded.posterior.states).tolist(),
        **({} if (share := agreement(model, decoded)) is None else {"accuracy": share}),
    }
