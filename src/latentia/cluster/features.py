"""From a table or from documents to rows of numbers, by rules that are saved with the model."""

import dataclasses
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse

from latentia.core.arrays import BoolArray, FloatArray
from latentia.core.errors import InputError
from latentia.core.parameters import parameter
from latentia.data import columns as kinds
from latentia.data.columns import Column, Typing, type_columns
from latentia.io.formats import Table
from latentia.io.table import find_column, name_list
from latentia.text.documents import Documents
from latentia.text.preparation import Preparation
from latentia.text.prepared import Prepared
from latentia.wording import counted, listed, shorten

_TOPIC = re.compile(r"topic_\d+")
_LISTED = 30
_DOMINANT = 0.9  # of the variance


class Rows(NamedTuple):
    """The input's rows, and the numbers of those that can be clustered."""

    matrix: Any  # in the original units, or counts of words
    used: BoolArray  # which of the input's rows those are
    table: pd.DataFrame | None = None  # the input's columns, to be carried along
    texts: Sequence[str] = ()
    notes: Sequence[str] = ()
    types: Sequence[tuple[str, str, str]] = ()  # each column's name, type and remark
    name: str = ""

    @classmethod
    def of(cls, matrix: Any) -> "Rows":
        """Take a plain matrix."""
        return cls(matrix, np.ones(matrix.shape[0], bool))

    def under(self, metric: str, features: "Features") -> "Rows":
        """Return the rows that a metric can place. One of zeros has no direction, and so no cosine."""
        if metric != "cosine":
            return self
        kept = np.asarray((features.working(self.matrix) != 0).sum(axis=1) > 0)
        if kept.all():
            return self
        used, note = self.used.copy(), f"{counted(int((~kept).sum()), 'row')} of zeros got no cluster."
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

    def standardized(self, matrix: Any, weights: FloatArray | None = None) -> "Features":
        """Return the rules that give these rows' columns a mean of 0 and a standard deviation of 1."""
        if scipy.sparse.issparse(matrix):
            raise InputError("Sparse counts and text cannot be standardized. Leave that out, or make the data dense.")
        mean = np.average(matrix.astype(float), axis=0, weights=weights)
        spread = np.sqrt(np.average((matrix - mean) ** 2, axis=0, weights=weights))
        return dataclasses.replace(self, shift=mean, scale=np.where(spread > 1e-13 * np.abs(mean), spread, 1))

    def working(self, matrix: Any) -> Any:
        """Return rows in the units in which distances are measured."""
        if self.rules is not None and self.scale is not None:
            weights = (1 + np.log(matrix.data, dtype=float)) / self.scale[matrix.indices]
            return scipy.sparse.csr_array((weights, matrix.indices, matrix.indptr), matrix.shape)
        return matrix if self.shift is None else ((matrix - self.shift) / self.scale).astype(matrix.dtype)

    def original(self, points: FloatArray) -> FloatArray:
        """Undo the standardizing."""
        if self.shift is None or self.scale is None:
            return points
        return (points * self.scale + self.shift).astype(points.dtype)


def _choose(columns: list[Column], typing: Typing) -> list[Column]:
    """Leave out numbers that are not measurements, unless the user has named them."""
    names = [column.name for column in columns]
    named = [find_column(names, name) for name in name_list(typing.numeric or (), names)]
    numbers = [column for column in columns if column.kind == kinds.NUMBER]
    if typing.columns is not None:
        for column in columns:
            if column.kind not in (kinds.NUMBER, kinds.IGNORED):
                why = f" ({column.remark})" * bool(column.remark)
                raise InputError(
                    f"{parameter('columns')}: {column.name!r} does not hold numbers{why}. "
                    f"{parameter('numeric')} reads it as such."
                )
        return columns
    if len(columns) == 1 and columns[0].numbers is not None:  # the only column is no id, whatever it looks like
        return [columns[0]._replace(kind=kinds.NUMBER, remark=columns[0].remark * bool(numbers))]
    are_shares = "top_topic" in names and "topic_0" in names

    def chosen(column: Column) -> Column:
        if column.kind != kinds.NUMBER or column.name in named or column.numbers is None:
            return column
        if are_shares and not _TOPIC.fullmatch(column.name):
            return column._replace(kind=kinds.IGNORED, remark="it is not a topic's share")
        if names[-2:] == ["cluster", column.name] == ["cluster", "distance"]:
            return column._replace(kind=kinds.IGNORED, remark="it comes from an earlier clustering")
        if len(numbers) > 1 and kinds.ANSWER.fullmatch(str(column.name)) and not np.nansum(column.numbers % 1):
            return column._replace(kind=kinds.CATEGORY, remark="it looks like a known grouping")
        return column

    return list(map(chosen, columns))


def _describe(columns: list[Column]) -> list[str]:
    used = [column.name for column in columns if column.kind == kinds.NUMBER]
    lines = [f"Numbers, used: {listed(used, _LISTED)}."]
    for kind in dict.fromkeys(column.kind for column in columns if column.kind != kinds.NUMBER):
        names = (column.name for column in columns if column.kind == kind)
        lines.append(f"{kind.capitalize()}, carried along: {listed(names, _LISTED)}.")
    return lines + _remarks(columns)


def _remarks(columns: list[Column]) -> list[str]:
    lines = []
    for remark in dict.fromkeys(column.remark for column in columns if column.remark):
        own = [column for column in columns if column.remark == remark]
        flag = "" if own[0].kind == kinds.NUMBER else f" ({parameter('numeric')} uses it)"
        lines.append(f"{listed((column.name for column in own), 4)}: {remark}{flag}.")
    return lines


