"""The columns that a study asks about, read and checked: which documents take part, and as what."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from latentia.core.arrays import BoolArray, FloatArray, IntArray
from latentia.core.errors import InputError
from latentia.core.parameters import parameter
from latentia.data import columns as kinds
from latentia.data.covariates import learn_design
from latentia.data.dataset import sheet_of
from latentia.data.design import Design as CovariateDesign
from latentia.data.terms import read_terms
from latentia.io.dates import Times, read_times
from latentia.io.table import require_column
from latentia.io.tidy import cell_text
from latentia.text.grouping import Grouping, read_grouping
from latentia.text.prepared import Prepared
from latentia.topics.covariates import (
    ColumnTypes,
    CovariateRequest,
    Covariates,
    known_covariates,
    learn_covariates,
    sheet_of_columns,
)
from latentia.topics.model import Questions
from latentia.wording import counted, listed

MOST_GROUPS = 30


class Design(NamedTuple):
    """Those columns. A document with no words has no topics, and takes no part."""

    times: Times | None
    groups: Grouping | None
    units: Grouping | None
    unit_codes: IntArray  # a document with no unit is a unit of its own
    timed: BoolArray  # the documents in the trends
    grouped: BoolArray  # the documents in the comparison of groups
    notes: list[str]
    by: Covariates | None = None  # the groups as a covariate, or the number that stands in their place
    covariates: Covariates | None = None

    @property
    def unit_name(self) -> str:
        """What counts as one observation."""
        return self.units.column if self.units else "document"

    @property
    def units_named(self) -> str:
        """The observations, in the plural."""
        return f"values of {self.units.column!r}" if self.units else "documents"


def _read_times(corpus: Prepared, questions: Questions, notes: list[str]) -> tuple[Times, BoolArray]:
    column = require_column(corpus.metadata.columns, str(questions.time), parameter("time"))
    times = read_times(corpus.metadata[column], str(column), questions.date_order)
    has_words = corpus.lengths > 0
    timed = has_words & np.isfinite(times.values)
    if len(np.unique(times.values[timed])) < 2:
        raise InputError(
            f"{parameter('time')}: column {column!r} has the same time for every document with words. Name another."
        )
    first, last = times.cells(np.sort(times.values[timed])[[0, -1]])
    notes.append(f"{column!r} runs from {first} to {last}{times.counted_as and ', read as ' + times.counted_as}.")
    if missing := int((has_words & ~timed).sum()):
        unreadable = set(map(cell_text, corpus.metadata[column][has_words & ~timed])) - {""}
        examples = f" ({listed(sorted(unreadable), 3)})" if unreadable else ""
        notes.append(
            f"Left {counted(missing, 'document')} with no readable {column!r}{examples} out of the prevalence."
        )
    return times, timed


def _read_groups(corpus: Prepared, column: str, usable: BoolArray, notes: list[str]) -> tuple[Grouping, BoolArray]:
    groups = read_grouping(corpus.metadata, column, parameter("by"))
    if missing := int((usable & (groups.codes < 0)).sum()):
        notes.append(f"Left {counted(missing, 'document')} with no {groups.column!r} out of the groups.")
    sizes = np.bincount(groups.codes[usable] + 1, minlength=len(groups.names) + 1)[1:]
    kept = np.argsort(-sizes, kind="stable")[: min(np.count_nonzero(sizes), MOST_GROUPS)]
    if len(kept) < 2 or (sizes.max() == 1 and len(kept) == MOST_GROUPS):
        found = "another value for every document" if len(kept) > 1 else "fewer than two groups"
        raise InputError(
            f"{parameter('by')}: column {groups.column!r} has {found}. Name a column that sorts them into groups."
        )
    if np.count_nonzero(sizes) > MOST_GROUPS:
        notes.append(
            f"Compared the {MOST_GROUPS} largest of the {np.count_nonzero(sizes):,} groups in {groups.column!r}."
        )
    codes = np.full(len(groups.names) + 1, -1)
    codes[kept] = np.arange(len(kept))
    codes = np.where(usable, codes[groups.codes], -1)
    return Grouping(groups.column, codes, [groups.names[group] for group in kept]), codes >= 0


def _number(corpus: Prepared, questions: Questions) -> tuple[str, FloatArray] | None:
    """Return the column of `by` if it is a number. Two values are groups, whatever they are."""
    sheet = sheet_of_columns(corpus, ColumnTypes.of(questions))
    name = require_column(corpus.metadata.columns, str(questions.by), parameter("by"))
    (column,) = sheet.typed([name])
    if column.numbers is None or column.kind == kinds.DATE:
        return None
    numbers = sheet.numbers(column._replace(kind=kinds.NUMBER))
    return (str(name), numbers) if len(np.unique(numbers[np.isfinite(numbers)])) > 2 else None


def _as_covariate(name: str, cells: FloatArray | pd.Categorical, usable: BoolArray) -> Covariates:
    design, values = learn_design(sheet_of(pd.DataFrame({name: cells})), [name], usable)
    return Covariates(design, values, usable & np.isfinite(values[:, 0]), [])


def _read_by(
    corpus: Prepared, questions: Questions, usable: BoolArray, notes: list[str]
) -> tuple[Grouping | None, BoolArray, Covariates | None]:
    if number := _number(corpus, questions):
        name = number[0]
        by = _as_covariate(*number, usable)
        notes.append(f"Took {name!r} as a number. If it holds codes of groups, add {parameter('categorical', [name])}")
        if missing := int((usable & ~by.used).sum()):
            notes.append(f"Left {counted(missing, 'document')} with no {name!r} out of its effects.")
        return None, by.used, by
    groups, grouped = _read_groups(corpus, str(questions.by), usable, notes)
    if len(groups.names) == grouped.sum():  # a document each leaves nothing to estimate a spread from
        return groups, grouped, None
    cells = pd.Categorical.from_codes(groups.codes, groups.names).reorder_categories(sorted(groups.names))
    return groups, grouped, _as_covariate(groups.column, cells, grouped)


def _read_covariates(corpus: Prepared, questions: Questions, fitted: CovariateDesign | None) -> Covariates | None:
    request = CovariateRequest.of(questions.covariates, ColumnTypes.of(questions))
    if request is None:
        return None
    if fitted and read_terms(request.terms, corpus.metadata.columns) == fitted.terms:
        numbers = [covariate.name for covariate in fitted.covariates if not covariate.variable.levels]
        if not set(numbers) & set(sheet_of_columns(corpus, request.types).listed_in("categorical")):
            return known_covariates(corpus, fitted, request.types)
    return learn_covariates(corpus, request)


def read_design(corpus: Prepared, questions: Questions, fitted: CovariateDesign | None = None) -> Design:
    """Read the columns, so that a mistake shows before anything is fitted. A model may have been `fitted` with some."""
    covariates = _read_covariates(corpus, questions, fitted)
    notes = list(covariates.notes) if covariates else []
    has_words = corpus.lengths > 0
    unit_codes = np.arange(corpus.n_documents)
    times, timed = (None, has_words) if questions.time is None else _read_times(corpus, questions, notes)
    groups, grouped, by = (None, timed, None) if questions.by is None else _read_by(corpus, questions, timed, notes)
    units = None if questions.unit is None else read_grouping(corpus.metadata, questions.unit, parameter("unit"))
    if units:
        unit_codes = np.where(units.codes >= 0, units.codes, unit_codes + len(units.names))
        if alone := int((has_words & (units.codes < 0)).sum()):
            notes.append(f"{counted(alone, 'document')} with no {units.column!r} count as a unit each.")
    return Design(times, groups, units, unit_codes, timed, grouped, notes, by, covariates)
