"""What is said about a mixture: its tidy tables, its JSON, and each class in a few words."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.special

from latentia.core.arrays import FloatArray, IntArray
from latentia.core.wording import shorten
from latentia.io.output import beside
from latentia.mixture.features import CATEGORICAL, GAUSSIAN, POISSON
from latentia.mixture.model import Mixture, Placed
from latentia.mixture.problem import Parameters
from latentia.mixture.selection import Trial, recommend

_MARKED = 0.03  # nats between a class and all rows, below which a column does not describe it


class Item(NamedTuple):
    """One variable's parameters in every class."""

    name: str
    distribution: str
    rows: tuple[str, ...]  # its levels, or the names of its parameters
    values: FloatArray  # (rows, classes)
    overall: FloatArray  # (rows,), in the mixture as a whole
    divergences: FloatArray  # (classes,): of each class from the whole, in nats


def items(model: Mixture, parameters: Parameters | None = None) -> list[Item]:
    """Return the variables in the order of their columns."""
    (weights, emissions), features, found = parameters or model.parameters, model.features, {}
    for variable, own in zip(
        features.of(CATEGORICAL), np.split(emissions.probabilities, model.layout.starts[1:]), strict=False
    ):
        overall = own @ weights
        apart = scipy.special.rel_entr(own, overall[:, None] + 1e-300).sum(axis=0)
        found[variable.name] = Item(variable.name, CATEGORICAL, variable.levels or (), own, overall, apart)
    for variable, means, variances in zip(features.of(GAUSSIAN), emissions.means, emissions.variances, strict=True):
        mean = means @ weights
        variance = (variances + (means - mean) ** 2) @ weights
        values, overall = np.array([means, np.sqrt(variances)]), np.array([mean, np.sqrt(variance)])
        found[variable.name] = Item(
            variable.name, GAUSSIAN, ("mean", "sd"), values, overall, (means - mean) ** 2 / variance / 2
        )
    for variable, rates in zip(features.of(POISSON), emissions.rates, strict=True):
        apart = scipy.special.kl_div(rates, (rate := rates @ weights) + 1e-300)
        found[variable.name] = Item(variable.name, POISSON, ("rate",), rates[None], np.array([rate]), apart)
    return [found[variable.name] for variable in features.schema.variables]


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


def _phrase(item: Item, k: int) -> str:
    name = shorten(item.name, 30)
    if item.distribution != CATEGORICAL:
        return f"{'high' if item.values[0, k] > item.overall[0] else 'low'} {name}"
    return f"{name} = {shorten(item.rows[int((item.values[:, k] - item.overall).argmax())], 24)}"


def descriptions(model: Mixture, n: int = 3) -> list[str]:
    """Describe each class by its words, or by what it has most in excess."""
    if model.features.words:
        return [", ".join(model.features.words[word] for word in own) for own in telling_words(model, 2 * n)]
    found = items(model)
    ranked = (sorted(found, key=lambda item: -round(item.divergences[k], 6))[:n] for k in range(model.k))
    return [
        ", ".join(_phrase(item, k) for item in own if item.divergences[k] > _MARKED) or "near the average"
        for k, own in enumerate(ranked)
    ]


def class_table(model: Mixture) -> pd.DataFrame:
    """Return a row for each class."""
    bounds = {name: own.weights for name, own in zip(("low", "high"), model.bounds or (), strict=False)}
    return pd.DataFrame(
        {"class": model.classes, "weight": model.parameters.weights, **bounds, "description": descriptions(model)}
    )


def item_table(model: Mixture) -> pd.DataFrame:
    """Return a row for each variable, parameter and class."""
    found = items(model)
    keys = [
        (item.name, *(("probability", row) if item.distribution == CATEGORICAL else (row, "")), label)
        for item in found
        for row in item.rows
        for label in model.classes.tolist()
    ]
    table = pd.DataFrame(keys, columns=["column", "parameter", "level", "class"])
    for name, own in zip(("estimate", "low", "high"), (model.parameters, *(model.bounds or ())), strict=False):
        table[name] = np.concatenate([np.zeros(0), *(item.values.ravel() for item in items(model, own))])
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
        result |= {"comparison": [trial._asdict() for trial in model.trials], "reason": recommend(model.trials)[1]}
    return result
