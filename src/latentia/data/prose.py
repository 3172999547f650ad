"""The text of a table, or a `Corpus`, for the families that can model words in place of columns."""

import dataclasses
from typing import Any

from latentia.core.errors import InputError
from latentia.core.parameters import parameter
from latentia.data.choosing import Needs, prose_column
from latentia.data.columns import Typing
from latentia.data.dataset import Dataset, documents_of, sheet_beside
from latentia.data.sheet import Sheet
from latentia.text.corpus import as_documents
from latentia.text.documents import from_table
from latentia.text.preparation import Options
from latentia.text.prepared import Prepared


def whole_documents(corpus: Prepared) -> Prepared:
    """Return a corpus that is not cut into passages, which only topic models have a use for."""
    corpus.require_tokens()
    return dataclasses.replace(corpus, rules=dataclasses.replace(corpus.rules, chunk=0))


def corpus_in(sheet: Sheet, needs: Needs, preferred: bool = False) -> Prepared | None:
    """Return the table's documents, prepared, if its text is what is to be modelled."""
    documents = sheet.documents
    if documents is None:
        if (name := prose_column(sheet, needs, preferred)) is None:
            return None
        if sheet.text_column is None:
            sheet.notes.append(f"The words of column {name!r} are modelled ({parameter('columns')} chooses others).")
        sheet.text_column = name
        cells = sheet.table.cells.drop(columns=[own for own in sheet.listed_in("ignore") if own != name])
        documents = from_table(cells, sheet.table.source, name)._replace(name=sheet.name)
    return whole_documents(Prepared.learn(documents, Options(**sheet.text_options)))


def new_documents(data: Any, usual_column: str | None) -> Sheet:
    """Return new data for a model of text, as the columns beside its `documents`."""
    if isinstance(data, Dataset):
        typing = dataclasses.replace(data.typing, columns=None, ignore=None)
        return sheet_beside(documents_of(data, usual_column), typing, exact=data.path is None)
    if (documents := as_documents(data, usual_column)) is None:
        raise InputError("The model was fitted on text, so it takes a Corpus, strings or a table with text.")
    return sheet_beside(documents, Typing(), exact=True)
