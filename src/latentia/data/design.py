"""A design: how covariates become the matrix on which a prior is regressed.

One design serves a document's topic prior, a row's class weights and a step's transitions. It is plain data, so a
saved model finds the same matrix for new rows. `data.covariates` makes one from a table.

The *raw* matrix has the usual coding: an intercept, numbers as they are, and a 0 or 1 for each level but the
first. Models are fitted on the *whitened* matrix, `raw @ design.whitening`, whose columns are uncorrelated with a
mean square of 1, and whose first column is still the intercept. So no fit depends on a covariate's unit or origin,
and `design.whitening @ coefficients` gives the coefficients of the raw columns.
"""

import itertools
from typing import Any, NamedTuple

import numpy as np

from latentia.core.arrays import FloatArray
from latentia.core.memory import require_memory
from latentia.core.parameters import parameter
from latentia.data.schema import VARIABLE, Variable
from latentia.data.terms import Factor, Term
from latentia.io.fields import Positional, Record, many, number

INTERCEPT = "(intercept)"


class Covariate(NamedTuple):
    """A column of a design. Its values are numbers, or the places of its levels, with NaN for a gap."""

    variable: Variable
    means: tuple[float, ...]  # of the number, or of the 0 or 1 of each level but the first: they stand in for a gap
    are_dates: bool = False  # counted in years, as by `io.dates`
    knots: tuple[float, ...] = ()  # of its curve, if it has one

    @property
    def name(self) -> str:
        """The column's name."""
        return self.variable.name

    def describe(self) -> str:
        """Say how the column was read."""
        if levels := self.variable.levels:
            return f"{self.name!r} ({len(levels)} levels, compared with {levels[0]!r})"
        return f"{self.name!r} ({'dates, counted in years' if self.are_dates else 'a number'})"

    def names(self, smooth: bool) -> list[str]:
        """Return the names of its raw columns."""
        if smooth:
            return [f"smooth({self.name})[{knot}]" for knot in range(1, len(self.knots))]
        if self.variable.levels is None:
            return [self.name]
        return [f"{self.name}={level}" for level in self.variable.levels[1:]]

    def columns(self, values: FloatArray, smooth: bool) -> FloatArray:
        """Return its raw columns."""
        gaps = np.isnan(values)[:, None]
        if self.variable.levels is not None:
            return np.where(gaps, self.means, values[:, None] == np.arange(1, len(self.variable.levels)))
        numbers = np.where(gaps, self.means, values[:, None])
        if not smooth:
            return numbers
        from scipy.interpolate import CubicSpline

        # A natural cubic spline, whose coefficients are its heights at the knots. It is level beyond the outer ones.
        basis = CubicSpline(self.knots, np.eye(len(self.knots))[:, 1:], bc_type="natural")
        return basis(np.clip(numbers[:, 0], self.knots[0], self.knots[-1]))


class Design(NamedTuple):
    """Covariates, and the terms made of them. `values` are always (rows, covariates), in this order."""

    covariates: tuple[Covariate, ...]
    terms: tuple[Term, ...]
    whitening: FloatArray  # (columns, columns), upper triangular

    def describe(self) -> str:
        """Say how the columns were read."""
        return f"Covariates: {', '.join(covariate.describe() for covariate in self.covariates)}."

    def place(self, column: str) -> int:
        """Return where a covariate stands among the values."""
        return [covariate.name for covariate in self.covariates].index(column)

    def names_of(self, term: Term) -> list[str]:
        """Return the names of a term's raw columns, such as `rating=Liberal:day`."""
        parts = (self.covariates[self.place(factor.column)].names(factor.smooth) for factor in term)
        return [":".join(names) for names in itertools.product(*parts)]

    @property
    def names(self) -> list[str]:
        """The names of the raw columns."""
        return [INTERCEPT, *(name for term in self.terms for name in self.names_of(term))]

    @property
    def columns_of_terms(self) -> list[slice]:
        """Where each term stands among the raw columns."""
        ends = itertools.accumulate((len(self.names_of(term)) for term in self.terms), initial=1)
        return [slice(first, last) for first, last in itertools.pairwise(ends)]

    def raw_matrix(self, values: FloatArray) -> FloatArray:
        """Return the raw columns. A gap counts as the covariate's average."""
        n_bytes = 24 * len(values) * len(self.names)
        require_memory(n_bytes, "The matrix of covariates", f"Name fewer in {parameter('covariates')}.")
        blocks = [np.ones((len(values), 1))]
        for term in self.terms:
            block = blocks[0]
            for factor in term:
                place = self.place(factor.column)
                columns = self.covariates[place].columns(values[:, place], factor.smooth)
                width = block.shape[1] * columns.shape[1]
                block = (block[:, :, None] * columns[:, None, :]).reshape(len(values), width)
            blocks.append(block)
        return np.hstack(blocks)

    def matrix(self, values: FloatArray) -> FloatArray:
        """Return the whitened columns, on which models are fitted."""
        return np.einsum("rc,cw->rw", self.raw_matrix(values), self.whitening)  # BLAS would round by its threads


def _checked_design(covariates: tuple[Covariate, ...], terms: tuple[Term, ...], whitening: Any) -> Design:
    design = Design(covariates, terms, np.array(whitening, float))
    smooth = {factor.column for term in terms for factor in term if factor.smooth}
    for covariate in covariates:
        has_curve = len(covariate.knots) > 2 and (np.diff(covariate.knots) > 0).all()
        if len(covariate.means) != len(covariate.names(False)) or (covariate.name in smooth and not has_curve):
            raise ValueError("a covariate does not add up")
    n_columns = 1
    for term in terms:  # counted, since the names of a damaged file's interactions could be endless
        n_columns += int(np.prod([len(covariates[design.place(own.column)].names(own.smooth)) for own in term]))
    if design.whitening.shape != (n_columns, n_columns):
        raise ValueError("its covariates do not add up")
    return design


_NUMBERS = many(number)
DESIGN = Record(
    _checked_design,
    covariates=many(Record(Covariate, variable=VARIABLE, means=_NUMBERS, are_dates=bool, knots=_NUMBERS)),
    terms=many(many(Positional(Factor, column=str, smooth=bool))),
    whitening=many(_NUMBERS),
)
