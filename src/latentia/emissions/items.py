"""A variable's parameters under their names: all that tables, charts and forecasts know of a distribution."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from latentia.core.arrays import FloatArray, IntArray
from latentia.data.schema import Variable
from latentia.wording import abridged, figure

_MARKED = 0.03  # nats between a class and all rows, below which a column does not describe it
_APART = 0.125  # nats, or half a standard deviation: a class so far from the mean is described by that, not its spread
_WIDER = 1.3  # a standard deviation must differ from the other classes' by this factor to describe a class
SPREAD_OF_CLASSES = "narrow spread in", "wide spread in"
SPREAD_OF_STATES = "calm", "volatile"


def mixed_moments(means: FloatArray, variances: FloatArray, weights: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the mean and variance of classes that are mixed with these weights, or with each row of them."""
    mean = weights @ means
    return mean, (weights * (variances + (means - mean[..., None]) ** 2)).sum(axis=-1)


def among_others(values: FloatArray, weights: FloatArray) -> FloatArray:
    """Return, for each class on the last axis, the other classes' weighted mean. An only class has its own value."""
    others = (weights + 1e-12) * (1 - np.eye(len(weights))) if len(weights) > 1 else np.ones((1, 1))
    return values @ others.T / others.sum(axis=1)


class Trait(NamedTuple):
    """Something that sets one class apart."""

    k: int
    divergence: float  # in nats
    phrase: str


class Numeric(NamedTuple):
    """What is known of a variable that is a number."""

    means: FloatArray  # (classes,)
    variances: FloatArray
    log_density: Callable[[FloatArray], FloatArray]  # from (points, 1) to (points, classes); it must pickle
    counts: bool  # it is a whole number from 0 up


class Item(NamedTuple):
    """One variable's parameters in every class."""

    name: str
    rows: tuple[str, ...]  # its levels, or the names of its parameters, of which the first is its mean
    values: FloatArray  # (rows, classes)
    overall: FloatArray  # (rows,), in all classes together
    divergences: FloatArray  # (classes,): of each class from the whole, in nats
    numeric: Numeric | None = None  # None for a category
    variable: Variable | None = None  # with its label, and which of its levels have an order
    spreads: IntArray | None = None  # (classes,): −1 or 1 where a narrow or wide spread says more than the mean
    traits: tuple[Trait, ...] = ()  # of this variable together with another
    short_title: str = ""  # as it stands in a description, unlike that of any other variable

    @property
    def title(self) -> str:
        """What a reader is shown: the name, and any label."""
        return self.variable.title if self.variable else self.name

    def commonest(self, n: int) -> list[int]:
        """Return the commonest levels in their own order, or all the parameters."""
        return sorted(np.argsort(-self.overall, kind="stable")[:n].tolist())

    def phrase(self, k: int) -> str:
        """Say what a class has in excess."""
        name = self.short_title
        if self.numeric:
            return f"{'high' if self.values[0, k] > self.overall[0] else 'low'} {name}"
        return f"{name} = {abridged(self.rows, 24)[(self.values[:, k] - self.overall).argmax()]}"

    def summary(self, k: int) -> str:
        """Give a number's mean in a class, and its standard deviation unless the mean settles that."""
        assert self.numeric is not None
        mean = figure(self.numeric.means[k])
        return mean if len(self.rows) == 1 else f"{mean} ± {figure(np.sqrt(self.numeric.variances[k]))}"


def short_titles(variables: Sequence[Variable]) -> list[str]:
    """Return the variables' titles as they stand in a description."""
    has_labels = any(variable.label for variable in variables)
    return abridged([variable.title for variable in variables], 50 if has_labels else 32)


def with_spread(item: Item, weights: FloatArray) -> Item:
    """Mark the classes that a number's spread, beside that within the other classes, sets apart more than its mean."""
    assert item.numeric is not None
    variances = item.numeric.variances + 1e-300
    log_ratios = (np.log(variances) - np.log(among_others(variances, weights))) / 2  # of the standard deviations
    by_spread = np.log(np.cosh(2 * log_ratios.clip(-50, 50))) / 4  # nats: Bhattacharyya's distance, which grows slowly
    telling = (np.abs(log_ratios) > np.log(_WIDER)) & (item.divergences < np.minimum(by_spread, _APART))
    return item._replace(
        divergences=np.where(telling, by_spread, item.divergences),
        spreads=np.where(telling, np.sign(log_ratios), 0).astype(np.int64),
    )


def _names_of(items: Sequence[Item]) -> str:
    """Return "a", "a and b", or "a, b, c and 5 more"."""
    names = [item.short_title for item in items]
    if len(names) > 4:
        names[3:] = [f"{len(names) - 3:,} more"]
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]}"


def describe_class(items: Sequence[Item], k: int, n: int = 3, spread_words: tuple[str, str] = SPREAD_OF_CLASSES) -> str:
    """Describe a class by the levels, means, spreads and correlations in which it differs most from the rest."""
    traits = [trait for item in items for trait in item.traits if trait.k == k]
    by_spread: dict[int, list[Item]] = {}
    for item in sorted(items, key=lambda item: -round(item.divergences[k], 6)):
        if item.spreads is not None and item.spreads[k]:
            by_spread.setdefault(int(item.spreads[k]), []).append(item)
        else:
            traits.append(Trait(k, item.divergences[k], item.phrase(k)))
    for sign, alike in by_spread.items():
        names = _names_of(alike)
        traits.append(Trait(k, alike[0].divergences[k], f"{spread_words[sign > 0]} {names}"))
    ranked = sorted(traits, key=lambda trait: -round(trait.divergence, 6))[:n]
    return ", ".join(trait.phrase for trait in ranked if trait.divergence > _MARKED) or "near the average"


def item_table(items: Sequence[Item], name: str, classes: Sequence[object]) -> pd.DataFrame:
    """Return a row for each variable, parameter and class."""
    keys = [
        (item.name, *((row, "") if item.numeric else ("probability", row)), label)
        for item in items
        for row in item.rows
        for label in classes
    ]
    table = pd.DataFrame(keys, columns=["column", "parameter", "level", name])
    table = table.assign(estimate=np.concatenate([np.zeros(0), *(item.values.ravel() for item in items)]))
    labels = {item.name: item.variable.label for item in items if item.variable and item.variable.label}
    return table.assign(label=table["column"].map(labels).fillna("")) if labels else table


def item_json(items: Sequence[Item]) -> dict[str, dict[str, list[float]]]:
    """Return each variable's parameters, with a number for each class."""
    return {item.name: dict(zip(item.rows, item.values.tolist(), strict=True)) for item in items}
