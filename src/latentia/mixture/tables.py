"""What is said about a mixture: its tidy tables, and each class in a few words."""

import numpy as np
import pandas as pd
import scipy.special

from latentia.core.arrays import FloatArray, IntArray, offsets_of
from latentia.emissions.items import Item, describe_class
from latentia.emissions.items import item_table as tidy_items
from latentia.inference.uncertainty import item_errors, probability_interval, with_gaps
from latentia.io.tidy import beside
from latentia.mixture.model import Mixture, Placed


def telling_items(model: Mixture, n: int) -> list[Item]:
    """Return the variables that separate the classes best, in their own order."""
    found = model.items
    best = np.argsort([-item.divergences @ model.parameters.weights for item in found], kind="stable")[:n]
    return [found[at] for at in sorted(best)]


def telling_words(model: Mixture, n: int) -> IntArray:
    """Return for each class the words that add most to its divergence from the whole; of one class, the commonest."""
    words = model.parameters.emissions["words"]
    lift = scipy.special.rel_entr(words, words @ model.parameters.weights[:, None] + 1e-300) if model.k > 1 else words
    return np.argsort(-lift.T, axis=1, kind="stable")[:, :n]


def descriptions(model: Mixture, n: int = 3) -> list[str]:
    """Describe each class by its words, or by what it has most in excess."""
    if model.features.words:
        return [", ".join(model.features.words[word] for word in words) for words in telling_words(model, 2 * n)]
    return [describe_class(model.items, k, n) for k in range(model.k)]


def weight_intervals(model: Mixture) -> list[FloatArray]:
    """Return the low and the high ends: the bootstrap's, those of the standard errors, or none."""
    if model.bounds:
        return [bound.weights for bound in model.bounds]
    errors = model.study.errors
    if errors is None or model.k == 1:
        return []
    return list(probability_interval(model.parameters.weights, errors.weights, model.size))


def class_table(model: Mixture) -> pd.DataFrame:
    """Return a row for each class."""
    study = model.study
    table = pd.DataFrame({"class": model.classes, "weight": model.parameters.weights})
    if study.errors:
        table["se"] = with_gaps(study.errors.weights)
    for name, end in zip(("low", "high"), weight_intervals(model), strict=False):
        table[name] = end
    if study.classification is not None:
        certainty = np.diagonal(study.classification)
        table["average_posterior"] = with_gaps(np.where(certainty > 0, certainty, np.inf))
    return table.assign(description=descriptions(model))


def item_table(model: Mixture) -> pd.DataFrame:
    """Return a row for each variable, parameter and class. A bootstrap's intervals replace those of the errors."""
    classes = model.classes.tolist()
    table = tidy_items(model.items, "class", classes)
    if errors := model.study.errors:
        table = item_errors(table, errors.items, model.parameters.weights * model.size)
    for name, bound in zip(("low", "high"), model.bounds or (), strict=False):
        table[name] = tidy_items(model.joint.items(bound.emissions, bound.weights), "class", classes)["estimate"]
    return table


def by_item(model: Mixture, column: pd.Series, gap: float | None = np.nan) -> dict[str, FloatArray]:
    """Return a column of `item_table` in the shapes of the items' values."""
    cells = column.to_numpy(object if gap is None else float, na_value=gap)
    parts = np.split(cells, offsets_of([item.values.size for item in model.items])[1:-1])
    return {item.name: part.reshape(item.values.shape) for item, part in zip(model.items, parts, strict=False)}


def item_intervals(model: Mixture) -> list[dict[str, FloatArray]]:
    """Return the items' low and high ends, if they have any."""
    table = item_table(model)
    return [by_item(model, table[name]) for name in ("low", "high") if name in table]


def word_table(model: Mixture, n: int = 20) -> pd.DataFrame:
    """Return each class's most telling words, with their probabilities."""
    words = telling_words(model, n)
    classes, ranks = np.indices(words.shape).reshape(2, -1)
    spelled = np.array(model.features.words, object)[words.ravel()]
    chances = model.parameters.emissions["words"][words.ravel(), classes]
    return pd.DataFrame({"class": model.classes[classes], "rank": ranks, "word": spelled, "probability": chances})


def row_table(model: Mixture, placed: Placed) -> pd.DataFrame:
    """Return the input's columns, then each row's most likely class and its posterior."""
    results = pd.DataFrame(placed.shares.round(6), columns=[f"p_{name}" for name in model.names])
    results.insert(0, "class", model.classes[placed.shares.argmax(axis=1)])
    return results if placed.rows.table is None else beside(placed.rows.table, results)
