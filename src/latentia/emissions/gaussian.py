"""Gaussian numbers. Each column is standardised to z, so that the sums Σ r, Σ r z and Σ r z² keep their digits."""

import abc
import functools
from typing import NamedTuple

import numpy as np

from latentia.core.arrays import BoolArray, FloatArray, IntArray
from latentia.core.parameters import parameter
from latentia.emissions.base import BOUNDARY, TRACE, Emission, EmissionParameters, FusedEmission
from latentia.emissions.data import Data, Values
from latentia.emissions.items import Item, Numeric, mixed_moments, with_spread
from latentia.emissions.kernels import Observations, standardise
from latentia.emissions.registry import FOR_COUNTS
from latentia.io.archive import Archive
from latentia.wording import listed

STORED_SCALES = "rulers"  # their name in a model file
_MINOR = 0.25  # of an even share: only a smaller class can be degenerate
_FEW_PER_COLUMN = 5  # rows that can lie near a plane by chance
_THIN, _FLAT = 1e-2, 1e-3  # of the classes' pooled variance in some direction: for few rows, and for tied values


def _column_scale(numbers: FloatArray) -> tuple[float, float, float]:
    """Return a column's middle, its spread, and the least variance that a class may have in it.

    That is δ² / 2π, for the usual gap δ between neighbouring values. The density times δ is then at most
    1, so a class gains nothing by shrinking onto one value.
    """
    sample = numbers[:: len(numbers) // 10_000 + 1]
    values = np.unique(sample)
    if len(values) < 0.9 * len(sample) < 0.9 * len(numbers):  # with many ties, a sample would miss the rare values
        values = np.unique(numbers)
    values = values[: np.searchsorted(values, np.nan)]
    if len(values) < 2:
        return float(values.sum()), 1.0, 1 / (2 * np.pi)
    spread = float(values.std())
    gap = max(float(np.median(np.diff(values))), 1e-100 * spread)
    return float(values[len(values) // 2]), spread, gap**2 / (2 * np.pi)


def _log_density(means: FloatArray, variances: FloatArray, numbers: FloatArray) -> FloatArray:
    return -0.5 * ((numbers - means) ** 2 / variances + np.log(2 * np.pi * variances))


def covariance_matrices(parameters: EmissionParameters) -> FloatArray:
    """Return the (classes, columns, columns) covariances, whether `variances` has their diagonals or all of them."""
    size, n_classes = parameters["means"].shape
    variances = parameters["variances"].T
    return variances[..., None] * np.eye(size) if variances.shape[1] == size else variances.reshape(n_classes, size, -1)


class Shape(NamedTuple):
    """How one class lies among the others."""

    thinness: float  # its least variance in any direction, as a share of the classes' pooled variance there
    at_floor: bool
    distances: FloatArray  # (classes,): its mean's squared Mahalanobis distance in each class


class GaussianColumns(Emission):
    """What Gaussian columns have in common, whatever their covariance."""

    title = "Gaussian"
    ranges = {"means": (-1e120, 1e120), "variances": (1e-305, 1e250)}
    location = "means"
    whole_numbers = False
    scales: FloatArray  # (columns, 3): see `_column_scale`

    def variances(self, parameters: EmissionParameters) -> FloatArray:
        """Return the (columns, classes) variances."""
        return parameters["variances"]

    def _at_floor(self, parameters: EmissionParameters) -> BoolArray:
        return self.variances(parameters) <= self.scales[:, 2:] * (1 + 1e-9)

    @property
    def least_rows(self) -> float:
        return 2.5

    def standardised(self, data: Data) -> FloatArray:
        """Return the (rows, columns) values of z."""
        scores = np.empty((data.n_rows, len(self.places)))
        for at, (numbers, (middle, spread, _)) in enumerate(zip(self.columns(data), self.scales, strict=True)):
            standardise(numbers, middle, spread, scores, at)
        return scores

    def learn_constants(self, data: Data) -> None:
        self.scales = np.array([_column_scale(numbers) for numbers in self.columns(data)])

    def assume_constants(self, parameters: EmissionParameters) -> None:
        spreads = np.sqrt(self.variances(parameters).max(axis=1))
        self.scales = np.column_stack([parameters["means"].mean(axis=1), spreads, np.full(len(spreads), 1e-300)])

    def stored_constants(self) -> dict[str, FloatArray]:
        return {STORED_SCALES: self.scales}

    def read_constants(self, archive: Archive) -> None:
        self.scales = archive.array(STORED_SCALES, "f", (len(self.places), 3), least=-1e101).astype(float)
        if (self.scales[:, 1:] <= 0).any():
            raise ValueError(f"{STORED_SCALES} holds values out of range")

    def starting_values(self, given: EmissionParameters) -> EmissionParameters:
        if len(given.get("variances", ())) == 1:
            return {"variances": np.repeat(given["variances"], len(self.places), axis=0)}
        return {}

    @abc.abstractmethod
    def shape(self, parameters: EmissionParameters, weights: FloatArray, k: int) -> Shape:
        """Measure one class of a model."""

    def degenerate(self, statistics: FloatArray, sizes: FloatArray) -> BoolArray:
        """The likelihood has a spike wherever a few rows lie near a plane, or share a value (McLachlan and Peel, 2000).

        Such a class is small and thin, and lies within another's cloud. One that lies apart is kept.
        """
        found = super().degenerate(statistics, sizes)
        size = len(self.places)
        weights = sizes / sizes.sum(axis=1, keepdims=True)
        minor = (weights < _MINOR / sizes.shape[1]) & ~found[:, None]
        within = size + 4 * np.sqrt(2 * size)  # χ² is below this about 99 times in 100
        for start in np.flatnonzero(minor.any(axis=1)):
            parameters = self.refit(statistics[:, start], 0.0)
            for k in np.flatnonzero(minor[start]).tolist():
                shape = self.shape(parameters, weights[start], k)
                by_chance = shape.thinness < _THIN and sizes[start, k] < _FEW_PER_COLUMN * (size + 1)
                by_ties = shape.thinness < _FLAT and shape.at_floor
                found[start] |= (by_chance or by_ties) and np.delete(shape.distances, k).min() < within
        return found

    def items(self, parameters: EmissionParameters, weights: FloatArray) -> list[Item]:
        items = []
        columns = zip(self.variables, parameters["means"], self.variances(parameters), strict=True)
        for variable, means, variances in columns:
            mean, variance = mixed_moments(means, variances, weights)
            item = Item(
                name=variable.name,
                rows=("mean", "sd"),
                values=np.array([means, np.sqrt(variances)]),
                overall=np.array([mean, np.sqrt(variance)]),
                divergences=(means - mean) ** 2 / variance / 2,
                numeric=Numeric(means, variances, functools.partial(_log_density, means, variances), counts=False),
            )
            items.append(with_spread(item, weights))
        return items

    def warnings(self, parameters: EmissionParameters) -> list[str]:
        is_narrow = self._at_floor(parameters).any(axis=1) & (np.ptp(parameters["means"], axis=1) > 0)
        names = [self.variables[at].name for at in np.flatnonzero(is_narrow).tolist()]
        if not names:
            return []
        return [
            f"In {listed(names, 4)} a class has (nearly) one value, and its variance is held at a floor. Such a column "
            f"may be better as {parameter('categorical')} or {parameter('emission', {names[0]: FOR_COUNTS})}."
        ]


class Gaussian(GaussianColumns, FusedEmission):
    """Columns that are independent within a class: a diagonal covariance."""

    @property
    def signed(self) -> BoolArray:
        return np.tile([False, True, False], len(self.places))

    def observe(self, rows: Observations, data: Data, first: int) -> Observations:
        return rows._replace(scores=self.standardised(data))

    def fill_terms(self, parameters: EmissionParameters, terms: FloatArray, least: float) -> None:
        middle, spread, _ = self.scales.T[..., None]
        terms[::3] = -0.5 * np.log(2 * np.pi * parameters["variances"])
        terms[1::3] = (parameters["means"] - middle) / spread
        terms[2::3] = -0.5 * spread**2 / parameters["variances"]

    def refit(self, statistics: FloatArray, alpha: float) -> EmissionParameters:
        middle, spread, least = self.scales.T[..., None]
        mass = statistics[::3] + TRACE
        means = np.clip(statistics[1::3] / mass, -1e9, 1e9)
        variances = np.clip((statistics[2::3] + TRACE) / mass - means**2, 1e-13 * means**2, 1e18)  # past rounding
        return {"means": middle + spread * means, "variances": np.maximum(spread**2 * variances, least)}

    def shape(self, parameters: EmissionParameters, weights: FloatArray, k: int) -> Shape:
        means, variances = parameters["means"], parameters["variances"]
        return Shape(
            thinness=float((variances[:, k] / (variances @ weights)).min()),
            at_floor=bool(self._at_floor(parameters)[:, k].any()),
            distances=((means - means[:, k, None]) ** 2 / variances).sum(axis=0),
        )

    def free_coordinates(self, parameters: EmissionParameters, sizes: FloatArray) -> BoolArray:
        """The coordinates are the means, in standard deviations, and then the logarithms of those."""
        return np.vstack([np.ones_like(parameters["means"], bool), ~self._at_floor(parameters)]) & (sizes > BOUNDARY)

    def moved(self, parameters: EmissionParameters, steps: FloatArray) -> EmissionParameters:
        shifts, widenings = np.split(steps, 2)
        return {
            "means": parameters["means"] + shifts * np.sqrt(parameters["variances"]),
            "variances": parameters["variances"] * np.exp(2 * widenings),
        }

    def scores(self, data: Data, parameters: EmissionParameters) -> FloatArray:
        residuals = np.column_stack(self.columns(data))[..., None] - parameters["means"]
        residuals /= np.sqrt(parameters["variances"])
        return np.nan_to_num(np.concatenate([residuals, residuals**2 - 1], axis=1))

    def gradient(self, statistics: FloatArray, parameters: EmissionParameters, alpha: float) -> FloatArray:
        middle, spread, _ = self.scales.T[..., None]
        means = (parameters["means"] - middle) / spread
        variances = parameters["variances"] / spread**2
        mass, sums, squares = statistics[::3], statistics[1::3], statistics[2::3]
        scatter = squares - 2 * means * sums + mass * means**2
        return np.vstack([(sums - mass * means) / np.sqrt(variances), scatter / variances - mass])

    def draw(self, parameters: EmissionParameters, classes: IntArray, generator: np.random.Generator) -> list[Values]:
        return list(generator.normal(parameters["means"][:, classes], np.sqrt(parameters["variances"][:, classes])))
