"""Finding covariates in a table: learning a `Design` from the rows of a fit, and reading new rows for it."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from latentia.core.arrays import BoolArray, FloatArray
from latentia.core.errors import InputError
from latentia.core.parameters import parameter
from latentia.data import columns as kinds
from latentia.data.design import Covariate, Design
from latentia.data.schema import Schema, Variable
from latentia.data.sheet import Sheet
from latentia.data.terms import Term, columns_of, read_terms, term_name
from latentia.io.dates import read_dates
from latentia.io.table import find_column
from latentia.wording import counted, listed

MOST_COLUMNS = 300  # of the matrix
_MOST_KNOTS = 11
_FEW_ROWS = 20  # in a level that the others' odds are taken against
_REDUNDANT = 1e-10  # a column's share that the columns before it leave unexplained


def _read_column(sheet: Sheet, name: str) -> tuple[Covariate, FloatArray]:
    """Return a column as a covariate that lacks its means, and its values."""
    sheet.find_boxes([name], lists=False)
    (column,) = sheet.typed([name])
    variable = Variable(name, decimal=column.decimal, label=sheet.label(name))
    if column.kind == kinds.DATE:
        return Covariate(variable, (), are_dates=True), read_dates(sheet.cells(name), name, sheet.roles.date_order)
    if column.remark and column.kind != kinds.ID:
        sheet.note(f"{name!r}: {column.remark}.")
    if column.kind == kinds.EMPTY:
        return Covariate(variable, ()), sheet.numbers(column)
    if column.numbers is not None:  # numbers that count up like ids are still numbers here
        return Covariate(variable, ()), sheet.numbers(column._replace(kind=kinds.NUMBER))
    variable, codes = sheet.category(column)
    return Covariate(variable, ()), np.where(codes < 0, np.nan, codes)


def _with_present_levels(variable: Variable, values: FloatArray, used: BoolArray) -> tuple[Variable, FloatArray]:
    """Drop the levels that no row of the fit has, and move the commonest to the front if the first is too rare."""
    assert variable.levels is not None
    counts = np.bincount(values[used].astype(int))
    present = np.flatnonzero(counts).tolist()
    n_ordered = sum(level < variable.n_ordered for level in present)
    if len(present) > 2 and counts[present[0]] < min(_FEW_ROWS, counts.max() / 5):
        commonest = int(counts.argmax())
        present = [commonest, *(level for level in present if level != commonest)]
        n_ordered = 0
    variable = variable._replace(
        levels=tuple(variable.levels[level] for level in present),
        n_ordered=n_ordered,
        codes=tuple(variable.codes[level] for level in present if variable.codes),
    )
    places = pd.Index(present, dtype=float).get_indexer(pd.Index(values))
    return variable, np.where(places < 0, np.nan, places)


def _knots(values: FloatArray, name: str) -> tuple[float, ...]:
    """Place knots at quantiles of the distinct values: 5 for 300 rows, 9 for 5,000, and at most 11."""
    distinct = np.unique(values)
    if len(distinct) < 3:
        raise InputError(f"smooth({name}) needs three different values, and there are two. Use {name} as it is.")
    n_knots = min(max(round(len(values) ** 0.25), 2) + 1, len(distinct), _MOST_KNOTS)
    return tuple(np.quantile(distinct, np.linspace(0, 1, n_knots)).tolist())


def _summarised(covariate: Covariate, values: FloatArray, smooth: bool) -> Covariate:
    """Give a covariate its means and knots, from values without gaps."""
    name = covariate.name
    levels = covariate.variable.levels
    if values.min() == values.max():
        raise InputError(
            f"The covariate {name!r} is the same in all {counted(len(values), 'row')} of the fit, so it can explain "
            f"nothing. Leave it out of {parameter('covariates')}."
        )
    if levels is None:
        return covariate._replace(means=(float(values.mean()),), knots=_knots(values, name) if smooth else ())
    if smooth:
        raise InputError(f"smooth({name}) needs numbers or dates, and the column holds {listed(levels, 3)}.")
    return covariate._replace(means=tuple((np.bincount(values.astype(int))[1:] / len(values)).tolist()))


def _check_size(design: Design, n_rows: int) -> None:
    def width(term: Term) -> int:
        return math.prod(len(design.names_of((factor,))) for factor in term)

    n_columns = 1 + sum(map(width, design.terms))
    if n_columns > min(MOST_COLUMNS, n_rows - 1):
        widest = max(design.terms, key=width)
        limit = f"the limit is {MOST_COLUMNS}" if n_rows > MOST_COLUMNS else f"there are {counted(n_rows, 'row')}"
        raise InputError(
            f"The covariates need {n_columns:,} coefficients, {width(widest):,} of them for {term_name(widest)!r}, "
            f"and {limit}. Merge rare levels, or name fewer in {parameter('covariates')}."
        )


def _redundancy(design: Design, raw: FloatArray, column: int) -> InputError:
    """Return the error for a column that follows from those before it, with the ones that it follows from."""
    names = design.names
    remedy = f"Leave one out of {parameter('covariates')}, or merge rare levels."
    if not raw[:, column].any():
        return InputError(f"No row has {names[column]!r}, so that interaction cannot be estimated. {remedy}")
    scaled = raw[:, : column + 1] / np.linalg.norm(raw[:, : column + 1], axis=0)
    weights = np.linalg.lstsq(scaled[:, :column], scaled[:, column], rcond=None)[0]
    others = [names[other] for other in range(1, column) if abs(weights[other]) > 1e-6]
    if not others:
        return InputError(f"The covariate {names[column]!r} hardly varies. {remedy}")
    return InputError(
        f"The covariate {names[column]!r} follows from {listed(others, 5)}, so their effects cannot be told apart. "
        f"{remedy}"
    )


def _whitening(design: Design, values: FloatArray) -> FloatArray:
    """Orthogonalise the raw columns by Gram-Schmidt, twice each for accuracy, and return what was done to them."""
    raw = design.raw_matrix(values)
    n_rows, n_columns = raw.shape
    white = np.array(raw.T, order="C")
    whitening = np.eye(n_columns)  # a row for each white column until it is returned
    for column in range(1, n_columns):
        size = np.sqrt(np.square(white[column]).mean())
        for _ in range(2):
            overlaps = np.einsum("cr,r->c", white[:column], white[column]) / n_rows
            white[column] -= np.einsum("c,cr->r", overlaps, white[:column])
            whitening[column] -= np.einsum("c,cw->w", overlaps, whitening[:column])
        rest = np.sqrt(np.square(white[column]).mean())
        if rest <= _REDUNDANT * size:
            raise _redundancy(design, raw, column)
        white[column] /= rest
        whitening[column] /= rest
    return np.ascontiguousarray(whitening.T)


def is_complete(values: FloatArray) -> BoolArray:
    """Say which rows have all their covariates."""
    return np.isnan(values).sum(axis=1) == 0


def learn_design(
    sheet: Sheet, covariates: str | Sequence[str], rows: BoolArray | None = None
) -> tuple[Design, FloatArray]:
    """Return the design, and the values of all the sheet's rows. It is learned from the complete ones of `rows`.

    What becomes of a row with a gap is for the model to decide, and to say. A rare level is not the first: no effect
    against it could be tested, and if it lacked one class or move, no odds ratio against it would be finite.
    """
    terms = read_terms(covariates, sheet.table.cells.columns)
    found = [_read_column(sheet, name) for name in columns_of(terms)]
    values = np.column_stack([column for _, column in found])
    used = is_complete(values) if rows is None else is_complete(values) & rows
    if not used.any():
        emptiest = found[int(np.isnan(values).sum(axis=0).argmax())][0].name
        raise InputError(f"No row has all the covariates. Leave {emptiest!r}, which has the most gaps, out of them.")
    smooth = {factor.column for term in terms for factor in term if factor.smooth}
    learned = []
    for place, (covariate, column) in enumerate(found):
        variable = covariate.variable
        if variable.levels is not None:
            variable, values[:, place] = _with_present_levels(variable, column, used)
        learned.append(_summarised(covariate._replace(variable=variable), values[used, place], variable.name in smooth))
    design = Design(tuple(learned), terms, np.zeros((0, 0)))
    _check_size(design, int(used.sum()))
    return design._replace(whitening=_whitening(design, values[used])), values


def read_covariates(sheet: Sheet, design: Design, fate: str = "taken as gaps") -> FloatArray:
    """Return the values of new rows. An unseen level is a gap, and the sheet's warning says that this is its `fate`."""
    columns = sheet.table.cells.columns
    names = [find_column(columns, covariate.name) for covariate in design.covariates]
    if lacking := [covariate.name for covariate, name in zip(design.covariates, names, strict=True) if name is None]:
        raise InputError(
            f"{sheet.table.source}: lacks the model's covariates {listed(lacking)}. Add them; a cell may be empty."
        )
    values = np.full((sheet.n_rows, len(names)), np.nan)
    for place, (covariate, name) in enumerate(zip(design.covariates, names, strict=True)):
        if covariate.are_dates:
            if any(sheet.coded(name).texts):
                values[:, place] = read_dates(sheet.cells(name), str(name), sheet.roles.date_order)
            continue
        sheet.find_boxes([name], lists=False)
        (column,) = sheet.match(Schema((covariate.variable,), weighting=sheet.usual_weighting), fate, names=[name])
        values[:, place] = column if covariate.variable.levels is None else np.where(column < 0, np.nan, column)
    return values
