"""What is said about a mixture: its tidy tables, its JSON, and each class in a few words."""

from typing import Any

import numpy as np
import pandas as pd
import scipy.special

from latentia.core.arrays import IntArray
from latentia.emissions import observed
from latentia.emissions.observed import Item, describe_class
from latentia.io.tidy import beside
from latentia.mixture.model import Mixture, Placed
from latentia.mixture.problem import Parameters
from latentia.mixture.selection import Trial, recommend


def items(model: Mixture, parameters: Parameters | None = None) -> list[Item]:
    """Return the variables in the order of their columns."""
    return model.features.items(*(parameters or model.parameters))


def telling_items(model: Mixture, n: int) -> list[Item]:
    """Return the variables that separate the classes best, in their own order."""
    found = items(model)
    best = np.argsort([-item.divergences @ model.parameters.weights for item in found], kind="stable")[:n]
    return [found[at] for at in sorted(best)]


def telling_words(model: Mixture, n: int) -> IntArray:
    """Return for each class the words that add most to its divergence from the whole; of one class, the commonest."""
    words = model.parameters.emissions.words
    lift = scipy.special.rel_entr(words, words @ model.parameters.weights[:, None] + 1e-300) if model.k > 1 else words
    return np.argsort(-lift.T, axis=1, kind="stable")[:, :n]


def descriptions(model: Mixture, n: int = 3) -> list[str]:
    """Describe each class by its words, or by what it has most in excess."""
    if model.features.words:
        return [", ".join(model.features.words[word] for word in own) for own in telling_words(model, 2 * n)]
    found = items(model)
    return [describe_class(found, k, n) for k in range(model.k)]


def class_table(model: Mixture) -> pd.DataFrame:
    """Return a row for each class."""
    bounds = {name: own.weights for name, own in zip(("low", "high"), model.bounds or (), strict=False)}
    return pd.DataFrame(
        {"class": model.classes, "weight": model.parameters.weights, **bounds, "description": descriptions(model)}
    )


def item_table(model: Mixture) -> pd.DataFrame:
    """Return a row for each variable, parameter and class."""
    table = observed.item_table(items(model), "class", model.classes.tolist())
    for name, own in zip(("low", "high"), model.bounds or (), strict=False):
        table[name] = observed.item_table(items(model, own), "class", model.classes.tolist())["estimate"]
    return table


def word_table(model: Mixture, n: int = 20) -> pd.DataFrame:
    """Return each class's most telling words, with their probabilities."""
    words = telling_words(model, n)
    classes, ranks = np.indices(words.shape).reshape(2, -1)
    spelled = np.array(model.features.words, object)[words.ravel()]
    chances = model.parameters.emissions.words[words.ravel(), classes]
    return pd.DataFrame({"class": model.classes[classes], "rank": ranks, "word": spelled, "probability": chances})


def row_table(model: Mixture, placed: Placed) -> pd.DataFrame:
    """Return the input's columns, then each row's most likely class and its posterior."""
    own = pd.DataFrame(placed.shares.round(6), columns=[f"p_{name}" for name in model.names])
    own.insert(0, "class", model.classes[placed.shares.argmax(axis=1)])
    return own if placed.rows.table is None else beside(placed.rows.table, own)


def trial_table(trials: tuple[Trial, ...]) -> pd.DataFrame:
    """Return a row for each number of classes that was tried."""
    table = pd.DataFrame(trials, columns=Trial._fields).astype({"entropy": "Float64", "p_value": "Float64"})
    return table if table["p_value"].notna().any() else table.drop(columns="p_value")


def _parameters(model: Mixture, parameters: Parameters) -> dict[str, Any]:
    found = {item.name: dict(zip(item.rows, item.values.tolist(), strict=True)) for item in items(model, parameters)}
    return {"weights": parameters.weights.tolist(), "items": found}


def as_json(model: Mixture) -> dict[str, Any]:
    """Return what `--json` prints."""
    chosen, search, features = model.chosen, model.search, model.features
    result = {
        **{name: getattr(chosen, name) for name in ("k", "log_likelihood", "n_parameters", "aic", "bic", "entropy")},
        "n_rows": model.n_rows,
        "n_labelled": model.n_labelled,
        "classes": model.classes.tolist(),
        "descriptions": descriptions(model),
        **_parameters(model, model.parameters),
        "distributions": {
            own.name: kind for own, kind in zip(features.schema.variables, features.distributions, strict=True)
        },
        **{name: getattr(search, name) for name in ("n_starts", "n_finished", "n_agreed", "converged")},
        "notes": [*model.notes, *model.warnings],
    }
    if model.bounds:
        result |= {name: _parameters(model, own) for name, own in zip(("low", "high"), model.bounds, strict=True)}
    if chosen.p_value is not None:
        result["p_value"] = chosen.p_value
    if model.trials:
        result |= {"comparison": [trial._asdict() for trial in model.trials], "reason": recommend(model.trials).reason}
    return result
