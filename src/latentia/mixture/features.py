"""From a table, documents or a matrix of counts to a mixture's rows, by rules that are saved with the model."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse

from latentia.core.arrays import FloatArray, IntArray
from latentia.core.emissions.data import Data, require_counts
from latentia.core.errors import InputError
from latentia.core.wording import shorten
from latentia.io import columns as kinds
from latentia.io.columns import Column
from latentia.io.sheet import Schema, Sheet, Variable
from latentia.text.preparation import Preparation
from latentia.text.prepared import Prepared

CATEGORICAL, GAUSSIAN, POISSON = DISTRIBUTIONS = "categorical", "gaussian", "poisson"
_MOST_CODES = 10  # distinct integers that are taken for a category's codes


@dataclasses.dataclass(frozen=True)
class Features:
    """What a mixture observes."""

    schema: Schema = dataclasses.field(default_factory=Schema)
    distributions: tuple[str, ...] = ()  # of the variables
    words: Sequence[str] = ()  # numbers, for a matrix of counts
    rules: Preparation | None = None
    text_column: str | None = None

    def of(self, distribution: str) -> list[Variable]:
        """Return the variables that have one distribution."""
        return [
            own for own, kind in zip(self.schema.variables, self.distributions, strict=True) if kind == distribution
        ]

    def data(self, n_rows: int, values: Sequence[Any], words: Any = None) -> Data:
        """Sort the variables' values by distribution."""
        pairs = list(zip(self.distributions, values, strict=True))
        categories, gaussians, poissons = ([own for kind, own in pairs if kind == wanted] for wanted in DISTRIBUTIONS)
        for variable, counts in zip(self.of(POISSON), poissons, strict=True):
            require_counts(counts, f"Column {variable.name!r}")
        return Data(n_rows, categories, gaussians, poissons, words)

    def values(self, data: Data) -> list[Any]:
        """Undo `data`."""
        columns: dict[str, Any] = dict(zip(DISTRIBUTIONS, map(iter, data[1:4]), strict=True))
        return [next(columns[kind]) for kind in self.distributions]


class Rows(NamedTuple):
    """The input's rows."""

    data: Data
    table: pd.DataFrame | None = None  # the input's columns, to be carried along
    texts: Sequence[str] = ()
    notes: Sequence[str] = ()
    warnings: Sequence[str] = ()
    name: str = ""


class Known(NamedTuple):
    """What is known about the rows besides their features."""

    weights: FloatArray
    classes: Any  # the distinct labels
    labels: IntArray  # −1 where unknown
    target: str = ""


def _are_codes(numbers: FloatArray) -> bool:
    if len(pd.unique(numbers[:200])) > _MOST_CODES + 1:
        return False
    values = pd.unique(numbers)
    values = values[~np.isnan(values)]
    return len(values) <= _MOST_CODES and not (values % 1).any()


def table_columns(sheet: Sheet, reserved: Sequence[Any], poisson: Any) -> list[Column]:
    """Type the columns. One that looks like the answer is not a feature unless it is named."""
    columns = sheet.candidates(reserved, sheet.named(poisson, "--poisson"))
    if sheet.exact or sheet.typing.columns is not None or len(columns) < 2:
        return columns
    named = sheet.named(sheet.typing.categorical, "--categorical") + sheet.named(sheet.typing.numeric, "--numeric")
    remark = "it looks like a known grouping, which --target would learn from"
    return [
        column._replace(kind="known grouping", remark=remark)
        if kinds.ANSWER.fullmatch(str(column.name)) and column.name not in named
        else column
        for column in columns
    ]


def learn_variables(
    sheet: Sheet, columns: list[Column], reserved: Sequence[Any], poisson: Any, required: bool = True
) -> tuple[Features, list[Any]]:
    """Give each usable column its distribution, and return their values."""
    counts, numeric = sheet.named(poisson, "--poisson"), sheet.named(sheet.typing.numeric, "--numeric")
    variables, values, used = [], [], {}
    for column in (column for column in columns if column.kind in (kinds.NUMBER, kinds.CATEGORY)):
        numbers = sheet.numbers(column) if column.kind == kinds.NUMBER else None
        own: Any = numbers
        if numbers is None or (column.name not in (*counts, *numeric) and _are_codes(numbers)):
            (variable, own), kind = sheet.category(column), CATEGORICAL
        else:
            variable, kind = (
                Variable(str(column.name), None, column.decimal),
                POISSON if column.name in counts else GAUSSIAN,
            )
        if variable.levels != () and (variable.levels or not np.isnan(own).all()):
            variables.append(variable)
            values.append(own)
            used[column.name] = kind
    if required and not variables:
        found = ", ".join(f"{shorten(str(column.name), 30)!r} is {column.kind}" for column in columns[:8])
        raise InputError(
            f"{sheet.table.source}: no column can be modelled ({found or 'none is left'}). "
            "Name some with --columns, or one of text with --text-column."
        )
    sheet.describe(columns, used)
    return Features(sheet.schema(variables, reserved), tuple(used.values())), values


def word_features(features: Features, corpus: Prepared) -> Features:
    """Add a corpus's words."""
    corpus.require_tokens()
    rules = dataclasses.replace(corpus.rules, chunk=0)
    return dataclasses.replace(features, words=rules.vocabulary, rules=rules, text_column=corpus.text_column)


def rows_of(features: Features, sheet: Sheet | None, values: Sequence[Any], corpus: Prepared | None) -> Rows:
    """Put together what was read of a table, of documents, or of both."""
    notes, warnings = (sheet.notes, sheet.warnings) if sheet else ([], [])
    if corpus is None:
        assert sheet is not None
        return Rows(features.data(len(sheet.table.cells), values), sheet.table.cells, (), notes, warnings, sheet.name)
    said = [line for line in corpus.describe(flags=False) if line not in notes]
    data = features.data(corpus.n_documents, values, corpus.tokens.matrix())
    return Rows(data, corpus.metadata, corpus.texts, [*said, *notes], warnings, corpus.name)


def count_rows(matrix: Any) -> Rows:
    """Take a matrix of word counts, which may be fractions."""
    if np.ndim(matrix) != 2 or 0 in np.shape(matrix):
        raise InputError(f"The counts need rows and columns, and have the shape {np.shape(matrix)}.")
    counts = scipy.sparse.csr_array(matrix, dtype=float, copy=True)
    counts.eliminate_zeros()
    if counts.nnz and not (counts.data.min() >= 0 and counts.data.max() < 1e15):
        raise InputError("Negative values in data, NaN or infinity: a sparse matrix must hold counts of words.")
    return Rows(Data(counts.shape[0], words=counts))
