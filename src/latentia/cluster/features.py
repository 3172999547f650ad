"""The rows that are clustered, and the rules, saved with the model, that scale their columns."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias, TypeGuard

import numpy as np
import pandas as pd
import scipy.sparse

from latentia.cluster.treatments import Treatment
from latentia.core.arrays import BoolArray, FloatArray, IntArray
from latentia.core.errors import InputError
from latentia.core.parameters import parameter
from latentia.data.schema import Schema, Variable
from latentia.text.preparation import Preparation
from latentia.wording import counted

Matrix: TypeAlias = FloatArray | scipy.sparse.csr_array

_DOMINANT = 0.9  # of the variance


def is_sparse(matrix: object) -> TypeGuard[scipy.sparse.csr_array]:
    """Say whether a matrix is sparse, in a way that the type checker follows."""
    return scipy.sparse.issparse(matrix)


def moments(values: FloatArray, weights: FloatArray | None) -> tuple[FloatArray, FloatArray]:
    """Return each column's mean and standard deviation, which is 0 where only rounding makes it more."""
    mean = np.average(values.astype(float, copy=False), axis=0, weights=weights)
    spread = np.sqrt(np.average((values - mean) ** 2, axis=0, weights=weights))
    return mean, np.where(spread > 1e-13 * np.abs(mean), spread, 0)


def column_names(variables: Sequence[Variable], titled: bool = False) -> list[str]:
    """Return the names of the numbers, and then `column=level` for each level of each category."""
    named = [(variable.title if titled else variable.name, variable.levels) for variable in variables]
    numbers = [name for name, levels in named if levels is None]
    return numbers + [f"{name}={level}" for name, levels in named for level in levels or ()]


class ClusterRows(NamedTuple):
    """The input's rows, and the numbers of those that can be clustered."""

    matrix: Matrix  # in the original units, with NaN for a gap; or counts of words
    used: BoolArray  # which of the input's rows those are
    table: pd.DataFrame | None = None  # the input's columns, to be carried along
    texts: Sequence[str] = ()
    notes: Sequence[str] = ()
    types: Sequence[tuple[str, str, str]] = ()  # each column's name, type and remark
    name: str = ""
    warnings: Sequence[str] = ()

    @classmethod
    def of(cls, matrix: Matrix) -> "ClusterRows":
        """Take a plain matrix."""
        return cls(matrix, np.ones(matrix.shape[0], bool))

    def under(self, metric: str, features: "Features") -> "ClusterRows":
        """Return the rows that can be placed. One of gaps cannot, and one of zeros has no direction for a cosine."""
        if metric == "cosine":
            kept = np.asarray((features.working(self.matrix) != 0).sum(axis=1) > 0)
            cells = "zeros"
        elif features.treatments is not None:
            kept = np.count_nonzero(~np.isnan(self.matrix), axis=1) > 0
            cells = "gaps"
        else:
            return self
        if kept.all():
            return self
        used = self.used.copy()
        note = f"{counted(int((~kept).sum()), 'row')} of {cells} got no cluster."
        used[self.used] = kept
        return self._replace(matrix=self.matrix[np.flatnonzero(kept)], used=used, notes=[*self.notes, note])


