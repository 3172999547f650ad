"""The input's other columns. A saved chain has only the ids and the columns that were asked about.

It remembers the names of the rest, so that they can be taken again from the input, or from an earlier table.
"""

import dataclasses
from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd

from latentia.core.errors import InputError
from latentia.core.parameters import parameter
from latentia.io.table import find_column
from latentia.io.tidy import cell_text
from latentia.text.documents import Documents
from latentia.text.prepared import Prepared
from latentia.topics.model import Questions, TopicModel


def column_names(model: TopicModel) -> list[str]:
    """Return the names of the input's columns in their order, whether or not their cells are at hand."""
    return list(dict.fromkeys([*model.columns, *map(str, model.corpus.metadata.columns)]))


def absent_columns(model: TopicModel) -> list[str]:
    """Return the columns of which only the name is known."""
    present = set(map(str, model.corpus.metadata.columns))
    return [name for name in model.columns if name not in present]


def used_columns(model: TopicModel) -> pd.DataFrame:
    """Return the ids, and the columns of the model's covariates and questions."""
    metadata = model.corpus.metadata
    covariates = [covariate.name for covariate in model.plan.design.covariates] if model.plan.design else []
    used = [find_column(metadata.columns, name) for name in ("id", *covariates, *model.questions.columns)]
    return metadata[[name for name in metadata.columns if name in used]]


def require_columns(model: TopicModel, questions: Questions) -> None:
    """Raise if a question is about a column that was not saved."""
    for name in questions.columns:
        if find_column(absent_columns(model), name) is not None:
            raise InputError(
                f"The column {name!r} is not saved with the model, which keeps only those that its study used. "
                f"Pass the input that it was fitted on as {parameter('data')}."
            )


def _with_metadata(model: TopicModel, metadata: pd.DataFrame) -> TopicModel:
    """Put the columns into the input's order."""
    places = {name: place for place, name in enumerate(model.columns)}
    ordered = sorted(metadata.columns, key=lambda name: places.get(str(name), len(places)))
    return model.with_corpus(dataclasses.replace(model.corpus, metadata=metadata[ordered]))


def with_data(model: TopicModel, data: Documents | Prepared, wanted: Iterable[str]) -> TopicModel:
    """Give a model its text and its columns back, and any further ones that are wanted. The ids stay."""
    names = [*absent_columns(model), *wanted]
    corpus = (
        model.corpus.with_stored(data, names) if isinstance(data, Prepared) else model.corpus.with_source(data, names)
    )
    return _with_metadata(model.with_corpus(corpus), corpus.metadata)


def choose_columns(model: TopicModel, columns: Sequence[str] | None, ignore: Sequence[str] | None) -> TopicModel:
    """Return the model with only these columns, and without those. Absent ones may be named too."""
    absent = absent_columns(model)
    blanks = pd.DataFrame(index=model.corpus.metadata.index, columns=absent)
    padded = _with_metadata(model, pd.concat([model.corpus.metadata, blanks], axis=1))
    chosen = padded.corpus.with_columns(columns, ignore).metadata
    model = dataclasses.replace(model, columns=tuple(map(str, chosen.columns)))
    return _with_metadata(model, chosen.drop(columns=absent, errors="ignore"))


def _unescaped(cells: Iterable[object]) -> list[str]:
    """Disregard the apostrophe that a table puts before a formula."""
    return [cell_text(cell).lstrip("'") for cell in cells]


def _leading_columns(path: Path) -> dict[str, pd.Series]:
    """Return a table of documents as text, from its first column to the documents' lengths."""
    header = _unescaped(pd.read_csv(path, header=None, nrows=1, dtype=str, na_filter=False).iloc[0])
    names = header[: header.index("n_tokens") + 1]
    cells = pd.read_csv(path, usecols=range(len(names)), dtype=str, na_filter=False)
    return {name: cells.iloc[:, place] for place, name in enumerate(names)}


def with_table_columns(model: TopicModel, path: Path) -> TopicModel:
    """Take absent columns from an earlier table of documents, if its rows have the same ids and lengths."""
    corpus = model.corpus
    try:
        table = _leading_columns(path)
        if _unescaped(table[str(corpus.ids.name)]) != _unescaped(corpus.ids):
            return model
        if table.pop("n_tokens").astype(int).tolist() != corpus.lengths.tolist():
            return model
    except (OSError, ValueError, KeyError):
        return model
    metadata = corpus.metadata.copy()
    for name in absent_columns(model):
        for heading in name.lstrip("'"), f"input_{name}":  # the second, if a result has the same name
            if heading in table:
                metadata[name] = table[heading]
                break
    return _with_metadata(model, metadata)
