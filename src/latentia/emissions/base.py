"""The protocol of an emission: one distribution, over all the columns that have it.

An emission holds no parameters. They are named arrays with a column for each class, as its statistics are,
so the classes of many starts can lie side by side and be refitted in one call. A class is a mixture's
class or an HMM's state. Statistics are weighted sums over rows, so they can be added and scaled.

Standard errors see the parameters through *coordinates*: free numbers without units, which are 0 at the estimate,
such as a change in a log-probability. They too have a column for each class. `coordinates.py` joins them.

A new distribution subclasses `TabulatedEmission`. A `FusedEmission` has its own lines in `kernels.py`.
"""

import abc
from collections.abc import Sequence
from typing import ClassVar, Generic, TypeVar

import numpy as np

from latentia.core.arrays import BoolArray, FloatArray, IntArray
from latentia.data.schema import Variable
from latentia.emissions.data import Data, Values
from latentia.emissions.items import Item
from latentia.emissions.kernels import Observations
from latentia.io.archive import Archive

TRACE = 1e-200  # added to counts, so that a class with none has even shares and not 0 / 0
BOUNDARY = 1e-3  # rows: a probability or rate that expects fewer is taken to be 0, and has no standard error

EmissionParameters = dict[str, FloatArray]
Prepared = TypeVar("Prepared")


def select_classes(parameters: EmissionParameters, classes: IntArray) -> EmissionParameters:
    """Return the parameters of these classes."""
    return {name: array[:, classes] for name, array in parameters.items()}


class Emission(abc.ABC):
    """What every distribution can do. The methods that are not abstract have defaults which suit most."""

    title: ClassVar[str]  # as it stands in a sentence
    ranges: ClassVar[dict[str, tuple[float, float]]]  # each array of parameters, which no other has: from, and below
    location: ClassVar[str | None] = None  # the array that says where a class lies, and so orders an HMM's states
    whole_numbers: ClassVar[bool] = True

    def __init__(self, variables: Sequence[Variable], places: Sequence[int]) -> None:
        self.variables = variables
        self.places = places  # of its columns among all

    def columns(self, data: Data) -> list[Values]:
        """Return this emission's columns."""
        return [data.columns[place] for place in self.places]

    @classmethod
    def check_values(cls, values: Values, name: str) -> None:
        """Raise if a column holds what the distribution cannot give."""

    def learn_constants(self, data: Data) -> None:
        """Take from the training data whatever all classes share and no step changes, such as the columns' scales."""

    def assume_constants(self, parameters: EmissionParameters) -> None:
        """Choose the constants of a model that is given and has seen no data."""

    def stored_constants(self) -> dict[str, FloatArray]:
        """Return the constants that a model file keeps."""
        return {}

    def read_constants(self, archive: Archive) -> None:
        """Take them from a model file, or raise ValueError."""

    def check_parameters(self, parameters: EmissionParameters) -> None:
        """Raise ValueError if stored arrays, which have the right shapes and ranges, are no distribution."""

    def starting_values(self, given: EmissionParameters) -> EmissionParameters:
        """Return those of a user's arrays that must be expanded to fit this emission's columns."""
        return {}

    @property
    def heights(self) -> dict[str, int]:
        """The rows of each array of parameters."""
        return dict.fromkeys(self.ranges, len(self.places))

    @property
    def n_parameters(self) -> int:
        """The free parameters that each class has to itself."""
        return sum(self.heights.values())

    @property
    def n_shared(self) -> int:
        """The free parameters that all classes of a model share. They are the last of its coordinates."""
        return 0

    @property
    @abc.abstractmethod
    def signed(self) -> BoolArray:
        """For each statistic, whether it may be negative."""

    @property
    def least_rows(self) -> float:
        """A class with fewer rows than this may have shrunk onto them, and loses to any other fit."""
        return 0

    def degenerate(self, statistics: FloatArray, sizes: FloatArray) -> BoolArray:
        """Say which starts owe their likelihood to a class that has shrunk onto a few rows.

        `statistics` are (statistics, starts, classes), and `sizes` the classes' rows, (starts, classes).
        """
        return sizes.min(axis=1) < self.least_rows

    def refit_starts(self, statistics: FloatArray, alpha: float) -> EmissionParameters:
        """Take the M step from (statistics, starts, classes). Only classes that share parameters need to know which."""
        return self.refit(statistics.reshape(len(statistics), -1), alpha)

    @abc.abstractmethod
    def refit(self, statistics: FloatArray, alpha: float) -> EmissionParameters:
        """Take the M step, with `alpha` added to the count of each level or word.

        Extrapolated statistics may fit no data, and must still give finite parameters.
        """

    @abc.abstractmethod
    def draw(self, parameters: EmissionParameters, classes: IntArray, generator: np.random.Generator) -> list[Values]:
        """Return columns with a row from each of these classes."""

    @abc.abstractmethod
    def items(self, parameters: EmissionParameters, weights: FloatArray) -> list[Item]:
        """Describe each column, in classes that have these weights."""

    def free_coordinates(self, parameters: EmissionParameters, sizes: FloatArray) -> BoolArray:
        """Say which (coordinates, classes) are free: not a reference, and not at a boundary. `sizes` are in rows."""
        raise NotImplementedError(f"A {self.title} emission has no standard errors.")

    def moved(self, parameters: EmissionParameters, steps: FloatArray) -> EmissionParameters:
        """Return the parameters after these small (coordinates, classes) steps."""
        raise NotImplementedError(f"A {self.title} emission has no standard errors.")

    def scores(self, data: Data, parameters: EmissionParameters) -> FloatArray:
        """Return the derivatives of log p(row | class) by the coordinates: (rows, coordinates, classes)."""
        raise NotImplementedError(f"A {self.title} emission has no standard errors.")

    def gradient(self, statistics: FloatArray, parameters: EmissionParameters, alpha: float) -> FloatArray:
        """Return the sum of the scores over the weighted rows that have these statistics, and the prior's."""
        raise NotImplementedError(f"A {self.title} emission has no standard errors.")

    def correlations(self, parameters: EmissionParameters) -> dict[tuple[str, str], FloatArray]:
        """Return, for each pair of columns that may be correlated within a class, each class's correlation."""
        return {}

    def warnings(self, parameters: EmissionParameters) -> list[str]:
        """Say what is doubtful about fitted parameters."""
        return []


