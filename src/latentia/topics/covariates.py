"""Documents' covariates: reading them from a corpus's other columns, and the prior that they give each passage."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from latentia.core.arrays import BoolArray, FloatArray, IntArray
from latentia.core.errors import InputError
from latentia.core.parameters import parameter
from latentia.data.columns import Typing
from latentia.data.covariates import is_complete, learn_design, read_covariates
from latentia.data.design import Design
from latentia.data.schema import Roles
from latentia.data.sheet import Sheet
from latentia.io.table import Table, find_column, name_list
from latentia.text.prepared import Prepared
from latentia.topics.model import Questions, TopicModel
from latentia.topics.sampler.document_priors import DocumentPrior, Features
from latentia.wording import counted, listed

_AVERAGE = "taken as the average"


Names = str | Sequence[str] | None


class ColumnTypes(NamedTuple):
    """What the user says about reading the documents' other columns."""

    numeric: Names = None
    categorical: Names = None
    date_order: str | None = None
    decimal: str | None = None
    missing: Names = None

    @classmethod
    def of(cls, questions: Questions) -> "ColumnTypes":
        """Return what the questions say about reading columns."""
        return cls(questions.numeric, questions.categorical, questions.date_order, questions.decimal, questions.missing)

    def for_design(self, design: Design, corpus: Prepared) -> "ColumnTypes":
        """Read as numbers the columns that a model took as such. Their other cells are gaps."""
        names = [own.name for own in design.covariates if not (own.variable.levels or own.are_dates)]
        present = [name for name in names if find_column(corpus.metadata.columns, name) is not None]
        return self._replace(numeric=present, categorical=None)


class CovariateRequest(NamedTuple):
    """The covariates that the user names, unchecked."""

    terms: str | Sequence[str]
    types: ColumnTypes

    @classmethod
    def of(cls, terms: Names, types: ColumnTypes) -> "CovariateRequest | None":
        """Return None if no covariate is named."""
        return cls(terms, types) if terms is not None and len(terms) else None


class Covariates(NamedTuple):
    """A design, and a corpus's values for it."""

    design: Design
    values: FloatArray  # (documents, covariates)
    used: BoolArray  # the documents that have words and no gap
    notes: list[str]


def distinct_rows(values: FloatArray, corpus: Prepared) -> tuple[FloatArray, IntArray]:
    """Return the distinct rows of the documents' values, gaps included, and which of them each passage has."""
    distinct, places = np.unique(np.nan_to_num(values, nan=np.inf), axis=0, return_inverse=True)
    return np.where(np.isinf(distinct), np.nan, distinct), places.ravel().astype(np.int32)[corpus.passages.documents]


def features_of(design: Design, values: FloatArray, corpus: Prepared) -> Features:
    """Return each passage's row of the whitened matrix. A gap counts as the covariate's average."""
    distinct, of_passage = distinct_rows(values, corpus)
    return Features(design.matrix(distinct), of_passage)


def sheet_of_columns(corpus: Prepared, types: ColumnTypes) -> Sheet:
    """Return the documents' other columns, to be typed as a table's are."""
    metadata = corpus.metadata
    numeric, categorical = (name_list(names or (), metadata.columns) for names in (types.numeric, types.categorical))
    for name, kind in metadata.dtypes.items():
        if isinstance(kind, pd.CategoricalDtype) and name not in numeric:
            categorical.append(name)
    typing = Typing(
        numeric=numeric or None, categorical=categorical or None, decimal=types.decimal, missing=types.missing
    )
    sheet = Sheet(Table(metadata, corpus.name or "The documents", []), typing)
    sheet.roles = Roles(date_order=types.date_order)
    return sheet


def _found(design: Design, values: FloatArray, corpus: Prepared, sheet: Sheet) -> Covariates:
    has_words = corpus.lengths > 0
    notes = []
    for covariate, column in zip(design.covariates, values.T, strict=True):
        if n_gaps := int(np.isnan(column[has_words]).sum()):
            notes.append(
                f"Left {counted(n_gaps, 'document')} with no {covariate.name!r} out of the effects. "
                f"In the prior, a gap is {_AVERAGE}."
            )
    notes = [design.describe(), *sheet.notes, *sheet.warnings, *notes]
    return Covariates(design, values, has_words & is_complete(values), notes)


def learn_covariates(corpus: Prepared, request: CovariateRequest) -> Covariates:
    """Find the covariates of training documents."""
    if len(corpus.metadata.columns) < 2:
        raise InputError(
            f"{parameter('covariates')} names columns beside the text, and these documents have none. Give a table "
            f"that has them, or add them with {parameter('metadata')}."
        )
    sheet = sheet_of_columns(corpus, request.types)
    return _found(*learn_design(sheet, request.terms, corpus.lengths > 0), corpus, sheet)


def known_covariates(corpus: Prepared, design: Design, types: ColumnTypes) -> Covariates:
    """Read the covariates of a model's own documents again."""
    sheet = sheet_of_columns(corpus, types.for_design(design, corpus))
    return _found(design, read_covariates(sheet, design), corpus, sheet)


def new_prior(model: TopicModel, corpus: Prepared, asked: Questions) -> tuple[DocumentPrior | None, list[str]]:
    """Return the prior of new documents, if the model has covariates, and warnings of any that were not known."""
    design, draws = model.plan.design, model.estimates.coefficients
    if design is None or draws is None:
        return None, []
    present = [own for own in design.covariates if find_column(corpus.metadata.columns, own.name) is not None]
    lacking = [own.name for own in design.covariates if own not in present]
    types = ColumnTypes.of(asked.after(model.questions))
    sheet = sheet_of_columns(corpus, types.for_design(design, corpus))
    values = np.full((corpus.n_documents, len(design.covariates)), np.nan)
    values[:, [design.place(own.name) for own in present]] = read_covariates(
        sheet, design._replace(covariates=tuple(present)), _AVERAGE
    )
    warnings = [*sheet.notes, *sheet.warnings]
    if lacking:
        warnings.append(f"The documents lack the model's covariates {listed(lacking)}, which were {_AVERAGE}.")
    return DocumentPrior(None, features_of(design, values, corpus), draws.mean(axis=0)), warnings
