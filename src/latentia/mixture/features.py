"""From a table, documents or a matrix of counts to a mixture's rows, by rules that are saved with the model."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse

from latentia.core.arrays import FloatArray
from latentia.core.errors import InputError
from latentia.data.design import Design
from latentia.data.sheet import Sheet
from latentia.emissions.data import Data
from latentia.emissions.observed import Observed
from latentia.text.preparation import Preparation
from latentia.text.prepared import Prepared


@dataclasses.dataclass(frozen=True)
class Features(Observed):
    """What a mixture observes: variables, words, or both."""

    words: Sequence[str] = ()  # numbers, for a matrix of counts
    rules: Preparation | None = None
    text_column: str | None = None
    design: Design | None = None  # of the covariates on which the classes' weights depend
    spans: Sequence[Sequence[float]] = ()  # between which each covariate has most of its values

    def matrix(self, rows: "InputRows") -> FloatArray | None:
        """Return the rows' covariates as the regression takes them. A gap counts as the average."""
        return None if self.design is None or rows.covariates is None else self.design.matrix(rows.covariates)


class InputRows(NamedTuple):
    """The input's rows."""

    data: Data
    table: pd.DataFrame | None = None  # the input's columns, to be carried along
    texts: Sequence[str] = ()
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()
    name: str = ""
    covariates: FloatArray | None = None  # the values of the design's


def word_features(features: Observed, corpus: Prepared) -> Features:
    """Add a corpus's words."""
    rules = corpus.rules
    return Features(features.schema, features.distributions, rules.vocabulary, rules, corpus.text_column)


def rows_of(features: Features, sheet: Sheet | None, values: Sequence[Any], corpus: Prepared | None) -> InputRows:
    """Put together what was read of a table, of documents, or of both."""
    notes, warnings = (sheet.notes, sheet.warnings) if sheet else ([], [])
    if corpus is None:
        assert sheet is not None
        return InputRows(features.data(sheet.n_rows, values), sheet.table.cells, (), notes, warnings, sheet.name)
    said = [line for line in corpus.describe(flags=False) if line not in notes]
    data = features.data(corpus.n_documents, values, corpus.tokens.matrix())
    return InputRows(data, corpus.metadata, corpus.texts, [*said, *notes], warnings, corpus.name)


def count_rows(matrix: Any) -> InputRows:
    """Take a matrix of word counts, which may be fractions."""
    if np.ndim(matrix) != 2 or 0 in np.shape(matrix):
        raise InputError(f"The counts need rows and columns, and have the shape {np.shape(matrix)}.")
    counts = scipy.sparse.csr_array(matrix, dtype=float, copy=True)
    counts.eliminate_zeros()
    if counts.nnz and not (counts.data.min() >= 0 and counts.data.max() < 1e15):
        raise InputError("Negative values in data, NaN or infinity: a sparse matrix must hold counts of words.")
    return InputRows(Data(counts.shape[0], words=counts))