class TabulatedEmission(Emission, Generic[Prepared]):
    """A distribution that computes its own table of rows × classes. It is given a block of rows at a time."""

    @property
    def cost(self) -> int:
        """The work of one row in one class, where a category in the kernel counts as 1."""
        return 10 * len(self.places)

    @abc.abstractmethod
    def prepare(self, data: Data) -> Prepared:
        """Do for a block of rows whatever need not be done again at each step."""

    @abc.abstractmethod
    def add_log_likelihoods(self, rows: Prepared, parameters: EmissionParameters, table: FloatArray) -> None:
        """Add to a (rows, classes) table. A gap adds nothing."""

    @abc.abstractmethod
    def statistics(self, rows: Prepared, shares: FloatArray, parameters: EmissionParameters | None) -> FloatArray:
        """Return the statistics of rows that have these weights in each class. A start has no `parameters` yet."""

    def imputes(self, rows: Prepared) -> bool:
        """Say whether the statistics depend on the parameters, so that even known classes take more than one step."""
        return False


class FusedEmission(Emission):
    """A distribution that the compiled kernel scores and tallies. It has a row of terms for each statistic."""

    takes_prior: ClassVar[bool] = False  # its terms are log-probabilities, whose prior adds `alpha` to counts

    @abc.abstractmethod
    def observe(self, rows: Observations, data: Data, first: int) -> Observations:
        """Return the kernel's input with this emission's part filled in. Its terms start at the row `first`."""

    @abc.abstractmethod
    def fill_terms(self, parameters: EmissionParameters, terms: FloatArray, least: float) -> None:
        """Write its rows of the kernel's table. No probability or rate counts as less than `least`."""

    def row_constants(self, data: Data) -> FloatArray | None:
        """Return any part of each row's log-likelihood that no parameter changes, and that the kernel leaves out."""
        return None
