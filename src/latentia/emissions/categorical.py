"""Categories: a probability for each level. The statistics are the levels' weighted counts."""

import functools

import numpy as np

from latentia.core.arrays import BoolArray, FloatArray, IntArray, offsets_of
from latentia.emissions.base import BOUNDARY, TRACE, EmissionParameters, FusedEmission
from latentia.emissions.data import Data, Values
from latentia.emissions.items import Item
from latentia.emissions.kernels import GAP, Observations


def draw_levels(probabilities: FloatArray, classes: IntArray, generator: np.random.Generator) -> IntArray:
    """Return a level from each of these classes."""
    levels = np.empty(len(classes), np.int32)
    for k, chances in enumerate(probabilities.T):
        members = np.flatnonzero(classes == k)
        levels[members] = generator.choice(len(chances), len(members), p=chances / chances.sum())
    return levels


class Categorical(FusedEmission):
    """The levels of all columns lie one after another."""

    title = "categorical"
    ranges = {"probabilities": (0, 1.001)}
    takes_prior = True

    @functools.cached_property
    def _sizes(self) -> IntArray:
        return np.array([len(variable.levels or ()) for variable in self.variables])

    @functools.cached_property
    def _offsets(self) -> IntArray:
        return offsets_of(self._sizes)

    def _by_column(self, parameters: EmissionParameters) -> list[FloatArray]:
        return np.split(parameters["probabilities"], self._offsets[1:-1])

    def _totals(self, counts: FloatArray) -> FloatArray:
        """Return, for each level, the sum over its column's levels."""
        return np.repeat(np.add.reduceat(counts, self._offsets[:-1]), self._sizes, axis=0)

    def check_parameters(self, parameters: EmissionParameters) -> None:
        if not all(table.any(axis=0).all() for table in self._by_column(parameters)):
            raise ValueError("its probabilities do not add up")

    @property
    def heights(self) -> dict[str, int]:
        return {"probabilities": int(self._offsets[-1])}

    @property
    def n_parameters(self) -> int:
        return int((self._sizes - 1).sum())

    @property
    def signed(self) -> BoolArray:
        return np.zeros(self._offsets[-1], bool)

    def observe(self, rows: Observations, data: Data, first: int) -> Observations:
        end = first + int(self._offsets[-1])
        codes = np.empty((data.n_rows, len(self.places)), np.uint16 if end < 2**16 else np.uint32)
        for at, column in enumerate(self.columns(data)):
            table_rows = np.append(first + np.arange(*self._offsets[at : at + 2]), GAP)  # a gap's −1 takes the last
            codes[:, at] = table_rows.astype(codes.dtype).take(column)
        return rows._replace(codes=codes, first_number=end)

    def fill_terms(self, parameters: EmissionParameters, terms: FloatArray, least: float) -> None:
        np.log(np.maximum(parameters["probabilities"], least), out=terms)

    def refit(self, statistics: FloatArray, alpha: float) -> EmissionParameters:
        counts = statistics + (alpha + TRACE)
        counts /= self._totals(counts)
        return {"probabilities": counts}

    def free_coordinates(self, parameters: EmissionParameters, sizes: FloatArray) -> BoolArray:
        """A coordinate is a level's log odds against the likeliest level of its column, in that class."""
        free = parameters["probabilities"] * sizes > BOUNDARY
        for first, table in zip(self._offsets, self._by_column(parameters), strict=False):
            free[first + table.argmax(axis=0), np.arange(len(sizes))] = False
        return free

    def moved(self, parameters: EmissionParameters, steps: FloatArray) -> EmissionParameters:
        odds = parameters["probabilities"] * np.exp(steps)
        return {"probabilities": odds / self._totals(odds)}

    def scores(self, data: Data, parameters: EmissionParameters) -> FloatArray:
        answers = np.repeat(np.column_stack(self.columns(data)), self._sizes, axis=1)
        levels = np.arange(self._offsets[-1]) - np.repeat(self._offsets[:-1], self._sizes)
        scores = (answers == levels)[..., None] - parameters["probabilities"]
        scores[answers < 0] = 0
        return scores

    def gradient(self, statistics: FloatArray, parameters: EmissionParameters, alpha: float) -> FloatArray:
        counts = statistics + alpha
        return counts - self._totals(counts) * parameters["probabilities"]

    def draw(self, parameters: EmissionParameters, classes: IntArray, generator: np.random.Generator) -> list[Values]:
        return [draw_levels(table, classes, generator) for table in self._by_column(parameters)]

    def items(self, parameters: EmissionParameters, weights: FloatArray) -> list[Item]:
        items = []
        for variable, table in zip(self.variables, self._by_column(parameters), strict=True):
            overall = table @ weights
            divergences = (table * np.log((table + 1e-300) / (overall[:, None] + 1e-300))).sum(axis=0)
            items.append(Item(variable.name, variable.levels or (), table, overall, divergences))
        return items