@dataclasses.dataclass(frozen=True)
class Features:
    """What the columns are, and how they are scaled. A category has a column of 0 and 1 for each level."""

    names: list[str]  # of the columns, or the words
    numbered: bool = False  # the names are only positions
    shift: FloatArray | None = None
    scale: FloatArray | None = None  # a divisor; for words, one over the inverse document frequency
    rules: Preparation | None = None
    text_column: str | None = None
    decimal: str = "."
    missing: tuple[str, ...] = ()  # cells that stand for a gap
    table: Schema | None = None  # how the table was read, where the model keeps that
    treatments: tuple[Treatment, ...] | None = None  # of each number; None where a table is taken as it is

    @classmethod
    def of(cls, schema: Schema) -> "Features":
        """Return a table's variables as features."""
        names = column_names(schema.variables)
        decimal = min(variable.decimal for variable in schema.variables)
        return cls(names, schema.numbered, decimal=decimal, missing=schema.missing, table=schema)

    @functools.cached_property
    def variables(self) -> tuple[Variable, ...]:
        """The input's columns that are used, in its order."""
        if self.table and self.treatments is not None:
            return self.table.variables
        return tuple(Variable(name, None, self.decimal) for name in self.names)

    @functools.cached_property
    def categories(self) -> list[tuple[Variable, slice]]:
        """Each category, with its levels' columns. These come after the numbers."""
        variables = [variable for variable in self.table.variables if variable.levels] if self.table else []
        widths = [len(variable.levels or ()) for variable in variables]
        starts = (len(self.names) - sum(widths) + np.cumsum([0, *widths])).tolist()
        return [(variable, slice(starts[at], starts[at + 1])) for at, variable in enumerate(variables)]

    @property
    def n_numbers(self) -> int:
        """How many of the first columns are no levels."""
        return self.categories[0][1].start if self.categories else len(self.names)

    @property
    def spans(self) -> list[slice]:
        """The columns of each number, and then of each category."""
        return [*(slice(at, at + 1) for at in range(self.n_numbers)), *(own for _, own in self.categories)]

    @property
    def logarithms(self) -> dict[str, float]:
        """The columns that are taken in logarithms, with what is added first."""
        offsets = (treatment.offset for treatment in self.treatments or ())
        return {name: offset for name, offset in zip(self.names, offsets, strict=False) if offset is not None}

    @property
    def is_standardized(self) -> bool:
        """Whether the numbers are measured in standard deviations. Beside categories they may keep their units."""
        if self.shift is None or self.scale is None:
            return False
        return not self.categories or bool(self.shift.any() or (self.scale[: self.n_numbers] != 1).any())

    @property
    def schema(self) -> Schema:
        """What finds the columns in a new table."""
        if self.table and self.numbered and self.categories:
            return self.table
        names = tuple(variable.name for variable in self.variables)
        return (self.table or Schema())._replace(
            variables=self.variables, columns=names, numbered=self.numbered, missing=self.missing
        )

    @property
    def titles(self) -> list[str]:
        """What a reader is shown of each column: its name, and any label."""
        return column_names(self.table.variables, titled=True) if self.table and not self.rules else self.names

    def headings(self, titled: bool = False) -> list[str]:
        """Return the name, or the title, of each number and then of each category."""
        numbers = (self.titles if titled else self.names)[: self.n_numbers]
        return numbers + [variable.title if titled else variable.name for variable, _ in self.categories]

    def standardized(self, matrix: Matrix, weights: FloatArray | None = None) -> "Features":
        """Return the rules that give these rows' columns a mean of 0 and a standard deviation of 1."""
        if is_sparse(matrix):
            raise InputError("Sparse counts and text cannot be standardized. Leave that out, or make the data dense.")
        mean, spread = moments(matrix, weights)
        return dataclasses.replace(self, shift=mean, scale=np.where(spread > 0, spread, 1))

    def wild(self, matrix: FloatArray) -> dict[str, IntArray]:
        """Return the rows that are wild in each column that has any."""
        found = (np.flatnonzero(own.wild(matrix[:, at])) for at, own in enumerate(self.treatments or ()))
        return {name: rows for name, rows in zip(self.names, found, strict=False) if len(rows)}

    def working(self, matrix: Matrix, are_centres: bool = False) -> Matrix:
        """Return rows in the units in which distances are measured. No centre is wild."""
        if self.rules is not None and self.scale is not None and is_sparse(matrix):
            weights = (1 + np.log(matrix.data, dtype=float)) / self.scale[matrix.indices]
            return scipy.sparse.csr_array((weights, matrix.indices, matrix.indptr), matrix.shape)
        if self.treatments:
            matrix = matrix.copy()
            with np.errstate(invalid="ignore", divide="ignore"):  # what has no logarithm is refused as not finite
                for at, treatment in enumerate(self.treatments):
                    values = matrix[:, at].astype(float)
                    matrix[:, at] = treatment.forward(values) if are_centres else treatment.apply(values)
        if self.shift is None or self.scale is None:
            return matrix
        return ((matrix - self.shift) / self.scale).astype(matrix.dtype, copy=False)

    def original(self, points: FloatArray) -> FloatArray:
        """Undo the scaling and the logarithms. A level's column then holds its share."""
        if self.shift is None or self.scale is None:
            return points
        found = points * self.scale + self.shift
        for at, treatment in enumerate(self.treatments or ()):
            found[:, at] = treatment.back(found[:, at])
        found[:, self.n_numbers :] = found[:, self.n_numbers :].round(12)
        return found.astype(points.dtype)


def scale_warning(features: Features, variances: FloatArray) -> str:
    """Say if one column decides the distances almost alone."""
    if features.rules or features.is_standardized or not features.n_numbers:
        return ""
    shares = variances[: features.n_numbers] / (variances.sum() or 1)
    top = int(shares.argmax())
    if np.count_nonzero(shares > 1e-24) < 2 or shares[top] < _DOMINANT:
        return ""
    return (
        f"Column {features.names[top]!r} has {min(shares[top], 0.999):.1%} of the variance, so its scale dominates and "
        f"the others hardly count. If the columns have different units, add {parameter('standardize', True)}."
    )
