"""Reading a mixture's rows: deciding between a table's columns and its text, and finding labels and weights."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from latentia.core.errors import InputError
from latentia.core.parameters import parameter
from latentia.data import columns as kinds
from latentia.data.columns import Column, Typing
from latentia.data.levels import typed_levels
from latentia.data.sheet import Sheet
from latentia.emissions.observed import learn_variables, usable_columns
from latentia.io.formats import TABLE_FORMATS, Reading, Table, read_table
from latentia.mixture.features import Features, Known, Rows, rows_of, word_features
from latentia.text.documents import Documents, from_table
from latentia.text.preparation import Options
from latentia.text.prepared import Prepared
from latentia.text.readers import read_documents

UNSEEN = "which count as gaps"


class Roles(NamedTuple):
    """The columns that the user gives a part."""

    target: str | None = None
    weights: str | None = None
    poisson: Any = None
    text_column: str | None = None


def _text_column(sheet: Sheet, columns: list[Column]) -> Any:
    """Return the column of text, if that is what the table is about: a survey's comments are not."""
    texts = [column.name for column in columns if column.kind == kinds.TEXT]
    called = [own.name for own in columns if str(own.name).lower() == "text" and own.kind != kinds.NUMBER]
    others = sum(column.kind in (kinds.NUMBER, kinds.CATEGORY) for column in columns)
    if called and (called[0] in texts or others <= 2):
        return called[0]
    if not texts or others > 2:
        return None
    return from_table(sheet.table.cells[texts], sheet.table.source, None).text_column


def _documents(sheet: Sheet, text_column: Any) -> Documents:
    return from_table(sheet.table.cells, sheet.table.source, text_column)._replace(name=sheet.name)


def _known(sheet: Sheet, target: list[Any], weights: list[Any]) -> Known:
    n_rows = len(sheet.table.cells)
    own = sheet.weights(weights[0]) if weights else np.ones(n_rows)
    if not target:
        return Known(own, np.zeros(0, int), np.full(n_rows, -1, np.int32))
    variable, labels = sheet.category(Column(target[0], kinds.CATEGORY))
    if not variable.levels:
        raise InputError(
            f"{parameter('target')}: column {target[0]!r} is empty. "
            f"Label some rows, or leave {parameter('target')} out."
        )
    return Known(own, typed_levels(variable.levels), labels.astype(np.int32), variable.name)


def learn_sheet(
    sheet: Sheet, roles: Roles, options: Options, documents: Documents | None = None
) -> tuple[Features, Rows, Known]:
    """Read training rows. Beside text, only the columns that the user names are features."""
    target, weights, text = (
        sheet.named([name] if name else None, flag)
        for name, flag in (
            (roles.target, parameter("target")),
            (roles.weights, parameter("weights")),
            (roles.text_column, parameter("text_column")),
        )
    )
    reserved, typing, known = [*target, *weights, *text], sheet.typing, _known(sheet, target, weights)
    if not text and not documents:
        columns = usable_columns(sheet, reserved, roles.poisson)
        if (name := _text_column(sheet, columns)) is None:
            observed, values = learn_variables(sheet, columns, reserved, roles.poisson)
            features = Features(observed.schema, observed.distributions)
            return features, rows_of(features, sheet, values, None), known
        text, reserved = [name], [*reserved, name]
        sheet.notes.append(f"The words of column {name!r} are modelled; {parameter('columns')} adds other columns.")
    lists = typing.columns, typing.numeric, typing.categorical, roles.poisson
    named = {name for names in lists for name in sheet.named(names, parameter("columns"))}
    columns = usable_columns(
        sheet, [name for name in sheet.table.cells if name in reserved or name not in named], roles.poisson
    )
    observed, values = learn_variables(sheet, columns, [*target, *weights], roles.poisson, required=False)
    corpus = Prepared.learn(documents or _documents(sheet, text[0]), options)
    features = word_features(observed, corpus)
    return features, rows_of(features, sheet, values, corpus), known


def sheet_beside(documents: Documents, typing: Typing, exact: bool = False) -> Sheet:
    """Return the documents' other columns."""
    return Sheet(Table(documents.metadata, documents.name or "The documents", []), typing, exact)


def learn_rows(
    path: Path, reading: Reading, typing: Typing, roles: Roles, options: Options
) -> tuple[Features, Rows, Known]:
    """Read training rows from a file or a folder."""
    if not path.is_dir() and reading.format_of(path) in (None, *TABLE_FORMATS):
        return learn_sheet(Sheet(read_table(path, reading), typing), roles, options)
    documents = read_documents([path], reading)
    return learn_sheet(sheet_beside(documents, typing), roles._replace(text_column=None), options, documents)


def document_rows(features: Features, documents: Documents, typing: Typing, exact: bool = False) -> Rows:
    """Prepare new documents by a model's rules."""
    assert features.rules is not None
    sheet = sheet_beside(documents, typing, exact)
    values = sheet.match(features.schema, UNSEEN) if features.schema.variables else []
    return rows_of(features, sheet, values, Prepared.by_rules(features.rules, documents))


def sheet_rows(features: Features, sheet: Sheet, owner: str = "the model") -> Rows:
    """Find a model's variables in a new table."""
    return rows_of(features, sheet, sheet.match(features.schema, UNSEEN, owner), None)


def read_rows(features: Features, path: Path, reading: Reading, typing: Typing) -> Rows:
    """Read rows for a fitted model."""
    if features.rules:
        return document_rows(features, read_documents([path], reading, features.text_column), typing)
    if features.words:
        raise InputError("The model was fitted on a matrix without words, so it takes only such matrices, in Python.")
    return sheet_rows(features, Sheet(read_table(path, reading.like(features.schema.columns)), typing))
