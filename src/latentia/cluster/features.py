"""The rows that are clustered, and the rules, saved with the model, that scale their columns."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias, TypeGuard

import numpy as np
import pandas as pd
import scipy.sparse

from latentia.core.arrays import BoolArray, FloatArray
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


class ClusterRows(NamedTuple):
    """The input's rows, and the numbers of those that can be clustered."""

    matrix: Matrix  # in the original units, or counts of words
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
        """Return the rows that a metric can place. One of zeros has no direction, and so no cosine."""
        if metric != "cosine":
            return self
        kept = np.asarray((features.working(self.matrix) != 0).sum(axis=1) > 0)
        if kept.all():
            return self
        used = self.used.copy()
        note = f"{counted(int((~kept).sum()), 'row')} of zeros got no cluster."
        used[self.used] = kept
        return self._replace(matrix=self.matrix[np.flatnonzero(kept)], used=used, notes=[*self.notes, note])


@dataclasses.dataclass(frozen=True)
class Features:
    """What the columns are, and how they are scaled."""

    names: list[str]  # of the columns, or the words
    numbered: bool = False  # the names are only positions
    shift: FloatArray | None = None
    scale: FloatArray | None = None  # a divisor; for words, one over the inverse document frequency
    rules: Preparation | None = None
    text_column: str | None = None
    decimal: str = "."
    missing: tuple[str, ...] = ()  # cells that stand for a gap
    table: Schema | None = None  # how the table was read, where the model keeps that

    @classmethod
    def of(cls, schema: Schema) -> "Features":
        """Return a table's variables as features."""
        names = [variable.name for variable in schema.variables]
        decimal = min(variable.decimal for variable in schema.variables)
        return cls(names, schema.numbered, decimal=decimal, missing=schema.missing, table=schema)

    @property
    def schema(self) -> Schema:
        """What finds the columns in a new table."""
        variables = tuple(Variable(name, None, self.decimal) for name in self.names)
        return (self.table or Schema())._replace(
            variables=variables, columns=tuple(self.names), numbered=self.numbered, missing=self.missing
        )

    @property
    def titles(self) -> list[str]:
        """What a reader is shown of each column: its name, and any label."""
        return [variable.title for variable in self.table.variables] if self.table and not self.rules else self.names

    def standardized(self, matrix: Matrix, weights: FloatArray | None = None) -> "Features":
        """Return the rules that give these rows' columns a mean of 0 and a standard deviation of 1."""
        if is_sparse(matrix):
            raise InputError("Sparse counts and text cannot be standardized. Leave that out, or make the data dense.")
        mean = np.average(matrix.astype(float), axis=0, weights=weights)
        spread = np.sqrt(np.average((matrix - mean) ** 2, axis=0, weights=weights))
        return dataclasses.replace(self, shift=mean, scale=np.where(spread > 1e-13 * np.abs(mean), spread, 1))

    def working(self, matrix: Matrix) -> Matrix:
        """Return rows in the units in which distances are measured."""
        if self.rules is not None and self.scale is not None and is_sparse(matrix):
            weights = (1 + np.log(matrix.data, dtype=float)) / self.scale[matrix.indices]
            return scipy.sparse.csr_array((weights, matrix.indices, matrix.indptr), matrix.shape)
        if self.shift is None or self.scale is None:
            return matrix
        return ((matrix - self.shift) / self.scale).astype(matrix.dtype)

    def original(self, points: FloatArray) -> FloatArray:
        """Undo the standardizing."""
        if self.shift is None or self.scale is None:
            return points
        return (points * self.scale + self.shift).astype(points.dtype)


def scale_warning(features: Features, variances: FloatArray) -> str:
    """Say if one column decides the distances almost alone."""
    shares = variances / (variances.sum() or 1)
    top = int(variances.argmax())
    if features.scale is not None or np.count_nonzero(shares > 1e-24) < 2 or shares[top] < _DOMINANT:
        return ""
    return (
        f"Column {features.names[top]!r} has {min(shares[top], 0.999):.1%} of the variance, so its scale dominates and "
        f"the others hardly count. If the columns have different units, add {parameter('standardize', True)}."
    )
