"""Poisson counts: log p(x) = x log λ − λ − log x!. The statistics are Σ r and Σ r x."""

import functools

import numpy as np
import scipy

from latentia.core.arrays import BoolArray, FloatArray, IntArray
from latentia.emissions.base import BOUNDARY, TRACE, EmissionParameters, FusedEmission
from latentia.emissions.data import Data, Values, require_counts
from latentia.emissions.items import Item, Numeric
from latentia.emissions.kernels import Observations


def _log_density(rates: FloatArray, counts: FloatArray) -> FloatArray:
    return scipy.special.xlogy(counts, rates) - rates - scipy.special.gammaln(counts + 1)


class Poisson(FusedEmission):
    """A rate for each column."""

    title = "Poisson"
    ranges = {"rates": (0, 1e19)}
    location = "rates"

    @classmethod
    def check_values(cls, values: Values, name: str) -> None:
        require_counts(values, name, cls.title)

    @property
    def signed(self) -> BoolArray:
        return np.zeros(2 * len(self.places), bool)

    def observe(self, rows: Observations, data: Data, first: int) -> Observations:
        return rows._replace(counts=np.stack(self.columns(data), axis=1, dtype=float))

    def fill_terms(self, parameters: EmissionParameters, terms: FloatArray, least: float) -> None:
        terms[::2] = -parameters["rates"]
        np.log(np.maximum(parameters["rates"], least), out=terms[1::2])

    def row_constants(self, data: Data) -> FloatArray:
        log_factorials = (scipy.special.gammaln(np.nan_to_num(counts) + 1) for counts in self.columns(data))
        return -sum(log_factorials, np.zeros(data.n_rows))

    def refit(self, statistics: FloatArray, alpha: float) -> EmissionParameters:
        return {"rates": np.minimum(statistics[1::2] / (statistics[::2] + TRACE), 1e18)}

    def free_coordinates(self, parameters: EmissionParameters, sizes: FloatArray) -> BoolArray:
        """A coordinate is the logarithm of a rate."""
        return parameters["rates"] * sizes > BOUNDARY

    def moved(self, parameters: EmissionParameters, steps: FloatArray) -> EmissionParameters:
        return {"rates": parameters["rates"] * np.exp(steps)}

    def scores(self, data: Data, parameters: EmissionParameters) -> FloatArray:
        return np.nan_to_num(np.column_stack(self.columns(data))[..., None] - parameters["rates"])

    def gradient(self, statistics: FloatArray, parameters: EmissionParameters, alpha: float) -> FloatArray:
        return statistics[1::2] - statistics[::2] * parameters["rates"]

    def draw(self, parameters: EmissionParameters, classes: IntArray, generator: np.random.Generator) -> list[Values]:
        return list(generator.poisson(parameters["rates"][:, classes]).astype(float))

    def items(self, parameters: EmissionParameters, weights: FloatArray) -> list[Item]:
        items = []
        for variable, rates in zip(self.variables, parameters["rates"], strict=True):
            overall = rates @ weights
            divergences = scipy.special.kl_div(rates, overall + 1e-300)
            numeric = Numeric(rates, rates, functools.partial(_log_density, rates), counts=True)
            items.append(Item(variable.name, ("rate",), rates[None], np.array([overall]), divergences, numeric))
        return items
