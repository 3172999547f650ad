"""What is said about a hidden Markov model: its tidy tables, its JSON, and each state in a few words."""

from typing import Any

import numpy as np
import pandas as pd

from latentia.core.arrays import ranges
from latentia.data.levels import level_text, typed_levels
from latentia.emissions.observed import CATEGORICAL, describe_class
from latentia.hmm.emitters import covariances
from latentia.hmm.model import Decoded, HiddenMarkovModel
from latentia.io.tidy import beside
from latentia.wording import figure, shorten


def descriptions(model: HiddenMarkovModel) -> list[str]:
    """Describe each state by what it emits."""
    items = model.items
    if model.observed.distributions == (CATEGORICAL,):
        rows, values = items[0].rows, items[0].values
        best = np.argsort(-values.T.round(9), axis=1, kind="stable")[:, :4]
        return [
            ", ".join(
                f"{shorten(rows[at], 20)} ({values[at, k]:.0%})" for at in own if values[at, k] >= 0.005 or at == own[0]
            )
            for k, own in enumerate(best)
        ]
    if len(items) <= 3 and not model.observed.sizes:
        return [
            "; ".join(
                f"{shorten(item.name, 24)} " * (len(items) > 1 or not model.observed.schema.numbered)
                + " ± ".join(map(figure, item.values[:, k]))
                for item in items
            )
            for k in range(model.k)
        ]
    return [describe_class(items, k) for k in range(model.k)]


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
    own = pd.DataFrame(order.unsort(decoded.posterior.states).round(6), columns=[f"p_{name}" for name in model.names])
    own.insert(0, "state", model.states[order.unsort(decoded.path.states)])
    cells, lengths = source.sheet.table.cells, np.diff(order.offsets)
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
        codes = decoded.sequences.steps.data.categories[0][decoded.sequences.steps.rows]
        own.insert(0, "name", np.array([*model.meanings, ""], object)[order.unsort(codes)])
    return beside(cells, own)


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
    labels, places = decoded.sequences.labels, {name: at for at, name in enumerate(model.names)}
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
        "emissions": {item.name: dict(zip(item.rows, item.values.tolist(), strict=True)) for item in model.items},
        "distributions": {item.name: item.distribution for item in model.items},
        "expected_stay": [None if stay == np.inf else stay for stay in model.stays.tolist()],
        "n_parameters": model.n_parameters,
    }
    if model.settings.covariance == "full":
        result["covariances"] = covariances(model.parameters.emissions).tolist()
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
