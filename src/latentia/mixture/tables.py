"""What is said about a mixture: its tidy tables, and each class in a few words."""

import numpy as np
import pandas as pd
import scipy.special

from latentia.core.arrays import IntArray
from latentia.emissions.items import Item, describe_class
from latentia.emissions.items import item_table as tidy_items
from latentia.io.tidy import beside
from latentia.mixture.model import Mixture, Placed


def bound_items(model: Mixture) -> list[list[Item]]:
    """Return the variables at the low and at the high ends of their intervals, if there are any."""
    return [model.joint.items(bound.emissions, bound.weights) for bound in model.bounds or ()]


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


def class_table(model: Mixture) -> pd.DataFrame:
    """Return a row for each class."""
    bounds = {name: bound.weights for name, bound in zip(("low", "high"), model.bounds or (), strict=False)}
    return pd.DataFrame(
        {"class": model.classes, "weight": model.parameters.weights, **bounds, "description": descriptions(model)}
    )


def item_table(model: Mixture) -> pd.DataFrame:
    """Return a row for each variable, parameter and class."""
    table = tidy_items(model.items, "class", model.classes.tolist())
    for name, items in zip(("low", "high"), bound_items(model), strict=False):
        table[name] = tidy_items(items, "class", model.classes.tolist())["estimate"]
    return table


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
