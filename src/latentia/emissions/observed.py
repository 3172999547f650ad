"""A table's variables with a distribution each: choosing them, and their parameters under their names."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy

from latentia.core.arrays import FloatArray, offsets_of
from latentia.core.errors import one_of
from latentia.data.choosing import Needs, choose_variables, describe_choice
from latentia.data.columns import Column
from latentia.data.levels import typed_levels
from latentia.data.schema import SCHEMA, Schema, Variable
from latentia.data.sheet import Sheet
from latentia.emissions.data import Data, require_counts
from latentia.emissions.distributions import Emissions
from latentia.wording import shorten

CATEGORICAL, GAUSSIAN, POISSON = DISTRIBUTIONS = "categorical", "gaussian", "poisson"
_MARKED = 0.03  # nats between a class and all rows, below which a column does not describe it


class Item(NamedTuple):
    """One variable's parameters in every class."""

    name: str
    distribution: str
    rows: tuple[str, ...]  # its levels, or the names of its parameters
    values: FloatArray  # (rows, classes)
    overall: FloatArray  # (rows,), in all classes together
    divergences: FloatArray  # (classes,): of each class from the whole, in nats

    def commonest(self, n: int) -> list[int]:
        """Return the commonest levels in their own order, or all the parameters."""
        return sorted(np.argsort(-self.overall, kind="stable")[:n].tolist())

    def phrase(self, k: int) -> str:
        """Say what a class has in excess."""
        name = shorten(self.name, 30)
        if self.distribution != CATEGORICAL:
            return f"{'high' if self.values[0, k] > self.overall[0] else 'low'} {name}"
        return f"{name} = {shorten(self.rows[int((self.values[:, k] - self.overall).argmax())], 24)}"


def describe_class(items: Sequence[Item], k: int, n: int = 3) -> str:
    """Describe a class by the variables in which it differs most from the whole."""
    ranked = sorted(items, key=lambda item: -round(item.divergences[k], 6))[:n]
    return ", ".join(item.phrase(k) for item in ranked if item.divergences[k] > _MARKED) or "near the average"


def item_table(items: Sequence[Item], name: str, classes: Sequence[Any]) -> pd.DataFrame:
    """Return a row for each variable, parameter and class."""
    keys = [
        (item.name, *(("probability", row) if item.distribution == CATEGORICAL else (row, "")), label)
        for item in items
        for row in item.rows
        for label in classes
    ]
    table = pd.DataFrame(keys, columns=["column", "parameter", "level", name])
    return table.assign(estimate=np.concatenate([np.zeros(0), *(item.values.ravel() for item in items)]))


@dataclasses.dataclass(frozen=True)
class Observed:
    """The variables that a model's classes or states emit."""

    schema: Schema = dataclasses.field(default_factory=Schema)
    distributions: tuple[str, ...] = ()  # of the variables

    @staticmethod
    def from_fields(fields: Any) -> "Observed":
        """Rebuild it from a model file."""
        schema = SCHEMA.read(fields["schema"])
        distributions = tuple(one_of(kind, "a distribution", DISTRIBUTIONS) for kind in fields["distributions"])
        pairs = zip(schema.variables, distributions, strict=True)
        if any((own.levels is None) == (kind == CATEGORICAL) for own, kind in pairs):
            raise ValueError("its features do not add up")
        return Observed(schema, distributions)

    def of(self, distribution: str) -> list[Variable]:
        """Return the variables that have one distribution."""
        pairs = zip(self.schema.variables, self.distributions, strict=True)
        return [own for own, kind in pairs if kind == distribution]

    @property
    def sizes(self) -> list[int]:
        """The number of levels of each category."""
        return [len(variable.levels or ()) for variable in self.of(CATEGORICAL)]

    def data(self, n_rows: int, values: Sequence[Any], words: Any = None) -> Data:
        """Sort the variables' values by distribution."""
        pairs = list(zip(self.distributions, values, strict=True))
        categories, gaussians, poissons = ([own for kind, own in pairs if kind == wanted] for wanted in DISTRIBUTIONS)
        for variable, counts in zip(self.of(POISSON), poissons, strict=True):
            require_counts(counts, f"Column {variable.name!r}")
        return Data(n_rows, categories, gaussians, poissons, words)

    def values(self, data: Data) -> list[Any]:
        """Undo `data`."""
        columns: dict[str, Any] = dict(zip(DISTRIBUTIONS, map(iter, data[1:4]), strict=True))
        return [next(columns[kind]) for kind in self.distributions]

    def cells(self, data: Data) -> dict[str, Any]:
        """Return rows that have no gaps as the columns of a table."""
        columns = {}
        for variable, kind, own in zip(self.schema.variables, self.distributions, self.values(data), strict=True):
            own = own if kind == GAUSSIAN else own.astype(np.int64)
            columns[variable.name] = typed_levels(variable.levels)[own] if variable.levels else own
        return columns

    def items(self, weights: FloatArray, emissions: Emissions) -> list[Item]:
        """Return the variables' parameters, in the order of their columns."""
        found, tables = {}, np.split(emissions.probabilities, offsets_of(self.sizes)[1:])
        for variable, own in zip(self.of(CATEGORICAL), tables, strict=False):
            overall = own @ weights
            apart = (own * np.log((own + 1e-300) / (overall[:, None] + 1e-300))).sum(axis=0)
            found[variable.name] = Item(variable.name, CATEGORICAL, variable.levels or (), own, overall, apart)
        for variable, means, variances in zip(self.of(GAUSSIAN), emissions.means, emissions.variances, strict=True):
            mean = means @ weights
            variance = (variances + (means - mean) ** 2) @ weights
            values, overall = np.array([means, np.sqrt(variances)]), np.array([mean, np.sqrt(variance)])
            apart = (means - mean) ** 2 / variance / 2
            found[variable.name] = Item(variable.name, GAUSSIAN, ("mean", "sd"), values, overall, apart)
        for variable, rates in zip(self.of(POISSON), emissions.rates, strict=True):
            apart = scipy.special.kl_div(rates, (rate := rates @ weights) + 1e-300)
            found[variable.name] = Item(variable.name, POISSON, ("rate",), rates[None], np.array([rate]), apart)
        return [found[variable.name] for variable in self.schema.variables]


def learn_variables(
    sheet: Sheet, needs: Needs, columns: list[Column], counts: Sequence[Any], required: bool = True
) -> tuple[Observed, list[Any]]:
    """Give each usable column its distribution, and return their values."""
    chosen = choose_variables(sheet, needs, columns, required)
    distributions = tuple(
        CATEGORICAL if variable.levels else POISSON if variable.name in counts else GAUSSIAN
        for variable in chosen.schema.variables
    )
    describe_choice(sheet, chosen, distributions)
    return Observed(chosen.schema, distributions), chosen.values
