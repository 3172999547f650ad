"""A variable's parameters under their names: all that tables, charts and forecasts know of a distribution."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from latentia.core.arrays import FloatArray
from latentia.data.schema import Variable
from latentia.wording import figure, shorten

_MARKED = 0.03  # nats between a class and all rows, below which a column does not describe it


def mixed_moments(means: FloatArray, variances: FloatArray, weights: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the mean and variance of classes that are mixed with these weights, or with each row of them."""
    mean = weights @ means
    return mean, (weights * (variances + (means - mean[..., None]) ** 2)).sum(axis=-1)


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

    @property
    def title(self) -> str:
        """What a reader is shown: the name, and any label."""
        return self.variable.title if self.variable else self.name

    def commonest(self, n: int) -> list[int]:
        """Return the commonest levels in their own order, or all the parameters."""
        return sorted(np.argsort(-self.overall, kind="stable")[:n].tolist())

    def phrase(self, k: int) -> str:
        """Say what a class has in excess."""
        name = shorten(self.title, 30 if self.title == self.name else 50)
        if self.numeric:
            return f"{'high' if self.values[0, k] > self.overall[0] else 'low'} {name}"
        return f"{name} = {shorten(self.rows[int((self.values[:, k] - self.overall).argmax())], 24)}"

    def summary(self, k: int) -> str:
        """Give a number's mean in a class, and its standard deviation unless the mean settles that."""
        assert self.numeric is not None
        mean = figure(self.numeric.means[k])
        return mean if len(self.rows) == 1 else f"{mean} ± {figure(np.sqrt(self.numeric.variances[k]))}"


def describe_class(items: Sequence[Item], k: int, n: int = 3) -> str:
    """Describe a class by the variables in which it differs most from the whole."""
    ranked = sorted(items, key=lambda item: -round(item.divergences[k], 6))[:n]
    return ", ".join(item.phrase(k) for item in ranked if item.divergences[k] > _MARKED) or "near the average"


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