def _complete_rows(table: Table, used: list[Column], notes: list[str]) -> Rows:
    matrix = np.column_stack([column.numbers for column in used if column.numbers is not None])
    gaps = np.isnan(matrix)
    whole = gaps.sum(axis=1) == 0
    if not whole.all():
        counts = sorted(zip(gaps.sum(axis=0).tolist(), used, strict=True), key=lambda pair: -pair[0])
        where = ", ".join(f"{count:,} in {column.name!r}" for count, column in counts[:5] if count)
        rows = ", ".join(f"{row + 1:,}" for row in np.flatnonzero(~whole)[:5]) + "…" * int((~whole).sum() > 5)
        notes.append(f"{counted(int((~whole).sum()), 'row')} with gaps ({where}) got no cluster: data row {rows}.")
    cells = table.cells.copy(deep=False)
    for column in (column for column in used if column.decimal == ","):  # the tables that are written have points
        cells[column.name] = column.numbers
    return Rows(matrix[whole], whole, cells, notes=notes, name=table.name)


def learn_table(table: Table, columns: list[Column], typing: Typing) -> tuple[Features, Rows]:
    """Choose a typed table's features."""
    columns = _choose(columns, typing)
    used = [column for column in columns if column.kind == kinds.NUMBER]
    if not used:
        found = ", ".join(f"{shorten(str(column.name), 30)!r} is {column.kind}" for column in columns[:8])
        raise InputError(
            f"{table.source}: no column holds numbers to cluster ({found}). "
            f"Name such columns with {parameter('numeric')}, "
            f"or one of text with {parameter('text_column')}."
        )
    rows = _complete_rows(table, used, [*table.notes, *_describe(columns)])
    if not rows.used.any():
        raise InputError(
            f"{table.source}: every row has a gap. {rows.notes[-1]} Leave such columns out ({parameter('ignore')})."
        )
    types = [(str(column.name), column.kind, column.remark) for column in columns]
    names, decimal = [str(column.name) for column in used], min(column.decimal for column in used)
    return Features(names, decimal=decimal, missing=typing.marks), rows._replace(types=types)


def table_rows(features: Features, table: Table, typing: Typing) -> Rows:
    """Find a model's features in a new table: by name, or if they have none, as all its numbers."""
    if not len(table.cells):
        raise InputError(f"{table.source}: has no rows of data.")
    typing = dataclasses.replace(typing, missing=(*typing.marks, *features.missing))
    if features.numbered:
        rows = learn_table(table, type_columns(table, typing), typing)[1]
        if rows.matrix.shape[1] != len(features.names):
            raise InputError(
                f"{table.source}: has {counted(rows.matrix.shape[1], 'column')} of numbers, and the model was fitted "
                f"on {len(features.names)} without names. Choose them with {parameter('columns')}."
            )
        return rows
    by_text = {str(name): name for name in table.cells.columns}
    names: list[Any] = [by_text.get(find_column(by_text, name)) for name in features.names]
    if missing := [
        wanted for wanted, name in zip(features.names, names, strict=True) if name is None or names.count(name) > 1
    ]:
        raise InputError(f"{table.source}: lacks the model's {listed(missing)}. It has {listed(by_text, 20)}.")
    typing = dataclasses.replace(typing, columns=names, ignore=None, categorical=None, usual_decimal=features.decimal)
    typed = {column.name: column for column in type_columns(table, typing)}
    for column in (typed[name] for name in names if typed[name].kind != kinds.NUMBER):
        why = column.remark or f"it is {column.kind}"
        raise InputError(
            f"{table.source}: column {column.name!r} should hold numbers, but {why}. Try {parameter('numeric')}."
        )
    return _complete_rows(table, [typed[name] for name in names], [*table.notes, *_remarks(list(typed.values()))])


def _word_rows(corpus: Prepared) -> Rows:
    corpus.require_tokens()
    used, notes = corpus.lengths > 0, corpus.describe(flags=False)
    return Rows(
        corpus.tokens.matrix()[np.flatnonzero(used)], used, corpus.metadata, corpus.texts, notes, (), corpus.name
    )


def learn_text(corpus: Prepared) -> tuple[Features, Rows]:
    """Make documents rows of tf-idf: (1 + log count) × (1 + log of the inverse share of documents with the word)."""
    rows = _word_rows(corpus)
    holders = np.bincount(rows.matrix.indices, minlength=rows.matrix.shape[1])
    scale = 1 / (1 + np.log((1 + rows.matrix.shape[0]) / (1 + holders)))
    return Features(corpus.rules.vocabulary, False, None, scale, corpus.rules, corpus.text_column), rows


def document_rows(rules: Preparation, documents: Documents) -> Rows:
    """Prepare new documents by a model's rules."""
    return _word_rows(Prepared.by_rules(rules, documents))


def scale_warning(features: Features, variances: FloatArray) -> str:
    """Say if one column decides the distances almost alone."""
    shares, top = variances / (variances.sum() or 1), int(variances.argmax())
    if features.scale is not None or np.count_nonzero(shares > 1e-24) < 2 or shares[top] < _DOMINANT:
        return ""
    return (
        f"Column {features.names[top]!r} has {min(shares[top], 0.999):.1%} of the variance, so its scale dominates and "
        f"the others hardly count. If the columns have different units, add {parameter('standardize')}."
    )
